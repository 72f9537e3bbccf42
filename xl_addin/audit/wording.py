"""How the draft writes numbers, users' text and the author's blanks."""

import math
from dataclasses import dataclass

from xl_addin.audit.analyses import AVERAGE, Analysis
from xl_addin.cells.values import CellError


def blank(request: str) -> str:
    """Return a mark for a judgement that only the author can make."""
    return f"[[AUTHOR: {request}]]"


@dataclass(frozen=True)
class EffectScale:
    """How effects are written: as ratios where the calls say that they are logarithms of ratios."""

    measure: str | None

    @property
    def name(self) -> str:
        return self.measure or "effect"

    def number(self, value: float | CellError) -> str:
        if isinstance(value, CellError):
            return "not available"
        is_ratio = self.measure is not None and self.measure.endswith("ratio")
        return _figure(math.exp(min(value, 700)) if is_ratio else value)

    def effect(self, analysis: Analysis) -> str:
        estimate, lower, upper = (
            self.number(analysis.output(name)) for name in ("estimate", "lower", "upper")
        )
        interval = "credible interval" if analysis.function == AVERAGE else "CI"
        return f"{estimate} (95% {interval} {lower} to {upper})"


def _figure(value: float) -> str:
    """Three significant digits, without an exponent at the sizes that effects have."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value + 0.0:#.3g}"


def percent(chance: float) -> str:
    return (
        f"{100 * chance:.{2 if chance < 0.995 else 4}g}%"
        if chance < 0.99995 or chance == 1
        else "over 99.99%"
    )


def p_value(value: float | CellError) -> str:
    if isinstance(value, CellError):
        return "not available"
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def quoted(text: str) -> str:
    """Return users' text as Markdown code, on one line."""
    return "`" + " ".join(text.replace("`", "'").split()) + "`"

"""The figures of the scenarios workbook, and the Copas contour plot, for papers."""

from contextlib import suppress
from itertools import pairwise
from math import isqrt
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, NullFormatter, PercentFormatter
from scipy.special import ndtri

from pubbias_core.copas.model import RESIDUAL_ALPHA
from pubbias_core.copas.selection import MAX_STUDY_SCENARIOS
from pubbias_core.effect_sizes import EFFECT_NAMES
from pubbias_core.errors import InputError, NoAnswerError
from pubbias_core.sentences import PHRASES
from pubbias_core.studies import Studies
from xl_addin.workbooks.builders.scenarios import DEFAULTS, SCENARIOS, rows
from xl_addin.workbooks.builders.scenarios.plots import CONTOUR_LEVELS, LEAST_CHANCE
from xl_addin.workbooks.builders.template import Inputs
from xl_addin.workbooks.figures.results import ScenarioResults
from xl_addin.workbooks.figures.style import BLUE, GREY, INK, ORANGE, PALE, PURPLE, styled

_THOUSANDS = FuncFormatter(lambda value, _: f"{value:,.10g}")
_CHANCE_AXIS = "Chance that the least precise study is published"
_GRID = 30
# The ticks in each decade of an axis that spans more than so many decades.
_RATIO_TICKS = {2.5: (1,), 1: (1, 2, 5), 0.5: (1, 1.5, 2, 3, 5, 7)}


class ScenarioFigures:
    """Six figures of one meta-analysis. Each method returns a Matplotlib `Figure`."""

    def __init__(self, studies: Studies, inputs: Inputs) -> None:
        self._results = ScenarioResults(studies, inputs)
        self._effect_name = EFFECT_NAMES[self._results.measure]

    @classmethod
    def of(cls, studies: Studies, measure: str, **inputs: Any) -> Self:
        """Take studies on the analysis scale of `measure`, such as "OR".

        `inputs` are the workbook's, such as `event`, `baseline_risk`, `incremental_cost`,
        `qalys_per_responder` and `threshold`.
        """
        if unknown := inputs.keys() - SCENARIOS.example.keys():
            raise InputError(f"The workbook has no input named {', '.join(sorted(unknown))}.")
        return cls(studies, {**DEFAULTS, "measure": measure, **inputs})

    @styled
    def funnel(self) -> Figure:
        """The studies against contours of statistical significance."""
        studies, (figure, axes) = self._results.studies, _new("Contour-enhanced funnel plot")
        depth = 1.05 * studies.std_errors.max()
        widths = [-ndtri(level / 2) * depth for level in CONTOUR_LEVELS]
        shades = ("#FFFFFF", "#C8C8C8", "#E6E6E6")
        labels = ["_", *(f"{low} < p < {high}" for high, low in pairwise(CONTOUR_LEVELS))]
        for width, shade, label in reversed(list(zip(widths, shades, labels, strict=True))):
            axes.fill(
                self._natural(np.array([-width, 0, width])), [depth, 0, depth], color=shade, label=label, lw=0
            )
        for row, colour in ((rows.UNADJUSTED, INK), (rows.AVERAGE, ORANGE)):
            if (estimate := self._results.scenarios[row].estimate) is not None:
                axes.axvline(self._natural(estimate), color=colour, linewidth=1.2, label=self._name(row))
        axes.plot(
            self._natural(studies.effects), studies.std_errors, "o", color=BLUE, mec="white", label="Studies"
        )
        axes.set(ylim=(depth, 0), ylabel="Standard error")
        self._effect_axis(axes, "x")
        figure.legend(loc="outside lower center", ncols=3)
        return figure

    @styled
    def forest(self) -> Figure:
        """Each scenario's effect with its interval."""
        figure, axes = _new("Scenarios, with 95% intervals")
        scenarios = self._results.scenarios
        names, error = list(map(self._name, scenarios)), scenarios[rows.UNADJUSTED].fit.std_error
        limits = np.array([(one.estimate, one.lower, one.upper) for one in scenarios.values()], float)
        estimates, lower, upper = self._natural(limits.T)
        places = np.arange(len(names))
        digits = 2 if self._results.is_ratio else 4 if error < 0.01 else 2 if error < 5 else 1
        axes.axvline(self._natural(0.0), color=PALE, linewidth=1)
        self._mark_break_even(axes.axvline)
        axes.hlines(places, lower, upper, color=BLUE)
        axes.plot(estimates, places, "s", color=BLUE)
        axes.set(yticks=places, yticklabels=names, ylim=(len(names) - 0.5, -0.5))
        figures = [
            "no estimate" if np.isnan(row[0]) else "{:,.{d}f} ({:,.{d}f} to {:,.{d}f})".format(*row, d=digits)
            for row in zip(estimates, lower, upper, strict=True)
        ]
        right = axes.secondary_yaxis("right")
        right.set_ticks(places, [text.removesuffix(" (nan to nan)").replace("-", "−") for text in figures])
        for side, owner in (("left", axes), ("right", right)):
            owner.spines[side].set_visible(False)
            owner.tick_params(axis="y", length=0)
        self._effect_axis(axes, "x")
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside lower center")
        return figure

    @styled
    def path(self) -> Figure:
        """The estimate and the residual p as selection grows."""
        chances, estimates, lower, upper, residual = self._results.path(
            "p_small", "estimate", "lower", "upper", "p_residual"
        )
        figure = Figure(figsize=(7, 5.6))
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        top.fill_between(
            chances,
            self._natural(lower),
            self._natural(upper),
            color=BLUE,
            alpha=0.15,
            lw=0,
            label="95% interval",
        )
        top.plot(chances, self._natural(estimates), label="Estimate")
        top.axhline(self._natural(0.0), color=GREY, linewidth=0.8)
        self._mark_break_even(top.axhline)
        self._effect_axis(top, "y")
        top.set(title="Estimate as selection grows")
        bottom.plot(chances, residual)
        bottom.axhline(
            RESIDUAL_ALPHA, color=GREY, linestyle=":", linewidth=1.2, label=f"p = {RESIDUAL_ALPHA}"
        )
        bottom.set(title="Asymmetry that selection leaves unexplained", ylabel="Residual p", ylim=(0, None))
        bottom.set(xlabel=_CHANCE_AXIS, xlim=(1, LEAST_CHANCE))
        figure.legend(loc="outside lower center", ncols=4)
        return figure

    @styled
    def cost(self) -> Figure:
        """The cost per responder against the unpublished studies, with the threshold."""
        self._require_costs()
        results = self._results
        name = f"Cost per {results.gain_name}"
        if results.cost < 0:
            raise NoAnswerError(
                f"The new therapy saves money, so its {name.lower()} would fall as the gain shrinks. "
                "The path figure shows the break-even effect."
            )
        added, stressed = results.stress_line()
        if np.isnan(stressed[0]):
            raise NoAnswerError(
                f"There is no {name.lower()}: the new therapy gains nothing, even without selection."
            )
        figure, axes = _new(f"{name} with unpublished studies")

        def draw(counts: Any, ratios: Any, **look: Any) -> None:
            # The ratio has no bound as the gain vanishes, so the line ends where it leaves a useful range.
            shown = np.logical_and.accumulate(ratios <= 3 * max(stressed[0], results.price or 0))
            axes.plot(counts[shown], ratios[shown], **look)

        draw(added, stressed, color=PURPLE, label=self._added_trials())
        tipping = None
        with suppress(NoAnswerError):
            unpublished, ratios, tipping = results.copas_line()
            draw(unpublished, ratios, color=BLUE, label="Along the Copas path")
        if results.price:
            axes.axhline(results.price, color=ORANGE, linewidth=1.2, label="Threshold × QALYs")
        if tipping is not None and results.cost:
            axes.plot(
                tipping, results.price, "D", color=ORANGE, label=f"Copas tipping point: {tipping:.1f} studies"
            )
        figure.legend(loc="outside lower center", ncols=2)
        axes.set(xlabel="Unpublished studies", ylabel=name, xlim=(0, None), ylim=(0, None))
        axes.yaxis.set_major_formatter(_THOUSANDS)
        return figure

    @styled
    def acceptability(self) -> Figure:
        """Each scenario's probability of being cost-effective, against the threshold."""
        self._require_costs()
        figure, axes = _new("Acceptability curves")
        thresholds, curves = self._results.acceptability()
        for row, curve in curves.items():
            axes.plot(thresholds, curve, color=row.colour, label=self._name(row), linewidth=1.4)
        if self._results.price:
            axes.axvline(self._results.threshold, color=GREY, linestyle=":", linewidth=1)
        unit = "QALY" if self._results.price else self._results.gain_name
        axes.set(xlabel=f"Threshold per {unit}", xlim=(0, thresholds[-1]))
        axes.set(ylabel="Probability of being cost-effective", ylim=(0, 1.005))
        axes.xaxis.set_major_formatter(_THOUSANDS)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside right center")
        return figure

    @styled
    def contour(self) -> Figure:
        """The Copas estimate over the two selection parameters, with the path across it."""
        model = self._results.model
        size = min(_GRID, isqrt(MAX_STUDY_SCENARIOS // len(model.studies)))
        grid = model.grid(size)[0].batch
        gamma0, gamma1, estimates = (
            values.reshape(size, size)
            for values in (grid.selection.gamma0, grid.selection.gamma1, grid.estimates)
        )
        figure, axes = _new(f"{self._effect_name} under each degree of selection")
        lines = axes.contour(
            gamma0, gamma1, self._natural(estimates), levels=8, colors=BLUE, linewidths=1, linestyles="solid"
        )
        axes.clabel(lines, fmt="%.3g", fontsize=8)
        line, marks = (
            model.path.at(chances) for chances in (np.linspace(0.99, 0.05, 95), np.arange(9, 0, -1) / 10)
        )
        axes.plot(
            line.gamma0, line.gamma1, color=ORANGE, linewidth=1.2, label="The path, marked with p_small"
        )
        axes.plot(marks.gamma0, marks.gamma1, "o", color=ORANGE, markersize=4)
        for tenths, point in zip(range(9, 0, -1), zip(marks.gamma0, marks.gamma1, strict=True), strict=True):
            axes.annotate(f"{tenths / 10}", point, xytext=(3, -11), textcoords="offset points", color=ORANGE)
        axes.set(xlabel="γ0: higher means that more studies are published", xlim=(gamma0.min(), gamma0.max()))
        axes.set(ylabel="γ1: weight of precision", ylim=(gamma1.min(), gamma1.max()))
        figure.legend(loc="outside lower center")
        return figure

    def _name(self, row: rows.ScenarioRow) -> str:
        chance = self._results.scenarios[row].p_small
        return (
            row.name if chance is None or row.method in ("copas", "prior") else f"{row.name} ({chance:.2f})"
        )

    def _added_trials(self) -> str:
        effect, error = self._results.assumed.values()
        size = PHRASES["given_size" if error else "typical_size"].format(assumed_error=error)
        result = PHRASES["some_effect" if effect else "no_effect"]
        typed = self._results.number("stress_effect", -np.inf)
        return f"Trials {size} with {result.format(effect=self._effect_name.lower(), assumed_effect=typed)}"

    def _natural(self, effects: Any) -> Any:
        return np.exp(effects) if self._results.is_ratio else effects

    def _effect_axis(self, axes: Axes, which: str) -> None:
        axis = axes.xaxis if which == "x" else axes.yaxis
        axis.set_label_text(self._effect_name)
        if not self._results.is_ratio:
            return
        axes.set(**{f"{which}scale": "log"})
        decades = np.ptp(np.log10(axis.get_view_interval()))
        steps = next((steps for least, steps in _RATIO_TICKS.items() if decades > least), None)
        axis.set_major_locator(LogLocator(subs=steps) if steps else AutoLocator())
        axis.set_major_formatter(_THOUSANDS)
        axis.set_minor_formatter(NullFormatter())

    def _mark_break_even(self, draw: Any) -> None:
        if np.isfinite(effect := self._results.break_even):
            draw(self._natural(effect), color=ORANGE, linewidth=1.2, label="Break-even")

    def _require_costs(self) -> None:
        if self._results.measure == "IRR":
            raise NoAnswerError("A rate ratio is not costed.")
        if not self._results.is_costed:
            raise NoAnswerError(
                "It needs the event, the incremental cost and, for a risk, the baseline risk."
            )


def _new(title: str) -> tuple[Figure, Axes]:
    figure = Figure()
    return figure, figure.add_subplot(title=title)

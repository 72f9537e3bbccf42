"""An analysis behind recorded calls, and what tells it from another of the same data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pubbias_core.checks import choose
from pubbias_core.copas import CopasTipping
from pubbias_core.counts import COUNT_MEASURES, Counts
from pubbias_core.direction import SIGNS
from pubbias_core.heterogeneity import METHODS
from pubbias_core.mantel_haenszel import CONVENTIONS
from pubbias_core.stress import ASSUMPTIONS
from pubbias_core.studies import Studies
from pubbias_core.trim_fill import ESTIMATORS
from xl_addin.cells.columns import read_numbers
from xl_addin.cells.outputs import Outputs, read_or_error
from xl_addin.cells.values import Cell

COPAS, AVERAGE, INFLUENCE = "COPAS_ADJ", "COPAS_BAYES", "META_INFLUENCE"
STRESS = "STRESS_ADJ", "STRESS_TIPPING"
Arguments = dict[str, Any]
Position = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Analysis:
    """One fit, however many cells ask for its outputs."""

    function: str
    """The worksheet function that gives it. Any Copas scenario is `COPAS`, and any average `AVERAGE`."""
    data: Studies | Counts
    options: Mapping[str, Any]
    result: Any
    outputs: Outputs
    calls: dict[int, None] = field(default_factory=dict)
    """The positions, in order, of the recorded calls that lead to it."""

    @property
    def studies(self) -> Studies:
        assert isinstance(self.data, Studies)
        return self.data

    def has_output(self, name: str) -> bool:
        return any(output.name == name for output in self.outputs.members)

    def output(self, name: str, level: float = 0.95) -> Any:
        """Return what a cell asking for this output shows."""
        return read_or_error(self.outputs[name], self.result, level)


@dataclass(frozen=True)
class Reading:
    """One frozen value, and the output of an analysis that it claims to be."""

    call: int
    position: Position
    """Its row and column in the call's result."""
    value: Cell
    analysis: Analysis
    output: str
    level: float


@dataclass(frozen=True)
class Tipping:
    """A search along the Copas path for the scenario at which the effect reaches a target."""

    studies: Studies
    target: float
    limit: str
    level: float
    better: str | None
    direction: str
    """The side that was assumed, or "either"."""
    p_large: float | None
    point: CopasTipping = field(compare=False)


Option = Callable[[Arguments, Any], object]


def _word(name: str, words: Iterable[str]) -> Option:
    return lambda given, _: given[name] and choose(name, given[name], words)


def _range_end(name: str) -> Option:
    return lambda _, average: float(getattr(average.integral.integrand.ranges, name))


def _bound_side(given: Arguments, result: Any) -> str | None:
    return result.direction if choose("assume", given["assume"], ASSUMPTIONS) == "bound" else None


def _rows(given: Arguments, _: object) -> tuple[int, ...]:
    rows = read_numbers({name: given[name] for name in ("effects", "std_errors")})[0]
    return tuple(row + 1 for row in rows)


_MEASURE = {"measure": _word("measure", COUNT_MEASURES)}
_GAMMAS: dict[str, Option] = {"gamma0": lambda _, fit: fit.gamma0, "gamma1": lambda _, fit: fit.gamma1}
# The side is read from the result, so that no default is decided a second time here.
_TAKEN: dict[str, Option] = {"direction": lambda _, result: result.direction}
_ASKED: dict[str, Option] = {"direction": lambda _, fit: fit.asked.direction}
_ASSUMED: dict[str, Option] = {
    "assume": _word("assume", ASSUMPTIONS),
    "effect": lambda given, _: given["effect"] or 0.0,
    "std_error": lambda given, _: given["std_error"],
    "direction": _bound_side,
}
RANGE_ENDS = "p_small_min", "p_small_max", "p_large_min", "p_large_max"
# What tells two analyses of the same data apart, from the arguments and the result.
OPTIONS: dict[str, Mapping[str, Option]] = {
    # Without selection ρ is not estimated, so its sign cannot matter.
    COPAS: {**_GAMMAS, "direction": lambda _, fit: fit.asked.direction if fit.unpublished else None},
    AVERAGE: {**{name: _range_end(name) for name in RANGE_ENDS}, **_ASKED},
    "COPAS_MOMENT": _GAMMAS,
    "COPAS_REGISTRY": {
        "sizes": lambda _, fit: (fit.sizes.tobytes(), fit.unpublished_sizes.tobytes()),
        **_ASKED,
    },
    "META_POOL": {"method": lambda _, result: result.method},
    "META_MH": {**_MEASURE, "convention": _word("convention", CONVENTIONS)},
    INFLUENCE: {"rows": _rows},
    "EGGER_P": {},
    "BEGG_P": {},
    "LFK_INDEX": {},
    "HARBORD_P": _MEASURE,
    "PETERS_P": _MEASURE,
    "TRIMFILL_ADJ": {
        "method": _word("method", METHODS),
        "estimator": _word("estimator", ESTIMATORS),
        "pooling": lambda given, _: choose("pooling", given["pooling"] or given["method"], METHODS),
        **_TAKEN,
    },
    "PETPEESE_ADJ": _TAKEN,
    "LIMIT_ADJ": {"reverses": lambda _, result: result.reverses},
    "STEP_ADJ": _TAKEN,
    "STRESS_ADJ": {**_ASSUMED, "unpublished": lambda _, result: float(result.unpublished)},
    "STRESS_TIPPING": {
        **_ASSUMED,
        "target": lambda given, _: given["target"],
        "better": _word("better", SIGNS),
    },
}

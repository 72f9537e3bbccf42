"""Finding the distinct analyses behind recorded calls, and the frozen values that came from each."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pubbias_core.checks import choose
from pubbias_core.copas import CopasFit, CopasModel, CopasTipping
from pubbias_core.counts import COUNT_MEASURES, Counts
from pubbias_core.direction import DIRECTIONS
from pubbias_core.errors import PubbiasError
from pubbias_core.heterogeneity import METHODS
from pubbias_core.mantel_haenszel import CONVENTIONS
from pubbias_core.scenarios import PATH_CHANCES
from pubbias_core.studies import Studies
from pubbias_core.trim_fill import ESTIMATORS
from xl_addin.cells.arguments import Spread, bind
from xl_addin.cells.columns import read_studies
from xl_addin.cells.outputs import Answer, read_or_error
from xl_addin.cells.spreading import spread_over
from xl_addin.cells.values import Cell
from xl_addin.functions import FUNCTIONS
from xl_addin.functions.effect_sizes import read_counts
from xl_addin.workbooks.records import RecordedCall

COPAS = "COPAS_ADJ"
Arguments = dict[str, Any]
Position = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Analysis:
    """One fit, however many cells ask for its outputs."""

    function: str
    """The worksheet function that gives it alone. Every Copas scenario counts as `COPAS`."""
    data: Studies | Counts
    options: Mapping[str, Any]
    result: Any
    calls: dict[int, None] = field(default_factory=dict)
    """The positions, in order, of the recorded calls that lead to it."""

    @property
    def studies(self) -> Studies:
        assert isinstance(self.data, Studies)
        return self.data

    def has_output(self, name: str) -> bool:
        outputs = FUNCTIONS[self.function].outputs
        return outputs is not None and any(output.name == name for output in outputs.members)

    def output(self, name: str) -> Any:
        """Return what a cell asking for this output shows, at the 95% level."""
        outputs = FUNCTIONS[self.function].outputs
        assert outputs is not None
        return read_or_error(outputs[name], self.result)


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
    """A search for the scenario at which the effect reaches a target."""

    studies: Studies
    target: float
    limit: str
    level: float
    point: CopasTipping = field(compare=False)


def _word(name: str, words: Iterable[str]) -> Callable[[Arguments, Any], str | None]:
    return lambda given, _: given[name] and choose(name, given[name], words)


_MEASURE = {"measure": _word("measure", COUNT_MEASURES)}
_GAMMAS = {"gamma0": lambda _, fit: fit.gamma0, "gamma1": lambda _, fit: fit.gamma1}
_DIRECTION = {"direction": lambda _, result: result.direction}
# What tells two analyses of the same data apart, from the arguments and the result.
_OPTIONS: dict[str, Mapping[str, Callable[[Arguments, Any], object]]] = {
    COPAS: {
        **_GAMMAS,
        # Without selection ρ is not estimated, so its sign cannot matter.
        "direction": lambda given, fit: (
            _word("direction", DIRECTIONS)(given, fit) if fit.unpublished else None
        ),
    },
    "COPAS_MOMENT": _GAMMAS,
    "COPAS_REGISTRY": {
        "sizes": lambda _, fit: (fit.sizes.tobytes(), fit.unpublished_sizes.tobytes()),
        "direction": _word("direction", DIRECTIONS),
    },
    "COPAS_BAYES": {
        "p_small": lambda given, _: f"p_small {given['p_small_min']:g} to {given['p_small_max']:g}",
        "p_large": lambda given, _: f"p_large {given['p_large_min']:g} to {given['p_large_max']:g}",
        "seed": lambda given, _: given["seed"],
        "direction": _word("direction", DIRECTIONS),
    },
    "META_POOL": {"method": lambda _, result: result.method},
    "META_MH": {**_MEASURE, "convention": _word("convention", CONVENTIONS)},
    "EGGER_P": {},
    "BEGG_P": {},
    "LFK_INDEX": {},
    "HARBORD_P": _MEASURE,
    "PETERS_P": _MEASURE,
    "TRIMFILL_ADJ": {
        "method": _word("method", METHODS),
        "estimator": _word("estimator", ESTIMATORS),
        "side": lambda _, result: result.side,
        "pooling": lambda given, _: choose("pooling", given["pooling"] or given["method"], METHODS),
    },
    "PETPEESE_ADJ": _DIRECTION,
    "LIMIT_ADJ": {},
    "STEP_ADJ": _DIRECTION,
}


class Findings:
    """What a list of recorded calls comes down to. Nothing is fitted until a result is read."""

    def __init__(self, calls: Sequence[RecordedCall]) -> None:
        self.calls = calls
        self.readings: list[Reading] = []
        self.tippings: dict[Tipping, None] = {}
        self.studies_of: dict[int, Studies] = {}
        """The studies of each call that has any. Equal tables are one object."""
        self.automatic: set[Analysis] = set()
        self._sources_of: dict[Studies, str] = {}
        self._data: dict[bytes, Any] = {}
        self._analyses: dict[Hashable, Analysis] = {}
        for index, call in enumerate(calls):
            # A call that failed in the model fails here too, and leads to no analysis.
            with suppress(PubbiasError), np.errstate(all="ignore"):
                self._trace(index, call)

    @property
    def analyses(self) -> list[Analysis]:
        return list(self._analyses.values())

    @property
    def study_sets(self) -> list[Studies]:
        return list(dict.fromkeys(self.studies_of.values()))

    def untraced(self) -> list[RecordedCall]:
        """Return the calls that hold a fitted result, or a failure, and that lead to no analysis here."""
        traced = {index for analysis in self._analyses.values() for index in analysis.calls}
        return [
            call
            for index, call in enumerate(self.calls)
            if index not in traced
            and call.replacement != "native formula"
            and call.function != "PUBBIAS_VERSION"
        ]

    def source(self, studies: Studies) -> str:
        """Return the ranges that first gave these studies, as they were written."""
        return self._sources_of[studies]

    def _trace(self, index: int, call: RecordedCall) -> None:
        function = FUNCTIONS.get(call.function)
        if function is None:
            return
        has_studies = {"effects", "std_errors"} <= {argument.name for argument in function.arguments}
        if not (has_studies or call.function in _OPTIONS):
            return
        given: Arguments = bind(function, call.arguments)
        if has_studies:
            studies = read_studies(given["effects"], given["std_errors"])
            content = studies.effects.tobytes() + studies.std_errors.tobytes()
            self.studies_of[index] = studies = self._data.setdefault(content, studies)
            texts = dict(zip(given, call.argument_texts, strict=False))
            self._sources_of.setdefault(studies, f"{texts.get('effects')} and {texts.get('std_errors')}")
        rows = call.result if isinstance(call.result, list) else [[call.result]]
        for (row, column), analysis, output in self._sources(index, given, rows):
            if row < len(rows) and column < len(rows[row]):
                level = given.get("level", 0.95)
                self.readings.append(
                    Reading(index, (row, column), rows[row][column], analysis, output, level)
                )

    def _sources(self, index: int, given: Arguments, rows: Any) -> Iterator[tuple[Position, Analysis, str]]:
        """Yield each cell of a call's result that is an output of an analysis."""
        name = self.calls[index].function
        if name == "COPAS_TABLE":
            yield from self._table(index, given, rows)
        elif name == "COPAS_GRID":
            yield from self._grid(index, given, rows)
        elif name == "BIAS_SCENARIOS":
            yield from self._scenarios(index, given, rows)
        elif name == "COPAS_DRAWS":
            self._alone(index, COPAS, **{key: given[key] for key in ("p_small", "p_large", "direction")})
        elif name in (*_OPTIONS, "COPAS_M", "COPAS_GAMMA", "COPAS_TIPPING"):
            yield from self._answers(index, name, given, rows)

    def _answers(
        self, index: int, name: str, given: Arguments, rows: Any
    ) -> Iterator[tuple[Position, Analysis, str]]:
        def answer(arguments: Arguments) -> list[tuple[Analysis, str | None]]:
            found: Any = FUNCTIONS[name].implementation(**arguments)
            results = found.result if isinstance(found.result, list) else [found.result]
            output = found.chosen and found.chosen.name
            return [(self._analysis(index, name, arguments, result), output) for result in results]

        if Spread in map(type, given.values()):
            cells = spread_over(given, lambda batch: np.fromiter(answer(batch), object))
            found = [((row, column), cell) for (row, column), cell in np.ndenumerate(cells)]
        else:
            found = [((0, 0), answer(given)[0])]
        for position, cell in found:
            if not isinstance(cell, tuple):
                continue
            analysis, output = cell
            if output is None:
                yield from (((row, 1), analysis, str(cells[0])) for row, cells in enumerate(rows))
            else:
                yield position, analysis, output

    def _table(self, index: int, given: Arguments, rows: Any) -> Iterator[tuple[Position, Analysis, str]]:
        model = CopasModel(self.studies_of[index], direction=given["direction"])
        for row, cells in enumerate(rows[1:], 1):
            values = dict(zip(rows[0], cells, strict=True))
            with suppress(PubbiasError):
                (fit,) = model.at_gammas(values["gamma0"], values["gamma1"])
                analysis = self._analysis(index, "COPAS_GAMMA", given, fit)
                yield from (((row, column), analysis, output) for column, output in enumerate(values))

    def _grid(self, index: int, given: Arguments, rows: Any) -> Iterator[tuple[Position, Analysis, str]]:
        model = CopasModel(self.studies_of[index], direction=given["direction"])
        outputs: Any = FUNCTIONS[COPAS].outputs
        output = outputs.of(None, given["output"]).chosen
        for row in range(1, len(rows)):
            for column in range(1, len(rows[0])):
                # One at a time, so that only the fits that are rebuilt need computing.
                (fit,) = model.at_gammas(rows[row][0], rows[0][column])
                yield (row, column), self._analysis(index, "COPAS_GAMMA", given, fit), output.name

    def _scenarios(self, index: int, given: Arguments, rows: Any) -> Iterator[tuple[Position, Analysis, str]]:
        direction = given["direction"]
        side = (
            {"higher": "left", "lower": "right"}[choose("direction", direction, DIRECTIONS)]
            if direction
            else None
        )
        methods: list[tuple[str, Arguments]] = [
            ("META_POOL", {}),
            *((COPAS, {"p_small": chance, "direction": direction}) for chance in (None, *PATH_CHANCES)),
            ("TRIMFILL_ADJ", {"side": side}),
            ("PETPEESE_ADJ", {"direction": direction}),
            ("LIMIT_ADJ", {}),
            ("STEP_ADJ", {"direction": direction}),
        ]
        for row, (name, options) in enumerate(methods[: len(rows) - 1], 1):
            with suppress(PubbiasError):
                analysis = self._alone(index, name, **options)
                yield from (((row, column), analysis, output) for column, output in enumerate(rows[0]))

    def _alone(self, index: int, name: str, **options: object) -> Analysis:
        """Return the analysis that the function `name` makes of a call's studies."""
        function, call = FUNCTIONS[name], self.calls[index]
        given: Arguments = bind(function, call.arguments[:2]) | options
        answer = function.implementation(**given)
        assert isinstance(answer, Answer)
        return self._analysis(index, name, given, answer.result)

    def _analysis(self, index: int, name: str, given: Arguments, result: Any) -> Analysis:
        if isinstance(result, CopasTipping):
            limit = choose("limit", given["limit"], ("estimate", "lower", "upper"))
            self.tippings[Tipping(self.studies_of[index], given["target"], limit, given["level"], result)] = (
                None
            )
            result = result.fit
        function = COPAS if isinstance(result, CopasFit) else name
        data = self.studies_of[index] if index in self.studies_of else self._counts(given["data"])
        options = {option: read(given, result) for option, read in _OPTIONS[function].items()}
        # A scenario that is typed again from its printed chances is the same scenario.
        rounded = (f"{value:.10g}" if isinstance(value, float) else value for value in options.values())
        key = function, id(data), *rounded
        analysis = self._analyses.setdefault(key, Analysis(function, data, options, result))
        analysis.calls[index] = None
        if name in (COPAS, "COPAS_M") and given["p_small"] is None:
            self.automatic.add(analysis)
        return analysis

    def _counts(self, cells: Any) -> Counts:
        counts = read_counts(cells)
        return self._data.setdefault(b"counts" + counts.cells.tobytes(), counts)

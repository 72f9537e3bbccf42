"""The `output` argument: choosing one value of a result, its notes, or a table of everything."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Self

import numpy as np

from pubbias_core.checks import check_level, choose, fold
from pubbias_core.errors import InputError, PubbiasError
from xl_addin.cells.values import CellError, cell_error


@dataclass(frozen=True)
class Output:
    """One named value of a result. It is computed only when it is asked for."""

    name: str
    help: str
    get: Callable[[Any], object] | str = ""
    """A function of the result, or its attribute. Left out: the attribute of the same name."""
    missing: str = ""
    """Why the value may not exist. With this set, NaN and None become #N/A."""
    in_table: bool = True
    """False for a value that is itself a column or a table."""

    def of_part(self, attribute: str) -> Self:
        """Return the same output, read from an attribute of the result."""
        return replace(self, get=lambda result: self._get(getattr(result, attribute)))

    def where_present(self, missing: str) -> Self:
        """Return the same output for results of which only some have the attribute."""
        return replace(self, get=lambda result: getattr(result, self.name, None), missing=missing)

    def _get(self, result: Any) -> Any:
        return self.get(result) if callable(self.get) else attrgetter(self.get or self.name)(result)

    def read(self, result: Any, level: float) -> object:
        value = self._get(result)
        if not self.missing:
            return value
        absent = CellError("#N/A", self.missing)
        if isinstance(value, np.ndarray):
            return np.where(np.isnan(value), np.array(absent), value)
        return absent if value is None or value != value else value


@dataclass(frozen=True, kw_only=True)
class Limit(Output):
    """One end of an interval: `get` gives the result's method that takes a level."""

    end: int

    def read(self, result: Any, level: float) -> object:
        return self._get(result)(level)[self.end]


def limits(what: str, method: Callable[[Any], object] | str, prefix: str = "") -> tuple[Limit, Limit]:
    """Return the `lower` and `upper` outputs of an interval."""
    return (
        Limit(f"{prefix}lower", f"Lower limit of {what}.", method, end=0),
        Limit(f"{prefix}upper", f"Upper limit of {what}.", method, end=1),
    )


NOTES = Output("notes", "Cautions in words, or the reason for an error.", lambda r: " ".join(r.notes))
STUDY_COUNT = Output("k", "Number of studies.")
ESTIMATOR_OUTPUTS = (
    Output("estimate", "The effect, on the analysis scale."),
    Output("se", "Its standard error.", "std_error"),
    *limits("its interval", "confidence_interval"),
    Output("p", "Two-sided p-value for no effect.", "p_value"),
    STUDY_COUNT,
)
DIRECTION = Output("direction", "The results taken to be more likely to be published: higher or lower.")
QUANTILES = Output(
    "quantiles", "A column of the limits at 25 normal deviates, which draws interpolate.", in_table=False
)


class Outputs:
    """The outputs of a function. The first is the default; `notes` and `table` are always there."""

    def __init__(self, *outputs: Output, notes: Output = NOTES) -> None:
        self.members = (*outputs, notes)
        self._by_word = {fold(output.name): output for output in self.members}

    def __getitem__(self, name: str) -> Output:
        return self._by_word[fold(name)]

    def of(self, result: object, output: str | None = None, level: float = 0.95) -> "Answer":
        """Return the answer to `output` from a result, or from each in a list of results."""
        if output is None:
            chosen = self.members[0]
        elif (word := fold(output)) in self._by_word:
            chosen = self._by_word[word]
        else:
            choose("output", output, [*(member.name for member in self.members), "table"])
            chosen = None
        return Answer(self, result, chosen, check_level(level))


@dataclass(frozen=True)
class Answer:
    """A result with the output that was asked of it; None asks for the table."""

    outputs: Outputs
    result: object
    chosen: Output | None
    level: float

    def value(self, *, many: bool = False) -> object:
        """Return the chosen value. `many` says that array arguments ask for one value per element."""
        if many and not (self.chosen and self.chosen.in_table):
            name = self.chosen.name if self.chosen else "table"
            raise InputError(f'output "{name}" cannot be given for an array or a grid. Choose one output.')
        if self.chosen is not None:
            return self._read(self.chosen)
        return [[member.name, self._read(member)] for member in self.outputs.members if member.in_table]

    def notes(self) -> object:
        """Return the cautions on the result."""
        return self._read(self.outputs.members[-1])

    def _read(self, output: Output) -> object:
        if isinstance(self.result, list):
            return [read_or_error(output, result, self.level) for result in self.result]
        return read_or_error(output, self.result, self.level)


def read_or_error(output: Output, result: object, level: float = 0.95) -> object:
    """Return an output's value, or the error in its place, so that it spoils only its own cell."""
    if isinstance(result, PubbiasError):
        return cell_error(result)
    try:
        return output.read(result, level)
    except PubbiasError as error:
        return cell_error(error)

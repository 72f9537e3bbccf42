"""A recorded result beside a new one, cell by cell, with the output that each cell is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from pubbias_core.checks import fold
from xl_addin import call
from xl_addin.cells.coercion import is_blank
from xl_addin.cells.values import Grid, Scalar, as_in_excel
from xl_addin.freeze.agreement import FITTED
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.calculating.scalars import as_grid

LABEL = "label"
"""The output of a cell that only heads a row or a column."""


@dataclass(frozen=True, eq=False)
class Call:
    function: str
    arguments: Mapping[str, Scalar | Grid]
    """All that the function declares, in order."""

    @classmethod
    def of(cls, function: str, values: list[Scalar | Grid]) -> Self:
        names = [argument.name for argument in FUNCTIONS[function].arguments]
        return cls(function, dict.fromkeys(names) | dict(zip(names, values, strict=False)))

    @cached_property
    def result(self) -> Any:
        return call(self.function, *self.arguments.values())

    @property
    def output(self) -> str:
        """The output that is asked for; empty text if the function has no choice of them."""
        if (outputs := FUNCTIONS[self.function].outputs) is None:
            return ""
        word = self.word("output") or fold(outputs.members[0].name)
        return next((member.name for member in outputs.members if fold(member.name) == word), word)

    def word(self, name: str) -> str:
        cell = as_grid(self.arguments.get(name))[0][0]
        return fold(cell) if isinstance(cell, str) else ""

    def has_blank(self, name: str) -> bool:
        return any(is_blank(cell) for row in as_grid(self.arguments[name]) for cell in row)

    def changed(self, name: str, value: Scalar | Grid) -> Self:
        return replace(self, arguments={**self.arguments, name: value})


@dataclass(frozen=True)
class Figure:
    """One cell of a result."""

    call: Call
    position: tuple[int, int] | None
    """Its row and column in the recorded result, from 0. None for a whole result that changed its size."""
    output: str
    old: Scalar
    new: Scalar
    row: Mapping[str, Scalar]
    """In a table with a header, the new values of its row."""


def differing(made: Call, recorded: Scalar | Grid, *, may_grow: bool) -> Iterator[Figure]:
    """Yield the cells in which a call's result differs from its record.

    `may_grow` passes over the outputs, rows and columns that a later release has added to a table.
    """
    old = as_grid(recorded)
    new: Any = as_grid(made.result)
    is_labelled = made.output == "table"
    if may_grow and isinstance(recorded, list) and isinstance(made.result, list):
        new = _as_then(new, old, labelled=is_labelled)
    if list(map(len, new)) != list(map(len, old)):
        yield Figure(made, None, made.output, _outline(old), _outline(new), {})
        return
    header = [str(cell) for cell in new[0]] if not made.output and len(new[0]) > 1 else None
    shown: Any = as_in_excel(new) if isinstance(made.result, list) else new
    for row, cells in enumerate(old):
        for column, cell in enumerate(cells):
            if FITTED.accepts(cell, shown[row][column]):
                continue
            if header:
                output = header[column] if row else LABEL
            elif is_labelled and len(cells) > 1:
                output = str(cells[0]) if column else LABEL
            else:
                is_axis = made.function == "COPAS_GRID" and len(cells) > 1 and not (row and column)
                output = LABEL if is_axis else made.output
            beside = dict(zip(header, new[row], strict=True)) if header else {}
            yield Figure(made, (row, column), output, cell, new[row][column], beside)


def _as_then(fresh: Grid, recorded: Grid, *, labelled: bool) -> Grid:
    if labelled:
        # In order, so that one row cannot pass for another.
        rows = iter(fresh)
        fresh = [next((new for new in rows if new[0] == row[0]), [None] * len(row)) for row in recorded]
    return [row[: len(recorded[0])] for row in fresh[: len(recorded)]]


def _outline(grid: Grid) -> Scalar:
    return grid[0][0] if len(grid) == len(grid[0]) == 1 else f"{len(grid)} by {len(grid[0])} cells"

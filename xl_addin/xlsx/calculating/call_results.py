"""Calling the add-in for a workbook that is being frozen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from xl_addin import call, explain
from xl_addin.cells.values import Cell, Grid, Result, Scalar, as_in_excel
from xl_addin.xlsx.calculating.size import check_size

_LONG_RESULT = 100


@dataclass
class CallResult:
    function: str
    arguments: Sequence[Scalar | Grid]
    result: Result

    @cached_property
    def shown(self) -> Any:
        """The result as the model's formulas got it."""
        return as_in_excel(self.result)

    @cached_property
    def notes(self) -> str:
        return explain(self.function, *self.arguments)


class CallResults:
    """Long results are kept, because a column of cells may each pick one value from the same draws."""

    def __init__(self) -> None:
        self._as_saved: dict[float, float] = {}
        self._long: dict[tuple[object, ...], CallResult] = {}

    def keep_digits(self, as_saved: Mapping[float, float]) -> None:
        """Give these results as another machine saved them, because other fits were made from them."""
        if as_saved:
            self._as_saved.update(as_saved)
            self._long.clear()

    def of(self, function: str, arguments: Sequence[Scalar | Grid]) -> CallResult:
        # A range is read once, so its identity stands for its contents while the outcome holds it.
        key = function, *(id(given) if isinstance(given, list) else repr(given) for given in arguments)
        if key in self._long:
            return self._long[key]
        result = call(function, *arguments)
        if not isinstance(result, list):
            return CallResult(function, arguments, self._saved(result))
        check_size(sum(map(len, result)))
        rows = [list(map(self._saved, row)) for row in result] if self._as_saved else result
        outcome = CallResult(function, arguments, rows)
        if len(rows) > _LONG_RESULT:
            self._long[key] = outcome
        return outcome

    def _saved(self, cell: Cell) -> Cell:
        return self._as_saved.get(cell, cell) if type(cell) is float else cell

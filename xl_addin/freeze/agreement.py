"""Whether two values are the same, allowing for another machine's floating point."""

import math
from typing import NamedTuple

from xl_addin.cells.values import CellError, Grid, Scalar, cut_short
from xl_addin.xlsx.addresses import Area
from xl_addin.xlsx.calculating.evaluator import Evaluator
from xl_addin.xlsx.calculating.scalars import fill
from xl_addin.xlsx.saved.sheet import SavedFormula


class Tolerance(NamedTuple):
    relative: float
    absolute: float

    def accepts(self, one: Scalar, other: Scalar) -> bool:
        if type(one) is float and type(other) is float:
            return math.isclose(one, other, rel_tol=self.relative, abs_tol=self.absolute)
        # A program that saves empty text as a blank, or TRUE as 1, has changed nothing.
        return one == other or (one in (None, "") and other in (None, ""))


# A fit ends at the optimiser's tolerance, which another machine reaches by another route.
FITTED = Tolerance(1e-6, 1e-10)
# Plain arithmetic, also on inputs that were saved to 15 digits.
CALCULATED = Tolerance(1e-11, 1e-13)
STORED = Tolerance(1e-13, 0)


def describe(value: Scalar) -> str:
    """Quote a value in a message."""
    if isinstance(value, CellError):
        return value.code
    if value is None or value == "":
        return "nothing"
    return (
        f'"{value[:60]}"'
        if isinstance(value, str)
        else f"{value:.12g}"
        if type(value) is float
        else str(value).upper()
    )


def saved_digits(evaluator: Evaluator, formula: SavedFormula, result: Grid) -> dict[float, float]:
    """Map each number of a result to its saved value, where the two differ only as a fit's may."""
    area, sheet = formula.area, evaluator.book.sheet(formula.area.sheet)
    pairs = (
        (value, sheet.value(row, column))
        for row, cells in enumerate(result[: area.height], area.top)
        for column, value in enumerate(cells[: area.width], area.left)
    )
    return {
        value: saved
        for value, saved in pairs
        if type(value) is float
        and type(saved) is float
        and not STORED.accepts(value, saved)
        and FITTED.accepts(value, saved)
    }


def saved_difference(evaluator: Evaluator, formula: SavedFormula, result: Grid, tolerance: Tolerance) -> str:
    """Say how the saved values of a formula's cells differ from its result; empty text if they do not."""
    area, sheet = formula.area, evaluator.book.sheet(formula.area.sheet)
    if formula.spills and (len(result), len(result[0])) != (area.height, area.width):
        return f"{area} was saved at that size, but its formula gives {len(result)} by {len(result[0])} cells"
    for row, cells in enumerate(fill(result, area.height, area.width), area.top):
        for column, value in enumerate(cells, area.left):
            saved = sheet.value(row, column)
            # A workbook that pubbias wrote holds long text whole, until Excel recalculates it.
            if not (
                tolerance.accepts(saved, value) or (isinstance(saved, str) and cut_short(saved) == value)
            ):
                shown = "has no saved value" if saved is None else f"was saved as {describe(saved)}"
                return f"{Area.at(area.sheet, row, column)} {shown}, but its formula gives {describe(value)}"
    return ""

"""The inputs of a fit, laid out as its guard and `pubbias verify` both compare them."""

from collections.abc import Sequence
from typing import NamedTuple

from xl_addin.cells.values import Grid, Scalar
from xl_addin.freeze.agreement import Tolerance
from xl_addin.xlsx.calculating.scalars import as_grid

BLANKS = (None, "")


class Snapshot(NamedTuple):
    positions: list[int]
    """The place of each row in its range, counted from 1."""
    blocks: list[Grid]
    """Those rows of each argument."""

    @property
    def table(self) -> Grid:
        """The arguments side by side."""
        return [[cell for row in rows for cell in row] for rows in zip(*self.blocks, strict=True)]


def is_row(value: Scalar | Grid) -> bool:
    return isinstance(value, list) and len(value) == 1 < len(value[0])


def upright(value: Scalar | Grid) -> Grid:
    """Return a value as rows, with a single row stood on end."""
    return [[cell] for cell in as_grid(value)[0]] if is_row(value) else as_grid(value)


def snapshot(values: Sequence[Scalar | Grid], *, skip_blank_rows: bool) -> Snapshot:
    """Take arguments of one length. A row is blank only if it is blank in them all."""
    grids = list(map(upright, values))
    rows = [
        row
        for row in range(len(grids[0]))
        if not skip_blank_rows or any(cell not in BLANKS for grid in grids for cell in grid[row])
    ]
    return Snapshot([row + 1 for row in rows], [[grid[row] for row in rows] for grid in grids])


def tolerance(block: Grid) -> Tolerance:
    """Wide enough for another engine's rounding, also where a sum comes to 0, and for no edit."""
    largest = max((abs(cell) for row in block for cell in row if type(cell) is float), default=0.0)
    return Tolerance(1e-10, float(f"{max(1e-13 * (largest or 1), 1e-300):.0e}"))

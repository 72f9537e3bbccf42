"""Cells and ranges in A1 notation."""

import re
from functools import lru_cache
from typing import NamedTuple, Self

from openpyxl.utils import column_index_from_string, get_column_letter

ROWS = 1_048_576
COLUMNS = 16_384

# Past XFD, three letters and a number are a name.
_COLUMN = r"\$?(?i:[A-W][A-Z]{2}|X[A-E][A-Z]|XF[A-D]|[A-Z]{1,2})"
_ROW = r"\$?[1-9][0-9]{0,6}"
ADDRESS = rf"(?:{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})"

_CORNER = re.compile(r"(?:(\$?)([A-Za-z]+))?(?:(\$?)([0-9]+))?")
_COORDINATE = re.compile(r"(\$?)([A-Za-z]+|[0-9]+)")


class Area(NamedTuple):
    """A rectangle of cells, counted from 1, with both ends included."""

    sheet: str
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def at(cls, sheet: str, row: int, column: int, height: int = 1, width: int = 1) -> Self:
        return cls(sheet, row, column, row + height - 1, column + width - 1)

    @classmethod
    def parse(cls, sheet: str, address: str, rows: int = 0, columns: int = 0) -> Self:
        """Return the area at an address, with its relative parts moved that far down and to the right."""
        top, left, bottom, right, moves = _corners(address)
        if rows:
            top, bottom = _wrap(top + rows * moves[0], ROWS), _wrap(bottom + rows * moves[2], ROWS)
        if columns:
            left = _wrap(left + columns * moves[1], COLUMNS)
            right = _wrap(right + columns * moves[3], COLUMNS)
        if top > bottom or left > right:
            top, left, bottom, right = min(top, bottom), min(left, right), max(top, bottom), max(left, right)
        return cls(sheet, top, left, bottom, right)

    @property
    def height(self) -> int:
        return self.bottom - self.top + 1

    @property
    def width(self) -> int:
        return self.right - self.left + 1

    @property
    def is_cell(self) -> bool:
        return self.top == self.bottom and self.left == self.right

    @property
    def first(self) -> "Area":
        return self.part(0, 0)

    def part(self, rows: int, columns: int, height: int = 1, width: int = 1) -> "Area":
        """Return the area that starts that far from this one's first cell."""
        return Area.at(self.sheet, self.top + rows, self.left + columns, height, width)

    def holds(self, row: int, column: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= column <= self.right

    def overlaps(self, other: "Area") -> bool:
        rows, columns = (
            self.top <= other.bottom and other.top <= self.bottom,
            self.left <= other.right and other.left <= self.right,
        )
        return rows and columns and self.sheet == other.sheet

    def address(self, mark: str = "") -> str:
        """Return "B2:C9", or "$B$2:$C$9" with "$" as the mark."""
        left, right = mark + get_column_letter(self.left), mark + get_column_letter(self.right)
        if mark and self.height == ROWS:
            return f"{left}:{right}"
        first = f"{left}{mark}{self.top}"
        return first if self.is_cell else f"{first}:{right}{mark}{self.bottom}"

    @property
    def reference(self) -> str:
        """The absolute reference, valid on any sheet."""
        return f"{quote_sheet(self.sheet)}!{self.address('$')}"

    def __str__(self) -> str:
        return f"{self.sheet if self.sheet.isidentifier() else quote_sheet(self.sheet)}!{self.address()}"


def quote_sheet(name: str) -> str:
    """Return a sheet's name as a formula holds it. Quotes are always allowed."""
    return "'" + name.replace("'", "''") + "'"


def shift_address(address: str, rows: int, columns: int) -> str:
    """Return an address with its relative parts moved. As in Excel, they wrap round the sheet's edge."""

    def moved(found: re.Match[str]) -> str:
        if found[1]:
            return found[0]
        if found[2].isdigit():
            return str(_wrap(int(found[2]) + rows, ROWS))
        return get_column_letter(_wrap(column_index_from_string(found[2]) + columns, COLUMNS))

    return _COORDINATE.sub(moved, address)


def _wrap(position: int, size: int) -> int:
    return (position - 1) % size + 1


@lru_cache(maxsize=65536)
def _corners(address: str) -> tuple[int, int, int, int, tuple[bool, ...]]:
    first, _, last = address.partition(":")
    top, left, *first_moves = _corner(first, 1, 1)
    bottom, right, *last_moves = _corner(last or first, ROWS, COLUMNS)
    return top, left, bottom, right, tuple(map(bool, first_moves + last_moves))


def _corner(text: str, edge_row: int, edge_column: int) -> tuple[int, int, bool, bool]:
    if not (found := _CORNER.fullmatch(text)) or not text:
        raise ValueError(f"{text!r} is no cell address")
    fixed_column, letters, fixed_row, digits = found.groups()
    row = int(digits) if digits else edge_row
    column = column_index_from_string(letters) if letters else edge_column
    return row, column, fixed_row == "", fixed_column == ""

"""Excel's operators and everyday functions on single values, and how they spread over arrays."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from xl_addin.cells.values import CellError, Grid, Scalar

NA, VALUE, NUM, REF = map(CellError, ("#N/A", "#VALUE!", "#NUM!", "#REF!"))
PLAIN_NUMBER = re.compile(r" *([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?) *(%?) *")


class ExcelError(Exception):
    """Carries an error value out of a calculation."""

    def __init__(self, value: CellError) -> None:
        self.value = value


def checked(value: Scalar) -> float | str | bool | None:
    if isinstance(value, CellError):
        raise ExcelError(value)
    return value


def as_number(cell: Scalar) -> float:
    if not isinstance(value := checked(cell), str):
        return float(value or 0)
    if not (found := PLAIN_NUMBER.fullmatch(value)):
        raise ExcelError(VALUE)
    return float(found[1]) / (100 if found[2] else 1)


def as_text(cell: Scalar) -> str:
    if isinstance(value := checked(cell), bool):
        return str(value).upper()
    if not isinstance(value, float):
        return value or ""
    text = f"{value:.15G}"
    # Excel keeps to plain decimals further down than Python does.
    return f"{float(text):.18f}".rstrip("0") if 1e-9 <= abs(value) < 1e-4 else text


def as_logical(cell: Scalar) -> bool:
    if isinstance(cell, str) and cell.upper() not in ("TRUE", "FALSE"):
        raise ExcelError(VALUE)
    return cell.upper() == "TRUE" if isinstance(cell, str) else bool(checked(cell))


def as_grid(value: Scalar | Grid) -> Grid:
    return value if isinstance(value, list) else [[value]]


def fill(value: Scalar | Grid, height: int, width: int) -> Grid:
    """Fit a value to a range, as an array formula does: repeat a single row or column, or pad with #N/A."""
    grid = as_grid(value)
    if len(grid[0]) != width:
        grid = [row * width if len(row) == 1 else (row + [NA] * width)[:width] for row in grid]
    return grid * height if len(grid) == 1 else (grid + [[NA] * width] * (height - len(grid)))[:height]


def spread(function: Callable[..., Scalar], *values: Scalar | Grid) -> Scalar | Grid:
    """Apply a function of single values to each element of any arrays among its arguments."""
    if not (grids := [value for value in values if isinstance(value, list)]):
        return _apply(function, values)
    height, width = max(map(len, grids)), max(len(grid[0]) for grid in grids)
    result: Grid = []
    previous = None
    for rows in zip(*(fill(value, height, width) for value in values), strict=True):
        # The blank tail of a whole column is one row over and over, and is worked out once.
        if previous is None or not all(map(operator.is_, rows, previous)):
            row, previous = [_apply(function, cells) for cells in zip(*rows, strict=True)], rows
        result.append(row)
    return result


def _apply(function: Callable[..., Scalar], cells: tuple[Any, ...]) -> Scalar:
    try:
        value = function(*cells)
    except ExcelError as error:
        return error.value
    except ZeroDivisionError:
        return CellError("#DIV/0!")
    except (OverflowError, ValueError):
        return NUM
    return NUM if type(value) is float and not math.isfinite(value) else value


def _numeric(function: Callable[..., float]) -> Callable[..., Scalar]:
    return lambda *cells: function(*map(as_number, cells))


def _comparison(holds: Callable[[Any, Any], bool]) -> Callable[[Scalar, Scalar], bool]:
    def rank(cell: Scalar, other: Scalar) -> tuple[int, object]:
        """Numbers, to 15 digits, sort before text and text before logicals. A blank suits the other side."""
        if (value := checked(cell)) is None:
            value = "" if isinstance(other, str) else False if isinstance(other, bool) else 0.0
        if isinstance(value, str):
            return 1, value.lower()
        return (2, value) if isinstance(value, bool) else (0, float(f"{value:.15g}"))

    return lambda left, right: holds(rank(left, right), rank(right, left))


def _power(base: float, exponent: float) -> float:
    if base == 0 and exponent <= 0:
        raise ZeroDivisionError if exponent else ValueError
    return math.pow(base, exponent)


OPERATORS: dict[str, Callable[..., Scalar]] = {
    "+": _numeric(operator.add),
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "^": _numeric(_power),
    "&": lambda left, right: as_text(left) + as_text(right),
    "=": _comparison(operator.eq),
    "<>": _comparison(operator.ne),
    "<": _comparison(operator.lt),
    ">": _comparison(operator.gt),
    "<=": _comparison(operator.le),
    ">=": _comparison(operator.ge),
}

# By name and number of arguments.
FUNCTIONS: dict[tuple[str, int], Callable[..., Scalar]] = {
    ("TRUE", 0): lambda: True,
    ("FALSE", 0): lambda: False,
    ("NA", 0): lambda: NA,
    ("ABS", 1): _numeric(abs),
    ("EXP", 1): _numeric(math.exp),
    ("LN", 1): _numeric(math.log),
    ("SQRT", 1): _numeric(math.sqrt),
    ("NOT", 1): lambda cell: not as_logical(cell),
    ("VALUE", 1): lambda cell: VALUE if isinstance(cell, bool) else as_number(cell),
    ("ISBLANK", 1): lambda cell: cell is None,
    ("ISERROR", 1): lambda cell: isinstance(cell, CellError),
    ("ISNA", 1): lambda cell: cell == NA,
    ("ISNUMBER", 1): lambda cell: type(cell) is float,
    ("ISTEXT", 1): lambda cell: isinstance(cell, str),
}

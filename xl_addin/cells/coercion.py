"""Reading single cells and ranges as a sheet sends them."""

import math
import re
from collections.abc import Sequence
from numbers import Real

import numpy as np

from pubbias_core.errors import InputError, RangeError
from xl_addin.cells.values import CellError, ErrorInArgument

RangeCells = Sequence[Sequence[object]]
MAX_CELLS = 10_500_000

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# 1,234 is 1234 to some and 1.234 to others.
_AMBIGUOUS_COMMA = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_DASHES = str.maketrans("−–", "--")


def is_blank(cell: object) -> bool:
    """Tell whether a cell is empty, or holds empty text as a formula leaves it."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def parse_number(text: str) -> float | None:
    """Return the number that `text` spells without doubt, or None.

    A Unicode minus, a decimal comma and a percent sign are understood.
    """
    text = text.strip().translate(_DASHES)
    digits = text.removesuffix("%").rstrip()
    if _AMBIGUOUS_COMMA.fullmatch(digits) or not _NUMBER.fullmatch(digits := digits.replace(",", ".")):
        return None
    return float(digits) / 100 if text.endswith("%") else float(digits)


def read_number(cell: object, place: str) -> float:
    """Return the finite number in a cell. `place` names the cell in a message."""
    if type(cell) is float:
        number = cell
    elif isinstance(cell, CellError):
        raise ErrorInArgument(cell, place)
    elif is_blank(cell):
        raise InputError(f"{place} is blank, but needs a number.")
    elif isinstance(cell, str) and (parsed := parse_number(cell)) is not None:
        number = parsed
    elif isinstance(cell, Real) and not isinstance(cell, bool):
        number = float(cell)
    else:
        raise InputError(f"{place} holds {describe(cell)}, but needs a number.")
    if not math.isfinite(number):
        raise RangeError(f"{place} holds {number}, but needs a finite number.")
    return number


def read_word(cell: object, place: str) -> str:
    """Return the text in a cell."""
    if isinstance(cell, CellError):
        raise ErrorInArgument(cell, place)
    if is_blank(cell):
        raise InputError(f"{place} is blank, but needs a word.")
    if not isinstance(cell, str):
        raise InputError(f"{place} holds {describe(cell)}, but needs a word.")
    return cell.strip()


def describe(cell: object) -> str:
    """Quote a cell's content in a message."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).upper()
    if isinstance(cell, str):
        doubt = " (is its comma a decimal mark?)" if _AMBIGUOUS_COMMA.fullmatch(cell.strip()) else ""
        return f'the text "{cell[:40]}"{doubt}'
    return f"{cell:g}" if isinstance(cell, float) else repr(cell)[:40]


def read_grid(value: object, argument: str) -> RangeCells:
    """Return any argument as a rectangle of cells. A flat list is a column, and a lone value one cell."""
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    if not isinstance(value, list | tuple):
        return ((value,),)
    width = len(value[0]) if value and isinstance(value[0], list | tuple) else 1
    if len(value) * width > MAX_CELLS:
        raise RangeError(f"{argument} has {len(value) * width:,} cells; the limit is {MAX_CELLS:,}.")
    kinds = set(map(type, value))
    if not kinds & {list, tuple}:
        return list(zip(value)) or ((None,),)
    if not kinds <= {list, tuple} or set(map(len, value)) != {width}:
        raise InputError(f"The rows of {argument} differ in length.")
    return value if width else ((None,),)


def read_column(value: object, argument: str) -> list[object]:
    """Return the cells of one row or one column."""
    if type(value) is list and not set(map(type, value)) & {list, tuple} and len(value) <= MAX_CELLS:
        return value
    grid = read_grid(value, argument)
    if len(grid[0]) == 1:
        return [row[0] for row in grid]
    if len(grid) == 1:
        return list(grid[0])
    raise InputError(f"{argument} must be one row or one column; got {len(grid)} by {len(grid[0])} cells.")

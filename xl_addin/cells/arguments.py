"""Turning what a sheet sends into the arguments that a function declared."""

from dataclasses import dataclass

from pubbias_core.checks import fold
from pubbias_core.errors import InputError
from xl_addin.cells.coercion import RangeCells, is_blank, read_column, read_grid, read_number, read_word
from xl_addin.cells.declaration import Argument, WorksheetFunction


@dataclass(frozen=True)
class Spread:
    """An array given where one value would do: the function is evaluated for each of its cells."""

    argument: Argument
    cells: RangeCells


def bind(function: WorksheetFunction, values: tuple[object, ...]) -> dict[str, object]:
    """Return the function's arguments by name."""
    declared = function.arguments
    if len(values) > len(declared):
        raise InputError(f"{function.name} takes at most {len(declared)} arguments; got {len(values)}.")
    padded = values + (None,) * (len(declared) - len(values))
    return {argument.name: _read(argument, value) for argument, value in zip(declared, padded, strict=True)}


def read_cell(argument: Argument, cell: object) -> object:
    """Return the number or word in one cell of an argument."""
    if argument.optional and is_blank(cell):
        return argument.default
    if argument.kind in ("word", "words"):
        return read_word(cell, argument.name)
    if argument.takes_auto and is_auto(cell):
        return "auto"
    number = read_number(cell, argument.name)
    if argument.kind != "integer":
        return number
    if not number.is_integer():
        raise InputError(f"{argument.name} must be a whole number; got {number:g}.")
    return int(number)


def is_auto(cell: object) -> bool:
    """Tell whether a cell asks for the automatic choice."""
    return isinstance(cell, str) and fold(cell) == "auto"


def _read(argument: Argument, value: object) -> object:
    if value is None and argument.optional:
        return argument.default
    if argument.kind == "column":
        column = read_column(value, argument.name)
        return argument.default if argument.optional and all(map(is_blank, column)) else column
    grid = read_grid(value, argument.name)
    if argument.kind == "block":
        return grid
    if len(grid) == len(grid[0]) == 1:
        return read_cell(argument, grid[0][0])
    if argument.kind in ("numbers", "words"):
        return Spread(argument, grid)
    raise InputError(f"{argument.name} must be one value; got {len(grid)} by {len(grid[0])} cells.")

"""Running a declared function on what a sheet sends, and shaping what goes back."""

import math
from collections.abc import Callable, Iterator, Mapping
from numbers import Real

import numpy as np

from pubbias_core.checks import fold
from pubbias_core.errors import PubbiasError
from xl_addin.cells.arguments import Spread, bind
from xl_addin.cells.declaration import WorksheetFunction
from xl_addin.cells.garbage_collection import collector_paused
from xl_addin.cells.outputs import Answer
from xl_addin.cells.spreading import spread_over
from xl_addin.cells.values import Cell, CellError, Result, cell_error

Registry = Mapping[str, WorksheetFunction]
# Takes what a function returned, and whether array arguments ask for many values.
Coercer = Callable[[object, bool], object]

_MAX_REASONS = 10


def evaluate(functions: Registry, name: str, values: tuple[object, ...]) -> Result:
    """Return what the cell shows."""
    function = functions.get(str(name).upper())
    if function is None:
        return CellError("#NAME?", f"pubbias has no function {name}.")
    result = _run(function, values, _value)
    if not _asks_for_notes(function, values):
        return result
    if isinstance(result, list):
        return [[_reason(cell) for cell in row] for row in result]
    return _reason(result)


def explanation(functions: Registry, name: str, values: tuple[object, ...]) -> str:
    """Return the reasons for a call's errors and the cautions on its result, a line each."""
    result = evaluate(functions, name, values)
    lines = [cell.message for cell in _cells(result) if isinstance(cell, CellError)]
    if function := functions.get(str(name).upper()):
        lines += [str(_reason(cell)) for cell in _cells(_run(function, values, _notes))]
    return "\n".join([line for line in dict.fromkeys(lines) if line][:_MAX_REASONS])


def _run(function: WorksheetFunction, values: tuple[object, ...], read: Coercer) -> Result:
    try:
        # Overflow surfaces as a value that is not finite, which `_plain` turns into an error.
        with np.errstate(all="ignore"):
            bound = bind(function, values)
            if Spread in map(type, bound.values()):
                return _shaped(spread_over(bound, lambda batch: read(function.implementation(**batch), True)))
            return _shaped(read(function.implementation(**bound), False))
    except PubbiasError as error:
        return cell_error(error)
    except Exception as error:
        # A cell must show an error whatever happens: Excel turns anything else into text or 0.
        return CellError("#VALUE!", f"Internal error in {function.name}: {error!r}. Please report it.")


def _value(returned: object, many: bool) -> object:
    return returned.value(many=many) if isinstance(returned, Answer) else returned


def _notes(returned: object, many: bool) -> object:
    return returned.notes() if isinstance(returned, Answer) else ""


def _asks_for_notes(function: WorksheetFunction, values: tuple[object, ...]) -> bool:
    """Look at the raw argument, because the reason is wanted even when the others cannot be read."""
    for argument, value in zip(function.arguments, values, strict=False):
        if argument.name == "output":
            while isinstance(value, list | tuple) and len(value) == 1:
                value = value[0]
            return isinstance(value, str) and fold(value) == "notes"
    return False


def _shaped(value: object) -> Result:
    """Return plain cells: one, or a rectangle of them. A flat sequence is a column."""
    if isinstance(value, np.ndarray) and value.ndim:
        rectangle = value.reshape(len(value), -1)
        if rectangle.dtype != float or not np.isfinite(rectangle).all():
            rectangle = np.asarray(np.frompyfunc(_plain, 1, 1)(rectangle))
        with collector_paused():
            return rectangle.tolist()
    if not isinstance(value, list | tuple):
        return _plain(value)
    return [list(map(_plain, row)) if isinstance(row, list | tuple) else [_plain(row)] for row in value]


def _plain(value: object) -> Cell:
    if type(value) is float:
        return value if math.isfinite(value) else CellError("#NUM!", "The result is not a finite number.")
    if isinstance(value, CellError):
        return value
    if isinstance(value, Real):
        return _plain(float(value))
    if isinstance(value, np.ndarray):
        return _plain(value.item())
    return "" if value is None else str(value)


def _reason(cell: Cell) -> Cell:
    return cell.message if isinstance(cell, CellError) else cell


def _cells(result: Result) -> Iterator[Cell]:
    if isinstance(result, list):
        for row in result:
            yield from row
    else:
        yield result

"""Evaluating a function over array arguments, in batches, so that one bad element spoils only its cell."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pubbias_core.errors import InputError, PubbiasError, RangeError
from xl_addin.cells.arguments import Spread, is_auto, read_cell
from xl_addin.cells.columns import data_rows
from xl_addin.cells.declaration import Argument, Column
from xl_addin.cells.values import CellError, cell_error, error_code

MAX_ELEMENTS = 1_048_576

Positions = NDArray[np.intp]
BatchArguments = dict[str, object]


def spread_over(
    bound: Mapping[str, object], evaluate: Callable[[BatchArguments], object]
) -> NDArray[np.object_]:
    """Return a rectangle with `evaluate`'s value for every element of the broadcast `Spread` arguments."""
    spreads = {name: value for name, value in bound.items() if isinstance(value, Spread)}
    shape = _common_shape(spreads)
    elements = {name: np.broadcast_to(_read_cells(spread), shape).ravel() for name, spread in spreads.items()}
    results = np.empty(shape[0] * shape[1], object)
    for positions, shared in _batches(elements, results):
        while len(positions):
            varying = {
                name: elements[name][positions].astype(float) for name in elements if name not in shared
            }
            try:
                results[positions] = np.asarray(evaluate({**bound, **shared, **varying}), object)
                break
            except PubbiasError as error:
                if len(positions) == len(results) != error.elements:
                    raise
                positions = _set_aside(error, positions, results)
    return results.reshape(shape)


def spread_over_rows(
    columns: Mapping[str, Column | None], evaluate: Callable[[BatchArguments], object], *, takes_auto: str
) -> list[Any]:
    """Return `evaluate`'s value, or an error, for each data row of optional columns of numbers.

    A single value serves every row, and a blank one is passed as None. One column also takes "auto".
    """
    cells = {name: column or [None] for name, column in columns.items()}
    # "auto" stands for a number, and is no header.
    long = {
        name: [1.0 if is_auto(cell) else cell for cell in column]
        for name, column in cells.items()
        if len(column) > 1
    }
    rows = data_rows(long, MAX_ELEMENTS) if long else [0]
    if not rows:
        raise InputError(f"{' and '.join(long)} must hold at least one number.")
    bound = {
        name: Spread(
            Argument(name, "", "numbers", optional=True, default=None, takes_auto=name == takes_auto),
            [[column[row if name in long else 0]] for row in rows],
        )
        for name, column in cells.items()
    }
    return spread_over(bound, evaluate).ravel().tolist()


def _common_shape(spreads: Mapping[str, Spread]) -> tuple[int, ...]:
    shapes = {name: (len(spread.cells), len(spread.cells[0])) for name, spread in spreads.items()}
    try:
        shape = np.broadcast_shapes(*shapes.values())
    except ValueError:
        sizes = ", ".join(f"{name} is {rows} by {columns}" for name, (rows, columns) in shapes.items())
        raise InputError(f"The arrays do not match in size: {sizes}.") from None
    if shape[0] * shape[1] > MAX_ELEMENTS:
        raise RangeError(
            f"The result would have {shape[0] * shape[1]:,} cells; the limit is {MAX_ELEMENTS:,}."
        )
    return shape


def _read_cells(spread: Spread) -> NDArray[np.generic]:
    """Return floats where every cell is one, and otherwise objects, with errors in place."""
    cells = list(chain.from_iterable(spread.cells))
    if spread.argument.kind == "numbers" and set(map(type, cells)) == {float}:
        numbers = np.array(cells).reshape(len(spread.cells), -1)
        if np.isfinite(numbers).all():
            return numbers

    def read(cell: object) -> object:
        try:
            return read_cell(spread.argument, cell)
        except PubbiasError as error:
            return cell_error(error)

    blank = read(None)
    values = np.fromiter((blank if cell is None else read(cell) for cell in cells), object)
    return values.reshape(len(spread.cells), -1)


def _batches(
    elements: Mapping[str, NDArray[np.generic]], results: NDArray[np.object_]
) -> Iterator[tuple[Positions, BatchArguments]]:
    """Group the elements that share their words and blanks; the unreadable ones get their error."""
    mixed = {name: values for name, values in elements.items() if values.dtype == object}
    if not mixed:
        yield np.arange(len(results)), {}
        return
    groups = defaultdict(list)
    for position, cells in enumerate(zip(*mixed.values(), strict=True)):
        for cell in cells:
            if type(cell) is CellError:
                results[position] = cell
                break
        else:
            groups[tuple(... if type(cell) is float else cell for cell in cells)].append(position)
    for key, positions in groups.items():
        yield (
            np.array(positions),
            {name: cell for name, cell in zip(mixed, key, strict=True) if cell is not ...},
        )


def _set_aside(error: PubbiasError, positions: Positions, results: NDArray[np.object_]) -> Positions:
    """Record a failure and return the positions that it does not concern."""
    if error.elements != len(positions):
        results[positions] = cell_error(error)
        return positions[:0]
    failed, code = list(error.failures), error_code(error)
    results[positions[failed]] = [CellError(code, message) for message in error.failures.values()]
    return np.delete(positions, failed)

"""Checks of the arguments that many methods share."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pubbias_core.errors import InputError, PubbiasError, RangeError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Word = TypeVar("Word", bound=str)


def fold(word: str) -> str:
    """Return an option word without case, spaces and underscores."""
    return "".join(word.split()).replace("_", "").lower()


def choose(argument: str, word: str, options: Iterable[Word]) -> Word:
    """Return the option that `word` spells.

    >>> choose("scale", "log or", ["OR", "logOR"])
    'logOR'
    """
    options = tuple(options)
    wanted = fold(str(word))
    for option in options:
        if fold(option) == wanted:
            return option
    raise InputError(f"{argument} must be one of {', '.join(options)}; got {word!r}.")


def as_floats(argument: str, values: ArrayLike) -> Floats:
    """Return a copy of `values` as an array of floats. A masked value is missing, and so NaN."""
    try:
        # Known by its class's name, because numpy.ma is slow to import.
        if type(values).__name__ == "MaskedArray":
            values = np.ma.filled(np.ma.asarray(values, float), np.nan)
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must hold numbers only: {error}.") from error


def check_aligned(**columns: object) -> None:
    """Refuse pandas columns that hold the same rows in different orders, since they are paired by place."""
    indexes: dict[str, Any] = {
        name: index
        for name, values in columns.items()
        if hasattr(index := getattr(values, "index", None), "equals")
    }
    for (first, one), (second, other) in pairwise(indexes.items()):
        if not one.equals(other) and set(one) == set(other):
            raise InputError(
                f"{first} and {second} have the same index in different orders. Sort them alike."
            )


def check_shapes(**arrays: Floats) -> None:
    """Refuse arrays that cannot be combined element by element."""
    try:
        np.broadcast(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"The arrays do not match in size: {shapes}.") from None


def row_labels(rows: Iterable[int]) -> list[str]:
    """Return what messages call these zero-based rows."""
    return [f"row {row + 1}" for row in rows]


def require(
    holds: ArrayLike, message: str, *values: ArrayLike, error: type[PubbiasError] = RangeError
) -> None:
    """Raise `error` wherever `holds` is false, with those `values` formatted into `message`."""
    if holds is True or np.all(holds):
        return
    holds, *columns = (array.ravel() for array in np.broadcast_arrays(holds, *values))
    failures = {
        position: message.format(*(column[position] for column in columns))
        for position in np.flatnonzero(np.logical_not(holds)).tolist()
    }
    raise error(next(iter(failures.values())), failures, len(holds))


def check_level(level: float) -> float:
    """Return a confidence level that lies between 0 and 1."""
    if not 0 < level < 1:
        raise RangeError(f"level must be between 0 and 1, such as 0.95; got {level:g}.")
    return level

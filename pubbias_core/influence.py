"""Leave-one-out analysis: how far any one study moves the pooled or the Copas estimate."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from pubbias_core.checks import check_level, choose
from pubbias_core.copas.model import CopasModel
from pubbias_core.direction import Side, favoured_side
from pubbias_core.errors import InputError, NoAnswerError, PubbiasError, RangeError
from pubbias_core.frames import DataFrame, data_frame
from pubbias_core.heterogeneity import METHODS
from pubbias_core.pooling import pool
from pubbias_core.studies import Studies

# Each omission is a fit of its own, so the time grows with the square of the number of studies.
MAX_POOLED = 2_000
MAX_COPAS = 200


@dataclass(frozen=True)
class Omission:
    """The result without one study, on the analysis scale. A value that does not exist is None."""

    omitted: str
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    change: float | None = None
    """This estimate less the one from all studies."""
    tau: float | None = None
    unpublished: float | None = None
    direction: str | None = None
    """For Copas, the results taken to be favoured."""
    reason: str = ""
    """Why there is no result."""


class Omissions(list[Omission]):
    """A result for each study, in the order of the studies."""

    def to_frame(self) -> DataFrame:
        """Return a row per omitted study."""
        frame = data_frame(map(asdict, self))
        return frame.astype(dict.fromkeys(frame.columns[1:-2], float))


def leave_one_out(
    studies: Studies,
    *,
    method: str = "REML",
    p_small: float | str | None = None,
    p_large: float | None = None,
    direction: str | Side | None = None,
    level: float = 0.95,
    track: Callable[[range], Iterable[int]] = iter,
) -> Omissions:
    """Return the estimate without each study in turn. One that fails says why, and the others stand.

    Parameters
    ----------
    method
        A method of `pool`, or "Copas".
    p_small, p_large, direction
        The Copas scenario, as in `fit_copas`. It is applied afresh to each set of remaining studies, but
        a side that is left out is taken once, from all of them.
    track
        Wraps the positions of the studies, to show progress.

    Examples
    --------
    >>> [row.estimate for row in leave_one_out(Studies([1, 2, 6], [1, 1, 1]), method="common")]
    [4.0, 3.5, 1.5]
    """
    method, level = choose("method", method, (*METHODS, "Copas")), check_level(level)
    is_copas = method == "Copas"
    if not is_copas and (p_small, p_large, direction) != (None, None, None):
        raise InputError('p_small, p_large and direction apply only to the method "Copas".')
    studies.require_at_least(4 if is_copas else 2, f"Leave-one-out analysis by {method}")
    if len(studies) > (limit := MAX_COPAS if is_copas else MAX_POOLED):
        raise RangeError(
            f"Leave-one-out analysis by {method} takes at most {limit:,} studies; got {len(studies):,}."
        )

    side = favoured_side(studies, direction)

    def fit(subset: Studies) -> Any:
        if is_copas:
            return CopasModel(subset, direction=side).fit(p_small, p_large)
        return pool(subset, method=method)

    try:
        overall = fit(studies).estimate
    except NoAnswerError:
        # One study may be the reason why there is no automatic choice, and the table then shows which.
        overall = None
    return Omissions(_omissions(studies, fit, overall, level, track(range(len(studies)))))


def _omissions(
    studies: Studies,
    fit: Callable[[Studies], Any],
    overall: float | None,
    level: float,
    positions: Iterable[int],
) -> Iterator[Omission]:
    for position in positions:
        omitted = studies.labels[position]
        try:
            result = fit(studies.without(position))
            lower, upper = result.confidence_interval(level)
            change = None if overall is None else result.estimate - overall
            tau = result.tau if hasattr(result, "tau") else result.tau2**0.5
            unpublished, direction = (getattr(result, name, None) for name in ("unpublished", "direction"))
            yield Omission(omitted, result.estimate, lower, upper, change, tau, unpublished, direction)
        except PubbiasError as error:
            yield Omission(omitted, reason=str(error))

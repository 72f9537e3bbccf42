"""Mantel-Haenszel pooling of counts, which copes with rare events better than inverse variance."""

import numpy as np

from pubbias_core.checks import Floats, choose
from pubbias_core.counts import COUNT_MEASURES, Counts
from pubbias_core.errors import InputError, NoAnswerError
from pubbias_core.estimates import WaldEstimate

CONVENTIONS = ("exact", "RevMan")


def pool_mantel_haenszel(counts: Counts, measure: str, *, convention: str = "exact") -> WaldEstimate:
    """Return the common log odds ratio ("OR"), log risk ratio ("RR") or risk difference ("RD").

    Parameters
    ----------
    convention
        "exact" uses the counts as they are, and Sato's variance for a risk difference, as metafor does.
        "RevMan" adds 0.5 to the cells of trials with an empty one and uses Greenland and Robins' variance,
        as meta does.

    References
    ----------
    Robins, Breslow and Greenland (1986), Biometrics 42:311-323. Greenland and Robins (1985), Biometrics
    41:55-68. Sato (1989), Biometrics 45:1323-1324.

    Examples
    --------
    >>> round(pool_mantel_haenszel(Counts(30, 100, 20, 100), "RR").estimate, 6)
    0.405465
    """
    measure = choose("The measure for counts", measure, COUNT_MEASURES)
    exact = choose("convention", convention, CONVENTIONS) == "exact"
    if len(counts) == 0:
        raise InputError("0 studies were given; pooling needs at least 1.")
    if not counts.informative.any():
        raise NoAnswerError("No trial has patients both with and without the event.")
    if measure == "RD":
        estimate, variance = _risk_difference(counts, exact)
        k, notes = len(counts), () if exact else counts.correction_notes(", for the weights only")
    else:
        cells = (counts.cells if exact else counts.corrected_cells)[:, counts.informative]
        estimate, variance = (_odds_ratio if measure == "OR" else _risk_ratio)(*cells)
        k, notes = cells.shape[1], (() if exact else counts.correction_notes()) + counts.exclusion_notes()
    if not variance > 0:
        raise NoAnswerError("The Mantel-Haenszel estimate has no standard error: no arm's outcomes vary.")
    return WaldEstimate(estimate=float(estimate), std_error=float(variance) ** 0.5, k=k, notes=notes)


def _odds_ratio(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[float, float]:
    n = a + b + c + d
    r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
    top, bottom = r.sum(), s.sum()
    estimate = _log_ratio(top, bottom)
    return estimate, (p @ r / top**2 + (p @ s + q @ r) / (top * bottom) + q @ s / bottom**2) / 2


def _risk_ratio(a: Floats, b: Floats, c: Floats, d: Floats) -> tuple[float, float]:
    n_t, n_c = a + b, c + d
    n = n_t + n_c
    top, bottom = (a * n_c / n).sum(), (c * n_t / n).sum()
    estimate = _log_ratio(top, bottom)
    return estimate, ((a * d * n_t + b * c * n_c) / n**2).sum() / (top * bottom)


def _risk_difference(counts: Counts, exact: bool) -> tuple[float, float]:
    a, b, c, d = counts.cells
    differences = a / (a + b) - c / (c + d)
    a, b, c, d = counts.cells if exact else counts.corrected_cells
    n_t, n_c = a + b, c + d
    n = n_t + n_c
    weights = n_t * n_c / n
    total = weights.sum()
    estimate = weights @ differences / total
    if not exact:
        return estimate, weights**2 @ (a * b / n_t**3 + c * d / n_c**3) / total**2
    p = (n_t**2 * c - n_c**2 * a + n_t * n_c * (n_c - n_t) / 2) / n**2
    return estimate, (estimate * p.sum() + ((a * d + b * c) / (2 * n)).sum()) / total**2


def _log_ratio(top: float, bottom: float) -> float:
    if top == 0 or bottom == 0:
        raise NoAnswerError(
            "The Mantel-Haenszel ratio is 0 or infinite, because every trial has an empty cell on the same "
            'side. The "RevMan" convention corrects those cells.'
        )
    return float(np.log(top / bottom))

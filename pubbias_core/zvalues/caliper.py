"""The caliper test: are there more results just above the threshold than just below it?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from pubbias_core.errors import NoAnswerError, RangeError
from pubbias_core.zvalues.reports import ReportedValues, Reports
from pubbias_core.zvalues.rounding import negligible
from pubbias_core.zvalues.scales import critical_z
from pubbias_core.zvalues.tally import tally


@dataclass(frozen=True)
class CaliperTest:
    """The counts on either side of the threshold, and the one-sided binomial test of their difference."""

    p_value: float
    above: float
    below: float
    missing: float
    """The share of conducted tests that is missing, if the density is flat across the caliper."""
    n: int
    notes: tuple[str, ...]


def caliper_test(
    values: ReportedValues, kind: str | None = None, *, width: float = 0.5, alpha: float = 0.05
) -> CaliperTest:
    """Return the test that compares the counts within `width` of the critical z (Gerber and Malhotra 2008).

    With rounded values each side ends where the rounding allows and is weighed by its width. A value that
    may lie on either side, such as 0.05, is on neither.
    """
    threshold = critical_z(alpha)
    if not 0.001 <= width <= threshold:
        raise RangeError(f"width must be between 0.001 and {threshold:.3g} on the z scale; got {width:g}.")
    ends = np.array([threshold - width, threshold + width])
    counted = tally(Reports.of(values, kind), alpha, ends)
    near = np.zeros(counted.cells, bool)
    near[slice(*np.abs(counted.edges - ends[:, None]).argmin(axis=1))] = True
    sides = np.column_stack([near & (counted.cell_below == 1), near & (counted.cell_below == 0)])
    overlap = counted.covers @ sides
    inside = overlap == counted.covers.sum(axis=1, keepdims=True)
    below, above = (counted.counts @ inside).tolist()
    hidden = float(counted.counts @ ((overlap > 0) & ~inside).any(axis=1))
    if not sides.any(axis=0).all():
        raise NoAnswerError(f"The values are too coarse to fill a caliper of width {width:g} on both sides.")
    if hidden > negligible(below + above):
        raise NoAnswerError(
            f'{hidden:,.0f} values are bounds, such as "<.05", that may lie inside or outside the caliper. '
            "The likelihood ratio test can use them."
        )
    if below + above == 0:
        raise NoAnswerError(f"No value lies within {width:g} of z = {threshold:.3g}. Try a larger width.")
    width_below, width_above = (np.diff(counted.edges)[side].sum() for side in sides.T)
    p_value = float(betainc(above, below + 1, width_above / (width_below + width_above))) if above else 1.0
    omega = min(below / width_below * width_above / above, 1) if above else 1.0
    reported = float(counted.counts @ counted.row_below) / counted.n
    # No more can be missing than if no effect were real.
    missing = min(1 - omega / (omega + reported * (1 - omega)) if omega else 1, 1 - alpha)
    notes = (f"Bounds that may lie inside the caliper were left out: {hidden:.0f}.",) if hidden else ()
    return CaliperTest(p_value, above, below, float(missing), counted.n, counted.notes + notes)

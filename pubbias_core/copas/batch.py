"""Scenarios that are fitted together. Each quantity is computed for all of them, on first use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from pubbias_core.checks import Floats
from pubbias_core.copas.profile import Threshold, profile_limits, profile_statistics
from pubbias_core.copas.search import REPORT_BOUND, SEARCH_BOUND, Peaks, Problems
from pubbias_core.copas.selection import Selection
from pubbias_core.copas.surface import Scaled, Surface
from pubbias_core.draws import DEVIATES
from pubbias_core.estimates import RIVAL_DROP
from pubbias_core.solver import Indices, Maxima

# In pooled standard errors. A maximum with nearly the same estimate is no rival.
_RIVAL_DISTANCE = 0.01
# Short steps, so that the climb stops at the nearest maximum.
_CLIMB_RADIUS = 0.5


class Batch:
    """The fits of several scenarios. A value that could not be found is NaN.

    Parameters
    ----------
    side
        The sign that ρ must have, or 0 for either.
    between
        Fitted scenarios, as (batch, position), that lie close by on both sides of all of these.
        Their maxima are then the only starts.
    """

    def __init__(
        self, data: Scaled, selection: Selection, side: int, between: Sequence[tuple["Batch", int]] = ()
    ) -> None:
        self.data, self.selection, self._side, self._between = data, selection, side, between
        self._threshold = Threshold.for_scenario(len(data.y))
        self._limits: dict[float, Floats] = {}

    @cached_property
    def peaks(self) -> Peaks:
        """Step 1 of the fitting rule: the maxima with |ρ| <= 0.99."""
        starts = [batch.peaks.distinct(position) for batch, position in self._between]
        return self._problems().search(shared_starts=np.hstack(starts) if starts else None)

    @cached_property
    def reported(self) -> Maxima:
        """Step 2: from the highest of them, the nearest maximum with |ρ| <= 0.9999."""
        best = self.peaks.best
        rows = np.flatnonzero(np.abs(best.points[-2]) >= SEARCH_BOUND)
        if not len(rows):
            return best
        climbed = self._problems().climb(rows, best.points[:, rows], REPORT_BOUND, _CLIMB_RADIUS)
        points, values, converged = best.points.copy(), best.values.copy(), best.converged.copy()
        points[:, rows], values[rows] = climbed.points, climbed.values
        converged[rows] &= climbed.converged
        return Maxima(points, values, converged)

    @cached_property
    def estimates(self) -> Floats:
        return self._unscale(np.where(self.reported.converged, self.reported.points[0], np.nan))

    @cached_property
    def logliks(self) -> Floats:
        """Evaluated afresh, since the solver only forecasts the value after its last step."""
        problems = self._problems()
        return problems.surface.evaluate(problems.design, self.reported.points, problems.scenarios)[0]

    @cached_property
    def unpublished(self) -> Floats:
        return self.selection.unpublished(self.data.std_errors)

    @cached_property
    def residual_peaks(self) -> Peaks:
        """The maxima once the mean may rise with the standard error, with ρ kept on the side it chose."""
        theta, z, w = self.peaks.best.points
        sides = np.where(z == 0, self._side or 1, np.sign(z))
        starts = [batch.residual_peaks.distinct(position) for batch, position in self._between]
        larger = replace(self._problems().with_slope(), sides=sides)
        return larger.search(np.vstack([theta, 0 * theta, z, w]), np.hstack(starts) if starts else None)

    @cached_property
    def residual_statistics(self) -> Floats:
        """The likelihood ratio statistic for asymmetry that the scenario leaves unexplained."""
        smaller, larger = self.peaks.best, self.residual_peaks.best
        statistics = 2 * np.maximum(larger.values - smaller.values, 0)
        return np.where(smaller.converged & larger.converged, statistics, np.nan)

    @cached_property
    def p_values(self) -> Floats:
        no_effect = -self.data.centre / self.data.unit
        return self._threshold.p_values(profile_statistics(self._problems(), self.peaks, no_effect))

    @cached_property
    def rivals(self) -> Floats:
        """The estimate at the highest other maximum within `RIVAL_DROP`, or NaN where there is none."""
        peaks = self.peaks
        apart = np.abs(peaks.points[0] - peaks.best.points[0, peaks.problem]) > _RIVAL_DISTANCE
        found = np.flatnonzero(apart & (peaks.drop < RIVAL_DROP) & peaks.converged)
        problems, first = np.unique(peaks.problem[found], return_index=True)
        rivals = np.full(len(self.selection), np.nan)
        rivals[problems] = peaks.points[0, found[first]]
        return self._unscale(rivals)

    def limits(self, level: float) -> Floats:
        """Return a row of lower and a row of upper limits."""
        if level not in self._limits:
            deviates = ndtri((1 - level) / 2) * np.array([1, -1])
            self._limits[level] = self._limits_at(deviates, np.arange(len(self.selection)))
        return self._limits[level]

    def quantiles(self, position: int) -> Floats:
        """Return one scenario's limit at each of `DEVIATES`, with its estimate in the middle."""
        limits = self._limits_at(DEVIATES[DEVIATES != 0], np.array([position]))[:, 0]
        return np.sort(np.append(limits, self.estimates[position]))

    def _limits_at(self, deviates: Floats, chosen: Indices) -> Floats:
        roots = self._threshold.roots(deviates)
        limits = self._unscale(profile_limits(self._problems(), self.peaks, roots, chosen))
        # At a low level, step 2 can carry the estimate out of step 1's interval.
        estimates = self.estimates[chosen]
        return np.where(deviates[:, None] < 0, np.minimum(limits, estimates), np.maximum(limits, estimates))

    def _problems(self) -> Problems:
        # Not kept: it holds three numbers per study and scenario, and results are cached for long.
        count, design = len(self.selection), np.ones((1, len(self.data.y)))
        surface = Surface(self.data, self.selection)
        return Problems(surface, np.arange(count), design, np.full(count, float(self._side)))

    def _unscale(self, theta: Floats) -> Floats:
        return self.data.centre + self.data.unit * theta

"""Inference on θ from its profile likelihood.

The Wald error is never used: many fits lie on the bound for ρ, where it collapses.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr

from pubbias_core.checks import Floats
from pubbias_core.copas.search import Peaks, Problems
from pubbias_core.estimates import t_at
from pubbias_core.solver import Indices, Maxima

_MAX_ITERATIONS = 80
_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Threshold:
    """How far twice the log-likelihood may drop: n ln(1 + t²/df). With few studies χ²₁ is too little.

    It is exact for a normal regression on `n` points with `df` to spare, and tends to χ²₁ as they grow.
    """

    n: float
    df: float

    @classmethod
    def for_scenario(cls, k: int) -> "Threshold":
        """Return the rule for a given degree of selection.

        The size 1.5√k follows simulated 95% points of the drop: about 6.0, 5.3, 4.7 and 4.7 for 5, 9, 20 and
        40 studies. They fall more slowly than in a regression, since ρ and τ often lie on their bounds.
        """
        return cls(1.5 * k**0.5, 1.5 * k**0.5 - 1)

    def roots(self, deviates: Floats) -> Floats:
        """Return the signed root of the threshold for the limit at each standard normal deviate."""
        return np.sign(deviates) * np.sqrt(self.n * np.log1p(t_at(deviates, self.df) ** 2 / self.df))

    def p_values(self, statistics: Floats) -> Floats:
        """Return the two-sided p-value of twice each drop."""
        return 2 * stdtr(self.df, -np.sqrt(self.df * np.expm1(np.minimum(statistics / self.n, 700))))


def profile_limits(problems: Problems, peaks: Peaks, roots: Floats, chosen: Indices) -> Floats:
    """Return the outermost θ at which twice the drop has each signed root, a row each; NaN where that fails.

    There is a column for each `chosen` problem. Each search starts at the outermost maximum that is within
    the drop. Beyond it the profile crosses the threshold only once, since a second crossing would need
    another such maximum.
    """
    problem, count = np.tile(chosen, len(roots)), len(roots) * len(chosen)
    side, criticals = np.sign(roots).repeat(len(chosen)), np.abs(roots).repeat(len(chosen))
    points = np.hstack([_outermost(peaks, root)[:, chosen] for root in roots])
    origin, limits = points[0].copy(), np.full(count, np.nan)
    # Distances from the origin. The unit is a pooled standard error, so the root is a fair first guess.
    inside, outside, distance = np.zeros(count), np.full(count, np.inf), criticals.copy()
    rows = np.arange(count)
    for _ in range(_MAX_ITERATIONS):
        here, critical = distance[rows], criticals[rows]
        found = _profile(problems, problem[rows], origin[rows] + side[rows] * here, points[:, rows])
        points[:, rows] = found.points
        slope = side[rows] * problems.surface.evaluate(problems.design, found.points, problem[rows])[1][0]
        root = np.sqrt(2 * np.maximum(peaks.best.values[problem[rows]] - found.values, 0))
        inside[rows] = low = np.where(root < critical, here, inside[rows])
        outside[rows] = high = np.where(root < critical, outside[rows], here)
        # Newton's method on the signed root of the drop, which is nearly straight.
        newton = here + (critical - root) * root / np.maximum(-slope, 1e-100)
        usable = (newton >= low) & (newton <= np.minimum(high, 4 * here)) & (root > 0)
        distance[rows] = np.where(usable, newton, np.minimum((low + high) / 2, 3 * here))
        done = (usable & (np.abs(root - critical) < _TOLERANCE)) | (high - low < 1e-8 * (1 + low))
        settled = rows[done & found.converged]
        limits[settled] = origin[settled] + side[settled] * distance[settled]
        rows = rows[~done]
        if not len(rows):
            break
    return limits.reshape(len(roots), -1)


def profile_statistics(problems: Problems, peaks: Peaks, theta: float) -> Floats:
    """Return the likelihood ratio statistic for `theta`; NaN where that fails."""
    count = len(problems.scenarios)
    found = _profile(problems, np.arange(count), np.full(count, theta), peaks.best.points)
    return np.where(found.converged, 2 * np.maximum(peaks.best.values - found.values, 0), np.nan)


def _profile(problems: Problems, problem: Indices, theta: Floats, starts: Floats) -> Maxima:
    pinned = replace(problems, scenarios=problem, sides=problems.sides[problem], theta=theta)
    return pinned.search(starts).best


def _outermost(peaks: Peaks, root: float) -> Floats:
    reach = np.where(2 * peaks.drop < root**2, np.sign(root) * peaks.points[0], -np.inf)
    return peaks.points[:, np.lexsort((-reach, peaks.problem))[peaks.highest]]

"""Finding the highest maximum of a likelihood that often has several.

The likelihood is concave in the mean, so only ρ and τ² can hide a rival. A lattice over those two is
screened, and Newton's method starts from every ridge and peak on it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pubbias_core.checks import Flags, Floats
from pubbias_core.copas.likelihood import kernel, spread
from pubbias_core.copas.surface import BLOCK, Scaled, Surface
from pubbias_core.solver import Indices, Maxima, maximise, newton_step

# Past 0.99 the highest point can be a spike on the boundary, so the global search stops there.
SEARCH_BOUND = float(np.arctanh(0.99))
REPORT_BOUND = float(np.arctanh(0.9999))

_Z_SIDE = np.array([0.3, 0.9, 1.6, SEARCH_BOUND])
_W_STEP = 0.9
_MIN_W_POINTS, _MAX_W_POINTS = 4, 9
_W_BOUND = 150.0
_STEP_RADIUS = 1.0
_MEAN_STEPS = 2
_RIDGE_MARGIN = 1.0


@dataclass(frozen=True)
class Peaks:
    """The local maxima of several problems, sorted by problem and then from the highest down."""

    problem: Indices
    points: Floats
    values: Floats
    converged: Flags

    @cached_property
    def highest(self) -> Indices:
        """The position of each problem's highest maximum."""
        return np.flatnonzero(np.diff(self.problem, prepend=-1))

    @cached_property
    def best(self) -> Maxima:
        """Each problem's highest maximum."""
        return Maxima(self.points[:, self.highest], self.values[self.highest], self.converged[self.highest])

    @cached_property
    def drop(self) -> Floats:
        """How far each maximum lies below the highest of its problem."""
        return self.best.values[self.problem] - self.values

    def distinct(self, problem: int) -> Floats:
        """Return one problem's maxima, each once."""
        own = np.flatnonzero(self.problem == problem)
        return self.points[:, own[np.diff(self.values[own], prepend=np.inf) < -1e-6]]


@dataclass(frozen=True)
class Problems:
    """Likelihoods to maximise, one per element of `scenarios`."""

    surface: Surface
    scenarios: Indices
    design: Floats
    sides: Floats
    """The sign that ρ must have, or 0 for either."""
    theta: Floats | None = None
    """Where set, θ is pinned here."""

    def with_slope(self) -> "Problems":
        """Return the same problems with a term in the standard error added to the mean."""
        s = self.surface.data.s
        return replace(self, design=np.vstack([self.design, (s - s.mean()) / s.std()]))

    def search(self, own_start: Floats | None = None, shared_starts: Floats | None = None) -> Peaks:
        """Return the maxima under `SEARCH_BOUND`.

        `own_start` adds one start to each problem. `shared_starts`, the maxima of likelihoods that lie
        close by on either side, take the place of the screening.
        """
        problems = np.arange(len(self.scenarios))
        if shared_starts is None:
            problem, starts = self._screen()
        else:
            problem, starts = problems.repeat(shared_starts.shape[1]), np.tile(shared_starts, len(problems))
        if own_start is not None:
            problem, starts = np.concatenate([problem, problems]), np.hstack([starts, own_start])
        return self.peaks_from(problem, starts)

    def peaks_from(self, problem: Indices, starts: Floats) -> Peaks:
        """Return the maxima that these starts lead to."""
        found = self.climb(problem, starts)
        order = np.lexsort((-found.values, problem))
        return Peaks(problem[order], found.points[:, order], found.values[order], found.converged[order])

    def climb(
        self, problem: Indices, starts: Floats, bound: float = SEARCH_BOUND, radius: float = _STEP_RADIUS
    ) -> Maxima:
        """Climb from each start, within its `problem`, to the nearest maximum with |z| up to `bound`."""
        scenarios, sides = self.scenarios[problem], self.sides[problem]
        reach = bound * self.surface.selects[scenarios]
        lower, upper = np.full_like(starts, -np.inf), np.full_like(starts, np.inf)
        lower[-2], upper[-2] = -reach * (sides <= 0), reach * (sides >= 0)
        lower[-1], upper[-1] = 0, _W_BOUND
        if self.theta is not None:
            lower[0] = upper[0] = self.theta[problem]
        radii = np.array([np.inf] * len(self.design) + [radius, 2 * radius])
        return maximise(
            lambda points, rows: self.surface.evaluate(self.design, points, scenarios[rows]),
            starts,
            lower,
            upper,
            radii,
        )

    def _screen(self) -> tuple[Indices, Floats]:
        """Return the problem and the point of every start."""
        if self.sides.all():
            z = self.sides[:, None] * _Z_SIDE
        else:
            z = np.tile(np.concatenate([-_Z_SIDE[::-1], _Z_SIDE]), (len(self.sides), 1))
        w = _tau2_lattice(self.surface.data)
        values, means = self._profile_means(np.repeat(np.arange(len(z)), z.shape[1]), z.ravel(), w)
        problem, i, j = np.nonzero(_promising(values.reshape(*z.shape, len(w))))
        return problem, np.vstack([means[:, problem * z.shape[1] + i, j], z[problem, i], w[j]])

    def _profile_means(self, problem: Indices, z: Floats, w: Floats) -> tuple[Floats, Floats]:
        """Return the likelihood and the best mean, roughly, for each (problem, z) crossed with each w."""
        surface, data, design = self.surface, self.surface.data, self.design
        size, tau2 = len(design), data.tau2(w)[:, None]
        # A published effect has mean θ + aλ(u) and variance s² + τ², which gives the first guess.
        weighted = design / (data.s**2 + tau2)[:, None]
        regression = np.linalg.pinv(weighted @ design.T, hermitian=True) @ weighted
        regression = regression.transpose(2, 0, 1).reshape(len(data.s), -1)
        products = (design[:, None] * design).reshape(size**2, -1)
        values, means = np.empty((len(z), len(w))), np.empty((size, len(z), len(w)))
        rows = max(1, 2 * BLOCK // (len(w) * len(data.s)))
        for first in range(0, len(z), rows):
            block = slice(first, first + rows)
            scenarios = self.scenarios[problem[block]]
            rho = np.tanh(z[block, None, None])
            parts = spread(data.s, surface.u[scenarios, None], surface.c[scenarios, None], rho, tau2)
            if self.theta is None:
                mean = ((data.y - parts.a[:, 0] * surface.mills[scenarios]) @ regression).reshape(-1, size).T
            else:
                mean = np.repeat(self.theta[problem[block]], len(w))[None]
            for _ in range(_MEAN_STEPS if self.theta is None else 1):
                terms = kernel((data.y - mean.T @ design).reshape(parts.slope.shape), parts)
                value, slope, bend = (term.reshape(-1, len(data.s)) for term in terms[:3])
                total = value @ design[0]
                if self.theta is None:
                    hessian = (products @ bend.T).reshape(size, size, -1)
                    step, gain = newton_step(design @ slope.T, hessian, np.full(size, np.inf))
                    mean, total = mean + step, total + gain
            values[block], means[:, block] = total.reshape(-1, len(w)), mean.reshape(size, -1, len(w))
        return values, means


def _tau2_lattice(data: Scaled) -> Floats:
    """Return values of w, closer together near τ = 0, where a large ρ makes the likelihood change fastest."""
    top = np.log1p((2 * data.tau2_typical + data.s[len(data.s) // 2] ** 2 / 2) / data.tau2_unit)
    count = min(max(int(top / _W_STEP) + 2, _MIN_W_POINTS), _MAX_W_POINTS)
    return top * (np.arange(count) / (count - 1)) ** 1.5


def _promising(values: Floats) -> Flags:
    """Mark the lattice's peaks, and those points on its ridges that come close to the highest."""
    padded = np.full((len(values), values.shape[1] + 2, values.shape[2] + 2), -np.inf)
    padded[:, 1:-1, 1:-1] = np.fmax(values, -np.inf)
    values = padded[:, 1:-1, 1:-1]
    along_w = (values >= padded[:, 1:-1, 2:]) & (values >= padded[:, 1:-1, :-2])
    along_z = (values >= padded[:, 2:, 1:-1]) & (values >= padded[:, :-2, 1:-1])
    close = values >= values.max(axis=(1, 2), keepdims=True) - _RIDGE_MARGIN
    return (along_w & along_z) | (close & (along_w | along_z))

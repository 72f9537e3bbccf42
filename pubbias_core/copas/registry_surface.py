"""The likelihood of published and unpublished trials together, in the form that the Copas search takes.

A trial of size n is published when u + δ > 0, with u = α0 + α1√n. A published one contributes the Copas
kernel with σ = s, which is c = 0, and an unpublished one ln Φ(−u). A point is (θ, b0, b1, z, w), where
u = b0 + b1·x for the standardised √n. The likelihood is concave in the first three.
"""

from dataclasses import dataclass

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.copas.batch import Batch
from pubbias_core.copas.likelihood import LOG_ROOT_2PI, Kernel, derivatives, kernel, probit_terms, spread
from pubbias_core.copas.profile import Threshold
from pubbias_core.copas.search import Problems
from pubbias_core.copas.selection import Selection
from pubbias_core.copas.surface import BLOCK, Scaled, Surface
from pubbias_core.solver import Indices, maximise

_CONCAVE = 3
_ZERO = np.zeros(1)
# Where size alone tells published from unpublished, b would run to infinity. This is too weak to matter else.
_RIDGE = 1e-11

Terms = tuple[Floats, Floats, Floats]


class RegistrySurface(Surface):
    """`published` and `unpublished` hold each trial's x, the former in the order of `data`."""

    def __init__(self, data: Scaled, published: Floats, unpublished: Floats) -> None:
        self.data, self.selects = data, np.array([True])
        self._x, self._missing_x = (x ** np.arange(3)[:, None] for x in (published, unpublished))

    def evaluate(self, design: Floats, points: Floats, scenarios: Indices) -> Terms:
        """Return values, gradients and Hessians in all five parameters."""
        return self._in_blocks(points, len(points))

    def evaluate_concave(self, points: Floats) -> Terms:
        """Return them in the first three."""
        return self._in_blocks(points, _CONCAVE)

    def _in_blocks(self, points: Floats, size: int) -> Terms:
        count, step = points.shape[1], max(1, BLOCK // (self._x.shape[1] + self._missing_x.shape[1]))
        value, gradient, hessian = np.empty(count), np.empty((size, count)), np.empty((size, size, count))
        for first in range(0, count, step):
            block = slice(first, first + step)
            value[block] = self._fill(points[:, block], gradient[:, block], hessian[:, :, block])
        value -= 0.5 * _RIDGE * (points[1:3] ** 2).sum(axis=0)
        gradient[1:3] -= _RIDGE * points[1:3]
        hessian[[1, 2], [1, 2]] -= _RIDGE
        above = np.triu_indices(size, 1)
        hessian[above[::-1]] = hessian[above]
        return value - len(self.data.y) * (LOG_ROOT_2PI + np.log(self.data.unit)), gradient, hessian

    def _fill(self, points: Floats, gradient: Floats, hessian: Floats) -> Floats:
        """Return the values, and fill in the gradient and the Hessian's upper triangle."""
        x, missing_x, s = self._x, self._missing_x, self.data.s
        e, u = self.data.y - points[0, :, None], points[1:3].T @ x[:2]
        rho, tau2 = np.tanh(points[3, :, None]), self.data.tau2(points[4, :, None])
        parts = spread(s, u, _ZERO, rho, tau2)
        terms, lift = kernel(e, parts), parts.scale / parts.precision
        log_missing, missing_mills, missing_bend = probit_terms(-points[1:3].T @ missing_x[:2])
        gradient[0], hessian[0, 0] = terms.d_mean.sum(axis=1), terms.d_mean_mean.sum(axis=1)
        gradient[1:3] = x[:2] @ (terms.mills * lift).T - missing_x[:2] @ missing_mills.T
        hessian[0, 1:3] = x[:2] @ (terms.bend * lift * parts.slope).T
        hessian[1, 1], hessian[1, 2], hessian[2, 2] = (
            -x @ (terms.bend * lift**2).T - missing_x @ missing_bend.T
        )
        if len(gradient) > _CONCAVE:
            self._fill_spread(e, u, rho, tau2, terms, lift, gradient, hessian)
        return terms.value.sum(axis=1) + log_missing.sum(axis=1)

    def _fill_spread(
        self,
        e: Floats,
        u: Floats,
        rho: Floats,
        tau2: Floats,
        terms: Kernel,
        lift: Floats,
        gradient: Floats,
        hessian: Floats,
    ) -> None:
        """Fill in what involves z or w. Here v = lift · (u + ρse/V)."""
        s, x = self.data.s, self._x[:2]
        sums = (term.sum(axis=1) for term in derivatives(e, s, u, _ZERO, rho, tau2)[3:])
        mean_r, mean_t, r, t, rr, rt, tt = sums
        pull = s / (s * s + tau2)
        log_lift_r, log_lift_t = lift**2 * rho * s * pull, -0.5 * (lift * rho * pull) ** 2
        v_r = terms.v * log_lift_r + lift * pull * e
        v_t = terms.v * log_lift_t - lift * rho * pull**2 * e / s
        rho_z, tau2_w = 1 - rho[:, 0] ** 2, tau2[:, 0] + self.data.tau2_unit
        gradient[3], gradient[4] = r * rho_z, t * tau2_w
        hessian[0, 3], hessian[0, 4] = mean_r * rho_z, mean_t * tau2_w
        hessian[1:3, 3] = x @ (lift * (terms.mills * log_lift_r - terms.bend * v_r)).T * rho_z
        hessian[1:3, 4] = x @ (lift * (terms.mills * log_lift_t - terms.bend * v_t)).T * tau2_w
        hessian[3, 3] = (rr * rho_z - 2 * rho[:, 0] * r) * rho_z
        hessian[3, 4], hessian[4, 4] = rt * rho_z * tau2_w, (tt * tau2_w + t) * tau2_w


@dataclass(frozen=True)
class _RegistryProblems(Problems):
    surface: RegistrySurface

    def _profile_means(self, problem: Indices, z: Floats, w: Floats) -> tuple[Floats, Floats]:
        fixed = np.array([z.repeat(len(w)), np.tile(w, len(z))])
        start = np.zeros((_CONCAVE, fixed.shape[1]))
        lower, upper = start - np.inf, start + np.inf
        if self.theta is not None:
            lower[0] = upper[0] = self.theta[problem].repeat(len(w))
        found = maximise(
            lambda points, rows: self.surface.evaluate_concave(np.vstack([points, fixed[:, rows]])),
            start,
            lower,
            upper,
            np.full(_CONCAVE, np.inf),
        )
        return found.values.reshape(len(z), -1), found.points.reshape(_CONCAVE, len(z), -1)


class RegistryBatch(Batch):
    """The main model's fitting rule and profile likelihood, applied to this surface."""

    def __init__(self, surface: RegistrySurface, side: int) -> None:
        # One problem, whose selection is estimated and so is not read from here.
        super().__init__(surface.data, Selection(_ZERO, _ZERO), side)
        self._surface = surface
        # As if selection were a second term in a normal regression.
        self._threshold = Threshold(len(surface.data.y), len(surface.data.y) - 2)

    def _problems(self) -> Problems:
        design, sides = np.empty((_CONCAVE, 0)), np.array([float(self._side)])
        return _RegistryProblems(self._surface, np.arange(1), design, sides)

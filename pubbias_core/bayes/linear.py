"""The network without selection: a weighted regression of independent contrasts on the treatments."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pubbias_core.bayes.designs import Design
from pubbias_core.checks import Floats

_SCAN_STEP = 0.25
_ZOOM_POINTS, _ZOOMS = 9, 13


class LinearModel:
    """Contrasts `y` with errors `s` and mean `x` · d, where d holds the effects against treatment 0.

    They are centred on the common-effect fit, in units of the median error, and with a standard sign, so
    that every result follows a change of origin, unit or sign exactly.
    """

    def __init__(self, designs: Sequence[Design], treatments: int) -> None:
        y, s, x = map(np.concatenate, zip(*(d.independent(treatments) for d in designs), strict=True))
        self.unit = float(np.median(np.concatenate([design.mean_errors for design in designs])))
        self.s, self.x = s / self.unit, x[:, 1:]
        self._products = (self.x[:, :, None] * self.x[:, None]).reshape(len(y), -1)
        self._centre = np.linalg.lstsq(self.x / s[:, None], y / s)[0]
        residuals = (y - self.x @ self._centre) / self.unit
        self.sign = self._standard_sign(residuals)
        self.y = self.sign * residuals

    def precision(self, weights: Floats) -> Floats:
        """Return xᵀWx for each column of `weights`."""
        size = self.x.shape[1]
        return (weights.T @ self._products).reshape(-1, size, size)

    def unscale(self, effects: Floats) -> Floats:
        """Return columns of d on the data's own scale, with a first row of zeros for treatment 0."""
        return np.insert(self._centre[:, None] + self.sign * self.unit * effects, 0, 0, axis=0)

    @cached_property
    def tau2(self) -> float:
        """The REML estimate, in the model's units. A scan comes first, since there can be several maxima."""
        top = np.log1p(4 * float(self.y @ self.y) / self.s.min() ** 2)
        grid = self.s.min() ** 2 * np.expm1(np.arange(0, top + 2 * _SCAN_STEP, _SCAN_STEP))
        rising = self._restricted(grid)[1] > 0
        maxima = [] if rising[0] else [0.0]
        maxima += [self._root(grid[i], grid[i + 1]) for i in np.flatnonzero(rising[:-1] > rising[1:])]
        return maxima[self._restricted(np.array(maxima))[0].argmax()]

    def reml(self) -> tuple[Floats, Floats]:
        """Return each treatment's REML effect against treatment 0, and their covariance."""
        _, effects, covariance = self._fit(np.array([self.tau2]))
        return self.unscale(effects)[:, 0], np.pad(covariance[0], (1, 0)) * self.unit**2

    def _fit(self, tau2: Floats) -> tuple[Floats, Floats, Floats]:
        weights = 1 / (self.s[:, None] ** 2 + tau2)
        covariance: Floats = np.linalg.inv(self.precision(weights)).astype(float)
        return weights, np.einsum("nij,jn->in", covariance, (self.x.T * self.y) @ weights), covariance

    def _restricted(self, tau2: Floats) -> tuple[Floats, Floats]:
        """Return twice the restricted log-likelihood, and its slope in τ²."""
        weights, effects, covariance = self._fit(tau2)
        squares = weights * (self.y[:, None] - self.x @ effects) ** 2
        value = (np.log(weights) - squares).sum(axis=0) + np.linalg.slogdet(covariance)[1]
        leverage = (covariance * self.precision(weights**2)).sum(axis=(1, 2))
        return value, (weights * (squares - 1)).sum(axis=0) + leverage

    def _root(self, low: float, high: float) -> float:
        for _ in range(_ZOOMS):
            grid = np.linspace(low, high, _ZOOM_POINTS)
            rising = int(np.count_nonzero(self._restricted(grid[1:-1])[1] > 0))
            low, high = float(grid[rising]), float(grid[rising + 1])
        return (low + high) / 2

    def _standard_sign(self, residuals: Floats) -> int:
        """Return the sign of the first clearly non-zero statistic that is odd in the effects."""
        oriented = residuals * (self.x @ np.sqrt(np.arange(1, self.x.shape[1] + 1)))
        odd = (oriented @ (1 / self.s), oriented.sum(), *(self._centre / self.unit))
        return next((1 if value > 0 else -1 for value in odd if abs(value) > 1e-6), 1)

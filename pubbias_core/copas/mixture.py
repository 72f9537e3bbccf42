"""The posterior of θ, as a mixture over fixed values of the other parameters.

With those fixed the likelihood is log-concave in θ, so a few values around its mode give its mass, mean,
spread and skew. A shifted log-normal with those moments then stands for it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtr, ndtri

from pubbias_core.checks import Floats
from pubbias_core.copas.likelihood import Variances, kernel, log_probit, probit_terms, spread
from pubbias_core.copas.thinning import Counted
from pubbias_core.solver import Indices

_HERMITE_POINTS, _HERMITE_WEIGHTS = hermegauss(5)
# A node this far below the highest, in log mass, is not worth finishing.
_NEGLIGIBLE = 12.0
_MAX_NEWTON_STEPS, _NEAR_THE_MODE = 60, 0.5
_BLOCK = 8_000
# In standard deviations of the mixture: the values that first enclose any quantile.
_FIRST_GRID = np.sinh(np.linspace(-5, 5, 15))


@dataclass(frozen=True)
class Mixture:
    """Shifted log-normals: ln(1 + skew · (θ − median)/scale)/skew is standard normal in each."""

    weights: Floats
    medians: Floats
    scales: Floats
    skews: Floats

    def each_below(self, theta: Floats, sign: float = 1) -> Floats:
        """Return each member's probability below each `theta`, a row each; with a `sign` of −1, above."""
        stretched = self.skews * (theta[:, None] - self.medians) / self.scales
        return ndtr(sign * np.log1p(np.maximum(stretched, -1 + 1e-16)) / self.skews)

    def quantiles(self, deviates: Floats, rounds: int = 6) -> Floats:
        """Return the θ below which lies the same probability as below each standard normal deviate.

        θ is nearly straight in the deviate, so each round of interpolation gains a digit or more.
        """
        centre = self.weights @ self.medians
        width = np.sqrt(self.weights @ (self.scales**2 + (self.medians - centre) ** 2))
        theta, tried, reached = centre + width * _FIRST_GRID, np.empty(0), np.empty(0)
        for _ in range(rounds):
            below = np.clip(self.each_below(theta) @ self.weights, 1e-15, 1 - 1e-15)
            tried, reached = np.append(tried, theta), np.append(reached, ndtri(below))
            theta = np.interp(deviates, np.sort(reached), np.sort(tried))
        return theta


class Nodes:
    """The likelihood in θ at every scenario, ρ and τ², numbered in that order."""

    def __init__(self, data: Counted, u: Floats, rho: Floats, tau2: Floats) -> None:
        """`u` has each study's propensity to be published, with a row per scenario."""
        self._data, self._u, self._rho, self._tau2 = data, u, rho, tau2
        log_published, self._mills, self._c = probit_terms(self._u)
        self._constant = -(log_published @ data.counts).repeat(len(rho) * len(tau2))
        weights = data.counts[:, None] / (data.s[:, None] ** 2 + tau2)
        self._shares = weights / weights.sum(axis=0)

    def integrate(self, log_weights: Floats) -> tuple[Indices, Mixture]:
        """Return the nodes that carry weight, and the posterior of θ at each."""
        data, log_weights = self._data, log_weights + self._constant
        pairs, per_pair = len(self._u) * len(self._rho), len(self._tau2)
        step, highest, found = max(1, _BLOCK // (per_pair * len(data.y))), -np.inf, []
        for first in range(0, pairs, step):
            parts, start = self._block(np.arange(first, min(first + step, pairs)))
            nodes = first * per_pair + np.arange(len(start))
            peak, mode, width = _modes(data, parts, start)
            rough = peak + np.log(width) + log_weights[nodes]
            highest = max(highest, rough.max())
            if len(kept := np.flatnonzero(rough > highest - _NEGLIGIBLE)):
                mass, *shape = _moments(data, _rows(parts, kept), mode[kept], width[kept])
                found.append((rough[kept], nodes[kept], mass + log_weights[nodes[kept]], *shape))
        rough, *parts_found = map(np.concatenate, zip(*found, strict=True))
        # Early blocks kept more, which would make the result depend on the order of the nodes.
        nodes, log_mass, means, spreads, skewness = (
            each[rough > highest - _NEGLIGIBLE] for each in parts_found
        )
        weights = np.exp(log_mass - log_mass.max())
        return nodes, _log_normals(weights / weights.sum(), means, spreads, skewness)

    def _block(self, pairs: Indices) -> tuple[Variances, Floats]:
        """Return a row for each τ² of these pairs of a scenario and ρ, with a first guess at θ."""
        y, s = self._data.y, self._data.s
        scenario, rho = np.divmod(pairs, len(self._rho))
        u, c = self._u[scenario, None], self._c[scenario, None]
        parts = spread(s, u, c, self._rho[rho, None, None], self._tau2[:, None])
        # A published effect has mean θ + aλ(u) and variance s² + τ².
        start = (y - parts.a[:, 0] * self._mills[scenario]) @ self._shares
        return Variances(*(part.reshape(-1, len(y)) for part in parts)), start.ravel()


def _rows(parts: Variances, rows: Indices) -> Variances:
    """Return these rows of the parts that `kernel` reads."""
    return parts._replace(precision=parts.precision[rows], offset=parts.offset[rows], slope=parts.slope[rows])


def _modes(data: Counted, parts: Variances, start: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the height, place and width of each row's peak. Its curvature is monotone, so Newton is safe."""
    peak, mode, width = np.empty_like(start), start.copy(), np.empty_like(start)
    rows = np.arange(len(start))
    for _ in range(_MAX_NEWTON_STEPS):
        value, slope, bend = (term @ data.counts for term in kernel(data.y - mode[rows, None], parts)[:3])
        step = -slope / bend
        peak[rows], width[rows] = value + slope * step / 2, (-bend) ** -0.5
        mode[rows] += step
        far = np.flatnonzero(np.abs(step) > _NEAR_THE_MODE * width[rows])
        if not len(far):
            break
        rows, parts = rows[far], _rows(parts, far)
    return peak, mode, width


def _moments(
    data: Counted, parts: Variances, mode: Floats, width: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each row's log mass in θ, mean, standard deviation and skewness, by Gauss-Hermite."""
    e, counts = data.y - mode[:, None], data.counts
    shifts = _HERMITE_POINTS[:, None] * width
    scores, v = e * parts.precision, parts.offset + parts.slope * e
    normal = 0.5 * (np.log(parts.precision) - e * scores) @ counts
    normal = normal + shifts * (scores @ counts - 0.5 * shifts * (parts.precision @ counts))
    log_density = normal + log_probit(v - shifts[:, :, None] * parts.slope) @ counts
    top = log_density.max(axis=0)
    mass = np.exp(log_density - top + 0.5 * _HERMITE_POINTS[:, None] ** 2) * _HERMITE_WEIGHTS[:, None]
    total = mass.sum(axis=0)
    mean = (mass * shifts).sum(axis=0) / total
    variance, third = ((mass * (shifts - mean) ** power).sum(axis=0) / total for power in (2, 3))
    return top + np.log(total * width), mode + mean, np.sqrt(variance), third / variance**1.5


def _log_normals(weights: Floats, means: Floats, spreads: Floats, skewness: Floats) -> Mixture:
    """Return the shifted log-normals with these three moments."""
    # The root of a cubic gives the coefficient of variation, which is kept off 0 so that it can divide.
    variation = 2 * np.sinh(np.arcsinh(skewness / 2) / 3)
    variation = np.copysign(np.maximum(np.abs(variation), 1e-9), variation)
    skews, lift = np.copysign(np.sqrt(np.log1p(variation**2)), variation), np.sqrt(1 + variation**2)
    scales = spreads * skews / (variation * lift)
    return Mixture(weights, means - spreads * variation / (lift * (lift + 1)), scales, skews)

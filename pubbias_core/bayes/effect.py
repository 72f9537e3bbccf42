"""The posterior of one treatment against another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pubbias_core.bayes.importance import LATTICE_POINTS
from pubbias_core.checks import Floats, check_level
from pubbias_core.direction import SIGNS, better_sign
from pubbias_core.estimates import WIDTH_IN_ERRORS


@dataclass(frozen=True, repr=False, eq=False)
class PosteriorEffect:
    """A quantity, such as an effect, averaged over the degrees of selection that the priors allow."""

    values: Floats
    """At whole copies of the lattice."""
    weights: Floats

    def __repr__(self) -> str:
        return f"{type(self).__name__}(estimate={self.estimate:.4g}, std_error={self.std_error:.4g})"

    @property
    def estimate(self) -> float:
        """The posterior median."""
        return float(self.quantiles(0.5))

    @property
    def std_error(self) -> float:
        """The width of the 95% interval divided by 3.92."""
        return float(np.ptp(self.quantiles([0.025, 0.975]))) / WIDTH_IN_ERRORS

    @cached_property
    def mc_error(self) -> float:
        """The numerical standard error of `estimate`."""
        return self.error(0.5)

    @property
    def p_value(self) -> float:
        """Twice the smaller of the probabilities that the effect is above and below 0."""
        return min(1.0, 2 * min(map(self.p_benefit, SIGNS))) if self.values.any() else 1.0

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the equal-tailed credible limits, lower first."""
        tail = (1 - check_level(level)) / 2
        lower, upper = self.quantiles([tail, 1 - tail]).tolist()
        return lower, upper

    def p_benefit(self, better: str) -> float:
        """Return the probability that the effect lies on the `better` side of 0: "higher" or "lower"."""
        return min(1.0, float(self.weights @ (better_sign(better) * self.values > 0)))

    def quantiles(self, shares: ArrayLike) -> Floats:
        return np.interp(np.asarray(shares, float), *self._distribution)

    def error(self, share: float) -> float:
        """Return the numerical standard error of a quantile."""
        excess = self.weights * ((self.values <= self.quantiles(share)) - share)
        by_copy = excess.reshape(-1, LATTICE_POINTS).sum(axis=1)
        margin = float(by_copy.std(ddof=1)) * len(by_copy) ** 0.5
        return float(np.ptp(self.quantiles([share - 2 * margin, share + 2 * margin]))) / 4

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        order = np.argsort(self.values)
        weights = self.weights[order]
        return np.cumsum(weights) - weights / 2, self.values[order]

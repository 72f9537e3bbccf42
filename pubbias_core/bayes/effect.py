"""The posterior of one treatment against another."""

from dataclasses import dataclass
from functools import cached_property

from pubbias_core.bayes.importance import Marginal
from pubbias_core.checks import check_level
from pubbias_core.direction import SIGNS, better_sign


@dataclass(frozen=True, repr=False, eq=False)
class PosteriorEffect:
    """An effect on the analysis scale, averaged over the degrees of selection that the priors allow."""

    marginal: Marginal

    def __repr__(self) -> str:
        return f"{type(self).__name__}(estimate={self.estimate:.4g}, std_error={self.std_error:.4g})"

    @property
    def estimate(self) -> float:
        """The posterior median."""
        return self.marginal.median

    @property
    def std_error(self) -> float:
        """The width of the 95% interval divided by 3.92."""
        return self.marginal.spread

    @cached_property
    def mc_error(self) -> float:
        """The numerical standard error of `estimate`."""
        return self.marginal.error(0.5)

    @property
    def p_value(self) -> float:
        """Twice the smaller of the probabilities that the effect is above and below 0."""
        return min(1.0, 2 * min(map(self.p_benefit, SIGNS))) if self.marginal.values.any() else 1.0

    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]:
        """Return the equal-tailed credible limits, lower first."""
        tail = (1 - check_level(level)) / 2
        lower, upper = self.marginal.quantiles([tail, 1 - tail]).tolist()
        return lower, upper

    def p_benefit(self, better: str) -> float:
        """Return the probability that the effect lies on the `better` side of 0: "higher" or "lower"."""
        return min(1.0, float(self.marginal.weights @ (better_sign(better) * self.marginal.values > 0)))

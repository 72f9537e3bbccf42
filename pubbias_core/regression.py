"""The weighted straight line behind Egger's test and its relatives."""

from dataclasses import dataclass

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.errors import InputError

# A residual sum of squares this far below the total is rounding error.
_EXACT = 1e-22


@dataclass(frozen=True)
class FittedLine:
    """A weighted least squares line, with the sums from which its variances follow."""

    slope: float
    mean_x: float
    mean_y: float
    total_weight: float
    spread_x: float
    """The weighted sum of squares of x around its mean."""
    residual: float
    """The weighted residual sum of squares; exactly 0 when the points lie on the line."""
    df: int

    @property
    def dispersion(self) -> float:
        """The factor by which the points scatter more than their weights imply."""
        return self.residual / self.df

    def at(self, x: float) -> float:
        """Return the height of the line."""
        return self.mean_y + self.slope * (x - self.mean_x)

    def variance_at(self, x: float) -> float:
        """Return the variance of that height at a dispersion of 1."""
        return 1 / self.total_weight + (x - self.mean_x) ** 2 / self.spread_x


def fit_line(x: Floats, y: Floats, weights: Floats, method: str) -> FittedLine:
    """Regress `y` on `x`, a measure of study size. `method` names the caller in messages."""
    if len(x) < 3:
        raise InputError(f"{method} needs at least 3 studies; got {len(x)}.")
    if x.max() - x.min() <= 1e-9 * x[0]:
        raise InputError(f"{method} is not identified when all studies are equally precise.")
    # Measured from the heaviest point, equal values stay exactly equal and that point keeps its digits.
    anchor, total = weights.argmax(), float(weights.sum())
    dx, dy = x - x[anchor], y - y[anchor]
    shift_x, shift_y = weights @ dx / total, weights @ dy / total
    dx, dy = dx - shift_x, dy - shift_y
    spread = float(weights @ dx**2)
    slope = float(weights @ (dx * dy)) / spread
    residual = float(weights @ (dy - slope * dx) ** 2)
    exact = residual <= _EXACT * float(weights @ np.square(y))
    mean_x, mean_y = float(x[anchor] + shift_x), float(y[anchor] + shift_y)
    return FittedLine(slope, mean_x, mean_y, total, spread, 0.0 if exact else residual, len(x) - 2)

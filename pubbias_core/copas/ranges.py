"""The prior on the two chances of publication."""

from dataclasses import dataclass

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.copas.selection import MIN_CHANCE
from pubbias_core.errors import RangeError


@dataclass(frozen=True)
class ChanceRanges:
    """Ranges for the chances that the least and the most precise study is published.

    The prior is uniform over the pairs in them that have `p_small` <= `p_large`. A range may have no width.
    """

    p_small_min: float
    p_small_max: float
    p_large_min: float
    p_large_max: float

    def __post_init__(self) -> None:
        for name, chance in vars(self).items():
            least = MIN_CHANCE if name.endswith("max") else 0
            if not least <= chance <= 1:
                floor = f"{least:f}" if least else "0"
                raise RangeError(f"{name} must be a chance from {floor} to 1, such as 0.5; got {chance:g}.")
        for low, high in (
            ("p_small_min", "p_small_max"),
            ("p_large_min", "p_large_max"),
            ("p_small_min", "p_large_max"),
        ):
            if (first := getattr(self, low)) > (second := getattr(self, high)):
                raise RangeError(f"{low} ({first:g}) must not exceed {high} ({second:g}).")

    @property
    def selects(self) -> bool:
        """Whether any study can go unpublished."""
        return self.p_small_min < 1

    @property
    def support(self) -> tuple[float, float, float, float]:
        """The four ends, less the parts that no ordered pair reaches."""
        least = max(self.p_small_min, MIN_CHANCE)
        return least, min(self.p_small_max, self.p_large_max), max(self.p_large_min, least), self.p_large_max


USUAL_RANGES = ChanceRanges(0.1, 0.9, 0.8, 1)
"""Those of the average that is given when no scenario is."""


def chances_at(support: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats, Floats]:
    """Map two uniform numbers to `p_small` and `p_large`, with the log weight that makes the pair uniform."""
    small_min, small_max, large_min, large_max = support
    small = np.minimum(small_min + (small_max - small_min) * first, small_max)
    floor = np.maximum(small, large_min)
    large = np.minimum(floor + (large_max - floor) * second, large_max)
    share = np.where(large_max > large_min, large_max - floor, 1)
    return small, large, np.log(np.maximum(share, 1e-300))

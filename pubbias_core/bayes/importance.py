"""Integrating a posterior by importance sampling on randomly shifted copies of one lattice.

The copies are independent, so the spread between them measures the numerical error.

References
----------
L'Ecuyer and Lemieux (2000), Management Science 46:1214-1235.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from pubbias_core.checks import Floats

# Takes points, a column each; returns the log density, and rows of the quantities to summarise.
Density = Callable[[Floats], tuple[Floats, Floats]]

# A Korobov lattice. The size is prime, so that every axis has that many distinct values.
LATTICE_POINTS, _LATTICE_MULTIPLIER = 1021, 76
MIN_COPIES = 8  # enough for their spread to estimate the error
_MAX_PILOTS = 20  # a stop for a proposal that never settles


def effective_size(weights: Floats) -> float:
    """Return the number of equally weighted points that would be as informative."""
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True)
class Sample:
    """The target's quantities at weighted points."""

    log_weights: Floats
    quantities: Floats

    @cached_property
    def weights(self) -> Floats:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return weights / weights.sum()

    @property
    def copies(self) -> int:
        return len(self.log_weights) // LATTICE_POINTS

    def joined(self, other: "Sample") -> "Sample":
        return Sample(
            np.concatenate([self.log_weights, other.log_weights]),
            np.hstack([self.quantities, other.quantities]),
        )


class Sampler:
    """Draws from a proposal that each draw refits to the target."""

    def __init__(
        self, target: Density, mean: Floats, scale: Floats, generator: np.random.RandomState
    ) -> None:
        self._target, self._generator, dimension = target, generator, len(mean)
        self.mean, self._factor = mean, np.diag(scale)
        steps = [pow(_LATTICE_MULTIPLIER, axis, LATTICE_POINTS) for axis in range(dimension)]
        self._lattice = np.outer(steps, np.arange(LATTICE_POINTS)) % LATTICE_POINTS / LATTICE_POINTS
        # Tails heavier than the target's keep the weights bounded. Their cost multiplies over the axes.
        self._tail = 0.8 * dimension**-0.25
        self._enough_to_fit = 60 + 8 * dimension  # effective points, for a mean and a covariance

    def settle(self, max_copies: int) -> None:
        """Refit the proposal until it stops improving."""
        copies, previous = 1 + len(self.mean) // 24, 0.0
        for _ in range(min(_MAX_PILOTS, max(2, max_copies // copies))):
            size = effective_size(self.draw(copies).weights)
            # It is good enough, or it can be fitted and has stopped gaining.
            if size > 0.4 * copies * LATTICE_POINTS or self._enough_to_fit < size < 1.3 * previous:
                return
            previous = size

    def draw(self, copies: int) -> Sample:
        """Return the target at this many copies of the lattice."""
        dimension = len(self.mean)
        shifts = self._generator.random_sample((dimension, copies, 1))
        uniform = ((self._lattice[:, None] + shifts) % 1).reshape(dimension, -1)
        normal = ndtri(np.clip(uniform, 1e-12, 1 - 1e-12))
        stretched = np.sinh(self._tail * normal)
        standard = stretched / self._tail
        log_proposal = -0.5 * (normal * normal + np.log1p(stretched * stretched)).sum(axis=0)
        log_density, quantities = self._target(self.mean[:, None] + self._factor @ standard)
        sample = Sample(log_density - log_proposal + np.log(self._factor.diagonal()).sum(), quantities)
        self._refit(standard, sample.log_weights - sample.log_weights.max())
        return sample

    def _refit(self, standard: Floats, log_weights: Floats) -> None:
        """Move towards the weighted mean and covariance, as far as they stand out from their own noise."""
        power = 1.0
        while (size := effective_size(weights := np.exp(power * log_weights))) < self._enough_to_fit:
            power *= 0.7
        weights /= weights.sum()
        mean, identity = standard @ weights, np.eye(len(standard))
        # While the weights must be flattened the target is still far off, so stay wide along the way there.
        centred = standard if power < 1 else standard - mean[:, None]
        change = (centred * weights) @ centred.T - identity
        noise = 0.5 * change.size / size
        trust = np.sum(change**2) / (np.sum(change**2) + noise)
        self.mean = self.mean + self._factor @ mean
        self._factor = self._factor @ np.linalg.cholesky(identity + trust * change)

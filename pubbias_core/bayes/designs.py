"""Trials grouped by design: the set of treatments that they compare."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pubbias_core.checks import Floats


def contrast_basis(arms: int) -> Floats:
    """Return Helmert contrasts, a row each, scaled so that heterogeneity adds τ² to each independently.

    >>> contrast_basis(2).tolist()
    [[-1.0, 1.0]]
    """
    order = np.arange(1, arms)[:, None]
    helmert = order * np.eye(arms - 1, arms, 1) - np.tri(arms - 1, arms)
    return helmert * np.sqrt(2 / (order * (order + 1)))


@dataclass(frozen=True)
class Design:
    """The trials of one design. Arrays have a row per trial, with contrasts in `contrast_basis`."""

    arms: tuple[int, ...]
    """Positions of its treatments in the network, ascending."""
    effects: Floats
    covariances: Floats
    mean_errors: Floats
    """The mean standard error over all pairs of arms, on which publication depends."""

    def __len__(self) -> int:
        return len(self.effects)

    @cached_property
    def _eigen(self) -> tuple[Floats, Floats]:
        return np.linalg.eigh(self.covariances)

    @property
    def rotations(self) -> Floats:
        """For each trial, the matrix that turns its contrasts into independent ones."""
        return self._eigen[1].transpose(0, 2, 1)

    def independent(self, treatments: int) -> tuple[Floats, Floats, Floats]:
        """Return the independent contrasts, their errors, and their coefficients on each treatment."""
        coefficients = contrast_basis(len(self.arms)) @ np.eye(treatments)[list(self.arms)]
        return (
            (self.rotations @ self.effects[..., None]).ravel(),
            np.sqrt(self._eigen[0]).ravel(),
            (self.rotations @ coefficients).reshape(-1, treatments),
        )

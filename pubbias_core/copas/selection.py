"""Degrees of selection: a study with standard error s is published with chance Φ(γ0 + γ1/s)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pubbias_core.checks import Floats, as_floats, require
from pubbias_core.copas.likelihood import probit_terms
from pubbias_core.errors import InputError, RangeError
from pubbias_core.heterogeneity import estimate_tau2
from pubbias_core.studies import Studies

# Φ(10) is 1 in double precision, and metasens writes no selection the same way.
NO_SELECTION_GAMMA0 = 10.0
NEARLY_CERTAIN = 0.9999
MIN_CHANCE = 1e-6
MAX_SCENARIOS = 20_000
MAX_STUDY_SCENARIOS = 5_000_000
_BOX_TOP = 2.0
_LATTICE = np.linspace(0, 1, 7)


@dataclass(frozen=True)
class Selection:
    """One or more scenarios, as columns of equal length."""

    gamma0: Floats
    gamma1: Floats

    def __len__(self) -> int:
        return len(self.gamma0)

    def propensity(self, std_errors: Floats) -> Floats:
        """Return u = γ0 + γ1/s, with a row per scenario."""
        return self.gamma0[:, None] + self.gamma1[:, None] / std_errors

    def chances(self, std_error: float) -> Floats:
        """Return each scenario's chance of publishing a study with this standard error."""
        return ndtr(self.gamma0 + self.gamma1 / std_error)

    def unpublished(self, std_errors: Floats) -> Floats:
        """Return M = Σ (1 − Φ(u))/Φ(u) for each scenario."""
        u = self.propensity(std_errors)
        published = ndtr(u)
        return np.where(published < 1, ndtr(-u) / published, 0).sum(axis=1)


def check_studies(studies: Studies) -> None:
    """Refuse studies in which selection cannot be told from the effect."""
    studies.require_at_least(3, "The Copas model")
    studies.require_unequal_errors("The Copas model")


def check_size(studies: Studies, selection: Selection) -> None:
    """Refuse more scenarios than can be fitted while someone waits."""
    limit = min(MAX_SCENARIOS, MAX_STUDY_SCENARIOS // len(studies))
    if not 1 <= len(selection) <= limit:
        raise RangeError(
            f"With {len(studies):,} studies, 1 to {limit:,} scenarios can be fitted at once; "
            f"got {len(selection):,}."
        )


def from_gammas(studies: Studies, gamma0: ArrayLike, gamma1: ArrayLike) -> Selection:
    """Return the scenarios with these raw parameters."""
    gamma0, gamma1 = _columns(gamma0=gamma0, gamma1=gamma1)
    require(np.abs(gamma0) < 1e12, "gamma0 is out of range: {:g}.", gamma0)
    require(gamma1 >= 0, "gamma1 must be 0 or more, so that precise studies are favoured; got {:g}.", gamma1)
    require(gamma1 < 1e12 * studies.std_errors.min(), "gamma1 is out of range: {:g}.", gamma1)
    message = (
        f"gamma0 = {{:g}} and gamma1 = {{:g}} give a study a chance under {MIN_CHANCE:g} of publication."
    )
    require(ndtr(gamma0 + gamma1 / studies.std_errors.max()) >= MIN_CHANCE, message, gamma0, gamma1)
    return Selection(gamma0, gamma1)


def from_chances(studies: Studies, p_small: ArrayLike, p_large: ArrayLike) -> Selection:
    """Return the scenarios that publish the least and the most precise study with these chances.

    A `p_large` of 1 is read as 0.9999, except that both at 1 mean no selection.
    """
    small, large = _columns(p_small=p_small, p_large=p_large)
    check_chance("p_small", small)
    check_chance("p_large", large)
    require(small <= large, "p_small ({:g}) must not exceed p_large ({:g}).", small, large)
    return between_precisions(studies.std_errors, small, large)


def between_precisions(std_errors: Floats, small: Floats, large: Floats) -> Selection:
    """Return `from_chances` for chances that are known to be in range."""
    u_small = _probit(small)
    u_large = np.where(large < 1, _probit(large), np.maximum(u_small, ndtri(NEARLY_CERTAIN)))
    least, most = _precisions(std_errors)
    gamma1 = (u_large - u_small) / (most - least)
    return Selection(u_small - gamma1 * least, gamma1)


@dataclass(frozen=True)
class Path:
    """The line from no selection across the contours of the estimate, and the box that it crosses.

    It is a closed form of the line that Carpenter, Rücker and Schwarzer (2009) read off a fitted grid.
    """

    gamma0_min: float
    gamma1_max: float
    slope: float
    least_precision: float

    def at(self, p_small: ArrayLike) -> Selection:
        """Return the points at which the least precise study is published with chance `p_small`."""
        (small,) = _columns(p_small=p_small)
        check_chance("p_small", small)
        width, lift = _BOX_TOP - self.gamma0_min, self.gamma1_max * self.least_precision
        u_small = _probit(small)
        t = (_BOX_TOP + lift - u_small) / (width + self.slope * lift)
        gamma1 = np.where(small < 1, self.gamma1_max * np.maximum(0, 1 - self.slope * t), 0)
        return Selection(u_small - gamma1 * self.least_precision, gamma1)

    def box(self, steps: Floats) -> Selection:
        """Return the lattice with `steps`, from 0 to 1, along each side; γ1 varies fastest."""
        gamma0 = self.gamma0_min + (_BOX_TOP - self.gamma0_min) * steps
        return Selection(np.repeat(gamma0, len(steps)), np.tile(self.gamma1_max * steps, len(steps)))


def find_path(studies: Studies) -> Path:
    """Return the path: the steepest line of a plane fitted to the first-order bias over the box."""
    s = studies.std_errors
    least, most = _precisions(s)
    gamma1_max = 1.29 / (most - least)
    gamma0_min = -0.25 - gamma1_max * least
    lattice = Path(gamma0_min, gamma1_max, 0, least).box(_LATTICE)
    weights = s / (s**2 + estimate_tau2(studies.effects, s**2, "DL"))
    bias = (probit_terms(lattice.propensity(s))[1] @ weights).reshape(len(_LATTICE), -1)
    centred = _LATTICE - 0.5
    slope = (bias.sum(axis=0) @ centred) / (bias.sum(axis=1) @ centred)
    return Path(gamma0_min, gamma1_max, float(slope), least)


def _precisions(std_errors: Floats) -> tuple[float, float]:
    return 1 / float(std_errors.max()), 1 / float(std_errors.min())


def _probit(chance: Floats) -> Floats:
    return np.where(chance < 1, ndtri(chance), NO_SELECTION_GAMMA0)


def check_chance(name: str, chance: Floats) -> None:
    """Refuse what is no chance of publication."""
    message = f"{name} must be a chance from {MIN_CHANCE:f} to 1, such as 0.5; got {{:g}}."
    require((chance >= MIN_CHANCE) & (chance <= 1), message, chance)


def _columns(**arguments: ArrayLike) -> list[Floats]:
    arrays = [as_floats(name, values) for name, values in arguments.items()]
    try:
        return [array.ravel() for array in np.broadcast_arrays(*arrays)]
    except ValueError:
        raise InputError(f"{' and '.join(arguments)} differ in length.") from None

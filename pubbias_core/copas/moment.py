"""The approximation to the Copas model that can be done by hand."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pubbias_core.copas.likelihood import probit_terms
from pubbias_core.copas.selection import check_size, check_studies, from_chances
from pubbias_core.errors import InputError
from pubbias_core.estimates import WaldEstimate
from pubbias_core.studies import Studies


@dataclass(frozen=True, kw_only=True)
class MomentFit(WaldEstimate):
    """The moment approximation in one scenario."""

    rho: float
    unpublished: float
    gamma0: float
    gamma1: float


def moment_scenarios(studies: Studies, p_small: ArrayLike, p_large: ArrayLike) -> list[MomentFit]:
    """Return `copas_moment` for each element of the chances."""
    check_studies(studies)
    selection = from_chances(studies, p_small, p_large)
    check_size(studies, selection)
    y, s, k = studies.effects, studies.std_errors, len(studies)
    unpublished = selection.unpublished(s)
    weights = s**-2
    bias = s * probit_terms(selection.propensity(s))[1] * (unpublished > 0)[:, None]
    mean_bias, mean_effect = bias @ weights / weights.sum(), y @ weights / weights.sum()
    centred = bias - mean_bias[:, None]
    # With no selection there is no regressor, which an infinite spread expresses.
    spread = np.where(unpublished > 0, centred**2 @ weights, np.inf)
    rho = centred @ (weights * (y - mean_effect)) / spread
    dispersion = (y - mean_effect - rho[:, None] * centred) ** 2 @ weights / (k - 1 - (unpublished > 0))
    std_error = np.sqrt(np.maximum(dispersion, 1) * (1 / weights.sum() + mean_bias**2 / spread))
    return [
        MomentFit(
            estimate=float(mean_effect - rho[i] * mean_bias[i]),
            std_error=float(std_error[i]),
            k=k,
            rho=float(rho[i]) + 0.0,
            unpublished=float(unpublished[i]),
            gamma0=float(selection.gamma0[i]),
            gamma1=float(selection.gamma1[i]),
            notes=studies.few_studies_notes() + _rho_notes(rho[i]),
        )
        for i in range(len(selection))
    ]


def copas_moment(studies: Studies, *, p_small: float, p_large: float) -> MomentFit:
    """Return θ and ρ as the intercept and slope of the effects on sλ(u), with weights 1/s².

    It assumes one true effect. Its standard error is widened, never narrowed, by the residual dispersion.

    Examples
    --------
    >>> trials = Studies([0.31] * 2 + [0.55] * 10, [0.1] * 2 + [0.4] * 10)
    >>> round(copas_moment(trials, p_small=0.35, p_large=0.95).estimate, 5)
    0.30368
    """
    fits = moment_scenarios(studies, p_small, p_large)
    if len(fits) != 1:
        raise InputError("copas_moment fits one scenario. Give one p_small and one p_large.")
    return fits[0]


def _rho_notes(rho: float) -> tuple[str, ...]:
    if abs(rho) <= 1:
        return ()
    return (
        f"rho = {rho:.3g} is no correlation: this selection cannot cause so much asymmetry, and the "
        "approximation adjusts further than the model would. Use the likelihood fit.",
    )

"""Limit meta-analysis: the random-effects estimate as every study's precision grows without bound."""

from dataclasses import dataclass

import numpy as np

from pubbias_core.direction import Side, one_side, reversal
from pubbias_core.estimates import WaldEstimate
from pubbias_core.heterogeneity import estimate_tau2
from pubbias_core.regression import fit_line
from pubbias_core.studies import Studies

_NAME = "Limit meta-analysis"


@dataclass(frozen=True, kw_only=True)
class LimitEstimate(WaldEstimate):
    """The adjusted effect, with Cochran's Q split into small-study effects and the rest."""

    tau: float
    bias: float
    """The coefficient of small-study effects."""
    q_small: float
    q_residual: float
    reverses: bool
    """As in `PetPeese`."""


def limit_meta_analysis(studies: Studies, *, direction: str | Side | None = None) -> LimitEstimate:
    """Return the effect at s = 0, which is β + ατ, from y = β + α √(s² + τ²) with τ² by REML.

    The estimate has no side. `direction`, as in `pet_peese`, only tells whether it overshoots 0.

    References
    ----------
    Rücker, Schwarzer, Carpenter, Binder and Schumacher (2011), Biostatistics 12:122-142.
    """
    effects, errors = studies.effects, studies.std_errors
    egger = fit_line(errors, effects, errors**-2, _NAME)
    tau2 = estimate_tau2(effects, errors**2, "REML")
    tau, spreads = tau2**0.5, np.sqrt(errors**2 + tau2)
    # √(s² + τ²) − τ, in a form that keeps its digits when τ dwarfs s.
    line = fit_line(errors**2 / (spreads + tau), effects, spreads**-2, _NAME)
    overshoot = reversal(studies, line.at(0), one_side(studies, direction))
    return LimitEstimate(
        estimate=line.at(0),
        std_error=line.variance_at(0) ** 0.5,
        k=len(studies),
        reverses=bool(overshoot),
        notes=overshoot + studies.few_studies_notes(),
        tau=tau,
        bias=line.slope,
        q_small=egger.slope**2 * egger.spread_x,
        q_residual=egger.residual,
    )

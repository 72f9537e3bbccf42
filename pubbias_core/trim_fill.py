"""Trim and fill: mirror the most extreme studies until the funnel plot is symmetric.

References
----------
Duval and Tweedie (2000), Biometrics 56:455-463.
"""

from dataclasses import dataclass

import numpy as np

from pubbias_core.checks import Floats, choose
from pubbias_core.direction import EITHER, Side, favoured_side
from pubbias_core.estimates import WaldEstimate
from pubbias_core.frames import DataFrame, data_frame
from pubbias_core.heterogeneity import METHODS, estimate_tau2
from pubbias_core.meta_regression import slope_is_negative
from pubbias_core.studies import Studies

ESTIMATORS = ("L0", "R0")
SIDES = {"left": "higher", "right": "lower", EITHER: EITHER}
"""Where studies are missing, and so which results are favoured."""


@dataclass(frozen=True, kw_only=True, eq=False)
class TrimAndFill(WaldEstimate):
    """The pooled effect of the `k` published studies together with those filled in."""

    side: str
    """The side of the funnel plot on which studies were added."""
    direction: str
    """The results that are taken to be favoured, which lie on the other side."""
    tau2: float
    filled_effects: Floats
    filled_std_errors: Floats
    mirrored: tuple[str, ...]
    """The label of the study that each filled one mirrors."""

    @property
    def unpublished(self) -> int:
        """The number of studies filled in."""
        return len(self.mirrored)

    def to_frame(self) -> DataFrame:
        """Return a row per filled study."""
        return data_frame(
            {"mirrors": self.mirrored, "effect": self.filled_effects, "se": self.filled_std_errors}
        )


def trim_and_fill(
    studies: Studies,
    *,
    method: str = "REML",
    estimator: str = "L0",
    side: str | Side | None = None,
    pooling: str | None = None,
) -> TrimAndFill:
    """Return the trim-and-fill estimate. With a `side` of "either", it is metafor's.

    Parameters
    ----------
    method
        How the centre of the funnel is found, as in `pool`.
    estimator
        "L0" or "R0", for the number of missing studies.
    side
        "left" or "right": where studies are missing. Left out, it is the side that draws the REML estimate
        towards 0. With "either", a meta-regression on the standard error under `method` decides.
    pooling
        How the filled funnel is pooled; left out, by `method`. R's meta uses method "common" and pools
        both ways.

    Examples
    --------
    >>> fit = trim_and_fill(Studies([0.1, 0.2, 0.35, 0.5, 0.8], [0.1, 0.15, 0.2, 0.3, 0.4]), method="common")
    >>> fit.unpublished, round(fit.estimate, 6)
    (2, 0.163115)
    """
    method, estimator = choose("method", method, METHODS), choose("estimator", estimator, ESTIMATORS)
    pooling = method if pooling is None else choose("pooling", pooling, METHODS)
    studies.require_at_least(3, "Trim and fill")
    favoured = favoured_side(studies, SIDES[choose("side", side, SIDES)] if isinstance(side, str) else side)
    if not favoured.sign:
        studies.require_unequal_errors("The side for trim and fill")
        favoured = favoured.settled_by(-1 if slope_is_negative(studies, method) else 1)
    sign = favoured.sign
    # Among equal effects the least precise is trimmed first, so that the order of rows does not matter.
    order = np.lexsort((studies.std_errors, sign * studies.effects))
    effects, errors = sign * studies.effects[order], studies.std_errors[order]
    missing, centre, notes = _trim(effects, errors**2, method, estimator)
    trimmed = slice(len(effects) - missing, None)
    filled = 2 * centre - effects[trimmed]
    estimate, variance, tau2 = _pool(
        np.append(effects, filled), np.append(errors, errors[trimmed]) ** 2, pooling
    )
    return TrimAndFill(
        estimate=sign * estimate,
        std_error=variance**0.5,
        k=len(studies),
        notes=favoured.notes + studies.few_studies_notes() + notes,
        side="left" if sign > 0 else "right",
        direction=favoured.direction,
        tau2=tau2,
        filled_effects=sign * filled,
        filled_std_errors=errors[trimmed],
        mirrored=tuple(studies.labels[position] for position in order[trimmed].tolist()),
    )


def _trim(
    effects: Floats, variances: Floats, method: str, estimator: str
) -> tuple[int, float, tuple[str, ...]]:
    """Return how many of the ascending effects lack a mirror image, the centre of the rest, and notes."""
    centres: dict[int, float] = {}
    missing = 0
    while missing not in centres:
        kept = len(effects) - missing
        centres[missing] = _pool(effects[:kept], variances[:kept], method)[0]
        missing = _count_missing(effects - centres[missing], estimator)
    cycle = list(centres)[list(centres).index(missing) :]
    note = f"The number of missing studies swings between {min(cycle)} and {max(cycle)}; the larger is used."
    return max(cycle), centres[max(cycle)], (note,) if len(cycle) > 1 else ()


def _count_missing(deviations: Floats, estimator: str) -> int:
    k, distances = len(deviations), np.abs(deviations)
    if distances.max() == 0:
        return 0
    # Distances that differ by rounding alone are equal, and the lower effect then ranks first.
    distances = np.round(distances / distances.max(), 11)
    signs = np.sign(deviations * distances)[distances.argsort(kind="stable")]
    ranks = np.arange(1, k + 1)
    if estimator == "R0":
        return max(0, k - int(ranks[signs <= 0].max(initial=0)) - 1)
    return max(0, round((4 * int(ranks[signs > 0].sum()) - k * (k + 1)) / (2 * k - 1)))


def _pool(effects: Floats, variances: Floats, method: str) -> tuple[float, float, float]:
    """Return the estimate, its variance and τ². A filled funnel may outgrow the limits of `Studies`."""
    tau2 = estimate_tau2(effects, variances, method)
    weights = 1 / (variances + tau2)
    total = float(weights.sum())
    return float(effects[0] + weights @ (effects - effects[0]) / total), 1 / total, tau2

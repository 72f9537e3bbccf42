"""From the numbers of one layout to effects and standard errors."""

from collections.abc import Sequence

import numpy as np

from pubbias_core.checks import Floats, require
from pubbias_core.counts import Counts
from pubbias_core.effect_sizes import (
    EffectSizes,
    analysis_scale,
    effects_from_counts,
    effects_from_limits,
    effects_from_means,
)
from xl_addin.workbooks.tables.measures import Scale

RoleNumbers = dict[str, Floats]


def standard_columns(layout: str, numbers: RoleNumbers, scale: Scale, labels: Sequence[str]) -> RoleNumbers:
    """Return the columns that `META_EFFECTS` takes, or an effect and its error on the analysis scale."""
    if layout == "means":
        return numbers
    if layout == "limits":
        return dict(zip(("estimate", "lower", "upper"), numbers.values(), strict=True))
    if layout == "counts":
        columns = {}
        for arm in "tc":
            columns[f"events_{arm}"] = events = numbers[f"events_{arm}"]
            columns[f"n_{arm}"] = (
                numbers[f"n_{arm}"] if f"n_{arm}" in numbers else events + numbers[f"non_events_{arm}"]
            )
        return columns
    names = np.array(labels, object)
    effects, spread = numbers.values()
    what = "standard error" if "se" in numbers else "variance"
    require(spread > 0, f"In {{}}, the {what} must be above 0; got {{:g}}.", names, spread)
    if "o_minus_e" in numbers:
        return {"effect": effects / spread, "se": spread**-0.5}
    if scale.ratios:
        require(
            effects > 0,
            "In {}, a ratio must be above 0; got {:g}. For logarithms, give --scale log.",
            names,
            effects,
        )
        effects = np.log(effects)
    return {"effect": effects, "se": spread if "se" in numbers else np.sqrt(spread)}


def data_measure(scale: Scale) -> str:
    """Return the word that makes `META_EFFECTS` read the columns rightly."""
    if scale.measure is None:
        return "MD"
    return scale.measure if scale.ratios else analysis_scale(scale.measure)


def effect_sizes(
    layout: str, columns: RoleNumbers, scale: Scale, level: float, labels: Sequence[str]
) -> EffectSizes:
    """Return the effects of `standard_columns`."""
    if layout == "counts":
        return effects_from_counts(Counts(**columns, labels=labels), scale.measure or "")
    if layout == "means":
        return effects_from_means(**columns, measure=scale.measure or "", labels=labels)
    if layout == "limits":
        sizes = effects_from_limits(**columns, measure=data_measure(scale), level=level, labels=labels)
    else:
        sizes = EffectSizes(
            scale.measure or "", columns["effect"], columns["se"], tuple(labels), np.zeros(len(labels), bool)
        )
    if scale.measure == "RD":
        message = (
            "In {}, a risk difference of {:g} is outside -1 to 1. Give proportions, not percentage points."
        )
        require(np.abs(sizes.effects) <= 1, message, np.array(labels, object), sizes.effects)
    return sizes

"""Choosing among a table's layouts, when it holds both raw data and effects computed from them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from pubbias_core.checks import Floats
from pubbias_core.counts import COUNT_MEASURES
from pubbias_core.effect_sizes import MEAN_MEASURES, RATIO_MEASURES
from pubbias_core.errors import InputError, PubbiasError
from xl_addin.workbooks.tables.conversion import effect_sizes, standard_columns
from xl_addin.workbooks.tables.measures import Scale, settle_scale, stated_measure
from xl_addin.workbooks.tables.options import ReadOptions
from xl_addin.workbooks.tables.outcomes import Outcome
from xl_addin.workbooks.tables.values import ReadNumbers

_RAW_MEASURES = {"counts": COUNT_MEASURES, "means": MEAN_MEASURES}
# In standard errors: a file's own effects are rounded, and may be corrected otherwise.
_AGREEMENT = 0.25
_ROUNDED_MISFIT = 0.05
# Limits from Student's t are wider than the standard error suggests.
_T_MISFIT = 0.25


@dataclass(frozen=True)
class Source:
    """The numbers from which the effects are computed."""

    values: ReadNumbers
    scale: Scale
    disagreeing: tuple[int, ...] = ()
    """The positions at which the file's own effects differ from those."""


def choose_source(place: str, offered: list[ReadNumbers], outcome: Outcome, options: ReadOptions) -> Source:
    """Prefer raw data to a standard error, and that to limits. Where they conflict, ask."""
    live = [values for values in offered if values.layout.doubt or values.is_live] or offered
    limits = next(
        (values for values in live if values.layout.name == "limits" and not values.layout.doubt), None
    )
    usable = _usable(place, live, outcome, options)
    raw = [values for values in usable if values.layout.name in _RAW_MEASURES]
    estimates = [values for values in usable if values.layout.name not in _RAW_MEASURES]
    if len(raw) > 1:
        raise InputError(
            f"{place}: there are both counts and means. Choose with --measure, such as OR or MD."
        )
    if doubt := usable[0].layout.doubt:
        others = [values.layout.name for values in usable if not values.layout.doubt]
        raise InputError(
            doubt + "".join(f" Or take the file's {name} with --use {name}." for name in others[:1])
        )
    if raw:
        return _raw_source(
            place, raw[0], [v for v in estimates if "effect" in v.layout.columns], outcome, options
        )
    if options.treated is not None:
        raise InputError(
            f"{place}: --treated applies to counts and means, and this table's effects are used."
        )
    scale = settle_scale(place, estimates[0], limits, outcome, options)
    if limits and not (outcome.revman or options.use):
        misfit = _misfit(estimates[0], limits, scale.ratios)
        # Stata gives a ratio's own standard error, where RevMan gives that of its logarithm.
        if scale.ratios and misfit > _ROUNDED_MISFIT:
            note = "The standard errors do not fit the limits on the log scale, so the limits are used."
            return Source(limits, Scale(scale.measure, True, (note,)))
        # A logarithm may stand beside the limits of its ratio.
        fits = min(misfit, _misfit(estimates[0], limits, True) or misfit) <= _T_MISFIT
        if not fits and limits.layout.columns["effect"] == estimates[0].layout.columns["effect"]:
            raise InputError(
                f"{place}: {estimates[0].layout.columns['se']} does not fit the limits, so one of them may "
                "belong to something else. Choose with --use effects or --use limits."
            )
    return Source(estimates[0], scale)


def _usable(place: str, live: list[ReadNumbers], outcome: Outcome, options: ReadOptions) -> list[ReadNumbers]:
    names = ", ".join(dict.fromkeys(values.layout.name for values in live))
    if options.use is not None:
        live = [values for values in live if values.layout.name == options.use]
        if not live:
            raise InputError(f"{place}: --use {options.use} does not apply; the table has {names}.")
    measure = (options.measure or (outcome.revman and stated_measure(place, outcome)) or "").removeprefix(
        "log"
    )
    usable = [v for v in live if not measure or measure in _RAW_MEASURES.get(v.layout.name, (measure,))]
    if not usable:
        name = live[0].layout.name
        raise InputError(
            f"{place}: {name} give {', '.join(_RAW_MEASURES[name])}, not the {measure}. Change --measure."
        )
    return usable


def _raw_source(
    place: str, raw: ReadNumbers, estimates: list[ReadNumbers], outcome: Outcome, options: ReadOptions
) -> Source:
    name, measures = raw.layout.name, _RAW_MEASURES[raw.layout.name]
    asked = options.measure and options.measure.removeprefix("log")
    if outcome.revman and (stated := asked or stated_measure(place, outcome)):
        peto = "peto" in outcome.measure.lower() and stated == "OR"
        return Source(
            raw,
            Scale(
                stated, False, ("The review used Peto's odds ratio; this is the usual one.",) if peto else ()
            ),
        )
    gaps = {measure: _gaps(raw, estimates[0], measure, options) for measure in measures} if estimates else {}
    typical = {measure: float(np.nanmedian(gap)) for measure, gap in gaps.items() if np.isfinite(gap).any()}
    if not typical:
        column = stated_measure(place, outcome)
        measure = asked or (column if column in measures else None)
        others = " or ".join(measures[1:])
        note = f"The file names no measure, so the {measures[0]} is used; --measure gives {others}."
        return Source(raw, Scale(measure or measures[0], False, () if measure else (note,)))
    own = estimates[0].layout.columns["effect"]
    best = own.meaning.measure or min(typical, key=typical.__getitem__)
    if typical.get(best, np.inf) <= _AGREEMENT:
        return Source(
            raw, Scale(asked or best, False), tuple(np.flatnonzero(gaps[best] > 2 * _AGREEMENT).tolist())
        )
    if asked and (outcome.revman or own.meaning.measure not in (None, asked)):
        return Source(raw, Scale(asked, False))
    raise InputError(
        f"{place}: {own} does not follow from the {name}, so it may be adjusted, "
        "reversed or another measure. "
        f"Choose with --use {name} or --use {estimates[0].layout.name}."
    )


def _gaps(raw: ReadNumbers, estimates: ReadNumbers, measure: str, options: ReadOptions) -> Floats:
    """Return how many standard errors the file's own effects lie from those that the raw data give."""
    own, scale = estimates.numbers["effect"], Scale(measure, False)
    sizes = [values >= 1 for role, values in raw.numbers.items() if role in ("n_t", "n_c")]
    spreads = [values > 0 for role, values in raw.numbers.items() if role.startswith("sd")]
    rows = np.all([*map(np.isfinite, (own, *raw.numbers.values())), *sizes, *spreads], axis=0)
    labels, gaps = [""] * int(rows.sum()), np.full(len(own), np.nan)
    try:
        columns = standard_columns(
            raw.layout.name, {role: v[rows] for role, v in raw.numbers.items()}, scale, labels
        )
        computed = effect_sizes(raw.layout.name, columns, scale, 0.95, labels)
    except PubbiasError:
        # The fault is reported, with its row, when the raw data are read.
        return gaps
    readings = [
        own[rows],
        *([np.log(own[rows])] if measure in RATIO_MEASURES and (own[rows] >= 0).all() else []),
    ]
    readings += [-reading for reading in readings if options.treated is not None]
    distances = [np.abs(reading - computed.effects) / computed.std_errors for reading in readings]
    if computed.included.any():
        gaps[rows] = min(distances, key=lambda distance: float(np.nanmedian(distance)))
    return gaps


def _misfit(effects: ReadNumbers, limits: ReadNumbers, are_ratios: bool) -> float:
    """Return the share by which the limits' width typically differs from what the standard errors give."""
    if "se" not in effects.numbers:
        return 0.0
    ends = np.array([limits.numbers["lower"], limits.numbers["upper"]])
    widths = np.diff(np.log(ends) if are_ratios else ends, axis=0)[0] / effects.numbers["se"]
    widths = widths[np.isfinite(widths)]
    expected = 2 * float(ndtri((1 + limits.layout.level) / 2))
    return float(np.median(np.abs(widths / expected - 1))) if widths.size else 0.0

"""Settling which measure a table holds, and whether its ratios are logarithms already."""

from dataclasses import dataclass

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.effect_sizes import RATIO_MEASURES, analysis_scale
from pubbias_core.errors import InputError
from xl_addin.cells.vocabulary import interpret
from xl_addin.workbooks.tables.options import ReadOptions
from xl_addin.workbooks.tables.outcomes import Outcome
from xl_addin.workbooks.tables.values import ReadNumbers

# One scale fits when limits are this many times nearer to symmetric on it than on the other.
_CLEARLY = 3


@dataclass(frozen=True)
class Scale:
    """How a table's estimates are to be taken. Without a measure they are analysed as they stand."""

    measure: str | None
    ratios: bool
    notes: tuple[str, ...] = ()


def stated_measure(place: str, outcome: Outcome) -> str | None:
    """Return the measure that RevMan's heading row, or a column of measures, states."""
    measures = {interpret(text).measure for text in outcome.measure.splitlines()} - {None}
    if len(measures) > 1:
        listed = ", ".join(outcome.measure.splitlines())
        raise InputError(f"{place}: the studies have different measures ({listed}), which cannot be pooled.")
    return next(iter(measures), None)


def shows_ratios(values: ReadNumbers | None) -> bool | None:
    """Tell from an estimate and its limits whether they are ratios; None where they could be either."""
    if values is None:
        return None
    table = np.array(list(values.numbers.values()))
    table = table[:, np.isfinite(table).all(axis=0) & (table[1] < table[2])]
    if (table < 0).any():
        return False
    table = table[
        :,
        (table > 0).all(axis=0)
        & (np.log(np.maximum(table[2], 1e-300)) > np.log(np.maximum(table[1], 1e-300))),
    ]
    if not table.size:
        return None
    plain, logged = _lopsidedness(table), _lopsidedness(np.log(table))
    return True if plain > _CLEARLY * logged else False if logged > _CLEARLY * plain else None


def _lopsidedness(table: Floats) -> float:
    middle, low, high = table
    return float(np.mean(np.abs(middle - (low + high) / 2) / (high - low))) + 1e-9


def settle_scale(
    place: str, values: ReadNumbers, limits: ReadNumbers | None, outcome: Outcome, options: ReadOptions
) -> Scale:
    """Return the scale of an "effects" or "limits" layout. `limits` is the table's own, where it has them."""
    effect = next(iter(values.layout.columns.values()))
    sources = [*values.layout.columns.values(), *(limits.layout.columns.values() if limits else ())]
    stated = next((c.meaning.measure for c in sources if c.meaning.measure), None) or stated_measure(
        place, outcome
    )
    asked = options.measure and options.measure.removeprefix("log")
    if asked and stated and asked != stated:
        raise InputError(
            f"{place}: {effect} holds the {stated}, so it cannot give the {asked} that --measure asks for."
        )
    measure = asked or stated
    if measure and measure not in RATIO_MEASURES:
        if options.scale == "ratio":
            raise InputError(
                f"{place}: --scale ratio does not apply to the {measure}, which is a difference."
            )
        return Scale(measure, False)
    ratios = _are_ratios(values, limits, outcome, options)
    if measure is None:
        needs_name = ratios or (ratios is None and limits is not None) or "o_minus_e" in values.numbers
        # RevMan Web gives logarithms in one column and the ratios in another, but never names the measure.
        if needs_name or (shows_ratios(limits) and options.scale is None):
            raise InputError(
                f"{place}: {effect} may hold ratios, but the file does not name the measure. "
                "Give it with --measure."
            )
        note = "The measure is not stated, so the effects are analysed as they stand."
        return Scale(
            None,
            False,
            (f"{note} If they are ratios, give --measure and --scale ratio." if ratios is None else note,),
        )
    if ratios is None:
        raise InputError(
            f"{place}: {effect} may hold the {measure} or its logarithm. "
            "Say which with --scale ratio or --scale log."
        )
    error = values.layout.columns.get("se")
    if error and error.meaning.logged is False and error.shape is None and not (error.given or limits):
        raise InputError(
            f"{place}: {error} may be the error of the ratio itself, but that of its logarithm is needed. "
            f"If that is what it holds, say so with --column se={error.letter}."
        )
    on_log_scale = (
        f"The standard errors are taken to be those of the {analysis_scale(measure)}, as RevMan writes them."
    )
    return Scale(measure, ratios, (on_log_scale,) if ratios and values.layout.name == "effects" else ())


def _are_ratios(
    values: ReadNumbers, limits: ReadNumbers | None, outcome: Outcome, options: ReadOptions
) -> bool | None:
    role, effect = next(iter(values.layout.columns.items()))
    if role == "o_minus_e":
        return False
    if options.scale is not None:
        return options.scale == "ratio"
    shown = shows_ratios(limits) if limits and limits.layout.columns["effect"] == effect else None
    if effect.meaning.logged is not None:
        # metafor's summary keeps the name yi for effects that it has turned back into ratios.
        return None if effect.meaning.logged and shown else not effect.meaning.logged
    if (options.measure or "").startswith("log") or (values.numbers[role] < 0).any():
        return False
    if any(interpret(text).logged for text in outcome.measure.splitlines()):
        return False
    return True if shown is None and outcome.revman and outcome.measure else shown

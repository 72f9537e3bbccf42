"""Finding a bound that was typed as a number, such as 0.01 for "<.01"."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, rel_entr

from pubbias_core.checks import Floats
from pubbias_core.zvalues.mixture import folded_normal
from pubbias_core.zvalues.rounding import NOISE, Rounding
from pubbias_core.zvalues.scales import critical_z, to_z

_LEVELS = (0.01, 0.005, 0.001, 0.0001)
_LEAST_PILE = 3
_MEANS = np.arange(401) / 50
# Chance passes either limit in at most 1 sample of 2,000.
_DEVIANCE, _CHANCE = 10.8, 0.0005


class Unpiled(NamedTuple):
    """Results after their piles were read as bounds."""

    values: Floats
    bounds: Floats
    pooled: float | None
    """The p-value up to which all results must share one cell."""
    notes: tuple[str, ...]


def read_piles(values: Floats, bounds: Floats, rounding: Rounding, alpha: float) -> Unpiled:
    """Read piles among sorted values. `bounds` holds the least z, greatest z and count of each bound."""
    if rounding.kind == "z":
        return Unpiled(values, bounds, None, ())
    notes, threshold = [], critical_z(alpha)
    for level, text, ends in ((alpha, f"<{alpha:g}", (threshold, np.inf)), (1.0, "n.s.", (0, threshold))):
        if len(surplus := _surplus(values, level, rounding)):
            values, bounds = np.delete(values, surplus), np.vstack([bounds, [*ends, len(surplus)]])
            notes.append(f'Values pile up at {level:g}, so {len(surplus):,} of them were read as "{text}".')
    if pooled := _piled_level(values, bounds, rounding, alpha):
        notes.append(
            f'Values pile up at {pooled:g}, as if typed for "<{pooled:g}", so all up to it were pooled.'
        )
    return Unpiled(values, bounds, pooled, tuple(notes))


def _equal_to(p: Floats, level: float) -> range:
    return range(*p.searchsorted([level * (1 - NOISE), level * (1 + NOISE)]))


def _reach(level: float, rounding: Rounding, least_unit: float) -> float:
    return max(float(rounding.unit_at(np.array(level))), least_unit) / 2


def _surplus(p: Floats, level: float, rounding: Rounding) -> range:
    """Return the places of the surplus values at `level`. With or without bias, the density falls in p."""
    if len(places := _equal_to(p, level)) < _LEAST_PILE:
        return range(0)
    # Wide enough that rounding some values to two decimals makes no pile.
    ends = np.maximum(level + _reach(level, rounding, level / 5) * np.array([-3, -1, 1, 3]), 0)
    before, here, after = np.diff(count_under(p, ends))
    width_before, width, width_after = np.diff(np.minimum(ends, 1))
    if ends[0] == 0 or betainc(here, before + 1, width / (width + width_before)) > _CHANCE:
        return range(0)
    return places[: max(round(here - (before + after) * width / (width_before + width_after)), 0)]


def _piled_level(p: Floats, bounds: Floats, rounding: Rounding, alpha: float) -> float | None:
    """Return the largest level under `alpha` that holds more values than any true effects allow."""
    for level in _LEVELS:
        if level >= alpha or len(_equal_to(p, level)) < _LEAST_PILE:
            continue
        half = _reach(level, rounding, level / 10)
        short_of_next_level = rounding.snap(np.array([0.89 * min(5 * level, alpha)]))
        ends = np.append([level - half, level + half], short_of_next_level)
        if ends[0] <= 0 or ends[2] <= ends[1]:
            continue
        counts = np.diff(count_under(p, ends), prepend=0)
        counts[0] += bounds[bounds[:, 0] > to_z(ends[2], "p"), 2].sum()
        chances = folded_normal(to_z([*ends[::-1], 0], "p"), _MEANS)[::-1]
        if _middle_is_too_full(counts, chances):
            return level
    return None


def count_under(values: Floats, points: Floats) -> Floats:
    """Count sorted values under each point. Where 0.045 meets two decimals, half go to either side."""
    return (values.searchsorted(points * (1 - NOISE)) + values.searchsorted(points * (1 + NOISE))) / 2


def _middle_is_too_full(counts: Floats, chances: Floats) -> bool:
    """Of three adjacent cells, no mixture fills the middle one more than a single effect does."""
    expected = chances / chances.sum(axis=0) * counts.sum()
    deviances = 2 * rel_entr(counts[:, None], expected).sum(axis=0)
    best = deviances.argmin()
    return bool(deviances[best] > _DEVIANCE and counts[1] > expected[1, best])

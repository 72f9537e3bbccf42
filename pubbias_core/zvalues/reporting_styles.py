"""Ways in which authors write down their results, for trying the bias test on simulated ones."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pubbias_core.checks import Floats
from pubbias_core.zvalues.reports import Relation, Reports
from pubbias_core.zvalues.scales import Kind, from_z, to_z

Habit = Callable[[Floats, np.random.Generator], Reports]
"""Reports exact z-values."""


def _reports(numbers: Floats, kind: Kind = "p", relations: ArrayLike = Relation.EQUAL) -> Reports:
    return Reports(numbers, np.broadcast_to(relations, len(numbers)).astype(np.int8), kind)


def _rounded_p(z: Floats, decimals: ArrayLike) -> Floats:
    scale = np.power(10.0, decimals)
    return np.rint(from_z(z, "p") * scale) / scale


def _with_floor(z: Floats, decimals: ArrayLike, floor: float | Floats) -> Reports:
    under = from_z(z, "p") < floor
    return _reports(np.where(under, floor, _rounded_p(z, decimals)), "p", np.where(under, Relation.BELOW, 0))


def _significant_digits(z: Floats, digits: int) -> Reports:
    return _reports(_rounded_p(z, digits - 1 - np.floor(np.log10(from_z(z, "p")))))


def _verdicts(z: Floats, random: np.random.Generator) -> Reports:
    terse = random.random(len(z)) < 0.3
    verdicts = np.where(from_z(z, "p") < 0.05, Relation.BELOW, Relation.NOT_SIGNIFICANT)
    return _reports(np.where(terse, 0.05, _rounded_p(z, 3)), "p", np.where(terse, verdicts, 0))


def _stars(z: Floats, random: np.random.Generator) -> Reports:
    p = from_z(z, "p")
    level = np.select([p < 0.001, p < 0.01], [0.001, 0.01], 0.05)
    return _with_floor(z, 3, np.where(random.random(len(z)) < 0.3, level, 0.001))


HABITS: dict[str, Habit] = {
    "Exact": lambda z, _: _reports(z, "z"),
    "p to 2 decimals": lambda z, _: _reports(_rounded_p(z, 2)),
    "p to 3 decimals": lambda z, _: _reports(_rounded_p(z, 3)),
    "p to 2, 3 or 4 decimals": lambda z, random: _reports(_rounded_p(z, random.integers(2, 5, len(z)))),
    "p to 3 decimals, a tenth to 2": lambda z, random: _reports(
        _rounded_p(z, 3 - (random.random(len(z)) < 0.1))
    ),
    "p to 1 significant digit": lambda z, _: _significant_digits(z, 1),
    "p to 3 decimals, <.001": lambda z, _: _with_floor(z, 3, 0.001),
    "p to 2 decimals, 3 under .01, <.001": lambda z, _: _with_floor(z, 2 + (from_z(z, "p") < 0.01), 0.001),
    "p to 2 decimals, <.01": lambda z, _: _with_floor(z, 2, 0.01),
    "30% only as <.05 or n.s.": _verdicts,
    "30% only as <.05, <.01 or <.001": _stars,
    "z to 1 decimal": lambda z, _: _reports(z.round(1), "z"),
    "z to 2 decimals": lambda z, _: _reports(z.round(2), "z"),
    "z computed from p to 2 decimals": lambda z, _: _reports(to_z(_rounded_p(z, 2), "p"), "z"),
}

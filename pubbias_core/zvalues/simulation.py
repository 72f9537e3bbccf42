"""The simulation design of the LRBT paper, run on every method."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.errors import InputError, NoAnswerError
from pubbias_core.zvalues.bias_test import lrbt
from pubbias_core.zvalues.caliper import caliper_test
from pubbias_core.zvalues.mixture import folded_normal
from pubbias_core.zvalues.reporting_styles import HABITS
from pubbias_core.zvalues.resampling import check_resampling
from pubbias_core.zvalues.scales import critical_z
from pubbias_core.zvalues.z_curve import zcurve

FULL_RUNS = 100
METHODS = ("default", "paper", "caliper", "zcurve")
HABIT_REMOVALS = (0, 50)
"""The percentages removed at which each habit of reporting is tried as well."""

_THRESHOLD = critical_z(0.05)


class Condition(NamedTuple):
    """One cell of the design."""

    effects: int
    percent_null: int
    size: int
    """The number of results that are left after the removal."""
    percent_removed: int
    """Of the non-significant results."""


DESIGN = tuple(
    Condition(*levels)
    for levels in product((1, 4, 9, 16), (20, 40, 60, 80), (100, 200, 400, 800), range(0, 100, 5))
)


@dataclass(frozen=True, eq=False)
class Runs:
    """What came of some samples, a row each. NaN marks a method that had no answer."""

    size: Floats
    percent_removed: Floats
    true_missing: Floats
    p_values: Floats
    """A column for each of `METHODS`. z-curve is no test."""
    missing: Floats
    covered: Floats
    """1 where the default model's 95% interval holds the true share."""
    habit_p_values: Floats
    """A column for each of `HABITS`, under the default model."""


def draw_sample(condition: Condition, random: np.random.Generator) -> tuple[Floats, float]:
    """Return the reported |z| of a new literature, and the share of its tests that is missing."""
    null, removed = condition.percent_null / 100, condition.percent_removed / 100
    means = np.append(0, random.uniform(0.1, 4, condition.effects))
    shares = np.append(null, (1 - null) * random.dirichlet(np.ones(condition.effects)))
    missing = removed * float(folded_normal(np.array([0, _THRESHOLD]), means)[0] @ shares)
    batch = round(1.2 * condition.size / (1 - missing))
    reported = np.empty(0)
    while len(reported) < condition.size:
        z = np.abs(random.normal(random.choice(means, batch, p=shares)))
        reported = np.append(reported, z[(z >= _THRESHOLD) | (random.random(batch) >= removed)])
    return reported[: condition.size], missing


def run_condition(condition: Condition, runs: int = FULL_RUNS, seed: int = 1) -> Runs:
    """Analyse `runs` samples. Each has its own random stream, so the order of work does not matter."""
    check_resampling(runs, seed)
    rows = [_analyse(condition, np.random.default_rng([seed, *condition, run])) for run in range(runs)]
    return Runs(*map(np.array, zip(*rows, strict=True)))


def _analyse(condition: Condition, random: np.random.Generator) -> tuple[object, ...]:
    z, truth = draw_sample(condition, random)
    default = lrbt(z, "z")
    results = (default, default.under("paper"), _attempt(caliper_test, z), _attempt(zcurve, z))
    lower, upper = default.confidence_interval()
    habits = [np.nan] * len(HABITS)
    if condition.percent_removed in HABIT_REMOVALS:
        habits = [lrbt(habit(z, random)).p_value for habit in HABITS.values()]
    p_values, missing = (
        [getattr(result, name, np.nan) for result in results] for name in ("p_value", "missing")
    )
    return (
        condition.size,
        condition.percent_removed,
        truth,
        p_values,
        missing,
        float(lower <= truth <= upper),
        habits,
    )


def _attempt(method: Callable[[Floats, str], object], z: Floats) -> object:
    """A small sample may leave the caliper empty, or z-curve with too few significant values."""
    try:
        return method(z, "z")
    except (InputError, NoAnswerError):
        return None

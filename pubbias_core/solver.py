"""Newton's method within bounds, for many small problems at once.

Arrays have the parameters first and the problems last: points are (n, m) and Hessians (n, n, m).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pubbias_core.checks import Flags, Floats

Indices = NDArray[np.intp]
# Takes points and the problems that they belong to; returns values, gradients and Hessians.
Objective = Callable[[Floats, Indices], tuple[Floats, Floats, Floats]]

_MAX_ITERATIONS = 200
# Below this predicted gain, one more step leaves an error near the square of it.
_FINAL_GAIN = 1e-8
# That step is never evaluated. A long one crosses a plateau and may fall off its edge, so it is not taken.
_FINAL_STEP = 0.1
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Maxima:
    """Where each problem ended."""

    points: Floats
    values: Floats
    converged: Flags


def maximise(objective: Objective, start: Floats, lower: Floats, upper: Floats, radius: Floats) -> Maxima:
    """Climb from each start to a local maximum.

    Parameters
    ----------
    lower, upper
        Bounds, shaped like `start`. Equal bounds pin a parameter.
    radius
        For each parameter, about the longest step that may be trusted. Put the parameters in which the
        objective is concave first.
    """
    rows: Indices = np.arange(start.shape[1])
    point = np.clip(start, lower, upper)
    result = Maxima(point.copy(), np.full(len(rows), -np.inf), np.zeros(len(rows), bool))
    value, step, gain = result.values.copy(), np.zeros_like(point), np.full(len(rows), np.inf)
    trial = point
    for _ in range(_MAX_ITERATIONS):
        trial_value, gradient, hessian = objective(trial, rows)
        better = trial_value >= value - _ROUNDING * (1 + np.abs(value))
        new_step, new_gain = _bounded_step(trial, gradient, hessian, lower, upper, radius)
        if better.all():
            point, value, step, gain = trial, trial_value, new_step, new_gain
        else:
            point, value = np.where(better, trial, point), np.where(better, trial_value, value)
            step, gain = np.where(better, new_step, step / 3), np.where(better, new_gain, gain / 3)
        trial = np.minimum(np.maximum(point + step, lower), upper)
        done = gain < _FINAL_GAIN
        if done.any():
            finished = rows[done]
            leaps = (np.abs(step[np.isinf(radius)]) > _FINAL_STEP).any(axis=0)
            result.points[:, finished] = np.where(leaps, point, trial)[:, done]
            result.values[finished] = (value + gain)[done]
            result.converged[finished] = True
            going = np.flatnonzero(~done)
            if not len(going):
                return result
            rows = rows[going]
            point, trial, value, step, gain, lower, upper = (
                array.take(going, -1) for array in (point, trial, value, step, gain, lower, upper)
            )
    result.points[:, rows], result.values[rows] = point, value
    return result


def newton_step(gradient: Floats, hessian: Floats, radius: Floats) -> tuple[Floats, Floats]:
    """Return an uphill step and the gain that it predicts.

    The Hessian is factored as LDLᵀ. Raising the pivots keeps the step uphill where the objective is not
    concave, and near `radius` where it is flat.
    """
    size = len(gradient)
    curvature, slope, step = -hessian, gradient.copy(), np.empty_like(gradient)
    factors = []
    for j in range(size):
        pivot = np.maximum(np.abs(curvature[j, j]), np.abs(slope[j]) / radius[j]) + 1e-100
        step[j] = slope[j] / pivot
        if j < size - 1:
            column = curvature[j + 1 :, j]
            factors.append(column / pivot)
            slope[j + 1 :] -= column * step[j]
            curvature[j + 1 :, j + 1 :] -= factors[j][:, None] * column
    gain = np.add.reduce(slope * step) / 2
    for j in reversed(range(size - 1)):
        step[j] -= np.add.reduce(factors[j] * step[j + 1 :])
    return step, gain


def _bounded_step(
    point: Floats, gradient: Floats, hessian: Floats, lower: Floats, upper: Floats, radius: Floats
) -> tuple[Floats, Floats]:
    """Hold what presses on a bound, and shorten the step so that it stops on the first bound in its way."""
    free = np.where(gradient > 0, point < upper, point > lower)
    step, gain = newton_step(gradient * free, hessian * (free[:, None] & free), radius)
    room = np.where(step > 0, upper - point, point - lower)
    # A shade too long, so that clipping lands exactly on the bound.
    room = np.minimum(np.where(room > 0, room * (1 + 1e-9) + 1e-14, np.inf), 2 * radius[:, None])
    return step / np.maximum(np.maximum.reduce(np.abs(step) / room), 1), gain

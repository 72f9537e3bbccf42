"""Walking down the path to the first scenario that meets a condition."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pubbias_core.checks import Flags, Floats
from pubbias_core.copas.fit import CopasFit
from pubbias_core.solver import Indices

# Fits the path at these p_small, given the fitted scenarios that enclose them, if any.
PathFitter = Callable[[Floats, Sequence[CopasFit]], Sequence[CopasFit]]
# Negative until the condition is met, and of order 1 where it is far from it.
Gap = Callable[[CopasFit], float]

NEGLIGIBLE_GAP = 1e-3
# A batch costs about as much to set up as this many studies cost to fit.
_STUDIES_PER_BATCH = 400
_MIN_BATCH = 4
_NARROWEST = 1e-8
_AROUND_THE_GUESS = np.array([0.02, 0, -0.02])
_ACROSS_THE_BRACKET = np.arange(1, 8) / 8
_STEEPENING = 2
_NARROWEST_PEAK = 1e-5
_SWING = 0.5
_NARROWEST_SWING = 1e-3


class Point(NamedTuple):
    p_small: float
    gap: float
    fit: CopasFit


def follow_path(fit_path: PathFitter, steps: Floats, gap: Gap, *, k: int, tolerance: float) -> list[Point]:
    """Return the points visited, from no selection down, ending at the first with a gap of 0 or more.

    That last point is refined until its gap is under `tolerance`, or until it proves to lie on a jump.
    If its gap is negative, no step meets the condition.
    """
    points: list[Point] = []
    size = max(_MIN_BATCH, _STUDIES_PER_BATCH // k)
    for first in range(0, len(steps), size):
        chances = steps[first : first + size]
        points += _visit(fit_path, chances, gap, ())
        if any(point.gap >= 0 for point in points[first:]):
            return _refine(fit_path, points, gap, tolerance)
    return points


def look_between(fit_path: PathFitter, points: list[Point], gap: Gap, *, tolerance: float) -> list[Point]:
    """Return a walk's points again, after a search for a condition that is met only between two of them.

    The gap can rise and fall within one step, above all just before the fit jumps to another maximum.
    """
    while len(doubtful := _doubtful_steps(points)):
        chances = np.array([point.p_small for point in points])
        inside = chances[doubtful, None] + np.diff(chances)[doubtful, None] * _ACROSS_THE_BRACKET
        points = sorted(
            [*points, *_visit(fit_path, inside.ravel(), gap, ())], key=lambda point: -point.p_small
        )
        if any(point.gap >= 0 for point in points):
            points = _refine(fit_path, points, gap, tolerance)
    return points


def _doubtful_steps(points: Sequence[Point]) -> Indices:
    """Return the steps in which the fit may jump, or a peak could pass the highest gap so far."""
    chances, gaps = np.array([(point.p_small, point.gap) for point in points]).T
    widths = -np.diff(chances)
    slopes = np.concatenate([[0], np.diff(gaps) / widths, [0]])
    before, own, after = slopes[:-2], slopes[1:-1], slopes[2:]
    # Each neighbour's slope is carried across the step, with room for it to steepen.
    room = _STEEPENING * widths
    reach = np.maximum(gaps[:-1] + room * before * (own < 0), gaps[1:] - room * after * (own > 0))
    peaked = (reach > np.maximum.accumulate(gaps)[1:] + NEGLIGIBLE_GAP) & (gaps[1:] < 0)
    # Without selection ρ is not estimated.
    swung = _swings([point.fit for point in points]) & (chances[:-1] < 1)
    return np.flatnonzero((peaked & (widths > _NARROWEST_PEAK)) | (swung & (widths > _NARROWEST_SWING)))


def _swings(fits: Sequence[CopasFit]) -> Flags:
    """Mark the steps in which ρ or τ moves far, on the solver's scales, or τ meets or leaves 0."""
    _, z, w = np.array([fit.batch.reported.points[:, fit.position] for fit in fits]).T
    return (np.abs(np.diff([z, w])) > _SWING).any(axis=0) | np.diff(w > 0)


def _visit(fit_path: PathFitter, chances: Floats, gap: Gap, ends: Sequence[CopasFit]) -> list[Point]:
    fits = fit_path(chances, ends)
    return [Point(chance, gap(fit), fit) for chance, fit in zip(chances.tolist(), fits, strict=True)]


def _refine(fit_path: PathFitter, points: list[Point], gap: Gap, tolerance: float) -> list[Point]:
    rounds = 0
    while True:
        met = next(index for index, point in enumerate(points) if point.gap >= 0)
        before, after = points[met - 1], points[met]
        width = before.p_small - after.p_small
        if met == 0 or after.gap < tolerance or width < _NARROWEST:
            return points[: met + 1]
        guess = _interpolate(before, after, points[max(0, met - 2) : met + 2], tolerance / 2)
        # A smooth crossing takes two rounds. One that takes more has a kink or a jump, so cut it evenly.
        spread = (
            guess + width * _AROUND_THE_GUESS if rounds < 2 else after.p_small + width * _ACROSS_THE_BRACKET
        )
        chances = np.unique(np.append(spread, guess))[::-1]
        chances = chances[(chances > after.p_small) & (chances < before.p_small)]
        if len(chances):
            points[met:met] = _visit(fit_path, chances, gap, (before.fit, after.fit))
        rounds += 1


def _interpolate(before: Point, after: Point, near: Sequence[Point], aim: float) -> float:
    """Return where the gap should equal `aim`: by Lagrange's formula if that is sound, else by the secant."""
    gaps = [point.gap for point in near]
    for points in (near, (before, after)) if sorted(set(gaps)) == gaps else ((before, after),):
        guess = 0.0
        for point in points:
            others = (other.gap for other in points if other is not point)
            guess += point.p_small * np.prod([(aim - other) / (point.gap - other) for other in others])
        if after.p_small < guess < before.p_small:
            break
    return float(guess)

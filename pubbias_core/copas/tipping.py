"""How many unpublished studies it takes to change a decision."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from pubbias_core.checks import check_level, choose
from pubbias_core.copas.fit import CopasFit, CopasFits
from pubbias_core.copas.model import CopasModel
from pubbias_core.copas.path_search import NEGLIGIBLE_GAP, Gap, PathFitter, Point, follow_path, look_between
from pubbias_core.copas.selection import check_chance
from pubbias_core.direction import Side, better_sign, favoured_side
from pubbias_core.errors import FitError
from pubbias_core.pooling import pool
from pubbias_core.studies import MAX_SPREAD, Studies
from pubbias_core.tipping_point import TippingPoint, check_effect

LIMITS = ("estimate", "lower", "upper")
TIPPING_STEPS = (1, 0.99, *(step / 40 for step in range(39, 0, -1)), 0.01)
# With ρ on its bound, the estimate can move and turn back under the slightest selection.
_STEPS = np.insert(TIPPING_STEPS, 1, [0.999, 0.995])
# Gaps are in pooled standard errors.
_TOLERANCE = 1e-7
_JUMP = 1e-3
MAX_TURNS = 10


@dataclass(frozen=True)
class CopasTipping(TippingPoint[CopasFit]):
    """Where on the path a target is first reached, if it is."""

    undone: CopasFit | None = None
    """The first later step at which the target is no longer reached."""
    again: CopasFit | None = None
    """The first step after that at which it is reached again."""
    fragile: bool = False
    """Whether the fit at the tipping point is fragile, or jumps past the target."""
    closest: float | None = None
    """Where the target is not reached, the nearest value to it."""


def copas_tipping(
    studies: Studies,
    target: float,
    *,
    limit: str = "estimate",
    better: str | None = None,
    direction: str | Side | None = None,
    level: float = 0.95,
    p_large: float | None = None,
) -> CopasTipping:
    """Return the first point on the path, down to `p_small` = 0.01, at which the effect reaches `target`.

    Parameters
    ----------
    target
        The effect at which the decision changes, on the analysis scale, such as `break_even_effect`.
    limit
        What must reach it: the "estimate", or the "lower" or "upper" confidence limit.
    better
        "higher" or "lower": the side of the target on which the decision holds. With it, a decision that
        fails without any selection is told from one that holds throughout.
    direction
        As in `fit_copas`, but left out it is the `better` side, where that is given.
    p_large
        Holds the most precise study's chance fixed, instead of letting it follow the path.
    """
    limit, level = choose("limit", limit, LIMITS), check_level(level)
    check_effect("target", target)
    model = CopasModel(studies, direction=favoured_side(studies, direction, better))
    fit_path, steps = partial(model.fit_path, p_large=p_large), _STEPS
    if p_large is not None:
        check_chance("p_large", np.array([p_large]))
        steps = np.append(p_large, steps[steps < p_large])

    def value(fit: CopasFit) -> float:
        return fit.estimate if limit == "estimate" else fit.confidence_interval(level)[limit == "upper"]

    what = "estimate" if limit == "estimate" else f"{limit} limit"
    start = value(model.fit_path(1.0)[0])
    side = 1 if start > target else -1
    if better is not None and start != target and side != better_sign(better):
        reason = (
            f"The decision already fails without selection: the {what} is {start:.4g}, against {target:.4g}."
        )
        return CopasTipping("fails", reason, model.side)
    unit = pool(studies, method="DL").std_error

    def gap(fit: CopasFit) -> float:
        return side * (target - value(fit)) / unit

    points = follow_path(fit_path, steps, gap, k=len(studies), tolerance=_TOLERANCE)
    points = look_between(fit_path, points, gap, tolerance=_TOLERANCE)
    if points[-1].gap >= 0:
        undone = _next_step(fit_path, points[-1], lambda fit: -gap(fit))
        again = undone and _next_step(fit_path, undone, gap)
        return _reached(points, what, value, undone and undone.fit, again and again.fit)
    closest = value(max(points, key=lambda point: point.gap).fit)
    verdict, reason = _not_reached(what, target, closest, side, better_is_known=better is not None)
    return CopasTipping(verdict, reason, model.side, closest=closest)


def turning_points(studies: Studies, *, direction: str | None = None) -> CopasFits:
    """Return the scenarios between `TIPPING_STEPS` at which the estimate turns back from a new extreme.

    With those steps, they enclose the crossing that `copas_tipping` finds. Up to `MAX_TURNS` are kept.
    """
    model, unit = CopasModel(studies, direction=direction), pool(studies, method="DL").std_error
    steps = model.fit_path(_STEPS)
    turns = [turn for side in (1, -1) for turn in _turns(model, steps, side / unit)]
    highest = sorted(turns, key=lambda turn: -turn.gap)[:MAX_TURNS]
    return CopasFits(turn.fit for turn in sorted(highest, key=lambda turn: -turn.p_small))


def _turns(model: CopasModel, steps: CopasFits, scale: float) -> Iterator[Point]:
    """Yield the peaks on one side. Each gap is the height above the steps and peaks before it."""

    def gap(fit: CopasFit) -> float:
        # To a target that is out of reach.
        return scale * (fit.estimate - steps[0].estimate) - MAX_SPREAD

    points = [Point(chance, gap(fit), fit) for chance, fit in zip(_STEPS.tolist(), steps, strict=True)]
    points = look_between(model.fit_path, points, gap, tolerance=_TOLERANCE)
    highest = points[0].gap
    for point, following in pairwise(points):
        if point.p_small in TIPPING_STEPS:
            highest = max(highest, point.gap)
        elif point.gap > max(following.gap, highest + NEGLIGIBLE_GAP):
            yield point._replace(gap=point.gap - highest)
            highest = point.gap


def _next_step(fit_path: PathFitter, after: Point, gap: Gap) -> Point | None:
    """Return the first of the later `TIPPING_STEPS` with a gap above 0."""
    later = np.array([step for step in TIPPING_STEPS if step < after.p_small])
    try:
        points = follow_path(fit_path, later, gap, k=after.fit.k, tolerance=np.inf)
    except FitError:
        # Selection too severe to fit says nothing about the crossing.
        return None
    return points[-1] if points and points[-1].gap > 0 else None


def _reached(
    points: list[Point],
    what: str,
    value: Callable[[CopasFit], float],
    undone: CopasFit | None,
    again: CopasFit | None,
) -> CopasTipping:
    fit, remarks = points[-1].fit, []
    jumps = points[-1].gap > _JUMP and len(points) > 1
    if jumps:
        before = value(points[-2].fit)
        remarks.append(f"The {what} jumps past the target here, from {before:.4g} to {value(fit):.4g}.")
    elif points[-1].gap > _JUMP:
        remarks.append(f"The {what} is already past the target when every study has the chance p_large.")
    if undone is not None:
        remarks.append(
            f"The crossing is undone further along, by {undone.unpublished:.1f} unpublished studies."
        )
    if again is not None:
        remarks.append(f"The target is reached again by {again.unpublished:.1f}.")
    reached = (
        f"The {what} reaches the target with {fit.unpublished:.1f} unpublished studies, "
        f"at p_small = {fit.p_small:.2f} and p_large = {fit.p_large:.2f}."
    )
    reason = " ".join([reached, *remarks, *(["The fit there is fragile."] if fit.fragile else [])])
    return CopasTipping(
        "tips", reason, fit.side, replace(fit, remarks=tuple(remarks)), undone, again, jumps or fit.fragile
    )


def _not_reached(
    what: str, target: float, closest: float, side: int, *, better_is_known: bool
) -> tuple[str, str]:
    stays, other = ("above", "below") if side > 0 else ("below", "above")
    facts = (
        f"The {what} stays {stays} {target:.4g} down to p_small = {TIPPING_STEPS[-1]} (closest: "
        f"{closest:.4g}). The path only removes the funnel's asymmetry, so that does not show the decision "
        "to be safe: see STRESS_TIPPING."
    )
    if better_is_known:
        return "holds", facts
    return "not reached", f"{facts} A decision that needs it {other} the target already fails."

"""Counting reported results into cells of |z|, so that a fit costs the same for any number of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pubbias_core.checks import Floats
from pubbias_core.zvalues.reports import Relation, Reports
from pubbias_core.zvalues.rounding import NOISE, Rounding, negligible, rounded_p_behind, rounded_z_behind
from pubbias_core.zvalues.scales import TOP_Z, Kind, critical_z, from_z, to_z
from pubbias_core.zvalues.typed_bounds import count_under, read_piles

_SAME_Z = 1e-4  # 1.96 is the z of 0.05
_FAR_FROM_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts in rows. A row is one cell of |z| or, for a bound such as "<.05", a run of cells."""

    edges: Floats
    """From 0 to infinity; cells are closed on the left."""
    covers: Floats
    """The weight of each cell in each row, nearly always 0 or 1. The first rows are the cells themselves."""
    counts: Floats
    threshold: float
    notes: tuple[str, ...] = ()

    @property
    def cells(self) -> int:
        return len(self.edges) - 1

    @cached_property
    def n(self) -> int:
        return round(self.counts.sum())

    @cached_property
    def cell_below(self) -> Floats:
        """The share of each cell that is not significant. Only a rounded "0.05" lies on both sides."""
        return np.clip((self.threshold - self.edges[:-1]) / np.diff(self.edges), 0, 1)

    @cached_property
    def row_below(self) -> Floats:
        """The same for each row."""
        covered = self.covers > 0
        return covered @ self.cell_below / covered.sum(axis=1)

    def attribution(self, chances: Floats) -> Floats:
        """Return the expected count of each row in each cell, given the chances of the cells."""
        shares = self.covers * (chances + np.finfo(float).tiny)
        return shares / shares.sum(axis=1, keepdims=True) * self.counts[:, None]

    def row_chances(self, chances: Floats) -> Floats:
        """Return the chances of the rows, if each bound takes the share of its cells that it took here."""
        bounds = self.covers[self.cells :]
        taken = self.counts[self.cells :] / (bounds @ self.attribution(chances).sum(axis=0))
        rows = np.append(chances * np.maximum(1 - taken @ bounds, 0), taken * (bounds @ chances))
        return rows / rows.sum()


def regular_edges(threshold: float, below: int = 20) -> Floats:
    """Return `below` equal cells up to the threshold, and twice as many from there to TOP_Z."""
    steps = np.arange(2 * below + 1) / below
    return np.concatenate([threshold * steps[:below], threshold + (TOP_Z - threshold) / 2 * steps])


def tally(reports: Reports, alpha: float = 0.05, edges: Floats | None = None) -> Tally:
    """Count results into cells that end at `edges`, or as near to them as their rounding allows."""
    threshold = critical_z(alpha)
    values, kind = _on_reported_scale(reports)
    rounding = Rounding.of(values, kind)
    bounds = _bounds(reports, threshold)
    values, bounds, pile, pile_notes = read_piles(values, bounds, rounding, alpha)
    material = bounds[bounds[:, 2] > negligible(len(reports))]
    wanted = np.append(regular_edges(threshold) if edges is None else edges, material[:, :2])
    wanted = wanted[(wanted > 0) & (wanted < np.inf) & (np.abs(wanted - threshold) > _SAME_Z)]
    top = _top(values, rounding, material, threshold, pile)
    points = _cell_ends(np.append(wanted[wanted < top], min(top, TOP_Z)), rounding, alpha)
    counts = _count(values, points, rounding)
    inner = to_z(points, kind)
    if kind == "p":
        inner, counts = inner[::-1], counts[::-1]
    nearest = np.abs(inner - threshold).argmin()
    if abs(inner[nearest] - threshold) < _SAME_Z:
        inner[nearest] = threshold
    cell_edges = np.concatenate([[0], inner, [np.inf]])
    covers, bound_counts = _runs(bounds, cell_edges)
    counted = Tally(
        cell_edges,
        np.vstack([np.eye(len(counts)), covers]),
        np.append(counts, bound_counts),
        threshold,
        _notes(rounding, alpha, bounds, material[:, 0] - threshold) + pile_notes,
    )
    return _with_threshold_in_bound(counted, alpha) if len(bounds) else counted


def _on_reported_scale(reports: Reports) -> tuple[Floats, Kind]:
    """Return the plain numbers, sorted. Those converted from rounded ones are turned back."""
    values = reports.numbers[reports.relations == Relation.EQUAL]
    np.abs(values, out=values).sort()
    if reports.kind == "z" and (p := rounded_p_behind(values)) is not None:
        return p, "p"
    if reports.kind == "p" and (z := rounded_z_behind(values)) is not None:
        return z, "z"
    return values, reports.kind


def _bounds(reports: Reports, threshold: float) -> Floats:
    """Return the least z, the greatest z and the count of each distinct bound."""
    found = [np.empty((0, 3))]
    if not reports.relations.any():
        return found[0]
    for relation in (Relation.BELOW, Relation.ABOVE, Relation.NOT_SIGNIFICANT):
        numbers, counts = np.unique(reports.numbers[reports.relations == relation], return_counts=True)
        if relation == Relation.NOT_SIGNIFICANT:
            z, at_least = np.full(len(counts), threshold), np.zeros(len(counts), bool)
        else:
            z = to_z(numbers, reports.kind)
            at_least = (relation == Relation.ABOVE) ^ (numbers < 0) ^ (reports.kind == "p")
        low, high = np.where(at_least, z, 0), np.where(at_least, np.inf, z)
        # Whoever writes "p < .1" could not write "p < .05". This reading can only weaken the evidence.
        high = np.where(low < threshold - _SAME_Z, np.minimum(high, threshold), high)
        found.append(np.column_stack([low, high, counts]))
    return np.vstack(found)


def _top(values: Floats, rounding: Rounding, bounds: Floats, threshold: float, pile: float | None) -> float:
    """Return the z from which all results share one cell.

    A 0 does not show its decimals, and "<.01" may or may not rule out "<.001".
    """
    lows = bounds[bounds[:, 0] > threshold + _FAR_FROM_THRESHOLD, 0]
    top = float(lows.min(initial=np.inf))
    if rounding.kind == "p" and values.searchsorted(0, "right") > negligible(len(values)):
        top = min(top, float(to_z(rounding.reach_of_zero, "p")))
    if pile:
        top = min(top, float(to_z(pile * 1.01, "p")))
    return top


def _cell_ends(wanted: Floats, rounding: Rounding, alpha: float) -> Floats:
    """Return the sorted ends of the cells on the reported scale, with a cell for a rounded threshold."""
    threshold = from_z([critical_z(alpha)], rounding.kind)
    nominal = np.array([alpha]) if rounding.kind == "p" else threshold
    unit = rounding.unit_at(nominal)
    if unit[0] > 0:
        rounded = np.rint(nominal / unit) * unit
        threshold = np.maximum(rounded + unit * [-0.5, 0.5], unit / 2)
    points = np.unique(np.append(rounding.snap(from_z(wanted, rounding.kind)), threshold))
    return points[np.append(True, np.diff(points) > NOISE * points[1:])]


def _count(values: Floats, points: Floats, rounding: Rounding) -> Floats:
    """Count sorted values between points."""
    if not any(rounding.units):
        under = values.searchsorted(points, "right" if rounding.kind == "p" else "left").astype(float)
    else:
        under = count_under(values, points)
    return np.diff(under, prepend=0, append=len(values))


def _with_threshold_in_bound(counted: Tally, alpha: float) -> Tally:
    """Count a rounded "0.05" with "n.s.", if most results next to it are given so.

    Whoever writes "n.s." for 0.052 leaves that cell half empty, which would look like selection. Others keep
    0.05 for it, and only the sum of the two rows is the same for both.
    """
    cell = int(counted.edges.searchsorted(counted.threshold)) - 1
    if counted.cell_below[cell] in (0, 1):
        return counted
    for row in range(counted.cells, len(counted.counts)):
        run = counted.covers[row]
        if np.flatnonzero(run)[-1] != cell - 1:
            continue
        share = counted.counts[row] / counted.counts[(counted.covers <= run).all(axis=1)].sum()
        if share > 0.5:
            covers, counts = counted.covers.copy(), counted.counts.copy()
            # The row takes all of this cell, but only a share of its others.
            covers[row, cell] = 1 / share
            counts[row], counts[cell] = counts[row] + counts[cell], 0
            note = (
                f"Beside so many bounds, values that round to the {alpha:g} level count as non-significant."
            )
            return Tally(counted.edges, covers, counts, counted.edges[cell + 1], (*counted.notes, note))
    return counted


def _runs(bounds: Floats, edges: Floats) -> tuple[Floats, Floats]:
    """Return the distinct runs of whole cells that lie inside the bounds, and their counts."""
    cells = np.arange(len(edges) - 1)
    if not len(bounds):
        return np.empty((0, len(cells))), np.empty(0)
    low, high, counts = bounds.T
    stop = np.maximum(edges.searchsorted(high + _SAME_Z, "right") - 1, 1)
    start: NDArray[np.intp] = np.minimum(edges.searchsorted(low - _SAME_Z), stop - 1)
    runs, which = np.unique(np.column_stack([start, stop]), axis=0, return_inverse=True)
    covers = (runs[:, :1] <= cells) & (cells < runs[:, 1:])
    return covers.astype(float), np.bincount(which.ravel(), counts).astype(float)


def _notes(
    rounding: Rounding, alpha: float, bounds: Floats, common_from_threshold: Floats
) -> tuple[str, ...]:
    notes = []
    if unit := rounding.unit_at(np.array(alpha)):
        notes.append(
            f"The values were read as {rounding.kind}-values rounded to {unit:g} near the threshold."
        )
    if count := bounds[:, 2].sum():
        notes.append(f"Values given only as a bound were read as ranges: {count:,.0f} of them.")
    if (np.abs(common_from_threshold) < _SAME_Z).any():
        notes.append(
            f'"<{alpha:g}" was read as any significant value. If it means "but not below the next level", '
            "the bias is understated."
        )
    return tuple(notes)

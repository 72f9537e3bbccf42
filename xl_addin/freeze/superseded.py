"""Recomputing a recorded result, and telling a reviewer what later releases have changed in it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pubbias_core import __version__
from xl_addin.cells.values import Grid, Scalar
from xl_addin.freeze.agreement import FITTED, describe
from xl_addin.freeze.figures import Call, Figure, differing
from xl_addin.freeze.releases import PROSE, RELEASES, releases_after
from xl_addin.freeze.wording import first_few

_FIGURES_IN_FULL = 5
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


@dataclass(frozen=True)
class Change:
    """A recorded figure that this release would not give for the formula as it is written."""

    places: str
    cause: str
    figure: Figure
    as_written: Scalar
    """With today's defaults. Where the figure is superseded, `figure.new` has those of the record."""


@dataclass(frozen=True)
class Recomputed:
    mismatches: list[Figure]
    superseded: list[Change]
    by_old_default: list[Change]
    """Figures that recompute only once the earlier defaults are typed in."""


def recompute(written: Call, recorded: Scalar | Grid, version: str, places: str) -> Recomputed:
    """Compare a result with its record, allowing for what has changed since the release that froze it."""
    releases, meant, words = releases_after(version), written, []
    for default in (default for release in releases for default in release.defaults):
        if default.applies_to(meant):
            meant = default.typed_into(meant)
            words.append(f'{default.argument} = "{default.word}"')
    may_grow = version != __version__
    figures = list(differing(meant, recorded, may_grow=may_grow))
    today = {f.position: f for f in (differing(written, recorded, may_grow=may_grow) if words else figures)}
    methods = [(release.version, method) for release in releases for method in release.methods]
    mismatches, superseded, resized = [], [], today.get(None)
    for figure in figures:
        other = today.pop(figure.position, resized)
        as_written = other.new if other else figure.old
        causes = (f"Since {since}, {m.change}" for since, m in methods if m.supersedes(figure, written))
        if cause := next(causes, None):
            superseded.append(Change(places, cause, figure, as_written))
        else:
            mismatches.append(figure)
    cause = f"Recomputed with {' and '.join(words)}"
    by_old_default = [Change(places, cause, figure, figure.new) for figure in today.values()]
    return Recomputed(mismatches, superseded, by_old_default)


def listing(changes: Iterable[Change], *, in_full: bool) -> Iterator[str]:
    """Yield lines that set old beside new, under each cause. A long column is cut to its largest change."""
    causes: dict[str, dict[tuple[Call, str], list[Change]]] = defaultdict(lambda: defaultdict(list))
    for change in changes:
        causes[change.cause][change.figure.call, change.figure.output].append(change)
    # Changed words come after changed numbers.
    for cause, columns in sorted(causes.items(), key=lambda entry: all(o in PROSE for _, o in entry[1])):
        places: dict[str, list[str]] = defaultdict(list)
        for column in columns.values():
            for line in _lines(column, in_full):
                places[line].append(column[0].places)
        yield f"{cause}:"
        for line, where in places.items():
            yield f"- {first_few(where, len(where) if in_full else 3)}: {line}"


def upgrade_advice(functions: set[str]) -> Iterator[str]:
    """Yield what to know before recalculating a workbook whose saved results of these functions differ."""
    for release in RELEASES:
        words = dict.fromkeys(
            f'"{default.word}" as {default.argument}'
            for default in release.defaults
            if functions & {*default.functions}
        )
        if words or any(functions & {*method.functions} for method in release.methods):
            keep = f" To keep an earlier estimate, type {' and '.join(words)} where these are blank."
            yield (
                f"Defaults and methods changed in pubbias {release.version}. If an earlier release saved "
                "these values, recalculating changes the results, so check the labels and any text that "
                f"quotes them.{keep if words else ''}"
            )


def _lines(column: Sequence[Change], in_full: bool) -> Iterator[str]:
    first = column[0].figure
    name = f"{first.call.function} {first.output}".strip()
    if first.output in PROSE:
        rows: dict[str, list[str]] = defaultdict(list)
        for change in column:
            rows[_reworded(change.figure)].append(_within(change.figure))
        yield from (f"{name}{_in(first_few(where, 3))} {text}" for text, where in rows.items())
    elif in_full or len(column) <= _FIGURES_IN_FULL:
        yield from (f"{name}{_in(_within(change.figure))} {_old_and_new(change)}" for change in column)
    else:
        largest = max(column, key=lambda change: _distance(change.figure))
        which = f"{len(column):,} figures (--all lists them). The furthest off{_in(_within(largest.figure))}"
        yield f"{name}, {which} {_old_and_new(largest)}"


def _old_and_new(change: Change) -> str:
    figure = change.figure
    today = (
        ""
        if FITTED.accepts(figure.new, change.as_written)
        else f" ({_short(change.as_written)} with today's defaults)"
    )
    return f"was {_short(figure.old)}, now {_short(figure.new)}{today}."


def _reworded(figure: Figure) -> str:
    if not (isinstance(figure.old, str) and isinstance(figure.new, str)):
        return f"was {_short(figure.old)}, now {_short(figure.new)}."
    old, new = (_SENTENCE_END.split(text) if text else [] for text in (figure.old, figure.new))
    if {*old} < {*new}:
        return f'now adds "{" ".join(sentence for sentence in new if sentence not in old)}"'
    return f"was {_short(figure.old)}, now {_short(figure.new)}"


def _within(figure: Figure) -> str:
    """Say where a figure lies in an array, unless its output says so."""
    result = figure.call.result
    if figure.position is None or not isinstance(result, list) or figure.call.output == "table":
        return ""
    row, column = figure.position
    if label := figure.row.get("method"):
        return f'"{label}"'
    return f"row {row + 1}" if figure.row or len(result[0]) == 1 else f"row {row + 1}, column {column + 1}"


def _in(where: str) -> str:
    return f" in {where}" if where else ""


def _distance(figure: Figure) -> float:
    old, new = figure.old, figure.new
    return abs(old - new) if type(old) is float and type(new) is float else float("inf")


def _short(value: Scalar) -> str:
    if type(value) is float:
        return f"{value:.6g}"
    return f'"{value}"' if value and isinstance(value, str) else describe(value)

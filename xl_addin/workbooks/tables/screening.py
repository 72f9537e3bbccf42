"""Deciding which rows with numbers are studies. Every row that is left out is named in a note."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from pubbias_core.checks import Flags, Floats
from pubbias_core.effect_sizes import EffectSizes
from pubbias_core.errors import InputError
from pubbias_core.pooling import pool
from pubbias_core.studies import Studies
from xl_addin.cells.vocabulary import compact
from xl_addin.workbooks.tables.columns import Header
from xl_addin.workbooks.tables.options import ReadOptions
from xl_addin.workbooks.tables.outcomes import Line, Outcome
from xl_addin.workbooks.tables.sources import Source
from xl_addin.workbooks.tables.values import ReadNumbers

# As a share of a standard error.
_ROUNDING = 0.05
_INCLUSION = re.compile(r"(in|ex)cluded?(yn|yesno|(in|from)\w+)?")


def listing(remark: str, lines: Sequence[Line]) -> tuple[str, ...]:
    """Return a note that names every line after `remark`, or no note."""
    ordered = sorted(lines, key=lambda line: line.number)
    named = "; ".join(f"row {line.number} ({line.label[:40]})".removesuffix(" ()") for line in ordered)
    return (f"{remark}: {named}.",) if named else ()


def refuse_unread_inclusion(place: str, header: Header, lines: Sequence[Line]) -> None:
    """Refuse to pool every row while a column such as "Include" marks only some."""
    for column in header.columns:
        if _INCLUSION.fullmatch(compact(column.header)) and not column.given:
            marks = {column.text(line.cells).casefold() for line in lines}
            if len(marks) > 1:
                raise InputError(
                    f"{place}: {column} seems to mark the studies to use. Choose them with --column "
                    f"subgroup={column.letter} --subgroup MARK, or use all with --column "
                    f"ignore={column.letter}."
                )


def screen(
    place: str, source: Source, lines: list[Line], outcome: Outcome, options: ReadOptions
) -> tuple[Flags, tuple[str, ...]]:
    """Return which lines to analyse, and notes on the others. A value that cannot be read is an error."""
    values, keep = source.values, np.ones(len(lines), bool)
    for position, (message, missing) in sorted(values.faults.items()):
        if not (missing and options.skip_incomplete):
            raise InputError(f"{place}, row {lines[position].number}: {message}")
        keep[position] = False
    notes = listing("Left out for missing values", list(compress(lines, ~keep)))
    if outcome.revman:
        unusable = keep & _not_estimable(values)
        notes += listing("Left out, as RevMan could not estimate them", list(compress(lines, unusable)))
        keep &= ~unusable
    totals = _sum_rows(values, lines, keep) if not outcome.revman else np.zeros(len(lines), bool)
    keep &= ~totals
    if not keep.any():
        raise InputError(" ".join((f"{place}: no row holds a study.", *notes)))
    column = next(iter(values.layout.columns.values()))
    if (
        source.scale.measure == "RD"
        and column.meaning.percent
        and "%" not in column.text(lines[keep.argmax()].cells)
    ):
        raise InputError(f'{place}: {column} is in percent. Give proportions, under a header without "%".')
    skipped = [*outcome.skipped, *compress(lines, totals)]
    return keep, listing("Skipped as totals, headings, notes or rows without data", skipped) + notes


def _not_estimable(values: ReadNumbers) -> Flags:
    """RevMan writes 0 for a size or spread that it was not given."""
    needed = [
        column for role, column in values.numbers.items() if role.startswith(("n_", "sd_", "se", "variance"))
    ]
    if needed:
        return (np.array(needed) == 0).any(axis=0)
    return (np.array(list(values.numbers.values())) == 0).all(axis=0)


def _sum_rows(values: ReadNumbers, lines: list[Line], keep: Flags) -> Flags:
    """Find the totals that no known word marks: counts that sum the rows above or since the last total."""
    counted = [column for role, column in values.numbers.items() if role.startswith(("events", "n"))]
    totals = np.zeros(len(lines), bool)
    if not counted:
        return totals
    rows = list(map(tuple, np.array(counted).T.tolist()))
    named = any(line.label for line in lines)
    whole = part = (0.0,) * len(counted)
    count, since = 0, 0
    for position in np.flatnonzero(keep).tolist():
        row, unnamed = rows[position], named and not lines[position].label
        # Sample sizes alone add up by chance, and so may the counts of two trials.
        enough = 2 if unnamed else 3 if len(counted) == 4 else len(lines)
        if (row == whole and count >= enough) or (row == part and since >= enough):
            totals[position], part, since = True, (0.0,) * len(counted), 0
        else:
            whole, part = tuple(map(float.__add__, whole, row)), tuple(map(float.__add__, part, row))
            count, since = count + 1, since + 1
    return totals


def refuse_pooled_row(place: str, lines: list[Line], sizes: EffectSizes) -> None:
    """Refuse a pooled result among the studies, where no known word or sum marks it as one."""
    kept = list(compress(lines, sizes.included))
    effects, errors = sizes.effects[sizes.included], sizes.std_errors[sizes.included]
    unnamed = next((row for row, line in enumerate(kept) if not line.label), 0)
    if unnamed >= 2:
        central = effects[:unnamed].min() <= effects[unnamed] <= effects[:unnamed].max()
        # Further up, a name may just be merged down over a study's second row.
        is_last = unnamed == len(kept) - 1
        precise = errors[unnamed] < (np.median if is_last else np.min)(errors[:unnamed])
        if (central and precise) or _pools(effects[: unnamed + 1], errors[: unnamed + 1]):
            raise InputError(
                f"{place}, row {kept[unnamed].number}: this {'last row' if is_last else 'row'} has no "
                "study name, and may be the pooled result. Name it or delete it."
            )
    undated = [row for row, line in enumerate(kept) if line.label and not any(map(str.isdigit, line.label))]
    # A first subtotal pools all above it. At the foot there may be a common and a random-effects result.
    for row in undated[:1] + [row for row in undated[-2:] if row >= len(kept) - 2]:
        if row >= 3 and _pools(effects[: row + 1], errors[: row + 1]):
            raise InputError(
                f'{place}, row {kept[row].number}: "{kept[row].label}" equals the pooled result of the '
                "rows above. Delete it; or, if it is a study, add its year to its name."
            )


def _pools(effects: Floats, errors: Floats) -> bool:
    """Tell whether the last row is the pool of the others, to within rounding."""
    others = Studies(effects[:-1], errors[:-1])
    return any(
        abs(effects[-1] - pooled.estimate) < 2 * _ROUNDING * pooled.std_error
        and abs(errors[-1] / pooled.std_error - 1) < _ROUNDING
        for pooled in (pool(others, method=method) for method in ("common", "DL", "REML"))
    )

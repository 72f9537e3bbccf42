"""Refusing the tables that are kept for network analyses, whose rows would pool to a plausible number."""

from collections import defaultdict
from collections.abc import Sequence

from pubbias_core.errors import InputError
from xl_addin.cells.vocabulary import arm_words, compact, side
from xl_addin.workbooks.tables.columns import Header, TableColumn
from xl_addin.workbooks.tables.files import Row
from xl_addin.workbooks.tables.numbers import is_words
from xl_addin.workbooks.tables.outcomes import Line

_TREATMENT = ("treatment", "treatmentname", "treat", "trt", "arm", "armname", "intervention", "drug")
_PAIRS = (
    (_TREATMENT, ("comparator", "control")),
    *(((f"{stem}1",), (f"{stem}2",)) for stem in ("treat", "treatment", "trt", "t", "arm")),
)
_NETWORK = "For a network of treatments, use COPAS_NETWORK or `pubbias template network`."


def refuse_row_per_arm(header: Header, *, has_two_arms: bool) -> None:
    """Refuse a table in which most studies take several rows, one for each treatment.

    `has_two_arms` says that each row seems to hold both arms, as when doses share a control arm.
    """
    arm, study = _column(header, (*_TREATMENT, "group")), header.first("study")
    if arm is None or study is None or _pair(header):
        return
    arms = _arms_by_study(header.sheet.rows[header.row + 1 :], study, arm)
    several = [names for names in arms if len(names) > 1]
    has_control = any(side(arm_words(name)) == "c" for names in several for name in names)
    # Without a control among them, groups are more often men and women than arms.
    likely = has_control or not (has_two_arms or compact(arm.header) == "group")
    if likely and 2 * len(several) > len(arms):
        raise InputError(
            f"{header.sheet.place}, row {header.row + 1}: the table has a row for each arm, named in {arm}, "
            "but needs a row for each study. Put the two arms side by side, as in events_t, n_t, events_c, "
            f"n_c. {_NETWORK} If each row is already a comparison, give --column ignore={arm.letter}."
        )


def refuse_mixed_comparisons(place: str, header: Header, lines: Sequence[Line]) -> None:
    """Refuse rows in which one treatment stands on both sides, since their effects have no common sign."""
    if (pair := _pair(header)) is None:
        return
    first, second = pair
    compared = [line for line in lines if compact(first.text(line.cells)) != compact(second.text(line.cells))]
    treated = {compact(first.text(line.cells)): line for line in reversed(compared)}
    for line in compared:
        name = second.text(line.cells)
        # Numbers under "Control" are more often sample sizes than codes.
        is_name = is_words(name) or (name.isdigit() and compact(second.header) != "control")
        if is_name and (other := treated.get(compact(name))):
            raise InputError(
                f'{place}, row {line.number}: "{name}" is the comparator here but the treatment in row '
                f"{other.number}, so the rows are not one comparison. {_NETWORK} To pool them as they "
                f"stand, give --column ignore={second.letter}."
            )


def _column(header: Header, names: Sequence[str]) -> TableColumn | None:
    """Return a column of names, unless the user gave it a role. Counts such as 8/25 are no names."""
    found = (c for name in names for c in header.columns if compact(c.header) == name)
    return next((column for column in found if not column.given and column.shape is None), None)


def _pair(header: Header) -> tuple[TableColumn, TableColumn] | None:
    for treatments, comparators in _PAIRS:
        first, second = _column(header, treatments), _column(header, comparators)
        if first and second:
            return first, second
    return None


def _arms_by_study(rows: Sequence[Row], study: TableColumn, arm: TableColumn) -> list[set[str]]:
    arms, name = defaultdict(set), ""
    for row in rows:
        # A study's name may stand only in its first row.
        name = study.text(row) or name
        if treatment := arm.text(row):
            arms[name].add(treatment.casefold())
    return list(arms.values())

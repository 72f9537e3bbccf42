"""Finding the column of p- or z-values among the first rows of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from pubbias_core.checks import fold
from pubbias_core.errors import InputError
from pubbias_core.zvalues.reports import Relation, parse_report
from pubbias_core.zvalues.scales import Kind
from xl_addin.cells.coercion import is_blank
from xl_addin.cells.reported import is_one_sided, kind_named, names_values
from xl_addin.cells.vocabulary import compact
from xl_addin.workbooks.tables.files import Row

SIGNS = frozenset(("<", ">", "=", "<=", ">=", "≤", "≥"))
_SIGN_HEADER = re.compile(r"(p|reported)?(sign|comp|comparison|relation|(?P<certain>operator|inequality))")
_STATISTIC_HEADER = re.compile(r"(test)?(value|stat\w*)|[tfr]|chi\w*")


@dataclass(frozen=True)
class ValueLayout:
    """Where the values are. Rows and columns count from 0."""

    first_row: int
    column: int
    group: int | None
    name: str | None
    """The header of the values, if they have one."""
    width: int
    """A row with a cell beyond this has slipped."""
    signed: bool
    """Whether the column to the left of the values holds their signs, as in statcheck's exports."""

    @property
    def kind(self) -> Kind | None:
        """The kind that the header names."""
        return kind_named(self.name)


def find_layout(head: Sequence[Row], column: str | None, by: str | None) -> ValueLayout:
    """Return the layout of a table that starts with `head`. `column` and `by` are names or numbers."""
    filled = [index for index, row in enumerate(head) if _filled(row)]
    if not filled:
        raise InputError("there are no values.")
    at = _header_row(head, filled, column)
    header = [] if at is None else head[at]
    names = {place: str(header[place]).strip() for place in _filled(header)}
    first_row = 0 if at is None else at + 1
    used = {place for row in head[first_row:] for place in _filled(row)}
    chosen = _choose(names, used) if column is None else _locate(column, names, used)
    group = None if by is None else _locate(by, names, used)
    width = len(header) if len(names) > 1 or chosen in names else len(head[filled[-1]])
    signed = _is_signed(head[first_row:], names, chosen)
    return ValueLayout(first_row, chosen, group, names.get(chosen), max(width, chosen + 1), signed)


def _is_signed(rows: Sequence[Row], names: dict[int, str], chosen: int) -> bool:
    """Tell whether signs stand just left of the values. Elsewhere, they must plainly be another column's."""
    columns: dict[int, list[str]] = {place: [] for place in names}
    for row in rows:
        for place in _filled(row):
            columns.setdefault(place, []).append(str(row[place]).strip())
    left = columns.get(chosen - 1, [])
    named = _SIGN_HEADER.fullmatch(compact(names.get(chosen - 1, "")))
    # The header counts too, since a column that is blank for exact values may show no sign near the top.
    if named and (named["certain"] or _sign_margin(left) > 0 or all(map(_says_nothing, left))):
        return True
    # With "<" or ">" in every row, it may give each effect's direction.
    if _sign_margin(left) > 0 and not (len(left) == sum(map(any, rows)) and {*left} == {"<", ">"}):
        return True
    for place, cells in columns.items():
        following = names.get(place + 1, "")
        before_statistic = place != chosen + 1 and _STATISTIC_HEADER.fullmatch(compact(following))
        claimed = place != chosen - 1 and (kind_named(following) or before_statistic)
        if place != chosen and _sign_margin(cells) > 0 and not claimed:
            raise InputError(
                f'column {names.get(place, place + 1)} holds signs such as "<". If they belong to the '
                'values, put it just to their left, under the header "sign". If not, delete it.'
            )
    return False


def _sign_margin(cells: list[str]) -> int:
    """Return how many more cells are signs than something else."""
    return sum(1 if cell in SIGNS else -1 for cell in cells if not _says_nothing(cell))


def _says_nothing(cell: str) -> bool:
    return compact(cell) in ("ns", "na")


def _filled(row: Row) -> list[int]:
    return [place for place, cell in enumerate(row) if not is_blank(cell)]


def _reporting(row: Row) -> set[int]:
    return {
        place
        for place, cell in enumerate(row)
        if type(cell) is float or (isinstance(cell, str) and parse_report(cell))
    }


def _header_row(head: Sequence[Row], filled: list[int], column: str | None) -> int | None:
    """Return the row that names the values or, failing that, the last row of names above the data."""
    # A title may hold a number, but data have one above another.
    pairs = pairwise(filled)
    data = next(
        (this for this, after in pairs if _reporting(head[this]) & _reporting(head[after])), len(head)
    )
    above = [index for index in reversed(filled) if index <= data]

    def is_wanted(cell: object) -> bool:
        return names_values(cell) and (fold(str(cell)) == fold(column) if column else bool(kind_named(cell)))

    def is_names(index: int) -> bool:
        return all(names_values(head[index][place]) for place in _filled(head[index]))

    at = next((index for index in above if any(map(is_wanted, head[index]))), None)
    if at is None:
        # Below a result, text is a mistyped result and no header.
        first = next((index for index in filled if any(map(_is_result, head[index]))), len(head))
        at = next((index for index in above if index < first and is_names(index)), None)
    # Of a repeated header take the first, so that no row between them is lost.
    return None if at is None else list(head).index(head[at])


def _is_result(cell: object) -> bool:
    """A whole number, such as a year, may be part of a title."""
    report = parse_report(str(cell))
    return report is not None and (report.relation != Relation.EQUAL or not report.number.is_integer())


def _choose(names: dict[int, str], used: set[int]) -> int:
    named = [place for place, name in names.items() if kind_named(name)]
    named = [place for place in named if not is_one_sided(names[place])] or named
    candidates = named or used | {*names}
    if len(candidates) != 1:
        raise InputError(f"say with --column which column holds the p- or z-values. {_listing(names, used)}")
    return min(candidates)


def _locate(wanted: str, names: dict[int, str], used: set[int]) -> int:
    found = [place for place, name in names.items() if name == wanted]
    found = found or [place for place, name in names.items() if fold(name) == fold(wanted)]
    if len(found) > 1:
        numbers = " and ".join(str(place + 1) for place in found)
        raise InputError(f'columns {numbers} are each called "{wanted}". Give the number of one.')
    if found:
        return found[0]
    if wanted.isdecimal() and int(wanted) - 1 in used | {*names}:
        return int(wanted) - 1
    raise InputError(f'there is no column "{wanted}". {_listing(names, used)}')


def _listing(names: dict[int, str], used: set[int]) -> str:
    columns = (names.get(place, str(place + 1)) for place in sorted(used | {*names}))
    return f"The columns are: {', '.join(columns)}."

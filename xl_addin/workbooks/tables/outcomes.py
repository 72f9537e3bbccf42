"""The rows of one meta-analysis in a table, and choosing among outcomes and subgroups."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pubbias_core.errors import InputError
from xl_addin.cells.coercion import is_blank
from xl_addin.cells.vocabulary import compact
from xl_addin.workbooks.tables.columns import Header, TableColumn
from xl_addin.workbooks.tables.files import Row


@dataclass(frozen=True)
class Line:
    """A row of the sheet, numbered as Excel would."""

    number: int
    cells: Row
    label: str
    subgroup: str = ""
    subgroup_only: bool = False
    """RevMan keeps it out of the overall result."""


@dataclass
class Outcome:
    """The rows of one meta-analysis."""

    number: str
    name: str
    label: TableColumn | None
    """The column that names the studies."""
    lines: list[Line] = field(default_factory=list)
    skipped: list[Line] = field(default_factory=list)
    """Totals, headings, footnotes and rows without data."""
    measure: str = ""
    """As the file states it."""
    revman: bool = False
    headed: bool = False
    """Whether its subgroups come from heading rows, which might instead be outcomes."""

    def __str__(self) -> str:
        return f'{self.number} "{self.name}"'


def filled_rows(header: Header) -> Iterator[tuple[int, Row]]:
    for number, row in enumerate(header.sheet.rows[header.row + 1 :], header.row + 2):
        if not all(map(is_blank, row)):
            yield number, row


def text_in(column: TableColumn | None, row: Row) -> str:
    return column.text(row) if column else ""


def choose_outcome(place: str, outcomes: list[Outcome], wanted: str | None) -> Outcome:
    """Return the outcome with a number, a name or a part of a name."""
    found = outcomes
    if wanted is not None:
        word = compact(wanted)
        found = (
            [outcome for outcome in outcomes if outcome.name == wanted]
            or [outcome for outcome in outcomes if outcome.number == wanted.strip()]
            or [outcome for outcome in outcomes if compact(outcome.name) == word]
            or [
                outcome
                for outcome in outcomes
                if word and not word.isdigit() and word in compact(outcome.name)
            ]
        )
    if len(found) == 1:
        return found[0]
    listed = "".join(f"\n  {outcome} ({len(outcome.lines)} rows)" for outcome in found or outcomes)
    cause = f"there are {len(found)} outcomes" if found else f'there is no outcome "{wanted}"'
    raise InputError(f"{place}: {cause}. Choose one with --outcome, by its number or name:{listed}")


def choose_lines(place: str, outcome: Outcome, subgroup: str | None) -> list[Line]:
    """Return the rows of one subgroup, or of all where pooling them is meant."""
    names = dict.fromkeys(line.subgroup for line in outcome.lines if line.subgroup)
    advice = "Choose with --subgroup: " + "".join(f'"{name}", ' for name in names) + "or all."
    if subgroup is not None:
        found = [name for name in names if compact(name) == compact(subgroup)]
        if not found and compact(subgroup) == "all":
            return outcome.lines
        found = found or [name for name in names if compact(subgroup) in compact(name)]
        if len(set(map(compact, found))) != 1:
            raise InputError(
                f'{place}: --subgroup "{subgroup}" names no one subgroup. {advice if names else ""}'.strip()
            )
        return [line for line in outcome.lines if line.subgroup in found]
    lines = [line for line in outcome.lines if not line.subgroup_only]
    if not lines and len(names) > 1:
        raise InputError(f"{place}: the review does not pool this outcome's subgroups. {advice}")
    groups: dict[str, str] = {}
    for line in lines if outcome.headed else ():
        if line.label and groups.setdefault(line.label, line.subgroup) != line.subgroup:
            raise InputError(
                f'{place}, row {line.number}: "{line.label}" is also under another heading, '
                "so the headings may be "
                f"different outcomes. {advice}"
            )
    return lines or outcome.lines

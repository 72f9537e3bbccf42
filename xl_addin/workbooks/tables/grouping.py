"""Sorting the rows of a table into outcomes, and setting aside those that are no studies."""

import re

from pubbias_core.errors import InputError
from xl_addin.cells.coercion import is_blank
from xl_addin.cells.vocabulary import compact
from xl_addin.cells.words import AVERAGES, MODELS, TOTALS
from xl_addin.workbooks.tables.columns import Header, TableColumn, as_text
from xl_addin.workbooks.tables.files import Row
from xl_addin.workbooks.tables.layouts import Layout
from xl_addin.workbooks.tables.numbers import is_missing, is_words
from xl_addin.workbooks.tables.outcomes import Line, Outcome, filled_rows, text_in
from xl_addin.workbooks.tables.revman5 import is_revman5, revman5_outcomes

_SUMMARY = re.compile(
    r"\W*(?:(?:i-v|m-h|d\+l|iv|dl|mh|peto|grand) )?"
    r"(?:.*\bsub-?totals?(?=\W*$| \()|subgroup, \w+|heterogeneity|tests? (?:for|of)"
    rf"|{'|'.join(TOTALS + MODELS).replace(' ', '[- ]+')}|prediction interval|meta-analysis"
    rf"|(?:{'|'.join(AVERAGES)}|combined|all|random|fixed|common|[rf]e|reml)"
    r"(?=\W*$| \(| (?:effect|estimate|result|[orh]r\b|rd\b|s?md\b)))(?![\w'-])(?! et al)",
    re.IGNORECASE,
)
# TOTAL 2015 and Overall 1988 are trials.
_YEAR = re.compile(r"(?<![=\d.,])(?<!= )(?:19|20)\d\d[a-z]?(?![\d.,]\d| (?:patients|participants))")
_FOOTNOTE = re.compile(r"^\W|[:=]|^(?:notes?|sources?|abbreviations?)\b|(?:\S+ ){5}", re.IGNORECASE)
_OUTCOME_HEADING = re.compile(r"\W*(?:(?:primary|secondary) )?(?:outcome|endpoint|analysis)\b", re.IGNORECASE)


def split_outcomes(header: Header, layouts: list[Layout]) -> list[Outcome]:
    """Return the outcomes that have studies, in the order of the file."""
    outcomes = revman5_outcomes(header) if is_revman5(header) else _Sorter(header, layouts).run()
    if not (outcomes := [outcome for outcome in outcomes if outcome.lines]):
        raise InputError(
            f"{header.sheet.place}: there are no studies under the header in row {header.row + 1}."
        )
    return outcomes


class _Sorter:
    """Walks down a table, keeping track of the outcome and the heading that it is under."""

    def __init__(self, header: Header, layouts: list[Layout]) -> None:
        self.header = header
        self.data = list({c.index: c for layout in layouts for c in layout.columns.values()}.values())
        self.label = _label_column(header, self.data)
        self.optional = {role: header.first(role) for role in ("year", "subgroup", "measure")}
        self.applicability = header.named("applicability")
        self.revman_keys = [c for c in map(header.named, ("analysisgroup", "analysisnumber")) if c]
        self.names = {c: "" for c in (header.first("comparison"), header.first("outcome")) if c}
        self.outcomes: dict[str, Outcome] = {}
        self.unplaced: list[Line] = []
        self.block, self.heading = _title(header), ""
        self.last: Outcome | None = None
        self.after_header = False

    def run(self) -> list[Outcome]:
        rows = self.header.sheet.rows
        titles, headings = (self._signature(rows[max(0, self.header.row - up)]) for up in (0, 1))
        for number, row in filled_rows(self.header):
            cells, name = [column.cell(row) for column in self.data], text_in(self.label, row)
            line = Line(number, row, name or next(filter(None, map(as_text, row))))
            worded = all(is_words(cell) or is_missing(cell) for cell in cells)
            if worded and self._signature(row) == titles:
                self._header_again(number)
            elif _is_summary(line.label) and not _YEAR.fullmatch(text_in(self.optional["year"], row)):
                self.unplaced.append(line)
            elif worded and all(map(is_missing, cells)):
                self._set_aside(line, is_heading=all(map(is_blank, cells)))
            elif not (worded and self._signature(row) == headings):
                self._add(number, row, name)
        if self.last:
            self.last.skipped += self.unplaced
        for outcome in self.outcomes.values():
            _trim_prose(outcome, self.data)
        return list(self.outcomes.values())

    def _signature(self, row: Row) -> list[str]:
        return [compact(column.text(row)) for column in self.data]

    def _header_again(self, number: int) -> None:
        """Under a title it starts another table; alone, it may just follow a page break."""
        above = self.last.lines[-1] if self.last else None
        if above and above.number == number - 1 and any(is_words(c.cell(above.cells)) for c in self.data):
            raise InputError(
                f"{self.header.sheet.place}, row {above.number}: a second table starts here, with other "
                "headings. Give it a sheet or file of its own."
            )
        titled = (
            self.unplaced
            and self.unplaced[-1].label == self.heading
            and self.unplaced[-1].number >= number - 3
        )
        if titled and "continued" not in self.heading.lower():
            self.block, self.heading = self.heading, ""
        self.after_header = True

    def _set_aside(self, line: Line, *, is_heading: bool) -> None:
        self.unplaced.append(line)
        self._carry_names(line.cells)
        if is_heading and _OUTCOME_HEADING.match(line.label):
            self.block, self.heading = line.label, ""
        elif is_heading:
            self.heading = line.label

    def _carry_names(self, row: Row) -> None:
        """A name given once, or merged downwards, covers the rows below it."""
        for column, name in self.names.items():
            self.names[column] = column.text(row) or name

    def _add(self, number: int, row: Row, name: str) -> None:
        if self.optional["year"] and name and not self.revman_keys and not _YEAR.search(name):
            name = f"{name} {text_in(self.optional['year'], row)}".strip()
        outcome = self._outcome(row)
        if self.after_header and name and any(line.label == name for line in outcome.lines):
            self.block = f"Table from row {number}"
            outcome = self._outcome(row)
        only = compact(text_in(self.applicability, row)) == "subgrouponly"
        column = self.optional["subgroup"]
        outcome.lines.append(Line(number, row, name, column.text(row) if column else self.heading, only))
        outcome.headed = outcome.headed or (bool(self.heading) and not column)
        outcome.skipped += self.unplaced
        if (stated := text_in(self.optional["measure"], row)) and stated not in outcome.measure.split("\n"):
            outcome.measure = f"{outcome.measure}\n{stated}".strip()
        self.last, self.unplaced, self.after_header = outcome, [], False

    def _outcome(self, row: Row) -> Outcome:
        self._carry_names(row)
        title = ": ".join(filter(None, self.names.values())) if self.names else self.block
        number = ".".join(column.text(row) for column in self.revman_keys)
        if (key := number or title.casefold()) not in self.outcomes:
            number = number or str(len(self.outcomes) + 1)
            self.outcomes[key] = Outcome(number, title, self.label, revman=bool(self.revman_keys))
        return self.outcomes[key]


def _title(header: Header) -> str:
    """Return a heading just above the header, which names the first of several stacked tables."""
    for row in reversed(header.sheet.rows[max(0, header.row - 2) : header.row]):
        if len(texts := [text for text in map(as_text, row) if text]) == 1:
            return texts[0]
    return ""


def _is_summary(label: str) -> bool:
    return _SUMMARY.match(label) is not None and not _YEAR.search(label)


def _label_column(header: Header, data: list[TableColumn]) -> TableColumn | None:
    """Prefer a column that holds names to one that numbers the studies."""
    sample = header.sheet.rows[header.row + 1 : header.row + 21]
    named = sorted(
        (c for c in header.columns if c.meaning.role == "study"), key=lambda c: (not c.given, c.meaning.rank)
    )
    start = min((column.index for column in data), default=0)
    others = [column for column in header.columns if column.meaning.role is None and column.index < start]
    for column in named + others:
        if column.given or 2 * sum(is_words(column.cell(row)) for row in sample) > sum(map(any, sample)):
            return column
    return next(iter(named), None)


def _trim_prose(outcome: Outcome, data: list[TableColumn]) -> None:
    """Set aside a row of units above the studies and footnotes below. Words in between are an error."""
    for end in (0, -1):
        while data and outcome.lines:
            cells, label = (
                [column.cell(outcome.lines[end].cells) for column in data],
                outcome.lines[end].label,
            )
            like_a_study = label and not _FOOTNOTE.search(label) and not any(map(is_blank, cells))
            if not all(is_missing(cell) or is_words(cell) for cell in cells) or (
                like_a_study and not _is_units(cells, end)
            ):
                break
            line = outcome.lines.pop(end)
            outcome.skipped.append(
                Line(line.number, line.cells, next(filter(None, map(as_text, line.cells))))
            )


def _is_units(cells: list[object], position: int) -> bool:
    return position == 0 and not any(re.search(r"\d(?![\d ]*%)", as_text(cell)) for cell in cells)

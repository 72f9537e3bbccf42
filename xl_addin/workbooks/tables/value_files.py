"""Reading a file of p- or z-values. Its rows are streamed, so that millions of them fit in memory."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from pubbias_core.checks import fold
from pubbias_core.errors import InputError, RangeError
from pubbias_core.zvalues.reports import (
    MAX_VALUES,
    MIN_VALUES,
    Relation,
    Report,
    Reports,
    parse_report,
    unreadable,
)
from xl_addin.cells.coercion import is_blank
from xl_addin.cells.reported import check_header
from xl_addin.cells.values import CellError
from xl_addin.cells.words import AVERAGES, NO_VALUE, SUMS
from xl_addin.workbooks.tables.files import (
    Row,
    decode,
    find_delimiter,
    is_workbook,
    read_content,
    read_sheets,
    text_rows,
)
from xl_addin.workbooks.tables.value_layout import SIGNS, ValueLayout, find_layout

MAX_GROUPS = 10_000
MAX_FILE_BYTES = 1_000_000_000

_HEAD_CHARACTERS = 20_000
_HEAD_ROWS = 200
_BATCH_ROWS = 500  # small enough to be freed before the garbage collector looks at them
_MAX_SPELLINGS = 50_000


@dataclass(frozen=True, eq=False)
class ValueFile:
    """The results in a file."""

    name: str | None
    """The header of their column."""
    reports: Reports
    notes: tuple[str, ...]
    labels: Sequence[str]
    group_of: NDArray[np.uint16]

    def groups(self) -> Iterator[tuple[str, int, Reports | None]]:
        """Yield each group's label, size and results, in the file's order. Too small a group has None."""
        order = np.argsort(self.group_of, kind="stable").astype(np.int32)
        starts = self.group_of[order].searchsorted(np.arange(1, len(self.labels), dtype=np.uint16))
        whole = self.reports
        for label, members in zip(self.labels, np.split(order, starts), strict=False):
            if len(members) >= MIN_VALUES:
                yield (
                    label,
                    len(members),
                    Reports(whole.numbers[members], whole.relations[members], whole.kind),
                )
            elif len(members):
                yield label, len(members), None


def read_value_file(
    path: Path,
    column: str | None = None,
    by: str | None = None,
    kind: str | None = None,
    sheet: str | None = None,
) -> ValueFile:
    """Read a CSV, TSV or Excel file. Messages name the file and the row."""
    place, rows = _open(path, sheet, column)
    try:
        head = list(islice(rows, _HEAD_ROWS))
        layout = find_layout(head, column, by)
        check_header(layout.name, kind)
        collector = _Collector(layout, head)
        data = chain(head[layout.first_row :], rows)
        while batch := list(islice(data, _BATCH_ROWS)):
            collector.add(batch)
        return collector.finish(kind)
    except InputError as error:
        message = str(error)
        raise type(error)(f"{place}{',' if message.startswith('row') else ':'} {message}") from error


def _open(path: Path, sheet: str | None, column: str | None) -> tuple[str, Iterator[Row]]:
    """Return what messages call the table, and its rows."""
    # Checked first, so that the refusal is quick.
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is over the limit of {MAX_FILE_BYTES / 1e9:g} GB.")
    content = read_content(path, MAX_FILE_BYTES)
    if is_workbook(content) or sheet is not None:
        sheets = [found for found in read_sheets(path, sheet) if any(map(_has_content, found.rows))]
        sheets = [found for found in sheets if _holds_values(found.rows, column)] or sheets
        if len(sheets) > 1:
            names = ", ".join(str(found.name) for found in sheets)
            raise InputError(f"{path}: say with --sheet which sheet holds the values: {names}.")
        return (sheets[0].place, iter(sheets[0].rows)) if sheets else (str(path), iter(()))
    text = decode(path, content)
    return str(path), text_rows(text, _delimiter(text), _hides_rows)


def _holds_values(rows: list[Row], column: str | None) -> bool:
    try:
        layout = find_layout(rows[:_HEAD_ROWS], column, None)
    except InputError:
        return False
    return len(rows) - layout.first_row >= MIN_VALUES and bool(column or layout.kind)


def _delimiter(text: str) -> str:
    """A lone column of "0,03" or "p < .05" must not be split."""
    lines = [line for line in text[:_HEAD_CHARACTERS].splitlines()[:_HEAD_ROWS] if line.strip()]
    whole = sum(parse_report(line) is not None for line in lines)
    return "\t" if 2 * whole > len(lines) else find_delimiter(text[:_HEAD_CHARACTERS])


def _hides_rows(row: list[str], delimiter: str, width: int) -> bool:
    """A row here may hold only one number, so swallowed rows are told by their width."""
    lines = (line.split(delimiter) for line in delimiter.join(row).splitlines())
    return sum(len(cells) >= width and any(map(parse_report, cells)) for cells in lines) > 1


def _has_content(row: Row) -> bool:
    return not all(map(is_blank, row))


def _words(row: Row) -> set[str]:
    return {fold(str(cell)).rstrip(":") for cell in row}


def _as_text(cell: object, number: int) -> str:
    if isinstance(cell, CellError):
        raise InputError(f"row {number} holds {cell.code}. {cell.message}".strip())
    return "" if cell is None else str(cell)


def _with_sign(sign: str, cell: str, number: int) -> str:
    """Return a value as one text. Beside "ns" the number may be left out, or be just the threshold."""
    sign, cell = sign.strip(), cell.strip()
    if sign == "=" or sign.lower() in NO_VALUE or cell.startswith(sign):
        return cell
    if sign in SIGNS:
        return sign + cell
    if not _says_not_significant(sign):
        raise InputError(f'row {number} has "{sign[:40]}" beside its value, but a sign is <, >, = or ns.')
    return sign if cell.lower() in NO_VALUE or parse_report(cell) == Report(0.05) else cell


def _says_not_significant(cell: object) -> bool:
    return parse_report(str(cell)) == Report(0.0, Relation.NOT_SIGNIFICANT)


def _with_decimal_points(cells: list[str]) -> list[str]:
    """Return the cells as `float` should see them. It would take "0_5" for 5."""
    joined = "".join(cells)
    if "," in joined or "_" in joined:
        return [cell.replace(",", ".").replace("_", "?") for cell in cells]
    return cells


class _Collector:
    """Gathers batches of rows into compact arrays. A row without a value is held as NaN until the end."""

    def __init__(self, layout: ValueLayout, head: list[Row]) -> None:
        self._layout = layout
        first_rows = head[layout.first_row :][: MIN_VALUES - 1]
        # Such a word is data if it also stands among the first rows.
        self._summaries = set(map(fold, SUMS + AVERAGES)).difference(*map(_words, first_rows))
        self._numbers, self._relations, self._group_of = array("d"), array("b"), array("H")
        self._labels: dict[str, tuple[int, str]] = {}
        self._code_of: dict[object, int] = {}
        self._number_of: dict[str, float] = {}
        self._relation_of: dict[str, int] = {}
        self._kinds = {layout.kind} - {None}
        self._empty_rows = 0
        self._last: tuple[int, Row] = (0, [])

    def add(self, batch: list[Row]) -> None:
        layout = self._layout
        start = layout.first_row + len(self._numbers) + 1
        if len(self._numbers) + len(batch) - self._empty_rows > MAX_VALUES:
            raise RangeError(f"there are more rows than the limit of {MAX_VALUES:,}.")
        if set(map(len, batch)) != {layout.width}:
            batch = [self._fitted(row, number) for number, row in enumerate(batch, start)]
        self._add_values(batch, start)
        if layout.group is not None:
            self._add_groups(list(map(itemgetter(layout.group), batch)))
        filled = (index for index in reversed(range(len(batch))) if _has_content(batch[index]))
        self._last = next(((start + index, batch[index]) for index in filled), self._last)

    def finish(self, kind: str | None) -> ValueFile:
        number, row = self._last
        if _words(row) & self._summaries:
            raise InputError(f"row {number} looks like a summary of the rows above. Delete it.")
        numbers, relations = np.frombuffer(self._numbers), np.frombuffer(self._relations, np.int8)
        group_of = np.frombuffer(self._group_of, np.uint16)
        present = ~np.isnan(numbers)
        notes = ["The values were read with the signs to their left."] if self._layout.signed else []
        if not present.all():
            if left_out := np.count_nonzero(~present) - self._empty_rows:
                notes.append(f"Rows without a value were left out: {left_out:,} of them.")
            numbers, relations = numbers[present], relations[present]
            group_of = group_of[present[: len(group_of)]]

        def place(index: int) -> str:
            return f"row {self._layout.first_row + np.flatnonzero(present)[index] + 1}"

        # A stated kind outranks the header.
        named = self._kinds - {self._layout.kind} if kind else self._kinds
        reports = Reports.checked(numbers, relations, kind, place, filter(None, named))
        return ValueFile(
            self._layout.name, reports, tuple(notes), [label for _, label in self._labels.values()], group_of
        )

    def _fitted(self, row: Row, number: int) -> Row:
        width = self._layout.width
        if _has_content(row[width:]):
            raise InputError(f"row {number} has more cells than there are columns, so its value is in doubt.")
        return [*row, *[""] * (max(width, (self._layout.group or 0) + 1) - len(row))]

    def _add_values(self, batch: list[Row], start: int) -> None:
        """Convert plain numbers in bulk. Other text is parsed once for each spelling."""
        cells: list[Any] = list(map(itemgetter(self._layout.column), batch))
        if set(map(type, cells)) != {str}:
            cells = [_as_text(cell, number) for number, cell in enumerate(cells, start)]
        if self._layout.signed:
            numbered = enumerate(
                zip(map(itemgetter(self._layout.column - 1), batch), cells, strict=True), start
            )
            cells = [_with_sign(_as_text(sign, number), cell, number) for number, (sign, cell) in numbered]
        plain = _with_decimal_points(cells)
        try:
            numbers = np.array(
                list(map(self._number_of.get, plain, plain)) if self._number_of else plain, float
            )
        except ValueError:
            if len(self._number_of) > _MAX_SPELLINGS:
                self._number_of, self._relation_of = {}, {}
            for number, (text, cell) in enumerate(zip(plain, cells, strict=True), start):
                self._learn(text, cell, number)
            numbers = np.array(list(map(self._number_of.get, plain, plain)), float)
        self._numbers.frombytes(numbers.tobytes())
        if self._relation_of:
            self._relations.fromlist(list(map(self._relation_of.get, plain, repeat(0))))
        else:
            self._relations.frombytes(bytes(len(cells)))
        for row in np.isnan(numbers).nonzero()[0]:
            self._empty_rows += not _has_content(batch[row])
            if any(map(_says_not_significant, batch[row])):
                raise InputError(
                    f'row {start + row} is marked as not significant, but has no value. Give "ns" as its '
                    "value, since leaving it out would look like selection."
                )

    def _learn(self, text: str, cell: str, number: int) -> None:
        if text in self._number_of:
            return
        try:
            float(text)
        except ValueError:
            report = Report(np.nan) if cell.strip().lower() in NO_VALUE else parse_report(cell)
            if report is None:
                raise unreadable(f"row {number}", cell) from None
            self._number_of[text], self._relation_of[text] = report.number, int(report.relation)
            self._kinds.add(report.kind)

    def _add_groups(self, cells: list[object]) -> None:
        for cell in dict.fromkeys(cells):
            if cell not in self._code_of:
                label = "(blank)" if is_blank(cell) else " ".join(normalize("NFKC", str(cell)).split())
                label = label.removesuffix(".0") if type(cell) is float else label
                key = label.casefold().rstrip(".")
                self._code_of[cell] = self._labels.setdefault(key, (len(self._labels), label))[0]
        if len(self._labels) > MAX_GROUPS:
            raise RangeError(f"there are more groups than the limit of {MAX_GROUPS:,}.")
        self._group_of.fromlist(list(map(self._code_of.__getitem__, cells)))

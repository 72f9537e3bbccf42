"""Turning a CSV, TSV or Excel file into rows of cells."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from pubbias_core.checks import fold
from pubbias_core.errors import InputError, PubbiasError
from xl_addin.cells.coercion import parse_number
from xl_addin.cells.values import CellError

Row = list[object]

MAX_BYTES = 20_000_000
UNSAVED_FORMULA = CellError("a formula with no saved value", "Open the file in Excel, save it and try again.")

_UNPACKED_FACTOR = 10
_MAX_EXCEL_ROWS = 1_048_576
_MAX_CELLS = 20_000_000
_SAMPLE_CHARACTERS = 20_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_OTHER_FORMAT = "Save it as .xlsx or .csv, without a password."


@dataclass(frozen=True)
class SheetRows:
    """The cells of a text file or worksheet: text, float, bool, date, `CellError` or None.

    `rows[i]` is row i + 1 as Excel would show it. Rows may differ in length.
    """

    path: Path
    rows: list[Row]
    name: str | None = None
    """None for a text file."""
    delimiter: str | None = None
    """None for a worksheet."""

    @property
    def place(self) -> str:
        """What a message calls this sheet."""
        return str(self.path) if self.name is None else f'{self.path}, sheet "{self.name}"'


def read_sheets(path: Path, name: str | None = None, *, max_bytes: int = MAX_BYTES) -> list[SheetRows]:
    """Return a text file as one sheet, or a workbook's visible sheets, or the one called `name`."""
    content = read_content(path, max_bytes)
    if is_workbook(content):
        return _read_workbook(path, content, name, max_bytes)
    if name is not None:
        raise InputError(f"{path}: --sheet applies to workbooks, and this is a text file.")
    text = decode(path, content)
    delimiter = find_delimiter(text)
    try:
        return [SheetRows(path, list(text_rows(text, delimiter, _hides_studies)), delimiter=delimiter)]
    except InputError as error:
        raise InputError(f"{path}, {error}") from error


def read_content(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    """Return a file's bytes, refusing one that is too large."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(content) > max_bytes:
        raise InputError(f"{path}: the file is over the limit of {max_bytes / 1e6:g} MB.")
    return content


def is_workbook(content: bytes) -> bool:
    """Tell a workbook from text by its content, since extensions are often wrong."""
    return content.startswith(b"PK\x03\x04")


def decode(path: Path, content: bytes) -> str:
    """Return the text of a file, without a byte-order mark."""
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{path}: this is an old or encrypted Office file. {_OTHER_FORMAT}")
    # Among digits, a lone "·" or "±" passes for Thai.
    era, thai = chardet.EncodingEra.MODERN_WEB, ["cp874", "tis-620"]
    found = chardet.detect(content, encoding_era=era, exclude_encodings=thai, max_bytes=len(content) + 1)
    if found["encoding"] is None:
        raise InputError(f"{path}: this is neither text nor an Excel workbook. {_OTHER_FORMAT}")
    # Fixed-width exports leave the odd NUL, and DOS ends a file with Ctrl+Z.
    return content.decode(found["encoding"], "replace").replace("\0", "").lstrip("\ufeff").rstrip("\x1a")


def find_delimiter(text: str) -> str:
    """Return the delimiter that splits a header and leaves the most numbers whole; a tab for one column."""
    if stated := _SEPARATOR_LINE.match(text):
        return stated[1]
    merits = {delimiter: _merit(text[:_SAMPLE_CHARACTERS], delimiter) for delimiter in "\t;|, "}
    best = max("\t;|,", key=merits.__getitem__)
    if merits[best][0]:
        return best
    if merits[" "][0] and merits[" "][1] > max(merits["\t"][1], merits[" "][2]):
        return " "
    # Under an unsplit header, a comma is a decimal mark.
    return "\t" if best == "," and text.lstrip('" \r\n')[:1].isalpha() and merits["\t"][1] else best


def text_rows(text: str, delimiter: str, hides_rows: Callable[[list[str], str, int], bool]) -> Iterator[Row]:
    """Yield the rows of delimited text. Excel's `sep=` line is an empty one.

    `hides_rows` tells a stray quotation mark, which swallows the rows below it, from a line break in a label.
    """
    stated = _SEPARATOR_LINE.match(text)
    reader = _reader(text[stated.end() :] if stated else text, delimiter)
    del text  # so that a large file is held twice at most
    number = line = width = 0
    try:
        for row in reader:
            if reader.line_num != line + 1 and hides_rows(row, delimiter, width):
                raise csv.Error
            number, line, width = number + 1, reader.line_num, len(row) or width
            yield row
    except csv.Error as error:
        raise InputError(f"row {number + 1} has a quotation mark that is not closed.") from error


def _reader(text: str, delimiter: str) -> Any:
    # StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _merit(sample: str, delimiter: str) -> tuple[bool, int, int]:
    """Return whether a header is split, the count of numbers, and the count of rows that are split."""
    header, numbers, split = False, 0, 0
    for row in islice(_reader(sample, delimiter), 100):
        found = sum(parse_number(cell) is not None for cell in row)
        header = header or (not found and sum(any(map(str.isalpha, cell)) for cell in row) > 1)
        numbers, split = numbers + found, split + (len(row) > 1)
    return header, numbers, split


def _hides_studies(row: list[str], delimiter: str, _: int) -> bool:
    swallowed = (line for cell in row if len(lines := cell.splitlines()) > 1 for line in lines)
    return any(
        sum(parse_number(part) is not None for part in line.split(delimiter)) > 1 for line in swallowed
    )


def _read_workbook(path: Path, content: bytes, name: str | None, max_bytes: int) -> list[SheetRows]:
    from openpyxl import load_workbook

    def load(*, values: bool) -> Any:
        return load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked > (limit := _UNPACKED_FACTOR * max_bytes):
            raise InputError(f"{path}: the workbook unpacks to over the limit of {limit / 1e6:g} MB.")
        with warnings.catch_warnings():
            # openpyxl warns of features that it would lose on saving, which is never done here.
            warnings.simplefilter("ignore")
            book, saved, sheets = load(values=False), None, []
            for title in _titles(path, book, name):
                rows, formulas = _cells(path, book[title])
                if formulas:
                    saved = saved or load(values=True)
                    _fill_in_values(rows, formulas, saved[title])
                sheets.append(SheetRows(path, rows, title))
            return sheets
    except PubbiasError:
        raise
    except Exception as error:
        # A damaged archive or part can fail in any of the zip, XML and openpyxl layers.
        raise InputError(f"{path}: this is not a readable Excel workbook. {_OTHER_FORMAT}") from error


def _titles(path: Path, book: Any, name: str | None) -> list[str]:
    if name is None:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    titles = [sheet.title for sheet in book.worksheets]
    found = [name] if name in titles else [title for title in titles if fold(title) == fold(name)]
    if len(found) != 1:
        raise InputError(f'{path}: there is no sheet "{name}". The sheets are: {", ".join(titles)}.')
    return found


def _all_rows(worksheet: Any) -> Iterator[Any]:
    # Some programs state a wrong size for the sheet, which would cut rows off.
    worksheet.reset_dimensions()
    return islice(worksheet.iter_rows(), _MAX_EXCEL_ROWS)


def _cells(path: Path, worksheet: Any) -> tuple[list[Row], dict[int, list[int]]]:
    """Return the rows, and the columns that hold a formula in each row that has one."""
    rows, formulas, size = [], {}, 0
    for number, cells in enumerate(_all_rows(worksheet)):
        if (size := size + len(cells)) > _MAX_CELLS:
            raise InputError(f'{path}: sheet "{worksheet.title}" has over {_MAX_CELLS:,} cells.')
        rows.append([_value(cell) for cell in cells])
        if columns := [column for column, cell in enumerate(cells) if cell.data_type == "f"]:
            formulas[number] = columns
    return rows, formulas


def _fill_in_values(rows: list[Row], formulas: dict[int, list[int]], worksheet: Any) -> None:
    for number, cells in enumerate(_all_rows(worksheet)):
        for column in formulas.get(number, ()):
            cell = cells[column]
            unsaved = cell.value is None and cell.data_type == "n"
            rows[number][column] = UNSAVED_FORMULA if unsaved else _value(cell)
    places = [(number, column) for number, columns in formulas.items() for column in columns]
    # Libraries that write workbooks without calculating them store 0 for every formula.
    if len(places) > 2 and all(rows[number][column] == 0 for number, column in places):
        for number, column in places:
            rows[number][column] = UNSAVED_FORMULA


def _value(cell: Any) -> object:
    if cell.data_type == "e":
        return CellError(str(cell.value))
    return float(cell.value) if type(cell.value) is int else cell.value

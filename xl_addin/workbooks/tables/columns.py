"""Finding the header of a study table, and what each column under it holds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from pubbias_core.errors import InputError
from xl_addin.cells.coercion import is_blank, parse_number
from xl_addin.cells.vocabulary import ARM_ROLES, Meaning, arm_words, compact, interpret, side
from xl_addin.workbooks.tables.files import Row, SheetRows
from xl_addin.workbooks.tables.numbers import is_missing, is_words, split
from xl_addin.workbooks.tables.options import ReadOptions

_HEADER_SEARCH = 200
_MAX_COLUMNS = 2_000
_SAMPLE = 40
_NUMERIC_ROLES = (*ARM_ROLES, "effect", "se", "variance", "lower", "upper", "o_minus_e")
# Columns of dates, or of two counts such as men/women, look like events out of patients.
_NO_FRACTION = re.compile(
    r"\b(?:date|sex|gender|(?:m|male|men) ?/ ?(?:f|female|women)|f/m|[tie]/c)\b", re.IGNORECASE
)
_SLASHED = re.compile(r"[(\[]([^()/]*)/([^()/]*)[)\]]")
_OUT_OF = re.compile(r"/ ?(?:n\b|no\.|total|patients|at risk)", re.IGNORECASE)
_OUT_OF_ENROLLED = re.compile(r"(?:analy[sz]ed|completed|completers) ?/", re.IGNORECASE)
_NO_SD = re.compile(r"\b(?:s\.?e\.?m?|error|iqr|range)\b", re.IGNORECASE)


@dataclass(frozen=True)
class TableColumn:
    """One quantity in a table: a whole column, or one `part` of cells that have a `shape`."""

    index: int
    header: str
    meaning: Meaning
    shape: str | None = None
    part: int = 0
    given: bool = False
    """Whether the user stated its role."""

    @property
    def letter(self) -> str:
        """The column as Excel names it."""
        letters, number = "", self.index + 1
        while number:
            number, digit = divmod(number - 1, 26)
            letters = chr(65 + digit) + letters
        return letters

    def __str__(self) -> str:
        return f'column {self.letter} ("{self.header[:40]}")' if self.header else f"column {self.letter}"

    def cell(self, row: Row) -> object:
        """Return this column's cell in a row."""
        return row[self.index] if self.index < len(row) else None

    def text(self, row: Row) -> str:
        """Return that cell as a name."""
        return as_text(self.cell(row))

    def meaning_as(self, role: str, shape: str | None = None, part: int = 0) -> "TableColumn":
        """Return the same column in another role."""
        return replace(self, meaning=replace(self.meaning, role=role), shape=shape, part=part)


@dataclass(frozen=True)
class Header:
    """The columns of a table whose header is `sheet.rows[row]`."""

    sheet: SheetRows
    row: int
    columns: tuple[TableColumn, ...]

    def with_role(self, role: str) -> list[TableColumn]:
        """Return the columns with the best claim to a role."""
        found = [column for column in self.columns if column.meaning.role == role]
        best = min(((not column.given, column.meaning.rank) for column in found), default=None)
        return [column for column in found if (not column.given, column.meaning.rank) == best]

    def first(self, role: str) -> TableColumn | None:
        """Return the leftmost of those."""
        return next(iter(self.with_role(role)), None)

    def named(self, name: str) -> TableColumn | None:
        """Return the column with a known header."""
        return next((column for column in self.columns if compact(column.header) == name), None)

    @property
    def merit(self) -> int:
        """How many quantities were recognised."""
        roles = Counter(
            column.meaning.role for column in self.columns if column.meaning.role in _NUMERIC_ROLES
        )
        return sum(min(count, 2 if role in ARM_ROLES else 1) for role, count in roles.items())


def as_text(cell: object) -> str:
    """Return a cell as one line of text."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return "" if cell is None else " ".join(str(getattr(cell, "code", cell)).split())


def candidate_headers(sheet: SheetRows, options: ReadOptions) -> Iterator[Header]:
    """Yield each row of text near the top, read as a header together with the row above it."""
    filled = (number for number, row in enumerate(sheet.rows) if not all(map(is_blank, row)))
    for number in islice(filled, _HEADER_SEARCH):
        row = sheet.rows[number][:_MAX_COLUMNS]
        if _is_text_row(row):
            yield _read_header(sheet, number, options)


def _is_text_row(row: Row) -> bool:
    numbers = sum(
        isinstance(cell, float)
        or (isinstance(cell, str) and "%" not in cell and parse_number(cell) is not None)
        for cell in row
    )
    words = sum(isinstance(cell, str) and any(map(str.isalpha, cell)) for cell in row)
    return words > numbers and not any(split(cell, "triple") or split(cell, "fraction") for cell in row)


def _read_header(sheet: SheetRows, number: int, options: ReadOptions) -> Header:
    sample = [row for row in sheet.rows[number + 1 : number + 1 + 3 * _SAMPLE] if any(row)][:_SAMPLE]
    names = [as_text(cell) for cell in sheet.rows[number][:_MAX_COLUMNS]]
    if _has_row_names(sheet, names, sample):
        names.insert(0, "")
    above = _headings_above(sheet, number, names)
    names += [""] * (len(above) - len(names))
    # A single remark above the header, such as "Comparator: placebo", names no arm.
    arms = sum(bool(up) and interpret(name).role in ARM_ROLES for name, up in zip(names, above, strict=True))
    columns, spanning = [], ""
    for index, (name, heading) in enumerate(zip(names, above, strict=True)):
        spanning = heading or spanning
        columns.append(_column(index, name, heading, spanning, headed_arms=arms > 1))
    columns = _apply_options(_in_context(columns), names, options)
    return Header(sheet, number, tuple(_by_content(columns, sample)))


def _has_row_names(sheet: SheetRows, names: list[str], sample: list[Row]) -> bool:
    """R's write.table leaves the column of row names out of the header."""
    if sheet.delimiter is None or not sample or any(len(row) != len(names) + 1 for row in sample):
        return False
    firsts = [as_text(row[0]) for row in sample]
    labelled = any(interpret(name).role == "study" for name in names)
    numbered = all(map(str.isdecimal, firsts)) and (labelled or firsts[0] == "1")
    named = not labelled and all(map(is_words, firsts)) and interpret(names[0]).role is not None
    return (
        (numbered or named)
        and len(set(firsts)) == len(firsts)
        and not all(is_blank(row[-1]) for row in sample)
    )


def _headings_above(sheet: SheetRows, number: int, names: list[str]) -> list[str]:
    """Return the row above when it heads some of the columns, unlike a title, which starts with the table."""
    row = sheet.rows[number - 1][:_MAX_COLUMNS] if number else []
    headings = [as_text(cell) for cell in row] + [""] * (len(names) - len(row))
    filled = [index for index, heading in enumerate(headings) if heading]
    start = next(index for index, name in enumerate(names) if name)
    is_title = (
        len(filled) == 1
        and filled[0] <= start
        and not (filled[0] < start and interpret(headings[filled[0]]).role)
    )
    return headings if filled and _is_text_row(row) and not is_title else [""] * len(names)


def _column(index: int, name: str, heading: str, spanning: str, *, headed_arms: bool) -> TableColumn:
    """Read a name with the heading above it, or with the merged heading that may span it."""
    own = interpret(name)
    if not name:
        return TableColumn(index, heading, interpret(heading))
    if own.role in ARM_ROLES and heading and headed_arms and not side(own.arm):
        return TableColumn(index, f"{heading} {name}", replace(own, arm=own.arm | arm_words(heading)))
    both = interpret(f"{spanning} {name}")
    upper = interpret(spanning)
    inherits = (
        own.role is None
        and upper.role in (*ARM_ROLES, "effect", "interval")
        and (heading or arm_words(name)),
        own.role == "interval" and upper.role == "effect" and heading,
        own.role in ("effect", "lower", "upper") and not own.measure and upper.role in ("effect", "interval"),
    )
    if any(inherits) and both.role and (own.role or both.role != "effect" or heading):
        return TableColumn(index, f"{spanning} {name}", both)
    return TableColumn(index, name, own)


def _in_context(columns: list[TableColumn]) -> list[TableColumn]:
    """Settle the names whose meaning depends on their neighbours."""
    names = {compact(column.header) for column in columns}
    roles = Counter(column.meaning.role for column in columns)
    meanings = {}
    if "ai" in names:
        meanings["ci"] = interpret("ec")
    if "sc" in names:
        meanings["se"] = interpret("sd1i")
    if "analysisnumber" in names:
        # RevMan Web: "Mean" is the study's own effect, and "Variance" belongs to O-E.
        meanings["mean"] = Meaning("effect", rank=1)
    columns = [replace(c, meaning=meanings.get(compact(c.header), c.meaning)) for c in columns]
    # Cochrane's shorthand: n have the event, out of N.
    small = [
        c
        for c in columns
        if c.meaning.role == "n" and "n" in c.header.replace("_", " ").replace(".", " ").split()
    ]
    if roles["n"] == 4 and len(small) == 2 and not roles["events"] and not roles["sd"]:
        return [column.meaning_as("events") if column in small else column for column in columns]
    return columns


def _apply_options(
    columns: list[TableColumn], names: Sequence[str], options: ReadOptions
) -> list[TableColumn]:
    for wanted, role in options.columns.items():
        found = find_columns(columns, wanted) or [
            c for c in columns if compact(names[c.index]) == compact(wanted)
        ]
        if len(found) == 1:
            column = found[0]
            if role[-2:] in ("_t", "_c"):
                meaning = Meaning(role[:-2], (column.meaning.arm or arm_words(column.header)) | {role[-2:]})
            else:
                meaning = replace(column.meaning, role=role, arm=frozenset())
            columns[column.index] = replace(column, meaning=meaning, given=True)
    return columns


def find_columns(columns: Sequence[TableColumn], wanted: str) -> list[TableColumn]:
    """Return the columns with exactly this header, or else those with a like header or this letter."""
    exact = [column for column in columns if column.header == wanted]
    return exact or [
        column
        for column in columns
        if compact(column.header) == compact(wanted) != "" or column.letter == wanted.strip().upper()
    ]


def check_given_columns(header: Header, options: ReadOptions) -> None:
    """Refuse a `--column` that names no column, or several."""
    whole = [column for column in header.columns if column.part == 0]
    if sum(column.given for column in whole) >= len(options.columns):
        return
    for wanted in options.columns:
        if len(found := find_columns(whole, wanted)) != 1:
            several = "several columns match, so give a letter or an exact header that only one has"
            cause = several if found else "there is no such column"
            listed = ", ".join(f"{column.letter} {column.header}" for column in whole if column.header)
            raise InputError(
                f'{header.sheet.place}, row {header.row + 1}: --column "{wanted}": {cause}. '
                f"The columns are {listed}."
            )


def _by_content(columns: list[TableColumn], sample: list[Row]) -> Iterator[TableColumn]:
    """Split the columns whose cells hold several numbers, and name the blank ones under a merged interval."""
    pending: list[TableColumn] = []
    for position, column in enumerate(columns):
        cells = [cell for row in sample if not is_missing(cell := column.cell(row))]
        if pending and not column.header and not column.given:
            yield replace(pending.pop(0), index=column.index)
            continue
        pending = []
        role, blanks = (
            column.meaning.role,
            [not c.header and not c.given for c in columns[position + 1 : position + 3]],
        )
        if parts := _parts(column, cells):
            yield from parts
        elif role == "interval" and blanks[:1] == [True]:
            yield column.meaning_as("lower")
            pending = [column.meaning_as("upper")]
        elif role == "effect" and column.meaning.level and blanks[:1] == [True]:
            yield column
            if blanks == [True, True]:
                pending = [column.meaning_as("lower"), column.meaning_as("upper")]
        else:
            yield column


def _parts(column: TableColumn, cells: list[object]) -> list[TableColumn]:
    def mostly(shape: str) -> bool:
        return 2 * sum(split(cell, shape) is not None for cell in cells) > sum(
            not is_words(cell) for cell in cells
        )

    def parts(shape: str, *roles: str) -> list[TableColumn]:
        return [column.meaning_as(role, shape, part) for part, role in enumerate(roles)]

    role, name = column.meaning.role, compact(column.header)
    if role in ("effect", "interval") and mostly("triple"):
        return parts("triple", "effect", "lower", "upper")
    if role == "effect" and column.header.rstrip(")] ").lower().endswith(("se", "error")) and mostly("pair"):
        return parts("pair", "effect", "se")
    if (role == "interval" or (role == "effect" and column.meaning.level)) and mostly("interval"):
        return parts("interval", "lower", "upper")
    has_sd = role == "sd" or (role == "mean" and column.given and not _NO_SD.search(column.header))
    if has_sd and mostly("pair"):
        return parts("pair", "mean", "sd")
    if (role in ("events", "n") or (role is None and name)) and mostly("fraction"):
        second = _after_the_slash(column.header)
        if second is None and not column.given:
            return [column.meaning_as("ignore")]
        column = replace(
            column, meaning=replace(column.meaning, arm=column.meaning.arm or arm_words(column.header))
        )
        return parts("fraction", "events", second or "n")
    return []


def _after_the_slash(header: str) -> str | None:
    """Return the role of b in cells such as a/b, or None if the header says that a is no count of events."""
    if _NO_FRACTION.search(header) or _OUT_OF_ENROLLED.search(header):
        return None
    if _OUT_OF.search(header) or (pair := _SLASHED.search(header)) is None:
        return "n"
    if compact(pair[0]) == "yesno" or interpret(pair[2]).role == "non_events":
        return "non_events"
    # Where only the brackets name arms, as in "N (drug/placebo)", each cell holds both.
    names_arm = arm_words(header.replace(pair[0], " ")) - {"sample"}
    return "n" if names_arm or interpret(pair[2]).role == "n" else None

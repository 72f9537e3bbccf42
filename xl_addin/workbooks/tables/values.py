"""Reading the numbers of one layout from the rows of one outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.errors import InputError
from xl_addin.cells.coercion import is_blank, parse_number
from xl_addin.workbooks.tables.columns import Header, TableColumn
from xl_addin.workbooks.tables.layouts import Layout
from xl_addin.workbooks.tables.numbers import (
    EXAMPLES,
    NumberStyle,
    complaint,
    is_missing,
    split,
    stated_level,
)
from xl_addin.workbooks.tables.options import DECIMAL_MARKS, ReadOptions
from xl_addin.workbooks.tables.outcomes import Line

_COUNTED = ("events", "non_events", "n")
_UNSIGNED = ("se", "sd", "variance")


@dataclass(frozen=True, eq=False)
class ReadNumbers:
    """A layout's numbers by role, with NaN where a cell holds none and the reason in `faults`."""

    layout: Layout
    numbers: dict[str, Floats]
    faults: dict[int, tuple[str, bool]]
    """By position: the message, and whether the value is merely missing."""

    @property
    def is_live(self) -> bool:
        """Tell data from the zeros with which RevMan fills the columns that an outcome does not use."""
        telling = ("events", "sd", "se", "variance", "lower", "upper")
        return any(
            np.nan_to_num(values).any() for role, values in self.numbers.items() if role.startswith(telling)
        )


def read_values(header: Header, layout: Layout, lines: Sequence[Line], options: ReadOptions) -> ReadNumbers:
    """Return the numbers of every line. Nothing is raised, since the layout may not be the one used."""
    cells = {role: [_part(column, line) for line in lines] for role, column in layout.columns.items()}
    if options.decimal:
        style = NumberStyle(DECIMAL_MARKS[options.decimal], stated=True)
    else:
        style = NumberStyle.of((cell for column in cells.values() for cell in column), header.sheet.delimiter)
    numbers: dict[str, Floats] = {}
    faults: dict[int, tuple[str, bool]] = {}
    for role, column in layout.columns.items():
        whole, signed = column.meaning.role in _COUNTED, column.meaning.role not in _UNSIGNED
        numbers[role] = values = np.full(len(lines), np.nan)
        for position, cell in enumerate(cells[role]):
            try:
                if isinstance(cell, InputError):
                    raise cell
                values[position] = style.read(cell, whole=whole, signed=signed)
            except InputError as error:
                if position not in faults or (faults[position][1] and not is_missing(cell)):
                    faults[position] = f"{column} {error}", is_missing(cell)
    if "lower" in layout.columns:
        faults |= _other_levels(header, layout, lines)
    return ReadNumbers(layout, numbers, faults)


def _other_levels(header: Header, layout: Layout, lines: Sequence[Line]) -> dict[int, tuple[str, bool]]:
    """Find the rows that state, beside their limits or in a column, another level than the header does."""
    faults, column = {}, header.first("level")
    for position, line in enumerate(lines):
        level = stated_level(layout.columns["lower"].cell(line.cells))
        if level is None and column:
            level = parse_number(column.text(line.cells))
        if level and not np.isclose(percent := level if level > 1 else 100 * level, 100 * layout.level):
            faults[position] = (
                f"these are {percent:g}% limits, but {layout.columns['lower']} is "
                f"read as {layout.level * 100:g}%. Give all at one level, and state it in that header.",
                False,
            )
    return faults


def _part(column: TableColumn, line: Line) -> object:
    cell = column.cell(line.cells)
    if column.shape is None or is_missing(cell):
        return cell
    parts = split(cell, column.shape)
    return parts[column.part] if parts else InputError(complaint(cell, EXAMPLES[column.shape]))


def check_widths(header: Header, lines: Sequence[Line]) -> None:
    """Refuse a text row that outgrows its header, since an unquoted delimiter may have shifted its cells."""
    delimiter, width = header.sheet.delimiter, header.columns[-1].index + 1
    if not delimiter or not lines:
        return
    usual = max(width, median_low(len(line.cells) for line in lines))
    # Where the last column may be empty, a shift pushes only an empty cell off the end.
    optional_end = any(is_blank(header.columns[-1].cell(line.cells)) for line in lines)
    for line in lines:
        if not all(map(is_blank, line.cells[width:])) or (optional_end and len(line.cells) > usual):
            raise InputError(
                f"{header.sheet.place}, row {line.number}: there are {len(line.cells)} cells, "
                "but the header has "
                f"{width}. Put quotation marks around any name or number that contains {delimiter!r}."
            )

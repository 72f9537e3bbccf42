"""Computing a workbook's formulas with a spreadsheet engine, so that none is written again in Python."""

import io
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import formualizer
from xlsxwriter import Workbook

from xl_addin import call
from xl_addin.cells.values import Position, Result, Scalar
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.calculating.engine import from_engine, to_engine
from xl_addin.xlsx.calculating.scalars import fill
from xl_addin.xlsx.writing.book import Book, Formula, Sheet, split_reference

_SHAPE = "FILL_ARRAY_RANGE"


class CalculatedBook:
    """What the cells of a calculated workbook hold."""

    def __init__(self, names: Mapping[str, str], engines: Mapping[str, formualizer.Workbook]) -> None:
        self._names, self._engines = dict(names), dict(engines)

    def __or__(self, other: "CalculatedBook") -> "CalculatedBook":
        """Join the values of sheets that were calculated apart."""
        return CalculatedBook(self._names | other._names, self._engines | other._engines)

    def at(self, sheet: str, position: Position) -> Scalar:
        """Return one cell's value."""
        return from_engine(self._engines[sheet].get_value(sheet, position[0] + 1, position[1] + 1))

    def get(self, name: str) -> Any:
        """Return what a defined name holds, or None if there is no such name."""
        return self[name] if name in self._names else None

    def __getitem__(self, reference: str) -> Any:
        """Return one value, or a list of rows, at "Sheet!A1", "Sheet!A1:B2" or a defined name."""
        reference = self._names.get(reference, reference)
        sheet, (top, left, bottom, right) = split_reference(reference)
        rows = [[self.at(sheet, (i, j)) for j in range(left, right + 1)] for i in range(top, bottom + 1)]
        return rows if ":" in reference else rows[0][0]


def calculate(book: Book, caller: Callable[..., Result] = call) -> CalculatedBook:
    """Compute every formula. Add-in calls go to `caller`, which takes what `xl_addin.call` takes."""
    settings = formualizer.EvaluationConfig()
    settings.enable_parallel = False
    config = formualizer.WorkbookConfig(eval_config=settings)
    engine = formualizer.Workbook.from_bytes(_names_only(book), config=config)
    engine.set_changelog_enabled(False)
    for name in FUNCTIONS:
        engine.register_function(name, partial(_call, caller, name))
    engine.register_function(_SHAPE, _shape)
    for sheet in book.sheets:
        _enter(engine, sheet)
    engine.evaluate_all()
    return CalculatedBook(book.names, {sheet.name: engine for sheet in book.sheets})


def _names_only(book: Book) -> bytes:
    """The engine takes defined names only from a file."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        for sheet in book.sheets:
            workbook.add_worksheet(sheet.name)
        for name, reference in book.names.items():
            workbook.define_name(name, f"={reference}")
    return file.getvalue()


def _enter(engine: formualizer.Workbook, sheet: Sheet) -> None:
    # Values go in from the bottom up, since growing a sheet row by row takes quadratic time.
    # Formulas are evaluated faster in the order that they were described.
    for (row, column), (content, _) in sorted(sheet.cells.items(), reverse=True):
        if not isinstance(content, Formula) and content not in (None, ""):
            engine.set_value(sheet.name, row + 1, column + 1, to_engine(content))
    for (row, column), (content, _) in sheet.cells.items():
        if isinstance(content, Formula):
            engine.set_formula(sheet.name, row + 1, column + 1, f"={content.text}")
    for block, formula in sheet.arrays.items():
        top, left, bottom, right = block
        shaped = f"={_SHAPE}({bottom - top + 1},{right - left + 1},{formula.text})"
        engine.set_formula(sheet.name, top + 1, left + 1, shaped)


def _shape(rows: float, columns: float, value: Any) -> object:
    """The engine spills a result as it is. Excel repeats, cuts or pads it to fill the range."""
    return to_engine(fill(from_engine(value), int(rows), int(columns)))


def _call(caller: Callable[..., Result], name: str, *arguments: object) -> object:
    return to_engine(caller(name, *map(from_engine, arguments)))

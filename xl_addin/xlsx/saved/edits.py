"""Writing new formulas into the XML of sheets, names and tables, and touching nothing else."""

import re
from collections import defaultdict
from dataclasses import dataclass

from openpyxl.utils import column_index_from_string

from xl_addin.xlsx.saved.package import ATTRIBUTES, encode
from xl_addin.xlsx.saved.sheet import CELL, FORMULA, SavedFormula, SavedSheet
from xl_addin.xlsx.saved.workbook import Workbook

_TEXT = re.compile(rf"(<[\w:]+{ATTRIBUTES}>)[^<]*")
_LAYOUT_MARKS = re.compile(r"""\s(?:t|ref|si|ca)=["'][^"']*["']""")


@dataclass
class Edit:
    text: str
    array: bool
    recalculate: bool = False
    """Whether Excel should calculate the cell on opening."""


def with_content(element: str, formula: str) -> str:
    """Return an XML element with a formula as its text."""
    return _TEXT.sub(lambda found: found[1] + encode(formula), element, count=1)


def write_formulas(book: Workbook, edits: dict[SavedFormula, Edit]) -> None:
    """Replace cells' formulas and keep their saved values."""
    by_sheet: dict[str, dict[SavedFormula, Edit]] = defaultdict(dict)
    for formula, edit in edits.items():
        by_sheet[formula.area.sheet][formula] = edit
    for name, changes in by_sheet.items():
        sheet = book.sheets[name]
        book.package.parts[sheet.part] = _edited(sheet, book.package.text(sheet.part), changes).encode()


def _edited(sheet: SavedSheet, xml: str, changes: dict[SavedFormula, Edit]) -> str:
    # The first cell of a shared formula holds the text for all, so the others then need their own.
    broken = {formula.group for formula in changes if formula.offset == (0, 0)} - {None}
    for formula in sheet.formulas.values():
        if formula.group in broken and formula not in changes:
            changes[formula] = Edit(formula.text, array=False)

    def cell(found: re.Match[str]) -> str:
        formula = sheet.formulas.get((int(found[2]), column_index_from_string(found[1])))
        if formula not in changes:
            return found[0]
        return FORMULA.sub(
            lambda old: _formula_xml(old[1] or "", formula, changes[formula]), found[0], count=1
        )

    return CELL.sub(cell, xml)


def _formula_xml(old_marks: str, formula: SavedFormula, edit: Edit) -> str:
    marks = f' t="array" ref="{formula.area.address()}"' if edit.array else ""
    if edit.recalculate or " ca=" in old_marks:
        marks += ' ca="1"'
    return f"<f{marks}{_LAYOUT_MARKS.sub('', old_marks)}>{encode(edit.text)}</f>"

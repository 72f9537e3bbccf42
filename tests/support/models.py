"""Small models that call the add-in, saved as Excel saves them, and edits to their XML."""

import io
import re
from xml.sax.saxutils import escape

import xlsxwriter
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from support.studies import SET_A
from xl_addin import CellError, call
from xl_addin.freeze import freeze_workbook
from xl_addin.xlsx.addin_link import link_to_addin, read_parts, write_parts

NA = CellError("#N/A")
STUDIES = "Data!$A$2:$A$6,Data!$B$2:$B$6"
POOLED = call("META_POOL", *SET_A)
ADJUSTED = call("COPAS_ADJ", *SET_A, 0.4, 0.9)


class Model:
    """Set A on the sheet Data, and an empty sheet Model. Each formula is given the value to save with it."""

    def __init__(self, folder):
        self.path, self.copy = folder / "model.xlsx", folder / "copy.xlsx"
        self._file = io.BytesIO()
        self.book = xlsxwriter.Workbook(self._file, {"in_memory": True})
        self.add_studies("Data")
        self.sheet("Model")

    def sheet(self, name):
        return self.book.get_worksheet_by_name(name) or self.book.add_worksheet(name)

    def add_studies(self, name, studies=SET_A):
        self.sheet(name).write_column("A1", ["effect", *studies[0]])
        self.sheet(name).write_column("B1", ["se", *studies[1]])

    def put(self, place, content, saved=None, kind=None):
        """`kind` is "array" for Ctrl+Shift+Enter, or "spill"."""
        name, _, address = place.rpartition("!")
        sheet, (top, left) = self.sheet(name or "Model"), xl_cell_to_rowcol(address)
        if not (isinstance(content, str) and content.startswith("=")):
            _write(sheet, top, left, content)
            return
        grid = saved if isinstance(saved, list) else [[saved]]
        first = "" if grid[0][0] is None else getattr(grid[0][0], "code", grid[0][0])
        if kind is None:
            sheet.write_formula(top, left, content, None, first)
            return
        write = sheet.write_dynamic_array_formula if kind == "spill" else sheet.write_array_formula
        write(top, left, top + len(grid) - 1, left + len(grid[0]) - 1, content, None, first)
        for row, cells in enumerate(grid):
            for column, cell in enumerate(cells):
                if row or column:
                    _write(sheet, top + row, left + column, cell)

    def save(self):
        if not self.path.exists():
            self.book.close()
            parts = read_parts(link_to_addin(self._file.getvalue()))
            for name in filter(re.compile(r"xl/worksheets/\w+\.xml").fullmatch, parts):
                parts[name] = re.sub(rb"<f>ERROR_VALUE</f>", b"", parts[name])
            self.path.write_bytes(write_parts(parts))
        return self.path

    def freeze(self, **options):
        return freeze_workbook(self.save(), self.copy, **options)


def _write(sheet, row, column, value):
    if isinstance(value, CellError):
        sheet.write_formula(row, column, "=ERROR_VALUE", None, value.code)
    elif isinstance(value, str):
        sheet.write_string(row, column, value)
    elif value is not None:
        sheet.write(row, column, value)


def block(sheet, first, grid):
    """Return the address of a grid's cells."""
    top, left = xl_cell_to_rowcol(first)
    return f"{sheet}!{first}:{xl_rowcol_to_cell(top + len(grid) - 1, left + len(grid[0]) - 1)}"


def part_text(path, name):
    return read_parts(path.read_bytes())[name].decode()


def edit_part(path, name, pattern, replacement):
    """Replace the first match in a part, leaving every saved value as it is."""
    parts = read_parts(path.read_bytes())
    text, found = re.subn(pattern, replacement, parts[name].decode(), count=1)
    assert found, f"{name} has no {pattern}"
    path.write_bytes(write_parts(parts | {name: text.encode()}))


def add_parts(path, parts):
    path.write_bytes(write_parts(read_parts(path.read_bytes()) | parts))


def cell_xml(address, value, formula=""):
    kind = ' t="str"' if isinstance(value, str) else ""
    code = formula if formula.startswith("<") else f"<f>{escape(formula)}</f>" if formula else ""
    return f'<c r="{address}"{kind}>{code}<v>{value}</v></c>'


def set_cell(path, sheet_number, address, value, formula=""):
    """Replace a cell without recalculating anything."""
    pattern = rf'<c r="{address}"[^>]*(?<!/)>.*?</c>'
    edit_part(
        path, f"xl/worksheets/sheet{sheet_number}.xml", pattern, lambda _: cell_xml(address, value, formula)
    )

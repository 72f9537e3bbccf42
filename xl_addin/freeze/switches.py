"""The cells of a model that are meant to be changed: by a control, a what-if tool or a drop-down list."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from xl_addin.xlsx.addresses import Area
from xl_addin.xlsx.saved.package import ATTRIBUTES, Element, attributes, decode, elements
from xl_addin.xlsx.saved.sheet import SavedSheet
from xl_addin.xlsx.saved.workbook import DefinedName, Workbook
from xl_addin.xlsx.syntax import UnreadableError

DROP_DOWN = "a drop-down list"
_CONTROL_LINK = re.compile(r'<x:FmlaLink>([^<]+)<|\b(?:fmlaLink|linkedCell)="([^"]+)"')
_FORMULA_MARKS = re.compile(rf"<f(?=[^>]*dataTable){ATTRIBUTES}")


class Switch(NamedTuple):
    area: Area
    kind: str


def switches(book: Workbook) -> list[Switch]:
    found = []
    for sheet in book.sheets.values():
        for reference, kind in _switches_on(book, sheet):
            # A control whose cell was deleted sets nothing.
            with suppress(UnreadableError):
                target = book.resolve(reference, sheet.name)
                if isinstance(target, DefinedName):
                    target = book.resolve(target.formula, sheet.name)
                if isinstance(target, Area):
                    found.append(Switch(target, kind))
    return found


def covered_ranges(rule: Element) -> list[str]:
    """Return the addresses to which a conditional format or a data validation applies."""
    extended = (entry.content for entry in elements(rule.content, "xm:sqref"))
    return rule.attributes.get("sqref", " ".join(extended)).split()


def _switches_on(book: Workbook, sheet: SavedSheet) -> Iterator[tuple[str, str]]:
    package, after_cells = book.package, sheet.xml.rpartition("</sheetData>")[2]
    parts = package.related(sheet.part, "ctrlProp") + package.related(sheet.part, "vmlDrawing")
    for xml in (after_cells, *(package.parts.get(part, b"").decode(errors="replace") for part in parts)):
        for old_style, link in _CONTROL_LINK.findall(xml):
            yield decode(old_style or link).strip(), "a control"
    if "dataTable" in sheet.xml:
        for marks in map(attributes, _FORMULA_MARKS.findall(sheet.xml)):
            yield from ((marks[key], "a what-if data table") for key in ("r1", "r2") if key in marks)
    for cell in elements(after_cells, "inputCells"):
        yield cell.attributes["r"], "the Scenario Manager"
    for rule in elements(after_cells, "dataValidation") + elements(after_cells, "x14:dataValidation"):
        if rule.attributes.get("type") == "list":
            yield from ((address, DROP_DOWN) for address in covered_ranges(rule))

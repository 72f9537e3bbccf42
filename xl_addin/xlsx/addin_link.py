"""How a workbook stores its calls to the add-in.

Excel shows `=COPAS_ADJ(...)` but stores `[1]!COPAS_ADJ(...)`, where 1 numbers an external link. The link's
part lists the functions that are called, and its relationship says where the add-in is.
"""

import io
import re
from collections.abc import Mapping
from xml.sax.saxutils import escape, unescape
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.syntax import rename_calls

ADDIN_FILE = "pubbias.xlam"
ADDIN_SHEET = "Help"
PREFIX = "[1]!"

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONSHIPS = f"{_SCHEMAS}/officeDocument/2006/relationships"
# A target of this type is looked for in the XLSTART folder of whoever opens the workbook.
_IN_XLSTART = "http://schemas.microsoft.com/office/2006/relationships/xlExternalLinkPath/xlStartup"
_LINK_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.externalLink+xml"
_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# Excel recalculates on opening whatever an older engine saved. This is the engine of Excel 2019 and 365.
_CALC_ID = 191029

_FORMULA = re.compile(r"(<(f|definedName|calculatedColumnFormula)\b[^>]*(?<!/)>)([^<]*)(?=</\2>)")
_FORMULA_PARTS = re.compile(r"xl/(workbook|worksheets/\w+|tables/\w+)\.xml")


def link_to_addin(workbook: bytes) -> bytes:
    """Return a workbook from XlsxWriter with its pubbias calls bound to the add-in.

    Write the formulas as a user types them. The cached values stay in view until an input changes.
    """
    parts = read_parts(workbook)
    called: set[str] = set()
    for name in filter(_FORMULA_PARTS.fullmatch, parts):
        # Sheets of draws hold most of the formulas, and no call.
        capitals = parts[name].upper()
        if not any(function.encode() in capitals for function in FUNCTIONS):
            continue
        parts[name] = _FORMULA.sub(
            lambda found: found[1] + escape(_prefixed(unescape(found[3], {"&quot;": '"'}), called)),
            parts[name].decode(),
        ).encode()
    book = parts["xl/workbook.xml"].replace(b' fullCalcOnLoad="1"', b"")
    parts["xl/workbook.xml"] = re.sub(rb'(?<=<calcPr calcId=")\d+', b"%d" % _CALC_ID, book)
    if called:
        add_link(parts, sorted(called))
    return write_parts(parts)


def read_parts(package: bytes) -> dict[str, bytes]:
    """Return the parts of a workbook that pubbias made, by name."""
    with ZipFile(io.BytesIO(package)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_parts(parts: Mapping[str, bytes]) -> bytes:
    """Return a workbook whose bytes depend on its parts alone, not on the date or the system."""
    package = io.BytesIO()
    with ZipFile(package, "w") as archive:
        for name, content in parts.items():
            entry = ZipInfo(name)
            entry.create_system = 0
            archive.writestr(entry, content, ZIP_DEFLATED)
    return package.getvalue()


def insert_before(parts: dict[str, bytes], name: str, marker: str, xml: str) -> None:
    """Insert `xml` into a part, before a marker that stands there exactly once."""
    before, after = parts[name].split(marker.encode())
    parts[name] = before + (xml + marker).encode() + after


def _prefixed(formula: str, called: set[str]) -> str:
    def qualify(written: str) -> str:
        if (name := written.removeprefix(PREFIX).upper()) not in FUNCTIONS:
            return written
        called.add(name)
        return PREFIX + name

    return rename_calls(formula, qualify)


def add_link(parts: dict[str, bytes], functions: list[str]) -> None:
    """Give a workbook that has no links its link to the add-in, for calls written as [1]!NAME(...)."""
    names = "".join(f'<definedName name="{name}"/>' for name in functions)
    parts["xl/externalLinks/externalLink1.xml"] = (
        f'{_XML}<externalLink xmlns="{_SCHEMAS}/spreadsheetml/2006/main">'
        f'<externalBook xmlns:r="{_RELATIONSHIPS}" r:id="rId1">'
        f'<sheetNames><sheetName val="{ADDIN_SHEET}"/></sheetNames><definedNames>{names}</definedNames>'
        '<sheetDataSet><sheetData sheetId="0"/></sheetDataSet></externalBook></externalLink>'
    ).encode()
    parts["xl/externalLinks/_rels/externalLink1.xml.rels"] = (
        f'{_XML}<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_IN_XLSTART}" Target="{ADDIN_FILE}" TargetMode="External"/>'
        "</Relationships>"
    ).encode()
    link_id = f"rId{parts['xl/_rels/workbook.xml.rels'].count(b'<Relationship ') + 1}"
    insert_before(
        parts,
        "xl/workbook.xml",
        "<definedNames>" if b"<definedNames>" in parts["xl/workbook.xml"] else "<calcPr",
        f'<externalReferences><externalReference r:id="{link_id}"/></externalReferences>',
    )
    insert_before(
        parts,
        "xl/_rels/workbook.xml.rels",
        "</Relationships>",
        f'<Relationship Id="{link_id}" Type="{_RELATIONSHIPS}/externalLink" '
        'Target="externalLinks/externalLink1.xml"/>',
    )
    insert_before(
        parts,
        "[Content_Types].xml",
        "</Types>",
        f'<Override PartName="/xl/externalLinks/externalLink1.xml" ContentType="{_LINK_TYPE}"/>',
    )

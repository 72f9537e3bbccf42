"""A workbook as a ZIP of parts. Parts are edited as text, so that whatever is not edited stays as it was."""

import html
import io
import posixpath
import re
import zlib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from pubbias_core.errors import InputError

MAX_EXPANDED_BYTES = 500_000_000
MAX_PARTS = 20_000
CONTENT_TYPES = "[Content_Types].xml"

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SAVE_AS = "Open it in Excel and save it as .xlsx or .xlsm."
# A ">" may stand inside an attribute's quotes.
ATTRIBUTES = r"""((?>(?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*))\s*"""
_ATTRIBUTE = re.compile(r"""([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Relationship(NamedTuple):
    kind: str
    """The last word of its type, such as "worksheet"."""
    target: str
    """A part's name, or an outside address."""
    xml: str


class Element(NamedTuple):
    attributes: dict[str, str]
    content: str
    xml: str


class Package:
    """The parts of an .xlsx or .xlsm file, by name."""

    def __init__(self, path: Path) -> None:
        self.parts = _unzip(path)
        for name, content in self.parts.items():
            if name.endswith((".xml", ".rels")) and name.startswith(("xl/", "_rels/", CONTENT_TYPES)):
                _check_xml(name, content)
        main = self.related("", "officeDocument")
        if main and main[0].endswith(".bin"):
            raise InputError(f"this is a binary workbook (.xlsb). {_SAVE_AS}")
        if not main or not re.search(r"<(\w+:)?workbook\b", self.text(main[0])):
            raise InputError("this is not an Excel workbook.")
        self.main = main[0]
        if not re.search(r"<workbook\b[^>]*xmlns=.http://schemas.openxmlformats.org/", self.text(self.main)):
            raise InputError(f"this is not in Excel's usual format; it may be Strict Open XML. {_SAVE_AS}")

    def text(self, name: str) -> str:
        if name not in self.parts:
            raise damaged(f"{name} is missing")
        try:
            return self.parts[name].decode()
        except UnicodeDecodeError:
            raise InputError(f"{name} is not stored as UTF-8. {_SAVE_AS}") from None

    def replace(self, name: str, old: str, new: str) -> None:
        """Replace the first `old` in a part."""
        if old not in (text := self.text(name)):
            raise damaged(f"{name} lacks {old}")
        self.parts[name] = text.replace(old, new, 1).encode()

    def relationships(self, part: str) -> dict[str, Relationship]:
        """Return what a part refers to, by id. The package itself is the part with no name."""
        if relationships_part(part) not in self.parts:
            return {}
        found = {}
        for attributes, _, xml in elements(self.text(relationships_part(part)), "Relationship"):
            target = unquote(attributes["Target"])
            if attributes.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", posixpath.dirname(part), target)).lstrip("/")
            found[attributes["Id"]] = Relationship(attributes["Type"].rpartition("/")[2], target, xml)
        return found

    def related(self, part: str, kind: str) -> list[str]:
        return [link.target for link in self.relationships(part).values() if link.kind == kind]

    def remove(self, name: str) -> None:
        """Remove a part of the workbook, with every entry that lists it."""
        for link in self.relationships(self.main).values():
            if link.target == name:
                self.replace(relationships_part(self.main), link.xml, "")
        for override in elements(self.text(CONTENT_TYPES), "Override"):
            if override.attributes["PartName"].lstrip("/") in (name, relationships_part(name)):
                self.replace(CONTENT_TYPES, override.xml, "")
        self.parts.pop(name, None)
        self.parts.pop(relationships_part(name), None)


def damaged(cause: str) -> InputError:
    return InputError(f"the file is damaged: {cause}. {_SAVE_AS}")


def relationships_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def element_pattern(tag: str) -> re.Pattern[str]:
    """Match an element that never holds another of its kind. The groups are its attributes and content."""
    return re.compile(rf"<{tag}{ATTRIBUTES}(?:/>|>(.*?)</{tag}>)", re.DOTALL)


def elements(xml: str, tag: str) -> list[Element]:
    return [
        Element(attributes(found[1]), found[2] or "", found[0])
        for found in element_pattern(tag).finditer(xml)
    ]


def attributes(xml: str) -> dict[str, str]:
    return {name: decode(double or single) for name, double, single in _ATTRIBUTE.findall(xml)}


def relationship_id(element: Element) -> str:
    return next((value for name, value in element.attributes.items() if name.endswith(":id")), "")


def decode(xml: str) -> str:
    """Return the text that XML stands for. Workbooks write awkward characters as _xHHHH_."""
    text = html.unescape(xml.replace("\r\n", "\n"))
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def encode(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", html.escape(text, quote=False))


def _unzip(path: Path) -> dict[str, bytes]:
    with path.open("rb") as file:
        start = file.read(len(_OLE_SIGNATURE))
        if start == _OLE_SIGNATURE:
            raise InputError(
                "this workbook is encrypted, or is an old .xls file. "
                "Open it in Excel and save it as .xlsx or .xlsm, without a password or encrypting label."
            )
        if not start.startswith(b"PK"):
            raise InputError("this is not an Excel workbook (.xlsx or .xlsm).")
        try:
            return _read_archive(file)
        except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
            raise damaged(str(error).rstrip(".") or "it ends too soon") from error


def _read_archive(file: io.BufferedReader) -> dict[str, bytes]:
    with ZipFile(file) as archive:
        entries = archive.infolist()
        if (size := sum(entry.file_size for entry in entries)) > MAX_EXPANDED_BYTES:
            raise InputError(
                f"the workbook expands to {size / 1e6:,.0f} MB; "
                f"the limit is {MAX_EXPANDED_BYTES / 1e6:,.0f} MB."
            )
        if len(entries) > MAX_PARTS:
            raise InputError(f"the workbook has {len(entries):,} parts; the limit is {MAX_PARTS:,}.")
        parts = {}
        for entry in entries:
            # Reading by the declared size stops an entry that understates it; its checksum then fails.
            with archive.open(entry) as part:
                parts[entry.filename] = part.read(entry.file_size + 1)
        return parts


def _check_xml(name: str, content: bytes) -> None:
    def refuse_entities(*_: object) -> None:
        raise damaged(f"{name} has a document type declaration")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse_entities
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError) as error:
        raise damaged(f"{name}: {error}") from error

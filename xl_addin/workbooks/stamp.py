"""Telling a pubbias template or report from other files, without loading the code that builds them."""

from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from pubbias_core.errors import InputError
from xl_addin.workbooks.tables.files import MAX_BYTES

FORMAT_NAME = "pubbias_format"


def defined_names(path: Path) -> dict[str, str]:
    """Return a workbook's global names, in lower case, with their references. Any other file has none."""
    try:
        with ZipFile(path) as package, package.open("xl/workbook.xml") as part:
            root = ElementTree.fromstring(part.read(MAX_BYTES))
    except Exception:
        # Damage can surface in any layer. The reader of tables, which is tried next, words the refusal.
        return {}
    names = root.iterfind(".//{*}definedName")
    return {
        name.get("name", "").lower(): name.text or "" for name in names if "localSheetId" not in name.attrib
    }


def refuse_template(path: Path, sheet: str | None) -> None:
    """Keep a template's own sheets of results from being read as data."""
    if sheet is None and FORMAT_NAME in defined_names(path):
        raise InputError(f"{path}: this is a pubbias workbook. Refit it with pubbias report.")

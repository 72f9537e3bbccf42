"""Assembling pubbias.xlam, with no Excel, inside the empty add-in that xlwings ships."""

import re
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

from pyopenvba import ExcelFile
from pyopenvba.vba import VBAModuleKind

from xl_addin.excel import sources
from xl_addin.excel.help_sheet import help_workbook
from xl_addin.excel.text import wizard_help
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.addin_link import ADDIN_FILE, ADDIN_SHEET, insert_before, read_parts, write_parts

CATEGORY = "Publication bias"

_SHELL = "xlwings/quickstart_addin_ribbon.xlam"
# xlwings' own VBA takes its interpreter from the active workbook or from a file beside it.
_SHELL_MODULES = ("xlwings", "Dictionary", "RibbonMyAddin")
_SHELL_SHEET = b'"_myaddin.conf"'
_SHELL_SHEET_MODULE = b"Sheet2"
_SHELL_LEFTOVERS = re.compile(rb'<mc:AlternateContent.*?</mc:AlternateContent>| fullCalcOnLoad="1"')
_SHEET = "xl/worksheets/sheet1.xml"
_HELP_PARTS = (_SHEET, "xl/sharedStrings.xml", "xl/styles.xml", "docProps/core.xml")


def build_addin(environment: sources.Environment) -> bytes:
    """Return the add-in for a Python."""
    parts = read_parts(_with_modules(sources.modules(environment)))
    parts["customUI/customUI.xml"] = sources.ribbon(environment).encode()
    # The ribbon is in the 2006 schema, but the shell's relationship announces the later one.
    parts["_rels/.rels"] = parts["_rels/.rels"].replace(b"2007/relationships/ui", b"2006/relationships/ui")
    help_parts = read_parts(help_workbook())
    parts |= {name: help_parts[name] for name in _HELP_PARTS}
    parts[_SHEET] = parts[_SHEET].replace(b"<sheetPr", b'<sheetPr codeName="%b"' % _SHELL_SHEET_MODULE)
    book = _SHELL_LEFTOVERS.sub(b"", parts["xl/workbook.xml"])
    parts["xl/workbook.xml"] = book.replace(_SHELL_SHEET, f'"{ADDIN_SHEET}"'.encode())
    category = (
        f'<functionGroups builtInGroupCount="{sources.BUILT_IN_CATEGORIES}">'
        f'<functionGroup name="{CATEGORY}"/></functionGroups>'
    )
    insert_before(parts, "xl/workbook.xml", "<definedNames", category)
    insert_before(parts, "xl/workbook.xml", "</extLst>", _argument_help())
    return write_parts(parts)


def read_modules(addin: Path) -> dict[str, str]:
    """Return the VBA in a built add-in, by module name."""
    with ExcelFile(addin) as file:
        return {name: file.get_module(name).replace("\r\n", "\n") for name in file.module_names()}


def _with_modules(modules: dict[str, str]) -> bytes:
    shell = Path(str(distribution("xlwings").locate_file(_SHELL)))
    with TemporaryDirectory() as folder, ExcelFile(shell) as file:
        project = file.vba_project()
        for name in _SHELL_MODULES:
            project.delete_module(name)
        for file_name, source in modules.items():
            name, extension = file_name.split(".")
            source = source.replace("\n", "\r\n")
            if name in project.module_names():
                file.set_module(name, source)
            else:
                kind = VBAModuleKind.standard if extension == "bas" else VBAModuleKind.other
                project.add_module(name, source, kind=kind)
        built = Path(folder, ADDIN_FILE)
        file.save(built)
        return built.read_bytes()


def _argument_help() -> str:
    """What Application.MacroOptions would store, were it allowed to run in a hidden add-in."""
    entries = "".join(
        f'<x14:definedName name="{name}"><x14:argumentDescriptions count="{len(function.arguments)}">'
        + "".join(
            f'<x14:argumentDescription index="{index}">{escape(wizard_help(argument.help))}'
            "</x14:argumentDescription>"
            for index, argument in enumerate(function.arguments)
        )
        + "</x14:argumentDescriptions></x14:definedName>"
        for name, function in sorted(FUNCTIONS.items())
        if function.arguments
    )
    return (
        '<ext uri="{8193D73E-4604-4355-AFF4-8A2333D13BE4}" '
        'xmlns:x14="http://schemas.microsoft.com/office/spreadsheetml/2009/9/main">'
        f"<x14:definedNames>{entries}</x14:definedNames></ext>"
    )

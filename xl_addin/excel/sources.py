"""The add-in's VBA and ribbon: the files beside this one, filled in, and a wrapper for each function."""

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from string import Template

from pubbias_core import __version__
from xl_addin.cells.declaration import WorksheetFunction
from xl_addin.excel.text import expression, identifier, quoted, wizard_help
from xl_addin.functions import FUNCTIONS

_HERE = Path(__file__).parent
# Excel numbers a workbook's own categories after its 19 built-in ones.
BUILT_IN_CATEGORIES = 19
# These keep PYTHONPATH and the current folder, which may be a received workbook's, off the module path.
ISOLATION = ("-E", "-P")


@dataclass(frozen=True)
class Environment:
    """The Python that an add-in is built for."""

    python: Path
    dll_folder: Path
    xlwings_version: str
    templates: tuple[Path, ...]

    @classmethod
    def current(cls) -> "Environment":
        """Return the running one. Importing xlwings would, on exit, end each Excel that has no window."""
        from importlib.metadata import distribution
        from importlib.resources import files

        xlwings = distribution("xlwings")
        dlls = [Path(str(file.locate())) for file in xlwings.files or () if file.match("xlwings64-*.dll")]
        templates = [Path(str(file)) for file in files("xl_addin.templates").iterdir()]
        return cls(
            Path(sys.executable),
            next((dll.resolve().parent for dll in dlls if dll.exists()), Path(sys.prefix)),
            xlwings.version,
            tuple(sorted(file for file in templates if file.match("[!~]*.xlsx"))),
        )

    @property
    def command(self) -> str:
        """The command that starts Python, through no shell. xlwings' DLL fills in the class id."""
        return f'"{self.python}" {" ".join(ISOLATION)} -m xl_addin.excel.server $(CLSID)'

    def dll(self, bits: int) -> Path:
        """Return the DLL that an Excel of 32 or 64 bits loads."""
        return self.dll_folder / f"xlwings{bits}-{self.xlwings_version}.dll"


def edition() -> str:
    """Return the version, with a digest of the VBA. An add-in works only with the edition that built it."""
    code = "".join([*_module_files().values(), _wrappers()])
    return f"{__version__} ({hashlib.sha256(code.encode()).hexdigest()[:8]})"


def modules(environment: Environment) -> dict[str, str]:
    """Return the source of each VBA module, by file name."""
    template_folder = environment.templates[0].parent if environment.templates else ""
    values = {
        "edition": quoted(edition()),
        "command": expression(environment.command),
        "dll_folder": expression(f"{environment.dll_folder}{os.sep}"),
        "xlwings": environment.xlwings_version,
        "template_folder": expression(f"{template_folder}{os.sep}"),
        "templates": quoted("|".join(["", *(file.name for file in environment.templates), ""])),
    }
    filled = {name: Template(source).safe_substitute(values) for name, source in _module_files().items()}
    return {**filled, "PbFunctions.bas": _wrappers()}


def ribbon(environment: Environment) -> str:
    """Return the ribbon tab, with a button for each template."""
    buttons = "".join(
        f'<button id="pbTemplate{number}" label="{file.stem.replace("-", " ").capitalize()}" '
        f'tag="{file.name}" onAction="PbOnButton"/>'
        for number, file in enumerate(environment.templates)
    )
    return Template((_HERE / "ribbon.xml").read_text("ascii")).substitute(templates=buttons)


def wrapper(function: WorksheetFunction) -> str:
    """Return the VBA function that a cell calls, with its description as Excel itself stores it."""
    name = function.name
    parameters = [identifier(argument.name) for argument in function.arguments]
    signature = ", ".join(
        f"{'Optional ' if argument.optional else ''}{parameter} As Variant"
        for argument, parameter in zip(function.arguments, parameters, strict=True)
    )
    output_at = parameters.index("output") + 1 if "output" in parameters else 0
    return (
        f"Public Function {name}({signature}) As Variant\n"
        f"Attribute {name}.VB_Description = {quoted(wizard_help(function.summary))}\n"
        f'Attribute {name}.VB_ProcData.VB_Invoke_Func = " \\n{BUILT_IN_CATEGORIES + 1}"\n'
        f"    {name} = PbCall({output_at}, Array({', '.join([quoted(name), *parameters])}))\n"
        "End Function\n"
    )


def _wrappers() -> str:
    return "\n".join(["Option Explicit\n", *(wrapper(FUNCTIONS[name]) for name in sorted(FUNCTIONS))])


def _module_files() -> dict[str, str]:
    files = sorted((_HERE / "vba").iterdir(), key=lambda file: file.name)
    return {file.name: file.read_text("ascii") for file in files if file.suffix in (".bas", ".cls")}

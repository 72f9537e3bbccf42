"""Where the add-in goes, and whether Excel could start this Python."""

import os
import sys
from pathlib import Path, PureWindowsPath

from pubbias_core.errors import InputError
from xl_addin.excel.build import build_addin
from xl_addin.excel.sources import Environment
from xl_addin.xlsx.addin_link import ADDIN_FILE
from xl_addin.xlsx.saving import save

ON_WINDOWS = sys.platform == "win32"
NOT_ON_WINDOWS = (
    "The add-in runs only in Excel for Windows. On this system the rest of pubbias works: `pubbias analyse` "
    "prints an analysis, and `pubbias report` writes a workbook that any Excel opens without the add-in."
)


def installed_addin() -> Path:
    """Return the add-in's place in the user's XLSTART folder, which Excel trusts and loads as it starts."""
    if not ON_WINDOWS:
        raise InputError(NOT_ON_WINDOWS)
    return Path(os.environ["APPDATA"], "Microsoft", "Excel", "XLSTART", ADDIN_FILE)


def write_addin(environment: Environment, path: Path) -> None:
    """Build the add-in at `path`, unless Excel could not start the Python."""
    if ON_WINDOWS:
        check_environment(environment)
    path.parent.mkdir(parents=True, exist_ok=True)
    save({path: build_addin(environment)})


def check_environment(environment: Environment) -> None:
    """Refuse a Python that Excel could not start."""
    check_not_from_store()
    check_dlls(environment)
    check_paths(environment)


def check_not_from_store() -> None:
    """Refuse the Microsoft Store's Python: Windows hides what it writes under AppData from other programs."""
    if "WindowsApps" in PureWindowsPath(sys.base_prefix).parts:
        raise InputError(
            "This Python is from the Microsoft Store, and Excel cannot see the files that it writes. "
            "Install Python from python.org, which needs no administrator, and install pubbias in that."
        )


def check_dlls(environment: Environment) -> None:
    """Refuse a Python that lacks the DLL for either 32-bit or 64-bit Excel."""
    for dll in (environment.dll(32), environment.dll(64)):
        if not dll.is_file():
            raise InputError(
                f'{dll} is missing. Run: "{environment.python}" -m pip install --force-reinstall --no-deps '
                f"xlwings=={environment.xlwings_version}"
            )


def check_paths(environment: Environment, code_page: str = "mbcs") -> None:
    """Refuse a path that xlwings' DLL would garble: it knows only the system's code page, and expands $()."""
    for path in map(str, (environment.python, environment.dll_folder)):
        if "$(" in path or path.encode(code_page, "replace").decode(code_page) != path:
            raise InputError(
                f"Excel could not start Python from {path}, because of a character in that path. "
                r"Install pubbias in a folder with a plain name, such as C:\Users\Public\pubbias."
            )

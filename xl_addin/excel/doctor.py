"""Checking each link from Excel to a result, and saying how to mend it. Windows only."""

import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal
from zipfile import BadZipFile

from pyopenvba.exceptions import PyOpenVBAError

from pubbias_core.errors import PubbiasError
from xl_addin.excel import connection, installation, sources
from xl_addin.excel.build import read_modules

_REINSTALL = "Close Excel and run `pubbias install`."
_SHIMS = "xl_addin.excel.shims"
_EXCEL_KEY = r"Software\Microsoft\Windows\CurrentVersion\App Paths\excel.exe"
_SETTINGS_KEYS = (r"Software\Policies\Microsoft\Office\16.0", r"Software\Microsoft\Office\16.0")
# A registry key under those and a value that is set: what it does to the add-in.
_OBSTACLES = {
    ("Common", "VBAOff"): "VBA is switched off",
    (r"Excel\Security", "DisableAllAddins"): "all add-ins are disabled",
    (r"Excel\Security", "RequireAddinSig"): "add-ins must be signed, and this one is not",
    (r"Excel\Security\Trusted Locations", "AllLocationsDisabled"): "no folder is trusted, not even XLSTART",
}


@dataclass(frozen=True)
class Diagnosis:
    link: str
    status: Literal["ok", "warning", "FAILED"]
    message: str


def examine(environment: sources.Environment, addin: Path) -> Iterator[Diagnosis]:
    """Check the links in turn. A fault in Excel's set-up is a warning, since only Excel can confirm it."""
    yield _finding("xlwings", partial(_check_xlwings, environment))
    yield _finding("Add-in", partial(check_addin, environment, addin))
    yield _finding("Python", partial(_check_server, environment))
    yield _finding("Excel", _check_excel, "warning")


def check_addin(environment: sources.Environment, addin: Path) -> str:
    """Compare the installed add-in's VBA with what would be built now."""
    if not addin.exists():
        raise PubbiasError(f"{addin} is missing. {_REINSTALL}")
    try:
        installed = read_modules(addin)
    except (BadZipFile, PyOpenVBAError) as error:
        raise PubbiasError(f"{addin} is damaged. {_REINSTALL}") from error
    if sources.edition() not in installed.get("PbSettings", ""):
        raise PubbiasError(f"{addin} was built for another version of pubbias. {_REINSTALL}")
    for file_name, source in sources.modules(environment).items():
        if source not in installed.get(Path(file_name).stem, ""):
            raise PubbiasError(f"{addin} was built for another Python, or has been edited. {_REINSTALL}")
    return f"{addin}, pubbias {sources.edition()}"


def _finding(
    link: str, check: Callable[[], str], severity: Literal["warning", "FAILED"] = "FAILED"
) -> Diagnosis:
    try:
        return Diagnosis(link, "ok", check())
    except (PubbiasError, OSError) as error:
        return Diagnosis(link, severity, str(error))


def _check_xlwings(environment: sources.Environment) -> str:
    installation.check_environment(environment)
    return f"{environment.xlwings_version}, with both DLLs in {environment.dll_folder}"


def _check_server(environment: sources.Environment) -> str:
    """Start Python with the add-in's command, through the DLL, and ask it for one result."""
    _check_imports(environment)
    dll = connection.load(environment.dll(64 if sys.maxsize > 2**32 else 32))
    try:
        server = connection.activate(dll, environment.command)
        risk = server.CallUDF(_SHIMS, "evaluate", ("TREATED_RISK", 2.0, "OR", 0.2))
    except import_module("pywintypes").com_error as error:
        raise PubbiasError(
            f"Python started but did not answer: {error}. Reinstall pubbias with pip."
        ) from error
    finally:
        connection.deactivate(dll, environment.command)
    if not isinstance(risk, float) or not math.isclose(risk, 1 / 3):
        raise PubbiasError(f"Python answered {risk!r} instead of 1/3. Reinstall pubbias with pip.")
    return f"{environment.python} starts and answers"


def _check_imports(environment: sources.Environment) -> None:
    """Load what the server loads, in a process whose errors can be read: the DLL discards them."""
    script = f"from xl_addin.excel import server; server.import_xlwings().get_udf_module({_SHIMS!r}, None)"
    # A pipe could be held open by a helper process that COM starts.
    with TemporaryFile("w+", errors="replace") as errors:
        command = [str(environment.python), *sources.ISOLATION, "-c", script]
        if subprocess.run(command, stdout=subprocess.DEVNULL, stderr=errors).returncode:
            errors.seek(0)
            cause = errors.read().strip().rpartition("\n")[2]
            raise PubbiasError(f"{environment.python} cannot load pubbias: {cause}. Reinstall it with pip.")


def _check_excel() -> str:
    obstacles = [
        effect
        for (key, name), effect in _OBSTACLES.items()
        if any(_registry_value(rf"{root}\{key}", name) for root in _SETTINGS_KEYS)
    ]
    if obstacles:
        raise PubbiasError(
            f"In Office's settings, {'; '.join(obstacles)}. Ask whoever manages this computer."
        )
    if not (excel := _registry_value(_EXCEL_KEY, "")):
        raise PubbiasError("Excel was not found. The add-in needs desktop Excel 2016 or later.")
    return str(excel)


def _registry_value(key: str, name: str) -> object:
    winreg = import_module("winreg")
    for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
        try:
            with winreg.OpenKey(hive, key) as opened:
                return winreg.QueryValueEx(opened, name)[0]
        except OSError:
            continue
    return None

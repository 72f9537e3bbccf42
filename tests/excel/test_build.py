"""The built add-in, against what real Excel demands and the interpreter would let pass."""

import io
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import openpyxl
import pytest
from click.testing import CliRunner
from pyopenvba import ExcelFile
from pyvbaanalysis import ConditionalCompilationEnvironment, analyze_workbook
from pyvbaanalysis.lexer.keyword_table import RESERVED_IDENTIFIERS
from support.vba import Excel, built_addin

from pubbias_core.errors import InputError, PubbiasError
from xl_addin.cli import main
from xl_addin.excel import doctor, installation, sources, text
from xl_addin.excel.build import build_addin, read_modules
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.addin_link import read_parts, write_parts

linux_or_mac = pytest.mark.skipif(installation.ON_WINDOWS, reason="it would change this user's Excel")


def findings(addin, win64=True):
    constants = ConditionalCompilationEnvironment(compiler_constants={"VBA7": True, "Win64": win64})
    found = analyze_workbook(addin, conditional_compilation=constants)
    return [f"{module}: {finding.message}" for module, findings in found.items() for finding in findings]


def built_for(tmp_path, python):
    path = tmp_path / "pubbias.xlam"
    path.write_bytes(build_addin(replace(sources.Environment.current(), python=python)))
    return path


@pytest.mark.parametrize("win64", [True, False])
def test_the_vba_passes_its_linter(win64):
    assert findings(built_addin(), win64) == []


def test_the_linter_would_notice_a_reserved_argument_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "identifier", str)

    assert any("event" in finding for finding in findings(built_for(tmp_path, Path("python"))))


def test_every_reserved_word_is_renamed():
    assert {word for word in RESERVED_IDENTIFIERS if not word.startswith("vb_")} == text.RESERVED_WORDS


def test_the_project_is_consistent_and_within_the_limits_of_vba():
    with ExcelFile(built_addin()) as file:
        assert file.validate() == []
    for name, source in read_modules(built_addin()).items():
        assert source.isascii(), name
        assert max(map(len, source.splitlines())) <= 1023, name
        assert not re.search(r"( _\n.*){24}", source), name
        assert "$xlwings" not in source
        assert "Option Explicit" in source or name == "Sheet2"


def test_no_function_name_reads_as_a_cell():
    assert not [name for name in FUNCTIONS if re.fullmatch(r"[A-Z]{1,3}\d+|R\d*C\d*", name)]


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_help_fits_the_function_wizard_uncut(function):
    for help_text in (function.summary, *(argument.help for argument in function.arguments)):
        assert 0 < len(text.spelled_out(help_text)) <= text.HELP_LIMIT
    assert len(",".join(argument.name for argument in function.arguments)) <= text.HELP_LIMIT


def test_help_is_stored_as_excel_stores_it():
    parts = read_parts(built_addin().read_bytes())
    book = ElementTree.fromstring(parts["xl/workbook.xml"])
    stored = book.find(".//{*}definedName[@name='TREATED_RISK']").iterfind(".//{*}argumentDescription")

    assert [element.text for element in stored] == [each.help for each in FUNCTIONS["TREATED_RISK"].arguments]
    assert [child.tag.split("}")[1] for child in book][-5:-1] == [
        "sheets",
        "functionGroups",
        "definedNames",
        "calcPr",
    ]
    assert (
        'TREATED_RISK.VB_Description = "Probability of the event'
        in read_modules(built_addin())["PbFunctions"]
    )
    assert text.wizard_help("Is `τ²` ≥ 0,\nRücker?") == "Is tau^2 >= 0, Rucker?"
    for name in parts.keys() - {"xl/vbaProject.bin"}:
        ElementTree.fromstring(parts[name])


def test_the_help_sheet_names_every_function():
    parts = read_parts(built_addin().read_bytes())
    # openpyxl opens no add-in.
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(b"addin.macro", b"sheet.macro")
    sheet = openpyxl.load_workbook(io.BytesIO(write_parts(parts)))["Help"]

    assert set(FUNCTIONS) <= {cell.value for cell in sheet["A"]}
    assert sheet.sheet_properties.codeName in read_modules(built_addin())


def test_a_cell_can_reach_neither_a_dll_nor_a_task_of_its_choosing():
    """A formula can call any Function of a standard module, private or not, but no Sub and no class."""
    standard = "\n".join(source for source in read_modules(built_addin()).values() if "VB_Base" not in source)
    functions = "\n".join(re.findall(r"^\w+ Function .*?^End Function", standard, re.DOTALL | re.MULTILINE))

    assert "Declare " not in standard
    assert re.findall(r"PbServer\.Ask\((.*?),|PbRun", functions) == ['"evaluate"']


def test_any_path_reaches_the_command_unchanged(tmp_path):
    python = PureWindowsPath("C:/Users/Zoë O'Neil & 100% $edition/" + "Ж" * 120 + "/python.exe")
    excel = Excel(addin=built_for(tmp_path, python))
    excel.run("PUBBIAS_VERSION")

    assert excel.launches == [f'"{python}" -E -P -m xl_addin.excel.server $(CLSID) 0']
    assert findings(excel.addin) == []


@pytest.mark.parametrize("folder", ["Łukasz", "a$(b)"])
def test_a_path_that_the_dll_would_garble_is_refused(folder):
    environment = replace(sources.Environment.current(), python=Path(folder, "python.exe"))

    with pytest.raises(InputError, match="plain name"):
        installation.check_paths(environment, "cp1252")


def test_only_the_microsoft_stores_python_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", r"C:\Users\Ann\AppData\Local\Programs\Python\Python311")
    installation.check_not_from_store()

    monkeypatch.setattr(
        sys, "base_prefix", r"C:\Program Files\WindowsApps\PythonSoftwareFoundation.Python.3.11"
    )
    with pytest.raises(InputError, match="Microsoft Store"):
        installation.check_not_from_store()


def test_the_ribbon_is_announced_in_its_own_schema():
    parts = read_parts(build_addin(sources.Environment.current()))

    assert b"office/2006/01/customui" in parts["customUI/customUI.xml"]
    assert b"office/2006/relationships/ui/extensibility" in parts["_rels/.rels"]


def test_the_first_result_loads_no_heavy_package():
    script = (
        "import sys; from xl_addin.excel.server import import_xlwings; import_xlwings();"
        "import xl_addin.excel.shims as shims; shims.edition();"
        "print(shims.evaluate('TREATED_RISK', 2, 'RR', .25));"
        "print(*{'pandas', 'matplotlib', 'scipy.stats', 'scipy.optimize', 'pyopenvba'} & sys.modules.keys());"
        "import pandas"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)

    assert run.stdout.split() == ["[[0.5]]"]


def test_doctor_tells_a_sound_add_in_from_the_others(tmp_path, monkeypatch):
    environment = sources.Environment.current()
    assert sources.edition() in doctor.check_addin(environment, built_addin())
    with pytest.raises(PubbiasError, match="missing"):
        doctor.check_addin(environment, tmp_path / "pubbias.xlam")
    with pytest.raises(PubbiasError, match="another Python"):
        doctor.check_addin(environment, built_for(tmp_path, Path("other.exe")))
    (tmp_path / "pubbias.xlam").write_bytes(b"PK half a file")
    with pytest.raises(PubbiasError, match="damaged"):
        doctor.check_addin(environment, tmp_path / "pubbias.xlam")
    monkeypatch.setattr(sources, "__version__", "99.0")
    with pytest.raises(PubbiasError, match="another version"):
        doctor.check_addin(environment, built_addin())


def test_install_builds_the_file_on_any_system(tmp_path):
    run = CliRunner().invoke(main, ["install", "--output", str(tmp_path / "new")])

    assert run.exit_code == 0, run.output
    assert read_modules(tmp_path / "new/pubbias.xlam") == read_modules(built_addin())


@linux_or_mac
@pytest.mark.parametrize("command", ["install", "doctor", "uninstall"])
def test_other_systems_are_told_what_works_there(command):
    run = CliRunner().invoke(main, [command])

    assert run.exit_code == 2
    assert "pubbias report" in run.output

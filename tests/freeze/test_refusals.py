"""What freeze refuses, and that a refusal or an interruption leaves nothing behind."""

import math
import zipfile
from pathlib import Path

import pyopenvba
import pytest
from click.testing import CliRunner
from support.models import ADJUSTED, POOLED, STUDIES, edit_part
from support.studies import SET_A

from pubbias_core.errors import InputError
from xl_addin import call
from xl_addin.cli import main
from xl_addin.freeze import freeze_workbook
from xl_addin.xlsx.addin_link import read_parts, write_parts
from xl_addin.xlsx.saved import package

POOL = f"META_POOL({STUDIES})"
MODEL = "xl/worksheets/sheet2.xml"


def refusal(model, **options):
    original = model.save().read_bytes()
    with pytest.raises(InputError) as caught:
        model.freeze(**options)
    assert list(model.path.parent.iterdir()) == [model.path]
    assert model.path.read_bytes() == original
    return str(caught.value)


@pytest.mark.parametrize(
    ("formula", "saved", "message"),
    [
        (POOL, 0.3, "Model!A1 was saved as 0.3, but its formula gives"),
        (POOL, POOLED * 1.00001, "Model!A1 was saved as"),
        (POOL, None, "Model!A1 has no saved value"),
        (f"IFERROR(1000*EXP({POOL}),0)", 0.0, "Model!A1 was saved as 0,"),
        (f"MAX(0,{POOL})", 0.2, "Model!A1 was saved as 0.2,"),
        ('TREATED_RISK(3,"OR",0.25)', 0.6, "Model!A1 was saved as 0.6, but its formula gives 0.5"),
        (f"{POOL}*RAND()", None, "Model!A1 has no saved value"),
        ("[1]!COPAS_FUTURE(1)", 1.0, "has no function COPAS_FUTURE"),
        ("META_POOL(MyEffects(),Data!B2:B6)", POOLED, "Model!A1: pubbias cannot calculate MYEFFECTS"),
        ('TREATED_RISK(Data!A:A,"logOR",0.3)', 1.0, "Model!A1: TREATED_RISK is given a whole column"),
    ],
)
def test_a_result_that_cannot_be_trusted_is_named(model, formula, saved, message):
    model.put("A1", f"={formula}", saved)
    model.put("B1", f"={POOL}", POOLED)
    assert message in refusal(model)


def test_a_stale_cell_of_an_array_and_a_stale_user_of_a_name_are_named(model):
    draws = call("COPAS_DRAWS", *SET_A, 3.0, 0.4, 0.9)
    model.put("A1", f"=COPAS_DRAWS({STUDIES},3,0.4,0.9)", [*draws[:2], [0.5]], "array")
    model.put("B1", f"=COPAS_DRAWS({STUDIES},3,0.4,0.9)", draws[:2], "spill")
    model.book.define_name("pooled", f"={POOL}")
    model.book.define_name("doubled", "=pooled*2")
    model.put("C1", "=doubled", 1.0)
    message = refusal(model)
    assert all(f"Model!{cell} was saved" in message for cell in ("A3", "B1:B2", "C1"))


def test_an_input_that_was_not_recalculated_is_named(model):
    """The result agrees with its saved input, but that input is two steps behind the typed value."""
    model.put("A1", 3.0)
    model.put("A2", "=A1/10", 0.2)
    model.put("A3", "=ROUND(A2*2,3)", 0.4)
    model.put("A4", f"=COPAS_ADJ({STUDIES},A3,0.9)", ADJUSTED)
    model.book.set_calc_mode("manual")
    assert "Model!A4: an input is out of date. Model!A2 was saved as 0.2" in refusal(model)


def test_a_call_inside_an_unknown_function_is_frozen_afresh_and_marked_for_recalculation(model):
    model.put("A1", f"=MyDiscount({POOL})", 0.1)
    assert "could not be checked, so recalculate the copy once: Model!A1" in model.freeze().summary
    assert b'<f ca="1">MyDiscount(IF(' in read_parts(model.copy.read_bytes())[MODEL]


@pytest.mark.parametrize("chance", ["A2", "IF(B1=1,0.4,A1)", "0.4+0*RAND()", "drawn"])
def test_a_fit_on_a_random_draw_is_named(model, chance):
    model.put("A1", "=RAND()", 0.2)
    model.put("A2", "=A1*2", 0.4)
    model.put("B1", 1.0)
    model.book.define_name("drawn", "=Model!$A$2")
    model.put("C1", f"=COPAS_ADJ({STUDIES},{chance},0.9)", ADJUSTED)
    message = refusal(model)
    assert "Model!C1: the fit depends on RAND() in" in message
    assert "COPAS_DRAWS" in message


@pytest.mark.parametrize("chance", ["INDEX(A1:C1,2)", 'VLOOKUP("p",A1:C1,2,FALSE)'])
def test_draws_elsewhere_in_a_table_of_parameters_do_no_harm(model, chance):
    model.sheet("Model").write_row("A1", ["p", 0.4])
    model.put("C1", "=RAND()", 0.7)
    model.put("D1", f"=COPAS_ADJ({STUDIES},{chance},0.9)", ADJUSTED)
    assert model.freeze().notices == ()


def selected(model, chance):
    model.sheet("Model").write_row("A1", [1, 0.4, 0.6])
    model.put("D1", f"={chance}", 0.4)
    model.put("E1", f"=COPAS_ADJ({STUDIES},D1,0.9)", ADJUSTED)


@pytest.mark.parametrize("kind", ["CHOOSE", "drop-down list", "data table", "Scenario Manager", "control"])
def test_a_fit_behind_a_scenario_selector_is_refused_unless_one_scenario_will_do(model, kind):
    selected(model, "CHOOSE(A1,B1,C1)" if kind == "CHOOSE" else "INDEX(B1:C1,A1)")
    if kind == "drop-down list":
        model.sheet("Model").data_validation("A1", {"validate": "list", "source": [1, 2]})
    if kind == "control":
        model.sheet("Model").insert_button("G5", {})
        edit_part(
            model.save(),
            "xl/drawings/vmlDrawing1.vml",
            "</x:ClientData>",
            r"<x:FmlaLink>$A$1</x:FmlaLink>\g<0>",
        )
    if kind == "data table":
        table = '<row r="5"><c r="B5"><f t="dataTable" ref="B5:B6" r1="A1"/><v>1</v></c></row>'
        edit_part(model.save(), MODEL, "</sheetData>", rf"{table}\g<0>")
    if kind == "Scenario Manager":
        scenario = '<scenarios><scenario name="b"><inputCells r="A1" val="2"/></scenario></scenarios>'
        edit_part(model.save(), MODEL, "</sheetData>", rf"\g<0>{scenario}")

    message = refusal(model)

    assert "Model!E1: the fit depends on the scenario selector Model!A1" in message
    assert "type the value of Model!A1 into the formulas that read it" in message
    assert kind in message or kind == "CHOOSE"
    assert "present setting of Model!A1" in model.freeze(current_scenario=True).summary


def test_a_cell_that_may_be_a_selector_is_named_in_a_note(model):
    selected(model, "INDEX(B1:C1,A1)")
    assert "present setting of Model!A1" in model.freeze().summary


def test_a_column_of_study_numbers_is_no_selector(model):
    for row, effect in enumerate(SET_A[0], 1):
        model.put(f"A{row}", float(row))
        model.put(f"B{row}", f"=INDEX(Data!$A$2:$A$6,A{row})", effect)
    model.put("C1", "=META_POOL(B1:B5,Data!B2:B6)", POOLED)
    assert model.freeze().notices == ()


def test_many_guarded_formulas_are_counted_rather_than_listed(model):
    model.put("A1", f"={POOL}", POOLED)
    for row in range(1, 9):
        model.put(f"B{row}", "=IFERROR(A1,0)", POOLED)
    (notice,) = model.freeze().notices
    assert notice.endswith("behind the guard: 8 formulas on Model.")


def test_a_selector_among_results_needs_no_note(model):
    model.put("A1", 1.0)
    model.put("B1", f"=CHOOSE(A1,{POOL},COPAS_ADJ({STUDIES},0.4,0.9))", POOLED)
    assert model.freeze().notices == ()


def test_a_validation_that_would_be_too_long_for_excel_is_refused(model):
    model.sheet("Model").write_row("A1", [0.2, 0.3, 1200, "logOR"])
    rule = "=COST_PER_RESPONDER($A$1,$D$1,$B$1,C1)<30000"
    model.sheet("Model").data_validation("C1", {"validate": "custom", "value": rule})
    assert "data validation on Model!C1: without the add-in the rule passes" in refusal(model)


def test_a_rule_whose_fit_differs_by_cell_is_refused(model):
    model.put("A1", 0.4)
    model.put("B1", f"={POOL}", POOLED)
    rule = {
        "type": "formula",
        "criteria": f"=[1]!COPAS_ADJ({STUDIES},A1,0.9)>0",
        "format": model.book.add_format(),
    }
    model.sheet("Model").conditional_format("A1:A5", rule)
    assert "conditional format on Model!A1:A5: A1 differs from cell to cell" in refusal(model)


def test_a_button_that_runs_the_addin_is_refused(model):
    model.put("B1", f"={POOL}", POOLED)
    model.sheet("Model").insert_button("G5", {"macro": "PbRelink"})
    edit_part(model.save(), "xl/drawings/vmlDrawing1.vml", r"\[0\]!", "[1]!")
    assert "still refers to the add-in, in [1]!PbRelink" in refusal(model)


def with_macro(model, tmp_path_factory, code):
    holder = tmp_path_factory.mktemp("vba") / "holder.xlsm"
    with pyopenvba.ExcelFile.create_new(holder) as book:
        book.set_module("Module1", f"Option Explicit\r\n{code}\r\n".replace("|", "\r\n"))
        book.save()
    project = holder.with_name("vbaProject.bin")
    project.write_bytes(read_parts(holder.read_bytes())["xl/vbaProject.bin"])
    model.book.add_vba_project(project)
    model.path, model.copy = model.path.with_suffix(".xlsm"), model.copy.with_suffix(".xlsm")
    model.put("B1", f"={POOL}", POOLED)


@pytest.mark.parametrize(
    "line",
    [
        'x = Application.Run("COPAS_ADJ", a, b)',
        "x = Application.Run(\"'pubbias.xlam'!\" & name)",
        'Range("A1").Formula = "=egger_p(A:A,B:B)"',
        "x = [META_POOL(A:A,B:B)]",
        'x = TREATED_RISK(3, "OR", 0.2)',
    ],
)
def test_vba_that_calls_the_addin_is_named(model, tmp_path_factory, line):
    with_macro(model, tmp_path_factory, f"Sub Go()|{line}|End Sub")
    assert "VBA module Module1, line 3, calls the add-in" in refusal(model)


def test_vba_that_only_shares_a_name_with_the_addin_is_left_alone(model, tmp_path_factory):
    code = (
        "Function TREATED_RISK(a)|End Function|Sub Go()|Dim cost_per_responder(9)|' as COPAS_ADJ(a, b) does|"
        'cost_per_responder(1) = Range("break_even_effect") + TREATED_RISK(1)|End Sub'
    )
    with_macro(model, tmp_path_factory, code)
    model.put("B2", "=OWN(1)", 7.0)
    edit_part(model.save(), MODEL, "OWN", "TREATED_RISK")
    assert [recorded.function for recorded in model.freeze().calls] == ["META_POOL"]


def binary_workbook(parts):
    main = parts["_rels/.rels"].replace(b"workbook.xml", b"workbook.bin")
    return write_parts({"_rels/.rels": main, "xl/workbook.bin": b"\x83\x01"})


SPOILED = {
    "damaged": lambda whole, _: whole[: len(whole) // 2],
    "is damaged": lambda whole, _: whole[:400] + bytes(40) + whole[440:],
    "sheet2.xml: ": lambda _, parts: write_parts(parts | {MODEL: parts[MODEL][:-30]}),
    "sheet2.xml is missing": lambda _, parts: write_parts({n: p for n, p in parts.items() if n != MODEL}),
    "document type": lambda _, parts: write_parts(parts | {MODEL: b'<!DOCTYPE a [<!ENTITY b "c">]><a/>'}),
    "encrypted, or is an old .xls": lambda *_: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600),
    r"(.xlsb)": lambda _, parts: binary_workbook(parts),
    "not an Excel workbook (": lambda *_: b"",
    "not an Excel workbook.": lambda *_: write_parts({"notes.txt": b"hello"}),
}


@pytest.mark.parametrize("command", ["freeze", "verify"])
@pytest.mark.parametrize("message", SPOILED)
def test_a_file_that_is_no_sound_workbook_gets_one_message(model, command, message):
    whole = model.save().read_bytes()
    model.path.write_bytes(SPOILED[message](whole, read_parts(whole)))
    result = CliRunner().invoke(main, [command, str(model.path)])
    assert (result.exit_code, result.output.count("\n")) == (2, 1)
    assert message in result.output
    assert str(model.path) in result.output
    assert list(model.path.parent.iterdir()) == [model.path]


def test_a_zip_past_the_limit_is_refused_before_it_is_expanded(model, monkeypatch):
    with zipfile.ZipFile(model.save(), "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/big.xml", b"0")
        archive.getinfo("xl/big.xml").file_size = package.MAX_EXPANDED_BYTES + 100_000_000
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    assert "expands to 600 MB; the limit is 500 MB" in refusal(model)


def test_a_zip_that_understates_its_size_is_refused(model):
    with zipfile.ZipFile(model.save(), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/big.bin", bytes(5_000_000))
        archive.getinfo("xl/big.bin").file_size = 10
    assert "damaged" in refusal(model)


def test_a_workbook_without_calls_and_a_copy_are_not_frozen_again(model):
    model.put("B1", f"={POOL}", POOLED)
    model.freeze()
    with pytest.raises(InputError, match="already a reviewer's copy"):
        freeze_workbook(model.copy, model.copy.with_stem("again"))
    with pytest.raises(InputError, match="no call to the add-in"):
        freeze_workbook(model.copy.with_stem("copy-audit"), model.copy.with_stem("again"))


@pytest.mark.parametrize(
    ("name", "message"), [("model.xlsx", "this is the input"), ("copy.xlsm", "end in .xlsx")]
)
def test_the_output_may_not_be_the_model_or_of_another_type(model, name, message):
    model.put("B1", f"={POOL}", POOLED)
    model.copy = model.copy.with_name(name)
    assert message in refusal(model)


def test_an_interrupted_run_leaves_no_file(model, monkeypatch):
    model.put("B1", f"={POOL}", POOLED)
    original, write = model.save().read_bytes(), Path.write_bytes

    def interrupted(path, content):
        write(path, content[:100])
        if ".R" in path.name:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.freeze()
    assert list(model.path.parent.iterdir()) == [model.path]
    assert model.path.read_bytes() == original


def test_the_command_names_its_files(model):
    model.put("B1", f'=TREATED_RISK(EXP({POOL}),"OR",0.3)', call("TREATED_RISK", math.exp(POOLED), "OR", 0.3))
    result = CliRunner().invoke(main, ["freeze", str(model.save())])
    assert result.exit_code == 0
    assert "Froze 2 calls: 1 native formula, 1 guarded value." in result.output
    assert model.path.with_name("model-reviewer.xlsx").exists()

"""Freezing the shipped templates, and two published models with add-in formulas planted in them."""

import re
from importlib.resources import files

import pytest
from support.libreoffice import Values, recalculate
from support.models import ADJUSTED, NA, cell_xml, set_cell
from support.reference import reference_file
from support.studies import SET_A

from xl_addin import call
from xl_addin.freeze import freeze_workbook, verify_workbook
from xl_addin.xlsx.addin_link import add_link, read_parts, write_parts

TEMPLATES = sorted(path.name for path in files("xl_addin.templates").iterdir() if path.name.endswith(".xlsx"))
# The file, the number and name of the sheet to plant in, and a cost on another sheet.
MODELS = {
    "hips": ("test_output_hips.xlsm", 1, "input_parameters", "state_costs!F9"),
    "nice": ("NICE_ID6184_RCC_inputs.xlsm", 3, "Model settings", "'Model settings'!G21"),
}


def plant(source, target, number, cost):
    """Put Set A in rows 9001 to 9005 of a sheet, with fits, a cost per responder and a draw beside it."""
    parts, name = read_parts(source.read_bytes()), f"xl/worksheets/sheet{number}.xml"
    studies = "A9001:A9005,B9001:B9005"
    ratio = call("COST_PER_RESPONDER", ADJUSTED, "logOR", 0.3, 1200.0)
    formulas = [
        (ADJUSTED, f"[1]!COPAS_ADJ({studies},0.4,0.9)"),
        (1200.0, ""),
        (ratio, f'IFERROR([1]!COST_PER_RESPONDER(C9001,"logOR",0.3,C9002+0*N({cost})),0)'),
        (2 * call("EGGER_P", *SET_A), f"2*[1]!EGGER_P({studies})"),
        (0.33, '[1]!TREATED_RISK(_xlfn.NORM.INV(RAND(),C9001,0.1),"logOR",0.3)'),
    ]
    rows = "".join(
        f'<row r="{r}">{cell_xml(f"A{r}", y)}{cell_xml(f"B{r}", se)}{cell_xml(f"C{r}", *formula)}</row>'
        for r, (y, se, formula) in enumerate(zip(*SET_A, formulas, strict=True), 9001)
    )
    parts[name] = parts[name].replace(b"</sheetData>", rows.encode() + b"</sheetData>")
    add_link(parts, ["COPAS_ADJ", "COST_PER_RESPONDER", "EGGER_P", "TREATED_RISK"])
    target.write_bytes(write_parts(parts))
    return ratio


@pytest.fixture(scope="module", params=list(MODELS))
def planted(request, tmp_path_factory):
    file, number, sheet, cost = MODELS[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    plant(reference_file(f"models/{file}"), folder / "model.xlsm", number, cost)
    freeze_workbook(folder / "model.xlsm", folder / "copy.xlsm")
    return folder, number, sheet


def test_every_part_that_need_not_change_is_byte_identical(planted):
    folder, number, _ = planted
    before, after = (read_parts((folder / name).read_bytes()) for name in ("model.xlsm", "copy.xlsm"))
    sheet = f"xl/worksheets/sheet{number}.xml"
    lists = {"[Content_Types].xml", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"}
    assert {name for name in before.keys() & after.keys() if before[name] != after[name]} == {sheet, *lists}
    assert all(re.search("calcChain|externalLink", name) for name in before.keys() - after.keys())
    assert len(after.keys() - before.keys()) == 1
    assert after[sheet].split(b'<row r="9001"')[0] == before[sheet].split(b'<row r="9001"')[0]
    assert not re.search(b"calcChain|externalLink", b"".join(after[name] for name in lists))
    assert verify_workbook(folder / "copy.xlsm").mismatches == ()


def test_in_the_markov_model_a_cost_changes_the_result_and_a_study_gives_na(tmp_path):
    file, number, sheet, cost = MODELS["hips"]
    model, copy = tmp_path / "model.xlsm", tmp_path / "copy.xlsm"
    ratio = plant(reference_file(f"models/{file}"), model, number, cost)
    freeze_workbook(model, copy)
    set_cell(copy, number, "C9002", 1800)
    dearer = recalculate(copy)
    set_cell(copy, number, "A9002", 0.25)
    edited = recalculate(copy)
    assert dearer[f"{sheet}!C9003"] == pytest.approx(1.5 * ratio, rel=1e-12)
    assert dearer["Results!F9:I15"] == [pytest.approx(row) for row in Values(model)["Results!F9:I15"]]
    assert [edited[f"{sheet}!C{row}"] for row in (9001, 9003, 9004, 9005)] == [NA] * 4


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_freezes_and_verifies(name, tmp_path):
    freeze_workbook(files("xl_addin.templates") / name, tmp_path / name)
    assert verify_workbook(tmp_path / name).mismatches == ()

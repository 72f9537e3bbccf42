"""Results with long text, which Excel gets cut short, and results with many cells."""

import pytest
from support.libreoffice import Values, recalculate
from support.models import STUDIES, block, edit_part, set_cell
from support.studies import PHENOBARBITAL, SET_A
from support.vba import Excel

from pubbias_core.errors import InputError
from xl_addin import call
from xl_addin.freeze import freeze_workbook, verify_workbook
from xl_addin.xlsx.calculating import size
from xl_addin.xlsx.saved.sheet import SavedSheet


def texts(values):
    return [value for value in values if isinstance(value, str)]


@pytest.mark.parametrize(
    ("function", "written", "options"),
    [("COPAS_TABLE", "", ()), ("BIAS_SCENARIOS", ',"logOR",0.3,1200', ("logOR", 0.3, 1200.0))],
)
def test_notes_that_excel_got_cut_short_are_not_stale(function, written, options, tmp_path):
    model, copy, count = tmp_path / "model.xlsx", tmp_path / "copy.xlsx", len(PHENOBARBITAL[0])
    table = call(function, *PHENOBARBITAL, *options)
    whole = max(texts(cell for row in table for cell in row), key=len)
    excel = Excel()
    excel["A1"] = [[float(effect), float(se)] for effect, se in zip(*PHENOBARBITAL, strict=True)]
    formula = f"{function}(A1:A{count},B1:B{count}{written})"
    excel["D1"], excel["C1"] = f"={formula}", f"=MAX(IFERROR(LEN({formula}),0))"
    cut = max(texts(excel.all().values()), key=len)
    excel.save(model)
    assert len(whole) > len(cut) == excel["C1"] == 255

    freeze_workbook(model, copy)

    assert verify_workbook(copy).mismatches == ()
    shown, audit = recalculate(copy), recalculate(tmp_path / "copy-audit.xlsx")
    cells = block("Sheet1", "D1", table)
    assert [texts(filter(None, row)) for row in shown[cells]] == [
        texts(filter(None, row)) for row in excel[cells]
    ]
    assert shown["Sheet1!C1"] == 255
    assert audit["audit_verdict"] == "OK"
    assert whole in audit.all().values()


def test_long_notes_may_also_be_saved_whole_but_not_altered(model):
    table = call("BIAS_SCENARIOS", *SET_A, "logOR", 0.3, 1200.0)
    whole = max(texts(cell for row in table for cell in row), key=len)
    model.put("A1", f'=BIAS_SCENARIOS({STUDIES},"logOR",0.3,1200)', table, "spill")
    model.freeze()
    assert len(whole) > 255
    assert verify_workbook(model.copy).mismatches == ()
    place = next(place for place, value in Values(model.path).all().items() if value == whole)
    set_cell(model.path, 2, place.removeprefix("Model!"), "x" * 300)
    with pytest.raises(InputError, match=f"{place} was saved as"):
        model.freeze()


def test_too_many_spilled_draws_are_refused_before_any_cell_is_read(model, monkeypatch):
    model.put("A1", f"=COPAS_DRAWS({STUDIES},1000000,0.4,0.9)", [[0.1], [0.2]], "spill")
    edit_part(
        model.save(), "xl/worksheets/sheet2.xml", 't="array" ref="A1:A2"', 't="array" ref="A1:A1000000"'
    )
    monkeypatch.setattr(SavedSheet, "cells", None)
    with pytest.raises(InputError, match=f"over {size.MAX_CELLS:,} cells"):
        model.freeze()


def test_too_many_draws_inside_a_formula_are_refused(model):
    model.put("A1", f"=AVERAGE(COPAS_DRAWS({STUDIES},{size.MAX_CELLS + 1},0.4,0.9))", 0.2)
    with pytest.raises(InputError, match=f"over {size.MAX_CELLS:,} cells"):
        model.freeze()


def test_the_limit_is_on_all_results_together(model, monkeypatch):
    monkeypatch.setattr(size, "MAX_CELLS", 500)
    for seed in (1, 2):
        first = call("COPAS_DRAWS", *SET_A, 300.0, 0.4, 0.9, float(seed))[0][0]
        model.put(f"A{seed}", f"=INDEX(COPAS_DRAWS({STUDIES},300,0.4,0.9,{seed}),1)", first)
    with pytest.raises(InputError, match="over 500 cells"):
        model.freeze()


def test_cells_that_pick_from_the_same_draws_share_one_result(model):
    draws = call("COPAS_DRAWS", *SET_A, 1500.0, 0.4, 0.9)
    for row in range(1, 4):
        model.put(f"A{row}", f"=INDEX(COPAS_DRAWS({STUDIES},1500,0.4,0.9),ROW())", draws[row - 1][0])
    first, second, third = model.freeze().calls
    assert first.result is second.result is third.result
    assert "1,500 by 1, 1,000 rows listed" in str(Values(model.copy.with_name("copy-audit.xlsx")).all())

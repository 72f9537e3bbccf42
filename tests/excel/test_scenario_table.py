"""The Insert scenario table button."""

import math

import pytest
from pyopenvba.apps.excel import Range
from pyopenvba.interpreter._objects import MemberSpec
from support.studies import PHENOBARBITAL, PHENOBARBITAL_COUNTS, SET_A
from support.vba import Excel

from xl_addin import call

BUTTON = "Insert scenario table"


def model_with(rows, selection, sheet="Sheet1"):
    excel = Excel()
    excel.app.workbook.active_sheet.vba_set("Name", sheet)
    excel["B2"] = rows
    excel.select(selection)
    return excel


def sheet_names(excel):
    return [sheet.name for sheet in excel.app.sheets()]


def test_counts_with_labels_and_a_header_give_a_live_table_on_a_new_sheet():
    rows = [
        ["Trial", "events", "n", "events", "n"],
        *([f"Trial {n}", *row] for n, row in enumerate(PHENOBARBITAL_COUNTS)),
    ]
    excel = model_with(rows, "B2:F11", sheet="Ann's (new) data")
    before = excel.all()

    assert "events and patients" in excel.press(BUTTON, "or")

    assert before.items() <= excel.all().items()
    assert excel.errors() == {}
    assert excel["D15"] == pytest.approx(call("COPAS_ADJ", *PHENOBARBITAL, 0.5))
    assert excel["G18:H18"] == [[pytest.approx(0.794, abs=5e-4), pytest.approx(6.2, abs=0.05)]]
    assert excel["D19"] == pytest.approx(call("COPAS_ADJ", *PHENOBARBITAL))
    excel["B7"] = "good"
    assert excel["J15"] == "higher"
    excel["B7"] = None
    excel["B5"] = [0.3, 1200]
    assert excel["K15"] == ""
    excel["B7"] = "bad"
    excel["B15"] = 0.37
    odds_ratio = math.exp(excel["D15"])
    assert odds_ratio == pytest.approx(0.839, abs=5e-4)
    assert excel["K15"] == pytest.approx(1200 / (0.3 - 0.3 * odds_ratio / (0.7 + 0.3 * odds_ratio)))


def test_whole_columns_of_effects_in_excel_2016(monkeypatch):
    excel = model_with(list(zip(*SET_A, strict=True)), "B:C")
    monkeypatch.setitem(Range._vba_members, "formula2", MemberSpec("Formula2", "property"))

    excel.press(BUTTON, "SMD")

    assert excel["D8"] == call("COPAS_ADJ", *SET_A, 1.0)
    assert "Verdict" not in excel.all().values()


def test_a_second_table_gets_its_own_sheet():
    excel = model_with(list(zip(*SET_A, strict=True)), "B2:C6")
    excel.press(BUTTON, "MD")
    excel.select("Sheet1!B2:C6")
    excel.press(BUTTON, "MD")

    assert sorted(sheet_names(excel)) == ["Bias scenarios", "Bias scenarios 2", "Sheet1"]


@pytest.mark.parametrize(
    ("selection", "measure", "words"),
    [
        ("B2", "", "needs one of"),
        ("B2:C6", "", "Type the measure"),
        ("B2:C6", "OR", "must be one of logOR"),
        ("B2:C3", "logOR", "cannot be used"),
        ("B2:E6", "OR", "cannot be used"),
        ("B2:B6,C2:C6", "", "separate pieces"),
    ],
)
def test_nothing_is_added_on_cancelling_or_for_an_unusable_selection(selection, measure, words):
    excel = model_with(list(zip(*SET_A, strict=True)), selection)

    assert words in excel.press(BUTTON, measure)
    assert sheet_names(excel) == ["Sheet1"]

"""The layer that every written workbook goes through."""

import openpyxl
import pytest
from support.libreoffice import Values, recalculate
from support.studies import SET_A
from support.workbooks import differences

from xl_addin import CellError
from xl_addin.xlsx.addin_link import read_parts
from xl_addin.xlsx.writing import Book, Fitted, Formula, literal, style, write

AWKWARD = ["=1+1", "<r>&</r>", "{=A1}", "http://a.example", "007", 'say "NORM.S.INV(" ' * 30]


def example():
    book = Book("Set A & more")
    sheet = book.sheet("Set A", widths=[20, 12])
    sheet.column("A1", SET_A[0], style.INPUT, name="effects")
    sheet.column("B1", SET_A[1], style.INPUT, name="errors")
    sheet.put("C1", True, name="current")
    sheet.put("C2", Fitted('META_POOL(effects,errors,"common")', "current"), name="pooled")
    sheet.put("C3", Formula("pooled*NORM.S.INV(0.975)"), name="product")
    sheet.put("C4", Formula('IF(current,"","stale")'))
    sheet.array("D1:E2", Fitted('META_POOL(effects,errors,"common","table")', "current"))
    sheet.array("D4:D5", Fitted('IFERROR(META_POOL(effects,effects*0),"n/a")'))
    sheet.array("E4:E6", Formula("A1:A2*2"))
    sheet.column("F1", AWKWARD)
    sheet.column("G1", [Formula(literal(text)) for text in AWKWARD])
    return book


@pytest.fixture
def path(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(write(example()))
    return tmp_path / "book.xlsx"


def test_the_same_description_gives_the_same_bytes():
    assert write(example(), live=True) == write(example(), live=True)


def test_cached_values_are_those_that_libreoffice_computes(path):
    cached, computed = Values(path), recalculate(path)
    assert cached["pooled"] == pytest.approx(0.204461, abs=5e-7)
    assert cached["D1"] == "estimate"
    assert cached["D4:D5"] == [["n/a"], ["n/a"]]
    assert cached["E4:E6"] == [[0.2], [0.4], [CellError("#N/A")]]
    assert not differences(cached.all(), computed.all())


def test_text_stays_text(path):
    sheet = openpyxl.load_workbook(path).active
    assert [(cell.value, cell.data_type) for cell in sheet["F"]] == [(text, "s") for text in AWKWARD]
    assert Values(path)["G1:G6"] == [[text] for text in AWKWARD]


def test_a_fitted_value_gives_way_when_its_guard_fails(path):
    assert recalculate(path, {"current": False})["product"] == CellError("#N/A")


def test_only_the_live_workbook_calls_the_addin():
    live, alone = (
        read_parts(write(example(), live=live))["xl/worksheets/sheet1.xml"] for live in (True, False)
    )
    assert b'<f t="array" ref="D1:E2">[1]!META_POOL(' in live
    assert b"META_POOL" not in alone
    assert b' t="str"><f>IF(current,"","stale")</f><v></v>' in alone

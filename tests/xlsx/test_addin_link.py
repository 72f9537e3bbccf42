import io

import openpyxl
import pytest
import xlsxwriter
from support.libreoffice import recalculate

from xl_addin.xlsx.addin_link import link_to_addin, read_parts


def workbook_with(formula, cached=0.25):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", 3)
        sheet.write_formula("B1", formula, None, cached)
        workbook.define_name("version", "=PUBBIAS_VERSION()" if "META" in formula else "=Sheet1!$A$1")
    return link_to_addin(file.getvalue())


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("=meta_pool(A:A,B:B)<1", "=[1]!META_POOL(A:A,B:B)<1"),
        ("=[1]!META_POOL(A:A,B:B)", "=[1]!META_POOL(A:A,B:B)"),
        ('=TREATED_RISK(META_POOL(A:A,B:B),"OR",1)', '=[1]!TREATED_RISK([1]!META_POOL(A:A,B:B),"OR",1)'),
        ('="a ""META_POOL("&MY_META_POOL(1)', '="a ""META_POOL("&MY_META_POOL(1)'),
        ("='META_POOL(1)'!A1+T[META_POOL(x)]", "='META_POOL(1)'!A1+T[META_POOL(x)]"),
    ],
)
def test_only_calls_are_prefixed(typed, stored):
    assert openpyxl.load_workbook(io.BytesIO(workbook_with(typed))).active["B1"].value == stored


def test_the_link_lists_what_is_called_and_cached_values_stay():
    linked = workbook_with("=META_POOL(A:A,A:A)")

    (link,) = openpyxl.load_workbook(io.BytesIO(linked))._external_links
    assert link.file_link.Target == "pubbias.xlam"
    assert [name.name for name in link.externalBook.definedNames] == ["META_POOL", "PUBBIAS_VERSION"]
    assert openpyxl.load_workbook(io.BytesIO(linked), data_only=True).active["B1"].value == 0.25
    assert b"fullCalcOnLoad" not in read_parts(linked)["xl/workbook.xml"]


def test_a_workbook_without_calls_gets_no_link():
    assert not [name for name in read_parts(workbook_with("=A1*2")) if "externalLink" in name]


def test_libreoffice_recalculates_rather_than_trusting_the_cache(tmp_path):
    path = tmp_path / "stale.xlsx"
    path.write_bytes(workbook_with("=A1*2", cached=-1))

    assert recalculate(path)["Sheet1!B1"] == 6
    assert recalculate(path, {"version": 5})["A1:B1"] == [[5, 10]]

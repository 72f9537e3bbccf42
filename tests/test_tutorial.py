"""The tutorial's commands, and its macro in the VBA interpreter."""

import re
from math import exp
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.reference import ROOT
from support.vba import Excel

from xl_addin import CellError
from xl_addin.cli import main
from xl_addin.xlsx.writing import Book, Formula, write

PAGE = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
LOOP = """
Sub RunPSA()
    Range("runs").Value = Range("runs").Value + 1
End Sub
"""


def test_the_report_says_what_the_page_quotes(tmp_path, monkeypatch, few_draws):
    monkeypatch.chdir(tmp_path)
    (command,) = re.findall(r"^pubbias (report .*)", PAGE, re.MULTILINE)
    words = [str(ROOT / word) if word.endswith(".csv") else word for word in command.split()]
    said = " ".join(CliRunner().invoke(main, words).output.split())
    assert " ".join(re.findall(r"^> (.*)", PAGE, re.MULTILINE)) in said


def test_the_macro_runs_a_model_once_for_each_scenario_with_an_estimate(tmp_path):
    report = Book("A stand-in with the names of a report")
    sheet = report.sheet("Scenarios")
    sheet.column("A1", ["First", "Missing", "Last"], name="scenario_names")
    sheet.column("B1", [-0.7, CellError("#N/A"), 0.1])
    sheet.put("C1", "First", name="selected_scenario")
    sheet.put("C2", Formula("INDEX(B1:B3,MATCH(C1,A1:A3,0))"), name="selected_effect")
    sheet.column("D1", [Formula("C2-0.1"), Formula("C2+0.5")], name="selected_draws")
    model = Book("Two cycles")
    sheet = model.sheet("Model")
    for row, (name, value) in enumerate({"bias_effect": 0, "draw": 2, "p_control": 0.2, "runs": 0}.items()):
        sheet.put((row, 0), value, name=name)
    sheet.column("B1", [0, 0], name="bias_draws")
    sheet.put("A5", Formula("INDEX(bias_draws,draw)"), name="effect_used")
    sheet.put("A6", Formula(re.search(r"\| OR \| `=(.*)` \|", PAGE)[1]))
    sheet.column("A7", [Formula("(1-A6)^2"), Formula("runs")], name="bias_outputs")
    sheet.define("bias_results", "C1")
    excel = Excel()
    for book, name in ((report, "magnesium.xlsx"), (model, "model.xlsx")):
        Path(tmp_path, name).write_bytes(write(book))
        excel.app.application._this_workbook = excel.app.open_workbook(tmp_path / name)
    for name, source in (("Bias", (ROOT / "examples/tutorial/BiasScenarios.bas").read_text()), ("Psa", LOOP)):
        excel.app.add_module(source, name=name, kind="standard")

    excel.run("RunBiasScenarios")

    first, missing, last = excel["Model!C1:E3"]
    assert first[1:] == pytest.approx([(1 + 0.25 * exp(-0.7 + 0.5)) ** -2, 1])
    assert missing == ["Missing", CellError("#N/A"), CellError("#N/A")]
    assert last[1:] == pytest.approx([(1 + 0.25 * exp(0.1 + 0.5)) ** -2, 2])
    assert excel["bias_effect"] == 0
    assert excel["bias_draws"] == [[0], [0]]

"""The committed templates: they match their code, suit Excel 2016, and work through the add-in's VBA."""

import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import openpyxl
import pytest
from support.libreoffice import Values, recalculate
from support.scenario_cases import CASES, check_table
from support.studies import SET_A
from support.vba import Excel
from support.workbooks import differences

from pubbias_core.copas import copas_tipping
from pubbias_core.economics import break_even_effect, cost_per_responder
from pubbias_core.studies import Studies
from xl_addin import CellError, call
from xl_addin.cli.template import SUMMARIES
from xl_addin.functions import FUNCTIONS
from xl_addin.workbooks.builders import BIAS_TEST, NETWORK, SCENARIOS, TEMPLATES, TWELVE_TRIALS
from xl_addin.workbooks.builders.reports import build_report
from xl_addin.xlsx.addin_link import read_parts

# All of these were in Excel 2010. One that is added here must be in Excel 2016.
NATIVE = re.compile(
    r"ABS|AND|AVERAGE|CHAR|CHOOSE|COLUMN|COUNT|COUNTA|COUNTIF|EXP|FIXED|IF|IFERROR|INDEX|INT|ISERROR|ISNUMBER|"
    r"LN|LOG10|LOWER|MATCH|MAX|MIN|N|NA|NOT|OR|PERCENTILE|ROUND|ROUNDUP|ROWS|SIGN|SQRT|SUBSTITUTE|SUM|"
    r"SUMPRODUCT|TRIM|UPPER|_xlfn\.(BETA\.INV|NORM\.S\.DIST|NORM\.S\.INV)"
)
SHORT_BIAS_TEST = replace(BIAS_TEST, rows=600)
STORED_NUMBER = re.compile(rb"(?<=v>)-?[\d.]+(?:[eE][-+]?\d+)?(?=</)")
FORMULA = re.compile(r"<(?:f|formula)\b[^>]*>([^<]*)")
TEXT = re.compile(r'"(?:[^"]|"")*"')


def committed(name):
    return Path(str(files("xl_addin.templates") / f"{name}.xlsx"))


def rebuilt(template, folder, *, live):
    path = folder / "book.xlsx"
    path.write_bytes(build_report(template, template.example, live=live).content)
    return path


def test_every_template_is_committed_and_offered():
    assert {path.stem for path in committed("any").parent.glob("*.xlsx")} == set(TEMPLATES) == set(SUMMARIES)


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_committed_file_matches_its_code(name):
    """To mend it: python -m xl_addin.workbooks.builders templates"""
    template = TEMPLATES[name]
    new = read_parts(build_report(template, template.example, live=True).content)
    old = read_parts(committed(name).read_bytes())
    assert list(new) == list(old)
    for part in new:
        # Fits stop at a tolerance, so their last digits differ between machines.
        assert STORED_NUMBER.sub(b"", new[part]).split(b"><") == STORED_NUMBER.sub(b"", old[part]).split(
            b"><"
        ), part
        first, second = (
            dict(enumerate(map(float, STORED_NUMBER.findall(parts[part])))) for parts in (new, old)
        )
        assert not differences(first, second, 1e-4), part


@pytest.mark.parametrize("name", TEMPLATES)
def test_it_suits_excel_2016_and_hides_nothing(name):
    parts = read_parts(committed(name).read_bytes())
    xml = "".join(
        part.decode() for place, part in parts.items() if re.match(r"xl/work(book|sheets/s)", place)
    )
    formulas = set(FORMULA.findall(xml))
    called = {word for formula in formulas for word in re.findall(r"([\w.]+)\(", TEXT.sub("", formula))}
    assert not [name for name in called - set(FUNCTIONS) if not NATIVE.fullmatch(name)]
    assert max(map(len, formulas)) < 8192
    assert max(len(text) for formula in formulas for text in TEXT.findall(formula)) <= 257
    assert not re.search(r'hidden="1"|[hH]idden"|Protection| cm="', xml)
    assert not re.search(r' t="e"|</f></c>', xml), "a cell has an error, or no cached value"
    assert xml.count("<pageSetup ") == xml.count("<worksheet ")


def test_twelve_trials_through_the_vba_gives_the_published_figures():
    excel = Excel(committed("twelve-trials"))
    assert not differences(Values(committed("twelve-trials")).all(), excel.all(), 1e-6)
    thetas, costs = zip(*((row[1], row[6]) for row in excel["summary"]), strict=True)
    assert thetas[:4] == pytest.approx([0.36714, 0.30368, 0.30223, 0.30503], abs=5e-6)
    assert costs[:3] == pytest.approx([14595.78, 17818.15, 17907.96], abs=0.005)

    excel["trial_effects"] = [[0.2], [0.4], *[[0.1 * number] for number in range(10)]]
    excel["chances"] = [[0.5, 0.9], [0.2, 0.7]]
    assert excel["theta_1"] != pytest.approx(thetas[1])
    assert excel["status"] == "The formulas and the add-in agree."
    assert not excel.errors()


def test_scenarios_through_the_vba_follows_new_studies_and_inputs(tmp_path, few_draws):
    excel = Excel(rebuilt(SCENARIOS, tmp_path, live=True))
    inputs = {
        **CASES["good"],
        "measure": "OR",
        "incremental_cost": 650,
        "scenario_chances": [[0.7], [0.35, 0.95]],
    }
    for name in ("study_labels", "study_data", "scenario_chances"):
        excel[name] = None
    for name in ("measure", "data_layout", "event", "incremental_cost", "scenario_chances"):
        excel[name] = (
            [[*row, None][:2] for row in inputs[name]] if name == "scenario_chances" else inputs[name]
        )
    # A blank row among the studies, and one in the last row of all.
    rows = [list(row) for row in zip(*SET_A, strict=True)]
    excel["Studies!C6"] = [*rows[:2], [None, None], *rows[2:4]]
    excel["Studies!C205"] = [rows[4]]
    excel["selected_scenario"] = "Copas B"

    studies = Studies(*SET_A)
    check_table(excel, studies, inputs)
    assert excel["selected_effect"] == pytest.approx(call("COPAS_ADJ", *SET_A, 0.35, 0.95))
    tipping = copas_tipping(studies, float(break_even_effect("logOR", 0.3, 650, 16_000)))
    assert excel["tipping_unpublished"] == pytest.approx(tipping.unpublished, rel=1e-5)
    assert not excel.errors()

    trips = len(excel.trips)
    excel["selected_scenario"] = "Trim and fill"
    assert excel["selected_effect"] == pytest.approx(call("TRIMFILL_ADJ", *SET_A))
    assert len(excel.trips) == trips


def test_bias_test_through_the_vba_follows_new_values(tmp_path):
    excel = Excel(rebuilt(SHORT_BIAS_TEST, tmp_path, live=True))
    values = [cell for (cell,) in BIAS_TEST.example["test_values"]][:200]
    for name in ("test_labels", "test_values"):
        excel[name] = None
    excel["Values!B5"] = values
    assert excel["status"] == "All checks pass: 200 values read."
    shown = [excel[name] for name in ("lrbt_p", "lrbt_missing", "zcurve_edr", "caliper_p")]
    assert shown == pytest.approx(
        [call(name, values) for name in ("LRBT_P", "LRBT_MISSING", "ZCURVE_EDR", "CALIPER_P")]
    )
    assert not excel.errors()


def test_network_through_the_vba_costs_each_treatment():
    excel = Excel(committed("network"))
    excel["baseline_risk"] = 0.2
    excel["Trials!B20"] = [["New trial", "Drug C", "Placebo", 0.4, 0.2]]
    assert "15 rows labelled (example) are left among your own" in excel["status"]
    labels = NETWORK.example["contrast_studies"]
    excel["Trials!B5"] = [[label.removesuffix(" (example)")] for (label,) in labels]
    added = {
        "studies": "New trial",
        "treatments": "Drug C",
        "comparators": "Placebo",
        "effects": 0.4,
        "errors": 0.2,
    }
    columns = [[*NETWORK.example[f"contrast_{name}"], [cell]] for name, cell in added.items()]
    effects = dict(call("COPAS_NETWORK", *columns, NETWORK.example["selection_ranges"]))
    for row, cost in zip(excel["results_table"][1:4], (800, 1200, 400), strict=True):
        expected = cost_per_responder(effects[row[0]], "logOR", 0.2, cost)
        assert row[15] == pytest.approx(expected.cost_per_responder)
        assert row[17] == pytest.approx(expected.difference * 10_000 - cost)
    assert excel["selected_effect"] == pytest.approx(effects["Drug B"])
    assert not excel.errors()


@pytest.mark.parametrize(
    ("template", "change", "withdrawn"),
    [
        (TWELVE_TRIALS, "Inputs!B13", "addin_theta_1"),
        (SHORT_BIAS_TEST, "Values!B600", "lrbt_p"),
        (NETWORK, "Selection!C5", "Results!K10"),
    ],
)
def test_the_other_stand_alone_workbooks_recalculate_and_go_stale(template, change, withdrawn, tmp_path):
    path = rebuilt(template, tmp_path, live=False)
    book = recalculate(path)
    assert not differences(Values(path).all(), book.all())
    assert not book.errors()
    changed = recalculate(path, {change: 0.8})
    assert changed["status"].startswith("OUT OF DATE")
    assert changed[withdrawn] == "n/a"
    if "selected_effect" in openpyxl.load_workbook(path, read_only=True).defined_names:
        assert changed["selected_effect"] == CellError("#N/A")

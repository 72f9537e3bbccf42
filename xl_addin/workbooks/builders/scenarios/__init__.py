"""The scenarios workbook: from the trials to the decision, with its tipping point."""

import csv
from pathlib import Path

from xl_addin.workbooks.builders import decision
from xl_addin.workbooks.builders.parts import MISSING, Workings, add_cover
from xl_addin.workbooks.builders.scenarios import draws, fits, inputs, plots, probabilistic, results, stress
from xl_addin.workbooks.builders.scenarios.rows import FIRST_ROW, fit, fits_of, selected
from xl_addin.workbooks.builders.scenarios.tipping import add_tipping
from xl_addin.workbooks.builders.scenarios.verdict import add_verdict
from xl_addin.workbooks.builders.template import Inputs, Template, Upgrade
from xl_addin.xlsx.writing import Book, Sheet

_PURPOSE = "How far would a cost-effectiveness decision move if small, unfavourable trials went unpublished?"
_STEPS = (
    "On Inputs, choose the measure and how the studies are given. Say whether the event is good or bad, "
    "and enter the baseline risk, cost, QALYs and threshold.",
    "On Studies, clear the yellow cells and paste your studies as values.",
    "Read the verdict and the table on Scenarios. Change the stress tests and the Copas scenarios on Inputs.",
    "On Scenarios, choose a scenario, and link your model to the cell named selected_effect.",
)
_CONTENTS = {
    "Inputs": "The measure, the decision, the stress tests, and the chances of publication in each scenario.",
    "Studies": (
        "The published studies and, if known, the sizes of registered trials that were never published."
    ),
    "Scenarios": "The verdict, every scenario carried through to net benefit, and the cell to link to.",
    "Charts": (
        "Funnel and forest plots, the Copas path, cost against unpublished studies, and acceptability curves."
    ),
    "Probabilistic": "Each scenario's probability of being cost-effective, and its ratio of means.",
    "Fits": "The fitted results on the analysis scale. After it come the other workings.",
}
_REMARKS = (
    "These are scenarios, not a corrected truth. The data say little about how strong selection is, and an "
    "asymmetric funnel plot can have other causes.",
    "The Stress rows add unpublished trials of a stated kind. They need no funnel plot, so they work from "
    "one study, and they say the most when the funnel looks symmetric.",
    "The Copas model lets a study's chance of publication rise with its precision and depend on its "
    "result. p_small and p_large are the chances for the least and the most precise study. Residual p "
    "tests the asymmetry that a scenario leaves; the automatic scenario is the least selection that takes "
    "it above 0.1. It is there to compare with R, and usually leaves much of any bias. The average takes in "
    "all scenarios with p_small from 0.1 to 0.9 and p_large from 0.8 to 1, so it assumes some selection.",
    "The unadjusted result is random effects by REML. The Copas path starts from maximum likelihood, so "
    "the two can differ slightly. A Copas scenario has a profile likelihood interval, widened for few "
    "studies, and the average has a credible interval.",
    "Gain per patient is the extra responders, or events avoided. For a continuous outcome it is the "
    "improvement in the outcome's own unit, and QALYs are taken to be proportional to it. Net benefit is "
    "gain × QALYs × threshold − cost. Costs that depend on the event belong in your own model.",
    "The model is that of Copas and Shi (2000), Biostatistics 1:247-262. The template's example is "
    "phenobarbital before preterm birth, from Crowther and Henderson-Smart (2003), Cochrane review "
    "CD000164, with made-up economic inputs.",
)
EXAMPLE_FILE = Path(__file__).with_name("phenobarbital.csv")
_, _, *_TRIALS = csv.reader(EXAMPLE_FILE.read_text("utf-8").splitlines())
EXAMPLE_COUNTS = [list(map(float, trial[1:])) for trial in _TRIALS]
DEFAULTS: Inputs = {
    "direction": inputs.BENEFIT_SIDE,
    "scenario_chances": [[0.8], [0.6], [0.5], [0.4], [0.3]],
    "selected_scenario": "Unadjusted",
}
"""What a report holds where the user has not said."""
_STRESS_INPUTS = tuple(field.name for field in stress.FIELDS)
_TO_FORMAT_2 = Upgrade(
    added=_STRESS_INPUTS,
    replaced={("direction", old): inputs.BENEFIT_SIDE for old in ("from the data", "")},
    note="This workbook let the data choose which results were more likely to be published. It now takes "
    "those that favour the new therapy. For the old results, add --direction either.",
)
_EXAMPLE: Inputs = {
    **DEFAULTS,
    "outcome": "Periventricular haemorrhage",
    "measure": "OR",
    "data_layout": inputs.COUNTS,
    "event": "bad",
    "baseline_risk": 0.3,
    "incremental_cost": 1200,
    "qalys_per_responder": 0.8,
    "threshold": 20_000,
    "study_labels": [[f"{trial[0]} (example)"] for trial in _TRIALS],
    "study_data": EXAMPLE_COUNTS,
    "logs_confirmed": None,
    **dict.fromkeys(_STRESS_INPUTS),
    **dict.fromkeys(
        ("source_notes", "prior_chances", "baseline_se", "cost_se", "study_patients", "registry_sizes")
    ),
}


def _describe(rows: int, live: bool) -> Book:
    book = Book("Publication bias scenarios")
    add_cover(book, "scenarios", _PURPOSE, _STEPS, _CONTENTS, _REMARKS, live=live)
    inputs.add_inputs(book)
    studies = inputs.add_studies(book, rows)
    results.add_results(book)
    charts = plots.add_chart_sheet(book)
    probabilistic.add_summary(book)
    fits.add_fits(book, live)
    fits.add_path(book)
    draws.add_limits(book)
    draws.add_draws(book)
    _add_workings(book, studies, rows, live)
    plots.add_charts(book, charts, rows)
    return book


def _add_workings(book: Book, studies: Sheet, rows: int, live: bool) -> None:
    workings = Workings(book)
    decision.add_measure(workings)
    inputs.add_study_checks(workings, studies, rows)
    decision.add_digits(workings, fit("se", FIRST_ROW))
    cost = (decision.invalid("incremental_cost"), '"Inputs: the incremental cost must be a number."')
    decision.add_decision(workings, cost, *probabilistic.FAULTS)
    decision.add_break_even(workings)
    stress.add_assumptions(workings)
    workings.add("beta_size", "α + β of the baseline risk; 0 if it is fixed", draws.beta_size())
    workings.add("curve_step", "Step of the acceptability curves", probabilistic.curve_step())
    decision.add_price_caution(workings, "is_priced")
    unlinked = '"The selected scenario has no estimate, so selected_effect is #N/A."'
    overshoots = '"The selected scenario overshoots 0, which is no evidence of harm. Do not cost it."'
    workings.check(
        "link_caution",
        "Selected scenario",
        ("ISERROR(selected_effect)", unlinked),
        (f"{selected('reverses')}=1", overshoots),
    )
    missing = f"COUNTIF({fits_of('estimate')},{MISSING})"
    workings.check(
        "missing_caution",
        "Missing estimates",
        ("study_count<3", '"With fewer than three studies, only the stress tests apply."'),
        (f"{missing}>0", f'"Scenarios with no estimate: "&{missing}&". The notes under the table say why."'),
    )
    add_tipping(workings, live=live)
    stress.add_counts(workings)
    workings.status(
        ["study_problem", "stale_problem", "fit_problem", "decision_problem", "stress_problem"],
        [
            "link_caution",
            "missing_caution",
            "left_out_caution",
            "log_caution",
            "price_caution",
            "example_caution",
        ],
        '"All checks pass: "&study_count&" studies analysed."',
    )
    add_verdict(workings)


SCENARIOS = Template(
    "scenarios",
    _describe,
    _EXAMPLE,
    lists=("study_labels", "study_data", "study_patients", "registry_sizes"),
    text=("study_labels", "outcome", "source_notes"),
    guards={
        "data_current": ("measure", "data_layout", "study_data"),
        "fit_current": (
            "study_effects",
            "study_errors",
            "favoured",
            "scenario_chances",
            "prior_chances",
            "study_patients",
            "registry_sizes",
        ),
    },
    upgrades={2: _TO_FORMAT_2},
)

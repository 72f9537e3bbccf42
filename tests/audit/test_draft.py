"""The draft paragraphs."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from support.recorded import recorded
from support.reference import ROOT
from support.studies import PHENOBARBITAL, PHENOBARBITAL_COUNTS, SET_A

from pubbias_core.sentences import SENTENCES
from xl_addin.audit import review_files

COUNTS = [list(map(float, row)) for row in PHENOBARBITAL_COUNTS]


def test_draft_reports_the_phenobarbital_trials_as_scenarios():
    """The DerSimonian-Laird odds ratio is 0.49 (0.32 to 0.74), and Harbord's p is 0.011, in R's meta."""
    calls = [
        recorded("META_EFFECTS", "OR", COUNTS),
        recorded("META_POOL", *PHENOBARBITAL, "DL"),
        recorded("HARBORD_P", COUNTS),
        recorded("COPAS_TABLE", *PHENOBARBITAL),
        recorded("COPAS_ADJ", *PHENOBARBITAL, "auto"),
        recorded("COPAS_GAMMA", *PHENOBARBITAL, -0.4644122265, 0.2106361009),
        recorded("COPAS_TIPPING", *PHENOBARBITAL, 3.0),
    ]

    draft = review_files(calls, "model.xlsx").draft

    assert draft.count("### ") == draft.count("In the least selection that explained") == 1
    assert "Effects are odds ratios." in draft
    assert "was 0.488 (95% CI 0.323 to 0.736)" in draft
    assert "Harbord's test gave p = 0.011." in draft
    assert re.search(
        r"\| Copas model, lower results favoured \(the data's choice\) \| 37%, \d+% \| 8.8 \| 0.834 ", draft
    )
    assert "where the odds ratio reaches 20.1 [[AUTHOR:" in draft
    assert "rule out bias: rely on the stress tests. [[AUTHOR: the call does not say which side" in draft
    assert "scenarios under assumptions that the data cannot confirm" in draft
    assert "[[AUTHOR: judge the risk of bias" in draft


def test_draft_cites_only_the_methods_used_and_does_not_guess_the_scale():
    draft = review_files(
        [recorded("EGGER_P", *SET_A), recorded("META_POOL", *SET_A, "common")], "m.xlsx"
    ).draft

    text, references = draft.split("## References")
    assert [line.split()[1] for line in references.strip().splitlines()] == ["Egger", "Page", "Sterne"]
    assert "Copas" not in text
    assert "[[AUTHOR: name the effect measure" in text
    assert "the unadjusted effect was 0.204 " in text


def test_every_citation_has_its_reference():
    names = ["BEGG_P", "EGGER_P", "LFK_INDEX"]
    calls = [
        recorded("BIAS_SCENARIOS", *PHENOBARBITAL, "logOR", 0.4, 1200.0),
        recorded("COPAS_REGISTRY", *PHENOBARBITAL, [row[1] + row[3] for row in COUNTS], [40, 56, 160]),
        recorded("COPAS_BAYES", *PHENOBARBITAL, 0.3, 0.5, 0.8, 0.9),
        recorded("STRESS_ADJ", *PHENOBARBITAL, 2.0, "bound"),
        *(recorded(name, *PHENOBARBITAL) for name in names),
        *(recorded(name, COUNTS) for name in ("HARBORD_P", "PETERS_P")),
    ]

    text, references = review_files(calls, "model.xlsx").draft.split("## References")

    cited = set(re.findall(r"([A-Z][\w-]+)(?: et al\.| and [A-Z]\w+) (\d{4})", text))
    assert cited == set(re.findall(r"^- (\S+) .* (\d{4});", references, re.MULTILINE))


def test_draft_asks_the_author_to_describe_what_it_cannot():
    call = replace(recorded("COPAS_ADJ", *SET_A, 2.0), place="Results!C7")

    assert "COPAS_ADJ at `Results!C7`]]" in review_files([call], "model.xlsx").draft


def draft_of(*calls):
    return review_files(calls, "model.xlsx").draft


def test_the_average_is_not_called_a_scenario_or_the_automatic_choice():
    draft = draft_of(recorded("COPAS_ADJ", *PHENOBARBITAL), recorded("COPAS_BAYES", *PHENOBARBITAL))

    assert (
        draft.count("| Copas average over scenarios, lower results favoured | 10% to 90%, 80% to 100% |") == 1
    )
    assert "95% credible interval" in draft
    assert "assumes some selection" in draft
    assert "Mavridis D" in draft
    assert not re.search("automatic|least selection|profile likelihood|95% CI", draft)


def test_a_table_of_scenarios_is_described_on_the_new_therapys_side():
    """The estimate is below 0, but with a good event it is higher results that favour the new therapy."""
    draft = draft_of(recorded("BIAS_SCENARIOS", *PHENOBARBITAL, "logOR", 0.4, 1200.0, "good"))

    assert "| Trim and fill, REML, L0, filled on the left, higher results favoured |" in draft
    assert "| Copas average over scenarios, higher results favoured |" in draft
    assert "lower results" not in draft


def test_trials_that_are_missing_at_random_are_no_reassurance():
    # The small trials are the less favourable.
    studies = [0.5, 0.45, 0.4, 0.2, 0.1, 0.0], [0.1, 0.2, 0.2, 0.4, 0.4, 0.5]

    draft = draft_of(
        recorded("COPAS_ADJ", *studies, 0.3),
        recorded("COPAS_TIPPING", *studies, 0.1, None, None, "higher"),
    )

    assert SENTENCES["path"]["flat"] in draft
    assert ", missing at random |" in draft
    assert "Also give the number of unpublished trials that would change the conclusion" in draft
    assert not re.search("even with|holds", draft)


@pytest.mark.parametrize(
    ("target", "better", "said"),
    [
        # With one study, m trials of its size and no effect leave 0.6/(1 + m).
        (0.2, "higher", "That is overturned by 2.0 unpublished trials of typical size with no effect."),
        (0.0, "higher", "cannot reverse that, but 1.0 of typical size would halve the effect."),
        (-0.1, "higher", "could not overturn that, but worse ones could."),
        (0.9, "higher", "]], even if no study is unpublished."),
        (0.9, None, "but others could. [[AUTHOR: the call does not say which side is better"),
    ],
)
def test_each_outcome_of_a_stress_test_has_its_sentence(target, better, said):
    assert said in draft_of(recorded("STRESS_TIPPING", [0.6], [0.2], target, None, None, None, None, better))


def test_the_stress_counts_come_before_the_copas_path():
    table = pd.read_csv(ROOT / "tests/data/decisions/wrong-side.csv")
    studies, target = (table["log OR"].tolist(), table["SE"].tolist()), -0.332706

    draft = draft_of(
        recorded("COPAS_TIPPING", *studies, target, None, None, "lower"),
        *(
            recorded("STRESS_TIPPING", *studies, target, kind, None, None, None, "lower")
            for kind in ("bound", "trials")
        ),
    )

    assert re.search(
        r"overturned by 1\.5 unpub.* 0\.6 overturn it.* by about 1\.2 unpub.* is fragile", draft, re.DOTALL
    )
    assert "assumes that lower results were more likely to be published, as they favour" in draft


def test_a_study_that_drives_the_result_is_named():
    draft = draft_of(recorded("META_INFLUENCE", [0.2, 0.25, 0.3, 3], [0.1, 0.1, 0.1, 0.5]))

    assert "[[AUTHOR: name the study in row 4 of the ranges]]. Without it, the effect is 0.250." in draft

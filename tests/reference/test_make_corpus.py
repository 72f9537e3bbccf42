"""The script that makes the reference corpus gives the corpus that the other tests read."""

import json

import pandas as pd
import pytest
from support.programs import run_r
from support.reference import ROOT, corpus_reference, corpus_table


def test_a_meta_analysis_is_made_afresh(tmp_path):
    stored, table = corpus_reference("hahn2001"), corpus_table("hahn2001")

    run_r(ROOT / "tests/reference/make_corpus.R", ".", "hahn2001", folder=tmp_path)

    made = json.loads((tmp_path / "corpus/hahn2001.json").read_text("utf-8"))
    studies = pd.read_csv(tmp_path / "corpus/hahn2001.csv")
    assert studies.iloc[:, 1:].to_numpy() == pytest.approx(table.iloc[:, 1:].to_numpy())
    for key in ("egger", "pet", "harbord_on_OR"):
        assert made[key] == pytest.approx({name: stored[key][name] for name in made[key]})
    estimates = ([row["estimate"] for row in results["copas"]["fixed"]] for results in (made, stored))
    assert next(estimates) == pytest.approx(next(estimates), abs=0.001 * stored["pooled"]["REML"]["se"])

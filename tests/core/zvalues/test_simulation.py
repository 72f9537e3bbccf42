"""A small seeded version of the simulation. Its limits are the full run's targets plus sampling error."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import binom

from pubbias_core.zvalues import simulation
from pubbias_core.zvalues.performance import Performance
from pubbias_core.zvalues.simulation import DESIGN, FULL_RUNS, Condition, draw_sample, run_condition
from xl_addin.cli import main

UNBIASED_RUNS = 5


@pytest.fixture(scope="module")
def performance():
    return Performance.of(
        run_condition(condition, 1 if condition.percent_removed else UNBIASED_RUNS)
        for condition in DESIGN
        if condition.percent_removed % 10 == 0
    )


def at_most(rate):
    samples = 64 * UNBIASED_RUNS
    return binom.ppf(0.99, samples, rate) / samples


def test_the_design_is_the_paper_s():
    unbiased = sum(condition.percent_removed == 0 for condition in DESIGN)

    assert (unbiased * FULL_RUNS, (len(DESIGN) - unbiased) * FULL_RUNS) == (6_400, 121_600)


def test_the_true_missing_share_fits_the_sample():
    z, missing = draw_sample(Condition(4, 40, 200_000, 70), np.random.default_rng(0))

    unreported = np.sum(z < 1.96) * 70 / 30
    assert missing == pytest.approx(unreported / (len(z) + unreported), abs=0.003)


def test_the_default_keeps_its_level_and_its_coverage(performance):
    default = performance.methods()["default"]

    assert default["false_positives_5"] <= at_most(0.055)
    assert default["false_positives_1"] <= at_most(0.013)
    assert default["coverage"] >= 0.94
    assert default["power"] > 0.5


def test_the_default_keeps_its_level_under_every_habit(performance):
    assert max(row["false_positives_5"] for row in performance.habits().values()) <= at_most(0.055)


def test_the_default_estimates_the_missing_share_best(performance):
    errors = {name: row["mean_squared_error"] for name, row in performance.methods().items()}

    assert min(errors, key=errors.get) == "default"


def test_the_command_gives_one_result_on_any_number_of_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(simulation, "DESIGN", [c for c in DESIGN[:80] if c.percent_removed in (0, 50, 90)])

    def simulate(folder, *options):
        return CliRunner().invoke(main, ["simulate", "--quick", "-o", str(tmp_path / folder), *options])

    printed, as_json = simulate("one", "--jobs", "1"), simulate("two", "--jobs", "2", "--json")

    assert "8 unbiased and 16 biased samples" in printed.stdout
    assert json.loads(as_json.stdout) == json.loads((tmp_path / "one" / "results.json").read_bytes())
    for name in ("qq", "power", "estimates", "comparison"):
        assert (tmp_path / "one" / f"{name}.png").read_bytes().startswith(b"\x89PNG")

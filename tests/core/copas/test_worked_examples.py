"""Published and hand-worked figures, to the digits shown, through the entry point that a sheet uses."""

from math import exp

import pytest
from support.studies import PHENOBARBITAL, TWELVE_TRIALS
from support.thresholds import level_of_chi_squared

from xl_addin import call

PUBLISHED_POINT = (-0.4644122265, 0.2106361009)


def to_digits(text):
    return pytest.approx(float(text), abs=0.5 * 10.0 ** -len(text.partition(".")[2]))


def cost(effect):
    return call("COST_PER_RESPONDER", effect, "logOR", 0.3, 1200)


def test_twelve_trials_without_selection():
    effect = call("META_POOL", *TWELVE_TRIALS, "common")

    assert (effect, exp(effect), cost(effect)) == tuple(map(to_digits, ["0.36714", "1.444", "14595.78"]))
    assert call("COPAS_MOMENT", *TWELVE_TRIALS, 1, 1) == to_digits("0.36714")
    assert call("COPAS_M", *TWELVE_TRIALS, 1, 1) == 0


@pytest.mark.parametrize(
    ("chances", "expected", "rise"),
    [
        ((0.35, 0.95), ["0.58188", "0.30368", "1.355", "18.677", "17818.15"], 22),
        ((0.15, 0.90), ["0.39850", "0.30223", "1.353", "56.889", "17907.96"], 23),
    ],
)
def test_twelve_trials_by_the_moment_approximation(chances, expected, rise):
    fit = dict(call("COPAS_MOMENT", *TWELVE_TRIALS, *chances, "table"))
    effect = fit["estimate"]

    assert [fit["rho"], effect, exp(effect), fit["unpublished"], cost(effect)] == list(
        map(to_digits, expected)
    )
    assert round(100 * (cost(effect) / 14595.78 - 1)) == rise


def test_twelve_trials_by_likelihood_avoid_the_spike_on_the_bound():
    fit = dict(call("COPAS_ADJ", *TWELVE_TRIALS, 0.35, 0.95, "table"))

    found = [
        fit["gamma0"],
        fit["gamma1"],
        fit["rho"],
        fit["estimate"],
        exp(fit["estimate"]),
        fit["unpublished"],
    ]
    assert found == list(map(to_digits, ["-1.062", "0.2707", "0.53905", "0.30503", "1.357", "18.677"]))


def test_phenobarbital_at_the_point_of_carpenter_2009():
    """The published interval, 0.61 to 1.15, used another row's standard error; see docs/copas.md."""
    fit = dict(call("COPAS_GAMMA", *PHENOBARBITAL, *PUBLISHED_POINT, "table", None, level_of_chi_squared(9)))

    found = [exp(fit["estimate"]), fit["unpublished"], fit["p_small"], exp(fit["lower"]), exp(fit["upper"])]
    assert found == list(map(to_digits, ["0.8337", "8.83", "0.37", "0.592", "1.024"]))


def test_phenobarbital_on_the_path():
    assert exp(call("COPAS_ADJ", *PHENOBARBITAL, 0.37)) == to_digits("0.839")
    assert call("COPAS_M", *PHENOBARBITAL, 0.37) == to_digits("8.97")


def test_phenobarbital_automatic_choice():
    assert call("COPAS_ADJ", *PHENOBARBITAL, "auto", None, "p_small", "either") == to_digits("0.456")
    assert exp(call("COPAS_ADJ", *PHENOBARBITAL, "auto", None, None, "either")) == to_digits("0.794")
    assert call("COPAS_M", *PHENOBARBITAL, "auto", None, "either") == to_digits("6.2")

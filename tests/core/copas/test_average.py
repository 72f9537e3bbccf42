"""The Copas model with priors."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import norm
from support.studies import PHENOBARBITAL, SET_A

from pubbias_core import FitError, Studies, copas_bayes
from pubbias_core.copas import quadrature, thinning
from xl_addin import CellError, call

RANGES = (0.3, 0.6, 0.8, 0.99)
THETA = np.linspace(-1.5, 1.5, 301)


def fit(effects, errors, ranges=RANGES, **options):
    return copas_bayes(Studies(effects, errors), p_small=ranges[:2], p_large=ranges[2:], **options)


def summary(result):
    return np.array([result.estimate, *result.confidence_interval()])


def quantiles(density):
    return np.interp([0.5, 0.025, 0.975], (np.cumsum(density) - density / 2) / density.sum(), THETA)


def densities(effects, errors, p_small, p_large, tau_prior, rho_min):
    """The posterior of θ on a plain grid, from the equations of docs/copas.md."""
    middles = (np.arange(40) + 0.5) / 40
    tau, rho = tau_prior * 4 * middles[:, None, None] ** 2, (rho_min + (1 - rho_min) * middles)[:, None]
    y, s = np.array(effects), np.array(errors)
    u = norm.ppf(p_small) + (norm.ppf(p_large) - norm.ppf(p_small)) * (1 / s - min(1 / s)) / np.ptp(1 / s)
    mills = norm.pdf(u) / norm.cdf(u)
    sigma2 = s**2 / (1 - rho**2 * mills * (u + mills))
    sd = np.sqrt(sigma2 + tau**2)
    r, z = rho * np.sqrt(sigma2) / sd, (y - THETA[:, None, None, None]) / sd
    likelihood = (np.exp(-z * z / 2) / sd * ndtr((u + r * z) / np.sqrt(1 - r * r)) / ndtr(u)).prod(axis=-1)
    return likelihood.sum(axis=2) @ (norm.pdf(tau.ravel() / tau_prior) * middles)


@pytest.mark.parametrize(("direction", "rho_min"), [("either", -1), (None, 0)])
def test_ranges_of_no_width_agree_with_plain_quadrature(direction, rho_min):
    result = fit(*SET_A, (0.2, 0.2, 0.9, 0.9), direction=direction)
    gaps = np.abs(summary(result) - quantiles(densities(*SET_A, 0.2, 0.9, result.tau_prior, rho_min)))
    assert (gaps < 0.01 * result.std_error).all()
    assert result.unpublished == pytest.approx(call("COPAS_M", *SET_A, 0.2, 0.9))


def test_the_default_of_copas_adj_agrees_with_plain_quadrature_over_its_ranges():
    middles = (np.arange(5) + 0.5) / 5
    result = fit(*SET_A, (0.1, 0.9, 0.8, 1))
    chances = [
        (0.1 + 0.8 * small, 0.8 + 0.2 * large) for small in (np.arange(8) + 0.5) / 8 for large in middles
    ]
    density = sum(densities(*SET_A, *pair, result.tau_prior, 0) for pair in chances if pair[0] < pair[1])

    figures = [call("COPAS_ADJ", *SET_A, None, None, output) for output in ("estimate", "lower", "upper")]

    assert figures == pytest.approx(quantiles(density), abs=0.02 * result.std_error)
    assert call("COPAS_BAYES", *SET_A) == figures[0]


def test_the_seed_moves_only_the_draws():
    first, second = (fit(*PHENOBARBITAL, seed=seed) for seed in (1, 2))
    assert summary(first).tolist() == summary(second).tolist()
    assert first.draws(3).tolist() != second.draws(3).tolist()


def test_the_average_is_smooth_in_the_data():
    shifts = np.linspace(0, 0.3, 31)
    fits = [fit([*SET_A[0][:4], SET_A[0][4] + shift], SET_A[1], (0.1, 0.9, 0.8, 1)) for shift in shifts]
    assert np.abs(np.diff([each.estimate for each in fits], 2)).max() < 0.002 * fits[0].std_error


def test_many_studies_give_the_same_average_when_some_stand_for_others(monkeypatch):
    rng = np.random.default_rng(4)
    errors = np.exp(rng.normal(-1.2, 0.5, 400))
    effects = 0.2 + 0.4 * errors + np.hypot(errors, 0.1) * rng.normal(size=400)
    thinned = fit(effects, errors)
    monkeypatch.setattr(thinning, "_FEWEST", 400)
    assert summary(thinned) == pytest.approx(summary(fit(effects, errors)), abs=0.01 * thinned.std_error)


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (-1, 0), (1e-9, 0), (-1e9, 0), (1, 50)])
def test_follows_unit_sign_and_origin_whatever_the_row_order(factor, shift):
    effects, errors = np.array(PHENOBARBITAL)[:, ::-1]
    side = "lower" if factor > 0 else "higher"
    changed = (summary(fit(effects * factor + shift, errors * abs(factor), direction=side)) - shift) / factor
    assert sorted(changed) == pytest.approx(sorted(summary(fit(*PHENOBARBITAL))), abs=1e-8)


def test_overlapping_ranges_are_uniform_over_the_ordered_pairs():
    """Effects far more spread than their errors say nothing of selection, so M keeps its prior."""
    chances = np.sort(np.random.default_rng(1).uniform(0.1, 0.9, (200_000, 2)))
    expected = np.median((1 / chances - 1) @ [2, 1])
    result = fit([0, 100, 250], [0.2, 0.2, 0.1], (0.1, 0.9, 0.1, 0.9))
    assert result.unpublished == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("ranges", [(0, 1, 0, 1), (1, 1, 1, 1), (0, 1e-6, 1, 1), (0.5, 0.9, 0.2, 0.5)])
@pytest.mark.parametrize(
    ("effects", "errors"),
    [
        ([0.3] * 5, SET_A[1]),
        (SET_A[0][:3], SET_A[1][:3]),
        ([*SET_A[0], 1e3], [*SET_A[1], 0.2]),
        (SET_A[0], [1e-6, 0.15, 0.2, 0.3, 40]),
    ],
    ids=["identical", "three", "outlier", "wildly unequal"],
)
def test_awkward_input_gives_the_same_answer_from_a_finer_rule(effects, errors, ranges):
    result = fit(effects, errors, ranges)
    assert result.mc_error < 0.01 * result.std_error


def test_no_selection_has_no_unpublished_studies():
    table = dict(call("COPAS_BAYES", *SET_A, 1, 1, 1, 1, "table"))
    assert table["unpublished"] == table["rho"] == 0


def test_an_error_that_stays_large_is_refused(monkeypatch):
    monkeypatch.setattr(quadrature, "_RESOLVED", 1e-12)
    monkeypatch.setattr(quadrature, "_MAX_PASSES", 2)
    with pytest.raises(FitError, match="could not be computed accurately"):
        fit(*SET_A)


def test_draws_follow_the_posterior_and_a_longer_run_starts_with_the_shorter():
    result = fit(*PHENOBARBITAL)
    draws = result.draws(50_000)
    assert np.quantile(draws, [0.5, 0.025, 0.975]) == pytest.approx(summary(result), abs=0.02)
    assert np.mean(draws < 0) == pytest.approx(result.p_benefit("lower"), abs=0.002)
    assert call("COPAS_BAYES", *PHENOBARBITAL, *RANGES, "draws", 1, None, 3) == draws[:3, None].tolist()


def test_the_direction_of_benefit_is_never_guessed():
    def ask(*options):
        return call("COPAS_BAYES", *PHENOBARBITAL, *RANGES, *options)

    assert ask("p_benefit") == CellError("#N/A")
    assert ask("p_benefit", 1, "Lower") == ask("p_lower") == pytest.approx(1 - ask("p_higher"))
    assert ask("estimate", 1, "smaller") == CellError("#VALUE!")


@pytest.mark.parametrize(
    ("arguments", "code", "reason"),
    [
        ((*SET_A, 0.6, 0.3, 0.8, 1), "#NUM!", "p_small_min (0.6) must not exceed p_small_max"),
        ((*SET_A, 0.8, 0.9, 0.3, 0.6), "#NUM!", "p_small_min (0.8) must not exceed p_large_max"),
        ((*SET_A, 30, 60, 80, 100), "#NUM!", "p_small_min must be a chance"),
        ((*SET_A, 0, 0, 0.8, 1), "#NUM!", "p_small_max must be a chance"),
        ((*SET_A, 0.95, None, 0.8, 1), "#NUM!", "must not exceed p_small_max"),
        (([0.1, 0.2], [0.1, 0.2], *RANGES), "#VALUE!", "at least 3"),
        ((SET_A[0], [0.2] * 5, *RANGES), "#VALUE!", "standard errors are equal"),
    ],
)
def test_refusals_name_the_cause(arguments, code, reason):
    assert call("COPAS_BAYES", *arguments) == CellError(code)
    assert reason in call("COPAS_BAYES", *arguments, "notes")

"""Units, signs and row order do not matter, and nothing fails without a reason."""

from functools import partial
from math import comb

import numpy as np
import pytest
from scipy import stats

import pubbias_core as core
from pubbias_core import Counts, PubbiasError, Studies
from pubbias_core.rank_asymmetry import _tuples

ESTIMATORS = {
    **{
        f"trim and fill {method} {estimator}": partial(core.trim_and_fill, method=method, estimator=estimator)
        for method, estimator in (("REML", "L0"), ("common", "R0"), ("DL", "L0"), ("PM", "R0"), ("ML", "L0"))
    },
    "PET-PEESE": core.pet_peese,
    "limit": core.limit_meta_analysis,
    "step": core.step_selection,
}
TESTS = {
    "Egger": lambda studies: core.egger_test(studies).statistic,
    "Begg": lambda studies: core.begg_test(studies).statistic,
    "LFK": lambda studies: core.lfk_index(studies).index,
}


def rounded_studies(seed):
    """Two decimals, as in print, so that effects and errors are often tied."""
    rng = np.random.default_rng(seed)
    errors = rng.uniform(0.05, 0.6, rng.integers(6, 40)).round(2)
    return rng, rng.normal(0.25 + errors * rng.normal(), np.hypot(errors, 0.2 * (seed % 2))).round(2), errors


def outcome(method, effects, errors):
    try:
        return method(Studies(effects, errors))
    except PubbiasError as error:
        return type(error)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimates_follow_unit_and_sign_and_ignore_row_order(name):
    for seed in range(25):
        rng, effects, errors = rounded_studies(seed)
        plain = outcome(ESTIMATORS[name], effects, errors)
        for unit in (-1, 1e-20, -1000):
            order = rng.permutation(len(effects))
            changed = outcome(ESTIMATORS[name], effects[order] * unit, errors[order] * abs(unit))
            if isinstance(plain, type):
                assert changed is plain
            else:
                figures = changed.estimate / unit, changed.std_error / abs(unit)
                assert figures == pytest.approx(
                    (plain.estimate, plain.std_error), abs=1e-6 * plain.std_error
                ), seed


@pytest.mark.parametrize("name", TESTS)
def test_statistics_ignore_unit_and_row_order_and_follow_the_sign(name):
    for seed in range(25):
        rng, effects, errors = rounded_studies(seed)
        plain, order = TESTS[name](Studies(effects, errors)), rng.permutation(len(effects))

        assert TESTS[name](Studies(effects[order] * 1e7, errors[order] * 1e7)) == pytest.approx(
            plain, rel=1e-9
        )
        assert TESTS[name](Studies(-effects, errors)) == pytest.approx(
            -plain, rel=1e-9, abs=0.02 * (name == "LFK")
        )


def test_begg_counts_ties_on_a_32_bit_system():
    assert _tuples(np.array([1_400, 9_000], np.int32)) == tuple(
        comb(1_400, n) + comb(9_000, n) for n in (2, 3)
    )


def test_begg_counts_pairs_as_scipy_does():
    for seed in range(25):
        _, effects, errors = rounded_studies(seed)
        effects, errors = np.tile(effects, 1 + seed), np.tile(errors, 1 + seed)
        weights = errors**-2
        standardised = (effects - np.average(effects, weights=weights)) / np.sqrt(
            errors**2 - 1 / weights.sum()
        )
        expected = stats.kendalltau(standardised, errors, method="asymptotic")

        test = core.begg_test(Studies(effects, errors))

        assert (test.tau, test.p_value) == pytest.approx((expected.statistic, expected.pvalue), rel=1e-9)


def degenerate_studies(rng):
    k = rng.choice([1, 2, 3, 4, 6, 15])
    errors = rng.choice(
        [np.ones(k), 1 + 1e-7 * rng.random(k), rng.uniform(0.1, 1, k), 10 ** rng.uniform(-3.5, 3.5, k)]
    )
    noise = rng.normal(0, errors)
    effects = rng.choice(
        [
            np.zeros(k),
            np.full(k, 0.3),
            2 * errors,
            noise,
            noise + 1.5 * errors,
            noise + 1e4,
            1e3 * noise,
            noise + 1e3 * np.eye(k)[0],
        ]
    )
    unit = rng.choice([1e-40, 1, 1e35])
    return effects * unit, errors * unit


@pytest.mark.parametrize("name", ESTIMATORS | TESTS)
def test_degenerate_studies_give_a_finite_value_or_a_reason(name):
    rng, answered = np.random.default_rng(1), 0
    for _ in range(250):
        result = outcome((ESTIMATORS | TESTS)[name], *degenerate_studies(rng))
        if not isinstance(result, type):
            answered += 1
            figures = (
                [result]
                if name in TESTS
                else [*result.confidence_interval(), result.p_value, 1 / result.std_error]
            )
            assert np.isfinite(figures).all()
    assert answered > 20


def test_sparse_counts_give_a_finite_value_or_a_reason_and_follow_a_swap_of_arms():
    rng, answered = np.random.default_rng(2), 0
    for _ in range(150):
        n_t, n_c = rng.choice([1, 2, 10, 10**9], (2, rng.integers(1, 7)))
        arms = [(rng.binomial(n, rng.choice([0, 0.1, 0.5, 1])), n) for n in (n_t, n_c)]
        measure = rng.choice(["OR", "RR", "RD"])
        for method, figure in (
            (partial(core.pool_mantel_haenszel, measure=measure), "estimate"),
            (partial(core.harbord_test, measure=measure), "bias"),
            (partial(core.peters_test, measure=measure), "bias"),
        ):
            try:
                plain, swapped = method(Counts(*arms[0], *arms[1])), method(Counts(*arms[1], *arms[0]))
            except PubbiasError:
                continue
            answered += 1
            assert 0 <= plain.p_value <= 1
            assert getattr(swapped, figure) == pytest.approx(
                -getattr(plain, figure), abs=1e-6 * plain.std_error
            )
    assert answered > 100


def test_the_step_model_copes_with_gross_heterogeneity():
    studies = Studies([-300, 285, -343, -494, 120, 20], np.ones(6))

    fit = core.step_selection(studies)

    assert fit.tau2 > 1e4
    assert fit.p_selection > 0.05


def test_trim_and_fill_may_pass_the_limit_on_studies():
    rng = np.random.default_rng(3)
    errors = rng.uniform(0.1, 1, 10_000)

    fit = core.trim_and_fill(Studies(np.abs(rng.normal(0, errors)), errors), method="common")

    assert fit.k == 10_000
    assert len(fit.to_frame()) == fit.unpublished > 1000

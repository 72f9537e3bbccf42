import numpy as np
import pytest
from scipy import optimize, stats
from support.z_values import SHARES, literature, p_values, true_missing, true_power

from pubbias_core import InputError, NoAnswerError, RangeError, lrbt


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.1])
def test_a_large_sample_gives_the_true_selection(alpha):
    test = lrbt(literature(200_000, 0.4, alpha=alpha), alpha=alpha)

    lower, upper = test.confidence_interval(0.999)
    assert lower < true_missing(0.4, alpha) < upper < lower + 0.05
    assert test.omega == pytest.approx(0.4, abs=0.02)
    assert test.edr == pytest.approx(SHARES @ true_power(alpha), abs=0.01)
    assert test.unreported / (test.n + test.unreported) == pytest.approx(test.missing)


def test_statistic_equals_a_direct_maximisation_of_the_likelihood():
    """SciPy's SLSQP on the selection model as it is usually written, with the missing results left out."""
    z = np.abs(literature(600, 0.5))
    edges = np.concatenate([np.linspace(0, 1.96, 21)[:-1], np.linspace(1.96, 6, 41), [np.inf]])
    counts = np.histogram(z, edges)[0]
    chances = np.diff(stats.foldnorm.cdf(edges[:, None], np.append(np.arange(81) / 10, 50)), axis=0)

    def loglik(omega):
        shown = chances * np.where(edges[:-1] < 1.96, omega, 1)[:, None]
        shown = (shown / shown.sum(axis=0))[counts > 0]
        share = counts[counts > 0] / len(z)
        found = optimize.minimize(
            lambda w: (
                w.sum() - share @ np.log(shown @ w + 1e-300),
                1 - share / (shown @ w + 1e-300) @ shown,
            ),
            np.full(82, 1 / 82),
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * 82,
            options={"ftol": 1e-13, "maxiter": 1000},
        )
        return -len(z) * found.fun

    best = optimize.minimize_scalar(lambda omega: -loglik(omega), bounds=(0.1, 1), options={"xatol": 1e-3})
    test = lrbt(z)

    assert test.statistic == pytest.approx(2 * (-best.fun - loglik(1)), abs=1e-3)
    assert test.omega == pytest.approx(best.x, abs=2e-3)
    assert test.p_value == pytest.approx(stats.chi2.sf(test.statistic, 1) / 2)
    paper = test.under("paper")
    assert paper.p_value == pytest.approx(stats.chi2.sf(paper.statistic, 0.7))


def test_result_ignores_order_sign_and_scale():
    z = literature(500, 0.5)
    expected = lrbt(z).statistic

    assert lrbt(-z[::-1]).statistic == expected
    assert lrbt(p_values(z)).statistic == pytest.approx(expected, abs=1e-5)


def test_an_interval_does_not_depend_on_those_asked_for_before():
    first, second = (lrbt(literature(500, 0.5)) for _ in range(2))

    narrow = first.confidence_interval(0.5)

    wide = first.confidence_interval()
    assert wide == second.confidence_interval()
    assert wide[0] < narrow[0] < first.missing < narrow[1] < wide[1]


def test_an_excess_of_non_significant_results_is_no_bias():
    test = lrbt(np.append(literature(500), np.linspace(1.7, 1.95, 80)))

    assert (test.p_value, test.statistic, test.missing, test.omega) == (1, 0, 0, 1)
    assert test.confidence_interval()[0] == 0
    assert test.bootstrap_p_value == 1


def test_only_significant_results():
    test = lrbt(literature(800, 0.0))

    lower, upper = test.confidence_interval()
    assert test.p_value < 1e-20
    assert test.omega == 0
    assert lower < true_missing(0) < upper
    assert "only significant results" in test.notes[0]


def test_the_smallest_p_values_count_in_the_top_cell():
    p = p_values(literature(300, 0.5)).tolist()
    expected = lrbt([*p, *p_values([7.0, 8.0])])

    assert lrbt([*p, 1e-20, 0.0]).statistic == expected.statistic
    assert expected.n == 302


def test_degrees_of_freedom_remove_the_false_alarm_of_small_t_tests():
    random = np.random.default_rng(0)
    t = stats.nct.rvs(10, random.choice([0, 4], 20_000, p=[0.2, 0.8]), random_state=random)
    p = 2 * stats.t.sf(np.abs(t), 10)

    assert lrbt(p).p_value < 1e-6
    assert lrbt(p, df=10).p_value > 0.01
    assert lrbt(p[(p < 0.05) | (random.random(len(p)) < 0.5)], df=10).omega == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("model", ["default", "paper"])
def test_bootstrap_agrees_with_fresh_samples_reported_the_same_way(model):
    random = np.random.default_rng(0)

    def reported(z):
        return ["<.05" if p < 0.05 and row % 10 == 0 else p for row, p in enumerate(p_values(z).tolist())]

    test = lrbt(reported(literature(800, 0.8, seed=1)), model=model, samples=400)
    null = test.densities(200)
    cumulative = np.append(0, np.cumsum(null.no_bias * np.diff(null.edges)))
    fresh = (np.interp(random.random(800), cumulative, null.edges, right=7.123456) for _ in range(400))
    expected = np.mean([lrbt(reported(z), model=model).statistic >= test.statistic for z in fresh])

    assert 0.01 < expected < 0.5
    # Three standard errors of the difference.
    assert test.bootstrap_p_value == pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / 200))


def test_bootstrap_follows_its_seed():
    z = literature(800, 0.8, seed=1)

    first, again, *others = (lrbt(z, samples=30, seed=seed).bootstrap_p_value for seed in (1, 1, 2, 3, 4))

    assert first == again
    assert {*others} != {first}


@pytest.mark.parametrize("model", ["default", "paper"])
def test_densities_hold_the_reported_and_the_missing_results(model):
    z = np.abs(literature(5000, 0.4))
    test = lrbt(z, model=model)

    found = test.densities()

    widths = np.diff(found.edges)
    assert found.observed * widths * len(z) == pytest.approx(np.histogram(z, found.edges)[0])
    assert [found.fitted @ widths, found.no_bias @ widths] == pytest.approx([np.mean(z < 6)] * 2, abs=0.002)
    assert (found.restored - found.fitted) @ widths * len(z) == pytest.approx(test.unreported, rel=1e-4)
    assert found.to_frame().shape == (30, 5)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"alpha": 5}, RangeError, "alpha must be between"),
        ({"df": 0}, RangeError, "df must be at least 1"),
        ({"seed": -1}, RangeError, "seed must not be negative"),
        ({"model": "best"}, InputError, "default, paper"),
        ({"kind": "t"}, InputError, "p, z"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        lrbt(literature(50), **options)


def test_the_paper_model_has_no_interval():
    with pytest.raises(NoAnswerError, match="default model"):
        lrbt(literature(50), model="paper").confidence_interval()

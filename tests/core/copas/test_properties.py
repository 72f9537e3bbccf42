"""What must hold for any meta-analysis, tried on seeded ones with real selection."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm
from support.thresholds import threshold

from pubbias_core import CopasModel, NoAnswerError, Studies, copas_tipping, fit_copas, pool
from pubbias_core.copas.tipping import TIPPING_STEPS, turning_points

seeds = pytest.mark.parametrize("seed", range(12))


def simulated(seed):
    rng = np.random.default_rng(seed)
    errors = np.exp(rng.normal(-1.2, 0.6, 400))
    noise = rng.normal(size=400)
    effects = 0.2 + rng.choice([0, 0.1, 0.3]) * rng.normal(size=400) + errors * noise
    published = -1.2 + 0.25 / errors + 0.9 * noise + 0.436 * rng.normal(size=400) > 0
    k = rng.choice([5, 9, 16, 30])
    return effects[published][:k], errors[published][:k]


def summary(studies, **scenario):
    fit = fit_copas(studies, **scenario)
    return np.array([fit.estimate, *fit.confidence_interval(), fit.tau]), [
        fit.p_value,
        getattr(fit, "p_residual", 0),
        fit.unpublished,
    ]


def textbook_loglik(y, s, fit, theta, rho, tau):
    """Equation by equation from Carpenter, Rücker and Schwarzer (2009), sharing no code with the product."""
    u = fit.gamma0 + fit.gamma1 / s
    mills = norm.pdf(u) / norm.cdf(u)
    sigma2 = s**2 / (1 - rho**2 * mills * (u + mills))
    sd = np.sqrt(sigma2 + tau**2)
    r = rho * np.sqrt(sigma2) / sd
    v = (u + r * (y - theta) / sd) / np.sqrt(1 - r**2)
    return (norm.logpdf(y, theta, sd) + norm.logcdf(v) - norm.logcdf(u)).sum(axis=-1)


def textbook_maximum(y, s, fit, thetas):
    """The best of a dense lattice, polished by SciPy, with θ between the first and last of `thetas`."""
    axes = np.meshgrid(thetas, np.tanh(np.linspace(-1, 1, 17) * np.arctanh(0.99)), np.linspace(0, 1, 15) ** 2)
    lattice = np.stack([axis.ravel() for axis in axes])
    values = textbook_loglik(y, s, fit, *lattice[:, :, None])
    bounds = [(thetas[0], thetas[-1]), (-0.99, 0.99), (0, None)]
    return max(
        -minimize(lambda x: -textbook_loglik(y, s, fit, *x), start, bounds=bounds, tol=1e-13).fun
        for start in lattice.T[np.argsort(values)[-3:]] + [0, 0, 0.003]
    )


@seeds
@pytest.mark.parametrize(
    "scenario", [{}, {"p_small": "auto"}, {"p_small": 0.4}, {"p_small": 0.3, "p_large": 0.9}], ids=str
)
def test_results_follow_unit_and_sign_and_ignore_row_order(seed, scenario):
    y, s = simulated(seed)
    effects, unitless = summary(Studies(y, s), **scenario)
    order = np.random.default_rng(seed).permutation(len(y))

    for unit in (1e-6, -1, 1000):
        moved, same = summary(Studies(unit * y[order], abs(unit) * s[order]), **scenario)

        expected = effects if unit > 0 else effects[[0, 2, 1, 3]] * [1, 1, 1, -1]
        assert moved / unit == pytest.approx(expected, abs=1e-6)
        assert same == pytest.approx(unitless, rel=1e-5)


@seeds
def test_no_selection_is_maximum_likelihood_random_effects(seed):
    studies = Studies(*simulated(seed))
    pooled = pool(studies, method="ML")

    for fit in (fit_copas(studies, p_small=1), fit_copas(studies, p_small=1, p_large=1)):
        assert (fit.estimate, fit.tau**2) == pytest.approx((pooled.estimate, pooled.tau2), abs=1e-7)
        assert (fit.unpublished, fit.rho) == (0, 0)


@seeds
def test_limits_and_p_value_agree_with_a_plain_search_of_the_textbook_likelihood(seed):
    y, s = simulated(seed)
    fit = fit_copas(Studies(y, s), p_small=0.35, p_large=0.95, direction="either")
    lower, upper = fit.confidence_interval(0.9)

    highest = textbook_maximum(y, s, fit, np.linspace(lower, upper, 25))
    drops = [2 * (highest - textbook_maximum(y, s, fit, [theta])) for theta in (lower, upper, 0)]

    assert fit.loglik == pytest.approx(textbook_loglik(y, s, fit, fit.estimate, fit.rho, fit.tau), abs=1e-9)
    assert fit.loglik >= highest - 1e-7
    assert drops == pytest.approx(threshold([0.9, 0.9, 1 - fit.p_value], len(y)), abs=1e-4)


@seeds
def test_a_scenario_is_the_same_alone_in_a_batch_or_found_automatically(seed):
    model = CopasModel(Studies(*simulated(seed)))

    together = model.scenarios([0.9, model.automatic.p_small, 0.2])

    assert together[1].estimate == pytest.approx(model.automatic.estimate, abs=1e-7)
    assert together[2].estimate == pytest.approx(model.scenarios(0.2)[0].estimate, abs=1e-10)
    assert model.automatic.p_residual >= 0.1


@seeds
def test_direction_fixes_the_sign_of_rho(seed):
    studies = Studies(*simulated(seed))

    higher, lower = (fit_copas(studies, p_small=0.5, direction=word) for word in ("higher", "lower"))

    assert higher.rho >= 0 >= lower.rho
    assert fit_copas(studies, p_small=0.5, direction="either").estimate in (
        pytest.approx(higher.estimate),
        pytest.approx(lower.estimate),
    )


@seeds
@pytest.mark.parametrize("limit", ["estimate", "lower"])
def test_the_tipping_point_is_the_first_to_reach_the_target(seed, limit):
    studies = Studies(*simulated(seed))
    model = CopasModel(studies, direction="higher")

    def values(chances):
        return model.scenarios(chances).to_frame()[limit]

    start, end = values([1, 0.3])
    if start - end < 1e-3:
        assert copas_tipping(studies, start - 10, limit=limit, better="higher").verdict == "holds"
        return
    target = (start + end) / 2
    tipped = copas_tipping(studies, target, limit=limit, better="higher", direction="higher").fit

    assert values([tipped.p_small])[0] <= target + 1e-7
    assert (values(np.linspace(tipped.p_small + 1e-5, 1, 30)) > target).all()


def test_asymmetry_that_no_selection_explains_has_no_automatic_answer():
    errors = np.linspace(0.1, 1, 30)

    with pytest.raises(NoAnswerError, match="explains the asymmetry"):
        fit_copas(Studies(10 * errors, errors), p_small="auto")


def test_a_target_that_is_reached_only_between_two_steps_tips():
    studies = Studies([0.813, 0.181, 0.173, 1.044], [0.62, 0.114, 0.194, 0.495])
    before, between, after = CopasModel(studies).scenarios([0.275, 0.2625, 0.25])
    assert min(before.estimate, after.estimate) > 0 > between.estimate

    tipping = copas_tipping(studies, 0, better="higher")

    assert tipping.verdict == "tips"
    assert 0.2625 < tipping.fit.p_small < 0.275


@pytest.mark.parametrize("seed", range(12))
def test_the_furthest_estimate_on_a_dense_path_can_be_a_tipping_point(seed):
    studies = Studies(*simulated(seed))
    fits = CopasModel(studies).scenarios(np.arange(1000, 299, -1) / 1000)
    furthest = max(fits, key=lambda fit: abs(fit.estimate - fits[0].estimate))
    target = furthest.estimate + 0.01 * (fits[0].estimate - furthest.estimate)

    assert copas_tipping(studies, target).fit.p_small >= furthest.p_small


@pytest.mark.parametrize("seed", range(12))
def test_steps_and_turning_points_reach_as_far_as_a_dense_path(seed):
    studies = Studies(*simulated(seed))
    model = CopasModel(studies)
    dense = [fit.estimate for fit in model.scenarios(np.arange(1000, 9, -1) / 1000)]
    stored = [fit.estimate for fit in (*model.scenarios(TIPPING_STEPS), *turning_points(studies))]
    slack = 0.01 * pool(studies).std_error

    assert min(stored) < min(dense) + slack
    assert max(stored) > max(dense) - slack

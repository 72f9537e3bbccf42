import numpy as np
import pytest
from scipy import stats
from scipy.special import xlogy

from pubbias_core import InputError, NoAnswerError, caliper_test, zcurve
from pubbias_core.zvalues.mixture import fit_weights, folded_normal, refit_weights


def test_caliper_is_a_one_sided_binomial_test():
    z = np.concatenate([np.linspace(1.461, 1.959, 12), np.linspace(1.96, 2.459, 27), [0.123, 1.459, 2.461]])

    test = caliper_test(z + 1e-6 / 3)

    assert (test.above, test.below, test.n) == (27, 12, 42)
    assert test.p_value == pytest.approx(stats.binomtest(27, 39, alternative="greater").pvalue)
    unreported = 14 * (27 / 12 - 1)
    assert test.missing == pytest.approx(unreported / (42 + unreported))


@pytest.mark.parametrize("width", [0.05, 0.7, 1.5, 1.96])
def test_caliper_counts_exactly_its_width(width):
    z = np.abs(np.random.default_rng(0).normal(2, 2, 2000))

    test = caliper_test(z, width=width)

    assert [test.below, test.above] == np.histogram(z, [1.96 - width, 1.96, 1.96 + width])[0].tolist()


def test_an_empty_caliper_has_no_answer():
    with pytest.raises(NoAnswerError, match="larger width"):
        caliper_test(np.linspace(3, 5, 30))


def test_zcurve_finds_the_true_rates():
    """On quantiles, because sampling error swamps the discovery rate even in very large samples."""
    means, shares = np.array([1, 3, 12]), np.array([0.6, 0.3, 0.1])
    same_side = stats.norm.sf(1.96 - means)
    power = same_side + stats.norm.sf(1.96 + means)
    edr = shares @ power

    parts = [
        stats.norm.ppf((np.arange(n) + 0.5) / n, mean) for mean, n in zip(means, 1e6 * shares, strict=True)
    ]

    curve = zcurve(np.concatenate(parts), samples=100)

    assert curve.err == pytest.approx(shares * power @ same_side / edr, abs=0.005)
    assert curve.edr == pytest.approx(edr, abs=0.005)
    assert curve.file_drawer_ratio == pytest.approx((1 - curve.edr) / curve.edr)
    assert curve.soric_fdr == pytest.approx(curve.file_drawer_ratio / 19)
    for rate, truth in (("edr", edr), ("file_drawer_ratio", 1 / edr - 1), ("soric_fdr", (1 / edr - 1) / 19)):
        lower, upper = curve.confidence_interval(of=rate)
        assert lower < truth < upper


def test_zcurve_bootstrap_follows_its_seed():
    z = np.random.default_rng(0).normal(2.5, size=400)

    first, again, other = (zcurve(z, samples=50, seed=seed).confidence_interval() for seed in (1, 1, 2))

    assert first == again != other


def test_zcurve_needs_significant_values():
    with pytest.raises(InputError, match="at least 10 significant values; got 3"):
        zcurve([*np.linspace(0, 1.9, 30), 2.5, 3, 4])


@pytest.mark.parametrize("size", [12, 400])
def test_refitting_in_bulk_reaches_the_same_likelihoods_as_one_by_one(size):
    random = np.random.default_rng(0)
    chances = folded_normal(np.append(np.linspace(2, 6, 40), np.inf), np.arange(7.0))
    chances /= chances.sum(axis=0)
    start = np.full(7, 1 / 7)
    resamples = random.multinomial(size, chances @ start, 300).astype(float)

    weights = refit_weights(chances, resamples, start)

    expected = [fit_weights(chances[row > 0], row[row > 0], start)[1] for row in resamples]
    assert xlogy(resamples, weights @ chances.T).sum(axis=1) == pytest.approx(expected, abs=2e-6)

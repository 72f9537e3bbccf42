"""Every companion method against R 4.4.3 with meta 8.2-1, metafor 4.8-0 and metasens 1.5-2."""

import pytest
from support.reference import (
    corpus_reference,
    corpus_studies,
    corpus_table,
    over_corpus,
)
from support.studies import PHENOBARBITAL, PHENOBARBITAL_COUNTS

import pubbias_core as core
from pubbias_core import Counts, NoAnswerError, Studies

# In these cases the stored figure is not R's converged answer. R stops at an absolute change in τ² of 1e-5,
# and optim at its default tolerance. These (estimate, se) come from the same calls on effects rescaled to
# a larger unit, with optim's reltol at 1e-14, and with τ² fixed at 0 where the maximum lies there.
CONVERGED = {
    ("chiarito2020", "REML L0"): (-0.067751728521, 0.071344968151),
    ("chiarito2020", "REML R0"): (-0.067751728521, 0.071344968151),
    ("poole2003", "REML L0"): (-0.10737302042, 0.021851709189),
    ("poole2003", "REML R0"): (-0.086109663383, 0.029808586321),
    ("quan2000", "REML L0"): (-0.00044955711318, 0.0020545134298),
    ("quan2000", "REML R0"): (-0.00030715235093, 0.0020149002996),
    ("chiarito2020", "limit"): (-0.073454624056, 0.083561437209),
    ("gibson2002_binary", "limit"): (0.027537942151, 0.13936106632),
    ("poole2003", "limit"): (-0.090746538437, 0.023948256677),
    ("quan2000", "limit"): (0.00092229310607, 0.0020214554929),
    ("anker2025", "step"): (-0.14235976058, 0.073853750545),
    ("bangertdrowns2004", "step"): (0.14766511618, 0.073159010015),
    ("gibson2002_binary", "step"): (-0.16923871799, 0.1009108087),
    ("higgins2008", "step"): (0.22009327117, 0.12835077385),
    ("karner2014_fev1", "step"): (112.91667017, 6.3579946181),
    ("normand1999", "step"): (-28.786297934, 12.796964361),
    ("quan2000", "step"): (-0.00094073545298, 0.001304427453),
}
# With tied effects R's answer depends on the order of rows. Here they were sorted by standard error.
SORTED_ROWS = {
    ("bangertdrowns2004", "common L0"): (0.10145679377, 0.025629290605),
    ("riley2003_dfs", "common L0"): (1.0405748383, 0.064760314854),
}
# metasens::lfkindex with tied effects sorted by rising, then by falling standard error.
TIED_LFK = {
    "bangertdrowns2004": (1.91218824679, 1.88697943771),
    "cohen1981": (0.146015884415, 0.0529285516072),
    "crede2010": (-0.440096200332, -0.492066223487),
    "curtin2002": (0.126864599428, 0.106471688475),
    "hackshaw1998": (2.28549503763, 2.21052054214),
    "kalaian1996_verbal": (-0.4580149759, -0.532464731398),
    "karner2014_fev1": (-0.110552389033, -0.174963814024),
    "li2007": (-8.00793814931, -8.01731102627),
    "nakagawa2007": (0.0527526852096, 0.0478856331079),
    "nissen2007": (-0.330219990374, -0.330263209923),
    "poole2003": (-5.31892793867, -5.43985986867),
    "raudenbush1985": (2.14491254813, 1.67600095571),
    "riley2003_dfs": (1.1973171597, 1.18426836699),
    "white2020": (0.1474670789, 0.0713814266988),
}


def exactly(*values):
    return pytest.approx(values, rel=1e-8, abs=0)


def assert_iterative(fit, name, method, stored):
    estimate, std_error = (CONVERGED | SORTED_ROWS).get((name, method), (stored["estimate"], stored["se"]))
    assert (fit.estimate, fit.std_error) == pytest.approx((estimate, std_error), abs=1e-4 * std_error), method


def assert_regression(test, stored):
    figures = test.bias, test.std_error, test.p_value, test.limit, test.limit_std_error
    assert figures == exactly(
        *(stored[key] for key in ("intercept", "se", "p", "limit_estimate", "limit_se"))
    )


@over_corpus
def test_closed_forms(name):
    studies, stored = corpus_studies(name), corpus_reference(name)

    assert_regression(core.egger_test(studies), stored["egger"])
    begg, meta, metafor = core.begg_test(studies), stored["begg_meta"], stored["begg_metafor"]
    assert (begg.std_error, begg.p_value, begg.exact_p_value) == exactly(meta["se"], meta["p"], metafor["p"])
    assert begg.tau == pytest.approx(metafor["kendall_tau"], rel=1e-8)
    for part in ("pet", "peese"):
        line = getattr(core.pet_peese(studies), part)
        assert (line.estimate, line.std_error, line.p_value) == exactly(
            *map(stored[part].get, ("intercept", "se", "p"))
        )


@over_corpus
def test_iterative_methods(name):
    studies, stored = corpus_studies(name), corpus_reference(name)

    for method, results in stored["trimfill"].items():
        for estimator, expected in results.items():
            fit = core.trim_and_fill(studies, method=method, estimator=estimator, side="either")
            assert (fit.side, fit.unpublished) == (expected["side"], expected["k0"])
            assert_iterative(fit, name, f"{method} {estimator}", expected)
    step = stored["selmodel_stepfun"]
    if 0 in step["k_per_interval"]:
        with pytest.raises(NoAnswerError, match="both significant and non-significant"):
            core.step_selection(studies)
    else:
        fit = core.step_selection(studies)
        assert_iterative(fit, name, "step", step)
        assert fit.loglik >= step["loglik"] - 1e-9


@over_corpus
def test_the_methods_of_metasens(name):
    studies, stored = corpus_studies(name), corpus_reference(name)

    lfk = sum(TIED_LFK[name]) / 2 if stored["has_tied_effects"] else stored["lfk_index"]
    assert core.lfk_index(studies).index == pytest.approx(lfk, rel=1e-8)
    limit = core.limit_meta_analysis(studies)
    assert_iterative(limit, name, "limit", stored["limitmeta"])
    assert (limit.q_small, limit.q_residual) == exactly(
        stored["limitmeta"]["Q_small"], stored["limitmeta"]["Q_resid"]
    )


@over_corpus
def test_methods_on_raw_data(name):
    table, stored = corpus_table(name), corpus_reference(name)
    measure, raw = stored["measure"], [table[column] for column in table.columns[3:]]
    if len(raw) == 6:
        sizes = core.effects_from_means(*raw, measure)
    elif raw:
        counts = Counts(*raw)
        sizes = core.effects_from_counts(counts, measure)
        assert_regression(core.harbord_test(counts), stored["harbord_on_OR"])
        assert_regression(core.peters_test(counts), stored["peters_on_OR"])
        assert_regression(core.peters_test(counts, measure=measure), stored["peters"])
        for convention, key in (("exact", "metafor"), ("RevMan", "meta_corrected")):
            pooled = core.pool_mantel_haenszel(counts, measure, convention=convention)
            assert (pooled.estimate, pooled.std_error) == exactly(*stored["mantel_haenszel"][key].values())
    else:
        margin = 1.959963984540054 * table["se"]
        sizes = core.effects_from_limits(
            table["effect"], table["effect"] - margin, table["effect"] + margin, "MD"
        )
    assert sizes.effects == pytest.approx(table["effect"].tolist(), rel=1e-8)
    assert sizes.std_errors == pytest.approx(table["se"].tolist(), rel=1e-8)


def test_metas_trim_and_fill_is_the_common_method_pooled_by_reml():
    fit = core.trim_and_fill(corpus_studies("moore1998"), method="common", pooling="REML")

    assert fit.unpublished == 14
    assert_iterative(fit, "moore1998", "meta", {"estimate": 0.8984977436, "se": 0.16351259399})


def test_harbord_for_risk_ratios_matches_meta_when_the_arms_are_equal():
    """meta's score variance has n/4 for n_t·n_c/n, so the two agree only then."""
    sizes = [25, 62, 311, 21, 54, 42]
    counts = Counts([8, 14, 70, 2, 11, 12], sizes, [13, 26, 64, 9, 19, 29], sizes)

    assert core.harbord_test(counts, measure="RR").p_value == pytest.approx(0.07438562505, rel=1e-8)


def test_phenobarbital_trials_without_the_reference_data():
    studies, counts = Studies(*PHENOBARBITAL), Counts(*zip(*PHENOBARBITAL_COUNTS, strict=True))
    tests = (
        core.egger_test(studies),
        core.begg_test(studies),
        core.harbord_test(counts),
        core.peters_test(counts),
    )
    fits = core.trim_and_fill(studies), core.limit_meta_analysis(studies), core.step_selection(studies)

    assert tuple(test.p_value for test in tests) == exactly(
        0.012188150977, 0.095292838023, 0.010617987952, 0.0049714173397
    )
    assert core.lfk_index(studies).index == pytest.approx(-4.7559886844, rel=1e-8)
    assert core.pool_mantel_haenszel(counts, "OR").estimate == pytest.approx(-0.48842435463, rel=1e-8)
    assert [fit.estimate for fit in fits] == pytest.approx([-0.521424, -0.360861, -0.955231], abs=4e-5)

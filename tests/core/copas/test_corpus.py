"""Published meta-analyses against independent fits. Tolerances are in pooled standard errors."""

from itertools import repeat

import numpy as np
import pytest
from support.reference import corpus_reference, corpus_studies, over_corpus
from support.thresholds import level_of_chi_squared

from pubbias_core import CopasModel
from xl_addin import call


def fixed_scenarios(name):
    """Return each fit, its stored results, and the pooled standard error."""
    reference = corpus_reference(name)
    rows, model = reference["copas"]["fixed"], CopasModel(corpus_studies(name), direction="either")
    fits = model.scenarios([row["p_small"] for row in rows], [row["p_large"] for row in rows])
    assert len(fits) == 5
    return zip(fits, rows, repeat(reference["pooled"]["REML"]["se"]))


@over_corpus
def test_the_limits_of_fixed_scenarios(name):
    for fit, row, unit in fixed_scenarios(name):
        assert fit.confidence_interval(level_of_chi_squared(fit.k)) == pytest.approx(
            (row["lower"], row["upper"]), abs=0.02 * unit
        )


@over_corpus
def test_fixed_scenarios(name):
    for fit, row, unit in fixed_scenarios(name):
        assert fit.estimate == pytest.approx(row["estimate"], abs=0.001 * unit)
        assert fit.loglik == pytest.approx(row["loglik"], abs=1e-6)
        assert fit.p_residual == pytest.approx(row["p_residual"], abs=1e-4)
        for exact in ("gamma0", "gamma1", "unpublished"):
            assert getattr(fit, exact) == pytest.approx(row[exact], rel=1e-9)


@over_corpus
def test_path_and_automatic_choice(name):
    reference = corpus_reference(name)
    unit, expected = reference["pooled"]["REML"]["se"], reference["copas"]["automatic"]

    model = CopasModel(corpus_studies(name), direction="either")

    assert model.path.slope == pytest.approx(reference["copas"]["path_slope"], rel=1e-8)
    assert model.automatic.estimate == pytest.approx(expected["estimate"], abs=0.02 * unit)
    assert model.automatic.p_small == pytest.approx(expected["p_small"], abs=0.001)


@over_corpus
@pytest.mark.parametrize("p_small", [None, "auto", 0.6, 0.3])
def test_the_quantiles_of_the_draws_are_the_limits(name, p_small):
    studies = corpus_studies(name)
    columns = studies.effects.tolist(), studies.std_errors.tolist()
    limits = [call("COPAS_ADJ", *columns, p_small, None, end) for end in ("lower", "upper")]

    draws = call("COPAS_DRAWS", *columns, 1000, p_small)

    assert np.quantile(draws, [0.025, 0.975]) == pytest.approx(limits, abs=0.02 * np.ptp(limits))

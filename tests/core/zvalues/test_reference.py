"""Real and simulated collections, against an independent NumPy trial of the method and R zcurve 2.4.3."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from support.reference import reference_file

from pubbias_core import zcurve
from xl_addin import call

COLLECTIONS = ["OSC_z", "sim800", "brodeur_all", "brodeur_keep", "brodeur_keep_RCT", "brodeur_keep_IV"]


def z_values(name):
    if not name.startswith("brodeur"):
        return pd.read_csv(reference_file(f"zvalues/{name}.csv"))["z"].tolist()
    table = pd.read_csv(reference_file("zvalues/brodeur2020_z.csv"))
    _, subset, *method = name.split("_")
    table = table[table["keep"] == 1] if subset == "keep" else table
    return (table[table["method"] == method[0]] if method else table)["z"].tolist()


@pytest.mark.parametrize("name", COLLECTIONS)
def test_bias_tests_match_the_reference(name):
    expected = pd.read_csv(reference_file("zvalues/lrbt_reference.csv"), index_col="data").loc[name]
    z = z_values(name)

    table = dict(call("LRBT_P", z, None, "table"))

    assert call("LRBT_P", z) == pytest.approx(expected["p"], rel=1e-5)
    assert call("LRBT_MISSING", z) == pytest.approx(expected["missing"], abs=2e-6)
    for output in ("n", "statistic", "omega", "edr", "paper_missing"):
        assert table[output] == pytest.approx(expected[output], abs=1e-5)
    # The reference found its limits to 1e-4.
    assert (table["lower"], table["upper"]) == pytest.approx((expected["lower"], expected["upper"]), abs=1e-4)
    assert call("LRBT_P", z, "z", "statistic", "paper") == pytest.approx(
        expected["paper_statistic"], abs=1e-5
    )
    assert call("CALIPER_P", z) == pytest.approx(expected["caliper_p"], rel=1e-6)


@pytest.mark.parametrize("name", ["OSC_z", "sim800"])
def test_zcurve_fits_at_least_as_well_as_r_and_gives_its_rates(name):
    """R stops its EM early, which moves the weakly identified discovery rate more than the other."""
    r = pd.read_csv(reference_file("zvalues/zcurve_reference.csv"), index_col=["data", "quantity"]).loc[name]
    z, means = np.array(z_values(name)), np.arange(7)
    fitted = z[(z >= 1.96) & (z < 6), None]
    inside = norm.cdf(6, means) - norm.cdf(1.96, means) + norm.cdf(-1.96, means) - norm.cdf(-6, means)
    densities = (norm.pdf(fitted, means) + norm.pdf(-fitted, means)) / inside

    def loglik(weights):
        return np.log(densities @ weights / weights.sum()).sum()

    curve = zcurve(z)

    assert loglik(curve.weights[:7]) >= loglik(r.loc["weight_mu0":"weight_mu6", "Estimate"].to_numpy())
    assert curve.err == pytest.approx(r.loc["ERR", "Estimate"], abs=0.005)
    assert curve.edr == pytest.approx(r.loc["EDR", "Estimate"], abs=0.05)
    for rate in ("err", "edr"):
        limits = tuple(r.loc[rate.upper(), ["l.CI", "u.CI"]])
        assert curve.confidence_interval(of=rate) == pytest.approx(limits, abs=0.02)

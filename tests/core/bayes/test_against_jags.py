"""Posterior summaries from JAGS 4.3.1, as printed by `python -m benchmarks.against_jags`.

Each node has its median, and for effects the 95% limits, each with JAGS's Monte Carlo error.
"""

import numpy as np
import pytest
from support.networks import network_rows
from support.reference import corpus_studies
from support.studies import PHENOBARBITAL

from pubbias_core import ChanceRanges, Network, Studies, copas_bayes, copas_network

RANGES = {
    "crowther2003": (0.3, 0.6, 0.8, 0.99),
    "moore1998": (0.1, 0.5, 0.7, 1.0),
    "hackshaw1998": (0.4, 0.9, 0.6, 0.95),
    "nissen2007": (0.3, 0.7, 0.9, 1.0),
    "normand1999": (0.05, 0.3, 0.5, 0.8),
    "smoking": (0.3, 0.6, 0.8, 0.99),
    "diabetes": (0.1, 0.6, 0.5, 0.95),
}
PAIRWISE = {
    "crowther2003": {
        "theta": [(-0.5068, 0.0039), (-1.1722, 0.018), (-0.082632, 0.007)],
        "tau": [(0.38606, 0.004)],
        "rho": [(-0.70771, 0.0063)],
        "unpublished": [(5.4934, 0.026)],
    },
    "hackshaw1998": {
        "theta": [(0.13991, 0.0018), (-0.0088963, 0.0022), (0.30132, 0.0033)],
        "tau": [(0.13944, 0.00077)],
        "rho": [(0.56142, 0.0059)],
        "unpublished": [(21.685, 0.18)],
    },
    "moore1998": {
        "theta": [(0.71603, 0.003), (0.35346, 0.0051), (1.1102, 0.0067)],
        "tau": [(0.53172, 0.0012)],
        "rho": [(0.90362, 0.0013)],
        "unpublished": [(57.858, 0.31)],
    },
    "nissen2007": {
        "theta": [(0.36324, 0.0068), (-0.21754, 0.014), (0.94776, 0.012)],
        "tau": [(0.1768, 0.0023)],
        "rho": [(-0.20383, 0.009)],
        "unpublished": [(27.008, 0.28)],
    },
    "normand1999": {
        "theta": [(-12.001, 0.14), (-36.57, 0.38), (10.763, 0.44)],
        "tau": [(27.926, 0.11)],
        "rho": [(-0.38813, 0.013)],
        "unpublished": [(25.884, 0.14)],
    },
}
NETWORKS = {
    "smoking": {
        "tau": [(0.67616, 0.0017)],
        "unpublished": [(15.412, 0.04)],
        "d[2]": [(0.75951, 0.0057), (-0.016369, 0.013), (1.5796, 0.0096)],
        "d[3]": [(0.57793, 0.0026), (0.14109, 0.0057), (1.0443, 0.009)],
        "d[4]": [(0.33264, 0.0047), (-0.37367, 0.0081), (1.0637, 0.014)],
    },
    "diabetes": {
        "tau": [(0.33542, 0.0014)],
        "unpublished": [(29.906, 0.07)],
        "d[2]": [(-0.84263, 0.0039), (-1.3796, 0.0087), (-0.31431, 0.0073)],
        "d[3]": [(-0.806, 0.0049), (-1.4605, 0.0088), (-0.12464, 0.0098)],
        "d[4]": [(-1.1516, 0.0027), (-1.4942, 0.006), (-0.80214, 0.0044)],
        "d[5]": [(-0.95308, 0.0039), (-1.552, 0.0096), (-0.37355, 0.01)],
        "d[6]": [(-1.14, 0.0031), (-1.617, 0.0065), (-0.66324, 0.0053)],
        "d[7]": [(-1.2434, 0.0025), (-1.5407, 0.005), (-0.95168, 0.0053)],
        "d[8]": [(-0.56706, 0.0039), (-1.3314, 0.012), (0.18706, 0.0091)],
        "d[9]": [(-0.43003, 0.0047), (-0.93673, 0.0096), (0.088328, 0.0097)],
        "d[10]": [(-0.70342, 0.0036), (-1.4556, 0.011), (0.06276, 0.015)],
    },
}


def assert_agrees(fit, effects, jags):
    """Our own error is the smaller one, so four of JAGS's errors are about three joint ones."""
    for node, pinned in jags.items():
        effect = effects.get(node)
        ours = [effect.estimate, *effect.confidence_interval()] if effect else [getattr(fit, node)]
        values, errors = np.transpose(pinned)
        assert (np.abs(ours - values) < 4 * errors).all(), node


@pytest.mark.parametrize("name", PAIRWISE)
def test_copas_bayes(name):
    studies = Studies(*PHENOBARBITAL) if name == "crowther2003" else corpus_studies(name)
    fit = copas_bayes(studies, p_small=RANGES[name][:2], p_large=RANGES[name][2:], direction="either")
    assert_agrees(fit, {"theta": fit}, PAIRWISE[name])


@pytest.mark.parametrize("name", NETWORKS)
def test_copas_network(name):
    fit = copas_network(Network(*zip(*network_rows(name), strict=True)), ChanceRanges(*RANGES[name]))
    effects = {f"d[{number}]": fit.effect(treatment) for number, treatment in enumerate(fit.treatments, 1)}
    assert_agrees(fit, effects, NETWORKS[name])

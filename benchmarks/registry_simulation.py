"""Bias and coverage of the registry model: `python -m benchmarks.registry_simulation [RUNS]`."""

import sys
from typing import NamedTuple

import numpy as np

from pubbias_core.checks import Floats
from pubbias_core.copas.registry import copas_registry
from pubbias_core.errors import NoAnswerError
from pubbias_core.pooling import pool
from pubbias_core.studies import Studies

TRUE_EFFECT = 0.25
# A trial of 20 is published with chance 0.18, one of 150 with 0.68, and one of 500 with 0.99.
ALPHAS = (-1.7, 0.177)


class Setting(NamedTuple):
    registered: int
    tau: float
    rho: float


SETTINGS = [Setting(count, tau, rho) for count in (25, 50, 100) for tau in (0.05, 0.3) for rho in (0.4, 0.8)]


def registered_trials(rng: np.random.RandomState, setting: Setting) -> tuple[Studies, Floats, Floats]:
    """Return the published trials, their sizes, and the sizes of the others. Effects are log odds ratios."""
    count = setting.registered
    sizes = np.maximum(20, np.round(rng.lognormal(5, 1, count)))
    errors = np.sqrt(rng.uniform(16, 25, count) / sizes)
    noise, other = rng.standard_normal((2, count))
    effects = TRUE_EFFECT + setting.tau * rng.standard_normal(count) + errors * noise
    luck = setting.rho * noise + (1 - setting.rho**2) ** 0.5 * other
    published = ALPHAS[0] + ALPHAS[1] * np.sqrt(sizes) + luck > 0
    return Studies(effects[published], errors[published]), sizes[published], sizes[~published]


def simulate(setting: Setting, runs: int, seed: int = 1) -> dict[str, float]:
    """Return the mean error and the coverage of the unadjusted and the adjusted estimate."""
    rng, results = np.random.RandomState(seed), []
    for _ in range(runs):
        studies, sizes, unpublished = registered_trials(rng, setting)
        try:
            fits = pool(studies), copas_registry(studies, sizes, unpublished)
            errors = [fit.estimate - TRUE_EFFECT for fit in fits]
        except NoAnswerError:
            continue
        limits = [fit.confidence_interval() for fit in fits]
        results.append([len(studies), *errors, *(low <= TRUE_EFFECT <= high for low, high in limits)])
    names = ("published", "unadjusted_bias", "bias", "unadjusted_coverage", "coverage")
    means = dict(zip(names, np.mean(results, axis=0).tolist(), strict=True))
    bias_error = float(np.std(results, axis=0)[2]) / len(results) ** 0.5
    return {**setting._asdict(), "runs": len(results), **means, "bias_error": bias_error}


def rows(runs: int = 500) -> list[dict[str, float]]:
    """Return a row for each setting."""
    return [simulate(setting, runs, seed) for seed, setting in enumerate(SETTINGS, 100)]


if __name__ == "__main__":
    import pandas as pd

    print(pd.DataFrame(rows(*map(int, sys.argv[1:]))).round(4).to_string(index=False))

"""COPAS_BAYES and COPAS_NETWORK beside JAGS: `python -m benchmarks.against_jags [ITERATIONS]`.

It exits 1 unless every summary agrees within Monte Carlo error. Errors are measured, not taken on trust:
the network's from the spread over seeds, and JAGS's from the spread over batches of its chain. The speed
ratio is the processor time that JAGS would need to match our error in the posterior median, over our own.
COPAS_BAYES is not random, so it is charged the error that it aims at. JAGS is not charged for start-up,
burn-in or output.
"""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.inputs import ROOT, corpus
from benchmarks.jags_models import Chain, Ranges, network_chain, pairwise_chain
from pubbias_core import ChanceRanges, Network, Studies, copas_bayes, copas_network
from pubbias_core.checks import Floats
from pubbias_core.estimates import WIDTH_IN_ERRORS

PAIRWISE: dict[str, Ranges] = {
    "crowther2003": (0.3, 0.6, 0.8, 0.99),
    "moore1998": (0.1, 0.5, 0.7, 1.0),
    "hackshaw1998": (0.4, 0.9, 0.6, 0.95),
    "nissen2007": (0.3, 0.7, 0.9, 1.0),
    "normand1999": (0.05, 0.3, 0.5, 0.8),
}
NETWORKS: dict[str, Ranges] = {"smoking": (0.3, 0.6, 0.8, 0.99), "diabetes": (0.1, 0.6, 0.5, 0.95)}
SHARES = {"estimate": 0.5, "lower": 0.025, "upper": 0.975}
# In joint Monte Carlo errors. About 70 summaries are compared, with errors that are themselves estimated.
MAX_GAP = 4
_SEEDS, _BATCHES = 30, 40
# In standard errors.
_AIM = 0.01

# A summary is named by a node of the JAGS model and one of `SHARES`.
Summaries = dict[tuple[str, str], float]


def rows(iterations: int = 20_000) -> list[dict[str, Any]]:
    """Return a row per data set; none where JAGS is absent. `summaries` holds the figures compared."""
    if shutil.which("jags") is None:
        return []
    return [_compare(*case) for case in (*_pairwise_cases(iterations), *_network_cases(iterations))]


def _pairwise_cases(iterations: int) -> Iterator[tuple[str, str, Callable[[int], Summaries], Chain]]:
    for name, studies, _ in corpus():
        if ranges := PAIRWISE.get(name):

            def ours(seed: int, studies: Studies = studies, ranges: Ranges = ranges) -> Summaries:
                fit = copas_bayes(studies, p_small=ranges[:2], p_large=ranges[2:], direction="either")
                return {**_effect("theta", fit), **_medians(fit, "tau", "rho", "unpublished")}

            prior = copas_bayes(studies, p_small=ranges[:2], p_large=ranges[2:]).tau_prior
            yield (
                "COPAS_BAYES",
                name,
                ours,
                pairwise_chain(studies.effects, studies.std_errors, ranges, prior, iterations),
            )


def _network_cases(iterations: int) -> Iterator[tuple[str, str, Callable[[int], Summaries], Chain]]:
    for name, ranges in NETWORKS.items():
        table = list(pd.read_csv(ROOT / "examples" / "networks" / f"{name}.csv").itertuples(index=False))

        def ours(seed: int, table: list[Any] = table, ranges: Ranges = ranges) -> Summaries:
            fit = copas_network(Network(*zip(*table, strict=True)), ChanceRanges(*ranges), seed=seed)
            summaries = _medians(fit, "tau", "unpublished")
            for number, treatment in enumerate(fit.treatments[1:], 2):
                summaries |= _effect(f"d[{number}]", fit.effect(treatment))
            return summaries

        fit = copas_network(Network(*zip(*table, strict=True)), ChanceRanges(*ranges))
        yield (
            "COPAS_NETWORK",
            name,
            ours,
            network_chain(table, fit.treatments, ranges, fit.tau_prior, iterations),
        )


def _effect(node: str, effect: Any) -> Summaries:
    values = (effect.estimate, *effect.confidence_interval())
    return {(node, summary): value for summary, value in zip(SHARES, values, strict=True)}


def _medians(fit: object, *nodes: str) -> Summaries:
    return {(node, "estimate"): getattr(fit, node) for node in nodes}


def _quantile(draws: Floats, share: float) -> tuple[float, float]:
    """Return a quantile of a chain and its error, from the share of each batch that lies below it."""
    value = float(np.quantile(draws, share))
    batches = (draws <= value)[: len(draws) // _BATCHES * _BATCHES].reshape(_BATCHES, -1).mean(axis=1)
    margin = batches.std(ddof=1) / _BATCHES**0.5
    return value, float(
        np.ptp(np.quantile(draws, np.clip([share - 2 * margin, share + 2 * margin], 0, 1)))
    ) / 4


def _compare(function: str, name: str, ours: Callable[[int], Summaries], chain: Chain) -> dict[str, Any]:
    started = time.process_time()
    runs = [ours(seed) for seed in range(1, _SEEDS + 1)]
    seconds = (time.process_time() - started) / _SEEDS
    summaries, gaps, variance_ratios = {}, [], []
    for node, summary in runs[0]:
        values = np.array([run[node, summary] for run in runs])
        theirs, their_error = _quantile(chain.draws[node], SHARES[summary])
        summaries[node, summary] = {
            "ours": values[0],
            "error": values.std(ddof=1),
            "jags": theirs,
            "jags_error": their_error,
        }
        gaps.append(abs(values.mean() - theirs) / np.hypot(their_error, values.std(ddof=1) / _SEEDS**0.5))
        if summary == "estimate" and (node, "lower") in runs[0]:
            aim = _AIM * (runs[0][node, "upper"] - runs[0][node, "lower"]) / WIDTH_IN_ERRORS
            variance_ratios.append(
                (their_error / (aim if function == "COPAS_BAYES" else values.std(ddof=1))) ** 2
            )
    jags_seconds = chain.seconds * float(np.median(variance_ratios))
    return {
        "function": function,
        "data": name,
        "largest_gap": float(max(gaps)),
        "agrees": bool(max(gaps) < MAX_GAP),
        "seconds": seconds,
        "jags_seconds": jags_seconds,
        "ratio": jags_seconds / seconds,
        "summaries": summaries,
    }


if __name__ == "__main__":
    results = rows(*map(int, sys.argv[1:]))
    if not results:
        sys.exit("jags is not installed.")
    for result in results:
        print(
            result["data"],
            pd.DataFrame(result.pop("summaries")).T.to_string(float_format="{:.5g}".format),
            sep="\n",
        )
    print(pd.DataFrame(results).round(3).to_string(index=False))
    sys.exit(0 if all(result["agrees"] for result in results) else 1)

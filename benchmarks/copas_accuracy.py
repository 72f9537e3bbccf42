"""How right the Copas fits are, for docs/validation.md: `python -m benchmarks.copas_accuracy`."""

import numpy as np
from scipy.special import chdtri

from benchmarks.inputs import corpus, selected_studies
from pubbias_core.copas import CopasFits, CopasModel
from pubbias_core.copas.profile import Threshold
from pubbias_core.copas.search import SEARCH_BOUND, Problems
from pubbias_core.copas.surface import Surface
from pubbias_core.copas.tipping import copas_tipping
from pubbias_core.pooling import pool

SEED = 20270102


def against_the_reference() -> None:
    """Print the largest differences on the published meta-analyses, in pooled standard errors."""
    gaps: dict[str, list[float]] = {name: [] for name in ("estimate", "limits", "automatic", "R search")}
    higher, lower, unanswered = 0, 0, 0
    for _, studies, reference in corpus():
        model = CopasModel(studies, direction="either")
        unit, rows = pool(studies).std_error, reference["copas"]["fixed"]
        # The reference limits lie where twice the drop is χ²₁'s 95% point.
        level = 1 - float(Threshold.for_scenario(len(studies)).p_values(chdtri(1, np.array([0.05])))[0])
        fits = model.scenarios([row["p_small"] for row in rows], [row["p_large"] for row in rows])
        for fit, row in zip(fits, rows, strict=True):
            gaps["estimate"].append(abs(fit.estimate - row["estimate"]) / unit)
            gaps["limits"] += list(
                np.abs(np.subtract(fit.confidence_interval(level), [row["lower"], row["upper"]])) / unit
            )
            gaps["R search"].append(abs(fit.estimate - row["r_global_maximum"]["theta"]) / unit)
            if abs(fit.estimate - row["r_metasens"]["theta"]) > 0.01 * unit:
                higher += fit.loglik > row["r_metasens"]["loglik"]
                lower += fit.loglik < row["r_metasens"]["loglik"]
        gaps["automatic"].append(
            abs(model.automatic.estimate - reference["copas"]["automatic"]["estimate"]) / unit
        )
        unanswered += reference["copas_metasens"]["adjusted"] is None
    for name, values in gaps.items():
        if values:
            close = sum(value <= 0.001 for value in values)
            print(f"{name}: largest {max(values):.2g}; {close} of {len(values)} within 0.001")
    print(
        f"metasens is over 0.01 away with a lower likelihood {higher} times, with a higher one {lower} times"
    )
    print(f"metasens has no automatic estimate for {unanswered} meta-analyses")


def against_dense_starts(samples: int = 500) -> None:
    """Print how often 72 plain starts reach a higher maximum than the screened search."""
    rng, missed, fitted = np.random.default_rng(SEED), 0, 0
    for _ in range(samples):
        k, tau, spread = (
            rng.choice([3, 5, 9, 16, 40]),
            rng.choice([0, 0.1, 0.4]),
            rng.choice([0.2, 0.55, 1.1]),
        )
        studies = selected_studies(rng, k, tau=tau, rho=rng.choice([0, 0.6, 0.95]), spread=spread)
        model = CopasModel(studies, direction="either")
        for fits in (
            model.scenarios([0.9, 0.7, 0.5, 0.3, 0.1]),
            model.scenarios([0.9, 0.7, 0.5, 0.35, 0.2], 0.95),
        ):
            missed, fitted = missed + _missed_maxima(fits), fitted + len(fits)
    print(f"dense starts found a higher maximum in {missed} of {fitted} fits")


def against_a_dense_path(samples: int = 300) -> None:
    """Print how often a scan of the path reaches a target before the tipping point does.

    Targets are random, or just short of a peak, which is the hardest case.
    """
    rng, chances = np.random.default_rng(SEED), np.arange(2000, 19, -1) / 2000
    late: dict[str, list[float]] = {"random": [], "peak": []}
    for _ in range(samples):
        studies = selected_studies(rng, rng.choice([4, 7, 10, 15, 25]), tau=rng.choice([0, 0.1, 0.3]))
        direction, unit = rng.choice(["either", "higher"]), pool(studies, method="DL").std_error
        estimates = np.array(
            [fit.estimate for fit in CopasModel(studies, direction=direction).scenarios(chances)]
        )
        falls = (estimates[0] - estimates) / unit
        records = (falls == np.maximum.accumulate(falls)) & (falls > 0.02)
        peaks = falls[:-1][records[:-1] & (np.diff(falls) < 0)]
        targets = {"random": rng.uniform(0, falls.max(), 2 * records.any()), "peak": peaks[:3] - 0.01}
        for kind, drops in targets.items():
            for drop in drops:
                found = copas_tipping(studies, estimates[0] - drop * unit, direction=direction).scenario
                late[kind].append(chances[np.argmax(falls >= drop)] - (found.p_small if found else 0))
    for kind, gaps in late.items():
        count = sum(gap > 1e-6 for gap in gaps)
        print(f"{kind} targets: late for {count} of {len(gaps)}, by at most {max(*gaps, 0):.3f} in p_small")


def _missed_maxima(fits: CopasFits) -> int:
    batch, count = fits[0].batch, len(fits)
    data = batch.data
    top = np.log1p((3 * data.y.var() + np.median(data.s) ** 2) / data.tau2_unit)
    z, w = np.meshgrid(np.linspace(-SEARCH_BOUND, SEARCH_BOUND, 12), np.linspace(0, top, 6))
    starts = np.tile([0 * z.ravel(), z.ravel(), w.ravel()], count)
    problems = Problems(
        Surface(data, batch.selection), np.arange(count), np.ones((1, len(data.y))), np.zeros(count)
    )
    dense = problems.peaks_from(np.arange(count).repeat(z.size), starts)
    return int((dense.best.values > batch.peaks.best.values + 1e-6).sum())


if __name__ == "__main__":
    against_the_reference()
    against_dense_starts()
    against_a_dense_path()

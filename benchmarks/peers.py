"""pubbias beside other programs, on the same inputs. A peer that is not installed is left out."""

import os
import re
import shutil
import subprocess
import sys
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import against_jags
from benchmarks.calls import SEED
from benchmarks.inputs import corpus, selected_studies, z_values
from benchmarks.timing import best_seconds, call_seconds, milliseconds, table
from pubbias_core.studies import Studies
from pubbias_core.zvalues.simulation import DESIGN, draw_sample

_COPAS = "metasens::copas(meta::metagen(d$effect, d$se))"
_RMA = "metafor::rma(d$effect, sei = d$se)"
_METAFOR = {
    "META_POOL": _RMA,
    "EGGER_P": 'metafor::regtest(d$effect, sei = d$se, model = "lm")',
    "BEGG_P": "metafor::ranktest(d$effect, sei = d$se, exact = FALSE)",
    "TRIMFILL_ADJ": f"metafor::trimfill({_RMA})",
}
_GRID_FITS = 400
_SCENARIOS = np.random.default_rng(SEED).uniform([0.1, 0.8], [0.8, 0.999], (10_000, 2)).T.tolist()
_SAMPLES = 5

Row = list[str]


def peers() -> str:
    """Return how many times faster pubbias is than each peer."""
    rows = [*_metasens(), *_metafor(), *_zcurve(), *_lrbt_author(), *_jags()]
    header = ["Work", "Peer", "Inputs", "Peer, ms", "pubbias, ms", "Times faster", "At worst", "Target"]
    return table(header, rows)


def _row(work: str, peer: str, theirs: Sequence[float], ours: Sequence[float], target: str) -> Row:
    ratios = np.divide(theirs, ours)
    times = [milliseconds(float(np.median(seconds))) for seconds in (theirs, ours)]
    return [work, peer, str(len(ours)), *times, f"**{np.median(ratios):.0f}**", f"{ratios.min():.1f}", target]


def _metasens() -> Iterator[Row]:
    if not (peer := _r_package("metasens")):
        return
    published = [
        studies for _, studies, reference in corpus() if reference["copas"]["automatic"]["p_small"] < 1
    ]
    rng = np.random.default_rng(SEED)
    simulated = [selected_studies(rng, k) for k in (10, 15, 20, 30, 50, 100, 1000)]
    theirs = _r_seconds([studies.to_frame() for studies in (*published, *simulated)], _COPAS)
    count = len(published)
    for work, more, target in (
        ("`COPAS_ADJ`", (), "50"),
        ('`COPAS_ADJ`, "auto"', ("auto",), "20; 10 at worst"),
    ):
        ours = [_seconds("COPAS_ADJ", studies, *more) for studies in (*published, *simulated)]
        yield _row(f"{work}, simulated, 10 to 1,000 studies", peer, theirs[count:], ours[count:], "")
        if published:
            yield _row(work, peer, theirs[:count], ours[:count], target)
    if not published:
        return
    theirs = theirs[:count]
    for name in ("COPAS_TABLE", "COPAS_GRID"):
        yield _row(f"`{name}`", peer, theirs, [_seconds(name, studies) for studies in published], "5")
    ours = [_seconds("COPAS_ADJ", studies, *_SCENARIOS) / len(_SCENARIOS[0]) for studies in published]
    yield _row(
        "10,000 scenarios, per scenario", peer, [seconds / _GRID_FITS for seconds in theirs], ours, "5"
    )


def _metafor() -> Iterator[Row]:
    if not (peer := _r_package("metafor")):
        return
    sets = [selected_studies(np.random.default_rng([SEED, k]), k) for k in (10, 20, 50, 100, 300)]
    sets += [studies for _, studies, _ in corpus()]
    for name, work in _METAFOR.items():
        theirs = _r_seconds([studies.to_frame() for studies in sets], work)
        yield _row(f"`{name}`", peer, theirs, [_seconds(name, studies) for studies in sets], "10")


def _zcurve() -> Iterator[Row]:
    if peer := _r_package("zcurve"):
        samples = _z_samples(800)[:3]
        theirs = _r_seconds([pd.DataFrame({"z": z}) for z in samples], "zcurve::zcurve(d$z)")
        ours = [call_seconds("ZCURVE_EDR", z, "z", "table") for z in samples]
        yield _row("`ZCURVE_EDR` with its bootstrap, 800 values", peer, theirs, ours, "50")


def _lrbt_author() -> Iterator[Row]:
    if not (folder := os.environ.get("PUBBIAS_LRBT_PEER")):
        return
    sys.path.append(folder)
    test = import_module("LikelihoodRatioBiasTest").LikelihoodRatioBiasTest
    for n, target in ((800, "10"), (10_000, "200")):
        # The author's code iterates for as long as the data need, so its time depends much on them.
        for source, samples in (("the paper's design", _design_samples(n)), ("one mixture", _z_samples(n))):
            with warnings.catch_warnings(action="ignore"):
                theirs = [best_seconds(lambda z=z: test(np.array(z))) for z in samples]
            ours = [call_seconds("LRBT_P", z) for z in samples]
            yield _row(f"`LRBT_P`, {n:,} values from {source}", "the author's code", theirs, ours, target)


def _design_samples(n: int) -> list[list[float]]:
    rng = np.random.default_rng([SEED, n])
    conditions = [DESIGN[index]._replace(size=n) for index in rng.choice(len(DESIGN), 4 * _SAMPLES)]
    return [draw_sample(condition, rng)[0].tolist() for condition in conditions]


def _jags() -> Iterator[Row]:
    results = against_jags.rows(20_000)
    for name, target in (("COPAS_BAYES", "20"), ("COPAS_NETWORK", "5")):
        if own := [result for result in results if result["function"] == name]:
            theirs, ours = ([result[key] for result in own] for key in ("jags_seconds", "seconds"))
            yield _row(f"`{name}`, at equal Monte Carlo error", "JAGS", theirs, ours, target)


def _seconds(name: str, studies: Studies, *more: object) -> float:
    return call_seconds(name, studies.effects[:, None].tolist(), studies.std_errors[:, None].tolist(), *more)


def _z_samples(n: int) -> list[list[float]]:
    return [z_values(np.random.default_rng([SEED, n, sample]), n).tolist() for sample in range(_SAMPLES)]


def _r_package(name: str) -> str | None:
    """Return an R package's name and version, if it is installed."""
    if shutil.which("Rscript") is None:
        return None
    run = subprocess.run(
        ["Rscript", "-e", f"cat(format(packageVersion('{name}')))"], capture_output=True, text=True
    )
    return None if run.returncode else f"{name} {run.stdout}"


def _r_seconds(frames: Sequence[pd.DataFrame], work: str) -> list[float]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for number, frame in enumerate(frames):
            frame.to_csv(folder / f"{number}.csv")
        (folder / "jobs").write_text("".join(f"{number}.csv\t{work}\n" for number in range(len(frames))))
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), "jobs"]
        printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    return [float(seconds) for seconds in re.findall(r"^seconds (\S+)", printed, re.MULTILINE)]

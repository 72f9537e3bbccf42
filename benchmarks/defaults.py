"""How the default estimate behaves: `python -m benchmarks.defaults coverage`, or `... real FILE.csv`."""

from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd

from benchmarks.inputs import GAMMAS, TRUE_EFFECT, selected_studies
from benchmarks.timing import table
from pubbias_core.copas import CopasModel
from pubbias_core.errors import PubbiasError
from pubbias_core.pooling import pool
from pubbias_core.studies import FEW_STUDIES, Studies

SIZES, TAUS, RHOS = (5, 9, 20, 40), (0.0, 0.2, 0.4), (0.8, 0.0)


def coverages(k: int, tau: float, rho: float, runs: int, seed: int) -> list[float]:
    """Return how often the unadjusted, the default and the true scenario's interval hold the true effect."""
    rng, covered = np.random.default_rng([seed, k, round(100 * tau), round(100 * rho)]), []
    for _ in range(runs):
        model = CopasModel(selected_studies(rng, k, tau=tau, rho=rho))
        fits = pool(model.studies), model.average, model.at_gammas(*GAMMAS)[0]
        covered.append(
            [low <= TRUE_EFFECT <= high for low, high in (fit.confidence_interval() for fit in fits)]
        )
    return np.mean(covered, axis=0).tolist()


def compare(studies: Studies) -> dict[str, float]:
    """Return what the default makes of the unadjusted result. Moves are in unadjusted standard errors."""
    plain = pool(studies)
    try:
        fit = CopasModel(studies).average
    except PubbiasError:
        return {"k": len(studies), "failed": 1}
    both_significant = max(plain.p_value, fit.p_value) < 0.05
    return {
        "k": len(studies),
        "failed": 0,
        "reversed": both_significant and fit.estimate * plain.estimate < 0,
        "move": np.sign(plain.estimate) * (fit.estimate - plain.estimate) / plain.std_error,
    }


@click.group()
def main() -> None:
    """Measure the default of COPAS_ADJ."""


@main.command()
@click.option("--runs", default=1000, help="Runs in each cell.")
@click.option("--seed", default=2027)
def coverage(runs: int, seed: int) -> None:
    """Simulate from the Copas model. With rho = 0, publication does not depend on the result."""
    rows = []
    for rho, tau in product(RHOS, TAUS):
        cells = [coverages(k, tau, rho, runs, seed) for k in SIZES]
        rows.append([rho, tau, *(" / ".join(f"{100 * share:.1f}" for share in cell) for cell in cells)])
        click.echo(rows[-1], err=True)  # Progress: the whole table takes half an hour.
    click.echo("Coverage in percent: unadjusted / default / true scenario")
    click.echo(table(["ρ", "τ", *(f"{k} studies" for k in SIZES)], rows))


@main.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
def real(file: Path) -> None:
    """Sweep a table of real meta-analyses, with the columns analysis, effect and se."""
    groups = pd.read_csv(file).groupby("analysis")
    sets = (Studies(rows["effect"], rows["se"]) for _, rows in groups if rows["se"].nunique() > 1)
    results = pd.DataFrame(map(compare, sets))
    few = results["k"] < FEW_STUDIES
    rows = [
        [
            name,
            len(part),
            *(int(part[column].sum()) for column in ("failed", "reversed")),
            f"{part['move'].median():.2f}",
            f"{part['move'].max():.3f}",
            int((part["move"] > 0.25).sum()),
        ]
        for name, part in (("3 to 9", results[few]), ("10 or more", results[~few]))
    ]
    header = ["Studies", "Sets", "No answer", "Reversed", "Median move", "Largest enlargement", "Over 0.25"]
    click.echo(table(header, rows))


if __name__ == "__main__":
    main()

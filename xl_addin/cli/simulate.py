"""`pubbias simulate`: the bias test and its rivals on literatures whose truth is known."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from xl_addin.cli.printing import echo, paragraph, progress, table

if TYPE_CHECKING:
    from pubbias_core.zvalues.performance import Performance, RateTable

_QUICK_RUNS = 2
# The heading and number format of each measure.
_MEASURES = {
    "false_positives_5": ("False positives at 5%", ".1%"),
    "false_positives_1": ("False positives at 1%", ".1%"),
    "power": ("Power", ".1%"),
    "size_adjusted_power": ("Power at equal size", ".1%"),
    "mean_squared_error": ("Missing share: mean squared error", ".4f"),
    "bias": ("Missing share: bias", "+.3f"),
    "rank_correlation": ("Missing share: rank correlation", ".2f"),
    "coverage": ("Coverage of the 95% interval", ".1%"),
}


@click.command()
@click.option("--quick", is_flag=True, help=f"{_QUICK_RUNS} runs for each condition, not 100.")
@click.option("--runs", type=click.IntRange(1, 1000), help="Any other number of runs for each condition.")
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True, help="Seed of the samples.")
@click.option("--jobs", type=click.IntRange(1), help="Number of processes.  [default: one per core]")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="lrbt-simulation",
    show_default=True,
    help="Folder for the four figures and results.json.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def simulate(quick: bool, runs: int | None, seed: int, jobs: int | None, output: Path, as_json: bool) -> None:
    """Run the LRBT paper's simulation on every bias test.

    The design has 1,280 conditions, so the full run has 128,000 samples. The results depend on the seed,
    not on the number of processes.
    """
    from pubbias_core.zvalues.simulation import FULL_RUNS
    from xl_addin.workbooks.figures.simulation import FIGURES
    from xl_addin.workbooks.figures.style import image_bytes
    from xl_addin.xlsx.saving import save

    if quick and runs:
        raise click.UsageError("Give --quick or --runs, not both.")
    runs = runs or (_QUICK_RUNS if quick else FULL_RUNS)
    output.mkdir(parents=True, exist_ok=True)
    performance = _run(runs, seed, jobs)
    biased = int(performance.biased.sum())
    samples = {
        "unbiased": len(performance.biased) - biased,
        "biased": biased,
        "compared": int(performance.compared.sum()),
    }
    methods, habits = performance.methods(), performance.habits()
    results = {"seed": seed, "runs": runs, "samples": samples, "methods": methods, "reporting": habits}
    text = json.dumps(results, indent=2)
    if as_json:
        click.echo(text)
    else:
        _show(samples, methods, habits)
    paths = {output / f"{name}.png": draw for name, draw in FIGURES.items()}
    images = {path: image_bytes(draw(performance), path) for path, draw in paths.items()}
    save({output / "results.json": f"{text}\n".encode(), **images})
    click.echo(f"Wrote the figures and results.json to {output}", err=as_json)


def _run(runs: int, seed: int, jobs: int | None) -> Performance:
    from joblib import Parallel, delayed

    from pubbias_core.zvalues.performance import Performance
    from pubbias_core.zvalues.simulation import DESIGN, run_condition

    parallel = Parallel(n_jobs=jobs or -1, return_as="generator")
    finished = parallel(delayed(run_condition)(condition, runs, seed) for condition in DESIGN)
    with progress() as track:
        return Performance.of(done for done, _ in zip(finished, track(DESIGN, "Simulating"), strict=True))


def _show(samples: dict[str, int], methods: RateTable, habits: RateTable) -> None:
    from xl_addin.workbooks.figures.simulation import METHOD_NAMES

    def shown(row: dict[str, float | None], measure: str) -> str:
        return "" if row[measure] is None else format(row[measure], _MEASURES[measure][1])

    by_method = [
        [heading, *(shown(row, measure) for row in methods.values())]
        for measure, (heading, _) in _MEASURES.items()
    ]
    by_habit = [[name, *(shown(row, measure) for measure in row)] for name, row in habits.items()]
    counts = "{unbiased:,} unbiased and {biased:,} biased samples; every method had an estimate for "
    echo([*paragraph(f"{counts}{{compared:,}} of the biased.".format(**samples)), ""])
    echo([*table(["", *(METHOD_NAMES[name] for name in methods)], by_method), ""])
    echo(table(["Default test on values reported as", "False pos. 5%", "False pos. 1%", "Power*"], by_habit))
    echo(["", "* With half of the non-significant results removed."])

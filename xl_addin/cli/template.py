"""`pubbias template`: a copy of a workbook template."""

from importlib.resources import files
from pathlib import Path

import click

from pubbias_core.errors import InputError
from xl_addin.cli.output_names import check_workbook_name, output_option
from xl_addin.xlsx.saving import save

SUMMARIES = {
    "scenarios": "Paste studies; read each scenario's cost per responder, and the tipping point.",
    "twelve-trials": "A worked example, step by step in ordinary formulas.",
    "bias-test": "Paste p- or z-values; read whether results are missing.",
    "network": "Paste a network of trials; read each treatment's cost per responder.",
}


@click.command(epilog="\b\n" + "\n".join(f"{name:15}{summary}" for name, summary in SUMMARIES.items()))
@click.argument("name", type=click.Choice(list(SUMMARIES), case_sensitive=False))
@output_option("The file to write.  [default: NAME.xlsx]")
def template(name: str, output: Path | None) -> None:
    """Copy a workbook template here. An existing file is never replaced."""
    path = check_workbook_name(output or Path(f"{name}.xlsx"))
    if path.exists():
        raise InputError(f"{path}: this file exists, and may hold your work. Give another name with -o.")
    save({path: (files("xl_addin.templates") / f"{name}.xlsx").read_bytes()})
    click.echo(f"Wrote {path}. Without the add-in, fill it in, save it, and run: pubbias report {path}")

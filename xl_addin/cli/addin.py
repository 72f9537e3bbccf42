"""`pubbias install`, `uninstall`, `doctor` and `selftest`."""

from pathlib import Path

import click

from pubbias_core.errors import InputError
from xl_addin.cli.output_names import check_workbook_name


@click.command()
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Only build pubbias.xlam, in this folder. Works on any system.",
)
def install(output: Path | None) -> None:
    """Build the Excel add-in for this Python and put it where Excel loads it."""
    from xl_addin.excel import installation
    from xl_addin.excel.sources import Environment
    from xl_addin.xlsx.addin_link import ADDIN_FILE

    path = output / ADDIN_FILE if output else installation.installed_addin()
    environment = Environment.current()
    installation.write_addin(environment, path)
    if output:
        click.echo(f"Built {path} for {environment.python}.")
        if not installation.ON_WINDOWS:
            click.echo("To use the add-in, run `pubbias install` on the Windows computer itself.")
        return
    click.echo(f"Installed {path}.")
    _examine()
    click.echo("Start Excel, open the Pubbias tab and press Self-test.")


@click.command()
def uninstall() -> None:
    """Remove the Excel add-in."""
    from xl_addin.excel.installation import installed_addin

    path = installed_addin()
    if not path.exists():
        click.echo(f"The add-in is not installed: there is no {path}.")
        return
    try:
        path.unlink()
    except PermissionError as error:
        raise InputError(f"{path}: cannot be removed. Close Excel and try again.") from error
    click.echo(f"Removed {path}.")


@click.command()
def doctor() -> None:
    """Check each link from Excel to Python, and say how to mend it."""
    _examine()


@click.command()
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The file to write.")
def selftest(output: Path | None) -> None:
    """Write a workbook that checks the add-in in Excel."""
    from xl_addin.excel.self_test import FILE_NAME, self_test_workbook
    from xl_addin.xlsx.saving import save

    path = check_workbook_name(output or Path(FILE_NAME))
    save({path: self_test_workbook()})
    click.echo(f"Wrote {path}. Open it in Excel and read the verdict at the top.")


def _examine() -> None:
    try:
        from xl_addin.excel.doctor import examine
    except ImportError as error:
        raise InputError(f"Python cannot load a package: {error}. Reinstall pubbias with pip.") from error
    from xl_addin.excel.installation import installed_addin
    from xl_addin.excel.sources import Environment

    failed = False
    for finding in examine(Environment.current(), installed_addin()):
        click.echo(f"{finding.status:<8}{finding.link:<9}{finding.message}")
        failed |= finding.status == "FAILED"
    if failed:
        raise click.exceptions.Exit(1)

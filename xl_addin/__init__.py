"""The spreadsheet side of pubbias. Every host goes through `call`."""

from xl_addin.cells.values import CellError, Result

__all__ = ["CellError", "Result", "call", "explain"]


def call(name: str, *arguments: object) -> Result:
    """Return a worksheet function's result. It never raises on bad input.

    Arguments are what a sheet sends: float, str, bool, `None` for a blank, `CellError`, and lists of rows
    (a flat list is a column). The result is a float, a str, a list of rows or a `CellError`.
    """
    # Imported here so that the command line starts without the numerics.
    from xl_addin.cells.dispatch import evaluate
    from xl_addin.functions import FUNCTIONS

    return evaluate(FUNCTIONS, name, arguments)


def explain(name: str, *arguments: object) -> str:
    """Return why the same `call` fails, or else the cautions on its result, or empty text."""
    from xl_addin.cells.dispatch import explanation
    from xl_addin.functions import FUNCTIONS

    return explanation(FUNCTIONS, name, arguments)

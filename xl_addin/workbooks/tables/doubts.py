"""Questions that a header leaves open. They are put only if their layout is the one used."""

from collections.abc import Sequence

from xl_addin.workbooks.tables.columns import TableColumn


class Doubt(Exception):
    """The columns can be read in more than one way."""


def several(columns: Sequence[TableColumn], role: str) -> Doubt:
    """Return the doubt about which column has a role."""
    listed = ", ".join(map(str, columns[:8]))
    return Doubt(
        f"{listed} could {'each be' if len(columns) > 1 else 'be'} the {role}. Choose with --column, "
        f"such as --column {role}={columns[0].letter}."
    )

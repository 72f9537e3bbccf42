"""The export of RevMan 5, in which studies and totals share one set of columns."""

from pubbias_core.errors import InputError
from xl_addin.cells.coercion import parse_number
from xl_addin.workbooks.tables.columns import Header
from xl_addin.workbooks.tables.outcomes import Line, Outcome, filled_rows, text_in


def is_revman5(header: Header) -> bool:
    """Tell whether a table is such an export, refusing one that lacks the columns which order its rows."""
    if all(map(header.named, ("comparisonnumber", "outcomenumber", "name"))):
        return True
    if header.named("datatype") and header.named("cistart"):
        raise InputError(
            f"{header.sheet.place}, row {header.row + 1}: export from RevMan again with the names and the "
            "comparison, outcome and subgroup numbers, which tell studies from totals."
        )
    return False


def revman5_outcomes(header: Header) -> list[Outcome]:
    """RevMan 5 heads each comparison, outcome and subgroup with a row of totals."""
    keys = [header.named(f"{level}number") for level in ("comparison", "outcome", "subgroup")]
    name, kind, measure, error, df = map(header.named, ("name", "datatype", "effectmeasure", "se", "df"))
    totals = [column for column in map(header.named, ("effectestimate", "total1", "total2")) if column]
    outcomes: dict[str, Outcome] = {}
    subgroups: dict[tuple[str, str], str] = {}
    subtotals_only = set()
    for number, row in filled_rows(header):
        comparison, position, part = (f"{parse_number(text_in(key, row)) or 0:g}" for key in keys)
        key, label = f"{comparison}.{position}", text_in(name, row)
        if position == "0":
            continue
        outcome = outcomes.setdefault(key, Outcome(key, f"Outcome {key}", name, revman=True))
        like_a_total = text_in(kind, row) or text_in(df, row) or not parse_number(text_in(error, row))
        if part != "0" and (key, part) not in subgroups and like_a_total:
            subgroups[key, part] = label
        elif text_in(kind, row) or (kind is None and part == "0" and not (outcome.lines or outcome.skipped)):
            outcome.name, outcome.measure = label, text_in(measure, row)
            outcome.skipped += [Line(number, row, label)] if kind is None else []
            if totals and not any(parse_number(column.text(row)) for column in totals):
                subtotals_only.add(key)
        else:
            outcome.lines.append(
                Line(
                    number, row, label, subgroups.get((key, part), ""), part != "0" and key in subtotals_only
                )
            )
    return list(outcomes.values())

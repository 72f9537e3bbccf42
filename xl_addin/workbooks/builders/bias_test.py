"""The bias-test workbook: paste p- or z-values, and read three tests for missing results."""

import numpy as np
from scipy.special import ndtr

from pubbias_core.draws import stable_generator
from xl_addin.workbooks.builders.charts import ChartData, axis, chart, line
from xl_addin.workbooks.builders.parts import (
    MISSING,
    NOT_APPLICABLE,
    Field,
    Workings,
    add_banner,
    add_cover,
    add_fields,
    between,
    choose,
    example_caution,
    first_of,
    fitted,
    fitted_notes,
    leftover_examples,
    one_of,
    overflow,
    position_in,
)
from xl_addin.workbooks.builders.template import Inputs, Rows, Template
from xl_addin.xlsx.writing import Book, Fitted, Formula, Sheet, style

_KINDS = ("from the data", "p", "z")
_BINS = 30
_PURPOSE = "Are non-significant results missing from a large collection of tests?"
_STEPS = (
    "On Values, clear the yellow cells. Paste two-sided p-values or z-values of independent tests, exactly "
    "as they were reported. Text such as <.001 is understood.",
    "Read Results. The test needs 20 values, and several hundred to have good power.",
)
_CONTENTS = {
    "Values": "The p-values or z-values.",
    "Inputs": "Their kind, and the level at which a result counts as significant.",
    "Results": "The likelihood ratio bias test, z-curve and the caliper test, with the histogram.",
}
_REMARKS = (
    "The likelihood ratio bias test (LRBT) fits the z-values as a mixture of normal distributions, with "
    "and without a step down in reporting below the significance threshold. A small p-value says that the "
    "step is needed.",
    "z-curve fits the significant results alone, and compares the discovery rate that they imply with the "
    "one observed. The caliper test counts the results just above and just below the threshold.",
    "None of them can tell results that were never reported from results that were nudged over the "
    "threshold, and a test that is not significant does not show that nothing is missing. The template's "
    "example is simulated.",
)
_FIELDS = (
    Field(
        "kind",
        "The values are",
        "Left to the data, they are p-values if all lie between 0 and 1.",
        one_of(_KINDS),
    ),
    Field(
        "alpha",
        "Significance level",
        "Two-sided. Blank means 0.05.",
        between(1e-6, 0.5, "Enter a level such as 0.05."),
    ),
    Field(
        "caliper_width",
        "Width of the caliper",
        "In z, on each side of the threshold. Blank means 0.5.",
        between(0.01, 2, "Enter a width such as 0.5."),
    ),
)
_LRBT = 'LRBT_P(test_values,stated_kind,"{}","",alpha)'.format
_ZCURVE = 'ZCURVE_EDR(test_values,stated_kind,"{}","",alpha)'.format
_CALIPER = 'CALIPER_P(test_values,stated_kind,caliper_width,"{}",alpha)'.format
# For each row: its name, its format, and the output of each method.
_RESULTS = {
    "p-value for no bias": ("p", style.P_VALUE, "p", None, "p"),
    "Share of tests unreported": ("missing", style.PERCENT, "missing", "missing", "missing"),
    "    lower 95% limit": ("lower", style.PERCENT, "lower", "missing_lower", None),
    "    upper 95% limit": ("upper", style.PERCENT, "upper", "missing_upper", None),
    "Significant among those reported": ("odr", style.PERCENT, "odr", "odr", None),
    "Significant among all conducted": ("edr", style.PERCENT, "edr", "edr", None),
    "Expected replication rate": ("err", style.PERCENT, None, "err", None),
    "Just above the threshold": ("above", style.WHOLE, None, None, "above"),
    "Just below the threshold": ("below", style.WHOLE, None, None, "below"),
}
_METHODS = {
    "lrbt": ("Likelihood ratio test", _LRBT),
    "zcurve": ("z-curve", _ZCURVE),
    "caliper": ("Caliper test", _CALIPER),
}


def _describe(rows: int, live: bool) -> Book:
    book = Book("Test for missing results")
    add_cover(book, "bias-test", _PURPOSE, _STEPS, _CONTENTS, _REMARKS, live=live)
    values = book.sheet(
        "Values", widths=[26, 16, 60], landscape=False, freeze="A5", header_row=4, tab=style.ORANGE
    )
    values.heading("Values", f"Clear the yellow cells, then paste up to {rows:,} values.")
    add_banner(values, "A3:C3")
    values.row("A4", ["Label (optional)", "p or z"], style.HEADER)
    values.inputs(f"A5:A{4 + rows}", "test_labels")
    values.inputs(f"B5:B{4 + rows}", "test_values", style.RIGHT)
    inputs = book.sheet("Inputs", widths=[26, 16, 20, 50], one_page=True, tab=style.ORANGE)
    inputs.heading("Inputs")
    add_banner(inputs, "A3:D3")
    add_fields(inputs, 4, "Options", _FIELDS)
    results = _add_results(book)
    _add_workings(book, values, rows)
    _add_histogram(book, results)
    return book


def _add_results(book: Book) -> Sheet:
    sheet = book.sheet(
        "Results",
        widths=[34, 20, 20, 20],
        landscape=False,
        one_page=True,
        tab=style.TEAL,
        print_area="A1:D42",
    )
    sheet.heading(
        "Are results missing?",
        Formula('IF(ISNUMBER(value_count),value_count&" values, read as "&read_kind&"-values","")'),
    )
    add_banner(sheet, "A3:D3")
    sheet.paragraph("A4:D4", Formula(_sentence()), {"font_size": 12}, lines=3, name="conclusion")
    sheet.row("A5", ["", *(title for title, _ in _METHODS.values())], style.HEADER | style.RIGHT)
    for row, (label, (name, look, *outputs)) in enumerate(_RESULTS.items(), 6):
        sheet.put(f"A{row}", label, style.RULED)
        for column, (method, (_, call)), output in zip("BCD", _METHODS.items(), outputs, strict=True):
            cell = fitted(call(output), 'value_problem=""') if output else NOT_APPLICABLE
            sheet.put(f"{column}{row}", cell, style.RULED | look, name=output and f"{method}_{name}")
    sheet.section("A37:D37", "Notes")
    for row, (method, (title, call)) in enumerate(_METHODS.items(), 38):
        sheet.put(f"A{row}", title, style.NOTE | style.RULED)
        notes = fitted_notes(call("notes"), 'value_problem=""')
        sheet.paragraph(f"B{row}:D{row}", notes, style.NOTE | style.RULED, lines=5, name=f"{method}_notes")
    return sheet


def _sentence() -> str:
    missing, lower, upper = (f'FIXED(100*lrbt_{name},0)&"%"' for name in ("missing", "lower", "upper"))
    p_value = 'IF(lrbt_p<0.001,"p < "&FIXED(0.001,3),"p = "&FIXED(lrbt_p,3))'
    return first_of(
        ("COUNT(lrbt_p,lrbt_missing,lrbt_lower,lrbt_upper)<4", '"No result: see the banner and the notes."'),
        (
            "lrbt_p<0.05",
            f'"Non-significant results are missing ("&{p_value}&"). An estimated "&{missing}&" of the tests '
            f'conducted went unreported (95% interval "&{lower}&" to "&{upper}&")."',
        ),
        otherwise=(
            f'"There is no clear evidence of missing results ("&{p_value}&"). Up to "&{upper}&" of the '
            'tests conducted could still be unreported."'
        ),
    )


def _add_workings(book: Book, values: Sheet, rows: int) -> None:
    workings = Workings(book)
    workings.section("Values")
    workings.add("kind_number", f"Place among {', '.join(_KINDS)}", position_in("kind", _KINDS))
    workings.add("stated_kind", "The kind that is passed on", choose("kind_number", ["", "", "p", "z"]))
    unmatched = 'SUMPRODUCT((test_labels<>"")*(test_values=""))'
    workings.check(
        "value_problem",
        "Values",
        ('AND(kind_number=0,kind<>"")', '"Inputs: choose the kind of values from its list."'),
        overflow(values, f"A5:B{4 + rows}", "rows"),
        ("COUNTA(test_values)=0", '"Paste your values on the Values sheet."'),
        (
            f"{unmatched}>0",
            f'"Values: "&{unmatched}&" rows have a label but no value. Fill them in, or clear the labels."',
        ),
        leftover_examples("test_labels"),
    )
    workings.add_guard("fit_current", 'value_problem=""')
    workings.add("value_count", "Values read", fitted(_LRBT("n"), 'value_problem=""'))
    workings.add("read_kind", "Read as", fitted(_LRBT("kind"), 'value_problem=""'))
    workings.check(
        "fit_problem",
        "The test",
        ("NOT(ISNUMBER(lrbt_p))", '"Values (row 1 is the first yellow row): "&lrbt_notes'),
    )
    workings.check("example_caution", "Example data", example_caution("test_labels"))
    workings.status(
        ["value_problem", "stale_problem", "fit_problem"],
        ["example_caution"],
        '"All checks pass: "&value_count&" values read."',
    )


def _add_histogram(book: Book, results: Sheet) -> None:
    sheet = book.sheet(
        "Chart data", widths=[24, 2, *[10] * 22], one_page=True, print_area="A1:T40", tab=style.GREY
    )
    data = ChartData(sheet)
    corner = data.cell(0, -1)
    source = [[data.cell(column, row) for column in range(5)] for row in range(_BINS)]
    data.block("From the add-in", [""] * 5, [])
    table = Fitted(
        f'IF(value_problem="",IFERROR({_LRBT("histogram")},{MISSING}),{MISSING})', "fit_current", MISSING
    )
    sheet.array(f"{corner}:{source[-1][-1]}", table, style.EFFECT)
    sheet.fill(f"{corner}:{source[0][-1][:-1]}5", style.HEADER)
    rows = []
    for step, (z, observed, *curves) in enumerate(source):
        # Where the values are lumped together, the shape of a fit is arbitrary, so the lines stop.
        earlier = [data.cell(column, step - 1) for column in range(5)] if step else ["-1", *"0000"]
        cells = zip((z, observed, *curves), earlier, strict=True)
        rows.append([Formula(f"IF(ISNUMBER({observed}),{now},{before})") for now, before in cells])
    block = data.block("As plotted", ["|z|", "Reported", "Fitted", "No bias", "Restored"], rows)
    critical = "IFERROR(NORM.S.INV(1-IF(ISNUMBER(alpha),alpha,0.05)/2),0)"
    ends = data.block(
        "Threshold",
        ["|z|", "Density"],
        [[Formula(critical), Formula(top)] for top in ("0", f"MAX({block(1)},{block(4)})")],
    )
    half_bin = f"N({source[0][0]})"
    corners = [
        [Formula(f"{block(0, step)}{side}{half_bin}"), Formula(block(1, step)) if raised else 0]
        for step in range(_BINS)
        for side, raised in (("-", False), ("-", True), ("+", True), ("+", False))
    ]
    bars = data.block("Outline of the bars", ["|z|", "Density"], corners)
    series = [
        line("Reported", bars(0), bars(1), "#A6A6A6", width=1),
        line("Fitted", block(0), block(2), style.BLUE, width=2),
        line("Best fit without bias", block(0), block(3), style.ORANGE, dash="dash"),
        line("With the missing restored", block(0), block(4), style.TEAL, dash="square_dot"),
        line("Threshold", ends(0), ends(1), style.GREY, width=0.75),
    ]
    x, y = axis("|z|", min=0), axis("Density", min=0, num_format="0.00")
    results.chart(
        "A16",
        chart("Reported z-values and the fits", series, x, y, legend={"delete_series": [4]}, size=(675, 400)),
    )


def _simulated_values() -> Rows:
    """Return p-values as papers print them, with half of the non-significant ones unreported."""
    generator = stable_generator(1)
    p_values = 2 * ndtr(-np.abs(generator.standard_normal(900) + generator.gamma(1.5, 0.8, 900)))
    reported = p_values[(p_values < 0.05) | (generator.uniform(size=900) < 0.5)]
    return [["<.001" if p < 0.001 else round(p, 3)] for p in reported.tolist()]


_VALUES = _simulated_values()
_EXAMPLE: Inputs = {
    "kind": _KINDS[0],
    "alpha": 0.05,
    "caliper_width": 0.5,
    "test_labels": [[f"Test {number} (example)"] for number in range(1, len(_VALUES) + 1)],
    "test_values": _VALUES,
}
BIAS_TEST = Template(
    "bias-test",
    _describe,
    _EXAMPLE,
    lists=("test_labels", "test_values"),
    text=("test_labels", "test_values"),
    rows=5_000,
    max_rows=100_000,
    guards={"fit_current": ("kind", "alpha", "caliper_width", "test_values")},
)

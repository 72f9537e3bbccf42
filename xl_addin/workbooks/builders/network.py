"""The network workbook: each treatment, unadjusted and adjusted, carried through to cost per responder."""

from xl_addin.workbooks.builders import decision
from xl_addin.workbooks.builders.charts import ChartData, forest
from xl_addin.workbooks.builders.parts import (
    ANY_NUMBER,
    CHANCE,
    MISSING,
    Workings,
    add_banner,
    add_cover,
    add_fields,
    example_caution,
    first_of,
    fitted,
    fitted_notes,
    leftover_examples,
    number_or_error,
    one_of,
    overflow,
)
from xl_addin.workbooks.builders.template import Inputs, Template
from xl_addin.xlsx.writing import Book, Content, Formula, Sheet, style

_TREATMENTS, _DESIGNS = 20, 40
_ROWS = range(8, 8 + _TREATMENTS)
_CONTRASTS = {
    "studies": "Study",
    "treatments": "Treatment",
    "comparators": "Comparator",
    "effects": "",
    "errors": "Standard error",
}
_UNADJUSTED = ("unadjusted", "unadjusted_lower", "unadjusted_upper")
_ADJUSTED = ("estimate", "lower", "upper")
_OUTPUTS = (*_UNADJUSTED, *_ADJUSTED, "se", "p_best")
_PURPOSE = (
    "How would selective publication change the ranking of several treatments, and what each costs per "
    "responder?"
)
_STEPS = (
    "On Inputs, choose the measure and enter the decision inputs. List every treatment with its cost, the "
    "reference first.",
    "On Trials, clear the yellow cells and paste a row per comparison. A multi-arm trial needs a row for "
    "every pair of its arms.",
    "On Selection, give ranges for the chances of publication: one default row, and a row for any design "
    "that differs.",
    "Read Results. To feed a model, choose a treatment there and link to the cell named selected_effect.",
)
_CONTENTS = {
    "Inputs": "The measure, the decision, and the treatments with their costs.",
    "Trials": "The published comparisons.",
    "Selection": "Ranges for the chances of publication, by design.",
    "Results": "Each treatment against the reference, unadjusted and adjusted, through to net benefit.",
    "Chart": "The forest plot.",
    "Fits": "The fitted results on the analysis scale.",
}
_REMARKS = (
    "The adjusted effect is a posterior median with its credible interval, under the ranges on Selection. "
    "It is a scenario, not a corrected truth. The unadjusted effect is by REML. Both assume a consistent "
    "network. The adjusted interval also allows for doubt about heterogeneity, so with few trials it is "
    "wider even with no selection.",
    "Every ratio is against the reference, and is not a fully incremental analysis. To choose among the "
    "treatments, compare their net benefits.",
    "For a probabilistic analysis, take joint draws from COPAS_NETWORK: effects in a network are correlated. "
    "The template's example is made up.",
)


def _call(output: str, treatment: str = '""') -> str:
    columns = ",".join(f"contrast_{name}" for name in _CONTRASTS)
    return (
        f'COPAS_NETWORK({columns},selection_ranges,"{output}","",better_side,INDEX(treatment_names,1),'
        f"{treatment})"
    )


def _fit(output: str, row: int) -> str:
    return f"Fits!${'BCDEFGHI'[_OUTPUTS.index(output)]}{row}"


def _describe(rows: int, live: bool) -> Book:
    book = Book("Publication bias in a network")
    add_cover(book, "network", _PURPOSE, _STEPS, _CONTENTS, _REMARKS, live=live)
    overflows = [_add_inputs(book), _add_trials(book, rows), _add_selection(book)]
    _add_results(book)
    picture = book.sheet(
        "Chart", widths=[100], landscape=False, one_page=True, tab=style.TEAL, print_area="A1:A46"
    )
    picture.heading("Forest plot", Formula('"Each treatment against "&reference_name'))
    add_banner(picture, "A3:A3")
    _add_fits(book)
    _add_workings(book, overflows)
    data = ChartData(book.sheet("Chart data", widths=[46, 2, *[10] * 11], one_page=True, tab=style.GREY))
    lines = [
        (f'Fits!$A{row}<>""', f'Fits!$A{row}&", {words}"', *(_fit(output, row) for output in outputs))
        for row in _ROWS[1:]
        for words, outputs in (("unadjusted", _UNADJUSTED), ("adjusted", _ADJUSTED))
    ]
    picture.chart("A5", forest(data, "Against the reference, with 95% intervals", lines, (700, 800)))
    return book


def _add_inputs(book: Book) -> tuple[str, str]:
    sheet = book.sheet("Inputs", widths=[36, 20, 20, 62], one_page=True, tab=style.ORANGE, freeze="A4")
    sheet.heading("Inputs", "Fill in the yellow cells here, and on Trials and Selection.")
    add_banner(sheet, "A3:D3")
    row = add_fields(
        sheet,
        4,
        "Decision",
        [decision.MEASURE, decision.EVENT, decision.BASELINE, decision.QALYS, decision.THRESHOLD],
    )
    sheet.section(
        f"A{row}:D{row}", "Treatments: the first is the reference, to which the baseline risk belongs"
    )
    sheet.row(f"A{row + 1}", ["Name, as on Trials", "Cost per patient"], style.HEADER)
    first, last = row + 2, row + 1 + _TREATMENTS
    sheet.inputs(f"A{first}:A{last}", "treatment_names", style.LEFT)
    sheet.inputs(f"B{first}:B{last}", "treatment_costs", style.number("#,##0.00"), ANY_NUMBER)
    return overflow(sheet, f"A{first}:B{last}", "treatment rows")


def _add_trials(book: Book, rows: int) -> tuple[str, str]:
    sheet = book.sheet(
        "Trials", widths=[5, 28, 24, 24, 14, 14], landscape=False, freeze="A5", header_row=4, tab=style.ORANGE
    )
    sheet.heading(
        "Trials", "Each effect is the treatment against its comparator. Give a ratio as its logarithm."
    )
    add_banner(sheet, "A3:F3")
    sheet.row(
        "A4", ["No.", *(header or Formula("scale_name") for header in _CONTRASTS.values())], style.HEADER
    )
    sheet.heights[4] = 30
    sheet.column("A5", range(1, rows + 1), style.NOTE | style.RULED | style.CENTRE)
    for column, name in zip("BCDEF", _CONTRASTS, strict=True):
        sheet.inputs(
            f"{column}5:{column}{4 + rows}", f"contrast_{name}", rule=ANY_NUMBER if column in "EF" else None
        )
    return overflow(sheet, f"B5:F{4 + rows}", "comparison rows")


def _add_selection(book: Book) -> tuple[str, str]:
    sheet = book.sheet("Selection", widths=[44, *[16] * 4], landscape=False, one_page=True, tab=style.ORANGE)
    sheet.heading(
        "Chances of publication",
        "A design is the set of treatments in a trial, such as A vs B vs C. The row named default serves "
        "the rest.",
    )
    add_banner(sheet, "A3:E3")
    ends = [f"{trial} precise trial, {end}" for trial in ("Least", "Most") for end in ("at least", "at most")]
    sheet.row("A4", ["Design", *ends], style.HEADER)
    sheet.heights[4] = 30
    sheet.inputs(f"A5:E{4 + _DESIGNS}", "selection_ranges")
    sheet.validate(f"B5:E{4 + _DESIGNS}", CHANCE)
    return overflow(sheet, f"A5:E{4 + _DESIGNS}", "design rows")


def _add_fits(book: Book) -> None:
    sheet = book.sheet("Fits", widths=[28, *[12] * 9], one_page=True, tab=style.GREY)
    sheet.heading("Fits", "The add-in's results. Link a model to the Results sheet, not to this one.")
    add_banner(sheet, "A3:J3")
    sheet.section("A6:J6", Formula('"On the analysis scale: "&LOWER(scale_name)'))
    limits = "Lower 95%", "Upper 95%"
    headers = ["Unadjusted", *limits, "Adjusted", *limits, "Standard error", "Probability best"]
    sheet.row("A7", ["Treatment", *headers, "Selected"], style.HEADER)
    sheet.heights[7] = 30
    for number, row in enumerate(_ROWS, 1):
        sheet.put(f"A{row}", Formula(f'IFERROR(INDEX(treatment_names,{number})&"","")'), style.RULED)
        used = f'AND(A{row}<>"",input_problem="")'
        sheet.row(
            f"B{row}",
            [fitted(_call(output, f"$A{row}"), used) for output in _OUTPUTS],
            style.RULED | style.decimals(4),
        )
    # MATCH on the names would read * and ? in them as wildcards.
    flags = (Formula(f'IF(AND(A{row}<>"",A{row}=selected_treatment&""),1,"")') for row in _ROWS)
    sheet.column(f"J{_ROWS[0]}", flags, style.RULED | style.WHOLE, name="is_selected")
    sheet.define("listed_treatments", f"A{_ROWS[0]}:A{_ROWS[-1]}")
    sheet.define("adjusted_effects", f"E{_ROWS[0]}:E{_ROWS[-1]}")


def _half(outputs: tuple[str, ...], row: int, letters: str) -> list[str]:
    """Return one estimate's columns, whose treated risk and gain are in the columns `letters`."""
    effect, (risk, gained), cost = _fit(outputs[0], row), (f"{letter}{row}" for letter in letters), f"B{row}"
    is_reference = row == _ROWS[0]
    return [
        *(decision.natural(_fit(output, row)) for output in outputs),
        decision.treated_risk(effect),
        decision.gain(effect, risk),
        '"Reference"' if is_reference else decision.cost_per_gain(gained, cost),
        '"Reference"' if is_reference else decision.icer(gained, cost),
        decision.net_benefit(gained, cost),
    ]


def _add_results(book: Book) -> None:
    half: list[tuple[Content, float, style.Style]] = [
        (Formula("effect_name"), 11.5, style.EFFECT | style.BOLD),
        ("Lower 95%", 7, style.EFFECT),
        ("Upper 95%", 7, style.EFFECT),
        ("Treated risk", 8, style.PERCENT | {"shrink": True}),
        ("Gain per patient", 8, style.decimals(4)),
        (Formula('"Cost per "&gain_name'), 11.5, decision.RATIO_OF_COST | style.BOLD),
        ("ICER, per QALY", 12, style.MONEY | {"shrink": True}),
        ("Net benefit", 8, style.MONEY),
    ]
    columns = [
        ("Extra cost", 8, style.MONEY),
        *half,
        *half,
        ("Change in cost ratio", 9, style.CHANGE),
        ("Probability most effective", 10, style.number("0%")),
    ]
    sheet = book.sheet(
        "Results", widths=[24, *(width for _, width, _ in columns)], one_page=True, tab=style.TEAL
    )
    sheet.heading("Treatments against the reference", Formula('"Reference: "&reference_name'))
    add_banner(sheet, "A3:T3")
    sheet.paragraph("A4:T4", Formula(_sentence()), {"font_size": 12}, lines=2, name="conclusion")
    sheet.section("C6:J6", "Unadjusted")
    sheet.section("K6:T6", "Adjusted for selective publication")
    sheet.row(
        "A7",
        ["Treatment", *(header for header, _, _ in columns)],
        [style.HEADER | style.LEFT, *[style.HEADER | style.RIGHT] * len(columns)],
    )
    sheet.heights[7] = 42
    for number, row in enumerate(_ROWS, 1):
        own, first = f"INDEX(treatment_costs,{number})", "INDEX(treatment_costs,1)"
        formulas = [
            f"IF(COUNT({own},{first})=2,{own}-{first},{MISSING})",
            *_half(_UNADJUSTED, row, "FG"),
            *_half(_ADJUSTED, row, "NO"),
            decision.change(f"P{row}", f"H{row}"),
            _fit("p_best", row),
        ]
        cells = [Formula(f"Fits!A{row}"), *(Formula(f'IF($A{row}="","",{formula})') for formula in formulas)]
        sheet.row(f"A{row}", cells, [style.RULED, *(style.RULED | look for _, _, look in columns)])
    top, last = _ROWS[0], _ROWS[-1]
    for name, place in (
        ("results_table", "A{}:T{}"),
        ("unadjusted_benefits", "J{}:J{}"),
        ("adjusted_benefits", "R{}:R{}"),
    ):
        sheet.define(name, place.format(top, last))
    for place in (f"C{top}:E{last}", f"K{top}:M{last}"):
        decision.follow_digits(sheet, place)
    for risk, gained in ("FG", "NO"):
        decision.follow_rarity(
            sheet, risks=f"{risk}{top}:{risk}{last}", gains=f"{gained}{top}:{gained}{last}"
        )
    sheet.highlight(f"K{top}:T{last}", f'$A{top}<>""', {"bg_color": style.PALE})
    _add_link(sheet, last + 2)


def _add_link(sheet: Sheet, row: int) -> None:
    sheet.section(f"A{row}:T{row}", "Link your model here")
    sheet.column(f"A{row + 1}", ["Treatment", Formula('"Adjusted "&LOWER(scale_name)')], {"shrink": True})
    sheet.put(f"B{row + 1}:D{row + 1}", None, style.INPUT | style.RIGHT, name="selected_treatment")
    sheet.validate(f"B{row + 1}", one_of([]) | {"source": "=treatment_names"})
    effect = number_or_error("INDEX(adjusted_effects,MATCH(1,is_selected,0))")
    sheet.put(
        f"B{row + 2}:D{row + 2}",
        Formula(effect),
        style.RESULT | style.number("0.0000##"),
        name="selected_effect",
    )
    sheet.put(
        f"E{row + 2}",
        "Named selected_effect: #N/A when there is no estimate, never 0.",
        style.NOTE | style.INDENT,
    )
    sheet.section(f"A{row + 4}:T{row + 4}", "Notes")
    notes = fitted_notes(_call("notes"), 'input_problem=""')
    sheet.paragraph(f"A{row + 5}:T{row + 5}", notes, style.NOTE, lines=3, name="network_notes")


def _sentence() -> str:
    before, after = (
        f"INDEX(listed_treatments,MATCH(MAX({name}),{name},0))"
        for name in ("unadjusted_benefits", "adjusted_benefits")
    )
    start = '"At "&FIXED(threshold,0)&" per QALY, "'
    return first_of(
        ("NOT(all_priced)", '"The treatments cannot be ranked until each has a net benefit."'),
        (
            f"{before}={after}",
            f'{start}&{before}&" has the highest net benefit, both unadjusted and adjusted."',
        ),
        otherwise=(
            f'{start}&"the choice changes: "&{before}&" has the highest net benefit unadjusted, and "&'
            f'{after}&" after adjustment."'
        ),
    )


def _add_workings(book: Book, overflows: list[tuple[str, str]]) -> None:
    workings = Workings(book)
    decision.add_measure(workings)
    decision.add_digits(workings, f"MAX({_fit('se', _ROWS[1])},0)")
    workings.section("Network")
    workings.add("better_side", "The side of benefit", 'CHOOSE(benefit_sign+2,"lower","","higher")')
    workings.add("reference_name", "The reference", f"Fits!A{_ROWS[0]}")
    workings.add("listed_count", "Treatments listed", 'SUMPRODUCT(--(listed_treatments<>""))')
    pairs = "+".join(f'SUMPRODUCT((listed_treatments=Fits!A{row})*(listed_treatments<>""))' for row in _ROWS)
    workings.check(
        "input_problem",
        "Network inputs",
        ("measure_number=0", '"Inputs: choose the measure from its list."'),
        *overflows,
        leftover_examples("contrast_studies"),
        ('reference_name=""', '"Inputs: name the reference treatment in the first row of the list."'),
        (f"{pairs}>listed_count", '"Inputs: a treatment is listed twice."'),
    )
    workings.add_guard("fit_current", 'input_problem=""')
    workings.add(
        "treatment_count", "Treatments in the trials", fitted(_call("treatments"), 'input_problem=""')
    )
    workings.add("trial_count", "Trials", fitted(_call("k"), 'input_problem=""'))
    workings.check(
        "fit_problem",
        "The fit",
        (
            "NOT(ISNUMBER(treatment_count))",
            '"Trials and Selection (row 1 is the first yellow row): "&network_notes',
        ),
        (
            "COUNT(adjusted_effects)<listed_count",
            '"Inputs: a listed treatment is in no trial. Check its spelling."',
        ),
        (
            "listed_count<treatment_count",
            '"Inputs: the trials hold "&treatment_count&" treatments, but "&listed_count&" are listed."',
        ),
    )
    decision.add_decision(
        workings,
        (
            'SUMPRODUCT(--(treatment_costs<>""))>COUNT(treatment_costs)',
            '"Inputs: each cost must be a number."',
        ),
    )
    ranked = "AND(N(treatment_count)>0,COUNT(unadjusted_benefits,adjusted_benefits)=2*N(treatment_count))"
    workings.add("all_priced", "Every treatment has both net benefits", ranked)
    decision.add_price_caution(workings, "AND(has_price,COUNT(treatment_costs)>=listed_count)")
    workings.check("example_caution", "Example data", example_caution("contrast_studies"))
    decision.add_log_caution(workings, "contrast_effects")
    unlinked = '"Results: choose a listed treatment, or selected_effect stays #N/A."'
    workings.check("link_caution", "Selected treatment", ("ISERROR(selected_effect)", unlinked))
    workings.status(
        ["input_problem", "stale_problem", "fit_problem", "decision_problem"],
        ["log_caution", "price_caution", "link_caution", "example_caution"],
        '"All checks pass: "&trial_count&" trials of "&treatment_count&" treatments."',
    )


# Trial, treatment, comparator, log odds ratio and standard error. Drug B rests on small, favourable trials.
_TRIALS = (
    (1, "Drug A", "Placebo", 0.52, 0.12),
    (2, "Drug A", "Placebo", 0.47, 0.16),
    (3, "Drug A", "Placebo", 0.61, 0.22),
    (4, "Drug A", "Placebo", 0.44, 0.27),
    (5, "Drug B", "Placebo", 0.49, 0.19),
    (6, "Drug B", "Placebo", 0.86, 0.31),
    (7, "Drug B", "Placebo", 1.02, 0.38),
    (8, "Drug B", "Placebo", 0.94, 0.42),
    (9, "Drug B", "Placebo", 1.31, 0.47),
    (10, "Drug B", "Placebo", 1.18, 0.52),
    (11, "Drug C", "Placebo", 0.21, 0.2),
    (12, "Drug C", "Drug A", -0.24, 0.25),
    (13, "Drug A", "Placebo", 0.55, 0.3),
    (13, "Drug C", "Placebo", 0.3, 0.3),
    (13, "Drug C", "Drug A", -0.25, 0.3),
)
_EXAMPLE: Inputs = {
    "measure": "OR",
    "event": "good",
    "baseline_risk": 0.3,
    "qalys_per_responder": 0.5,
    "threshold": 20_000,
    "treatment_names": [["Placebo"], ["Drug A"], ["Drug B"], ["Drug C"]],
    "treatment_costs": [[100], [900], [1300], [500]],
    "contrast_studies": [[f"Trial {trial[0]} (example)"] for trial in _TRIALS],
    **{f"contrast_{name}": [[trial[i]] for trial in _TRIALS] for i, name in enumerate(_CONTRASTS) if i},
    "selection_ranges": [["default", 0.7, 0.9, 0.9, 1], ["Drug B vs Placebo", 0.2, 0.4, 0.8, 0.95]],
    "selected_treatment": "Drug B",
}
_LISTS = ("treatment_names", "selection_ranges", *(f"contrast_{name}" for name in _CONTRASTS))
NETWORK = Template(
    "network",
    _describe,
    _EXAMPLE,
    lists=(*_LISTS, "treatment_costs"),
    text=("treatment_names", "selected_treatment", *(f"contrast_{name}" for name in list(_CONTRASTS)[:3])),
    guards={"fit_current": ("measure", "event", *_LISTS)},
)

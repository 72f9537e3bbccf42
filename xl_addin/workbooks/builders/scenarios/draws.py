"""Draws of each scenario's effect and gain, in native formulas over one set of seeded deviates.

A draw is the scenario's limit at its deviate, interpolated between those that the Limits sheet stores.
"""

from pubbias_core.draws import DEVIATES, standard_normal_draws
from xl_addin.workbooks.builders import decision
from xl_addin.workbooks.builders.parts import MISSING, fitted
from xl_addin.workbooks.builders.scenarios.rows import ROWS, SCENARIOS, fit
from xl_addin.xlsx.writing import Book, Formula, Sheet, address, style

DRAWS = 1_000
_TOP = 10
_LIMIT_ROWS = range(6, 6 + len(DEVIATES))
_SHARED = (
    *("Draw", "Deviate: effect", "Deviate: baseline", "Deviate: cost", "Baseline risk", "Cost"),
    *("Row of Limits", "Share of the next", "Selected scenario"),
)
_NAMES = [scenario.name for scenario in SCENARIOS]


def _rows() -> range:
    return range(_TOP, _TOP + DRAWS)


def _letter(column: int) -> str:
    return address(0, column)[:-1]


def _effect_column(number: int) -> str:
    return _letter(len(_SHARED) + number)


def _gain_column(number: int) -> str:
    return _effect_column(len(SCENARIOS) + number)


def gains_of(number: int) -> str:
    """Return the range of a scenario's gains."""
    return f"Draws!${_gain_column(number)}${_TOP}:${_gain_column(number)}${_rows()[-1]}"


def is_drawn(number: int) -> str:
    """Return the test that a scenario has gains."""
    return f"Draws!{_gain_column(number)}$8"


def beta_size() -> str:
    """Return the formula for α + β of the baseline risk, or 0 when it is fixed."""
    size = "baseline_risk*(1-baseline_risk)/baseline_se^2-1"
    return f"IF(AND(has_gain,is_binary),IF(N(baseline_se)>0,{size},0),0)"


def add_limits(book: Book) -> None:
    sheet = book.sheet("Limits", widths=[11] * (1 + len(SCENARIOS)), tab=style.GREY, one_page=True)
    sheet.heading(
        "Limits at every level",
        "Each scenario's effect at 25 normal deviates, on the analysis scale. Those at ±1.96 are the 95% "
        "limits on Fits; the others are not audited.",
    )
    first, last = _LIMIT_ROWS[0], _LIMIT_ROWS[-1]
    sheet.row(f"A{first - 1}", ["Deviate", *_NAMES], style.HEADER | style.RIGHT)
    sheet.heights[first - 1] = 30
    look = style.RULED | style.decimals(4)
    sheet.column(f"A{first}", DEVIATES.tolist(), look, name="limit_deviates")
    for column, (scenario, row) in enumerate(zip(SCENARIOS, ROWS, strict=True), 1):
        at = _letter(column)
        if scenario.native:
            limits = (f"{fit('estimate', row)}+A{line}*{fit('se', row)}" for line in _LIMIT_ROWS)
            sheet.column(
                f"{at}{first}", (Formula(f"IF(can_stress,{limit},{MISSING})") for limit in limits), look
            )
        else:
            sheet.array(
                f"{at}{first}:{at}{last}", fitted(scenario.call.format("quantiles"), scenario.used), look
            )


def add_draws(book: Book) -> None:
    last_effect = _effect_column(len(SCENARIOS) - 1)
    sheet = book.sheet(
        "Draws",
        widths=[10] * (len(_SHARED) + 2 * len(SCENARIOS)),
        freeze=f"B{_TOP}",
        tab=style.GREY,
        print_area=f"A1:{last_effect}49",
        one_page=True,
    )
    sheet.heading(
        "Draws",
        "The deviates are stored numbers, from seeds 1, 2 and 3. Nothing here is volatile. Only the first "
        "rows and columns are printed.",
    )
    sheet.section("A4:H4", "Shared by every scenario")
    sheet.section(f"I4:{last_effect}4", "Effect, on the analysis scale")
    sheet.section(f"{_gain_column(0)}4:{_gain_column(len(SCENARIOS) - 1)}4", "Gain per patient")
    sheet.row("A9", [*_SHARED, *_NAMES, *_NAMES], style.HEADER)
    sheet.heights[9] = 30
    _add_shared(sheet)
    sheet.put("H8", "Drawn", style.NOTE | style.RIGHT)
    sheet.put("H7", "Scenario no.", style.NOTE | style.RIGHT)
    sheet.put("I7", Formula("IFERROR(MATCH(selected_scenario,scenario_names,0),0)"))
    sheet.put("I8", Formula(f"IF(I7=0,FALSE,INDEX(J8:{last_effect}8,I7))"))
    chosen = (f"IF(I$8,INDEX(J{row}:{last_effect}{row},I$7),NA())" for row in _rows())
    sheet.column(f"I{_TOP}", map(Formula, chosen), style.decimals(4), name="selected_draws")
    for number, scenario_row in enumerate(ROWS):
        effect, gain, at = _effect_column(number), _gain_column(number), _letter(1 + number)
        limits = f"Limits!{at}${_LIMIT_ROWS[0]}:{at}${_LIMIT_ROWS[-1]}"
        sheet.put(f"{effect}8", Formula(f"COUNT({limits})={len(DEVIATES)}"))
        sheet.put(f"{gain}8", Formula(f"AND({effect}8,ISNUMBER(Scenarios!J{scenario_row}))"))
        sheet.column(f"{effect}{_TOP}", (_effect(effect, limits, row) for row in _rows()), style.decimals(4))
        sheet.column(f"{gain}{_TOP}", (_gain(gain, effect, row) for row in _rows()), style.decimals(4))


def _add_shared(sheet: Sheet) -> None:
    sheet.column(f"A{_TOP}", range(1, DRAWS + 1), style.NOTE | style.CENTRE)
    for seed, column in enumerate("BCD", 1):
        deviates = standard_normal_draws(DRAWS, seed).tolist()
        sheet.column(f"{column}{_TOP}", deviates, style.EFFECT, name="effect_deviates" if seed == 1 else None)
    beta = "BETA.INV(NORM.S.DIST(C{0},TRUE),baseline_risk*beta_size,(1-baseline_risk)*beta_size)"
    baseline = f'IF(beta_size>0,{beta},IF(AND(has_gain,is_binary),baseline_risk,""))'
    cost = 'IF(AND(has_gain,ISNUMBER(incremental_cost)),incremental_cost+N(cost_se)*D{0},"")'
    below, above = "INDEX(limit_deviates,G{0})", "INDEX(limit_deviates,G{0}+1)"
    for column, formula, look, name in (
        ("E", baseline, style.PERCENT, "baseline_draws"),
        ("F", cost, style.MONEY, "cost_draws"),
        ("G", "MATCH(B{0},limit_deviates,1)", style.WHOLE, None),
        ("H", f"(B{{0}}-{below})/({above}-{below})", style.EFFECT, None),
    ):
        sheet.column(f"{column}{_TOP}", (Formula(formula.format(row)) for row in _rows()), look, name=name)


def _effect(column: str, limits: str, row: int) -> Formula:
    between = f"(1-$H{row})*INDEX({limits},$G{row})+$H{row}*INDEX({limits},$G{row}+1)"
    return Formula(f'IF({column}$8,{between},"")')


def _gain(column: str, effect_column: str, row: int) -> Formula:
    effect, baseline = f"{effect_column}{row}", f"$E{row}"
    # EXP overflows in the far tails of a few small studies.
    risk = f"IFERROR({decision.risk(effect, baseline)},SIGN({effect}))"
    return Formula(f'IF({column}$8,benefit_sign*IF(is_binary,MAX(0,MIN(1,{risk}))-{baseline},{effect}),"")')

"""Showing that a point is a maximum: moving any one parameter must not raise the log-likelihood."""

import math
from collections.abc import Mapping, Sequence

from pubbias_core.copas.search import REPORT_BOUND
from pubbias_core.direction import DIRECTIONS
from pubbias_core.studies import Studies
from xl_addin.audit.analyses import Analysis
from xl_addin.audit.blocks import DIFFERENCE, FINE_FIGURE, GIVEN, LABEL, REMARK, Block, Quantity, StepColumn
from xl_addin.xlsx.writing import Formula

NUDGE, LOGLIK_TOLERANCE = "audit_nudge", "audit_loglik_tolerance"
REPORTED_RHO = round(math.tanh(REPORT_BOUND), 12)
PARAMETER_STYLES = LABEL, GIVEN, GIVEN, GIVEN, LABEL, REMARK
UNIT = "MIN({all_s})"
# Each parameter's symbol, and its value after a nudge in the direction ±.
NUDGES = {
    "theta": ("θ", f"{{theta}}±{NUDGE}*{{spread}}"),
    "tau": ("τ", f"MAX(0,{{tau}}±{NUDGE}*({{tau}}+{UNIT}))"),
    "rho": ("ρ", f"MEDIAN({{rho_min}},{{rho}}±{NUDGE}*(1-{{rho}}^2),{{rho_max}})"),
}

_ON_BOUND = "On its bound: it cannot move this way"
# Up to this many standard errors from 0, summed over the studies, effects keep the digits that 1e-9 needs.
_FULL_PRECISION = 1e5


def rho_sides(analysis: Analysis) -> tuple[int, int]:
    """Return the signs of the lower and the upper bound on ρ. A fit with no selection has no side."""
    if analysis.options["direction"] is None:
        return 0, 0
    side = DIRECTIONS[analysis.options["direction"]]
    return -(side <= 0), int(side >= 0)


def add_estimates(block: Block, analysis: Analysis) -> None:
    """Add the rows of θ, τ and ρ, with their bounds."""
    fit, styles = analysis.result, [GIVEN] * 3
    low, high = (side * REPORTED_RHO for side in rho_sides(analysis))
    cells = "θ, the adjusted effect", fit.estimate, None, None, None, "Estimated"
    block.line(cells, PARAMETER_STYLES, theta=1, estimate=1)
    block.checked(["τ", fit.tau, 0, None], "{tau}>=0", "Estimated", styles, tau=1)
    inside = "AND({rho}>={rho_min}-1E-12,{rho}<={rho_max}+1E-12)"
    remark = "Estimated" if low < high else "Held at 0, because without selection it has no effect"
    block.checked(["ρ", fit.rho, low, high], inside, remark, styles, rho=1, rho_min=2, rho_max=3)
    block.offer(estimate="{spread}", tau=UNIT, rho="1")


def add_loglik(block: Block, studies: Studies, reported: float) -> None:
    """Start the table of what follows from the point."""
    block.header("What follows from it", "Rebuilt", "Reported", "Difference", "Check")
    loglik = Quantity(
        "loglik", "Log-likelihood", "SUM({all_term})", "The sum over the table of studies below"
    )
    block.compare(loglik, reported, f"ABS({{loglik}}-C{block.row + 1})<={_tolerance(studies)}")


def add_inference(block: Block, analysis: Analysis, size: str, df: str, how: str) -> None:
    """Add the side that ρ lies on, and the threshold of the limits, from formulas for its size and df."""
    if analysis.result.unpublished:
        lean = "IF({rho_min}+{rho_max}=0,{rho},{rho_min}+{rho_max})"
        side = f'IF({lean}>0,"higher",IF({lean}<0,"lower","either"))'
        sign = "The side that ρ is held to, or else took: above 0 favours higher results"
        block.compare(Quantity("direction", "Favoured results", side, sign), analysis.output("direction"))
    # This is n ln(1 + t²/df). Excel's t functions would cut df to a whole number.
    threshold = f"-{size}*LN(BETA.INV(0.05,({df})/2,0.5))"
    block.compare(Quantity("threshold", "Twice the drop at a 95% limit", threshold, how), None)


def add_nudges(
    block: Block, studies: Studies, likelihood: Sequence[StepColumn], nudges: Mapping[str, tuple[str, str]]
) -> list[StepColumn]:
    """Add two checks for each parameter, and return the columns that they need in the table of studies."""
    block.header("Is it a maximum?", "Nudged value", "Log-likelihood", "Change", "Check")
    columns: list[StepColumn] = []
    for parameter, (symbol, formula) in nudges.items():
        for sign, word in (("+", "up"), ("-", "down")):
            name, row = f"{parameter}_{word}", block.row + 1
            cells = Formula(formula.replace("±", sign)), Formula(f"SUM({{all_term_{name}}})")
            block.checked(
                [f"{symbol} {word}", *cells, Formula(f"C{row}-{{loglik}}")],
                f"D{row}<={_tolerance(studies)}",
                Formula(f'IF(ABS(B{row}-{{{parameter}}})<=1E-14*ABS(B{row}),"{_ON_BOUND}","")'),
                [FINE_FIGURE, FINE_FIGURE, DIFFERENCE],
                **{name: 1},
            )
            columns += _moved(likelihood, parameter, name, f"{symbol} {word}")
    return columns


def _moved(likelihood: Sequence[StepColumn], parameter: str, nudge: str, title: str) -> list[StepColumn]:
    """Return the columns that change when `parameter` takes the value named `nudge`, each renamed for it."""
    renamed, columns = {f"{{{parameter}}}": f"{{{nudge}}}"}, []
    for name, header, original in likelihood:
        formula = original
        for old, new in renamed.items():
            formula = formula.replace(old, new)
        if formula != original:
            renamed[f"{{{name}}}"] = f"{{{name}_{nudge}}}"
            columns.append(StepColumn(f"{name}_{nudge}", f"{title}: {header}", formula))
    return columns


def _tolerance(studies: Studies) -> str:
    """A file stores 16 digits, so effects very far from 0 beside their errors lose some in y − θ."""
    excess = math.ceil((abs(studies.effects) / studies.std_errors).sum() / _FULL_PRECISION)
    return LOGLIK_TOLERANCE if excess <= 1 else f"{excess}*{LOGLIK_TOLERANCE}"

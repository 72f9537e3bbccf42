"""The workbook with which a user confirms the add-in in real Excel.

Every check depends on a random number, so Excel recalculates it on opening. No result is cached in the file.
"""

from typing import NamedTuple

from xl_addin.workbooks.builders.scenarios import EXAMPLE_COUNTS
from xl_addin.xlsx.writing import Book, CalculatedBook, Formula, Sheet, style, write

FILE_NAME = "pubbias-self-test.xlsx"
NOT_RUN = "NOT RUN: press Enable Editing if Excel offers it, then Ctrl+Alt+F9."
PASSED = "PASS: the add-in works in this Excel."
FAILED = "FAIL: select a failed check's result and press Explain on the Pubbias tab."
NOT_LOADED = (
    "FAIL: Excel cannot find the add-in. Press Relink if there is a Pubbias tab, or run pubbias doctor."
)

_TWELVE_TRIALS = [(0.31, 0.1)] * 2 + [(0.55, 0.4)] * 10
_DATA_SOURCE = "Phenobarbital before preterm birth: Crowther and Henderson-Smart (2003), Cochrane CD000164."
_RESULTS_SOURCE = "Phenobarbital results: Carpenter, Rücker and Schwarzer (2009), The R Journal 1(2):31-36."


class Check(NamedTuple):
    label: str
    formula: str
    expected: float
    decimals: int
    """The result must round to the expected value."""


_TWELVE = "effects,std_errors"
_NINE = 'META_EFFECTS("OR",counts,"effect"),META_EFFECTS("OR",counts,"se")'
_COMMON = f'META_POOL({_TWELVE},"common")'
_GAMMAS = "-0.4644122265,0.2106361009"
CHECKS = (
    Check("Python answers a question that it has never seen", 'TREATED_RISK(2,"RR",draw/2)/draw', 1, 9),
    Check("Twelve trials: common effect", _COMMON, 0.36714, 5),
    Check(
        "Twelve trials: cost per responder", f'COST_PER_RESPONDER({_COMMON},"logOR",0.3,1200)', 14595.78, 2
    ),
    Check("Twelve trials: moment approximation", f"COPAS_MOMENT({_TWELVE},0.35,0.95)", 0.30368, 5),
    Check("Twelve trials: Copas estimate", f"COPAS_ADJ({_TWELVE},0.35,0.95)", 0.30503, 5),
    Check("Twelve trials: unpublished studies", f"COPAS_M({_TWELVE},0.35,0.95)", 18.677, 3),
    Check("Phenobarbital: random-effects odds ratio", f'EXP(META_POOL({_NINE},"DL"))', 0.49, 2),
    Check("Phenobarbital: Harbord's test", "HARBORD_P(counts)", 0.011, 3),
    Check("Phenobarbital: Copas odds ratio", f"EXP(COPAS_GAMMA({_NINE},{_GAMMAS}))", 0.83, 2),
    Check("Whole columns with headers are read", 'META_POOL(Data!A:A,Data!B:B,"common")', 0.36714, 5),
    Check("A skipped argument takes its default", f'META_POOL({_TWELVE},,"k")', 12, 0),
    Check("An array comes back", 'SUM(TREATED_RISK({1,2},"RR",{0.1;0.2}))', 0.9, 9),
    Check("Text comes back", '--(COST_PER_RESPONDER(2,"OR",0.3,-1,,"verdict")="Dominant")', 1, 0),
    Check("A risk above 1 is #NUM! (error type 6)", 'ERROR.TYPE(TREATED_RISK(2,"OR",1.5))', 6, 0),
    Check("#DIV/0! in an input is handed on (error type 2)", 'ERROR.TYPE(TREATED_RISK(1/0,"OR",0.3))', 2, 0),
)
_FIRST_ROW = 7
_LAST_ROW = _FIRST_ROW + len(CHECKS) - 1


class _NotRun(CalculatedBook):
    """What the formulas show until Excel calculates them."""

    def __init__(self) -> None:
        pass

    def at(self, sheet: str, position: tuple[int, int]) -> str:
        return NOT_RUN if position == (1, 0) else "not run"


def self_test_workbook() -> bytes:
    """Return the workbook."""
    book = Book("pubbias self-test")
    sheet = book.sheet("Self-test", widths=[50, 17, 17, 17], one_page=True)
    _put_verdict(sheet)
    _put_checks(sheet)
    _put_data(book.sheet("Data", widths=[15] * 9, one_page=True))
    return write(book, live=True, values=_NotRun())


def _put_verdict(sheet: Sheet) -> None:
    verdicts = f"D{_FIRST_ROW}:D{_LAST_ROW}"
    verdict = (
        f'IF(COUNTIF({verdicts},"PASS")={len(CHECKS)},"{PASSED}",'
        f'IF(IFERROR(ERROR.TYPE(C{_FIRST_ROW}),0)=5,"{NOT_LOADED}","{FAILED}"))'
    )
    sheet.heading("pubbias self-test")
    sheet.paragraph("A2:D2", Formula(verdict), style.CAUTION | style.BOLD | {"font_size": 12}, lines=2)
    sheet.row("A3", ["Checked at", Formula("NOW()")], [style.TEXT, style.number("yyyy-mm-dd hh:mm")])
    sheet.row(
        "A4", ["Version of pubbias", Formula("IF(draw>0,PUBBIAS_VERSION())")], [style.TEXT, style.RIGHT]
    )
    for cells, first in (("A2:D2", "$A$2"), (verdicts, f"D{_FIRST_ROW}")):
        sheet.highlight(cells, f'LEFT({first},4)="PASS"', style.GOOD)
        sheet.highlight(cells, f'LEFT({first},4)="FAIL"', style.ALARM)


def _put_checks(sheet: Sheet) -> None:
    headings = [style.HEADER | style.LEFT, *[style.HEADER | style.RIGHT] * 3]
    sheet.row(f"A{_FIRST_ROW - 1}", ["Check", "Expected", "Result", "Verdict"], headings)
    for row, check in enumerate(CHECKS, _FIRST_ROW):
        digits = style.RULED | (style.decimals(min(check.decimals, 5)) if check.decimals else style.WHOLE)
        verdict = f'IF(IFERROR(ABS(C{row}-B{row})<=0.5/10^{check.decimals},FALSE),"PASS","FAIL")'
        sheet.row(
            f"A{row}",
            [check.label, check.expected, Formula(f"{check.formula}+0*draw"), Formula(verdict)],
            [style.RULED, digits, digits, digits],
        )
    sheet.put(f"A{_LAST_ROW + 2}", _RESULTS_SOURCE, style.NOTE)


def _put_data(sheet: Sheet) -> None:
    heading = style.HEADER | style.RIGHT
    sheet.row("A1", ["Log odds ratio", "Standard error"], heading)
    sheet.row("D1", ["Events, treated", "Patients, treated", "Events, control", "Patients, control"], heading)
    for column, studies in ((0, _TWELVE_TRIALS), (3, EXAMPLE_COUNTS)):
        for row, study in enumerate(studies, 1):
            sheet.row((row, column), study)
    for name, cells in {"effects": "A2:A13", "std_errors": "B2:B13", "counts": "D2:G10"}.items():
        sheet.define(name, cells)
    sheet.put("D12", _DATA_SOURCE, style.NOTE)
    sheet.put("I1", "Random number", heading)
    sheet.put("I2", Formula("0.1+0.8*RAND()"), style.EFFECT, name="draw")

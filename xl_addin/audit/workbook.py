"""Assembling the audit sheets, and the summary that leads them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xl_addin.audit import (
    average,
    calls as call_sheets,
    copas,
    influence,
    inputs,
    least_squares,
    nudges,
    registry,
    stress,
)
from xl_addin.audit.analyses import AVERAGE, COPAS, INFLUENCE, STRESS, Analysis
from xl_addin.audit.blocks import (
    CHECK,
    LABEL,
    LEFT_HEADER,
    OK,
    REMARK,
    TOLERANCE,
    Block,
    colour_checks,
    make_room,
    show_extremes,
    verdict,
)
from xl_addin.audit.findings import Findings
from xl_addin.audit.limits import (
    MAX_FIT_ROWS,
    MAX_FITS,
    MAX_INFLUENCE_STUDIES,
    MAX_OTHER_ROWS,
    MAX_OTHERS,
    chosen_fits,
    chosen_others,
)
from xl_addin.audit.methods import METHODS
from xl_addin.audit.names import describe, listed, places
from xl_addin.audit.solver import add_solver
from xl_addin.cells.values import CellError
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.writing import Book, Content, Formula, Sheet, style

_WIDTHS = 27, *[13.5] * 40
_CONTENTS = {
    "Audit calls": "Every call, with its original formula, inputs, result, notes and version.",
    "Audit values": "Each recorded value beside the one rebuilt here.",
    "Audit inputs": "The studies and other ranges. Change a study, and its checks fail.",
    "Audit pooling": "Pooling, Egger's test, PET-PEESE and the moment approximation, from sums.",
    "Audit stress": "The stress tests and their tipping points, from sums.",
    "Audit influence": "The estimate without each study, and any study that drives it.",
    "Audit average": "The Copas average over scenarios: its priors and bounds. It is not rebuilt.",
    "Audit Copas": "The log-likelihood and M, study by study, and nudges that show a maximum.",
    "Audit registry": "The same for the Copas model with a registry of trials.",
    "Audit Solver": "The Copas likelihood, set up for Excel's Solver.",
}
_SETTINGS = (
    (
        TOLERANCE,
        "Tolerance",
        1e-6,
        "Relative to the number's size plus its natural scale, such as a standard error.",
    ),
    (nudges.LOGLIK_TOLERANCE, "Log-likelihood", 1e-9, "The absolute tolerance on log-likelihoods."),
    (nudges.NUDGE, "Nudge", 1e-3, "The size of a nudge, relative to the parameter's scale."),
)


class _Topic(NamedTuple):
    sheet: str
    title: str
    block: str
    introduction: Sequence[str]
    edge: str
    """The last column that is printed."""


_POOLING = _Topic(
    "Audit pooling", "Pooling and regressions, rebuilt", "Analysis", least_squares.INTRODUCTION, "I"
)
_STRESS = _Topic("Audit stress", "Stress tests, rebuilt", "Stress test", stress.INTRODUCTION, "J")
_INFLUENCE = _Topic("Audit influence", "Single studies, rebuilt", "Influence", influence.INTRODUCTION, "M")
_AVERAGE = _Topic("Audit average", "Copas averages, checked in part", "Average", average.INTRODUCTION, "J")
_COPAS = _Topic("Audit Copas", "Copas fits, rebuilt", "Copas fit", copas.INTRODUCTION, "M")
_REGISTRY = _Topic("Audit registry", "Registry fits, rebuilt", "Registry fit", registry.INTRODUCTION, "K")


@dataclass(frozen=True)
class _Audit:
    findings: Findings
    blocks: Mapping[Analysis, Block]
    data: inputs.InputSheet
    calls: call_sheets.CallSheets


def add_sheets(book: Book, findings: Findings, source_name: str) -> None:
    """Append the audit sheets to a workbook."""
    first = len(book.sheets)
    summary = book.sheet("Audit", widths=[16, 11, 46, 36, 9], landscape=False)
    listing = {"freeze": f"C{call_sheets.HEADER_ROW + 1}", "header_row": call_sheets.HEADER_ROW}
    calls = book.sheet("Audit calls", widths=call_sheets.CALL_WIDTHS, **listing)
    values = book.sheet("Audit values", widths=call_sheets.VALUE_WIDTHS, landscape=False, **listing)
    data = inputs.InputSheet(book.sheet("Audit inputs", widths=[18, 24, *_WIDTHS[1:]]), findings.study_sets)

    chosen = {
        topic: chosen_others(_on(topic, findings)) for topic in (_POOLING, _STRESS, _INFLUENCE, _AVERAGE)
    }
    chosen |= {_COPAS: chosen_fits(findings), _REGISTRY: chosen_fits(findings, "COPAS_REGISTRY")}
    _list_studies(findings, data, [analysis for analyses in chosen.values() for analysis in analyses])
    blocks: dict[Analysis, Block] = {}
    for topic, analyses in chosen.items():
        blocks |= _add_blocks(book, topic, analyses, findings, data)
    if fits := {fit: blocks[fit] for fit in chosen[_COPAS]}:
        add_solver(book, book.sheet("Audit Solver", widths=_WIDTHS[:13]), fits, data.studies)
    audit = _Audit(findings, blocks, data, call_sheets.CallSheets(calls, values, findings, data))
    audit.calls.fill(audit.blocks)
    _add_summary(summary, audit, source_name, [sheet.name for sheet in book.sheets[first + 1 :]])
    for sheet in book.sheets[first:]:
        sheet.tab = style.TEAL


def _on(topic: _Topic, findings: Findings) -> list[Analysis]:
    """Without selection, the moment approximation has no regression to rebuild."""
    functions = (name for name, method in METHODS.items() if method.rebuild and method.sheet == topic.sheet)
    return [
        one for one in findings.of(*functions) if one.function != "COPAS_MOMENT" or one.result.unpublished
    ]


def _list_studies(findings: Findings, data: inputs.InputSheet, rebuilt: Sequence[Analysis]) -> None:
    needed = {analysis.studies for analysis in rebuilt}
    for studies in findings.study_sets:
        data.add_studies(studies, findings.source(studies), needed=studies in needed)


def _add_blocks(
    book: Book, topic: _Topic, analyses: Sequence[Analysis], findings: Findings, data: inputs.InputSheet
) -> dict[Analysis, Block]:
    if not analyses:
        return {}
    sheet, row, edge = book.sheet(topic.sheet, widths=_WIDTHS, landscape=topic.edge > "I"), 3, topic.edge
    sheet.heading(topic.title, "Blue numbers come from pubbias. Black ones are formulas.")
    for paragraph in topic.introduction:
        row += 1
        sheet.paragraph(f"A{row}:{edge}{row}", paragraph)
    blocks = {}
    for number, analysis in enumerate(analyses, 1):
        studies = data.studies[analysis.studies]
        blocks[analysis] = block = Block(sheet, row + 1, f"{topic.block} {number}", edge)
        block.title(f"{block.name}: {describe(analysis)}, on {studies.name}")
        automatic = "This is the automatic choice. " if analysis in findings.automatic else ""
        block.remark(f"Used at {places(findings.calls, analysis.calls)}. {automatic}{_notes(analysis)}")
        rebuild = METHODS[analysis.function].rebuild
        assert rebuild is not None
        rebuild(block, analysis, studies)
        block.finish()
        row = block.row
    sheet.page_breaks = [block.top for block in blocks.values()][1:]
    sheet.print_area = f"A1:{edge}{row}"
    colour_checks(sheet, "E", row)
    show_extremes(sheet, "B1", f"BZ{row}")
    return blocks


def _notes(analysis: Analysis) -> str:
    notes = analysis.output("notes")
    return notes.message if isinstance(notes, CellError) else notes


def _add_summary(sheet: Sheet, audit: _Audit, source_name: str, others: Sequence[str]) -> None:
    calls = audit.findings.calls
    versions = listed(call.version for call in calls)
    origin = f"{len(calls):,} call{'' if len(calls) == 1 else 's'} of pubbias {versions}".strip()
    sheet.heading(
        f"Audit of {source_name}",
        f"{origin}. These sheets use Excel's own formulas only: no add-in, no macro.",
    )
    row = _section(sheet, 5, "What is not checked here")
    for row, paragraph in enumerate(_omissions(audit), row + 1):  # noqa: B020
        sheet.paragraph(f"A{row}:E{row}", paragraph)

    row = _section(sheet, row + 1, "Sheets")
    for name in others:
        row += 1
        sheet.link(f"A{row}", name)
        sheet.put(f"B{row}", _CONTENTS[name])

    row = _section(sheet, row + 1, "Settings")
    for name, label, value, remark in _SETTINGS:
        row += 1
        sheet.row(
            f"A{row}", [label, value, remark], [style.TEXT, style.INPUT | style.number("0E+00"), REMARK]
        )
        sheet.define(name, f"B{row}")
    _add_checks(sheet, _section(sheet, row + 1, "Checks"), audit)


def _add_checks(sheet: Sheet, row: int, audit: _Audit) -> None:
    rows: list[tuple[str, list[Content]]] = []
    if audit.calls.checked:
        what = f"{audit.calls.checked - audit.calls.copies:,} recorded values against the rebuilt ones"
        if audit.calls.copies:
            what += f", and {audit.calls.copies:,} of an average against pubbias's own"
        rows.append(("internal:'Audit values'!A1", ["Values", None, what, None, audit.calls.all_pass()]))
    for analysis, block in audit.blocks.items():
        about = (
            audit.data.names[analysis.studies],
            describe(analysis) if block.rebuilds else f"Only the priors and bounds of: {describe(analysis)}",
            places(audit.findings.calls, analysis.calls),
        )
        rows.append((block.link, [block.name, *about, Formula(block.outside("{verdict}"))]))
    if not rows:
        sheet.put("A4:E4", "None of these calls is of a kind that is rebuilt here.", style.RESULT)
        sheet.put(f"A{row + 1}", "None.")
        return
    sheet.row(
        (row, 0), ["Go to", "Data", "What is rebuilt", "Used at", "Check"], [*[LEFT_HEADER] * 4, style.HEADER]
    )
    words = LABEL | style.WRAP
    for position, (link, cells) in enumerate(rows, row + 1):
        sheet.row((position, 0), cells, [LABEL | style.LINK, LABEL, words, words, CHECK])
        sheet.links[position, 0] = link
        make_room(sheet, position)
    passed = f'COUNTIF(E{row + 2}:E{row + 1 + len(rows)},"{OK}")'
    failed = f'({len(rows)}-{passed})&" of the {len(rows)} checks below failed."'
    agrees = "Everything that is rebuilt here agrees with pubbias."
    if audit.findings.of(AVERAGE):
        agrees += " The Copas average is not rebuilt."
    sheet.put("A4:D4", Formula(f'IF(E4="{OK}","{agrees}",{failed})'), style.RESULT)
    sheet.put("E4", verdict(f"{passed}={len(rows)}"), style.RESULT | style.CENTRE, name="audit_verdict")
    sheet.heights[4] = 24
    colour_checks(sheet, "E", row + 1 + len(rows))


def _section(sheet: Sheet, row: int, title: str) -> int:
    """Add a heading under `row`, which stays blank, and return the heading's row."""
    sheet.section(f"A{row + 1}:E{row + 1}", title)
    return row + 1


def _omissions(audit: _Audit) -> Iterator[str]:
    findings = audit.findings
    yield (
        "The checks show that the numbers follow from the studies as listed. They cannot show that the "
        "studies were extracted rightly, or that a degree of selection is plausible: adjusted effects are "
        "scenarios."
    )
    if averages := findings.of(AVERAGE):
        where = places(findings.calls, (call for analysis in averages for call in analysis.calls))
        yield (
            f"The Copas average over scenarios, at {where}, is an integral that these formulas cannot redo. "
            "They check its priors and bounds, and that the recorded values are pubbias's. The R script that "
            "'pubbias freeze' writes computes it afresh."
        )
    if fits := findings.of(COPAS):
        yield (
            "A Copas fit's limits, standard error and p-values each need further maximisations, and so "
            "does the search that picks an automatic or a tipping scenario. They are not rebuilt. Audit "
            "Solver can test a limit, and the R script tests the limits and p-values."
        )
    for analyses, what, count, rows in (
        (fits, "Copas fits", MAX_FITS, MAX_FIT_ROWS),
        (findings.of("COPAS_REGISTRY"), "registry fits", MAX_FITS, MAX_FIT_ROWS),
        (averages, "Copas averages", MAX_OTHERS, MAX_OTHER_ROWS),
        (findings.of(*STRESS), "stress tests", MAX_OTHERS, MAX_OTHER_ROWS),
        (
            findings.of(INFLUENCE),
            f"influence analyses (up to {MAX_INFLUENCE_STUDIES} studies each)",
            MAX_OTHERS,
            MAX_OTHER_ROWS,
        ),
        (_on(_POOLING, findings), "poolings and regressions", MAX_OTHERS, MAX_OTHER_ROWS),
    ):
        if missing := [analysis for analysis in analyses if analysis not in audit.blocks]:
            where = places(findings.calls, (call for analysis in missing for call in analysis.calls))
            yield (
                f"{len(missing):,} of the {len(analyses):,} {what} are left out, from {where}. The limit "
                f"is {count} of them, with {rows:,} rows of studies in all, and one without estimates "
                "cannot be rebuilt. Calls that ask for few go first; a larger table or grid is sampled "
                "evenly."
            )
    if audit.calls.unchecked:
        functions = listed(
            (findings.calls[index].function for index in audit.calls.unchecked), len(FUNCTIONS)
        )
        yield (
            f"No value is rebuilt for {len(audit.calls.unchecked):,} of the calls, marked on Audit calls. "
            f"They use {functions}."
        )
    if audit.calls.left_out:
        yield (
            f"{audit.calls.left_out:,} values are not compared, past the limit of {call_sheets.MAX_VALUES:,}."
        )
    if audit.data.cut:
        yield (
            f"Audit inputs lists up to {inputs.MAX_RANGE_CELLS:,} cells of a range, and "
            f"{inputs.MAX_CELLS:,} in all. Not listed in full: {listed(audit.data.cut)}."
        )

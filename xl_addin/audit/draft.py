"""Draft methods and results paragraphs for PRISMA 2020 items 14 and 21.

They state what was done and found. Every judgement is a marked blank.
"""

import re
from collections.abc import Iterator, Sequence

from pubbias_core.counts import Counts
from pubbias_core.studies import Studies
from xl_addin.audit.analyses import AVERAGE, COPAS, INFLUENCE, Analysis
from xl_addin.audit.draft_methods import POOLING, methods
from xl_addin.audit.draft_tipping import influence_sentences, path_paragraph, stress_paragraphs
from xl_addin.audit.findings import Findings
from xl_addin.audit.limits import MAX_OTHER_ROWS, MAX_OTHERS, within_limit
from xl_addin.audit.methods import ADJUSTMENTS, TESTS
from xl_addin.audit.names import describe, listed, method_name, places, side_taken
from xl_addin.audit.references import cited_in
from xl_addin.audit.scales import known_measures, measure_name, same_trials
from xl_addin.audit.wording import EffectScale, blank, p_value, percent, quoted
from xl_addin.cells.values import CellError

_MAX_SCENARIOS = 20
_NUMBER = re.compile(r"-?\d[\d.e+-]*")


def draft_text(findings: Findings, source_name: str) -> str:
    """Return the draft, as plain text that is also Markdown."""
    analyses = _described(findings)
    groups: dict[Studies | Counts, list[Analysis]] = {}
    for analysis in analyses:
        data = analysis.data
        if isinstance(data, Counts):
            data = same_trials(findings, data, analysis.options["measure"])
        groups.setdefault(data, []).append(analysis)
    measures = known_measures(findings)
    paragraphs = [
        f"# Draft text on reporting bias, from {quoted(source_name)}",
        "A draft for items 14 and 21 of PRISMA 2020 (Page et al. 2021). Fill in or delete each blank in "
        "double square brackets: they are the judgements that only the author can make. Check the "
        "references against their sources.",
        "## Methods: reporting bias assessment (item 14)",
        *methods(findings, analyses),
        "## Results: reporting biases (item 21)",
    ]
    for tipping in findings.tippings:
        groups.setdefault(tipping.studies, [])
    for data, group in groups.items():
        paragraphs += _results(findings, data, group, EffectScale(measures.get(data)))
    paragraphs += _omissions(findings, analyses)
    text = "\n\n".join(filter(None, paragraphs))
    return (
        "\n\n".join([text, "## References", "\n".join(f"- {reference}" for reference in cited_in(text))])
        + "\n"
    )


def _described(findings: Findings) -> list[Analysis]:
    """A grid is a picture, not a list of scenarios, so its fits are left out."""
    fits = [
        analysis
        for analysis in findings.analyses
        if analysis.function == COPAS
        and any(findings.calls[i].function != "COPAS_GRID" for i in analysis.calls)
    ]
    others = [analysis for analysis in findings.analyses if analysis.function != COPAS]
    count = _MAX_SCENARIOS * min(len({fit.data for fit in fits}), 10)
    return within_limit(others, MAX_OTHERS, MAX_OTHER_ROWS) + within_limit(fits, count, 10 * MAX_OTHER_ROWS)


def _results(
    findings: Findings, data: Studies | Counts, group: Sequence[Analysis], scale: EffectScale
) -> Iterator[str]:
    own = (index for index, studies in findings.studies_of.items() if studies is data)
    where = places(findings.calls, sorted({*own, *(call for analysis in group for call in analysis.calls)}))
    yield f"### {blank('name the comparison and outcome')}"
    yield blank(f"for your information, these numbers are from the calls at {quoted(where)}")
    unknown = blank("name the effect measure; ratios are given here as logarithms")
    sentences = [f"The analysis included {len(data):,} stud{'y' if len(data) == 1 else 'ies'}."]
    if isinstance(data, Studies):
        sentences.append(f"Effects are {scale.measure}s." if scale.measure else unknown)
    yield " ".join([*sentences, *filter(None, (_finding(analysis, scale) for analysis in group))])

    def of(*functions: str) -> list[Analysis]:
        return [analysis for analysis in group if analysis.function in functions]

    yield from stress_paragraphs(of("STRESS_TIPPING"), scale)
    fits = sorted(of(COPAS), key=lambda fit: -fit.result.p_small)
    if adjusted := [*of("STRESS_ADJ"), *of(AVERAGE), *fits, *of(*ADJUSTMENTS)]:
        averages = (_average(average, scale) for average in of(AVERAGE))
        yield " ".join([*averages, *_scenario_sentences(findings, fits, scale)])
        yield "\n".join(_table(findings, adjusted, scale))
    paths = [tipping for tipping in findings.tippings if tipping.studies is data]
    yield from (path_paragraph(tipping, scale) for tipping in paths)
    if (fits or paths) and not of("STRESS_TIPPING"):
        yield blank(
            "the Copas scenarios remove only the asymmetry that the funnel plot shows. Also give the number "
            "of unpublished trials that would change the conclusion, from STRESS_TIPPING or a report"
        )
    yield blank(
        "judge the risk of bias due to missing results in this synthesis, with reasons. Say which "
        "scenarios are plausible, what else could explain any asymmetry, and whether the decision would "
        "change"
    )
    yield "\n".join(_cautions(group))


def _finding(analysis: Analysis, scale: EffectScale) -> str:
    if analysis.function == "META_POOL":
        i2 = analysis.output("I2")
        spread = "" if isinstance(i2, CellError) else f", with I² = {i2:.0f}%"
        return (
            f"Under {POOLING[analysis.options['method']]}, the unadjusted effect was "
            f"{scale.effect(analysis)}{spread}."
        )
    if analysis.function == "META_MH":
        # Its own measure, since one table of counts can be pooled on several scales.
        own = EffectScale(measure_name(analysis.options["measure"]))
        return f"The Mantel-Haenszel {own.measure} was {own.effect(analysis)}."
    if analysis.function == INFLUENCE:
        return influence_sentences(analysis, scale)
    if analysis.function == "LFK_INDEX":
        return f"The LFK index was {analysis.output('index'):.2f}."
    if analysis.function in TESTS:
        p = p_value(analysis.output("p"))
        return f"{method_name(analysis)} gave p {p if p.startswith('<') else f'= {p}'}."
    return ""


def _average(analysis: Analysis, scale: EffectScale) -> str:
    return (
        f"Averaged over Copas scenarios in which the least precise study's chance of publication is "
        f"{_chance(analysis, 'p_small')}, with {side_taken(analysis)}, the {scale.name} would be "
        f"{scale.effect(analysis)}."
    )


def _scenario_sentences(findings: Findings, fits: Sequence[Analysis], scale: EffectScale) -> Iterator[str]:
    for fit in (fit for fit in fits if fit in findings.automatic):
        if fit.result.unpublished == 0:
            yield (
                "By the automatic choice, no selection was needed to explain the funnel plot (p > 0.1), "
                "which does not rule out bias."
            )
        else:
            yield (
                "In the least selection that explained the asymmetry, the least precise study's chance of "
                f"publication was {percent(fit.result.p_small)}, an expected "
                f"{fit.result.unpublished:,.1f} studies were unpublished, and the effect would be "
                f"{scale.effect(fit)}."
            )
    estimates = [value for fit in fits if isinstance(value := fit.output("estimate"), float)]
    if len(estimates) > 1:
        yield (
            f"Across the {len(estimates)} single Copas scenarios in the table, the effect ranged from "
            f"{scale.number(min(estimates))} to {scale.number(max(estimates))}."
        )
    if at_random := sum(map(_at_random, fits)):
        yield (
            f"In {at_random} of the single scenarios the fitted correlation was 0, so unpublished studies "
            "are missing at random and cannot move the estimate. That does not rule out bias."
        )
    yield "The table shows what the effect would be under each assumption."


def _table(findings: Findings, analyses: Sequence[Analysis], scale: EffectScale) -> Iterator[str]:
    yield (
        "| Scenario | Chance of publication: least, most precise study | Unpublished studies | Effect | "
        "Residual asymmetry, p |"
    )
    yield "|---|---|---|---|---|"
    for analysis in analyses:
        name, chances, residual = describe(analysis, scale.number), "", ""
        if analysis.function in (COPAS, AVERAGE):
            automatic = "automatic choice" if analysis in findings.automatic else ""
            name = ", ".join(filter(None, (method_name(analysis), automatic, side_taken(analysis))))
            chances = ", ".join(_chance(analysis, which) for which in ("p_small", "p_large"))
        if analysis.function == COPAS:
            residual = p_value(analysis.output("p_residual"))
        effect = scale.effect(analysis)
        if getattr(analysis.result, "reverses", False):
            effect += "; it overshoots, so read it as no evidence of an effect"
        yield f"| {name} | {chances} | {_unpublished(analysis)} | {effect} | {residual} |"


def _chance(analysis: Analysis, name: str) -> str:
    if analysis.function == COPAS:
        return percent(analysis.output(name))
    return " to ".join(dict.fromkeys(percent(analysis.options[f"{name}_{end}"]) for end in ("min", "max")))


def _unpublished(analysis: Analysis) -> str:
    if not analysis.has_output("unpublished") or isinstance(
        count := analysis.output("unpublished"), CellError
    ):
        return ""
    remark = (
        " (median)" if analysis.function == AVERAGE else ", missing at random" if _at_random(analysis) else ""
    )
    return f"{count:,.1f}".removesuffix(".0") + remark


def _at_random(analysis: Analysis) -> bool:
    return analysis.function == COPAS and analysis.result.unpublished > 0 and analysis.output("rho") == 0


def _cautions(group: Sequence[Analysis]) -> Iterator[str]:
    """Yield each kind of caution once: notes that differ only in their numbers are one kind."""
    kinds: dict[str, list[tuple[str, Analysis]]] = {}
    for analysis in group:
        # These two have their own sentences, which a note would only repeat.
        if analysis.function in (INFLUENCE, "STRESS_TIPPING"):
            continue
        if not isinstance(analysis.output("notes"), CellError):
            for note in analysis.result.notes:
                kinds.setdefault(_NUMBER.sub("", note), []).append((note, analysis))
    if kinds:
        yield (
            blank("report those of these cautions that matter; their numbers are on the analysis scale")
            + "\n"
        )
    for (note, analysis), *others in kinds.values():
        yield f"- {note} ({describe(analysis)}{f'; likewise in {len(others)} more' if others else ''})"


def _omissions(findings: Findings, analyses: Sequence[Analysis]) -> Iterator[str]:
    if left_out := len(findings.analyses) - len(analyses):
        yield blank(
            f"{left_out:,} further scenarios or analyses, from grids or long tables, are not described here"
        )
    others = [
        f"{call.function} at {quoted(call.place)}"
        for call in findings.untraced()
        if call.function not in ("META_EFFECTS", "COPAS_TIPPING")
    ]
    if others:
        yield blank(
            "describe these calls yourself, since they gave no answer or have no draft text: "
            f"{listed(others, 12)}"
        )

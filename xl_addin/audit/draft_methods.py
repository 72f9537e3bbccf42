"""The draft's methods paragraphs, for PRISMA 2020 item 14."""

from collections.abc import Iterator, Sequence

from pubbias_core.direction import EITHER
from xl_addin.audit.analyses import AVERAGE, COPAS, INFLUENCE, STRESS, Analysis
from xl_addin.audit.findings import Findings
from xl_addin.audit.methods import ADJUSTMENTS, TESTS
from xl_addin.audit.names import listed
from xl_addin.audit.wording import blank

POOLING = {
    "common": "a common-effect model",
    "REML": "a random-effects model (restricted maximum likelihood)",
    "DL": "a random-effects model (DerSimonian-Laird)",
    "ML": "a random-effects model (maximum likelihood)",
    "PM": "a random-effects model (Paule-Mandel)",
}


def methods(findings: Findings, analyses: Sequence[Analysis]) -> Iterator[str]:
    """Yield a paragraph for each kind of method that the calls use."""
    used = {analysis.function for analysis in findings.analyses} | ({COPAS} if findings.tippings else set())
    models = [POOLING[one.options["method"]] for one in analyses if one.function == "META_POOL"]
    sentences = [
        blank(
            "say how you looked for missing results (trial registers, regulatory documents, protocols, "
            "contact with investigators), who assessed the risk of bias from them, and whether the "
            "analyses below were planned"
        )
    ]
    if models:
        sentences.append(f"Studies were pooled by inverse variance, with {listed(models)}.")
    if "META_MH" in used:
        sentences.append("Counts were pooled by the Mantel-Haenszel method.")
    if tests := [words for function, words in TESTS.items() if function in used]:
        sentences.append(f"We examined small-study effects with {listed(tests)}.")
    if INFLUENCE in used:
        sentences.append(
            "We left out one study at a time, to find any outlier or study that drives the result."
        )
    yield " ".join(sentences)
    yield " ".join(_stress(findings))
    if used & {COPAS, AVERAGE}:
        yield " ".join(_copas(findings, used))
    adjustments = [words for function, words in ADJUSTMENTS.items() if function in used]
    reads_funnel = adjustments or used & {COPAS, AVERAGE}
    sentences = []
    if adjustments:
        sentences.append(f"As sensitivity analyses we used {listed(adjustments, len(ADJUSTMENTS))}.")
    sentences += _sides(findings)
    if reads_funnel or used & set(STRESS):
        sentences.append(
            "Adjusted effects are scenarios under assumptions that the data cannot confirm, not corrected "
            "estimates."
        )
    if reads_funnel or tests:
        sentences.append(
            "Funnel plot asymmetry can have causes other than selective publication, among them "
            "heterogeneity, poorer methods in small studies, and chance (Sterne et al. 2011)."
        )
    yield " ".join([*sentences, f"Analyses used pubbias {listed(call.version for call in findings.calls)}."])


def _stress(findings: Findings) -> Iterator[str]:
    assumed = {analysis.options["assume"] for analysis in findings.of(*STRESS)}
    if assumed:
        yield (
            "In stress tests that do not rely on the funnel plot, we added unpublished trials to the "
            "random-effects model, with the heterogeneity held at its restricted maximum likelihood estimate."
        )
    if "trials" in assumed:
        yield (
            "Assumed trials each had a stated effect and standard error; a trial of typical size has the "
            "median standard error of the published ones."
        )
    if "bound" in assumed:
        yield (
            "For the bound on the bias (Copas and Jackson 2004), the unpublished trials were the least "
            "favourable results of trials like the published ones. It is a worst case only under that "
            "assumption: trials with no effect can be worse."
        )
    if findings.of("STRESS_TIPPING"):
        yield "We solved for the number of trials at which the effect reached a threshold."


def _copas(findings: Findings, used: set[str]) -> Iterator[str]:
    yield (
        "We explored selective publication with the Copas selection model (Copas and Shi 2000; Copas and "
        "Shi 2001), in which a study's chance of publication rises with its precision and may be "
        "correlated with its result. A scenario fixes the chances that the least and the most precise "
        "study is published."
    )
    if AVERAGE in used:
        yield (
            "We averaged over scenarios in a Bayesian model (after Mavridis et al. 2013), with the two "
            "chances uniform over the ranges in the table, and the first never above the second. The mean "
            "effect had a flat prior, the correlation a uniform one on the side assumed, and the "
            "between-study standard deviation a half-normal one with scale 2√(τ² + s²), from the restricted "
            "maximum likelihood estimate of τ² and the median standard error s. We report posterior medians "
            "and equal-tailed credible intervals, computed by quadrature."
        )
    if any(average.options["p_small_min"] < 1 for average in findings.of(AVERAGE)):
        yield "That assumes some selection, so it moves the estimate even if the funnel plot is symmetric."
    if COPAS in used:
        yield (
            "In a single scenario, the mean effect, the heterogeneity and the correlation were estimated by "
            "maximum likelihood: the highest maximum with the correlation within ±0.99, followed to the "
            "nearest maximum within ±0.9999. Intervals are from the profile likelihood, with a threshold "
            "raised for small samples: n ln(1 + t²/(n − 1)), where n = 1.5√k for k studies and t has n − 1 "
            "degrees of freedom. Residual asymmetry was assessed by a likelihood ratio test."
        )
    if findings.automatic:
        yield (
            "One scenario, the automatic choice, was the least selection that left no residual asymmetry at "
            "the 10% level, along a path of increasing selection adapted from Carpenter et al. 2009. Its "
            "interval does not allow for that choice."
        )
    if findings.tippings:
        yield (
            "We also sought the least selection at which the effect reached a threshold, along a path of "
            "increasing selection down to a 1% chance that the least precise study is published."
        )
    yield blank("say why these chances of publication were chosen")


def _sides(findings: Findings) -> Iterator[str]:
    directions = {analysis.options.get("direction") for analysis in findings.analyses}
    directions |= {tipping.direction for tipping in findings.tippings}
    if fixed := sorted(filter(None, directions - {EITHER})):
        yield (
            f"Where a result says so, {' or '.join(fixed)} results were assumed more likely to be published "
            f"{blank('say why, and whether those are the results that favour the new therapy')}."
        )
    if EITHER in directions:
        yield "Where the data chose that side, a model may assume that favourable trials were hidden."

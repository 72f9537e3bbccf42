"""Telling from the calls which counts and studies are the same trials, and what their effects measure."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pubbias_core.checks import Floats, fold
from pubbias_core.counts import Counts
from pubbias_core.effect_sizes import effects_from_counts
from pubbias_core.errors import PubbiasError
from pubbias_core.studies import Studies
from xl_addin.audit.findings import Findings
from xl_addin.cells.arguments import bind
from xl_addin.functions import FUNCTIONS

MEASURES = {
    "or": "odds ratio",
    "rr": "risk ratio",
    "hr": "hazard ratio",
    "rd": "risk difference",
    "md": "mean difference",
    "smd": "standardised mean difference",
}


def measure_name(word: str) -> str:
    """Return "odds ratio" for "OR" or "logOR", and so on."""
    return MEASURES[fold(word).removeprefix("log")]


def known_measures(findings: Findings) -> dict[Studies | Counts, str]:
    """Return the measure of each table of studies for which the calls state one, and only one."""
    stated: dict[Studies, set[str]] = {}
    for index, call in enumerate(findings.calls):
        if call.function not in ("BIAS_SCENARIOS", "META_EFFECTS") or not isinstance(call.result, list):
            continue
        given = bind(FUNCTIONS[call.function], call.arguments)
        effects = [row[0] for row in call.result if isinstance(row[0], float)]
        if (studies := findings.studies_of.get(index) or _with_effects(findings, effects)) is not None:
            stated.setdefault(studies, set()).add(measure_name(str(given.get("scale") or given["measure"])))
    return {studies: names.pop() for studies, names in stated.items() if len(names) == 1}


def same_trials(findings: Findings, counts: Counts, measure: str) -> Studies | Counts:
    """Return the table of studies that holds these counts' effects; failing that, the counts."""
    with suppress(PubbiasError):
        return _with_effects(findings, effects_from_counts(counts, measure).studies().effects) or counts
    return counts


def _with_effects(findings: Findings, effects: Sequence[float] | Floats) -> Studies | None:
    for studies in findings.study_sets:
        if len(studies) == len(effects) and np.allclose(studies.effects, effects, rtol=1e-9, atol=1e-14):
            return studies
    return None

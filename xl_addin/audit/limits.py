"""Which analyses are rebuilt and replayed when there are too many."""

from collections.abc import Sequence

import numpy as np

from xl_addin.audit.analyses import COPAS, INFLUENCE, Analysis
from xl_addin.audit.findings import Findings
from xl_addin.cells.values import CellError

# A row of studies takes about 40 formulas in a Copas fit, and about 6 in the other analyses.
MAX_FITS, MAX_FIT_ROWS = 50, 3_000
MAX_OTHERS, MAX_OTHER_ROWS = 100, 10_000
# Leaving each study out takes time as the square of their number.
MAX_INFLUENCE_STUDIES = 200
# R takes about a tenth of a second for each study in an average.
MAX_REPLAYED_AVERAGES, MAX_AVERAGE_ROWS = 10, 1_000


def chosen_fits(findings: Findings, function: str = COPAS) -> list[Analysis]:
    """Return the Copas fits that are within the limit and have estimates."""
    fits = within_limit(findings.of(function), MAX_FITS, MAX_FIT_ROWS)
    return [fit for fit in fits if not isinstance(fit.output("rho"), CellError)]


def chosen_others(analyses: Sequence[Analysis]) -> list[Analysis]:
    """Return those of the lighter analyses that are within the limit."""
    small = [one for one in analyses if one.function != INFLUENCE or len(one.data) <= MAX_INFLUENCE_STUDIES]
    return within_limit(small, MAX_OTHERS, MAX_OTHER_ROWS)


def within_limit(analyses: Sequence[Analysis], max_count: int, max_rows: int) -> list[Analysis]:
    """Return as many of the analyses as fit, in their order.

    Calls that ask for few go first, since they are the ones that feed a model. Of a call that does not fit
    whole, such as a grid, evenly spaced ones are taken.
    """
    by_call: dict[int, list[Analysis]] = {}
    for analysis in analyses:
        for call in analysis.calls:
            by_call.setdefault(call, []).append(analysis)
    taken: set[Analysis] = set()
    for group in sorted(by_call.values(), key=len):
        new = [analysis for analysis in group if analysis not in taken]
        size = len(group[0].data) + len(getattr(group[0].result, "unpublished_sizes", ()))
        count = min(len(new), max_count - len(taken), max_rows // size)
        taken.update(new[position] for position in np.linspace(0, len(new) - 1, count).round().astype(int))
        max_rows -= count * size
    return [analysis for analysis in analyses if analysis in taken]

"""The words by which people mark a total or a missing value, for cells, files and templates alike."""

import re

SUMS = ("total", "totals", "subtotal", "subtotals", "sub total", "sub totals", "grand total", "sum")
TOTALS = (*SUMS, "overall", "pooled", "summary", "all studies", "all trials")
AVERAGES = ("mean", "average", "median", "weighted mean", "weighted average")
MODELS = (
    *(f"{kind} model" for kind in ("RE", "FE", "CE", "EE")),
    *(f"{kind} effect{end}" for kind in ("random", "fixed", "common", "equal") for end in ("", "s")),
)
"""What a pooled row is called. "model" may follow."""

NO_VALUE = frozenset(("", "na", "n/a", "nan", "null", "."))
"""What programs write. Among p-values nothing else is left out: a dash or "NR" may mean not significant."""
_MISSING = re.compile(
    r"[-.?…]+|#?n[./ ]?[aerds]\.?|none|missing|unknown|tb[cd]|not ?"
    r"(reported|estimable|available|stated|applicable)"
)


def says_missing(text: str) -> bool:
    """Tell whether text stands for a study's missing value."""
    return (word := text.strip().lower()) in NO_VALUE or _MISSING.fullmatch(word) is not None

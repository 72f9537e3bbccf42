"""The words by which people mark a total or a missing value, for cells, files and templates alike."""

import re

TOTALS = (
    *("total", "totals", "subtotal", "subtotals", "sub-total", "sub-totals", "sub total", "sub totals"),
    *("grand total", "sum", "overall", "pooled", "summary", "all studies", "all trials"),
)
AVERAGES = ("mean", "average", "median", "weighted mean", "weighted average")
MODELS = (
    *(f"{kind} model" for kind in ("RE", "FE", "CE", "EE")),
    *(f"{kind} effect{end}" for kind in ("random", "fixed", "common", "equal") for end in ("", "s")),
)
"""What a pooled row is called. "model" may follow."""

_MISSING = re.compile(
    r"[-.?…]*|#?n[./ ]?[aerds]\.?|nan|null|none|missing|unknown|tb[cd]|not ?"
    r"(reported|estimable|available|stated|applicable)",
    re.IGNORECASE,
)


def says_missing(text: str) -> bool:
    """Tell whether text stands for a value that is missing. Among p-values, look for "ns" first."""
    return _MISSING.fullmatch(text.strip()) is not None

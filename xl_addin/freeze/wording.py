"""Counts and lists in messages."""

from collections.abc import Sequence

from xl_addin.xlsx.addresses import Area


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(items: Sequence[object], limit: int = 5) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return "; ".join(map(str, items[:limit])) + more


def some_formulas(areas: Sequence[Area], limit: int = 5) -> str:
    """Name a few formulas by their cells, and many by their sheets."""
    if len(areas) <= limit:
        return first_few(areas, limit)
    sheets = list(dict.fromkeys(area.sheet for area in areas))
    where = ", ".join(sheets) if len(sheets) <= limit else counted(len(sheets), "sheet")
    return f"{counted(len(areas), 'formula')} on {where}"


def listed(items: Sequence[str], limit: int = 20) -> str:
    distinct = list(dict.fromkeys(items))
    more = [f"and {len(distinct) - limit:,} more."] if len(distinct) > limit else []
    return "\n".join(f"- {line}" for line in distinct[:limit] + more)

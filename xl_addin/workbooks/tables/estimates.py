"""Choosing a table's estimate, and the error or limits that are its own."""

from dataclasses import replace

from xl_addin.cells.vocabulary import interpret
from xl_addin.workbooks.tables.columns import Header, TableColumn
from xl_addin.workbooks.tables.doubts import Doubt, several
from xl_addin.workbooks.tables.options import ReadOptions


def error_columns(header: Header, roles: tuple[str, ...], options: ReadOptions) -> dict[str, TableColumn]:
    """Return the estimate, which has the first role, and a column in one of the others."""
    effects = _of_one_measure(header.with_role(roles[0]), options)
    # With a ratio and its logarithm, an error goes with the logarithm.
    effect = _only([column for column in effects if column.meaning.logged or not _are_twins(effects)])
    found = [column for role in roles[1:] for column in header.with_role(role)]
    found = _closest_to(effect, found, header)
    role = str(found[0].meaning.role)
    return {roles[0]: effect, role: _own(effect, [c for c in found if c.meaning.role == role], header)}


def limit_columns(header: Header, roles: tuple[str, ...], options: ReadOptions) -> dict[str, TableColumn]:
    """Return the estimate, which has the first role, and its limits."""
    effects = [column for column in header.columns if column.meaning.role == roles[0]]
    effects = _of_one_measure([column for column in effects if column.given] or effects, options)
    if _are_twins(effects):
        lower = header.with_role("lower")[-1]
        named = [column for column in effects if column.meaning.logged == lower.meaning.logged is not None]
        effects = named or [min(effects, key=lambda c: (c.index > lower.index, abs(lower.index - c.index)))]
    effect = _only(effects)
    limits = {role: _closest_to(effect, header.with_role(role), header) for role in roles[1:]}
    return {roles[0]: effect} | {role: _own(effect, found, header) for role, found in limits.items()}


def _of_one_measure(effects: list[TableColumn], options: ReadOptions) -> list[TableColumn]:
    wanted = (options.measure or "").removeprefix("log")
    effects = [column for column in effects if column.meaning.measure == wanted] or effects
    if len({column.meaning.measure for column in effects} - {None}) > 1:
        listed = ", ".join(map(str, effects))
        raise Doubt(f"{listed} hold different measures. Choose one with --measure.")
    return effects


def _are_twins(effects: list[TableColumn]) -> bool:
    """Tell whether these are one estimate and its logarithm."""
    return len(effects) == 2 and sum(column.meaning.logged is True for column in effects) == 1


def _only(effects: list[TableColumn]) -> TableColumn:
    if len(effects) > 1:
        raise several(effects, "effect")
    return effects[0]


def _closest_to(effect: TableColumn, columns: list[TableColumn], header: Header) -> list[TableColumn]:
    """Return the columns that the user named, or else those between the effect and the next estimate."""
    beside = [column for column in columns if _owner(column, effect, header) is effect]
    return [column for column in columns if column.given] or beside or columns


def _owner(column: TableColumn, effect: TableColumn, header: Header) -> TableColumn | None:
    """Return the estimate or mean that a column follows, even one that the user has set aside."""
    for other in reversed([other for other in header.columns if other.index <= column.index]):
        if other.index == effect.index:
            return effect
        meaning = interpret(other.header) if other.meaning.role == "ignore" else other.meaning
        if meaning.role == "effect" or (meaning.role == "mean" and effect.index > column.index):
            return replace(other, meaning=meaning)
    return None


def _own(effect: TableColumn, columns: list[TableColumn], header: Header) -> TableColumn:
    """Return the one column, unless it follows another estimate, as when outcomes stand side by side."""
    column = columns[0]
    if len(columns) > 1:
        raise several(columns, str(column.meaning.role))
    owner = _owner(column, effect, header)
    if column.given or owner is None or owner is effect:
        return column
    own, other = effect.meaning, owner.meaning
    if own.measure and own.measure == column.meaning.measure != other.measure:
        return column
    # The other column may restate this one, as a coefficient does a ratio.
    alike = None in (own.measure, other.measure) or own.measure == other.measure
    lesser = other.rank > own.rank and owner.index > effect.index
    one_is_ratio = (own.logged is False) != (other.logged is False)
    if alike and (one_is_ratio or lesser):
        return column
    place = "" if owner.index == column.index else f", which follows {owner},"
    raise Doubt(
        f"{effect} has no error or limits beside it, and {column}{place} seems to be another estimate's. "
        "Name its own with --column, as se, variance, lower and upper, or interval (both limits)."
    )

"""Pairing the columns of counts or means by arm, and telling which arm is treated."""

import re

from xl_addin.cells.vocabulary import WordSet, arm_words, side
from xl_addin.workbooks.tables.columns import Header, TableColumn
from xl_addin.workbooks.tables.doubts import Doubt, several
from xl_addin.workbooks.tables.options import ReadOptions

_BOTH_ARMS = frozenset(("overall", "all", "both", "combined"))
_BACKGROUND = frozenset(
    (
        *("age", "baseline", "pre", "pretest", "female", "females", "male", "males", "women", "men"),
        *("adverse", "ae", "sae", "dropout", "dropouts", "withdrawal", "withdrawals", "lost"),
    )
)


def arm_columns(
    header: Header, roles: tuple[str, ...], options: ReadOptions
) -> tuple[dict[str, TableColumn], tuple[str, ...]]:
    """Return each role's column for each arm, and a note where a convention decided which is treated."""
    pairs: dict[str, list[TableColumn]] = {role: [] for role in roles}
    names: list[WordSet] = [frozenset(), frozenset()]
    # A role with just two columns names the arms, which then tell "Mean age" from the arms' means.
    for role in sorted(roles, key=lambda role: sum(c.meaning.role == role for c in header.columns) > 2):
        pairs[role] = _pair(header, role, names)
        names = [words | column.meaning.arm for words, column in zip(names, pairs[role], strict=True)]
    _doubt_background_columns(header, pairs)
    _doubt_whole_trial_columns(pairs, names)
    treated, notes = _treated_arm(header, pairs, names, options.treated)
    arms = (("t", treated), ("c", 1 - treated))
    return {f"{role}_{arm}": pairs[role][place] for arm, place in arms for role in roles}, notes


def _doubt_background_columns(header: Header, pairs: dict[str, list[TableColumn]]) -> None:
    """Ages and dropouts have an outcome's form, and would stand in for one whose header is unknown."""
    used = {column.index for pair in pairs.values() for column in pair}
    sample = header.sheet.rows[header.row + 1 : header.row + 11]
    others = [
        column
        for column in header.columns
        if column.index not in used
        and column.meaning.role not in ("ignore", "n")
        and any(side(frozenset([word])) for word in arm_words(column.header))
        and any(_holds_only_numbers(column.text(row)) for row in sample)
    ]
    for role, pair in pairs.items():
        for column, arm in zip(pair, "tc", strict=True):
            words = arm_words(column.header)
            if others and role != "n" and not column.given and words & _BACKGROUND and "change" not in words:
                raise Doubt(
                    f"{column} may not be the outcome. Name the outcome's columns with --column, "
                    f"such as --column {role}_{_side(column.meaning.arm) or arm}=LETTER."
                )


def _holds_only_numbers(text: str) -> bool:
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def _doubt_whole_trial_columns(pairs: dict[str, list[TableColumn]], names: list[WordSet]) -> None:
    """Beside "Total treated", a plain "Total" may count the other arm or the whole trial."""
    for role, pair in pairs.items():
        for column, partner, arm in zip(pair, pair[::-1], names, strict=True):
            if column.given or column.meaning.arm - _BOTH_ARMS or not partner.meaning.arm - {"_t", "_c"}:
                continue
            if arm or (role != "n" and re.search("total", column.header, re.IGNORECASE)):
                other = "t" if _side(partner.meaning.arm) == "c" else "c"
                raise Doubt(
                    f"{column} names no arm, unlike {partner}, so it may cover both. "
                    f"If it holds one arm, say which, such as --column {role}_{other}={column.letter}."
                )


def _likeness(first: WordSet, second: WordSet) -> int:
    return len(first & second) + (_side(first) is not None and _side(first) == _side(second))


def _side(words: WordSet) -> str | None:
    """As `side`, but the arm that --column stated comes first."""
    return "t" if "_t" in words else "c" if "_c" in words else side(words)


def _pair(header: Header, role: str, names: list[WordSet]) -> list[TableColumn]:
    """Return a role's two columns, in the order of the arms that `names` describes."""
    found = [column for column in header.columns if column.meaning.role == role]
    narrowings = (
        lambda column: column.given and column.meaning.arm,
        lambda column: column.meaning.arm,
        lambda column: any(_likeness(column.meaning.arm, words) for words in names),
    )
    for keep in narrowings:
        if len(found) > 2 and len(kept := list(filter(keep, found))) >= 2:
            found = kept
    if len(found) > 2:
        treated, control = _claims(found, "t"), _claims(found, "c")
        # Where one arm's column had to be named, the other's may belong to another outcome.
        if treated and treated[0].given and control:
            raise several(control, f"{role}_c")
        raise several(treated or found, f"{role}_t")
    first, second = (column.meaning.arm for column in found)
    straight = _likeness(first, names[0]) + _likeness(second, names[1])
    crossed = _likeness(first, names[1]) + _likeness(second, names[0])
    if straight == crossed and first != second and all((first, second, *names)) and names[0] != names[1]:
        raise Doubt(
            f"it is not clear to which arm {found[0]} and {found[1]} belong. "
            f"Say so with --column, such as --column {role}_t={found[0].letter} --column "
            f"{role}_c={found[1].letter}."
        )
    return found[::-1] if crossed > straight else found


def _claims(columns: list[TableColumn], arm: str) -> list[TableColumn]:
    """Return the columns that could be an arm's."""
    possible = [column for column in columns if _side(column.meaning.arm) in (arm, None)]
    return [column for column in possible if column.given and column.meaning.arm] or possible


def _treated_arm(
    header: Header, pairs: dict[str, list[TableColumn]], names: list[WordSet], treated: str | None
) -> tuple[int, tuple[str, ...]]:
    """Return the place of the treated arm in each pair, and a note where a convention decided."""
    lead = next(iter(pairs.values()))
    if treated is not None:
        if (word := treated.strip().lower()) in ("first", "second"):
            return ("first", "second").index(word), ()
        wanted = arm_words(treated)
        if sum(matches := [bool(wanted) and wanted <= words for words in names]) == 1:
            return matches.index(True), ()
        raise Doubt(
            f'--treated "{treated}" names neither {lead[0]} nor {lead[1]} alone. Use first or second.'
        )
    for words in (names, [names[0] - names[1], names[1] - names[0]], [column.meaning.arm for column in lead]):
        sides = [_side(arm) for arm in words]
        # A letter names an arm only beside its partner: C may follow A and B, and E may be a vitamin.
        lone_letter = None in sides and any(
            all(len(word) == 1 for word in arm) for arm, s in zip(words, sides, strict=True) if s
        )
        vitamins = (
            words is not names
            and all(len(word) == 1 for arm in words for word in arm)
            and names[0] & names[1] - {"total"}
        )
        if sides[0] != sides[1] and not lone_letter and not vitamins:
            return (sides.index("t") if "t" in sides else 1 - sides.index("c")), ()
    if set(names) == {frozenset("1"), frozenset("0")} or (
        set(names) == {frozenset("1"), frozenset("2")} and header.named("total1")
    ):
        return names.index(frozenset("1")), ("Arm 1 is taken as the treated arm; --treated changes that.",)
    raise Doubt(
        f"the headers do not say whether {lead[0]} or {lead[1]} is the treated arm. "
        "Say which with --treated first or --treated second."
    )

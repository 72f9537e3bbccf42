"""The sets of columns from which effects can be computed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pubbias_core.errors import InputError
from xl_addin.cells.vocabulary import side
from xl_addin.workbooks.tables.arms import arm_columns
from xl_addin.workbooks.tables.columns import Header, TableColumn, candidate_headers, check_given_columns
from xl_addin.workbooks.tables.doubts import Doubt
from xl_addin.workbooks.tables.estimates import error_columns, limit_columns
from xl_addin.workbooks.tables.files import SheetRows
from xl_addin.workbooks.tables.networks import refuse_row_per_arm
from xl_addin.workbooks.tables.options import ReadOptions

_NEEDED = (
    "A study table has a row per study, with events and patients for two arms; or mean, SD and patients for "
    "two arms; or an effect with its standard error, variance or limits. Name the columns with --column, "
    'such as --column events_t="Deaths".'
)
_TWO_ARMS = ("counts", "means")


@dataclass(frozen=True)
class Layout:
    """One of `LAYOUTS`, with its columns by role. `doubt` is raised only if the layout is used."""

    name: str
    columns: dict[str, TableColumn]
    doubt: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def level(self) -> float:
        """The level of the limits that the headers state, or 0.95."""
        stated = (column.meaning.level for column in self.columns.values())
        return next((level for level in stated if level and level != 0.95), 0.95)


def find_table(path: Path, sheets: list[SheetRows], options: ReadOptions) -> tuple[Header, list[Layout]]:
    """Return the one study table in a file, with the layouts that its columns offer."""
    found = [best for sheet in sheets if (best := _best_header(sheet, options))]
    if not found:
        raise InputError(f"{path}: there is no header row. {_NEEDED}")
    tables = [(header, layouts) for header, layouts in found if layouts]
    if len(tables) > 1:
        names = ", ".join(f'"{header.sheet.name}"' for header, _ in tables)
        raise InputError(f"{path}: several sheets hold studies: {names}. Choose one with --sheet.")
    header, layouts = tables[0] if tables else max(found, key=lambda best: best[0].merit)
    check_given_columns(header, options)
    refuse_row_per_arm(header, has_two_arms=any(it.name in _TWO_ARMS and not it.doubt for it in layouts))
    if not layouts:
        seen = ", ".join(dict.fromkeys(f'"{c.header[:30]}"' for c in header.columns[:20] if c.header))
        raise InputError(
            f"{header.sheet.place}, row {header.row + 1}: the columns {seen} are not enough. {_NEEDED}"
        )
    return header, layouts


def _best_header(sheet: SheetRows, options: ReadOptions) -> tuple[Header, list[Layout]] | None:
    candidates: list[tuple[Header, list[Layout]]] = []
    for header in candidate_headers(sheet, options):
        # The first full header may have a second row, which names more.
        if any(layouts and header.row > earlier.row + 1 for earlier, layouts in candidates):
            break
        candidates.append((header, list(_layouts(header, options))))

    def rank(candidate: tuple[Header, list[Layout]]) -> tuple[bool, int, bool, int]:
        header, layouts = candidate
        return (
            bool(layouts),
            header.merit,
            any(not layout.doubt for layout in layouts),
            len(header.columns) > 1,
        )

    return max(candidates, key=rank, default=None)


def _layouts(header: Header, options: ReadOptions) -> Iterator[Layout]:
    def has(role: str, count: int = 1) -> bool:
        return sum(column.meaning.role == role for column in header.columns) >= count

    offers: list[tuple[str, tuple[str, ...]]] = []
    if has("events", 2) and (has("n", 2) or has("non_events", 2)):
        offers.append(("counts", ("events", "n" if has("n", 2) else "non_events")))
    if has("mean", 2) and has("sd", 2) and has("n", 2):
        offers.append(("means", ("mean", "sd", "n")))
    if has("effect") and (has("se") or has("variance")):
        offers.append(("effects", ("effect", "se", "variance")))
    if has("o_minus_e") and has("variance"):
        offers.append(("effects", ("o_minus_e", "variance")))
    if has("effect") and has("lower") and has("upper"):
        offers.append(("limits", ("effect", "lower", "upper")))
    for name, roles in offers:
        try:
            if name in _TWO_ARMS:
                columns, notes = arm_columns(header, roles, options)
                yield Layout(name, columns, notes=notes)
            else:
                find = limit_columns if name == "limits" else error_columns
                yield Layout(name, find(header, roles, options))
        except Doubt as doubt:
            unsorted = {str(i): c for i, c in enumerate(header.columns) if c.meaning.role in roles}
            yield Layout(name, unsorted, f"{header.sheet.place}, row {header.row + 1}: {doubt}")


def size_column(header: Header) -> Layout | None:
    """Return the columns that give each study's number of patients, in all or by arm."""
    found = header.with_role("n")
    if len(found) == 1 and not found[0].meaning.arm:
        return Layout("sizes", {"n": found[0]})
    arms = {
        side(column.meaning.arm) or "".join(column.meaning.arm): column
        for column in found
        if column.meaning.arm
    }
    if len(found) == 2 and set(arms) in ({"t", "c"}, {"1", "2"}):
        return Layout("sizes", {f"n_{arm}": column for arm, column in zip("tc", found, strict=True)})
    return None

"""Checking a reviewer's copy: its data against the record, and the record against a fresh calculation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pubbias_core import __version__
from xl_addin.cells.values import Grid
from xl_addin.freeze import stored
from xl_addin.freeze.agreement import FITTED, STORED, describe, saved_difference
from xl_addin.freeze.figures import Call
from xl_addin.freeze.macros import Macros
from xl_addin.freeze.precedents import Precedents
from xl_addin.freeze.record_sheet import FLAG, VALUES
from xl_addin.freeze.releases import numbered
from xl_addin.freeze.snapshot import Snapshot, is_row, snapshot, tolerance, upright
from xl_addin.freeze.superseded import Change, listing, recompute
from xl_addin.freeze.wording import counted, first_few, listed
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.addresses import Area
from xl_addin.xlsx.calculating.addin_calls import AddinCalls
from xl_addin.xlsx.calculating.evaluator import Context, Evaluated, Evaluator
from xl_addin.xlsx.calculating.scalars import as_grid
from xl_addin.xlsx.saved.sheet import SavedFormula
from xl_addin.xlsx.saved.workbook import Workbook, opened
from xl_addin.xlsx.syntax import UnreadableError

_SUPERSEDED = (
    "Superseded: the method behind these figures has changed, so they cannot be confirmed from the data. "
    "Each is set beside the present method's figure under the same assumptions. "
    "This copy still calculates with the earlier ones."
)
_BY_OLD_DEFAULT = (
    "Defaults have changed. These figures follow from the data under the earlier ones, "
    "but the same formulas now give other answers."
)


@dataclass(frozen=True)
class Verification:
    record: stored.StoredRecord
    mismatches: tuple[str, ...]
    """Each names its cell."""
    superseded: tuple[Change, ...] = ()
    """Figures whose method has changed since the copy was frozen. They are no mismatches."""
    by_old_default: tuple[Change, ...] = ()

    def report(self, *, in_full: bool = False) -> str:
        """`in_full` lists every changed figure of a table, not only the one that is furthest off."""
        record = self.record
        lines = [
            f"Frozen from {record.source} by pubbias {record.version}; checked by pubbias {__version__}."
        ]
        if self.mismatches:
            lines += "The copy does not verify.", listed(self.mismatches, 100)
            if numbered(record.version) > numbered(__version__):
                lines.append("A later release may use other methods. Upgrade pubbias, and verify again.")
            return "\n".join(lines)
        results, formulas = (
            counted(len(record.results), "fitted result"),
            counted(len(record.formulas), "formula"),
        )
        lines.append(f"Verified: {results} recomputed, and {formulas} and all inputs as recorded.")
        if count := len({change.figure.call for change in self.superseded}):
            lines.append(f"Figures in {count:,} of the results are superseded, and not confirmed: see below.")
        for heading, changes in ((_BY_OLD_DEFAULT, self.by_old_default), (_SUPERSEDED, self.superseded)):
            if changes:
                lines += "", heading, *listing(changes, in_full=in_full)
        return "\n".join(lines)


def verify_workbook(path: Path) -> Verification:
    """Recompute every frozen result of a reviewer's copy, and look for edits."""
    with opened(path) as book:
        verifier = _Verifier(book)
        mismatches = tuple(verifier.mismatches())
        return Verification(
            verifier.record, mismatches, tuple(verifier.superseded), tuple(verifier.by_old_default)
        )


class _Verifier:
    def __init__(self, book: Workbook) -> None:
        self.book = book
        self.record, title = stored.read_record(book)
        self.sheet = book.sheet(title)
        self.evaluator = Evaluator(book, AddinCalls(book, Macros(book.package).functions))
        self.precedents = Precedents(self.evaluator)
        self.superseded: list[Change] = []
        self.by_old_default: list[Change] = []
        # The guards are checked here in Python, so formulas are calculated as if they all held.
        for position, formula in self.sheet.formulas.items():
            if position[1] == FLAG:
                self.evaluator.assumed[formula.area] = True

    def mismatches(self) -> list[str]:
        found = [line for entry in self.record.inputs for line in self._input_mismatches(entry)]
        found += [f"{place}: an input is out of date. {detail}." for place, detail in self.precedents.stale]
        inputs_stand = not found
        found += [line for result in self.record.results for line in self._result_mismatches(result)]
        for entry in self.record.formulas:
            found += self._formula_mismatches(entry, check_value=inputs_stand)
        if inputs_stand:
            found += self._step_mismatches()
        if stored.sheet_fingerprint(self.sheet.formulas.values(), self.sheet.name) != self.record.fingerprint:
            found.append(f"Formulas on the sheet {self.sheet.name} were edited, or refer to deleted cells.")
        return found

    def _input_mismatches(self, entry: stored.StoredInput) -> Iterator[str]:
        arguments = [self.record.arguments[index] for index in entry.arguments]
        users = first_few(
            [p for r in self.record.results if entry.arguments[0] in r.arguments for p in r.places], 3
        )
        then = snapshot([argument.value for argument in arguments], skip_blank_rows=entry.skips_blank_rows)
        if entry.recorded:
            yield from self._edited_cells(entry.recorded, then.table, users)
        try:
            ranges = [self._present(argument, users) for argument in arguments]
            values = self.evaluator.trimmed(ranges)
        except (UnreadableError, RecursionError) as error:
            yield f"{users}: the input {arguments[0].text} cannot be read: {error}."
            return
        if len({len(upright(value)) for value in values}) > 1:
            yield f"{users}: {' and '.join(argument.text for argument in arguments)} now differ in length."
            return
        now = snapshot(values, skip_blank_rows=entry.skips_blank_rows)
        for number, argument in enumerate(arguments):
            for difference in _differences(argument, ranges[number], then, now, number):
                yield f"{users}: {difference}."

    def _present(self, argument: stored.StoredArgument, users: str) -> Evaluated:
        """Return an argument as it is now. The spreadsheet has kept its references up to date."""
        context = Context.of(self._formula(argument.probe or ""))
        probe = context.tree.children[0] if context.tree.function == "IFERROR" else context.tree
        if not probe.children:
            raise UnreadableError(f"{context.area} was edited")
        self.precedents.trace(users, probe, context)
        return self.evaluator.evaluate(probe.children[0], context)

    def _result_mismatches(self, result: stored.StoredResult) -> Iterator[str]:
        places, recorded = first_few(result.places, 3), as_grid(result.value)
        yield from self._edited_cells(result.cells, recorded, places)
        if result.function == "PUBBIAS_VERSION":
            return
        if result.function not in FUNCTIONS:
            yield f"{places}: pubbias {__version__} has no function {result.function}."
            return
        written = Call.of(result.function, [self.record.arguments[index].value for index in result.arguments])
        found = recompute(written, result.value, self.record.version, places)
        self.superseded += found.superseded
        self.by_old_default += found.by_old_default
        for figure in found.mismatches[:1]:
            old, new = describe(figure.old), describe(figure.new)
            yield f"{places}: it was frozen as {old}, but recomputes as {new}."

    def _step_mismatches(self) -> Iterator[str]:
        """A frozen formula is checked against the saved values of its steps, so those are checked too."""
        pointers = {entry.pointer for entry in self.record.formulas}
        for (row, column), formula in self.sheet.formulas.items():
            if (
                column != VALUES
                or formula.area.address() in pointers
                or self.sheet.value(row, column) is None
            ):
                continue
            with suppress(UnreadableError):
                result = self.evaluator.result(Context.of(formula))
                difference = saved_difference(self.evaluator, formula, result, FITTED)
                if difference and not self.evaluator.caveats.volatile:
                    yield f"{difference}."

    def _edited_cells(self, address: str, recorded: Grid, places: str) -> Iterator[str]:
        area = Area.parse(self.sheet.name, address)
        for row, cells in enumerate(recorded, area.top):
            for column, old in enumerate(cells, area.left):
                cell = Area.at(area.sheet, row, column)
                if not STORED.accepts(old, new := self.evaluator.cell(cell)):
                    yield f"{places}: {cell} was frozen as {describe(old)}, but holds {describe(new)}."
                    return

    def _formula_mismatches(self, entry: stored.StoredFormula, *, check_value: bool) -> list[str]:
        if entry.name:
            texts = [
                name.formula for (_, word), name in self.book.names.items() if word == entry.name.lower()
            ]
            intact = any(
                stored.fingerprint(text, None, self.sheet.name) == entry.fingerprint for text in texts
            )
            return [] if intact else [f"{entry.place} was edited or deleted. It stood for {entry.original}"]
        try:
            cell = self.book.resolve(self._formula(entry.pointer or "").text, None)
        except UnreadableError:
            cell = None
        if not isinstance(cell, Area):
            return [f"{entry.place} was deleted. It stood for {entry.original}"]
        sheet = self.book.sheet(cell.sheet)
        formula = sheet.formulas.get((cell.top, cell.left))
        if (
            formula is None
            or stored.fingerprint(formula.text, cell.sheet, self.sheet.name) != entry.fingerprint
        ):
            return [f"{cell} was edited or typed over. It stood for {entry.original}"]
        if not (check_value and entry.repeatable) or sheet.value(cell.top, cell.left) is None:
            return []
        try:
            result = self.evaluator.result(Context.of(formula))
        except UnreadableError as error:
            return [f"{cell} cannot be checked: {error}."]
        difference = saved_difference(self.evaluator, formula, result, FITTED)
        return [f"{difference}."] if difference else []

    def _formula(self, address: str) -> SavedFormula:
        cell = Area.parse(self.sheet.name, address)
        if (formula := self.sheet.formulas.get((cell.top, cell.left))) is None:
            raise UnreadableError(f"{cell} was edited")
        return formula


def _differences(
    argument: stored.StoredArgument, source: Evaluated, then: Snapshot, now: Snapshot, number: int
) -> Iterator[str]:
    """Name the changed cells of one argument. After a row was added or lost, only the first is telling."""
    allowed = tolerance(then.blocks[number])
    rows: Any = zip_longest(now.positions, then.blocks[number], now.blocks[number])
    for position, old_cells, new_cells in rows:
        for column, (old, new) in enumerate(zip_longest(old_cells or [], new_cells or [])):
            if not allowed.accepts(old, new):
                cell = f"value {position or 'at the end'} of {argument.text}"
                if isinstance(source, Area) and position:
                    cell = str(
                        source.part(0, position - 1)
                        if is_row(argument.value)
                        else source.part(position - 1, column)
                    )
                yield f"the input {cell} holds {describe(new)}, but was {describe(old)}"
                if len(then.positions) != len(now.positions):
                    return

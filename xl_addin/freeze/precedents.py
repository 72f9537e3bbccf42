"""Tracing a fit's inputs back to their sources: are they up to date, and will they stay as they are?"""

from collections import deque
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from xl_addin.freeze.agreement import CALCULATED, FITTED, saved_difference
from xl_addin.freeze.switches import DROP_DOWN, Switch, switches
from xl_addin.xlsx.addresses import Area
from xl_addin.xlsx.calculating.evaluator import VOLATILE, Context, Evaluator
from xl_addin.xlsx.saved.sheet import SavedFormula, SavedSheet
from xl_addin.xlsx.saved.workbook import DefinedName
from xl_addin.xlsx.syntax import Node, UnreadableError


class Role(IntEnum):
    """How a cell bears on an input."""

    VALUE = 0
    CONDITION = 1
    LOOKUP_KEY = 2
    CHOICE = 3


# The arguments that say which of several values is taken.
_KEYS = {
    "IF": (Role.CONDITION, (0,)),
    "CHOOSE": (Role.CHOICE, (0,)),
    "SWITCH": (Role.CHOICE, (0,)),
    "INDEX": (Role.LOOKUP_KEY, (1, 2)),
    "OFFSET": (Role.LOOKUP_KEY, (1, 2)),
    "INDIRECT": (Role.LOOKUP_KEY, (0,)),
    "VLOOKUP": (Role.LOOKUP_KEY, (0, 2)),
    "HLOOKUP": (Role.LOOKUP_KEY, (0, 2)),
} | dict.fromkeys(("MATCH", "XMATCH", "LOOKUP", "XLOOKUP"), (Role.LOOKUP_KEY, (0,)))
# These depend only on the cells that they pick, not on the rest of a table, which may hold random draws.
_PICKERS = frozenset({"INDEX", "OFFSET", "INDIRECT", "ANCHORARRAY"})
_NUMBERING_RUN = 4


class Finding(NamedTuple):
    place: str
    """The first fit that was traced to it."""
    detail: str


class Precedents:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.book = evaluator, evaluator.book
        self.volatile: list[Finding] = []
        self.stale: list[Finding] = []
        self.unchecked: list[Finding] = []
        self.selectors: dict[Area, Finding] = {}
        """Cells that certainly choose between scenarios."""
        self.options: dict[Area, Finding] = {}
        """Cells that may."""
        self.formulas: set[SavedFormula] = set()
        """Every formula that feeds a traced call."""
        self._place = ""
        self._seen: set[object] = set()
        self._waiting: deque[tuple[SavedFormula, Role]] = deque()

    def trace(self, place: str, node: Node, context: Context) -> None:
        """Follow the arguments of a call."""
        self._place = place
        for part in node.children:
            self._visit(part, context, Role.VALUE, direct=True)
        while self._waiting:
            formula, role = self._waiting.popleft()
            context = Context.of(formula)
            if formula not in self.formulas:
                self.formulas.add(formula)
                self._check(formula, context)
            with suppress(UnreadableError):
                self._visit(context.tree, context, role, direct=False)

    def _check(self, formula: SavedFormula, context: Context) -> None:
        """Calculate a cell from its own precedents' saved values. If every cell agrees, all are current."""
        manual = self.book.calculation.get("calcMode") == "manual"
        if self.book.sheet(formula.area.sheet).value(formula.area.top, formula.area.left) is None:
            return
        try:
            result = self.evaluator.result(context)
        except UnreadableError as error:
            self.unchecked += [Finding(self._place, f"{formula.area} ({error})")] if manual else []
            return
        caveats = self.evaluator.caveats
        difference = saved_difference(
            self.evaluator, formula, result, FITTED if caveats.other_engine else CALCULATED
        )
        if difference and not caveats.volatile:
            # Under automatic calculation, Excel is more likely to be right than the other engine.
            doubtful = caveats.other_engine and not manual
            (self.unchecked if doubtful else self.stale).append(Finding(self._place, difference))

    def _visit(self, node: Node, context: Context, role: Role, *, direct: bool) -> None:
        if node.kind == "reference":
            self._follow(node, context, role, direct)
            return
        if node.function in VOLATILE:
            where = "the call itself" if direct else str(context.area)
            self.volatile.append(Finding(self._place, f"{node.function}() in {where}"))
        key_role, keys = _KEYS.get(node.function, (Role.VALUE, ()))
        if node.function == "MATCH" and any(part.kind == "array" for part in node.children):
            # Looking a word up in a typed list is how a workbook reads an option, such as the measure.
            role = key_role = Role.CONDITION
        picked = self._picked(node, context)
        for area in picked:
            self._enter(area, role, direct)
        for position, (part, inside) in enumerate(context.children(node)):
            is_table = picked and position == (node.function == "VLOOKUP") and part.kind == "reference"
            if not is_table or position in keys:
                self._visit(part, inside, max(role, key_role) if position in keys else role, direct=direct)

    def _picked(self, node: Node, context: Context) -> list[Area]:
        with suppress(UnreadableError):
            if node.function in _PICKERS or node.operators[:1] == (":",):
                value = self.evaluator.evaluate(node, context)
                return [value] if isinstance(value, Area) else []
            if node.function == "VLOOKUP" and len(node.children) > 2:
                table = self.evaluator.evaluate(node.children[1], context)
                column = self.evaluator.operand(node.children[2], context)
                if isinstance(table, Area) and type(column) is float:
                    return [table.part(0, left, table.height) for left in (0, int(column) - 1)]
        return []

    def _follow(self, node: Node, context: Context, role: Role, direct: bool) -> None:
        with suppress(UnreadableError):
            target = self.book.resolve(node.text, context.area.sheet, context.area.top)
            if not isinstance(target, DefinedName):
                self._enter(target, role, direct)
            elif self._is_new(((inside := context.inside(target)).formula, role, direct)):
                self._visit(inside.tree, inside, role, direct=direct)
        if definition := context.variables.get(node.text.lower()):
            self._visit(*definition, role, direct=direct)

    def _enter(self, area: Area, role: Role, direct: bool) -> None:
        role = role if area.is_cell else Role.VALUE
        if area in self.evaluator.assumed or not self._is_new((area, role, direct)):
            return
        sheet = self.book.sheet(area.sheet)
        formulas = dict.fromkeys(
            filter(None, (sheet.formula_at(*position) for position in sheet.positions(area)))
        )
        self._waiting.extend((formula, role) for formula in formulas if self._is_new((formula, role)))
        for switch in self._switches:
            if switch.area.overlaps(area):
                cell = switch.area if switch.area.is_cell or not area.is_cell else area
                certain = switch.kind != DROP_DOWN or role >= Role.LOOKUP_KEY
                self._note(cell, f"{cell}, which is set by {switch.kind}", certain)
        is_index = role == Role.LOOKUP_KEY and type(sheet.value(area.top, area.left)) is float
        may_choose = (is_index or (role and direct)) and not _is_numbering(sheet, area)
        if not formulas and (role == Role.CHOICE or may_choose):
            self._note(area, f"{area}, which chooses between values", role == Role.CHOICE)

    def _note(self, cell: Area, detail: str, certain: bool) -> None:
        (self.selectors if certain else self.options).setdefault(cell, Finding(self._place, detail))

    def _is_new(self, key: object) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new

    @cached_property
    def _switches(self) -> list[Switch]:
        return switches(self.book)


def _is_numbering(sheet: SavedSheet, cell: Area) -> bool:
    """Tell whether a cell is one of a run 1, 2, 3, 4 down or across, which labels rows and sets nothing."""
    if type(number := sheet.value(cell.top, cell.left)) is not float:
        return False
    return any(
        all(
            sheet.value(cell.top + step * down, cell.left + step * across) == number + step
            for step in range(first, first + _NUMBERING_RUN)
        )
        for down, across in ((1, 0), (0, 1))
        for first in range(1 - _NUMBERING_RUN, 1)
    )

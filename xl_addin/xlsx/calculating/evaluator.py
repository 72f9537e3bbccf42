"""Calculating one formula from the saved values of the cells that it refers to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Self

from xl_addin.cells.values import CellError, Grid, Scalar
from xl_addin.xlsx.addresses import COLUMNS, ROWS, Area
from xl_addin.xlsx.calculating import engine, scalars
from xl_addin.xlsx.calculating.addin_calls import AddinCalls
from xl_addin.xlsx.calculating.call_results import CallResults
from xl_addin.xlsx.calculating.scalars import NA, OPERATORS, REF, VALUE, ExcelError, as_grid, spread
from xl_addin.xlsx.saved.sheet import SavedFormula
from xl_addin.xlsx.saved.workbook import DefinedName, Workbook
from xl_addin.xlsx.syntax import LITERALS, Node, UnreadableError, parse, shift

Evaluated = Scalar | Grid | Area

VOLATILE = frozenset({"RAND", "RANDBETWEEN", "RANDARRAY", "NOW", "TODAY"})
# A range with more rows stands for a whole column. The add-in leaves its blank tail off.
LONG_RANGE = 16_000
_MAX_CELLS = 20_000_000
# These take their arguments as arrays even in a formula that is not an array formula.
_ARRAY_FUNCTIONS = frozenset({"SUMPRODUCT", "LOOKUP", "MMULT", "INDEX", "AGGREGATE"})


@dataclass(frozen=True)
class Context:
    """Where a piece of formula stands."""

    formula: str
    area: Area
    array: bool
    """Otherwise a range where one value is wanted means its cell in the formula's row or column."""
    variables: Mapping[str, tuple[Node, "Context"]] = field(default_factory=dict)

    @classmethod
    def of(cls, formula: SavedFormula) -> Self:
        return cls(formula.text, formula.area, formula.array)

    @property
    def tree(self) -> Node:
        return parse(self.formula)

    def inside(self, name: DefinedName) -> "Context":
        return Context(shift(name.formula, self.area.top - 1, self.area.left - 1), self.area, True)

    def children(self, node: Node) -> list[tuple[Node, "Context"]]:
        """Return the parts of a node, each in its context. A LET's new names are no parts."""
        if node.function != "LET" or not node.children:
            return [(child, self) for child in node.children]
        context, parts = self, []
        for name, definition in zip(node.children[:-1:2], node.children[1::2], strict=False):
            parts.append((definition, context))
            context = replace(context, variables={**context.variables, name.text.lower(): parts[-1]})
        return [*parts, (node.children[-1], context)]


@dataclass
class Caveats:
    """What a calculation met that limits what its result proves."""

    volatile: bool = False
    other_engine: bool = False
    intersection: bool = False
    called: set[str] = field(default_factory=set)
    """The add-in's functions, also those inside names."""


class Evaluator:
    def __init__(self, book: Workbook, addin: AddinCalls) -> None:
        self.book, self.addin = book, addin
        self.caveats = Caveats()
        self.assumed: dict[Area, Scalar] = {}
        """Values to use for single cells, whatever is saved there."""
        self.outcomes = CallResults()
        self._unsaved: dict[Area, Scalar] = {}
        self._grids: dict[Area, Grid] = {}
        self._calculated: dict[str, Scalar | Grid] = {}

    def result(self, context: Context) -> Grid:
        """Return what a whole formula gives, and set `caveats` afresh."""
        self.caveats = Caveats()
        try:
            grid = as_grid(self.operand(context.tree, context))
        except RecursionError:
            raise UnreadableError("its chain of references is circular or too long") from None
        return [[0.0 if cell is None else cell for cell in row] for row in grid]

    def cell(self, area: Area) -> Scalar:
        """Return a cell's saved value. A formula that was saved without one is calculated."""
        if area in self.assumed:
            return self.assumed[area]
        sheet = self.book.sheet(area.sheet)
        value = sheet.value(area.top, area.left)
        if value is None and (formula := sheet.formulas.get((area.top, area.left))):
            if area not in self._unsaved:
                context = Context.of(formula)
                self._unsaved[area] = as_grid(self.operand(context.tree, context))[0][0]
            return self._unsaved[area]
        return value

    def contents(self, value: Evaluated) -> Scalar | Grid:
        """Return the values in a range; anything else as it is."""
        if not isinstance(value, Area):
            return value
        if value.is_cell:
            return self.cell(value)
        if value not in self._grids:
            if value.height * value.width > _MAX_CELLS:
                raise UnreadableError(f"{value} is too large to read")
            blank: list[Scalar] = [None] * value.width
            grid = [blank] * value.height
            for row, column in self.book.sheet(value.sheet).positions(value):
                if grid[index := row - value.top] is blank:
                    grid[index] = blank.copy()
                grid[index][column - value.left] = self.cell(Area.at(value.sheet, row, column))
            self._grids[value] = grid
        return self._grids[value]

    def operand(self, node: Node, context: Context) -> Scalar | Grid:
        """Return a node's value where single values are expected."""
        value = self.evaluate(node, context)
        if isinstance(value, Area) and not context.array and not value.is_cell:
            self.caveats.intersection = True
            value = intersect(value, context.area)
        return self.contents(value)

    def arguments(self, nodes: Sequence[Node], context: Context) -> list[Scalar | Grid]:
        """Return the arguments of an add-in call as the add-in receives them."""
        context = replace(context, array=True)
        return self.trimmed([self.evaluate(node, context) for node in nodes])

    def trimmed(self, values: Sequence[Evaluated]) -> list[Scalar | Grid]:
        """Return the contents of ranges. Long ones of equal length lose the same blank tail."""
        kept: dict[int, int] = {}
        for value in values:
            if (length := height_of(value)) > LONG_RANGE:
                kept[length] = max(kept.get(length, 2), self._last_used_row(value))
        return [self._first_rows(value, kept.get(height_of(value))) for value in values]

    def evaluate(self, node: Node, context: Context) -> Evaluated:
        """Return a node's value, or the range that it refers to."""
        if node.kind in LITERALS:
            return literal(node)
        match node.kind:
            case "skipped":
                return None
            case "reference":
                return self._reference(node, context)
            case "group":
                return self.evaluate(node.children[0], context)
            case "sign" if node.text == "+":
                return self.operand(node.children[0], context)
            case "sign":
                return spread(OPERATORS["-"], 0.0, self.operand(node.children[0], context))
            case "percent":
                return spread(OPERATORS["/"], self.operand(node.children[0], context), 100.0)
            case "array":
                return [[self._single(cell, context) for cell in row.children] for row in node.children]
            case "chain":
                return self._chain(node, context)
            case "call":
                try:
                    return self._call(node, context)
                except ExcelError as error:
                    return error.value
        raise UnreadableError("pubbias cannot calculate a LAMBDA")

    def _reference(self, node: Node, context: Context) -> Evaluated:
        if node.text.lower() in context.variables:
            return self.evaluate(*context.variables[node.text.lower()])
        if "#REF!" in node.text:
            return REF
        target = self.book.resolve(node.text, context.area.sheet, context.area.top)
        if isinstance(target, Area):
            return target
        inside = context.inside(target)
        return self.evaluate(inside.tree, inside)

    def _chain(self, node: Node, context: Context) -> Evaluated:
        if node.operators[0] in OPERATORS:
            value = self.operand(node.children[0], context)
            for symbol, child in zip(node.operators, node.children[1:], strict=True):
                value = spread(OPERATORS[symbol], value, self.operand(child, context))
            return value
        if node.operators[0] == ",":
            raise UnreadableError("pubbias cannot read a range in several pieces")
        combine = _enclose if node.operators[0] == ":" else _overlap
        ends = [self.evaluate(child, context) for child in node.children]
        if all(isinstance(end, Area) for end in ends):
            area = reduce(combine, (end for end in ends if isinstance(end, Area)))
            return area if area.height > 0 and area.width > 0 else CellError("#NULL!")
        return next((end for end in ends if isinstance(end, CellError)), VALUE)

    def _call(self, node: Node, context: Context) -> Evaluated:
        if function := self.addin.function(node):
            self.caveats.called.add(function)
            result: Any = self.outcomes.of(function, self.arguments(node.children, context)).shown
            return result
        function, parts = node.function, node.children
        if function == "LET" and parts:
            return self.evaluate(*context.children(node)[-1])
        if function in _ARRAY_FUNCTIONS:
            context = replace(context, array=True)
        if function in _SPECIAL and len(parts) in _SPECIAL[function][1]:
            return _SPECIAL[function][0](self, function, parts, context)
        self.caveats.volatile |= function in VOLATILE
        if function == "RAND":
            return 0.5
        if simple := scalars.FUNCTIONS.get((function, len(parts))):
            return spread(simple, *(self.operand(part, context) for part in parts))
        self.caveats.other_engine = True
        if engine.is_elementwise(function):
            return engine.calculate(function, [self.operand(part, context) for part in parts])
        return self._by_engine(function, parts, [self.evaluate(part, context) for part in parts])

    def _by_engine(self, function: str, parts: Sequence[Node], values: Sequence[Evaluated]) -> Scalar | Grid:
        """A model repeats the same look-up in thousands of cells, so each is made once."""
        cells = [self.cell(v) if isinstance(v, Area) and v.is_cell else v for v in values]
        key = repr((function, cells, [part.kind == "skipped" for part in parts]))
        if key not in self._calculated:
            given = zip(parts, self.trimmed(values), strict=True)
            arguments = [None if part.kind == "skipped" else as_grid(value) for part, value in given]
            self._calculated[key] = engine.calculate(function, arguments)
        return self._calculated[key]

    def _choice(self, function: str, parts: Sequence[Node], context: Context) -> Evaluated:
        """Only the chosen branch is calculated, unless an array does the choosing."""
        key = self.operand(parts[0], context)

        def branch(cell: Scalar) -> int:
            if function == "IF":
                return 1 if scalars.as_logical(cell) else 2
            if function != "CHOOSE":
                return int(cell == NA if function == "IFNA" else isinstance(cell, CellError))
            if not 0 < (index := int(scalars.as_number(cell))) < len(parts):
                raise ExcelError(VALUE)
            return index

        if isinstance(key, list):
            options = [self.operand(part, context) for part in parts[1:]]
            return spread(lambda *cells: (*cells, False)[branch(cells[0])], key, *options)
        if (chosen := branch(key)) == 0:
            return key
        if chosen == len(parts):
            return False
        return 0.0 if parts[chosen].kind == "skipped" else self.evaluate(parts[chosen], context)

    def _index(self, _: str, parts: Sequence[Node], context: Context) -> Evaluated:
        block = self.evaluate(parts[0], context)
        indices = [self.operand(part, context) for part in parts[1:]]
        if any(isinstance(index, list) for index in indices):
            return spread(lambda *cells: as_grid(self.contents(_part_of(block, *cells)))[0][0], *indices)
        return _part_of(block, *(as_grid(index)[0][0] for index in indices))

    def _offset(self, _: str, parts: Sequence[Node], context: Context) -> Evaluated:
        start = self._area(parts[0], context)
        numbers = [0, 0, start.height, start.width]
        for position, part in enumerate(parts[1:]):
            if part.kind != "skipped":
                numbers[position] = int(scalars.as_number(self._single(part, context)))
        area = start.part(*numbers)
        return area if 0 < area.top <= area.bottom <= ROWS and 0 < area.left <= area.right <= COLUMNS else REF

    def _indirect(self, _: str, parts: Sequence[Node], context: Context) -> Evaluated:
        target = parse(scalars.as_text(self._single(parts[0], context)))
        if target.kind != "reference":
            raise UnreadableError("pubbias cannot follow this INDIRECT")
        return self._reference(target, context)

    def _position(self, function: str, parts: Sequence[Node], context: Context) -> Evaluated:
        area = self._area(parts[0], context) if parts else context.area
        if area.is_cell or not context.array:
            return float(area.top if function == "ROW" else area.left)
        if function == "ROW":
            return [[float(row)] for row in range(area.top, area.bottom + 1)]
        return [[float(column) for column in range(area.left, area.right + 1)]]

    def _size(self, function: str, parts: Sequence[Node], context: Context) -> Evaluated:
        value = self.evaluate(parts[0], replace(context, array=True))
        return float(height_of(value) if function == "ROWS" else width_of(value))

    def _spill(self, _: str, parts: Sequence[Node], context: Context) -> Evaluated:
        anchor = self._area(parts[0], context)
        formula = self.book.sheet(anchor.sheet).formulas.get((anchor.top, anchor.left))
        return formula.area if formula and formula.array else REF

    def _implicit(self, _: str, parts: Sequence[Node], context: Context) -> Evaluated:
        value = self.evaluate(parts[0], context)
        return intersect(value, context.area) if isinstance(value, Area) else as_grid(value)[0][0]

    def _single(self, node: Node, context: Context) -> Scalar:
        return as_grid(self.operand(node, context))[0][0]

    def _area(self, node: Node, context: Context) -> Area:
        if not isinstance(value := self.evaluate(node, context), Area):
            raise ExcelError(value if isinstance(value, CellError) else VALUE)
        return value

    def _last_used_row(self, value: Evaluated) -> int:
        if isinstance(value, Area):
            rows = (row for row, _ in self.book.sheet(value.sheet).positions(value))
            return max(rows, default=0) - value.top + 1
        grid = as_grid(value)
        return next((row for row in range(len(grid), 0, -1) if set(grid[row - 1]) - {None, ""}), 0)

    def _first_rows(self, value: Evaluated, rows: int | None) -> Scalar | Grid:
        if rows is None:
            return self.contents(value)
        return (
            self.contents(value.part(0, 0, rows, value.width))
            if isinstance(value, Area)
            else as_grid(value)[:rows]
        )


# Functions that return a range, or need to know where they stand, with the numbers of arguments they take.
_SPECIAL: dict[str, tuple[Callable[[Evaluator, str, Sequence[Node], Context], Evaluated], range]] = {
    "IF": (Evaluator._choice, range(2, 4)),
    "CHOOSE": (Evaluator._choice, range(2, 256)),
    "IFERROR": (Evaluator._choice, range(2, 3)),
    "IFNA": (Evaluator._choice, range(2, 3)),
    "INDEX": (Evaluator._index, range(2, 4)),
    "OFFSET": (Evaluator._offset, range(3, 6)),
    "INDIRECT": (Evaluator._indirect, range(1, 2)),
    "ROW": (Evaluator._position, range(2)),
    "COLUMN": (Evaluator._position, range(2)),
    "ROWS": (Evaluator._size, range(1, 2)),
    "COLUMNS": (Evaluator._size, range(1, 2)),
    "ANCHORARRAY": (Evaluator._spill, range(1, 2)),
    "SINGLE": (Evaluator._implicit, range(1, 2)),
}


def literal(node: Node) -> Scalar:
    match node.kind:
        case "number":
            return float(node.text)
        case "text":
            return node.text[1:-1].replace('""', '"')
        case "logical":
            return node.text.upper() == "TRUE"
    return CellError(node.text)


def height_of(value: Evaluated) -> int:
    return value.height if isinstance(value, Area) else len(as_grid(value))


def width_of(value: Evaluated) -> int:
    return value.width if isinstance(value, Area) else len(as_grid(value)[0])


def intersect(area: Area, formula: Area) -> Area | CellError:
    """Return the cell of a range that lies in a formula's row or column."""
    row = area.top if area.height == 1 else formula.top
    column = area.left if area.width == 1 else formula.left
    return Area.at(area.sheet, row, column) if area.holds(row, column) else VALUE


def _part_of(block: Evaluated, *indices: Scalar) -> Evaluated:
    """INDEX: a row or column number of 0 means all of them."""
    if isinstance(block, CellError):
        return block
    height, width = height_of(block), width_of(block)
    row, column = (*(int(scalars.as_number(index)) for index in indices), 0)[:2]
    if len(indices) == 1 and height == 1:
        row, column = 0, row
    if not (0 <= row <= height and 0 <= column <= width):
        return VALUE if min(row, column) < 0 else REF
    top, left, height, width = (
        max(row - 1, 0),
        max(column - 1, 0),
        1 if row else height,
        1 if column else width,
    )
    if isinstance(block, Area):
        return block.part(top, left, height, width)
    grid = [cells[left : left + width] for cells in as_grid(block)[top : top + height]]
    return grid[0][0] if height == width == 1 else grid


def _enclose(one: Area, other: Area) -> Area:
    return Area(one.sheet, *map(min, one[1:3], other[1:3]), *map(max, one[3:], other[3:]))


def _overlap(one: Area, other: Area) -> Area:
    return Area(one.sheet, *map(max, one[1:3], other[1:3]), *map(min, one[3:], other[3:]))

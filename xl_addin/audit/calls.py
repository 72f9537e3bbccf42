"""The list of recorded calls, and the comparison of their values with the rebuilt ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from xl_addin.audit.analyses import Analysis, Reading
from xl_addin.audit.blocks import (
    CHECK,
    DIFFERENCE,
    FIGURE,
    GIVEN,
    LABEL,
    LEFT_HEADER,
    NOT_REBUILT,
    OK,
    RIGHT_HEADER,
    Block,
    agree,
    colour_checks,
    make_room,
    show_extremes,
    verdict,
)
from xl_addin.audit.findings import Findings
from xl_addin.audit.inputs import SAMPLE_ROWS, InputSheet, Range, plain
from xl_addin.audit.names import listed
from xl_addin.cells.values import CellError, Result
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.writing import Content, Formula, Sheet, style

MAX_VALUES = 20_000
HEADER_ROW = 4
CALL_WIDTHS = 5, 16, 42, 46, 15, 12, 10, 15, 50, 15, 8
VALUE_WIDTHS = 6, 26, 18, 16, 16, 14, 14, 11, 11

_CALL_HEADERS = (
    *("Call", "Place", "Original formula", "Inputs", "Result"),
    *("Check", "Values checked", "Its fits", "Notes", "Replaced by", "Version"),
)
_VALUE_HEADERS = (
    *("Call", "Place", "Within its result", "Output", "Rebuilt in"),
    *("Recorded", "Rebuilt", "Difference", "Check"),
)
_TOP = {"valign": "top"}
_WORDS = LABEL | style.WRAP | style.INDENT | _TOP
_CALL_STYLES = *[_WORDS] * 4, GIVEN | style.WRAP | _TOP, *[CHECK | _TOP] * 2, *[_WORDS] * 4
_RESULT_COLUMN = _CALL_HEADERS.index("Result")


class CallSheets:
    """Fills the sheet of calls and the sheet of values."""

    def __init__(self, calls: Sheet, values: Sheet, findings: Findings, inputs: InputSheet) -> None:
        self._calls, self._values, self._findings, self._inputs = calls, values, findings, inputs
        self.checked = 0
        """The number of rows on the sheet of values."""
        self.copies = 0
        """How many of them are not rebuilt, but only compared with pubbias's own number."""
        self.left_out = 0
        """The number of values past `MAX_VALUES`."""
        self.unchecked: list[int] = []
        """The calls with fitted numbers of which none is checked."""

    def fill(self, blocks: Mapping[Analysis, Block]) -> None:
        """List every call, and compare each value that one of `blocks` rebuilds."""
        self._add_headers()
        readings = defaultdict(list)
        for reading in self._findings.readings:
            if reading.analysis in blocks and reading.output in blocks[reading.analysis].quantities:
                readings[reading.call].append(reading)
        rebuilt_in = defaultdict(list)
        for analysis, block in blocks.items():
            for index in analysis.calls:
                rebuilt_in[index].append(block.name)
        # Many calls may share one long result, which is then read only once.
        results = {id(call.result): call.result for call in self._findings.calls}
        numbers = {key: _count_numbers(result) for key, result in results.items()}
        arrays: dict[int, Range] = {}
        for index, call in enumerate(self._findings.calls):
            first, taken = self.checked, readings[index][: MAX_VALUES - self.checked]
            self.left_out += len(readings[index]) - len(taken)
            inputs, array = "\n".join(self._arguments(index)), None
            if isinstance(call.result, list):
                if id(call.result) not in arrays:
                    arrays[id(call.result)] = self._inputs.add_result(
                        call.result, f"the result at {call.place}"
                    )
                array = arrays[id(call.result)]
            for reading in taken:
                self._add_value(reading, self._recorded(reading, array), blocks[reading.analysis])
            copies = sum(not blocks[reading.analysis].rebuilds for reading in taken)
            self.copies += copies
            words = sum(not isinstance(reading.value, float) for reading in taken)
            outcome = self._outcome(index, first, copies, numbers[id(call.result)] + words)
            result = f"{array.name} ({array.size})" if array else plain(call.result)
            self._add_call(index, inputs, result, [*outcome, listed(rebuilt_in[index], 3)])
        colour_checks(self._calls, "F", HEADER_ROW + len(self._findings.calls))
        show_extremes(self._calls, "E1", f"E{HEADER_ROW + len(self._findings.calls)}")
        show_extremes(self._values, "F1", f"G{HEADER_ROW + self.checked}")
        colour_checks(self._values, "I", HEADER_ROW + self.checked)

    def all_pass(self, first: int = 0, passed: str = OK) -> Formula:
        """Return the check that the values from the `first` on, so far, all agree."""
        checks = self._values.ref(f"I{HEADER_ROW + first + 1}:I{HEADER_ROW + self.checked}")
        count = f'COUNTIF({checks},"{OK}")+COUNTIF({checks},"{NOT_REBUILT}")'
        return verdict(f"{count}={self.checked - first}", passed)

    def _add_headers(self) -> None:
        self._calls.heading(
            "Every add-in call",
            "Studies and ranges are listed on Audit inputs, and the checks on Audit values.",
        )
        words = [LEFT_HEADER | style.INDENT] * 4
        styles = [*words, RIGHT_HEADER, style.HEADER, style.HEADER, *words]
        self._calls.row((HEADER_ROW - 1, 0), _CALL_HEADERS, styles)
        make_room(self._calls, HEADER_ROW - 1)
        self._values.heading(
            "Recorded values against rebuilt ones",
            "A value passes when it equals the rebuilt one, and every check of that analysis passes. "
            f"One that is marked '{NOT_REBUILT}' only equals pubbias's own number.",
        )
        self._values.row(
            (HEADER_ROW - 1, 0), _VALUE_HEADERS, [*[LEFT_HEADER] * 5, *[RIGHT_HEADER] * 3, style.HEADER]
        )

    def _add_call(self, index: int, inputs: str, result: Content, outcome: Sequence[Content]) -> None:
        call = self._findings.calls[index]
        formula = (
            call.formula if call.formula == f"={call.text}" else f"{call.formula}\nThis call: {call.text}"
        )
        cells = (
            index + 1,
            call.place,
            formula,
            inputs,
            result,
            *outcome,
            call.notes,
            call.replacement,
            call.version,
        )
        self._calls.row((HEADER_ROW + index, 0), cells, _CALL_STYLES)
        make_room(self._calls, HEADER_ROW + index)

    def _arguments(self, index: int) -> Iterator[str]:
        call, studies = self._findings.calls[index], self._findings.studies_of.get(index)
        function = FUNCTIONS.get(call.function)
        names = [argument.name for argument in function.arguments[: len(call.arguments)]] if function else []
        max_rows = SAMPLE_ROWS if call.replacement == "native formula" else None
        for name, text, value in zip_longest(names, call.argument_texts, call.arguments):
            if not text and value is None:
                continue
            if studies is not None and name in ("effects", "std_errors"):
                words = f"{self._inputs.names[studies]} ({len(studies):,} studies)"
            else:
                words = self._inputs.describe(value, f"{text}, used at {call.place}", max_rows)
            source = "" if text in (words, None) else f"{text} = "
            yield f"{name or 'argument'}: {source}{words}"

    def _recorded(self, reading: Reading, array: Range | None) -> Content:
        """Point at the value where it is listed, so that the reader's eye and the check see one number."""
        row, column = reading.position
        if array is None:
            return Formula(self._calls.ref((HEADER_ROW + reading.call, _RESULT_COLUMN)))
        if row < array.rows:
            return Formula(self._inputs.sheet.ref((array.first_row + row, column + 1)))
        return plain(reading.value)

    def _add_value(self, reading: Reading, recorded: Content, block: Block) -> None:
        self.checked += 1
        row, call = HEADER_ROW + self.checked, self._findings.calls[reading.call]
        if isinstance(reading.analysis.output(reading.output), str | CellError):
            difference, same = None, f"F{row}=G{row}"
        else:
            difference = Formula(f'IFERROR(G{row}-F{row},"")')
            same = agree(f"G{row}", f"F{row}", block.outside(block.quantities[reading.output].scale))
        down, across = reading.position
        within = f"row {down + 1}, column {across + 1}" if isinstance(call.result, list) else ""
        cells: list[Content] = [reading.call + 1, call.place, within, reading.output, block.name, recorded]
        rebuilt, look = _rebuilt(reading, block)
        sound = f'AND({same},{block.outside("{verdict}")}="{OK}")'
        cells += rebuilt, difference, verdict(sound, OK if block.rebuilds else NOT_REBUILT)
        self._values.row((row - 1, 0), cells, [*[LABEL | style.LEFT] * 5, FIGURE, look, DIFFERENCE, CHECK])

    def _outcome(self, index: int, first: int, copies: int, numbers: int) -> tuple[Content, Content]:
        call = self._findings.calls[index]
        if compared := self.checked - first:
            count = compared - copies
            return self.all_pass(
                first, OK if count else NOT_REBUILT
            ), f"{count:,} of {max(numbers, compared):,}"
        if call.replacement == "native formula":
            return "Live", None
        if not numbers:
            return "No number", None
        self.unchecked.append(index)
        return "Not checked", f"0 of {numbers:,}"


def _rebuilt(reading: Reading, block: Block) -> tuple[Content, style.Style]:
    if block.rebuilds:
        return Formula(block.rebuilt(reading.output, reading.level)), FIGURE
    # The block lists the 95% limits only.
    if reading.output == "quantiles":
        return float(reading.analysis.output("quantiles")[reading.position[0]]), GIVEN
    if reading.output in ("lower", "upper") and reading.level != 0.95:
        return reading.analysis.output(reading.output, reading.level), GIVEN
    return Formula(block.rebuilt(reading.output, reading.level)), GIVEN


def _count_numbers(result: Result) -> int:
    rows = result if isinstance(result, list) else [[result]]
    return sum(isinstance(cell, float) for row in rows for cell in row)

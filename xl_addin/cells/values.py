"""What a cell can hold, and how a failure becomes an Excel error."""

from dataclasses import dataclass, field

from pubbias_core.errors import FitError, NoAnswerError, PubbiasError, RangeError


@dataclass(frozen=True)
class CellError:
    """An Excel error such as "#N/A", with its reason. Errors with one code are equal."""

    code: str
    message: str = field(default="", compare=False)


Position = tuple[int, int]
"""A row and a column."""
Scalar = float | str | bool | CellError | None
Grid = list[list[Scalar]]
Cell = float | str | CellError
Result = Cell | list[list[Cell]]

CELL_TEXT_LIMIT = 32_767
# Longer text in the array that a VBA function returns turns the whole array into #VALUE!.
ARRAY_TEXT_LIMIT = 255
_CUT = "... (cut short: press Explain)"


class ErrorInArgument(PubbiasError):
    """An argument holds an Excel error, which the function hands on."""

    def __init__(self, error: CellError, place: str) -> None:
        super().__init__(f"{place} holds {error.code}. {error.message}".strip())
        self.code = error.code


def error_code(error: PubbiasError) -> str:
    """Return the Excel error that stands for a failure."""
    if isinstance(error, ErrorInArgument):
        return error.code
    if isinstance(error, NoAnswerError):
        return "#N/A"
    return "#NUM!" if isinstance(error, RangeError | FitError) else "#VALUE!"


def cell_error(error: PubbiasError) -> CellError:
    """Return what a cell shows for a failure."""
    return CellError(error_code(error), str(error))


def cut_short(text: str, limit: int = ARRAY_TEXT_LIMIT) -> str:
    """Return text as Excel gets it from the add-in."""
    return text if len(text) <= limit else text[: limit - len(_CUT)] + _CUT


def as_in_excel(result: Result) -> Result:
    """Return a result with the long texts of an array cut short. Rows without text are not copied."""
    if not isinstance(result, list):
        return result
    return [
        [cut_short(cell) if isinstance(cell, str) else cell for cell in row] if str in map(type, row) else row
        for row in result
    ]

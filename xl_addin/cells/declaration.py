"""Declaring a worksheet function once.

The declaration yields the call from Python, the xlwings shim, the VBA wrapper, the Function Wizard help
and the reference page. An argument's type says how its cells are read:

    float, int, str   one cell holding a number, a whole number or a word
    Numbers, Words    one cell, or an array that gives an array of results
    Column            one row or column of raw cells
    Block             a rectangle of raw cells
    ... | Auto        a number, or the word "auto"

A blank in an argument that has a default means that default.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NewType, TypeVar, get_args, get_type_hints

from pubbias_core.checks import Floats
from xl_addin.cells.outputs import Outputs

Column = list[object]
WideRange = Sequence[Sequence[object]]
Numbers = float | Floats
Words = NewType("Words", str)
Auto = Literal["auto"]

ArgumentKind = Literal["number", "integer", "word", "numbers", "words", "column", "block"]
_KINDS: dict[object, ArgumentKind] = {
    float: "number",
    int: "integer",
    str: "word",
    Numbers: "numbers",
    float | Auto: "number",
    Numbers | Auto: "numbers",
    Words: "words",
    Column: "column",
    WideRange: "block",
}
_KINDS |= {annotation | None: kind for annotation, kind in _KINDS.items()}  # type: ignore[operator]

Effects = Annotated[Column, "Effect in each published study; ratios on the log scale."]
StdErrors = Annotated[Column, "Standard error of each published study."]
Level = Annotated[float, "Confidence level of the limits; 0.95 if left out."]
Seed = Annotated[int, "Seed of the random numbers. The same seed gives the same result."]

F = TypeVar("F", bound=Callable[..., object])


@dataclass(frozen=True)
class Argument:
    name: str
    help: str
    kind: ArgumentKind
    optional: bool
    default: object
    takes_auto: bool = False


@dataclass(frozen=True)
class WorksheetFunction:
    name: str
    category: str
    summary: str
    """The first paragraph of the docstring, for the Function Wizard."""
    details: str
    """The rest of it, for the reference page."""
    arguments: tuple[Argument, ...]
    outputs: Outputs | None
    """What the `output` argument can ask for."""
    implementation: Callable[..., object]


FUNCTIONS: dict[str, WorksheetFunction] = {}


def worksheet_function(name: str, *, category: str, outputs: Outputs | None = None) -> Callable[[F], F]:
    """Register a function whose arguments are each `Annotated` with their help.

    It returns a value, a list of rows, or the answer of `Outputs.of`.
    """

    def register(implementation: F) -> F:
        hints = get_type_hints(implementation, include_extras=True)
        parameters = inspect.signature(implementation).parameters.values()
        summary, _, details = (inspect.getdoc(implementation) or "").partition("\n\n")
        arguments = tuple(_argument(parameter, hints[parameter.name]) for parameter in parameters)
        FUNCTIONS[name] = WorksheetFunction(
            name, category, " ".join(summary.split()), details, arguments, outputs, implementation
        )
        return implementation

    return register


def _argument(parameter: inspect.Parameter, hint: Any) -> Argument:
    annotation, help_text = get_args(hint)
    optional = parameter.default is not parameter.empty
    return Argument(
        parameter.name,
        help_text,
        _KINDS[annotation],
        optional,
        parameter.default,
        Auto in get_args(annotation),
    )

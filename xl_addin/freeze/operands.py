"""The arguments of a call, as the native formula that replaces it reads them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import ClassVar

from pubbias_core.checks import fold
from xl_addin.cells.declaration import Argument
from xl_addin.xlsx.syntax import quote

# Takes a step's label and formula, and returns the formula itself or a cell that holds it.
Step = Callable[[str, str], str]


@dataclass(frozen=True)
class Operand:
    text: str = '""'
    """Safe beside any operator."""
    literal: float | str | None = ""
    """Its value if it is typed into the formula; otherwise None."""


class CallWriter:
    """Writes one call as a native formula."""

    words: ClassVar[Mapping[str, Sequence[str]]]
    """The options of each argument that takes a word."""

    def __init__(self, declared: Sequence[Argument], operands: Iterable[Operand], step: Step) -> None:
        given = zip(declared, chain(operands, repeat(Operand())), strict=False)
        self.arguments, self.step = {argument.name: operand for argument, operand in given}, step

    def choose(
        self, name: str, formula: Callable[[str], str], default: str = "", other: str = "#VALUE!"
    ) -> str:
        """Return the formula for the word in an argument, or one that chooses among them all."""
        if (word := self.known_word(name)) is not None and (word or default):
            return formula(word or default)
        text = self.arguments[name].text
        folded = self.step(f"{name} without spaces", f'SUBSTITUTE(SUBSTITUTE({text}," ",""),"_","")')
        for word in reversed(self.words[name]):
            other = f"IF({folded}={quote(word.replace('_', ''))},{formula(word)},{other})"
        # An error takes the default's branch, where it is reported in its turn.
        return f'IF(IFERROR(TRIM({text})="",TRUE),{formula(default)},{other})' if default else other

    def known_word(self, name: str) -> str | None:
        """Return the option that is typed into the formula; empty text if none is typed."""
        if not isinstance(literal := self.arguments[name].literal, str):
            return None
        typed = (word for word in self.words[name] if fold(word) == fold(literal))
        return next(typed, None) if literal.strip() else ""


def unless(faults: Sequence[str], formula: str) -> str:
    """An error among the faults is handed on; one that holds gives #NUM!."""
    return f"IF({'+'.join(faults)},#NUM!,{formula})" if faults else formula

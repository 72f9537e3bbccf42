"""The record of an add-in call that a reviewer's copy no longer holds."""

from dataclasses import dataclass
from typing import Literal

from pubbias_core import __version__
from xl_addin.cells.values import Result

Replacement = Literal["native formula", "guarded value"]


@dataclass(frozen=True)
class RecordedCall:
    """One call as it stood in the model. A formula with several calls has a record for each."""

    place: str
    """Where it stood, in words for a reader: "Results!B2", "'Base case'!C2:D9" or "name adjusted_or"."""
    formula: str
    """The whole original formula as Excel shows it, starting with "="."""
    text: str
    """The call alone, such as 'COPAS_ADJ(Data!B2:B10,Data!C2:C10,,,"se")'."""
    function: str
    """Its key in `xl_addin.functions.FUNCTIONS`."""
    argument_texts: tuple[str, ...]
    """Each argument as written; empty text for a skipped one."""
    arguments: tuple[object, ...] = ()
    """Their values: `xl_addin.call(function, *arguments)` gives `result`. A range is a list of rows."""
    result: Result = ""
    notes: str = ""
    """The cautions on the result, or the reason for its error; otherwise empty."""
    version: str = __version__
    """The version of pubbias that froze it."""
    replacement: Replacement = "guarded value"

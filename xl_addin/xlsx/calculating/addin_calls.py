"""Telling a call to the add-in from a function of the same name that the workbook defines itself."""

import re
from collections.abc import Iterable

from pubbias_core import __version__
from pubbias_core.errors import InputError
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.saved.workbook import Workbook
from xl_addin.xlsx.syntax import Node, mentions, split_sheet

# Also as a browser or Explorer renames a second copy.
ADDIN_FILE = re.compile(r"\bpubbias[^/\\!\"]*\.xlam\b", re.IGNORECASE)


class AddinCalls:
    def __init__(self, book: Workbook, own_functions: Iterable[str] = ()) -> None:
        self.links = [link for link in book.links if ADDIN_FILE.search(link.target)]
        self._prefixes = {f"[{link.number}]" for link in self.links}
        own = {name.upper() for name in own_functions} | {name.upper() for _, name in book.names}
        self._bare = FUNCTIONS.keys() - own
        self._words = [word.lower() for word in (*FUNCTIONS, *self._prefixes, "pubbias")]

    def may_be_in(self, text: str) -> bool:
        """Rule out most sheets and formulas without parsing them."""
        text = text.lower()
        return any(word in text for word in self._words)

    def called_in(self, formula: str) -> bool:
        """Tell whether a formula calls the add-in, even by a name that this release lacks."""
        try:
            return self.may_be_in(formula) and any(map(self.named, mentions(formula)[0]))
        except InputError:
            return True

    def function(self, node: Node) -> str | None:
        """Return the add-in function that a node calls, if it does."""
        return self.named(node.function) if node.kind == "call" else None

    def named(self, written: str) -> str | None:
        """Return the add-in function that a name in capitals, such as "[1]!COPAS_ADJ", stands for."""
        prefix, name = split_sheet(written)
        if prefix is None:
            return name if name in self._bare else None
        if prefix not in self._prefixes and not ADDIN_FILE.search(prefix):
            return None
        # The name may follow that of its VBA module.
        if (name := name.rpartition(".")[2]) not in FUNCTIONS:
            raise InputError(
                f"pubbias {__version__} has no function {name}. Upgrade pubbias, or mend the call."
            )
        return name

    def as_shown(self, formula: str, node: Node) -> str:
        """Return a piece of a formula as Excel's formula bar shows it."""
        text = node.splice(formula, lambda child: self.as_shown(formula, child))
        if node.kind != "call":
            return text.removeprefix("_xlpm.") if node.kind == "reference" else text
        inside = text[len(node.text) + 1 : -1]
        spelled = {"ANCHORARRAY": f"{inside}#", "SINGLE": f"@{inside}"}
        return spelled.get(node.function, f"{self.function(node) or node.function}({inside})")

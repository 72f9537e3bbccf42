"""Finding VBA that needs the add-in. Freeze never edits VBA."""

import re
from collections.abc import Iterator

from pyopenvba import PyOpenVBAError
from pyopenvba.cfb import CFB
from pyopenvba.vba import parse_vba_project

from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.calculating.addin_calls import ADDIN_FILE
from xl_addin.xlsx.saved.package import Package, damaged

_COMMENT = re.compile(r"""("[^"\n]*")|(?:'|^[ \t]*Rem\b)[^\n]*""", re.IGNORECASE | re.MULTILINE)
_FUNCTION = re.compile(r"\bFunction\s+(\w+)", re.IGNORECASE)
_DECLARATION = re.compile(r"\s*(?:Dim|ReDim|Static|Public|Private|Global|Sub|Function)\b", re.IGNORECASE)


class Macros:
    def __init__(self, package: Package) -> None:
        self.modules: dict[str, list[str]] = {}
        self.references: list[str] = []
        for part in package.related(package.main, "vbaProject"):
            try:
                project = parse_vba_project(CFB.from_bytes(package.parts[part]))
                self.modules |= {module.name: _code_lines(module.source) for module in project.modules}
            except PyOpenVBAError as error:
                raise damaged(f"its VBA cannot be read ({error})") from error
            self.references += [reference.libid for reference in project.references]
        self._lines = [line for lines in self.modules.values() for line in lines]
        self.functions = {name.upper() for line in self._lines for name in _FUNCTION.findall(line)}

    def uses_of_addin(self) -> Iterator[str]:
        """Name each module that calls the add-in, with its first such line."""
        if any(map(ADDIN_FILE.search, self.references)):
            yield "The VBA project has a reference to the add-in. Untick it under Tools > References."
        # A model may well have its own variable or range called treated_risk.
        own = {
            word.upper()
            for line in self._lines
            if _DECLARATION.match(line)
            for word in re.findall(r"\w+", line)
        }
        run = "|".join(FUNCTIONS.keys() - self.functions)
        direct = "|".join(FUNCTIONS.keys() - own) or "(?!)"
        pattern = re.compile(
            rf'{ADDIN_FILE.pattern}|\bRun\b.*["!](?:{run})"|["\[].*\b(?:{run})\(|\b(?:{direct})\s*\(|"(?-i:{direct})"',
            re.IGNORECASE,
        )
        for module, lines in self.modules.items():
            for number, line in enumerate(lines, 1):
                if pattern.search(line):
                    yield (
                        f"VBA module {module}, line {number}, calls the add-in: {line.strip()[:80]}. "
                        "Put the call in a cell, and let the macro read that cell."
                    )
                    break


def _code_lines(source: str) -> list[str]:
    """Return the lines that the editor shows, without comments."""
    code = _COMMENT.sub(lambda found: found[1] or "", source)
    return [line for line in code.splitlines() if not line.startswith("Attribute ")]

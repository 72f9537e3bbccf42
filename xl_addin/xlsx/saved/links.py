"""Removing the link to the add-in. Formulas know links by number, so the later ones are renumbered."""

import re
from collections.abc import Sequence

from pubbias_core.errors import InputError
from xl_addin.xlsx.saved.package import decode, elements, encode
from xl_addin.xlsx.saved.workbook import Link, Workbook
from xl_addin.xlsx.syntax import tokens

# Wherever a workbook keeps a formula: cells, rules, names, tables, charts, shapes and controls.
_TAGS = r"(?:\w+:)?(?:f|formula[12]?|definedName|calculatedColumnFormula|totalsRowFormula|sqref|Fmla\w+)"
_ATTRIBUTES = r"macro|textlink|fmla\w+|link|linkedCell|listFillRange"
_FORMULA = re.compile(
    rf"(<{_TAGS}(?:\s[^>]*)?(?<!/)>)([^<\[]*\[[^<]*)"
    rf'|((?:\s(?:{_ATTRIBUTES})|<cfvo\s[^>]*?val)=")([^"\[]*\[[^"]*)'
)
_LINK_NUMBER = re.compile(r"('?\[)(\d+)(?=\])")


def remove_links(book: Workbook, links: Sequence[Link]) -> None:
    """Call this last, when no formula calls the add-in any more."""
    package = book.package
    kept = (link.number for link in book.links if link not in links)
    numbers: dict[int, int | None] = {old: new for new, old in enumerate(kept, 1)}
    numbers = {old: new for old, new in numbers.items() if old != new} | {link.number: None for link in links}
    for link in links:
        package.replace(package.main, link.xml, "")
        package.remove(link.part)
    for listing in elements(package.text(package.main), "externalReferences"):
        if not listing.content.strip():
            package.replace(package.main, listing.xml, "")
    for name, content in package.parts.items():
        if name.endswith((".xml", ".vml")) and any(b"[%d]" % number in content for number in numbers):
            text = content.decode(errors="surrogateescape")
            package.parts[name] = _renumbered_part(name, text, numbers).encode(errors="surrogateescape")


def _renumbered_part(name: str, xml: str, numbers: dict[int, int | None]) -> str:
    def renumbered(found: re.Match[str]) -> str:
        opening, formula = found[1] or found[3], decode(found[2] or found[4])
        pieces = []
        for kind, text in tokens(formula):
            if kind != "text" and (link := _LINK_NUMBER.match(text)) and int(link[2]) in numbers:
                if (number := numbers[int(link[2])]) is None:
                    raise InputError(
                        f"{name} still refers to the add-in, in {formula}. "
                        "Remove the button, shape or formula that does, and freeze again."
                    )
                text = f"{link[1]}{number}{text[link.end() :]}"
            pieces.append(text)
        if "".join(pieces) == formula:
            return found[0]
        text = encode("".join(pieces))
        return opening + (text if found[1] else text.replace('"', "&quot;"))

    return _FORMULA.sub(renumbered, xml)

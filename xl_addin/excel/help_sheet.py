"""The add-in's one sheet, which the Help button opens: the conventions, the buttons and every function."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from pubbias_core import __version__
from xl_addin.cells.declaration import WorksheetFunction
from xl_addin.functions import FUNCTIONS
from xl_addin.xlsx.addin_link import ADDIN_SHEET
from xl_addin.xlsx.writing import Book, style, write

# A style, then the text of the two columns.
_Row = tuple[style.Style, str, str]

_TOP = {"valign": "top"}
_GUIDE = {
    "Using the functions": {
        "A first formula": 'COST_PER_RESPONDER(COPAS_ADJ(C2:C10, D2:D10, 0.37), "logOR", 0.3, 1200, "bad")',
        "Studies": "Give effects and standard errors as two rows or two columns, with ratios on the log "
        "scale. A header and rows blank in both are skipped. Estimates come back on the same scale.",
        "Outputs": 'A function returns one number, chosen by output. "table" gives every such output '
        'with labels, and "notes" the cautions in words.',
        "Errors": "#VALUE! is unusable input, or a Python that could not be reached. #NUM! is a value out of "
        "range or a failed fit. #N/A means that the answer does not exist. Press Explain for the reason.",
        "Excel 2016 and 2019": "For a result of several cells, select them all and press Ctrl+Shift+Enter.",
        "From VBA": 'Application.Run("COPAS_ADJ", Range("C2:C10"), Range("D2:D10"), 0.37). Repeated calls '
        "with the same inputs are answered without Python.",
        "If nothing works": 'Press Restart. If that fails, run "pubbias doctor" in a terminal.',
    },
    "Buttons": {
        "New from template": "Opens a new workbook from a template.",
        "Insert scenario table": "Adds a sheet of Copas scenarios for the selected block of studies.",
        "Explain": "Shows why the selected cell has an error, or the cautions on its result.",
        "Reviewer copy": "Saves a copy of the workbook that works without the add-in.",
        "Relink": "Points a colleague's workbook to the add-in on this computer.",
        "Restart": "Restarts Python and recalculates every open workbook.",
        "Self-test": "Checks the add-in against worked examples.",
    },
}


def help_workbook() -> bytes:
    """Return a workbook whose one sheet is the help."""
    book = Book("pubbias")
    sheet = book.sheet(ADDIN_SHEET, widths=[24, 100], landscape=False)
    sheet.heading(f"pubbias {__version__}", "Publication bias scenarios for cost-effectiveness models")
    for row, (look, topic, text) in enumerate(_rows(), 3):
        sheet.put(f"A{row}", topic, look | _TOP)
        sheet.paragraph(f"B{row}", text or " ", look | _TOP)
    return write(book)


def _rows() -> Iterator[_Row]:
    for section, entries in _GUIDE.items():
        yield from [(style.TEXT, "", ""), (style.SECTION, section, "")]
        yield from ((style.TEXT, topic, text) for topic, text in entries.items())
    copas_first = sorted(FUNCTIONS.values(), key=lambda each: (each.category != "Copas", each.category))
    for category, functions in groupby(copas_first, attrgetter("category")):
        yield from [(style.TEXT, "", ""), (style.SECTION, category, "")]
        for function in functions:
            yield from _function_rows(function)


def _function_rows(function: WorksheetFunction) -> Iterator[_Row]:
    names = [f"[{argument.name}]" if argument.optional else argument.name for argument in function.arguments]
    yield style.CHOSEN, function.name, f"{function.name}({', '.join(names)})"
    yield style.TEXT, "", " ".join(f"{function.summary} {function.details}".replace("`", "").split())
    for name, argument in zip(names, function.arguments, strict=True):
        yield style.TEXT, name, argument.help
    for output in function.outputs.members if function.outputs else ():
        yield style.TEXT, f'    "{output.name}"', output.help

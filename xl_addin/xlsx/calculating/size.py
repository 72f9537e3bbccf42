"""The limit on how much is frozen, which bounds time and memory."""

import re

from pubbias_core.errors import InputError
from xl_addin.xlsx.addresses import Area
from xl_addin.xlsx.calculating.addin_calls import AddinCalls
from xl_addin.xlsx.saved.package import attributes, decode
from xl_addin.xlsx.saved.sheet import SavedSheet

MAX_CELLS = 250_000
_ARRAY_FORMULA = re.compile(r"""<f(\s[^>]*\bt=["']array["'][^>]*)>([^<]+)""")


class TooLargeError(InputError):
    """It concerns the whole workbook, so it ends the work at once."""


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise TooLargeError(
            f"the add-in's results and their guards take over {MAX_CELLS:,} cells, which is the limit. "
            "Ask for fewer draws, and take more from them with PERCENTILE(draws,RAND()). "
            "For very long inputs, paste the result as a value."
        )


def array_cells(sheet: SavedSheet, addin: AddinCalls) -> int:
    """Count the cells of array formulas that call the add-in, without reading the sheet's cells."""
    areas = (
        Area.parse(sheet.name, attributes(marks)["ref"])
        for marks, text in _ARRAY_FORMULA.findall(sheet.xml)
        if addin.called_in(decode(text))
    )
    return sum(area.height * area.width for area in areas)

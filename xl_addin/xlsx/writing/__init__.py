"""Describing a workbook once, and writing it with a cached value for every formula.

    book = Book("Costs")
    sheet = book.sheet("Inputs", widths=[30, 14])
    sheet.heading("Inputs", "Change the yellow cells.")
    sheet.put("B4", 1200, style.INPUT | style.MONEY, name="cost")
    sheet.row("A5", ["Twice that", Formula("2*cost")], [style.TEXT, style.MONEY])
    calculate(book)["Inputs!B5"], write(book)

A `str` is always text; only a `Formula` is a formula. Write formulas as a user types them in Excel 2016.

The engine that computes the cached values differs from Excel in two known ways. A skipped argument of an
add-in call arrives as 0, so write "". And some functions of one value, such as ISNUMBER and EXACT, do not
map over a range inside SUMPRODUCT. Confirm every new workbook in LibreOffice.
"""

from xl_addin.xlsx.writing import style
from xl_addin.xlsx.writing.book import Book, Chart, Content, Fitted, Formula, Sheet, address, literal
from xl_addin.xlsx.writing.calculation import CalculatedBook, calculate
from xl_addin.xlsx.writing.output import write

__all__ = [
    "Book",
    "CalculatedBook",
    "Chart",
    "Content",
    "Fitted",
    "Formula",
    "Sheet",
    "address",
    "calculate",
    "literal",
    "style",
    "write",
]

"""Native charts in the house style.

Their data hold no error cells. A point that does not exist is parked outside a fixed axis, and a line that
ends early repeats its last point.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from xl_addin.workbooks.builders.decision import in_words
from xl_addin.xlsx.writing import Chart, Content, Formula, Sheet, address, style

Options = dict[str, Any]

PARKED = -1
WIDTH, HEIGHT = 600, 380
_FONT = {"name": "Calibri", "size": 9, "color": style.GREY}


class ChartData:
    """Lays out what the charts read, in titled blocks from left to right."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self._left, self._labels = sheet, 2, 0
        sheet.heading("Chart data", f"A point that does not exist is parked at {PARKED}, outside the axes.")
        sheet.section("A4", "Titles and limits")
        sheet.heights[5] = 42

    def label(self, formula: str) -> str:
        """Add one cell, and return its reference."""
        self._labels += 1
        place = f"A{5 + self._labels}"
        self.sheet.put(place, Formula(formula), style.LEFT)
        return self.sheet.ref(place)

    def cell(self, column: int, row: int) -> str:
        """Return the address of a cell in the next block, counted from its first value."""
        return address(5 + row, self._left + column)

    def block(
        self, title: str, headers: Sequence[str], rows: Sequence[Sequence[Content]], name: str = ""
    ) -> "ChartBlock":
        """Add a table."""
        left = self._left
        self.sheet.section(f"{address(3, left)}:{address(3, left + len(headers) - 1)}", title)
        self.sheet.row((4, left), headers, style.HEADER)
        for down, row in enumerate(rows):
            self.sheet.row((5 + down, left), row, style.EFFECT | {"shrink": True})
        if name:
            self.sheet.define(name, f"{self.cell(0, 0)}:{self.cell(len(headers) - 1, len(rows) - 1)}")
        self._left += len(headers) + 1
        return ChartBlock(self.sheet, left, len(rows))


class ChartBlock:
    def __init__(self, sheet: Sheet, left: int, height: int) -> None:
        self._sheet, self._left, self._height = sheet, left, height

    def __call__(self, column: int, row: int | None = None, width: int = 1) -> str:
        """Return the reference to a column, or to cells in one row."""
        top, bottom = (0, self._height - 1) if row is None else (row, row)
        across = self._left + column
        return self._sheet.ref(f"{address(5 + top, across)}:{address(5 + bottom, across + width - 1)}")


def line(name: str, x: str, y: str, colour: str, *, width: float = 1.75, dash: str = "solid") -> Options:
    """Return a series drawn as a line. A name that starts with "=" is read from that cell."""
    look = {"color": colour, "width": width, "dash_type": dash}
    return {"name": name, "categories": f"={x}", "values": f"={y}", "line": look, "marker": {"type": "none"}}


def points(name: str, x: str, y: str, colour: str, *, shape: str = "circle", size: int = 6) -> Options:
    """Return a series drawn as markers."""
    marker = {"type": shape, "size": size, "fill": {"color": colour}, "border": {"color": colour}}
    return {"name": name, "categories": f"={x}", "values": f"={y}", "line": {"none": True}, "marker": marker}


def axis(name: str, **options: Any) -> Options:
    """Return an axis that stays at the edge of the plot."""
    return {
        "name": name,
        "name_font": _FONT | {"size": 10, "bold": False},
        "num_font": _FONT,
        "num_format": "General",
        "line": {"color": style.GREY, "width": 0.75},
        "major_gridlines": {"visible": False},
        # This sets where the other axis crosses this one.
        "crossing": "max" if options.get("reverse") else "min",
    } | options


def chart(
    title: str,
    series: Sequence[Options],
    x: Options,
    y: Options,
    *,
    legend: Mapping[str, Any] | None = None,
    size: tuple[int, int] = (WIDTH, HEIGHT),
) -> Chart:
    """Return a chart. A title that starts with "=" is read from that cell."""
    settings = {
        "title": {"name": title, "name_font": _FONT | {"size": 12, "bold": True, "color": style.NAVY}},
        "x_axis": x,
        "y_axis": y,
        "legend": {"position": "bottom", "font": _FONT} | dict(legend or {}),
        "size": {"width": size[0], "height": size[1]},
        "chartarea": {"border": {"color": style.RULE}},
    }
    return Chart(series, settings)


def forest(data: ChartData, title: str, rows: Sequence[tuple[str, ...]], size: tuple[int, int]) -> Chart:
    """Return a forest plot. Each row has five formulas: is it used, name, estimate, lower, upper."""
    headers = ["Used", "Name", "Figures", "From", "To", "Height", "Height", "Estimate", "Its height"]
    block = data.block(
        "Forest plot", headers, [_forest_row(data, i, len(rows), *row) for i, row in enumerate(rows)]
    )
    low, high = f"MIN(0,{block(3)})", f"MAX(0,{block(4)})"
    margins = [Formula(f"{end}{side}0.4*({high}-{low})") for end, side in ((low, "-"), (high, "+"))]
    frame = data.block(
        "Frame", ["No effect", "Height", "Room for labels"], [[0, i, margins[i]] for i in (0, 1)]
    )
    label = {"series_name": True, "font": _FONT | {"color": "#222222"}}
    series = [
        line("No effect", frame(0), frame(1), style.RULE, width=1),
        line("Room for labels", frame(2), frame(1), style.RULE) | {"line": {"none": True}},
    ]
    for row in range(len(rows)):
        name = label | {"position": "left", "custom": [None, {"delete": True}]}
        series += [
            line(f"={block(1, row)}", block(3, row, 2), block(5, row, 2), style.NAVY, width=1.25)
            | {"data_labels": name},
            line(f"={block(2, row)}", block(4, row), block(5, row), style.NAVY)
            | {"data_labels": label | {"position": "right"}},
        ]
    series.append(points("Estimate", block(7), block(8), style.NAVY, shape="square"))
    x = axis("=" + data.label('scale_name&IF(is_ratio," (the labels give the ratio)","")'))
    y = {"min": 0, "max": 1, "visible": False, "major_gridlines": {"visible": False}, "crossing": "min"}
    return chart(title, series, x, y, legend={"none": True}, size=size)


def _forest_row(
    data: ChartData, row: int, count: int, used: str, name: str, estimate: str, lower: str, upper: str
) -> list[Content]:
    """The rows in use share the height evenly. One with no estimate has its labels at no effect."""
    here = [data.cell(column, row) for column in range(6)]
    middle, low, high = (in_words(value, "MAX(1,digits-1)") for value in (estimate, lower, upper))
    has_limits = f"COUNT({lower},{upper})=2"
    figures = (
        f'IF(ISNUMBER({estimate}),{middle}&IF({has_limits}," ("&{low}&" to "&{high}&")",""),"no estimate")'
    )
    rank, total = (f"SUM({data.cell(0, 0)}:{data.cell(0, last)})" for last in (row, count - 1))
    formulas = [
        f"IF({used},1,0)",
        *(f'IF({here[0]}=1,{words}," ")' for words in (name, figures)),
        *(f"IF({has_limits},{limit},N({estimate}))" for limit in (lower, upper)),
        f"IF({here[0]}=1,1-({rank}-0.5)/{total},{PARKED})",
        here[5],
        f"N({estimate})",
        f"IF(ISNUMBER({estimate}),{here[5]},{PARKED})",
    ]
    return [Formula(formula) for formula in formulas]

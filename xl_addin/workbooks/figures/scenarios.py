"""The figures of the scenarios workbook, and the Copas contour plot, for papers.

They are drawn from the workbook's own cells, so they always agree with its charts.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, NullFormatter, PercentFormatter
from scipy.special import ndtri

from pubbias_core.checks import Floats
from pubbias_core.copas.model import RESIDUAL_ALPHA, CopasModel
from pubbias_core.errors import InputError, NoAnswerError
from pubbias_core.studies import Studies
from xl_addin.workbooks.builders.scenarios import DEFAULTS, SCENARIOS, rows
from xl_addin.workbooks.builders.scenarios.inputs import EFFECTS
from xl_addin.workbooks.builders.scenarios.plots import CONTOUR_LEVELS, LEAST_CHANCE
from xl_addin.workbooks.builders.template import Inputs
from xl_addin.workbooks.figures.style import BLUE, GREY, INK, ORANGE, PALE, PURPLE, styled
from xl_addin.xlsx.writing import calculate

_THOUSANDS = FuncFormatter(lambda value, _: f"{value:,.10g}")
_CHANCE_AXIS = "Chance that the least precise study is published"
_GRID = 30
# The ticks in each decade of an axis that spans more than so many decades.
_RATIO_TICKS = {2.5: (1,), 1: (1, 2, 5), 0.5: (1, 1.5, 2, 3, 5, 7)}


class ScenarioFigures:
    """Six figures of one meta-analysis. Each method returns a Matplotlib `Figure`."""

    def __init__(self, inputs: Inputs) -> None:
        """Take the inputs of the scenarios workbook, by name."""
        self._book = SCENARIOS.fill(inputs, live=True)
        # The draws take most of the time, and only the acceptability curves need them.
        sheets = [
            replace(sheet, cells={}) if sheet.name in ("Draws", "Limits", "Probabilistic") else sheet
            for sheet in self._book.sheets
        ]
        self._values = calculate(replace(self._book, sheets=sheets))
        for check in (
            "study_problem",
            "fit_problem",
            "stress_problem",
            "decision_problem" * ("event" in inputs),
        ):
            if problem := self._values.get(check):
                raise InputError(problem)

    @classmethod
    def of(cls, studies: Studies, measure: str, **inputs: Any) -> Self:
        """Take studies on the analysis scale of `measure`, such as "OR".

        `inputs` are the workbook's, such as `event`, `baseline_risk`, `incremental_cost`,
        `qalys_per_responder` and `threshold`.
        """
        if unknown := inputs.keys() - SCENARIOS.example.keys():
            raise InputError(f"The workbook has no input named {', '.join(sorted(unknown))}.")
        data = np.column_stack([studies.effects, studies.std_errors]).tolist()
        return cls({**DEFAULTS, "measure": measure, "data_layout": EFFECTS, "study_data": data, **inputs})

    @styled
    def funnel(self) -> Figure:
        """The studies against contours of statistical significance."""
        studies, (figure, axes) = self._studies, _new("Contour-enhanced funnel plot")
        depth = 1.05 * studies.std_errors.max()
        widths = [-ndtri(level / 2) * depth for level in CONTOUR_LEVELS]
        shades = ("#FFFFFF", "#C8C8C8", "#E6E6E6")
        labels = [
            "_",
            *(f"{low} < p < {high}" for high, low in pairwise(CONTOUR_LEVELS)),
        ]
        for width, shade, label in reversed(list(zip(widths, shades, labels, strict=True))):
            axes.fill(
                self._natural(np.array([-width, 0, width])), [depth, 0, depth], color=shade, label=label, lw=0
            )
        estimates = {name: estimate for name, estimate, *_ in self._scenarios}
        for name, colour in ((rows.UNADJUSTED.name, INK), (rows.AVERAGE.name, ORANGE)):
            if not np.isnan(estimates[name]):
                axes.axvline(estimates[name], color=colour, linewidth=1.2, label=name)
        axes.plot(
            self._natural(studies.effects), studies.std_errors, "o", color=BLUE, mec="white", label="Studies"
        )
        axes.set(ylim=(depth, 0), ylabel="Standard error")
        self._effect_axis(axes, "x")
        figure.legend(loc="outside lower center", ncols=3)
        return figure

    @styled
    def forest(self) -> Figure:
        """Each scenario's effect with its interval."""
        figure, axes = _new("Scenarios, with 95% intervals")
        names, *columns = zip(*self._scenarios, strict=True)
        estimates, lower, upper = np.array(columns)
        places, digits = np.arange(len(names)), max(1, int(self._values["digits"]) - 1)
        axes.axvline(self._natural(0.0), color=PALE, linewidth=1)
        self._mark_break_even(axes.axvline)
        axes.hlines(places, lower, upper, color=BLUE)
        axes.plot(estimates, places, "s", color=BLUE)
        axes.set(yticks=places, yticklabels=names, ylim=(len(names) - 0.5, -0.5))
        figures = [
            "no estimate" if np.isnan(row[0]) else "{:,.{d}f} ({:,.{d}f} to {:,.{d}f})".format(*row, d=digits)
            for row in zip(estimates, lower, upper, strict=True)
        ]
        right = axes.secondary_yaxis("right")
        right.set_ticks(places, [text.removesuffix(" (nan to nan)").replace("-", "−") for text in figures])
        for side, owner in (("left", axes), ("right", right)):
            owner.spines[side].set_visible(False)
            owner.tick_params(axis="y", length=0)
        self._effect_axis(axes, "x")
        if self._values["is_priced"] and axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside lower center")
        return figure

    @styled
    def path(self) -> Figure:
        """The estimate and the residual p as selection grows."""
        self._require_path()
        shown = self._column("path_steps") >= LEAST_CHANCE
        chances, estimates, lower, upper, residual = (
            self._column(f"path_{name}")[shown]
            for name in ("steps", "estimates", "lower", "upper", "residuals")
        )
        figure = Figure(figsize=(7, 5.6))
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        top.fill_between(
            chances,
            self._natural(lower),
            self._natural(upper),
            color=BLUE,
            alpha=0.15,
            lw=0,
            label="95% interval",
        )
        top.plot(chances, self._natural(estimates), label="Estimate")
        top.axhline(self._natural(0.0), color=GREY, linewidth=0.8)
        self._mark_break_even(top.axhline)
        self._effect_axis(top, "y")
        top.set(title="Estimate as selection grows")
        bottom.plot(chances, residual)
        bottom.axhline(
            RESIDUAL_ALPHA, color=GREY, linestyle=":", linewidth=1.2, label=f"p = {RESIDUAL_ALPHA}"
        )
        bottom.set(title="Asymmetry that selection leaves unexplained", ylabel="Residual p", ylim=(0, None))
        bottom.set(xlabel=_CHANCE_AXIS, xlim=(1, LEAST_CHANCE))
        figure.legend(loc="outside lower center", ncols=4)
        return figure

    @styled
    def cost(self) -> Figure:
        """The cost per responder against the unpublished studies, with the threshold."""
        self._require_costs()
        plotted, unpublished, ratios = self._table("cost_line").T
        *_, added, stressed = self._table("stress_line").T
        name = f"Cost per {self._values['gain_name']}"
        if self._values["incremental_cost"] < 0:
            raise NoAnswerError(
                f"The new therapy saves money, so its {name.lower()} would fall as the gain shrinks. "
                "The path figure shows the break-even effect."
            )
        if added[0] < 0:
            raise NoAnswerError(
                f"There is no {name.lower()}: the new therapy gains nothing, even without selection."
            )
        figure, axes = _new(f"{name} with unpublished studies")
        trials = f"Trials {self._values['assumed_size']} with {self._values['assumed_result']}"
        axes.plot(added, stressed, color=PURPLE, label=trials)
        if plotted.any():
            axes.plot(unpublished, ratios, color=BLUE, label="Along the Copas path")
        if self._values["has_price"]:
            axes.axhline(self._values["price"], color=ORANGE, linewidth=1.2, label="Threshold × QALYs")
            ((tipping, price),) = self._table("cost_tipping_point")
            if tipping >= 0:
                axes.plot(
                    tipping, price, "D", color=ORANGE, label=f"Copas tipping point: {tipping:.1f} studies"
                )
        figure.legend(loc="outside lower center", ncols=2)
        axes.set(
            xlabel="Unpublished studies",
            ylabel=name,
            xlim=(0, None),
            ylim=(0, None),
        )
        axes.yaxis.set_major_formatter(_THOUSANDS)
        return figure

    @styled
    def acceptability(self) -> Figure:
        """Each scenario's probability of being cost-effective, against the threshold."""
        self._require_costs()
        figure, axes = _new("Acceptability curves")
        thresholds, *curves = np.array([_numbers(row) for row in calculate(self._book)["acceptability"]]).T
        for name, curve, row in zip(self._names, curves, rows.SCENARIOS, strict=True):
            if not np.isnan(curve).any():
                axes.plot(thresholds, curve, color=row.colour, label=name, linewidth=1.4)
        priced = self._values["has_price"]
        if priced:
            axes.axvline(self._values["threshold"], color=GREY, linestyle=":", linewidth=1)
        axes.set(
            xlabel=f"Threshold per {'QALY' if priced else self._values['gain_name']}",
            xlim=(0, thresholds[-1]),
        )
        axes.set(ylabel="Probability of being cost-effective", ylim=(0, 1.005))
        axes.xaxis.set_major_formatter(_THOUSANDS)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(loc="outside right center")
        return figure

    @styled
    def contour(self) -> Figure:
        """The Copas estimate over the two selection parameters, with the path across it."""
        self._require_path()
        model = CopasModel(self._studies, direction=self._values["favoured"] or None)
        fits = model.grid(_GRID)
        grid = fits[0].batch
        gamma0, gamma1, estimates = (
            values.reshape(_GRID, _GRID)
            for values in (grid.selection.gamma0, grid.selection.gamma1, grid.estimates)
        )
        figure, axes = _new(f"{self._values['effect_name']} under each degree of selection")
        lines = axes.contour(
            gamma0, gamma1, self._natural(estimates), levels=8, colors=BLUE, linewidths=1, linestyles="solid"
        )
        axes.clabel(lines, fmt="%.3g", fontsize=8)
        line, marks = (
            model.path.at(chances) for chances in (np.linspace(0.99, 0.05, 95), np.arange(9, 0, -1) / 10)
        )
        axes.plot(
            line.gamma0, line.gamma1, color=ORANGE, linewidth=1.2, label="The path, marked with p_small"
        )
        axes.plot(marks.gamma0, marks.gamma1, "o", color=ORANGE, markersize=4)
        for tenths, point in zip(range(9, 0, -1), zip(marks.gamma0, marks.gamma1, strict=True), strict=True):
            axes.annotate(f"{tenths / 10}", point, xytext=(3, -11), textcoords="offset points", color=ORANGE)
        axes.set(xlabel="γ0: higher means that more studies are published", xlim=(gamma0.min(), gamma0.max()))
        axes.set(ylabel="γ1: weight of precision", ylim=(gamma1.min(), gamma1.max()))
        figure.legend(loc="outside lower center")
        return figure

    @cached_property
    def _studies(self) -> Studies:
        effects, std_errors = self._column("study_effects"), self._column("study_errors")
        return Studies(effects[~np.isnan(effects)], std_errors[~np.isnan(effects)])

    @cached_property
    def _names(self) -> list[str]:
        chances = {name: chance for name, chance, *_ in self._values["scenario_table"]}
        chances[rows.AVERAGE.name] = None
        return [f"{name} ({p:.2f})" if isinstance(p, float) else name for name, p in chances.items()]

    @cached_property
    def _scenarios(self) -> list[tuple[Any, ...]]:
        """The name, effect and limits of each scenario in use, with ratios unlogged."""
        table = zip(self._names, self._values["scenario_table"], strict=True)
        return [(name, *_numbers(row[3:6])) for name, row in table if row[3] != ""]

    def _table(self, name: str) -> Floats:
        return np.array([_numbers(row) for row in self._values[name]])

    def _column(self, name: str) -> Floats:
        return self._table(name)[:, 0]

    def _natural(self, effects: Any) -> Any:
        return np.exp(effects) if self._values["is_ratio"] else effects

    def _effect_axis(self, axes: Axes, which: str) -> None:
        axis = axes.xaxis if which == "x" else axes.yaxis
        axis.set_label_text(self._values["effect_name"])
        if not self._values["is_ratio"]:
            return
        axes.set(**{f"{which}scale": "log"})
        decades = np.ptp(np.log10(axis.get_view_interval()))
        steps = next((steps for least, steps in _RATIO_TICKS.items() if decades > least), None)
        axis.set_major_locator(LogLocator(subs=steps) if steps else AutoLocator())
        axis.set_major_formatter(_THOUSANDS)
        axis.set_minor_formatter(NullFormatter())

    def _mark_break_even(self, draw: Any) -> None:
        if isinstance(effect := self._values["break_even"], float):
            draw(self._natural(effect), color=ORANGE, linewidth=1.2, label="Break-even")

    def _require_path(self) -> None:
        if np.isnan(self._column("path_estimates")).all():
            raise NoAnswerError(f"There is no Copas fit. {self._values['copas_notes']}")

    def _require_costs(self) -> None:
        if self._values["is_rate"]:
            raise NoAnswerError("A rate ratio is not costed.")
        if not (self._values["has_gain"] and isinstance(self._values["incremental_cost"], float)):
            raise NoAnswerError(
                "It needs the event, the incremental cost and, for a risk, the baseline risk."
            )


def _new(title: str) -> tuple[Figure, Axes]:
    figure = Figure()
    return figure, figure.add_subplot(title=title)


def _numbers(cells: Sequence[object]) -> Any:
    return [cell if isinstance(cell, float) else np.nan for cell in cells]

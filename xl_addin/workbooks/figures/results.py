"""The numbers behind the scenario figures: those of the workbook's charts, computed from the fits."""

import math
from contextlib import suppress
from dataclasses import astuple
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr

from pubbias_core.checks import Floats, choose
from pubbias_core.copas import CopasModel, copas_tipping
from pubbias_core.copas.ranges import USUAL_RANGES
from pubbias_core.copas.tipping import TIPPING_STEPS
from pubbias_core.direction import favoured_side, side_of
from pubbias_core.draws import draws_through, standard_normal_draws
from pubbias_core.economics.responders import benefit_sign
from pubbias_core.economics.risk import risk_difference
from pubbias_core.effect_sizes import EFFECT_NAMES, RATIO_MEASURES, analysis_scale
from pubbias_core.errors import InputError, NoAnswerError, PubbiasError
from pubbias_core.scenarios import Decision, Scenario, bias_scenarios
from pubbias_core.stress import USUAL_SHARE, StressTest
from pubbias_core.studies import Studies
from xl_addin.cells.columns import read_numbers
from xl_addin.cells.outputs import read_or_error
from xl_addin.cells.values import CellError
from xl_addin.functions.copas import COPAS_OUTPUTS
from xl_addin.workbooks.builders.scenarios import draws, rows
from xl_addin.workbooks.builders.scenarios.inputs import BENEFIT_SIDE
from xl_addin.workbooks.builders.scenarios.plots import LEAST_CHANCE, STRESS_POINTS
from xl_addin.workbooks.builders.template import Inputs, as_rows, word

_ABOVE_0, _BLANK = 1e-300, (None, None)


class ScenarioResults:
    """Studies, with the other inputs of the scenarios workbook. Effects are on the analysis scale."""

    def __init__(self, studies: Studies, inputs: Inputs) -> None:
        self.studies, self._inputs = studies, inputs
        self.measure = choose("measure", word(inputs, "measure"), EFFECT_NAMES)
        self.is_ratio, self.is_risk = self.measure in RATIO_MEASURES, self.measure in ("OR", "RR", "HR", "RD")
        event, direction = word(inputs, "event"), word(inputs, "direction").replace(BENEFIT_SIDE, "")
        self.sign = benefit_sign(event) if event else 0
        self.better = side_of(self.sign) if event else None
        self.side = favoured_side(studies, direction or None, self.better)
        self.cost = self.number("incremental_cost", -math.inf)
        self.baseline: Any = self.number("baseline_risk", _ABOVE_0, 1) if self.is_risk else None
        qalys = self.number("qalys_per_responder", _ABOVE_0)
        self.threshold = self.number("threshold", _ABOVE_0)
        self.price = qalys and self.threshold and qalys * self.threshold
        gained = "extra responder" if self.sign > 0 else "event avoided"
        self.gain_name = gained if self.is_risk else "unit of improvement"
        self.is_costed = self.measure != "IRR" and None not in (self.better, self.cost)
        self.is_costed &= not self.is_risk or self.baseline is not None
        self.break_even = math.inf
        if self.is_costed and self.baseline:
            decision = Decision(analysis_scale(self.measure), self.baseline, self.cost, event)
            self.break_even = decision.break_even(self.price) if self.price else math.inf
        elif self.is_costed and self.price:
            self.break_even = self.sign * self.cost / self.price
        effect = self.number("stress_effect", _ABOVE_0 if self.is_ratio else -math.inf)
        effect = math.log(effect) if effect and self.is_ratio else effect
        self.assumed: dict[str, Any] = {"effect": effect, "std_error": self.number("stress_se")}

    def number(self, name: str, least: float = 0, limit: float = math.inf) -> Any:
        """Return a single input, or None if it is blank."""
        value = as_rows(self._inputs.get(name))[0][0]
        if value is not None and not (isinstance(value, int | float) and least <= value < limit):
            raise InputError(f"{name} cannot be {value!r}: it is out of range, or no number.")
        return value

    @cached_property
    def scenarios(self) -> dict[rows.ScenarioRow, Scenario]:
        """The result for each row of the workbook that is in use."""
        chances, (small, large, *_) = self._pairs("scenario_chances"), self._pairs("prior_chances")
        ends = zip((*small, *large), astuple(USUAL_RANGES), strict=True)
        ranges = [usual if end is None else math.nan if isinstance(end, str) else end for end, usual in ends]
        sizes, unpublished = self._column("study_patients"), self._column("registry_sizes")
        count, used = self.number("stress_trials"), [pair for pair in chances if pair != _BLANK]
        table = bias_scenarios(
            self.studies,
            p_small=used,
            direction=self.side,
            better=self.better,
            unpublished=math.ceil(USUAL_SHARE * len(self.studies)) if count is None else count,
            registry=(sizes, unpublished) if unpublished else None,
            prior=((ranges[0], ranges[1]), (ranges[2], ranges[3]))
            if (small, large) != (_BLANK, _BLANK)
            else None,
            **self.assumed,
        )
        own = [row for row, pair in zip(rows.OWN_SCENARIOS, chances, strict=False) if pair != _BLANK]
        waiting = {row.method: [row] for row in rows.SCENARIOS} | {"copas_path": own}
        return {waiting[one.method].pop(0): one for one in table if one.method in waiting}

    @cached_property
    def model(self) -> CopasModel:
        try:
            return CopasModel(self.studies, direction=self.side)
        except PubbiasError as error:
            raise NoAnswerError(f"There is no Copas fit. {error}") from None

    def path(self, *outputs: str, least: float = LEAST_CHANCE) -> Floats:
        """Return a row for each output of COPAS_ADJ, down to the first step at or under `least`."""
        fits = self.model.scenarios(TIPPING_STEPS[: 1 + sum(step > least for step in TIPPING_STEPS)])
        cells = (read_or_error(COPAS_OUTPUTS[name], fit) for name in outputs for fit in fits)
        numbers = [math.nan if isinstance(cell, CellError) else cell for cell in cells]
        return np.array(numbers).reshape(len(outputs), -1)

    def cost_ratios(self, effects: Any) -> Floats:
        """Return the cost of a unit of gain; NaN where there is none."""
        gains, possible = self._gains(np.asarray(effects), self.baseline)
        return self.cost / np.where(possible & (gains > 0), gains, np.nan)

    def stress_line(self) -> tuple[Floats, Floats]:
        """Return numbers of added trials, to beyond the tipping point, and the cost ratio with each."""
        test, reach = StressTest(self.studies, direction=self.better, **self.assumed), 2.0 * len(self.studies)
        target = self.break_even if self.price else 0
        if math.isfinite(target) and (point := test.reaching(target, self.better)).scenario:
            reach = 1.5 * point.unpublished
        counts = np.linspace(0, reach, STRESS_POINTS)
        return counts, self.cost_ratios([test.with_unpublished(count).estimate for count in counts])

    def copas_line(self) -> tuple[Floats, Floats, float | None]:
        """Return the unpublished studies along the path, the cost ratio with each, and those that tip it."""
        least, tips = LEAST_CHANCE, None
        with suppress(PubbiasError):
            fit = copas_tipping(self.studies, self.break_even, better=self.better, direction=self.side).fit
            least, tips = min(least, fit.p_small), fit.unpublished
        counts, effects = self.path("unpublished", "estimate", least=least)
        return counts, self.cost_ratios(effects), tips

    def acceptability(self) -> tuple[Floats, dict[rows.ScenarioRow, Floats]]:
        """Return thresholds, and each scenario's chance of being cost-effective at them."""
        n, baseline = draws.DRAWS, self.baseline
        if self.is_risk and (error := self.number("baseline_se")):
            if (size := baseline * (1 - baseline) / error**2 - 1) <= 0:
                raise InputError("No beta distribution has that baseline_se at this baseline risk.")
            baseline = betaincinv(baseline * size, (1 - baseline) * size, ndtr(standard_normal_draws(n, 2)))
        costs = self.cost + (self.number("cost_se") or 0) * standard_normal_draws(n, 3)
        gain, _ = self._gains(self.scenarios[rows.UNADJUSTED].estimate, self.baseline)
        rounded_step = float(f"{abs(self.cost) / max(abs(gain), 1e-4) / 4:.0e}") or 1
        thresholds, curves = np.arange(21.0) * (self.threshold / 8 if self.price else rounded_step), {}
        prices = thresholds * (self.price / self.threshold if self.price else 1)
        for row, one in self.scenarios.items():
            if one.lower is not None and not one.reverses and self._gains(one.estimate, self.baseline)[1]:
                with suppress(PubbiasError):
                    gains, _ = self._gains(draws_through(one.fit.quantiles, n, 1), baseline)
                    curves[row] = (prices[:, None] * gains > costs).mean(axis=1)
        return thresholds, curves

    def _gains(self, effects: Any, baseline: Any) -> tuple[Floats, Any]:
        """Return the gains with the treated risk held within 0 to 1, and where it needed no holding."""
        if not self.is_risk:
            return self.sign * effects, True
        limits = {"RD": (-baseline, 1 - baseline), "RR": (-100, -np.log(baseline))}
        held = np.clip(np.nan_to_num(effects), *limits.get(self.measure, (-100, 100)))
        change = risk_difference(held, analysis_scale(self.measure), np.asarray(baseline))
        return self.sign * change, held == effects

    def _column(self, name: str) -> list[Any]:
        """Text among the numbers spoils only the scenario that reads them, as in the workbook."""
        with suppress(PubbiasError):
            return read_numbers({name: [cell for cell, _ in self._pairs(name)]})[1][0].tolist()
        return [math.nan]

    def _pairs(self, name: str) -> list[Any]:
        """Return the first two cells of each row, and at least two rows."""
        return [(*row, None, None)[:2] for row in (*as_rows(self._inputs.get(name)), (), ())]

"""How the methods did in a simulation."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pubbias_core.checks import Floats
from pubbias_core.zvalues.reporting_styles import HABITS
from pubbias_core.zvalues.simulation import HABIT_REMOVALS, METHODS, Runs

RateTable = dict[str, dict[str, float | None]]


class Performance(Runs):
    """The samples of all conditions."""

    @classmethod
    def of(cls, conditions: Iterable[Runs]) -> "Performance":
        """Join the runs of unbiased and biased conditions."""
        return cls(*map(np.concatenate, zip(*(vars(runs).values() for runs in conditions), strict=True)))

    @property
    def biased(self) -> NDArray[np.bool_]:
        return self.percent_removed > 0

    @property
    def compared(self) -> NDArray[np.bool_]:
        """The biased samples for which every method has an estimate."""
        return self.biased & np.isfinite(self.missing).all(axis=1)

    def methods(self) -> RateTable:
        """Return the error rates of each test and the errors of each estimate. None does not apply."""
        return {
            name: self._as_test(column) | self._as_estimate(column) for column, name in enumerate(METHODS)
        }

    def habits(self) -> RateTable:
        """Return the default test's rejections under each habit of reporting."""
        unbiased, biased = (self.habit_p_values[self.percent_removed == level] for level in HABIT_REMOVALS)
        return {
            name: _false_positives(unbiased[:, column]) | {"power": _share_under(biased[:, column], 0.05)}
            for column, name in enumerate(HABITS)
        }

    def _as_test(self, column: int) -> dict[str, float | None]:
        # A test without an answer has not rejected.
        p_values = np.nan_to_num(self.p_values[:, column], nan=1)
        unbiased, biased = p_values[~self.biased], p_values[self.biased]
        rates = _false_positives(unbiased) | {
            "power": _share_under(biased, 0.05),
            "size_adjusted_power": _share_under(biased, float(np.quantile(unbiased, 0.05))),
        }
        return dict.fromkeys(rates) if METHODS[column] == "zcurve" else rates

    def _as_estimate(self, column: int) -> dict[str, float | None]:
        from scipy.stats import spearmanr

        estimates, truth = self.missing[self.compared, column], self.true_missing[self.compared]
        return {
            "mean_squared_error": float(np.mean((estimates - truth) ** 2)),
            "bias": float(np.mean(estimates - truth)),
            "rank_correlation": float(spearmanr(estimates, truth).statistic),
            "coverage": float(self.covered.mean()) if METHODS[column] == "default" else None,
        }


def _false_positives(p_values: Floats) -> dict[str, float | None]:
    return {
        "false_positives_5": _share_under(p_values, 0.05),
        "false_positives_1": _share_under(p_values, 0.01),
    }


def _share_under(p_values: Floats, level: float) -> float:
    return float(np.mean(p_values < level))

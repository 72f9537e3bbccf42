"""z-curve 2.0: discovery and replication rates from the significant results alone."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from pubbias_core.checks import Floats, check_level, choose
from pubbias_core.errors import InputError
from pubbias_core.zvalues.mixture import fit_weights, folded_normal, refit_weights, rough_weights
from pubbias_core.zvalues.reports import ReportedValues, Reports
from pubbias_core.zvalues.resampling import check_resampling
from pubbias_core.zvalues.scales import TOP_Z, critical_z
from pubbias_core.zvalues.tally import Tally, tally

MEANS = np.arange(7.0)
RATES = ("edr", "err", "soric_fdr", "file_drawer_ratio", "missing")

_MIN_SIGNIFICANT = 10
_FEW_SIGNIFICANT = 100
_CELLS = 400
# The percentile intervals cover too rarely, so the method's authors widen them by these amounts.
_EDR_MARGIN, _ERR_MARGIN = 0.05, 0.03


@dataclass(frozen=True, eq=False)
class ZCurve:
    """The fitted curve. Its bootstrap runs when an interval is first asked for."""

    edr: float
    """Expected discovery rate: the mean power of all conducted tests."""
    err: float
    """Expected replication rate: the chance that a significant result recurs, in the same direction."""
    odr: float
    n: int
    significant: float
    weights: Floats
    """The shares of significant results from means 0 to 6, then the share above z = 6."""
    alpha: float
    notes: tuple[str, ...]
    samples: int
    seed: int
    _rows: Floats = field(repr=False)
    _counts: Floats = field(repr=False)

    @property
    def soric_fdr(self) -> float:
        """Sorić's upper bound on the share of significant results that are false."""
        return self._from_edr("soric_fdr", self.edr)

    @property
    def file_drawer_ratio(self) -> float:
        """The non-significant results to be expected for each significant one."""
        return self._from_edr("file_drawer_ratio", self.edr)

    @property
    def missing(self) -> float:
        """The share of conducted tests that went unreported: 1 − EDR / ODR, or 0 if that is negative."""
        return self._from_edr("missing", self.edr)

    def confidence_interval(self, level: float = 0.95, *, of: str = "edr") -> tuple[float, float]:
        """Return the widened bootstrap limits of one of `RATES`."""
        rate = choose("of", of, RATES)
        tail = (1 - check_level(level)) / 2
        draws, margin = (self._draws[1], _ERR_MARGIN) if rate == "err" else (self._draws[0], _EDR_MARGIN)
        least = self.alpha / 2 if rate == "err" else self.alpha
        limits = np.clip(np.quantile(draws, [tail, 1 - tail]) + np.array([-margin, margin]), least, 1)
        lower, upper = sorted(self._from_edr(rate, limit) for limit in limits.tolist())
        return lower, upper

    def _from_edr(self, rate: str, edr: float) -> float:
        if rate == "missing":
            return max(1 - edr / self.odr, 0.0)
        if rate == "file_drawer_ratio":
            return 1 / edr - 1
        return min((1 / edr - 1) * self.alpha / (1 - self.alpha), 1.0) if rate == "soric_fdr" else edr

    @cached_property
    def _draws(self) -> tuple[Floats, Floats]:
        total = self._counts.sum()
        random = np.random.default_rng(self.seed)
        resamples = random.multinomial(round(total), self._counts / total, self.samples)
        weights = refit_weights(self._rows, resamples.astype(float), self.weights)
        return _rates(weights, critical_z(self.alpha))


def zcurve(
    values: ReportedValues,
    kind: str | None = None,
    *,
    alpha: float = 0.05,
    samples: int = 1000,
    seed: int = 1,
) -> ZCurve:
    """Return discovery and replication rates, from folded normals (means 0 to 6) fitted above the threshold.

    Results above z = 6 count as having power 1. `samples` and `seed` are those of the bootstrap.

    References
    ----------
    Bartoš and Schimmack (2022), Z-curve 2.0: estimating replication rates and discovery rates,
    Meta-Psychology 6.
    """
    check_resampling(samples, seed)
    threshold = critical_z(alpha)
    counted = tally(Reports.of(values, kind), alpha, np.linspace(threshold, TOP_Z, _CELLS + 1))
    used = (counted.row_below == 0) & (counted.counts > 0)
    counts = counted.counts[used]
    if counts.sum() < _MIN_SIGNIFICANT:
        raise InputError(
            f"z-curve needs at least {_MIN_SIGNIFICANT} significant values; got {counts.sum():.0f}."
        )
    rows = counted.covers[used] @ _components(counted)
    weights = fit_weights(rows, counts, rough_weights(rows, counts))[0]
    edr, err = _rates(weights, threshold)
    significant = float(counted.counts @ (1 - counted.row_below))
    notes = counted.notes
    if significant < _FEW_SIGNIFICANT:
        notes += (f"With only {significant:.0f} significant values, the discovery rate is very uncertain.",)
    odr = significant / counted.n
    return ZCurve(
        float(edr),
        float(err),
        odr,
        counted.n,
        significant,
        weights,
        alpha,
        notes,
        samples,
        seed,
        rows,
        counts,
    )


def _components(counted: Tally) -> Floats:
    """Return the chances of the cells, scaled so that the weights refer to all significant results."""
    chances = folded_normal(np.minimum(counted.edges, TOP_Z), MEANS)
    chances[counted.cell_below > 0] = 0
    return np.column_stack([chances / chances.sum(axis=0), np.isinf(counted.edges[1:])])


def _rates(weights: Floats, threshold: float) -> tuple[Floats, Floats]:
    same_side = np.append(ndtr(MEANS - threshold), 1)
    power = same_side + np.append(ndtr(-MEANS - threshold), 0)
    return 1 / (weights @ (1 / power)), weights @ same_side

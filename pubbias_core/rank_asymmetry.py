"""Measures of asymmetry that rest on ranks: Begg's test and the LFK index."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from pubbias_core.checks import Floats
from pubbias_core.errors import NoAnswerError
from pubbias_core.studies import Studies

Integers = NDArray[np.intp]

MAX_EXACT = 200
# Values that differ by rounding alone are tied, so that a change of unit cannot reorder them.
_TIE = 1e-13


@dataclass(frozen=True, kw_only=True)
class RankTest:
    """Kendall's rank correlation between standardised effects and their variances."""

    score: int
    """Concordant minus discordant pairs. It is positive when small studies show higher effects."""
    std_error: float
    tau: float
    tied: bool
    k: int
    notes: tuple[str, ...]

    @property
    def statistic(self) -> float:
        """The z statistic, corrected for ties but not for continuity."""
        return self.score / self.std_error

    @property
    def p_value(self) -> float:
        """The two-sided p-value from the normal approximation."""
        return 2 * float(ndtr(-abs(self.statistic)))

    @property
    def exact_p_value(self) -> float:
        """The exact p-value; with ties, or more than `MAX_EXACT` studies, the approximation."""
        if self.tied or self.k > MAX_EXACT:
            return self.p_value
        # The chance of each number of discordant pairs, up to that observed, as studies are added.
        chances = np.zeros((self.k * (self.k - 1) // 2 - abs(self.score)) // 2 + 1)
        chances[0] = 1
        for size in range(2, self.k + 1):
            chances = np.convolve(chances, np.full(size, 1 / size))[: len(chances)]
        return min(1.0, 2 * float(chances.sum()))


@dataclass(frozen=True, kw_only=True)
class LfkIndex:
    """The asymmetry of the Doi plot. It is an index, with no p-value."""

    index: float
    k: int
    notes: tuple[str, ...]

    @property
    def verdict(self) -> str:
        """The authors' reading: beyond ±1 is minor asymmetry, and beyond ±2 major."""
        return f"{('No', 'Minor', 'Major')[(abs(self.index) > 1) + (abs(self.index) > 2)]} asymmetry"


def begg_test(studies: Studies) -> RankTest:
    """Return Begg's test: the rank correlation of the standardised effects with the variances.

    References
    ----------
    Begg and Mazumdar (1994), Biometrics 50:1088-1101.
    """
    _require_variety(studies, "Begg's test")
    studies.require_unequal_errors("Begg's test")
    x, x_ties = _ranks(studies.std_errors)
    y, y_ties = _ranks(_standardised_effects(studies))
    k = len(studies)
    joint = np.sort(x * k + y)
    pairs, (x_pairs, x_triples), (y_pairs, y_triples) = k * (k - 1) // 2, _tuples(x_ties), _tuples(y_ties)
    both = _tuples(np.unique_counts(joint).counts)[0] if x_pairs and y_pairs else 0
    score = pairs - x_pairs - y_pairs + both - 2 * _inversions(joint % k)
    # Kendall's variance with ties, written in counts of pairs and triples.
    triples = pairs * (k - 2) // 3
    spread = (pairs - x_pairs) * (pairs - y_pairs)
    variance = spread / pairs + 2 / 3 * (triples - x_triples) * (triples - y_triples) / triples
    return RankTest(
        score=score,
        std_error=variance**0.5,
        tau=score / spread**0.5,
        tied=x_pairs + y_pairs > 0,
        k=k,
        notes=studies.few_studies_notes(),
    )


def lfk_index(studies: Studies) -> LfkIndex:
    """Return the Luis Furuya-Kanamori index.

    The published index depends on the order of studies with equal effects. This is the mean over two orders,
    most precise first and last, so that the order of rows does not matter.

    References
    ----------
    Furuya-Kanamori, Barendregt and Doi (2018), International Journal of Evidence-Based Healthcare 16:195-203.
    """
    _require_variety(studies, "The LFK index")
    effects, errors = studies.effects, studies.std_errors
    orders = [effects.argsort()]
    if not np.diff(effects[orders[0]]).all():
        orders = [np.lexsort((errors, effects)), np.lexsort((-errors, effects))]
    index = sum(_lfk(effects[order], errors[order]) for order in orders) / len(orders)
    return LfkIndex(index=index, k=len(studies), notes=studies.few_studies_notes())


def _lfk(effects: Floats, errors: Floats) -> float:
    sizes = 100 * (errors.max() / errors) ** 2
    below = np.cumsum(sizes) - sizes / 2 - 0.5
    above = np.cumsum(sizes[::-1])[::-1] - sizes / 2 + 0.5
    z = np.sign(above - below) * ndtri(np.minimum(below, above) / sizes.sum())
    stretch = (z[-1] - z[0]) / (effects[-1] - effects[0])
    return 2.5 * float(np.mean(z + stretch * (effects - effects[np.abs(z).argmin()])))


def _require_variety(studies: Studies, method: str) -> None:
    studies.require_at_least(3, method)
    if studies.effects.min() == studies.effects.max():
        raise NoAnswerError(f"{method} has nothing to rank: all effects are equal.")


def _standardised_effects(studies: Studies) -> Floats:
    weights = studies.std_errors**-2
    heaviest, total = weights.argmax(), weights.sum()
    others = total - weights
    others[heaviest] = weights[:heaviest].sum() + weights[heaviest + 1 :].sum()
    effects = studies.effects - studies.effects[heaviest]
    return (effects - weights @ effects / total) * np.sqrt(weights * total / others)


def _ranks(values: Floats) -> tuple[Integers, Integers]:
    """Return ranks without gaps, and the number of values that share each."""
    order = values.argsort()
    ascending = values[order]
    ranks = np.zeros(len(values), np.intp)
    ranks[order[1:]] = (ascending[1:] - ascending[:-1] > _TIE * np.abs(ascending[1:])).cumsum()
    return ranks, np.bincount(ranks)


def _tuples(sizes: Integers) -> tuple[int, int]:
    """Return the pairs and the triples that lie within groups of these sizes."""
    # The triples of 1,300 ties pass 32 bits, which is the index type on some systems.
    less = sizes.astype(np.int64) - 1
    pairs = int(sizes @ less) // 2
    return pairs, int((sizes * less) @ (less - 1)) // 6 if pairs else 0


def _inversions(ranks: Integers) -> int:
    """Count the pairs out of order by sorting on one more bit at a time: each pair moves a rank one step."""
    values, positions, count = ranks.astype(np.uint16), np.arange(len(ranks)), 0
    unmoved = len(ranks) * (len(ranks) - 1) // 2
    for bit in reversed(range(len(ranks).bit_length())):
        order = (values >> bit).argsort(kind="stable")
        count += int(np.maximum(order, positions).sum()) - unmoved
        values = values[order]
    return count

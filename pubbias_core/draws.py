"""Draws whose quantiles are an estimate's limits, from random numbers that are the same in every release."""

import numpy as np
from scipy.special import ndtri

from pubbias_core.checks import Floats
from pubbias_core.errors import RangeError

MAX_DRAWS = 1_000_000
# They include the deviates of the 80%, 90%, 95%, 97.5% and 99% limits, which draws then reproduce exactly.
_ABOVE_0 = np.sort([0.25, 0.5, 0.75, 1, 1.45, 3, 3.5, *ndtri([0.9, 0.95, 0.975, 0.9875, 0.995])])
DEVIATES: Floats = np.concatenate([-_ABOVE_0[::-1], [0], _ABOVE_0])
"""The 25 standard normal deviates at which an estimate's `quantiles` are given."""

_STRATA = 1_000
_GOLDEN_STEP = (5**0.5 - 1) / 2


def stable_generator(seed: int) -> np.random.RandomState:
    """Return NumPy's legacy generator: only its streams are frozen, and saved workbooks must verify."""
    if not 0 <= seed < 2**32:
        raise RangeError(f"seed must be a whole number from 0 to {2**32 - 1:,}; got {seed}.")
    return np.random.RandomState(seed)


def standard_normal_draws(n: int, seed: int) -> Floats:
    """Return `n` standard normal deviates. A longer run starts with the shorter one.

    Each thousand has one from each thousandth of the distribution, in random order. Independent draws would
    miss a 95% limit by 2% of the interval's width, on average.
    """
    if not 1 <= n <= MAX_DRAWS:
        raise RangeError(f"n must be from 1 to {MAX_DRAWS:,}; got {n:,}.")
    blocks = -(-n // _STRATA)
    strata = stable_generator(seed).random_sample((blocks, _STRATA)).argsort(axis=1)
    offsets = (0.5 + _GOLDEN_STEP * np.arange(blocks)) % 1
    return ndtri((strata + offsets[:, None]).ravel()[:n] / _STRATA)


def draws_through(quantiles: Floats, n: int, seed: int) -> Floats:
    """Return draws that interpolate the `quantiles` at `DEVIATES`, and stop at the outermost."""
    return np.interp(standard_normal_draws(n, seed), DEVIATES, quantiles)

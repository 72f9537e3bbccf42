"""The small-sample threshold of docs/copas.md, written from its formula."""

import numpy as np
from scipy.stats import chi2, f


def threshold(level, k):
    """Return how far twice the log-likelihood drops at the limits."""
    n = 1.5 * np.sqrt(k)
    return n * np.log(1 + f.ppf(level, 1, n - 1) / (n - 1))


def level_of_chi_squared(k):
    """Return the level whose limits other programs give as 95% ones, at a drop of 3.84."""
    n = 1.5 * np.sqrt(k)
    return f.cdf((n - 1) * np.expm1(chi2.ppf(0.95, 1) / n), 1, n - 1)

"""Letting a few studies stand for many that lie close together on the funnel plot."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander2d

from pubbias_core.checks import Floats
from pubbias_core.copas.surface import Scaled

# Below this many studies there is little to gain, and every study stands for itself.
_FEWEST = 300
# A patch of the funnel, in log standard error and in standardised effect. The likelihood is smooth across it.
_PATCH = np.array([[1.2], [0.6]])
_DEGREE = 5
_TERMS = np.add.outer(*[np.arange(_DEGREE + 1)] * 2).ravel() <= _DEGREE


class Counted(NamedTuple):
    """Studies in the units of `Scaled`, each with the number that it stands for."""

    y: Floats
    s: Floats
    counts: Floats


def thinned(data: Scaled) -> Counted:
    """Return studies whose counts give each patch of the funnel its own moments, to the fifth degree.

    Non-negative least squares finds such counts with no more studies than moments (Tchakaloff's theorem).
    """
    counts = np.ones(len(data.y))
    if len(counts) <= _FEWEST:
        return Counted(data.y, data.s, counts)
    # Slow to import, and seldom needed.
    from scipy.optimize import nnls

    places = np.array([np.log(data.s / data.s[0]), data.y / np.sqrt(data.s**2 + data.tau2_typical)]) / _PATCH
    corners = np.floor(places)
    patches = np.unique(corners, axis=1, return_inverse=True)[1].ravel()
    for patch in np.flatnonzero(np.bincount(patches) > _TERMS.sum()):
        members = patches == patch
        across, up = 2 * (places - corners)[:, members] - 1
        basis = legvander2d(across, up, [_DEGREE, _DEGREE])[:, _TERMS]
        counts[members] = nnls(basis.T, basis.sum(axis=0), maxiter=100 * len(basis))[0]
    kept = counts > 0
    return Counted(data.y[kept], data.s[kept], counts[kept])

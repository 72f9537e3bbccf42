"""The log-likelihood of the Copas model and its derivatives.

A study with standard error s is published when u + δ > 0. With λ = φ/Φ and e = y − θ:

    c = λ(u)(u + λ(u))        a = ρs / √(1 − ρ²c)        V = s² + ca² + τ²
    v = (uV + ae) / √(V(V − a²))
    ℓ = Σ [ −½ ln 2πV − e²/2V + ln Φ(v) − ln Φ(u) ]

References
----------
Copas and Shi (2000), Biostatistics 1:247-262.
Carpenter, Rücker and Schwarzer (2009), The R Journal 1(2):31-36.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from pubbias_core.checks import Floats

LOG_ROOT_2PI = 0.5 * float(np.log(2 * np.pi))
# Beyond this, Φ is 1 in double precision.
CERTAIN = 8.3
_FAR = 30.0


def log_probit(v: Floats) -> Floats:
    """Return ln Φ(v). SciPy's own is far slower, and is needed only where Φ underflows."""
    return log_ndtr(v) if v.min() < -_FAR else np.log(ndtr(v))


def probit_terms(v: Floats) -> tuple[Floats, Floats, Floats]:
    """Return ln Φ(v), its slope λ(v), and its curvature without the sign, λ(v)(v + λ(v))."""
    near = np.minimum(np.maximum(v, -_FAR), _FAR)
    cdf = ndtr(near)
    log_cdf, mills = np.log(cdf), np.exp(-0.5 * near * near - LOG_ROOT_2PI) / cdf
    bend = mills * (near + mills)
    if v.min() < -_FAR:
        # Φ underflows here, and the slower scaled form takes over.
        far = v < -_FAR
        tail = v[far]
        mills[far] = (2 / np.pi) ** 0.5 / erfcx(tail * -(0.5**0.5))
        log_cdf[far] = -0.5 * tail * tail - LOG_ROOT_2PI - np.log(mills[far])
        bend[far] = 1 - 1 / (tail * tail + 6)
    return log_cdf, mills, bend


class Variances(NamedTuple):
    """What ρ and τ² make of each study. With these, v = offset + slope · e."""

    a: Floats
    inflation: Floats
    """σ²/s²."""
    precision: Floats
    """1/V."""
    conditional_precision: Floats
    """1/(V − a²)."""
    scale: Floats
    offset: Floats
    slope: Floats


def spread(s: Floats, u: Floats, c: Floats, rho: Floats, tau2: Floats) -> Variances:
    """Return the parts of the likelihood that do not depend on the mean. Arguments broadcast."""
    inflation = 1 / (1 - rho * rho * c)
    sigma2 = s * s * inflation
    a = rho * np.sqrt(sigma2)
    variance = sigma2 + tau2
    precision, conditional = 1 / variance, 1 / (sigma2 * (1 - rho * rho) + tau2)
    scale = np.sqrt(precision * conditional)
    return Variances(a, inflation, precision, conditional, scale, u * variance * scale, a * scale)


class Kernel(NamedTuple):
    """Each study's log-likelihood, less ln Φ(u) and ln √2π, with its derivatives in the study's mean."""

    value: Floats
    d_mean: Floats
    d_mean_mean: Floats
    v: Floats
    mills: Floats
    bend: Floats
    score: Floats
    """e/V."""


def kernel(e: Floats, parts: Variances) -> Kernel:
    """Return the likelihood of residuals `e`. It is concave in the mean."""
    v = parts.offset + parts.slope * e
    log_cdf, mills, bend = probit_terms(v)
    score = e * parts.precision
    value = 0.5 * (np.log(parts.precision) - e * score) + log_cdf
    d_mean_mean = -parts.precision - bend * parts.slope * parts.slope
    return Kernel(value, score - mills * parts.slope, d_mean_mean, v, mills, bend, score)


class Derivatives(NamedTuple):
    """Each study's derivatives in its mean, in ρ (`r`) and in τ² (`t`)."""

    value: Floats
    mean: Floats
    mean_mean: Floats
    mean_r: Floats
    mean_t: Floats
    r: Floats
    t: Floats
    rr: Floats
    rt: Floats
    tt: Floats


def derivatives(e: Floats, s: Floats, u: Floats, c: Floats, rho: Floats, tau2: Floats) -> Derivatives:
    """Return each study's `kernel` value with all first and second derivatives.

    Write v = N·exp(L), with N = uV + ae and L = −½ ln V(V − a²). A suffix names a derivative.
    """
    parts = spread(s, u, c, rho, tau2)
    value, d_mean, d_mean_mean, v, mills, bend, score = kernel(e, parts)
    a, inflation, over_v, over_w, scale, _, slope = parts

    a_r = s * inflation * np.sqrt(inflation)
    a_rr = (3 * rho) * c * inflation * a_r
    half_a2_r, half_a2_rr = a * a_r, a_r * a_r + a * a_rr
    var_r, var_rr = 2 * c * half_a2_r, 2 * c * half_a2_rr

    from_v, from_w = c * over_v, (c - 1) * over_w
    both = from_v + from_w
    l_r, l_t = -half_a2_r * both, -0.5 * (over_v + over_w)
    l_rr = 2 * half_a2_r * half_a2_r * (from_v * from_v + from_w * from_w) - half_a2_rr * both
    l_rt = half_a2_r * (from_v * over_v + from_w * over_w)
    l_tt = 0.5 * (over_v * over_v + over_w * over_w)

    n_r, n_t = scale * (u * var_r + a_r * e), scale * u
    v_r, v_t = n_r + v * l_r, n_t + v * l_t
    v_rr = scale * (u * var_rr + a_rr * e) + (n_r + v_r) * l_r + v * l_rr
    v_rt = n_r * l_t + v_t * l_r + v * l_rt
    v_tt = (n_t + v_t) * l_t + v * l_tt

    # The normal part depends on ρ and τ² through V alone.
    square = score * score
    normal_v, normal_vv, normal_mean_v = (
        0.5 * (square - over_v),
        over_v * (0.5 * over_v - square),
        score * over_v,
    )
    bend_r, bend_t, normal_rv = bend * v_r, bend * v_t, normal_vv * var_r
    return Derivatives(
        value,
        d_mean,
        d_mean_mean,
        mean_r=slope * bend_r - mills * (a_r * scale + slope * l_r) - normal_mean_v * var_r,
        mean_t=slope * (bend_t - mills * l_t) - normal_mean_v,
        r=normal_v * var_r + mills * v_r,
        t=normal_v + mills * v_t,
        rr=normal_rv * var_r + normal_v * var_rr + mills * v_rr - bend_r * v_r,
        rt=normal_rv + mills * v_rt - bend_r * v_t,
        tt=normal_vv + mills * v_tt - bend_t * v_t,
    )

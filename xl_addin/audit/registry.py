"""A fit of the registry model, rebuilt trial by trial and shown to be a maximum."""

import numpy as np
from scipy.special import log_ndtr

from pubbias_core.copas.likelihood import LOG_ROOT_2PI, kernel, spread
from pubbias_core.copas.registry import RegistryFit
from xl_addin.audit import nudges
from xl_addin.audit.analyses import Analysis
from xl_addin.audit.blocks import Block, Quantity, StepColumn, StudyCells
from xl_addin.audit.likelihood import LOG_PHI, NORMAL_TERM

INTRODUCTION = (
    "A trial of n participants is published with chance Φ(u), where u = α0 + α1√n. θ is the mean effect "
    "in all trials, τ the standard deviation of the true effects, and ρ the correlation between a trial's "
    "sampling error and its publication. All five are estimated.",
    "Published, with effect y and standard error s:      V = s² + τ²      r = ρs/√V      "
    "v = (u + r(y − θ)/√V)/√(1 − r²)      Log-likelihood = ln Φ(v) − ½ ln(2πV) − (y − θ)²/2V",
    "Unpublished:      v = −u      Log-likelihood = ln Φ(v)",
    "The nudges move each parameter in turn, and none may raise the sum; their workings are to the right "
    "of each table of trials. For Solver, maximise the rebuilt log-likelihood by changing the five "
    "values, with ρ within its bounds and |ρ| <= 0.99. To test a 95% limit, hold θ there and maximise again: "
    "twice the drop should be the figure in the row of that name.",
)

_V = "({u}+{r}*({y}-{theta})/SQRT({variance}))/SQRT(({s}^2*(1-{rho}^2)+{tau}^2)/{variance})"
_LIKELIHOOD = (
    StepColumn("u", "u", "{alpha0}+{alpha1}*SQRT({n})"),
    StepColumn("variance", "V", 'IF({published}=1,{s}^2+{tau}^2,"")'),
    StepColumn("r", "r", 'IF({published}=1,{rho}*{s}/SQRT({variance}),"")'),
    StepColumn("v", "v", f"IF({{published}}=1,{_V},-{{u}})"),
    LOG_PHI,
    StepColumn("term", "Log-likelihood", f"{{log_phi}}-IF({{published}}=1,{NORMAL_TERM},0)"),
)
_SLOPE_UNIT = "1/SQRT(MAX({all_n}))"
_NUDGES = {
    "alpha0": ("α0", f"{{alpha0}}±{nudges.NUDGE}"),
    "alpha1": ("α1", f"{{alpha1}}±{nudges.NUDGE}*{_SLOPE_UNIT}"),
    **nudges.NUDGES,
}
_CHANCE = "NORM.S.DIST({alpha0}+{alpha1}*SQRT(%s({all_n})),TRUE)"
_REBUILT = (
    Quantity("p_small", "p_small", _CHANCE % "MIN", "Chance that the smallest trial is published"),
    Quantity("p_large", "p_large", _CHANCE % "MAX", "Chance that the largest trial is published"),
    Quantity("k", "Published trials", "SUM({all_published})", ""),
    Quantity("unpublished", "Unpublished trials", "COUNT({all_n})-{k}", ""),
)


def rebuild_registry(block: Block, analysis: Analysis, studies: StudyCells) -> None:
    """Add the reported point, what follows from it, the nudges, and the table of trials."""
    fit = analysis.result
    block.header("The reported point", "Value", "Lower bound", "Upper bound", "Check")
    block.line(["α0", fit.alpha0, None, None, None, "Estimated"], nudges.PARAMETER_STYLES, alpha0=1)
    block.line(["α1", fit.alpha1, None, None, None, "Estimated"], nudges.PARAMETER_STYLES, alpha1=1)
    block.offer(alpha0="1", alpha1=_SLOPE_UNIT)
    nudges.add_estimates(block, analysis)
    nudges.add_loglik(block, fit.studies, _loglik_at_point(fit))
    for quantity in _REBUILT:
        block.compare(quantity, analysis.output(quantity.name))
    nudges.add_inference(
        block, analysis, "{k}", "{k}-2", "k ln(1 + t²/(k − 2)), with k − 2 degrees of freedom"
    )
    block.compare(Quantity("spread", "Scale of θ", "SQRT(MIN({all_variance})/{k})", "For its nudges"), None)
    columns = [*_LIKELIHOOD, *nudges.add_nudges(block, fit.studies, _LIKELIHOOD, _NUDGES)]
    given = {column: [*cells, *[None] * fit.unpublished] for column, cells in studies.columns().items()}
    given[StepColumn("n", "Size n", "")] = [*fit.sizes.tolist(), *fit.unpublished_sizes.tolist()]
    given[StepColumn("published", "Published", "")] = [*[1] * fit.k, *[0] * fit.unpublished]
    block.table([*studies.labels, *(f"unpublished {n + 1}" for n in range(fit.unpublished))], columns, given)


def _loglik_at_point(fit: RegistryFit) -> float:
    u, missing = (fit.alpha0 + fit.alpha1 * np.sqrt(sizes) for sizes in (fit.sizes, fit.unpublished_sizes))
    parts = spread(fit.studies.std_errors, u, 0 * u, np.array(fit.rho), np.array(fit.tau**2))
    published = kernel(fit.studies.effects - fit.estimate, parts).value - LOG_ROOT_2PI
    return float(published.sum() + log_ndtr(-missing).sum())

"""The Copas log-likelihood in native formulas, a column for each step."""

from xl_addin.audit.blocks import StepColumn

# Φ underflows near −38. From −30 down, five terms of its asymptotic series give ln Φ to 2e-12.
LOG_PHI = StepColumn(
    "log_phi",
    "ln Φ(v)",
    "IF({v}>-30,LN(NORM.S.DIST({v},TRUE)),"
    "LN((1-1/{v}^2+3/{v}^4-15/{v}^6+105/{v}^8)/ABS({v})/SQRT(2*PI()))-{v}^2/2)",
)
NORMAL_TERM = "(LN(2*PI()*{variance})+({y}-{theta})^2/{variance})/2"

SELECTION = (
    StepColumn("u", "u", "{gamma0}+{gamma1}/{s}"),
    StepColumn("chance", "Chance Φ(u)", "NORM.S.DIST({u},TRUE)"),
    StepColumn("missing", "Unpublished", "NORM.S.DIST(-{u},TRUE)/{chance}"),
    StepColumn("c", "c", "NORM.S.DIST({u},FALSE)/{chance}*({u}+NORM.S.DIST({u},FALSE)/{chance})"),
)
LIKELIHOOD = (
    StepColumn("sigma2", "σ²", "{s}^2/(1-{rho}^2*{c})"),
    StepColumn("variance", "V", "{sigma2}+{tau}^2"),
    StepColumn("r", "r", "{rho}*SQRT({sigma2}/{variance})"),
    # The divisor is √(1 − r²), in a form that keeps more digits when r is near 1.
    StepColumn(
        "v", "v", "({u}+{r}*({y}-{theta})/SQRT({variance}))/SQRT(({sigma2}*(1-{rho}^2)+{tau}^2)/{variance})"
    ),
    LOG_PHI,
    StepColumn("term", "Log-likelihood", f"{{log_phi}}-LN({{chance}})-{NORMAL_TERM}"),
)
EQUATIONS = (
    "A study with effect y and standard error s is published with chance Φ(u), where u = γ0 + γ1/s, and "
    "stands for (1 − Φ(u))/Φ(u) unpublished ones. θ is the mean effect in all studies, τ the standard "
    "deviation of the true effects, and ρ the correlation between a study's sampling error and its "
    "publication.",
    "λ = φ(u)/Φ(u)      c = λ(u + λ)      σ² = s²/(1 − ρ²c)      V = σ² + τ²      r = ρσ/√V      "
    "v = (u + r(y − θ)/√V)/√(1 − r²)      1 − r² = (σ²(1 − ρ²) + τ²)/V",
    "Log-likelihood = ln Φ(v) − ln Φ(u) − ½ ln(2πV) − (y − θ)²/2V, summed over the studies. Below v = −30, "
    "where Φ nears underflow, ln Φ(v) comes from its asymptotic series.",
)

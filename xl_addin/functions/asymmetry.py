"""Tests of small-study effects."""

from typing import Annotated

from pubbias_core.asymmetry import egger_test, harbord_test, peters_test
from pubbias_core.rank_asymmetry import begg_test, lfk_index
from xl_addin.cells.cache import cached
from xl_addin.cells.columns import read_studies
from xl_addin.cells.declaration import Effects, StdErrors, worksheet_function
from xl_addin.cells.outputs import STUDY_COUNT, Answer, Output, Outputs
from xl_addin.functions.effect_sizes import CountData, read_counts

_CATEGORY = "Small-study effects"
_P = Output("p", "Two-sided p-value for no asymmetry.", "p_value")

REGRESSION_OUTPUTS = Outputs(
    _P,
    Output("statistic", "The t statistic."),
    Output("df", "Its degrees of freedom."),
    Output("intercept", "The bias coefficient; positive if small studies show higher effects.", "bias"),
    Output("se", "Its standard error.", "std_error"),
    Output("limit", "The effect that the line gives an infinitely large study."),
    Output("limit_se", "Its standard error.", "limit_std_error"),
    STUDY_COUNT,
)
BEGG_OUTPUTS = Outputs(
    _P,
    Output("p_exact", "The exact p-value, where there are no ties.", "exact_p_value"),
    Output("statistic", "The z statistic."),
    Output("tau", "Kendall's tau-b."),
    Output("score", "Concordant minus discordant pairs."),
    Output("se", "Standard error of the score.", "std_error"),
    STUDY_COUNT,
)
LFK_OUTPUTS = Outputs(
    Output("index", "The LFK index."),
    Output("verdict", "No asymmetry within ±1, minor within ±2, and major beyond."),
    STUDY_COUNT,
)

RegressionOutput = Annotated[str | None, "p (default), statistic, df, intercept, se, limit, k, notes, table."]
CountMeasure = Annotated[str, "OR (default), RR or RD."]

_egger, _begg, _lfk = cached(egger_test), cached(begg_test), cached(lfk_index)
_harbord, _peters = cached(harbord_test), cached(peters_test)


@worksheet_function("EGGER_P", category=_CATEGORY, outputs=REGRESSION_OUTPUTS)
def egger_p(effects: Effects, std_errors: StdErrors, output: RegressionOutput = None) -> Answer:
    """p-value of Egger's regression test for funnel plot asymmetry.

    With odds ratios it rejects too often; `HARBORD_P` and `PETERS_P` were made for them.
    """
    return REGRESSION_OUTPUTS.of(_egger(read_studies(effects, std_errors)), output)


@worksheet_function("BEGG_P", category=_CATEGORY, outputs=BEGG_OUTPUTS)
def begg_p(
    effects: Effects,
    std_errors: StdErrors,
    output: Annotated[str | None, "p (default), p_exact, statistic, tau, score, se, k, notes, table."] = None,
) -> Answer:
    """p-value of Begg's rank correlation test for funnel plot asymmetry.

    `p` is the normal approximation, as in R's meta; `p_exact` is what metafor reports.
    """
    return BEGG_OUTPUTS.of(_begg(read_studies(effects, std_errors)), output)


@worksheet_function("HARBORD_P", category=_CATEGORY, outputs=REGRESSION_OUTPUTS)
def harbord_p(data: CountData, output: RegressionOutput = None, measure: CountMeasure = "OR") -> Answer:
    """p-value of Harbord's score test for small-study effects, from counts."""
    return REGRESSION_OUTPUTS.of(_harbord(read_counts(data), measure=measure), output)


@worksheet_function("PETERS_P", category=_CATEGORY, outputs=REGRESSION_OUTPUTS)
def peters_p(data: CountData, output: RegressionOutput = None, measure: CountMeasure = "OR") -> Answer:
    """p-value of Peters' test for small-study effects, from counts."""
    return REGRESSION_OUTPUTS.of(_peters(read_counts(data), measure=measure), output)


@worksheet_function("LFK_INDEX", category=_CATEGORY, outputs=LFK_OUTPUTS)
def lfk(
    effects: Effects,
    std_errors: StdErrors,
    output: Annotated[str | None, "index (default), verdict, k, notes, table."] = None,
) -> Answer:
    """The LFK index of asymmetry in the Doi plot."""
    return LFK_OUTPUTS.of(_lfk(read_studies(effects, std_errors)), output)

"""The Copas model with a registry of trials, or with priors on selection."""

from typing import Annotated

from pubbias_core.checks import Floats, row_labels
from pubbias_core.copas import average, registry
from pubbias_core.copas.ranges import USUAL_RANGES
from pubbias_core.direction import favoured_side
from pubbias_core.errors import NoAnswerError, RangeError
from xl_addin.cells.cache import cached
from xl_addin.cells.columns import read_numbers, read_studies
from xl_addin.cells.declaration import Column, Effects, Level, Seed, StdErrors, worksheet_function
from xl_addin.cells.outputs import (
    DIRECTION,
    ESTIMATOR_OUTPUTS,
    QUANTILES,
    STUDY_COUNT,
    Answer,
    Output,
    Outputs,
    limits,
)
from xl_addin.functions.copas import BenefitDirection, Direction

DEFAULT_DRAWS = 1000
Better = Annotated[str | None, "higher or lower: the side of 0 on which an effect is a benefit."]
DrawCount = Annotated[int, f"Number of draws for the output draws; {DEFAULT_DRAWS:,} if left out."]

REGISTRY_OUTPUTS = Outputs(
    *ESTIMATOR_OUTPUTS,
    Output("rho", "Correlation between a trial's sampling error and its publication."),
    Output("tau", "Standard deviation of the true effects."),
    Output("unpublished", "Number of unpublished trials that were given."),
    Output("p_small", "Fitted chance that the smallest trial is published."),
    Output("p_large", "Fitted chance that the largest trial is published."),
    Output("alpha0", "Intercept of the selection equation."),
    Output("alpha1", "Its slope on the square root of the size."),
    Output("loglik", "Log-likelihood at the reported point."),
    DIRECTION,
    QUANTILES,
)

_registry = cached(registry.copas_registry)
_bayes = cached(average.copas_bayes)


def required_better(better: str | None) -> str:
    """Return the direction of benefit, which is never guessed."""
    if better is None:
        raise NoAnswerError(
            'Say which effects are a benefit: give "higher" or "lower" as the argument better.'
        )
    return better


def _bayes_outputs(better: str | None = None, n: int = DEFAULT_DRAWS) -> Outputs:
    return Outputs(
        Output("estimate", "Posterior median of the effect, on the analysis scale."),
        Output("se", "Width of the 95% credible interval divided by 3.92.", "std_error"),
        *limits("its equal-tailed credible interval", "confidence_interval"),
        Output("p", "Twice the smaller of p_higher and p_lower.", "p_value"),
        STUDY_COUNT,
        Output(
            "p_benefit",
            "Probability of benefit; needs `better`.",
            lambda fit: fit.p_benefit(required_better(better)),
        ),
        Output("p_higher", "Probability that the effect is above 0.", lambda fit: fit.p_benefit("higher")),
        Output("p_lower", "Probability that the effect is below 0.", lambda fit: fit.p_benefit("lower")),
        Output("unpublished", "Posterior median of the expected number of unpublished studies."),
        Output("rho", "Posterior median of the correlation between sampling error and publication."),
        *POSTERIOR_TAU,
        Output("mc_error", "Numerical error of the estimate: its distance from that of a finer rule."),
        DIRECTION,
        QUANTILES,
        Output(
            "draws", "A column of `n` draws from the posterior.", lambda fit: fit.draws(n), in_table=False
        ),
    )


POSTERIOR_TAU = (
    Output("tau", "Posterior median of the standard deviation of the true effects."),
    Output("tau_prior", "Scale of its half-normal prior."),
)


@worksheet_function("COPAS_REGISTRY", category="Copas", outputs=REGISTRY_OUTPUTS)
def copas_registry(
    effects: Effects,
    std_errors: StdErrors,
    sizes: Annotated[Column, "Number of participants in each published trial."],
    unpublished_sizes: Annotated[Column, "Number of participants in each registered, unpublished trial."],
    output: Annotated[
        str | None, "estimate (default), se, lower, upper, p, rho, tau, notes, table..."
    ] = None,
    direction: Direction = None,
    level: Level = 0.95,
) -> Answer:
    """Pooled effect adjusted for the trials that a registry shows to be unpublished.

    The degree of selection is estimated from the sizes of all trials, so no scenario is needed. The interval
    is from the profile likelihood. With no unpublished trials the result is `#N/A`.
    """
    _, (*_, published) = read_numbers({"effects": effects, "std_errors": std_errors, "sizes": sizes})
    fit = _registry(
        read_studies(effects, std_errors), published, _unpublished(unpublished_sizes), direction=direction
    )
    return REGISTRY_OUTPUTS.of(fit, output, level)


def _unpublished(cells: Column) -> Floats:
    rows, (sizes,) = read_numbers({"unpublished_sizes": cells})
    try:
        registry.check_sizes(sizes, row_labels(rows))
    except RangeError as error:
        raise RangeError(f"In unpublished_sizes: {error}") from None
    return sizes


@worksheet_function("COPAS_BAYES", category="Copas", outputs=_bayes_outputs())
def copas_bayes(
    effects: Effects,
    std_errors: StdErrors,
    p_small_min: Annotated[
        float, "Lowest plausible chance that the least precise study is published; 0.1 if left out."
    ] = USUAL_RANGES.p_small_min,
    p_small_max: Annotated[
        float, "Highest plausible chance that the least precise study is published; 0.9 if left out."
    ] = USUAL_RANGES.p_small_max,
    p_large_min: Annotated[
        float, "Lowest plausible chance that the most precise study is published; 0.8 if left out."
    ] = USUAL_RANGES.p_large_min,
    p_large_max: Annotated[
        float, "Highest plausible chance that the most precise study is published; 1 if left out."
    ] = USUAL_RANGES.p_large_max,
    output: Annotated[
        str | None, "estimate (default), se, lower, upper, p_benefit, unpublished, draws, notes, table..."
    ] = None,
    seed: Seed = 1,
    better: Better = None,
    n: DrawCount = DEFAULT_DRAWS,
    direction: BenefitDirection = None,
    level: Level = 0.95,
) -> Answer:
    """Posterior median of the pooled effect, averaged over ranges for the two chances of publication.

    The chances are uniform over their ranges, with `p_small` never above `p_large`. The effect has a flat
    prior, rho a uniform one, and tau a half-normal one scaled to the data. With the ranges left out it equals
    COPAS_ADJ with no chances. Without `better`, `direction` is the unadjusted estimate's side. It is computed
    by quadrature, so only `draws` depends on the seed.
    """
    studies = read_studies(effects, std_errors)
    fit = _bayes(
        studies,
        p_small=(p_small_min, p_small_max),
        p_large=(p_large_min, p_large_max),
        direction=favoured_side(studies, direction, better),
        seed=seed,
    )
    return _bayes_outputs(better, n).of(fit, output, level)

"""The Copas selection model."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from pubbias_core.checks import check_level
from pubbias_core.copas import CopasAverage, CopasFit, CopasFits, CopasModel, tipping
from pubbias_core.copas.fit import TABLE_COLUMNS
from pubbias_core.copas.model import GRID_SIZE, TABLE_CHANCES
from pubbias_core.copas.moment import moment_scenarios
from pubbias_core.direction import EITHER
from pubbias_core.studies import Studies
from xl_addin.cells.cache import cached
from xl_addin.cells.columns import read_studies
from xl_addin.cells.declaration import (
    Auto,
    Column,
    Effects,
    Level,
    Numbers,
    Seed,
    StdErrors,
    worksheet_function,
)
from xl_addin.cells.outputs import (
    DIRECTION,
    ESTIMATOR_OUTPUTS,
    QUANTILES,
    Answer,
    Output,
    Outputs,
    read_or_error,
)
from xl_addin.cells.spreading import spread_over_rows
from xl_addin.cells.values import CellError

_SMALL = "Chance that the least precise study is published."
_LARGE = "Chance that the most precise study is published."
_SMALL_OR_NOT = f'{_SMALL} Left out: the average over scenarios. Or "auto".'
PSmall = Annotated[Numbers | Auto | None, _SMALL_OR_NOT]
PLarge = Annotated[Numbers | None, f"{_LARGE} Left out: it follows from p_small along the path."]
_DIRECTION = "Results more likely to be published: higher, lower or either."
Direction = Annotated[str | None, f"{_DIRECTION} Left out: the unadjusted estimate's side."]
BenefitDirection = Annotated[str | None, f"{_DIRECTION} Left out: the new therapy's side."]
Target = Annotated[float, "Effect at which the decision changes, on the same scale as the effects."]
Holding = Annotated[str | None, "higher or lower: the side of the target where the decision holds."]
CopasOutput = Annotated[
    str | None, "estimate (default), se, lower, upper, p, unpublished, direction, rho, tau, notes, table..."
]

_RHO = Output("rho", "Correlation between a study's sampling error and its publication.")
_UNPUBLISHED = Output("unpublished", "Expected number of unpublished studies.")
_GAMMAS = (
    Output("gamma0", "Intercept of the selection equation; 10 stands for no selection."),
    Output("gamma1", "Its slope on 1 / standard error."),
)
_OF_ONE_SCENARIO = (
    'This belongs to one scenario, not to their average. Give p_small as a chance, or as "auto".'
)
_FIT_OUTPUTS = (
    *ESTIMATOR_OUTPUTS,
    _RHO,
    Output("tau", "Standard deviation of the true effects."),
    _UNPUBLISHED,
    Output("p_residual", "p-value for the asymmetry that this selection leaves unexplained.").where_present(
        _OF_ONE_SCENARIO
    ),
    Output("p_small", _SMALL),
    Output("p_large", _LARGE),
    *(gamma.where_present(_OF_ONE_SCENARIO) for gamma in _GAMMAS),
    Output("loglik", "Log-likelihood at the reported point.").where_present(_OF_ONE_SCENARIO),
)
_FRAGILE = Output("fragile", "1 if a small change in the data could move the fit far, and otherwise 0.")
COPAS_OUTPUTS = Outputs(*_FIT_OUTPUTS, DIRECTION, _FRAGILE.where_present(_OF_ONE_SCENARIO), QUANTILES)
MOMENT_OUTPUTS = Outputs(*ESTIMATOR_OUTPUTS, _RHO, _UNPUBLISHED, *_GAMMAS)


def tipping_outputs(of_fit: Sequence[Output], *others: Output) -> Outputs:
    """Return the outputs of a tipping point, with those of the scenario there."""
    return Outputs(
        Output("unpublished", "Number of unpublished studies at the tipping point."),
        *(output.of_part("fit") for output in of_fit if output is not _UNPUBLISHED),
        Output("verdict", "tips, holds or fails; without `better`, the last two are both `not reached`."),
        Output("reason", "The verdict in words."),
        DIRECTION,
        *others,
    )


TIPPING_OUTPUTS = tipping_outputs(
    _FIT_OUTPUTS,
    _FRAGILE,
    Output(
        "undone",
        "Unpublished studies at the first later step of the path that no longer reaches the target.",
        lambda point: point.undone and point.undone.unpublished,
        missing="No crossing is undone further along the path.",
    ),
)

_moments = cached(moment_scenarios)
_tipping = cached(tipping.copas_tipping)
_turns = cached(tipping.turning_points)


@cached
def _scenarios(
    studies: Studies, p_small: Any, p_large: Any, direction: str | None
) -> Sequence[CopasFit | CopasAverage]:
    model = CopasModel(studies, direction=direction)
    if p_small is None or isinstance(p_small, str):
        return [model.fit(p_small, p_large)]
    return model.scenarios(p_small, p_large)


@cached
def _at_gammas(studies: Studies, gamma0: Numbers, gamma1: Numbers, direction: str | None) -> CopasFits:
    return CopasModel(studies, direction=direction).at_gammas(gamma0, gamma1)


@cached
def _grid(studies: Studies, size: int, direction: str | None) -> CopasFits:
    return CopasModel(studies, direction=direction).grid(size)


def _one_or_all(fits: Sequence[object], *scenario: object) -> object:
    return fits if np.ndarray in map(type, scenario) else fits[0]


@worksheet_function("COPAS_ADJ", category="Copas", outputs=COPAS_OUTPUTS)
def copas_adj(
    effects: Effects,
    std_errors: StdErrors,
    p_small: PSmall = None,
    p_large: PLarge = None,
    output: CopasOutput = None,
    direction: Direction = None,
    level: Level = 0.95,
) -> Answer:
    """Pooled effect adjusted for an assumed degree of selective publication (Copas model).

    With both chances it is that scenario. With only `p_small` it is that point on the path. With neither it
    is the average over scenarios, as in COPAS_BAYES, which assumes some selection; `unpublished`, `rho`,
    `tau` and the chances are then posterior medians. A `p_small` of "auto" gives the least selection that
    explains the funnel plot's asymmetry, or `#N/A` if none does. To compare that with R's metasens, set
    `direction` to either.
    """
    fits = _scenarios(read_studies(effects, std_errors), p_small, p_large, direction)
    return COPAS_OUTPUTS.of(_one_or_all(fits, p_small, p_large), output, level)


@worksheet_function("COPAS_M", category="Copas")
def copas_m(
    effects: Effects,
    std_errors: StdErrors,
    p_small: PSmall = None,
    p_large: PLarge = None,
    direction: Direction = None,
) -> Answer:
    """Expected number of unpublished studies in the same scenario as COPAS_ADJ."""
    return copas_adj(effects, std_errors, p_small, p_large, _UNPUBLISHED.name, direction)


@worksheet_function("COPAS_GAMMA", category="Copas", outputs=COPAS_OUTPUTS)
def copas_gamma(
    effects: Effects,
    std_errors: StdErrors,
    gamma0: Annotated[Numbers, "Intercept of the selection equation, as in R's metasens."],
    gamma1: Annotated[Numbers, "Its slope on 1 / standard error; 0 or more."],
    output: CopasOutput = None,
    direction: Annotated[str, f"{_DIRECTION} Left out: either, as in R."] = EITHER,
    level: Level = 0.95,
) -> Answer:
    """As COPAS_ADJ, from raw selection parameters, to replay a row from R."""
    fits = _at_gammas(read_studies(effects, std_errors), gamma0, gamma1, direction)
    return COPAS_OUTPUTS.of(_one_or_all(fits, gamma0, gamma1), output, level)


@worksheet_function("COPAS_MOMENT", category="Copas", outputs=MOMENT_OUTPUTS)
def copas_moment(
    effects: Effects,
    std_errors: StdErrors,
    p_small: Annotated[Numbers, _SMALL],
    p_large: Annotated[Numbers, _LARGE],
    output: Annotated[str | None, "estimate (default), rho, unpublished, se, notes, table..."] = None,
) -> Answer:
    """The approximation to COPAS_ADJ that can be checked by hand. It assumes one true effect."""
    fits = _moments(read_studies(effects, std_errors), p_small, p_large)
    return MOMENT_OUTPUTS.of(_one_or_all(fits, p_small, p_large), output)


@worksheet_function("COPAS_TABLE", category="Copas")
def copas_table(
    effects: Effects,
    std_errors: StdErrors,
    p_small: Annotated[
        Column | None, f"{_SMALL} One per scenario, or auto. Left out: 1, 0.9 ... 0.3."
    ] = None,
    p_large: Annotated[Column | None, f"{_LARGE} Left out: along the path."] = None,
    direction: Direction = None,
    level: Level = 0.95,
) -> list[list[object]]:
    """A table of Copas scenarios, with a header and a row for each.

    The columns are p_small, p_large, estimate, lower, upper, se, p, unpublished, p_residual, rho, tau,
    gamma0, gamma1 and notes. A scenario with no answer shows errors, and its notes say why.
    """
    return _table(read_studies(effects, std_errors), p_small, p_large, direction, level)


@cached
def _table(
    studies: Studies, p_small: Column | None, p_large: Column | None, direction: str | None, level: float
) -> list[list[object]]:
    # Faults that every row would share are the whole table's.
    CopasModel(studies, direction=direction)
    check_level(level)
    if p_small is None and p_large is None:
        p_small = list(TABLE_CHANCES)
    fits = spread_over_rows(
        {"p_small": p_small, "p_large": p_large},
        lambda row: _scenarios(studies, row["p_small"], row["p_large"], direction),
        takes_auto="p_small",
    )
    return [[*TABLE_COLUMNS, "notes"], *(_table_row(fit, level) for fit in fits)]


def _table_row(fit: CopasFit | CellError, level: float) -> list[object]:
    if isinstance(fit, CellError):
        return [*[fit] * len(TABLE_COLUMNS), fit.message]
    *values, notes = (read_or_error(COPAS_OUTPUTS[name], fit, level) for name in (*TABLE_COLUMNS, "notes"))
    errors = [cell.message for cell in (*values, notes) if isinstance(cell, CellError)]
    return [*values, errors[0] if errors else notes]


@worksheet_function("COPAS_GRID", category="Copas", outputs=COPAS_OUTPUTS)
def copas_grid(
    effects: Effects,
    std_errors: StdErrors,
    output: Annotated[str | None, "estimate (default), or any other single output of COPAS_ADJ."] = None,
    size: Annotated[int, f"Points along each axis; {GRID_SIZE} if left out."] = GRID_SIZE,
    direction: Direction = None,
    level: Level = 0.95,
) -> list[list[object]]:
    """One output over the grid of selection parameters: gamma0 down the side, gamma1 along the top."""
    fits = _grid(read_studies(effects, std_errors), size, direction)
    values: Any = COPAS_OUTPUTS.of(fits, output, level).value(many=True)
    rows = ([fits[first].gamma0, *values[first : first + size]] for first in range(0, len(fits), size))
    return [["gamma0 \\ gamma1", *(fit.gamma1 for fit in fits[:size])], *rows]


@worksheet_function("COPAS_TIPPING", category="Copas", outputs=TIPPING_OUTPUTS)
def copas_tipping(
    effects: Effects,
    std_errors: StdErrors,
    target: Target,
    output: Annotated[
        str | None, "unpublished (default), verdict, reason, or any output of COPAS_ADJ."
    ] = None,
    limit: Annotated[str, "What must reach the target: estimate (default), lower or upper."] = "estimate",
    better: Holding = None,
    direction: BenefitDirection = None,
    level: Level = 0.95,
    p_large: Annotated[float | None, f"{_LARGE} It is held there. Left out: along the path."] = None,
) -> Answer:
    """Number of unpublished studies at which the adjusted effect first reaches a target.

    The path is followed from no selection down to `p_small` = 0.01. If the target is not reached the
    result is `#N/A`, and `notes` says why. With `better`, a decision that already fails without selection
    is told from one that the path never overturns. The path only removes the funnel plot's asymmetry, so a
    target that it does not reach does not rule out bias: use STRESS_TIPPING too. Without `better`,
    `direction` is the unadjusted estimate's side.
    """
    studies = read_studies(effects, std_errors)
    point = _tipping(
        studies, target, limit=limit, better=better, direction=direction, level=level, p_large=p_large
    )
    return TIPPING_OUTPUTS.of(point, output, level)


@worksheet_function("COPAS_TURNS", category="Copas")
def copas_turns(effects: Effects, std_errors: StdErrors, direction: Direction = None) -> list[list[object]]:
    """A table of the points on the path at which the estimate turns back from a new extreme.

    A table of the path in steps of 0.025 would miss them, and so overstate how robust a decision is. The
    columns are p_small, estimate and unpublished. There are always ten rows, and those not needed are blank.
    """
    fits = _turns(read_studies(effects, std_errors), direction=direction)
    header: list[object] = ["p_small", "estimate", "unpublished"]
    rows: list[list[object]] = [[fit.p_small, fit.estimate, fit.unpublished] for fit in fits]
    rows += [["", "", ""] for _ in range(tipping.MAX_TURNS - len(rows))]
    return [header, *rows]


@worksheet_function("COPAS_DRAWS", category="Copas")
def copas_draws(
    effects: Effects,
    std_errors: StdErrors,
    n: Annotated[int, "Number of draws, up to 1,000,000."],
    p_small: Annotated[float | Auto | None, _SMALL_OR_NOT] = None,
    p_large: Annotated[float | None, f"{_LARGE} Left out: along the path."] = None,
    seed: Seed = 1,
    direction: Direction = None,
) -> Answer:
    """A column of draws of the adjusted effect, for a probabilistic analysis.

    Their quantiles are the limits of COPAS_ADJ, skew included. One seed gives every scenario the same
    deviates, so scenarios differ by their bias and not by chance.
    """
    (fit,) = _scenarios(read_studies(effects, std_errors), p_small, p_large, direction)
    return Outputs(Output("draws", "", lambda _: fit.draws(n, seed=seed))).of(fit)

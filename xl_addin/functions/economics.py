"""From an effect to a risk and a cost."""

from typing import Annotated

import numpy as np

from pubbias_core import economics
from pubbias_core.checks import Floats
from xl_addin.cells.declaration import Numbers, Words, worksheet_function
from xl_addin.cells.outputs import NOTES, Answer, Output, Outputs

SCALE_HELP = "The scale of the effect: OR, logOR, RR, logRR, HR, logHR or RD."
BASELINE_HELP = "Probability of the event on the comparator, from 0 to 1."
COST_HELP = "Extra cost per patient of the new therapy; negative for a saving."
EVENT_HELP = "good (default) if the event is a response; bad if it is a harm to be avoided."

Effect = Annotated[Numbers, "Effect of the new therapy against the comparator."]
ScaleWord = Annotated[Words, SCALE_HELP]
BaselineRisk = Annotated[Numbers, BASELINE_HELP]
IncrementalCost = Annotated[Numbers, COST_HELP]
Event = Annotated[Words, EVENT_HELP]

_GOOD = Words("good")
_NO_GAIN = (
    "The new therapy gains no responders, so there is no ratio. "
    'Check that event is "good" for a response, or "bad" for a harm to be avoided.'
)

RESPONDER_OUTPUTS = Outputs(
    Output("cost_per_responder", "Cost per extra responder, or per event avoided.", missing=_NO_GAIN),
    Output("difference", "Extra responders, or events avoided, per patient. Positive is a gain."),
    Output("nnt", "Number needed to treat.", missing=_NO_GAIN),
    Output("verdict", "Dominant; More effective, costlier; Less effective, cheaper; or Dominated."),
    Output("treated_risk", "Probability of the event on the new therapy."),
    notes=Output(NOTES.name, NOTES.help, lambda cost: np.where(cost.difference > 0, "", _NO_GAIN)),
)


@worksheet_function("TREATED_RISK", category="Economics")
def treated_risk(effect: Effect, scale: ScaleWord, baseline_risk: BaselineRisk) -> Floats:
    """Probability of the event on the new therapy.

    A hazard ratio gives 1 − (1 − baseline_risk)^HR. A risk outside 0 to 1 is `#NUM!`.
    """
    return economics.treated_risk(effect, scale, baseline_risk)


@worksheet_function("COST_PER_RESPONDER", category="Economics", outputs=RESPONDER_OUTPUTS)
def cost_per_responder(
    effect: Effect,
    scale: ScaleWord,
    baseline_risk: BaselineRisk,
    incremental_cost: IncrementalCost,
    event: Event = _GOOD,
    output: Annotated[str | None, "Left out: the cost. Or difference, nnt, verdict, notes, table."] = None,
) -> Answer:
    """Cost per extra responder, or per event avoided.

    With no gain the ratio is `#N/A`, never a negative number. With a gain and a saving it is negative,
    and `verdict` says "Dominant".
    """
    cost = economics.cost_per_responder(effect, scale, baseline_risk, incremental_cost, event=event)
    return RESPONDER_OUTPUTS.of(cost, output)


@worksheet_function("BREAK_EVEN_EFFECT", category="Economics")
def break_even_effect(
    scale: ScaleWord,
    baseline_risk: BaselineRisk,
    incremental_cost: IncrementalCost,
    willingness_to_pay: Annotated[Numbers, "The most that one extra responder is worth."],
    event: Event = _GOOD,
) -> Floats:
    """The effect at which one extra responder costs exactly the willingness to pay.

    With a saving, it is the loss of effect that the saving just pays for. It is `#N/A` when no risk
    between 0 and 1 would break even.
    """
    return economics.break_even_effect(
        scale, baseline_risk, incremental_cost, willingness_to_pay, event=event
    )

"""The options on the decision and on publication that analyse, report and plot share."""

from math import isfinite
from typing import Any

import click


def finite(context: click.Context, option: click.Parameter, value: Any) -> Any:
    """Refuse "nan" and "inf", which click reads as numbers."""
    numbers = value if isinstance(value, tuple) else [value or 0]
    if not all(map(isfinite, numbers)):
        raise click.BadParameter("It must be a finite number.")
    return value


event_option = click.option(
    "--event",
    type=click.Choice(["good", "bad"], case_sensitive=False),
    help="A response, or a harm to avoid. For MD and SMD: whether a higher value is good or bad.",
)
qalys_option = click.option(
    "--qalys",
    "qalys_per_responder",
    type=click.FloatRange(0, min_open=True),
    callback=finite,
    help="QALYs per responder, event avoided, or unit of a continuous outcome.",
)
threshold_option = click.option(
    "--threshold",
    type=click.FloatRange(0, min_open=True),
    callback=finite,
    help="Willingness to pay per QALY.",
)
direction_option = click.option(
    "--direction",
    type=click.Choice(["higher", "lower", "either"], case_sensitive=False),
    help="The results that are more likely to be published; either lets the data decide, as R does.  "
    "[default: those that favour the new therapy; without --event, the side of the pooled effect]",
)
stress_option = click.option(
    "--stress-trials",
    type=click.FloatRange(0),
    callback=finite,
    help="Unpublished trials in the two Stress rows.  [default: a quarter of those published, rounded up]",
)

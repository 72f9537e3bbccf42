"""The answer to "how many unpublished studies would change the decision?", whichever method gives it."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pubbias_core.direction import Side
from pubbias_core.errors import NoAnswerError, RangeError
from pubbias_core.studies import MAX_MAGNITUDE


class Adjusted(Protocol):
    @property
    def unpublished(self) -> float: ...

    @property
    def notes(self) -> tuple[str, ...]: ...


AdjustedFit = TypeVar("AdjustedFit", bound=Adjusted)


@dataclass(frozen=True)
class TippingPoint(Generic[AdjustedFit]):
    """Where a target is reached, if it is."""

    verdict: str
    """One of "tips", "holds" (it is never reached), "fails" (with none unpublished) and "not reached"."""
    reason: str
    """The same in words."""
    side: Side
    scenario: AdjustedFit | None = None

    @property
    def fit(self) -> AdjustedFit:
        """The scenario at the tipping point."""
        if self.scenario is None:
            raise NoAnswerError(self.reason)
        return self.scenario

    @property
    def unpublished(self) -> float:
        """The number of unpublished studies there."""
        return self.fit.unpublished

    @property
    def direction(self) -> str:
        """The results that were taken to be more likely to be published."""
        return self.side.direction

    @property
    def notes(self) -> tuple[str, ...]:
        """Cautions on the scenario, or why there is none."""
        return (self.reason, *self.side.notes) if self.scenario is None else self.scenario.notes


def check_effect(name: str, value: float) -> float:
    """Return an effect that arithmetic can be done on."""
    if not abs(value) <= MAX_MAGNITUDE:
        raise RangeError(f"{name} is out of range: {value:g}.")
    return value

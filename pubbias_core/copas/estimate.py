"""What every result of the Copas model derives from its interval and its side."""

from abc import ABC, abstractmethod

from pubbias_core.direction import Side
from pubbias_core.estimates import WIDTH_IN_ERRORS
from pubbias_core.studies import Studies


class CopasEstimate(ABC):
    studies: Studies
    asked: Side

    @property
    @abstractmethod
    def rho(self) -> float: ...

    @abstractmethod
    def confidence_interval(self, level: float = 0.95) -> tuple[float, float]: ...

    @property
    def k(self) -> int:
        """The number of published studies."""
        return len(self.studies)

    @property
    def std_error(self) -> float:
        """The width of the 95% interval divided by 3.92."""
        lower, upper = self.confidence_interval()
        return (upper - lower) / WIDTH_IN_ERRORS

    @property
    def direction(self) -> str:
        """The results taken to be favoured. With "either", the side that the data chose, if they did."""
        return self.side.direction

    @property
    def side(self) -> Side:
        """The same, with the ground for it."""
        return self.asked if self.asked.sign else self.asked.settled_by(self.rho)

"""Assembling a network from rows of contrasts, and checking that they fit together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pubbias_core.bayes.designs import Design, contrast_basis
from pubbias_core.checks import Floats, as_floats
from pubbias_core.errors import InputError, RangeError
from pubbias_core.studies import Studies

MAX_ROWS = 1_000
MAX_TREATMENTS = 40
MAX_ARMS = 10
# Beyond this ratio of errors, the network's equations lose the digits that the weakest trial contributes.
_MAX_ERROR_RATIO = 1e5
# What rounding in a published table can explain, as shares of a contrast's error and of a trial's variances.
_ROUNDING, _VARIANCE_ROUNDING = 0.1, 0.03


def label_text(label: object) -> str:
    """Return a name as it is shown. A sheet sends the code 1 as 1.0."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return " ".join(str(label).split())


def label_key(label: object) -> str:
    """Return what two spellings of one name share: case and spacing do not count."""
    return label_text(label).replace(" ", "").casefold()


class _Row(NamedTuple):
    treatment: int
    comparator: int
    effect: float
    std_error: float
    place: str


@dataclass(frozen=True, init=False, eq=False)
class Network:
    """Trials that connect a set of treatments. Each row is a treatment against a comparator in one study.

    The contrasts of a multi-arm trial are correlated, and their errors against one comparator do not say
    how much. Give every pair of its arms; or add the shared arm's own standard error, as a row with that
    treatment on both sides and an effect of 0.

    Parameters
    ----------
    labels
        What messages call each row. Left out: "row 1", "row 2" and so on.
    """

    treatments: tuple[str, ...]
    """In alphabetical order."""
    designs: tuple[Design, ...]
    usual_comparator: str

    def __init__(
        self,
        studies: Iterable[object],
        treatments: Iterable[object],
        comparators: Iterable[object],
        effects: ArrayLike,
        std_errors: ArrayLike,
        labels: Iterable[object] | None = None,
    ) -> None:
        if (count := as_floats("effects", effects).size) > MAX_ROWS:
            raise RangeError(f"A network can have at most {MAX_ROWS:,} rows; got {count:,}.")
        numbers = Studies(effects, std_errors, labels)
        study = _names("study", studies, numbers.labels)
        first = _names("treatment", treatments, numbers.labels)
        second = _names("comparator", comparators, numbers.labels)
        names = _distinct(first + second)
        position = {label_key(name): at for at, name in enumerate(names)}
        sides = ([position[label_key(name)] for name in side] for side in (first, second))
        rows = list(map(_Row, *sides, numbers.effects, numbers.std_errors, numbers.labels))
        _check_whole(rows, names)
        comparators_used = Counter(row.comparator for row in rows if row.comparator != row.treatment)
        object.__setattr__(self, "treatments", names)
        object.__setattr__(self, "designs", _designs(study, rows, names))
        object.__setattr__(
            self, "usual_comparator", names[max(sorted(comparators_used), key=comparators_used.__getitem__)]
        )

    def position(self, treatment: object, argument: str) -> int:
        """Return where a treatment stands in `treatments`."""
        keys = [label_key(name) for name in self.treatments]
        if label_key(treatment) not in keys:
            known = ", ".join(self.treatments)
            raise InputError(f'{argument} names "{label_text(treatment)}", but the treatments are {known}.')
        return keys.index(label_key(treatment))

    def design_name(self, design: Design) -> str:
        """Return a design as the selection table names it."""
        return " vs ".join(self.treatments[arm] for arm in design.arms)


def _names(kind: str, labels: Iterable[object], places: Sequence[str]) -> list[str]:
    names = ["" if label is None or label != label else label_text(label) for label in labels]
    if len(names) != len(places):
        raise InputError(f"There are {len(places)} effects but {len(names)} {kind} names.")
    if "" in names:
        raise InputError(f"The {kind} of {places[names.index('')]} is blank.")
    return names


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Return each treatment once, in its commonest spelling. Numbers within names sort by value."""
    spellings: dict[str, str] = {}
    for name, _ in Counter(sorted(names)).most_common():
        spellings.setdefault(label_key(name), name)
    if len(spellings) > MAX_TREATMENTS:
        raise RangeError(f"A network can have at most {MAX_TREATMENTS} treatments; got {len(spellings)}.")
    order = sorted(spellings, key=lambda key: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), key), key))
    return tuple(spellings[key] for key in order)


def _parts(rows: Sequence[_Row], names: Sequence[str]) -> list[str]:
    """Return the sets of treatments that the rows connect, as text."""
    parts: list[set[int]] = []
    for pair in {frozenset(row[:2]) for row in rows}:
        touched = [part for part in parts if part & pair]
        parts = [part for part in parts if not part & pair] + [set(pair).union(*touched)]
    return [f"({', '.join(names[arm] for arm in part)})" for part in sorted(map(sorted, parts))]


def _check_whole(rows: Sequence[_Row], names: Sequence[str]) -> None:
    for row in rows:
        if row.treatment == row.comparator and (row.effect != 0 or len(names) == 1):
            raise InputError(f"In {row.place}, {names[row.treatment]} is compared with itself.")
    if len(parts := _parts(rows, names)) > 1:
        raise InputError(
            f"The network is disconnected: no trial links {' with '.join(parts)}. Check the spelling of the "
            "treatments, or analyse the parts separately."
        )
    best, worst = (pick(rows, key=lambda row: row.std_error) for pick in (min, max))
    if len(names) > 2 and worst.std_error > _MAX_ERROR_RATIO * best.std_error:
        raise RangeError(
            f"The standard error of {worst.place} is over {_MAX_ERROR_RATIO:,.0f} times that of "
            f"{best.place}. Check the units."
        )


def _designs(studies: Sequence[str], rows: Sequence[_Row], names: Sequence[str]) -> tuple[Design, ...]:
    trials: dict[str, tuple[str, list[_Row]]] = {}
    for study, row in zip(studies, rows, strict=True):
        trials.setdefault(label_key(study), (study, []))[1].append(row)
    by_arms = defaultdict(list)
    for study, own in trials.values():
        trial = _Trial(study, own, names)
        by_arms[trial.arms].append(trial.contrasts())
    return tuple(Design(arms, *map(np.array, zip(*by_arms[arms], strict=True))) for arms in sorted(by_arms))


class _Trial:
    """The rows of one study."""

    def __init__(self, study: str, rows: Sequence[_Row], names: Sequence[str]) -> None:
        self._title, self._rows, self._names = f'Study "{study}"', rows, names
        self.arms = tuple(sorted({arm for row in rows for arm in row[:2]}))
        self._check_arms()
        self._first, self._second = np.searchsorted(self.arms, [row[:2] for row in rows]).T
        self._errors = np.array([row.std_error for row in rows])

    def contrasts(self) -> tuple[Floats, Floats, float]:
        """Return its effects and their covariance in `contrast_basis`, and its mean standard error."""
        if len(self._rows) == 1:
            (row,) = self._rows
            effect = row.effect if row.treatment > row.comparator else -row.effect
            return np.array([effect]), np.array([[row.std_error**2]]), row.std_error
        basis, effects, variances = (
            contrast_basis(len(self.arms)),
            self._arm_effects(),
            self._pair_variances(),
        )
        covariance = -0.5 * basis @ variances @ basis.T
        if np.linalg.eigvalsh(covariance)[0] <= 1e-10 * variances.max():
            raise self._inconsistent_errors()
        return basis @ effects, covariance, float(np.sqrt(variances[np.triu_indices(len(effects), 1)]).mean())

    def _check_arms(self) -> None:
        if len(self.arms) > MAX_ARMS:
            raise RangeError(f"{self._title} has {len(self.arms)} arms; the limit is {MAX_ARMS}.")
        if len(self.arms) == 1:
            raise InputError(
                f"In {self._rows[0].place}, {self._names[self.arms[0]]} is compared with itself."
            )
        advice = "If they are separate trials, give them different names."
        seen: dict[frozenset[int], _Row] = {}
        for row in self._rows:
            if (earlier := seen.setdefault(frozenset(row[:2]), row)) is not row:
                raise InputError(
                    f"{self._title} has {self._pair(row)} twice, in {earlier.place} and {row.place}. {advice}"
                )
        if len(parts := _parts(self._rows, self._names)) > 1:
            raise InputError(f"{self._title} has no row that links {' with '.join(parts)}. {advice}")

    def _arm_effects(self) -> Floats:
        identity, effects = np.eye(len(self.arms)), np.array([row.effect for row in self._rows])
        differences = identity[self._first] - identity[self._second]
        arm_effects = np.linalg.lstsq(differences / self._errors[:, None], effects / self._errors, 1e-10)[0]
        misfit = np.abs(differences @ arm_effects - effects) / self._errors
        if misfit.max() > _ROUNDING:
            others = np.arange(len(effects)) != (worst := int(misfit.argmax()))
            implied = differences[worst] @ np.linalg.lstsq(differences[others], effects[others], 1e-10)[0]
            raise InputError(
                f"{self._title} has inconsistent effects: {self._pair(self._rows[worst])} is "
                f"{effects[worst]:.4g} in {self._rows[worst].place}, but its other rows imply {implied:.4g}. "
                "Check the signs, and that all its contrasts come from the same arm results."
            )
        return arm_effects

    def _pair_variances(self) -> Floats:
        """Return the variance of every pair of arms. Those not given are sums of two arms' variances."""
        identity, given = np.eye(len(self.arms)), self._errors**2
        sums = np.maximum(identity[self._first], identity[self._second])
        if len(self.arms) > 2 and np.linalg.matrix_rank(sums) < len(self.arms):
            shared = self._names[self.arms[sums.sum(axis=0).argmax()]]
            raise InputError(
                f"{self._title} has {len(self.arms)} arms, and its rows do not say how its contrasts are "
                f"correlated. Give every pair of arms, or add a row of {shared} against {shared} with that "
                "arm's own standard error."
            )
        arm_variances = np.linalg.lstsq(sums / given[:, None], np.ones(len(given)))[0]
        misfit = np.abs(sums @ arm_variances / given - 1)
        if misfit.max() > 2 * _ROUNDING or arm_variances.min() < -_VARIANCE_ROUNDING * given.max():
            raise self._inconsistent_errors()
        variances = arm_variances[:, None] + arm_variances
        variances[self._first, self._second] = variances[self._second, self._first] = given
        np.fill_diagonal(variances, 0)
        return variances

    def _inconsistent_errors(self) -> InputError:
        return InputError(
            f"{self._title} has inconsistent standard errors, in {', '.join(r.place for r in self._rows)}: "
            "each squared error must be the sum of its two arms' variances, and no variances give these."
        )

    def _pair(self, row: _Row) -> str:
        return f"{self._names[row.treatment]} against {self._names[row.comparator]}"

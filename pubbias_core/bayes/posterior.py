"""The posterior under priors on selection, refined until its numerical error is small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pubbias_core.bayes.designs import Design
from pubbias_core.bayes.effect import PosteriorEffect
from pubbias_core.bayes.importance import LATTICE_POINTS, MIN_COPIES, Sample, Sampler, effective_size
from pubbias_core.bayes.joint import JointDensity
from pubbias_core.bayes.linear import LinearModel
from pubbias_core.checks import Floats
from pubbias_core.copas.ranges import ChanceRanges
from pubbias_core.draws import MAX_DRAWS, stable_generator
from pubbias_core.errors import FitError, RangeError

# Numerical errors of a median, in posterior standard errors: the aim, and the most that is ever returned.
AIM, TOLERATED = 0.01, 0.03
# A 95% limit is allowed this many times the error of the median.
_LIMIT_ALLOWANCE = 3
_MAX_COPIES = 256
# Budgets in contrasts evaluated. They are counts and not times, so that every machine stops alike.
_WORK_FOR_AIM, _WORK_FOR_PILOTS, _MAX_WORK = 15_000_000, 100_000_000, 400_000_000
_MAX_DRAWN_VALUES = 5_000_000


@dataclass(frozen=True)
class Posterior:
    """Weighted points of the effects, with the medians of the other parameters."""

    effects: Floats
    """A row per treatment, against the first."""
    weights: Floats
    tau: float
    tau_prior: float
    unpublished: float
    unpublished_by_design: Floats
    seed: int

    def contrast(self, treatment: int, comparator: int) -> PosteriorEffect:
        return PosteriorEffect(self.effects[treatment] - self.effects[comparator], self.weights)

    def draws(self, n: int) -> Floats:
        """Return `n` joint draws, a column each. A longer run starts with the shorter one."""
        limit = min(MAX_DRAWS, _MAX_DRAWN_VALUES // len(self.effects))
        if not 1 <= n <= limit:
            raise RangeError(f"n must be from 1 to {limit:,}; got {n:,}.")
        # Another stream than the one that placed the points.
        uniform = stable_generator(self.seed ^ 0x9E3779B9).random_sample(n)
        return self.effects[:, np.searchsorted(np.cumsum(self.weights)[:-1], uniform)]


def integrate(
    model: LinearModel, designs: Sequence[Design], ranges: Sequence[ChanceRanges], seed: int
) -> Posterior:
    """Return the posterior."""
    generator, treatments = stable_generator(seed), model.x.shape[1] + 1
    density = JointDensity(model, designs, ranges, generator)
    sampler = Sampler(density, *density.first_guess(), generator)
    density.steady(sampler.mean)
    sampler.settle(_WORK_FOR_PILOTS // (density.work * LATTICE_POINTS))
    density.steady(sampler.mean)
    trials = np.bincount([arm for design in designs for arm in design.arms * len(design)])
    sample = _refine(sampler, density.work, treatments, hub=int(trials.argmax()))
    effects, (tau,), unpublished = np.split(sample.quantities, [treatments, treatments + 1])

    def median(values: Floats) -> float:
        return PosteriorEffect(values, sample.weights).estimate

    by_design = np.array([median(values) for values in unpublished])
    total, tau_prior = median(unpublished.sum(axis=0)), density.tau_scale * model.unit
    return Posterior(effects.copy(), sample.weights, median(tau), tau_prior, total, by_design, seed)


def _refine(sampler: Sampler, work: int, treatments: int, hub: int) -> Sample:
    sample, copies = sampler.draw(MIN_COPIES), MIN_COPIES
    while (error := _relative_error(sample, treatments, hub)) > AIM:
        spent = copies * LATTICE_POINTS * work
        if error <= TOLERATED and (spent > _WORK_FOR_AIM or copies >= _MAX_COPIES):
            break
        if spent > _MAX_WORK or copies >= _MAX_COPIES:
            raise FitError(
                f"The posterior could not be computed accurately: the numerical error is {error:.1%} of the "
                f"standard error, and the limit is {TOLERATED:.0%}. Narrow the ranges, or keep them further "
                "from 0."
            )
        more = min(max(MIN_COPIES, copies // 2), _MAX_COPIES - copies)
        fresh, copies = sampler.draw(more), copies + more
        # Points from an earlier, poorer proposal can do more harm than good.
        both = sample.joined(fresh)
        better_alone = more >= MIN_COPIES and effective_size(fresh.weights) > effective_size(both.weights)
        sample = fresh if better_alone else both
    return sample


def _relative_error(sample: Sample, treatments: int, hub: int) -> float:
    """Return the largest error of any effect against the most studied treatment."""
    # A lattice can beat independent points, but uneven weights make its own error estimate unreliable.
    errors = [0.5 * effective_size(sample.weights) ** -0.5]
    for treatment in set(range(treatments)) - {hub}:
        effect = PosteriorEffect(sample.quantities[treatment] - sample.quantities[hub], sample.weights)
        limits = max(effect.error(0.025), effect.error(0.975))
        errors.append(max(effect.error(0.5), limits / _LIMIT_ALLOWANCE) / effect.std_error)
    return max(errors)

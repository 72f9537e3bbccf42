"""The joint posterior density of a network under selection.

Each design has a vector r in the unit ball: the correlations between the publication decision and a
trial's standardised sampling errors. With two arms it is ρ. Along r a trial is one study of the Copas
model, and across r selection leaves it alone. A trial with covariance S, in contrasts that make
heterogeneity τ²I, contributes the normal density of its residuals e, with covariance V, times Φ(v)/Φ(u):

    a = S^½ r / √(1 − c|r|²)        V = S + caaᵀ + τ²I        v = (u + aᵀV⁻¹e) / √(1 − aᵀV⁻¹a)
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, log_ndtr, ndtr, ndtri

from pubbias_core.bayes.designs import Design
from pubbias_core.bayes.linear import LinearModel
from pubbias_core.checks import Floats
from pubbias_core.copas.likelihood import kernel, probit_terms, spread
from pubbias_core.copas.quadrature import MAX_RHO
from pubbias_core.copas.ranges import ChanceRanges, chances_at
from pubbias_core.copas.selection import from_chances
from pubbias_core.studies import Studies

# A design with this many trials pins its own parameters down, so the proposal has to follow them.
_MANY_TRIALS = 30
# Each is about half as many again, so that few are tried and the last costs little more than is needed.
_INNER_POINTS = (4, 6, 9, 13, 19, 28, 42, 64)
# Noise of variance v in a log weight wastes 1 − exp(−v) of the points: here a third. Repeats estimate v.
_INNER_VARIANCE, _INNER_REPEATS = 0.4, 64
# Contrasts evaluated at once, few enough for the processor's cache.
_BLOCK = 16_000


class Selected(NamedTuple):
    """Selection parameters, as each trial meets them. The last two axes are inner and outer points."""

    u: Floats
    mills: Floats
    c: Floats
    rho: Floats
    """For each trial and independent contrast."""
    log_chance: Floats
    log_prior: Floats
    """For each design."""


class Group:
    """Designs with the same number of arms, evaluated together."""

    def __init__(
        self, members: Sequence[int], designs: Sequence[Design], ranges: Sequence[ChanceRanges], s: Floats
    ) -> None:
        own = [designs[member] for member in members]
        ends = np.cumsum([design.effects.size for design in designs])
        self.members, self.width = list(members), len(own[0].arms) - 1
        self.rows = np.concatenate([np.arange(ends[m] - designs[m].effects.size, ends[m]) for m in members])
        self.shape = (self.width + 2, len(own))
        """Of its parameters: r and the two chances, for each design."""
        self.design_of = np.repeat(np.arange(len(own)), [len(design) for design in own])
        self._totals = (self.design_of == np.arange(len(own))[:, None]).astype(float)
        self._s = s[self.rows].reshape(-1, self.width, 1, 1)
        self._rotations = np.concatenate([design.rotations for design in own])
        self._mean_errors = np.concatenate([design.mean_errors for design in own])[:, None, None]
        self._support = np.array([ranges[member].support for member in members]).T[..., None, None]
        errors = np.concatenate([design.mean_errors for design in designs])
        self._extremes = Studies([0, 0], [errors.min(), errors.max()])

    def select(self, uniform: Floats) -> Selected:
        """Map uniform numbers, shaped (*shape, inner, outer), to parameters that follow the prior."""
        small, large, log_prior = chances_at(self._support, uniform[-2], uniform[-1])
        selection = from_chances(self._extremes, small, large)
        gamma0, gamma1 = (
            g.reshape(small.shape)[self.design_of] for g in (selection.gamma0, selection.gamma1)
        )
        u = gamma0 + gamma1 / self._mean_errors
        log_chance, mills, c = probit_terms(u)
        if self.width == 1:
            rho = (MAX_RHO * (2 * uniform[0] - 1))[self.design_of, None]
        else:
            r = _in_ball(uniform[:-2]).reshape(self.width, len(small), -1).transpose(1, 0, 2)
            rho = (self._rotations @ r[self.design_of]).reshape(len(u), self.width, *u.shape[1:])
        return Selected(u, mills, c, rho, log_chance, log_prior)

    def bias(self, selected: Selected) -> Floats:
        """Return the mean sampling error of each published contrast."""
        return (self._covariance(selected) * selected.mills[:, None]).reshape(len(self.rows), -1)

    def log_density(self, selected: Selected, residuals: Floats, tau2: Floats) -> Floats:
        """Return each design's log-likelihood plus log prior. `residuals` has the whole network's rows."""
        e, u, c = residuals[self.rows].reshape(len(self._s), self.width, 1, -1), selected.u, selected.c
        if self.width == 1:
            value = kernel(e[:, 0], spread(self._s[:, 0], u, c, selected.rho[:, 0], tau2)).value
        else:
            variance = self._s**2 + tau2
            a, standard = self._covariance(selected) / np.sqrt(variance), e / np.sqrt(variance)
            a2 = (a * a).sum(axis=1) + 1e-200
            along = (a * standard).sum(axis=1) / np.sqrt(a2)
            value = kernel(along, spread(np.ones(1), u, c, np.sqrt(a2 / (1 + c * a2)), np.zeros(1))).value
            value += 0.5 * (along * along - (standard * standard + np.log(variance)).sum(axis=1))
        return self._by_design(value - selected.log_chance) + selected.log_prior

    def unpublished(self, selected: Selected) -> Floats:
        """Return each design's expected number of unpublished trials."""
        return self._by_design(np.expm1(-selected.log_chance))

    def _covariance(self, selected: Selected) -> Floats:
        """Return a, the covariance of each contrast with the publication decision."""
        inflation = 1 - selected.c * (selected.rho**2).sum(axis=1)
        return self._s * selected.rho / np.sqrt(inflation)[:, None]

    def _by_design(self, values: Floats) -> Floats:
        return (self._totals @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


class JointDensity:
    """The posterior in coordinates in which it is close to the standard normal.

    The outer coordinates are the effects, standardised around their approximate mean given the others,
    then the probits of τ and of the large designs' parameters under their priors. Given those, the small
    designs are independent, so each is averaged over a few inner points of its own. That keeps the weights
    even however many designs there are.

    Its quantities are rows of: each treatment's effect, τ, and each design's unpublished trials.
    """

    def __init__(
        self,
        model: LinearModel,
        designs: Sequence[Design],
        ranges: Sequence[ChanceRanges],
        generator: np.random.RandomState,
    ) -> None:
        self._model, self._generator = model, generator
        self._designs = len(designs)
        self.tau_scale = 2 * (model.tau2 + 1) ** 0.5
        """Of the half-normal prior, in the model's unit: the median standard error."""

        def groups(members: list[int]) -> list[Group]:
            def arms(member: int) -> int:
                return len(designs[member].arms)

            alike = groupby(sorted(members, key=arms), arms)
            return [Group(list(some), designs, ranges, model.s) for _, some in alike]

        # So it does where one design carries much of the network.
        many = min(_MANY_TRIALS, sum(map(len, designs)) / 2)
        large = [len(design) >= many for design in designs]
        self._outer = groups([member for member, flag in enumerate(large) if flag])
        self._inner = groups([member for member, flag in enumerate(large) if not flag])
        self._inner_points = _INNER_POINTS[0]
        self._variances = self._widened_variances()
        self.dimension = model.x.shape[1] + 1 + sum(int(np.prod(group.shape)) for group in self._outer)

    @property
    def work(self) -> int:
        """The number of contrasts evaluated for each outer point."""
        return len(self._model.y) + (self._inner_points - 1) * sum(len(group.rows) for group in self._inner)

    def first_guess(self) -> tuple[Floats, Floats]:
        """Return a mean and a generous spread for each coordinate."""
        mean, scale, model = np.zeros(self.dimension), np.ones(self.dimension), self._model
        if self._inner:
            # Points are dear here, so none is spent on values of τ that the data rule out.
            margin = 3 * (2 / np.sum((model.s**2 + model.tau2) ** -2)) ** 0.5
            tau = np.sqrt([max(model.tau2 - margin, margin / 100), model.tau2 + margin])
            low, high = -ndtri(2 * ndtr(-tau / self.tau_scale))
            mean[model.x.shape[1]], scale[model.x.shape[1]] = (low + high) / 2, max((high - low) / 3, 0.05)
        return mean, scale

    def steady(self, point: Floats) -> None:
        """Add inner points until they put little noise into the density at this point."""
        for count in _INNER_POINTS[_INNER_POINTS.index(self._inner_points) :] if self._inner else ():
            self._inner_points = count
            if self(np.tile(point[:, None], _INNER_REPEATS))[0].var() < _INNER_VARIANCE:
                return

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        step = max(8, _BLOCK * max(1, len(self._inner)) // self.work)
        blocks = [self._evaluate(points[:, at : at + step]) for at in range(0, points.shape[1], step)]
        return np.concatenate([block[0] for block in blocks]), np.hstack([block[1] for block in blocks])

    def _evaluate(self, points: Floats) -> tuple[Floats, Floats]:
        model, size, count = self._model, self._model.x.shape[1], points.shape[1]
        tau = -self.tau_scale * ndtri(0.5 * np.exp(log_ndtr(-np.minimum(points[size], 30))))
        uniform, selections, bias = ndtr(points[size + 1 :]), [], np.zeros((len(model.y), count))
        for group in self._outer:
            own, uniform = np.split(uniform, [np.prod(group.shape)])
            selections.append(group.select(own.reshape(*group.shape, 1, count)))
            bias[group.rows] = group.bias(selections[-1])
        effects, log_density = self._effects(points[:size], tau**2, bias)
        log_density -= 0.5 * (points[size:] ** 2).sum(axis=0)
        residuals, unpublished = model.y[:, None] - model.x @ effects, np.empty((self._designs, count))
        for group, selected in zip(self._outer, selections, strict=True):
            log_density += group.log_density(selected, residuals, tau**2).sum(axis=(0, 1))
            unpublished[group.members] = group.unpublished(selected)[:, 0]
        for group in self._inner:
            averaged, unpublished[group.members] = self._average(group, residuals, tau**2)
            log_density += averaged
        return log_density, np.vstack([model.unscale(effects), model.unit * tau, unpublished])

    def _effects(self, standard: Floats, tau2: Floats, bias: Floats) -> tuple[Floats, Floats]:
        """Return the effects at these standardised coordinates, and the log Jacobian."""
        model, weights = self._model, 1 / (self._variances[:, None] + tau2)
        precision, score = model.precision(weights), model.x.T @ (weights * (model.y[:, None] - bias))
        factor = np.linalg.cholesky(precision)
        effects = np.linalg.solve(precision, score.T[..., None] + factor @ standard.T[..., None])
        return effects[..., 0].T, -np.log(factor.diagonal(axis1=1, axis2=2)).sum(axis=1)

    def _average(self, group: Group, residuals: Floats, tau2: Floats) -> tuple[Floats, Floats]:
        """Return the log of the likelihood's mean over the prior, and unpublished trials at one draw."""
        shifts = self._generator.random_sample((group.shape[0] + 1, group.shape[1], 1, len(tau2)))
        uniform = (_inner_lattice(group.shape[0], self._inner_points) + shifts[1:]) % 1
        selected = group.select(uniform)
        log_density = group.log_density(selected, residuals, tau2)
        highest = log_density.max(axis=1, keepdims=True)
        running = np.cumsum(np.exp(log_density - highest), axis=1)
        drawn = (running < shifts[0] * running[:, -1:]).sum(axis=1, keepdims=True)
        unpublished = np.take_along_axis(group.unpublished(selected), drawn, axis=1)
        return (highest[:, 0] + np.log(running[:, -1])).sum(axis=0), unpublished[:, 0]

    def _widened_variances(self) -> Floats:
        """Return each contrast's variance, plus that of the bias which an inner design's trials share."""
        variances = self._model.s**2
        for group in self._inner:
            mills = group.select(np.full((*group.shape, 1, 1), 0.4)).mills.ravel()
            shared = np.bincount(group.design_of)[group.design_of] * mills**2 / group.shape[0]
            variances[group.rows] *= 1 + np.repeat(shared, group.width)
        return variances


def _in_ball(uniform: Floats) -> Floats:
    """Map the unit cube, along the first axis, evenly onto the unit ball."""
    normal = ndtri(np.clip(uniform, 1e-15, 1 - 1e-15))
    square = (normal * normal).sum(axis=0) + 1e-200
    return normal * (MAX_RHO * chdtr(len(normal), square) ** (1 / len(normal)) / np.sqrt(square))


def _inner_lattice(dimension: int, points: int) -> Floats:
    """Return points that are evenly spaced in the first correlation, and well spread in the rest."""
    steps = np.append(1 / points, (0.5 + 1.25**0.5) ** (1 / np.arange(1, dimension)))
    return (steps[:, None] * np.arange(points))[:, None, :, None]

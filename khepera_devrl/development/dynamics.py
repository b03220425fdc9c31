"""A learned model of what each action does to a reading, for readings that can be foreseen."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.transitions import Transitions

_MOST_CENTRES, _ROWS_PER_CENTRE = 200, 5
_SQUARED_WIDTH_PER_INPUT = 6.0
_RIDGES = ((1e-6, 1e-4), (1e-5, 1e-2), (1e-3, 0.3), (1.0, 30.0))
"""Penalties on what all actions share, and on what each has of its own. Each output picks one."""
_ENDING_RIDGE, _ENDING_WEIGHT, _NEWTON_STEPS = 1e-4, 3.0, 14
_READINGS_AT_A_WALL = 3


class Basis:
    """Smooth functions of a reading x: a bump around each centre, x itself, and 1.

    bump[j] = 1 / (1 + sharpness * |x - centres[j]|^2)^2
    """

    def __init__(self, centres: Floats, spread: float) -> None:
        self.centres, self.sharpness = centres, 1 / (_SQUARED_WIDTH_PER_INPUT * spread)
        count, inputs = centres.shape
        variances, axes = np.linalg.eigh(self(centres)[:, :count])
        kept = variances > 1e-5
        self.bumps = int(kept.sum())
        self.whitening = np.zeros((count + inputs + 1, self.bumps + inputs + 1))
        """After this matrix, a plain ridge penalty is a Gaussian process's prior."""
        self.whitening[:count, : self.bumps] = axes[:, kept] / np.sqrt(variances[kept])
        self.whitening[count:, self.bumps :] = np.eye(inputs + 1)

    def __call__(self, readings: Floats) -> Floats:
        squares = np.square(readings).sum(axis=1, keepdims=True) - 2 * readings @ self.centres.T
        squares += np.square(self.centres).sum(axis=1)
        bumps = 1 / np.square(1 + self.sharpness * squares)
        return np.hstack([bumps, readings, np.ones((len(readings), 1))])


@dataclass(frozen=True)
class Dynamics:
    """Regressions on scaled readings. The outputs are each input's change, and then the reward."""

    basis: Basis
    weights: Floats
    """[actions, basis functions, outputs]."""
    noise: Floats
    """The usual miss on each input."""
    unexplained: float
    """The share of the next readings' variance that it misses."""
    walls: Floats
    """The lowest and highest value of each input where readings pile up, or else infinity."""

    @classmethod
    def fit(cls, data: Transitions, actions: int, rng: np.random.Generator) -> Dynamics:
        after, spread = data.next_levels, float(data.next_levels.var(axis=0).sum()) or 1.0
        count = min(_MOST_CENTRES, len(data) // _ROWS_PER_CENTRE + 1)
        basis = Basis(after[rng.choice(len(data), count, replace=False)], spread)
        causes = basis(data.levels) @ basis.whitening
        # An ending's reward is not like its neighbours', so it is kept apart.
        usual = np.median(data.rewards)
        targets = np.column_stack([after - data.levels, np.where(data.ended, usual, data.rewards)])
        mean, walls = targets.mean(axis=0), _walls(after)
        targets -= mean
        # A step that hit a wall does not show what the action would have done.
        is_free = ((after > walls[0]) & (after < walls[1])).all(axis=1)
        trust = np.sqrt(data.weights) * np.where(is_free, 1.0, 1e-3)
        regression = _Regression(causes, targets, data.actions, actions, basis.bumps)
        misses = regression.solve(trust, _RIDGES[2:3])[1]
        sizes = np.square(misses[:, :-1]).sum(axis=1)
        weights, misses, variances = regression.solve(
            trust / (1 + sizes / (np.median(sizes) + 1e-12))
        )
        weights[:, -1] += mean
        foreseen = np.clip(after - misses[:, :-1], *walls)
        missed = np.average(np.square(after - foreseen).sum(axis=1), weights=data.weights)
        unexplained = max(missed, variances[:-1].sum()) / spread
        return cls(basis, basis.whitening @ weights, np.sqrt(variances[:-1]), unexplained, walls)

    def with_every_action(self, data: Transitions) -> Transitions:
        """Each transition as it would have gone with each action, given the same luck."""
        foreseen = self.basis(data.levels) @ self.weights
        shifts = foreseen - foreseen[data.actions, np.arange(len(data))]
        lowest, highest = data.rewards.min(), data.rewards.max()
        parts = (
            replace(
                data,
                actions=np.full(len(data), action),
                rewards=np.clip(data.rewards + shift[:, -1], lowest, highest),
                next_levels=np.clip(data.next_levels + shift[:, :-1], *self.walls),
            )
            for action, shift in enumerate(shifts)
        )
        return Transitions.join(*parts)

    def ending_weights(self, readings: Floats, ended: Bools) -> Floats:
        """Logistic regression: an episode ends at a reading where basis @ weights is positive."""
        causes = self.basis(readings) @ self.basis.whitening
        weights, trust = np.zeros(causes.shape[1]), np.where(ended, _ENDING_WEIGHT, 1.0)
        for _ in range(_NEWTON_STEPS if ended.any() else 0):
            chance = 1 / (1 + np.exp(-np.clip(causes @ weights, -30, 30)))
            curvature = trust * chance * (1 - chance)
            unsure = causes[curvature > 1e-5] * np.sqrt(curvature[curvature > 1e-5, None])
            hessian = unsure.T @ unsure + _ENDING_RIDGE * np.eye(len(weights))
            gradient = causes.T @ (trust * (chance - ended)) + _ENDING_RIDGE * weights
            weights -= np.linalg.solve(hessian, gradient)
        return np.asarray(self.basis.whitening @ weights)


def _walls(readings: Floats) -> Floats:
    limits = np.array([readings.min(axis=0), readings.max(axis=0)])
    piles_up = (readings[:, None] == limits).sum(axis=0) >= _READINGS_AT_A_WALL
    return np.where(piles_up & (limits[0] < limits[1]), limits, [[-np.inf], [np.inf]])


@dataclass(frozen=True)
class _Regression:
    """Ridge regression in which each action's weights are shared ones plus its own."""

    causes: Floats
    targets: Floats
    taken: Ints
    actions: int
    bumps: int

    def solve(
        self, trust: Floats, ridges: tuple[tuple[float, float], ...] = _RIDGES
    ) -> tuple[Floats, Floats, Floats]:
        """The weights, each row's misses, and each output's variance on new rows.

        Generalised cross-validation picks the ridge for each output.
        """
        (rows, size), outputs = self.causes.shape, self.targets.shape[1]
        groups = [self.taken == action for action in range(self.actions)]
        roots = np.sqrt(trust / trust.mean())[:, None]
        causes, targets = self.causes * roots, self.targets * roots
        grams = np.array([(own := causes[group]).T @ own for group in groups])
        moments = np.array([causes[group].T @ targets[group] for group in groups])
        weights, variances = np.zeros((self.actions, size, outputs)), np.full(outputs, np.inf)
        misses = np.zeros_like(targets)
        for shared_ridge, own_ridge in ridges:
            penalty = np.full(size, own_ridge)
            penalty[self.bumps :] /= 2
            penalty[-1] = min(own_ridge, 1.0)
            own = np.linalg.inv(grams + np.diag(penalty))
            left = penalty[:, None] * own
            pooled = (np.diag(penalty) - left * penalty).sum(axis=0)
            shared = np.linalg.inv(pooled + shared_ridge * np.eye(size))
            common = shared @ (left @ moments).sum(axis=0)
            fitted = common + own @ (moments - grams @ common)
            missed = self.targets - (self.causes @ fitted)[self.taken, np.arange(rows)]
            freedom = (own * grams).sum() + (shared * pooled).sum()
            variance = np.square(missed * roots).mean(axis=0) / max(0.05, 1 - freedom / rows) ** 2
            better = variance < variances
            variances[better], misses[:, better] = variance[better], missed[:, better]
            weights[..., better] = fitted[..., better]
        return weights, misses, variances

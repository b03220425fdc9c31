"""Improves the readout by playing whole episodes in the learned dynamics."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from khepera_devrl.arrays import Floats, Singles
from khepera_devrl.development.dynamics import Dynamics
from khepera_devrl.development.features import Features
from khepera_devrl.development.singles import dot, singles
from khepera_devrl.transitions import Transitions

_PAIRS, _ELITE = 12, 4
_EPISODES = (6, 24)
"""Per candidate: to screen all of them, and to choose among the best."""
_MOST_GENERATIONS, _PATIENCE = 24, 8
_MOST_STEPS = 1_200_000
_SMALLEST_STEP = 0.08
_NOISE_DRAWS = 64
_MARGIN, _FAR = 0.7, 5.0
"""An episode is lost this far outside the known readings, or at this many times their largest
squared distance from the map."""


class Rehearsal:
    """An evolution strategy on the readout's weights. All readings are scaled ones.

    Values from least squares blur the small differences between actions that one step makes.
    Whole episodes show them.
    """

    def __init__(
        self,
        features: Features,
        dynamics: Dynamics,
        data: Transitions,
        starts: Floats,
        horizon: int,
        rng: np.random.Generator,
    ) -> None:
        self._features, self._starts, self._rng, self._steps = features, starts, rng, 0
        self._activations = features(data.levels)
        after, going_on = data.next_levels, data.rewards[~data.ended]
        basis, dsom = dynamics.basis, features.dsom
        far = _FAR * dsom.squared_distances(after).min(axis=1).max()
        known = np.array([after.min(axis=0) - _MARGIN, after.max(axis=0) + _MARGIN])
        self._map = (singles(dsom.prototypes.T), np.float32(0.5 / features.width**2))
        self._model = (
            singles(basis.centres.T),
            np.float32(basis.sharpness),
            singles(dynamics.weights.transpose(0, 2, 1)),
            singles(np.clip(dynamics.walls, -1e30, 1e30)),
        )
        self._endings = (
            singles(dynamics.ending_weights(after, data.ended)),
            singles(after[data.ended]),
            singles(data.rewards[data.ended]),
        )
        lowest, highest = (going_on.min(), going_on.max()) if len(going_on) else (0.0, 0.0)
        loss = min(0.0, data.rewards[data.ended].min(initial=0.0))
        self._limits = (singles(known), np.float32(far), float(lowest), float(highest), float(loss))
        self._perfect = horizon * highest if 0 < data.rewards.max() <= highest else math.inf
        self._noise = singles(
            rng.normal(size=(_NOISE_DRAWS, horizon, len(after.T))) * dynamics.noise
        )

    def improved(self, candidates: Sequence[Floats]) -> Floats:
        """Preferences [neurons, actions]. They begin as the best candidate or linear guess."""
        prototypes, rng = self._features.dsom.prototypes, self._rng
        spread = prototypes.var(axis=0).sum() or 1.0
        linear = np.column_stack([prototypes / math.sqrt(spread), np.full(len(prototypes), 0.3)])
        bumps = np.exp(-2 * self._features.dsom.squared_distances(prototypes) / spread)
        smooth = np.linalg.cholesky(linear @ linear.T + bumps + 1e-6 * np.eye(len(bumps)))
        neurons, actions = candidates[0].shape
        guesses = linear @ rng.normal(size=(2 * _PAIRS, linear.shape[1], actions))
        best, score = self._best_of(np.array(list(map(self._normalised, candidates))), guesses)
        unchanged = 0
        for _ in range(_MOST_GENERATIONS):
            if score >= self._perfect or self._steps > _MOST_STEPS or unchanged == _PATIENCE:
                break
            sizes = _SMALLEST_STEP ** rng.random((_PAIRS, 1, 1))
            changes = sizes * (smooth @ rng.normal(size=(_PAIRS, neurons, actions)))
            known = self._normalised(best)
            best, score = self._best_of(known[None], known + np.concatenate([changes, -changes]))
            unchanged = unchanged + 1 if np.array_equal(best, known) else 0
        return self._normalised(best)

    def _best_of(self, known: Floats, new: Floats) -> tuple[Floats, float]:
        """In a tie, the first of `known` stays."""
        elite = new[np.argsort(-self._returns(new, _EPISODES[0]), kind="stable")[:_ELITE]]
        finalists = np.concatenate([known, elite.mean(axis=0, keepdims=True), elite[:2]])
        returns = self._returns(finalists, _EPISODES[1])
        return finalists[returns.argmax()], float(returns.max())

    def _normalised(self, weights: Floats) -> Floats:
        """The same choices, with a usual difference between actions of about 1."""
        preferences = weights - weights.mean(axis=1, keepdims=True)
        usual = 1.5 * np.median(np.abs(self._activations @ preferences))
        return np.asarray(preferences / (usual or 1.0))

    def _returns(self, candidates: Floats, episodes: int) -> Floats:
        """All candidates get the same starts and the same noise."""
        starts = np.resize(self._rng.permutation(self._starts), (episodes, self._starts.shape[1]))
        first = self._rng.integers(_NOISE_DRAWS - episodes)
        returns, steps = _play(
            singles(candidates.transpose(0, 2, 1)),
            singles(starts),
            self._noise[first : first + episodes],
            self._map,
            self._model,
            self._endings,
            self._limits,
        )
        self._steps += steps
        return returns


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _play(
    candidates: Singles,
    starts: Singles,
    noise: Singles,
    map_: tuple[Singles, np.float32],
    model: tuple[Singles, np.float32, Singles, Singles],
    endings: tuple[Singles, Singles, Singles],
    limits: tuple[Singles, np.float32, float, float, float],
) -> tuple[Floats, int]:
    """The mean return of each candidate [actions, neurons], and how many steps that took."""
    prototypes, falloff = map_
    centres, sharpness, effects, walls = model
    ending_weights, ending_readings, ending_rewards = endings
    known, far, lowest, highest, loss = limits
    (inputs, bumps), horizon, one = centres.shape, noise.shape[1], np.float32(1)
    returns, steps = np.zeros(len(candidates)), 0
    reading = np.empty(inputs, np.float32)
    basis, activations = (
        np.empty(effects.shape[2], np.float32),
        np.empty(len(prototypes.T), np.float32),
    )
    basis[bumps + inputs] = 1
    for candidate in range(len(candidates)):
        for episode in range(len(starts)):
            total = reward = 0.0
            for k in range(inputs):
                reading[k] = starts[episode, k]
            for step in range(horizon):
                steps += 1
                _squared_distances(reading, centres, basis)
                for j in range(bumps):
                    basis[j] = one / (one + sharpness * basis[j]) ** 2
                is_lost = False
                for k in range(inputs):
                    basis[bumps + k] = reading[k]
                    is_lost |= not known[0, k] <= reading[k] <= known[1, k]
                if step and dot(basis, ending_weights) > 0:
                    total += ending_rewards[_nearest(reading, ending_readings)] - reward
                    break
                _squared_distances(reading, prototypes, activations)
                if _activate(activations, falloff) > far or is_lost:
                    total += min(lowest, 0.0) * (horizon - step) + loss
                    break
                action = _strongest(activations, candidates[candidate])
                for k in range(inputs):
                    moved = reading[k] + dot(basis, effects[action, k]) + noise[episode, step, k]
                    reading[k] = min(walls[1, k], max(walls[0, k], moved))
                reward = min(highest, max(lowest, float(dot(basis, effects[action, inputs]))))
                total += reward
            returns[candidate] += total / len(starts)
    return returns, steps


@njit(cache=True, fastmath=True, inline="always")
def _squared_distances(reading: Singles, by_input: Singles, squares: Singles) -> None:
    for j in range(by_input.shape[1]):
        squares[j] = 0
    for k in range(len(reading)):
        value = reading[k]
        for j in range(by_input.shape[1]):
            squares[j] += (value - by_input[k, j]) ** 2


@njit(cache=True, fastmath=True, inline="always")
def _activate(squares: Singles, falloff: np.float32) -> np.float32:
    """Turns squared distances into Gaussians, in place, and returns the smallest distance.

    exp(-z) is taken as (1 - z / 64)^64, which vectorises.
    """
    nearest = squares[0]
    for j in range(len(squares)):
        nearest = min(nearest, squares[j])
    slope = falloff / np.float32(64)
    for j in range(len(squares)):
        root = max(np.float32(0.7), np.float32(1) - (squares[j] - nearest) * slope)
        for _ in range(6):
            root *= root
        squares[j] = root
    return np.float32(nearest)


@njit(cache=True, fastmath=True, inline="always")
def _strongest(activations: Singles, weights: Singles) -> int:
    best, highest = 0, np.float32(-1e30)
    for action in range(len(weights)):
        value = dot(activations, weights[action])
        if value > highest:
            best, highest = action, value
    return best


@njit(cache=True, fastmath=True, inline="always")
def _nearest(reading: Singles, others: Singles) -> int:
    best, least = 0, np.float32(1e30)
    for row in range(len(others)):
        square = np.float32(0)
        for k in range(len(reading)):
            square += (reading[k] - others[row, k]) ** 2
        if square < least:
            best, least = row, square
    return best

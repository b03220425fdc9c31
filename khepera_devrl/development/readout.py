"""The linear readout: fitted Q-iteration by Bayesian linear regression on the map's outputs."""

from typing import NamedTuple

import numpy as np
from numba import njit

from khepera_devrl.arrays import Floats, Ints, Singles
from khepera_devrl.development.features import Features
from khepera_devrl.development.singles import dot, singles
from khepera_devrl.transitions import Transitions

_OWN_VARIANCE = 0.1


class Prior(NamedTuple):
    """What is assumed of the weights, for values scaled to 0..1."""

    smoothness: float
    """Neurons within this many activation widths of each other have like weights."""
    target_noise: float
    sharing: float = 0.0
    """An untried action's value, as a share of the best action's."""


class Readout:
    """One Bayesian linear regression per action, on inputs that stay fixed while targets change.

        w[a] = m + inverse(X' D X + P) X' D (y - X m)

    X is [rows, neurons], the features of action a's transitions. D holds their weights, y is their
    targets, and m and P are the prior's mean and precision. All but y and m is computed once.
    """

    def __init__(
        self,
        features: Features,
        data: Transitions,
        actions: int,
        prior: Prior,
        discount: float,
        loops: Ints | None = None,
    ) -> None:
        """`loops` has, for each row, the next action with which the two would repeat for ever.

        Where that is the greedy one, or the row's own, the row is worth only its reward for ever.
        """
        order = np.argsort(data.actions, kind="stable")
        data, self._loops = data[order], np.full(len(data), -1) if loops is None else loops[order]
        self._bounds = np.searchsorted(data.actions, np.arange(actions + 1))
        self._prior = prior
        self.lowest, self.span = _value_range(data, discount)
        """Values in the rewards' unit are `lowest + span * scaled value`."""
        self._going_on = singles(discount * ~data.ended)
        immediate = data.rewards - self.lowest * (1 - discount * ~data.ended)
        self._immediate = singles(immediate / self.span)
        prototypes = features.dsom.prototypes
        smoothness = prior.smoothness * features.width
        kernel = np.exp(features.dsom.squared_distances(prototypes) / (-2 * smoothness**2))
        kernel += _OWN_VARIANCE * np.eye(len(kernel))
        precision = prior.target_noise**2 * np.linalg.inv(kernel)
        self._next = singles(features(data.next_levels))
        at_prototypes, projections, pulls, errors = features(prototypes), [], [], []
        for rows in map(slice, self._bounds[:-1], self._bounds[1:]):
            current = features(data.levels[rows])
            weighted = current.T * data.weights[rows]
            covariance = np.linalg.inv(weighted @ current + precision)
            projections.append(covariance @ weighted)
            pulls.append(covariance @ precision)
            errors.append(np.sqrt(np.abs((at_prototypes @ covariance * at_prototypes).sum(axis=1))))
        self._projections, self._pulls = singles(np.hstack(projections)), singles(np.array(pulls))
        self.standard_errors = prior.target_noise * np.array(errors)
        """Of the scaled value of each action at each prototype: [actions, neurons]."""

    def solve(
        self, sweeps: int, bonus: Floats, highest: float = 1.0, start: Floats | None = None
    ) -> Floats:
        """Fitted Q-iteration, in which `bonus` [actions, neurons] is added to every scaled value.

            y = r + discount * max_a Q(s', a),  or y = r where the episode ended

        `highest` caps scaled values. `start` and the result are weights, [neurons, actions].
        """
        first = np.zeros_like(bonus) if start is None else (start.T - self.lowest) / self.span
        weights = _iterate(
            singles(first),
            (
                self._next,
                self._projections,
                self._immediate,
                self._going_on,
                self._bounds,
            ),
            self._loops,
            self._pulls,
            singles(bonus),
            np.float32(self._prior.sharing),
            np.float32(highest),
            sweeps,
        )
        return np.ascontiguousarray(weights.T, np.float64) * self.span + self.lowest

    def competence(self, weights: Floats) -> float:
        """The best action's scaled value, averaged over the neurons."""
        return float(np.maximum(weights.max(axis=1) - self.lowest, 0).mean() / self.span)


def _value_range(data: Transitions, discount: float) -> tuple[float, float]:
    """The lowest value that these rewards allow, and how far above it the highest is."""
    for_ever = data.rewards[~data.ended] / (1 - discount)
    values = np.concatenate([for_ever, data.rewards[data.ended]])
    return float(values.min()), float(np.ptp(values)) or 1 / (1 - discount)


@njit(cache=True, nogil=True, fastmath=True)
def _iterate(
    weights: Singles,
    rows: tuple[Singles, Singles, Singles, Singles, Ints],
    loops: Ints,
    pulls: Singles,
    bonus: Singles,
    sharing: np.float32,
    highest: np.float32,
    sweeps: int,
) -> Singles:
    """`weights` is [actions, neurons]. An action's rows lie between two of the bounds."""
    following, projections, immediate, going_on, bounds = rows
    actions, neurons = weights.shape
    targets, assumed = immediate.copy(), weights[0].copy()
    for _ in range(sweeps):
        for row in range(len(targets)):
            best, chosen = np.float32(0), actions
            for action in range(actions):
                value = dot(following[row], weights[action])
                if value > best:
                    best, chosen = value, action
            # Least squares can overshoot; values beyond what rewards allow would then snowball.
            target = immediate[row] + going_on[row] * min(best, highest)
            closing = loops[row]
            if closing >= 0 and (chosen == closing or bounds[closing] <= row < bounds[closing + 1]):
                target = min(target, immediate[row] / (1 - going_on[row]))
            # A loop comes and goes with the choice, so its row moves by halves, and settles.
            targets[row] = target if closing < 0 else (targets[row] + target) / 2
        for neuron in range(neurons):
            best = np.float32(0)
            for action in range(actions):
                best = max(best, weights[action, neuron] - bonus[action, neuron])
            assumed[neuron] = sharing * min(best, highest)
        for action in range(actions):
            first, end = bounds[action], bounds[action + 1]
            for neuron in range(neurons):
                fitted = dot(projections[neuron][first:end], targets[first:end])
                fitted += dot(pulls[action, neuron], assumed)
                weights[action, neuron] = fitted + bonus[action, neuron]
    return weights

"""Selective replay: a bounded memory in which one transition stands for those like it."""

from dataclasses import replace

import numpy as np

from khepera_devrl.arrays import Ints
from khepera_devrl.transitions import Transition, Transitions

# Part of the room goes to common transitions, from which the noise floor is learned.
_SHARE_FOR_COMMON = 0.25
_SHARE_KEPT_WHEN_FULL = 0.75


class Memory:
    def __init__(self, capacity: int, width: int, seed: int) -> None:
        self.capacity, self._width, self._seed = capacity, width, seed
        self._settled = Transitions.of([], width)
        self._recent: list[Transition] = []

    def __len__(self) -> int:
        return len(self._settled) + len(self._recent)

    def contents(self) -> Transitions:
        if self._recent:
            recent, self._recent = Transitions.of(self._recent, self._width), []
            self._settled = Transitions.join(self._settled, recent)
        return self._settled

    def add(self, transition: Transition) -> None:
        if len(self) >= self.capacity:
            self._keep(self.contents(), int(self.capacity * _SHARE_KEPT_WHEN_FULL))
        self._recent.append(transition)

    def add_all(self, data: Transitions) -> None:
        self._keep(Transitions.join(self.contents(), data), self.capacity)

    def _keep(self, data: Transitions, size: int) -> None:
        rng = np.random.default_rng([self._seed, int(data.weights.sum())])
        self._settled = condense(data, size, rng)


def condense(data: Transitions, size: int, rng: np.random.Generator) -> Transitions:
    """At most `size` rows. Rare transitions stay; each crowd leaves one member, with its weight."""
    if len(data) <= size:
        return data
    common = int(size * _SHARE_FOR_COMMON)
    crowds = _crowds(data, size - common, rng)
    order = np.argsort(crowds, kind="stable")
    crowds, weights = crowds[order], data.weights[order]
    portion = np.floor((np.cumsum(weights) - weights) * (common / weights.sum()))
    group = np.cumsum(np.append(0, (np.diff(crowds) != 0) | (np.diff(portion) != 0)))
    # The first to finish an exponential race is a draw in proportion to weight.
    race = np.lexsort((rng.exponential(size=len(group)) / weights, group))
    chosen = order[race[np.flatnonzero(np.diff(group, prepend=-1))]]
    return replace(data[chosen], weights=np.bincount(group, weights).astype(np.float64))


def _crowds(data: Transitions, most: int, rng: np.random.Generator) -> Ints:
    """Label each row by its action and its cell, in the finest grid with few enough cells."""
    reward = (data.rewards - data.rewards.min()) / (np.ptp(data.rewards) or 1.0)
    points = np.column_stack([data.levels, data.next_levels, reward])
    mixers = rng.integers(2**40, size=points.shape[1])
    labels, fine, coarse = data.actions, 0.004, 2.0
    for _ in range(7):
        cell = (fine * coarse) ** 0.5
        candidate = (points / cell).astype(np.int64) @ mixers + data.actions
        if np.count_nonzero(np.diff(np.sort(candidate))) < most:
            labels, coarse = candidate, cell
        else:
            fine = cell
    return labels

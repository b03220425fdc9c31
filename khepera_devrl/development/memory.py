"""Selective replay: a bounded memory in which one transition stands for those like it."""

from dataclasses import replace

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.transitions import Transition, Transitions

_ALIKE = 1e-10
_SHARE_KEPT_WHEN_FULL = 0.75
_SPREADS_PER_UNIT = 4.0


class ReplayMemory:
    """At most `capacity` weighted transitions. When it is full, similar ones are merged."""

    def __init__(self, capacity: int, levels: Bools, seed: int) -> None:
        """`levels` tells which inputs run from 0 to 1."""
        self.capacity, self._levels, self._width, self._seed = capacity, levels, len(levels), seed
        self._stored = Transitions.of([], self._width)
        self._recent: list[Transition] = []

    def __len__(self) -> int:
        return len(self._stored) + len(self._recent)

    def contents(self) -> Transitions:
        if self._recent:
            recent, self._recent = Transitions.of(self._recent, self._width), []
            self._stored = Transitions.join(self._stored, recent)
        return self._stored

    def add(self, transition: Transition) -> None:
        if len(self) >= self.capacity:
            self._condense_to(self.contents(), int(self.capacity * _SHARE_KEPT_WHEN_FULL))
        self._recent.append(transition)

    def add_all(self, data: Transitions) -> None:
        self._condense_to(Transitions.join(self.contents(), data), self.capacity)

    def _condense_to(self, data: Transitions, size: int) -> None:
        rng = np.random.default_rng([self._seed, int(data.weights.sum())])
        spreads = _SPREADS_PER_UNIT * data.next_levels.std(axis=0) if len(data) else 0.0
        self._stored = condense(
            data, size, rng, np.where(self._levels | (spreads == 0), 1, spreads)
        )


def condense(
    data: Transitions, size: int, rng: np.random.Generator, units: Floats | float = 1.0
) -> Transitions:
    """Reduces `data` to at most `size` rows, with the same total weight.

    Each cluster of similar transitions leaves one member, which takes the cluster's weight. A rare
    transition is a cluster of its own, so it stays. Differences count in each input's `units`.
    """
    if len(data) <= size:
        return data
    clusters = _clusters(data, size, units)
    # The first to finish an exponential race is a draw in proportion to weight.
    race = np.lexsort((rng.exponential(size=len(data)) / data.weights, clusters))
    chosen = race[np.flatnonzero(np.diff(clusters[race], prepend=-1))]
    return replace(data[chosen], weights=np.bincount(clusters, data.weights).astype(np.float64))


def _clusters(data: Transitions, most: int, units: Floats | float) -> Ints:
    """A cluster number for each row, with at most `most` clusters.

    It begins with one per action and kind of outcome, and keeps splitting the most varied along
    their widest axis.
    """
    reward = (data.rewards - data.rewards.min()) / (np.ptp(data.rewards) or 1.0)
    before, after = ((part - data.levels[0]) / units for part in (data.levels, data.next_levels))
    axes = np.vstack([before.T, after.T, reward])
    kinds = 4 * data.actions + 2 * data.ended + data.refused
    clusters = np.unique(kinds, return_inverse=True)[1].astype(np.int64)
    weighted = axes * data.weights
    weighted_squares, rows = weighted * axes, np.arange(len(data))
    while (count := clusters.max() + 1) < most:
        totals = np.bincount(clusters, data.weights)
        means = np.array([np.bincount(clusters, axis) for axis in weighted]) / totals
        variances = np.array([np.bincount(clusters, axis) for axis in weighted_squares]) / totals
        variances -= means**2
        need = np.where(variances.max(axis=0) > _ALIKE, variances.sum(axis=0) * totals, 0)
        halved = np.argsort(-need)[: min(most - count, count // 2 + 1, np.count_nonzero(need))]
        if not len(halved):
            break
        new_labels = np.full(count, -1)
        new_labels[halved] = count + np.arange(len(halved))
        widest = variances.argmax(axis=0)[clusters]
        moves = (new_labels[clusters] >= 0) & (axes[widest, rows] > means[widest, clusters])
        clusters[moves] = new_labels[clusters[moves]]
    return clusters

"""Guesses what the actions that were not taken would have done."""

from dataclasses import replace

import numpy as np

from khepera_devrl.arrays import Floats, Ints
from khepera_devrl.transitions import Transitions

_LENDERS = 2
_REACH = 0.6
"""In scaled units: a guess from this far away counts for about half of one from nearby."""
_WEIGHT, _LEAST_WEIGHT = 0.35, 0.02
_MOST_GUESSES = 6000


def borrowed(
    data: Transitions, scaled: Floats, actions: Ints, rng: np.random.Generator
) -> Transitions:
    """At each reading, each of `actions` changes it as it changed the nearest that it was tried at.

    `scaled` has the rows' first readings in the units in which nearness counts.
    """
    lowest, highest = data.next_levels.min(axis=0), data.next_levels.max(axis=0)
    guesses, share = [data[:0]], _MOST_GUESSES // max(1, _LENDERS * len(actions))
    for action in actions:
        tried = np.flatnonzero(data.actions == action)[-_MOST_GUESSES:]
        others = rng.permutation(np.flatnonzero(data.actions != action))[:share]
        squares = np.square(scaled[tried]).sum(axis=1) - 2 * scaled[others] @ scaled[tried].T
        squares += np.square(scaled[others]).sum(axis=1, keepdims=True)
        for _ in range(min(_LENDERS, len(tried))):
            nearest = np.arange(len(others)), squares.argmin(axis=1)
            lent, weights = data[tried[nearest[1]]], np.exp(squares[nearest] / (-2 * _REACH**2))
            squares[nearest] = np.inf
            before = data.levels[others]
            after = np.clip(before + lent.next_levels - lent.levels, lowest, highest)
            guess = replace(lent, levels=before, next_levels=after, weights=_WEIGHT * weights)
            guesses.append(guess[guess.weights > _LEAST_WEIGHT])
    return Transitions.join(*guesses)

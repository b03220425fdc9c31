"""A map for inputs of any scale, which gains neurons as the readings spread."""

import math

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.features import Features, Scaling
from khepera_devrl.settings.learner import LearnerSettings
from khepera_devrl.transitions import Transitions

_FIRST_SIDE = 3
_ROWS_PER_NEURON = 6
_COVERED = (0.9, 0.03)
"""The map is large enough once this share of the readings lies this near to a prototype."""
_UPDATES_PER_NEURON = 60
_RATE = 1.0
_ELASTICITY = 0.5
_WIDTH_PER_SPACING = 0.8
_LEAST_WIDTH = 0.02
_CLEARLY_RELEVANT, _LEAST_RELEVANCE = 0.3, 0.02


def scaling_of(data: Transitions, least_units: Floats) -> Scaling:
    """Each input's unit is its standard deviation, or far more if the input is mere noise."""
    readings = np.vstack([data.levels, data.next_levels])
    centre, spread = readings.mean(axis=0), readings.std(axis=0)
    # An input that is constant but for rounding must not be magnified.
    units = np.maximum(np.maximum(spread, least_units), 1e-9 * np.abs(centre))
    units[units == 0] = 1.0
    plain = Scaling(centre, units)
    return Scaling(centre, units / _relevance(plain.of_transitions(data)))


def _relevance(data: Transitions) -> Floats:
    """Near 0 for an input that cannot be foreseen and tells nothing of the reward, else 1."""
    rows, inputs = data.levels.shape
    if rows < 10 * inputs:
        return np.ones(inputs)
    taken = np.eye(data.actions.max() + 1)[data.actions]
    causes = np.hstack([data.levels, taken])
    misses = data.next_levels - causes @ np.linalg.lstsq(causes, data.next_levels, rcond=1e-6)[0]
    foreseen = 1 - (misses.var(axis=0) + 1e-12) / (data.next_levels.var(axis=0) + 2e-12)
    rewards = taken * (data.rewards - data.rewards.mean())[:, None]
    told = np.square(data.levels.T @ rewards).sum(axis=1) / (
        rows * np.square(rewards).sum() + 1e-12
    )
    evidence = np.maximum(foreseen - 2 * causes.shape[1] / rows, 10 * (told - 4 / rows))
    relevance = np.clip(evidence / _CLEARLY_RELEVANT, _LEAST_RELEVANCE, 1.0)
    return np.asarray(relevance / relevance.max())


def grown_features(
    known: Features,
    scaling: Scaling,
    readings: Floats,
    settings: LearnerSettings,
    rng: np.random.Generator,
) -> Features:
    """Trains the known map on scaled `readings`, and adds rows and columns while they are needed.

    The result takes scaled inputs.
    """
    if known.scaling:
        dsom = Dsom(scaling(known.scaling.undone(known.dsom.prototypes)))
    else:
        dsom = Dsom(readings[rng.integers(len(readings), size=_FIRST_SIDE**2)])
    largest = min(settings.largest_map_side, math.isqrt(len(readings) // _ROWS_PER_NEURON))
    while True:
        updates = rng.integers(len(readings), size=_UPDATES_PER_NEURON * len(dsom.prototypes))
        dsom.train(readings[updates], _RATE, _ELASTICITY * settings.elasticity)
        if dsom.side >= largest or _covers(dsom, readings):
            return Features(dsom, _width(dsom))
        dsom = dsom.grown()


def _covers(dsom: Dsom, readings: Floats) -> bool:
    share, radius = _COVERED
    return bool(np.mean(dsom.squared_distances(readings).min(axis=1) <= radius**2) >= share)


def _width(dsom: Dsom) -> float:
    """In proportion to the distance from a prototype to its three nearest."""
    nearest = np.sort(dsom.squared_distances(dsom.prototypes), axis=1)[:, 1:4]
    return max(_LEAST_WIDTH, _WIDTH_PER_SPACING * math.sqrt(nearest.mean()))

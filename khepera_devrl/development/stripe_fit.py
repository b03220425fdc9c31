"""The refit for colour stripes: a map of fixed size, with one neuron for the empty view."""

import math
from dataclasses import replace

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development import background as backgrounds
from khepera_devrl.development.background import Background
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.features import Features
from khepera_devrl.development.fit import Fit
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.readout import Prior, Readout
from khepera_devrl.settings.learner import LearnerSettings
from khepera_devrl.transitions import Transitions

# These were chosen on the tuning draws of the task family.
DISCOUNT = 0.6
_PRIOR = Prior(smoothness=3.0, target_noise=0.2)
_CAUTION = 0.2
_MOST_WEIGHT_PER_ROW = 2.0
_REWARD_WIDTHS, _REWARD_NOISE = 3.0, 5.0


def fit(
    known: MapPolicy,
    data: Transitions,
    has_noisy_reward: bool,
    settings: LearnerSettings,
    rng: np.random.Generator,
) -> Fit:
    """Trains a copy of the `known` policy's map on `data`, and fits a new readout on it."""
    data, dsom, actions = known.viewed(data), known.features.dsom, len(known.action_names)
    # However many a merged row stands for, it is still one noisy sample.
    trust = min(1.0, _MOST_WEIGHT_PER_ROW * len(data) / data.weights.sum())
    data = replace(data, weights=data.weights * trust)
    mobilities = backgrounds.mobility(data, actions)
    background = backgrounds.find_background(data, mobilities, bool(settings.recurrence))
    features = _trained_features(dsom.copy(), data, background, settings, rng)
    if has_noisy_reward:
        data = replace(data, rewards=_smoothed_rewards(features, data))
    data = Transitions.join(
        data,
        backgrounds.implied_stillness(data, background, mobilities),
        backgrounds.expected_exits(data, background, mobilities),
    )
    discount = DISCOUNT if settings.discount is None else settings.discount
    readout, sweeps = (
        Readout(features, data, actions, _PRIOR, discount),
        math.ceil(5 / (1 - discount)),
    )
    greedy, curious = (
        readout.solve(sweeps, optimism * readout.standard_errors, 1 + max(optimism, 0))
        for optimism in (-_CAUTION, settings.curiosity)
    )
    competence = readout.competence(greedy)
    return Fit(features, greedy, curious, discount, competence, background.covers_everything)


def _smoothed_rewards(features: Features, data: Transitions) -> Floats:
    """What a person gives on average for the readings that the rows led to."""
    outputs = features(data.next_levels)
    prototypes, mean = features.dsom.prototypes, np.average(data.rewards, weights=data.weights)
    width = _REWARD_WIDTHS * features.width
    kernel = np.exp(features.dsom.squared_distances(prototypes) / (-2 * width**2))
    weighted = outputs.T * data.weights
    gram = kernel @ weighted @ outputs + _REWARD_NOISE * np.eye(len(kernel))
    return np.asarray(
        mean + outputs @ np.linalg.solve(gram, kernel @ weighted @ (data.rewards - mean))
    )


def _trained_features(
    dsom: Dsom,
    data: Transitions,
    background: Background,
    settings: LearnerSettings,
    rng: np.random.Generator,
) -> Features:
    """Trains the map: one neuron holds the background, and the others the remaining readings."""
    informative = data.next_levels[~background.contains(data.next_levels)]
    inputs = np.vstack([informative, np.tile(background.centre, (len(informative) // 20 + 1, 1))])
    updates = len(dsom.prototypes) * (16 if dsom.reach else 160)
    dsom.train(
        inputs[rng.integers(len(inputs), size=updates)], settings.map_rate, settings.elasticity
    )
    neuron = int(dsom.squared_distances(background.centre[None]).argmin())
    dsom.prototypes[neuron] = background.centre
    return Features(dsom, settings.activation_width * background.extent, neuron, background.radius)

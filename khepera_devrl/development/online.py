"""The talk's rule: one DSOM update and one Q-learning step per transition."""

import numpy as np

from khepera_devrl.development.policy import StripePolicy
from khepera_devrl.errors import UserError
from khepera_devrl.settings.learner import LearnerSettings
from khepera_devrl.transitions import Transition

_DIVERGED = 1e30


def update(policy: StripePolicy, step: Transition, settings: LearnerSettings, rate: float) -> None:
    """The readout moves by rate * alpha * Bellman error * distances. Changes `policy` in place."""
    inputs = np.stack([step.levels, step.next_levels]) @ policy.view
    policy.features.dsom.train(inputs[:1], settings.map_rate, settings.elasticity)
    distances = policy.features(inputs)
    values, next_values = distances @ policy.weights
    error = step.reward + settings.discount * next_values.max() - values[step.action]
    if not abs(error) < _DIVERGED:
        raise UserError("Q-learning diverged: lower learner.readout_rate or learner.alpha")
    policy.weights[:, step.action] += rate * settings.alpha * error * distances[0]

"""What either way of refitting gives."""

from typing import NamedTuple

from khepera_devrl.arrays import Floats
from khepera_devrl.development.features import Features


class Fit(NamedTuple):
    """The result of one refit. Both sets of readout weights are [neurons, actions]."""

    features: Features
    greedy: Floats
    """Pessimistic weights, for the greedy policy: they avoid what has been little tried."""
    curious: Floats
    """Optimistic weights, for exploration: they seek it, however many actions away."""
    discount: float
    competence: float
    """The best action's value at the average neuron, from 0 to 1."""
    sees_only_noise: bool = False
    """No reading stands out from the background."""
    is_rehearsed: bool = False
    """The greedy weights were improved in the learned dynamics."""

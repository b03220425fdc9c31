"""When the learner grows, and what a new action starts with."""

from dataclasses import dataclass

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.settings.learner import GrowthSettings

_RISE = 1.4
_PATIENCE_WITHOUT_REWARD = 3


@dataclass
class Plateau:
    """Detects when competence has stopped rising, within one stage of growth."""

    started: int = 0
    last_rise: int = 0
    best: float = 0.0

    def note(self, step: int, competence: float) -> None:
        if competence > self.best * _RISE:
            self.best, self.last_rise = competence, step

    def reached(self, step: int, settings: GrowthSettings) -> bool:
        """Whether it is time to grow: at `at_step` if that is set, or else after no rise."""
        if settings.at_step is not None:
            return step - self.started >= settings.at_step
        patience = settings.patience * (1 if self.best else _PATIENCE_WITHOUT_REWARD)
        return step - self.last_rise >= patience


def grown_weights(
    known: MapPolicy,
    originals: list[str | None],
    settings: GrowthSettings,
    rng: np.random.Generator,
) -> Floats:
    """The readout's weights, [neurons, actions], with one more column per new action.

    `originals` names the known action that each new one copies, unless the settings ask for random
    weights. Either way, no new action's value exceeds the best known one's.
    """
    weights, names = known.weights, known.action_names
    if settings.weights == "copy":
        columns = [names.index(original) if original in names else 0 for original in originals]
        # Slightly below the original, so that rounding cannot break the tie the other way.
        new = weights[:, columns] - 1e-9
    else:
        below = (weights.std() or 1.0) * rng.uniform(0, 0.1, (len(weights), len(originals)))
        new = weights.min(axis=1, keepdims=True) - below
    return np.hstack([weights, new])

"""Choosing actions while learning."""

from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.policy import StripePolicy
from khepera_devrl.development.recurrence import Trace

_FIRST_RUN_STEPS = 8
_LONGEST_RUN_STEPS = 32


class Guide(NamedTuple):
    """What the learner advises. It is replaced whole, so a thread may act while it learns."""

    policy: StripePolicy
    actions: tuple[int, ...]
    random_share: float
    is_blind: bool
    """Nothing has stood out from the noise yet, so the policy means nothing."""


class Explorer:
    def __init__(self, recurrence: float, rng: np.random.Generator) -> None:
        self._trace, self._rng = Trace(recurrence), rng
        self._run_steps = _FIRST_RUN_STEPS
        self._planned: list[int] = []

    def act(self, guide: Guide, levels: Floats) -> int:
        state = self._trace.state(levels)
        if guide.is_blind:
            return self._search(guide.actions)
        if self._rng.random() < guide.random_share:
            return guide.actions[self._rng.integers(len(guide.actions))]
        return guide.actions[guide.policy.values(state[None]).argmax()]

    def _search(self, actions: tuple[int, ...]) -> int:
        """Random actions undo each other. Ever longer runs of each in turn get somewhere."""
        if not self._planned or self._planned[-1] not in actions:
            self._planned = np.repeat(self._rng.permutation(actions), self._run_steps).tolist()
            self._run_steps = min(2 * self._run_steps, _LONGEST_RUN_STEPS)
        return self._planned.pop()

"""Choosing actions while learning."""

from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.recurrence import Trace

_FIRST_RUN_STEPS = 8
_LONGEST_RUN_STEPS = 32
_LONGEST_LINGER_STEPS = 20
_CURIOUS_STEPS, _TURN_STEPS = 150, 450


class Behaviour(NamedTuple):
    """The behaviour policy: how actions are chosen while learning.

    It is replaced whole, so one thread may act while another learns.
    """

    policy: MapPolicy
    actions: tuple[int, ...]
    """The layout's number for each of the policy's actions."""
    epsilon: float
    """The share of actions that are drawn at random."""
    is_blind: bool
    """Nothing has stood out from the noise yet, so the policy means nothing."""
    lingers: bool = False
    """A random action is repeated, now and then for long, since one alone may change little."""
    rehearsed: MapPolicy | None = None
    """It takes turns with `policy`, so that its mistakes show and are learned from."""
    claims: tuple[int, ...] = ()
    """Actions that stand still to end an episode. The task tells their outcome, so they are not
    drawn at random, nor repeated after they failed."""


class Explorer:
    """Chooses epsilon-greedy actions, or searches while the learner has seen nothing."""

    def __init__(self, recurrence: float, rng: np.random.Generator) -> None:
        self._trace, self._rng = Trace(recurrence), rng
        self._run_steps = _FIRST_RUN_STEPS
        self._planned: list[int] = []
        self._last = -1
        self._steps = self._lingering = self._random_action = 0

    def begin_episode(self) -> None:
        self._trace.reset()
        self._lingering, self._last = 0, -1

    def act(self, behaviour: Behaviour, levels: Floats) -> int:
        self._last = self._choose(behaviour, self._trace.state(levels))
        return self._last

    def _choose(self, behaviour: Behaviour, state: Floats) -> int:
        if behaviour.is_blind:
            return self._search(behaviour.actions)
        self._steps += 1
        if self._lingering and self._random_action in behaviour.actions:
            self._lingering -= 1
            return self._random_action
        if self._rng.random() < behaviour.epsilon:
            unknown = [
                a for a in behaviour.actions if a not in behaviour.claims
            ] or behaviour.actions
            self._random_action = unknown[self._rng.integers(len(unknown))]
            if behaviour.lingers:
                self._lingering = min(int(self._rng.zipf(2.0)), _LONGEST_LINGER_STEPS) - 1
            return self._random_action
        is_curious = self._steps % _TURN_STEPS < _CURIOUS_STEPS
        policy = behaviour.policy if is_curious else behaviour.rehearsed or behaviour.policy
        values = policy.values(state[None])[0]
        if self._last in behaviour.claims and self._last in behaviour.actions:
            values[behaviour.actions.index(self._last)] = -np.inf
        return behaviour.actions[int(values.argmax())]

    def _search(self, actions: tuple[int, ...]) -> int:
        """The next action of a blind search: ever longer runs of each action in turn.

        Single random actions would undo each other.
        """
        if not self._planned or self._planned[-1] not in actions:
            self._planned = np.repeat(self._rng.permutation(actions), self._run_steps).tolist()
            self._run_steps = min(2 * self._run_steps, _LONGEST_RUN_STEPS)
        return self._planned.pop()

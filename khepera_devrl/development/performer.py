"""A policy as a robot performs it: in the settings' actions, and without getting stuck."""

from typing import Protocol

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.undoing import NONE, Undoing
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Task
from khepera_devrl.transitions import Layout


class Policy(Protocol):
    layout: Layout

    def reset(self, rows: Bools | None = None) -> None: ...

    def act_batch(self, levels: Floats) -> Ints: ...


def action_numbers(policy: Policy, settings: Settings) -> Ints:
    """The settings' number for each of the policy's actions, once it is known that they match."""
    hint = "the task (give the run's settings with --config)"
    policy.layout.require_inputs(settings.sensor.inputs, "the checkpoint", hint)
    return policy.layout.indices_in(settings.layout.actions, "the checkpoint", hint)


class Performer:
    """Chooses for one robot or many.

    A map that grows may meet readings that it never learned from, and a wrong choice there could
    repeat for ever. So it takes its next best action in place of a drive that was just refused,
    of an action that should have ended the episode well but did not, and of undoing a move once it
    has gone to and fro for no reward.
    """

    def __init__(self, policy: Policy, settings: Settings, task: Task, robots: int = 1) -> None:
        self._policy, self._numbers = policy, action_numbers(policy, settings)
        self._map = policy if isinstance(policy, MapPolicy) and policy.features.scaling else None
        self._opposites = Undoing(list(settings.actions.values())).opposites
        self._claims = np.isin(np.arange(len(settings.actions)), settings.claims(task))
        self._last, self._barred = np.full(robots, NONE), np.full(robots, NONE)
        self._undoings = np.zeros(robots, dtype=np.int64)
        policy.reset()

    def choose(self, levels: Floats) -> Ints:
        """The settings' number of each robot's action."""
        if not self._map:
            return self._numbers[self._policy.act_batch(levels)]
        is_barred = self._numbers == self._barred[:, None]
        values = np.where(is_barred, -np.inf, self._map.next_values(levels))
        return np.asarray(self._numbers[values.argmax(axis=1)])

    def note(self, actions: Ints, refused: Bools, rewards: Floats, over: Bools) -> None:
        """What the robots did. It forgets the past of those whose episode is `over`."""
        self._policy.reset(over)
        if not self._map:
            return
        back, in_vain = self._opposites[actions], (rewards <= 0) & ~over
        self._undoings = (self._undoings + 1) * (in_vain & (back != NONE) & (back == self._last))
        keeps_on = in_vain & (back == self._barred)
        barred = np.where((self._undoings >= 2) | keeps_on, back, NONE)
        self._barred = np.where((refused | self._claims[actions]) & in_vain, actions, barred)
        self._last = np.where(over, NONE, actions)

"""The fast loop's world: one simulated robot, with no wheels or pictures."""

import math

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.turntable import Turntable
from khepera_devrl.robots.world import World
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Action
from khepera_devrl.transitions import Outcome


class FastWorld(World):
    """Takes each move in one step. `first_step` gives a resumed run noise of its own."""

    def __init__(self, settings: Settings, first_step: int = 0) -> None:
        self._rng = np.random.default_rng([settings.seed, first_step, 99])
        self.table = Turntable(settings, self._rng)
        self._episode_steps = settings.arena.episode_steps
        self._restart()

    def _restart(self) -> None:
        self.table.place(self._rng.uniform(-np.pi, np.pi, 1))
        self._levels: Floats = self.table.read()[0]
        self._taken = 0

    def read(self) -> Floats:
        if self._taken == self._episode_steps:
            self._restart()
        return self._levels

    def act(self, move: Action) -> Outcome:
        refused = self.table.move(np.array([(math.radians(move.turn_deg), move.forward_m)]))
        self._levels = self.table.read().ravel()
        self._taken += 1
        return Outcome(self._levels, bool(refused[0]), self.table.time_s - self.table.action_s / 2)

"""A robot as the learning loops see it: whole actions in, readings out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.robot import Device
from khepera_devrl.settings import Settings
from khepera_devrl.sim.turntable import Turntable


class World(Device, ABC):
    real_time = False
    """Whether an action costs time that must not be spent waiting for a disk or a fit."""

    @abstractmethod
    def read(self) -> Floats:
        """A reading of the robot at rest."""

    @abstractmethod
    def act(self, action: int) -> Floats | None:
        """The reading after the action, or None if the two cannot be paired."""

    def steps(self, choose: Callable[[Floats], int]) -> Iterator[tuple[Floats, int, Floats]]:
        """True (reading, action, next reading) triples, for as long as they are asked for."""
        while True:
            levels = self.read()
            action = choose(levels)
            next_levels = self.act(action)
            if next_levels is not None:
                yield levels, action, next_levels


class FastWorld(World):
    def __init__(self, settings: Settings, first_step: int = 0) -> None:
        self._rng = np.random.default_rng([settings.seed, first_step, 99])
        self._table = Turntable(settings, self._rng)
        self._episode_steps = settings.arena.episode_steps
        self._restart()

    def _restart(self) -> None:
        self._table.place(self._rng.uniform(-np.pi, np.pi, 1))
        self._levels: Floats = self._table.read()[0]
        self._taken = 0

    def read(self) -> Floats:
        if self._taken == self._episode_steps:
            self._restart()
        return self._levels

    def act(self, action: int) -> Floats:
        self._table.act(np.array([action]))
        self._levels = self._table.read().ravel()
        self._taken += 1
        return self._levels

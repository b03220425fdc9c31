"""A robot as the learning loops see it: whole moves in, readings out."""

from abc import ABC, abstractmethod

from khepera_devrl.arrays import Floats
from khepera_devrl.robot import Device
from khepera_devrl.settings.task import Action
from khepera_devrl.transitions import Outcome


class World(Device, ABC):
    """What a learning loop acts in: it takes a move, and gives the reading after it."""

    real_time = False
    """Whether a move costs time that must not be spent waiting for a disk or a fit."""

    @abstractmethod
    def read(self) -> Floats:
        """The reading that the next move starts from."""

    @abstractmethod
    def act(self, move: Action) -> Outcome | None:
        """What the move led to, or None if that cannot be paired with the last reading."""

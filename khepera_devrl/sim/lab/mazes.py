"""Lab as a batch of mazes, each in a process of its own: Lab holds the GIL, and may crash."""

from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints, Packed
from khepera_devrl.child import Child
from khepera_devrl.sim.lab.engine import Engine, require_lab
from khepera_devrl.sim.maze.mazes import Mazes

_PATIENCE_S = 180.0
_SEEDS = 2**30
"""Training draws its seeds from above this, and everything else from below."""


class _Answer(NamedTuple):
    frames: Packed
    body: Floats
    goal: Ints
    reward: float = 0.0
    ended: bool = False


def _serve(parent: Connection, level: str, frames: int, informed: bool, drawn: bool) -> None:
    engine = Engine(level, informed, drawn)
    random_goal = informed and engine.has_random_goal()
    engine.restart(0)
    walls, _, ledges = engine.map() if informed else (np.ones((1, 1, 4), bool), None, None)
    parent.send((walls, ledges, random_goal, engine.episode_frames()))
    goal = np.zeros(2, np.int64)
    while True:
        order, views, reward, ended = parent.recv(), [], 0.0, False
        if isinstance(order, int):
            engine.restart(order)
            goal, views = engine.cells("GOAL")[0] if informed else goal, [engine.frame()]
        else:
            for _ in range(frames):
                if not ended:
                    gained, ended = engine.advance(order)
                    reward += gained
                views.append(engine.frame())
        parent.send(_Answer(np.array(views), engine.body, goal, reward, ended))


class LabMazes(Mazes):
    def __init__(
        self,
        level: str,
        count: int,
        rng: np.random.Generator,
        frames_per_step: int,
        training: bool,
        informed: bool,
        drawn: bool,
    ) -> None:
        require_lab(level)
        super().__init__(count, frames_per_step)
        self.rng, self._first_seed = rng, _SEEDS * training
        self._labs = [
            Child("DeepMind Lab", _serve, level, frames_per_step, informed, drawn)
            for _ in range(count)
        ]
        try:
            for lab in self._labs:
                walls, self.ledges, self.random_goal, self.episode_frames = lab.receive(_PATIENCE_S)
        except BaseException:
            self.close()
            raise
        self.walls = np.repeat(walls[None], count, axis=0)

    def restart(self, which: Bools) -> None:
        players = np.flatnonzero(which).tolist()
        for player in players:
            self._labs[player].tell(self._first_seed + int(self.rng.integers(_SEEDS)))
        for player in players:
            self._take(player)

    def step(self, controls: Ints) -> tuple[Floats, Bools]:
        for lab, control in zip(self._labs, controls, strict=True):
            lab.tell(control)
        answers = [self._take(player) for player in range(self.count)]
        return np.array([a.reward for a in answers]), np.array([a.ended for a in answers])

    def _take(self, player: int) -> _Answer:
        answer: _Answer = self._labs[player].receive(_PATIENCE_S)
        self.frames[player], self.bodies[player], self.goals[player] = answer[:3]
        return answer

    def close(self) -> None:
        for lab in self._labs:
            lab.connection.close()
        for lab in self._labs:
            lab.close()

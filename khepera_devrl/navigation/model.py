"""All that training changes: the network, and the heads of the side tasks that are switched on."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from khepera_devrl.arrays import Bools, Ints
from khepera_devrl.navigation import losses
from khepera_devrl.navigation.network import ACTIONS, Network, initialise
from khepera_devrl.navigation.tape import WIDTH
from khepera_devrl.settings.maze import MazeSettings
from khepera_devrl.sim.maze.mazes import Mazes
from khepera_devrl.sim.maze.motion import CELL

_HEADINGS = 12
_SIGHTING_WEIGHT = 3.0
"""The goal is in sight in few steps."""


class Model(nn.Module):
    """`cells` is how many the maze has. It matters only with `guidance.place_weight`."""

    def __init__(self, settings: MazeSettings, cells: int) -> None:
        super().__init__()
        self.network = Network(settings.encoder, settings.strafe, cells * settings.goal_memory)
        self.side = nn.ModuleDict()
        self._cells = cells
        if settings.auxiliary.state_weight:
            self.side["state"] = nn.Sequential(
                nn.Linear(WIDTH + ACTIONS, 512), nn.ELU(), nn.Linear(512, WIDTH), nn.ELU()
            )
        if settings.auxiliary.action_weight:
            self.side["action"] = nn.Sequential(nn.Linear(2 * WIDTH, 256), nn.Linear(256, ACTIONS))
        if settings.guidance.place_weight:
            self.side["place"] = nn.Linear(WIDTH, cells + _HEADINGS)
        initialise(self.side)

    def move_into(self, weights: Tensor) -> None:
        """From now on the parameters are parts of `weights`, whose values they take."""
        self.to(weights.device)
        nn.utils.vector_to_parameters(weights, self.parameters())

    def state_loss(self, features: Tensor, actions: Tensor, same_episode: Tensor) -> Tensor:
        inputs = torch.cat([features[:-1], functional.one_hot(actions, ACTIONS)], dim=-1)
        return losses.state_prediction(self.side["state"](inputs), features[1:], same_episode)

    def action_loss(self, features: Tensor, actions: Tensor, same_episode: Tensor) -> Tensor:
        logits = self.side["action"](torch.cat([features[:-1], features[1:]], dim=-1))
        return losses.action_prediction(logits, actions, same_episode)

    def place_losses(self, outputs: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """`labels` are from `place_labels`."""
        outputs, (cell, heading, sighting) = outputs.flatten(0, 1), labels.flatten(0, 1).T
        logits = self.side["place"](outputs)
        found = {
            "cell": functional.cross_entropy(logits[:, : self._cells], cell),
            "heading": functional.cross_entropy(logits[:, self._cells :], heading),
        }
        if memory := self.network.goal_memory:
            found["sighting"] = _SIGHTING_WEIGHT * functional.cross_entropy(
                memory.sighting(outputs), sighting
            )
        return found


def place_labels(mazes: Mazes, goal_in_sight: Bools) -> Ints:
    """Each player's cell, its heading, and the goal's cell or else one past the last."""
    x, y, _, _, hx, hy = mazes.bodies.T
    _, rows, columns, _ = mazes.walls.shape
    heading = np.arctan2(hy, hx) * (_HEADINGS / 2 / np.pi) + 0.5
    goal = np.where(goal_in_sight, mazes.goals @ (columns, 1), rows * columns)
    labels = (y // CELL * columns + x // CELL, np.floor(heading) % _HEADINGS, goal)
    return np.array(labels, np.int64).T

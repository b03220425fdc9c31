"""Remembers where the goal was seen. It is no part of the paper, whose agent never did."""

import torch
from torch import Tensor, nn

from khepera_devrl.navigation.tape import WIDTH

_DOUBT = 0.1
"""The evidence at which a belief is half held."""
_GAIN = 4.0
"""The belief is one strong input among hundreds, and would otherwise be learned from slowly."""


class GoalMemory(nn.Module):
    """Its head tells from the LSTM's output in which cell the goal is in sight, if in any.

    Those answers add up over the episode, and the LSTM is given each cell's share of the sum. So
    nothing has to be held by gradients through hundreds of steps.
    """

    def __init__(self, cells: int) -> None:
        super().__init__()
        self.cells, self.sighting = cells, nn.Linear(WIDTH, cells + 1)

    def evidence(self, outputs: Tensor) -> Tensor:
        """Squared, so that the faint guesses of every step come to nothing."""
        return torch.softmax(self.sighting(outputs), -1)[..., : self.cells].square()

    @staticmethod
    def belief(evidence: Tensor) -> Tensor:
        return _GAIN * evidence / (evidence.sum(-1, keepdim=True) + _DOUBT)

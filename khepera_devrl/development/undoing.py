"""What follows from the actions' moves alone: which action undoes which, and which stands still."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from khepera_devrl.arrays import Bools, Ints
from khepera_devrl.settings.task import Action
from khepera_devrl.transitions import Transitions

NONE = -1


class Undoing:
    """For the actions of one stage, in its numbering. None stands for a move that is not known."""

    def __init__(self, moves: Sequence[Action | None]) -> None:
        motions = [move and (move.turn_deg, move.forward_m) for move in moves]
        reverses = [motion and (-motion[0], -motion[1]) for motion in motions]
        self.knows_moves = any(motions)
        self.is_still: Bools = np.array([motion == (0, 0) for motion in motions])
        self._is_straight = np.array([bool(motion and not motion[0]) for motion in motions])
        found = [motions.index(back) if back and back in motions else NONE for back in reverses]
        self.opposites: Ints = np.where(self.is_still, NONE, found)
        """The action that undoes each, or `NONE`."""

    def loops(self, data: Transitions) -> Ints:
        """For each row, the action that would close a loop if it came next, or `NONE`.

        An action that left the robot where it was is a loop by itself. Of two that undo each
        other, only the later listed is blamed, so that ties all fall the same way.
        """
        stayed = self.is_still[data.actions] | (data.refused & self._is_straight[data.actions])
        closing = np.where(stayed, data.actions, self.opposites[data.actions])
        return np.where(data.ended | (closing > data.actions), NONE, closing)

    def implied(self, data: Transitions) -> Transitions:
        """Transitions that need not be tried: going back a step, and standing still anywhere.

        Their rewards and endings are yet to be set.
        """
        undone = data[(self.opposites[data.actions] != NONE) & ~data.refused]
        opposites = self.opposites[undone.actions]
        back = replace(
            undone, levels=undone.next_levels, actions=opposites, next_levels=undone.levels
        )
        after = data.next_levels
        stills = (
            Transitions(after, np.full(len(data), action), data.rewards, after, data.weights)
            for action in np.flatnonzero(self.is_still)
        )
        return Transitions.join(back, *stills)

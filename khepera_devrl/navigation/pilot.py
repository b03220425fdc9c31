"""Drives a robot from a camera of any size and rate."""

import math

import numpy as np

from khepera_devrl.arrays import Pixels
from khepera_devrl.navigation.policy import MazePolicy
from khepera_devrl.robot import Frame, Velocity
from khepera_devrl.sim.maze.motion import CONTROLS
from khepera_devrl.sim.maze.scale import Scale
from khepera_devrl.vision.frames import fit


class MazePilot:
    """The policy gets a frame per `scale.frame_s`: more are dropped, and fewer are repeated."""

    def __init__(self, policy: MazePolicy, scale: Scale) -> None:
        self._policy, self._scale = policy, scale
        self._gathered: list[Pixels] = []
        self._due_s = math.nan
        self.velocity = Velocity()
        self.shown: Pixels | None = None
        """The frames of the latest action."""

    def reset(self) -> None:
        self._policy.reset()
        self.halt()

    def halt(self) -> None:
        """Stands still until the next frame, which the policy takes for the whole time since."""
        self._gathered, self._due_s, self.velocity = [], math.nan, Velocity()

    def see(self, frame: Frame) -> bool:
        """Whether it chose an action."""
        needed, period_s = self._policy.frames_per_step, self._scale.frame_s
        # Half a period's grace, so that a camera at the policy's own rate may jitter.
        late = (frame.stamp_s - self._due_s) / period_s + 0.5
        if not -2 * needed < late < 2 * needed:
            due, self._due_s = needed, frame.stamp_s + period_s
        else:
            due = max(0, math.floor(late) + 1)
            self._due_s += due * period_s
        if due:
            self._gathered += [fit(frame.rgb)] * due
        if len(self._gathered) < needed:
            return False
        surplus = len(self._gathered) % needed
        self.shown = np.array(self._gathered[-needed:])
        self._gathered = self._gathered[-1:] * surplus
        self.velocity = self._scale.velocity(CONTROLS[self._policy.act(self.shown)])
        return True

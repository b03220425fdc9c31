"""Cuts free driving into the task's actions."""

from bisect import bisect_right

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.control.travel import Travel, motion_of, slack
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Odometry
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.transitions import Transition

_LONGEST_ACTION_S = 6.0
_STANDING_S = 0.5
_STARTS_APART_S = 0.2
_STILL_SHARE = 0.3
"""Of the usual slack, within which the robot stands still."""
_ODOMETRY_KEPT = 4000


class Cutter:
    """Finds each stretch between two readings in which the robot moved as one action would.

    Stretches may overlap: a turn of 40 degrees holds several of 30, and many of 10.
    """

    def __init__(self, settings: Settings) -> None:
        task = settings.tasks[0]
        if task.is_rewarded_from_outside:
            raise UserError(f"teach needs a reward that task {task.name!r} declares, not a topic")
        self._reward, self._control = Reward(task, settings), settings.control
        self._motions = {
            number: motion_of(action)
            for number, (name, action) in enumerate(settings.actions.items())
            if name in (task.actions or settings.actions)
        }
        self._travel = Travel(settings.control.turn_scale, _ODOMETRY_KEPT)
        self._stamps_s: list[float] = []
        self._readings: list[Floats] = []
        self._odometry_s = -np.inf

    def add_odometry(self, odometry: Odometry) -> list[Transition]:
        """Returns the transitions that are now complete."""
        is_gap = not 0 <= odometry.stamp_s - self._odometry_s <= self._control.odometry_gap_s
        done = self.finish() if is_gap else []
        self._travel.add(odometry)
        self._odometry_s = odometry.stamp_s
        if self._stamps_s and self._stamps_s[0] < odometry.stamp_s - 1.5 * _LONGEST_ACTION_S:
            done += self._cut(odometry.stamp_s - _LONGEST_ACTION_S)
        return done

    def add_reading(self, sensed_s: float, reading: Floats) -> None:
        if not self._stamps_s or sensed_s > self._stamps_s[-1]:
            self._stamps_s.append(sensed_s)
            self._readings.append(reading)

    def finish(self) -> list[Transition]:
        """The remaining transitions. What is added afterwards does not join on to them."""
        done = self._cut(np.inf)
        self._stamps_s, self._readings = [], []
        self._travel = Travel(self._control.turn_scale, _ODOMETRY_KEPT)
        return done

    def _cut(self, until_s: float) -> list[Transition]:
        """Those that begin before that stamp."""
        stamps_s = np.array(self._stamps_s[: bisect_right(self._stamps_s, self._odometry_s)])
        if not (len(stamps_s) and len(known_s := self._travel.stamps_s)):
            return []
        travel, count = self._travel.at(stamps_s), int(np.searchsorted(stamps_s, until_s))
        done, next_s = [], known_s[0]
        for first in range(count):
            if stamps_s[first] >= next_s:
                ends = self._ends(stamps_s[first:], travel[first:])
                done += [self._transition(first, action, first + end) for action, end in ends]
                stands = any(not self._motions[action].any() for action, _ in ends)
                next_s = stamps_s[first] + (_STANDING_S if stands else _STARTS_APART_S) - 1e-6
        del self._stamps_s[:count], self._readings[:count]
        return done

    def _ends(self, stamps_s: Floats, travel: Floats) -> list[tuple[int, int]]:
        """Each action that the first reading begins, with the reading at which it ends."""
        moved, elapsed_s = travel - travel[0], stamps_s - stamps_s[0]
        there_and_back = np.abs(np.diff(moved, axis=0, prepend=0)).cumsum(axis=0)
        longest_gap_s = np.maximum.accumulate(np.diff(elapsed_s, prepend=0))
        is_usable = (elapsed_s <= _LONGEST_ACTION_S) & (longest_gap_s <= self._control.stale_s)
        ends = []
        for action, motion in self._motions.items():
            misfit = (np.abs(moved - motion) / slack(motion)).max(axis=1)
            is_direct = (there_and_back <= np.abs(motion) + 2 * slack(motion)).all(axis=1)
            fits = is_usable & is_direct & (elapsed_s > 0)
            if motion.any():
                fits &= misfit <= 1
                end = np.where(fits, misfit, np.inf).argmin()
            else:
                fits &= (np.maximum.accumulate(misfit) <= _STILL_SHARE) & (elapsed_s >= _STANDING_S)
                end = fits.argmax()
            ends += [(action, int(end))] * bool(fits.any())
        return ends

    def _transition(self, first: int, action: int, last: int) -> Transition:
        after = self._readings[last]
        reward, ended = self._reward(after, action), self._reward.ends(after, action, False)
        return Transition(self._readings[first], action, float(reward), after, bool(ended))

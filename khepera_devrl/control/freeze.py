"""Notices a camera that keeps sending one picture, with new stamps, while the robot turns."""

import math
from collections import deque

import numpy as np

from khepera_devrl.control.clocks import MOST_EARLY_S
from khepera_devrl.control.rest import turn_between
from khepera_devrl.robot import Frame, Odometry, Pose
from khepera_devrl.settings import Settings

_TURN_THAT_SHOWS_RAD = math.radians(2)
# A bare wall, in a picture without noise, looks the same from many headings.
_LEAST_DETAIL = 3
# So does its foot, which crosses a few rows and may hardly move in a turn.
_LEAST_ROWS_WITH_DETAIL = 0.25


class FreezeWatch:
    """Notices a frozen camera: one picture, from two exposures between which the robot turned."""

    def __init__(self, settings: Settings) -> None:
        is_ours = settings.robot.stamps_exposures
        self._most_early_s = 0.0 if is_ours else MOST_EARLY_S
        self._most_late_s = 0.0 if is_ours else settings.camera.delay_s or 0.0
        self._odometry: deque[Odometry] = deque(maxlen=500)
        self._picture = np.empty(0, np.uint8)
        self._first_seen: Odometry | None = None
        self._first_stamp_s = -math.inf

    @property
    def has_odometry(self) -> bool:
        return bool(self._odometry)

    def on_odometry(self, odometry: Odometry) -> None:
        self._odometry.append(odometry)
        # A picture may come before the odometry of its time, which has the end of a turn in it.
        if self._first_seen and self._first_seen.stamp_s < self._first_stamp_s:
            self._first_seen = odometry

    def is_frozen(self, frame: Frame) -> bool:
        picture, first = frame.rgb[::8], self._first_seen
        if not (first and np.array_equal(picture, self._picture)):
            self._picture, self._first_stamp_s = picture, frame.stamp_s
            self._first_seen = self._odometry_at(frame.stamp_s + self._most_early_s)
            return False
        now = self._odometry_at(frame.stamp_s - self._most_late_s)
        if not (now and now.stamp_s > first.stamp_s and _shows(first.pose, now.pose)):
            return False
        steps = np.abs(np.diff(picture.astype(np.int16), axis=1)).max(axis=(1, 2), initial=0)
        return bool(np.mean(steps >= _LEAST_DETAIL) >= _LEAST_ROWS_WITH_DETAIL)

    def _odometry_at(self, stamp_s: float) -> Odometry | None:
        return next((o for o in reversed(self._odometry) if o.stamp_s <= stamp_s), None)


def _shows(before: Pose, after: Pose) -> bool:
    return abs(turn_between(before, after)) >= _TURN_THAT_SHOWS_RAD

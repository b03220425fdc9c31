"""Notices a camera that keeps sending one picture, with new stamps, while the robot turns."""

import math
from collections import deque

import numpy as np

from khepera_devrl.control.rest import turn_between
from khepera_devrl.robot import Frame, Odometry, Pose

_TURN_THAT_SHOWS_RAD = math.radians(2)
# A bare wall, in a picture without noise, looks the same from many headings.
_LEAST_DETAIL = 3


class FreezeWatch:
    def __init__(self) -> None:
        self._odometry: deque[Odometry] = deque(maxlen=500)
        self._picture = np.empty(0, np.uint8)
        self._first_seen_at: Pose | None = None

    @property
    def has_odometry(self) -> bool:
        return bool(self._odometry)

    def on_odometry(self, odometry: Odometry) -> None:
        self._odometry.append(odometry)

    def is_frozen(self, frame: Frame) -> bool:
        pose = next((o.pose for o in reversed(self._odometry) if o.stamp_s <= frame.stamp_s), None)
        picture = frame.rgb[::8]
        if not (pose and self._first_seen_at and np.array_equal(picture, self._picture)):
            self._picture, self._first_seen_at = picture, pose
            return False
        if abs(turn_between(self._first_seen_at, pose)) < _TURN_THAT_SHOWS_RAD:
            return False
        return bool(
            np.abs(np.diff(picture.astype(np.int16), axis=1)).max(initial=0) >= _LEAST_DETAIL
        )

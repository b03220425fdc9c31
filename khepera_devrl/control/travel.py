"""How far a robot has turned and driven, at any moment of the recent past."""

import math
from collections import deque

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.control.rest import advance_between, turn_between
from khepera_devrl.robot import Odometry, Pose
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Action

_SLACK = np.array([math.radians(3), 0.008])
_SLACK_SHARE = 0.2


def motion_of(action: Action) -> Floats:
    """Its turn in radians and its distance in metres."""
    return np.array([math.radians(action.turn_deg), action.forward_m])


def slack(motion: Floats) -> Floats:
    """By how much a turn and a distance may miss these, and still count as the same action."""
    sizes = np.abs(motion)
    allowed = np.maximum(_SLACK, _SLACK_SHARE * sizes)
    # Standing still must not pass for a small action.
    if sizes[larger := (sizes / _SLACK).argmax()]:
        allowed[larger] = min(allowed[larger], sizes[larger] / 2)
    return np.asarray(allowed)


def falls_short(wanted_m: Floats | float, driven_m: Floats | float) -> np.ndarray:
    """Whether a drive ended so early that it counts as refused."""
    length_m = np.abs(wanted_m)
    allowed_m = np.minimum(length_m / 2, np.maximum(_SLACK[1], _SLACK_SHARE * length_m))
    return np.asarray(length_m - np.sign(wanted_m) * driven_m > allowed_m)


def top_speeds(settings: Settings) -> Floats:
    """Of an action's turn and of its drive."""
    control, limits = settings.control, settings.safety
    turn_rad_s = min(control.turn_rad_s, limits.top_turn_rad_s)
    return np.array([turn_rad_s, min(control.forward_m_s, limits.top_forward_m_s)])


class Travel:
    """The sums of the turns and of the distances in a stream of odometry."""

    def __init__(self, turn_scale: float, samples: int | None = None) -> None:
        self._turn_scale = turn_scale
        self._pose: Pose | None = None
        self._rows: deque[tuple[float, float, float]] = deque(maxlen=samples)

    def add(self, odometry: Odometry) -> None:
        before, self._pose = self._pose or odometry.pose, odometry.pose
        _, turned_rad, driven_m = self._rows[-1] if self._rows else (0.0, 0.0, 0.0)
        turned_rad += turn_between(before, odometry.pose) * self._turn_scale
        driven_m += advance_between(before, odometry.pose)
        self._rows.append((odometry.stamp_s, turned_rad, driven_m))

    @property
    def stamps_s(self) -> Floats:
        return np.array([row[0] for row in self._rows])

    @property
    def latest(self) -> Floats:
        return np.array(self._rows[-1][1:])

    def at(self, stamps_s: Floats | float) -> Floats:
        """The turn and the distance at those stamps, in the last axis."""
        known_s, *sums = np.array(self._rows).T
        return np.stack([np.interp(stamps_s, known_s, each) for each in sums], axis=-1)

"""When the robot is at rest, and which reading may be paired with an action."""

import math
from typing import NamedTuple

from khepera_devrl.robot import Odometry, Pose
from khepera_devrl.settings import Settings

_STILL_RAD = 0.004
_STILL_M = 0.001
# Stamps pass through nanoseconds, which must not move a frame to the other side of a limit.
_ROUNDING_S = 1e-4
_STOP_S = 0.1
# Sonars are fired in turn, so the latest echo may be this old.
_SONAR_AGE_S = 0.25


def turn_between(before: Pose, after: Pose) -> float:
    return math.remainder(after.yaw_rad - before.yaw_rad, math.tau)


def advance_between(before: Pose, after: Pose) -> float:
    dx, dy = after.x_m - before.x_m, after.y_m - before.y_m
    return dx * math.cos(before.yaw_rad) + dy * math.sin(before.yaw_rad)


def has_moved(anchor: Odometry, now: Odometry) -> bool:
    turned, advanced = turn_between(anchor.pose, now.pose), advance_between(anchor.pose, now.pose)
    return abs(turned) > _STILL_RAD or abs(advanced) > _STILL_M


class Timing(NamedTuple):
    """How long to wait before a picture counts as a reading.

    Both waits depend on stamps alone, so that a bag can give the same pairs back.
    """

    after_rest_s: float
    """From coming to rest to the first frame that counts."""
    between_readings_s: float
    """From one reading to the next, when the action does not move."""

    @classmethod
    def of(cls, settings: Settings, simulated_time: bool) -> "Timing":
        wait_s, delay_s = settings.control.settle_s - _ROUNDING_S, 0.0
        if not simulated_time and any(sense.sonar for sense in settings.sensor.ranges.values()):
            wait_s += _SONAR_AGE_S
        if not simulated_time and settings.sensor.picture_levels:
            delay_s = settings.camera.delay_s or 0.0
            if settings.camera.delay_s is None:
                wait_s += settings.camera.unknown_delay_s
            elif not settings.robot.stamps_exposures:
                wait_s += delay_s
        return cls(wait_s, settings.control.settle_s - _ROUNDING_S + delay_s + _STOP_S)

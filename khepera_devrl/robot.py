"""The interface that a real or simulated robot implements."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from khepera_devrl.arrays import Floats, Pixels

BODY_RADIUS_M = 0.064
WHEEL_RADIUS_M = 0.0205
AXLE_M = 0.08841
IR_RANGE_M = (0.009, 0.2)
SONAR_RANGE_M = (0.2, 4.0)
SONAR_DIRECTIONS_DEG = (90.0, 45.0, 0.0, -45.0, -90.0)


class Mount(NamedTuple):
    x_m: float
    y_m: float
    direction_deg: float


_LEFT_IR = (
    Mount(-0.038, 0.049, 128),
    Mount(0.017, 0.063, 75),
    Mount(0.051, 0.045, 42),
    Mount(0.067, 0.015, 13),
)
IR_MOUNTS = (
    *_LEFT_IR,
    *(Mount(x, -y, -direction) for x, y, direction in reversed(_LEFT_IR)),
    Mount(-0.052, 0.0, 180),
)
IR_NAMES = (
    *("back_left", "left", "ahead_left", "front_left"),
    *("front_right", "ahead_right", "right", "back_right", "back"),
)
SONAR_NAMES = ("left", "ahead_left", "front", "ahead_right", "right")
FRONT_IR = (3, 4)


class Velocity(NamedTuple):
    forward_m_s: float = 0.0
    turn_rad_s: float = 0.0
    left_m_s: float = 0.0
    """A differential drive ignores it."""


class Wheels(NamedTuple):
    """A speed in m/s or a distance in m at each wheel's rim. Positive is forward."""

    left: float = 0.0
    right: float = 0.0

    @classmethod
    def of(cls, velocity: Velocity, axle_m: float) -> Wheels:
        spin = velocity.turn_rad_s * axle_m / 2
        return cls(velocity.forward_m_s - spin, velocity.forward_m_s + spin)

    def velocity(self, axle_m: float) -> Velocity:
        return Velocity((self.left + self.right) / 2, (self.right - self.left) / axle_m)


class Pose(NamedTuple):
    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0

    def moved(self, forward_m: float, turn_rad: float) -> Pose:
        midway = self.yaw_rad + turn_rad / 2
        return Pose(
            self.x_m + forward_m * math.cos(midway),
            self.y_m + forward_m * math.sin(midway),
            self.yaw_rad + turn_rad,
        )


class Odometry(NamedTuple):
    stamp_s: float
    pose: Pose
    velocity: Velocity


class Lens(NamedTuple):
    """A pinhole, in shares of the image's width, so that it holds at any resolution."""

    focal: float
    centre: float = 0.5

    @classmethod
    def of_fov(cls, fov_deg: float) -> Lens:
        return cls(0.5 / math.tan(math.radians(fov_deg) / 2))

    @classmethod
    def of_camera_info(cls, message: Any) -> Lens | None:
        """None for an uncalibrated camera, whose message holds zeros."""
        focal_px, centre_px = float(message.k[0]), float(message.k[2])
        if not (message.width and 0 < focal_px < math.inf and math.isfinite(centre_px)):
            return None
        return cls(focal_px / message.width, (centre_px + 0.5) / message.width)

    def column_edges_rad(self, width: int) -> Floats:
        """The angle to the right of the axis at each boundary between columns."""
        return np.arctan((np.arange(width + 1) / width - self.centre) / self.focal)


class Frame(NamedTuple):
    stamp_s: float
    rgb: Pixels


@dataclass(frozen=True)
class RobotState:
    stamp_s: float
    travel_m: Wheels
    """How far each wheel has rolled. It never jumps, even when the robot reboots."""
    ir_m: tuple[float, ...] = ()
    """Ranges in the order of IR_MOUNTS; inf beyond reach, -inf when too close (REP 117)."""
    sonar_m: tuple[float, ...] = ()
    """Ranges in the order of SONAR_DIRECTIONS_DEG; NaN for a sensor that is off."""
    over_edge: bool = False
    battery_volts: float = math.nan


class Device:
    """Something that holds a resource until it is closed."""

    def close(self) -> None:
        """Release it. A robot stops first."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Camera(Device, ABC):
    lens: Lens | None = None
    """Known only to cameras that report it."""

    @abstractmethod
    def newest_frame(self) -> Frame | None:
        """The latest frame, or None before the first. Never blocks."""


class Robot(Device, ABC):
    """Wheel speeds in; wheel travel, ranges and battery out."""

    axle_m: float = AXLE_M
    top_speed_m_s: float = 0.196
    lowest_speed_m_s: float = 0.0
    simulated_time: bool = False
    """Time passes only in `advance`. Otherwise stamps are on the system clock."""
    trouble: str | None = None
    """Why `advance` gives no state at present."""

    @abstractmethod
    def set_wheel_speeds(self, speeds_m_s: Wheels) -> None:
        """Never blocks. Repeat it at 10 Hz or more: a robot may stop when left alone."""

    @abstractmethod
    def advance(self) -> RobotState | None:
        """Step a simulation, or wait up to 20 ms for a real robot's next state."""

    def set_led(self, led: int, lit: bool) -> None:
        """Robots without LEDs ignore this."""


def nearness(range_m: float) -> float:
    """An IR range as a level: 0 beyond reach, 1 when touching."""
    return min(1.0, max(0.0, 1 - range_m / IR_RANGE_M[1]))


def within_range(range_m: float, limits_m: tuple[float, float]) -> float:
    """REP 117: -inf when too close to measure, inf when nothing is in reach."""
    if range_m < limits_m[0]:
        return -math.inf
    return math.inf if range_m > limits_m[1] else range_m

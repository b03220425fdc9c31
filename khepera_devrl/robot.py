"""The interface that a real or simulated robot implements."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from khepera_devrl.arrays import Floats, Pixels


class RangeSensor(NamedTuple):
    """An IR or ultrasound sensor. x is forward of the robot's centre, and y to its left."""

    name: str
    direction_deg: float
    """0 is ahead, and 90 is left."""
    x_m: float = 0.0
    y_m: float = 0.0
    limits_m: tuple[float, float] = (0.0, 0.2)
    """The nearest and the farthest that it measures."""
    cone_deg: float = 25.0


class CameraMount(NamedTuple):
    """Where the camera sits: above the floor, at the centre of the robot."""

    height_m: float = math.nan
    pitch_deg: float = 0.0
    """Positive looks down."""


@dataclass(frozen=True)
class Body:
    """What the controller must know of a robot: its size, its speeds and its sensors."""

    axle_m: float
    """The distance between the wheels."""
    top_speed_m_s: float
    """Of a wheel's rim."""
    lowest_speed_m_s: float = 0.0
    """A wheel that is driven more slowly may not turn."""
    radius_m: float = 0.0
    """Of the footprint. A sensor inside it measures that much more than the robot has room."""
    wheel_radius_m: float = math.nan
    camera: CameraMount = field(default_factory=CameraMount)
    ir: tuple[RangeSensor, ...] = ()
    sonar: tuple[RangeSensor, ...] = ()

    def ranges_in(self, state: RobotState) -> dict[RangeSensor, float]:
        ir, sonar = (
            zip(self.ir, state.ir_m, strict=False),
            zip(self.sonar, state.sonar_m, strict=False),
        )
        return dict([*ir, *sonar])


class Gap(NamedTuple):
    """The room between the robot's edge and the nearest thing in one direction."""

    direction_deg: float
    """NaN if it is not known. The gap then counts in every direction."""
    gap_m: float
    """inf with nothing in reach, -inf when too close to measure, and NaN for a silent sensor."""
    source: str = "the range sensors"
    """Names the sensors in messages, in the plural."""
    blind_m: float = 0.0
    """The nearest that the sensor measures."""


class Scan(NamedTuple):
    """A laser scan, seen from the robot's centre. An angle of 0 is ahead, and positive is left."""

    angles_rad: Floats
    ranges_m: Floats
    """inf or NaN where a ray met nothing."""


class Velocity(NamedTuple):
    """A robot's speed in its own frame. A positive turn is to the left."""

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
    """A place on the floor, and a heading that is anticlockwise from the x axis."""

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

    def then(self, step: Pose) -> Pose:
        """Where `step` lies, if it is given in the frame of this pose."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose(
            self.x_m + cos * step.x_m - sin * step.y_m,
            self.y_m + sin * step.x_m + cos * step.y_m,
            self.yaw_rad + step.yaw_rad,
        )

    def inverse(self) -> Pose:
        """Where the origin lies in the frame of this pose."""
        return Pose(yaw_rad=-self.yaw_rad).then(Pose(-self.x_m, -self.y_m))


class Odometry(NamedTuple):
    """Where a robot is by its own reckoning, and how it moves."""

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

    @property
    def fov_deg(self) -> float:
        left, right = self.column_edges_rad(1)
        return math.degrees(right - left)

    def column_edges_rad(self, width: int) -> Floats:
        """The angle to the right of the axis at each boundary between columns."""
        return np.arctan((np.arange(width + 1) / width - self.centre) / self.focal)


@dataclass(frozen=True)
class Calibration:
    """What a ROS `camera_info` says of a lens, for pictures of one size."""

    width: int
    height: int
    matrix: tuple[float, ...]
    """The 3x3 camera matrix K, row by row."""
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"
    """plumb_bob, rational_polynomial or equidistant."""

    @classmethod
    def of_camera_info(cls, message: Any) -> Calibration | None:
        """For the pictures as sent, cropped and binned. None for an uncalibrated camera."""
        if not Lens.of_camera_info(message):
            return None
        roi, across, down = message.roi, message.binning_x or 1, message.binning_y or 1
        matrix = np.array(message.k, float).reshape(3, 3)
        # Pixels are counted from the middle of the first.
        matrix[:2, 2] += 0.5 - np.array([roi.x_offset, roi.y_offset])
        matrix[:2] /= [[across], [down]]
        matrix[:2, 2] -= 0.5
        return cls(
            (roi.width or message.width) // across,
            (roi.height or message.height) // down,
            tuple(matrix.ravel().tolist()),
            tuple(map(float, message.d)),
            message.distortion_model or "plumb_bob",
        )


class Frame(NamedTuple):
    """A picture as RGB bytes [row, column, channel], and when it was taken."""

    stamp_s: float
    rgb: Pixels


@dataclass(frozen=True)
class RobotState:
    """What a robot's encoders and other sensors say at one moment."""

    stamp_s: float
    travel_m: Wheels
    """How far each wheel has rolled. It never jumps, even when the robot reboots."""
    ir_m: tuple[float, ...] = ()
    """Ranges in the order of `Body.ir`; inf beyond reach, -inf when too close (REP 117)."""
    sonar_m: tuple[float, ...] = ()
    """Ranges in the order of `Body.sonar`; NaN for a sensor that is off."""
    over_edge: bool = False
    battery_volts: float = math.nan
    gaps: tuple[Gap, ...] = ()
    """Ranges that bring their own directions, such as a lidar's."""
    scan: Scan | None = None
    """For a sense with `scan_sectors`."""
    numbers: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """For each sense of `sensor.topics`, by its name."""
    sensed_s: float = math.inf
    """The stamp of the oldest of `scan` and `numbers`, if that is before the state's own."""


class Device:
    """Something that holds a resource until it is closed."""

    def close(self) -> None:
        """Release it. A robot stops first, and raises UserError if that is not acknowledged."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Camera(Device, ABC):
    """A source of pictures. A robot may be its own."""

    lens: Lens | None = None
    """Known only to cameras that report it."""
    calibration: Calibration | None = None
    """The same lens in full, with its distortion."""

    @abstractmethod
    def newest_frame(self) -> Frame | None:
        """The latest frame, or None before the first. Never blocks."""


class Robot(Device, ABC):
    """Wheel speeds in; wheel travel, ranges and battery out."""

    axle_m: float = 0.1
    top_speed_m_s: float = 0.2
    lowest_speed_m_s: float = 0.0
    """These three make the body of a robot that does not set `body`."""
    simulated_time: bool = False
    """Time passes only in `advance`. Otherwise stamps are on the system clock."""
    trouble: str | None = None
    """Why `advance` gives no state at present."""

    @cached_property
    def body(self) -> Body:
        """A robot with range sensors sets it, to say where they look."""
        return Body(self.axle_m, self.top_speed_m_s, self.lowest_speed_m_s)

    @abstractmethod
    def set_wheel_speeds(self, speeds_m_s: Wheels) -> None:
        """Never blocks. Repeat it at 10 Hz or more: a robot may stop when left alone."""

    @abstractmethod
    def advance(self) -> RobotState | None:
        """Step a simulation, or wait up to 20 ms for a real robot's next state."""

    def set_led(self, led: int, lit: bool) -> None:
        """Robots without LEDs ignore this."""

    def check_up(self, state: RobotState) -> tuple[dict[str, Any], list[str]]:
        """Facts and warnings of its own, which `doctor` prints."""
        return {}, []


def within_range(range_m: float, limits_m: tuple[float, float]) -> float:
    """REP 117: -inf when too close to measure, inf when nothing is in reach."""
    if range_m < limits_m[0]:
        return -math.inf
    return math.inf if range_m > limits_m[1] else range_m

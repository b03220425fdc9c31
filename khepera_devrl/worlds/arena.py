"""The built-in arena: a simulated robot in a scene, with wheels, range sensors and a camera."""

import math

import numpy as np

from khepera_devrl.control.measures import SIMULATED_RAYS_RAD
from khepera_devrl.control.stepper import SIMULATED_TICK_S
from khepera_devrl.robot import (
    Body,
    Camera,
    Frame,
    Pose,
    RangeSensor,
    Robot,
    RobotState,
    Scan,
    Wheels,
    within_range,
)
from khepera_devrl.settings import Settings
from khepera_devrl.worlds.arena_camera import ArenaCamera
from khepera_devrl.worlds.odometry_bias import OdometryBias
from khepera_devrl.worlds.raycast import cast, clearance
from khepera_devrl.worlds.scene import Obstacles
from khepera_devrl.worlds.scenes import scene_of
from khepera_devrl.worlds.touches import Touches

_WHEEL_JITTER_M = 2e-5
# An action's turn has one slip; a longer spin meets new floor.
_SLIP_HOLDS_RAD = math.radians(60)


class Arena(Robot, Camera):
    """A robot with that body, in the scene that the settings name. `seed` seeds its noise."""

    simulated_time = True

    def __init__(self, settings: Settings, seed: int, body: Body) -> None:
        self.body = body
        self._rng, camera_rng = np.random.default_rng(seed).spawn(2)
        self._turn_error = settings.arena.turn_error
        self._has_lidar = settings.sensor.reads_scan
        self.camera = ArenaCamera(settings, camera_rng, body)
        self.scene = scene = scene_of(settings)
        self._obstacles = Obstacles(scene, body)
        self.time_s = 0.0
        """How long the things that move have moved."""
        drawn_rad = self._rng.uniform(-math.pi, math.pi)
        heading_rad = drawn_rad if scene.heading_rad is None else scene.heading_rad
        self.pose = Pose(scene.start.real, scene.start.imag, heading_rad)
        """Where the robot truly is, which odometry does not know."""
        self.touches = Touches()
        self._bias = OdometryBias(settings.arena.odometry_bias, seed, body.axle_m)
        self.speeds = Wheels()
        self.travel = Wheels()
        self._jitter = Wheels()
        self.turn_scale = 1.0
        self._slip, self._slipped_rad = 1.0, 0.0
        self._ticks = 0
        self._frame: Frame | None = None

    def set_wheel_speeds(self, speeds_m_s: Wheels) -> None:
        before, after = (w.velocity(self.body.axle_m).turn_rad_s for w in (self.speeds, speeds_m_s))
        if after and before * after <= 0:
            self._draw_slip()
        self.speeds = speeds_m_s

    def _draw_slip(self) -> None:
        self._slip, self._slipped_rad = self._rng.normal(1.0, self._turn_error), 0.0

    def warm_up(self) -> None:
        """Compile the kernels, for users that cannot wait for that later."""
        self.state(0.0)
        self.camera.render(self.pose)

    def advance(self) -> RobotState:
        self._ticks += 1
        self.roll(SIMULATED_TICK_S)
        return self.state(self._ticks * SIMULATED_TICK_S)

    def roll(self, duration_s: float) -> None:
        """Let time pass. The wheels are blocked by anything that the robot would run into."""
        self.time_s += duration_s
        self._obstacles.move_to(self.time_s)
        if not any(self.speeds):
            return
        # The motors regulate position, so their noise does not add up from tick to tick.
        jitter = Wheels(*self._rng.normal(0, _WHEEL_JITTER_M, 2).tolist())
        rolled = Wheels(
            *(self.speeds[i] * duration_s + jitter[i] - self._jitter[i] for i in range(2))
        )
        forward, turn, _ = rolled.velocity(self.body.axle_m)
        pose = self.pose.moved(forward, turn * self._slip * self.turn_scale)
        self._slipped_rad += abs(turn)
        if self._slipped_rad > _SLIP_HOLDS_RAD:
            self._draw_slip()
        walls = self._obstacles.touched
        gap, new_gap = (clearance(walls, p.x_m, p.y_m) for p in (self.pose, pose))
        self.touches.note(new_gap - self.body.radius_m)
        if new_gap < min(self.body.radius_m, gap - 10 * _WHEEL_JITTER_M):
            return
        self.pose, self._jitter = pose, jitter
        left, right = self._bias.counted(rolled)
        self.travel = Wheels(self.travel.left + left, self.travel.right + right)

    def state(self, stamp_s: float) -> RobotState:
        return RobotState(
            stamp_s,
            self.travel,
            ir_m=self.ranges_m(self.body.ir),
            sonar_m=self.ranges_m(self.body.sonar),
            battery_volts=7.4,
            scan=self._scan() if self._has_lidar else None,
        )

    def _scan(self) -> Scan:
        (x, y, yaw), walls = self.pose, self._obstacles.sensed
        ranges_m = [cast(walls, x, y, yaw + ray)[0] for ray in SIMULATED_RAYS_RAD.tolist()]
        return Scan(SIMULATED_RAYS_RAD, np.array(ranges_m))

    def ranges_m(self, sensors: tuple[RangeSensor, ...]) -> tuple[float, ...]:
        return tuple(within_range(self.range_m(sensor), sensor.limits_m) for sensor in sensors)

    def range_m(self, sensor: RangeSensor) -> float:
        x, y, yaw = self.pose
        cos, sin = math.cos(yaw), math.sin(yaw)
        x, y = x + sensor.x_m * cos - sensor.y_m * sin, y + sensor.x_m * sin + sensor.y_m * cos
        return cast(self._obstacles.sensed, x, y, yaw + math.radians(sensor.direction_deg))[0]

    def newest_frame(self) -> Frame:
        stamp_s = self._ticks * SIMULATED_TICK_S
        if self._frame is None or self._frame.stamp_s != stamp_s:
            self._frame = Frame(stamp_s, self.camera.render(self.pose, self.time_s))
        return self._frame

"""A robot in a scene in Gazebo, stepped in lockstep behind the robot interface."""

import json
import math
import os
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np

from khepera_devrl.control.stepper import SIMULATED_TICK_S
from khepera_devrl.errors import UserError
from khepera_devrl.robot import (
    Body,
    Camera,
    Frame,
    Lens,
    Pose,
    RangeSensor,
    Robot,
    RobotState,
    Scan,
    Wheels,
    within_range,
)
from khepera_devrl.settings import Settings
from khepera_devrl.worlds.gazebo.finding import find_gazebo
from khepera_devrl.worlds.gazebo.world import STEP_S, moving_models, write_world
from khepera_devrl.worlds.odometry_bias import OdometryBias
from khepera_devrl.worlds.raycast import cast, clearance
from khepera_devrl.worlds.scene import Obstacles
from khepera_devrl.worlds.scenes import scene_of
from khepera_devrl.worlds.touches import Touches

_STARTS = 3
"""On a busy machine, Gazebo sometimes hangs as it starts."""
_TOUCH_M = 0.001
"""The physics stops a body at a wall, so it counts as touching from this near."""


class Gazebo(Robot, Camera):
    """Starts Gazebo with the settings' scene and a robot with that body. `close` ends it."""

    simulated_time = True

    def __init__(self, settings: Settings, body: Body) -> None:
        self.body, self.scene = body, scene_of(settings)
        self.lens = Lens.of_fov(settings.sensor.fov_deg)
        self.touches, self._obstacles = Touches(), Obstacles(self.scene, body)
        self._bias = OdometryBias(settings.arena.odometry_bias, settings.seed, body.axle_m)
        self._ticks_per_frame = round(1 / SIMULATED_TICK_S / settings.arena.gazebo_fps)
        self._placed: dict[str, tuple[float, ...]] = {}
        self._shape = (*reversed(settings.arena.image_size), 3)
        self._speeds, self._ticks = Wheels(), 0
        self._frame: Frame | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="khepera_gazebo_")
        self._log = Path(self._folder.name, "log")
        drawn_rad = np.random.default_rng(settings.seed).uniform(-math.pi, math.pi)
        yaw_rad = drawn_rad if self.scene.heading_rad is None else self.scene.heading_rad
        self.pose = Pose(self.scene.start.real, self.scene.start.imag, yaw_rad)
        """Where the robot truly is, which odometry does not know."""
        world = write_world(Path(self._folder.name), settings, self.scene, body, yaw_rad)
        python, window = find_gazebo(), not settings.robot.headless
        bridge = Path(__file__).with_name("bridge.py")
        self._ring = ["ring"] if body.ir or body.sonar else []
        self._has_lidar = settings.sensor.reads_scan and bool(self._ring)
        arguments = [str(world), str(STEP_S), "window" if window else "headless"]
        for starts_left in reversed(range(_STARTS)):
            try:
                self._start([*python, str(bridge), *arguments, "image", *self._ring])
                break
            except UserError:
                if not starts_left:
                    self.close()
                    raise

    def _start(self, command: list[str]) -> None:
        with self._log.open("wb") as log:
            self._bridge = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": uuid.uuid4().hex},
                start_new_session=True,
            )
        self._ticks = 0
        self.advance()

    def set_wheel_speeds(self, speeds_m_s: Wheels) -> None:
        self._speeds = speeds_m_s

    def place(self, pose: Pose) -> None:
        """Carry the robot there, at the next step. Its odometry does not notice."""
        self._placed = {"robot": (pose.x_m, pose.y_m, self.body.wheel_radius_m, pose.yaw_rad)}

    def advance(self) -> RobotState:
        requests, answers = self._bridge.stdin, self._bridge.stdout
        assert requests and answers
        self._ticks += 1
        time_s, has_frame = self._ticks * SIMULATED_TICK_S, self._ticks % self._ticks_per_frame == 0
        request = [
            *(speed / self.body.wheel_radius_m for speed in self._speeds),
            round(SIMULATED_TICK_S / STEP_S),
            moving_models(self.scene, time_s) | self._placed,
            ["image"] * has_frame + self._ring,
        ]
        self._placed = {}
        try:
            os.write(requests.fileno(), json.dumps(request).encode() + b"\n")
            state = json.loads(answers.readline())
            if has_frame:
                rgb = np.frombuffer(answers.read(math.prod(self._shape)), np.uint8)
                self._frame = Frame(state["stamp_s"], rgb.reshape(self._shape))
        except (OSError, ValueError):
            last_words = self._log.read_text(errors="replace").strip().splitlines()[-2:]
            self._end()
            raise UserError(f"Gazebo failed: {'; '.join(last_words)}") from None
        self.pose = Pose(*state["pose"])
        self._obstacles.move_to(time_s)
        gap_m = clearance(self._obstacles.touched, *self.pose[:2]) - self.body.radius_m
        self.touches.note(gap_m - _TOUCH_M)
        outline = _outline(state["ring_m"])
        rolled = Wheels(*(angle * self.body.wheel_radius_m for angle in state["wheels_rad"]))
        return RobotState(
            state["stamp_s"],
            self._bias.counted(rolled),
            _ranges_m(outline, self.body.ir),
            _ranges_m(outline, self.body.sonar),
            scan=_scan(state["ring_m"]) if self._has_lidar else None,
        )

    def newest_frame(self) -> Frame | None:
        return self._frame

    def close(self) -> None:
        self._end()
        self._folder.cleanup()

    def _end(self) -> None:
        if self._bridge.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._bridge.pid, signal.SIGKILL)
            self._bridge.communicate()


def _scan(ring_m: list[float]) -> Scan:
    return Scan(np.linspace(-math.pi, math.pi, len(ring_m), endpoint=False), np.array(ring_m))


def _outline(ring_m: list[float]) -> np.ndarray:
    """The surroundings as walls between the ends of neighbouring rays."""
    angles, ranges_m = _scan(ring_m)
    ends = np.clip(ranges_m, 0.04, 10)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.hstack([ends, np.roll(ends, -1, axis=0)])


def _ranges_m(outline: np.ndarray, sensors: tuple[RangeSensor, ...]) -> tuple[float, ...]:
    def range_m(sensor: RangeSensor) -> float:
        # A hair off the ring's own directions, where a ray could slip between two walls.
        direction_rad = math.radians(sensor.direction_deg) + 1e-4
        return within_range(
            cast(outline, sensor.x_m, sensor.y_m, direction_rad)[0], sensor.limits_m
        )

    return tuple(map(range_m, sensors))

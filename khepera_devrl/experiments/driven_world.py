"""A robot with wheels and a camera as a world: the graph's control loop, in one process."""

import math
import time
from collections.abc import Callable
from threading import Event

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.control.freeze import FreezeWatch
from khepera_devrl.control.stepper import Reading, Stepper
from khepera_devrl.experiments.driver import Driver
from khepera_devrl.experiments.interruption import Stopped
from khepera_devrl.experiments.world import World
from khepera_devrl.robot import FRONT_IR, Camera, Frame, Odometry, Robot, Velocity, nearness
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Action
from khepera_devrl.vision.stripes import StripeSensor

_SAY_AFTER_S = 1.0
_LONGEST_TURN_RAD = math.radians(165)


class DrivenWorld(World):
    def __init__(
        self,
        robot: Robot,
        camera: Camera,
        settings: Settings,
        stop: Event,
        say: Callable[[str], None],
    ) -> None:
        self.settings, self.real_time = settings, not robot.simulated_time
        self.driver = Driver(robot, settings.safety)
        self._camera, self._stop, self._say = camera, stop, say
        self.sensor = StripeSensor(settings.sensor)
        self._stepper = Stepper(settings, robot.simulated_time)
        self._actions = list(settings.actions.values())
        self._frame_stamp_s = -math.inf
        self._freeze_watch = FreezeWatch()
        self._said: str | None = None

    def read(self) -> Floats:
        stepper, started_s = self._stepper, time.monotonic()
        while True:
            self.driver.command(stepper.command(self.driver.now_s()))
            if stepper.reading:
                return stepper.reading.levels
            odometry, frame = self.sense()
            now_s = self.driver.now_s()
            if odometry:
                stepper.on_odometry(odometry, now_s)
            if frame:
                stepper.on_reading(Reading(frame.stamp_s, self._levels(frame)), now_s)
            if self.driver.fault:
                stepper.interrupt(self.driver.fault)
            if time.monotonic() - started_s > _SAY_AFTER_S:
                missing = stepper.missing(now_s)
                self._explain(self.driver.trouble or (missing and f"waiting for {missing}"))

    def act(self, action: int) -> Floats | None:
        chosen_from = self._stepper.reading
        self.read()
        return self.perform(self._actions[action]) if self._stepper.reading is chosen_from else None

    def perform(self, action: Action) -> Floats | None:
        self.read()
        self._stepper.start(action, self.driver.now_s())
        levels = self.read()
        if self._stepper.broken:
            self._explain(f"dropped an action: {self.driver.trouble or self._stepper.broken}")
            return None
        self._said = None
        return levels

    def turn(self, angle_rad: float) -> None:
        pieces = math.ceil(abs(angle_rad) / _LONGEST_TURN_RAD)
        for _ in range(pieces):
            self.perform(Action(turn_deg=math.degrees(angle_rad) / pieces))

    def halt(self) -> None:
        """Stop, and forget the reading: the robot was driven from outside."""
        self.driver.command(Velocity())
        self._stepper.interrupt("the robot was halted")

    def close(self) -> None:
        self.halt()

    def sense(self) -> tuple[Odometry | None, Frame | None]:
        """One cycle of the driver, and the camera's frame if it is new."""
        if self._stop.is_set():
            raise Stopped
        odometry, frame = self.driver.cycle(), self._camera.newest_frame()
        if odometry:
            self._freeze_watch.on_odometry(odometry)
        if frame is None or frame.stamp_s == self._frame_stamp_s:
            return odometry, None
        self._frame_stamp_s = frame.stamp_s
        self.sensor.lens = self._camera.lens or self.sensor.lens
        return odometry, None if self._freeze_watch.is_frozen(frame) else frame

    def _levels(self, frame: Frame) -> Floats:
        levels, state = self.sensor.read(frame.rgb).ravel(), self.driver.state
        if not self.settings.sensor.proximity:
            return levels
        ranges_m = [state.ir_m[index] for index in FRONT_IR] if state and state.ir_m else []
        return np.append(levels, nearness(min(ranges_m, default=math.inf)))

    def _explain(self, trouble: str | None) -> None:
        if trouble and trouble != self._said:
            self._said = trouble
            self._say(trouble)

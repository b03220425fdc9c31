"""A robot with wheels and senses as a world, in one process."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock, Timer

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.control.freeze import FreezeWatch
from khepera_devrl.control.measures import Measures
from khepera_devrl.control.smooth_stepper import LONGEST_COAST_S, stepper_for
from khepera_devrl.control.stepper import Reading
from khepera_devrl.processes.interruption import Stopped
from khepera_devrl.robot import Camera, Frame, Odometry, Robot, Velocity
from khepera_devrl.robots.driver import Driver
from khepera_devrl.robots.world import World
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Action
from khepera_devrl.transitions import Outcome
from khepera_devrl.vision.stripes import StripeSensor

_SAY_AFTER_S = 1.0
_LONGEST_TURN_RAD = math.radians(165)


class DrivenWorld(World):
    """Carries out actions on a robot, and reads its camera and range sensors after each."""

    def __init__(
        self,
        robot: Robot,
        camera: Camera | None,
        settings: Settings,
        stop: Event,
        say: Callable[[str], None],
    ) -> None:
        """`camera` may be None if no sense needs it."""
        self._measures = Measures(settings, robot.body)
        self.settings, self.real_time = settings, not robot.simulated_time
        self.driver = Driver(robot, settings.safety)
        self.camera, self._stop, self._say = camera, stop, say
        self.sensor = StripeSensor(settings.sensor)
        self._stepper = stepper_for(settings, robot.simulated_time)
        self._sees = bool(settings.sensor.picture_levels)
        self._measured: Floats | None = None
        self._frame_stamp_s = -math.inf
        self._freeze_watch = FreezeWatch(settings)
        self._said: str | None = None
        self._attention = Lock()
        self._alarm: Timer | None = None

    @property
    def trouble(self) -> str | None:
        """Why a robot that is driven by hand does not move, or gives no readings."""
        lacking = self._measures.lacking
        return f"waiting for {lacking}" if lacking else self.driver.controller.objection

    @contextmanager
    def _attended(self) -> Iterator[None]:
        """A smooth robot moves on between calls. It is halted if the next one is late."""
        with self._attention:
            if self._alarm:
                self._alarm.cancel()
            try:
                yield
            finally:
                if self.real_time and self.settings.control.smooth:
                    self._alarm = alarm = Timer(LONGEST_COAST_S, lambda: self._halt_if_due(alarm))
                    alarm.start()

    def _halt_if_due(self, alarm: Timer) -> None:
        with self._attention:
            if alarm is self._alarm and not alarm.finished.is_set():
                self.halt()

    def read(self) -> Floats:
        with self._attended():
            return self._wait_for_reading()

    def _wait_for_reading(self) -> Floats:
        driver, stepper, started_s = self.driver, self._stepper, time.monotonic()
        while True:
            driver.follow(stepper)
            if stepper.reading:
                return stepper.reading.levels
            if time.monotonic() - started_s > _SAY_AFTER_S:
                self._explain(driver.trouble)
            if reading := self.next_reading(stepper.delay_s)[1]:
                stepper.on_reading(reading, driver.now_s())

    def act(self, move: Action) -> Outcome | None:
        with self._attended():
            chosen_from = self._stepper.reading
            self._wait_for_reading()
            return self._perform(move) if self._stepper.reading is chosen_from else None

    def perform(self, action: Action) -> Outcome | None:
        with self._attended():
            self._wait_for_reading()
            return self._perform(action)

    def _perform(self, action: Action) -> Outcome | None:
        self._stepper.start(action, self.driver.now_s())
        self._wait_for_reading()
        if self._stepper.broken:
            self._explain(f"dropped an action: {self._stepper.broken}")
            return None
        self._said = None
        return self._stepper.outcome()

    def turn(self, angle_rad: float) -> None:
        pieces = math.ceil(abs(angle_rad) / _LONGEST_TURN_RAD)
        for _ in range(pieces):
            self.perform(Action(turn_deg=math.degrees(angle_rad) / pieces))

    def halt(self) -> None:
        """Stop, and forget the reading: the robot was driven from outside."""
        self.driver.command(Velocity())
        self._stepper.interrupt("the robot was halted")

    def close(self) -> None:
        with self._attention:
            if self._alarm:
                self._alarm.cancel()
            self.halt()

    def sense(self) -> tuple[Odometry | None, Frame | None]:
        """The robot's next odometry, and the camera's frame if it is new."""
        if self._stop.is_set():
            raise Stopped
        odometry, frame = self.driver.sense(), self.camera and self.camera.newest_frame()
        if odometry:
            self._freeze_watch.on_odometry(odometry)
        if not (frame and self.camera) or frame.stamp_s == self._frame_stamp_s:
            return odometry, None
        self._frame_stamp_s = frame.stamp_s
        self.sensor.lens = self.camera.lens or self.sensor.lens
        return odometry, None if self._freeze_watch.is_frozen(frame) else frame

    def next_reading(self, delay_s: float | None) -> tuple[Odometry | None, Reading | None]:
        """The robot's next odometry, and a reading if there is a new one.

        For a robot in motion, `delay_s` says how much older a picture is than its stamp.
        """
        (odometry, frame), measures = self.sense(), self._measures
        if not (state := self.driver.state):
            return odometry, None
        if odometry:
            ranges_m = self.driver.robot.body.ranges_in(state)
            self._measured = measures.read(ranges_m, state.scan, state.numbers)
            self._stepper.lacking = measures.lacking
            if self._measured is not None:
                measures.note(state.stamp_s, self._measured)
        if (measured := self._measured) is None or not (frame if self._sees else odometry):
            return odometry, None
        if not (frame and self._sees):
            return odometry, Reading(state.stamp_s, measured, state.sensed_s)
        if delay_s is not None:
            measured = measures.noted_near(frame.stamp_s - delay_s)
        levels = np.append(self.sensor.levels(frame.rgb), measured)
        return odometry, Reading(frame.stamp_s, levels, state.sensed_s)

    def _explain(self, trouble: str | None) -> None:
        if trouble and trouble != self._said:
            self._said = trouble
            self._say(trouble)

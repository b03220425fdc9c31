"""Feeds a stepper from the stripes, odometry and IR topics, and publishes its commands."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image, Range

from khepera_devrl.control.stepper import REAL_TICK_S, Reading, Stepper
from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import FRONT_IR, IR_NAMES, Velocity, nearness
from khepera_devrl.storage import decoding

_LOCKSTEP_PATIENCE_S = 1.0
_QUIET_START_S = 4.0


class Pilot:
    """`decide` is called with the stepper and the time whenever a reading is ready."""

    def __init__(self, node: Shell, decide: Callable[[Stepper, float], None]) -> None:
        self._node, self._decide, self._lockstep = node, decide, node.options.lockstep
        self._on_ros_clock = node.get_parameter("use_sim_time").value
        self._stepper = Stepper(node.settings, self._lockstep or self._on_ros_clock)
        self._publish = messages.velocity_publisher(node)
        self._odometry_stamp_s = self._reading_stamp_s = self._answered_stamp_s = -math.inf
        self._held: Reading | None = None
        self._command = Velocity()
        self._started_s = self._answered_s = time.monotonic()
        self._ranges: dict[int, tuple[float, float]] = {}
        node.create_subscription(
            Odometry, node.settings.robot.odom_topic, self._on_odometry, messages.SENSOR
        )
        node.create_subscription(Image, "stripes", self._on_stripes, messages.SENSOR)
        for index in FRONT_IR if node.settings.sensor.proximity else ():
            callback = partial(self._on_range, index)
            node.create_subscription(Range, f"ir/{IR_NAMES[index]}", callback, messages.NEWEST)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_health, messages.SENSOR)
        node.every(0.1 if self._lockstep else REAL_TICK_S, self._on_timer)

    def halt(self) -> None:
        self._publish(Velocity(), self._stamp_s())

    def _now_s(self) -> float:
        return self._stamp_s() if self._lockstep or self._on_ros_clock else time.monotonic()

    def _stamp_s(self) -> float:
        if self._lockstep:
            return max(0.0, self._odometry_stamp_s)
        return self._node.now_s()

    def _on_odometry(self, message: Odometry) -> None:
        odometry = decoding.odometry(message)
        self._odometry_stamp_s = odometry.stamp_s
        self._stepper.on_odometry(odometry, self._now_s())
        self._react()

    def _on_health(self, message: DiagnosticArray) -> None:
        name = messages.status_name(self._node)
        for status in message.status:
            if status.name == name and status.level == DiagnosticStatus.ERROR:
                self._stepper.interrupt(status.message)

    def _on_range(self, index: int, message: Range) -> None:
        self._ranges[index] = (decoding.stamp_s(message), nearness(message.range))
        self._react()

    def _on_stripes(self, message: Image) -> None:
        sensor = self._node.settings.sensor
        expected = (len(sensor.colours), sensor.stripes)
        if (message.height, message.width) != expected or len(message.data) != 4 * math.prod(
            expected
        ):
            raise UserError(
                f"the stripes topic has {message.height}x{message.width} levels, but the learner "
                f"is set for {expected[0]}x{expected[1]} (colours x stripes)"
            )
        levels = messages.levels_of(message)
        if ((levels >= 0) & (levels <= 1)).all():
            self._held = Reading(decoding.stamp_s(message), levels)
            self._react()

    def _hand_over_reading(self) -> None:
        """A reading is whole once the IR ranges, if they are part of it, are as new."""
        if self._held is None or (self._lockstep and self._held.stamp_s > self._odometry_stamp_s):
            return
        stamp_s, levels = self._held
        if self._node.settings.sensor.proximity:
            slack_s = 0.0 if self._lockstep else self._node.settings.control.settle_s
            fresh = [near for at_s, near in self._ranges.values() if at_s >= stamp_s - slack_s]
            if len(fresh) < len(FRONT_IR):
                return
            levels = np.append(levels, max(fresh))
        self._held, self._reading_stamp_s = None, stamp_s
        self._stepper.on_reading(Reading(stamp_s, levels), self._now_s())

    def _react(self) -> None:
        self._hand_over_reading()
        if not self._lockstep:
            self._tick()
        elif self._odometry_stamp_s == self._answered_stamp_s:
            # The simulation repeats a stamp when it has not heard the answer.
            self._publish(self._command, self._stamp_s())
        elif self._odometry_stamp_s == self._reading_stamp_s:
            self._tick()

    def _on_timer(self) -> None:
        now_s = time.monotonic()
        if not self._lockstep:
            self._tick()
            missing = self._stepper.missing(self._now_s())
        elif now_s - self._answered_s > _LOCKSTEP_PATIENCE_S:
            behind = self._reading_stamp_s < self._odometry_stamp_s
            missing = "camera images" if behind else "odometry"
            if behind and self._reading_stamp_s > 0:
                self._stepper.interrupt("no camera images")
                self._tick()
        else:
            missing = None
        if now_s - self._started_s > _QUIET_START_S:
            self._node.say_trouble(missing and f"wheels stopped: waiting for {missing}")

    def _tick(self) -> None:
        now_s = self._now_s()
        self._command = self._stepper.command(now_s)
        if self._stepper.reading:
            self._decide(self._stepper, now_s)
            self._command = self._stepper.command(now_s)
        self._publish(self._command, self._stamp_s())
        self._answered_stamp_s, self._answered_s = self._odometry_stamp_s, time.monotonic()

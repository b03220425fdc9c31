"""Feeds a stepper from the senses' topics, and keeps it in step with a simulation."""

import math
import time
from collections.abc import Callable

import numpy as np
from sensor_msgs.msg import Image

from khepera_devrl.arrays import Floats
from khepera_devrl.control.smooth_stepper import stepper_for
from khepera_devrl.control.stepper import REAL_TICK_S, Reading, Stepper
from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.piloting import Piloting
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import Velocity
from khepera_devrl.robots import ros_messages

_LOCKSTEP_PATIENCE_S = 1.0


class Stepping:
    """Runs a stepper on a robot's topics.

    `decide` is called with the stepper and the time whenever a reading is ready.
    """

    def __init__(self, node: Shell, decide: Callable[[Stepper, float], None]) -> None:
        self._node, self._decide, self._lockstep = node, decide, node.options.lockstep
        self._stepper = stepper_for(node.settings, node.is_on_simulated_time)
        self._piloting = Piloting(node, self._stepper, node.settings.moves_straight, self._react)
        self.base = self._piloting.base
        self._reading_stamp_s = self._answered_stamp_s = -math.inf
        self.now_s, self._picture_levels = self._piloting.now_s, node.settings.sensor.picture_levels
        self._noted_stamp_s = -math.inf
        self._held: Reading | None = None
        self._command, self._answered_s = Velocity(), time.monotonic()
        if self._picture_levels:
            node.create_subscription(Image, "stripes", self._on_stripes, messages.SENSOR)
        node.every(0.1 if self._lockstep else REAL_TICK_S, self._on_timer)

    def _on_stripes(self, message: Image) -> None:
        sensor = self._node.settings.sensor
        rows, columns = math.ceil(self._picture_levels / sensor.stripes), sensor.stripes
        if (message.height, message.width, len(message.data)) != (
            rows,
            columns,
            4 * rows * columns,
        ):
            raise UserError(
                f"the stripes topic has {message.height}x{message.width} levels, but the learner "
                f"is set for {rows}x{columns} (colours x stripes)"
            )
        levels = messages.levels_of(message)[: self._picture_levels]
        if ((levels >= 0) & (levels <= 1)).all():
            self._held = Reading(ros_messages.stamp_s(message), levels)
            self._react()

    def _hand_over_reading(self) -> None:
        """A reading is whole once the ranges, if they are part of it, are as new."""
        stepper, measures, odometry_s = (
            self._stepper,
            self.base.measures,
            self._piloting.odometry_stamp_s,
        )
        if not self._picture_levels and odometry_s not in (self._reading_stamp_s, -math.inf):
            self._held = Reading(odometry_s, np.zeros(0))
        if stepper.delay_s is not None and self._noted_stamp_s != odometry_s:
            measured, _ = self._measured(odometry_s)
            if measured is not None:
                measures.note(odometry_s, measured)
                self._noted_stamp_s = odometry_s
        if not (reading := self._held) or (self._lockstep and reading.stamp_s > odometry_s):
            return
        measured, oldest_s = self._measured(reading.stamp_s)
        if measured is not None:
            if stepper.delay_s is not None and self._noted_stamp_s > -math.inf:
                measured = measures.noted_near(reading.stamp_s - stepper.delay_s)
            self._held, self._reading_stamp_s = None, reading.stamp_s
            whole = Reading(reading.stamp_s, np.append(reading.levels, measured), oldest_s)
            stepper.on_reading(whole, self.now_s())

    def _measured(self, stamp_s: float) -> tuple[Floats | None, float]:
        """The inputs that are not from the picture, and the stamp of the oldest scan or number."""
        slack_s = 0.0 if self._lockstep else self._node.settings.control.settle_s
        scan, numbers, oldest_s = self.base.sense_topics.newest()
        measured = self.base.measures.read(self.base.sensed_m(stamp_s - slack_s), scan, numbers)
        self._stepper.lacking = self.base.measures.lacking
        return measured, oldest_s

    def _react(self) -> None:
        self._hand_over_reading()
        odometry_stamp_s = self._piloting.odometry_stamp_s
        if not self._lockstep:
            self._tick()
        elif odometry_stamp_s == self._answered_stamp_s:
            self._publish()  # The simulation repeats a stamp when it has not heard the answer.
        elif odometry_stamp_s == self._reading_stamp_s:
            self._tick()

    def _on_timer(self) -> None:
        piloting, trouble = self._piloting, None
        if not self._lockstep:
            self._tick()
            trouble = piloting.controller.trouble(piloting.now_s())
        elif time.monotonic() - self._answered_s > _LOCKSTEP_PATIENCE_S:
            behind = self._reading_stamp_s < piloting.odometry_stamp_s
            awaited = self._stepper.lacking or "camera images"
            trouble = f"waiting for {awaited if behind else 'odometry'}"
            if behind and self._reading_stamp_s > 0:
                self._stepper.interrupt(f"no {awaited}")
                self._tick()
        piloting.say_trouble(trouble)

    def _tick(self) -> None:
        piloting = self._piloting
        self._command = piloting.command()
        if self._stepper.reading:
            self._decide(self._stepper, piloting.now_s())
            self._command = piloting.command()
        self._publish()
        self._answered_stamp_s, self._answered_s = piloting.odometry_stamp_s, time.monotonic()

    def _publish(self) -> None:
        self.base.drive(self._command, self._piloting.now_s() if self._lockstep else None)

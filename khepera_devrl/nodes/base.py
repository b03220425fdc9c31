"""A wheeled base as a node sees it: odometry, ranges and health in, and cmd_vel out."""

import math
import posixpath
import time
from collections.abc import Callable
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import Odometry as OdometryMessage
from sensor_msgs.msg import BatteryState, Range

from khepera_devrl.control.clocks import RobotClock
from khepera_devrl.control.rest import advance_between, turn_between
from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.cmd_vel import CmdVelPublisher
from khepera_devrl.nodes.range_topics import RangeTopics
from khepera_devrl.nodes.sense_topics import SenseTopics
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.processes.guardian import Guardian
from khepera_devrl.robot import Body, Gap, Odometry, RangeSensor, RobotState, Velocity, Wheels
from khepera_devrl.robots import ros_messages
from khepera_devrl.robots.kinds import measures_on_topics
from khepera_devrl.settings.robot import SIMULATED_ROBOTS

_CHECK_S = 0.1
_DISCOVERY_S = 1.0
_LEAVING_S = 0.05
_UNMEASURED = Wheels(math.nan, math.nan)
_NO_RANGES = (Gap(math.nan, math.nan),)


class Base:
    """A robot's topics: those that give its state, and the cmd_vel that drives it.

    It has no wheels of its own. Wheel travel is made up from odometry, to notice blocked wheels.
    """

    def __init__(
        self, node: Shell, moves_straight: bool, on_news: Callable[[Odometry | None], None]
    ) -> None:
        """`on_news` gets each odometry, and None for each range that a sense reads.

        Range topics are read only if it `moves_straight`. Otherwise it can only turn.
        """
        self._node, self._on_news, settings = node, on_news, node.settings
        robot, lockstep = settings.robot, node.options.lockstep
        sensed_body, self.measures = measures_on_topics(settings)
        sensors = self.measures.sensors
        ir = tuple(sensor for sensor in sensors if sensor in sensed_body.ir)
        sonar = tuple(sensor for sensor in sensors if sensor not in ir)
        self.body = Body(sensed_body.axle_m, math.inf, ir=ir, sonar=sonar)
        """With only the range sensors that the learner's senses read."""
        self.odometry: Odometry | None = None
        self.clock, self.frame = RobotClock(), f"{node.frame_prefix}base_link"
        self.odom_frame, self.odom_topic = f"{node.frame_prefix}odom", robot.odom_topic
        self.odometry_fault: str | None = None
        """Why the latest odometry was left out."""
        self._travel, self._volts = Wheels(), math.nan
        self._sensed = dict.fromkeys(sensors, (-math.inf, math.nan))
        self._driver_fault: str | None = None
        # Our own driver applies the same rules first hand, with the same settings. A node that
        # is started by hand has the kind sim, whatever it drives.
        self._has_our_driver = lockstep or robot.kind not in ("topics", *SIMULATED_ROBOTS)
        self._ranges: RangeTopics | None = None
        self._gaps = () if self._has_our_driver or moves_straight else _NO_RANGES
        self.cmd_vel = CmdVelPublisher(
            node, robot.cmd_vel_topic, settings.enable_stamped_cmd_vel or lockstep
        )
        self._watchdog: Guardian | None = None
        self._is_watched, self._heard_since_s = False, math.inf
        self._is_ours = False
        """Whether our watchdog has claimed the robot. Until then, even a stop may disturb."""
        node.create_subscription(
            OdometryMessage, robot.odom_topic, self._on_odometry, messages.SENSOR
        )
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_health, messages.SENSOR)
        for sensor in sensors:
            topic = ros_messages.range_topic(self.body, sensor)
            node.create_subscription(Range, topic, partial(self._on_range, sensor), messages.NEWEST)
        self.sense_topics = SenseTopics(node, lambda: self.odometry.stamp_s if self.odometry else 0)
        if not self._has_our_driver:
            beside_odometry = posixpath.dirname(node.resolve_topic_name(robot.odom_topic))
            battery = posixpath.join(beside_odometry, "battery_state")
            node.create_subscription(BatteryState, battery, self._on_battery, messages.NEWEST)
            if moves_straight and settings.safety.obstacle_m:
                self._ranges = RangeTopics(node)
        if not lockstep:
            node.every(_CHECK_S, self._check_listeners)

    @property
    def trouble(self) -> str | None:
        """Why it must not be driven at present."""
        if self._driver_fault or self._node.options.lockstep:
            return self._driver_fault
        if not self.cmd_vel.is_heard:
            topic = self.cmd_vel.topic
            return f"nobody listens on {topic}: start the robot, or set robot.cmd_vel_topic"
        if self._needs_watchdog and not self._is_watched:
            return "waiting for the watchdog that stops the robot if this process dies"
        if self._ranges and time.monotonic() - self._heard_since_s < _DISCOVERY_S:
            return "looking for the robot's range sensors"
        return None

    def state(self) -> RobotState:
        is_measured = self.odometry and not self._has_our_driver
        return RobotState(
            self.odometry.stamp_s if self.odometry else math.nan,
            self._travel if is_measured else _UNMEASURED,
            battery_volts=self._volts,
            gaps=self._ranges.gaps() if self._ranges else self._gaps,
        )

    def sensed_m(self, since_s: float) -> dict[RangeSensor, float]:
        """The ranges of the body's sensors. NaN for one that is stamped before `since_s`."""
        return {
            sensor: range_m if stamp_s >= since_s else math.nan
            for sensor, (stamp_s, range_m) in self._sensed.items()
        }

    def drive(self, velocity: Velocity, stamp_s: float | None = None) -> None:
        """By default it is stamped on the robot's clock, as controllers drop old commands."""
        if self._needs_watchdog and not self._is_ours:
            return
        if self._watchdog:
            moves = any(velocity) and self._needs_watchdog
            self._watchdog.has_driven |= moves
            self._watchdog.send({"moves": moves, "sent_s": time.monotonic()})
        if stamp_s is None:
            stamp_s = self.clock.now_s() or self._node.now_s()
        self.cmd_vel.publish(velocity, stamp_s, self.frame)

    def close(self) -> None:
        """Stop, and raise UserError unless the robot shows that it did."""
        if self._node.options.lockstep:
            return
        self.drive(Velocity())
        time.sleep(_LEAVING_S)  # Lets the stop leave before its publisher is gone.
        if self._watchdog:
            self._watchdog.dismiss(f"the robot on {self.cmd_vel.topic}")

    @property
    def _needs_watchdog(self) -> bool:
        return not (self._has_our_driver or self.cmd_vel.stops_by_itself)

    def _check_listeners(self) -> None:
        self.cmd_vel.match_listeners()
        if self.cmd_vel.is_heard:
            self._heard_since_s = min(self._heard_since_s, time.monotonic())
        else:
            self._heard_since_s = math.inf
        if self._watchdog:
            for message in self._watchdog.receive(0.0):
                if "refusal" in message:
                    raise UserError(message["refusal"])
                self._is_watched = message["is_heard"]
                self._is_ours |= self._is_watched
            if self._watchdog.is_lost:
                self._is_watched = False
                self._watchdog.replace()
        elif self._needs_watchdog and self.cmd_vel.is_heard:
            options = {
                "cmd_vel": self.cmd_vel.topic,
                "odom": self._node.resolve_topic_name(self._node.settings.robot.odom_topic),
                "stamped": self.cmd_vel.stamped,
                "timeout_s": self._node.settings.safety.command_timeout_s,
            }
            self._watchdog = Guardian("khepera_devrl.nodes.stop_watchdog", options)

    def _on_odometry(self, message: OdometryMessage) -> None:
        odometry = ros_messages.odometry(message)
        if not all(map(math.isfinite, odometry.pose)):
            self.odometry_fault = f"the odometry on {self.odom_topic} is NaN or infinite"
            return
        self.odometry_fault = None
        self.odom_frame = message.header.frame_id.lstrip("/") or self.odom_frame
        before, self.odometry = (self.odometry or odometry).pose, odometry
        step = Velocity(advance_between(before, odometry.pose), turn_between(before, odometry.pose))
        rolled = Wheels.of(step, self.body.axle_m)
        self._travel = Wheels(self._travel.left + rolled.left, self._travel.right + rolled.right)
        self.clock.on_stamp(odometry.stamp_s)
        self.frame = message.child_frame_id or self.frame
        if self._ranges:
            self._ranges.base_frame = self.frame
        self._on_news(odometry)

    def _on_range(self, sensor: RangeSensor, message: Range) -> None:
        self._sensed[sensor] = (ros_messages.stamp_s(message), message.range)
        self._on_news(None)

    def _on_battery(self, message: BatteryState) -> None:
        self._volts = message.voltage or math.nan

    def _on_health(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == self._node.driver_status_name:
                is_fault = status.level == DiagnosticStatus.ERROR
                self._driver_fault = status.message if is_fault else None

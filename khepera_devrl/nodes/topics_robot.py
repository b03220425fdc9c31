"""Any ROS robot with a camera, odometry and cmd_vel, behind the robot interface."""

import time
from contextlib import ExitStack
from dataclasses import replace

from builtin_interfaces.msg import Time

from khepera_devrl.arrays import Pixels
from khepera_devrl.errors import UserError
from khepera_devrl.nodes.base import Base
from khepera_devrl.nodes.shell import node_of_its_own
from khepera_devrl.nodes.subscriptions import subscribe_to_camera
from khepera_devrl.robot import (
    Calibration,
    Camera,
    Frame,
    Lens,
    Odometry,
    Robot,
    RobotState,
    Wheels,
)
from khepera_devrl.robots import ros_messages
from khepera_devrl.settings import Settings

_DISCOVERY_S, _WATCHDOG_START_S = 4.0, 20.0
_STATE_WAIT_S = 0.02


class TopicsRobot(Robot, Camera):
    """A robot on topics, for commands that are not nodes. It spins a node of its own."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._needs_pictures = settings, bool(settings.sensor.picture_levels)
        self._has_news = False
        self._frame: Frame | None = None
        self._camera_fault: str | None = None
        with ExitStack() as opened:
            node, self._spin = opened.enter_context(node_of_its_own(settings))
            self._base = Base(node, settings.moves_straight, self._on_news)
            self.body = self._base.body
            opened.callback(self._base.close)
            subscribe_to_camera(
                node,
                self._on_image,
                self._on_lens,
                self._on_camera_fault,
                on_calibration=self._on_calibration,
            )
            self._wait_for_topics()
            self._opened = opened.pop_all()

    def _wait_for_topics(self) -> None:
        started_s, base = time.monotonic(), self._base
        while missing := self._missing():
            self._spin(0.05)
            is_all_there = base.odometry and not self._lacks_pictures and base.cmd_vel.is_heard
            if time.monotonic() - started_s > (_WATCHDOG_START_S if is_all_there else _DISCOVERY_S):
                raise UserError(missing)

    @property
    def _lacks_pictures(self) -> bool:
        return self._needs_pictures and not self._frame

    def _missing(self) -> str | None:
        robot, advice = self._settings.robot, "start the robot, or name the topic with"
        if not self._base.odometry:
            return f"nothing comes on {robot.odom_topic}: {advice} robot.odom_topic"
        if self._lacks_pictures:
            return self._camera_fault or f"nothing comes on {robot.image_topic}: {advice} --camera"
        return self._base.trouble

    def _on_news(self, odometry: Odometry | None) -> None:
        self._has_news |= odometry is not None

    def _on_image(self, rgb: Pixels, stamp: Time) -> None:
        self._frame = Frame(ros_messages.seconds(stamp), rgb)

    def _on_lens(self, lens: Lens) -> None:
        self.lens = lens

    def _on_calibration(self, calibration: Calibration) -> None:
        self.calibration = calibration

    def _on_camera_fault(self, fault: str) -> None:
        self._camera_fault = fault

    def set_wheel_speeds(self, speeds_m_s: Wheels) -> None:
        self._base.drive(speeds_m_s.velocity(self.body.axle_m))

    def advance(self) -> RobotState | None:
        deadline_s = time.monotonic() + _STATE_WAIT_S
        while not self._has_news and (left_s := deadline_s - time.monotonic()) > 0:
            self._spin(left_s)
        self.trouble = self._base.trouble
        has_news, self._has_news = self._has_news, False
        if not has_news:
            return None
        state = self._base.state()
        sensed_m = self._base.sensed_m(state.stamp_s - self._settings.safety.range_timeout_s)
        ir_m, sonar_m = (tuple(sensed_m[s] for s in own) for own in (self.body.ir, self.body.sonar))
        scan, numbers, sensed_s = self._base.sense_topics.newest()
        return replace(
            state, ir_m=ir_m, sonar_m=sonar_m, scan=scan, numbers=numbers, sensed_s=sensed_s
        )

    def newest_frame(self) -> Frame | None:
        return self._frame

    def close(self) -> None:
        self._opened.close()

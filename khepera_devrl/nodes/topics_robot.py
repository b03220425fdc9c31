"""Any ROS robot with a camera, odometry and cmd_vel, behind the robot interface."""

import math
import time
from threading import Event

import rclpy
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from khepera_devrl.arrays import Pixels
from khepera_devrl.control.rest import advance_between, turn_between
from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import Camera, Frame, Lens, Pose, Robot, RobotState, Velocity, Wheels
from khepera_devrl.settings import Settings
from khepera_devrl.storage import decoding

_DISCOVERY_S = 4.0
_STATE_WAIT_S = 0.02


class TopicsRobot(Robot, Camera):
    """Its wheels are notional: they only carry the velocity and the odometry."""

    top_speed_m_s = math.inf

    def __init__(self, settings: Settings) -> None:
        if settings.sensor.proximity:
            raise UserError("a robot on topics has no IR sensors here: set sensor.proximity false")
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._node = node = Shell("khepera_devrl", (), Event(), settings, self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)
        self._publish = messages.velocity_publisher(node)
        self._pose: Pose | None = None
        self._travel = Wheels()
        self._clock_offset_s = 0.0
        self._state: RobotState | None = None
        self._frame: Frame | None = None
        node.create_subscription(
            Odometry, settings.robot.odom_topic, self._on_odometry, messages.SENSOR
        )
        messages.subscribe_to_camera(node, self._on_image, self._on_lens)
        self._wait_for_topics()

    def _wait_for_topics(self) -> None:
        deadline_s, robot = time.monotonic() + _DISCOVERY_S, self._node.settings.robot
        while not (self._pose and self._frame):
            self._executor.spin_once(timeout_sec=0.05)
            if time.monotonic() > deadline_s:
                self.close()
                topic, fix = (
                    (robot.image_topic, "--camera")
                    if self._pose
                    else (robot.odom_topic, "robot.odom_topic")
                )
                raise UserError(
                    f"nothing comes on {topic}: start the robot, or name the topic with {fix}"
                )

    def _on_odometry(self, message: Odometry) -> None:
        stamp_s, pose, _ = decoding.odometry(message)
        if not all(map(math.isfinite, pose)):
            return
        before, self._pose = self._pose or pose, pose
        moved = Wheels.of(
            Velocity(advance_between(before, pose), turn_between(before, pose)), self.axle_m
        )
        self._travel = Wheels(self._travel.left + moved.left, self._travel.right + moved.right)
        self._state = RobotState(stamp_s, self._travel)
        self._clock_offset_s = stamp_s - time.monotonic()

    def _on_image(self, rgb: Pixels, stamp: Time) -> None:
        self._frame = Frame(decoding.seconds(stamp), rgb)

    def _on_lens(self, lens: Lens) -> None:
        self.lens = lens

    def set_wheel_speeds(self, speeds_m_s: Wheels) -> None:
        # The robot's own clock may be a simulator's, and it may drop commands that look old.
        self._publish(speeds_m_s.velocity(self.axle_m), time.monotonic() + self._clock_offset_s)

    def advance(self) -> RobotState | None:
        deadline_s = time.monotonic() + _STATE_WAIT_S
        while self._state is None and (left_s := deadline_s - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left_s)
        state, self._state = self._state, None
        return state

    def newest_frame(self) -> Frame | None:
        return self._frame

    def close(self) -> None:
        self.set_wheel_speeds(Wheels())
        time.sleep(0.05)  # Lets the stop leave before its publisher is gone.
        self._node.destroy_node()
        self._context.shutdown()

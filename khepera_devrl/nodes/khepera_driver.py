"""One driver node for the Khepera, the built-in arena and Gazebo."""

import math
import time
from functools import partial

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Bool

from khepera_devrl.control.stepper import SIMULATED_TICK_S
from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages, transport
from khepera_devrl.nodes.lockstep import Lockstep
from khepera_devrl.nodes.robot_topics import RobotTopics
from khepera_devrl.nodes.shell import Shell, run_node
from khepera_devrl.nodes.subscriptions import (
    camera_info_topic,
    command_timeout_s,
    subscribe_to_velocity,
)
from khepera_devrl.robot import Camera, Odometry, Robot, Velocity
from khepera_devrl.robots.driver import Driver
from khepera_devrl.robots.kinds import open_robot, require_our_driver

_KEYBOARD_CHECK_S = 0.1


class DriverNode:
    """Drives a robot by cmd_vel, and publishes its state."""

    def __init__(self, node: Shell, robot: Robot | None = None) -> None:
        """It closes the robot when the node ends. By default, that is the one of `robot.kind`."""
        self._node, lockstep = node, node.options.lockstep
        if robot is None:
            require_our_driver(node.settings)
        self._robot = robot = node.closing.enter_context(robot or open_robot(node.settings))
        if lockstep and not robot.simulated_time:
            raise UserError("only a simulated robot can run in lockstep")
        self._driver = Driver(robot, node.settings.safety, lockstep)
        node.closing.callback(self._driver.command, Velocity())
        self._topics = RobotTopics(node, self._driver)
        self._odometry: Odometry | None = None
        self._advanced_s = time.monotonic()
        if robot.simulated_time:
            self._clock = node.create_publisher(Clock, "/clock", messages.RELIABLE)
        self._shows = isinstance(robot, Camera) and node.options.pictures
        if self._shows:
            self._images = node.create_publisher(
                Image, node.settings.robot.image_topic, messages.RELIABLE
            )
            self._lens = node.create_publisher(
                CameraInfo, camera_info_topic(node), messages.RELIABLE
            )
            self._frame_stamp_s = math.nan
        for led, colour in enumerate(("green", "red")):
            node.create_subscription(
                Bool, f"led/{colour}", partial(self._on_led, led), messages.RELIABLE
            )
        if lockstep:
            subscribe_to_velocity(node, self._on_answer)
            self._lockstep = Lockstep(node, self._publish)
            self._advance_in_lockstep()
        else:
            subscribe_to_velocity(node, lambda velocity, _: self._driver.command(velocity))
            node.every(_KEYBOARD_CHECK_S, self._fit_timeout_to_sender)
            node.beside(self._advance_in_real_time)

    def _fit_timeout_to_sender(self) -> None:
        self._driver.remote.timeout_s = command_timeout_s(self._node)

    def _on_led(self, led: int, message: Bool) -> None:
        self._robot.set_led(led, message.data)

    def _on_answer(self, velocity: Velocity, stamp_s: float) -> None:
        if self._lockstep.is_answer(stamp_s):
            self._driver.command(velocity)
            self._advance_in_lockstep()

    def _advance_in_lockstep(self) -> None:
        if self._node.settings.listens_to_others:
            self._advance_in_real_time()
        else:
            self._advance()
        self._lockstep.wait_for(self._driver.now_s())

    def _advance_in_real_time(self) -> None:
        if self._robot.simulated_time:
            time.sleep(max(0.0, self._advanced_s + SIMULATED_TICK_S - time.monotonic()))
        self._advanced_s = time.monotonic()
        self._advance()

    def _advance(self) -> None:
        self._odometry = self._driver.cycle()
        self._publish()
        self._topics.publish_health()

    def _publish(self) -> None:
        if not (self._odometry and self._driver.state):
            return
        if self._shows and isinstance(self._robot, Camera):
            self._publish_picture(self._robot)
        if self._robot.simulated_time:
            self._clock.publish(Clock(clock=messages.stamp(self._odometry.stamp_s)))
        self._topics.publish(self._driver.state, self._odometry)

    def _publish_picture(self, camera: Camera) -> None:
        """Each frame once, unless a simulation in lockstep repeats its question."""
        frame = camera.newest_frame()
        if not frame or (frame.stamp_s == self._frame_stamp_s and not self._node.options.lockstep):
            return
        self._frame_stamp_s, stamp = frame.stamp_s, messages.stamp(frame.stamp_s)
        image = messages.image(frame.rgb, "rgb8", stamp, self._node.frame_prefix)
        if camera.lens:
            self._lens.publish(messages.camera_info(camera.lens, image))
        self._images.publish(image)


def main() -> None:
    shown = ("seed", "robot", "safety", "arena", "lockstep", "enable_stamped_cmd_vel")
    transport.make_room_for_images()
    run_node("khepera_driver", shown, DriverNode)


if __name__ == "__main__":
    main()

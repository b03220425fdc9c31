"""Any camera's images in; the navigation policy's cmd_vel out."""

import math
import time
from functools import partial
from typing import Any

import torch
from builtin_interfaces.msg import Time
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from khepera_devrl.arrays import Pixels
from khepera_devrl.control.freeze import FreezeWatch
from khepera_devrl.experiments.maze.saved import MazeCheckpoint
from khepera_devrl.navigation.pilot import MazePilot
from khepera_devrl.navigation.policy import MazePolicy
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.shell import Shell, run_node
from khepera_devrl.robot import Frame, Velocity
from khepera_devrl.sim.maze.scale import Scale
from khepera_devrl.storage import decoding
from khepera_devrl.vision.retina_picture import RetinaPicture

_REPEAT_S = 0.05
_STOPS = 10
"""After this many stop commands it falls silent, and leaves cmd_vel to others."""
_OTHER_CLOCK_S = 3600.0
"""A stamp further back than this is on some other clock, and says nothing of an image's age."""


class PolicyNode:
    def __init__(self, node: Shell) -> None:
        settings, self._node = node.settings, node
        torch.set_num_threads(1)
        checkpoint = MazeCheckpoint.read(node.options.policy or "static")
        policy = MazePolicy(checkpoint.network(strafe=settings.navigation.holonomic))
        policy.warm_up(settings.seed)
        self._pilot, self._picture = MazePilot(policy, Scale.of(settings)), RetinaPicture()
        self._watch, self._publish = FreezeWatch(), messages.velocity_publisher(node)
        self._debug = node.create_publisher(Image, "retina/debug_image", messages.RELIABLE)
        self._stamp_s, self._fresh_s, self._stops = math.nan, time.monotonic(), _STOPS
        self._fault = "no new image has come"
        node.closing.callback(self._stop_on_leaving)
        node.create_service(Trigger, "~/reset", self._reset)
        messages.subscribe_to_camera(
            node, self._on_image, on_fault=partial(setattr, self, "_fault"), grey_will_do=True
        )
        if not node.options.lockstep:
            node.create_subscription(
                Odometry, settings.robot.odom_topic, self._on_odometry, messages.SENSOR
            )
            node.every(_REPEAT_S, self._repeat)

    def _reset(self, _: Any, response: Trigger.Response) -> Trigger.Response:
        self._pilot.reset()
        response.success = True
        return response

    def _on_odometry(self, message: Odometry) -> None:
        self._watch.on_odometry(decoding.odometry(message))

    def _on_image(self, rgb: Pixels, stamp: Time) -> None:
        frame = Frame(decoding.seconds(stamp), rgb)
        if self._node.options.lockstep:
            if frame.stamp_s != self._stamp_s:
                self._take(frame, stamp)
            self._publish(self._pilot.velocity, frame.stamp_s)
            return
        frame = frame._replace(stamp_s=frame.stamp_s or self._node.now_s())
        if fault := self._fault_in(frame):
            self._fault = fault
        elif self._take(frame, stamp):
            self._publish(self._pilot.velocity, self._node.now_s())

    def _fault_in(self, frame: Frame) -> str | None:
        settings, age_s = self._node.settings, self._node.now_s() - frame.stamp_s
        delay_s = (
            settings.camera.unknown_delay_s
            if settings.camera.delay_s is None
            else settings.camera.delay_s
        )
        if frame.stamp_s == self._stamp_s:
            return "the camera repeats one stamp"
        if delay_s + settings.control.stale_s < age_s < _OTHER_CLOCK_S:
            return "the images' stamps are too old"
        return "the robot turned, but its picture did not" if self._watch.is_frozen(frame) else None

    def _take(self, frame: Frame, stamp: Time) -> bool:
        self._stamp_s, self._fresh_s, self._stops = frame.stamp_s, time.monotonic(), 0
        self._fault = "no new image has come"
        acted = self._pilot.see(frame)
        if acted and self._pilot.shown is not None and self._debug.get_subscription_count():
            self._debug.publish(
                messages.image(self._picture.draw(self._pilot.shown), "rgb8", stamp)
            )
        return acted

    def _repeat(self) -> None:
        stale = time.monotonic() - self._fresh_s > self._node.settings.control.stale_s
        self._node.say_trouble(f"standing still: {self._fault}" if stale else None)
        if stale:
            self._pilot.halt()
            self._stops += 1
        if self._stops < _STOPS:
            self._publish(self._pilot.velocity, self._node.now_s())

    def _stop_on_leaving(self) -> None:
        self._publish(Velocity(), self._node.now_s())
        time.sleep(_REPEAT_S)  # For the message to leave.


def main() -> None:
    shown = ("policy", "lockstep", "seed", "navigation", "safety", "control", "camera", "robot")
    run_node("retina_policy", (*shown, "enable_stamped_cmd_vel"), PolicyNode)


if __name__ == "__main__":
    main()

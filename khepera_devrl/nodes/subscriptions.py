"""Subscriptions to cmd_vel and to a camera, whichever way those are published."""

import math
import posixpath
import time
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from khepera_devrl.arrays import Pixels
from khepera_devrl.errors import UserError
from khepera_devrl.nodes.messages import NEWEST
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import Calibration, Lens, Velocity
from khepera_devrl.robots import ros_messages
from khepera_devrl.vision.decoding import decode

COMPRESSED = "/compressed"
_OTHER_STREAM_S = 1.0


def subscribe_to_velocity(
    node: Shell, callback: Callable[[Velocity, float], None], holonomic: bool = False
) -> None:
    """The callback gets NaN for the stamp of a plain Twist."""
    stamped = node.settings.enable_stamped_cmd_vel or node.options.lockstep

    def receive(message: Any) -> None:
        sideways = getattr(message, "twist", message).linear.y if holonomic else 0.0
        velocity = ros_messages.velocity(message)._replace(left_m_s=sideways)
        callback(velocity, ros_messages.stamp_s(message) if stamped else math.nan)

    kind, topic = TwistStamped if stamped else Twist, node.settings.robot.cmd_vel_topic
    node.create_subscription(kind, topic, receive, NEWEST)


def command_timeout_s(node: Shell) -> float:
    """A keyboard sends one command, and no more until the held key begins to repeat."""
    safety, topic = node.settings.safety, node.resolve_topic_name(node.settings.robot.cmd_vel_topic)
    senders = {sender.node_name for sender in node.get_publishers_info_by_topic(topic)}
    return (
        safety.key_timeout_s if senders == {"teleop_twist_keyboard"} else safety.command_timeout_s
    )


def camera_info_topic(node: Shell) -> str:
    """The one beside the images, even if those are remapped. A remapping of its own wins."""

    def beside(images: str) -> str:
        return posixpath.join(posixpath.dirname(images.removesuffix(COMPRESSED)), "camera_info")

    images = node.settings.robot.image_topic
    resolved = node.resolve_topic_name(beside(images))
    is_remapped = resolved != node.resolve_topic_name(beside(images), only_expand=True)
    return beside(images if is_remapped else node.resolve_topic_name(images))


def subscribe_to_camera(
    node: Shell,
    on_image: Callable[[Pixels, Time], None],
    on_lens: Callable[[Lens], None],
    on_fault: Callable[[str], None],
    allow_grey: bool = False,
    on_calibration: Callable[[Calibration], None] = lambda _: None,
) -> None:
    """Raw or compressed images with their stamps, and the lens from the camera_info beside them.

    A topic that ends in /compressed is read alone, since raw images would flood a Wi-Fi link.
    """
    decoded_s = dict.fromkeys((Image, CompressedImage), -math.inf)

    def receive(message: Image | CompressedImage) -> None:
        now_s = time.monotonic()
        if isinstance(message, CompressedImage) and now_s - decoded_s[Image] < _OTHER_STREAM_S:
            return  # Many cameras publish each frame both ways.
        try:
            rgb = decode(message, allow_grey)
        except UserError as error:
            if now_s - max(decoded_s.values()) > _OTHER_STREAM_S:
                on_fault(str(error))
        else:
            decoded_s[type(message)] = now_s
            on_image(rgb, message.header.stamp)

    def receive_info(message: CameraInfo) -> None:
        if lens := Lens.of_camera_info(message):
            on_lens(lens)
        if calibration := Calibration.of_camera_info(message):
            on_calibration(calibration)

    topic = node.settings.robot.image_topic
    if not node.resolve_topic_name(topic).endswith(COMPRESSED):
        node.create_subscription(Image, topic, receive, NEWEST)
        topic += COMPRESSED
    node.create_subscription(CompressedImage, topic, receive, NEWEST)
    node.create_subscription(CameraInfo, camera_info_topic(node), receive_info, NEWEST)

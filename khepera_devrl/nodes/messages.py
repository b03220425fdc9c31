"""Core values as ROS messages, and back."""

import array
import math
import posixpath
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.errors import UserError
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import Lens, Odometry, Velocity
from khepera_devrl.storage import decoding
from khepera_devrl.vision.images import decode

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SENSOR = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LOSSLESS = QoSProfile(depth=1000)
_RAW_PREFERRED_S = 1.0
CAMERA_FRAME = "camera_optical_frame"


def stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def image(pixels: np.ndarray, encoding: str, taken: Time) -> Image:
    height, width = pixels.shape[:2]
    message = Image(height=height, width=width, encoding=encoding, step=pixels.nbytes // height)
    message.header.stamp, message.header.frame_id = taken, CAMERA_FRAME
    # Anything but an array.array is checked byte by byte, which takes far longer.
    message.data = array.array("B", pixels.tobytes())
    return message


def _fill_twist(twist: Twist, velocity: Velocity) -> None:
    twist.linear.x, twist.angular.z, twist.linear.y = map(float, velocity)


def odometry(values: Odometry, reused: OdometryMessage | None = None) -> OdometryMessage:
    message = reused or OdometryMessage()
    message.header.stamp, message.header.frame_id = stamp(values.stamp_s), "odom"
    message.child_frame_id, pose = "base_link", message.pose.pose
    pose.position.x, pose.position.y, yaw = values.pose
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    _fill_twist(message.twist.twist, values.velocity)
    return message


def levels_of(message: Image) -> Floats:
    return np.frombuffer(message.data, ">f4" if message.is_bigendian else "<f4").astype(np.float64)


def status_name(node: Shell) -> str:
    """What the robot in this node's namespace is called on /diagnostics."""
    return posixpath.join(node.get_namespace(), "khepera_driver: robot").lstrip("/")


def _is_stamped(node: Shell) -> bool:
    return node.settings.enable_stamped_cmd_vel or node.options.lockstep


def velocity_publisher(node: Shell) -> Callable[[Velocity, float], None]:
    stamped = _is_stamped(node)
    kind, topic = TwistStamped if stamped else Twist, node.settings.robot.cmd_vel_topic
    publisher = node.create_publisher(kind, topic, RELIABLE)
    message = TwistStamped()
    message.header.frame_id = "base_link"

    def publish(velocity: Velocity, stamp_s: float) -> None:
        _fill_twist(message.twist, velocity)
        message.header.stamp = stamp(stamp_s)
        publisher.publish(message if stamped else message.twist)

    return publish


def subscribe_to_velocity(
    node: Shell, callback: Callable[[Velocity, float], None], holonomic: bool = False
) -> None:
    """The callback gets NaN for the stamp of a plain Twist."""
    stamped = _is_stamped(node)

    def receive(message: Any) -> None:
        sideways = getattr(message, "twist", message).linear.y if holonomic else 0.0
        velocity = decoding.velocity(message)._replace(left_m_s=sideways)
        callback(velocity, decoding.stamp_s(message) if stamped else math.nan)

    kind, topic = TwistStamped if stamped else Twist, node.settings.robot.cmd_vel_topic
    node.create_subscription(kind, topic, receive, NEWEST)


def subscribe_to_camera(
    node: Shell,
    on_image: Callable[[Pixels, Time], None],
    on_lens: Callable[[Lens], None] = lambda _: None,
    on_fault: Callable[[str], None] | None = None,
    grey_will_do: bool = False,
) -> None:
    """Raw or compressed images with their stamps, and the lens from the camera_info beside them."""
    raw_s = -math.inf

    def receive(message: Image | CompressedImage) -> None:
        nonlocal raw_s
        if isinstance(message, Image):
            raw_s = time.monotonic()
        elif time.monotonic() - raw_s < _RAW_PREFERRED_S:
            return  # Many cameras publish each frame both ways.
        try:
            rgb = decode(message, grey_will_do)
        except UserError as error:
            (on_fault or node.say_trouble)(str(error))
        else:
            on_image(rgb, message.header.stamp)

    def receive_info(message: CameraInfo) -> None:
        if lens := Lens.of_camera_info(message):
            on_lens(lens)

    topic = node.settings.robot.image_topic.removesuffix("/compressed")
    node.create_subscription(Image, topic, receive, NEWEST)
    node.create_subscription(CompressedImage, f"{topic}/compressed", receive, NEWEST)
    node.create_subscription(
        CameraInfo, posixpath.join(posixpath.dirname(topic), "camera_info"), receive_info, NEWEST
    )

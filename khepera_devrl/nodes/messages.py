"""Core values as ROS messages, and back."""

import array
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from khepera_devrl.arrays import Floats
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import Velocity
from khepera_devrl.storage import decoding

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SENSOR = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LOSSLESS = QoSProfile(depth=1000)
CAMERA_FRAME = "camera_optical_frame"


def stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def image(pixels: np.ndarray, encoding: str, time: Time) -> Image:
    height, width = pixels.shape[:2]
    message = Image(height=height, width=width, encoding=encoding, step=pixels.nbytes // height)
    message.header.stamp, message.header.frame_id = time, CAMERA_FRAME
    # Anything but an array.array is checked byte by byte, which takes far longer.
    message.data = array.array("B", pixels.tobytes())
    return message


def levels_of(message: Image) -> Floats:
    return np.frombuffer(message.data, ">f4" if message.is_bigendian else "<f4").astype(np.float64)


def _is_stamped(node: Shell) -> bool:
    return node.settings.enable_stamped_cmd_vel or node.options.lockstep


def velocity_publisher(node: Shell) -> Callable[[Velocity, float], None]:
    stamped = _is_stamped(node)
    kind, topic = TwistStamped if stamped else Twist, node.settings.robot.cmd_vel_topic
    publisher = node.create_publisher(kind, topic, RELIABLE)
    message = TwistStamped()
    message.header.frame_id = "base_link"

    def publish(velocity: Velocity, stamp_s: float) -> None:
        message.twist.linear.x, message.twist.angular.z = map(float, velocity)
        message.header.stamp = stamp(stamp_s)
        publisher.publish(message if stamped else message.twist)

    return publish


def subscribe_to_velocity(node: Shell, callback: Callable[[Velocity, float], None]) -> None:
    """The callback gets NaN for the stamp of a plain Twist."""
    stamped = _is_stamped(node)

    def receive(message: Any) -> None:
        callback(decoding.velocity(message), decoding.stamp_s(message) if stamped else math.nan)

    kind, topic = TwistStamped if stamped else Twist, node.settings.robot.cmd_vel_topic
    node.create_subscription(kind, topic, receive, NEWEST)

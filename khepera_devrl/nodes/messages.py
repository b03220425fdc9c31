"""Core values as ROS messages, and the qualities of service that they travel with."""

import array
import math

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.topic_endpoint_info import TopicEndpointInfo
from sensor_msgs.msg import CameraInfo, Image

from khepera_devrl.arrays import Floats
from khepera_devrl.robot import Lens, Odometry, Velocity

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
SENSOR = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
RELIABLE = QoSProfile(depth=10)
LOSSLESS = QoSProfile(depth=1000)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_CAMERA_FRAME = "camera_optical_frame"
CAMERA_SCAN_FRAME = "camera_scan"
"""The level frame on the floor under the camera. A scan in it is the navigator's, not a lidar's."""


def is_best_effort(endpoint: TopicEndpointInfo) -> bool:
    return bool(endpoint.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT)


def stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def image(pixels: np.ndarray, encoding: str, taken: Time, frame_prefix: str = "") -> Image:
    height, width = pixels.shape[:2]
    message = Image(height=height, width=width, encoding=encoding, step=pixels.nbytes // height)
    message.header.stamp, message.header.frame_id = taken, frame_prefix + _CAMERA_FRAME
    # Anything but an array.array is checked byte by byte, which takes far longer.
    message.data = array.array("B", pixels.tobytes())
    return message


def camera_info(lens: Lens, picture: Image) -> CameraInfo:
    """An ideal pinhole, for the camera that took this picture."""
    width, height = picture.width, picture.height
    focal, across, down = lens.focal * width, lens.centre * width - 0.5, height / 2 - 0.5
    return CameraInfo(
        header=picture.header,
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=[focal, 0.0, across, 0.0, focal, down, 0.0, 0.0, 1.0],
        r=np.eye(3).ravel(),
        p=[focal, 0.0, across, 0.0, 0.0, focal, down, 0.0, 0.0, 0.0, 1.0, 0.0],
    )


def fill_twist(twist: Twist, velocity: Velocity) -> None:
    twist.linear.x, twist.angular.z, twist.linear.y = map(float, velocity)


def odometry(
    values: Odometry, frame_prefix: str = "", reused: OdometryMessage | None = None
) -> OdometryMessage:
    message = reused or OdometryMessage()
    message.header.stamp, message.header.frame_id = stamp(values.stamp_s), f"{frame_prefix}odom"
    message.child_frame_id, pose = f"{frame_prefix}base_link", message.pose.pose
    pose.position.x, pose.position.y, yaw = values.pose
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    fill_twist(message.twist.twist, values.velocity)
    return message


def levels_of(message: Image) -> Floats:
    return np.frombuffer(message.data, ">f4" if message.is_bigendian else "<f4").astype(np.float64)

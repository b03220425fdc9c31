"""Values out of ROS messages, whether these come from rclpy or from a bag."""

import math
from operator import attrgetter
from typing import Any

import numpy as np

from khepera_devrl.errors import UserError
from khepera_devrl.robot import Body, Odometry, Pose, RangeSensor, Scan, Velocity


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def stamp_s(message: Any) -> float:
    return seconds(message.header.stamp)


def velocity(message: Any) -> Velocity:
    """Takes a Twist, or a message that holds one as `twist`."""
    twist = getattr(message, "twist", message)
    return Velocity(twist.linear.x, twist.angular.z)


def odometry(message: Any) -> Odometry:
    position, q = message.pose.pose.position, message.pose.pose.orientation
    yaw = math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))
    return Odometry(stamp_s(message), Pose(position.x, position.y, yaw), velocity(message.twist))


def range_topic(body: Body, sensor: RangeSensor) -> str:
    return f"{'ir' if sensor in body.ir else 'sonar'}/{sensor.name}"


def scan(message: Any, heading_deg: float) -> Scan:
    """A LaserScan whose angle 0 looks along that heading."""
    ranges_m = np.array(message.ranges, np.float64)
    angles_rad = message.angle_min + message.angle_increment * np.arange(len(ranges_m))
    # Many lidars write 0 for a ray that met nothing. Only -inf means too near (REP 117).
    ranges_m[(ranges_m >= 0) & (ranges_m < max(message.range_min, 1e-6))] = math.inf
    return Scan(angles_rad + math.radians(heading_deg), ranges_m)


def numbers(message: Any, field: str, topic: str) -> list[float]:
    """The number, or the list of them, in a message's field. Its name may be dotted."""
    try:
        values: list[float] = np.array(attrgetter(field)(message), np.float64).ravel().tolist()
    except (AttributeError, TypeError, ValueError):
        raise UserError(f"the messages on {topic} have no numbers in a field {field}") from None
    return values

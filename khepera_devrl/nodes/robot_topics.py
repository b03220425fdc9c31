"""Publishes a robot's state: odometry, TF, joints, ranges, battery and diagnostics."""

import array
import importlib.util
import math
import time

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.publisher import Publisher
from sensor_msgs.msg import BatteryState, JointState, LaserScan, Range

from khepera_devrl.nodes import messages
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import Odometry, RobotState, Scan, Wheels
from khepera_devrl.robots.driver import Driver

_UNMEASURED_VARIANCE = 1e6
_VELOCITY_VARIANCES = (1e-5, 1e-8, *[_UNMEASURED_VARIANCE] * 3, 5e-3)
_RADIATION = {"ir": Range.INFRARED, "sonar": Range.ULTRASOUND}
_SLOW_TOPICS_S = 1.0
_LIDAR_REACH_M = 100.0


class RobotTopics:
    """The publishers of a driver's robot."""

    def __init__(self, node: Shell, driver: Driver) -> None:
        self._node, self._driver = node, driver
        self._odometry = OdometryMessage()
        self._odometry.twist.covariance[::7] = _VELOCITY_VARIANCES
        topic, qos = node.settings.robot.odom_topic, messages.RELIABLE
        self._odometry_out = node.create_publisher(OdometryMessage, topic, qos)
        self._joints = node.create_publisher(JointState, "joint_states", qos)
        self._battery = node.create_publisher(BatteryState, "battery_state", qos)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", qos)
        self._body = driver.robot.body
        self._sensors = {"ir": self._body.ir, "sonar": self._body.sonar}
        self._ranges = {
            (kind, sensor.name): node.create_publisher(Range, f"{kind}/{sensor.name}", qos)
            for kind, sensors in self._sensors.items()
            for sensor in sensors
        }
        self._scans: Publisher | None = None
        self._transforms = None
        if importlib.util.find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            self._transforms = (TFMessage, node.create_publisher(TFMessage, "/tf", qos))
        self._reported: tuple[float, str | None] = (-math.inf, None)

    def publish(self, state: RobotState, odometry: Odometry) -> None:
        stamp = messages.stamp(state.stamp_s)
        self._publish_ranges("ir", state.ir_m, stamp)
        self._publish_ranges("sonar", state.sonar_m, stamp)
        if state.scan:
            self._publish_scan(state.scan, stamp)
        self._publish_odometry(odometry)
        if self._joints.get_subscription_count() and not math.isnan(self._body.wheel_radius_m):
            speeds = Wheels.of(odometry.velocity, self._body.axle_m)
            joints = JointState(name=["left_wheel_joint", "right_wheel_joint"])
            joints.header.stamp = stamp
            joints.position = [travel / self._body.wheel_radius_m for travel in state.travel_m]
            joints.velocity = [speed / self._body.wheel_radius_m for speed in speeds]
            self._joints.publish(joints)

    def publish_health(self) -> None:
        """Once a second, and at once when the trouble changes."""
        now_s, trouble, state = time.monotonic(), self._driver.trouble, self._driver.state
        if now_s - self._reported[0] < _SLOW_TOPICS_S and trouble == self._reported[1]:
            return
        self._reported = (now_s, trouble)
        self._node.say_trouble(trouble and f"stopped: {trouble}")
        lost, volts = self._driver.robot.trouble, state.battery_volts if state else math.nan
        level = DiagnosticStatus.WARN if trouble else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self._driver.controller.fault else level,
            name=self._node.driver_status_name,
            message=trouble or "ok",
            hardware_id=self._node.settings.robot.kind,
            values=[KeyValue(key="battery_volts", value=f"{volts:.2f}")],
        )
        report = DiagnosticArray(status=[status])
        on_robot_time = state and self._driver.robot.simulated_time
        report.header.stamp = messages.stamp(
            state.stamp_s if state and on_robot_time else time.time()
        )
        self._diagnostics.publish(report)
        if not lost and math.isfinite(volts):
            unknown = (
                "temperature",
                "current",
                "charge",
                "capacity",
                "design_capacity",
                "percentage",
            )
            battery = BatteryState(voltage=volts, present=True, **dict.fromkeys(unknown, math.nan))
            battery.header.stamp = report.header.stamp
            self._battery.publish(battery)

    def _publish_odometry(self, odometry: Odometry) -> None:
        message = messages.odometry(odometry, self._node.frame_prefix, self._odometry)
        odometer = self._driver.odometer
        planar = [odometer.position_variance] * 2
        message.pose.covariance[::7] = [*planar, *[_UNMEASURED_VARIANCE] * 3, odometer.yaw_variance]
        self._odometry_out.publish(message)
        if self._transforms:
            kind, publisher = self._transforms
            transform = TransformStamped(
                header=message.header, child_frame_id=message.child_frame_id
            )
            transform.transform.translation.x, transform.transform.translation.y = odometry.pose[:2]
            transform.transform.rotation = message.pose.pose.orientation
            publisher.publish(kind(transforms=[transform]))

    def _publish_scan(self, scan: Scan, stamp: Time) -> None:
        """Its rays must be evenly spread."""
        node, robot = self._node, self._node.settings.robot
        self._scans = self._scans or node.create_publisher(
            LaserScan, robot.scan_topic, messages.RELIABLE
        )
        first, second, *_, last = (scan.angles_rad - math.radians(robot.scan_heading_deg)).tolist()
        message = LaserScan(angle_min=first, angle_max=last, angle_increment=second - first)
        message.range_max, message.ranges = _LIDAR_REACH_M, array.array("f", scan.ranges_m)
        message.header.stamp, message.header.frame_id = stamp, f"{node.frame_prefix}base_link"
        self._scans.publish(message)

    def _publish_ranges(self, kind: str, ranges_m: tuple[float, ...], stamp: Time) -> None:
        for sensor, range_m in zip(self._sensors[kind], ranges_m, strict=False):
            publisher = self._ranges[kind, sensor.name]
            if publisher.get_subscription_count() and not math.isnan(range_m):
                message = Range(radiation_type=_RADIATION[kind], range=range_m)
                message.field_of_view = math.radians(sensor.cone_deg)
                message.min_range, message.max_range = sensor.limits_m
                message.header.stamp = stamp
                message.header.frame_id = f"{self._node.frame_prefix}{kind}_{sensor.name}"
                publisher.publish(message)

"""Subscriptions to a laser scan and to numbers, for the learner's senses and rewards."""

import importlib
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sensor_msgs.msg import LaserScan

from khepera_devrl.errors import UserError
from khepera_devrl.nodes import messages
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robot import Scan
from khepera_devrl.robots import ros_messages

_SEARCH_S = 0.1
_SILENT_S = 3.0


def subscribe_to_any_type(node: Shell, topic: str, callback: Callable[[Any], None]) -> None:
    """Subscribes once somebody publishes the topic, and so tells its type."""
    resolved, is_subscribed = node.resolve_topic_name(topic), False

    def search() -> None:
        nonlocal is_subscribed
        if is_subscribed or not (senders := node.get_publishers_info_by_topic(resolved)):
            return
        is_subscribed, name = True, senders[0].topic_type
        package, _, kind = name.split("/")
        try:
            message_type = getattr(importlib.import_module(f"{package}.msg"), kind)
        except (ImportError, AttributeError):
            raise UserError(f"{topic} has the type {name}, which is not installed here") from None
        qos = messages.SENSOR if messages.is_best_effort(senders[0]) else messages.RELIABLE
        node.create_subscription(message_type, topic, callback, qos)

    node.every(_SEARCH_S, search)


class _Heard(NamedTuple):
    arrived_s: float
    stamp_s: float
    value: Any


class SenseTopics:
    """Keeps the newest scan and numbers. One that has been silent for 3 s is left out."""

    def __init__(self, node: Shell, robot_stamp_s: Callable[[], float]) -> None:
        """Numbers may have no stamps, so all get `robot_stamp_s` as they arrive."""
        self._settings, self._robot_stamp_s = node.settings, robot_stamp_s
        self._heard: dict[str | None, _Heard] = {}
        """By the sense's name, and under None the scan."""
        if node.settings.sensor.reads_scan:
            topic = node.settings.robot.scan_topic
            node.create_subscription(LaserScan, topic, self._on_scan, messages.NEWEST)
        for name, sense in node.settings.sensor.topics.items():
            subscribe_to_any_type(node, sense.topic, partial(self._on_numbers, name))

    def newest(self) -> tuple[Scan | None, dict[str, list[float]], float]:
        """The scan, each sense's numbers, and the oldest of their stamps."""
        since_s = time.monotonic() - _SILENT_S
        fresh = {name: heard for name, heard in self._heard.items() if heard.arrived_s > since_s}
        numbers = {name: heard.value for name, heard in fresh.items() if name}
        oldest_s = min((heard.stamp_s for heard in fresh.values()), default=math.inf)
        return fresh[None].value if None in fresh else None, numbers, oldest_s

    def _on_scan(self, message: LaserScan) -> None:
        scan = ros_messages.scan(message, self._settings.robot.scan_heading_deg)
        # A sweep, or the picture behind the navigator's scan, is older than its arrival.
        stamp_s, robot_s = ros_messages.stamp_s(message), self._robot_stamp_s()
        is_on_robot_clock = abs(stamp_s - robot_s) < _SILENT_S
        self._heard[None] = _Heard(
            time.monotonic(), stamp_s if is_on_robot_clock else robot_s, scan
        )

    def _on_numbers(self, name: str, message: Any) -> None:
        sense = self._settings.sensor.topics[name]
        numbers = ros_messages.numbers(message, sense.field, sense.topic)
        self._heard[name] = _Heard(time.monotonic(), self._robot_stamp_s(), numbers)

"""The transitions in a bag of free driving."""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.bags import streams
from khepera_devrl.bags.bag import ODOMETRY, Bag, open_bag
from khepera_devrl.bags.streams import Received
from khepera_devrl.bags.topics import choose, image_topics, topic_named
from khepera_devrl.control.stepper import OLDEST_PART_S
from khepera_devrl.development.bags.transitions import camera_pictures, recording_of, refusal
from khepera_devrl.development.teaching.cutter import Cutter
from khepera_devrl.robots import ros_messages
from khepera_devrl.robots.kinds import measures_on_topics
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Recording, Transition


def read_driving(path: Path, settings: Settings) -> Recording:
    """It needs the odometry and the senses' topics, but no cmd_vel."""
    cutter, robot = Cutter(settings), settings.robot
    with open_bag(path) as bag:
        pictures, warnings, camera = None, list[str](), ""
        if settings.sensor.picture_levels:
            images, faults = image_topics(bag, robot.image_topic)
            if not images:
                raise refusal(bag, "has no readable colour images", faults)
            camera, (pictures, warnings) = images[0], camera_pictures(bag, settings, images)
        topic = choose(bag, bag.topics(ODOMETRY), robot.odom_topic, "robot.odom_topic", camera)
        if not topic:
            raise refusal(bag, "has no odometry")
        odometry, measured = streams.read_odometry(bag, topic)[0], _Measured(bag, settings)
        rows: list[Transition] = []
        for poses, frames in streams.between_clock_resets(odometry, pictures or odometry):
            if pictures:
                frames, poses, *_ = streams.aligned(frames, poses, robot.stamps_exposures)
            else:
                frames = poses = streams.by_stamp(streams.stamped(poses))
            arrival_s = partial(
                np.interp, xp=streams.stamps_of(poses), fp=streams.arrivals_of(poses)
            )
            events = [(pose, True) for pose in poses] + [(frame, False) for frame in frames]
            for item, is_pose in sorted(events, key=lambda event: event[0].stamp_s):
                if is_pose:
                    rows += cutter.add_odometry(item.value._replace(stamp_s=item.stamp_s))
                elif (inputs := measured.at(float(arrival_s(item.stamp_s)))) is not None:
                    levels = item.value.reading if pictures else []
                    cutter.add_reading(item.stamp_s, np.append(levels, inputs))
            rows += cutter.finish()
        if not rows:
            raise refusal(bag, "shows no stretch that moves as one of the task's actions", warnings)
        return recording_of(rows, settings, [*dict.fromkeys(bag.damage), *warnings])


class _Measured:
    """A bag's ranges, scans and numbers, by the time at which they were recorded."""

    def __init__(self, bag: Bag, settings: Settings) -> None:
        def read(name: str, value: Callable[[Any], Any]) -> list[Received]:
            if not (topic := topic_named(bag, name)):
                raise refusal(bag, f"has no topic {name}, which a sense reads")
            found = (Received(at_s, at_s, value(m)) for at_s, m in bag.messages(topic))
            return sorted(found, key=lambda item: item.arrival_s)

        (body, self._measures), robot = measures_on_topics(settings), settings.robot
        self._ranges = {
            sensor: read(ros_messages.range_topic(body, sensor), lambda message: message.range)
            for sensor in self._measures.sensors
        }
        as_scan = partial(ros_messages.scan, heading_deg=robot.scan_heading_deg)
        self._scans = read(robot.scan_topic, as_scan) if settings.sensor.reads_scan else []
        self._numbers = {
            name: read(own.topic, partial(ros_messages.numbers, field=own.field, topic=own.topic))
            for name, own in settings.sensor.topics.items()
        }

    def at(self, time_s: float) -> Floats | None:
        """None if a topic has nothing that is fresh enough for a moving robot."""

        def newest(stream: list[Received]) -> Any:
            place = bisect_right(stream, time_s + 1e-3, key=lambda item: item.arrival_s)
            is_fresh = place and stream[place - 1].arrival_s >= time_s - OLDEST_PART_S
            return stream[place - 1].value if is_fresh else None

        def fresh(named: dict[Any, list[Received]]) -> dict[Any, Any]:
            values = {key: newest(stream) for key, stream in named.items()}
            return {key: value for key, value in values.items() if value is not None}

        return self._measures.read(fresh(self._ranges), newest(self._scans), fresh(self._numbers))

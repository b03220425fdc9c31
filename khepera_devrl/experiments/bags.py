"""Transitions from a bag: read again from its images, or else taken from its transitions topic."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from khepera_devrl.control.retrace import Streams, retrace
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Lens
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.storage import decoding
from khepera_devrl.storage.bag import Bag, open_bag
from khepera_devrl.storage.records import Record
from khepera_devrl.transitions import Recording, Transition, Transitions
from khepera_devrl.vision.images import decode
from khepera_devrl.vision.stripes import StripeSensor

# A simulation's clock starts at 0; the system's passed this in 2001.
_SYSTEM_CLOCK_S = 1e9

Value = TypeVar("Value")


def read_bag(path: Path, settings: Settings) -> Recording:
    robot = settings.robot
    with open_bag(path) as bag:
        topics = {
            "images": bag.find(robot.image_topic, "Image", "CompressedImage"),
            "odometry": bag.find(robot.odom_topic, "Odometry"),
            "cmd_vel": bag.find(robot.cmd_vel_topic, "TwistStamped", "Twist"),
        }
        missing = [name for name, topic in topics.items() if not topic]
        if not missing and not settings.sensor.proximity:
            return _from_images(bag, settings, *map(str, topics.values()))
        if records := bag.find("transitions", "String", otherwise_any=False):
            return _from_records(bag, records)
    cause = f"no {' and no '.join(missing)}" if missing else "no IR levels in its images"
    raise UserError(f"{path} has {cause}, and no transitions topic either")


def _by_stamp(
    bag: Bag, topic: str, value_of: Callable[[Any], Value]
) -> tuple[list[float], list[float], list[Value]]:
    """Stamps, arrivals and values, without repeats. A Twist's stamp is its arrival."""
    found: dict[float, tuple[float, Value]] = {}
    for arrival_s, message in bag.messages(topic):
        stamp_s = decoding.stamp_s(message) if hasattr(message, "header") else arrival_s
        if stamp_s not in found:
            found[stamp_s] = (arrival_s, value_of(message))
    stamps_s = sorted(found)
    return stamps_s, [found[s][0] for s in stamps_s], [found[s][1] for s in stamps_s]


def _from_images(
    bag: Bag, settings: Settings, images: str, odometry: str, cmd_vel: str
) -> Recording:
    sensor = StripeSensor(settings.sensor)
    if info := bag.find("camera_info", "CameraInfo"):
        sensor.lens = Lens.of_camera_info(next(bag.messages(info))[1]) or sensor.lens
    frame_s, frame_arrivals_s, levels = _by_stamp(
        bag, images, lambda m: sensor.read(decode(m)).ravel()
    )
    odometry_s, odometry_arrivals_s, poses = _by_stamp(bag, odometry, decoding.odometry)
    command_s, command_arrivals_s, commands = _by_stamp(bag, cmd_vel, decoding.velocity)
    simulated = frame_s[0] < _SYSTEM_CLOCK_S
    if simulated and command_s[0] < _SYSTEM_CLOCK_S:
        # In lockstep, stamps give the order more surely than a recorder's arrivals do.
        streams = Streams(frame_s, frame_s, poses, odometry_s, commands, command_s)
    else:
        streams = Streams(
            frame_s, frame_arrivals_s, poses, odometry_arrivals_s, commands, command_arrivals_s
        )
    rewards = [Reward.of(task, settings) for task in settings.tasks]
    rows = [
        Transition(
            levels[frame],
            action,
            float(rewards[settings.task_at(step)](levels[after])),
            levels[after],
        )
        for step, (frame, action, after) in enumerate(retrace(streams, settings, simulated))
    ]
    if not rows:
        raise UserError(f"{bag.path} shows none of the settings' actions: give its run's --config")
    return Recording(settings.layout, Transitions.of(rows, len(settings.layout.inputs)))


def _from_records(bag: Bag, topic: str) -> Recording:
    """Records may have been sent twice."""
    parts: dict[str, Recording] = {}
    last: dict[str, int] = {}
    for number, (_, message) in enumerate(bag.messages(topic), start=1):
        record = Record.from_json(message.data)
        seen = max(last.get(record.run_id, -1), record.sequence - 1)
        parts[f"{bag.path}, message {number}"] = new = record.after(seen)
        last[record.run_id] = seen + len(new.transitions)
    return Recording.join(parts)

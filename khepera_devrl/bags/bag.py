"""Messages out of rosbag2 recordings, MCAP or sqlite3, with no ROS install."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from rosbags.typesys import Stores, get_typestore

from khepera_devrl.bags.files import METADATA, files_of
from khepera_devrl.bags.formats import RawMessage, raw_messages, readable
from khepera_devrl.errors import UserError

IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
LENSES = ("sensor_msgs/msg/CameraInfo",)
ODOMETRY = ("nav_msgs/msg/Odometry",)
COMMANDS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
TEXTS = ("std_msgs/msg/String",)
_SMALL = (*LENSES, *ODOMETRY, *COMMANDS, *TEXTS)


class Bag:
    """An open bag's images, camera infos, odometry, commands and text messages.

    Small messages are held in memory. Others are read from the files when they are asked for.
    """

    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path, self._files = path, files
        self.counts: Counter[str] = Counter()
        self.damage: list[str] = []
        """What could not be read, a line each."""
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._held: dict[str, list[RawMessage]] = defaultdict(list)
        for file in files:
            self._index(file)

    def topics(self, kinds: tuple[str, ...]) -> list[str]:
        return sorted(topic for topic, held in self._held.items() if held[0].kind in kinds)

    def samples(self, topic: str) -> Iterator[Any]:
        """Some messages from all along a topic, at no cost in reading."""
        return (message for _, message in self._deserialised(self._held[topic]) if message)

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """Yields each message of a topic, after the time at which it was recorded."""
        stored: Iterable[RawMessage] = self._held.get(topic, [])
        if not stored or topic in self.topics(IMAGES):
            everything = (s for file in self._files for s in raw_messages(file, lambda _: None))
            any_kind = not stored
            stored = (s for s in everything if s.topic == topic and (any_kind or s.kind in IMAGES))
        malformed = 0
        for arrival_s, message in self._deserialised(stored):
            if message:
                yield arrival_s, message
            malformed += not message
        if malformed:
            self.damage.append(f"malformed messages on {topic} were left out: {malformed}")

    def _index(self, file: Path) -> None:
        for stored in raw_messages(file, lambda how: self.damage.append(f"{file.name} {how}")):
            self.counts[stored.topic] += 1
            is_sample = stored.kind in IMAGES and self.counts[stored.topic].bit_count() == 1
            if is_sample or stored.kind in _SMALL:
                self._held[stored.topic].append(stored)

    def _deserialised(self, stored: Iterable[RawMessage]) -> Iterator[tuple[float, Any]]:
        """Yields each arrival time and message, with None for a malformed message."""
        for one in stored:
            message = None
            with suppress(Exception):  # Damage shows as errors of rosbags, zstd, struct or NumPy.
                message = self._types.deserialize_cdr(one.cdr(), one.kind)
            yield one.arrival_s, message


def _listed_files(folder: Path) -> int:
    """How many files the metadata names. Nothing else in it is needed, so it may be broken."""
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        metadata = yaml.load((folder / METADATA).read_bytes(), yaml.BaseLoader)
        return len(metadata["rosbag2_bagfile_information"]["relative_file_paths"])
    return 0


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Opens a bag, given its folder, its metadata.yaml or one of its files."""
    path = path.parent if path.name == METADATA else path
    files = files_of(path) if path.is_dir() else [path]
    if not files:
        raise UserError(f"{path} has no .mcap or .db3 file")
    with TemporaryDirectory() as scratch:
        bag = Bag(path, [readable(file, Path(scratch)) for file in files])
        if (listed := _listed_files(path)) > len(files):
            bag.damage.append(
                f"files are missing: {METADATA} names {listed}, of which {len(files)} are here"
            )
        yield bag

"""Messages out of rosbag2 recordings, MCAP or sqlite3, with no ROS install."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from khepera_devrl.errors import UserError


class Bag:
    def __init__(self, path: Path, reader: AnyReader) -> None:
        self.path, self._reader = path, reader

    def find(self, name: str, *kinds: str, otherwise_any: bool = True) -> str | None:
        """The topic of that name in any namespace, or else the only one of its kind.

        The first of `kinds`, such as `Image`, that has such a topic decides.
        """
        for is_named in (True, False) if otherwise_any else (True,):
            for kind in kinds:
                topics = {
                    c.topic
                    for c in self._reader.connections
                    if c.msgtype.endswith(f"/{kind}")
                    and c.msgcount
                    and _fits(c.topic, name, is_named)
                }
                if len(topics) > 1:
                    listed = ", ".join(sorted(topics))
                    raise UserError(
                        f"{self.path} has several topics for {name} ({listed}): name one in the "
                        "robot settings"
                    )
                if topics:
                    return topics.pop()
        return None

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """Each with the time at which it was recorded."""
        connections = [c for c in self._reader.connections if c.topic == topic]
        with _explained(self.path):
            for connection, nanoseconds, raw in self._reader.messages(connections):
                yield nanoseconds / 1e9, self._reader.deserialize(raw, connection.msgtype)


def _fits(topic: str, name: str, is_named: bool) -> bool:
    if not is_named:
        return "stripes" not in topic.split("/")
    topic = topic.removesuffix("/compressed")
    name = name.removesuffix("/compressed")
    return topic == name if name.startswith("/") else f"/{topic}".endswith(f"/{name}")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Damage shows as errors of rosbags, SQLite, zstd or struct.
        raise UserError(f"{path} is cut off, damaged or no bag: {error}") from None


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    with _explained(path):
        reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY))
        reader.open()
    try:
        yield Bag(path, reader)
    finally:
        reader.close()

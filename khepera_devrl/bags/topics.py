"""Which of a bag's topics are the robot's colour camera, its lens, odometry and commands."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import Any

from khepera_devrl.bags.bag import IMAGES, LENSES, Bag
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Calibration, Lens
from khepera_devrl.settings.robot import RobotSettings
from khepera_devrl.vision.decoding import decode

_COMPRESSED = "/compressed"


def image_topics(bag: Bag, name: str) -> tuple[list[str], list[str]]:
    """One colour camera's readable topics, the preferred first; and why others are not readable.

    The camera is the one that `name` fits, or else the only one.
    """
    topics = [topic for topic in bag.topics(IMAGES) if "stripes" not in topic.split("/")]
    wanted = _raw(name)
    if wanted != RobotSettings().image_topic:
        # No other camera stands in for one that was asked for.
        topics = [topic for topic in topics if _fits(_raw(topic), wanted)] or topics
    faults = {topic: _fault(bag, topic) for topic in topics}
    readable = [topic for topic in topics if not faults[topic]]
    cameras = sorted({_raw(topic) for topic in readable})
    camera = choose(bag, cameras, wanted, "robot.image_topic")
    ways = [topic for topic in readable if _raw(topic) == camera]
    ways.sort(key=lambda topic: topic.endswith(_COMPRESSED) != name.endswith(_COMPRESSED))
    return ways, [f"{topic}: {fault}" for topic, fault in faults.items() if fault]


def choose(
    bag: Bag, topics: Sequence[str], name: str, setting: str, beside: str = ""
) -> str | None:
    """The topic of that name, or else the only one.

    Among several, the one whose namespace most closely holds the topic `beside` is taken.
    """
    named = [topic for topic in topics if _fits(topic, name)]
    found = named or topics
    namespaces = {
        topic: f"/{topic.lstrip('/')}".removesuffix(name if named else posixpath.basename(topic))
        for topic in found
    }
    around = [t for t in found if f"/{beside.lstrip('/')}".startswith(namespaces[t])]
    if around and (named or beside):
        deepest = max(len(namespaces[topic]) for topic in around)
        found = [topic for topic in around if len(namespaces[topic]) == deepest]
    if len(found) > 1:
        raise UserError(
            f"{bag.path} has several topics for {name} ({', '.join(found)}): name one with "
            f"--set {setting}=TOPIC"
        )
    return found[0] if found else None


def topic_named(bag: Bag, name: str) -> str | None:
    """The one topic, of any type, that the name fits."""
    found = [topic for topic in bag.counts if _fits(topic, name)]
    if len(found) > 1:
        raise UserError(f"{bag.path} has several topics for {name} ({', '.join(found)})")
    return found[0] if found else None


def lens_beside(bag: Bag, image_topic: str) -> Lens | None:
    return next(filter(None, map(Lens.of_camera_info, _infos_beside(bag, image_topic))), None)


def calibration_beside(bag: Bag, image_topic: str) -> Calibration | None:
    infos = _infos_beside(bag, image_topic)
    return next(filter(None, map(Calibration.of_camera_info, infos)), None)


def _infos_beside(bag: Bag, image_topic: str) -> Iterable[Any]:
    topic = posixpath.join(posixpath.dirname(_raw(image_topic)), "camera_info")
    return bag.samples(topic) if topic in bag.topics(LENSES) else ()


def _raw(topic: str) -> str:
    return topic.removesuffix(_COMPRESSED)


def _fits(topic: str, name: str) -> bool:
    """An absolute name fits only itself; a relative one fits in any namespace."""
    return topic == name if name.startswith("/") else f"/{topic}".endswith(f"/{name}")


def _fault(bag: Bag, topic: str) -> str | None:
    """Why none of the topic's samples is a colour picture."""
    fault = "its messages are malformed"
    for message in bag.samples(topic):
        try:
            decode(message)
        except UserError as error:
            fault = str(error)
        else:
            return None
    return fault

"""A bag's pictures and odometry, put in order and on one clock."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np

from khepera_devrl.arrays import Floats, Pixels
from khepera_devrl.bags.bag import Bag
from khepera_devrl.bags.clocks import are_stuck, exposures_s, least_lag_s
from khepera_devrl.control.rest import turn_between
from khepera_devrl.errors import UserError
from khepera_devrl.robots import ros_messages
from khepera_devrl.vision.decoding import decode

# A simulation's clock starts at 0; the system's passed this in 2001.
_SYSTEM_CLOCK_S = 1e9
_CLOCK_RESET_S = 1.0
_THUMBNAIL = (32, 4)
# Driving this far changes a picture about as much as turning by a radian.
_SCENE_M = 0.5


class Received(NamedTuple):
    """One message's content, with when it was recorded and the stamp that it carried."""

    arrival_s: float
    stamp_s: float
    value: Any


class Picture(NamedTuple):
    """All that is kept of an image."""

    number: int
    """Its place among its topic's messages."""
    reading: Any
    thumbnail: Pixels
    checksum: int


class Aligned(NamedTuple):
    """Pictures and odometry in the order of their stamps, which are on one clock."""

    frames: list[Received]
    odometry: list[Received]
    simulated_time: bool
    repeats: int
    """Images left out because an earlier one had their stamp."""


def read_pictures(
    bag: Bag, topic: str, read: Callable[[Pixels], Any]
) -> tuple[list[Received], Counter[str]]:
    """The topic's readable pictures, and a count of the unreadable ones by cause.

    `read` gives what is to be kept of each, since a bag's pictures may not fit in memory.
    """
    pictures, faults = [], Counter[str]()
    for number, (arrival_s, message) in enumerate(bag.messages(topic)):
        try:
            rgb = decode(message)
        except UserError as error:
            faults[str(error)] += 1
            continue
        rows = np.ascontiguousarray(rgb[::8])
        thumbnail = np.asarray(cv2.resize(rows, _THUMBNAIL, interpolation=cv2.INTER_AREA), np.uint8)
        picture = Picture(number, read(rgb), thumbnail, zlib.crc32(rows.data))
        pictures.append(Received(arrival_s, ros_messages.stamp_s(message), picture))
    return pictures, faults


def read_odometry(bag: Bag, topic: str) -> tuple[list[Received], int]:
    """The topic's finite poses, and a count of those with NaN or infinity."""
    samples = [(arrival_s, ros_messages.odometry(m)) for arrival_s, m in bag.messages(topic)]
    finite = [Received(a, o.stamp_s, o) for a, o in samples if all(map(math.isfinite, o.pose))]
    return finite, len(samples) - len(finite)


def between_clock_resets(
    odometry: list[Received], *others: list[Received]
) -> Iterator[list[list[Received]]]:
    """Cuts the streams wherever the odometry's clock goes back. No part that it yields is empty."""
    streams = [sorted(s, key=lambda item: item.arrival_s) for s in (odometry, *others)]
    resets_s = [later[0].arrival_s for later in _between_resets(streams[0])[1:]]
    for start_s, end_s in pairwise([-math.inf, *resets_s, math.inf]):
        parts = [[item for item in s if start_s <= item.arrival_s < end_s] for s in streams]
        if all(parts):
            yield parts


def aligned(pictures: list[Received], odometry: list[Received], trust_stamps: bool) -> Aligned:
    """With `trust_stamps`, image stamps are not corrected: this package's own camera made them."""
    odometry = by_stamp(stamped(odometry))
    stuck = are_stuck(stamps_of(pictures))
    simulated = odometry[-1].stamp_s < _SYSTEM_CLOCK_S and (stuck or is_simulated(pictures))
    if simulated and stuck:
        stamps_s = np.interp(arrivals_of(pictures), arrivals_of(odometry), stamps_of(odometry))
        pictures = _with_stamps(pictures, stamps_s)
    elif simulated:
        # A picture from before a reset may arrive after the odometry from after it.
        pictures = max(_between_resets(pictures), key=len)
    elif stuck or not trust_stamps:
        pictures = _at_exposure(stamped(pictures), odometry)
    frames = by_stamp(pictures)
    return Aligned(frames, odometry, simulated, len(_without_copies(pictures)) - len(frames))


def _between_resets(stream: list[Received]) -> list[list[Received]]:
    parts, last_s = [list[Received]()], -math.inf
    for item in stream:
        is_unset = not item.stamp_s and last_s > _SYSTEM_CLOCK_S
        if not is_unset:
            if item.stamp_s < last_s - _CLOCK_RESET_S:
                parts.append([])
            last_s = item.stamp_s
        parts[-1].append(item)
    return parts


def stamps_of(stream: Sequence[Received]) -> Floats:
    return np.array([item.stamp_s for item in stream])


def arrivals_of(stream: Sequence[Received]) -> Floats:
    return np.array([item.arrival_s for item in stream])


def _with_stamps(stream: list[Received], stamps_s: Floats) -> list[Received]:
    return [h._replace(stamp_s=s) for h, s in zip(stream, stamps_s.tolist(), strict=True)]


def is_simulated(stream: list[Received]) -> bool:
    return bool(stamps_of(stream).max() < _SYSTEM_CLOCK_S)


def stamped(stream: list[Received]) -> list[Received]:
    """The stream with arrivals in place of any stamps that the publisher did not fill in."""
    stamps_s, arrivals_s = stamps_of(stream), arrivals_of(stream)
    if are_stuck(stamps_s):
        return _with_stamps(stream, arrivals_s)
    if is_simulated(stream):
        return stream
    is_set = stamps_s > 0
    lag_s = least_lag_s(stamps_s[is_set], arrivals_s[is_set])
    return _with_stamps(stream, np.where(is_set, stamps_s, arrivals_s - lag_s))


def by_stamp(stream: list[Received]) -> list[Received]:
    """The first message of each stamp."""
    firsts = {item.stamp_s: item for item in reversed(stream)}
    return [firsts[stamp_s] for stamp_s in sorted(firsts)]


def _without_copies(pictures: list[Received]) -> list[Received]:
    firsts: dict[tuple[float, int], Received] = {}
    for item in pictures:
        firsts.setdefault((item.stamp_s, item.value.checksum), item)
    return list(firsts.values())


def _at_exposure(pictures: list[Received], odometry: list[Received]) -> list[Received]:
    """The pictures, stamped with when they were taken on the odometry's clock."""
    pictures = _without_copies(pictures)
    thumbnails = np.array([item.value.thumbnail for item in pictures], np.int16)
    changes = np.abs(np.diff(thumbnails, axis=0, prepend=thumbnails[:1])).mean(axis=(1, 2, 3))
    legs = pairwise(item.value.pose for item in odometry)
    moved = (abs(turn_between(a, b)) + math.dist(a[:2], b[:2]) / _SCENE_M for a, b in legs)
    travel = stamps_of(odometry), np.array(list(accumulate(moved, initial=0.0)))
    arrivals_s = arrivals_of(pictures) - least_lag_s(travel[0], arrivals_of(odometry))
    return _with_stamps(pictures, exposures_s(stamps_of(pictures), arrivals_s, changes, travel))

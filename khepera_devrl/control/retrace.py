"""The stepper's pairing of readings and actions, worked out again from recorded streams."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from khepera_devrl.control.rest import Timing, advance_between, has_moved, turn_between
from khepera_devrl.robot import Odometry, Pose, Velocity
from khepera_devrl.settings import Settings

_TURN_SLACK_DEG = 2.5
_ADVANCE_SLACK_M = 0.01


class Streams(NamedTuple):
    """All in order. Arrivals and commands share one clock, which need not be the stamps'."""

    frame_stamps_s: Sequence[float]
    frame_arrivals_s: Sequence[float]
    odometry: Sequence[Odometry]
    odometry_arrivals_s: Sequence[float]
    commands: Sequence[Velocity]
    command_times_s: Sequence[float]


class Look(NamedTuple):
    frame: int
    pose: Pose


def retrace(
    streams: Streams, settings: Settings, simulated_time: bool
) -> Iterator[tuple[int, int, int]]:
    """(frame, action, next frame) for every action that was carried out whole."""
    rests = list(_looks_per_rest(streams, Timing.of(settings, simulated_time)))
    turns_deg = [abs(action.turn_deg) for action in settings.actions.values() if action.turn_deg]
    correction_rad = math.radians(min(turns_deg, default=0) / 2)
    # A rest that ends in a mere nudge was a pause within a turn.
    looks = [
        look
        for rest, following in pairwise([*rests, None])
        if rest and not (following and _is_nudge(rest[0].pose, following[0].pose, correction_rad))
        for look in rest
    ]
    odometry_stamps_s = [sample.stamp_s for sample in streams.odometry]
    for before, after in pairwise(looks):
        span = (streams.frame_stamps_s[before.frame], streams.frame_stamps_s[after.frame])
        action = _action(before.pose, after.pose, settings)
        if (
            action is not None
            and _longest_gap(streams.frame_stamps_s, *span) <= settings.control.stale_s
            and _longest_gap(odometry_stamps_s, *span) <= settings.control.odometry_gap_s
        ):
            yield before.frame, action, after.frame


def _looks_per_rest(streams: Streams, timing: Timing) -> Iterator[list[Look]]:
    moving = [any(command) for command in streams.commands]
    changes = zip(streams.command_times_s, [False, *moving], moving, strict=False)
    starts_s = [time_s for time_s, was, now in changes if now and not was]
    starts_s.append(streams.command_times_s[-1])
    earliest_s = -math.inf
    for first, last in _rests(streams):
        anchor = streams.odometry[first]
        leaving = min(bisect_right(starts_s, streams.odometry_arrivals_s[first]), len(starts_s) - 1)
        due_s, looks = max(earliest_s, anchor.stamp_s + timing.after_rest_s), []
        while (frame := bisect_left(streams.frame_stamps_s, due_s)) < len(streams.frame_stamps_s):
            stamp_s = streams.frame_stamps_s[frame]
            if (
                stamp_s > streams.odometry[last].stamp_s
                or streams.frame_arrivals_s[frame] > starts_s[leaving]
            ):
                break
            looks.append(Look(frame, anchor.pose))
            due_s = earliest_s = stamp_s + timing.between_readings_s
        if looks:
            yield looks


def _rests(streams: Streams) -> Iterator[tuple[int, int]]:
    """The first and last odometry sample of each standstill, from when the commands began."""
    first = bisect_left(streams.odometry_arrivals_s, streams.command_times_s[0])
    for index in range(first, len(streams.odometry)):
        if has_moved(streams.odometry[first], streams.odometry[index]):
            yield first, index - 1
            first = index
    if first < len(streams.odometry):
        yield first, len(streams.odometry) - 1


def _is_nudge(before: Pose, after: Pose, below_rad: float) -> bool:
    return (
        abs(turn_between(before, after)) < below_rad
        and abs(advance_between(before, after)) < _ADVANCE_SLACK_M
    )


def _action(before: Pose, after: Pose, settings: Settings) -> int | None:
    turn_deg = math.degrees(turn_between(before, after)) * settings.control.turn_scale
    advance_m = advance_between(before, after)
    misfits = [
        max(
            abs(action.turn_deg - turn_deg) / _TURN_SLACK_DEG,
            abs(action.forward_m - advance_m) / _ADVANCE_SLACK_M,
        )
        for action in settings.actions.values()
    ]
    return misfits.index(min(misfits)) if min(misfits) <= 1 else None


def _longest_gap(stamps_s: Sequence[float], start_s: float, end_s: float) -> float:
    inside = stamps_s[bisect_left(stamps_s, start_s) : bisect_right(stamps_s, end_s)]
    return max(later - earlier for earlier, later in pairwise([start_s, *inside, end_s]))

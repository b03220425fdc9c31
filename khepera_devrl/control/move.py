"""One turn, straight move or arc, ended by odometry."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from khepera_devrl.control.rest import advance_between, turn_between
from khepera_devrl.control.travel import falls_short, motion_of, top_speeds
from khepera_devrl.robot import Pose, Velocity
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Action

_BRAKING_S = 0.15
# A slow link also takes new speeds less often, so the approach must be gentler.
_BRAKING_PER_LAG = 6
# In rad/s and m/s. Both are just above the Khepera's lowest regulated wheel speed.
_SLOWEST = (0.35, 0.015)
_TOLERANCE_RAD = math.radians(1.5)
_TOLERANCE_M = 0.006


class Move:
    """Gives the velocities that carry out one action. An arc is a turn and a drive at once."""

    def __init__(
        self, action: Action, settings: Settings, start: Pose, tick_s: float, lag_s: float
    ) -> None:
        targets = motion_of(action) / (settings.control.turn_scale, 1.0)
        # It plans within the speed limits, since it counts on each command being carried out.
        fastest = top_speeds(settings)
        durations_s = np.abs(targets) / fastest
        # The quicker part slows down, so that both end together.
        speeds = (np.array([_SLOWEST, fastest]) * durations_s / durations_s.max()).T.tolist()
        self.turn, self.drive = (
            Axis(turns, target, own, start, tick_s, lag_s) if target else None
            for turns, target, own in zip((True, False), targets.tolist(), speeds, strict=True)
        )
        self._axes = [axis for axis in (self.turn, self.drive) if axis]
        self._leading = self._axes[-1 if durations_s[1] > durations_s[0] else 0]

    @property
    def lag_s(self) -> float:
        return self._leading.lag_s

    @property
    def on_target(self) -> bool:
        return all(axis.on_target for axis in self._axes)

    @property
    def stopped_s(self) -> float | None:
        """When it last commanded a motion, or None while it still does."""
        times_s = [axis.stopped_s for axis in self._axes if axis.stopped_s is not None]
        return max(times_s, default=-math.inf) if len(times_s) == len(self._axes) else None

    @property
    def was_refused(self) -> bool:
        return bool(self.drive and falls_short(self.drive.target, self.drive.progress))

    def give_up_driving(self) -> None:
        self._axes = [self.turn] if self.turn else []

    def observe(self, pose: Pose, now_s: float) -> None:
        for axis in filter(None, (self.turn, self.drive)):
            axis.observe(pose, now_s)

    def command(self, now_s: float) -> Velocity:
        speeds = {axis.turns: axis.command(now_s) for axis in self._axes}
        return Velocity(speeds.get(False, 0.0), speeds.get(True, 0.0))


class Axis:
    """Gives the speeds that carry out a turn or a drive. `speeds` are its slowest and fastest.

    Commands take a while to show in odometry, so those still on their way count as done.
    """

    def __init__(
        self,
        turns: bool,
        target: float,
        speeds: Sequence[float],
        start: Pose,
        tick_s: float,
        lag_s: float,
    ) -> None:
        self.turns, self.target, self._speeds = turns, target, speeds
        if turns:
            self._tolerance = min(_TOLERANCE_RAD, max(abs(target), _TOLERANCE_RAD) / 2)
        else:
            self._tolerance = min(_TOLERANCE_M, abs(target) / 2)
        self._pose, self._tick_s = start, tick_s
        self.lag_s = lag_s
        """From a command to its first effect on odometry, as last measured."""
        self.progress = 0.0
        self.attempts = 0
        self.attempt()

    @property
    def on_target(self) -> bool:
        return abs(self.target - self.progress) <= self._tolerance

    def attempt(self) -> None:
        """Start for the target, from rest."""
        self.attempts += 1
        self.stopped_s: float | None = None
        self._origin, self._seen_s = self.progress, -math.inf
        self._direction = math.copysign(1.0, self.target - self.progress)
        self._sent: deque[tuple[float, float]] = deque()
        self._responded = False

    def observe(self, pose: Pose, now_s: float) -> None:
        self.progress += (turn_between if self.turns else advance_between)(self._pose, pose)
        self._pose, self._seen_s = pose, now_s
        covered = self._direction * (self.progress - self._origin)
        if not self._responded and self._sent and covered > self._tolerance / 3:
            started_s, speed = self._sent[0]
            self._responded, self.lag_s = True, max(0.0, now_s - started_s - covered / speed)

    def command(self, now_s: float) -> float:
        if self.stopped_s is not None:
            return 0.0
        if not self._responded:
            known, since_s = self._origin, -math.inf
        else:
            known, since_s = self.progress, self._seen_s - self.lag_s
        remaining = self._direction * (self.target - known) - self._commanded(since_s, now_s)
        if remaining < self._tolerance / 8:
            self.stopped_s = now_s
            return 0.0
        slowest, fastest = self._speeds
        braking_s = max(_BRAKING_S, _BRAKING_PER_LAG * self.lag_s)
        speed = min(max(remaining / braking_s, slowest), fastest, remaining / self._tick_s)
        self._sent.append((now_s, speed))
        return speed * self._direction

    def _commanded(self, since_s: float, now_s: float) -> float:
        total, until_s = 0.0, now_s
        for sent_s, speed in reversed(self._sent):
            total += speed * max(0.0, until_s - max(sent_s, since_s))
            if sent_s <= since_s:
                break
            until_s = sent_s
        return total

"""Carries out one action at a time, and pairs it only with a reading that it truly led to."""

import math
from typing import NamedTuple

from khepera_devrl.arrays import Floats
from khepera_devrl.control.controller import Pilot
from khepera_devrl.control.move import Move
from khepera_devrl.control.rest import Timing, has_moved, turn_between
from khepera_devrl.robot import Odometry, Pose, Velocity
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Action
from khepera_devrl.transitions import Outcome

SIMULATED_TICK_S = 0.05
REAL_TICK_S = 0.02
OLDEST_PART_S = 0.25
_MOST_ATTEMPTS = 5
# A command may take this long to show; only then does lack of progress mean anything.
_RESPONSE_S = 0.4
_STALLED_S = 1.0
_RESTLESS_S = 3.0
_FIRST_LAG_S = 0.1
_PUSHED_RAD = math.radians(3)
_CLOCKS_APART_S = 5.0


class Reading(NamedTuple):
    """The senses' levels, with the stamp of their picture, or else of their ranges."""

    stamp_s: float
    levels: Floats
    oldest_s: float = math.inf
    """The stamp of its oldest scan or number, which come at a pace of their own."""

    def is_of_one_moment(self, delay_s: float) -> bool:
        """Whether it holds for a moving robot, whose picture is `delay_s` older than its stamp."""
        return self.oldest_s >= self.stamp_s - delay_s - OLDEST_PART_S


class Stepper(Pilot):
    """The pilot for discrete actions: it moves, waits for rest, and then takes a reading.

    `now_s` is on the steady clock, or in a simulation on its own.
    """

    def __init__(self, settings: Settings, simulated_time: bool) -> None:
        self._settings, self._control = settings, settings.control
        self._timing = Timing.of(settings, simulated_time)
        self._tick_s = SIMULATED_TICK_S if simulated_time else REAL_TICK_S
        self._lag_s = 0.0 if simulated_time else _FIRST_LAG_S
        self._odometry: Odometry | None = None
        self._rest: Odometry | None = None
        self._rest_seen_s = self._odometry_seen_s = self._reading_seen_s = -math.inf
        self._newest_stamp_s = self._earliest_stamp_s = -math.inf
        self._candidate: Reading | None = None
        self._move: Move | None = None
        self._began_s = self._started_s = 0.0
        self._commanded_s = -math.inf
        self._started_at = Pose()
        self._clocks_differ = False
        self.reading: Reading | None = None
        """Set while the robot is at rest and ready for an action."""
        self.broken: str | None = None
        """Why `reading` does not follow from the last action: the first thing that went wrong."""
        self.refused = False
        """Whether the last action's drive was cut short."""
        self.midway_s = 0.0
        """When the last action was half done."""
        self.lacking: str | None = None
        """Which sense holds the readings up, if whoever makes them knows."""
        self.delay_s: float | None = None
        """How much older a picture is than its stamp, if readings are taken in motion."""

    def outcome(self) -> Outcome | None:
        """What the last action led to, once `reading` is set. None if it was broken."""
        assert self.reading
        return None if self.broken else Outcome(self.reading.levels, self.refused, self.midway_s)

    def start(self, action: Action, now_s: float) -> None:
        assert self.reading and self._odometry, "an action needs a reading to start from"
        self._earliest_stamp_s = self.reading.stamp_s + self._timing.between_readings_s
        self.reading = self._candidate = self.broken = None
        self._started_s, self._started_at = now_s, self._odometry.pose
        self.refused, self.midway_s, self._began_s = False, now_s, now_s
        if action.turn_deg or action.forward_m:
            self._move = Move(
                action, self._settings, self._odometry.pose, self._tick_s, self._lag_s
            )

    def interrupt(self, cause: str) -> None:
        """Stop, and trust only what is seen from now on."""
        self._move = self._candidate = self.reading = self._rest = None
        self.broken = self.broken or cause

    def on_odometry(self, odometry: Odometry, now_s: float) -> None:
        last = self._odometry
        if not all(map(math.isfinite, odometry.pose)):
            return
        if last and odometry.stamp_s <= last.stamp_s:
            if odometry.stamp_s > last.stamp_s - _CLOCKS_APART_S:
                return
            self._newest_stamp_s = self._earliest_stamp_s = -math.inf
            self.interrupt("the clock went back")
        elif last and now_s - self._odometry_seen_s > self._control.odometry_gap_s:
            self.interrupt("odometry had a gap")
        self._odometry, self._odometry_seen_s = odometry, now_s
        if self._move:
            self._move.observe(odometry.pose, now_s)
            self._lag_s = self._move.lag_s
        if last is None:
            self._commanded_s = now_s
        self._watch_for_motion(odometry, now_s)

    def _watch_for_motion(self, odometry: Odometry, now_s: float) -> None:
        turns = self._move is not None and self._move.turn is not None
        turned_rad = abs(turn_between(self._started_at, odometry.pose))
        if not (turns or self.broken) and turned_rad > _PUSHED_RAD:
            self.interrupt("the robot moved off its heading")
        if self._rest is None or has_moved(self._rest, odometry):
            self._rest, self._rest_seen_s, self._candidate = odometry, now_s, None

    def on_reading(self, reading: Reading, now_s: float) -> None:
        if self._odometry:
            self._clocks_differ = abs(reading.stamp_s - self._odometry.stamp_s) > _CLOCKS_APART_S
        if self._clocks_differ or reading.stamp_s <= self._newest_stamp_s:
            return
        self._newest_stamp_s, self._reading_seen_s = reading.stamp_s, now_s
        self._consider(reading)

    def _consider(self, reading: Reading) -> None:
        """Makes it the candidate, if it is the first that shows the action's whole outcome."""
        if self._rest and not self._candidate and not self.reading:
            earliest_s = self._rest.stamp_s + self._timing.after_rest_s
            is_whole = reading.oldest_s >= self._rest.stamp_s + self._control.settle_s / 2
            if is_whole and reading.stamp_s >= max(earliest_s, self._earliest_stamp_s):
                self._candidate = reading

    def missing(self, now_s: float) -> str | None:
        """What has not been heard from lately."""
        if now_s - self._odometry_seen_s > self._control.odometry_gap_s:
            return "odometry"
        if now_s - self._reading_seen_s > self._control.stale_s:
            if self.lacking:
                return self.lacking
            if self._clocks_differ:
                return "images stamped on the odometry's clock"
            ranges = " and the senses' ranges" * bool(self._settings.sensor.extra_senses)
            return f"camera images{ranges} within control.stale_s ({self._control.stale_s} s)"
        return None

    def trouble(self, now_s: float) -> str | None:
        if missing := self.missing(now_s):
            return f"waiting for {missing}"
        if now_s - self._commanded_s > _RESTLESS_S and self._rest_seen_s > now_s - _STALLED_S:
            return "waiting for the odometry to show the robot at rest"
        return None

    def command(self, now_s: float) -> Velocity:
        """What the wheels should do now. This also sets `reading` once an action is over."""
        if missing := self.missing(now_s):
            self.interrupt(f"no {missing}")
        if self._move and not self._has_arrived(self._move, now_s):
            velocity = self._move.command(now_s) if self._move else Velocity()
            if any(velocity):
                self._commanded_s, self.midway_s = now_s, (self._began_s + now_s) / 2
            return velocity
        # Odometry must reach the frame's stamp to show that the robot was still at rest then.
        if self._candidate and self._odometry and self._odometry.stamp_s >= self._candidate.stamp_s:
            self.refused = bool(self._move and self._move.was_refused)
            self.reading, self._candidate, self._move = self._candidate, None, None
            self._started_at = self._odometry.pose
        return Velocity()

    def _has_arrived(self, move: Move, now_s: float) -> bool:
        """Asked until the reading is taken, since a robot may coast past its target."""
        still_s = self._odometry_seen_s - max(self._rest_seen_s, self._started_s)
        if move.stopped_s is None and still_s < _STALLED_S:
            return False
        if move.on_target and still_s > 0:
            return True
        if move.stopped_s is None or min(still_s, now_s - move.stopped_s) >= _RESPONSE_S:
            # Stopping short at an obstacle is a true outcome of a drive.
            move.give_up_driving()
            if move.on_target:
                return False
            assert move.turn
            if move.turn.stopped_s is None or move.turn.attempts == _MOST_ATTEMPTS:
                self.interrupt("the turn did not reach its angle")
            else:
                self._started_s = now_s
                move.turn.attempt()
        return False

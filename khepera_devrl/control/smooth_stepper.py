"""Carries out actions without stopping between them."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.control.stepper import Reading, Stepper
from khepera_devrl.control.travel import Travel, falls_short, motion_of, slack, top_speeds
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Odometry, Velocity
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Action

_ODOMETRY_KEPT = 1000
_SHORTEST_S = 0.2
_FEWEST_READINGS = 4
# Nearer to its end than this, a correction would be a jerk.
_LAST_STRETCH_S = 0.1
LONGEST_COAST_S = 0.25


class _Glide(NamedTuple):
    """One action. It counts from the moment of the reading that it was chosen from."""

    motion: Floats
    origin: Floats
    end_s: float
    cruise: Floats
    """The turn and forward speeds that it ends with."""


class SmoothStepper(Stepper):
    """Steers so that the robot moves by exactly one action from each reading to the next.

    A reading arrives late, and the robot has moved on meanwhile. That motion counts toward the
    next action, which makes up for it. Odometry then shows whether the transition is true.
    """

    def __init__(self, settings: Settings, simulated_time: bool) -> None:
        super().__init__(settings, simulated_time)
        self.delay_s = self._delay_s = exposure_delay_s(settings, simulated_time)
        self._travel = Travel(settings.control.turn_scale, _ODOMETRY_KEPT)
        limits = settings.safety
        self._usual = top_speeds(settings)
        # A robot that only turns may have no range sensors to guard a correction of its drift.
        forward_m_s = limits.top_forward_m_s * settings.moves_straight
        self._fastest = np.array([limits.top_turn_rad_s, forward_m_s])
        self._glide: _Glide | None = None
        self._speeds, self._read_s = np.zeros(2), -math.inf
        self._sent: deque[tuple[float, Floats]] = deque(maxlen=100)
        self._stamps_s: deque[float] = deque(maxlen=9)

    def _exposure_s(self, stamp_s: float) -> float:
        return stamp_s - self._delay_s

    def start(self, action: Action, now_s: float) -> None:
        assert self.reading, "an action needs a reading to start from"
        motion, seen_s = motion_of(action), self._exposure_s(self.reading.stamp_s)
        origin, period_s = self._travel.at(seen_s), self._reading_period_s()
        to_go = np.abs(motion + origin - self._expected_travel(now_s))
        duration_s = self._effect_s(now_s) - seen_s + max(_SHORTEST_S, *to_go / self._usual)
        duration_s = max(_FEWEST_READINGS, math.ceil(duration_s / period_s - 0.01)) * period_s
        self._glide = _Glide(motion, origin, seen_s + duration_s, motion / duration_s)
        self.reading = self._candidate = self.broken = None
        self.refused, self.midway_s = False, now_s + (self._glide.end_s - self._robot_s(now_s)) / 2

    def interrupt(self, cause: str) -> None:
        super().interrupt(cause)
        self._glide, self._speeds = None, np.zeros(2)

    def on_odometry(self, odometry: Odometry, now_s: float) -> None:
        last = self._odometry
        super().on_odometry(odometry, now_s)
        if last and self._odometry is not last and odometry.stamp_s < last.stamp_s:
            self._travel = Travel(self._control.turn_scale, _ODOMETRY_KEPT)
            self._stamps_s.clear()
        if self._odometry is not last:
            self._travel.add(odometry)

    def command(self, now_s: float) -> Velocity:
        if missing := self.missing(now_s):
            self.interrupt(f"no {missing}")
        if self._glide and self.reading and now_s - self._read_s > LONGEST_COAST_S:
            self.interrupt("the next action was not chosen in time")
        if not (glide := self._glide):
            self._sent.append((now_s, np.zeros(2)))
            return super().command(now_s)
        assert self._odometry
        if self._candidate and self._odometry.stamp_s >= self._exposure_s(self._candidate.stamp_s):
            self._conclude(glide, self._candidate, now_s)
        left_s = glide.end_s - self._effect_s(now_s)
        if left_s > _LAST_STRETCH_S:
            to_go = glide.motion + glide.origin - self._expected_travel(now_s)
            self._speeds = np.clip(to_go / left_s, -self._fastest, self._fastest)
        elif left_s <= 0:
            self._speeds = glide.cruise
        self._sent.append((now_s, self._speeds))
        self._commanded_s, (turn_rad_s, forward_m_s) = now_s, self._speeds.tolist()
        return Velocity(forward_m_s, turn_rad_s / self._control.turn_scale)

    def _consider(self, reading: Reading) -> None:
        self._stamps_s.append(reading.stamp_s)
        if not self._glide:
            super()._consider(reading)
        elif self._exposure_s(reading.stamp_s) > self._glide.end_s - self._reading_period_s() / 2:
            self._candidate = self._candidate or reading

    def _watch_for_motion(self, odometry: Odometry, now_s: float) -> None:
        if self._glide:
            self._rest, self._rest_seen_s = None, now_s
        else:
            super()._watch_for_motion(odometry, now_s)

    def _conclude(self, glide: _Glide, reading: Reading, now_s: float) -> None:
        seen_s = self._exposure_s(reading.stamp_s)
        moved = self._travel.at(seen_s) - glide.origin
        self.reading, self._candidate, self._read_s = reading, None, now_s
        self.refused = bool(falls_short(glide.motion[1], moved[1]))
        is_off = np.abs(moved - glide.motion) > slack(glide.motion)
        if is_off[0] or (is_off[1] and not self.refused):
            self.broken = "the robot did not keep to the action"
        elif not reading.is_of_one_moment(self._delay_s):
            self.broken = "a sense's topic is too slow for control.smooth"

    def _reading_period_s(self) -> float:
        """Readings that were lost do not count."""
        gaps_s = np.diff(self._stamps_s)
        return max(self._tick_s / 2, float(np.median(gaps_s))) if len(gaps_s) else self._tick_s

    def _robot_s(self, now_s: float) -> float:
        """The present, on the clock of the stamps."""
        assert self._odometry
        return self._odometry.stamp_s + now_s - self._odometry_seen_s

    def _effect_s(self, now_s: float) -> float:
        """The stamp from which a command that is sent now moves the robot."""
        return self._robot_s(now_s) + self._lag_s

    def _expected_travel(self, now_s: float) -> Floats:
        """By then: what odometry shows, and what the commands on their way will add."""
        travel, until_s = self._travel.latest, now_s
        since_s = self._odometry_seen_s - self._lag_s
        for sent_s, speeds in reversed(self._sent):
            travel = travel + speeds * max(0.0, until_s - max(sent_s, since_s))
            if (until_s := sent_s) <= since_s:
                break
        return travel


def exposure_delay_s(settings: Settings, simulated_time: bool) -> float:
    """How long before its stamp a reading's picture was taken. A moving robot must know that."""
    if simulated_time or not settings.sensor.picture_levels:
        return 0.0
    if settings.camera.delay_s is None:
        raise UserError(
            "pictures from a moving robot need camera.delay_s: run calibrate, and give its file "
            "with --calibration"
        )
    return 0.0 if settings.robot.stamps_exposures else settings.camera.delay_s


def stepper_for(settings: Settings, simulated_time: bool) -> Stepper:
    return (SmoothStepper if settings.control.smooth else Stepper)(settings, simulated_time)

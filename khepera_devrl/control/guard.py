"""The stop rules: what a velocity command becomes before it reaches the wheels."""

import math

from khepera_devrl.control.stall import ROLLED_M, StallWatch
from khepera_devrl.robot import RobotState, Velocity, Wheels
from khepera_devrl.settings.robot import SafetySettings

_SILENT = "cmd_vel is silent"
_EDGE = "a table's edge is ahead: turn or back away"
_AHEAD = "an obstacle is ahead: turn or back away"
_BEHIND = "an obstacle is behind: turn or drive forward"
ROUTINE = (_SILENT, _EDGE, _AHEAD, _BEHIND)
"""Objections that are no fault of the robot."""

_AHEAD_IR = (2, 3, 4, 5)
_BEHIND_IR = (0, 7, 8)
_BLOCKED_S = 0.7
_BLOCKED_PAUSE_S = 1.0
_BATTERY_RECOVERY_VOLTS = 0.3


def limited(velocity: Velocity, safety: SafetySettings, axle_m: float, top_m_s: float) -> Wheels:
    """One factor scales both wheels, so the robot stays on the curve that was asked for."""
    largest = max(1.0, *map(abs, velocity))
    velocity = Velocity(*(part / largest for part in velocity))
    wheels = Wheels.of(velocity, axle_m)
    excess = max(
        1 / largest,
        abs(velocity.forward_m_s) / safety.top_forward_m_s,
        abs(velocity.turn_rad_s) / safety.top_turn_rad_s,
        max(map(abs, wheels)) / top_m_s,
    )
    return Wheels(wheels.left / excess, wheels.right / excess)


class Guard:
    """`now_s` is on the steady clock, or in a simulation on its own."""

    def __init__(self, safety: SafetySettings, axle_m: float) -> None:
        self._safety, self._axle_m = safety, axle_m
        self._wanted, self._wanted_s = Velocity(), -math.inf
        self._state: RobotState | None = None
        self._state_s = self._blocked_until_s = -math.inf
        self._low_battery = False
        self._stall_watch = StallWatch(_BLOCKED_S)
        self._driven = (False, False)
        self.objection: str | None = None
        """Why the wheels are not doing what was asked."""

    def want(self, velocity: Velocity, now_s: float) -> None:
        self._wanted, self._wanted_s = velocity, now_s

    def observe(self, state: RobotState, now_s: float) -> None:
        self._state, self._state_s = state, now_s
        if not math.isnan(state.battery_volts):
            margin = _BATTERY_RECOVERY_VOLTS if self._low_battery else 0.0
            self._low_battery = state.battery_volts < self._safety.low_battery_volts + margin
        if self._stall_watch.is_stalled(state.travel_m, self._driven, now_s):
            self._blocked_until_s = math.inf

    def wheels(self, now_s: float, top_m_s: float, lowest_m_s: float) -> Wheels:
        velocity, self.objection = self._allowed(now_s)
        wheels = limited(velocity, self._safety, self._axle_m, top_m_s)
        noticeable = max(lowest_m_s, 4 * ROLLED_M / _BLOCKED_S)
        self._driven = (abs(wheels.left) >= noticeable, abs(wheels.right) >= noticeable)
        return wheels

    def _allowed(self, now_s: float) -> tuple[Velocity, str | None]:
        stop, wanted, state = Velocity(), self._wanted, self._state
        silent = now_s - self._wanted_s > self._safety.command_timeout_s
        # A blocked wheel is tried again only after whoever drives has let go.
        if self._blocked_until_s == math.inf and (silent or wanted == stop):
            self._blocked_until_s = now_s + _BLOCKED_PAUSE_S
        if self._low_battery and state:
            return stop, f"the battery is low ({state.battery_volts:.2f} V): charge it"
        if now_s < self._blocked_until_s:
            return stop, "a wheel is blocked: free it and let go of cmd_vel"
        if wanted == stop or silent:
            return stop, None if wanted == stop else _SILENT
        if not all(map(math.isfinite, wanted)):
            return stop, "cmd_vel is NaN or infinite"
        if state is None or now_s - self._state_s > 2 * self._safety.command_timeout_s:
            return stop, "the robot's sensors are silent"
        guarded = self._safety.obstacle_m or self._safety.edge_level
        if wanted.forward_m_s and guarded and any(map(math.isnan, state.ir_m)):
            return Velocity(0.0, wanted.turn_rad_s), "the IR sensors are silent, so it only turns"
        if hazard := self._hazard(state, wanted.forward_m_s):
            return Velocity(0.0, wanted.turn_rad_s), hazard
        return wanted, None

    def _hazard(self, state: RobotState, forward_m_s: float) -> str | None:
        if forward_m_s > 0 and state.over_edge:
            return _EDGE
        if forward_m_s and state.ir_m and self._safety.obstacle_m:
            sensors, objection = (_AHEAD_IR, _AHEAD) if forward_m_s > 0 else (_BEHIND_IR, _BEHIND)
            if min(state.ir_m[i] for i in sensors) < self._safety.obstacle_m:
                return objection
        return None

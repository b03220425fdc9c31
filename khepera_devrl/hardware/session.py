"""Talking to a connected Khepera: the greeting, and which command goes out next."""

import math
import statistics
import time
from collections import deque
from contextlib import suppress
from typing import Any

from khepera_devrl.control.stall import StallWatch
from khepera_devrl.hardware import protocol
from khepera_devrl.hardware.encoders import CountersRestartedError, Encoders
from khepera_devrl.hardware.line import Line, LinkError, RebootError, open_port
from khepera_devrl.hardware.protocol import COUNTERS, PROXIMITY, STOP, VOLTAGE, Command, Units

_GREETING_S = 2.0
_DEAD_S = 1.0
_REPEAT_SPEEDS_S = 0.25
_ODOMETRY_LATE_S = 0.025
_POLL_LATE_S = 0.2
_STALE_IR_S = 1.0
# Shorter than the driver's patience, so that this notices before the driver stops the wheels.
_STALLED_S = 0.4
_PERIODS_S = {PROXIMITY: 0.033, VOLTAGE: 0.2, COUNTERS: 0.02}
_SONAR_PERIOD_S = 0.2


class Session:
    def __init__(self, port: str, sonar_mask: int, encoders: Encoders) -> None:
        self.line = Line(open_port(port))
        self._port, self._encoders = port, encoders
        try:
            self.firmware = self._greet(sonar_mask)
        except LinkError:
            self.line.close()
            raise
        self._units = Units.of_firmware(self.firmware[0])
        encoders.restart()
        self._sonars = {protocol.sonar(i): i for i in range(5) if sonar_mask >> i & 1}
        self._periods_s = _PERIODS_S | dict.fromkeys(self._sonars, _SONAR_PERIOD_S)
        now_s = time.monotonic()
        self._due_s = dict.fromkeys(self._periods_s, now_s)
        self.errands: deque[Command] = deque(maxlen=16)
        self.speeds: tuple[int, int] | None = (0, 0)
        """What the robot has confirmed, or None if that is not known."""
        self._speeds_sent_s = self._sensor_polled_s = now_s
        self._last = STOP
        self._stall_watch = StallWatch(_STALLED_S)
        self._stalled = False
        self._proximity: tuple[float, tuple[int, ...]] = (-math.inf, ())
        self._sonar_m = [math.nan] * 5
        self._volts: deque[float] = deque(maxlen=3)

    def _greet(self, sonar_mask: int) -> tuple[int, ...]:
        """The stop goes first: the robot may still be holding an old speed."""
        deadline_s = time.monotonic() + _GREETING_S
        while time.monotonic() < deadline_s:
            with suppress(RebootError):
                if self.line.ask(STOP) is None:
                    self.line.ask(protocol.MEASURED_SPEEDS)
                    continue
                # The firmware decides the units, and a reply has no checksum: ask twice.
                firmware = self.line.ask(protocol.FIRMWARE)
                if firmware and firmware == self.line.ask(protocol.FIRMWARE):
                    self.line.ask(protocol.BRAITENBERG_OFF)
                    self.line.ask(protocol.set_sonar_mask(sonar_mask))
                    if self.line.ask(protocol.INITIALISE_MOTORS) is not None:
                        return firmware
        raise LinkError(
            f"the robot on {self._port} is silent: switch it on, and check the cable and --port"
        )

    def serve(self, wanted: tuple[int, int]) -> dict[str, Any] | float:
        """At most one exchange. Returns a new state, or else how long there is nothing to do."""
        now_s = time.monotonic()
        if now_s - self.line.heard_s > _DEAD_S:
            raise LinkError(f"the robot on {self._port} fell silent")
        poll = min(self._due_s, key=self._due_s.__getitem__)
        late_s = now_s - self._due_s[poll]
        # Until a stop is confirmed, every other exchange is a stop.
        if wanted == (0, 0) != self.speeds and self._last != STOP:
            return self._send_speeds(wanted)
        # A start goes first too: then start and stop are equally late, and a short turn is true.
        if self.speeds == (0, 0) != wanted and not self._stalled:
            return self._send_speeds(wanted)
        if self._last != COUNTERS and now_s - self._due_s[COUNTERS] > _ODOMETRY_LATE_S:
            return self._poll(COUNTERS)
        # On a slow line, sensors and new speeds take turns in the gaps between odometry.
        if late_s > _POLL_LATE_S and self._speeds_sent_s > self._sensor_polled_s:
            return self._poll(poll)
        if self._stalled and self.speeds == (0, 0):
            self._stalled = self.line.ask(protocol.INITIALISE_MOTORS) is None
            self._last = protocol.INITIALISE_MOTORS
            self._encoders.restart()
            return 0.0
        if (
            wanted != self.speeds
            or now_s - self._speeds_sent_s > _REPEAT_SPEEDS_S + 8 * self.line.round_trip_s
        ):
            return self._send_speeds(wanted)
        if self.errands:
            self._last = self.errands[0]
            if self.line.ask(self._last) is not None:
                self.errands.popleft()
            return 0.0
        return self._poll(poll) if late_s >= 0 else -late_s

    def _send_speeds(self, speeds: tuple[int, int]) -> float:
        self._speeds_sent_s, self._last = time.monotonic(), protocol.set_speeds(*speeds)
        self._encoders.commanded(speeds, self._speeds_sent_s)
        self.speeds = None
        if self.line.ask(self._last) is not None:
            self.speeds = speeds
        return 0.0

    def _poll(self, command: Command) -> dict[str, Any] | float:
        asked_s, self._last = time.monotonic(), command
        self._due_s[command] = asked_s + self._periods_s[command]
        if command != COUNTERS:
            self._sensor_polled_s = asked_s
        reply = self.line.ask(command)
        if reply is None:
            return 0.0
        if command == COUNTERS:
            return self._state(reply, asked_s) or 0.0
        if command == PROXIMITY:
            self._proximity = (asked_s, reply)
        elif command == VOLTAGE:
            self._volts.append(protocol.volts(reply))
        else:
            self._sonar_m[self._sonars[command]] = protocol.sonar_range_m(reply)
        return 0.0

    def _state(self, counters: tuple[int, ...], asked_s: float) -> dict[str, Any] | None:
        now_s = time.monotonic()
        try:
            if not self._encoders.accept(counters, asked_s, now_s, self._units):
                return None
        except CountersRestartedError:
            raise RebootError("the robot's counters restarted") from None
        # A blocked wheel leaves its controller in an error state until it is initialised.
        driven = [abs(speed) >= protocol.LOWEST_SPEED for speed in self.speeds or (0, 0)]
        self._stalled |= self._stall_watch.is_stalled(self._encoders.travel_m, driven, now_s)
        seen_s, proximity = self._proximity
        return {
            "stamp_s": time.time() - (now_s - asked_s) / 2,
            "travel_m": self._encoders.travel_m,
            "proximity": proximity if now_s - seen_s < _STALE_IR_S else None,
            "sonar_m": self._sonar_m,
            "volts": statistics.median_high(self._volts) if self._volts else math.nan,
            "round_trip_s": self.line.round_trip_s,
        }

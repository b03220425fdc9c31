"""A physical Khepera III behind the robot interface, as a client of its link process."""

import json
import math
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from khepera_devrl.errors import UserError
from khepera_devrl.hardware import protocol
from khepera_devrl.hardware.link_process import waiting_messages
from khepera_devrl.robot import IR_MOUNTS, Robot, RobotState, Wheels
from khepera_devrl.settings import Settings

_CONNECT_S = 3.5
_BLUETOOTH_CONNECT_S = 12.0
_STATE_WAIT_S = 0.02
_RESTART_S = 0.5


class Khepera(Robot):
    def __init__(self, settings: Settings) -> None:
        self._settings, self.axle_m = settings, settings.robot.axle_m
        self.firmware = ""
        self.round_trip_s = math.nan
        self._speed_per_m_s = 0.0
        self._travel_m = self._offset_m = Wheels()
        self._start_link()
        try:
            self._receive(_BLUETOOTH_CONNECT_S if "rfcomm" in settings.robot.port else _CONNECT_S)
        finally:
            if not self.firmware:
                self._link.kill()
                self.close()
        if not self.firmware:
            raise UserError(
                self.trouble
                or f"the port {settings.robot.port} does not answer: check --port and the robot"
            )

    def _start_link(self) -> None:
        robot, quiet_s = self._settings.robot, self._settings.control.odometry_gap_s + 0.2
        options = {"port": robot.port, "sonar_mask": robot.sonar_mask, "quiet_s": quiet_s}
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._started_s = time.monotonic()
        with theirs:
            self._link = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "khepera_devrl.hardware.link_process",
                    str(theirs.fileno()),
                    json.dumps(options),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def set_wheel_speeds(self, speeds_m_s: Wheels) -> None:
        speeds = [round(speed * self._speed_per_m_s) for speed in speeds_m_s]
        self._send({"speeds": speeds, "sent_s": time.monotonic()})

    def set_led(self, led: int, lit: bool) -> None:
        self._send({"led": [led, lit]})

    def advance(self) -> RobotState | None:
        message = self._receive(_STATE_WAIT_S)
        if message is None:
            return None
        scale, proximity = self._settings.robot.wheel_scale, message["proximity"]
        pairs = zip(self._offset_m, message["travel_m"], strict=True)
        self._travel_m = Wheels(*(offset + scale * travel for offset, travel in pairs))
        self.trouble, self.round_trip_s = None, message["round_trip_s"]
        return RobotState(
            message["stamp_s"],
            self._travel_m,
            protocol.ir_ranges_m(proximity) if proximity else (math.nan,) * len(IR_MOUNTS),
            tuple(message["sonar_m"]),
            bool(proximity)
            and min(proximity[protocol.GROUND_IR]) < self._settings.safety.edge_level,
            message["volts"],
        )

    def close(self) -> None:
        """The link process sends the stop when it sees the socket close."""
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._link.wait(2)

    def _send(self, message: dict[str, Any]) -> None:
        # If this is lost, the link hears silence, which is safe.
        with suppress(OSError):
            self._socket.send(json.dumps(message).encode(), socket.MSG_DONTWAIT)

    def _receive(self, timeout_s: float) -> dict[str, Any] | None:
        """The newest state among the messages that have come."""
        state = None
        for message in waiting_messages(self._socket, timeout_s):
            if message is None:
                self._replace_link()
                return None
            if "trouble" in message:
                self.trouble, state = message["trouble"], None
            elif "firmware" in message:
                self._adopt(*message["firmware"])
            else:
                state = message
        return state

    def _adopt(self, version: int, revision: int) -> None:
        self.firmware = f"{version}.{revision}"
        units = protocol.Units.of_firmware(version)
        self._speed_per_m_s = units.speed_per_m_s / self._settings.robot.wheel_scale
        self.top_speed_m_s = protocol.TOP_SPEED / self._speed_per_m_s
        self.lowest_speed_m_s = protocol.LOWEST_SPEED / self._speed_per_m_s

    def _replace_link(self) -> None:
        """The link process has ended. A new one begins by stopping the robot."""
        if not self.firmware or time.monotonic() - self._started_s < _RESTART_S:
            time.sleep(_STATE_WAIT_S)
            return
        self.trouble = self.trouble or "the link process ended; reconnecting"
        self.close()
        self._offset_m = self._travel_m
        self._start_link()

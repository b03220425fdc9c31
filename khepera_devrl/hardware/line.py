"""One command and its reply at a time over a serial port, never paired wrongly."""

import errno
import time
from collections import deque

import serial

from khepera_devrl.errors import UserError
from khepera_devrl.hardware import protocol
from khepera_devrl.hardware.protocol import Command

_TIMEOUT_S = (0.04, 0.4)
_FIRST_ROUND_TRIP_S = 0.1
_MARKERS = (protocol.FIRMWARE, protocol.MEASURED_SPEEDS)
_MOST_UNANSWERED = 256


class LinkError(UserError):
    """The robot cannot be reached."""


class RebootError(LinkError):
    """The robot printed its power-on banner."""


def open_port(name: str) -> serial.Serial:
    try:
        return serial.serial_for_url(
            name, protocol.BAUD, timeout=0.005, write_timeout=0.2, exclusive=True
        )
    except (OSError, ValueError) as error:
        cause, fix = {
            errno.ENOENT: ("does not exist", "plug the cable in or bind rfcomm, and check --port"),
            errno.EACCES: (
                "may not be opened",
                "run 'sudo usermod -aG dialout $USER' and log in again",
            ),
            **dict.fromkeys(
                (errno.EBUSY, errno.EAGAIN), ("is busy", "end the program that holds it")
            ),
        }.get(
            getattr(error, "errno", None) or 0,
            (f"cannot be opened ({error})", "check --port and the robot"),
        )
        raise LinkError(f"the port {name} {cause}: {fix}") from None


class Line:
    """The robot answers in order, so a reply settles every command that was sent before its own.

    A query is held back while an older one with its letter is unsettled; the reply to any other
    command resynchronises the line.
    """

    def __init__(self, port: serial.Serial) -> None:
        self._port = port
        self._rest = b""
        self._unsettled: deque[Command] = deque(maxlen=_MOST_UNANSWERED)
        self.round_trip_s = _FIRST_ROUND_TRIP_S
        self.heard_s = time.monotonic()
        """When the last good reply came."""
        self.failures = 0

    def close(self) -> None:
        self._port.close()

    def ask(self, command: Command) -> tuple[int, ...] | None:
        """The reply's numbers, or None. It takes one exchange, so a stop never waits long."""
        try:
            while self._port.in_waiting:
                self._settle()
            letters = [older.letter for older in self._unsettled]
            if command.limits and command.letter in letters:
                self._exchange(min(_MARKERS, key=lambda marker: letters.count(marker.letter)))
                return None
            return self._exchange(command)
        except OSError as error:
            raise LinkError(
                f"the port {self._port.port} failed ({error}): check the cable or Bluetooth, and "
                "that no other program holds it"
            ) from None

    def _exchange(self, command: Command) -> tuple[int, ...] | None:
        self._unsettled.append(command)
        self._port.write(command.line)
        sent_s = time.monotonic()
        timeout_s = min(_TIMEOUT_S[0] + 2 * self.round_trip_s, _TIMEOUT_S[1])
        while True:
            # Time is checked before reading, so a pause of this process is no fault of the line.
            overdue = time.monotonic() - sent_s > timeout_s
            reply = self._settle()
            if not self._unsettled:
                self.round_trip_s += (time.monotonic() - sent_s - self.round_trip_s) / 4
                return reply
            if overdue:
                self.round_trip_s = min(1.3 * self.round_trip_s + 0.002, _TIMEOUT_S[1])
                self.failures += 1
                return None

    def _settle(self) -> tuple[int, ...] | None:
        """Read what has come, and return the last good reply in it."""
        received = self._rest + self._port.read(max(1, self._port.in_waiting))
        lines, self._rest = protocol.split_lines(received)
        if protocol.is_login_prompt(received):
            raise LinkError(
                f"the port {self._port.port} shows a KoreBot login prompt: disable its getty and "
                "run kh3server on the KoreBot"
            )
        last = None
        for line in lines:
            if protocol.is_banner(line):
                self._unsettled.clear()
                raise RebootError("the robot rebooted")
            for position, command in enumerate(self._unsettled):
                if (reply := protocol.parse_reply(command, line)) is not None:
                    for _ in range(position + 1):
                        self._unsettled.popleft()
                    last, self.heard_s = reply, time.monotonic()
                    break
        return last

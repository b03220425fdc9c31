"""The process that owns the port. The robot has no watchdog, so this is its watchdog.

It runs in a session of its own and stops the wheels when its client dies or falls silent.
"""

import json
import math
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from khepera_devrl.hardware import protocol
from khepera_devrl.hardware.encoders import Encoders
from khepera_devrl.hardware.line import LinkError
from khepera_devrl.hardware.session import Session

_MESSAGE_BYTES = 4096
_CLIENT_SILENCE_S = 0.25
_RECONNECT_S = 0.1
_LAST_STOP_S = 30.0


def waiting_messages(peer: socket.socket, timeout_s: float) -> Iterator[dict[str, Any] | None]:
    """Waits only for the first. None means that the peer is gone."""
    while select.select([peer], [], [], timeout_s)[0]:
        timeout_s, data = 0.0, b""
        with suppress(OSError):
            data = peer.recv(_MESSAGE_BYTES)
        yield json.loads(data) if data else None


class Link:
    def __init__(self, client: socket.socket, port: str, sonar_mask: int, quiet_s: float) -> None:
        self._client, self._port, self._sonar_mask, self._quiet_s = (
            client,
            port,
            sonar_mask,
            quiet_s,
        )
        self._encoders = Encoders()
        self._session: Session | None = None
        self._wanted, self._wanted_s = (0, 0), -math.inf
        self._quiet_until_s = -math.inf
        self._give_up_s = math.inf
        self._maybe_moving = False

    def leave(self, *_: object) -> None:
        self._give_up_s = min(self._give_up_s, time.monotonic() + _LAST_STOP_S)

    def run(self) -> None:
        try:
            self._connect()
        except LinkError as error:
            self._tell({"trouble": str(error)})
            return
        idle_s = 0.0
        # With the client gone, it stays only as long as a stop has not been confirmed.
        while self._give_up_s == math.inf or (
            self._maybe_moving and time.monotonic() < self._give_up_s
        ):
            self._listen(idle_s)
            try:
                idle_s = self._serve(self._session or self._connect())
            except LinkError as error:
                self._tell({"trouble": f"{error}; reconnecting"})
                # A gap in odometry is how the learner knows that its transition is broken.
                self._quiet_until_s = time.monotonic() + self._quiet_s
                self._disconnect()
                idle_s = _RECONNECT_S

    def stop_and_close(self) -> None:
        if self._session and self._maybe_moving:
            with suppress(LinkError):
                self._session.line.ask(protocol.STOP)
        self._disconnect()

    def _connect(self) -> Session:
        self._session = Session(self._port, self._sonar_mask, self._encoders, self._speeds)
        self._wanted_s = -math.inf
        self._tell({"firmware": self._session.firmware})
        return self._session

    def _disconnect(self) -> None:
        if self._session:
            with suppress(OSError):
                self._session.line.close()
        self._session = None

    def _speeds(self) -> tuple[int, int]:
        self._listen(0.0)
        now_s = time.monotonic()
        obeys = now_s - self._wanted_s < _CLIENT_SILENCE_S and now_s > self._quiet_until_s
        wanted = self._wanted if obeys and self._give_up_s == math.inf else (0, 0)
        self._maybe_moving |= any(wanted)
        return wanted

    def _serve(self, session: Session) -> float:
        outcome = session.serve()
        self._maybe_moving = session.speeds != (0, 0)
        if isinstance(outcome, float):
            return outcome
        if time.monotonic() > self._quiet_until_s:
            self._tell(outcome)
        return 0.0

    def _listen(self, timeout_s: float) -> None:
        if self._give_up_s < math.inf:
            time.sleep(timeout_s)
            return
        for message in waiting_messages(self._client, timeout_s):
            if message is None:
                self.leave()
                return
            if "speeds" in message:
                self._wanted, self._wanted_s = tuple(message["speeds"]), message["sent_s"]
            elif self._session:
                self._session.errands.append(protocol.set_led(*message["led"]))

    def _tell(self, message: dict[str, Any]) -> None:
        """Never waits: a client that does not read must not hold up the stop."""
        with suppress(OSError):
            self._client.send(json.dumps(message).encode(), socket.MSG_DONTWAIT)


def main() -> None:
    link = Link(socket.socket(fileno=int(sys.argv[1])), **json.loads(sys.argv[2]))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, link.leave)
    try:
        link.run()
    finally:
        link.stop_and_close()


if __name__ == "__main__":
    main()

"""A person's hand on the robot, and the loop that watches what it does."""

import os
import re
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from khepera_devrl.arrays import Floats
from khepera_devrl.control.smooth_stepper import exposure_delay_s
from khepera_devrl.control.travel import top_speeds
from khepera_devrl.development.teaching.cutter import Cutter
from khepera_devrl.processes.interruption import Stopped
from khepera_devrl.robot import Velocity
from khepera_devrl.robots.driven_world import DrivenWorld
from khepera_devrl.transitions import Transition

Hand = Callable[[], bool]
"""Passes the person's latest wish to the driver. It returns False once they have finished."""

KEYS_HELP = "drive with the arrow keys or W, A, S and D; Q and E drive arcs; Enter finishes"
_FORWARD_AND_TURN = {
    **dict.fromkeys((b"w", b"\x1b[a", b"\x1boa"), (1, 0)),
    **dict.fromkeys((b"s", b"\x1b[b", b"\x1bob"), (-1, 0)),
    **dict.fromkeys((b"d", b"\x1b[c", b"\x1boc"), (0, -1)),
    **dict.fromkeys((b"a", b"\x1b[d", b"\x1bod"), (0, 1)),
    b"q": (1, 0.4),
    b"e": (1, -0.4),
}
_TURN_SHARE = 0.5
_SHOW_EVERY_S = 0.1


@contextmanager
def keyboard(world: DrivenWorld) -> Iterator[Hand]:
    """The terminal's keys. Any other key stops the robot, and so does letting go."""
    driver, safety, terminal = world.driver, world.settings.safety, sys.stdin.fileno()
    turn_rad_s, forward_m_s = top_speeds(world.settings).tolist()
    held = b""

    def steer() -> bool:
        nonlocal held
        if not select.select([terminal], [], [], 0)[0]:
            driver.follow(driver.remote)
            return True
        keys = re.findall(rb"\x1b[\[o].|.", os.read(terminal, 1024).lower(), re.DOTALL)
        if not keys or b"\n" in keys:
            return False
        # A held key is silent for a while, and only then begins to repeat.
        repeats = keys[-1] == held and any(driver.remote.command(driver.now_s()))
        driver.remote.timeout_s = safety.command_timeout_s if repeats else safety.key_timeout_s
        forward, turn = _FORWARD_AND_TURN.get(held := keys[-1], (0, 0))
        driver.command(Velocity(forward * forward_m_s, turn * _TURN_SHARE * turn_rad_s))
        return True

    usual = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal)
        yield steer
    finally:
        with suppress(termios.error):  # The terminal was closed.
            termios.tcsetattr(terminal, termios.TCSAFLUSH, usual)


def watch(
    world: DrivenWorld,
    hand: Hand,
    seconds: float,
    show: Callable[[float, Floats | None], None],
    hurry: bool = False,
) -> Iterator[list[Transition]]:
    """Yields the transitions in a person's driving, as they become complete.

    `show` gets the seconds so far and the latest reading. A simulation keeps to real time,
    unless it may `hurry`.
    """
    driver, cutter = world.driver, Cutter(world.settings)
    delay_s = exposure_delay_s(world.settings, not world.real_time)
    started_s, began_s = time.monotonic(), driver.now_s()
    shown_s, latest = -_SHOW_EVERY_S, None
    with suppress(Stopped):
        while (elapsed_s := driver.now_s() - began_s) < seconds and hand():
            if not (world.real_time or hurry):
                time.sleep(max(0.0, started_s + elapsed_s - time.monotonic()))
            odometry, reading = world.next_reading(delay_s)
            if reading and reading.is_of_one_moment(delay_s):
                cutter.add_reading(reading.stamp_s - delay_s, latest := reading.levels)
            if odometry and (done := cutter.add_odometry(odometry)):
                yield done
            if elapsed_s - shown_s >= _SHOW_EVERY_S:
                show(shown_s := elapsed_s, latest)
    world.halt()
    yield cutter.finish()

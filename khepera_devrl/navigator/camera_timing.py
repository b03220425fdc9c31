"""Measures the delay of a camera that was never calibrated, before the navigator trusts it."""

import math
import time
from collections.abc import Callable
from threading import Event

from khepera_devrl.errors import UserError
from khepera_devrl.processes.interruption import Stopped
from khepera_devrl.robot import Camera
from khepera_devrl.robots.calibration import delay_without_a_panel, uncalibrated
from khepera_devrl.robots.driven_world import DrivenWorld
from khepera_devrl.robots.driver import Driver
from khepera_devrl.settings import Settings

_TRIES = 3
_TRY_S = 10.0
_OTHER_VIEW_RAD = math.radians(120)


class _Deadline(Event):
    """Is set once `stop` is, or the time is up."""

    def __init__(self, stop: Event, seconds: float) -> None:
        super().__init__()
        self._stop, self._end_s = stop, time.monotonic() + seconds

    def is_set(self) -> bool:
        return self._stop.is_set() or time.monotonic() > self._end_s


def time_camera(
    driver: Driver, camera: Camera, settings: Settings, stop: Event, say: Callable[[str], None]
) -> float:
    """Seconds from exposure to arrival. The robot only turns, and looks elsewhere if it must."""
    say("turning a little to time the camera, since camera.delay_s is not set")
    deadline = _Deadline(stop, settings.navigator.patience_s + _TRIES * _TRY_S)
    cause = "the robot or its camera fell silent"
    with DrivenWorld(driver.robot, camera, uncalibrated(settings), deadline, say) as world:
        world.driver = driver  # Its odometry must count these turns too.
        for number in range(_TRIES):
            try:
                world.turn(_OTHER_VIEW_RAD * bool(number))
                delay_s = round(delay_without_a_panel(world), 3)
            except UserError as error:
                cause = str(error)
            except Stopped:
                if stop.is_set():
                    raise
                break
            else:
                say(f"camera.delay_s is {delay_s}")
                return delay_s
    raise UserError(f"{cause}; or set camera.delay_s, the time from exposure to arrival")

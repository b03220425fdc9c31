"""Opens the robot that the settings name."""

from khepera_devrl.errors import UserError
from khepera_devrl.robot import Robot
from khepera_devrl.settings import Settings


def open_robot(settings: Settings) -> Robot:
    """A simulated robot is its own camera."""
    if settings.robot.kind == "sim":
        from khepera_devrl.sim.arena import Arena

        return Arena(settings, settings.seed)
    raise UserError("a robot on ROS topics has its own driver")


def check_devices(settings: Settings) -> None:
    pass

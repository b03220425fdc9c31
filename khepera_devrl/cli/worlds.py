"""Opens the world that a command acts in, and runs an agent there with progress."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from khepera_devrl.cli.common import progress, say
from khepera_devrl.development.agents import Agent
from khepera_devrl.development.fast_world import FastWorld
from khepera_devrl.development.loop import run_agent
from khepera_devrl.errors import UserError
from khepera_devrl.robots.kinds import camera_of, open_robot
from khepera_devrl.robots.world import World
from khepera_devrl.settings import Settings
from khepera_devrl.settings.robot import SIMULATED_ROBOTS

if TYPE_CHECKING:
    from khepera_devrl.robots.driven_world import DrivenWorld


@contextmanager
def open_world(settings: Settings, stop: Event, first_step: int = 0) -> Iterator[World]:
    """The built-in robot takes the fast loop, with no wheels or pictures."""
    if settings.robot.kind == "sim":
        yield FastWorld(settings, first_step)
    else:
        with open_driven_world(settings, stop) as world:
            yield world


@contextmanager
def open_driven_world(settings: Settings, stop: Event) -> Iterator["DrivenWorld"]:
    from khepera_devrl.robots.driven_world import DrivenWorld  # The fast loop needs no OpenCV.

    kind, sensor = settings.robot.kind, settings.sensor
    if (sensor.topics and kind in SIMULATED_ROBOTS) or (
        kind == "khepera" and (sensor.topics or sensor.reads_scan)
    ):
        raise UserError("a sense on a topic needs the ROS graph: use up")
    with (
        open_robot(settings) as robot,
        camera_of(robot, settings) if settings.sensor.picture_levels else nullcontext() as camera,
        DrivenWorld(robot, camera, settings, stop, say) as world,
    ):
        yield world


def run_with_progress(
    world: World, agent: Agent, settings: Settings, file: Path, stop: Event
) -> None:
    with progress() as show:

        def show_agent(agent: Agent) -> None:
            for line in agent.news():
                say(line)
            show(agent.steps, agent.total_steps or 0, agent.status())

        run_agent(world, agent, settings, file, stop, show_agent)

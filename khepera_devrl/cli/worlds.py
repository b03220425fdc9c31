"""Opens the world that a command acts in, and runs an agent there with progress."""

from pathlib import Path
from threading import Event

from khepera_devrl.cli.common import progress
from khepera_devrl.experiments.agents import Agent
from khepera_devrl.experiments.loop import keeper, run_loop
from khepera_devrl.experiments.world import FastWorld, World
from khepera_devrl.settings import Settings


def open_world(settings: Settings, stop: Event, first_step: int = 0) -> World:
    return FastWorld(settings, first_step)


def run_agent(world: World, agent: Agent, settings: Settings, file: Path, stop: Event) -> None:
    with agent, keeper(file, settings) as keep, progress() as show:
        run_loop(world, agent, keep, stop, lambda a: show(a.steps, a.total_steps or 0, a.status()))

"""The loop without ROS: an agent acts in a world, and every transition is kept."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

from khepera_devrl.development.agents import Agent
from khepera_devrl.development.recordings.appending import keeper
from khepera_devrl.processes.interruption import Stopped
from khepera_devrl.robots.world import World
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Transition

_KEEP_EVERY_S = 0.2

Keep = Callable[[Sequence[Transition]], None]


def run_agent(
    world: World,
    agent: Agent,
    settings: Settings,
    file: Path,
    stop: Event,
    show: Callable[[Agent], None] = lambda _: None,
) -> None:
    """Runs an agent to its end or to a stop, adds its transitions to `file`, and closes both."""
    # The world closes first, so that the wheels stop before anything slow is saved.
    with agent, keeper(file, settings) as keep, world:
        run_loop(world, agent, keep, stop, show)


def take_move(world: World, agent: Agent) -> list[Transition]:
    """One action or one move of a reset. Returns the transitions that it completed."""
    return agent.experience(world.act(agent.choose(world.read())))


def run_loop(
    world: World, agent: Agent, keep: Keep, stop: Event, show: Callable[[Agent], None]
) -> None:
    """Progress is shown only for what has been kept."""
    unkept: list[Transition] = []
    kept_s = time.monotonic()
    try:
        with suppress(Stopped):
            while not agent.done and not stop.is_set():
                unkept += take_move(world, agent)
                if time.monotonic() - kept_s > _KEEP_EVERY_S:
                    batch, unkept, kept_s = unkept, [], time.monotonic()
                    keep(batch)
                    agent.on_all_stored()
                    show(agent)
    finally:
        keep(unkept + agent.finish())
    show(agent)

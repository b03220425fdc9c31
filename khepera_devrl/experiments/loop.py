"""The loop without ROS: an agent acts in a world, and every transition is kept."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event

from khepera_devrl.experiments.agents import Agent
from khepera_devrl.experiments.interruption import Stopped
from khepera_devrl.experiments.training import open_store
from khepera_devrl.experiments.world import World
from khepera_devrl.settings import Settings
from khepera_devrl.storage import csv_file
from khepera_devrl.storage.recordings import is_csv
from khepera_devrl.transitions import Transition

_KEEP_EVERY_S = 0.2

Keep = Callable[[Sequence[Transition]], None]


def run_loop(
    world: World, agent: Agent, keep: Keep, stop: Event, show: Callable[[Agent], None]
) -> None:
    """Progress is shown only for what has been kept."""
    unkept: list[Transition] = []
    kept_s = time.monotonic()
    steps = world.steps(agent.act)
    try:
        with suppress(Stopped):
            while not agent.done and not stop.is_set():
                unkept.append(agent.experience(*next(steps)))
                if time.monotonic() - kept_s > _KEEP_EVERY_S:
                    batch, unkept, kept_s = unkept, [], time.monotonic()
                    keep(batch)
                    agent.on_all_stored()
                    show(agent)
    finally:
        keep(unkept)
    show(agent)


@contextmanager
def keeper(path: Path, settings: Settings) -> Iterator[Keep]:
    """Appends to a store, or to a CSV file if that is what the name ends in."""
    if is_csv(path):
        with path.open("a", encoding="utf-8", newline="") as file:

            def keep_as_csv(rows: Sequence[Transition]) -> None:
                csv_file.write_rows(file, settings.layout, rows)
                file.flush()

            yield keep_as_csv
    else:
        run_id = uuid.uuid4().hex
        with open_store(path, settings) as store:
            yield lambda rows: store.append(run_id, store.last_sequence(run_id) + 1, rows)

"""record, and the data commands."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from khepera_devrl.cli import common

Recording = Annotated[Path, Argument(help="A store, CSV file, bag or run.")]


def record(
    out: Annotated[Path, Option(help="A new .db store or .csv file.")],
    robot: common.Robot = None,
    steps: Annotated[int, Option(min=1, help="How many transitions the file should hold.")] = 2000,
    resume: common.Resume = False,
    port: common.Port = None,
    camera: common.Camera = None,
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Record transitions of random actions."""
    from khepera_devrl.cli.worlds import open_world, run_with_progress
    from khepera_devrl.development.agents import RandomAgent
    from khepera_devrl.development.recordings import record_file
    from khepera_devrl.development.request import Request
    from khepera_devrl.processes.interruption import stop_requests

    request = Request(config or [], assignments or [], robot, port, camera, seed=seed)
    locked = (record_file.resumed if resume else record_file.started)(out, request)
    with stop_requests() as stop, locked as (settings, held), ExitStack() as opened:
        try:
            agent = RandomAgent(settings, held, steps)
            world = opened.enter_context(open_world(settings, stop, held))
        except BaseException:
            if not resume:
                record_file.remove_unused(out)
            raise
        run_with_progress(world, agent, settings, out, stop)
    is_rewarded = agent.tally.total or (held and not agent.tally.missing_reward())
    result = {
        "file": str(out),
        "transitions": agent.steps,
        "robot": settings.robot.kind,
        "mean_reward": round(agent.tally.mean, 4) if agent.tally.steps else None,
        "warnings": [] if is_rewarded else agent.tally.warnings(settings.tasks[0]),
    }
    common.show(result, as_json, not agent.done)


def info(
    file: Recording,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Say what a recording covers, and whether it can teach."""
    from khepera_devrl.development.datasets import describe, read_recording
    from khepera_devrl.development.request import Request

    settings = Request(config or [], assignments or []).settings()
    recording = read_recording(file, settings)
    # A CSV file cannot name an action that was never tried, but the settings can.
    actions = list(recording.about.get("moves") or settings.actions)
    is_ours = set(recording.layout.actions) <= set(actions)
    common.show(describe(recording, actions if is_ours else ()), as_json)


def convert(
    file: Recording,
    out: Annotated[Path, Argument(help="A new .db store or .csv file.")],
    sample: Annotated[
        int | None, Option(min=1, help="Keep only this many, drawn at random.")
    ] = None,
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Write a recording as a store or as CSV."""
    import numpy as np

    from khepera_devrl.development.datasets import read_recording
    from khepera_devrl.development.recordings.formats import claim_recording, write_recording
    from khepera_devrl.development.request import Request

    settings = Request(config or [], assignments or [], seed=seed).settings()
    claim_recording(out)
    recording = read_recording(file, settings)
    if sample:
        recording = recording.sample(sample, np.random.default_rng(settings.seed))
    write_recording(out, recording)
    result = {"file": str(out), "transitions": len(recording.transitions)}
    common.show(result | {"warnings": list(recording.warnings)}, as_json)

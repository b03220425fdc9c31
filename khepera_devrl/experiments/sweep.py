"""Variants of a setting, each over several seeds in the fast simulator."""

import multiprocessing
import signal
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from threading import Event
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from khepera_devrl.development.goal import goals_of
from khepera_devrl.errors import UserError
from khepera_devrl.experiments.agents import LearningAgent
from khepera_devrl.experiments.loop import keeper, run_loop
from khepera_devrl.experiments.training import Training
from khepera_devrl.experiments.world import FastWorld
from khepera_devrl.settings import Settings, loading, settings_from
from khepera_devrl.settings.section import Section
from khepera_devrl.storage.run_folder import RunFolder

FolderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,59}$")]


class Sweep(Section):
    settings: dict[str, Any] = Field(default={})
    """What all variants share."""
    variants: dict[FolderName, dict[str, Any]] = Field(min_length=1, max_length=1000)
    """Each variant's own settings."""
    seeds: int = Field(default=20, ge=1, le=1000)
    """Each variant runs with the seeds from 0 to one less than this."""


def plan_sweep(file: Path, out: Path) -> dict[str, dict[Path, Settings]]:
    """Per variant, each run's folder and settings. All is checked before anything runs."""
    sweep = loading.validate(Sweep, dict(loading.read_file(file)))
    plan = {}
    for name, own in sweep.variants.items():
        try:
            settings = settings_from([*sweep.settings.items(), *own.items()])
            goals_of(settings)
            if "seed" in sweep.settings | own:
                raise UserError("a sweep sets the seed itself: give the number of 'seeds'")
            if settings.robot.kind != "sim":
                raise UserError("a sweep runs only on the robot sim")
        except UserError as error:
            raise UserError(f"variant {name}: {error}") from None
        plan[name] = {
            out / name / f"seed_{seed}": settings.model_copy(update={"seed": seed})
            for seed in range(sweep.seeds)
        }
    return plan


def _complete_run(out: Path, settings: Settings) -> None:
    started = RunFolder(out).checkpoint_file.exists()
    training = Training.resume(out, settings) if started else Training.start(settings, out)
    with LearningAgent(training) as agent, keeper(training.run.store_file, settings) as keep:
        run_loop(FastWorld(settings, agent.steps), agent, keep, Event(), lambda _: None)


def run_sweep(runs: dict[Path, Settings], workers: int) -> Generator[int, None, None]:
    """Yields how many runs are complete. When it is closed, those under way still finish."""
    context, ignore_ctrl_c = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    pool = ProcessPoolExecutor(workers, context, signal.signal, ignore_ctrl_c)
    try:
        jobs = [pool.submit(_complete_run, *run) for run in runs.items()]
        for done, job in enumerate(as_completed(jobs), start=1):
            job.result()
            yield done
    except BrokenProcessPool:
        raise UserError("a worker process was killed: --resume goes on") from None
    finally:
        pool.shutdown(cancel_futures=True)

"""Tasks of one's own: the gallery, a person's rewards and driving, and the time to choose.

Run `python benchmarks/tasks.py [NAME ...]`. Seeds are from 1000 up; tuning used those below 100.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import pairwise
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np

from common import durations, interval, latency, run

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from khepera_devrl import Learner
from khepera_devrl.cli.worlds import open_driven_world
from khepera_devrl.development.agents import GreedyAgent, agent_for
from khepera_devrl.development.loop import run_agent
from khepera_devrl.development.training import Training
from khepera_devrl.development.trials import score_by_turning
from khepera_devrl.robots.khepera.emulator import Emulator
from khepera_devrl.settings import Settings
from support.gallery import (
    NAMES,
    Bare,
    gallery,
    gallery_score,
    random_policies,
    scripted,
    standing_score,
)
from support.learning import live, new_learner
from support.teacher import driven_score, taught_score

SEEDS = range(1000, 1020)
TRIALS = 3


def _learned_scores(job: tuple[str, int]) -> tuple[float, float]:
    name, seed = job
    settings = gallery(name, seed=seed)
    learner = live(new_learner(settings), settings.steps)
    policies = [learner.policies[task.name] for task in settings.performed]
    bare = list(map(Bare, policies))
    return gallery_score(policies, settings, seed), gallery_score(bare, settings, seed)


def fast_loop() -> None:
    for name in NAMES:
        settings = gallery(name)
        with Pool(2) as pool:
            scores = np.array(pool.map(_learned_scores, [(name, seed) for seed in SEEDS], 1))
        best = np.mean([gallery_score(scripted(name, settings), settings, s) for s in SEEDS[:5]])
        at_random = gallery_score(random_policies(settings), settings)
        shares, bare = scores.T / best
        print(
            f"{name}: scripted {best:.3f}, random {at_random:.3f}, "
            f"still {standing_score(name):.3f}; "
            f"learned {interval(shares)} of scripted, lowest {shares.min():.2f}, "
            f"{(shares >= 0.9).sum()} of {len(SEEDS)} at 0.9; by policy.act alone "
            f"{(bare >= 0.9).sum()}",
            flush=True,
        )


def _on_robot(
    name: str, settings: Settings, robot_of: Callable[[Settings], AbstractContextManager[Settings]]
) -> None:
    """Learns, and then scores the learned and the scripted policy, each from a new start."""
    with TemporaryDirectory() as folder, robot_of(settings) as own:
        started_s, training = time.monotonic(), Training.start(own, Path(folder, "run"))
        with open_driven_world(own, Event()) as world:
            run_agent(world, agent_for(training, world), own, training.run.store_file, Event())
    print(f"seed {settings.seed}: {own.steps} transitions in {time.monotonic() - started_s:.0f} s")
    for label, policies in (("learned", [training.learner.policy]), ("scripted", None)):
        with robot_of(settings) as own, open_driven_world(own, Event()) as world:
            agent = GreedyAgent(policies or scripted(name, own), own, own.performed, None)
            score = score_by_turning(world, agent, TRIALS, lambda *_: None)
            touches = getattr(world.driver.robot, "touches", None)
        print(
            f"seed {settings.seed}: {label} {score}, touches {touches and touches.count}",
            flush=True,
        )


def emulator_docking(seed: int = 1000) -> None:
    """In real time, through the serial port and the camera's stream. It takes half an hour."""

    @contextmanager
    def emulated(settings: Settings) -> Iterator[Settings]:
        with Emulator(settings) as emulator:
            devices = {"robot.port": str(emulator.port), "camera.source": emulator.camera}
            yield settings.updated({"robot.kind": "khepera", "camera.delay_s": 0.02, **devices})

    _on_robot("dock", gallery("dock", seed=seed), emulated)


def gazebo_wandering(seed: int = 1000) -> None:
    settings = gallery("wander", seed=seed).updated({"robot.kind": "gazebo", "arena.gazebo_fps": 5})
    _on_robot("wander", settings, nullcontext)


def late_rewards() -> None:
    for scolds in (False, True):
        with Pool(2) as pool:
            scores = np.array(pool.starmap(taught_score, [(s, 300, scolds) for s in SEEDS]))
        reached = f"{(scores >= 0.7).sum()} of {len(SEEDS)} at 0.70"
        print(f"scolds {scolds}: {interval(scores)}, lowest {scores.min():.3f}, {reached}")


def clumsy_driving() -> None:
    with Pool(2) as pool:
        scores, counts = np.array(pool.map(driven_score, SEEDS)).T
    reached = f"{(scores >= 0.7).sum()} of {len(SEEDS)} at 0.70"
    print(
        f"{interval(scores)}, lowest {scores.min():.3f}, {reached}; {counts.mean():.0f} transitions"
    )


def choosing() -> None:
    """With 32 inputs and a map of full size."""
    rng, learner = np.random.default_rng(0), Learner(32, 5, seed=0)
    readings = rng.normal(size=(1201, 32)).cumsum(axis=0)
    for before, after in pairwise(readings):
        learner.observe(before, learner.act(before), after[0], after)
    policy = learner.fit()
    print(f"{policy.prototypes.shape[:2]} neurons")
    print("policy.act:", latency(durations(lambda: policy.act(readings[5]), 20_000)))
    print("Learner.act:", latency(durations(lambda: learner.act(readings[5]), 20_000)))


if __name__ == "__main__":
    run(fast_loop, late_rewards, clumsy_driving, choosing, gazebo_wandering, emulator_docking)

"""How much experience the learner needs: python benchmarks/learning.py [NAME...]

All in the fast simulator, on seeds and task draws from 1000 up, which no default was tuned on.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from common import interval, run
from khepera_devrl.development.learner import MapLearner
from khepera_devrl.development.scoring import score, scripted_score, spread_headings
from khepera_devrl.development.turntable import Turntable
from khepera_devrl.settings import Settings, load_settings

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.family import draw_task
from support.learning import Pupil, live, new_learner, random_recording, studied

CONFIG = Path(__file__).parents[1] / "config"
FIRST = int(os.environ.get("FIRST_SEED", 1000))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SEEDS", 20)))
MANY_SEEDS = range(FIRST, FIRST + 5 * len(SEEDS) // 2)


def greedy(learner: MapLearner, task: str | None = None, episodes: int = 360) -> float:
    name = task or learner.goal.name
    return score(
        learner.policies[name], learner.settings, learner.settings.task(name), episodes
    ).mean_reward


def living(learner: MapLearner) -> Iterator[int]:
    """Yields the count of new transitions, before each one."""
    first, pupil = learner.steps, Pupil(learner)
    while True:
        yield learner.steps - first
        pupil.live(1)


def curve(learner: MapLearner, marks: tuple[int, ...]) -> list[float]:
    scores = []
    for steps in living(learner):
        if steps in marks:
            learner.refit()
            scores.append(greedy(learner))
        if steps == marks[-1]:
            return scores
    raise AssertionError


def samples_to(target: float, learner: MapLearner, most: int = 2000) -> int:
    """The first of three checks in a row, 10 transitions apart, that all reach the target."""
    streak = 0
    for steps in living(learner):
        if steps % 10 == 0:
            streak = streak + 1 if greedy(learner) >= target else 0
            if streak == 3 or steps >= most:
                return steps - 20 * (streak == 3)
    raise AssertionError


def sample_efficiency() -> None:
    marks = (50, 100, 150, 200, 250, 500)
    reference = np.array([curve(new_learner(Settings(seed=seed)), marks) for seed in MANY_SEEDS])
    tasks = [draw_task(draw) for draw in MANY_SEEDS]
    shares = np.array(
        [np.divide(curve(new_learner(t), marks), scripted_score(t, t.tasks[0])) for t in tasks]
    )
    for steps, scores, share in zip(marks, reference.T, shares.T, strict=True):
        print(
            f"{steps}: reference {interval(scores)}, {sum(scores >= 0.75)} of {len(scores)} at "
            "0.75;",
            f"family {interval(share)} of scripted, {sum(share >= 0.95)} at 95 %",
        )


def unseen_recordings() -> None:
    tasks = [draw_task(draw) for draw in MANY_SEEDS]
    shares = np.array(
        [
            greedy(studied(t, random_recording(t, 2000))) / scripted_score(t, t.tasks[0])
            for t in tasks
        ]
    )
    print(
        f"{interval(shares)} of scripted, lowest {shares.min():.3f}, {sum(shares >= 0.95)} of "
        f"{len(shares)} at 95 %"
    )


def transfer() -> None:
    robots = {
        "75° lens, 38° and 14°": (75, 38, 14, 0.31),
        "48° lens, 22° and 7°": (48, 22, 7, 0.2),
        "70° lens, 20° and 6°": (70, 20, 6, 0.29),
    }
    sources = [live(new_learner(Settings(seed=seed + 500)), 600) for seed in SEEDS]
    for name, (fov_deg, fast, slow, width_m) in robots.items():
        turns = {"left": fast, "right": -fast, "slow_left": slow, "slow_right": -slow}
        changes = {f"actions.{action}.turn_deg": turn for action, turn in turns.items()}
        changes |= {"sensor.fov_deg": fov_deg, "arena.panels.blue.width_m": width_m}
        counts = []
        for seed, source in zip(SEEDS, sources, strict=True):
            settings = load_settings([], changes | {"seed": seed})
            target, heir = 0.95 * scripted_score(settings, settings.tasks[0]), new_learner(settings)
            heir.inherit(source.memory.contents(), source.policy)
            counts.append([samples_to(target, heir), samples_to(target, new_learner(settings))])
        print(
            f"{name}: inherited {interval(np.array(counts)[:, 0])}, from nothing "
            f"{interval(np.array(counts)[:, 1])}"
        )


def growth() -> None:
    for file in ("reference.yaml", "growing_senses.yaml"):
        changes, finals = {}, []
        for seed in SEEDS:
            learner = new_learner(load_settings([CONFIG / file], {"seed": seed}))
            stage, watched = learner.stage, []
            for steps in living(learner):
                if learner.stage is not stage:
                    name = (
                        f"to {learner.stage.stripes} stripes, {len(learner.stage.actions)} actions"
                    )
                    watched.append((steps, name, greedy(learner, episodes=1440), []))
                    changes.setdefault(name, []).append(watched[-1][-1])
                for step, _, before, later in watched:
                    if steps - step in range(10, 70, 10):
                        later.append(greedy(learner, episodes=1440) - before)
                stage = learner.stage
                if steps == learner.settings.steps:
                    break
            finals.append(greedy(learner))
        for name, runs in changes.items():
            lowest, last = np.min(runs, axis=1), np.array(runs)[:, -1]
            print(
                f"{file}, {name}: 60 steps on {interval(last)}; lowest on the way "
                f"{interval(lowest)},",
                f"worst {lowest.min():+.3f}, {sum(lowest < -0.02)} of {len(runs)} below -0.02",
            )
        print(f"{file}: in the end {interval(finals)}")


def sequence() -> None:
    base = load_settings([CONFIG / "sequence.yaml"])
    whole = [live(new_learner(base.updated({"seed": seed})), base.steps) for seed in SEEDS]
    for index, task in enumerate(base.tasks):
        finals = [greedy(learner, task.name) for learner in whole]
        print(f"{task.name}: {interval(finals)} at the end of the sequence")
        endless, counts = task.model_dump() | {"steps": 10**6}, []
        for seed in SEEDS if index else ():
            earlier = [before.model_dump() for before in base.tasks[:index]]
            after = live(
                new_learner(base.updated({"seed": seed, "tasks": [*earlier, endless]})),
                sum(t["steps"] for t in earlier),
            )
            alone = new_learner(base.updated({"seed": seed, "tasks": [endless]}))
            counts.append(
                [samples_to(0.9 * np.median(finals), learner) for learner in (after, alone)]
            )
        if counts:
            later, fresh = np.transpose(counts)
            print(
                f"  new samples to 90 % of the median: {interval(later)} in sequence, "
                f"{interval(fresh)} alone"
            )


def selective_replay() -> None:
    scores = []
    for draw in MANY_SEEDS:
        task = draw_task(draw)
        recording = random_recording(task, 20_000)
        everything, small = (task.updated({"learner.memory_size": size}) for size in (20_000, 500))
        uniform = recording.sample(500, np.random.default_rng(draw))
        scores.append(
            [
                greedy(studied(*pair))
                for pair in ((everything, recording), (small, recording), (small, uniform))
            ]
        )
    everything, selective, uniform = np.transpose(scores)
    print(
        f"of the score from all: selective {interval(selective / everything)}, uniform "
        f"{interval(uniform / everything)}"
    )
    print(f"selective less uniform: {interval((selective - uniform) / everything)}")


class TablePolicy:
    """One action per distinguishable view: the nearest noise-free reading, in bins of 3 degrees."""

    def __init__(self, settings: Settings) -> None:
        self.layout = settings.layout
        table = Turntable(settings, np.random.default_rng(0), 120)
        table.place(spread_headings(120))
        self.views, first = np.unique(table.read_exactly().round(3), axis=0, return_index=True)
        self.actions = np.ones(len(first), int)

    def reset(self, rows: np.ndarray | None = None) -> None:
        pass

    def act_batch(self, levels: np.ndarray) -> np.ndarray:
        return self.actions[
            (2 * levels @ self.views.T - np.square(self.views).sum(axis=1)).argmax(axis=1)
        ]


def best_memoryless(settings: Settings, start: MapLearner) -> float:
    """Coordinate ascent on the true score, from a learned policy."""
    policy = TablePolicy(settings)
    policy.actions = start.policy.act_batch(policy.views)
    for _ in range(3):
        for view in range(len(policy.views)):
            scores = []
            for policy.actions[view] in range(len(settings.actions)):
                scores.append(score(policy, settings, episodes=1440).mean_reward)
            policy.actions[view] = np.argmax(scores)
    return score(policy, settings, episodes=7200, seed=1).mean_reward


def memory() -> None:
    base = load_settings([CONFIG / "darting_panel.yaml"])
    for recurrence in (base.learner.recurrence, 0.0):
        runs = (base.updated({"seed": seed, "learner.recurrence": recurrence}) for seed in SEEDS)
        learners = [live(new_learner(settings), base.steps) for settings in runs]
        scores = [greedy(learner, episodes=1440) for learner in learners]
        print(
            f"recurrence {recurrence}: {interval(scores)}, from {min(scores):.3f} to "
            f"{max(scores):.3f}"
        )
    print(f"best memoryless table: {best_memoryless(base, learners[np.argmax(scores)]):.3f}")


if __name__ == "__main__":
    run(sample_efficiency, unseen_recordings, transfer, growth, sequence, selective_replay, memory)

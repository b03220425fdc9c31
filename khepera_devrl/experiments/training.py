"""A learner with its run folder: the learning curve, checkpoints, and going on after a stop."""

from __future__ import annotations

import time
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from khepera_devrl.development.goal import Goal, Stage, goals_of
from khepera_devrl.development.learner import Learner
from khepera_devrl.errors import UserError
from khepera_devrl.experiments import saved
from khepera_devrl.experiments.scoring import score
from khepera_devrl.settings import Settings
from khepera_devrl.storage.files import write_table
from khepera_devrl.storage.run_folder import RunFolder
from khepera_devrl.storage.store import Store
from khepera_devrl.transitions import Recording, Transition, Transitions

_CHECKPOINT_EVERY_S = 20.0
_FIXED_ON_RESUME = ("seed", "sensor", "actions", "learner", "growth", "arena")


class Point(NamedTuple):
    step: int
    task: str
    stripes: int
    actions: int
    recent_reward: float
    competence: float
    simulated_score: float


def curve_in(results: dict[str, Any]) -> list[Point]:
    """It is empty for a run that learned from a dataset."""
    return [Point(*row) for row in results.get("curve", ())]


def open_store(path: Path, settings: Settings) -> Store:
    about = settings.model_dump(mode="json", include={"sensor", "actions"})
    rewards = [task.model_dump(mode="json")["reward"] for task in settings.tasks]
    return Store.for_writing(
        path,
        settings.layout,
        sensor=about["sensor"],
        moves=about["actions"],
        rewards=rewards,
        robot=settings.robot.kind,
    )


class Training:
    def __init__(self, run: RunFolder, learner: Learner, curve: list[Point]) -> None:
        self.run, self.learner, self.curve = run, learner, curve
        self.settings = learner.settings
        self._saved_s = time.monotonic()

    @classmethod
    def start(cls, settings: Settings, out: Path, source: Path | None = None) -> Training:
        learner = Learner(settings, settings.layout, goals_of(settings))
        if source:
            inherit(learner, source)
        run = RunFolder.create(out, settings, started_from=source and source.name)
        run.lock()
        open_store(run.store_file, settings).close()
        training = cls(run, learner, [])
        training._note_point(learner.goal, learner.stage)
        training.save()
        return training

    @classmethod
    def resume(cls, out: Path, settings: Settings | None = None) -> Training:
        """`settings` may differ from the run's own in the robot and the number of steps."""
        run = RunFolder.open(out)
        if "datasets" in run.about():
            raise UserError(f"{out} was learned from a dataset: start from it with --from instead")
        own = run.settings()
        settings = settings or own
        for name in _FIXED_ON_RESUME:
            if getattr(settings, name) != getattr(own, name):
                raise UserError(f"{out} was started with other {name} settings: use --from instead")
        if settings.tasks != own.extended_to(settings.steps).tasks:
            raise UserError(f"{out} was started with other tasks: use --from instead")
        run.lock()
        checkpoint = saved.Checkpoint(run)
        learner = Learner(settings, settings.layout, goals_of(settings))
        checkpoint.restore(learner)
        training = cls(run, learner, curve_in(checkpoint.results))
        with Store(run.store_file) as store:
            unseen = store.read(skip=learner.steps).transitions
        if settings.steps < (taken := learner.steps + len(unseen)):
            run.unlock()
            raise UserError(f"{out} has {taken} steps already: --steps counts those too")
        run.save_settings(settings)
        for transition in unseen.rows():
            training.observe(transition)
        return training

    def observe(self, transition: Transition) -> None:
        learner = self.learner
        goal, stage = learner.goal, learner.stage
        learner.observe(transition)
        last = self.curve[-1].step
        due = learner.steps >= last + max(20, min(last // 8, self.settings.steps // 40))
        if learner.goal is not goal:
            self._note_point(goal, stage)
        if due or learner.stage is not stage:
            self._note_point(learner.goal, learner.stage)

    def save_if_due(self) -> None:
        """Call it when the store has every step: a killed run catches up from there."""
        if time.monotonic() - self._saved_s > _CHECKPOINT_EVERY_S:
            self.save()

    def _note_point(self, goal: Goal, stage: Stage) -> None:
        learner = self.learner
        greedy = score(learner.policies[goal.name], self.settings, self.settings.task(goal.name))
        progress = (learner.recent_reward, learner.competence, greedy.mean_reward)
        self.curve.append(
            Point(learner.steps, goal.name, stage.stripes, len(stage.actions), *progress)
        )

    def save(self) -> None:
        saved.save(self.run, self.learner, {"curve": self.curve})
        write_table(self.run.metrics_file, Point._fields, self.curve)
        self._saved_s = time.monotonic()

    def finish(self) -> None:
        if self.learner.refit_step != self.learner.steps:
            self.learner.refit()
        if self.curve[-1].step == self.learner.steps:
            self.curve.pop()
        self._note_point(self.learner.goal, self.learner.stage)
        self.save()
        self.run.unlock()


def inherit(learner: Learner, source: Path) -> None:
    checkpoint = saved.Checkpoint(RunFolder.open(source))
    policy = checkpoint.policy()
    if policy.recurrence != learner.settings.learner.recurrence:
        raise UserError(f"{source} was learned with learner.recurrence {policy.recurrence}")
    memory = Recording(
        checkpoint.layout,
        Transitions.join(checkpoint.transitions("inherited"), checkpoint.transitions()),
    )
    learner.inherit(
        memory.in_layout(learner.layout, f"the checkpoint of {source}", "this run"), policy
    )


def summary(run: RunFolder) -> dict[str, Any]:
    """What a command prints about a run that learned on a robot."""
    checkpoint = saved.Checkpoint(run)
    curve = curve_in(checkpoint.results)
    return {
        "run": str(run.path),
        "steps": checkpoint.steps,
        "task": curve[-1].task,
        "actions": checkpoint.policy().action_names,
        "growth_steps": [point.step for point in growths(curve)],
        "simulated_score": round(curve[-1].simulated_score, 4),
        "report": str(run.report_file) if run.report_file.exists() else None,
    }


def growths(curve: list[Point]) -> list[Point]:
    """The first point after each growth."""
    return [
        after
        for before, after in pairwise(curve)
        if before.task == after.task
        and (before.stripes, before.actions) != (after.stripes, after.actions)
    ]

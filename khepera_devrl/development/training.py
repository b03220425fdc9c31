"""A learner with its run folder: the learning curve, checkpoints, and going on after a stop."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from khepera_devrl.arrays import Floats, Ints
from khepera_devrl.development import checkpoint as saved
from khepera_devrl.development.curve import (
    Point,
    growths,
    log_point,
    logged_points,
    read_curve,
    robot_in,
    unmodelled_tasks,
)
from khepera_devrl.development.goal import Goal, Stage, goals_of
from khepera_devrl.development.inheritance import inherit
from khepera_devrl.development.older_runs import comparable
from khepera_devrl.development.recordings.appending import open_store as open_store
from khepera_devrl.development.recordings.appending import provenance_of
from khepera_devrl.development.rewards import RewardTally, episodes_in
from khepera_devrl.development.rules import make_learner
from khepera_devrl.development.scoring import score
from khepera_devrl.errors import UserError
from khepera_devrl.runs.files import write_table
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.runs.locks import locked_file
from khepera_devrl.runs.log import RunLog
from khepera_devrl.runs.provenance import Provenance
from khepera_devrl.runs.store import Store, count_stored
from khepera_devrl.settings import Settings
from khepera_devrl.settings.loading import first_difference
from khepera_devrl.transitions import Transition, Transitions

_CHECKPOINT_EVERY_S = 20.0
_RECENT_EPISODES = 5
_FIXED_ON_RESUME = (
    "seed",
    "sensor",
    "actions",
    "learner",
    "growth",
    "arena",
    "tasks",
    "environment",
)


class Training:
    """A learner that saves to a run. It holds the lock from `start` or `resume` to `finish`."""

    _log: RunLog

    def __init__(self, run: RunFolder, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self.learner = make_learner(settings, settings.layout, goals_of(settings))
        self.curve: list[Point] = []
        self.rewards = {task.name: RewardTally() for task in settings.tasks}
        self._unmodelled = unmodelled_tasks(settings, settings.robot.kind)
        self._locks = ExitStack()
        self._settings_before: Settings | None = None
        self._saved_s = time.monotonic()

    @classmethod
    def start(cls, settings: Settings, out: Path, source: Path | None = None) -> Training:
        training = cls(RunFolder(out), settings)
        if source:
            inherit(training.learner, source)
        run = RunFolder.create(out, settings, started_from=source and source.name)
        with ExitStack() as locks:
            training.run = locks.enter_context(run)
            open_store(run.store_file, settings).close()
            training._open_log([])
            training.save()
            training._locks = locks.pop_all()
        return training

    @classmethod
    def resume(
        cls,
        out: Path,
        settings: Settings | None = None,
        source: Path | None = None,
        handed_over: bool = False,
    ) -> Training:
        """Opens a stopped run to learn on.

        `settings` may differ from the run's own in how the robot is reached, and in the steps.
        `source` is needed again only by a run that has no checkpoint. With `handed_over`, this is
        the learner that a graph's supervisor keeps the run locked for.
        """
        run = RunFolder(out)
        files = RunFolder.saved_settings(out)
        settings = settings or run.settings()
        if run.about_file.exists() and "datasets" in run.about():
            raise UserError(
                f"{out} was learned from a dataset: learn that again, or start from it with --from"
            )
        if run.about_file.exists() and "performed" in run.about():
            raise UserError(f"{out} only performed a policy: there is no learning to resume")
        if not (files and run.about_file.exists()):
            run.require_source(source)
            return cls.start(settings, out, source)
        with ExitStack() as locks:
            locks.enter_context(run).lock(shared=handed_over)
            if handed_over:
                locks.enter_context(locked_file(run.about_file))
            training = cls(run, settings)
            training._go_on(source)
            training._locks = locks.pop_all()
        return training

    def _open_log(self, curve: list[Point]) -> None:
        """Makes the log hold `curve` and nothing after it. An empty one gets its first point."""
        self._log, self.curve = RunLog(self.run.log_file), curve
        # A run of 0.3.0 has its curve in the checkpoint, and none or a part of it in the log.
        logged = len(logged_points(self._log, curve[-1].step)) if curve else 0
        self._log.keep(min(logged, len(curve)))
        for point in curve[logged:]:
            log_point(self._log, point)
        if not curve:
            self._note_point(self.learner.goal, self.learner.stage)

    def _go_on(self, source: Path | None) -> None:
        """Restores the checkpoint, then learns from the stored transitions that came after it."""
        run, settings, own = self.run, self.settings, self.run.settings()
        _require_same_learning(run.path, own, settings)
        checkpoint = saved.Checkpoint(run, own) if run.checkpoint_file.exists() else None
        stored = count_stored(run.store_file)
        if settings.steps < stored:
            raise UserError(f"{run.path} has {stored} steps already: --steps counts those too")
        recorded_on = run.store_file.exists() and provenance_of(run.store_file).robot
        was_on = Provenance(robot=recorded_on or own.robot.kind)
        was_on.require_same(Provenance(robot=settings.robot.kind), run.path)
        curve = []
        if checkpoint and self._can_restore(checkpoint, stored):
            checkpoint.restore(self.learner)
            curve = read_curve(checkpoint, own)
            self.rewards = rewards_by_task(run, settings, checkpoint.steps)
        elif checkpoint:
            if len(inherited := checkpoint.transitions("inherited")):
                self.learner.inherit(inherited, checkpoint.policy())
        else:
            run.require_source(source)
            if source:
                inherit(self.learner, source)
        open_store(run.store_file, settings).close()
        self._open_log(curve)
        self._settings_before = own
        run.save_settings(settings)
        with Store(run.store_file) as store:
            unseen = store.read(skip=self.learner.steps).transitions
        for transition in unseen.rows():
            self.observe(transition)

    def _can_restore(self, checkpoint: saved.Checkpoint, stored: int) -> bool:
        """Whether the checkpoint fits the store. It does not if a failed write lost its steps."""
        if not checkpoint.steps:
            return True
        is_ahead, is_last_stored = checkpoint.steps > stored, False
        if stored:
            with Store(self.run.store_file) as store:
                rows = store.read(skip=min(stored, checkpoint.steps) - 1).transitions
            is_last_stored = _is_same_step(rows[:1], checkpoint.transitions()[-1:])
        if is_ahead and stored and not is_last_stored:
            return False
        if is_ahead:
            raise UserError(
                f"{self.run.store_file} lacks the run's {checkpoint.steps} steps: put it back, or "
                "start a new run with --from"
            )
        if not is_last_stored:
            raise checkpoint.foreign("transitions")
        return True

    def observe(self, transition: Transition) -> None:
        learner = self.learner
        goal, stage = learner.goal, learner.stage
        self.rewards[goal.name].add(transition.reward)
        learner.observe(transition)
        last = self.curve[-1].step
        # A task with longer trials takes longer to score, so its points are farther apart.
        fewest = max(20, self.settings.tasks[learner.goal_index].scored_steps)
        due = learner.steps >= last + max(fewest, min(last // 8, self.settings.steps // 40))
        if learner.goal is not goal:
            self._note_point(goal, stage)
        if due or learner.stage is not stage:
            self._note_point(learner.goal, learner.stage)

    def save_if_due(self) -> None:
        """Saves every 20 s. Call it only when the store has every step, for resuming needs them."""
        if time.monotonic() - self._saved_s > _CHECKPOINT_EVERY_S:
            self.save()

    def _note_point(self, goal: Goal, stage: Stage) -> None:
        learner, settings, simulated = self.learner, self.settings, None
        greedy = learner.policies[goal.name]
        if goal.name not in self._unmodelled:
            simulated = score(greedy, settings, settings.task(goal.name)).mean_reward
        progress = (self.rewards[goal.name].recent, learner.competence, simulated)
        point = Point(learner.steps, goal.name, stage.stripes, len(stage.actions), *progress)
        log_point(self._log, point, greedy)
        self.curve.append(point)

    def save(self) -> None:
        self._log.sync()
        saved.save(self.run, self.learner, {})
        rows = logged_points(self._log, self.learner.steps)
        write_table(self.run.metrics_file, Point._fields, rows)
        self._saved_s = time.monotonic()

    def _conclude(self) -> None:
        """Fits the last steps, makes that the curve's last point, and saves."""
        if self.learner.refit_step != self.learner.steps:
            self.learner.refit()
        if self.curve[-1].step == self.learner.steps:
            self.curve.pop()
            self._log.keep(len(self.curve))
        self._note_point(self.learner.goal, self.learner.stage)
        self.save()

    def finish(self, failed: bool = False) -> None:
        """Saves and unlocks the run. After a failure, it saves only if the store has every step."""
        with self._locks:
            if not failed or count_stored(self.run.store_file) >= self.learner.steps:
                self._conclude()

    def release(self) -> None:
        """Unlocks the run as it is."""
        self._locks.close()

    def hand_over(self) -> RunFolder:
        """Saves the run for a graph's learner. The folder stays locked until it is closed."""
        self._conclude()
        self.run.share_lock()
        return self.run

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        """Wraps the opening of the robot. If that fails, the start or resume is taken back."""
        try:
            yield
        except BaseException:
            with self._locks:
                if self._settings_before:
                    self.run.save_settings(self._settings_before)
                else:
                    self.run.discard()
            raise


def _require_same_learning(out: Path, own: Settings, settings: Settings) -> None:
    lengthened = own.extended_to(settings.steps)
    required = settings.model_copy(update={n: getattr(lengthened, n) for n in _FIXED_ON_RESUME})
    if name := first_difference(comparable(required), comparable(settings)):
        raise UserError(f"{out} was started with another {name!r}: use --from instead")


def _is_same_step(stored: Transitions, remembered: Transitions) -> bool:
    """Compares the levels alone: with recurrence, a remembered reading has a trace after them."""
    inputs = stored.levels.shape[1]
    return np.array_equal(stored.levels, remembered.levels[:, :inputs]) and np.array_equal(
        stored.next_levels, remembered.next_levels[:, :inputs]
    )


def rewards_by_task(run: RunFolder, settings: Settings, steps: int) -> dict[str, RewardTally]:
    """What the robot got in the run's first `steps` steps, as far as its store has them."""
    rewards = np.zeros(0)
    if count_stored(run.store_file):
        with Store(run.store_file) as store:
            rewards = store.rewards()[:steps]
    parts = np.split(rewards, np.cumsum([task.steps for task in settings.tasks])[:-1])
    return {t.name: RewardTally(p.tolist()) for t, p in zip(settings.tasks, parts, strict=True)}


def stored_episodes(run: RunFolder) -> tuple[Ints, Floats]:
    """The last step and the total reward of each episode in the run's store."""
    if not count_stored(run.store_file):
        return np.zeros(0, np.int64), np.zeros(0)
    with Store(run.store_file) as store:
        return episodes_in(store.read().transitions)


def _rounded(score: float | None) -> float | None:
    return score and round(score, 4)


def summary(run: RunFolder) -> dict[str, Any]:
    """What a command prints about a run that learned on a robot."""
    settings = run.settings()
    checkpoint = saved.Checkpoint(run, settings)
    curve = read_curve(checkpoint, settings)
    if not curve:
        raise UserError(f"{run.log_file} is lost: put it back, or --resume starts a new curve")
    last, robot = curve[-1], robot_in(checkpoint.results, settings)
    rewards = rewards_by_task(run, settings, checkpoint.steps)
    warnings = [
        line for task, tally in rewards.items() for line in tally.warnings(settings.task(task))
    ]
    is_scored = robot == "sim" and not settings.task(last.task).is_rewarded_from_outside
    if is_scored and (cause := unmodelled_tasks(settings, robot).get(last.task)):
        warnings.append(cause)
    episodes = {}
    if settings.environment:
        returns = stored_episodes(run)[1]
        recent = _rounded(float(returns[-_RECENT_EPISODES:].mean())) if len(returns) else None
        episodes = {"episodes": len(returns), "recent_return": recent}
    return {
        "run": str(run.path),
        "robot": robot,
        "steps": checkpoint.steps,
        "task": last.task,
        "mean_reward": round(rewards[last.task].mean, 4) if rewards[last.task].steps else None,
        "recent_reward": round(last.recent_reward, 4),
        **episodes,
        "actions": checkpoint.policy().action_names,
        "growth_steps": [point.step for point in growths(curve)],
        "scores_at_growth": [_rounded(point.simulated_score) for point in growths(curve)],
        "simulated_score": _rounded(last.simulated_score),
        "warnings": warnings,
        "report": str(run.report_file) if run.report_file.exists() else None,
    }

"""The developmental learner, as sweeps, reports and `load_policy` use it."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

from khepera_devrl.development.checkpoint import Checkpoint, read_policy
from khepera_devrl.development.goal import goals_of
from khepera_devrl.development.older_runs import comparable
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.errors import UserError
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.runs.learner_kind import Change, Curve, LearnerKind, Order
from khepera_devrl.settings import Settings, settings_from
from khepera_devrl.settings.loading import first_difference


class StripeKind(LearnerKind[Settings]):
    # Its folder is not copied while it trains: a copy of an open SQLite store may be torn.
    name = "stripe"
    settings_class = Settings
    step_label, score_label, top_score = "transitions", "simulated score", 1.0

    def plan(self, entries: Sequence[tuple[str, Any]], beside: Path, is_remote: bool) -> Settings:
        from khepera_devrl.development.curve import unmodelled_tasks

        settings = settings_from(entries)
        goals_of(settings)
        if settings.robot.kind != "sim":
            raise UserError("a sweep runs only on the robot sim")
        for cause in unmodelled_tasks(settings, "sim").values():
            raise UserError(cause)
        return settings

    def change(self, run: RunFolder, settings: Settings) -> Change:
        own = run.settings()
        is_longer = settings.steps > own.steps
        allowed = own.extended_to(settings.steps) if is_longer else own
        return Change(first_difference(comparable(allowed), comparable(settings)), is_longer)

    def train(self, order: Order[Settings], stop: Event) -> bool:
        """A run takes seconds, so it finishes despite `stop`."""
        from khepera_devrl.development.agents import LearningAgent
        from khepera_devrl.development.fast_world import FastWorld
        from khepera_devrl.development.loop import run_loop
        from khepera_devrl.development.recordings.appending import keeper
        from khepera_devrl.development.training import Training

        run, settings = order.run, order.settings
        if run.has_begun():
            training = Training.resume(run.path, settings)
        else:
            training = Training.start(settings, run.path)
        with LearningAgent(training) as agent, keeper(run.store_file, settings) as keep:
            run_loop(FastWorld(settings, agent.steps), agent, keep, Event(), lambda _: None)
        return True

    def evaluate(self, order: Order[Settings], stop: Event) -> dict[str, Any]:
        """The curve's last point is the greedy policy's score already."""
        from khepera_devrl.development.curve import read_curve

        curve = read_curve(Checkpoint(order.run), order.settings)
        return {"mean_reward": curve[-1].simulated_score}

    def curve(self, run: RunFolder) -> Curve:
        from khepera_devrl.development.curve import read_curve, robot_in

        settings, about = run.settings(), run.about()
        checkpoint = Checkpoint(run, settings)
        points, robot = read_curve(checkpoint, settings), robot_in(checkpoint.results, settings)
        scores = [(p.step, p.simulated_score) for p in points if p.simulated_score is not None]
        shared = comparable(settings).model_dump_json(exclude={"seed"})
        return Curve(
            scores if robot == "sim" and len(scores) == len(points) else None,
            is_finished="datasets" in about or checkpoint.steps >= settings.steps,
            variant=(shared, about.get("started_from"), robot),
            rewards=[(point.step, point.recent_reward) for point in points],
        )

    def report(self, run: RunFolder) -> Path:
        from khepera_devrl.development.report.page import write_report

        return write_report(run)

    def policy(self, source: Path, task: str | None) -> MapPolicy:
        if source.is_file():
            raise UserError(f"{source} is a stripe checkpoint: give the folder of its run instead")
        return read_policy(source, task)

"""Writes a run's report.html, with a section for each task, and its figures as files."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from khepera_devrl.development.checkpoint import Checkpoint
from khepera_devrl.development.curve import Point, growths, policy_at, read_curve, robot_in
from khepera_devrl.development.performer import action_numbers
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.report import figures
from khepera_devrl.development.report.animation import animation
from khepera_devrl.development.rewards import RECENT_STEPS
from khepera_devrl.development.scoring import (
    RandomPolicy,
    score_chain,
    scripted_score,
    why_unmodelled,
)
from khepera_devrl.development.training import rewards_by_task, stored_episodes
from khepera_devrl.errors import UserError
from khepera_devrl.runs.files import write_whole
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.runs.log import RunLog
from khepera_devrl.runs.page import svg_uri, write_page
from khepera_devrl.settings.robot import SIMULATED_ROBOTS
from khepera_devrl.settings.task import Task

FIGURE_FORMATS = ("png", "svg", "pdf")

Section = dict[str, Any]
"""A task's facts for the template, with its plots by name under `figures`."""


class _Report:
    """What a run's page shows."""

    def __init__(self, run: RunFolder) -> None:
        self.run, self.settings = run, run.settings()
        self.checkpoint = Checkpoint(run, self.settings)
        self.robot = robot_in(self.checkpoint.results, self.settings)

    def sections(self) -> list[Section]:
        settings, checkpoint = self.settings, self.checkpoint
        curve = read_curve(checkpoint, settings)
        rewards = rewards_by_task(self.run, settings, checkpoint.steps)
        sections = [
            self._task(
                settings.task(name), checkpoint.policy(name), [p for p in curve if p.task == name]
            )
            | {"name": name, "rewards": rewards[name]}
            for name in checkpoint.tasks
        ]
        scored = {section["name"] for section in sections if not section["unmodelled"]}
        if len(settings.chain) > 1 and scored.issuperset(settings.chain):
            policies = list(map(checkpoint.policy, settings.chain))
            sections.append(self._scored(policies, list(settings.performed)) | {"name": "chain"})
        return sections

    def _task(self, task: Task, policy: MapPolicy, curve: list[Point]) -> Section:
        settings, unmodelled = self.settings, self._why_unmodelled(task, policy)
        section: Section = {"figures": {}, "random": None, "scripted": None}
        if not unmodelled:
            section = self._scored([policy], [task]) | {"scripted": scripted_score(settings, task)}
            section["figures"] |= self._headings(policy, growths(curve))
            if curve and settings.sensor.picture_levels:
                section["animation"] = animation(policy, settings)
        plots: dict[str, Figure] = section["figures"]
        plots["prototypes"] = policy.map_figure()
        if policy.features.scaling and len(policy.input_names) > 1:
            plots["values"] = policy.value_figure()
        if settings.environment:
            plots["returns"] = figures.episode_returns(*stored_episodes(self.run))
        elif curve:
            baselines = section["random"], section["scripted"]
            plots["curve"] = figures.learning_curve(curve, *baselines, self.robot != "sim")
        return section | {"task": task, "unmodelled": unmodelled, "growths": growths(curve)}

    def _why_unmodelled(self, task: Task, policy: MapPolicy) -> str | None:
        if self.settings.environment:
            return "evaluate plays its environment"
        try:
            action_numbers(policy, self.settings)
        except UserError:
            # A dataset may come from a robot that the settings do not describe.
            return "the settings describe other stripes or actions than these data have"
        return why_unmodelled(self.settings, task, self.robot not in SIMULATED_ROBOTS)

    def _scored(self, policies: list[MapPolicy], tasks: list[Task]) -> Section:
        settings = self.settings
        at_random = [RandomPolicy(settings.layout)] * len(tasks)
        drives = any(map(settings.drives, tasks))
        return {
            "score": score_chain(policies, settings, tasks),
            "scored_steps": tasks[0].scored_steps,
            "random": score_chain(at_random, settings, tasks).mean_reward,
            "scripted": None,
            "figures": {"path": figures.paths(policies, settings, tasks)} if drives else {},
        }

    def _headings(self, policy: MapPolicy, grown: list[Point]) -> dict[str, Figure]:
        plots = {"headings": figures.policy_by_heading(policy, self.settings)}
        if grown and (before := policy_at(RunLog(self.run.log_file), grown[-1].step, policy)):
            plots["headings_before"] = figures.policy_by_heading(before, self.settings)
        return plots


def write_report(run: RunFolder) -> Path:
    report = _Report(run)
    sections = report.sections()
    for section in sections:
        section["figures"] = {name: svg_uri(plot) for name, plot in section["figures"].items()}
    return write_page(
        run.report_file,
        Path(__file__).with_name("report.html.j2"),
        name=run.path.resolve().name,
        about=run.about(),
        settings=report.settings,
        robot=report.robot,
        recent_steps=RECENT_STEPS,
        steps=report.checkpoint.steps,
        results=report.checkpoint.results,
        tasks=sections,
    )


def write_figures(run: RunFolder, file_format: str) -> list[Path]:
    """Writes the report's plots into the run's folder `figures`."""
    if file_format not in FIGURE_FORMATS:
        raise UserError(f"figures are {', '.join(FIGURE_FORMATS)}, not {file_format!r}")
    sections, folder, files = _Report(run).sections(), run.path / "figures", []
    folder.mkdir(exist_ok=True)
    for section in sections:
        for name, plot in section["figures"].items():
            plot.savefig(content := io.BytesIO(), format=file_format, dpi=150)
            files.append(folder / f"{section['name']}_{name}.{file_format}")
            write_whole(files[-1], content.getvalue())
    return files

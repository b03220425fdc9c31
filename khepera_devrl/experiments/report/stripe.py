"""A stripe run's report."""

from pathlib import Path
from typing import Any

from khepera_devrl.development.policy import StripePolicy
from khepera_devrl.errors import UserError
from khepera_devrl.experiments.report import figures
from khepera_devrl.experiments.report.animation import animation
from khepera_devrl.experiments.report.page import svg_uri, write_page
from khepera_devrl.experiments.saved import Checkpoint
from khepera_devrl.experiments.scoring import RandomPolicy, score, scripted_score
from khepera_devrl.experiments.training import Point, curve_in, growths
from khepera_devrl.settings import Settings
from khepera_devrl.storage.run_folder import RunFolder


def write_report(run: RunFolder) -> Path:
    settings, checkpoint, about = run.settings(), Checkpoint(run), run.about()
    curve = curve_in(checkpoint.results)
    tasks = [
        _task(name, checkpoint.policy(name), settings, [p for p in curve if p.task == name])
        for name in checkpoint.tasks
    ]
    return write_page(
        run.report_file,
        "stripe.html.j2",
        name=run.path.resolve().name,
        about=about,
        settings=settings,
        steps=checkpoint.steps,
        results=checkpoint.results,
        tasks=tasks,
    )


def _task(
    name: str, policy: StripePolicy, settings: Settings, curve: list[Point]
) -> dict[str, Any]:
    task = settings.task(name)
    section: dict[str, Any] = {
        "name": name,
        "actions": policy.action_names,
        "growths": growths(curve),
        "prototypes": svg_uri(figures.prototypes(policy)),
    }
    try:
        section["score"] = score(policy, settings, task)
    except UserError:
        # A dataset may come from a robot that the settings do not describe.
        return section
    section["random"] = score(RandomPolicy(settings.layout), settings, task).mean_reward
    section["scripted"] = scripted_score(settings, task)
    section["headings"] = svg_uri(figures.policy_by_heading(policy, settings))
    if curve:
        figure = figures.learning_curve(curve, section["random"], section["scripted"])
        section["curve"] = svg_uri(figure)
        section["animation"] = animation(policy, settings)
    return section

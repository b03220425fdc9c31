"""A stripe run's learning curve, and how it is kept in the run's log."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from khepera_devrl.development.checkpoint import Checkpoint
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.features import Features, Scaling
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.scoring import why_unmodelled
from khepera_devrl.errors import UserError
from khepera_devrl.runs.log import RunLog
from khepera_devrl.settings import Settings
from khepera_devrl.settings.robot import SIMULATED_ROBOTS


class Point(NamedTuple):
    """One point of the curve, which is also a row of metrics.csv."""

    step: int
    task: str
    stripes: int
    actions: int
    recent_reward: float
    competence: float
    simulated_score: float | None
    """None where the simulator does not model the task."""


def robot_in(results: dict[str, Any], settings: Settings) -> str:
    """The robot that a checkpoint's transitions came from."""
    return str(results.get("robot") or settings.robot.kind)


def unmodelled_tasks(settings: Settings, robot: str) -> dict[str, str]:
    """The tasks that have no simulated score, each with the cause."""
    is_real = robot not in SIMULATED_ROBOTS
    causes = {task.name: why_unmodelled(settings, task, is_real) for task in settings.tasks}
    return {name: cause for name, cause in causes.items() if cause}


def log_point(log: RunLog, point: Point, greedy: MapPolicy | None = None) -> None:
    """Appends the point, with a snapshot of the greedy policy if one is given."""
    scalars = point._asdict()
    log.add(scalars.pop("step"), scalars, _snapshot(greedy) if greedy else {})


def _snapshot(policy: MapPolicy) -> dict[str, ArrayLike]:
    """The map and its readout: all that is needed to work out each action's value."""
    features = policy.features
    return (asdict(features.scaling) if features.scaling else {}) | {
        "view": policy.view,
        "prototypes": features.dsom.prototypes,
        "weights": policy.weights,
        "reach": features.dsom.reach,
        "width": features.width,
        "background_neuron": features.background_neuron,
        "background_radius": features.background_radius,
    }


def policy_at(log: RunLog, step: int, last: MapPolicy) -> MapPolicy | None:
    """The greedy policy that the log has for that step, with the names of the run's `last`."""
    snapshots = [entry.snapshot for entry in log.until(step) if entry.step == step]
    if not (snapshots and snapshots[-1]):
        return None
    saved = {name: np.asarray(array, np.float64) for name, array in snapshots[-1].items()}
    scaling = Scaling(saved["centre"], saved["units"]) if "units" in saved else None
    features = Features(
        Dsom(saved["prototypes"], float(saved["reach"])),
        float(saved["width"]),
        int(saved["background_neuron"]),
        float(saved["background_radius"]),
        scaling,
    )
    names = last.layout.actions[: saved["weights"].shape[1]]
    return last.changed(
        actions=names, view=saved["view"], features=features, weights=saved["weights"]
    )


def logged_points(log: RunLog, last_step: int) -> list[Point]:
    rows: list[dict[str, Any]] = [{"step": e.step, **e.scalars} for e in log.until(last_step)]
    try:
        return [Point(*(row[name] for name in Point._fields)) for row in rows]
    except KeyError as error:
        raise UserError(f"{log.path} is no stripe run's log: an entry has no {error}") from None


def read_curve(checkpoint: Checkpoint, settings: Settings) -> list[Point]:
    """The run's curve up to its checkpoint. It is empty for a run that learned from a dataset."""
    results = checkpoint.results
    if "curve" in results:  # Up to 0.3.0 there was no log, and every task got a simulated score.
        unmodelled = unmodelled_tasks(settings, robot_in(results, settings))
        curve = [Point(*row) for row in results["curve"]]
        return [p._replace(simulated_score=None) if p.task in unmodelled else p for p in curve]
    return logged_points(RunLog(checkpoint.run.log_file), checkpoint.steps)


def growths(curve: list[Point]) -> list[Point]:
    """The first point after each growth."""
    return [
        after
        for before, after in pairwise(curve)
        if before.task == after.task
        and (before.stripes, before.actions) != (after.stripes, after.actions)
    ]

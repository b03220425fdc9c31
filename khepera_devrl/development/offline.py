"""Learning from recordings alone, with no robot or simulator."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from khepera_devrl.development import checkpoint as saved
from khepera_devrl.development.datasets import describe, why_useless
from khepera_devrl.development.goal import goal_of_recording, goals_of
from khepera_devrl.development.inheritance import inherit
from khepera_devrl.development.learner import MapLearner
from khepera_devrl.development.recordings.recorded_settings import (
    reward_warnings,
    settings_for,
)
from khepera_devrl.development.recurrence import StateChain
from khepera_devrl.development.rules import make_learner
from khepera_devrl.errors import UserError
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Recording, Transitions

# Blocks, because neighbours share a reading; spread out, because a file may be sorted.
_HELD_OUT_BLOCK, _HELD_OUT_EVERY = 20, 5
_MOST_HELD_OUT = 20_000


def learn_recording(
    recording: Recording,
    settings: Settings,
    out: Path,
    names: Sequence[str],
    source: Path | None = None,
    relabel: bool = False,
) -> RunFolder:
    """Learns from the recording alone, into a new run. With `relabel`, the tasks give rewards."""
    settings = settings_for(recording, settings, relabel)
    if relabel or settings.environment:
        data = recording.in_layout(settings.layout, "the dataset", "the settings")
        recording = replace(recording, layout=settings.layout, transitions=data)
        goals = goals_of(settings)
    else:
        recording = recording.without_untried_actions()
        goals = [goal_of_recording(settings, recording)]
    if (cause := why_useless(recording)) and not (relabel and len(recording.transitions)):
        raise UserError(
            f"{', '.join(names)} cannot teach: {'; '.join([cause, *recording.warnings])}"
        )
    data = recording.transitions
    learner, trial = (make_learner(settings, recording.layout, goals) for _ in range(2))
    if source:
        inherit(learner, source)
    learner.learn_offline(data)
    held_out = np.arange(len(data)) // _HELD_OUT_BLOCK % _HELD_OUT_EVERY == _HELD_OUT_EVERY - 1
    trial.learn_offline(data[~held_out])
    results = describe(recording) | _bellman_errors(trial, data[held_out][:_MOST_HELD_OUT])
    doubts = [] if relabel or settings.environment else reward_warnings(recording, settings)
    results |= {"warnings": results["warnings"] + doubts, "reward_warnings": doubts}
    with RunFolder.create(out, settings, datasets=list(names)) as run:
        saved.save(run, learner, results | {"robot": recording.about.get("robot")})
    return run


def _bellman_errors(learner: MapLearner, held_out: Transitions) -> dict[str, Any]:
    """Root mean square errors on transitions that this learner never saw."""
    policy = learner.policy
    data = learner.in_stage(StateChain(policy.recurrence).link_all(held_out))
    if not len(data):
        return {"held_out": 0, "bellman_error": 0.0, "untrained_bellman_error": 0.0}
    values = policy.values(data.levels)[np.arange(len(data)), data.actions]
    following = policy.values(data.next_levels).max(axis=1) * ~data.ended
    errors = data.rewards + learner.discount * following - values
    return {
        "held_out": len(data),
        "bellman_error": float(np.sqrt(np.square(errors).mean())),
        "untrained_bellman_error": float(np.sqrt(np.square(data.rewards).mean())),
    }


def summary(run: RunFolder) -> dict[str, Any]:
    """What a command prints about a run that learned from a dataset."""
    checkpoint = saved.Checkpoint(run)
    return {
        "run": str(run.path),
        "transitions": checkpoint.steps,
        "actions": checkpoint.policy().action_names,
        "held_out_bellman_error": round(checkpoint.results["bellman_error"], 4),
        "warnings": checkpoint.results["warnings"],
        "report": str(run.report_file) if run.report_file.exists() else None,
    }

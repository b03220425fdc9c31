"""Saves the developmental learner in a run's checkpoint, and restores it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

import numpy as np

from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.episode_starts import EpisodeStarts
from khepera_devrl.development.features import Features, Scaling
from khepera_devrl.development.growth import Plateau
from khepera_devrl.development.learner import MapLearner
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.errors import UserError
from khepera_devrl.runs.checkpoint import Arrays, read_checkpoint, write_checkpoint
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.runs.store import count_stored
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Layout, Transitions

_KIND = "stripe"
_COUNTERS = (
    "steps",
    "refit_step",
    "trial_end",
    "goal_index",
    "stage_index",
    "recent_reward",
    "competence",
)


def _identity(settings: Settings) -> dict[str, Any]:
    """What tells a checkpoint from those of runs with other settings, as JSON."""
    return {
        "seed": settings.seed,
        "preset": settings.learner.preset,
        "view": [settings.sensor.fov_deg, *settings.sensor.colours],
        "moves": {name: [a.turn_deg, a.forward_m] for name, a in settings.actions.items()},
        "rewards": [
            [part.model_dump(mode="json", exclude_none=True) for part in task.reward]
            for task in settings.tasks
        ],
    }


def save(run: RunFolder, learner: MapLearner, results: dict[str, Any]) -> None:
    """Writes the checkpoint. `results` are facts for the run's report, as JSON."""
    arrays: Arrays = {"explorer.weights": learner.behaviour.policy.weights}
    arrays["starts"] = learner.starts.readings
    policies = {}
    for name, policy in learner.policies.items():
        features = policy.features
        arrays |= {
            f"policy.{name}.view": policy.view,
            f"policy.{name}.prototypes": features.dsom.prototypes,
            f"policy.{name}.weights": policy.weights,
        }
        if features.scaling:
            arrays[f"policy.{name}.scaling"] = np.array(astuple(features.scaling))
        policies[name] = {
            "first_action": policy.first_action,
            "actions": policy.action_names,
            "reach": features.dsom.reach,
            "width": features.width,
            "background_neuron": features.background_neuron,
            "background_radius": features.background_radius,
            "recurrence": policy.recurrence,
        }
    for name, data in (("memory", learner.memory.contents()), ("inherited", learner.inherited)):
        arrays |= {f"{name}.{column}": values for column, values in data.columns().items()}
    facts = {
        "layout": asdict(learner.layout),
        "policies": policies,
        "counters": {name: getattr(learner, name) for name in _COUNTERS},
        "plateau": asdict(learner.plateau),
        "longest_episode": learner.starts.longest,
        "results": results,
        "identity": _identity(learner.settings),
    }
    write_checkpoint(run.checkpoint_file, _KIND, facts, arrays, version=2)


class Checkpoint:
    """A stripe run's checkpoint, read whole: its policies, memory and counters."""

    def __init__(self, run: RunFolder, settings: Settings | None = None) -> None:
        """Given the run's own `settings`, it refuses a checkpoint of another run."""
        self.run, self._path = run, run.checkpoint_file
        if not self._path.exists():
            raise UserError(f"{run.path} has no checkpoint: " + _why_none(run))
        self._facts, self._arrays = read_checkpoint(self._path, _KIND)
        with self._explained():
            layout = self._facts["layout"]
            self.layout = Layout(tuple(layout["inputs"]), tuple(layout["actions"]))
            self.tasks: list[str] = list(self._facts["policies"])
            self.steps = int(self._facts["counters"]["steps"])
            self.results: dict[str, Any] = self._facts["results"]
            if settings and (part := self._difference(settings, "datasets" in run.about())):
                raise self.foreign(part)

    def _difference(self, settings: Settings, is_from_dataset: bool) -> str | None:
        names = [task.name for task in settings.tasks]
        policy = self.policy()
        agrees = {
            "source of transitions": is_from_dataset == ("bellman_error" in self.results),
            "sensor or actions": is_from_dataset or self.layout == settings.layout,
            "tasks": self.tasks == names[: len(self.tasks)],
            "learner settings": policy.recurrence == settings.learner.recurrence
            and (policy.features.scaling or policy.features.dsom.side == settings.learner.map_side),
        }
        # Up to 0.3.0, a checkpoint had no identity.
        saved = self._facts.get("identity", {})
        agrees |= {key: saved.get(key, own) == own for key, own in _identity(settings).items()}
        return next((part for part, is_same in agrees.items() if not is_same), None)

    def foreign(self, part: str) -> UserError:
        return UserError(
            f"{self._path} is another run's checkpoint, by its {part}: put this run's back, or "
            "move it away and --resume learns again from the store"
        )

    def policy(self, task: str | None = None) -> MapPolicy:
        task = task or self.tasks[-1]
        if task not in self.tasks:
            raise UserError(f"unknown task {task!r}: this run learned {', '.join(self.tasks)}")
        with self._explained():
            facts = self._facts["policies"][task]
            view, prototypes, weights = (
                self._arrays[f"policy.{task}.{part}"] for part in ("view", "prototypes", "weights")
            )
            scaling = self._arrays.get(f"policy.{task}.scaling")
            features = Features(
                Dsom(prototypes, facts["reach"]),
                facts["width"],
                facts["background_neuron"],
                facts["background_radius"],
                None if scaling is None else Scaling(*scaling),
            )
            layout = Layout(self.layout.inputs, tuple(facts["actions"]))
            first_action = facts.get("first_action", 0)
            return MapPolicy(layout, view, features, weights, facts["recurrence"], first_action)

    def transitions(self, part: str = "memory") -> Transitions:
        prefix = f"{part}."
        with self._explained():
            return Transitions(
                **{
                    k.removeprefix(prefix): v
                    for k, v in self._arrays.items()
                    if k.startswith(prefix)
                }
            )

    def restore(self, learner: MapLearner) -> None:
        with self._explained():
            for name in _COUNTERS:
                setattr(learner, name, self._facts["counters"][name])
            learner.plateau = Plateau(**self._facts["plateau"])
            if "starts" in self._arrays:
                learner.starts = EpisodeStarts(
                    self._arrays["starts"], self._facts["longest_episode"]
                )
        learner.policies = {task: self.policy(task) for task in self.tasks}
        learner.inherited = self.transitions("inherited")
        learner.memory.add_all(self.transitions())
        learner.resume(self._arrays.get("explorer.weights"))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError) as error:
            raise UserError(f"{self._path} is damaged: {error!r}") from None


def _why_none(run: RunFolder) -> str:
    is_lost = "performed" not in run.about() and count_stored(run.store_file)
    return "learn --resume makes one from its store" if is_lost else "nothing was learned in it"


def read_policy(run: Path, task: str | None = None) -> MapPolicy:
    return Checkpoint(RunFolder.open(run)).policy(task)

"""Learned tasks to perform: one, or a chain of them from one run or several."""

from pathlib import Path
from typing import Any, NamedTuple

from khepera_devrl.development.checkpoint import Checkpoint, read_policy
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.errors import UserError
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings import Settings


class Skill(NamedTuple):
    """A task that a run learned. Without a name, it is the run's last."""

    run: Path
    task: str | None

    def policy(self) -> MapPolicy:
        return read_policy(self.run, self.task)


def skills_named(text: str, run: Path) -> list[Skill]:
    """Reads a list with commas. Each entry is a TASK of `run`, or RUN:TASK for another run's."""
    entries = [entry.strip().rpartition(":") for entry in text.split(",")]
    if not all(folder or task for folder, _, task in entries):
        raise UserError(f"the tasks {text!r} have an empty entry")
    return [Skill(Path(folder) if folder else run, task or None) for folder, _, task in entries]


def skills_to_perform(text: str | None, run: Path, settings: Settings) -> list[Skill]:
    """One for each of `settings.performed`."""
    if text:
        return skills_named(text, run)
    return [Skill(run, task) for task in settings.chain] or [Skill(run, None)]


def chain_settings(skills: list[Skill], run: Path) -> dict[str, Any]:
    """The tasks, actions and chain of `run`, with those of the skills from other runs added."""
    own = RunFolder.open(run).settings()
    tasks, actions, chain = {task.name: task for task in own.tasks}, dict(own.actions), []
    for skill in skills:
        folder = RunFolder.open(skill.run)
        settings, learned = folder.settings(), Checkpoint(folder)
        learned.policy(name := skill.task or learned.tasks[-1])
        if settings.sensor != own.sensor:
            raise UserError(f"{skill.run} and {run} cannot be chained: their sensors differ")
        for action, move in settings.actions.items():
            known = actions.setdefault(action, move)
            if (known.turn_deg, known.forward_m) != (move.turn_deg, move.forward_m):
                raise UserError(f"{skill.run} and {run} cannot be chained: {action!r} differs")
        task = settings.task(name)
        if tasks.setdefault(name, task) != task:
            name = f"{name[:30]}_{len(tasks)}"
            tasks[name] = task.model_copy(update={"name": name})
        chain.append(name)
    return {
        "tasks": [task.model_dump() for task in tasks.values()],
        "actions": {name: move.model_dump() for name, move in actions.items()},
        "chain": chain,
    }

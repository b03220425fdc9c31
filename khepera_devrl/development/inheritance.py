"""Starting a learner from what another run remembers."""

from dataclasses import replace
from pathlib import Path

from khepera_devrl.development.checkpoint import Checkpoint
from khepera_devrl.development.learner import MapLearner
from khepera_devrl.errors import UserError
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings.task import Action
from khepera_devrl.transitions import Recording, Transitions


def inherit(learner: MapLearner, source: Path) -> None:
    """Gives `learner` the memory and policy of the run in `source`, for `--from`."""
    run = RunFolder.open(source)
    settings = run.settings()
    checkpoint, moves = Checkpoint(run, settings), settings.actions
    policy = checkpoint.policy()
    if policy.recurrence != learner.settings.learner.recurrence:
        raise UserError(f"{source} was learned with learner.recurrence {policy.recurrence}")
    own = {n: move for n, move in learner.settings.actions.items() if n in learner.layout.actions}
    names = tuple(_counterpart(name, moves, own, source) for name in checkpoint.layout.actions)
    if learner.inherits_weights and names != checkpoint.layout.actions:
        raise UserError(
            f"the talk preset cannot start from {source}, whose actions move differently"
        )
    memory = Recording(
        replace(checkpoint.layout, actions=names),
        Transitions.join(checkpoint.transitions("inherited"), checkpoint.transitions()),
    )
    learner.inherit(
        memory.in_layout(learner.layout, f"the checkpoint of {source}", "this run"), policy
    )


def _counterpart(
    name: str, theirs: dict[str, Action], ours: dict[str, Action], source: Path
) -> str:
    """This run's action that stands for the other run's action `name`.

    It must move in the same direction. Of several, the one of that name wins, or else the nearest.
    """
    if name not in theirs or not ours:
        return name  # A dataset's own action, whose move nobody stated.
    move = theirs[name]
    alike = [own for own, action in ours.items() if _direction(action) == _direction(move)]
    if not alike:
        raise UserError(f"no action of this run goes the way that {name!r} does in {source}")
    if name in alike:
        return name
    return min(alike, key=lambda own: abs(_size(ours[own]) - _size(move)))


def _direction(action: Action) -> tuple[bool, ...]:
    return action.turn_deg > 0, action.turn_deg < 0, action.forward_m > 0, action.forward_m < 0


def _size(action: Action) -> float:
    return action.turn_deg or action.forward_m

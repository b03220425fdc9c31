"""What a recording says of how it was made."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.settings.arena import ArenaSettings
from khepera_devrl.settings.environment import EnvironmentSettings
from khepera_devrl.settings.loading import validate
from khepera_devrl.settings.robot import OWN_ROBOT, SIMULATED_ROBOTS
from khepera_devrl.settings.section import Name, Section
from khepera_devrl.settings.sensor import SensorSettings
from khepera_devrl.settings.task import Action, Episode, RewardPart


class Provenance(Section):
    """A recording's `about`, checked. What it does not say is None."""

    model_config = ConfigDict(extra="ignore")

    robot: Name | None = None
    sensor: SensorSettings | None = None
    moves: dict[Name, Action] | None = None
    rewards: tuple[tuple[RewardPart, ...], ...] | None = None
    """Each task's reward."""
    episodes: tuple[Episode, ...] | None = None
    """Each task's endings, if any has them."""
    scored_steps: tuple[int, ...] | None = None
    arena: ArenaSettings | None = None
    """The room, if it was a simulated one."""
    environment: EnvironmentSettings | None = None

    @classmethod
    def of(cls, settings: Settings) -> Provenance:
        if settings.environment:
            return cls(robot=settings.robot.kind, environment=settings.environment)
        episodes = tuple(task.episode for task in settings.tasks)
        return cls(
            robot=settings.robot.kind,
            sensor=settings.sensor,
            moves=settings.actions,
            rewards=tuple(task.reward for task in settings.tasks),
            episodes=episodes if any(episode.can_end for episode in episodes) else None,
            scored_steps=tuple(task.scored_steps for task in settings.tasks),
            arena=settings.arena if settings.robot.kind in SIMULATED_ROBOTS else None,
        )

    @classmethod
    def read(cls, about: dict[str, Any], where: Path | str) -> Provenance:
        try:
            return validate(cls, about)
        except UserError as error:
            raise UserError(f"{where} is damaged: {error}") from None

    def of_task(self, number: int) -> Provenance:
        """The same, as if only that task had been recorded."""
        lists = {name: getattr(self, name) for name in ("rewards", "episodes", "scored_steps")}
        return self.model_copy(
            update={n: own and own[number : number + 1] for n, own in lists.items()}
        )

    def about(self) -> dict[str, Any]:
        return {key: value for key, value in self.model_dump(mode="json").items() if value}

    def require_same(self, new: Provenance, where: Path) -> None:
        """Refuses to add rows that were made in another way."""
        if self.robot and new.robot and self.robot != new.robot:
            raise UserError(
                f"{where} was recorded on {_robot_name(self.robot)}, and takes no transitions "
                f"from {_robot_name(new.robot)}: choose another --out"
            )
        for key in ("sensor", "moves", "rewards", "episodes", "arena"):
            ours, theirs = getattr(self, key), getattr(new, key)
            if ours and theirs and ours != theirs:
                raise UserError(
                    f"{where} was recorded with other {key} settings: leave them as they were, "
                    "or choose another --out"
                )


def _robot_name(robot: str) -> str:
    return "a program's own robot" if robot == OWN_ROBOT else f"the robot {robot}"

"""What a run on a Gymnasium environment knows of that environment."""

from pydantic import Field

from khepera_devrl.settings.section import Name, Section
from khepera_devrl.settings.sensor import MAX_INPUTS

ENVIRONMENT = "gym"
"""The robot kind of such a run."""
MAX_ACTIONS = 32


class EnvironmentSettings(Section):
    inputs: tuple[Name, ...] = Field(min_length=1, max_length=MAX_INPUTS)
    """A name for each number of an observation."""
    actions: tuple[Name, ...] = Field(min_length=2, max_length=MAX_ACTIONS)
    """A name for each action."""
    first_action: int = 0
    """The environment's number for its first action."""
    has_reward_function: bool = False
    """Whether a function took the place of its reward."""
    id: str | None = Field(default=None, pattern=r"^[\w./-]{1,200}$")
    """Its Gymnasium id, if learn --gym made it. One that would import a module is not kept."""

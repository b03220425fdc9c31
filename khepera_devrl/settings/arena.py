"""The simulated room. The defaults make the reference task."""

from typing import Annotated

from pydantic import Field

from khepera_devrl.settings.section import Name, Section

Side = Annotated[int, Field(ge=32, le=4096)]


class Panel(Section):
    hue_deg: float = Field(default=225.0, ge=0, le=360)
    """The panel's paint."""
    bearing_deg: float = Field(default=0.0, ge=-360, le=360)
    """Its direction from the room's centre. Positive is left."""
    distance_m: float = Field(default=0.5, ge=0.15, le=5)
    """Its distance from the room's centre."""
    width_m: float = Field(default=0.25, gt=0, le=2)
    """Its width."""


class ArenaSettings(Section):
    panels: dict[Name, Panel] = Field(default={"blue": Panel()}, min_length=1, max_length=6)
    """The panels, each named after the sensor's colour that sees it."""
    level_noise: float = Field(default=0.02, ge=0, le=0.5)
    """Deviation of the noise on each level."""
    turn_error: float = Field(default=0.1, ge=0, le=0.5)
    """Deviation of each turn's slip, as a share of the turn. Odometry does not see it."""
    wall_tint: float = Field(default=0.0, ge=0, le=0.6)
    """Mean share of the walls that has the first panel's colour. It varies around the room."""
    dart_chance: float = Field(default=0.0, ge=0, le=1)
    """Chance per action that the first panel, when faced, darts to either side (fast loop only)."""
    dart_deg: tuple[float, ...] = Field(default=(20.0, 70.0), min_length=1)
    """How far a darting panel moves during each action."""
    episode_steps: int | None = Field(default=None, ge=1)
    """Put the robot back at the centre after this many actions (fast loop only)."""
    image_size: tuple[Side, Side] = (160, 120)
    """Width and height of the simulated camera's images."""

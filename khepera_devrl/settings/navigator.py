"""The navigator: its camera's mount, what it may be asked to find, and when it gives up."""

from pydantic import Field

from khepera_devrl.settings.section import Name, Section
from khepera_devrl.settings.sensor import ColourRange


class NavigatorSettings(Section):
    camera_height_m: float | None = Field(default=None, ge=0.01, le=3)
    """The lens above the floor, which calibrate measures. By default, the robot's own figure."""
    camera_pitch_deg: float | None = Field(default=None, ge=-45, le=60)
    """Positive looks down. By default, the robot's own figure, or else 0."""
    camera_ahead_m: float = Field(default=0.0, ge=-2, le=2)
    """How far the lens is ahead of the point that the robot turns about."""
    weights: str | None = None
    """A range network from `navigator train`, in place of the shipped one."""
    colours: dict[Name, ColourRange] = Field(default={}, max_length=16)
    """More colours to find, or other ranges for the built-in ones."""
    use_ranges: bool = True
    """IR, sonar and lidar add to the map. The stop rules use them either way."""
    time_limit_s: float = Field(default=1800.0, gt=0, le=86_400)
    """An order that takes longer ends undone."""
    patience_s: float = Field(default=20.0, gt=0, le=86_400)
    """So does one for which the robot cannot move for this long, as with a dead camera."""

"""What the robot senses."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from khepera_devrl.senses import PictureSenses, senses_named
from khepera_devrl.settings.section import Name, Section, Topic

MAX_STRIPES = 32
MAX_INPUTS = 32
"""Of a map that grows."""
PROXIMITY = "ir"

Share = Annotated[float, Field(ge=0, le=1)]
Hue = Annotated[float, Field(ge=0, le=360)]


def _require_band(rows: tuple[float, float] | None) -> None:
    if rows and rows[0] >= rows[1]:
        raise ValueError("rows must go from top to bottom, such as [0.35, 0.6]")


class ColourRange(Section):
    hue_deg: tuple[Hue, Hue] = (190.0, 270.0)
    """Lowest and highest hue. A range through red wraps, as in [340, 20]."""
    min_saturation: float = Field(default=0.4, ge=0, le=1)
    """Paler pixels do not count."""
    min_value: float = Field(default=0.15, ge=0, le=1)
    """Darker pixels do not count."""
    max_saturation: float = Field(default=1.0, ge=0, le=1)
    """More vivid pixels do not count. Lower it for white."""
    max_value: float = Field(default=1.0, ge=0, le=1)
    """Brighter pixels do not count. Lower it for black."""
    rows: tuple[Share, Share] | None = None
    """This colour's own band, in place of sensor.rows. [0.85, 1] is the floor just ahead."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_band(self.rows)
        for part in ("saturation", "value"):
            if getattr(self, f"min_{part}") > getattr(self, f"max_{part}"):
                raise ValueError(f"min_{part} is above max_{part}, so no pixel would count")
        return self


class Ranges(Section):
    ir: tuple[Name, ...] = ()
    """The IR sensors that are read, by their names."""
    sonar: tuple[Name, ...] = ()
    """Or the ultrasound sensors."""
    scan_sectors: int = Field(default=0, ge=0, le=MAX_INPUTS)
    """Or the nearest thing in each of this many sectors of a laser scan, leftmost first."""
    span_deg: float = Field(default=180.0, ge=5, le=360)
    """The angle that the sectors cover together, centred straight ahead."""
    reach_m: float = Field(default=0.2, gt=0, le=100)
    """Anything farther reads as this."""

    @model_validator(mode="before")
    @classmethod
    def _reach_of_source(cls, given: object) -> object:
        if isinstance(given, dict) and "reach_m" not in given and not given.get("ir"):
            return given | {"reach_m": 1.0}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.ir, self.sonar, self.scan_sectors))) != 1:
            raise ValueError("give one of ir, sonar and scan_sectors")
        return self

    @property
    def parts(self) -> tuple[str, ...]:
        return self.ir or self.sonar or tuple(str(n + 1) for n in range(self.scan_sectors))


class Numbers(Section):
    topic: Topic
    """A topic of any message type."""
    field: str = Field(default="data", pattern=r"^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$")
    """The message's field that holds the numbers, such as twist.twist.linear.x."""
    count: int = Field(default=1, ge=1, le=MAX_INPUTS)
    """How many numbers that field holds."""
    limits: tuple[float, float] | None = None
    """The lowest and highest value. Others, infinity too, read as these."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.limits and self.limits[0] >= self.limits[1]:
            raise ValueError("limits must go from low to high")
        return self


class SensorSettings(Section):
    stripes: int = Field(default=3, ge=1, le=MAX_STRIPES)
    """How many stripes of equal angle the view is cut into."""
    fov_deg: float = Field(default=60.0, ge=5, le=170)
    """Horizontal field of view. A camera_info message takes precedence."""
    rows: tuple[Share, Share] = (0.35, 0.6)
    """Top and bottom of the band that is read, as shares of the image's height."""
    smoothing: float = Field(default=0.0, ge=0, le=1)
    """Average over this share of the band's rows first, against a noisy camera."""
    edge_growth: float = Field(default=0.0, ge=0, le=0.02)
    """Widen coloured areas by this share of the image at each side, against blurred colour."""
    colours: dict[Name, ColourRange] = Field(default={"blue": ColourRange()}, max_length=6)
    """The colours that are measured. Each gives one level per stripe. {} needs no camera."""
    extra: tuple[Name, ...] = ()
    """More senses, by the names of their files in khepera_devrl/senses."""
    proximity: bool = False
    """Add the nearness of what is ahead, from the IR sensors, as a last level."""
    ranges: dict[Name, Ranges] = Field(default={}, max_length=MAX_INPUTS)
    """Senses that measure distances, in metres."""
    topics: dict[Name, Numbers] = Field(default={}, max_length=MAX_INPUTS)
    """Senses that read numbers from ROS topics."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_band(self.rows)
        if len({name[0] for name in self.colours}) < len(self.colours):
            raise ValueError("colours need different initials, which name their levels (b1, r1)")
        if clash := self.colours.keys() & {PROXIMITY, *senses_named(self.extra)}:
            raise ValueError(f"{clash.pop()!r} names a sense, and so cannot name a colour")
        senses = [*self.colours, *senses_named(self.extra_senses), *self.ranges, *self.topics]
        for kind, names in (("senses", senses), ("inputs", self.inputs)):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two {kind} are called {twice[0]!r}")
        if not senses:
            raise ValueError("the robot needs a sense: give colours, ranges or topics")
        return self

    @property
    def extra_senses(self) -> tuple[str, ...]:
        """The names of the senses from files of their own."""
        return (*self.extra, *[PROXIMITY] * self.proximity)

    @property
    def picture_levels(self) -> int:
        """How many inputs come from the camera. They are the first of a reading."""
        return len(self.colours) * self.stripes + PictureSenses(self.extra_senses).levels

    @property
    def reads_scan(self) -> bool:
        return any(sense.scan_sectors for sense in self.ranges.values())

    def band(self, colour: str) -> tuple[float, float]:
        return self.colours[colour].rows or self.rows

    @property
    def senses(self) -> dict[str, tuple[str, ...]]:
        """The names of each sense's inputs, in the order of a reading."""
        numbers = range(1, self.stripes + 1)
        senses = {name: tuple(f"{name[0]}{k}" for k in numbers) for name in self.colours}
        for name, sense in senses_named(self.extra_senses).items():
            senses[name] = tuple(f"{name}{k + 1}" for k in range(sense.levels))
        for name, ranges in self.ranges.items():
            senses[name] = tuple(
                f"{name}_{part.removeprefix(name + '_')}_m" for part in ranges.parts
            )
        for name, topic in self.topics.items():
            senses[name] = tuple(f"{name}_{k + 1}" for k in range(topic.count))
        return senses

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for names in self.senses.values() for name in names)

    def extent(self, sense: str) -> float:
        """From the sense's lowest value to its highest, or 0 if that is not known."""
        if sense in self.topics:
            lowest, highest = self.topics[sense].limits or (0.0, 0.0)
            return highest - lowest
        return self.ranges[sense].reach_m if sense in self.ranges else 1.0

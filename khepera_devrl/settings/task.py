"""What the robot can do, what it is rewarded for, and when an episode ends."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from khepera_devrl.settings.section import Name, Section, Topic

Turn = Annotated[float, Field(ge=-170, le=170)]
Advance = Annotated[float, Field(ge=-0.5, le=0.5)]


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


def _as_span(value: object) -> object:
    return [value, value] if isinstance(value, int | float) else value


class Action(Section):
    turn_deg: float = Field(default=0.0, ge=-170, le=170)
    """How far it turns. Positive is left."""
    forward_m: float = Field(default=0.0, ge=-0.5, le=0.5)
    """How far it drives. Negative is backward. With a turn, it drives an arc."""
    late: bool = False
    """The learner gets this action only when it grows."""
    copies: Name | None = None
    """The action whose weights a late action starts with. The first, by default."""


REFERENCE_ACTIONS = {
    "stop": Action(),
    "left": Action(turn_deg=30),
    "right": Action(turn_deg=-30),
    "slow_left": Action(turn_deg=10, late=True, copies="left"),
    "slow_right": Action(turn_deg=-10, late=True, copies="right"),
}


class Condition(Section):
    sense: Name | None = None
    """The sense whose value is tested, in the reading after the action."""
    weights: tuple[float, ...] | None = None
    """The value is the sum of the sense's inputs times these. For ranges it is the nearest."""
    at_least: float | None = None
    """What the value must reach."""
    at_most: float | None = None
    """What it must not pass."""
    action: Annotated[tuple[Name, ...], BeforeValidator(_as_list)] = ()
    """The action must be this one, or one of these."""
    refused: bool | None = None
    """Whether a stop rule must have cut the move short, or must not have."""

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("at_least is above at_most, so it can never hold")
        return self


Conditions = Annotated[tuple[Condition, ...], BeforeValidator(_as_list)]


class RewardPart(Condition):
    graded: tuple[float, float] | None = None
    """It holds by degrees: not at all at the first of these values, and fully at the second."""
    also: Conditions = ()
    """More conditions that must hold with it."""
    pays: float | None = Field(default=None, ge=-1e6, le=1e6)
    """What it adds to the reward by itself. Entries without this pay 1 when they all hold."""
    topic: Topic | None = None
    """The reward comes on this topic instead, as a number in the field data."""
    late_s: tuple[float, float] | None = None
    """That topic's messages are single rewards that come this late, such as [0.3, 1]."""

    @property
    def is_a_threshold(self) -> bool:
        return self.model_dump(exclude_defaults=True).keys() <= {"sense", "weights", "at_least"}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.graded and self.graded[0] == self.graded[1]:
            raise ValueError("graded needs two different values")
        if self.late_s and not (self.topic and 0 <= self.late_s[0] < self.late_s[1] <= 30):
            raise ValueError("late_s needs a topic, and two rising times from 0 to 30 s")
        tests = self.model_dump(exclude={"topic", "late_s", "pays"}, exclude_defaults=True)
        if self.topic and tests:
            raise ValueError(f"an entry with a topic takes no {next(iter(tests))}")
        return self


class ResetMove(Section):
    turn_deg: Annotated[tuple[Turn, Turn], BeforeValidator(_as_span)] = (0.0, 0.0)
    """A turn, or two between which it is drawn at random."""
    forward_m: Annotated[tuple[Advance, Advance], BeforeValidator(_as_span)] = (0.0, 0.0)
    """A distance, or two between which it is drawn at random."""
    until: Conditions = ()
    """Make the move as often as it takes for all of these to hold, which may be never."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(condition.action for condition in self.until):
            raise ValueError("a reset takes no actions, so until cannot name one")
        return self

    @property
    def spans(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return self.turn_deg, self.forward_m


class Episode(Section):
    succeeds: Conditions = ()
    """The episode ends well when all of these hold."""
    fails: Conditions = ()
    """It ends badly when all of these hold."""
    most_steps: int | None = Field(default=None, ge=1)
    """It is cut off after this many actions."""
    reset: tuple[ResetMove, ...] = Field(default=(), max_length=32)
    """The moves by which the robot then gets ready for the next one."""

    @property
    def can_end(self) -> bool:
        return bool(self.succeeds or self.fails or self.most_steps)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.reset and not self.can_end:
            raise ValueError("a reset needs an end: give succeeds, fails or most_steps")
        return self


REFERENCE_REWARD = RewardPart(sense="blue", weights=(0.7, 1.0, 0.7), at_least=1.2)


class Task(Section):
    name: Name = "face_panel"
    """Names the task's policy in a run."""
    reward: Annotated[tuple[RewardPart, ...], BeforeValidator(_as_list)] = (REFERENCE_REWARD,)
    """What an action earns."""
    actions: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """The actions that this task may use. All, by default."""
    sees: tuple[Name, ...] | None = Field(default=None, min_length=1)
    """The senses that the learner gets. By default, all but colours that the task leaves out."""
    episode: Episode = Episode()
    steps: int = Field(default=600, ge=1, le=100_000_000)
    """How many transitions are taken from the robot for this task."""
    scored_steps: int = Field(default=20, ge=1, le=1000)
    """How many actions each trial has when the task is scored."""

    def conditions(self) -> Iterator[Condition]:
        """All that its reward and its endings test."""
        for part in self.reward:
            yield from (part, *part.also)
        yield from (*self.episode.succeeds, *self.episode.fails)

    @property
    def senses(self) -> tuple[str, ...]:
        """The senses that its reward and its endings name."""
        return tuple(dict.fromkeys(c.sense for c in self.conditions() if c.sense))

    @property
    def from_topic(self) -> RewardPart | None:
        """The part of its reward that comes on a topic."""
        return next((part for part in self.reward if part.topic), None)

    @property
    def is_rewarded_from_outside(self) -> bool:
        """By a topic, a function or an environment, so that a reading cannot tell its reward."""
        return not self.reward or self.from_topic is not None

    @property
    def is_a_threshold(self) -> bool:
        """Whether it pays 1 when some weighted sums are high enough, and nothing else."""
        return bool(self.reward) and all(part.is_a_threshold for part in self.reward)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(bool(part.topic) for part in self.reward) > 1:
            raise ValueError("a reward may come from one topic only")
        return self

    def completed(self, levels: Mapping[str, int]) -> "Task":
        """With the reference reward's values for what a plain test of levels leaves out.

        `levels` has the number of levels of each sense that has them.
        """

        def complete(part: RewardPart) -> RewardPart:
            if not part.is_a_threshold or (part.sense and part.sense not in levels):
                return part
            usual: dict[str, Any] = REFERENCE_REWARD.model_dump(exclude_defaults=True)
            if part.sense and levels[part.sense] != len(usual["weights"]):
                del usual["weights"]
            return RewardPart(**(usual | part.model_dump(exclude_defaults=True)))

        return self.model_copy(update={"reward": tuple(map(complete, self.reward))})

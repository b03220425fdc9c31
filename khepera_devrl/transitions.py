"""Experience, as the learner, the store and the file formats exchange it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.errors import UserError

LARGEST_REWARD = 1e12
LARGEST_INPUT = 1e15
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,39}$"


def is_level(name: str) -> bool:
    """Whether an input of that name, such as b1 or ir1, runs from 0 to 1. Others have any scale."""
    return bool(re.fullmatch(r"[a-z]+[1-9]\d*", name))


@dataclass(frozen=True)
class Layout:
    """What the numbers in a transition stand for."""

    inputs: tuple[str, ...]
    actions: tuple[str, ...]

    def __post_init__(self) -> None:
        # Names from files end up in CSV cells and figures, where they must stay plain text.
        for name in (*self.inputs, *self.actions):
            if not re.fullmatch(NAME_PATTERN, name):
                raise UserError(f"{name!r} is no valid name for an input or an action")

    @property
    def levels(self) -> Bools:
        """Which inputs run from 0 to 1."""
        return np.array(list(map(is_level, self.inputs)), dtype=bool)

    def require_inputs(self, inputs: Sequence[str], ours: str, theirs: str) -> None:
        if tuple(inputs) != self.inputs:
            raise UserError(
                f"stripe counts or senses differ: {ours} has {len(self.inputs)} "
                f"({', '.join(self.inputs)}), but {theirs} has {len(inputs)} ({', '.join(inputs)})"
            )

    def indices_in(self, actions: Sequence[str], ours: str, theirs: str) -> Ints:
        """Where each of this layout's actions stands in another list."""
        for name in self.actions:
            if name not in actions:
                raise UserError(
                    f"unknown action {name!r} in {ours}: {theirs} has {', '.join(actions)}"
                )
        return np.array([actions.index(name) for name in self.actions], dtype=np.int64)


class Transition(NamedTuple):
    """One step of experience: a reading, an action, its reward and the next reading."""

    levels: Floats
    action: int
    reward: float
    next_levels: Floats
    ended: bool = False
    """The episode succeeded or failed here, so nothing follows. One that is cut off has not."""
    refused: bool = False
    """A stop rule cut the move short."""


class Outcome(NamedTuple):
    """What a move led to."""

    levels: Floats
    refused: bool = False
    midway_s: float = 0.0
    """When the move was half done, on the controller's clock."""


def _no_flags() -> Bools:
    return np.zeros(0, dtype=bool)


@dataclass(frozen=True)
class Transitions:
    """Transitions as columns. A row of weight w stands for w like it."""

    levels: Floats
    actions: Ints
    rewards: Floats
    next_levels: Floats
    weights: Floats
    ended: Bools = field(default_factory=_no_flags)
    refused: Bools = field(default_factory=_no_flags)
    """Both are false throughout if they are left out."""

    def __post_init__(self) -> None:
        for name in ("ended", "refused"):
            if not len(getattr(self, name)):
                object.__setattr__(self, name, np.zeros(len(self), dtype=bool))

    @classmethod
    def of(cls, rows: Sequence[Transition], inputs: int) -> Transitions:
        return cls(
            np.array([row.levels for row in rows], dtype=np.float64).reshape(-1, inputs),
            np.array([row.action for row in rows], dtype=np.int64),
            np.array([row.reward for row in rows], dtype=np.float64),
            np.array([row.next_levels for row in rows], dtype=np.float64).reshape(-1, inputs),
            np.ones(len(rows)),
            np.array([row.ended for row in rows], dtype=bool),
            np.array([row.refused for row in rows], dtype=bool),
        )

    @classmethod
    def from_table(cls, table: Floats) -> Transitions:
        """From rows of levels, action, reward and next levels."""
        k = (table.shape[1] - 2) // 2
        actions = table[:, k].astype(np.int64)
        return cls(table[:, :k], actions, table[:, k + 1], table[:, k + 2 :], np.ones(len(table)))

    @classmethod
    def join(cls, *parts: Transitions) -> Transitions:
        columns = zip(*(part.columns().values() for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def require_valid(self, layout: Layout, where: str) -> None:
        inputs = np.hstack([self.levels, self.next_levels])
        levels = inputs[:, np.tile(layout.levels, 2)]
        faults = {
            "a level is not from 0 to 1": ~((levels >= 0) & (levels <= 1)).all(axis=1),
            "an input is NaN or beyond ±1e15": ~(np.abs(inputs) <= LARGEST_INPUT).all(axis=1),
            "the reward is NaN or beyond ±1e12": ~(np.abs(self.rewards) <= LARGEST_REWARD),
            "unknown action": (self.actions < 0) | (self.actions >= len(layout.actions)),
        }
        for cause, rows in faults.items():
            if rows.any():
                raise UserError(f"{where}, row {rows.argmax() + 1}: {cause}")

    def columns(self) -> dict[str, np.ndarray]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, rows: slice | Ints | Bools) -> Transitions:
        return Transitions(*(column[rows] for column in self.columns().values()))

    def rows(self) -> list[Transition]:
        actions, rewards = self.actions.tolist(), self.rewards.tolist()
        flags = self.ended.tolist(), self.refused.tolist()
        return list(map(Transition, self.levels, actions, rewards, self.next_levels, *flags))


@dataclass(frozen=True)
class Recording:
    """Transitions, with the names of their levels and actions."""

    layout: Layout
    transitions: Transitions
    about: dict[str, Any] = field(default_factory=dict)
    """What the file says of the robot, the sensor, the moves and the rewards."""
    warnings: tuple[str, ...] = ()
    """What reading the file left out, and why."""

    @classmethod
    def join(cls, named: dict[str, Recording]) -> Recording:
        """One after the other. `about` keeps what all of them say."""
        first_name, first = next(iter(named.items()))
        actions = dict.fromkeys(name for part in named.values() for name in part.layout.actions)
        layout = Layout(first.layout.inputs, tuple(actions))
        parts = (part.in_layout(layout, name, first_name) for name, part in named.items())
        about = {
            key: value
            for key, value in first.about.items()
            if all(part.about.get(key) == value for part in named.values())
        }
        warnings = dict.fromkeys(line for part in named.values() for line in part.warnings)
        return cls(layout, Transitions.join(*parts), about, tuple(warnings))

    @property
    def fits_format_1(self) -> bool:
        """Whether it has only levels, and no ending or refused move."""
        data = self.transitions
        return bool(self.layout.levels.all() and not (data.ended | data.refused).any())

    def first(self, count: int) -> Recording:
        return replace(self, transitions=self.transitions[:count])

    def sample(self, count: int, rng: np.random.Generator) -> Recording:
        """A uniform draw without replacement, in recorded order."""
        rows = np.sort(rng.permutation(len(self.transitions))[:count])
        return replace(self, transitions=self.transitions[rows])

    def without_untried_actions(self) -> Recording:
        tried, numbers = np.unique(self.transitions.actions, return_inverse=True)
        layout = Layout(self.layout.inputs, tuple(self.layout.actions[i] for i in tried))
        return replace(self, layout=layout, transitions=replace(self.transitions, actions=numbers))

    def in_layout(self, layout: Layout, ours: str, theirs: str) -> Transitions:
        """The transitions, with inputs ordered and actions numbered as in another layout."""
        data, inputs = self.transitions, self.layout.inputs
        if sorted(inputs) != sorted(layout.inputs):
            self.layout.require_inputs(layout.inputs, ours, theirs)
        elif inputs != layout.inputs:
            # A remembered reading may have its trace after it.
            starts = range(0, data.levels.shape[1], len(inputs))
            order = [start + inputs.index(name) for start in starts for name in layout.inputs]
            data = replace(
                data, levels=data.levels[:, order], next_levels=data.next_levels[:, order]
            )
        numbers = self.layout.indices_in(layout.actions, ours, theirs)
        return replace(data, actions=numbers[data.actions])

"""A task's declared reward and conditions, as functions of what an action led to."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import REFERENCE_REWARD, Condition, RewardPart, Task

NO_ACTION = -1


class _Test:
    """How far one condition holds, from 0 to 1, for one outcome or for rows of them."""

    def __init__(self, condition: Condition, task: Task, settings: Settings) -> None:
        self._condition, senses, who = condition, settings.sensor.senses, f"task {task.name!r}"
        part = condition if isinstance(condition, RewardPart) else RewardPart()
        self._graded = part.graded
        self._is_bounded = (condition.at_least, condition.at_most) != (None, None)
        # One more entry stands for NO_ACTION.
        self._is_named = np.array([name in condition.action for name in (*settings.actions, "")])
        if unknown := set(condition.action) - settings.actions.keys():
            raise UserError(f"{who} names the unknown action {unknown.pop()!r}")
        if condition.sense is None:
            if self._is_bounded or self._graded or condition.weights:
                raise UserError(f"{who} has a bound or weights without a sense")
            return
        if (names := senses.get(condition.sense)) is None:
            raise UserError(
                f"{who} rewards the unknown sense {condition.sense!r}: "
                f"the sensor has {', '.join(senses)}"
            )
        if condition.weights is not None and len(names) != len(condition.weights):
            kind = "stripes" if condition.sense in settings.sensor.colours else "inputs"
            raise UserError(
                f"{who} has {len(condition.weights)} reward weights for "
                f"{len(names)} {condition.sense} {kind}: set its reward's weights in 'tasks'"
            )
        if not (self._is_bounded or self._graded or part.pays is not None):
            raise UserError(f"{who} tests {condition.sense} without at_least, at_most or graded")
        self._weights = _weights(condition, settings)
        first = settings.sensor.inputs.index(names[0])
        self._columns = slice(first, first + len(names))

    def __call__(self, levels: Floats, actions: Ints | int, refused: Bools | bool) -> Floats:
        condition = self._condition
        degree = self._of_sense(levels) if condition.sense else np.ones(levels.shape[:-1])
        if condition.action:
            degree = degree * self._is_named[actions]
        return degree if condition.refused is None else degree * (refused == condition.refused)

    def _of_sense(self, levels: Floats) -> Floats:
        """With no bound and no grading, the value itself."""
        own, condition = levels[..., self._columns], self._condition
        value: Floats = own.min(axis=-1) if self._weights is None else own.dot(self._weights)
        degree = np.float64(1) if self._is_bounded else value
        if self._graded:
            degree = np.clip((value - self._graded[0]) / (self._graded[1] - self._graded[0]), 0, 1)
        if condition.at_least is not None:
            degree = degree * (value >= condition.at_least)
        if condition.at_most is not None:
            degree = degree * (value <= condition.at_most)
        return np.asarray(degree)


def _weights(condition: Condition, settings: Settings) -> Floats | None:
    """None for the nearest of some ranges. Three levels weigh as in the reference task."""
    sensor, sense = settings.sensor, condition.sense or ""
    if condition.weights is not None:
        return np.array(condition.weights)
    if sense in sensor.ranges:
        return None
    usual, count = np.array(REFERENCE_REWARD.weights), len(sensor.senses[sense])
    return usual if sense not in sensor.topics and count == len(usual) else np.ones(count)


class AllOf:
    """How far some conditions hold together: the product of their degrees, or 0 for none."""

    def __init__(self, conditions: Sequence[Condition], task: Task, settings: Settings) -> None:
        self._tests = [_Test(condition, task, settings) for condition in conditions]

    def __bool__(self) -> bool:
        return bool(self._tests)

    def __call__(
        self, levels: Floats, actions: Ints | int = NO_ACTION, refused: Bools | bool = False
    ) -> Floats:
        """`levels` are the readings after the actions."""
        if not self._tests:
            return np.zeros(levels.shape[:-1])
        degree = self._tests[0](levels, actions, refused)
        for test in self._tests[1:]:
            degree = degree * test(levels, actions, refused)
        return degree


class Reward:
    """The sum of what a task's entries pay, but for one from a topic. It knows the endings too."""

    def __init__(self, task: Task, settings: Settings) -> None:
        def all_of(*parts: RewardPart) -> AllOf:
            return AllOf([c for part in parts for c in (part, *part.also)], task, settings)

        declared = [part for part in task.reward if not part.topic]
        self._unpriced = all_of(*(part for part in declared if part.pays is None))
        self._priced = [(part.pays, all_of(part)) for part in declared if part.pays is not None]
        self.succeeds = AllOf(task.episode.succeeds, task, settings)
        self.fails = AllOf(task.episode.fails, task, settings)

    def __call__(
        self, levels: Floats, actions: Ints | int = NO_ACTION, refused: Bools | bool = False
    ) -> Floats:
        """`levels` are the readings after the actions."""
        total = self._unpriced(levels, actions, refused)
        for pays, holds in self._priced:
            total = total + pays * holds(levels, actions, refused)
        return total

    def ends(self, levels: Floats, actions: Ints | int, refused: Bools | bool) -> Bools:
        return self.succeeds(levels, actions, refused) + self.fails(levels, actions, refused) > 0

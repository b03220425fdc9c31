"""A task's declared reward, as a function of readings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.settings.task import Task


class Reward(NamedTuple):
    """1 where every weighted sum of the levels reaches its threshold."""

    weights: Floats
    thresholds: Floats

    @classmethod
    def of(cls, task: Task, settings: Settings) -> Reward:
        senses, inputs = settings.sensor.senses, settings.sensor.inputs
        weights = np.zeros((len(inputs), len(task.reward)))
        for column, condition in enumerate(task.reward):
            names = senses.get(condition.sense)
            if names is None:
                raise UserError(
                    f"task {task.name!r} rewards the unknown sense {condition.sense!r}: "
                    f"the sensor has {', '.join(senses)}"
                )
            if len(names) != len(condition.weights):
                raise UserError(
                    f"task {task.name!r} has {len(condition.weights)} reward weights for "
                    f"{len(names)} {condition.sense} stripes: set its reward's weights in 'tasks'"
                )
            weights[[inputs.index(name) for name in names], column] = condition.weights
        return cls(weights, np.array([condition.at_least for condition in task.reward]))

    def __call__(self, levels: Floats) -> Floats:
        return np.asarray(
            np.logical_and.reduce(levels.dot(self.weights) >= self.thresholds, -1), np.float64
        )

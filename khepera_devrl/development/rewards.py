"""The reward that a robot got, and what to say when none comes."""

from collections import deque
from collections.abc import Iterable
from statistics import fmean
from typing import Any

import numpy as np

from khepera_devrl.arrays import Floats, Ints
from khepera_devrl.errors import UserError
from khepera_devrl.settings.task import Task
from khepera_devrl.transitions import LARGEST_REWARD, Transitions

RECENT_STEPS = 50
_FIRST_WAIT_STEPS, _LATER_WAIT_STEPS = 20, 100
_ADVICE = "check that the sensor sees the target, and that the task's threshold can be reached"


def checked_reward(value: Any, what: str) -> float:
    """A reward from outside, as a float. `what` names it in the error."""
    try:
        reward = float(np.asarray(value).item())
    except (TypeError, ValueError):
        raise UserError(f"{what} must be one number, not {type(value).__name__}") from None
    if not abs(reward) <= LARGEST_REWARD:
        raise UserError(f"{what} is {reward}, but a reward must be a number within ±1e12")
    return reward


class RewardTally:
    """Running statistics of one task's rewards, which are added in order."""

    def __init__(self, rewards: Iterable[float] = ()) -> None:
        self.steps, self.total, self._steps_without = 0, 0.0, 0
        self._recent: deque[float] = deque(maxlen=RECENT_STEPS)
        for reward in rewards:
            self.add(reward)

    def add(self, reward: float) -> None:
        self.steps += 1
        self.total += reward
        self._steps_without = 0 if reward else self._steps_without + 1
        self._recent.append(reward)

    @property
    def mean(self) -> float:
        return self.total / max(1, self.steps)

    @property
    def recent(self) -> float:
        return fmean(self._recent or [0.0])

    def missing_reward(self, is_over: bool = False) -> str | None:
        """A message if no reward has come at all, or none for a long time. Otherwise None."""
        if self.steps == self._steps_without >= (1 if is_over else _FIRST_WAIT_STEPS):
            return f"no reward in {self.steps} steps"
        if self._steps_without >= _LATER_WAIT_STEPS:
            return f"no reward in the last {self._steps_without} steps"
        return None

    def warnings(self, task: Task) -> list[str]:
        """The warnings for a run's summary: one if the task's reward is missing."""
        missing_reward = self.missing_reward(is_over=True)
        if task.from_topic:
            advice = f"check what is published on {task.from_topic.topic}"
        else:
            advice = _ADVICE if task.reward else "check the reward function or the environment"
        return [f"{task.name} got {missing_reward}: {advice}"] if missing_reward else []


def episodes_in(data: Transitions) -> tuple[Ints, Floats]:
    """The step at which each whole episode ended, and its total reward.

    An episode is over where it ended, or where the next transition starts from another reading.
    """
    is_over = data.ended.copy()
    is_over[:-1] |= (data.next_levels[:-1] != data.levels[1:]).any(axis=1)
    ends = np.flatnonzero(is_over)
    return ends + 1, np.diff(data.rewards.cumsum()[ends], prepend=0.0)

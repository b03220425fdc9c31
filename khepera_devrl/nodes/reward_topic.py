"""A task's reward, as another node or a person publishes it."""

import math
import time
from collections.abc import Callable
from typing import Any

from khepera_devrl.development.agents import Agent
from khepera_devrl.development.rewards import checked_reward
from khepera_devrl.errors import UserError
from khepera_devrl.nodes.sense_topics import subscribe_to_any_type
from khepera_devrl.nodes.shell import Shell
from khepera_devrl.robots import ros_messages
from khepera_devrl.settings.task import RewardPart

_PATIENCE_S = 10.0
_PATIENCE_STEPS = 100


class RewardTopic:
    """A stream of the present reward or, with `late_s`, single rewards that come late."""

    def __init__(
        self, node: Shell, part: RewardPart, agent: Agent, now_s: Callable[[], float]
    ) -> None:
        """`now_s` is the controller's clock."""
        assert part.topic
        self._agent, self._now_s, self._first_step = agent, now_s, agent.steps
        self._topic = node.resolve_topic_name(part.topic)
        self._scale = 1.0 if part.pays is None else part.pays
        self._asked_for: object = None
        self._unanswered_s = math.inf
        """Since when it has asked in vain."""
        self._answer: float | None = None
        self._was_heard = False
        subscribe_to_any_type(node, part.topic, self._on_message)

    def reward_for(self, reading: object) -> float | None:
        """What the action that led to this reading gets at once. None until the stream has told."""
        if self._agent.late_credit:
            if not self._was_heard and self._agent.steps - self._first_step >= _PATIENCE_STEPS:
                raise UserError(f"no reward came on {self._topic} in {_PATIENCE_STEPS} actions")
            return 0.0
        if reading is not self._asked_for:
            self._asked_for, self._answer = reading, None
            self._unanswered_s = min(self._unanswered_s, time.monotonic())
        if time.monotonic() - self._unanswered_s > _PATIENCE_S:
            raise UserError(
                f"the reward topic {self._topic} was silent for {_PATIENCE_S:g} s: publish the "
                "present reward all the time, or give late_s for single rewards"
            )
        return self._answer

    def _on_message(self, message: Any) -> None:
        numbers = ros_messages.numbers(message, "data", self._topic)
        reward = self._scale * checked_reward(numbers, f"the reward on {self._topic}")
        self._was_heard, self._answer, self._unanswered_s = True, reward, math.inf
        if self._agent.late_credit:
            self._agent.late_credit.hear(reward, self._now_s())

"""Who chooses the moves in a loop, and is told what they led to."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.curve import growths
from khepera_devrl.development.late_credit import LateCredit
from khepera_devrl.development.performer import Performer, Policy, action_numbers
from khepera_devrl.development.referee import Referee, ResetError
from khepera_devrl.development.rewards import RewardTally, checked_reward
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Device
from khepera_devrl.robots.world import World
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import NO_ACTION
from khepera_devrl.settings.task import Action, Task
from khepera_devrl.transitions import Outcome, Transition

if TYPE_CHECKING:
    from khepera_devrl.development.training import Training

RewardFunction = Callable[[Floats, str, Floats], float]
"""From a reading, the action's name and the next reading."""

_MOST_DROPPED_RESET_MOVES = 5


class Agent(Device, ABC):
    """Chooses the moves in a loop, resets the robot, and rewards and counts the transitions."""

    def __init__(
        self, settings: Settings, tasks: Sequence[Task], steps: int, total_steps: int | None
    ) -> None:
        """Several `tasks` make a chain."""
        self.settings, self.steps, self.total_steps = settings, steps, total_steps
        self._names, self._moves = list(settings.actions), list(settings.actions.values())
        self._levels, self._action, self._dropped = np.zeros(0), NO_ACTION, 0
        self._begin(tasks)
        self.reward_function: RewardFunction | None = None
        late_s = tasks[0].from_topic and tasks[0].from_topic.late_s
        self.late_credit = LateCredit(late_s) if late_s else None
        """Takes the rewards of a task that gets them late."""

    @property
    def done(self) -> bool:
        return self.total_steps is not None and self.steps >= self.total_steps

    @property
    def task(self) -> Task:
        return self._tasks[int(self._referee.tasks[0])]

    @property
    def is_resetting(self) -> bool:
        return bool(self._referee.reset_moves)

    @abstractmethod
    def act(self, levels: Floats) -> int:
        """An index into the settings' actions."""

    def choose(self, levels: Floats) -> Action:
        """The next move: an action, or else a part of the reset."""
        if self._referee.stuck:
            raise self._referee.stuck[0]
        if self._dropped >= _MOST_DROPPED_RESET_MOVES:
            raise ResetError(
                f"the reset of task {self.task.name!r} cannot finish: its move was dropped "
                f"{self._dropped} times in a row"
            )
        if self.is_resetting:
            self._action = NO_ACTION
            return self._referee.reset_moves[0]
        self._levels, self._action = levels, self.act(levels)
        return self._moves[self._action]

    def experience(self, outcome: Outcome | None, given: float = 0.0) -> list[Transition]:
        """Takes what the chosen move led to, and returns the transitions that are now complete.

        `given` is a reward from outside, which adds to the task's own.
        """
        action, is_reset = self._action, self._action == NO_ACTION
        self._dropped = self._dropped + is_reset if outcome is None else 0
        if outcome is None:
            return []
        after, refused = outcome.levels, outcome.refused
        verdict = self._referee.judge(after[None], np.array([action]), np.array([refused]))
        if is_reset:
            return []
        if self.reward_function:
            given = self.reward_function(self._levels.copy(), self._names[action], after.copy())
            given = checked_reward(given, "the reward function's result")
        reward, ended = float(verdict.rewards[0]) + given, bool(verdict.ended[0])
        transition = Transition(self._levels, action, reward, after, ended, refused)
        self.steps += 1
        self._note(transition, bool(verdict.over[0]))
        if self.late_credit:
            return self._complete(self.late_credit.add(transition, outcome.midway_s))
        return self._complete([transition])

    def finish(self) -> list[Transition]:
        """The transitions that were still waiting for late rewards."""
        return self._complete(self.late_credit.finish()) if self.late_credit else []

    def on_all_stored(self) -> None:
        """Every transition so far is safe on disk."""

    def news(self) -> list[str]:
        """A line for each notable event since the last call."""
        return []

    def status(self) -> str:
        """One line, which begins with the reward that the robot got."""
        missing = self.tally.missing_reward(self.done)
        if missing and self.task.from_topic:
            missing += f" on {self.task.from_topic.topic}"
        return ", ".join(filter(None, [*self._progress(), missing]))

    def _begin(self, tasks: Sequence[Task]) -> None:
        rng = np.random.default_rng([self.settings.seed, self.steps, 98])
        self._tasks, self._referee = tasks, Referee(tasks, self.settings, rng)
        self.tally = RewardTally()
        """The rewards of the present task."""

    def _note(self, transition: Transition, is_over: bool) -> None:
        """For an agent that remembers the past of its episode."""

    def _complete(self, transitions: list[Transition]) -> list[Transition]:
        for transition in transitions:
            self.tally.add(transition.reward)
        return transitions

    def _progress(self) -> list[str]:
        return [f"mean reward {self.tally.mean:.2f}", self.task.name * (len(self._tasks) > 1)]


class RandomAgent(Agent):
    """Takes every action equally often, to make a recording."""

    def __init__(self, settings: Settings, steps: int, total_steps: int) -> None:
        settings.require_declared_rewards()
        super().__init__(settings, settings.tasks[:1], steps, total_steps)
        self._rng = np.random.default_rng([settings.seed, steps])

    def act(self, levels: Floats) -> int:
        return int(self._rng.integers(len(self._moves)))


class GreedyAgent(Agent):
    """Performs a policy for each task of a chain, or for one, with no learning or exploration."""

    def __init__(
        self,
        policies: Sequence[Policy],
        settings: Settings,
        tasks: Sequence[Task],
        total_steps: int | None,
    ) -> None:
        for policy in policies:
            action_numbers(policy, settings)
        super().__init__(settings, tasks, 0, total_steps)
        if len(policies) != len(tasks):
            raise UserError("the tasks that are named must be the settings' chain: set 'chain'")
        self._policies = policies
        self.begin_trial()

    def act(self, levels: Floats) -> int:
        return int(self._performers[self._referee.tasks[0]].choose(levels[None])[0])

    def begin_trial(self) -> None:
        """Starts the chain anew, at a new episode."""
        rng = np.random.default_rng([self.settings.seed, self.steps])
        self._referee = Referee(self._tasks, self.settings, rng)
        self._performers = [
            Performer(p, self.settings, t) for p, t in zip(self._policies, self._tasks, strict=True)
        ]

    def _note(self, transition: Transition, is_over: bool) -> None:
        facts = (transition.action, transition.refused, transition.reward, is_over)
        for performer in self._performers:
            performer.note(*(np.array([fact]) for fact in facts))


class LearningAgent(Agent):
    """Learns between actions, so the same seed gives the same run."""

    def __init__(self, training: Training) -> None:
        self.training, self._learner, settings = training, training.learner, training.settings
        task = settings.tasks[settings.task_at(self._learner.steps)]
        super().__init__(settings, [task], self._learner.steps, settings.steps)
        # The learner's own tally may lag behind, in its thread.
        self.tally = deepcopy(training.rewards[task.name])
        self._failed, self._growths_told = False, len(growths(training.curve))

    def act(self, levels: Floats) -> int:
        return self._learner.act(levels)

    def _note(self, transition: Transition, is_over: bool) -> None:
        if is_over:
            self._learner.begin_episode()

    def _complete(self, transitions: list[Transition]) -> list[Transition]:
        for transition in super()._complete(transitions):
            self._run(partial(self.training.observe, transition))
        if len(self.settings.tasks) > 1:
            task = self.settings.tasks[self.settings.task_at(self.steps)]
            if task is not self.task:
                self._begin([task])
        return transitions

    def news(self) -> list[str]:
        points = growths(self.training.curve[:])
        new, self._growths_told = points[self._growths_told :], len(points)
        return [
            f"step {point.step}: it grows to {point.actions} actions and {point.stripes} stripes"
            + ("" if (score := point.simulated_score) is None else f", from a score of {score:.2f}")
            for point in new
        ]

    def _progress(self) -> list[str]:
        point = self.training.curve[-1]
        score = point.simulated_score
        return [
            f"recent reward {self.tally.recent:.2f}",
            point.task,
            f"{point.actions} actions",
            "" if score is None else f"simulated score {score:.2f}",
        ]

    def close(self) -> None:
        self.training.finish(self._failed)

    def __exit__(self, *exception: object) -> None:
        self._failed = any(exception)
        self.close()

    def on_all_stored(self) -> None:
        self._run(self.training.save_if_due)

    def _run(self, job: Callable[[], None]) -> None:
        job()


class BackgroundLearningAgent(LearningAgent):
    """Learns in a thread and acts on the latest fit, so that learning never stalls the robot."""

    def __init__(self, training: Training) -> None:
        super().__init__(training)
        self._worker = ThreadPoolExecutor(1, "learner")
        self._jobs: deque[Future[None]] = deque()

    def close(self) -> None:
        self._worker.shutdown()
        super().close()
        self._raise_failures()

    def _run(self, job: Callable[[], None]) -> None:
        self._jobs.append(self._worker.submit(job))
        self._raise_failures()

    def _raise_failures(self) -> None:
        while self._jobs and self._jobs[0].done():
            self._jobs.popleft().result()


def agent_for(training: Training, world: World) -> LearningAgent:
    """The learning agent that suits the world's clock."""
    return (BackgroundLearningAgent if world.real_time else LearningAgent)(training)

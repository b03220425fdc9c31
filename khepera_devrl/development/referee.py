"""Follows robots through a task's episodes and resets, or through a chain of tasks."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import AllOf, Reward
from khepera_devrl.settings.task import Action, Condition, Task

_RESET_TRIES = 10
_MOST_REPEATS = 50

Reset = Generator[Action, tuple[Floats, bool], None]
"""Gives a reset's moves, and is sent the reading after each and whether it was refused."""


class ResetError(UserError):
    """A robot cannot get ready for its next episode."""


class Verdict(NamedTuple):
    """One entry per robot. Those of robots that were resetting mean nothing."""

    rewards: Floats
    ended: Bools
    """It succeeded or failed."""
    over: Bools
    """It ended, was cut off, or went on to the chain's next task."""


class _Rules:
    """One task's reward, endings and reset."""

    def __init__(self, task: Task, settings: Settings) -> None:
        def of_senses(conditions: Sequence[Condition]) -> AllOf:
            """A reset can change only what is sensed."""
            plain = {"action": (), "refused": None}
            return AllOf(
                [c.model_copy(update=plain) for c in conditions if c.sense], task, settings
            )

        self.task, self.reward, episode = task, Reward(task, settings), task.episode
        self.most_steps = episode.most_steps or np.inf
        self._endings = of_senses(episode.succeeds), of_senses(episode.fails)
        self._untils = [AllOf(move.until, task, settings) for move in episode.reset]

    def reset(self, levels: Floats, rng: np.random.Generator) -> Reset:
        trouble = f"the reset of task {self.task.name!r} cannot finish"
        moves = self.task.episode.reset
        for _ in range(_RESET_TRIES):
            for number, (move, until) in enumerate(zip(moves, self._untils, strict=True), 1):
                turn_deg, forward_m = (rng.uniform(min(span), max(span)) for span in move.spans)
                refused = False
                for _ in range(_MOST_REPEATS):
                    if until(levels, refused=refused):
                        break
                    levels, refused = yield Action(turn_deg=turn_deg, forward_m=forward_m)
                    if not until:
                        break
                else:
                    raise ResetError(
                        f"{trouble}: after {_MOST_REPEATS} repeats of its move {number}, its "
                        "'until' does not hold"
                    )
            if not (moves and any(ending(levels) for ending in self._endings)):
                return
        raise ResetError(f"{trouble}: after {_RESET_TRIES} tries, the episode's ending still holds")


class Referee:
    """Rewards the actions of one robot or many, and says when each must reset itself.

    Several tasks make a chain: a success leads to the next task, with no reset between them.
    """

    def __init__(
        self, tasks: Sequence[Task], settings: Settings, rng: np.random.Generator, robots: int = 1
    ) -> None:
        self._rules, self._rng = [_Rules(task, settings) for task in tasks], rng
        self._never_ends = len(tasks) == 1 and not tasks[0].episode.can_end
        self._none: Bools = np.zeros(robots, dtype=bool)
        self._steps = np.zeros(robots, dtype=np.int64)
        self._resets: dict[int, Reset] = {}
        self.tasks: Ints = np.zeros(robots, dtype=np.int64)
        """Which task each robot is at."""
        self.reset_moves: dict[int, Action] = {}
        """The next move of each robot that is resetting, by its number."""
        self.stuck: dict[int, ResetError] = {}
        """The robots whose reset could not finish."""

    def judge(self, levels: Floats, actions: Ints, refused: Bools) -> Verdict:
        """Takes what every robot's last move led to, be it an action or a reset's move."""
        if self._never_ends:
            return Verdict(self._rules[0].reward(levels, actions, refused), self._none, self._none)
        acted = ~self._none
        acted[[*self.reset_moves, *self.stuck]] = False
        for robot in list(self.reset_moves):
            self._go_on_resetting(robot, (levels[robot], bool(refused[robot])))
        self._steps += acted
        rewards, ended, over = np.zeros(len(acted)), self._none.copy(), self._none.copy()
        groups = [np.flatnonzero(acted & (self.tasks == n)) for n in range(len(self._rules))]
        for rules, robots in zip(self._rules, groups, strict=True):
            if len(robots):
                outcomes = levels[robots], actions[robots], refused[robots]
                rewards[robots], ended[robots], over[robots] = self._judge(rules, robots, *outcomes)
        return Verdict(rewards, ended, over)

    def _judge(
        self, rules: _Rules, robots: Ints, levels: Floats, actions: Ints, refused: Bools
    ) -> Verdict:
        rewards = rules.reward(levels, actions, refused)
        succeeded = rules.reward.succeeds(levels, actions, refused) > 0
        ended = succeeded | (rules.reward.fails(levels, actions, refused) > 0)
        is_chain = len(self._rules) > 1
        goes_on = (succeeded if rules.reward.succeeds else rewards > 0) & is_chain
        over = ended | goes_on | (self._steps[robots] >= rules.most_steps)
        self._steps[robots[over]] = 0
        self.tasks[robots] = (self.tasks[robots] + goes_on) % len(self._rules)
        for row in np.flatnonzero(over & ~goes_on):
            self._resets[robot := int(robots[row])] = rules.reset(levels[row], self._rng)
            self._go_on_resetting(robot, None)
        return Verdict(rewards, ended, over)

    def _go_on_resetting(self, robot: int, outcome: tuple[Floats, bool] | None) -> None:
        reset = self._resets[robot]
        self.reset_moves.pop(robot, None)
        try:
            self.reset_moves[robot] = next(reset) if outcome is None else reset.send(outcome)
        except StopIteration:
            pass
        except ResetError as error:
            self.stuck[robot] = error

"""What both learning rules share: replay memory, the sequence of goals, and when to grow.

A learner does no I/O: it is given readings and transitions. The rules are in fitted.py and
online.py, and rules.py picks one by the settings.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from itertools import accumulate
from typing import ClassVar

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.episode_starts import EpisodeStarts
from khepera_devrl.development.explorer import Behaviour, Explorer
from khepera_devrl.development.features import Features
from khepera_devrl.development.goal import Goal, Stage
from khepera_devrl.development.growth import Plateau, grown_weights
from khepera_devrl.development.memory import ReplayMemory
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.recurrence import StateChain, state_view
from khepera_devrl.development.stripe_fit import DISCOUNT
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.transitions import Layout, Transition, Transitions

_REFIT_STEPS = (5, 200)
_HINT_STEPS = 60.0
_REWARD_HORIZON = 50
_ROWS_FOR_STARTS = 20_000


class RandomStream(IntEnum):
    """Each use of random numbers has a stream of its own, so that none disturbs another."""

    EXPLORATION = 0
    NEW_MAP = 1
    GROWTH = 2
    FIT = 3
    REPLAY = 4


def _as_hint(data: Transitions) -> Transitions:
    """Borrowed transitions, weighted to count for so few steps that own ones soon outweigh them."""
    return replace(data, weights=data.weights * _HINT_STEPS / max(_HINT_STEPS, data.weights.sum()))


class MapLearner(ABC):
    """Learns one policy per goal. Call `act` for each reading, then `observe` what it led to."""

    inherits_weights: ClassVar[bool] = False
    """Whether `inherit` takes over the other run's readout, and so needs that run's actions."""
    behaviour: Behaviour

    def __init__(self, settings: Settings, layout: Layout, goals: Sequence[Goal]) -> None:
        self.settings, self.layout, self.goals = settings, layout, goals
        recurrence = settings.learner.recurrence
        width = len(layout.inputs) * (2 if recurrence else 1)
        self.memory = ReplayMemory(
            settings.learner.memory_size, np.resize(layout.levels, width), settings.seed
        )
        self.starts = EpisodeStarts(np.zeros((0, width)))
        self.discount = DISCOUNT if settings.learner.discount is None else settings.learner.discount
        """That of the latest fit."""
        self.inherited = Transitions.of([], width)
        self.policies: dict[str, MapPolicy] = {}
        """The greedy policy of each goal that has begun, by the goal's name."""
        self.steps = 0
        self.recent_reward = 0.0
        self.competence = 0.0
        """The learner's own estimate of its mean reward, which needs no simulator."""
        self.refit_step = 0
        self.trial_end = 0
        """The step until which the latest growth is on trial: explored, but not yet relied on."""
        self._starts = list(accumulate((goal.steps for goal in goals), initial=0))
        self._chain = StateChain(recurrence)
        self._explorer: Explorer | None = None
        self._begin_goal(0, stage_index=0)

    @property
    def goal(self) -> Goal:
        return self.goals[self.goal_index]

    @property
    def stage(self) -> Stage:
        return self.goal.stages[self.stage_index]

    @property
    def policy(self) -> MapPolicy:
        return self.policies[self.goal.name]

    def act(self, levels: Floats) -> int:
        """An exploring action for one reading, as an index into the layout's actions."""
        if self._explorer is None:
            rng = self._rng(RandomStream.EXPLORATION)
            self._explorer = Explorer(self.settings.learner.recurrence, rng)
        return self._explorer.act(self.behaviour, levels)

    def begin_episode(self) -> None:
        if self._explorer:
            self._explorer.begin_episode()

    def observe(self, transition: Transition) -> None:
        """Learn from one transition, then grow or begin the next goal if it is time to."""
        state, next_state = self._chain.link(transition.levels, transition.next_levels)
        step = Transition(state, *transition[1:3], next_state, *transition[4:])
        if self.goal.grows_map:
            self.starts.note(state, next_state)
        self.memory.add(step)
        self.steps += 1
        self.recent_reward += (step.reward - self.recent_reward) / _REWARD_HORIZON
        self._learn_step(step)
        in_goal = self.steps - self._starts[self.goal_index]
        ends_goal = in_goal == self.goal.steps
        if ends_goal or self.steps - self.refit_step >= self._steps_between_refits(in_goal):
            self.refit()
        if ends_goal and self.goal is not self.goals[-1]:
            self._begin_goal(self.goal_index + 1)
        elif self._is_ready_to_grow():
            self.grow()

    def learn_offline(self, data: Transitions) -> None:
        """Learn every goal from a recording."""
        data = self._chain.link_all(data)
        self.memory.add_all(data)
        if any(goal.grows_map for goal in self.goals):
            for row in data[-_ROWS_FOR_STARTS:].rows():
                self.starts.note(row.levels, row.next_levels)
        for index in range(len(self.goals)):
            self._learn_goal_offline(index)
        self.steps = len(data)

    def inherit(self, memory: Transitions, policy: MapPolicy) -> None:
        """Start, fully grown, from another run's memory and last policy."""
        self.inherited = _as_hint(memory)
        self._begin_goal(0)

    def refit(self) -> None:
        """Bring the policy up to date with every transition observed so far."""
        self.refit_step = self.steps

    def experience(self) -> Transitions:
        """What the present stage learns from: the replay memory, and hints.

        Hints are another run's memory, and the own memory with an earlier task's colour put in
        the place of this task's.
        """
        own = self.memory.contents()
        hints = [self.inherited]
        for order in self.goal.analogies:
            if self.settings.learner.recurrence:
                order = np.append(order, order + len(order))
            levels, next_levels = own.levels[:, order], own.next_levels[:, order]
            hints.append(_as_hint(replace(own, levels=levels, next_levels=next_levels)))
        return self.in_stage(Transitions.join(*hints, own))

    def in_stage(self, data: Transitions) -> Transitions:
        """The transitions of this stage's actions, in its numbering and with its goal's rewards."""
        numbers = np.full(len(self.layout.actions), -1)
        numbers[list(self.stage.actions)] = range(len(self.stage.actions))
        data = replace(data, actions=numbers[data.actions])[numbers[data.actions] >= 0]
        return self._relabelled(data, self.goal.reward) if self.goal.reward else data

    @abstractmethod
    def grow(self) -> None:
        """Move to the goal's next stage, which has more actions or finer senses."""

    @abstractmethod
    def resume(self, curious_weights: Floats | None) -> None:
        """Rebuild `behaviour`, once a checkpoint has restored the counters and the policies."""

    @abstractmethod
    def _learn_step(self, step: Transition) -> None:
        """The rule's work on each transition, which is in the memory already."""

    @abstractmethod
    def _learn_goal_offline(self, goal_index: int) -> None:
        """Learn one goal from the memory alone."""

    @abstractmethod
    def _use(self, policy: MapPolicy) -> None:
        """Make `policy` the present goal's, and explore by it."""

    def _steps_between_refits(self, steps_in_goal: int) -> int:
        return min(max(steps_in_goal // 20, _REFIT_STEPS[0]), _REFIT_STEPS[1])

    def _begin_goal(self, goal_index: int, stage_index: int = -1) -> None:
        """Begin a goal with a new map, fully grown unless a stage is given."""
        self.goal_index = goal_index
        grown = self.settings.growth.at_step == 0
        self.stage_index = (-1 if grown else stage_index) % len(self.goal.stages)
        self.plateau, self.trial_end = Plateau(self.steps, self.steps), 0
        self._start_new_map()

    def _start_new_map(self) -> None:
        settings = self.settings.learner
        view = state_view(self.stage.view, settings.recurrence)
        dsom = Dsom.initial(settings.map_side, view.shape[1], self._rng(RandomStream.NEW_MAP))
        weights = np.zeros((len(dsom.prototypes), len(self.stage.actions)))
        layout = Layout(self.layout.inputs, self._action_names())
        first = self.settings.environment.first_action if self.settings.environment else 0
        self._use(MapPolicy(layout, view, Features(dsom), weights, settings.recurrence, first))
        self.refit()

    def _is_ready_to_grow(self) -> bool:
        can_grow = self.stage is not self.goal.stages[-1]
        return can_grow and self.plateau.reached(self.steps, self.settings.growth)

    def _enter_next_stage(self, trial_steps: int) -> bool:
        """Gives the policy the next stage's new actions. False if it has finer senses instead."""
        known, self.stage_index = self.policy, self.stage_index + 1
        added = self._action_names()[len(known.action_names) :]
        if added:
            originals = [self.settings.actions[name].copies for name in added]
            rng = self._rng(RandomStream.GROWTH)
            weights = grown_weights(known, originals, self.settings.growth, rng)
            self._use(known.changed(actions=self._action_names(), weights=weights))
        self.trial_end = self.steps + trial_steps
        self.plateau = Plateau(self.steps, self.trial_end)
        return bool(added)

    def _relabelled(self, data: Transitions, reward: Reward) -> Transitions:
        """`data` has this stage's numbers for its actions."""
        taken = np.array(self.stage.actions)[data.actions]
        outcomes = data.next_levels[:, : len(self.layout.inputs)], taken, data.refused
        return replace(data, rewards=reward(*outcomes), ended=reward.ends(*outcomes))

    def _note_competence(self, competence: float) -> None:
        self.competence = competence
        self.plateau.note(self.steps, competence)

    def _action_names(self) -> tuple[str, ...]:
        return tuple(self.layout.actions[action] for action in self.stage.actions)

    def _rng(self, stream: RandomStream) -> np.random.Generator:
        """A generator seeded by the step, so that a checkpoint needs no generator state."""
        return np.random.default_rng([self.settings.seed, self.steps, stream.value])

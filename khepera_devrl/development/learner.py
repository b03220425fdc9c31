"""The one learner. It does no I/O: it is given readings and transitions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development import fitted, online
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.explorer import Explorer, Guide
from khepera_devrl.development.features import Features
from khepera_devrl.development.goal import Goal, Stage
from khepera_devrl.development.growth import Plateau, grown_weights
from khepera_devrl.development.memory import Memory
from khepera_devrl.development.policy import StripePolicy
from khepera_devrl.development.recurrence import Chain, state_view
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.transitions import Layout, Transition, Transitions

_REFIT_STEPS = (5, 200)
_TRIAL_STEPS = 35
_HINT_STEPS = 60.0
_REWARD_HORIZON = 50


def _as_hint(data: Transitions) -> Transitions:
    """Borrowed experience counts for few steps, so that own experience soon outweighs it."""
    return replace(data, weights=data.weights * _HINT_STEPS / max(_HINT_STEPS, data.weights.sum()))


class Learner:
    def __init__(self, settings: Settings, layout: Layout, goals: Sequence[Goal]) -> None:
        self.settings, self.layout, self.goals = settings, layout, goals
        self.online = settings.learner.preset == "talk"
        recurrence = settings.learner.recurrence
        width = len(layout.inputs) * (2 if recurrence else 1)
        self.memory = Memory(settings.learner.memory_size, width, settings.seed)
        self.inherited = Transitions.of([], width)
        self.policies: dict[str, StripePolicy] = {}
        self.steps = 0
        self.recent_reward = 0.0
        self.competence = 0.0
        """The learner's own estimate of how well it does, which needs no simulator."""
        self.refit_step = 0
        self._starts = list(accumulate((goal.steps for goal in goals), initial=0))
        self._chain = Chain(recurrence)
        self._explorer: Explorer | None = None
        self.begin(0, stage_index=0)

    @property
    def goal(self) -> Goal:
        return self.goals[self.goal_index]

    @property
    def stage(self) -> Stage:
        return self.goal.stages[self.stage_index]

    @property
    def policy(self) -> StripePolicy:
        return self.policies[self.goal.name]

    def act(self, levels: Floats) -> int:
        """An exploring action, as an index into the layout's actions."""
        if self._explorer is None:
            self._explorer = Explorer(self.settings.learner.recurrence, self._rng(purpose=0))
        return self._explorer.act(self.guide, levels)

    def observe(self, transition: Transition) -> None:
        state, next_state = self._chain.link(transition.levels, transition.next_levels)
        step = Transition(state, transition.action, transition.reward, next_state)
        self.memory.add(step)
        self.steps += 1
        self.recent_reward += (step.reward - self.recent_reward) / _REWARD_HORIZON
        if self.online:
            self._update(step)
        in_goal = self.steps - self._starts[self.goal_index]
        ends_goal = in_goal == self.goal.steps
        refit_steps = min(max(in_goal // 20, _REFIT_STEPS[0]), _REFIT_STEPS[1])
        if ends_goal or self.steps - self.refit_step >= refit_steps:
            self.refit()
        if ends_goal and self.goal is not self.goals[-1]:
            self.begin(self.goal_index + 1)
        elif self._is_ready_to_grow():
            self.grow()

    def _is_ready_to_grow(self) -> bool:
        can_grow = self.stage is not self.goal.stages[-1]
        return can_grow and self.plateau.reached(self.steps, self.settings.growth)

    def study(self, data: Transitions) -> None:
        """Learn every goal from a recording."""
        self.memory.add_all(self._chain.link_all(data))
        for index, goal in enumerate(self.goals):
            if index or not self.online:
                self.begin(index)
            if self.online:
                self._rehearse(goal.steps)
        self.steps = len(data)

    def inherit(self, memory: Transitions, policy: StripePolicy) -> None:
        """Start from what another run learned: grown or, for the talk's rule, where it stopped."""
        self.inherited = _as_hint(memory)
        self.begin(0)
        if not self.online:
            return
        for index in reversed(range(len(self.goal.stages))):
            self.stage_index = index
            same_view = np.array_equal(policy.view, state_view(self.stage.view, policy.recurrence))
            if (
                same_view
                and policy.layout.actions == self._action_names()
                and not policy.features.width
            ):
                self.adopt(policy)
                return
        raise UserError("the talk preset can start only from a talk run with the same actions")

    def begin(self, goal_index: int, stage_index: int = -1) -> None:
        """Take up a goal with a new map. Later goals start grown, from relabelled memories."""
        self.goal_index = goal_index
        grown = self.settings.growth.at_step == 0
        self.stage_index = (-1 if grown else stage_index) % len(self.goal.stages)
        self.plateau, self.trial_end = Plateau(self.steps, self.steps), 0
        self.start_anew()

    def grow(self) -> None:
        if self.steps < self.trial_end:
            self.trial_end = 0
            self.refit()
        known, self.stage_index = self.policy, self.stage_index + 1
        added = self._action_names()[len(known.action_names) :]
        if added:
            models = [self.settings.actions[name].copies for name in added]
            weights = grown_weights(known, models, self.settings.growth, self._rng(purpose=2))
            self.adopt(known.changed(actions=self._action_names(), weights=weights))
        elif self.online:
            self.adopt(known.changed(view=state_view(self.stage.view, known.recurrence)))
        # A first fit on few trials of something new can be worse than what was known.
        self.trial_end = self.steps + (0 if self.online else _TRIAL_STEPS)
        self.plateau = Plateau(self.steps, self.trial_end)
        if not (added or self.online):
            self.start_anew()

    def start_anew(self) -> None:
        """A new map for the present stage, fitted to what is remembered."""
        settings = self.settings.learner
        view = state_view(self.stage.view, settings.recurrence)
        dsom = Dsom.initial(settings.map_side, view.shape[1], self._rng(purpose=1))
        weights = np.zeros((len(dsom.prototypes), len(self.stage.actions)))
        layout = Layout(self.layout.inputs, self._action_names())
        self.adopt(StripePolicy(layout, view, Features(dsom), weights, settings.recurrence))
        self.refit()

    def adopt(
        self, policy: StripePolicy, curious_weights: Floats | None = None, is_blind: bool = False
    ) -> None:
        """During a trial, the new policy only explores, and the known one stays the greedy one."""
        if self.steps >= self.trial_end:
            self.policies[self.goal.name] = policy
        guided = self.online or curious_weights is not None
        random_share = self.settings.learner.exploration if guided else 1.0
        is_blind |= not (self.online or policy.features.width)
        self.guide = Guide(
            policy.changed(weights=curious_weights), self.stage.actions, random_share, is_blind
        )

    def refit(self) -> None:
        self.refit_step = self.steps
        data = None if self.online else self.experience()
        if not data:
            return
        earlier = self.goals[self.goal_index - 1].reward if self.goal_index else None
        if earlier and not data.rewards.any():
            # Until the new reward has been met, the search starts from where the last one was.
            data = self._relabelled(data, earlier)
        policy, view = self.guide.policy, self.guide.policy.view
        seen = replace(data, levels=data.levels @ view, next_levels=data.next_levels @ view)
        settings, actions = self.settings.learner, len(self.stage.actions)
        fit = fitted.fit(policy.features.dsom, seen, actions, settings, self._rng(purpose=3))
        is_blind = fit.sees_only_noise and not data.rewards.any()
        self.adopt(policy.changed(features=fit.features, weights=fit.greedy), fit.curious, is_blind)
        best = np.maximum(fit.greedy.max(axis=1), 0) * (1 - settings.discount)
        self._note_competence(float(best.mean()) if data.rewards.any() else 0.0)

    def experience(self) -> Transitions:
        """Own memories, with hints from another run and from the colours of earlier tasks."""
        own = self.memory.contents()
        hints = [self.inherited]
        for order in self.goal.analogies:
            if self.settings.learner.recurrence:
                order = np.append(order, order + len(order))
            levels, next_levels = own.levels[:, order], own.next_levels[:, order]
            hints.append(_as_hint(replace(own, levels=levels, next_levels=next_levels)))
        return self.in_stage(Transitions.join(*hints, own))

    def in_stage(self, data: Transitions) -> Transitions:
        """The transitions of this stage's actions, numbered as its policy's, and relabelled."""
        numbers = np.full(len(self.layout.actions), -1)
        numbers[list(self.stage.actions)] = range(len(self.stage.actions))
        data = replace(data, actions=numbers[data.actions])[numbers[data.actions] >= 0]
        return self._relabelled(data, self.goal.reward) if self.goal.reward else data

    def _relabelled(self, data: Transitions, reward: Reward) -> Transitions:
        return replace(data, rewards=reward(data.next_levels[:, : len(self.layout.inputs)]))

    def _update(self, step: Transition) -> None:
        if step.action in self.stage.actions:
            own = step._replace(action=self.stage.actions.index(step.action))
            online.update(self.policy, own, self.settings.learner, self._readout_rate())
        self._note_competence(self.recent_reward)

    def _rehearse(self, steps: int) -> None:
        """The talk's use of its recording: present random samples, again and again."""
        rng, first = self._rng(purpose=4), self.steps
        while self.steps < first + steps:
            data = self.experience()
            if not data:
                break
            rows = data.rows()
            draws = rng.choice(
                len(data), first + steps - self.steps, p=data.weights / data.weights.sum()
            )
            for draw in draws:
                online.update(self.policy, rows[draw], self.settings.learner, self._readout_rate())
                self.steps += 1
                if self._is_ready_to_grow():
                    self.grow()
                    break
        while self.stage is not self.goal.stages[-1]:
            self.grow()

    def _readout_rate(self) -> float:
        settings = self.settings.learner
        has_grown = (
            self.stage.actions != self.goal.stages[0].actions and self.settings.growth.at_step != 0
        )
        return (has_grown and settings.grown_readout_rate) or settings.readout_rate

    def _note_competence(self, competence: float) -> None:
        self.competence = competence
        self.plateau.note(self.steps, competence)

    def _action_names(self) -> tuple[str, ...]:
        return tuple(self.layout.actions[action] for action in self.stage.actions)

    def _rng(self, purpose: int) -> np.random.Generator:
        """Seeded by the step, so that a checkpoint needs no generator state."""
        return np.random.default_rng([self.settings.seed, self.steps, purpose])

"""The default rule: every few steps, fit the map and the readout anew to the whole memory."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import ThreadpoolController

from khepera_devrl.arrays import Floats
from khepera_devrl.development import general_fit, stripe_fit
from khepera_devrl.development.explorer import Behaviour
from khepera_devrl.development.fit import Fit
from khepera_devrl.development.learner import MapLearner, RandomStream
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.undoing import Undoing
from khepera_devrl.transitions import Transition, Transitions

# A first fit on few tries of something new can be worse than what was known.
_TRIAL_STEPS = 15
_GENERAL_REFITS, _REHEARSED_REFITS = (15, 0.08), (60, 0.25)
"""The fewest steps between refits, and their share of all steps so far."""
# Its tasks have more readings at which an action has to be tried.
_GENERAL_EXPLORATION = 2.0
_THREAD_POOLS = ThreadpoolController()


class FittedLearner(MapLearner):
    """Fitted Q-iteration with optimistic exploration. Its competence is its neurons' mean value."""

    _is_rehearsed = False

    def refit(self) -> None:
        super().refit()
        data = self.experience()
        if not data:
            return
        earlier = self.goals[self.goal_index - 1].reward if self.goal_index else None
        if earlier and not (data.rewards.any() or self.goal.grows_map):
            # Until the new reward has been met, the search starts from where the last one was.
            data = replace(data, rewards=self._relabelled(data, earlier).rewards)
        # The matrices are small: threads would fight the nodes for cores, and vary the rounding.
        with _THREAD_POOLS.limit(limits=1, user_api="blas"):
            fit, is_rewarded = self._fit(data), bool(data.rewards.any())
        self.discount, self._is_rehearsed = fit.discount, fit.is_rehearsed
        policy = self._latest.changed(features=fit.features, weights=fit.greedy)
        self._use(policy, fit.curious, fit.sees_only_noise and not is_rewarded)
        self._note_competence(fit.competence if is_rewarded else 0.0)

    def _fit(self, data: Transitions) -> Fit:
        policy, goal = self._latest, self.goal
        settings, rng = self.settings.learner, self._rng(RandomStream.FIT)
        if not goal.grows_map:
            return stripe_fit.fit(policy, data, goal.has_noisy_reward, settings, rng)
        moves = {} if self.settings.environment else self.settings.actions
        told = general_fit.Knowledge(
            np.resize(goal.least_units, len(policy.view)) @ policy.view,
            Undoing([moves.get(name) for name in policy.action_names]),
            partial(self._relabelled, reward=goal.reward) if goal.reward else None,
            self.starts,
        )
        return general_fit.fit(policy, data, told, settings, rng)

    def _steps_between_refits(self, steps_in_goal: int) -> int:
        if not self.goal.grows_map:
            return super()._steps_between_refits(steps_in_goal)
        fewest, share = _REHEARSED_REFITS if self._is_rehearsed else _GENERAL_REFITS
        return max(fewest, int(share * steps_in_goal))

    def grow(self) -> None:
        """New actions join the present map. Finer senses get a new one."""
        if self.steps < self.trial_end:
            self.trial_end = 0
            self.refit()
        if not self._enter_next_stage(_TRIAL_STEPS):
            self._start_new_map()

    def resume(self, curious_weights: Floats | None) -> None:
        if self.trial_end > self.refit_step:
            # A checkpoint holds the greedy policy only, not the one on trial.
            self._start_new_map()
        else:
            self._use(self.policy, curious_weights if self.policy.features.width else None)

    def _learn_step(self, step: Transition) -> None:
        """Nothing: the next refit finds the transition in the memory."""

    def _learn_goal_offline(self, goal_index: int) -> None:
        self._begin_goal(goal_index)

    def _use(
        self, policy: MapPolicy, curious_weights: Floats | None = None, is_blind: bool = False
    ) -> None:
        """During a trial, `policy` only explores, and the known one stays the greedy one."""
        if self.steps >= self.trial_end:
            self.policies[self.goal.name] = policy
        self._latest, lingers = policy, self.goal.grows_map
        epsilon = 1.0 if curious_weights is None else self.settings.learner.exploration
        epsilon *= _GENERAL_EXPLORATION if lingers and not self._is_rehearsed else 1.0
        is_blind |= not policy.features.width
        curious, rehearsed = (
            policy.changed(weights=curious_weights),
            policy if self._is_rehearsed else None,
        )
        self.behaviour = Behaviour(
            curious, self.stage.actions, epsilon, is_blind, lingers, rehearsed, self.goal.claims
        )

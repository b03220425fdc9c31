"""The talk's rule: one DSOM update and one Q-learning step per transition."""

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.explorer import Behaviour
from khepera_devrl.development.learner import MapLearner, RandomStream
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.recurrence import state_view
from khepera_devrl.errors import UserError
from khepera_devrl.settings.learner import LearnerSettings
from khepera_devrl.transitions import Transition, Transitions

_DIVERGED = 1e30


class OnlineLearner(MapLearner):
    """Online Q-learning with epsilon-greedy exploration. Its competence is its recent reward."""

    inherits_weights = True

    def inherit(self, memory: Transitions, policy: MapPolicy) -> None:
        """Go on with the other run's map and readout, at the stage where it stopped."""
        super().inherit(memory, policy)
        for index in reversed(range(len(self.goal.stages))):
            self.stage_index = index
            same_view = np.array_equal(policy.view, state_view(self.stage.view, policy.recurrence))
            if (
                same_view
                and policy.layout.actions == self._action_names()
                and not policy.features.width
            ):
                self._use(policy)
                return
        raise UserError("the talk preset can start only from a talk run with the same actions")

    def grow(self) -> None:
        """The map and the readout are kept, whether actions are added or the senses refined."""
        if not self._enter_next_stage(trial_steps=0):
            view = state_view(self.stage.view, self.policy.recurrence)
            self._use(self.policy.changed(view=view))

    def resume(self, curious_weights: Floats | None) -> None:
        self._use(self.policy)

    def _learn_step(self, step: Transition) -> None:
        if step.action in self.stage.actions:
            self._update(step._replace(action=self.stage.actions.index(step.action)))
        self._note_competence(self.recent_reward)

    def _learn_goal_offline(self, goal_index: int) -> None:
        """Replay random transitions, as the talk did, for as many steps as the goal has."""
        if goal_index:
            self._begin_goal(goal_index)
        rng, end = self._rng(RandomStream.REPLAY), self.steps + self.goal.steps
        while self.steps < end and (data := self.experience()):
            rows = data.rows()
            for draw in rng.choice(
                len(data), end - self.steps, p=data.weights / data.weights.sum()
            ):
                self._update(rows[draw])
                self.steps += 1
                if self._is_ready_to_grow():
                    self.grow()
                    break
        while self.stage is not self.goal.stages[-1]:
            self.grow()

    def _use(self, policy: MapPolicy) -> None:
        self.policies[self.goal.name] = policy
        epsilon = self.settings.learner.exploration
        self.behaviour = Behaviour(policy, self.stage.actions, epsilon, is_blind=False)

    def _update(self, step: Transition) -> None:
        settings = self.settings.learner
        has_grown = (
            self.stage.actions != self.goal.stages[0].actions and self.settings.growth.at_step != 0
        )
        rate = (has_grown and settings.grown_readout_rate) or settings.readout_rate
        update(self.policy, step, settings, rate, self.discount)


def update(
    policy: MapPolicy, step: Transition, settings: LearnerSettings, rate: float, discount: float
) -> None:
    """One DSOM update and one Q-learning step on a transition (s, a, r, s'), in place.

        error = r + discount * max_b Q(s', b) - Q(s, a),  with Q(s, a) = d(s) @ W[:, a]
        W[:, a] += rate * alpha * error * d(s)

    d(s) is [neurons], the distances from s to the prototypes. W is [neurons, actions].
    """
    inputs = np.stack([step.levels, step.next_levels]) @ policy.view
    policy.features.dsom.train(inputs[:1], settings.map_rate, settings.elasticity)
    distances = policy.features(inputs)
    values, next_values = distances @ policy.weights
    error = step.reward + discount * next_values.max() * (not step.ended) - values[step.action]
    if not abs(error) < _DIVERGED:
        raise UserError("Q-learning diverged: lower learner.readout_rate or learner.alpha")
    policy.weights[:, step.action] += rate * settings.alpha * error * distances[0]

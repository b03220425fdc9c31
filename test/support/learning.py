import numpy as np

from khepera_devrl.development.agents import Agent, RandomAgent
from khepera_devrl.development.fast_world import FastWorld
from khepera_devrl.development.goal import goal_of_recording, goals_of
from khepera_devrl.development.loop import take_move
from khepera_devrl.development.rules import make_learner
from khepera_devrl.transitions import Recording, Transitions


def new_learner(settings):
    return make_learner(settings, settings.layout, goals_of(settings))


class Pupil(Agent):
    """A learner in the fast loop, with no run folder."""

    def __init__(self, learner):
        settings, self.learner = learner.settings, learner
        super().__init__(settings, [settings.task(learner.goal.name)], learner.steps, None)
        self.world = FastWorld(settings, learner.steps)

    def act(self, levels):
        return self.learner.act(levels)

    def live(self, steps):
        learner, end = self.learner, self.learner.steps + steps
        while learner.steps < end:
            for transition in take_move(self.world, self):
                learner.observe(transition)
            if learner.goal.name != self.task.name:
                self._begin([self.settings.task(learner.goal.name)])
        return learner


def live(learner, steps):
    return Pupil(learner).live(steps)


def random_recording(settings, steps):
    world, agent, rows = FastWorld(settings), RandomAgent(settings, 0, steps), []
    while not agent.done:
        rows += take_move(world, agent)
    return Recording(settings.layout, Transitions.of(rows, len(settings.layout.inputs)))


def studied(settings, recording):
    learner = make_learner(settings, recording.layout, [goal_of_recording(settings, recording)])
    learner.learn_offline(recording.transitions)
    return learner


def assert_same(first, second):
    """Equal transitions, whatever the order in which each numbers its actions."""
    ours = first.in_layout(second.layout, "first", "second")
    for name, column in second.transitions.columns().items():
        np.testing.assert_array_equal(getattr(ours, name), column, name)

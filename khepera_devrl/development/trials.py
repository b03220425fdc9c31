"""The score of a policy on a robot that has to turn to each starting heading."""

import math
from collections.abc import Callable

import numpy as np

from khepera_devrl.development.agents import GreedyAgent
from khepera_devrl.development.loop import take_move
from khepera_devrl.development.scoring import Score, spread_headings
from khepera_devrl.robots.driven_world import DrivenWorld

_HEADINGS, _FEWEST_HEADINGS, _SCORED_STEPS = 24, 4, 480


def score_by_turning(
    world: DrivenWorld,
    agent: GreedyAgent,
    episodes: int | None,
    show: Callable[[int, int, str], None],
) -> Score:
    """The policy's score on a robot that cannot be reset, and so turns to each start.

    A good policy ends an episode facing the panel. Each next start is a larger turn away from
    there, which spreads the starting headings evenly around the circle.
    """
    means, steps = [], agent.task.scored_steps
    episodes = episodes or min(_HEADINGS, max(_FEWEST_HEADINGS, _SCORED_STEPS // steps))
    for heading in spread_headings(episodes) + math.pi / episodes:
        world.turn(math.remainder(heading, math.tau))
        agent.begin_trial()
        rewards: list[float] = []
        while len(rewards) < steps:
            rewards += [transition.reward for transition in take_move(world, agent)]
        means.append(np.mean(rewards))
        show(len(means), episodes, agent.status())
    return Score.of(np.array(means))

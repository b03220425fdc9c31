"""A simulated person who rewards the reference task: late, half the time, and sometimes wrongly."""

import math
from collections import deque
from itertools import chain
from threading import Event

import numpy as np

from khepera_devrl.cli.worlds import open_driven_world
from khepera_devrl.development.scoring import score
from khepera_devrl.development.teaching.hands import watch
from khepera_devrl.development.teaching.lesson import fully_grown
from khepera_devrl.robot import Velocity
from khepera_devrl.settings import Settings, load_settings
from khepera_devrl.settings.reward import Reward
from support.learning import Pupil, new_learner

LATE_S = (0.3, 1.0)
BY_HAND = {"tasks.0.reward": [{"topic": "praise", "late_s": LATE_S}]}


def taught_score(seed, steps, scolds, **changes):
    """With `scolds`, it also gives -1 for what it takes to be wrong. Otherwise it keeps silent."""
    pupil = Pupil(new_learner(load_settings([], {"seed": seed, **BY_HAND, **changes})))
    is_good, rng = Reward(Settings().tasks[0], Settings()), np.random.default_rng([seed, 7])
    world, coming = pupil.world, []
    for _ in range(steps):
        outcome = world.act(pupil.choose(world.read()))
        now_s = world.table.time_s
        for due_s, reward in sorted(press for press in coming if press[0] <= now_s):
            pupil.late_credit.hear(reward, due_s)
        coming = [press for press in coming if press[0] > now_s]
        approves = bool(is_good(outcome.levels)) != (rng.random() < 0.1)
        if rng.random() < 0.5 and (approves or scolds):
            coming.append((now_s + rng.uniform(*LATE_S), 1.0 if approves else -1.0))
        for transition in pupil.experience(outcome):
            pupil.learner.observe(transition)
    for transition in pupil.finish():
        pupil.learner.observe(transition)
    pupil.learner.refit()
    return score(pupil.learner.policy, Settings()).mean_reward


class ClumsyDriver:
    """Turns toward the panel late, at any speed and too far, and now and then wanders off."""

    def __init__(self, arena, seed):
        self._arena, self._rng = arena, np.random.default_rng([seed, 8])
        self._until_s, self._turn_rad_s = 0.0, 0.0
        self._seen = deque(maxlen=8)

    def velocity(self):
        arena, rng = self._arena, self._rng
        self._seen.append(-math.remainder(arena.pose.yaw_rad, math.tau))
        if arena.time_s >= self._until_s:
            bearing_rad, mood = self._seen[0] + rng.normal(0, 0.1), rng.random()
            speed, self._until_s = rng.uniform(0.3, 1.5), arena.time_s + rng.uniform(0.2, 1.2)
            if mood < 0.15:
                self._turn_rad_s = speed * rng.choice([-1, 1])
                self._until_s += rng.uniform(0, 2)
            elif mood < 0.3 or abs(bearing_rad) < 0.15:
                self._turn_rad_s = 0.0
            else:
                self._turn_rad_s = math.copysign(speed, bearing_rad)
        return Velocity(0.0, self._turn_rad_s)


def driven_score(seed, seconds=120):
    """The score after learning from such driving alone, and how many transitions it gave."""
    settings = load_settings([], {"seed": seed})
    with open_driven_world(settings, Event()) as world:
        driver = ClumsyDriver(world.driver.robot, seed)

        def hand():
            world.driver.command(driver.velocity())
            return True

        rows = list(chain(*watch(world, hand, seconds, lambda *_: None, hurry=True)))
    learner = new_learner(fully_grown(settings).with_steps(len(rows)))
    for row in rows:
        learner.observe(row)
    return score(learner.policy, settings).mean_reward, len(rows)

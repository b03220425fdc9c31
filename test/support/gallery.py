"""The tasks of config/tasks, each with a scripted policy that reads the same senses."""

from pathlib import Path

import numpy as np

from khepera_devrl.development.scoring import RandomPolicy, score_chain
from khepera_devrl.settings import load_settings

FOLDER = Path(__file__).parents[2] / "config" / "tasks"
NAMES = ("follow_ball", "dock", "wander", "follow_line", "patrol")


def gallery(name, **changes):
    return load_settings([FOLDER / f"{name}.yaml"], changes)


class Script:
    """A rule from a reading and some thresholds to an action's name."""

    def __init__(self, settings, rule, *thresholds):
        self.layout, self._rule, self._thresholds = settings.layout, rule, thresholds

    def reset(self, rows=None):
        pass

    def act(self, reading):
        return self.layout.actions.index(self._rule(reading, *self._thresholds))

    def act_batch(self, readings):
        return np.array(list(map(self.act, readings)))


def _to_the_left(stripes):
    """Where the colour is, in stripes from the middle. Faint levels are noise."""
    seen = np.where(stripes > 0.07, stripes, 0)
    places = (len(stripes) - 1) / 2 - np.arange(len(stripes))
    return seen @ places / seen.sum() if seen.any() else None


def _follow_ball(red, near, arc, turn):
    if (left := _to_the_left(red)) is None:
        return "left"
    if abs(left) > turn:
        return "left" if left > 0 else "right"
    if red.sum() > near:
        return "stop"
    return "forward" if abs(left) < arc else "arc_left" if left > 0 else "arc_right"


def _dock(reading, turn, far_m):
    blue, front_m = reading[:3], reading[3:].min()
    if 0.082 <= front_m <= 0.118 and blue.sum() >= 2.02:
        return "dock"
    if (left := _to_the_left(blue)) is None or abs(left) > turn:
        return "right" if left and left < 0 else "left"
    return "forward" if front_m > far_m else "creep"


def _wander(ring_m, front_m, ahead_m, side_m):
    left, ahead_left, front_left, front_right, ahead_right, right = ring_m
    is_free = min(front_left, front_right) > front_m and min(ahead_left, ahead_right) > ahead_m
    return "forward" if is_free and min(left, right) > side_m else "left"


def _follow_line(line, arc, turn):
    if (left := _to_the_left(line)) is None or abs(left) > turn:
        return "right" if left and left < 0 else "left"
    return "forward" if abs(left) < arc else "arc_left" if left > 0 else "arc_right"


def _go_to(reading, first, turn):
    if (left := _to_the_left(reading[first : first + 3])) is None or abs(left) > turn:
        return "right" if left and left < 0 else "left"
    return "forward"


RULES = {
    "follow_ball": (_follow_ball, (3.5, 0.6, 1.6)),
    "dock": (_dock, (0.55, 0.17)),
    "wander": (_wander, (0.13, 0.07, 0.02)),
    "follow_line": (_follow_line, (0.5, 1.7)),
    "patrol": (_go_to, (0.6,)),
}
"""Each rule's thresholds are the best of a grid."""


def scripted(name, settings, thresholds=None):
    """A policy for each task that is performed."""
    rule, best = RULES[name]
    firsts = [(0,), (3,)] if name == "patrol" else [()]
    return [Script(settings, rule, *first, *(thresholds or best)) for first in firsts]


def random_policies(settings):
    return [RandomPolicy(settings.layout) for _ in settings.performed]


def gallery_score(policies, settings, seed=0):
    return score_chain(policies, settings, settings.performed, seed=seed).mean_reward


class Bare:
    """A learned policy as a user's own loop calls it, without the performer's rules."""

    def __init__(self, policy):
        self.layout, self.reset, self.act_batch = policy.layout, policy.reset, policy.act_batch


def standing_score(name):
    """With an action added that does nothing, unless the task has one."""
    settings = gallery(name)
    still = [key for key, move in settings.actions.items() if not (move.turn_deg or move.forward_m)]
    settings = settings if still else gallery(name, **{"actions.stand": {}})
    script = Script(settings, lambda _: still[0] if still else "stand")
    return gallery_score([script] * len(settings.performed), settings)

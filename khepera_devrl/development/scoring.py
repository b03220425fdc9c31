"""The score of a policy in the fast loop's simulator, and the policies it is compared with."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from khepera_devrl.arrays import Bools, Floats, Ints
from khepera_devrl.control.travel import motion_of
from khepera_devrl.development.performer import Performer, Policy
from khepera_devrl.development.referee import Referee, ResetError
from khepera_devrl.development.turntable import Turntable
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import NO_ACTION, Reward
from khepera_devrl.settings.sensor import PROXIMITY
from khepera_devrl.settings.task import Task
from khepera_devrl.transitions import Layout
from khepera_devrl.worlds.scenes import scene_of

_SCORED_STEPS, _FEWEST_TRIALS = 7200, 24
HEADINGS = 360
_POSES_TRIED = 3600
_PLACES_PER_HEADING = 20
_LATEST_TIME_TRIED_S = 600.0
_TARGET_SHARPNESS = 10.0
"""Views count toward a heading within about 20 degrees of it."""


class Score(NamedTuple):
    mean_reward: float
    standard_error: float
    episodes: int
    stuck: str | None = None
    """Why some trials' resets could not finish."""

    def facts(self, warnings: Sequence[str] = ()) -> dict[str, Any]:
        """What a command prints."""
        facts = self._asdict()
        stuck = facts.pop("stuck")
        return facts | {"warnings": [*warnings, stuck] if stuck else list(warnings)}

    @classmethod
    def of(cls, episode_means: Floats) -> "Score":
        count = len(episode_means)
        error = episode_means.std(ddof=1) / np.sqrt(count) if count > 1 else 0.0
        return cls(float(episode_means.mean()), float(error), count)


def spread_headings(count: int) -> Floats:
    return np.linspace(0, 2 * np.pi, count, endpoint=False)


def why_unmodelled(settings: Settings, task: Task, is_real: bool) -> str | None:
    """Why the simulator's score would say nothing about the task; None if it models it.

    A task from a real room, a maze or a user's scene must be one whose reward can be reached.
    """
    start = f"the simulator does not model {task.name}"
    if task.is_rewarded_from_outside:
        return f"{start}: its reward comes from a topic, a function or an environment"
    if sense := next(iter(settings.sensor.topics), None):
        return f"{start}: it has no topics for the sense {sense}"
    added = [
        sense for sense in task.senses if sense in settings.sensor.extra and sense != PROXIMITY
    ]
    if added and is_real:
        return f"{start}: its {added[0]} need not be like the real room's"
    if not settings.arena.is_stripe_room:
        where = "anywhere in" if settings.drives(task) else "by turning at the start of"
        name = "arena.maze" if settings.arena.maze else "arena.scene"
        cause = f"{start}: the reward is not reached {where} {name}"
        return None if _can_be_rewarded(settings, task) else cause
    for sense in task.senses:
        if sense in settings.sensor.colours and sense not in settings.arena.panels:
            return f"{start}: its room has no {sense} panel (arena.panels)"
    if is_real and not _can_be_rewarded(settings, task):
        return f"{start}: nowhere in its room (arena) is the reward reached"
    return None


def _can_be_rewarded(settings: Settings, task: Task) -> bool:
    """Tries every heading: at random places if the task drives, and times if things move."""
    rng, drives = np.random.default_rng(0), settings.drives(task)
    world, reward = Turntable(settings, rng, _POSES_TRIED), Reward(task, settings)
    for _ in range(_PLACES_PER_HEADING if drives or world.scene.moves else 1):
        world.place(spread_headings(_POSES_TRIED))
        if drives:
            lowest, highest = world.scene.bounds()
            world.poses[:, :2] = rng.uniform(lowest, highest, (_POSES_TRIED, 2))
        levels = world.read_exactly()
        outcomes = product(range(len(settings.actions)), {False, drives})
        if any(reward(levels, action, refused).any() for action, refused in outcomes):
            return True
        world.set_time(rng.uniform(0, _LATEST_TIME_TRIED_S))
    return False


def score(
    policy: Policy,
    settings: Settings,
    task: Task | None = None,
    episodes: int | None = None,
    seed: int = 0,
) -> Score:
    """Mean reward per step, with no learning or exploration, from evenly spread headings."""
    return score_chain([policy], settings, [task or settings.tasks[-1]], episodes, seed)


def score_chain(
    policies: Sequence[Policy],
    settings: Settings,
    tasks: Sequence[Task],
    episodes: int | None = None,
    seed: int = 0,
) -> Score:
    """The same for a policy for each task of a chain. Longer trials are fewer, by default."""
    steps = tasks[0].scored_steps
    robots = episodes or min(HEADINGS, max(_FEWEST_TRIALS, _SCORED_STEPS // steps))
    totals, taken, lowest = np.zeros(robots), np.zeros(robots), 0.0
    stuck: dict[int, ResetError] = {}
    for moment in play(policies, settings, tasks, spread_headings(robots), seed):
        totals += moment.rewards
        taken += moment.counts
        lowest, stuck = min(lowest, moment.rewards.min()), moment.stuck
    # Getting stuck must not pay, even where every action costs.
    result = Score.of((totals + lowest * (steps - taken)) / steps)
    causes = [f"in {len(stuck)} of {robots} trials, {error}" for error in stuck.values()]
    return result._replace(stuck=causes[0] if causes else None)


class Moment(NamedTuple):
    """The robots after one move each. A reset's move has `NO_ACTION`, and no reward."""

    world: Turntable
    actions: Ints
    rewards: Floats
    counts: Bools
    """Whose move was one of its trial's actions."""
    stuck: dict[int, ResetError]


def play(
    policies: Sequence[Policy],
    settings: Settings,
    tasks: Sequence[Task],
    headings_rad: Floats,
    seed: int = 0,
) -> Iterator[Moment]:
    """A trial from each heading. A robot whose reset cannot finish takes no more actions."""
    rng, robots = np.random.default_rng(seed), len(headings_rad)
    world, referee = Turntable(settings, rng, robots), Referee(tasks, settings, rng, robots)
    world.place(headings_rad)
    levels, left = world.read(), np.full(robots, tasks[0].scored_steps)
    performers = [Performer(p, settings, t, robots) for p, t in zip(policies, tasks, strict=True)]
    while left.any():
        chosen = [performer.choose(levels) for performer in performers]
        actions = np.array(chosen)[referee.tasks, np.arange(robots)]
        motions = world.motions[actions]
        for robot, move in referee.reset_moves.items():
            actions[robot], motions[robot] = NO_ACTION, motion_of(move)
        refused, levels = world.move(motions), world.read()
        verdict, counts = (
            referee.judge(levels, actions, refused),
            (actions != NO_ACTION) & (left > 0),
        )
        yield Moment(world, actions, verdict.rewards * counts, counts, referee.stuck)
        left -= counts
        left[list(referee.stuck)] = 0
        for performer in performers:
            performer.note(actions, refused, verdict.rewards, verdict.over | ~counts)
    for policy in policies:
        policy.reset()


class RandomPolicy:
    def __init__(self, layout: Layout, seed: int = 0) -> None:
        self.layout, self._rng = layout, np.random.default_rng(seed)

    def reset(self, rows: Bools | None = None) -> None:
        pass

    def act_batch(self, levels: Floats) -> Ints:
        return self._rng.integers(len(self.layout.actions), size=len(levels))


class ScriptedPolicy:
    """Search and centre, knowing the scene: turn fast until the colour shows, then toward it."""

    def __init__(self, settings: Settings, task: Task | None = None) -> None:
        task = task or settings.tasks[-1]
        names = task.actions or settings.layout.actions
        self.layout = Layout(settings.sensor.inputs, names)
        self._turns = np.radians([settings.actions[name].turn_deg for name in names])
        colour = task.senses[0]
        self._columns = [self.layout.inputs.index(name) for name in settings.sensor.senses[colour]]
        self._bearings = spread_headings(HEADINGS) - np.pi
        world = Turntable(settings, np.random.default_rng(0), HEADINGS)
        self._noise = settings.arena.level_noise + 0.005
        if settings.arena.is_stripe_room:
            panel = settings.arena.panels[colour]
            self._expected = self._views(world, np.radians(panel.bearing_deg))
            half_span = np.arctan2(panel.width_m / 2, panel.distance_m)
            half_fov = np.radians(settings.sensor.fov_deg) / 2
            self._in_view = np.abs(self._bearings) < half_fov + half_span
        else:
            self._expected = self._views(world, self._best_heading(world))
            self._in_view = self._expected.any(axis=1)

    def _views(self, world: Turntable, target_rad: float) -> Floats:
        """The colour's levels with the target at each bearing."""
        world.place(target_rad - self._bearings)
        return world.read_exactly()[:, self._columns]

    def _best_heading(self, world: Turntable) -> float:
        """The heading around which most of the colour is seen."""
        seen = self._views(world, 0.0).sum(axis=1)
        nearness = np.exp(_TARGET_SHARPNESS * np.cos(self._bearings - self._bearings[:, None]))
        return float(-self._bearings[(nearness @ seen).argmax()])

    def reset(self, rows: Bools | None = None) -> None:
        pass

    def act_batch(self, levels: Floats) -> Ints:
        fit = 2 * levels[:, self._columns] @ self._expected.T - np.square(self._expected).sum(
            axis=1
        )
        belief = np.exp((fit - fit.max(axis=1, keepdims=True)) / (2 * self._noise**2))
        seen = belief @ self._in_view
        bearing = belief @ (self._bearings * self._in_view) / (seen + 1e-300)
        nearest = np.abs(bearing[:, None] - self._turns).argmin(axis=1)
        return np.where(seen > 0.99 * belief.sum(axis=1), nearest, self._turns.argmax())


def scripted_score(settings: Settings, task: Task) -> float | None:
    """None for tasks that are not about facing one thing that stands still."""
    arena = settings.arena
    colours = arena.panels if arena.is_stripe_room else settings.sensor.colours
    if len(task.senses) != 1 or task.senses[0] not in colours or task.episode.can_end:
        return None
    if not arena.is_stripe_room and (scene_of(settings).moves or settings.drives(task)):
        return None
    return score(ScriptedPolicy(settings, task), settings, task).mean_reward

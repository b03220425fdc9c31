"""A task as the learner meets it: which inputs, which actions, what reward, and how it grows."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Floats, Ints
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.settings.sensor import MAX_INPUTS
from khepera_devrl.settings.task import Task
from khepera_devrl.transitions import Layout, Recording

_LEAST_UNIT_SHARE = 0.2


class Stage(NamedTuple):
    """One stage of growth: what the learner sees, and what it may do."""

    view: Floats
    """The matrix that turns a reading into the map's inputs, [inputs, attended inputs]."""
    stripes: int
    """How many stripes the view tells apart."""
    actions: tuple[int, ...]
    """Indices into the layout's actions."""


@dataclass(frozen=True)
class Goal:
    """One task, ready for the learner: its length, its stages of growth and its reward."""

    name: str
    steps: int
    stages: tuple[Stage, ...]
    reward: Reward | None
    """None where the rewards come with the transitions."""
    grows_map: bool
    """Whether it needs the map that grows, rather than the one for colour stripes."""
    least_units: Floats
    """For each input, the smallest difference that the map may magnify to a unit."""
    has_noisy_reward: bool = False
    analogies: tuple[Ints, ...] = ()
    """Reorderings of the inputs that put a colour of an earlier task in place of this task's."""
    claims: tuple[int, ...] = ()
    """The actions that stand still to end an episode well, if the task declares their reward."""


def group_means(stripes: int, distinct: int) -> Floats:
    """The matrix [stripes, stripes] that gives each level the mean of its group of stripes.

    There are `distinct` groups of neighbouring stripes, so only that many levels differ.
    """
    position = np.linspace(0, 1, 2 * stripes + 1)[1::2]
    group = np.floor(position * distinct).astype(int)
    same = group[:, None] == group
    return np.asarray(same / same.sum(axis=0))


def _action_stages(
    settings: Settings, layout: Layout, allowed: tuple[str, ...]
) -> list[tuple[int, ...]]:
    """The actions of each stage: first without the `late` ones, then with them."""
    late = {name for name, action in settings.actions.items() if action.late}
    first = tuple(layout.actions.index(name) for name in allowed if name not in late)
    added = tuple(layout.actions.index(name) for name in allowed if name in late)
    return [first, first + added] if first and added else [first + added]


def _goal(task: Task, settings: Settings) -> Goal:
    sensor, layout = settings.sensor, settings.layout
    if task.is_rewarded_from_outside and len(settings.tasks) > 1:
        raise UserError(f"task {task.name!r} is rewarded from outside: give it a run of its own")
    reward, seen = Reward(task, settings), settings.seen_by(task)
    if unknown := set(seen) - sensor.senses.keys():
        raise UserError(f"task {task.name!r} sees the unknown sense {unknown.pop()!r}")
    counts = [*settings.growth.stripes, sensor.stripes]
    if counts[-2:-1] == [sensor.stripes]:
        counts.pop()
    if counts != sorted(set(counts)):
        raise UserError(f"setting 'growth.stripes' must rise toward the sensor's {sensor.stripes}")

    def view(distinct: int) -> Floats:
        blocks = []
        for sense in seen:
            columns = [layout.inputs.index(name) for name in sensor.senses[sense]]
            groups = distinct if layout.levels[columns[0]] else len(columns)
            blocks.append(
                np.eye(len(layout.inputs))[:, columns] @ group_means(len(columns), groups)
            )
        return np.hstack(blocks)

    first, *later = _action_stages(settings, layout, task.actions or layout.actions)
    stages = [Stage(view(count), count, first) for count in counts]
    stages += [stages[-1]._replace(actions=actions) for actions in later]
    grows_map = not _is_about_stripes(task, settings)
    if grows_map:
        _require_few_inputs(stages[-1].view.shape[1], f"task {task.name!r} sees")
    return Goal(
        task.name,
        task.steps,
        tuple(stages),
        None if task.is_rewarded_from_outside else reward,
        grows_map,
        _least_units(settings, layout),
        bool(task.from_topic and task.from_topic.late_s),
        _analogies(task, settings),
        () if task.is_rewarded_from_outside else settings.claims(task),
    )


def _is_about_stripes(task: Task, settings: Settings) -> bool:
    """Whether it sees only levels, never ends, and only turns or has one threshold for a reward."""
    sensor, seen = settings.sensor, settings.seen_by(task)
    if task.episode.can_end or {*sensor.ranges, *sensor.topics}.intersection(seen):
        return False
    return task.is_a_threshold or not settings.drives(task)


def _require_few_inputs(count: int, whose: str) -> None:
    if count > MAX_INPUTS:
        raise UserError(f"{whose} {count} inputs, which is over the limit of {MAX_INPUTS}")


def _least_units(settings: Settings, layout: Layout) -> Floats:
    """A share of each input's extent, where that is known, so that mere noise stays small."""
    sensor = settings.sensor
    extents = {name: sensor.extent(sense) for sense, own in sensor.senses.items() for name in own}
    known = zip(layout.inputs, layout.levels, strict=True)
    return np.array([_LEAST_UNIT_SHARE * extents.get(name, float(level)) for name, level in known])


def _analogies(task: Task, settings: Settings) -> tuple[Ints, ...]:
    sensor = settings.sensor
    earlier = {
        sense for other in settings.tasks[: settings.tasks.index(task)] for sense in other.senses
    }
    known = [colour for colour in sensor.colours if colour in earlier and colour not in task.senses]
    orders = []
    for new, old in product(
        (c for c in sensor.colours if c in task.senses and c not in earlier), known
    ):
        swap = dict(zip(sensor.senses[new], sensor.senses[old], strict=True))
        orders.append(
            np.array([sensor.inputs.index(swap.get(name, name)) for name in sensor.inputs])
        )
    return tuple(orders)


def goals_of(settings: Settings) -> list[Goal]:
    if settings.environment:
        layout, task = settings.layout, settings.tasks[0]
        inputs, actions = len(layout.inputs), tuple(range(len(layout.actions)))
        stage = Stage(np.eye(inputs), 0, actions)
        return [Goal(task.name, task.steps, (stage,), None, True, np.zeros(inputs))]
    return [_goal(task, settings) for task in settings.tasks]


def goal_of_recording(settings: Settings, recording: Recording) -> Goal:
    """The goal whose inputs, actions and rewards are those that a recording has."""
    layout, task = recording.layout, settings.tasks[0]
    inputs, is_described = len(layout.inputs), layout.inputs == settings.sensor.inputs
    grows_map = not layout.levels.all() or bool(recording.transitions.ended.any())
    grows_map |= is_described and not _is_about_stripes(task, settings)
    if grows_map:
        _require_few_inputs(inputs, "the dataset has")
    actions = _action_stages(settings, layout, layout.actions)
    stages = tuple(Stage(np.eye(inputs), inputs, stage) for stage in actions)
    return Goal(task.name, task.steps, stages, None, grows_map, _least_units(settings, layout))

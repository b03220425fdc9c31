"""One schema for YAML files, command-line flags and ROS parameters."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import Field, ValidationInfo, field_validator, model_validator

from khepera_devrl.errors import UserError
from khepera_devrl.passwords import without_password
from khepera_devrl.settings import loading
from khepera_devrl.settings.arena import ArenaSettings
from khepera_devrl.settings.environment import ENVIRONMENT, MAX_ACTIONS, EnvironmentSettings
from khepera_devrl.settings.learner import PRESETS, GrowthSettings, LearnerSettings
from khepera_devrl.settings.navigator import NavigatorSettings
from khepera_devrl.settings.parameter_file import LEARNING_NODES as LEARNING_NODES
from khepera_devrl.settings.parameter_file import MAZE_NODES as MAZE_NODES
from khepera_devrl.settings.parameter_file import read_settings
from khepera_devrl.settings.robot import (
    CameraSettings,
    ControlSettings,
    NavigationSettings,
    RobotSettings,
    SafetySettings,
)
from khepera_devrl.settings.section import Name, Section
from khepera_devrl.settings.sensor import SensorSettings
from khepera_devrl.settings.task import REFERENCE_ACTIONS, Action, Task
from khepera_devrl.transitions import Layout


class Settings(Section):
    """All settings of the developmental learner, the robot and its simulated room."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds the learner and the simulators."""
    enable_stamped_cmd_vel: bool = False
    """Our driver takes TwistStamped instead of Twist, as in Nav2. Senders follow the receiver."""
    sensor: SensorSettings = SensorSettings()
    actions: dict[Name, Action] = Field(
        default=REFERENCE_ACTIONS, min_length=2, max_length=MAX_ACTIONS
    )
    """What the robot can do."""
    tasks: tuple[Task, ...] = Field(default=(Task(),), min_length=1, max_length=32)
    """What it learns, in order."""
    chain: tuple[Name, ...] = Field(default=(), max_length=100)
    """Tasks that are performed in a loop, each until it succeeds."""
    learner: LearnerSettings = LearnerSettings()
    growth: GrowthSettings = GrowthSettings()
    arena: ArenaSettings = ArenaSettings()
    robot: RobotSettings = RobotSettings()
    camera: CameraSettings = CameraSettings()
    control: ControlSettings = ControlSettings()
    safety: SafetySettings = SafetySettings()
    navigation: NavigationSettings = NavigationSettings()
    navigator: NavigatorSettings = NavigatorSettings()
    environment: EnvironmentSettings | None = None
    """Written by learn, in a run on a Gymnasium environment."""

    @field_validator("tasks")
    @classmethod
    def _complete(cls, tasks: tuple[Task, ...], info: ValidationInfo) -> tuple[Task, ...]:
        sensor = info.data.get("sensor") or SensorSettings()
        levels = {
            name: len(sensor.senses[name]) for name in (*sensor.colours, *sensor.extra_senses)
        }
        return tuple(task.completed(levels) for task in tasks)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({task.name for task in self.tasks}) < len(self.tasks):
            raise ValueError("setting 'tasks': each task needs a name of its own")
        for name, action in self.actions.items():
            if action.copies not in (None, *self.actions):
                raise ValueError(f"action {name!r} copies the unknown action {action.copies!r}")
        for task in self.tasks:
            for name in task.actions or ():
                if name not in self.actions:
                    raise ValueError(f"task {task.name!r} has the unknown action {name!r}")
            if all(self.actions[name].late for name in task.actions or self.actions):
                raise ValueError(f"task {task.name!r} needs an action that is not late")
        if unknown := set(self.chain) - {task.name for task in self.tasks}:
            raise ValueError(f"setting 'chain' has the unknown task {unknown.pop()!r}")
        return self

    @property
    def layout(self) -> Layout:
        if self.environment:
            return Layout(self.environment.inputs, self.environment.actions)
        return Layout(self.sensor.inputs, tuple(self.actions))

    @property
    def steps(self) -> int:
        return sum(task.steps for task in self.tasks)

    @property
    def moves_straight(self) -> bool:
        """Whether any action or reset leaves the spot."""
        resets = (any(move.forward_m) for task in self.tasks for move in task.episode.reset)
        return any(action.forward_m for action in self.actions.values()) or any(resets)

    def drives(self, task: Task) -> bool:
        return any(self.actions[name].forward_m for name in task.actions or self.actions)

    def claims(self, task: Task) -> tuple[int, ...]:
        """The numbers of the actions that stand still, and with which the task succeeds."""
        named = {name for condition in task.episode.succeeds for name in condition.action}
        moves = enumerate(self.actions.items())
        return tuple(
            n for n, (name, a) in moves if name in named and not (a.turn_deg or a.forward_m)
        )

    def seen_by(self, task: Task) -> tuple[str, ...]:
        """The senses that the learner gets for that task."""
        measured = (*self.sensor.ranges, *self.sensor.topics)
        if task.sees or not set(task.senses).difference(measured):
            return task.sees or tuple(self.sensor.senses)
        return tuple(dict.fromkeys((*task.senses, *measured)))

    def updated(self, dotted: Mapping[str, Any]) -> "Settings":
        return loading.validate(Settings, loading.apply(self.model_dump(), dotted.items()))

    def in_environment(self, environment: Mapping[str, Any]) -> "Settings":
        """The same learner and steps, for that Gymnasium environment in place of a robot."""
        task = {"name": "environment", "reward": [], "steps": self.steps}
        changes = {"robot.kind": ENVIRONMENT, "environment": dict(environment)}
        return self.updated(changes | {"tasks": [task], "chain": []})

    def with_steps(self, total: int | None) -> "Settings":
        """The same settings with this many steps, shared among the tasks in proportion."""
        if total is None:
            return self
        earlier = [max(1, task.steps * total // self.steps) for task in self.tasks[:-1]]
        return self._with_task_steps(earlier, total)

    def extended_to(self, total: int | None) -> "Settings":
        """The same settings, with the last task lengthened to reach this many steps."""
        earlier = [task.steps for task in self.tasks[:-1]]
        return self if total is None else self._with_task_steps(earlier, total)

    def _with_task_steps(self, earlier: list[int], total: int) -> "Settings":
        if total <= sum(earlier):
            raise UserError(f"--steps must be above {sum(earlier)}, which the earlier tasks take")
        steps = zip(self.tasks, [*earlier, total - sum(earlier)], strict=True)
        return self.updated({"tasks": [task.model_dump() | {"steps": n} for task, n in steps]})

    def task_at(self, step: int) -> int:
        """The number of the task that the transition numbered `step`, from 0, belongs to."""
        return bisect_right(list(accumulate(task.steps for task in self.tasks[:-1])), step)

    def task(self, name: str | None) -> Task:
        """The task of that name, or else the last."""
        return next((task for task in self.tasks if task.name == name), self.tasks[-1])

    @property
    def performed(self) -> tuple[Task, ...]:
        """The tasks of the chain, or else the last task."""
        return tuple(map(self.task, self.chain)) or self.tasks[-1:]

    @property
    def listens_to_others(self) -> bool:
        """Whether a sense or a reward comes from a topic, whose publisher keeps to real time."""
        return bool(self.sensor.topics) or any(task.from_topic for task in self.tasks)

    def require_declared_rewards(
        self, has_function: bool = False, has_topics: bool = False
    ) -> None:
        """Refuses a task whose reward would have to come from where none can."""
        for task in self.tasks:
            if task.from_topic and not has_topics:
                raise UserError(f"a reward on {task.from_topic.topic} needs the ROS graph: use up")
            if not (task.reward or has_function):
                raise UserError(
                    f"task {task.name!r} declares no reward: give it one, or give a function to "
                    "khepera_devrl.learn"
                )

    def is_reference_task(self) -> bool:
        def essence(of: Settings) -> tuple[object, ...]:
            tasks = [(task.reward, task.episode, task.scored_steps) for task in of.tasks]
            sensor = of.sensor.stripes, of.sensor.fov_deg, of.sensor.extra_senses
            return (sensor, of.sensor.ranges, of.sensor.topics, of.actions, of.arena, tasks)

        return essence(self) == essence(Settings())

    def shareable(self) -> "Settings":
        return self.updated({"camera.source": without_password(self.camera.source)})

    def to_yaml(self) -> str:
        values = self.shareable().model_dump(mode="json")
        return yaml.safe_dump(values, sort_keys=False, default_flow_style=None)


def load_settings(
    files: Sequence[Path] = (),
    overrides: Mapping[str, Any] | None = None,
    nodes: Collection[str] = LEARNING_NODES,
    namespace: str | None = None,
) -> Settings:
    """Later files win over earlier ones, dotted overrides over files, and all over a preset.

    Of a ROS parameter file, the sections for `nodes` in `namespace` apply.
    """
    entries = [entry for path in files for entry in read_settings(path, Settings, nodes, namespace)]
    return settings_from([*entries, *(overrides or {}).items()])


def settings_from(entries: Sequence[tuple[str, Any]]) -> Settings:
    # Parameter files often carry this one, which is ROS's own.
    entries = [entry for entry in entries if entry[0] != "use_sim_time"]
    defaults = Settings().model_dump()
    preset = loading.validate(Settings, loading.apply(defaults, entries)).learner.preset
    return loading.validate(Settings, loading.apply(defaults, [*PRESETS[preset].items(), *entries]))

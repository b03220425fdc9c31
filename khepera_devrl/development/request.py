"""What a user asks for on the command line or in a launch file, turned into settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from khepera_devrl.errors import UserError
from khepera_devrl.robots.kinds import robot_kind
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings import LEARNING_NODES, Settings, settings_from
from khepera_devrl.settings.loading import parse_assignments
from khepera_devrl.settings.parameter_file import read_settings
from khepera_devrl.settings.robot import SIMULATED_ROBOTS

Config = str | Path | Mapping[str, Any] | None
"""A settings file, or settings by their dotted names."""

_CALIBRATED: dict[str, Any] = {
    "enable_stamped_cmd_vel": True,
    "sensor": True,
    "control": True,
    "safety": True,
    "camera": {"delay_s", "unknown_delay_s"},
    "robot": {
        "axle_m",
        "wheel_scale",
        "sonar_mask",
        "radius_m",
        "range_directions_deg",
        "range_topics",
        "scan_heading_deg",
    },
}
"""What a run knows of its robot, but for where to reach it."""
_SPEEDS = ("turn_rad_s", "forward_m_s")


@dataclass(frozen=True)
class Request:
    """The settings files, assignments and flags that a command was given."""

    files: list[Path] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    robot: str | None = None
    port: str | None = None
    camera: str | None = None
    preset: str | None = None
    seed: int | None = None
    steps: int | None = None
    nodes: tuple[str, ...] = LEARNING_NODES
    """Whose sections of a ROS parameter file apply."""
    namespace: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    """Settings from a program, which win over the files."""

    @classmethod
    def of_config(cls, config: Config, seed: int | None, steps: int | None) -> "Request":
        """What a Python program gives."""
        if steps is not None and steps < 1:
            raise UserError(f"steps must be 1 or more, not {steps}")
        files = [Path(config)] if isinstance(config, str | Path) else []
        values = config if isinstance(config, Mapping) else {}
        return cls(files, seed=seed, steps=steps, values=values)

    def settings(self, resumed: Path | None = None, base: Mapping[str, Any] = {}) -> Settings:
        """A resumed run starts from its own settings. Else they start from those in `base`."""
        saved = RunFolder.saved_settings(resumed) if resumed else []
        files = [*saved, *self.files]
        entries = [
            entry
            for path in files
            for entry in read_settings(path, Settings, self.nodes, self.namespace)
        ]
        overrides = parse_assignments(self.assignments)
        flags = {
            "robot.kind": self.robot,
            "robot.port": self.port,
            "learner.preset": self.preset,
            "seed": self.seed,
        }
        overrides |= {name: value for name, value in flags.items() if value is not None}
        settings = settings_from(
            [*base.items(), *entries, *self.values.items(), *overrides.items()]
        )
        settings = self._with_devices(settings)
        if not (resumed and saved):
            return settings.with_steps(self.steps)
        own = RunFolder(resumed).settings()
        if self.steps and settings.with_steps(own.steps).tasks == own.tasks:
            return settings.with_steps(own.steps).extended_to(self.steps)
        return settings.extended_to(self.steps)

    def _with_devices(self, settings: Settings) -> Settings:
        """Refuses a port or a camera that the robot has no use for."""
        name = settings.robot.kind
        if self.port is not None and not robot_kind(name).takes_port:
            raise UserError(f"the robot {name} takes no port: name another, such as khepera")
        if self.camera is None:
            return settings
        if robot_kind(name).on_topics:
            return settings.updated({"robot.image_topic": self.camera})
        if robot_kind(name).has_camera:
            raise UserError(f"the robot {name} has its own camera: name another robot")
        return settings.updated({"camera.source": self.camera})

    def _kind_in_settings(self) -> str:
        return replace(self, port=None, camera=None).settings().robot.kind

    def on_a_real_robot(self) -> "Request":
        """For commands whose robot is the Khepera, unless they or their settings name another."""
        if self.robot or self._kind_in_settings() not in SIMULATED_ROBOTS:
            return self
        return replace(self, robot="khepera")

    def settings_to_perform(
        self, run: Path, reference: bool = False, task: str | None = None
    ) -> Settings:
        """The run's own task, actions, sensor and room, or the reference ones, under this request.

        On the kind of robot that the run was on, its calibration and limits hold too. `task`
        names one task or a chain, as `skills_named` reads it.
        """
        own = RunFolder.open(run).settings()
        if own.environment:
            raise UserError(f"{run} learned in a Gymnasium environment, not on a robot")
        values = own.model_dump()
        kind = self.robot or self._kind_in_settings()
        base: dict[str, Any] = {}
        if not reference:
            base = {name: values[name] for name in ("sensor", "actions", "tasks", "chain", "arena")}
            base |= {"control.smooth": own.control.smooth}
            if task:
                from khepera_devrl.development.chain import chain_settings, skills_named

                base |= chain_settings(skills_named(task, run), run)
            base["arena"]["episode_steps"] = None
            if own.arena.maze and own.arena.maze_seed is None:
                base["arena"]["maze_seed"] = own.seed  # The maze that the run was in.
            if kind == "sim":
                base["safety.obstacle_m"] = own.safety.obstacle_m
            if kind in SIMULATED_ROBOTS:
                base |= {f"control.{name}": values["control"][name] for name in _SPEEDS}
        if kind == own.robot.kind and kind not in SIMULATED_ROBOTS:
            base |= own.model_dump(include=_CALIBRATED)
        return self.settings(base=base)

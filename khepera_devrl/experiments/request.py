"""What a user asks for on the command line or in a launch file, turned into settings."""

from dataclasses import dataclass, field
from pathlib import Path

from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings, load_settings
from khepera_devrl.settings.loading import parse_assignments
from khepera_devrl.storage.run_folder import RunFolder


@dataclass(frozen=True)
class Request:
    files: list[Path] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    robot: str | None = None
    port: str | None = None
    camera: str | None = None
    preset: str | None = None
    seed: int | None = None
    steps: int | None = None

    def settings(self, resumed: Path | None = None) -> Settings:
        """A resumed run starts from its own settings."""
        files = [RunFolder.open(resumed).settings_file, *self.files] if resumed else self.files
        overrides = parse_assignments(self.assignments)
        flags = {
            "robot.kind": self.robot,
            "robot.port": self.port,
            "learner.preset": self.preset,
            "seed": self.seed,
        }
        overrides |= {name: value for name, value in flags.items() if value is not None}
        settings = load_settings(files, overrides)
        if self.port is not None and settings.robot.kind != "khepera":
            raise UserError(
                f"a port is for the robot khepera, but the robot is {settings.robot.kind}"
            )
        if self.camera is not None:
            if settings.robot.kind in ("sim", "gazebo"):
                raise UserError(
                    f"the robot {settings.robot.kind} has its own camera: name another robot"
                )
            on_topics = settings.robot.kind == "topics"
            name = "robot.image_topic" if on_topics else "camera.source"
            settings = settings.updated({name: self.camera})
        if resumed is None:
            return settings.with_steps(self.steps)
        own = RunFolder.open(resumed).settings()
        if self.steps and settings.with_steps(own.steps).tasks == own.tasks:
            return settings.with_steps(own.steps).extended_to(self.steps)
        return settings.extended_to(self.steps)

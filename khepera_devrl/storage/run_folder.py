"""A run is a folder, which is never overwritten."""

from __future__ import annotations

import fcntl
import json
import os
import platform
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from khepera_devrl import __version__
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings, load_settings
from khepera_devrl.settings.maze import MazeSettings
from khepera_devrl.storage.files import write_whole

FORMAT_VERSION = 1


def default_path() -> Path:
    return Path("runs") / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{os.getpid()}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.about_file = path / "run.json"
        self.settings_file = path / "settings.yaml"
        self.checkpoint_file = path / "checkpoint.safetensors"
        self.store_file = path / "transitions.db"
        self.metrics_file = path / "metrics.csv"
        self.report_file = path / "report.html"
        self.result_file = path / "result.json"
        self._lock: int | None = None

    @staticmethod
    def require_free(path: Path, resumable: bool = True) -> None:
        if path.exists() and (path.is_file() or any(path.iterdir())):
            raise UserError(
                f"{path} exists already and is never overwritten: choose another name"
                + " (a stopped run takes --resume)" * resumable
            )

    @classmethod
    def create(cls, path: Path, settings: Settings | MazeSettings, **about: Any) -> RunFolder:
        cls.require_free(path)
        path.mkdir(parents=True, exist_ok=True)
        run = cls(path)
        run.save_settings(settings)
        versions = {name: version(name) for name in ("numpy", "numba")}
        versions |= {"khepera_devrl": __version__, "python": platform.python_version()}
        about = {"format": FORMAT_VERSION, "seed": settings.seed, "versions": versions, **about}
        write_whole(run.about_file, json.dumps(about, indent=2).encode())
        return run

    @classmethod
    def open(cls, path: Path, learner: str | None = "stripe") -> RunFolder:
        """With None for the `learner`, a run of either will do."""
        run = cls(path)
        if not run.about_file.is_file():
            cause = "is no run: it has no run.json" if path.exists() else "does not exist"
            raise UserError(f"{path} {cause}")
        if (found := run.about().get("format")) != FORMAT_VERSION:
            raise UserError(f"{path} has run format {found}: upgrade khepera_devrl")
        if learner not in (None, run.learner):
            raise UserError(
                f"{path} holds a {run.learner} checkpoint, but a {learner} one is needed"
            )
        return run

    @property
    def learner(self) -> str:
        return str(self.about().get("learner", "stripe"))

    def discard_if_unstarted(self) -> None:
        """Clears what was left by a process that died before its first checkpoint."""
        if not self.checkpoint_file.exists():
            own = (self.about_file, self.settings_file, *self.path.glob(".*.draft"))
            for file in (*own, *self.path.glob(f"{self.store_file.name}*")):
                file.unlink(missing_ok=True)

    def about(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.about_file.read_bytes()))
        except (TypeError, ValueError) as error:
            raise UserError(f"{self.about_file} is cut off or damaged: {error}") from None

    def settings(self) -> Settings:
        return load_settings([self.settings_file])

    def save_settings(self, settings: Settings | MazeSettings) -> None:
        write_whole(self.settings_file, settings.to_yaml().encode())

    def lock(self) -> None:
        """Keep a second learner out, until `unlock` or the end of this process."""
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.unlock()
            raise UserError(f"{self.path} is in use by another process") from None

    def unlock(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

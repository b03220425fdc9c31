"""A sweep file as a list of runs. All of it is checked before anything starts."""

import itertools
import json
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StringConstraints

from khepera_devrl.errors import UserError
from khepera_devrl.experiments.sweep.job import Job
from khepera_devrl.settings import Settings, loading, settings_from
from khepera_devrl.settings.maze import LAB_PREFIX, MazeSettings, maze_settings_from
from khepera_devrl.settings.section import Section

_MOST_VARIANTS, _MOST_RUNS = 1000, 100_000
FolderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,59}$")]
Entries = list[tuple[str, Any]]


class Sweep(Section):
    learner: Literal["stripe", "maze"] = "stripe"
    settings: dict[str, Any] = Field(default={})
    """What all variants share."""
    variants: dict[FolderName, dict[str, Any]] = Field(default={})
    """Each variant's own settings."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default={})
    """Values for some settings. Every variant runs with every combination."""
    seeds: int = Field(default=20, ge=1, le=1000)
    """Each runs with the seeds from 0 to one less than this."""
    episodes: int = Field(default=100, ge=1, le=1_000_000)
    """A maze run is scored on this many at its end."""

    def expanded(self) -> dict[str, Entries]:
        count = max(1, len(self.variants)) * math.prod(map(len, self.grid.values()))
        if count > _MOST_VARIANTS or count * self.seeds > _MOST_RUNS:
            raise UserError(
                f"a sweep is limited to {_MOST_VARIANTS:,} variants and {_MOST_RUNS:,} runs"
            )
        found: dict[str, Entries] = {}
        for variant, own in (self.variants or {"": {}}).items():
            for values in itertools.product(*self.grid.values()):
                point = list(zip(self.grid, values, strict=True))
                name = ",".join(filter(None, [variant, *map(_label, point)])) or "all"
                if name in found:
                    raise UserError(f"the grid gives {name} twice")
                found[name] = [*self.settings.items(), *own.items(), *point]
        return found


def _label(entry: tuple[str, Any]) -> str:
    name, value = entry
    text = value if isinstance(value, str) else json.dumps(value, default=str)
    key, shown = (re.sub(r"[^A-Za-z0-9_.-]+", "_", part).strip("_") for part in (name, text))
    return f"{key.rpartition('.')[2]}={shown[-40:]}"


def plan_sweep(
    file: Path, out: Path, overrides: dict[str, Any], elsewhere: bool = False
) -> dict[str, list[Job]]:
    """Each variant's runs. `overrides` are settings for all of them, or `seeds` or `episodes`.

    If they are to run `elsewhere`, this machine need not have Lab.
    """
    sweep = loading.validate(Sweep, dict(loading.read_file(file)) | _own(overrides))
    plan, tried = {}, set[str]()
    for name in overrides.keys() & sweep.grid.keys():
        sweep.grid[name] = [overrides[name]]
    for name, entries in sweep.expanded().items():
        entries += [entry for entry in overrides.items() if entry[0] not in Sweep.model_fields]
        try:
            if "seed" in dict(entries):
                raise UserError("a sweep sets the seed itself: give the number of 'seeds'")
            settings = (
                maze_settings_from(entries, file.parent)
                if sweep.learner == "maze"
                else _stripe(entries)
            )
            if isinstance(settings, MazeSettings) and settings.env not in tried:
                _try_level(settings, elsewhere)
                tried.add(settings.env)
        except UserError as error:
            raise UserError(f"variant {name}: {error}") from None
        plan[name] = [
            Job(
                out / name / f"seed_{seed}",
                settings.model_copy(update={"seed": seed}),
                sweep.episodes,
            )
            for seed in range(sweep.seeds)
        ]
    return plan


def _own(overrides: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in overrides.items() if name in Sweep.model_fields}


def _stripe(entries: Entries) -> Settings:
    from khepera_devrl.development.goal import goals_of

    settings = settings_from(entries)
    goals_of(settings)
    if settings.robot.kind != "sim":
        raise UserError("a sweep runs only on the robot sim")
    return settings


def _try_level(settings: MazeSettings, elsewhere: bool) -> None:
    from khepera_devrl.sim.environments import open_mazes
    from khepera_devrl.sim.lab.engine import require_level_name

    try:
        if settings.in_lab and elsewhere:
            require_level_name(settings.env.removeprefix(LAB_PREFIX))
        else:
            open_mazes(settings.env, 1, np.random.default_rng(0)).close()
    except UserError as error:
        raise UserError(f"setting 'env': {error}") from None

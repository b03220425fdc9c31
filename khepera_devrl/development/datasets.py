"""Reading recordings of any format, and saying what they hold."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from khepera_devrl.bags.files import is_bag
from khepera_devrl.development.recordings import formats
from khepera_devrl.development.recordings.recorded_settings import (
    join_alike,
)
from khepera_devrl.errors import UserError
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.runs.store import Store
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Recording

_FEW_TRIES = 10


def read_recording(path: Path, settings: Settings) -> Recording:
    """Reads a store, a CSV file, a bag or a run's folder."""
    if not path.exists():
        raise UserError(f"{path} does not exist")
    if is_bag(path):
        from khepera_devrl.development.bags.transitions import read_bag

        return read_bag(path, settings)
    if formats.is_csv(path):
        return formats.read_csv_recording(path, settings.layout)
    with Store(RunFolder.open(path).store_file if path.is_dir() else path) as store:
        return store.read()


def read_recordings(paths: Sequence[Path], settings: Settings, relabel: bool = False) -> Recording:
    """Reads several recordings and joins them. With `relabel`, their rewards need not agree."""
    named = {str(path): read_recording(path, settings) for path in paths}
    return join_alike(named, settings, relabel)


def describe(recording: Recording, expected_actions: Sequence[str] = ()) -> dict[str, Any]:
    """What `data info` prints: the tries and rewards of each action, and warnings."""
    data, layout = recording.transitions, recording.layout
    usual = data.rewards.min(initial=0.0)
    coverage = {name: {"count": 0, "rewarded": 0} for name in expected_actions}
    for number, name in enumerate(layout.actions):
        rewards = data.rewards[data.actions == number]
        coverage[name] = {"count": len(rewards), "rewarded": int((rewards > usual).sum())}
    warnings = list(recording.warnings)
    warnings += [f"it cannot teach: {cause}" for cause in filter(None, [why_useless(recording)])]
    for name, tries in coverage.items():
        if not tries["count"]:
            warnings.append(f"it cannot teach the action {name}, which was never tried")
        elif tries["count"] < _FEW_TRIES:
            warnings.append(f"the action {name} was tried only {tries['count']} times")
    return {
        "transitions": len(data),
        "mean_reward": float(data.rewards.mean()) if len(data) else 0.0,
        "endings": int(data.ended.sum()),
        "inputs": list(layout.inputs),
        "actions": coverage,
        "warnings": warnings,
    }


def why_useless(recording: Recording) -> str | None:
    """The reason that nothing can be learned from it, if there is one."""
    data = recording.transitions
    if not len(data):
        return "it has no transitions"
    if not (np.ptp(data.rewards) or (data.ended.any() and data.rewards[0])):
        return "the reward is always the same" if data.rewards[0] else "it has no reward"
    return None if np.ptp(data.actions) else "it has only one action"

"""Developmental reinforcement learning for the Khepera III and other ROS 2 robots."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import gymnasium

if TYPE_CHECKING:
    from khepera_devrl.development.policy import StripePolicy

__version__ = "0.1.0"
__all__ = ["load_policy"]

gymnasium.register(
    "khepera_devrl/Stripes-v0",
    entry_point="khepera_devrl.sim.stripes_env:StripesEnv",
    vector_entry_point="khepera_devrl.sim.stripes_env:StripesVectorEnv",
    max_episode_steps=20,
)


def load_policy(run: str | Path, task: str | None = None) -> StripePolicy:
    """The greedy policy that a run learned, for its last task unless another is named."""
    from khepera_devrl.experiments.saved import read_policy

    return read_policy(Path(run), task)

"""`khepera_devrl/Stripes-v0`: the stripe task for Gymnasium, singly or as a native vector."""

from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from khepera_devrl.arrays import Bools, Floats, Pixels
from khepera_devrl.development.turntable import ACTION_S, Turntable
from khepera_devrl.robot import Pose
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.settings import Settings, load_settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.worlds.arena_camera import ArenaCamera

Levels = NDArray[np.float32]
Config = Settings | str | Path | None
# A frame is a whole action.
_METADATA = {"render_modes": ["rgb_array"], "render_fps": round(1 / ACTION_S)}


class _Task:
    """What the single and the vector environment share."""

    def __init__(self, config: Config, robots: int) -> None:
        if not isinstance(config, Settings):
            config = load_settings([Path(config)] if config else [])
        config.require_declared_rewards()
        self.reward = Reward(config.tasks[-1], config)
        self.table = Turntable(config, np.random.default_rng(), robots)
        self.action_names = list(config.actions)
        self.observation_space = gymnasium.spaces.Box(0.0, self.table.extents.astype(np.float32))
        self.action_space = gymnasium.spaces.Discrete(len(config.actions))

    def reset(self, rng: np.random.Generator, options: dict[str, Any] | None) -> Levels:
        self.table.rng = rng
        drawn = rng.uniform(0, 360, len(self.table.poses))
        self.table.set_time(0.0)
        self.table.place(np.radians((options or {}).get("heading_deg", drawn)))
        return self.table.read().astype(np.float32)

    def step(self, actions: Any) -> tuple[Levels, Floats, Bools]:
        """The readings, the rewards, and which robots succeeded or failed."""
        actions = np.array(actions, np.int64).reshape(len(self.table.poses))
        refused, levels = self.table.act(actions), self.table.read()
        ended = self.reward.ends(levels, actions, refused)
        return levels.astype(np.float32), self.reward(levels, actions, refused), ended

    @cached_property
    def _camera(self) -> ArenaCamera:
        """A camera with no noise, which leaves the task's random numbers alone."""
        noiseless = self.table.settings.updated({"arena.level_noise": 0})
        return ArenaCamera(noiseless, np.random.default_rng(0), KHEPERA)

    def pictures(self) -> tuple[Pixels, ...]:
        """What each robot's camera sees."""
        return tuple(
            self._camera.render(Pose(*pose), self.table.time_s) for pose in self.table.poses
        )


class StripesEnv(gymnasium.Env[Levels, Any]):
    """One robot. `reset` takes the option `heading_deg`; at 0 it faces east, or the panel."""

    metadata = _METADATA

    def __init__(self, config: Config = None, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self._task = task = _Task(config, 1)
        self.action_names = task.action_names
        self.observation_space, self.action_space = task.observation_space, task.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Levels, dict[str, Any]]:
        super().reset(seed=seed)
        return self._task.reset(self.np_random, options)[0], {}

    def step(self, action: Any) -> tuple[Levels, float, bool, bool, dict[str, Any]]:
        levels, rewards, ended = self._task.step(action)
        return levels[0], float(rewards[0]), bool(ended[0]), False, {}

    def render(self) -> Any:
        return self._task.pictures()[0] if self.render_mode else None


class StripesVectorEnv(VectorEnv[Any, Any, Any]):
    """Many robots, stepped in one call. Each that has ended starts again at the next step."""

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int = 20,
        config: Config = None,
        render_mode: str | None = None,
    ) -> None:
        self._task = task = _Task(config, num_envs)
        self.render_mode = render_mode
        self.metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.num_envs, self.action_names = num_envs, task.action_names
        self.single_observation_space = task.observation_space
        self.single_action_space = task.action_space
        self.observation_space = batch_space(task.observation_space, num_envs)
        self.action_space = batch_space(task.action_space, num_envs)
        self._episode_steps, self._steps = max_episode_steps, np.zeros(num_envs, np.int64)
        self._is_over: Bools = np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Levels, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps[:], self._is_over = 0, np.zeros(self.num_envs, bool)
        return self._task.reset(self.np_random, options), {}

    def step(self, actions: Any) -> tuple[Levels, Any, Any, Any, dict[str, Any]]:
        if self._is_over.all():
            none = np.zeros(self.num_envs, bool)
            return self.reset()[0], np.zeros(self.num_envs), none, none.copy(), {}
        levels, rewards, ended = self._task.step(actions)
        self._steps += 1
        if (again := self._is_over).any():
            table = self._task.table
            table.place(self.np_random.uniform(0, 2 * np.pi, again.sum()), again)
            levels[again], rewards[again], ended[again] = table.read()[again], 0.0, False
            self._steps[again] = 0
        truncated = self._steps == self._episode_steps
        self._is_over = ended | truncated
        return levels, rewards, ended, truncated, {}

    def render(self) -> Any:
        return self._task.pictures() if self.render_mode else None

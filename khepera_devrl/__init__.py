"""Developmental reinforcement learning for the Khepera III and other ROS 2 robots."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from khepera_devrl.registration import register_environments

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    import gymnasium

    from khepera_devrl.actor_critic.policy import MazePolicy
    from khepera_devrl.development.policy import MapPolicy
    from khepera_devrl.development.stepwise import Learner
    from khepera_devrl.navigator.navigator import Navigator
    from khepera_devrl.robot import Camera, Robot

__version__ = "0.4.0"
__all__ = ["Learner", "Navigator", "learn", "load_policy"]
_MODULES = {"Learner": "development.stepwise", "Navigator": "navigator.navigator"}

register_environments()


def __getattr__(name: str) -> Any:
    """Imports a class on first use, so that `import khepera_devrl` needs no Numba."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def learn(
    source: gymnasium.Env[Any, Any] | Robot,
    steps: int | None = None,
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    reward: Callable[[Any, Any, Any], float] | None = None,
    camera: Camera | None = None,
    resume: bool = False,
) -> MapPolicy:
    """Has the developmental learner learn in an environment or on a robot, and returns its policy.

    An environment needs Box observations and Discrete actions. `config` is a settings file, or
    settings by their dotted names. With `out`, the run is kept there, and `resume` goes on with it.

    `reward(observation, action, next_observation)` takes the place of the source's own reward. A
    robot's action is given by its name. Its pictures come from `camera`, or from the robot if it
    is a `Camera`, or else from the setting `camera.source`. It is left stopped and open.

    Ctrl-C saves the run, and then raises KeyboardInterrupt. Bad data raises a ValueError whose
    `policy` is what had been learned.
    """
    from khepera_devrl.development import api
    from khepera_devrl.development.request import Request
    from khepera_devrl.development.stepwise import run_folder
    from khepera_devrl.robot import Robot

    request, folder = Request.of_config(config, seed=seed, steps=steps), run_folder(out, resume)
    if isinstance(source, Robot):
        return api.learn_on_robot(source, camera, request, folder, resume, reward)
    return api.learn_in_environment(source, request, folder, resume, reward)


def load_policy(run: str | Path, task: str | None = None) -> MapPolicy | MazePolicy:
    """The policy in a run's folder or a policy file, or the shipped one of that name.

    A run that learned several tasks gives its last task's policy, unless `task` names another.
    """
    from khepera_devrl.studies.learners import read_policy

    policy: MapPolicy | MazePolicy = read_policy(run, task)
    return policy

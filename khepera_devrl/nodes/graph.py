"""The ROS graphs, described once for `ros2 launch` and for `khepera-devrl up`."""

import os
import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from khepera_devrl.actor_critic.checkpoint import MazeCheckpoint, require_torch
from khepera_devrl.control.smooth_stepper import stepper_for
from khepera_devrl.development.agents import GreedyAgent
from khepera_devrl.development.chain import skills_to_perform
from khepera_devrl.development.datasets import read_recordings
from khepera_devrl.development.recordings.recorded_settings import settings_for
from khepera_devrl.development.training import Training, open_store
from khepera_devrl.errors import UserError
from khepera_devrl.passwords import CAMERA_VARIABLE
from khepera_devrl.robots.kinds import (
    measures_on_topics,
    probe_devices,
    require_our_driver,
    robot_kind,
)
from khepera_devrl.runs.files import require_utf8
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings import Settings
from khepera_devrl.worlds.environments import open_mazes

Parameters = dict[str, str | int | bool]

_PRIVATE_DOMAINS = range(70, 100)


@dataclass(frozen=True)
class Graph:
    """Each node's parameters. When one node ends, the graph ends."""

    nodes: dict[str, Parameters]
    environment: dict[str, str]
    claim: socket.socket
    """Held while the graph runs, so that a second one cannot talk into its topics."""
    run: RunFolder | None = None
    """Locked while the graph runs, against every writer but its own learner."""

    def close(self) -> None:
        self.claim.close()
        if self.run:
            self.run.close()


def _claim(domain: str, namespace: str) -> socket.socket:
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0khepera_devrl/{domain}/{namespace.strip('/')}"[:100])
    except OSError:
        claim.close()
        raise UserError(
            "another graph is running on these topics: give this one its own namespace or "
            "ROS_DOMAIN_ID"
        ) from None
    return claim


def reserve(
    namespace: str, local: bool, private: bool = False
) -> tuple[dict[str, str], socket.socket]:
    """A simulation stays on this machine, where its cmd_vel cannot move someone's robot."""
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", namespace, re.ASCII):
        raise UserError(f"the namespace {namespace!r} may hold only letters, digits and _")
    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"} if local else {}
    if private and "ROS_DOMAIN_ID" not in os.environ:
        for domain in map(str, _PRIVATE_DOMAINS):
            with suppress(UserError):
                return environment | {"ROS_DOMAIN_ID": domain}, _claim(domain, namespace)
    return environment, _claim(os.environ.get("ROS_DOMAIN_ID", "0"), namespace)


def require_utf8_paths(*paths: Path | None) -> None:
    for path in filter(None, paths):
        require_utf8(path.resolve(), "ROS")


def device_nodes(
    settings: Settings, shared: Parameters, camera: bool = True
) -> dict[str, Parameters]:
    kind = robot_kind(settings.robot.kind)
    nodes = {} if kind.on_topics else {"khepera_driver": shared}
    if camera and not kind.has_camera:
        nodes["camera"] = shared
    return nodes


def camera_variable(settings: Settings) -> dict[str, str]:
    """A camera's password is neither in settings on disk nor in arguments, which `ps` shows."""
    return {CAMERA_VARIABLE: settings.camera.source}


def driver_graph(settings: Settings, config: Path, camera: bool, namespace: str = "") -> Graph:
    """Only the robot, in real time. `config` is a file that holds `settings`."""
    require_our_driver(settings)
    environment, claim = reserve(f"driver/{namespace}", local=False)
    probe_devices(settings, camera, allow_grey=True)
    nodes = device_nodes(settings, {"config": str(config)}, camera)
    return Graph(nodes, environment | camera_variable(settings), claim)


def learning_graph(
    settings: Settings,
    out: Path,
    *,
    policy: Path | None = None,
    task: str | None = None,
    learn: bool = True,
    resume: bool = False,
    endless: bool = False,
    namespace: str = "",
    private: bool = False,
) -> Graph:
    """Makes the run's folder. `policy` is a run to start from or, without `learn`, to perform."""
    simulated = robot_kind(settings.robot.kind).simulated_time
    require_utf8_paths(out, policy)
    environment, claim = reserve(namespace, simulated, private)
    sees = bool(settings.sensor.picture_levels)
    stepper_for(settings, simulated or robot_kind(settings.robot.kind).on_topics)
    measures_on_topics(settings)
    if learn:
        settings.require_declared_rewards(has_topics=True)
    if learn and task:
        raise UserError("a task or chain is named only to perform it, without learning")
    probe_devices(settings, sees)
    learner: Parameters
    if learn:
        if resume:
            training = Training.resume(out, settings, policy)
        else:
            training = Training.start(settings, out, policy)
        run, learner = training.hand_over(), {"out": str(out.resolve()), "resume": True}
    elif resume:
        raise UserError("without learning there is nothing to resume: choose a new out folder")
    elif policy is None:
        raise UserError("without learning, a policy is needed: name the run that holds it")
    else:
        skills = skills_to_perform(task, policy, settings)
        GreedyAgent([skill.policy() for skill in skills], settings, settings.performed, None)
        run = RunFolder.create(out, settings, performed=policy.name)
        open_store(run.store_file, settings).close()
        learner = {
            "out": str(out.resolve()),
            "policy": str(policy.resolve()),
            "learn": False,
            "endless": endless,
        }
        learner |= {"task": task} if task else {}
    shared: Parameters = {"config": str(run.settings_file.resolve()), "lockstep": simulated}
    nodes = device_nodes(settings, shared | ({} if sees else {"pictures": False}), sees)
    if sees:
        nodes["stripe_sensor"] = shared | {"needs_odometry": not simulated}
    nodes |= {
        "replay_store": shared | {"store": str(run.store_file.resolve())},
        "dsom_learner": shared | learner,
    }
    return Graph(nodes, environment | camera_variable(settings), claim, run)


def maze_graph(
    config: Path,
    policy: str,
    env: str | None,
    maze: Parameters,
    namespace: str = "",
    private: bool = False,
) -> Graph:
    """`config` is a file of settings. Without `env`, it is where the policy trained."""
    require_torch()
    require_utf8(policy, "ROS")
    checkpoint = MazeCheckpoint.read(policy)
    env = env or checkpoint.settings.env
    environment, claim = reserve(namespace, local=True, private=private)
    open_mazes(env, 1, np.random.default_rng(0)).close()
    shared: Parameters = {"config": str(config), "lockstep": True}
    nodes: dict[str, Parameters] = {
        "maze_sim": shared | {"env": env} | maze,
        "retina_policy": shared | {"policy": policy, "navigation.holonomic": True},
    }
    return Graph(nodes, environment, claim)


def replay_graph(
    settings: Settings, config: Path, dataset: Path, out: Path, sample: int = 0, namespace: str = ""
) -> Graph:
    """`config` is written here, with the recording's own moves and sensor."""
    environment, claim = reserve(namespace, local=True)
    RunFolder.require_free(out)
    require_utf8_paths(dataset, out)
    config.write_text(settings_for(read_recordings([dataset], settings), settings).to_yaml())
    shared: Parameters = {"config": str(config), "dataset": str(dataset.resolve())}
    nodes = {
        "replay_store": shared | {"sample": sample},
        "dsom_learner": shared | {"out": str(out.resolve())},
    }
    return Graph(nodes, environment, claim)

"""Learning from a user's own program, on a robot or in a Gymnasium environment."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from khepera_devrl.development.agents import RewardFunction, agent_for
from khepera_devrl.development.environments import Environment, described
from khepera_devrl.development.loop import run_agent
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.request import Request
from khepera_devrl.development.stepwise import Learner, environment_settings, spaces_of
from khepera_devrl.development.training import Training
from khepera_devrl.errors import UserError
from khepera_devrl.processes.interruption import stop_requests
from khepera_devrl.robot import Camera, Robot
from khepera_devrl.settings.robot import OWN_ROBOT

ENVIRONMENT_STEPS = 5000


class LearningError(UserError):
    """Learning had to stop. `policy` is what had been learned by then."""

    def __init__(self, message: str, policy: MapPolicy | None = None) -> None:
        super().__init__(message)
        self.policy = policy


def learn_on_robot(
    robot: Robot,
    camera: Camera | None,
    request: Request,
    out: Path | None,
    resume: bool,
    reward: RewardFunction | None,
) -> MapPolicy:
    """See `khepera_devrl.learn`."""
    from khepera_devrl.robots.driven_world import DrivenWorld  # Environments need no OpenCV.
    from khepera_devrl.robots.kinds import camera_of

    with ExitStack() as opened:
        folder = out or Path(opened.enter_context(TemporaryDirectory()), "run")
        settings = replace(request, robot=OWN_ROBOT).settings(folder if resume else None)
        if reward:
            settings = settings.updated({"tasks.0.reward": []})
        settings.require_declared_rewards(has_function=reward is not None)
        stop = opened.enter_context(_stop_requests())
        training = Training.resume(folder, settings) if resume else Training.start(settings, folder)
        with training.undone_on_failure():
            if settings.sensor.picture_levels:
                camera = camera or opened.enter_context(camera_of(robot, settings))
            world = DrivenWorld(robot, camera, settings, stop, _say)
        agent = agent_for(training, world)
        agent.reward_function = reward
        with _keeping(lambda: training.learner.policy):
            run_agent(world, agent, settings, training.run.store_file, stop)
        if not agent.done:
            raise KeyboardInterrupt
        for warning in agent.tally.warnings(settings.tasks[-1]):
            _say(warning)
        return training.learner.policy


def learn_in_environment(
    environment: Environment,
    request: Request,
    out: Path | None,
    resume: bool,
    reward: Callable[[Any, int, Any], float] | None = None,
    show: Callable[[Learner, int], None] = lambda *_: None,
    made_from: str | None = None,
) -> MapPolicy:
    """`show` gets the learner and the steps in all. `made_from` is an id that gives the same."""
    known = described(*spaces_of(environment)) | {
        "id": made_from,
        "has_reward_function": bool(reward),
    }
    settings = environment_settings(request, known, out if resume else None, ENVIRONMENT_STEPS)
    with (
        _stop_requests() as stop,
        Learner.of_settings(settings, out, resume) as learner,
        _keeping(learner.fit),
    ):
        # An environment may change its array in place.
        observation = np.array(environment.reset(seed=settings.seed + learner.steps)[0])
        while learner.steps < settings.steps and not stop.is_set():
            action = learner.act(observation)
            after, earned, terminated, truncated, _ = environment.step(action)
            after = np.array(after)
            earned = reward(observation, action, after) if reward else earned
            learner.observe(observation, action, earned, after, terminated, truncated)  # type: ignore[arg-type]
            observation = np.array(environment.reset()[0]) if terminated or truncated else after
            show(learner, settings.steps)
        if learner.steps < settings.steps:
            raise KeyboardInterrupt
        return learner.fit()


@contextmanager
def _keeping(policy: Callable[[], MapPolicy]) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise LearningError(str(error), policy()) from None


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Only the main thread gets signals."""
    with ExitStack() as opened:
        is_main = threading.current_thread() is threading.main_thread()
        yield opened.enter_context(stop_requests()) if is_main else threading.Event()


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)

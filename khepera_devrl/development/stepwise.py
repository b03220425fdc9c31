"""The public learner, which a user's own loop feeds a step at a time."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from khepera_devrl.arrays import Floats
from khepera_devrl.development.environments import Environment, Space, described
from khepera_devrl.development.goal import goals_of
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.recordings.appending import keeper
from khepera_devrl.development.request import Config, Request
from khepera_devrl.development.rewards import checked_reward
from khepera_devrl.development.rules import make_learner
from khepera_devrl.development.training import Training
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Device
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings import Settings
from khepera_devrl.settings.environment import EnvironmentSettings
from khepera_devrl.settings.loading import validate
from khepera_devrl.transitions import LARGEST_INPUT, Transition

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_END = 100_000_000
_KEEP_EVERY_S = 0.5


def environment_settings(
    request: Request, environment: Mapping[str, Any], resumed: Path | None, steps: int
) -> Settings:
    """The request's settings for a run on that environment, of `steps` unless it gives its own."""
    settings = request.settings(resumed, {"tasks.0.steps": steps})
    if resumed and RunFolder.saved_settings(resumed) and not settings.environment:
        raise UserError(f"{resumed} was not learned in an environment")
    if not (known := settings.environment):
        return settings.in_environment(environment)
    given = validate(EnvironmentSettings, environment)
    if given.has_reward_function != known.has_reward_function:
        how = "with" if known.has_reward_function else "without"
        raise UserError(f"{resumed or 'the config'} is for learning {how} a reward function")
    if given.model_copy(update={"id": given.id or known.id}) != known:
        raise UserError(f"{resumed or 'the config'} is for another environment")
    return settings.in_environment(known.model_dump())


class Learner(Device):
    """The developmental learner, a step at a time: call `act`, and then `observe`.

    Give it an environment, or else the observations and the actions. Each may be a Gymnasium
    space, a count, or a list of names. `config` is a settings file, or settings by dotted names.
    With `out`, it writes a run, which is complete once the learner is closed.
    """

    def __init__(
        self,
        observations: Environment | Space,
        actions: Space | None = None,
        *,
        seed: int | None = None,
        out: str | Path | None = None,
        config: Config = None,
        resume: bool = False,
    ) -> None:
        spaces = spaces_of(observations) if actions is None else (observations, actions)
        folder = run_folder(out, resume)
        request = Request.of_config(config, seed=seed, steps=_NO_END)
        resumed = folder if resume else None
        settings = environment_settings(request, described(*spaces), resumed, _NO_END)  # type: ignore[arg-type]
        self._open(settings, folder, resume)

    @classmethod
    def of_settings(cls, settings: Settings, out: Path | None, resume: bool) -> Learner:
        learner = cls.__new__(cls)
        learner._open(settings, out, resume)
        return learner

    def _open(self, settings: Settings, out: Path | None, resume: bool) -> None:
        assert settings.environment
        self._settings, self._environment = settings, settings.environment
        self.returns: list[float] = []
        """The total reward of each episode that has ended since this object was made."""
        self._episode_ends: list[int] = []
        self._return, self._kept_s = 0.0, time.monotonic()
        self._unkept: list[Transition] = []
        self._training: Training | None = None
        self._opened, self._is_closed = ExitStack(), False
        if out is None:
            self._learner = make_learner(settings, settings.layout, goals_of(settings))
            return
        self._training = Training.resume(out, settings) if resume else Training.start(settings, out)
        self._learner = self._training.learner
        self._keep = self._opened.enter_context(keeper(self._training.run.store_file, settings))

    @property
    def steps(self) -> int:
        """How many transitions it has observed."""
        return self._learner.steps

    @property
    def policy(self) -> MapPolicy:
        """The greedy policy of the latest fit. Later steps do not change this object."""
        return self._learner.policy.copy()

    def act(self, observation: ArrayLike) -> int:
        """The action to take. It explores, unlike `policy.act`."""
        return self._learner.act(self._reading(observation)) + self._environment.first_action

    def observe(
        self,
        observation: ArrayLike,
        action: int,
        reward: float,
        next_observation: ArrayLike,
        terminated: bool = False,
        truncated: bool = False,
    ) -> None:
        """Learns from one step. One that is refused changes nothing."""
        if self._is_closed:
            raise UserError("this learner is closed: make a new one, with resume=True")
        number = int(action) - self._environment.first_action
        if action != int(action) or not 0 <= number < len(self._environment.actions):
            raise UserError(f"{action} is none of the {len(self._environment.actions)} actions")
        reward = checked_reward(reward, f"the reward of step {self.steps + 1}")
        before, after = self._reading(observation), self._reading(next_observation)
        transition = Transition(before, number, reward, after, bool(terminated))
        if self._training:
            self._unkept.append(transition)
            self._training.observe(transition)
            if time.monotonic() - self._kept_s > _KEEP_EVERY_S:
                self._store()
                self._training.save_if_due()
        else:
            self._learner.observe(transition)
        self._return += reward
        if terminated or truncated:
            self.returns.append(self._return)
            self._episode_ends.append(self.steps)
            self._return = 0.0
            self._learner.begin_episode()

    def fit(self) -> MapPolicy:
        """Brings the policy up to date with every step so far, and returns it."""
        if self._learner.refit_step != self.steps:
            self._learner.refit()
        return self.policy

    def curve_figure(self) -> Figure:
        """`returns` over the steps."""
        from khepera_devrl.development.report.figures import episode_returns

        return episode_returns(self._episode_ends, self.returns)

    def close(self) -> None:
        """Saves the run, if there is one."""
        if self._is_closed or not (training := self._training):
            return
        self._is_closed = True
        try:
            with self._opened:
                self._store()
            if self._settings.steps == _NO_END:
                training.run.save_settings(self._settings.with_steps(max(1, self.steps)))
        finally:
            training.finish(failed=True)

    def _store(self) -> None:
        self._keep(self._unkept)
        self._unkept, self._kept_s = [], time.monotonic()

    def _reading(self, observation: ArrayLike) -> Floats:
        """A copy, since an environment may change its array in place."""
        reading, count = np.array(observation, np.float64).ravel(), len(self._environment.inputs)
        if len(reading) != count:
            raise UserError(f"an observation must have {count} numbers, not {len(reading)}")
        if not (is_fine := np.abs(reading) <= LARGEST_INPUT).all():
            place = int(is_fine.argmin())
            raise UserError(
                f"the observation at step {self.steps + 1} has {reading[place]} for "
                f"{self._environment.inputs[place]}, but it must be a finite number"
            )
        return reading


def spaces_of(environment: object) -> tuple[Space, Space]:
    if hasattr(environment, "num_envs"):
        raise UserError("this is a vector of environments: give a single one")
    if not (hasattr(environment, "observation_space") and hasattr(environment, "action_space")):
        raise UserError(f"this takes a Gymnasium environment or a Robot, not {environment!r}")
    return environment.observation_space, environment.action_space


def run_folder(out: str | Path | None, resume: bool) -> Path | None:
    if resume and out is None:
        raise UserError("resume needs out to name the run to go on with")
    return Path(out) if out else None

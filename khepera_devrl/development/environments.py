"""Gymnasium environments as the learner meets them: their spaces, episodes and scores."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from khepera_devrl.arrays import Floats
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.errors import UserError
from khepera_devrl.settings.environment import MAX_ACTIONS
from khepera_devrl.settings.sensor import MAX_INPUTS
from khepera_devrl.transitions import is_level

Environment = gymnasium.Env[Any, Any]
Space = gymnasium.Space[Any] | int | Sequence[str]
"""A Gymnasium space, or how many entries it has, or their names."""

_LONGEST_SCORED_EPISODE = 100_000


def make_environment(name: str) -> Environment:
    try:
        return gymnasium.make(name)
    except (gymnasium.error.Error, ImportError) as error:
        raise UserError(f"the environment {name} cannot be made: {error}") from None


def described(observations: Space, actions: Space) -> dict[str, Any]:
    """The settings' `environment` for these spaces."""
    first_action = 0
    if isinstance(observations, Box):
        count = math.prod(observations.shape)
        if count > MAX_INPUTS and len(observations.shape) > 1:
            raise UserError(
                f"the observation is a picture of shape {observations.shape}, but this learner "
                f"takes at most {MAX_INPUTS} numbers"
            )
        observations = count
    elif isinstance(observations, gymnasium.Space):
        raise UserError(f"the observations are {_kind(observations)}, but they must be a Box")
    if isinstance(actions, Discrete):
        first_action, actions = int(actions.start), int(actions.n)
    elif isinstance(actions, gymnasium.Space):
        kind = "continuous (a Box)" if isinstance(actions, Box) else _kind(actions)
        raise UserError(f"the actions are {kind}, but they must be Discrete")
    inputs = _names(observations, "input", 0, MAX_INPUTS)
    if level := next(filter(is_level, inputs), None):
        raise UserError(f"{level!r} would name a level from 0 to 1: put _ before its number")
    names = _names(actions, "action", first_action, MAX_ACTIONS)
    return {"inputs": inputs, "actions": names, "first_action": first_action}


def _kind(space: gymnasium.Space[Any]) -> str:
    return f"a {type(space).__name__}"


def _names(entries: int | Sequence[str], word: str, first: int, most: int) -> list[str]:
    count = int(entries) if isinstance(entries, int | np.integer) else len(entries)
    if count > most:
        raise UserError(f"{count} {word}s are over the limit of {most}")
    if isinstance(entries, int | np.integer):
        return [f"{word}_{n}".replace("-", "minus_") for n in range(first, first + count)]
    if len(set(entries)) < count:
        raise UserError(f"each {word} needs a name of its own")
    return list(entries)


def returns_of(policy: MapPolicy, environment: Environment, episodes: int, seed: int) -> Floats:
    """The total reward of each of so many episodes, with no learning or exploration."""
    totals = np.zeros(episodes)
    for episode in range(episodes):
        observation = environment.reset(seed=None if episode else seed)[0]
        policy.reset()
        for _ in range(_LONGEST_SCORED_EPISODE):
            observation, reward, *endings, _info = environment.step(policy.act(observation))
            totals[episode] += float(reward)
            if any(endings):
                break
    return totals

"""The refit for inputs of any kind: a map that grows, and rehearsal where that is possible."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.development.borrowing import borrowed
from khepera_devrl.development.dynamics import Dynamics
from khepera_devrl.development.episode_starts import EpisodeStarts
from khepera_devrl.development.features import Features
from khepera_devrl.development.fit import Fit
from khepera_devrl.development.growing_map import grown_features, scaling_of
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.readout import Prior, Readout
from khepera_devrl.development.rehearsal import Rehearsal
from khepera_devrl.development.undoing import Undoing
from khepera_devrl.settings.learner import LearnerSettings
from khepera_devrl.transitions import Transitions

# All were chosen on seeds below 100.
_FORESEEABLE = 0.02
"""The share of the readings' variance that the dynamics may miss and still be planned with."""
_FEWEST_ROWS_TO_FORESEE = 60
_MOST_WEIGHT_PER_ROW = 4.0
_OPTIMISM_PER_CURIOSITY, _NOVELTY_PER_CURIOSITY = 0.18, 0.1
_DISCOUNT, _PLANNING_DISCOUNT = 0.87, 0.98
_PRIOR = Prior(smoothness=4.0, target_noise=0.18)
_PLANNING_PRIOR = Prior(smoothness=2.0, target_noise=0.17, sharing=1.0)
_PLANNING_SWEEPS = 100


class Knowledge(NamedTuple):
    """What the learner is told beside its transitions."""

    least_units: Floats
    """For each of the map's inputs, the smallest difference that may be magnified to a unit."""
    undoing: Undoing
    relabel: Callable[[Transitions], Transitions] | None
    """Gives made-up transitions the task's rewards and endings, if the task declares them."""
    starts: EpisodeStarts


def fit(
    known: MapPolicy,
    data: Transitions,
    told: Knowledge,
    settings: LearnerSettings,
    rng: np.random.Generator,
) -> Fit:
    """Goes on from the `known` policy's map."""
    seen, actions = known.viewed(data), len(known.action_names)
    scaling = scaling_of(seen, told.least_units)
    scaled = scaling.of_transitions(seen)
    features = grown_features(known.features, scaling, scaled.next_levels, settings, rng)
    # A robot's senses jump as things come into view, so no model carries them through an episode.
    may_foresee = not told.undoing.knows_moves and len(data) >= _FEWEST_ROWS_TO_FORESEE
    dynamics = Dynamics.fit(scaled, actions, rng) if may_foresee else None
    if not dynamics or dynamics.unexplained > _FORESEEABLE:
        data = replace(data, weights=np.minimum(data.weights, _MOST_WEIGHT_PER_ROW))
        made_up = borrowed(data, scaled.levels, np.flatnonzero(~told.undoing.is_still), rng)
        if told.relabel:
            implied = data[:0] if known.recurrence else told.undoing.implied(data)
            made_up = told.relabel(Transitions.join(made_up, implied))
        scaled = scaling.of_transitions(known.viewed(Transitions.join(data, made_up)))
        result = _from_experience(features, scaled, told.undoing, settings)
    else:
        result = _by_planning(features, scaled, dynamics, settings)
        if np.ptp(data.rewards) or data.ended.any():
            starts = told.starts
            first = scaling(starts.readings @ known.view) if starts.are_known else scaled.levels
            rehearsal = Rehearsal(features, dynamics, scaled, first, starts.horizon, rng)
            last = _carried_over(known, features, scaled.levels, seen.levels)
            preferences = rehearsal.improved([last, result.greedy])
            result = result._replace(greedy=_valued(preferences, result.greedy), is_rehearsed=True)
    return result._replace(features=replace(features, scaling=scaling))


def _from_experience(
    features: Features, data: Transitions, undoing: Undoing, settings: LearnerSettings
) -> Fit:
    discount = _DISCOUNT if settings.discount is None else settings.discount
    actions, sweeps = len(undoing.is_still), math.ceil(5 / (1 - discount))
    readout = Readout(features, data, actions, _PRIOR, discount, undoing.loops(data))
    bonus = _OPTIMISM_PER_CURIOSITY * settings.curiosity * readout.standard_errors
    greedy, curious = readout.solve(sweeps, 0 * bonus), readout.solve(sweeps, bonus)
    return Fit(features, greedy, curious, discount, readout.competence(greedy))


def _by_planning(
    features: Features, data: Transitions, dynamics: Dynamics, settings: LearnerSettings
) -> Fit:
    """Every action is tried at every remembered reading, so only readings can be new."""
    discount = _PLANNING_DISCOUNT if settings.discount is None else settings.discount
    actions = len(dynamics.weights)
    imagined = dynamics.with_every_action(replace(data, weights=np.ones(len(data))))
    readout = Readout(features, imagined, actions, _PLANNING_PRIOR, discount)
    visits = data.weights @ features(data.levels)
    novelty = np.tile(
        _NOVELTY_PER_CURIOSITY * settings.curiosity / np.sqrt(1 + visits), (actions, 1)
    )
    usual = np.full((len(visits), actions), data.rewards.mean() / (1 - discount))
    greedy = readout.solve(_PLANNING_SWEEPS, 0 * novelty, start=usual)
    curious = readout.solve(_PLANNING_SWEEPS, (1 - discount) * novelty, 1 + novelty.max(), greedy)
    return Fit(features, greedy, curious, discount, readout.competence(greedy))


def _carried_over(known: MapPolicy, features: Features, scaled: Floats, inputs: Floats) -> Floats:
    """Weights on the new map that choose as the known policy did."""
    values, outputs = known.features(inputs) @ known.weights, features(scaled)
    gram = outputs.T @ outputs + 1e-3 * np.eye(outputs.shape[1])
    return np.linalg.solve(gram, outputs.T @ (values - values.mean(axis=1, keepdims=True)))


def _valued(preferences: Floats, planned: Floats) -> Floats:
    """The planned values, but with the differences between actions that the preferences have."""
    values = planned.mean(axis=1, keepdims=True)
    return np.asarray(values + preferences * (np.median(np.abs(planned - values)) or 1e-6))

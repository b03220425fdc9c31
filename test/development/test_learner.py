from dataclasses import replace

import numpy as np
import pytest

from khepera_devrl.development import checkpoint, online
from khepera_devrl.development.dsom import Dsom
from khepera_devrl.development.features import Features
from khepera_devrl.development.policy import MapPolicy
from khepera_devrl.development.scoring import score
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings import Settings, load_settings
from khepera_devrl.settings.learner import LearnerSettings
from khepera_devrl.transitions import Layout, Recording, Transition
from support.learning import Pupil, live, new_learner, random_recording, studied


@pytest.mark.parametrize("seed", range(3))
def test_it_grows_by_itself_and_reaches_the_scripted_score(seed):
    learner = new_learner(Settings(seed=seed))
    assert learner.policy.action_names == ["stop", "left", "right"]
    live(learner, 500)
    assert len(learner.policy.action_names) == 5
    assert score(learner.policy, learner.settings).mean_reward > 0.77


@pytest.mark.parametrize("weights", ["copy", "random"])
@pytest.mark.parametrize("preset", ["default", "talk"])
def test_growth_at_a_given_step_keeps_every_choice(preset, weights):
    given = {"learner.preset": preset, "growth.at_step": 1000, "growth.weights": weights}
    learner = live(new_learner(load_settings([], given)), 200)
    readings = np.random.default_rng(0).random((500, 3))
    before = learner.policy.act_batch(readings)
    learner.grow()
    assert len(learner.policy.action_names) == 5
    np.testing.assert_array_equal(learner.policy.act_batch(readings), before)


def test_growth_comes_at_the_given_step():
    learner = live(new_learner(load_settings([], {"growth.at_step": 77})), 76)
    assert len(learner.policy.action_names) == 3
    assert len(live(learner, 1).policy.action_names) == 5


def test_the_talks_rule_keeps_its_weights_in_a_checkpoint_taken_just_after_growth(tmp_path):
    settings = load_settings([], {"learner.preset": "talk", "growth.at_step": 52})
    learner, restored = live(new_learner(settings), 53), new_learner(settings)
    assert learner.refit_step < 52 and learner.policy.weights.any()
    with RunFolder.create(tmp_path / "run", settings) as run:
        checkpoint.save(run, learner, {})
        checkpoint.Checkpoint(run).restore(restored)
    np.testing.assert_array_equal(restored.policy.weights, learner.policy.weights)


def test_one_step_of_the_talks_rule_by_hand():
    dsom = Dsom(np.array([[0.0], [0.0], [1.0], [1.0]]), reach=1.0)
    weights = np.array([[1.0, 0.0], [0.0, 0.0], [0.0, 0.5], [0.0, 0.0]])
    policy = MapPolicy(Layout(("b1",), ("a", "b")), np.eye(1), Features(dsom), weights, 0.0)
    step = Transition(np.zeros(1), 1, 1.0, np.ones(1))
    online.update(policy, step, LearnerSettings(alpha=0.1), rate=0.2, discount=0.5)
    # Q(s, b) = 0.5 and max Q(s') = 1, so the error is 1 + 0.5 - 0.5; distances are (0, 0, 1, 1).
    np.testing.assert_allclose(policy.weights[:, 1], [0, 0, 0.52, 0.02])


def test_the_talk_preset_learns_in_its_own_time():
    runs = (load_settings([], {"learner.preset": "talk", "seed": seed}) for seed in range(3))
    scores = [score(live(new_learner(run), 10_000).policy, run).mean_reward for run in runs]
    assert np.mean(scores) > 0.45


def test_noise_on_an_empty_view_never_changes_the_choice():
    settings = load_settings([], {"arena.level_noise": 0.04, "arena.wall_tint": 0.1})
    policy = studied(settings, random_recording(settings, 2000)).policy
    blank = np.clip(np.random.default_rng(0).normal(0.1, 0.04, (2000, 3)), 0, 1)
    assert np.bincount(policy.act_batch(blank)).max() > 0.99 * len(blank)


def test_the_scale_of_the_rewards_does_not_matter():
    settings = Settings()
    layout, data = settings.layout, random_recording(settings, 2000).transitions
    scaled = Recording(layout, replace(data, rewards=100 * data.rewards - 7))
    assert score(studied(settings, scaled).policy, settings).mean_reward > 0.77


def test_readings_that_never_change_do_not_break_the_fit():
    learner = new_learner(Settings())
    for _ in range(150):
        learner.observe(Transition(np.zeros(3), learner.act(np.zeros(3)), 0.0, np.zeros(3)))
    assert np.isfinite(learner.policy.weights).all()


def test_it_grows_only_once_three_actions_are_mastered():
    """The best that they can score is 0.59."""
    scores = []
    for seed in range(5):
        pupil = Pupil(new_learner(Settings(seed=seed)))
        while not pupil.learner.stage_index:
            pupil.live(1)
        scores.append(score(pupil.learner.policy, Settings()).mean_reward)
    assert np.median(scores) > 0.53

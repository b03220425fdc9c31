"""`learn` and `Learner` on Gymnasium environments."""

import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit, TransformObservation, TransformReward

import khepera_devrl
from khepera_devrl.development.datasets import read_recording
from khepera_devrl.development.environments import returns_of
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings


class Corridor(gymnasium.Env):
    """Its actions are -1, 0 and 1. It changes its observation in place, as some do."""

    observation_space = spaces.Box(-np.inf, np.inf, (1, 2), np.float64)
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([[self.np_random.uniform(-2, 2), 7.0]])
        return self.state, {}

    def step(self, action):
        self.state[0, 0] += 0.5 * action
        place = self.state[0, 0]
        return self.state, float(place > 3), bool(abs(place) > 3), False, {}


def corridor():
    return TimeLimit(Corridor(), 20)


@pytest.mark.slow
def test_cart_pole_is_solved_with_shuffled_rescaled_and_useless_inputs():
    rng, box = np.random.default_rng(0), spaces.Box(-np.inf, np.inf, (6,), np.float64)

    def disguised(seen):
        return np.append(
            seen[[2, 0, 3, 1]] * [1e4, -1e-3, 5, 1] + [0, 1e3, -40, 0], [rng.normal(), 3]
        )

    env = TransformObservation(gymnasium.make("CartPole-v1"), disguised, box)
    policy = khepera_devrl.learn(env, steps=2500, seed=0)
    assert returns_of(policy, env, 5, 0).mean() >= 475
    assert len(policy.prototypes) > 3


@pytest.mark.slow
def test_the_notebook_example_solves_mountain_car_and_saves_its_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = runpy.run_path(Path(__file__).parents[2] / "examples" / "mountain_car.py")
    assert cells["returns"].mean() > -115
    starts = {file.suffix: file.read_bytes()[:4] for file in tmp_path.iterdir()}
    assert starts == {".png": b"\x89PNG", ".svg": b"<?xm", ".pdf": b"%PDF"}


def test_a_run_holds_its_endings_and_is_loaded_reported_and_resumed(cli, tmp_path):
    run = tmp_path / "run"
    policy = khepera_devrl.learn(corridor(), steps=200, seed=1, out=run)
    assert policy.act([[0.0, 7.0]]) == khepera_devrl.load_policy(run).act([[0.0, 7.0]]) == 1
    data = read_recording(run, Settings()).transitions
    np.testing.assert_array_equal(data.ended, np.abs(data.next_levels[:, 0]) > 3)
    np.testing.assert_allclose(data.next_levels[:, 0] - data.levels[:, 0], 0.5 * (data.actions - 1))
    written = cli.json("report", run, "--figures", "svg")
    assert {Path(file).stem for file in written["figures"]} == {
        f"environment_{name}" for name in ("prototypes", "values", "returns")
    }
    assert "from Python" in cli.refusal("evaluate", run)
    khepera_devrl.learn(corridor(), steps=230, out=run, resume=True)
    assert cli.json("data", "info", run)["transitions"] == 230
    with pytest.raises(UserError, match="another environment"):
        khepera_devrl.learn(gymnasium.make("CartPole-v1"), steps=240, out=run, resume=True)


def test_the_same_seed_gives_the_same_policy_with_a_run_or_without(tmp_path):
    kept = khepera_devrl.learn(corridor(), steps=120, seed=3, out=tmp_path / "run")
    np.testing.assert_array_equal(
        kept.weights, khepera_devrl.learn(corridor(), 120, seed=3).weights
    )


def test_a_reward_function_replaces_the_environments():
    policy = khepera_devrl.learn(corridor(), 200, reward=lambda _, __, after: after[0, 0] < -3)
    assert policy.act([[0.0, 7.0]]) == -1


def test_an_ending_is_not_bootstrapped_but_a_cut_is():
    """Both actions pay 1 and change nothing. Only the first ends the episode."""
    learner = khepera_devrl.Learner(1, ["quit", "go_on"], config={"learner.discount": 0.5})
    for step in range(50):
        learner.observe([0.0], step % 2, 1.0, [0.0], step % 2 == 0, step % 2 == 1)
    np.testing.assert_allclose(learner.fit().action_values([0.0]), [1, 2], atol=0.05)


def test_a_learner_with_a_run_is_closed_and_resumed(cli, tmp_path):
    for resume in (False, True):
        with khepera_devrl.Learner(["speed"], 2, out=tmp_path / "run", resume=resume) as learner:
            for step in range(30):
                learner.observe([step], action := learner.act([step]), action, [step + 1])
    assert cli.json("data", "info", tmp_path / "run")["inputs"] == ["speed"]
    assert learner.steps == 60
    assert khepera_devrl.load_policy(tmp_path / "run").act([12]) == 1
    with pytest.raises(UserError, match="closed"):
        learner.observe([0], 0, 0, [0])


@pytest.mark.parametrize("broken", ["observation", "reward"])
def test_nan_is_named_and_what_was_learned_is_kept(cli, tmp_path, broken):
    steps = iter(range(1000))
    if broken == "reward":
        env = TransformReward(corridor(), lambda r: np.nan if next(steps) == 150 else r)
    else:
        env = TransformObservation(
            corridor(), lambda o: o * np.nan if next(steps) == 170 else o, None
        )
    with pytest.raises(ValueError, match=f"the {broken} (of|at) step .*nan") as error:
        khepera_devrl.learn(env, steps=300, out=tmp_path / "run")
    assert error.value.policy.act([[0.0, 7.0]]) == 1
    assert khepera_devrl.load_policy(tmp_path / "run").act([[0.0, 7.0]]) == 1
    assert cli.json("data", "info", tmp_path / "run")["transitions"] > 130


@pytest.mark.parametrize(
    ("observations", "actions", "cause"),
    [
        (spaces.Box(0, 255, (84, 84, 3), np.uint8), 2, "a picture"),
        (spaces.Box(0, 1, (33,)), 2, "33 inputs are over the limit of 32"),
        (spaces.Discrete(16), 2, "must be a Box"),
        (3, spaces.Box(-1, 1), "continuous"),
        (3, spaces.MultiBinary(2), "must be Discrete"),
        (["x1"], 2, "put _ before"),
        (["speed", "speed"], 2, "name of its own"),
    ],
)
def test_spaces_that_it_cannot_take_are_named(observations, actions, cause):
    with pytest.raises(UserError, match=cause):
        khepera_devrl.Learner(observations, actions)


@pytest.mark.slow
def test_learn_gym_writes_a_run_that_evaluate_plays(cli, tmp_path):
    learn = ("learn", "--no-report", "--out", tmp_path / "run")
    assert "continuous" in cli.refusal(*learn, "--gym", "Pendulum-v1")
    assert "Nowhere" in cli.refusal(*learn, "--gym", "Nowhere-v0")
    assert not (tmp_path / "run").exists()
    assert cli.json(*learn, "--gym", "CartPole-v1", "--steps", 300)["episodes"] > 1
    assert cli.json(*learn, "--resume", "--steps", 400)["steps"] == 400
    assert cli.json("evaluate", tmp_path / "run", "--episodes", 3)["mean_reward"] > 60


def test_a_runs_settings_cannot_name_a_module_to_import(cli, tmp_path):
    run = tmp_path / "run"
    cli.json("learn", "--gym", "CartPole-v1", "--steps", 5, "--no-report", "--out", run)
    text = (run / "settings.yaml").read_text()
    (run / "settings.yaml").write_text(text.replace("id: CartPole", "id: this:CartPole"))
    assert "environment.id" in cli.refusal("evaluate", run)


def test_a_recording_of_an_environment_keeps_its_actions_through_csv(cli, tmp_path):
    khepera_devrl.learn(corridor(), steps=200, seed=2, out=tmp_path / "run")
    cli.json("data", "convert", tmp_path / "run", tmp_path / "run.csv")
    cli.json("learn", "--dataset", tmp_path / "run.csv", "--out", tmp_path / "again")
    policy = khepera_devrl.load_policy(tmp_path / "again")
    assert policy.action_names == ["action_minus_1", "action_0", "action_1"]
    assert policy.act([[0.0, 7.0]]) == 1


def test_a_run_with_a_reward_function_is_not_resumed_without_one(tmp_path):
    khepera_devrl.learn(corridor(), 10, reward=lambda *_: 5.0, out=tmp_path / "run")
    with pytest.raises(UserError, match="with a reward function"):
        khepera_devrl.learn(corridor(), 20, out=tmp_path / "run", resume=True)

"""Senses, rewards, episodes and chains of a user's own, in the fast loop."""

import math
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import khepera_devrl
from khepera_devrl.development.agents import GreedyAgent, RandomAgent
from khepera_devrl.development.datasets import read_recording
from khepera_devrl.development.fast_world import FastWorld
from khepera_devrl.development.goal import goals_of
from khepera_devrl.development.late_credit import LateCredit
from khepera_devrl.development.loop import take_move
from khepera_devrl.development.scoring import RandomPolicy, score, why_unmodelled
from khepera_devrl.development.turntable import Turntable
from khepera_devrl.errors import UserError
from khepera_devrl.robots.khepera.body import KHEPERA
from khepera_devrl.settings import load_settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.transitions import Transition
from khepera_devrl.worlds.arena import Arena
from support.gallery import (
    FOLDER,
    NAMES,
    gallery,
    gallery_score,
    random_policies,
    scripted,
    standing_score,
)
from support.learning import live, new_learner
from support.teacher import taught_score

SENSES = {"sensor.ranges": {"front": {"ir": ["front_left", "front_right"]}}}
LEFT, READING = 1, np.array([0.2, 0.5, 0.0, 0.15, 0.1])


def with_reward(reward, **changes):
    return load_settings([], {**SENSES, "tasks.0.reward": reward, **changes})


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ([{"sense": "blue", "at_least": 0.6}], 1),
        ([{"sense": "blue", "weights": [1, 1, 1], "at_most": 0.6}], 0),
        ([{"sense": "front", "at_least": 0.08, "at_most": 0.12}], 1),
        ([{"sense": "front", "weights": [1, 0], "at_most": 0.12}], 0),
        ([{"sense": "front", "graded": [0.2, 0]}], 0.5),
        ([{"sense": "front", "graded": [0.2, 0]}, {"action": "right"}], 0),
        ([{"sense": "front", "pays": -2}], -0.2),
        ([{"action": ["left", "right"]}, {"refused": True, "pays": -3}, {"pays": -0.5}], -2.5),
        ([{"refused": False, "pays": 1}], 0),
        ([{"action": "left", "also": {"sense": "front", "at_most": 0.05}, "pays": 1}], 0),
    ],
)
def test_what_a_refused_left_turn_earns(reward, expected):
    settings = with_reward(reward)
    earns = Reward(settings.tasks[0], settings)
    assert earns(READING, LEFT, True) == pytest.approx(expected)
    rows = earns(np.tile(READING, (2, 1)), np.full(2, LEFT), np.full(2, True))
    np.testing.assert_allclose(rows, expected)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tasks.0.reward": [{"sense": "front"}]}, "without at_least"),
        ({"tasks.0.reward": [{"action": "fly"}]}, "unknown action 'fly'"),
        ({"tasks.0.reward": [{"sense": "front", "at_least": 2, "at_most": 1}]}, "never hold"),
        ({"tasks.0.reward": [{"topic": "praise", "sense": "blue"}]}, "takes no sense"),
        ({"tasks.0.episode.reset": [{"turn_deg": 90}]}, "needs an end"),
        ({"tasks.0.sees": ["smell"]}, "unknown sense 'smell'"),
        ({"chain": ["face_panel", "fly"]}, "unknown task 'fly'"),
        ({"sensor.colours": {}, "sensor.ranges": {}}, "needs a sense"),
        ({"sensor.ranges.blue": {"sonar": ["front"]}}, "two senses"),
        ({"sensor.ranges.front.ir": ["nose"]}, "'nose', but the robot has back_left"),
        ({"sensor.ranges.lidar": {"scan_sectors": 30}}, "35 inputs"),
        ({"sensor.topics.light": {"topic": "light"}}, "use up"),
    ],
)
def test_a_mistake_in_a_task_is_named(changes, cause):
    with pytest.raises(UserError, match=cause):
        settings = load_settings([], SENSES).updated(changes)
        goals_of(settings)
        FastWorld(settings)


def test_ranges_are_in_metres_and_sectors_run_from_the_left():
    scene = (
        "format: 1\nwalls: [{through: [[0.2, -2], [0.2, 0.5], [-2, 0.5]], thickness_m: 0.002}]\n"
    )
    senses = {
        "ring": {"ir": ["front_left", "back"]},
        "echo": {"sonar": ["left", "front"], "reach_m": 2},
        "lidar": {"scan_sectors": 4, "span_deg": 360, "reach_m": 3},
    }
    settings = load_settings(
        [], {"sensor": {"colours": {}, "ranges": senses}, "arena.scene": scene}
    )
    table = Turntable(settings, np.random.default_rng(0))
    table.place(np.zeros(1))
    reading = dict(zip(settings.layout.inputs, table.read_exactly()[0], strict=True))
    assert reading == pytest.approx(
        {
            **{"echo_left_m": 0.5, "echo_front_m": 0.2},
            **{"lidar_1_m": 0.5, "lidar_2_m": 0.2, "lidar_3_m": 0.2, "lidar_4_m": 3},
            **{"ring_front_left_m": 0.133 / math.cos(math.radians(13)), "ring_back_m": 0.2},
        },
        abs=0.003,
    )


def test_an_arc_in_the_fast_loop_is_a_circles():
    arc = {"actions.left": {"turn_deg": 90, "forward_m": 0.1 * math.pi / 2}, "arena.turn_error": 0}
    table = Turntable(load_settings([], arc), np.random.default_rng(0))
    table.place(np.zeros(1))
    assert not table.act(np.array([LEFT]))
    np.testing.assert_allclose(table.poses[0], [0.1, 0.1, math.pi / 2], atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_a_gallery_task_has_its_picture_and_default_learner_settings(name):
    settings = gallery(name)
    assert (settings.learner, settings.steps) == (load_settings().learner, 1000)
    assert (FOLDER.parents[1] / "docs" / "img" / f"task_{name}.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_gallery_task_is_learned_and_is_not_solved_by_chance(name):
    settings = gallery(name)
    learner, best = (
        live(new_learner(settings), 1000),
        gallery_score(scripted(name, settings), settings),
    )
    assert (
        gallery_score([learner.policies[t.name] for t in settings.performed], settings) > 0.8 * best
    )
    assert (
        max(gallery_score(random_policies(settings), settings), standing_score(name)) < 0.3 * best
    )


def test_docking_resets_itself_and_only_the_actions_are_transitions():
    settings = gallery("dock")
    world, agent = (
        FastWorld(settings),
        GreedyAgent(scripted("dock", settings), settings, settings.tasks, 60),
    )
    moves = []
    while not agent.done:
        moves.append(take_move(world, agent))
    rows = [row for move in moves for row in move]
    assert len(rows) == 60
    assert sum(row.reward for row in rows) >= 6
    for before, move in pairwise(moves):
        if before:
            assert (not move) == before[0].ended
    assert all(row.ended for row in rows if row.reward)


@pytest.mark.parametrize(
    ("reset", "cause"),
    [
        ([{"turn_deg": 0}], "ending still holds"),
        ([{"turn_deg": 10, "until": {"sense": "blue", "at_least": 9}}], "'until' does not hold"),
    ],
)
def test_a_reset_that_cannot_finish_is_named_and_the_run_is_kept(cli, tmp_path, reset, cause):
    episode = {"succeeds": {"sense": "blue", "at_least": 0.5}, "reset": reset}
    config, run = tmp_path / "task.yaml", tmp_path / "run"
    config.write_text(load_settings([], {"tasks.0.episode": episode}).to_yaml())
    line = cli.refusal("learn", "--robot", "sim", "--config", config, "--out", run)
    assert "the reset of task 'face_panel' cannot finish" in line
    assert cause in line
    assert read_recording(run, load_settings()).transitions.ended[-1]
    assert khepera_devrl.load_policy(run).action_names[0] == "stop"


def test_a_chain_goes_on_at_each_success_with_no_reset():
    settings = gallery("patrol")
    world, agent = (
        FastWorld(settings),
        GreedyAgent(scripted("patrol", settings), settings, settings.performed, 80),
    )
    reached = []
    while not agent.done:
        task, rows = agent.task.name, take_move(world, agent)
        reached += [(task, world.table.poses[0, 0] > 0) for row in rows if row.ended]
    assert reached[:4] == [("to_blue", True), ("to_red", False)] * 2


@pytest.mark.slow
def test_tasks_of_two_runs_are_chained_unless_their_actions_differ(cli, tmp_path, learned_run):
    learn = ("learn", "--robot", "sim", "--steps", 200, "--no-report", "--out")
    edge = "tasks=[{name: edge, reward: {sense: blue, weights: [1, -1, 0], at_least: 0.6}}]"
    cli.json(*learn, tmp_path / "edge", "--set", edge)
    chained = cli.json("evaluate", learned_run, "--task", f"face_panel,{tmp_path}/edge:edge")
    assert chained["task"] == "face_panel,edge"
    assert chained["mean_reward"] > 0.3
    cli.json(*learn, tmp_path / "wide", "--set", "actions.left.turn_deg=50")
    assert "'left' differs" in cli.refusal("evaluate", learned_run, "--task", f"{tmp_path}/wide:")


def test_a_performer_does_not_push_at_a_wall_for_ever():
    settings = gallery("wander")
    policy = live(new_learner(settings), 30).policy
    policy.weights[:] = [2, 1, 0]  # Always forward, and else left.
    world, agent, rows = (
        FastWorld(settings),
        GreedyAgent([policy], settings, settings.tasks, 60),
        [],
    )
    while not agent.done:
        rows += take_move(world, agent)
    after_refusals = {after.action for row, after in pairwise(rows) if row.refused}
    assert after_refusals == {1}


@pytest.mark.slow
def test_the_report_of_a_task_that_drives_shows_the_path(cli, tmp_path):
    flags = ("--config", FOLDER / "wander.yaml", "--steps", 120, "--out", tmp_path / "run")
    cli.json("learn", "--robot", "sim", *flags)
    assert 'alt="Path"' in (tmp_path / "run" / "report.html").read_text()
    assert cli.json("learn", "--resume", "--no-report", "--steps", 140, *flags[-2:])["steps"] == 140


def test_the_gymnasium_environments_end_where_the_task_does():
    envs = gymnasium.make_vec("khepera_devrl/Stripes-v0", 50, config=FOLDER / "dock.yaml")
    (script,), (readings, _) = scripted("dock", gallery("dock")), envs.reset(seed=0)
    was_over, docked = np.zeros(50, bool), 0
    for _ in range(40):
        readings, rewards, terminated, truncated, _ = envs.step(script.act_batch(readings))
        assert not (rewards[was_over].any() or (rewards[~terminated] > 0).any())
        assert envs.observation_space.contains(readings)
        was_over, docked = terminated | truncated, docked + rewards.sum()
    assert docked > 50


@given(
    st.lists(st.floats(0.05, 2), min_size=2, max_size=30),
    st.lists(st.tuples(st.floats(0, 1), st.floats(-1, 1)), max_size=10),
)
def test_late_credit_keeps_every_transition_in_order_and_the_sum_of_rewards(gaps_s, presses):
    times_s, credit, rows = np.cumsum(gaps_s), LateCredit((0.3, 1.0)), []
    coming = sorted((times_s[0] + 1 + share * np.ptp(times_s), reward) for share, reward in presses)
    for number, time_s in enumerate(times_s):
        while coming and coming[0][0] <= time_s:
            credit.hear(*coming.pop(0)[::-1])
        rows += credit.add(Transition(READING, number, 0.0, READING), time_s)
    for time_s, reward in coming:
        credit.hear(reward, time_s)
    rows += credit.finish()
    assert [row.action for row in rows] == list(range(len(times_s)))
    assert sum(row.reward for row in rows) == pytest.approx(sum(r for _, r in presses), abs=1e-9)


def test_a_late_reward_goes_to_what_was_on_show_that_long_before():
    credit = LateCredit((0.25, 1.25))
    rows = [r for n in range(3) for r in credit.add(Transition(READING, n, 0.0, READING), n * 0.5)]
    credit.hear(1.0, 1.5)
    assert [row.reward for row in rows + credit.finish()] == pytest.approx([0.25, 0.5, 0.25])


@pytest.mark.parametrize("scolds", [False, True])
def test_a_late_sparse_and_erring_teacher_teaches_the_reference_task(scolds):
    assert taught_score(0, 300, scolds) >= 0.7


@pytest.mark.slow
def test_a_python_function_rewards_a_robot_that_has_no_camera_sense(tmp_path):
    config = {"sensor": {"colours": {}, "ranges": {"echo": {"sonar": ["front"], "reach_m": 2}}}}
    robot, told = Arena(load_settings(), 0, KHEPERA), []

    def reward(reading, action, after):
        told.append(action)
        return math.nan if len(told) > 150 else float(action == "stop") * (after[0] < 0.6)

    with pytest.raises(ValueError, match="reward function's result is nan") as error:
        khepera_devrl.learn(robot, 200, config=config | {"growth.at_step": 0}, reward=reward)
    policy = error.value.policy
    assert [policy.action_names[policy.act([m])] == "stop" for m in (0.51, 0.95)] == [True, False]
    assert not any(robot.speeds)


def test_a_reward_from_a_topic_is_refused_where_none_can_come():
    with pytest.raises(UserError, match="on praise needs the ROS graph"):
        RandomAgent(with_reward([{"topic": "praise"}]), 0, 1)


def test_a_reset_can_drive_until_it_is_refused():
    episode = {"most_steps": 1, "reset": [{"forward_m": 0.05, "until": {"refused": True}}]}
    settings = gallery("wander", **{"tasks.0.episode": episode})
    world, agent = FastWorld(settings), RandomAgent(settings, 0, 2)
    rows = [row for _ in range(40) if not agent.done for row in take_move(world, agent)]
    assert rows[1].levels.min() < 0.07


def test_a_trial_whose_reset_is_stuck_is_named_and_saves_no_costs():
    episode = {"succeeds": {"sense": "blue", "at_least": 0.5}, "reset": [{"turn_deg": 0}]}
    settings = with_reward([{"pays": -1}], **{"tasks.0.episode": episode})
    result = score(RandomPolicy(settings.layout), settings, episodes=20)
    assert result.mean_reward == -1
    assert "cannot finish" in result.facts()["warnings"][0]


def test_a_cost_for_refused_moves_alone_can_be_scored():
    settings = gallery("wander", **{"tasks.0.reward": {"refused": True, "pays": -1}})
    assert why_unmodelled(settings, settings.tasks[0], is_real=False) is None


def test_a_docking_that_failed_is_not_repeated_while_learning_or_performing():
    settings = gallery("dock")
    learner = live(new_learner(settings), 300)
    learned = learner.memory.contents()[20:].rows()
    policy = learner.policy
    policy.weights[:] = [2, 0, 0, 1, 0]  # Always dock, and else left.
    world, agent = FastWorld(settings), GreedyAgent([policy], settings, settings.tasks, 20)
    performed = [row for _ in range(20) for row in take_move(world, agent)]
    assert [row.action for row in performed[:4]] == [0, 3, 0, 3]
    goes_on = [(a, b) for a, b in pairwise(learned) if (a.next_levels == b.levels).all()]
    assert not any(a.action == b.action == 0 for a, b in goes_on)

import importlib.util
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from khepera_devrl.errors import UserError
from khepera_devrl.sim.environments import open_mazes
from khepera_devrl.sim.maze.motion import CONTROLS
from support.mazes import TINY, needs_lab

LEVEL = "lab:nav_maze_static_01"


def test_without_lab_one_line_points_to_its_guide(cli, monkeypatch, tmp_path):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda n, *a: None if n == "deepmind_lab" else find(n, *a)
    )
    assert "build.md" in cli.refusal("maze", "train", "--env", LEVEL, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()
    assert "no name of a Lab level" in cli.refusal("maze", "survey", "lab:../mine.lua")


@needs_lab
def test_an_unknown_level_is_named(cli):
    assert "no such level" in cli.refusal("maze", "evaluate", "random", "--env", "lab:nowhere")


@needs_lab
def test_a_random_player_scores_about_2(cli):
    result = cli.json("maze", "evaluate", "random", "--env", LEVEL, "--episodes", 24)
    assert result["mean_reward"] == pytest.approx(2.1, abs=0.9)


@needs_lab
def test_the_gymnasium_env_survives_many_resets_and_its_last_step():
    with gymnasium.make("khepera_devrl/Lab-v0") as env:
        firsts = [env.reset(seed=seed % 2)[0] for seed in range(60)]
        assert (
            abs(firsts[0].astype(int) - firsts[58]).mean()
            < abs(firsts[0].astype(int) - firsts[1]).mean()
        )
        steps = [env.step(2) for _ in range(450)]
    assert [step[3] for step in steps] == [False] * 449 + [True]
    assert len({frame.tobytes() for frame in steps[5][0]}) == 4


@needs_lab
def test_lab_opens_no_network_socket_and_its_death_is_told():
    with open_mazes(LEVEL, 1, np.random.default_rng(0)) as mazes:
        mazes.restart(np.ones(1, bool))
        process = mazes._labs[0].process
        links = [str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
        local = Path("/proc/net/unix").read_text().split()
        assert [
            link for link in links if link.startswith("socket:") and link[8:-1] not in local
        ] == []
        process.kill()
        with pytest.raises(UserError, match="Lab was ended by SIGKILL"):
            mazes.step(CONTROLS[[0]])


@needs_lab
def test_the_papers_trainer_runs_in_lab(cli, tmp_path):
    paper = ("--preset", "paper", "--workers", 2, "--frames", 800, "--no-report")
    assert (
        cli.json("maze", "train", "--env", LEVEL, *paper, "--out", tmp_path / "run")["frames"]
        >= 800
    )


@needs_lab
def test_one_command_surveys_trains_twice_and_resumes(cli, tmp_path):
    config = Path(__file__).parents[2] / "config" / "lab" / "random_goal_01.yaml"
    small = [
        f"{stage}.{own}"
        for stage in ("twin", "lab")
        for own in ("frames=64", *TINY[1:4:2], "trainer.workers=1")
    ]
    command = ("maze", "transfer", config, "--out", tmp_path, *(f"--set={own}" for own in small))
    first = cli.json(*command, "--episodes", 0)
    assert (first["survey"]["cells"], first["survey"]["random_goal"]) == ("10x5", True)
    assert first["survey"]["pixel_error"] < 10
    assert first["survey"]["place_error_units"] < 2
    again = cli.json(*command, "--episodes", 1, "--resume")
    assert "survey" not in again
    assert (again["lab"]["frames"], again["episodes"]) == (first["lab"]["frames"], 1)


@needs_lab
@pytest.mark.parametrize(
    ("name", "paper"), [("lab-static-01", 41.49), ("lab-random-goal-01", 50.39)]
)
def test_a_shipped_policy_beats_the_paper(cli, name, paper):
    assert cli.json("maze", "evaluate", name, "--episodes", 4)["mean_reward"] > paper

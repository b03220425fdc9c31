import json
import math
import signal
import subprocess
from contextlib import closing
from pathlib import Path
from threading import Event

import numpy as np
import pytest

from khepera_devrl.cli.launch_arguments import LaunchArguments
from khepera_devrl.cli.launch_plan import plan as plan_with
from khepera_devrl.cli.launch_plan import settings_of
from khepera_devrl.development.datasets import read_recording
from khepera_devrl.errors import UserError
from khepera_devrl.nodes.supervisor import run_graph
from khepera_devrl.runs.folder import RunFolder
from khepera_devrl.settings import Settings
from support.processes import COMMAND, running, wait_for

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "cases"


def plan(name, given, scratch):
    return plan_with(name, given, settings_of(name, given), scratch)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "run"
    done = subprocess.run(
        [*COMMAND, "demo", "--out", out, "--json"], stdout=subprocess.PIPE, check=True
    )
    return out, json.loads(done.stdout)


def test_the_demo_grows_learns_stores_and_reports(cli, demo):
    out, result = demo
    assert len(result["growth_steps"]) == 1
    assert "Before its last growth" in (out / "report.html").read_text()
    assert cli.json("evaluate", out)["mean_reward"] >= 0.72
    assert cli.json("data", "info", out / "transitions.db")["transitions"] == result["steps"] == 600
    assert (out / "report.html").stat().st_size > 50_000


def bearing_deg(levels):
    """The panel's bearing, from whichever stripes hold its edges."""
    b1, b2, b3 = levels.T
    aside = np.where(b2 > 0.1, 24 - 20 * b2, 44 - 20 * np.maximum(b1, b3))
    return np.where(b2 > 0.9, 10 * (b1 - b3), np.sign(b1 - b3) * aside)


def test_the_whole_graph_shows_the_level_noise_and_the_slip(demo):
    recording = read_recording(demo[0], Settings())
    data, number = recording.transitions, recording.layout.actions.index
    stopped = data[data.actions == number("stop")]
    unclipped = np.abs(stopped.levels + stopped.next_levels - 1) < 0.8
    noise = (stopped.next_levels - stopped.levels)[unclipped].std() / math.sqrt(2)
    assert noise == pytest.approx(0.02, rel=0.25)

    def measurable(levels):
        return levels.max(axis=1) > 0.15  # Far above what noise alone gives.

    turns = data[np.isin(data.actions, [number("left"), number("right")])]
    turns = turns[measurable(turns.levels) & measurable(turns.next_levels)]
    turned = np.abs(bearing_deg(turns.next_levels) - bearing_deg(turns.levels))
    assert len(turned) >= 10
    assert turned.mean() == pytest.approx(30, abs=3)
    assert 0.04 < turned.std() / 30 < 0.16


def test_ctrl_c_saves_and_resume_goes_on(cli, tmp_path):
    out = tmp_path / "run"

    def stored():
        return len(read_recording(out, Settings()).transitions)

    with running(
        *COMMAND,
        "up",
        "--robot",
        "sim",
        "--out",
        out,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        wait_for(lambda: (out / "metrics.csv").exists() and stored() > 20)
        assert "another graph" in cli.refusal("up", "--robot", "sim", "--out", tmp_path / "other")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert f"steps: {stored()}\n" in process.stdout.read()
    total = stored() + 20
    assert cli.json("up", "--resume", "--steps", total, "--out", out)["steps"] == total == stored()


def test_the_replay_graph_learns_from_the_shipped_recording(cli, tmp_path):
    graph = plan("replay", LaunchArguments(out=tmp_path / "run"), tmp_path)
    assert run_graph(graph, Event()) == 0
    assert cli.json("evaluate", tmp_path / "run")["mean_reward"] >= 0.77


def test_a_policy_is_performed_without_learning(cli, learned_run, tmp_path):
    given = LaunchArguments(out=tmp_path / "run", policy=learned_run, learn=False, steps=40)
    assert run_graph(plan("learning", given, tmp_path), Event()) == 0
    assert cli.json("data", "info", tmp_path / "run")["mean_reward"] > 0.7
    with pytest.raises(UserError, match="policy is needed"):
        plan("learning", LaunchArguments(out=tmp_path / "other", learn=False), tmp_path)


def test_a_policy_is_performed_with_its_own_moves_and_task(cli, tmp_path):
    own = ("--config", CASES / "keep_left.yaml", "--set", "actions.left.turn_deg=20")
    cli.json("learn", "--robot", "sim", *own, "--no-report", "--out", tmp_path / "run")
    performing = ("--no-learn", "--policy", tmp_path / "run", "--steps", 60)
    assert cli.json("up", *performing, "--out", tmp_path / "again")["mean_reward"] > 0.6
    assert RunFolder(tmp_path / "again").settings().actions["left"].turn_deg == 20


def test_a_running_graph_keeps_its_folder_and_each_graph_takes_its_nodes_limits(cli, tmp_path):
    given = LaunchArguments(out=tmp_path / "run", params_file=CASES / "limit_in_two_nodes.yaml")
    limits = [settings_of(name, given).safety.top_forward_m_s for name in ("learning", "maze")]
    assert limits == [0.02, 0.3]
    with closing(plan("learning", given, tmp_path)):
        assert "in use" in cli.refusal("up", "--resume", "--namespace", "b", "--out", given.out)
    assert "not UTF-8" in cli.refusal("demo", "--out", tmp_path / "caf\udce9")

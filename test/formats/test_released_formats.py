"""Runs as each released format wrote them, which every later version must open whole."""

import shutil
from pathlib import Path

import pytest
import yaml

import khepera_devrl
from khepera_devrl.actor_critic.checkpoint import MazeCheckpoint
from khepera_devrl.development.datasets import read_recording
from khepera_devrl.development.recordings.records import Record
from khepera_devrl.navigator.map_file import read_map
from khepera_devrl.runs.log import RunLog
from khepera_devrl.settings import Settings
from support.learning import assert_same


def test_a_format_1_run_is_read_scored_reported_and_resumed(cli, tmp_path):
    run = shutil.copytree(Path(__file__).with_name("run_1"), tmp_path / "run")
    assert cli.json("data", "info", run / "transitions.db")["transitions"] == 200
    assert cli.json("evaluate", run)["mean_reward"] > 0.75
    assert Path(cli.json("report", run)["reports"][0]).exists()
    assert (
        cli.json("learn", "--resume", "--steps", 220, "--no-report", "--out", run)["steps"] == 220
    )


def test_a_format_1_run_gives_no_simulated_score_for_a_colour_that_the_room_lacks(cli, tmp_path):
    run = shutil.copytree(Path(__file__).with_name("run_1"), tmp_path / "run")
    settings = (run / "settings.yaml").read_text()
    assert "panels:\n    blue:" in settings
    (run / "settings.yaml").write_text(settings.replace("panels:\n    blue:", "panels:\n    red:"))
    assert "Simulated score" not in Path(cli.json("report", run)["reports"][0]).read_text()
    assert cli.json("learn", "--resume", "--no-report", "--out", run)["simulated_score"] is None
    assert all(row.endswith(",") for row in (run / "metrics.csv").read_text().split()[1:])


def test_a_format_1_maze_run_is_scored_and_resumed(cli, tmp_path):
    # Its large arrays were set to 0, so that it packs small.
    shutil.unpack_archive(Path(__file__).with_name("maze_run_1.zip"), tmp_path)
    metrics = (tmp_path / "metrics.csv").read_text()
    assert cli.json("maze", "evaluate", tmp_path, "--episodes", 1)["episodes"] == 1
    cli.json("maze", "train", "--resume", "--frames", 192, "--no-report", "--out", tmp_path)
    assert MazeCheckpoint.read(tmp_path).arrays["optimiser.steps"] == 3
    assert [row["frames"] for row in MazeCheckpoint.read(tmp_path).curve] == [64, 128, 192]
    assert RunLog(tmp_path / "log.jsonl").entries[1].scalars["action_loss"] == 2.13491
    assert (tmp_path / "metrics.csv").read_text().startswith(metrics)


@pytest.mark.parametrize("copied", [0, 5])
def test_a_run_with_its_curve_in_the_checkpoint_is_compared_and_resumed_whole(
    cli, tmp_path, copied
):
    run = shutil.copytree(Path(__file__).with_name("run_1"), tmp_path / "run")
    header, *rows = (run / "metrics.csv").read_text().split()
    if copied:  # A first resume was killed while it copied the curve into the log.
        other = shutil.copytree(run, tmp_path / "other")
        cli.json("learn", "--resume", "--no-report", "--out", other)
        lines = (other / "log.jsonl").read_bytes().splitlines(keepends=True)
        (run / "log.jsonl").write_bytes(b"".join(lines[:copied])[:-9])
    figures = cli.json("report", run, "--out", tmp_path / "compared")["variants"]["run"]
    assert figures["final_score"][0] == 0.791
    result = cli.json("learn", "--resume", "--steps", 220, "--no-report", "--out", run)
    assert result["growth_steps"] == [70]
    assert (run / "metrics.csv").read_text().split()[:-1] == [header, *rows]
    steps = [entry.step for entry in RunLog(run / "log.jsonl").entries]
    assert steps == [int(row.split(",")[0]) for row in rows] + [220]


def test_a_sweep_of_format_1_runs_takes_more_seeds_of_the_same_variant(cli, tmp_path):
    run = shutil.copytree(Path(__file__).with_name("run_1"), tmp_path / "out" / "all" / "seed_0")
    saved = yaml.safe_load((run / "settings.yaml").read_text())
    settings = {name: saved[name] for name in ("tasks", "growth")}
    (tmp_path / "sweep.yaml").write_text(yaml.safe_dump({"seeds": 2, "settings": settings}))
    swept = cli.json("sweep", tmp_path / "sweep.yaml", "--resume", "--out", tmp_path / "out")
    compared = cli.json("report", tmp_path / "out", "--out", tmp_path / "compared")
    assert compared["variants"] == {"out": swept["variants"]["all"]}


def test_a_format_1_log_is_read():
    first, second = RunLog(Path(__file__).with_name("log_1.jsonl")).entries
    assert first[:2] == (0, {"task": "face_panel", "score": None})
    assert second[:2] == (20, {"task": "face_panel", "score": 0.75})
    assert second.snapshot["weights"].tolist() == [[1.0, -2.0], [0.5, 4.0]]
    assert second.snapshot["width"] == 0.25


@pytest.mark.parametrize("name", ["static", "lab-static-01", "lab-random-goal-01"])
def test_a_shipped_policy_has_its_curve(name):
    checkpoint = MazeCheckpoint.read(name, with_arrays=False)
    assert checkpoint.curve[-1]["frames"] == checkpoint.frames


def test_a_format_1_run_of_the_navigator_is_reported_and_gives_its_map(cli, tmp_path):
    run = shutil.copytree(Path(__file__).with_name("navigate_run_1"), tmp_path / "run")
    page = Path(cli.json("report", run)["reports"][0]).read_text()
    assert "it took more than 2 s" in page
    assert "data:image/gif" in page
    assert read_map(run).cell_m == yaml.safe_load((run / "map.yaml").read_text())["resolution"]


def test_a_format_1_store_is_read_unchanged_and_keeps_its_rows_when_written_to(cli, tmp_path):
    run = shutil.copytree(Path(__file__).with_name("run_1"), tmp_path / "run")
    content = (run / "transitions.db").read_bytes()
    before = read_recording(run, Settings())
    assert (run / "transitions.db").read_bytes() == content
    cli.json("learn", "--resume", "--steps", 205, "--no-report", "--out", run)
    assert_same(read_recording(run, Settings()).first(200), before)


def test_a_format_2_run_keeps_its_endings_and_its_scaled_map(cli, tmp_path):
    run = shutil.copytree(Path(__file__).with_name("run_2"), tmp_path / "run")
    values = khepera_devrl.load_policy(run).action_values([1, 1, 1, 0.1, 0.1])
    assert values == pytest.approx([0.303, 0.028, 0.157, 0.279, 0.334], abs=1e-3)
    assert cli.json("data", "info", run)["endings"] == 9
    resumed = cli.json("learn", "--resume", "--steps", 160, "--no-report", "--out", run)
    assert resumed["steps"] == 160


def test_a_format_2_csv_file_and_record_hold_the_same_rows():
    recording = read_recording(Path(__file__).with_name("recording_2.csv"), Settings())
    assert recording.layout.inputs[3:] == ("front_left_m", "front_right_m")
    assert (recording.transitions.ended.sum(), recording.transitions.refused.sum()) == (2, 1)
    record = Record.from_json(Path(__file__).with_name("record_2.json").read_text())
    assert_same(record.recording, recording)

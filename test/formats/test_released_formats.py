"""Runs as each released format wrote them, which every later version must open whole."""

import shutil
from pathlib import Path


def test_a_format_1_run_is_read_scored_reported_and_resumed(cli, tmp_path):
    run = shutil.copytree(Path(__file__).with_name("run_1"), tmp_path / "run")
    assert cli.json("data", "info", run / "transitions.db")["transitions"] == 200
    assert cli.json("evaluate", run)["mean_reward"] > 0.75
    assert Path(cli.json("report", run)["reports"][0]).exists()
    assert (
        cli.json("learn", "--resume", "--steps", 220, "--no-report", "--out", run)["steps"] == 220
    )

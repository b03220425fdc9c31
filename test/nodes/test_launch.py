import subprocess

import pytest

pytestmark = pytest.mark.launch


def launch(file, **arguments):
    command = [
        "ros2",
        "launch",
        "khepera_devrl",
        file,
        *(f"{k}:={v}" for k, v in arguments.items()),
    ]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "arguments"),
    [
        ("devrl.launch.py", {"robot": "sim", "steps": 400, "namespace": "k3"}),
        ("replay.launch.py", {}),
    ],
)
def test_a_launch_file_learns_and_ends(cli, tmp_path, file, arguments):
    done = launch(file, out=tmp_path / "a run", **arguments)
    assert done.returncode == 0
    assert "ERROR" not in done.stdout, done.stdout
    assert cli.json("evaluate", tmp_path / "a run")["mean_reward"] >= 0.77


def test_a_bad_argument_is_named_before_any_node_starts():
    done = launch("devrl.launch.py", steps="many")
    assert done.returncode != 0
    assert "'steps'" in done.stdout
    assert "process started" not in done.stdout

"""demo and up: the ROS graph, with no need for `ros2 launch`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from khepera_devrl.cli import common
from khepera_devrl.cli.navigate import show_demo
from khepera_devrl.errors import UserError

if TYPE_CHECKING:
    from khepera_devrl.development.request import Request

_DEMO_EPISODES = 3


def demo(
    maze: Annotated[bool, Option("--maze", help="Show the shipped maze policy instead.")] = False,
    navigate: Annotated[
        bool, Option("--navigate", help="Show the navigator instead, in a maze that is new to it.")
    ] = False,
    out: common.Out = None,
    steps: common.Steps = None,
    preset: common.Preset = None,
    resume: common.Resume = False,
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """A simulated Khepera learns over ROS 2 to face the blue panel."""
    from khepera_devrl.development.request import Request
    from khepera_devrl.settings import MAZE_NODES

    request = Request(config or [], assignments or [], "sim", preset=preset, seed=seed, steps=steps)
    if not (maze or navigate):
        _run(request, out, resume, as_json, private=True)
    elif maze and navigate:
        raise UserError("give --maze or --navigate, not both")
    elif steps or preset or resume:
        flag = "--maze" if maze else "--navigate"
        raise UserError(f"{flag} learns nothing, so it takes no --steps, --preset or --resume")
    elif navigate:
        show_demo(request, common.out_folder(out, resume), as_json)
    else:
        _show_maze(replace(request, nodes=MAZE_NODES), common.out_folder(out, resume), as_json)


def _show_maze(request: "Request", out: Path, as_json: bool) -> None:
    from tempfile import TemporaryDirectory

    from khepera_devrl.actor_critic.report import write_maze_report
    from khepera_devrl.actor_critic.scoring import summarise
    from khepera_devrl.nodes.graph import Parameters, maze_graph
    from khepera_devrl.nodes.supervisor import run_graph
    from khepera_devrl.processes.interruption import Stopped, stop_requests
    from khepera_devrl.robots.kinds import require_ros
    from khepera_devrl.runs.folder import RunFolder

    settings = request.settings()
    require_ros()
    RunFolder.require_free(out)
    with TemporaryDirectory() as scratch, stop_requests() as stop:
        config, scores_file = Path(scratch, "settings.yaml"), Path(scratch, "scores.json")
        config.write_text(settings.to_yaml())
        maze: Parameters = {"episodes": _DEMO_EPISODES, "hurry": True, "scores": str(scores_file)}
        graph = maze_graph(config, "static", None, maze, private=True)
        common.say(f"starting {', '.join(graph.nodes)} for {_DEMO_EPISODES} episodes")
        if status := run_graph(graph, stop):
            raise typer.Exit(status)
        if stop.is_set() or not scores_file.exists():
            raise Stopped
        scores = json.loads(scores_file.read_text())
    with RunFolder.claim(out, resumable=False) as run:
        report = write_maze_report("static", run.report_file, scores)
    common.show({**summarise(scores), "report": str(report)}, as_json)


def up(
    robot: common.Robot = None,
    port: common.Port = None,
    camera: common.Camera = None,
    out: common.Out = None,
    steps: common.Steps = None,
    preset: common.Preset = None,
    source: common.Source = None,
    learn: Annotated[bool, Option(help="With --no-learn, only perform --policy.")] = True,
    task: common.Task = None,
    resume: common.Resume = False,
    namespace: Annotated[str, Option(help="Puts every node and topic under this name.")] = "",
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Start the graph that devrl.launch.py starts."""
    from khepera_devrl.development.request import Request

    request = Request(config or [], assignments or [], robot, port, camera, preset, seed, steps)
    _run(
        replace(request, namespace=namespace or None),
        out,
        resume,
        as_json,
        policy=source,
        task=task,
        learn=learn,
        endless=steps is None,
        namespace=namespace,
    )


def _run(request: "Request", out: Path | None, resume: bool, as_json: bool, **wiring: Any) -> None:
    from khepera_devrl.development.datasets import read_recording
    from khepera_devrl.development.rewards import RewardTally
    from khepera_devrl.development.training import summary
    from khepera_devrl.nodes.graph import learning_graph
    from khepera_devrl.nodes.supervisor import run_graph
    from khepera_devrl.processes.interruption import stop_requests
    from khepera_devrl.robots.kinds import require_ros
    from khepera_devrl.runs.folder import RunFolder

    out = common.out_folder(out, resume)
    if wiring.get("policy") and not wiring["learn"]:
        settings = request.settings_to_perform(wiring["policy"], task=wiring["task"])
    else:
        settings = request.settings(out if resume else None)
    require_ros()
    with stop_requests() as stop:
        graph = learning_graph(settings, out, resume=resume, **wiring)
        common.say(f"starting {', '.join(graph.nodes)}; the run is {out}")
        if status := run_graph(graph, stop, wiring.get("namespace", "")):
            raise typer.Exit(status)
    if wiring.get("learn", True):
        result = summary(RunFolder.open(out))
        common.show(result, as_json, interrupted=result["steps"] < settings.steps)
    else:
        got = RewardTally(read_recording(out, settings).transitions.rewards.tolist())
        result = {"run": str(out), "steps": got.steps, "mean_reward": got.mean}
        task = settings.performed[-1]
        warnings = [] if task.is_rewarded_from_outside else got.warnings(task)
        common.show(result | {"warnings": warnings}, as_json)

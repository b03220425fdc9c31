"""demo and up: the ROS graph, with no need for `ros2 launch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from khepera_devrl.cli import common

if TYPE_CHECKING:
    from khepera_devrl.experiments.request import Request


def demo(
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
    from khepera_devrl.experiments.request import Request

    request = Request(config or [], assignments or [], "sim", preset=preset, seed=seed, steps=steps)
    _run(request, out, resume, as_json, private=True)


def up(
    robot: common.Robot = None,
    port: common.Port = None,
    camera: common.Camera = None,
    out: common.Out = None,
    steps: common.Steps = None,
    preset: common.Preset = None,
    source: common.Source = None,
    learn: Annotated[bool, Option(help="With --no-learn, only perform --policy.")] = True,
    resume: common.Resume = False,
    namespace: Annotated[str, Option(help="Puts every node and topic under this name.")] = "",
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Start the graph that devrl.launch.py starts."""
    from khepera_devrl.experiments.request import Request

    request = Request(config or [], assignments or [], robot, port, camera, preset, seed, steps)
    _run(
        request,
        out,
        resume,
        as_json,
        policy=source,
        learn=learn,
        endless=steps is None,
        namespace=namespace,
    )


def _run(request: "Request", out: Path | None, resume: bool, as_json: bool, **wiring: Any) -> None:
    from khepera_devrl.experiments.datasets import describe, read_recording
    from khepera_devrl.experiments.graph import learning_graph
    from khepera_devrl.experiments.interruption import stop_requests
    from khepera_devrl.experiments.supervisor import require_ros, run_graph
    from khepera_devrl.experiments.training import summary
    from khepera_devrl.storage.run_folder import RunFolder

    out = common.out_folder(out, resume)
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
        performed = describe(read_recording(out, settings))
        common.show(
            {
                "run": str(out),
                "steps": performed["transitions"],
                "mean_reward": performed["mean_reward"],
            },
            as_json,
        )

"""From a launch file's arguments to its settings and its graph."""

from pathlib import Path

from khepera_devrl.cli.launch_arguments import LaunchArguments
from khepera_devrl.development.recordings.formats import SHIPPED
from khepera_devrl.development.request import Request
from khepera_devrl.errors import UserError
from khepera_devrl.nodes import graph as graphs
from khepera_devrl.runs.folder import default_path
from khepera_devrl.settings import LEARNING_NODES, MAZE_NODES, Settings
from khepera_devrl.settings.parameter_file import NAVIGATOR_NODES


def settings_of(name: str, given: LaunchArguments) -> Settings:
    request = Request(
        [path for path in (given.params_file, given.calibration) if path],
        [] if given.headless is None else [f"robot.headless={given.headless}"],
        *(given.robot, given.port, given.camera, given.preset, given.seed, given.steps),
        {"maze": MAZE_NODES, "navigate": NAVIGATOR_NODES}.get(name, LEARNING_NODES),
        given.namespace or None,
    )
    if name == "driver":
        request = request.on_a_real_robot()
    if given.resume and not given.out:
        raise UserError("resume needs out to name the run to go on with")
    if name == "learning" and given.policy and not given.learn:
        return request.settings_to_perform(given.policy, task=given.task)
    return request.settings(given.out if given.resume else None)


def plan(name: str, given: LaunchArguments, settings: Settings, scratch: Path) -> graphs.Graph:
    out = given.out or default_path()
    if name == "learning":
        return graphs.learning_graph(
            settings,
            out,
            policy=given.policy,
            task=given.task,
            learn=given.learn,
            resume=given.resume,
            endless=given.steps is None,
            namespace=given.namespace,
        )
    config = scratch / "settings.yaml"
    config.write_text(settings.to_yaml())
    if name == "maze":
        maze: graphs.Parameters = {"episodes": given.episodes, "hurry": given.hurry}
        return graphs.maze_graph(
            config, str(given.policy or "static"), given.env, maze, given.namespace
        )
    if name == "navigate":
        from khepera_devrl.nodes.navigator_graph import FirstOrders, navigator_graph

        errand = FirstOrders(given.find, given.to, given.explore, given.go_back)
        return navigator_graph(
            settings,
            config,
            errand,
            out,
            saved_map=given.map,
            hurry=given.hurry,
            endless=given.rviz,
            namespace=given.namespace,
        )
    if name == "driver":
        return graphs.driver_graph(settings, config, given.camera is not None, given.namespace)
    return graphs.replay_graph(
        settings, config, given.dataset or SHIPPED, out, given.sample, given.namespace
    )

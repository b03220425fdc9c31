"""The khepera-devrl command: parse, call the core, print."""

import sys

import typer

from khepera_devrl.cli import (
    data,
    hardware,
    learning,
    maze,
    navigate,
    navigator,
    navigator_scores,
    ros,
    studies,
    teach,
)
from khepera_devrl.cli.common import INTERRUPTED
from khepera_devrl.errors import UserError, one_line, printable
from khepera_devrl.passwords import hide_passwords_from_ps
from khepera_devrl.processes.interruption import Stopped
from khepera_devrl.processes.startup import reduce_garbage_collection


def _group(purpose: str) -> typer.Typer:
    return typer.Typer(
        help=purpose,
        add_completion=False,
        context_settings={"terminal_width": 100},
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


app = _group("Developmental reinforcement learning for the Khepera III and other ROS 2 robots.")
for command in (
    ros.demo,
    ros.up,
    learning.learn,
    teach.teach,
    learning.evaluate,
    studies.report,
    data.record,
):
    app.command()(command)
app.command()(navigate.navigate)
app.command()(studies.sweep)
app.command()(hardware.doctor)
app.command()(hardware.calibrate)
app.command()(hardware.emulate)
data_app = _group("Inspect and convert recordings.")
data_app.command()(data.info)
data_app.command()(data.convert)
app.add_typer(data_app, name="data")
maze_app = _group("Train and score the retinal navigation agent.")
maze_app.command()(maze.train)
maze_app.command()(maze.evaluate)
maze_app.command()(maze.survey)
maze_app.command()(maze.transfer)
maze_app.command()(maze.export)
app.add_typer(maze_app, name="maze")
navigator_app = _group("Train and score the camera navigator.")
navigator_app.command()(navigator.train)
navigator_app.command()(navigator_scores.evaluate)
app.add_typer(navigator_app, name="navigator")


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        reduce_garbage_collection()
        hide_passwords_from_ps()
        arguments = sys.argv[1:]
    try:
        return app(arguments or ["--help"], "khepera-devrl", standalone_mode=False) or 0
    except typer.TyperException as error:
        cause, status = printable(error.format_message()), 2
    except Stopped:
        cause, status = "stopped before the end", INTERRUPTED
    except (UserError, OSError) as error:
        cause, status = one_line(error), 1
    print(f"khepera-devrl: {cause}", file=sys.stderr)
    return status

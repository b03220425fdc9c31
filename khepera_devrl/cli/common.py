"""Options and output that the commands share."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from khepera_devrl.errors import UserError, printable

INTERRUPTED = 130
_PLAIN_PROGRESS_S = 3.0

Json = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to stderr.")]
Seed = Annotated[int | None, Option(help="Seeds the learner and the simulator.")]
Config = Annotated[
    list[Path] | None,
    Option(
        "--config",
        "--calibration",
        metavar="FILE",
        help="A YAML file of settings or a calibration; later ones win.",
    ),
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="One setting, such as sensor.fov_deg=50."),
]
Robot = Annotated[
    str | None, Option(help="sim, gazebo, khepera, topics, or one that a package adds.")
]
Port = Annotated[str | None, Option(help="The robot's serial device or pyserial URL.")]
Camera = Annotated[
    str | None, Option(help="A device, URL or video file; for --robot topics, the image topic.")
]
Steps = Annotated[int | None, Option(min=1, help="How many transitions to take in all.")]
Preset = Annotated[str | None, Option(help="default, or talk for the talk's online Q-learning.")]
Out = Annotated[Path | None, Option(help="The run's folder; a new one under runs/ by default.")]
Resume = Annotated[bool, Option("--resume", help="Go on with what --out holds.")]
Task = Annotated[
    str | None,
    Option(help="A task of the run, or a chain such as to_blue,to_red. RUN:TASK is another run's."),
]
Source = Annotated[
    Path | None, Option("--from", "--policy", help="Start from what this run learned.")
]


def out_folder(out: Path | None, resume: bool) -> Path:
    from khepera_devrl.runs.folder import default_path

    if resume and not out:
        raise UserError("--resume needs --out to name what to go on with")
    return out or default_path()


def show(result: dict[str, Any], as_json: bool, interrupted: bool = False) -> None:
    if as_json:
        print(json.dumps(result))
    else:
        for key, value in result.items():
            _show_entry(key.replace("_", " "), value)
    if interrupted:
        print("Stopped and saved. --resume goes on.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED)


def _show_entry(label: str, value: Any) -> None:
    if isinstance(value, dict) and value:
        print(f"{label}:")
        for key, entry in value.items():
            print(printable(f"  {key}: {_plain(entry)}"))
    elif label == "warnings":
        for line in value:
            print(printable(f"warning: {line}"))
    elif value not in (None, [], {}):
        print(printable(f"{label}: {_plain(value)}"))


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(entry)}" for key, entry in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_plain, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Callable[[int, int, str], None]]:
    """A bar on a terminal; elsewhere a line every few seconds."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (MofNCompleteColumn(), *Progress.get_default_columns())
        with Progress(*columns, console=Console(stderr=True)) as bar:
            task = bar.add_task("starting", total=None)
            yield lambda done, total, status: bar.update(
                task, completed=done, total=total, description=status
            )
        return
    shown_s = time.monotonic()

    def show_line(done: int, total: int, status: str) -> None:
        nonlocal shown_s
        if done == total or time.monotonic() - shown_s > _PLAIN_PROGRESS_S:
            shown_s = time.monotonic()
            say(f"{done}/{total} {status}".strip())

    yield show_line

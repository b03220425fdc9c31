"""teach: learning from a person's driving."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from khepera_devrl.cli import common
from khepera_devrl.errors import UserError

if TYPE_CHECKING:
    from khepera_devrl.arrays import Floats
    from khepera_devrl.robots.driven_world import DrivenWorld
    from khepera_devrl.transitions import Transition

_BARS = " ▁▂▃▄▅▆▇█"


def teach(
    robot: common.Robot = None,
    teleop: Annotated[
        bool, Option("--teleop", help="Drive with any teleop on cmd_vel, in place of the keys.")
    ] = False,
    bag: Annotated[Path | None, Option(help="Learn from the driving in this bag instead.")] = None,
    seconds: Annotated[float, Option(min=1, max=7200, help="How long you drive at most.")] = 120,
    steps: Annotated[
        int | None, Option(min=0, help="How many transitions it then takes alone; 0 for none.")
    ] = None,
    out: common.Out = None,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    port: common.Port = None,
    camera: common.Camera = None,
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Drive the robot yourself. It learns from that, and then goes on alone.

    With --bag and no --robot, it learns from the bag only.
    """
    from khepera_devrl.cli.learning import show_run
    from khepera_devrl.cli.worlds import open_driven_world, run_with_progress
    from khepera_devrl.development.agents import agent_for
    from khepera_devrl.development.offline import learn_recording
    from khepera_devrl.development.request import Request
    from khepera_devrl.development.teaching.cutter import Cutter
    from khepera_devrl.development.teaching.from_bag import read_driving
    from khepera_devrl.development.teaching.lesson import fully_grown, taught
    from khepera_devrl.development.training import Training
    from khepera_devrl.processes.interruption import stop_requests
    from khepera_devrl.runs.folder import RunFolder

    if bag and teleop:
        raise UserError("give --bag or --teleop, not both")
    if not (bag or teleop or sys.stdin.isatty()):
        raise UserError("the keys need a terminal: run this in one, or give --teleop or --bag")
    if bag and steps and not robot:
        raise UserError("to go on alone after the bag, name the robot with --robot")
    out = common.out_folder(out, False)
    request = Request(
        config or [], assignments or [], robot, port, camera, None, seed, steps or None
    )
    settings = fully_grown(request.settings())
    Cutter(settings)  # It refuses a task that cannot be taught, before anything is opened.
    RunFolder.require_free(out, settings=settings)
    recording = bag and read_driving(bag, settings)
    if bag and recording and not robot:
        learn_recording(recording, settings, out, [bag.name], relabel=True)
        show_run(out, report, as_json, True, {"taught": len(recording.transitions)})
        return
    with stop_requests() as stop, ExitStack() as opened:
        training = Training.start(settings, out)
        with training.undone_on_failure():
            world = opened.enter_context(open_driven_world(settings, stop))
        batches = [recording.transitions.rows()] if recording else _driven(world, teleop, seconds)
        training = taught(training, batches)
        count, agent = training.learner.steps, agent_for(training, world)
        if steps == 0:
            agent.total_steps = count
        run_with_progress(world, agent, training.settings, training.run.store_file, stop)
    show_run(out, report, as_json, agent.done and not stop.is_set(), {"taught": count})


def _driven(world: "DrivenWorld", teleop: bool, seconds: float) -> Iterator[list["Transition"]]:
    from khepera_devrl.development.teaching import hands
    from khepera_devrl.robots.kinds import require_ros, robot_kind

    settings = world.settings
    with ExitStack() as opened:
        if not teleop:
            hand = opened.enter_context(hands.keyboard(world))
        elif robot_kind(settings.robot.kind).on_topics:
            hand = lambda: True  # noqa: E731  The teleop reaches such a robot directly.
        else:
            require_ros()
            from khepera_devrl.nodes import teleop as on_topic

            hand = opened.enter_context(on_topic.teleop(world))
        common.say(f"drive on {settings.robot.cmd_vel_topic}" if teleop else hands.KEYS_HELP)
        show = opened.enter_context(common.progress())

        def show_senses(elapsed_s: float, reading: "Floats | None") -> None:
            status = world.trouble or ("waiting for the senses" if reading is None else "")
            if reading is not None and not status:
                levels = reading[settings.layout.levels]
                bars = "".join(_BARS[round(level * (len(_BARS) - 1))] for level in levels)
                status = " ".join([f"|{bars}|", *(f"{v:.2f}" for v in reading[len(levels) :])])
            show(int(elapsed_s), round(seconds), status)

        yield from hands.watch(world, hand, seconds, show_senses)

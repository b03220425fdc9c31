"""learn and evaluate. Heavy imports wait until a command runs, to keep --help quick."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from khepera_devrl.cli import common
from khepera_devrl.errors import UserError

if TYPE_CHECKING:
    from khepera_devrl.development.agents import GreedyAgent
    from khepera_devrl.development.scoring import Score
    from khepera_devrl.settings import Settings

Run = Annotated[Path, Argument(help="A run's folder.")]


def learn(
    robot: common.Robot = None,
    dataset: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A store, CSV file, bag or run; may be given several times."),
    ] = None,
    gym: Annotated[
        str | None, Option(metavar="ID", help="A Gymnasium environment, such as CartPole-v1.")
    ] = None,
    more_datasets: Annotated[
        list[Path] | None, Argument(metavar="[FILE]", help="More datasets, after --dataset.")
    ] = None,
    out: common.Out = None,
    steps: common.Steps = None,
    preset: common.Preset = None,
    source: common.Source = None,
    resume: common.Resume = False,
    relabel: Annotated[
        bool, Option("--relabel", help="Reward a dataset by the settings' tasks.")
    ] = False,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    port: common.Port = None,
    camera: common.Camera = None,
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Learn on a robot, from recordings or in a Gymnasium environment, with no need for ROS."""
    from khepera_devrl.development import datasets, offline
    from khepera_devrl.development.request import Request
    from khepera_devrl.runs.folder import RunFolder

    if more_datasets and not dataset:
        raise UserError(f"put --dataset before {more_datasets[0]}")
    if dataset and (robot or resume):
        raise UserError("--dataset goes with neither --robot nor --resume")
    if gym and (robot or dataset or source):
        raise UserError("--gym goes with none of --robot, --dataset and --from")
    if relabel and not dataset:
        raise UserError("--relabel needs --dataset")
    if resume and source:
        RunFolder.open(source)  # The run holds what it inherited; only a slip needs a word.
    if not (dataset or robot or resume or config or gym):
        raise UserError("say what to learn from: --robot sim, --dataset FILE or --gym ID")
    out = common.out_folder(out, resume)
    request = Request(config or [], assignments or [], robot, port, camera, preset, seed, steps)
    settings = request.settings(out if resume else None)
    if gym or settings.environment:
        from khepera_devrl.cli.environments import learn_by_id

        finished = learn_by_id(gym or _environment_id(settings, out), request, out, resume)
        show_run(out, report, as_json, finished)
        return
    if not resume:
        RunFolder.require_free(out, settings=settings)
    finished = True
    if dataset:
        paths = dataset + (more_datasets or [])
        recording = datasets.read_recordings(paths, settings, relabel)
        if steps and settings.learner.preset != "talk":
            recording = recording.first(steps)
        offline.learn_recording(recording, settings, out, [p.name for p in paths], source, relabel)
    else:
        settings.require_declared_rewards()
        finished = _learn_on_robot(settings, out, source, resume)
    show_run(out, report, as_json, finished)


def _environment_id(settings: "Settings", run: Path) -> str:
    if not (settings.environment and settings.environment.id):
        raise UserError(f"{run} is of a program's own environment: use it from Python")
    return settings.environment.id


def show_run(
    out: Path, report: bool, as_json: bool, finished: bool, facts: dict[str, Any] | None = None
) -> None:
    """Prints a run's summary, with these `facts` added."""
    from khepera_devrl.development import offline, training
    from khepera_devrl.runs.folder import RunFolder

    run = RunFolder.open(out)
    if report:
        from khepera_devrl.development.report.page import write_report

        write_report(run)
    summary = (offline if "datasets" in run.about() else training).summary(run)
    common.show(summary | (facts or {}), as_json, not finished)


def _learn_on_robot(settings: "Settings", out: Path, source: Path | None, resume: bool) -> bool:
    from khepera_devrl.cli.worlds import open_world, run_with_progress
    from khepera_devrl.development.agents import agent_for
    from khepera_devrl.development.training import Training
    from khepera_devrl.processes.interruption import stop_requests

    with stop_requests() as stop, ExitStack() as opened:
        if resume:
            training = Training.resume(out, settings, source)
        else:
            training = Training.start(settings, out, source)
        with training.undone_on_failure():
            world = opened.enter_context(open_world(settings, stop, training.learner.steps))
        agent = agent_for(training, world)
        run_with_progress(world, agent, settings, training.run.store_file, stop)
    return agent.done


def evaluate(
    run: Run,
    robot: common.Robot = "sim",
    episodes: Annotated[
        int | None,
        Option(min=1, max=1_000_000, help="Trials from evenly spread headings, or episodes."),
    ] = None,
    task: common.Task = None,
    reference: Annotated[
        bool, Option("--reference", help="Score the reference task instead of the run's own.")
    ] = False,
    port: common.Port = None,
    camera: common.Camera = None,
    seed: common.Seed = None,
    config: common.Config = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Score a run's greedy policy on its own task, with its own actions and sensor."""
    from khepera_devrl.development import scoring
    from khepera_devrl.development.agents import GreedyAgent
    from khepera_devrl.development.chain import skills_named
    from khepera_devrl.development.checkpoint import Checkpoint
    from khepera_devrl.development.curve import robot_in, unmodelled_tasks
    from khepera_devrl.development.request import Request
    from khepera_devrl.runs.folder import RunFolder
    from khepera_devrl.settings.robot import SIMULATED_ROBOTS

    folder = RunFolder.open(run)
    own = folder.settings()
    checkpoint = Checkpoint(folder, own)
    if own.environment:
        from khepera_devrl.cli.environments import evaluate_by_id

        if robot != "sim" or config or assignments or task or reference:
            raise UserError(f"{run} is played in its environment: give only --episodes and --seed")
        name = _environment_id(own, run)
        common.show(evaluate_by_id(name, checkpoint.policy(), episodes, seed or 0), as_json)
        return
    # A run that was stopped early may lack a part of its chain.
    has_chain = own.chain and set(own.chain) <= set(checkpoint.tasks) and not reference
    chain = task if task and re.search("[,:]", task) else None
    chain = chain or (",".join(own.chain) if has_chain and not task else None)
    request = Request(config or [], assignments or [], robot, port, camera, seed=seed)
    settings = request.settings_to_perform(run, reference, chain)
    name = task or checkpoint.tasks[-1]
    if chain:
        policies = [skill.policy() for skill in skills_named(chain, run)]
        tasks = settings.performed
    else:
        policies, tasks = [checkpoint.policy(name)], (settings.task(name),)
        is_ambiguous = task or len(settings.tasks) > 1 or len(checkpoint.tasks) > 1
        if tasks[0].name != name and is_ambiguous and not reference:
            raise UserError(f"the settings given have no task {name!r}: leave out their tasks")
    agent = GreedyAgent(policies, settings, tasks, None)
    causes = unmodelled_tasks(settings, robot_in(checkpoint.results, own))
    for scored in tasks:
        if scored.is_rewarded_from_outside:
            raise UserError(
                f"task {scored.name!r} was rewarded from outside: score it by a declared reward, "
                "with --config or --reference"
            )
        if settings.robot.kind in SIMULATED_ROBOTS and scored.name in causes:
            raise UserError(f"{causes[scored.name]}; score it on a real robot, with --robot")
    is_own_reward = tasks[-1].reward == own.task(name).reward and not reference
    warnings = checkpoint.results.get("reward_warnings", []) if is_own_reward else []
    if settings.robot.kind == "sim":
        result = scoring.score_chain(policies, settings, tasks, episodes, settings.seed)
    else:
        result = _score_on_robot(settings, agent, episodes)
        warnings += [] if agent.tally.total else agent.tally.warnings(tasks[-1])
    names = ",".join(scored.name for scored in tasks)
    task_name = "reference" if settings.is_reference_task() else names
    facts = {"task": task_name, "robot": settings.robot.kind}
    common.show(result.facts(warnings) | facts, as_json)


def _score_on_robot(settings: "Settings", agent: "GreedyAgent", episodes: int | None) -> "Score":
    from khepera_devrl.cli.worlds import open_driven_world
    from khepera_devrl.development.trials import score_by_turning
    from khepera_devrl.processes.interruption import stop_requests

    with (
        stop_requests() as stop,
        open_driven_world(settings, stop) as world,
        common.progress() as show,
    ):
        return score_by_turning(world, agent, episodes, show)

"""sweep and report."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from khepera_devrl.cli import common


def sweep(
    file: Annotated[Path, Argument(help="YAML with settings, variants or a grid, and seeds.")],
    out: common.Out = None,
    workers: Annotated[int | None, Option(min=1, help="Runs at a time; by default as fit.")] = None,
    address: Annotated[str | None, Option(help="HOST:PORT of a running Ray cluster.")] = None,
    resume: common.Resume = False,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A setting for all runs, or seeds or episodes."),
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Compare variants of either learner's settings over many seeds."""
    from khepera_devrl.experiments.interruption import stop_requests
    from khepera_devrl.experiments.sweep.plan import plan_sweep
    from khepera_devrl.settings.loading import parse_assignments
    from khepera_devrl.storage.run_folder import RunFolder

    out = common.out_folder(out, resume)
    plan = plan_sweep(file, out, parse_assignments(assignments or []), elsewhere=bool(address))
    if not resume:
        RunFolder.require_free(out)
    jobs = [job for variant in plan.values() for job in variant]
    left = [job for job in jobs if not job.is_done()]
    done = len(jobs) - len(left)
    with stop_requests() as stop, common.progress() as show:
        if address and left:
            from khepera_devrl.experiments.sweep.cluster import run_on_cluster

            finished = run_on_cluster(left, address, workers, stop, common.say)
        else:
            from khepera_devrl.experiments.sweep.local import run_here

            finished = run_here(left, workers, stop)
        for done, _ in enumerate(finished, start=done + 1):  # noqa: B020
            show(done, len(jobs), "runs")
    if done < len(jobs):
        common.show({"out": str(out), "runs_done": done}, as_json, interrupted=True)
    from khepera_devrl.experiments.report.comparison import compare

    common.show(
        compare({name: [job.out for job in own] for name, own in plan.items()}, out), as_json
    )


def report(
    runs: Annotated[list[Path], Argument(help="Runs' folders, or a sweep's.")],
    out: Annotated[
        Path | None, Option(help="The folder for a comparison; a new one under runs/ by default.")
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Write each run's report.html, and compare the runs if there are several."""
    from khepera_devrl.storage.run_folder import RunFolder

    swept = {path: sorted(f.parent for f in path.glob("*/seed_*/run.json")) for path in runs}
    named = [RunFolder.open(path, None) for path in swept if not swept[path]]
    folders = named + [RunFolder.open(path, None) for own in swept.values() for path in own]
    if out:
        RunFolder.require_free(out)
    result: dict[str, Any] = {
        "reports": [str(_write_report(run.path, run.learner)) for run in named]
    }
    # A run that learned from a recording has no curve.
    folders = [run for run in folders if out or run.has_curve]
    if len(folders) > 1 or out or any(swept.values()):
        from khepera_devrl.experiments.report import comparison

        finished = list(filter(comparison.is_finished, folders))
        left_out = [run.path for run in folders if run not in finished]
        result["warnings"] = [f"{path} is unfinished, and is not compared" for path in left_out]
        if len({run.learner for run in finished}) == 1 or (finished and out):
            variants = comparison.group_by_settings(finished)
            result |= comparison.compare(variants, common.out_folder(out, False))
    common.show(result, as_json)


def _write_report(run: Path, learner: str) -> Path:
    from khepera_devrl.storage.run_folder import RunFolder

    if learner == "maze":
        from khepera_devrl.experiments.report.maze import write_maze_report

        return write_maze_report(run, RunFolder(run).report_file)
    from khepera_devrl.experiments.report.stripe import write_report

    return write_report(RunFolder(run))

"""The commands sweep and report, which work with any learner."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from khepera_devrl.cli import common
from khepera_devrl.errors import UserError

if TYPE_CHECKING:
    from khepera_devrl.runs.folder import RunFolder
    from khepera_devrl.studies.job import Job

_PAGE = "comparison.html"
"""In a sweep's folder, it is there only while no run is left to do."""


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
    """Compare variants of a learner's settings over many seeds."""
    from khepera_devrl.runs.folder import RunFolder
    from khepera_devrl.settings.loading import parse_assignments
    from khepera_devrl.studies.plan import plan_sweep

    out = common.out_folder(out, resume)
    plan = plan_sweep(file, out, parse_assignments(assignments or []), elsewhere=bool(address))
    if resume and not out.is_dir():
        raise UserError(f"{out} does not exist, so there is nothing to resume")
    runs = [job.out for variant in plan.values() for job in variant]
    with RunFolder.take(out, resume, runs):
        _run_sweep(plan, out, workers, address, as_json)


def _run_sweep(
    plan: dict[str, list["Job"]], out: Path, workers: int | None, address: str | None, as_json: bool
) -> None:
    from khepera_devrl.processes.interruption import stop_requests
    from khepera_devrl.runs.folder import RunFolder

    jobs = [job for variant in plan.values() for job in variant]
    if left := [job for job in jobs if not job.is_done()]:
        (out / _PAGE).unlink(missing_ok=True)
    done = len(jobs) - len(left)
    with stop_requests() as stop, common.progress() as show:
        if address and left:
            from khepera_devrl.studies.cluster import run_on_cluster

            finished = run_on_cluster(left, address, workers, stop, common.say)
        else:
            from khepera_devrl.studies.local import run_here

            finished = run_here(left, workers, stop, common.say)
        for done, _ in enumerate(finished, start=done + 1):  # noqa: B020
            show(done, len(jobs), "runs")
    if done < len(jobs):
        common.show({"out": str(out), "runs_done": done}, as_json, interrupted=True)
    from khepera_devrl.studies.comparison import compare
    from khepera_devrl.studies.variants import Scored

    variants = {name: [Scored.read(RunFolder(job.out)) for job in plan[name]] for name in plan}
    common.show(compare(variants, out / _PAGE, []), as_json)


def report(
    runs: Annotated[list[Path], Argument(help="Runs' folders, or a sweep's.")],
    out: Annotated[
        Path | None, Option(help="The folder for a comparison; a new one under runs/ by default.")
    ] = None,
    figures: Annotated[
        str | None, Option(help="png, svg or pdf: also save the developmental learner's plots.")
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Write each run's report.html, and compare the runs if there are several."""
    from khepera_devrl.navigator.run import KIND
    from khepera_devrl.runs.folder import RunFolder
    from khepera_devrl.studies.variants import group, runs_in

    swept = {path: runs_in(path) for path in runs}
    named = [RunFolder.open(path, None) for path in swept if not swept[path]]
    folders = named + [RunFolder.open(path, None) for own in swept.values() for path in own]
    if out:
        RunFolder.require_free(out, resumable=False)
    result: dict[str, Any] = {"reports": [str(_report_of(run)) for run in named]}
    if figures:
        from khepera_devrl.development.report.page import write_figures

        files = (write_figures(RunFolder.open(run.path), figures) for run in named)
        result["figures"] = [str(file) for own in files for file in own]
    # A drive of the navigator learns nothing, so it has no curve to compare.
    named, folders = ([run for run in own if run.learner != KIND] for own in (named, folders))
    if out and not folders:
        raise UserError("runs of the navigator cannot be compared: leave out --out")
    is_wanted = out or any(swept.values())
    if is_wanted or len(folders) > 1:
        from khepera_devrl.studies.comparison import compare

        variants, warnings = group(folders)
        ended = [run.path.resolve() for run in folders[len(named) :] if run.result_file.exists()]
        sweeps = sorted({path.parents[1] for path in ended})
        warnings += [
            f"the sweep {s.name} is unfinished" for s in sweeps if not (s / _PAGE).exists()
        ]
        result["warnings"] = warnings
        if is_wanted and not variants:
            raise UserError(f"no run can be compared: {warnings[0]}")
        if is_wanted or len({seeds[0].run.learner for seeds in variants.values()}) == 1:
            with RunFolder.claim(common.out_folder(out, False), resumable=False) as folder:
                result |= compare(variants, folder.path / _PAGE, warnings)
    common.show(result, as_json)


def _report_of(run: "RunFolder") -> Path:
    from khepera_devrl.navigator.run import KIND
    from khepera_devrl.studies.learners import learner_of

    if run.learner != KIND:
        return learner_of(run).report(run)
    from khepera_devrl.navigator.report import write_report

    return write_report(run)

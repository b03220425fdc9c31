"""sweep."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from khepera_devrl.cli import common


def sweep(
    file: Annotated[Path, Argument(help="YAML with settings, variants and seeds.")],
    out: common.Out = None,
    workers: Annotated[
        int | None, Option(min=1, help="Processes; one per core by default.")
    ] = None,
    resume: common.Resume = False,
    as_json: common.Json = False,
) -> None:
    """Compare variants of the settings over many seeds, in the fast simulator."""
    from contextlib import closing

    from khepera_devrl.experiments.interruption import stop_requests
    from khepera_devrl.experiments.report.comparison import compare
    from khepera_devrl.experiments.sweep import plan_sweep, run_sweep
    from khepera_devrl.storage.run_folder import RunFolder

    out = common.out_folder(out, resume)
    plan = plan_sweep(file, out)
    if not resume:
        RunFolder.require_free(out)
    runs = {path: settings for variant in plan.values() for path, settings in variant.items()}
    counts = run_sweep(runs, workers or len(os.sched_getaffinity(0)))
    with stop_requests() as stop, common.progress() as show, closing(counts):
        for done in counts:
            show(done, len(runs), "runs")
            if stop.is_set():
                common.show({"out": str(out)}, as_json, interrupted=True)
    picture = out / "curves.png"
    table = compare({name: list(variant) for name, variant in plan.items()}, picture)
    common.show({"curves": str(picture), "variants": table}, as_json)

"""Learning curves of several variants, with intervals across their seeds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from khepera_devrl.arrays import Floats
from khepera_devrl.experiments.saved import Checkpoint
from khepera_devrl.experiments.training import Point
from khepera_devrl.storage.files import replacing
from khepera_devrl.storage.run_folder import RunFolder

_GRID_POINTS = 41
_RESAMPLES = 2000


def _scores(runs: Iterable[Path]) -> tuple[Floats, Floats]:
    """Common steps, and each run's simulated score at them."""
    curves = [
        [Point(*row) for row in Checkpoint(RunFolder.open(run)).results["curve"]] for run in runs
    ]
    steps = np.linspace(0, min(curve[-1].step for curve in curves), _GRID_POINTS)
    rows = [np.interp(steps, [p.step for p in c], [p.simulated_score for p in c]) for c in curves]
    return steps, np.array(rows)


def _interval(values: Floats) -> Floats:
    """The 95 % bootstrap interval of the mean over the first axis, which is the seeds."""
    shares = np.random.default_rng(0).multinomial(
        len(values), [1 / len(values)] * len(values), _RESAMPLES
    )
    return np.asarray(np.quantile(shares @ values / len(values), [0.025, 0.975], axis=0))


def compare(variants: dict[str, list[Path]], picture: Path) -> dict[str, dict[str, Any]]:
    """Draws the curves, and gives each variant's figures as [mean, low, high]."""
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes, table = figure.add_subplot(), {}
    for name, runs in variants.items():
        steps, scores = _scores(runs)
        axes.plot(steps, scores.mean(axis=0), label=f"{name} ({len(runs)} seeds)")
        axes.fill_between(steps, *_interval(scores), alpha=0.2)
        measures = {
            "final_score": scores[:, -1],
            "mean_score": scores.mean(axis=1),
            "late_variability": scores[:, -_GRID_POINTS // 4 :].std(axis=1),
        }
        table[name] = {
            key: np.round([v.mean(), *_interval(v)], 3).tolist() for key, v in measures.items()
        }
    axes.set(xlabel="transitions", ylabel="simulated score", ylim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left", ncols=2)
    with replacing(picture) as draft:
        figure.savefig(draft, format="png", dpi=110)
    return table

"""Runs side by side: curves with intervals across seeds, a table, and both as CSV."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from khepera_devrl.arrays import Floats
from khepera_devrl.errors import UserError
from khepera_devrl.experiments.report.page import svg_uri, write_page
from khepera_devrl.storage.checkpoint import read_facts
from khepera_devrl.storage.files import replacing, write_table
from khepera_devrl.storage.run_folder import RunFolder

_GRID_POINTS = 41
_RESAMPLES = 2000
_AXES = {"stripe": ("transitions", "simulated score"), "maze": ("frames", "score while training")}


class _Variant(NamedTuple):
    steps: Floats
    scores: Floats
    """A row per seed."""
    finals: Floats


def group_by_settings(runs: Sequence[RunFolder]) -> dict[str, list[Path]]:
    """Runs that differ only in their seed belong together, under the name that they share."""
    groups: dict[str, list[Path]] = {}
    for run in runs:
        lines = run.settings_file.read_text().splitlines()
        key = [line for line in lines if not line.startswith("seed:")], run.about().get("datasets")
        groups.setdefault(json.dumps(key), []).append(run.path)
    named: dict[str, list[Path]] = {}
    for first, *others in groups.values():
        whole = first.resolve()
        name = whole.parent.name if whole.name.startswith("seed_") else whole.name
        named[str(first) if name in named else name] = [first, *others]
    return named


def is_finished(run: RunFolder) -> bool:
    if not run.checkpoint_file.exists():
        return False
    facts = read_facts(run.checkpoint_file, run.learner)
    if run.learner == "maze":
        return bool(facts["frames"] >= facts["settings"]["frames"])
    return not run.has_curve or facts["counters"]["steps"] >= run.settings().steps


def _curve(run: RunFolder) -> Floats:
    facts = read_facts(run.checkpoint_file, run.learner)
    if run.learner == "maze":
        points = [(row["frames"], row["score"]) for row in facts["curve"] if "score" in row]
    else:
        from khepera_devrl.experiments.training import curve_in

        points = [(point.step, point.simulated_score) for point in curve_in(facts["results"])]
    if not points and run.learner == "maze" and run.result_file.exists():
        points = [(facts["frames"], _final(run, np.nan))]  # It was shorter than an episode.
    if not points:
        raise UserError(f"{run.path} has no learning curve to compare")
    return np.array(points, float)


def _final(run: RunFolder, otherwise: float) -> float:
    """A sweep scores its maze runs on fresh episodes."""
    scored = run.learner == "maze" and run.result_file.exists()
    return float(json.loads(run.result_file.read_bytes())["mean_reward"]) if scored else otherwise


def _variant(runs: list[RunFolder]) -> _Variant:
    curves = [_curve(run) for run in runs]
    steps = np.linspace(0, min(curve[-1, 0] for curve in curves), _GRID_POINTS)
    scores = np.array([np.interp(steps, *curve.T) for curve in curves])
    finals = [_final(run, curve[-1, 1]) for run, curve in zip(runs, curves, strict=True)]
    return _Variant(steps, scores, np.array(finals))


def _with_interval(values: Floats) -> Floats:
    """The mean over the first axis, which is the seeds, and its 95 % bootstrap interval."""
    seeds = len(values)
    shares = np.random.default_rng(0).multinomial(seeds, [1 / seeds] * seeds, _RESAMPLES)
    low, high = np.quantile(shares @ values / seeds, [0.025, 0.975], axis=0)
    return np.round([values.mean(axis=0), low, high], 3)


def compare(paths: dict[str, list[Path]], out: Path) -> dict[str, Any]:
    """Writes a page, a picture and two CSV files. Each figure is [mean, low, high]."""
    runs = {name: [RunFolder.open(path, None) for path in own] for name, own in paths.items()}
    learner, *others = {run.learner for own in runs.values() for run in own}
    if others:
        raise UserError(
            "stripe runs and maze runs have no score in common: compare each kind apart"
        )
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes, table, points = figure.add_subplot(), {}, []
    for name, own in runs.items():
        steps, scores, finals = _variant(own)
        mean, low, high = _with_interval(scores)
        axes.plot(steps, mean, label=f" {name} ({len(own)})".replace("$", r"\$"))
        axes.fill_between(steps, low, high, alpha=0.2)
        points += [(name, *row) for row in np.c_[steps, mean, low, high].tolist()]
        measures = {
            "final_score": finals,
            "mean_score": scores.mean(axis=1),
            "late_variability": scores[:, -_GRID_POINTS // 4 :].std(axis=1),
        }
        table[name] = {key: _with_interval(values).tolist() for key, values in measures.items()}
    axes.set(xlabel=_AXES[learner][0], ylabel=_AXES[learner][1])
    axes.set_ylim(0, 1 if learner == "stripe" else None)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right upper", title="variant (seeds)", fontsize=8)
    out.mkdir(parents=True, exist_ok=True)
    with replacing(out / "curves.png") as draft:
        figure.savefig(draft, format="png", dpi=110)
    write_table(out / "curves.csv", ["variant", _AXES[learner][0], "mean", "low", "high"], points)
    columns = [f"{key}{end}" for key in measures for end in ("", "_low", "_high")]
    rows = [(name, len(runs[name]), *np.ravel(list(table[name].values()))) for name in table]
    write_table(out / "table.csv", ["variant", "seeds", *columns], rows)
    values = {"name": out.resolve().name, "curves": svg_uri(figure), "table": table, "runs": runs}
    page = write_page(out / "comparison.html", "comparison.html.j2", **values)
    return {"comparison": str(page), "curves": str(out / "curves.png"), "variants": table}

"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["GZ_IP"] = "127.0.0.1"

COMMAND = [sys.executable, "-m", "khepera_devrl"]


def command(*arguments: object) -> dict:
    """A command's JSON, with the whole command's `seconds` and its peak `megabytes`."""
    started = time.perf_counter()
    line = [*COMMAND, *map(str, arguments), "--json"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    cost = {"seconds": time.perf_counter() - started, "megabytes": usage.ru_maxrss / 1024}
    return json.loads(output) | cost


def durations(work: Callable[[], object], repeats: int) -> np.ndarray:
    """Seconds per call, after one call to warm up."""
    work()
    marks = [time.perf_counter()]
    for _ in range(repeats):
        work()
        marks.append(time.perf_counter())
    return np.diff(marks)


def interval(values: ArrayLike) -> str:
    """The mean and its 95 % interval."""
    values = np.asarray(values, float)
    return f"{values.mean():.3f} ± {1.96 * values.std(ddof=1) / np.sqrt(len(values)):.3f}"


def latency(seconds: ArrayLike) -> str:
    median, p99 = np.percentile(seconds, [50, 99]) * 1000
    return f"median {median:.2f} ms, p99 {p99:.2f} ms"


def run(*benchmarks: Callable[[], None]) -> None:
    """Run those named on the command line, or all."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    for name in sys.argv[1:] or by_name:
        if name not in by_name:
            sys.exit(f"no benchmark {name}: choose among {', '.join(by_name)}")
        print(f"# {name}", flush=True)
        by_name[name]()

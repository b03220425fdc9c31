"""Runs a sweep's jobs on a Ray cluster. Folders travel as bytes, so no disk need be shared."""

import importlib.util
import logging
import os
import socket
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures import wait as wait_for
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any
from urllib.parse import urlsplit

from khepera_devrl import __version__
from khepera_devrl.child import ChildDied
from khepera_devrl.errors import UserError, one_line
from khepera_devrl.experiments.sweep.job import ATTEMPTS, Job, lost_too_often
from khepera_devrl.settings.maze import MazeSettings
from khepera_devrl.storage.files import write_whole
from khepera_devrl.storage.run_folder import RunFolder

_REACH_S, _POLL_S, _QUIET_S = 10.0, 0.2, 30.0
_SNAPSHOT_S = 120.0
"""How often a long run sends its checkpoint home, to go on from if its node is lost."""

Files = dict[str, bytes]


def _read(folder: Path) -> Files:
    """A name with a dot in front is a draft."""
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*") if file.is_file()}


def _write(folder: Path, files: Files) -> None:
    """In an order that can be resumed wherever it is cut off. The result marks the run as done."""
    folder.mkdir(parents=True, exist_ok=True)
    run = RunFolder(folder)
    order = [
        file.name
        for file in (run.settings_file, run.about_file, run.store_file, run.checkpoint_file)
    ]
    order += [*sorted(files.keys() - {*order, run.result_file.name}), run.result_file.name]
    for name in filter(files.__contains__, order):
        write_whole(folder / Path(name).name, files[name])


def _level_file(job: Job) -> Path | None:
    return job.settings.level_file if isinstance(job.settings, MazeSettings) else None


def _run_there(
    job: Job, files: Files, level: bytes | None, version: str
) -> Iterator[Files | Exception]:
    if version != __version__:
        yield UserError(f"the cluster has khepera_devrl {__version__}, but this machine {version}")
        return
    with TemporaryDirectory(prefix="khepera_devrl_") as scratch, ThreadPoolExecutor(1) as thread:
        job, stop = job._replace(out=Path(scratch, "run")), Event()
        _write(job.out, files)
        if level is not None and (name := _level_file(job)):
            job = job._replace(level=Path(scratch, f"level{name.suffix}"))
            Path(scratch, f"level{name.suffix}").write_bytes(level)
        running = thread.submit(job.complete, stop)
        try:
            while not wait_for([running], _SNAPSHOT_S).done:
                if isinstance(job.settings, MazeSettings):
                    yield _read(job.out)
            running.result()
            yield _read(job.out)
        except (UserError, OSError) as error:
            yield error if isinstance(error, ChildDied) else UserError(one_line(error))
        finally:
            stop.set()


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    if importlib.util.find_spec("ray") is None:
        raise UserError("--address needs Ray: install this package's ray extra")
    try:
        # Ray itself would try for minutes.
        place = urlsplit(f"//{address}")
        socket.create_connection((place.hostname or "", place.port or 0), _REACH_S).close()
    except (OSError, ValueError) as error:
        raise UserError(
            f"no Ray cluster answers at {address}, which must be HOST:PORT: {error}"
        ) from None
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_gcs_server_request_timeout_seconds": "3"}
    os.environ |= {"RAY_NUM_REDIS_GET_RETRIES": "2", "RAY_py_gcs_connect_timeout_s": "3"}
    import ray

    try:
        ray.init(
            address, include_dashboard=False, log_to_driver=False, logging_level=logging.CRITICAL
        )
    except (ConnectionError, RuntimeError, ValueError) as error:
        raise UserError(
            f"the Ray cluster at {address} cannot be joined: {str(error).splitlines()[0]}"
        ) from None
    try:
        yield ray
    finally:
        ray.shutdown()


def run_on_cluster(
    jobs: list[Job], address: str, workers: int | None, stop: Event, say: Callable[[str], None]
) -> Iterator[Job]:
    """Yields each job when it is done and its folder is here."""
    with _connected(address) as ray:
        task, waiting, losses = ray.remote(_run_there), deque(jobs), Counter[Path]()
        streams: dict[Any, Job] = {}
        quiet_s = largest = 0.0
        while (streams or waiting) and not stop.is_set():
            nodes = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
            if not any(nodes):
                raise UserError(f"the Ray cluster at {address} has no node with a CPU to give")
            if max(nodes) < largest:
                # What was sized for a node that is gone would never start.
                for stream in [stream for stream, job in streams.items() if job.cores > max(nodes)]:
                    ray.cancel(stream, force=True)
                    waiting.append(streams.pop(stream))
            largest = max(nodes)
            while waiting and len(streams) < (workers or 2 * sum(nodes)):
                job = waiting.popleft()
                level = (file := _level_file(job)) and file.read_bytes()
                options = task.options(num_cpus=min(job.cores, max(nodes)), max_retries=0)
                streams[options.remote(job, _read(job.out), level, __version__)] = job
            ready = ray.wait(list(streams), timeout=_POLL_S)[0]
            quiet_s = 0.0 if ready else quiet_s + _POLL_S
            if quiet_s > _QUIET_S:
                quiet_s = 0.0
                say(
                    f"waiting for {len(streams)} runs on "
                    f"{ray.cluster_resources().get('CPU', 0):.0f} cores"
                )
            for stream in ready:
                job = streams[stream]
                try:
                    _take(ray, stream, job)
                except ChildDied as error:
                    del streams[stream]
                    losses[job.out] += 1
                    if losses[job.out] == ATTEMPTS:
                        raise lost_too_often(job, error) from None
                    waiting.append(job)
                else:
                    if job.is_done():
                        del streams[stream]
                        yield job


def _take(ray: Any, stream: Any, job: Job) -> None:
    try:
        answer = ray.get(next(stream), timeout=_SNAPSHOT_S)
    except ray.exceptions.RayTaskError as error:
        raise UserError(
            f"{job.out} failed on the cluster: {str(error).strip().splitlines()[-1]}"
        ) from None
    except (ray.exceptions.RayError, StopIteration) as error:
        raise ChildDied(type(error).__name__) from None
    if isinstance(answer, Exception):
        raise answer
    # An old write-ahead log must not meet a newer store.
    for stale in set(_read(job.out)) - set(answer):
        (job.out / stale).unlink()
    _write(job.out, answer)

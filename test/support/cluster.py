"""A real Ray cluster of two nodes, in a network of its own that has nothing but loopback."""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.processes import children_of, running, wait_for

_OWN_NETWORK = ("unshare", "--map-root-user", "--net")
_ADDRESS = "127.0.0.2:6379"
_RAY = (sys.executable, "-m", "ray.scripts.scripts")

needs_own_network = pytest.mark.skipif(
    subprocess.run([*_OWN_NETWORK, "true"], capture_output=True).returncode != 0,
    reason="needs the right to make a network namespace",
)


def _kill_tree(pid):
    family = [pid]
    for member in family:
        with suppress(OSError):
            family += children_of(member)
    for member in family:
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)


@contextmanager
def cluster():
    """Gives the prefix of a command that runs in that network, the address, and a node's killer."""
    with ExitStack() as stack:
        scratch = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
        hold = "ip link set lo up && echo up && exec cat"
        holder = stack.enter_context(
            running(*_OWN_NETWORK, "sh", "-c", hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert holder.stdout.readline() == "up\n"
        inside = (
            "nsenter",
            "--target",
            str(holder.pid),
            "--user",
            "--net",
            "--preserve-credentials",
        )
        inside += ("env", "RAY_AUTH_MODE=token", f"RAY_AUTH_TOKEN={secrets.token_hex()}")
        shared = (
            "start",
            "--block",
            "--num-cpus=1",
            "--disable-usage-stats",
            "--object-store-memory=200000000",
        )
        head = ("--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={scratch}")
        nodes = []
        for number, own in enumerate((head, (f"--address={_ADDRESS}",)), start=2):
            log = Path(scratch, f"{number}.log")
            command = (*inside, *_RAY, *shared, *own, f"--node-ip-address=127.0.0.{number}")
            output = stack.enter_context(log.open("w"))
            environment = os.environ | {"PYTHONUNBUFFERED": "1"}
            node = stack.enter_context(
                running(*command, stdout=output, stderr=output, env=environment)
            )
            stack.callback(lambda node=node: node.poll() is None and _kill_tree(node.pid))
            wait_for(
                lambda log=log, node=node: "block forever" in log.read_text() or node.poll(), 120
            )
            assert node.poll() is None, log.read_text()
            nodes.append(node.pid)
        yield inside, _ADDRESS, lambda number: _kill_tree(nodes[number])

"""Checkpoints: arrays and JSON in one safetensors file, so loading one runs no code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from khepera_devrl.errors import UserError
from khepera_devrl.runs.files import write_whole
from khepera_devrl.runs.folder import RunFolder

FORMAT_VERSION = 2
_SHIPPED = Path(__file__).parents[1] / "data"

Arrays = dict[str, np.ndarray]


def write_checkpoint(
    path: Path, kind: str, facts: dict[str, Any], arrays: Arrays, version: int = 1
) -> None:
    """Version 2 is the developmental learner's, with endings and scaled inputs."""
    header = json.dumps({"version": version, "kind": kind, "facts": facts})
    packed = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_whole(path, safetensors.numpy.save(packed, {"khepera_devrl": header}))


def read_kind(path: Path) -> str:
    """What the file holds: the name of its learner, or "twin"."""
    return _read(path, with_arrays=False)[0]


def read_facts(path: Path, kind: str) -> dict[str, Any]:
    """The checkpoint's JSON alone, which is quick to read."""
    return read_checkpoint(path, kind, with_arrays=False)[0]


def read_checkpoint(
    path: Path, kind: str, with_arrays: bool = True
) -> tuple[dict[str, Any], Arrays]:
    found, facts, arrays = _read(path, with_arrays)
    if found != kind:
        raise UserError(f"{path} is a {found} checkpoint, but a {kind} one is needed")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise UserError(f"{path} is damaged: it holds NaN or infinity")
    return facts, arrays


def _read(path: Path, with_arrays: bool) -> tuple[str, dict[str, Any], Arrays]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["khepera_devrl"])
            names = file.keys() if with_arrays else []
            arrays = {name: file.get_tensor(name) for name in names}
        version, kind, facts = header["version"], header["kind"], header["facts"]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path} is cut off, damaged or no checkpoint: {error}") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(f"{path} has checkpoint format {version}: upgrade khepera_devrl")
    return str(kind), facts, arrays


def shipped_names() -> list[str]:
    return sorted(file.stem for file in _SHIPPED.glob("*.safetensors"))


def find_policy(source: str | Path) -> Path:
    """The run's folder or policy file that a user names. Their own wins over a shipped one."""
    path = Path(source)
    is_own = path.is_file() or RunFolder(path).about_file.exists()
    if not is_own and str(source) in shipped_names():
        return _SHIPPED / f"{source}.safetensors"
    if not path.exists():
        raise UserError(
            f"{source} does not exist; the shipped policies are {', '.join(shipped_names())}"
        )
    return path

"""Recordings by file name: which format a path has, and writing the two that can be written."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from khepera_devrl.development.recordings import csv_file
from khepera_devrl.errors import UserError
from khepera_devrl.runs.files import claim_new, creating, write_whole
from khepera_devrl.runs.provenance import Provenance
from khepera_devrl.runs.store import forget_side_files, store_bytes
from khepera_devrl.transitions import Layout, Recording

SHIPPED = Path(__file__).parents[2] / "data" / "simulated-2000.csv"
_CSV_SUFFIXES = (".csv", ".tsv", ".txt")
_STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def is_csv(path: Path) -> bool:
    return path.suffix.lower() in _CSV_SUFFIXES


def require_writable_format(path: Path) -> None:
    if path.suffix.lower() not in (".csv", *_STORE_SUFFIXES):
        raise UserError(f"{path} must end in .db for a replay store or in .csv")


def claim_recording(path: Path) -> None:
    require_writable_format(path)
    claim_new(path)


def write_recording(path: Path, recording: Recording) -> None:
    require_writable_format(path)
    layout, about, rows = recording.layout, recording.about, recording.transitions.rows()
    if is_csv(path):
        with creating(path, lambda: write_csv_about(path, about)) as draft:
            with_flags = not recording.fits_format_1
            header = csv_file.header_bytes(layout, with_flags)
            draft.write_bytes(header + csv_file.rows_bytes(layout, rows, with_flags))
    else:
        with creating(path, lambda: forget_side_files(path)) as draft:
            draft.write_bytes(store_bytes(layout, about, rows))


def read_csv_recording(path: Path, known: Layout) -> Recording:
    """The rows, with what the file beside them says of how they were made."""
    own = read_csv_about(path)
    known = Layout(own.environment.inputs, own.environment.actions) if own.environment else known
    inputs = own.sensor.inputs if own.sensor else known.inputs
    recording = csv_file.read_csv(path, Layout(inputs, tuple(own.moves or known.actions)))
    if own.sensor:
        recording.layout.require_inputs(own.sensor.inputs, str(path), str(csv_about_file(path)))
    return replace(recording, about=own.about())


def csv_about_file(path: Path) -> Path:
    """The JSON file beside a CSV file, for the robot and moves that CSV has no place for."""
    return path.with_name(f"{path.name}.about.json")


def read_csv_about(path: Path) -> Provenance:
    file = csv_about_file(path)
    try:
        about = dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (RecursionError, TypeError, ValueError) as error:
        raise UserError(f"{file} is cut off or damaged: {error}") from None
    return Provenance.read(about, file)


def write_csv_about(path: Path, about: dict[str, Any]) -> None:
    if known := Provenance.read(about, path).about():
        write_whole(csv_about_file(path), json.dumps(known).encode())
    else:
        csv_about_file(path).unlink(missing_ok=True)

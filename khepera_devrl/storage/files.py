"""Writing files so that a crash never leaves half of one."""

import csv
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from khepera_devrl.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which takes the place of `path` once it is whole and on disk."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        # A full disk names no file, and the draft's name would mean nothing to the user.
        error.filename = str(path) if error.filename in (None, str(draft)) else error.filename
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """As CSV. A spreadsheet would run a name such as =1+1, so that gets a ' in front."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            map(as_text, row) for row in (header, *rows)
        )


def claim_new(path: Path) -> None:
    """Make sure that writing `path` overwrites nothing, and that its folder exists."""
    if path.exists():
        raise UserError(f"{path} exists already and is never overwritten: choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)

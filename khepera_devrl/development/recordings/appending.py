"""Adding transitions to a store or a CSV file, as its one writer."""

import os
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from khepera_devrl.development.recordings import csv_file, formats
from khepera_devrl.errors import UserError
from khepera_devrl.runs.files import append_whole
from khepera_devrl.runs.locks import locked_file
from khepera_devrl.runs.provenance import Provenance
from khepera_devrl.runs.store import Store
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Transition


def provenance_of(path: Path) -> Provenance:
    if not path.stat().st_size:
        return Provenance()
    if formats.is_csv(path):
        return formats.read_csv_about(path)
    with Store(path) as store:
        return store.provenance


def open_store(path: Path, settings: Settings) -> Store:
    """For writing, with no lock: a graph's learner adds its last rows beside the store's node."""
    return Store.for_writing(path, settings.layout, **Provenance.of(settings).about())


class Appender(ABC):
    """Call it with rows to add. It keeps all of them or, when it fails, none."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self.settings = path, settings

    @abstractmethod
    def __call__(self, rows: Sequence[Transition]) -> None: ...

    @abstractmethod
    def __len__(self) -> int: ...


class _StoreAppender(Appender):
    def __init__(self, store: Store, settings: Settings) -> None:
        super().__init__(store.path, settings)
        self._store, self._run_id = store, uuid.uuid4().hex

    def __call__(self, rows: Sequence[Transition]) -> None:
        self._store.append(self._run_id, self._store.last_sequence(self._run_id) + 1, rows)

    def __len__(self) -> int:
        return len(self._store)


class _CsvAppender(Appender):
    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path, settings)
        self._layout = settings.layout
        with path.open("rb") as file:
            is_format_1 = file.readline(10_000) == csv_file.header_bytes(self._layout, False)
        ends = any(task.episode.can_end for task in settings.tasks)
        needs_flags = ends or settings.moves_straight or not self._layout.levels.all()
        self._with_flags = needs_flags and not is_format_1
        self._header = csv_file.header_bytes(self._layout, self._with_flags)
        if path.stat().st_size < len(self._header) and self._header.startswith(path.read_bytes()):
            os.truncate(path, 0)
            formats.write_csv_about(path, Provenance.of(settings).about())
            append_whole(path, self._header)
        provenance_of(path).require_same(Provenance.of(settings), path)
        text = path.read_bytes()
        if not text.startswith(self._header):
            # New rows would land in the wrong columns of a file that a spreadsheet rearranged.
            raise UserError(f"{path} is not as record wrote it: convert it to a store to go on")
        if not text.endswith(b"\n"):
            # A row with no end was never kept: even its last number may be cut off.
            os.truncate(path, text.rindex(b"\n") + 1)

    def __call__(self, rows: Sequence[Transition]) -> None:
        append_whole(self.path, csv_file.rows_bytes(self._layout, rows, self._with_flags))

    def __len__(self) -> int:
        if self.path.stat().st_size == len(self._header):
            return 0
        held = csv_file.read_csv(self.path, self._layout)
        return len(held.in_layout(self._layout, str(self.path), "the robot"))


@contextmanager
def keeper(path: Path, settings: Settings) -> Iterator[Appender]:
    """Appends to a store, or to a CSV file if that is what the name ends in."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked_file(path):
        if formats.is_csv(path):
            yield _CsvAppender(path, settings)
        else:
            with open_store(path, settings) as store:
                yield _StoreAppender(store, settings)

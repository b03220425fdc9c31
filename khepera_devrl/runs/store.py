"""The replay store: an SQLite file that keeps every committed transition, whatever is killed."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from khepera_devrl.arrays import Floats
from khepera_devrl.errors import UserError
from khepera_devrl.robot import Device
from khepera_devrl.runs.files import append_whole
from khepera_devrl.runs.locks import locked_file
from khepera_devrl.runs.provenance import Provenance
from khepera_devrl.transitions import Layout, Recording, Transition, Transitions

FORMAT_VERSION = 2
_APPLICATION_ID = 0x4B335254
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE about (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE transitions (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    levels BLOB NOT NULL,
    action INTEGER NOT NULL,
    reward REAL NOT NULL,
    next_levels BLOB NOT NULL,
    ended INTEGER NOT NULL DEFAULT 0,
    refused INTEGER NOT NULL DEFAULT 0,
    UNIQUE (run_id, sequence)
);
"""
_COLUMNS = "levels, action, reward, next_levels"
_FLAGS = ("ended", "refused")
"""The columns that format 2 added."""
_BUSY_S = 5.0
_LEVEL = np.dtype("<f8")


def side_files(path: Path) -> list[Path]:
    """What SQLite keeps beside an open store, and leaves there after a kill."""
    return [path.with_name(path.name + end) for end in ("-journal", "-wal", "-shm")]


def forget_side_files(path: Path) -> None:
    """Removes the side files. SQLite would write a deleted store's into a new one of its name."""
    for file in side_files(path):
        file.unlink(missing_ok=True)


def store_bytes(layout: Layout, about: dict[str, Any], rows: Sequence[Transition] = ()) -> bytes:
    """The content of a new store's file."""
    about = about | {"inputs": layout.inputs, "actions": layout.actions}
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA)
        with database:
            entries = [(key, json.dumps(value)) for key, value in about.items()]
            database.executemany("INSERT INTO about VALUES (?, ?)", entries)
            _insert(database, "converted", 0, rows)
        return database.serialize()


def count_stored(path: Path) -> int:
    """How many transitions the store holds: 0 if it was never begun."""
    if not (path.exists() and path.stat().st_size):
        return 0
    with Store(path) as store:
        return len(store)


class Store(Device):
    """An open replay store. Its errors are one line that names the file."""

    def __init__(self, path: Path, writable: bool = False) -> None:
        self.path, self._writable = path, writable
        if not path.stat().st_size:
            raise UserError(f"{path} is empty")
        # Only a connection that may write can roll back the journal that a kill left.
        mode = "rw" if writable or side_files(path)[0].exists() else "ro"
        with self._explained(), ExitStack() as on_failure:
            uri = f"{path.resolve().as_uri()}?mode={mode}"
            self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
            on_failure.callback(self._database.close)
            if self._one("PRAGMA application_id") != _APPLICATION_ID:
                raise UserError(f"{path} is an SQLite file, but not a replay store")
            if not 1 <= (version := self._one("PRAGMA user_version")) <= FORMAT_VERSION:
                raise UserError(f"{path} has store format {version}: upgrade khepera_devrl")
            rows = self._database.execute("SELECT key, json FROM about")
            self.about: dict[str, Any] = {key: json.loads(value) for key, value in rows}
            self.layout = Layout(tuple(self.about["inputs"]), tuple(self.about["actions"]))
            if writable:
                self._begin_writing()
                if version < FORMAT_VERSION:
                    self._upgrade()
            on_failure.pop_all()

    def _begin_writing(self) -> None:
        """While another process changes the journal's mode, SQLite fails without waiting."""
        deadline_s = time.monotonic() + _BUSY_S
        while True:
            try:
                self._database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
                return
            except sqlite3.OperationalError as error:
                if "BUSY" not in error.sqlite_errorname or time.monotonic() > deadline_s:
                    raise
                time.sleep(0.01)

    def _upgrade(self) -> None:
        """To format 2, in one transaction. Another writer may have done it meanwhile."""
        with self._database:
            self._database.execute("BEGIN IMMEDIATE")
            if self._one("PRAGMA user_version") == 1:
                for flag in _FLAGS:
                    column = f"{flag} INTEGER NOT NULL DEFAULT 0"
                    self._database.execute(f"ALTER TABLE transitions ADD COLUMN {column}")
                self._database.execute("PRAGMA user_version = 2")

    @classmethod
    def for_writing(cls, path: Path, layout: Layout, /, **about: Any) -> Store:
        """Opens a store that has this layout and was made as `about` says, or makes one."""
        if not (path.exists() and path.stat().st_size):
            content = store_bytes(layout, about)
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked_file(path):
                if not path.stat().st_size:
                    forget_side_files(path)
                    append_whole(path, content)
        with cls(path) as store:
            store.layout.require_inputs(layout.inputs, str(path), "the sensor")
            if store.layout != layout:
                raise UserError(f"{path} has other actions: {', '.join(store.layout.actions)}")
            store.provenance.require_same(Provenance.read(about, path), path)
        return cls(path, writable=True)

    @property
    def provenance(self) -> Provenance:
        return Provenance.read(self.about, self.path)

    def append(self, run_id: str, first: int, rows: Sequence[Transition]) -> None:
        """Commits rows numbered from `first`. Numbers that are stored already are skipped."""
        with self._explained(), self._database:
            _insert(self._database, run_id, first, rows)

    def rewards(self) -> Floats:
        with self._explained():
            rows = self._database.execute("SELECT reward FROM transitions ORDER BY id")
            return np.fromiter((reward for (reward,) in rows), np.float64)

    def last_sequence(self, run_id: str) -> int:
        """The highest number stored for this sender, or -1 if there is none."""
        query = "SELECT coalesce(max(sequence), -1) FROM transitions WHERE run_id = ?"
        return self._one(query, run_id)

    def __len__(self) -> int:
        return self._one("SELECT count(*) FROM transitions")

    def close(self) -> None:
        if self._writable:
            # Leaving WAL mode makes the store one file again. A reader may prevent that.
            with suppress(sqlite3.Error):
                self._database.executescript("PRAGMA busy_timeout=0; PRAGMA journal_mode=DELETE")
        self._database.close()

    def read(self, skip: int = 0) -> Recording:
        with self._explained():
            flags = ", ".join(_FLAGS) if self._one("PRAGMA user_version") > 1 else "0, 0"
            query = f"SELECT {_COLUMNS}, {flags} FROM transitions ORDER BY id LIMIT -1 OFFSET ?"
            rows = self._database.execute(query, (skip,)).fetchall()
            shape = (len(rows), len(self.layout.inputs))
            data = Transitions(
                np.frombuffer(b"".join(row[0] for row in rows), _LEVEL).reshape(shape),
                np.array([row[1] for row in rows], dtype=np.int64),
                np.array([row[2] for row in rows], dtype=np.float64),
                np.frombuffer(b"".join(row[3] for row in rows), _LEVEL).reshape(shape),
                np.ones(len(rows)),
                np.array([row[4] for row in rows], dtype=bool),
                np.array([row[5] for row in rows], dtype=bool),
            )
        data.require_valid(self.layout, str(self.path))
        return Recording(self.layout, data, self.about)

    def _one(self, query: str, *values: object) -> int:
        with self._explained():
            return int(self._database.execute(query, values).fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except sqlite3.OperationalError as error:
            hint = " (is the disk full, or the file at a size limit?)" * ("I/O" in str(error))
            raise UserError(f"{self.path} cannot be used: {error}{hint}") from None
        except (sqlite3.DatabaseError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{self.path} is cut off, damaged or no store: {error}") from None


def _insert(
    database: sqlite3.Connection, run_id: str, first: int, rows: Sequence[Transition]
) -> None:
    values = (
        (run_id, number, _pack(levels), action, reward, _pack(next_levels), ended, refused)
        for number, (levels, action, reward, next_levels, ended, refused) in enumerate(rows, first)
    )
    insert = f"INSERT OR IGNORE INTO transitions (run_id, sequence, {_COLUMNS}, ended, refused)"
    database.executemany(f"{insert} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)


def _pack(levels: np.ndarray) -> bytes:
    return levels.astype(_LEVEL).tobytes()

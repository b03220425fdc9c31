"""The replay store: an SQLite file that keeps every committed transition, whatever is killed."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from khepera_devrl.errors import UserError
from khepera_devrl.robot import Device
from khepera_devrl.storage.files import replacing
from khepera_devrl.transitions import Layout, Recording, Transition, Transitions

FORMAT_VERSION = 1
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
    UNIQUE (run_id, sequence)
);
"""
_COLUMNS = "levels, action, reward, next_levels"
_LEVEL = np.dtype("<f8")


class Store(Device):
    def __init__(self, path: Path, writable: bool = False) -> None:
        self.path, self._writable = path, writable
        if not path.stat().st_size:
            raise UserError(f"{path} is empty")
        with self._explained():
            uri = f"{path.resolve().as_uri()}?mode={'rw' if writable else 'ro'}"
            self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
            if self._one("PRAGMA application_id") != _APPLICATION_ID:
                raise UserError(f"{path} is an SQLite file, but not a replay store")
            if (version := self._one("PRAGMA user_version")) != FORMAT_VERSION:
                raise UserError(f"{path} has store format {version}: upgrade khepera_devrl")
            if writable:
                self._database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")
            rows = self._database.execute("SELECT key, json FROM about")
            self.about: dict[str, Any] = {key: json.loads(value) for key, value in rows}
            self.layout = Layout(tuple(self.about["inputs"]), tuple(self.about["actions"]))

    @classmethod
    def for_writing(cls, path: Path, layout: Layout, /, **about: Any) -> Store:
        """Open a store that has this layout, or make one. `about` describes the sensor."""
        if not path.exists():
            about |= {"inputs": layout.inputs, "actions": layout.actions}
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft, closing(sqlite3.connect(draft)) as database, database:
                database.executescript(_SCHEMA)
                rows = [(key, json.dumps(value)) for key, value in about.items()]
                database.executemany("INSERT INTO about VALUES (?, ?)", rows)
        store = cls(path, writable=True)
        if store.layout != layout:
            store.close()
            store.layout.require_inputs(layout.inputs, str(path), "the sensor")
            raise UserError(f"{path} has other actions: {', '.join(store.layout.actions)}")
        for key in ("sensor", "moves", "rewards"):
            if key in about and store.about.get(key, about[key]) != about[key]:
                store.close()
                raise UserError(
                    f"{path} was recorded with other {key} settings: give the same --config"
                )
        return store

    def append(self, run_id: str, first: int, rows: Sequence[Transition]) -> None:
        """Commit rows numbered from `first`. Numbers that are stored already are skipped."""
        values = (
            (run_id, number, _pack(row.levels), row.action, row.reward, _pack(row.next_levels))
            for number, row in enumerate(rows, first)
        )
        insert = f"INSERT OR IGNORE INTO transitions (run_id, sequence, {_COLUMNS})"
        with self._explained(), self._database:
            self._database.executemany(f"{insert} VALUES (?, ?, ?, ?, ?, ?)", values)

    def last_sequence(self, run_id: str) -> int:
        """-1 before the first."""
        query = "SELECT coalesce(max(sequence), -1) FROM transitions WHERE run_id = ?"
        return self._one(query, run_id)

    def __len__(self) -> int:
        return self._one("SELECT count(*) FROM transitions")

    def close(self) -> None:
        if self._writable:
            # Fold the log back in, so that the store is one file. A reader may prevent that.
            with suppress(sqlite3.Error):
                self._database.executescript("PRAGMA busy_timeout=0; PRAGMA journal_mode=DELETE")
        self._database.close()

    def read(self, skip: int = 0) -> Recording:
        with self._explained():
            query = f"SELECT {_COLUMNS} FROM transitions ORDER BY id LIMIT -1 OFFSET ?"
            rows = self._database.execute(query, (skip,)).fetchall()
            shape = (len(rows), len(self.layout.inputs))
            data = Transitions(
                np.frombuffer(b"".join(row[0] for row in rows), _LEVEL).reshape(shape),
                np.array([row[1] for row in rows], dtype=np.int64),
                np.array([row[2] for row in rows], dtype=np.float64),
                np.frombuffer(b"".join(row[3] for row in rows), _LEVEL).reshape(shape),
                np.ones(len(rows)),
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
            raise UserError(f"{self.path} cannot be used: {error}") from None
        except (sqlite3.DatabaseError, KeyError, TypeError, ValueError) as error:
            raise UserError(f"{self.path} is cut off, damaged or no store: {error}") from None


def _pack(levels: np.ndarray) -> bytes:
    return levels.astype(_LEVEL).tobytes()

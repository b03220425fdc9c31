"""The JSON records that carry transitions over ROS topics, and their delivery in order."""

from __future__ import annotations

import json
from collections import deque
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from khepera_devrl.errors import UserError
from khepera_devrl.transitions import Layout, Recording, Transition, Transitions

FORMAT_VERSION = 2
_FLAGS = ("ended", "refused")
BATCH = 500


class Record(NamedTuple):
    """Consecutive transitions of one run, numbered from `sequence`."""

    run_id: str
    sequence: int
    recording: Recording
    total: int | None = None
    """In a playback, how many there are in all."""

    def to_json(self) -> str:
        """In version 1 if that can hold it, for the programs that read only that."""
        layout, data = self.recording.layout, self.recording.transitions
        flags = {} if self.recording.fits_format_1 else {n: getattr(data, n) for n in _FLAGS}
        table = np.column_stack([data.levels, data.actions, data.rewards, data.next_levels])
        return json.dumps(
            {
                "version": FORMAT_VERSION if flags else 1,
                "run_id": self.run_id,
                "sequence": self.sequence,
                "total": self.total,
                "inputs": layout.inputs,
                "actions": layout.actions,
                "rows": table.tolist(),
                **{name: column.tolist() for name, column in flags.items()},
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Record:
        try:
            fields = json.loads(text)
            if fields["version"] not in (1, FORMAT_VERSION):
                raise ValueError(f"format {fields['version']} is not 1 or {FORMAT_VERSION}")
            layout = Layout(tuple(fields["inputs"]), tuple(fields["actions"]))
            width = 2 * len(layout.inputs) + 2
            table = np.array(fields["rows"], dtype=np.float64).reshape(len(fields["rows"]), width)
            data = Transitions.from_table(table)
            if fields["version"] > 1:
                ended, refused = (np.array(fields[n], bool).reshape(len(data)) for n in _FLAGS)
                data = replace(data, ended=ended, refused=refused)
            data.require_valid(layout, "its rows")
            recording = Recording(layout, data)
            return cls(str(fields["run_id"]), int(fields["sequence"]), recording, fields["total"])
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"a transition record is malformed: {error}") from None

    def after(self, last: int) -> Recording:
        """The transitions that directly follow number `last`: none if there is a gap."""
        skip = last + 1 - self.sequence
        rows = slice(skip, None) if skip >= 0 else slice(0)
        return replace(self.recording, transitions=self.recording.transitions[rows])


def acknowledgement(run_id: str, sequence: int) -> str:
    """The JSON message that confirms a run's transitions up to number `sequence`."""
    return json.dumps({"version": 1, "run_id": run_id, "sequence": sequence})


class Outbox:
    """A send queue that holds each transition until the receiver acknowledges it."""

    def __init__(self, run_id: str, layout: Layout, total: int | None = None) -> None:
        self.run_id, self._layout, self._total = run_id, layout, total
        self.first = 0
        self.sent = 0
        self.waiting: deque[Transition] = deque()

    def add(self, transition: Transition) -> Record:
        """Queues a transition, and returns the record that carries it."""
        self.waiting.append(transition)
        self.sent = self.first + len(self.waiting)
        return self._record(self.sent - 1, [transition])

    def oldest(self) -> Record:
        """A record of the oldest unacknowledged transitions, to send again."""
        rows = list(islice(self.waiting, BATCH))
        self.sent = self.first + len(rows)
        return self._record(self.first, rows)

    def acknowledge(self, text: str) -> bool:
        """Drops the transitions that `text` confirms. Returns whether there were any."""
        try:
            fields = json.loads(text)
            count = int(fields["sequence"]) + 1 - self.first
            if fields["run_id"] != self.run_id or not 0 < count <= len(self.waiting):
                return False
        except (KeyError, TypeError, ValueError):
            return False
        for _ in range(count):
            self.waiting.popleft()
        self.first += count
        return True

    def _record(self, sequence: int, rows: list[Transition]) -> Record:
        recording = Recording(self._layout, Transitions.of(rows, len(self._layout.inputs)))
        return Record(self.run_id, sequence, recording, self._total)

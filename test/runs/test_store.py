import sqlite3
from contextlib import closing
from threading import Timer

import numpy as np
import pytest

from khepera_devrl.development.recordings.formats import write_recording
from khepera_devrl.development.recordings.records import Outbox, Record, acknowledgement
from khepera_devrl.errors import UserError
from khepera_devrl.runs.store import Store
from khepera_devrl.settings import Settings
from khepera_devrl.transitions import Layout
from support.learning import assert_same, random_recording

RECORDING = random_recording(Settings(), 700)


@pytest.fixture
def path(tmp_path):
    write_recording(tmp_path / "a #1?.db", RECORDING)
    return tmp_path / "a #1?.db"


def test_a_closed_store_is_one_file_that_reads_back_exactly(path):
    with Store(path) as store:
        assert_same(store.read(), RECORDING)
    assert list(path.parent.iterdir()) == [path]


def test_repeats_are_dropped(tmp_path):
    rows = RECORDING.transitions.rows()
    with Store.for_writing(tmp_path / "s.db", RECORDING.layout) as store:
        store.append("a", 0, rows[:5])
        store.append("a", 3, rows[3:8])
        assert_same(store.read(), RECORDING.first(8))
        assert (store.last_sequence("a"), store.last_sequence("b")) == (7, -1)


def test_a_store_refuses_another_layout(path):
    with pytest.raises(UserError, match="stripe counts"):
        Store.for_writing(path, Layout(("b1",), RECORDING.layout.actions))


@pytest.mark.parametrize(
    ("size", "cause"), [(0, "empty"), (50, "cut off|not a replay"), (30_000, "cut off")]
)
def test_a_cut_off_store_is_named(path, size, cause):
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(UserError, match=cause):
        Store(path).read()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 3", "format 3"),
        ("UPDATE transitions SET action = 9 WHERE id = 4", "row 4: unknown action"),
    ],
)
def test_a_store_from_elsewhere_is_checked(path, change, cause):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(change)
    with pytest.raises(UserError, match=cause):
        Store(path).read()


def test_a_sample_has_no_repeats():
    sample = RECORDING.sample(300, np.random.default_rng(0)).transitions
    assert len(np.unique(np.hstack([sample.levels, sample.next_levels]), axis=0)) >= 295


def test_records_arrive_whole_and_in_order_over_a_link_that_loses_half():
    rng, rows = np.random.default_rng(0), RECORDING.transitions.rows()
    outbox, received = Outbox("run", RECORDING.layout), []
    while rows or outbox.waiting:
        record = outbox.add(rows.pop(0)) if rows and rng.random() < 0.9 else outbox.oldest()
        if rng.random() < 0.5:
            received += (
                Record.from_json(record.to_json()).after(len(received) - 1).transitions.rows()
            )
            if rng.random() < 0.5:
                outbox.acknowledge(acknowledgement("run", len(received) - 1))
    np.testing.assert_array_equal([row.levels for row in received], RECORDING.transitions.levels)


def test_opening_for_writing_waits_for_another_writer(tmp_path):
    Store.for_writing(path := tmp_path / "s.db", Settings().layout).close()
    with closing(sqlite3.connect(path, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (release := Timer(0.2, other.rollback)).start()
        with Store(path, writable=True) as store:
            assert len(store) == 0
        release.join()

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from khepera_devrl.development.datasets import read_recording
from khepera_devrl.development.recordings.csv_file import read_csv
from khepera_devrl.development.recordings.formats import write_recording
from khepera_devrl.development.recordings.records import Record
from khepera_devrl.errors import UserError
from khepera_devrl.settings import Settings
from support.gallery import gallery
from support.learning import assert_same, random_recording

LAYOUT = Settings().layout
HEADER = "b1,b2,action,reward,next_b1,next_b2"
CLEAN = f"{HEADER}\n0.5,0,left,0,0.25,1\n0.25,1,slow_right,1,0.125,0.75\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "data.csv"

    def read_text(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_csv(path, LAYOUT)

    return read_text


def test_the_clean_file(read):
    recording = read(CLEAN)
    assert recording.layout.actions == ("left", "slow_right")
    np.testing.assert_array_equal(recording.transitions.next_levels, [[0.25, 1], [0.125, 0.75]])
    np.testing.assert_array_equal(recording.transitions.rewards, [0, 1])


def test_writing_then_reading_is_exact(tmp_path):
    recording = random_recording(Settings(), 200)
    write_recording(tmp_path / "out.csv", recording)
    assert_same(read_csv(tmp_path / "out.csv", LAYOUT), recording)


@given(
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    order=st.permutations(range(8)),
    case=st.sampled_from([str, str.upper, str.title]),
    cell=st.sampled_from(["{}", " {} ", '"{}"']),
    title=st.sampled_from(["", "\ufeff", "\ufeffRobot 3, action log{0}{0}", "sep=;{0}"]),
    commas=st.booleans(),
)
def test_a_file_as_spreadsheets_save_it_reads_like_the_clean_one(
    read, delimiter, ending, order, case, cell, title, commas
):
    extras = [["note", "x1"], ["é", "7"], ["", ""]]
    rows = [line.split(",") + extra for line, extra in zip(CLEAN.split(), extras, strict=True)]
    mark = "," if commas and (delimiter != "," or '"' in cell) else "."
    lines = [
        delimiter.join(cell.format(case(row[i]).replace(".", mark)) for i in order) for row in rows
    ]
    lines[2:2] = ["", delimiter * 7]
    assert_same(read(title.format(ending) + ending.join(lines)), read(CLEAN))


@given(st.binary(max_size=60), st.integers(0, len(CLEAN)))
def test_damage_anywhere_gives_valid_data_or_a_message(read, junk, place):
    try:
        recording = read(CLEAN[:place].encode() + junk + CLEAN[place:].encode())
    except UserError as error:
        assert "data.csv" in str(error)
    else:
        recording.transitions.require_valid(recording.layout, "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no transitions"),
        ("0.5,0,left,0,0.25,1", "no header"),
        (CLEAN.replace(",next_b2", ""), "column next_b2 is missing"),
        (CLEAN.replace("reward", "reward,Reward"), "column reward stands twice"),
        (CLEAN.replace("0.5", "1.5"), "row 2: b1 is '1.5', not a level from 0 to 1"),
        (CLEAN.replace("0.75", "nan"), "row 3: next_b2 is 'nan'"),
        (CLEAN.replace("left,0", "left,inf"), "row 2: reward is 'inf'"),
        (CLEAN.replace("left,0", 'left,"1,000"'), "row 2: reward is '1,000'"),
        (CLEAN.replace("left", ""), "row 2: action is missing"),
        (CLEAN[:-6], "row 3: next_b2 is missing"),
        (CLEAN.replace("0.5", "0,5"), "row 2: it has 7 cells"),
        (CLEAN.replace("left", "lefft"), "row 2: unknown action 'lefft'"),
        ("0,0,left,0,0,0\n" + CLEAN, "row 1: a transition is above the header in row 2"),
        (CLEAN.replace("left", "=1+1"), "row 2: unknown action"),
    ],
)
def test_a_mistake_is_named_with_its_row(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


def test_a_files_own_actions_are_taken_when_they_are_common(read):
    assert "spin" in read(CLEAN + "0,0,Spin,0,0,0\n" * 20).layout.actions


def test_a_stray_quote_is_named_with_its_row():
    with pytest.raises(UserError, match="row 21: a quote"):
        read_csv(Path(__file__).parents[1] / "cases" / "stray_quote.csv", LAYOUT)


def with_notes(notes, column, delimiter):
    rows = [HEADER.split(","), *(["0.5", "0", "left", "0", "0.25", "1"] for _ in notes)]
    cells = zip(rows, ["note", *notes], strict=True)
    return "".join(delimiter.join([*r[:column], n, *r[column:]]) + "\n" for r, n in cells)


@given(
    st.lists(st.sampled_from(["", "ok", '"open', 'closed"', '"a\nb, 2"', '5" off']), min_size=1),
    st.integers(0, 6),
    st.sampled_from(",;\t"),
)
def test_quotes_in_notes_give_every_row_or_a_message(read, notes, column, delimiter):
    try:
        assert len(read(with_notes(notes, column, delimiter)).transitions) == len(notes)
    except UserError:
        assert '"open' in notes


def test_a_stray_quote_in_a_long_file_is_named_too(read):
    with pytest.raises(UserError, match="row 2: a quote"):
        read(with_notes(['"open'] + [""] * 10_000, 6, ","))


def test_endings_and_named_inputs_survive_csv_a_store_and_a_record(tmp_path):
    settings = gallery("dock")
    recording = random_recording(settings, 300)
    assert recording.transitions.ended.any() and recording.transitions.refused.any()
    for name in ("out.csv", "out.db"):
        write_recording(tmp_path / name, recording)
        for known in (settings, Settings()):
            assert_same(read_recording(tmp_path / name, known), recording)
    assert_same(Record.from_json(Record("run", 0, recording).to_json()).recording, recording)


@pytest.mark.parametrize(
    "text",
    [
        "speed,tilt_1,action,reward,next_speed,next_tilt_1,ended\n-3,5,left,1,2500.5,0,1\n",
        "Speed;tilt1;note;Action;Reward;Next Speed;next_tilt1;Done\r\n-3;5;x;left;1;2500,5;0;TRUE",
    ],
)
def test_a_file_of_named_inputs_takes_any_numbers(read, text):
    recording = read(text)
    assert recording.layout.inputs == ("speed", "tilt_1")
    (row,) = recording.transitions.rows()
    assert (*row.levels, *row.next_levels, row.ended) == (-3, 5, 2500.5, 0, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x_1,action,reward,next_x_1,ended\n3,left,1,2,maybe\n", "row 2: ended is 'maybe'"),
        ("x_1,action,reward,next_x_1,ended\ninf,left,1,2,0\n", "row 2: x_1 is 'inf'"),
        ("action,reward,next_speed,ended\nleft,1,2,0\n", "column speed is missing"),
        ("=a(),action,reward,next_=a(),ended\n3,left,1,2,0\n", "cannot name an input"),
    ],
)
def test_a_mistake_among_named_inputs_is_named(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


def test_stripes_with_no_ended_column_still_ignore_a_users_own_pairs(read):
    recording = read("t,next_t,b1,action,reward,next_b1\n5,6,0.5,left,0,0.25\n")
    assert recording.layout.inputs == ("b1",)

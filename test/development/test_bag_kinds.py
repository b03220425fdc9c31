"""One made-up drive must read the same, however it was recorded and stored."""

import hashlib
import math
import shutil
import sqlite3
from contextlib import closing, suppress

import cv2
import mcap.writer
import numpy as np
import pytest

from khepera_devrl.development.datasets import read_recording
from khepera_devrl.development.recordings.records import Record
from khepera_devrl.errors import UserError
from khepera_devrl.settings import load_settings
from khepera_devrl.transitions import Recording
from support import bags
from support.bags import START_S, drive, header, image, its_file, new, without_metadata, write
from support.learning import assert_same


def read(path, **changes):
    return read_recording(path, load_settings([], {"camera.delay_s": 0} | changes))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return read(write(tmp_path_factory.mktemp("plain") / "bag", drive()))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a bag #1"


def turns(recording):
    return [row for row in rows(recording) if row[1]]


def rows(recording):
    return [
        (*[tuple(a.round(2))], action, tuple(b.round(2)))
        for a, action, _, b, *_ in recording.transitions.rows()
    ]


def png(time_s, rgb):
    data = cv2.imencode(".png", rgb[..., ::-1])[1].ravel()
    return new("sensor/CompressedImage", header(time_s), "png", data)


def encoded(time_s, encoding, depth):
    data = np.zeros(8 * 8 * depth, np.uint8)
    return new("sensor/Image", header(time_s), 8, 8, encoding, 0, 8 * depth, data)


def camera(stamp=lambda time_s, tick: time_s):
    return lambda time_s, rgb, tick: [("/image_raw", image(stamp(time_s, tick), rgb))]


def early(by_s):
    return camera(lambda time_s, tick: time_s - by_s)


def with_cameras(cameras):
    return lambda path: write(path, drive(cameras))


def changed(topic, change):
    """The drive, with a list of (time, topic, message) in place of each on one topic."""
    each = (change(*heard) if heard[1] == topic else [heard] for heard in drive())
    return sorted((heard for some in each for heard in some), key=lambda heard: heard[0])


def restamped(topic, stamp):
    def change(time_s, topic, message):
        message.header = header(stamp(time_s))
        return [(time_s, topic, message)]

    return changed(topic, change)


def split(path, plugin="MCAP", compression=None):
    """Twelve files, so that the tenth sorts before the second by name."""
    messages = list(drive())
    path.mkdir()
    for number in range(12):
        some = messages[number * 107 : (number + 1) * 107]
        part = write(path.parent / f"part_{number}", some, plugin, compression)
        shutil.move(its_file(part), path)
    return path


def with_a_log(path):
    """As a killed recorder leaves sqlite3: most messages are only in the write-ahead log."""
    file = its_file(write(path.parent / "live", drive(), "SQLITE3"))
    path.mkdir()
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        late = db.execute("SELECT * FROM messages WHERE id > 100").fetchall()
        db.executescript("DELETE FROM messages WHERE id > 100; PRAGMA journal_mode = WAL; BEGIN")
        db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        db.execute("COMMIT")
        for part in file.parent.glob("*.db3*"):
            shutil.copy(part, path)
    return path


def by_mcap(path, **options):
    """Written by the MCAP library, beside a topic in JSON and one with a broken schema."""
    with path.with_suffix(".mcap").open("wb") as file:
        writer, channels = mcap.writer.Writer(file, **options), {}
        writer.start("ros2")
        for encoding, schema in (("json", 0), ("cdr", writer.register_schema("a/b", "x", b"\xff"))):
            writer.add_message(
                writer.register_channel(f"/{encoding}", encoding, schema), 0, b"?", 0
            )
        for time_s, topic, message in drive():
            if topic not in channels:
                schema = writer.register_schema(message.__msgtype__, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            data = bytes(bags.STORE.serialize_cdr(message, message.__msgtype__))
            writer.add_message(channels[topic], int(time_s * 1e9), data, 0)
        writer.finish()
    return path.with_suffix(".mcap")


def with_broken_metadata(path):
    (write(path, drive()) / "metadata.yaml").write_text("rosbag2_bagfile_information: [")
    return path / "metadata.yaml"


WHOLE = {
    **{name: make for name, make in bags.CASES.items() if name != "one_bad_jpeg"},
    "split": split,
    "split_and_compressed": lambda path: split(path, "SQLITE3", "FILE"),
    "compressed_messages": lambda path: without_metadata(write(path, drive(), "MCAP", "MESSAGE")),
    "with_a_log": with_a_log,
    "foreign_topics": by_mcap,
    "broken_metadata": with_broken_metadata,
    "depth_and_grey_cameras": with_cameras(
        lambda time_s, rgb, tick: [
            ("/depth/image_raw", encoded(time_s, "16UC1", 2)),
            ("/infra/image_raw", encoded(time_s, "mono8", 1)),
            ("/rgb/image_color", image(time_s, rgb)),
        ]
    ),
    "another_cameras_lens": with_cameras(
        lambda time_s, rgb, tick: [
            ("/image_raw", image(time_s, rgb)),
            ("/rear/image_raw", image(time_s, rgb[:, ::-1])),
            ("/rear/camera_info", bags.camera_info(time_s, 120)),
        ]
    ),
    "unreadable_raw": with_cameras(
        lambda time_s, rgb, tick: [
            ("/image_raw", encoded(time_s, "mjpeg", 1)),
            ("/image_raw/compressed", png(time_s, rgb)),
        ]
    ),
    "raw_mostly_lost": with_cameras(
        lambda time_s, rgb, tick: [
            *[("/image_raw", image(time_s, rgb))] * (tick % 25 == 0),
            ("/image_raw/compressed", png(time_s, rgb)),
        ]
    ),
    "every_message_twice": lambda path: write(path, [h for heard in drive() for h in [heard] * 2]),
    "images_stamped_zero": with_cameras(camera(lambda time_s, tick: 0)),
    "some_images_stamped_zero": with_cameras(camera(lambda time_s, tick: time_s * bool(tick % 3))),
    "images_stamped_in_seconds": with_cameras(camera(lambda time_s, tick: int(time_s))),
    "images_on_another_clock": with_cameras(early(START_S - 500)),
    "images_stamped_ahead": with_cameras(early(-0.6)),
    "odometry_stamped_zero": lambda path: write(path, restamped("/odom", lambda time_s: 0)),
    **{f"images_{by_s}_s_early": with_cameras(early(by_s)) for by_s in (0.07, 0.3, 0.65, 0.999)},
    "camera_restarted": with_cameras(camera(lambda time_s, tick: time_s - (0.3, 0.9)[tick > 250])),
    "commands_only_on_change": lambda path: write(
        path,
        changed(
            "/cmd_vel",
            lambda *heard: [heard] * (round((heard[0] - START_S) * 25) in KEY_PRESSES),
        ),
    ),
}
KEY_PRESSES = {40 * turn + tick for turn in range(12) for tick in (30, 40)}


def contents(folder):
    files = filter(lambda file: file.is_file(), folder.rglob("*"))
    return {file: hashlib.sha256(file.read_bytes()).digest() for file in files}


def test_the_plain_drive_is_read_whole_and_says_what_it_was_read_with(plain):
    assert (len(plain.transitions), len(turns(plain)), plain.warnings) == (64, 12, ())
    np.testing.assert_allclose(plain.transitions.levels.mean(0), [0.188, 0.453, 0.297], atol=1e-3)
    assert sorted(plain.about) == ["moves", "rewards", "scored_steps", "sensor"]
    assert plain.about["moves"]["left"]["turn_deg"] == 30


@pytest.mark.parametrize("kind", WHOLE)
def test_a_bag_reads_like_the_plain_one_and_is_left_as_it_was(plain, tmp_path, kind):
    bag = WHOLE[kind](tmp_path / kind)
    before, recording = contents(tmp_path), read(bag)
    assert rows(recording) == rows(plain)
    assert ["never closed" in line for line in recording.warnings] == [True] * (kind == "unclosed")
    assert contents(tmp_path) == before


def test_a_bad_picture_is_counted(plain, path):
    recording = read(write(path, drive(bags.one_bad_jpeg)))
    np.testing.assert_allclose(recording.transitions.levels, plain.transitions.levels, atol=0.03)
    (warning,) = recording.warnings
    assert warning.startswith("1 of 255 images on /image_raw/compressed were left out: a compr")


CUT = {
    "sqlite3": lambda path: its_file(write(path.with_name("bag"), drive(), "SQLITE3")),
    "zstd file": lambda path: its_file(write(path.with_name("bag"), drive(), "MCAP", "FILE")),
    "no chunks": lambda path: by_mcap(path, use_chunking=False),
    **{
        f"one chunk, {way.name}": lambda path, way=way: by_mcap(
            path, compression=way, chunk_size=2**24, index_types=mcap.writer.IndexType.NONE
        )
        for way in mcap.writer.CompressionType
    },
}


@pytest.mark.parametrize("kind", CUT)
def test_a_cut_off_bag_gives_all_up_to_the_cut(plain, path, kind):
    file = CUT[kind](path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    recording = read(file)
    assert len(recording.transitions) >= 20
    assert rows(recording) == rows(plain)[: len(recording.transitions)]
    assert "cut off" in recording.warnings[0]


def test_a_damaged_chunk_or_a_missing_file_loses_only_its_own_part(plain, path):
    file = by_mcap(path, chunk_size=50_000, index_types=mcap.writer.IndexType.NONE)
    data = bytearray(file.read_bytes())
    data[data.index(b"zstd", len(data) // 2) + 100] ^= 0xFF
    file.write_bytes(data)
    recording = read(file)
    assert set(turns(recording)) <= set(turns(plain))
    assert len(turns(recording)) >= 10
    assert "has damaged chunks, which were left out: 1" in recording.warnings[0]

    metadata = write(path, drive()) / "metadata.yaml"
    metadata.write_text("rosbag2_bagfile_information: {relative_file_paths: [a.mcap, b.mcap]}")
    assert read(path).warnings == ("files are missing: metadata.yaml names 2, of which 1 are here",)


@pytest.mark.parametrize("plugin", ["MCAP", "SQLITE3"])
def test_any_damage_gives_a_recording_or_one_error(tmp_path, plugin):
    file = its_file(write(tmp_path / "bag", list(drive())[:130], plugin))
    whole, rng = np.fromfile(file, np.uint8), np.random.default_rng(0)
    for _ in range(20):
        data = whole[: rng.choice([len(whole), rng.integers(1, len(whole))])].copy()
        data[rng.integers(len(data), size=30)] = rng.integers(256, size=30)
        data.tofile(file)
        with suppress(UserError):
            read(file)


@pytest.mark.parametrize("late_s", [0.2, 0.6])
def test_pictures_that_were_slow_on_the_way_keep_their_stamps(plain, path, late_s):
    late = changed("/image_raw", lambda time_s, *rest: [(time_s + late_s, *rest)])
    recording = read(write(path, late))
    assert turns(recording) == turns(plain)
    assert set(rows(recording)) <= set(rows(plain))


def test_a_stated_delay_counts_for_any_camera(plain, path):
    def stamped_on_arrival(time_s, topic, message):
        message.header = header(time_s + 0.4)
        return [(time_s + 0.4, topic, message)]

    recording = read(
        write(path, changed("/image_raw", stamped_on_arrival)), **{"camera.delay_s": 0.4}
    )
    assert turns(recording) == turns(plain)


def test_a_simulation_that_starts_again_is_read_both_times(plain, path):
    messages = []
    for round_s in (0, 30):
        for time_s, topic, message in drive():
            if topic != "/cmd_vel":
                message.header = header(time_s - START_S)
            messages.append((time_s + round_s, topic, message))
    assert turns(read(write(path, messages))) == turns(plain) * 2


def teleoperated(moves):
    """Turns of (degrees, seconds at rest before it), at 25 samples a second."""
    rates = [[0.0] * round(25 * rest_s) + [math.radians(deg) / 0.4] * 10 for deg, rest_s in moves]
    yaw, odometry = 0.0, next(drive())[2]
    for tick, rate in enumerate([*sum(rates, []), *[0.0] * 25]):  # noqa: RUF017
        time_s, odometry.header = START_S + tick / 25, header(START_S + tick / 25)
        heading = odometry.pose.pose.orientation
        heading.z, heading.w = math.sin(yaw / 2), math.cos(yaw / 2)
        yield time_s, "/odom", odometry
        yield time_s, "/image_raw", image(time_s, bags.picture(yaw))
        yield time_s + 0.001, "/cmd_vel", bags.twist(rate)
        yaw += rate / 25


def test_free_teleoperation_says_which_moves_were_left_out(path):
    moves = [(30, 1), (47, 1), (-77, 1), (30, 1), (-30, 0.4), (-30, 1), (20, 1)]
    recording = read(write(path, teleoperated(moves)), **{"control.settle_s": 0.5})
    assert len(turns(recording)) == 2
    assert recording.warnings == (
        "5 of 7 moves were left out: 3 matching no action of the settings; "
        "2 with no picture 0.5 s or more into the rest before or after",
    )


def test_a_bag_with_nothing_usable_says_why(cli, path):
    bag = write(path, teleoperated([(30, 0.5), (-30, 0.5)]))
    assert "2 of 2 moves were left out: 2 with no picture 1.1 s" in cli.refusal("data", "info", bag)


@pytest.mark.parametrize(("topic", "name"), [("/odom", "odometry"), ("/image_raw", "images")])
def test_a_turn_in_a_gap_is_left_out_and_counted(plain, path, topic, name):
    recording = read(write(path, changed(topic, lambda *h: [h] * (not 2.7 < h[0] - START_S < 3.4))))
    assert turns(recording) == turns(plain)[:1] + turns(plain)[2:]
    (warning,) = recording.warnings
    assert warning.startswith("1 of 12 moves were left out: 1 in a gap")
    assert warning.endswith(name)


def test_a_frozen_picture_gives_no_transition(plain, path):
    def freezes(time_s, rgb, tick):
        return [("/image_raw", image(time_s, bags.picture(0) if tick < 65 else rgb))]

    recording = read(write(path, drive(freezes)))
    assert set(rows(recording)) <= set(rows(plain))
    assert "1 while the picture was frozen" in recording.warnings[0]


def test_one_of_two_colour_cameras_must_be_named_and_brings_its_own_lens(plain, cli, path):
    def two(time_s, rgb, tick):
        lenses = {"front": 60, "rear": 120}
        return [
            *((f"/{side}/image_raw", image(time_s, rgb)) for side in lenses),
            *((f"/{side}/camera_info", bags.camera_info(time_s, lenses[side])) for side in lenses),
        ]

    write(path, drive(two))
    assert "/rear/image_raw): name one with --set robot.image" in cli.refusal("data", "info", path)
    assert rows(read(path, **{"robot.image_topic": "/front/image_raw"})) == rows(plain)
    assert rows(read(path, **{"robot.image_topic": "rear/image_raw"})) != rows(plain)


def test_grey_images_and_ros_1_bags_are_refused(cli, path):
    write(path, drive(lambda time_s, rgb, tick: [("/image_raw", encoded(time_s, "mono8", 1))]))
    assert "/image_raw: the images are grey" in cli.refusal("data", "info", path)
    (path / "old.bag").write_bytes(b"#ROSBAG V2.0\n")
    assert "is a ROS 1 bag" in cli.refusal("data", "info", path / "old.bag")


def test_a_transitions_topic_takes_late_records_and_counts_the_missing(plain, path):
    def text(number):
        one = Recording(plain.layout, plain.transitions[number : number + 1])
        return Record("run", number, one).to_json()

    texts = [*map(text, (0, 2, 3, 1, 2, 6)), "{"]
    recording = read(
        write(
            path, [(START_S + n, "/transitions", new("std/String", t)) for n, t in enumerate(texts)]
        )
    )
    assert_same(recording, Recording(plain.layout, plain.transitions[np.array([0, 1, 2, 3, 6])]))
    assert recording.warnings[0].startswith("1 of 7 messages on /transitions were left out")
    assert recording.warnings[1] == "transitions of the run are missing from /transitions: 2"

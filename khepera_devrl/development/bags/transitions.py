"""Transitions from a bag: read again from its images, or else taken from its transitions topic."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from khepera_devrl.bags.bag import COMMANDS, ODOMETRY, TEXTS, Bag, open_bag
from khepera_devrl.bags.streams import Received, read_odometry, read_pictures
from khepera_devrl.bags.topics import choose, image_topics, lens_beside
from khepera_devrl.development.bags.retrace import retrace
from khepera_devrl.development.bags.streams import read_commands, stretches
from khepera_devrl.development.recordings.records import Record
from khepera_devrl.errors import UserError
from khepera_devrl.runs.provenance import Provenance
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.transitions import Recording, Transition, Transitions
from khepera_devrl.vision.stripes import StripeSensor

# A camera's other topic is read too when the first has less than this share of its pictures.
_NEARLY_ALL = 0.95


def read_bag(path: Path, settings: Settings) -> Recording:
    """The bag's transitions. The recording's `warnings` say what was left out, and why."""
    with open_bag(path) as bag:
        recording = _read(bag, settings)
    return replace(recording, warnings=(*dict.fromkeys(bag.damage), *recording.warnings))


def _read(bag: Bag, settings: Settings) -> Recording:
    robot = settings.robot
    records = [topic for topic in bag.topics(TEXTS) if topic.split("/")[-1] == "transitions"]
    faults: list[str] = []
    if not (lack := _beyond_images(settings)):
        images, faults = image_topics(bag, robot.image_topic)
        camera = images[0] if images else ""
        odometry = choose(bag, bag.topics(ODOMETRY), robot.odom_topic, "robot.odom_topic", camera)
        cmd_vel = choose(
            bag, bag.topics(COMMANDS), robot.cmd_vel_topic, "robot.cmd_vel_topic", camera
        )
        if images and odometry and cmd_vel:
            return _from_images(bag, settings, images, odometry, cmd_vel)
        faults = [] if images else faults
        found = {
            "readable colour images" if faults else "images": images,
            "odometry": odometry,
            "cmd_vel": cmd_vel,
        }
        lack = " and ".join(f"no {name}" for name, topic in found.items() if not topic)
    if not records:
        raise refusal(bag, f"has {lack}, and no transitions topic either", faults)
    if len(records) > 1:
        raise refusal(bag, f"has {lack}, and several transitions topics ({', '.join(records)})")
    recording = _from_records(bag, records[0])
    unread = (f"the images were not read again: {fault}" for fault in faults)
    return replace(recording, warnings=(*unread, *recording.warnings))


def _beyond_images(settings: Settings) -> str | None:
    """What a bag's images and moves cannot tell of a run with these settings."""
    if settings.sensor.picture_levels < len(settings.sensor.inputs):
        return "no range levels in its images"
    if settings.control.smooth or any(
        a.turn_deg and a.forward_m for a in settings.actions.values()
    ):
        return "no way to tell arcs or smooth actions apart (teach --bag cuts free driving)"
    for task in settings.tasks:
        is_refusable = any(condition.refused is not None for condition in task.conditions())
        if task.episode.can_end or task.is_rewarded_from_outside or is_refusable:
            return f"no resets, refusals or outside rewards of {task.name} in its images"
    return None


def refusal(bag: Bag, cause: str, reasons: Iterable[str] = ()) -> UserError:
    return UserError("; ".join([f"{bag.path} {cause}", *dict.fromkeys(bag.damage), *reasons]))


def _from_images(
    bag: Bag, settings: Settings, images: list[str], odometry: str, cmd_vel: str
) -> Recording:
    pictures, warnings = camera_pictures(bag, settings, images)
    poses, not_finite = read_odometry(bag, odometry)
    commands = read_commands(bag, cmd_vel)
    is_our_camera = settings.robot.stamps_exposures
    rewards = [Reward(task, settings) for task in settings.tasks]
    rows: list[Transition] = []
    left_out, moves, gaps, repeats = Counter[str](), 0, 0, 0
    for stretch in stretches(pictures, poses, commands, is_our_camera):
        retraced, levels = (
            retrace(stretch.streams, settings, stretch.simulated_time),
            stretch.levels,
        )
        for frame, action, after in retraced.steps:
            reward = float(rewards[settings.task_at(len(rows))](levels[after], action))
            rows.append(Transition(levels[frame], action, reward, levels[after]))
        left_out += retraced.left_out
        moves, gaps, repeats = (
            moves + retraced.moves,
            gaps + retraced.gaps,
            repeats + stretch.repeats,
        )
    if left_out:
        causes = "; ".join(f"{count} {cause}" for cause, count in left_out.most_common())
        warnings.append(f"{left_out.total()} of {moves} moves were left out: {causes}")
    warnings += _counted(
        {
            "poses that are not numbers were left out": not_finite,
            "images that repeat an earlier stamp were left out": repeats,
            "steps at rest were left out for gaps in the images or the odometry": gaps,
        }
    )
    if not rows:
        raise refusal(bag, "shows none of the settings' actions: give its run's --config", warnings)
    return recording_of(rows, settings, warnings)


def recording_of(rows: list[Transition], settings: Settings, warnings: list[str]) -> Recording:
    data = Transitions.of(rows, len(settings.layout.inputs))
    # A bag does not say which robot made it.
    about = Provenance.of(settings).model_copy(update={"robot": None, "arena": None}).about()
    return Recording(settings.layout, data, about, tuple(warnings))


def camera_pictures(
    bag: Bag, settings: Settings, topics: list[str]
) -> tuple[list[Received], list[str]]:
    """The pictures of whichever of a camera's topics has the most, and a warning on the rest."""
    sensor = StripeSensor(settings.sensor)
    sensor.lens = lens_beside(bag, topics[0]) or sensor.lens
    best: list[Received] = []
    warnings: list[str] = []
    for topic in topics:
        if len(best) < _NEARLY_ALL * bag.counts[topic]:
            pictures, faults = read_pictures(bag, topic, sensor.levels)
            if len(pictures) > len(best):
                share = f"{faults.total()} of {bag.counts[topic]} images on {topic}"
                best = pictures
                warnings = [f"{share} were left out: {why}" for why, _ in faults.most_common(1)]
    return best, warnings


def _from_records(bag: Bag, topic: str) -> Recording:
    """The transitions on a `transitions` topic, in order and without those that were resent."""
    runs: dict[str, list[Record]] = defaultdict(list)
    faults: Counter[str] = Counter()
    for _, message in bag.messages(topic):
        try:
            record = Record.from_json(message.data)
        except UserError as error:
            faults[str(error)] += 1
        else:
            runs[record.run_id].append(record)
    parts: dict[str, Recording] = {}
    missing = 0
    for run_id, records in runs.items():
        last = -1
        for record in sorted(records, key=lambda record: record.sequence):
            missing += max(0, record.sequence - 1 - last)
            last = max(last, record.sequence - 1)
            new = record.after(last)
            if len(new.transitions):
                parts[f"{bag.path}, run {run_id}, transition {last + 1}"] = new
                last += len(new.transitions)
        if isinstance(total := records[-1].total, int):
            missing += max(0, total - 1 - last)
    share = f"{faults.total()} of {bag.counts[topic]} messages on {topic}"
    warnings = [f"{share} were left out: {why}" for why, _ in faults.most_common(1)]
    warnings += _counted({f"transitions of the run are missing from {topic}": missing})
    if not parts:
        raise refusal(bag, f"has no transitions on {topic}", warnings)
    return replace(Recording.join(parts), warnings=tuple(warnings))


def _counted(counts: dict[str, int]) -> list[str]:
    return [f"{what}: {count}" for what, count in counts.items() if count]

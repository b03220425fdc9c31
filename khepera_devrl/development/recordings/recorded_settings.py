"""How recordings were made: whether they may be mixed, and the settings that describe them."""

from dataclasses import replace
from typing import Any

import numpy as np

from khepera_devrl.errors import UserError
from khepera_devrl.runs.provenance import Provenance
from khepera_devrl.settings import Settings
from khepera_devrl.settings.reward import Reward
from khepera_devrl.settings.task import Action, RewardPart, Task
from khepera_devrl.transitions import Recording

_SAME_TASK_CORRELATION = 0.5


def join_alike(named: dict[str, Recording], settings: Settings, relabel: bool) -> Recording:
    """Joins recordings, unless an action, level or reward means different things in them."""
    joined = Recording.join(named)
    seen: dict[str, tuple[str, str]] = {}

    def require_same(what: str, value: str, name: str, advice: str = "") -> None:
        first, first_name = seen.setdefault(what, (value, name))
        if value != first:
            raise UserError(
                f"{first_name} and {name} cannot be mixed: {what} is {first} in one and {value} "
                f"in the other{advice}"
            )

    about: dict[str, Any] = {}
    moves: dict[str, Action] = {}
    for name, recording in named.items():
        own = Provenance.read(recording.about, name)
        for action in recording.without_untried_actions().layout.actions:
            if move := (own.moves or settings.actions).get(action):
                require_same(f"the move of {action!r}", _in_words(move), name)
                moves.setdefault(action, move)
        if own.sensor:
            view = f"{own.sensor.fov_deg:.0f}° of {', '.join(own.sensor.colours)}"
            require_same("the sensor's view", view, name, ": start from one with --from")
        if not relabel and (reward := _recorded_reward(recording, own, name)):
            require_same("the reward", _reward_in_words(reward), name, ": add --relabel")
            own = own.of_task((own.rewards or ()).index(reward))
        about = own.about() | about
    if "moves" in about:
        about["moves"] |= {action: move.model_dump() for action, move in moves.items()}
    return replace(joined, about=about)


def _in_words(move: Action) -> str:
    turn = f"{move.turn_deg + 0.0:+g}°"
    if not move.forward_m:
        return turn
    return f"{move.forward_m:+g} m" + f" and {turn}" * bool(move.turn_deg)


def _reward_in_words(reward: tuple[RewardPart, ...]) -> str:
    def in_words(part: RewardPart) -> str:
        given = part.model_dump(mode="json", exclude_defaults=True)
        if given.keys() == {"sense", "weights", "at_least"}:
            return f"{part.sense} {given['weights']} >= {part.at_least:g}"
        return str(given)

    return " and ".join(sorted(map(in_words, reward)))


def _recorded_reward(
    recording: Recording, own: Provenance, name: str
) -> tuple[RewardPart, ...] | None:
    """Of a sequence's rewards, the one that all rows were given."""
    if not own.rewards or len(own.rewards) == 1 or not own.sensor:
        return own.rewards[0] if own.rewards else None
    sensing = Settings(sensor=own.sensor).model_copy(update={"actions": own.moves or {}})
    data = recording.in_layout(sensing.layout, name, "its own moves")
    for reward in own.rewards:
        given = Reward(Task(reward=reward), sensing)(data.next_levels, data.actions, data.refused)
        if np.array_equal(given, data.rewards):
            return reward
    raise UserError(f"{name} holds the rewards of several tasks: add --relabel")


def settings_for(recording: Recording, settings: Settings, relabel: bool = False) -> Settings:
    """The settings, with the recording's own moves, sensor, room and, unless `relabel`, reward."""
    own = Provenance.read(recording.about, "the recording")
    if own.environment:
        if relabel:
            raise UserError("a recording of an environment has no senses to relabel it by")
        return settings.in_environment(own.environment.model_dump())
    changes: dict[str, Any] = {}
    tasks = settings.tasks
    if not relabel and (reward := _recorded_reward(recording, own, "the recording")) is not None:
        tasks, changes["chain"] = (_task_with(reward, own, settings),), ()
    if own.sensor:
        changes["sensor"] = own.sensor.model_dump()
    if own.arena and settings.arena == Settings().arena:
        changes["arena"] = own.arena.model_dump()
    if own.moves:
        changes["actions"] = _actions(own.moves, settings, tasks)
    return settings.updated(changes | {"tasks": [task.model_dump() for task in tasks]})


def reward_warnings(recording: Recording, settings: Settings) -> list[str]:
    """A warning if a file names no reward, and its rewards do not follow the settings' task."""
    task, data = settings.tasks[0], recording.transitions
    if "rewards" in recording.about or recording.layout.inputs != settings.sensor.inputs:
        return []
    try:
        data = recording.in_layout(settings.layout, "the dataset", "the settings")
        met = Reward(task, settings)(data.next_levels, data.actions, data.refused)
    except UserError:
        return []
    if np.ptp(met) and np.corrcoef(met, data.rewards)[0, 1] > _SAME_TASK_CORRELATION:
        return []
    return [
        f"the dataset's rewards are not those of {task.name}, so a score on that task says "
        "little: give their own task with --config"
    ]


def _task_with(reward: tuple[RewardPart, ...], own: Provenance, settings: Settings) -> Task:
    """The settings' task that has this reward, or else a new one."""
    alike = (task for task in (*settings.tasks, Task()) if task.reward == reward)
    task = next(alike, Task(name="recorded", reward=reward))
    changes: dict[str, Any] = {"actions": None, "steps": settings.tasks[0].steps}
    for name, recorded in (("episode", own.episodes), ("scored_steps", own.scored_steps)):
        if own.rewards and recorded:
            changes[name] = recorded[own.rewards.index(reward)]
    return task.model_copy(update=changes)


def _actions(
    moves: dict[str, Action], settings: Settings, tasks: tuple[Task, ...]
) -> dict[str, dict[str, Any]]:
    """The actions' settings: each move from the recording, and `late` from the settings."""
    named = {name: settings.actions[name] for task in tasks for name in task.actions or ()}
    actions = {}
    for name, move in (moves | named | moves).items():
        growth = settings.actions.get(name, move)
        copies = growth.copies if growth.copies in (*moves, *named) else None
        actions[name] = move.model_dump() | {"late": growth.late, "copies": copies}
    return actions


def settings_entries(own: Provenance) -> dict[str, Any]:
    """The settings that a recording was made with, as the base for resuming it."""
    about = own.about()
    entries = {"sensor": about.get("sensor"), "arena": about.get("arena")}
    entries |= {"actions": about.get("moves"), "robot.kind": own.robot}
    rewards = enumerate(about.get("rewards", ()), start=1)
    entries["tasks"] = [{"name": f"task_{n}", "reward": reward} for n, reward in rewards]
    for task, episode in zip(entries["tasks"] or (), about.get("episodes", ()), strict=False):
        task["episode"] = episode
    return {name: value for name, value in entries.items() if value}

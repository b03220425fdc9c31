"""The settings that a file gives to some nodes. It is plain YAML or a ROS parameter file."""

import difflib
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from khepera_devrl.errors import UserError
from khepera_devrl.settings import loading
from khepera_devrl.settings.yaml_text import quoted

LEARNING_NODES = ("camera", "stripe_sensor", "dsom_learner", "khepera_driver", "replay_store")
MAZE_NODES = ("maze_sim", "retina_policy")
NAVIGATOR_NODES = ("camera", "khepera_driver", "navigator")
# Parameters that say how a node is wired. They may stand in its section, but are no settings.
WIRING = (
    *("use_sim_time", "start_type_description_service", "qos_overrides"),
    *("lockstep", "needs_odometry", "out", "resume", "policy", "learn", "endless", "store"),
    *("dataset", "sample", "env", "episodes", "hurry", "scores", "pictures", "task"),
    *("find", "to", "explore", "return", "map"),
)
_OUR_NODES = (*LEARNING_NODES, *MAZE_NODES, "navigator")
_PARAMETERS = "ros__parameters"
_MOST_NAME_PARTS = 8
# Which of two values of a safety setting is the stricter.
_STRICTER = {
    "safety.command_timeout_s": min,
    "safety.key_timeout_s": min,
    "safety.range_timeout_s": min,
    "safety.top_forward_m_s": min,
    "safety.top_turn_rad_s": min,
    "safety.obstacle_m": max,
    "safety.edge_level": max,
    "safety.low_battery_volts": max,
}


@dataclass(frozen=True, eq=False)
class _NodeSection:
    """The parameters under one node's name, or under a wildcard, in a parameter file."""

    title: str
    """The section's name in error messages."""
    namespace: str
    """Such as /robot1, in which * stands for one part and ** for any number."""
    node: str
    """A name, or * for all."""
    entries: loading.Entries

    @property
    def pattern(self) -> str:
        return f"{self.namespace}/{self.node}"

    def refines(self, other: "_NodeSection") -> bool:
        """Whether this section applies to only some of the nodes that `other` applies to."""
        return _covers(other.pattern, self.pattern) and not _covers(self.pattern, other.pattern)


def read_settings(
    path: Path, model: type[BaseModel], nodes: Collection[str], namespace: str | None = None
) -> loading.Entries:
    """The entries for `nodes`, in the order in which to apply them.

    Without a `namespace`, it is the one that the file names. The root namespace is "/".
    """
    entries = _applying_entries(path, model, nodes, namespace)
    # As in a node, `config` names a file of settings that the other parameters win over.
    if other := dict(entries).get("config"):
        entries = _applying_entries(Path(str(other)), model, nodes, namespace) + entries
    return [entry for entry in entries if entry[0] != "config"]


def _applying_entries(
    path: Path, model: type[BaseModel], nodes: Collection[str], namespace: str | None
) -> loading.Entries:
    table = loading.read_table(path)
    plain = [entry for entry in table.items() if not _holds_sections(entry[1])]
    if "config" in dict(plain):
        raise UserError(f"{path}: unknown setting 'config'")
    wiring = set(WIRING) - set(model.model_fields)
    sections = [_NodeSection("the top level", "/**", "*", plain)]
    try:
        for key, value in table.items():
            if _holds_sections(value):
                sections += _sections(key, value, wiring)
        if namespace:
            namespace = _normalised(namespace)
            _refuse_unknown_nodes(_within(namespace, sections), model, nodes)
        else:
            _refuse_unknown_nodes(sections, model, nodes)
            namespace = _only_namespace(sections, model, nodes)
        applying = [each for each in _within(namespace, sections) if each.node in ("*", *nodes)]
        for section in applying:
            loading.refuse_repeats(section.entries)
        _refuse_conflicts(applying)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    applying.sort(key=lambda section: _narrowness(section.pattern))
    return [entry for section in applying for entry in section.entries]


def _holds_sections(value: Any) -> bool:
    return isinstance(value, dict) and (
        _PARAMETERS in value or any(map(_holds_sections, value.values()))
    )


def _sections(name: str, table: dict[str, Any], wiring: set[str]) -> Iterator[_NodeSection]:
    """The sections under a node's or a namespace's name."""
    name = _normalised(name)
    for key, value in table.items():
        if key == _PARAMETERS and isinstance(value, dict):
            namespace, _, node = (f"{name}/*" if name.endswith("/**") else name).rpartition("/")
            entries = [entry for entry in value.items() if _heading(entry[0]) not in wiring]
            yield _NodeSection(quoted(name), namespace or "/**", node, entries)
        elif _holds_sections(value):
            yield from _sections(f"{name}/{key}", value, wiring)
        elif value is not None:
            raise UserError(
                f"{quoted(key)} in {quoted(name)}: a node's settings go under "
                f"'{_PARAMETERS}:', as 'name: value' lines"
            )


def _normalised(name: str) -> str:
    parts = [part for part in name.split("/") if part]
    if len(parts) > _MOST_NAME_PARTS:
        raise UserError(f"the name {quoted(name)} has more than {_MOST_NAME_PARTS} parts")
    return "".join(f"/{part}" for part in parts)


def _heading(name: str) -> str:
    return name.partition(".")[0]


def _covers(pattern: str, name: str) -> bool:
    """Whether `pattern` matches `name`, or all that `name` matches if it has wildcards too."""
    wildcards = {"**": r"(/[^/]+)*", "*": r"/(\*|[^/*]+)"}
    parts = (wildcards.get(part, re.escape(f"/{part}")) for part in pattern.split("/")[1:])
    return bool(re.fullmatch("".join(parts), name))


def _narrowness(pattern: str) -> tuple[int, int, int]:
    """A sort key that puts a pattern after every pattern that covers it."""
    parts = pattern.split("/")
    fixed = len(parts) - parts.count("**")
    return fixed - parts.count("*"), fixed, -len(parts)


def _within(namespace: str, sections: list[_NodeSection]) -> list[_NodeSection]:
    return [section for section in sections if _covers(section.namespace, namespace)]


def _only_namespace(
    sections: list[_NodeSection], model: type[BaseModel], nodes: Collection[str]
) -> str:
    """The one namespace in which the file gives settings. Other packages' do not count."""
    named = {
        section.namespace
        for section in sections
        if section.node in (*nodes, *_OUR_NODES)
        or (section.node == "*" and _has_our_heading(section, model))
    }
    narrowest = max(sorted(named), key=_narrowness, default="")
    for other in sorted(named):
        if not _covers(other, narrowest):
            first, second = (quoted(name.removesuffix("/**")) for name in (narrowest, other))
            raise UserError(
                f"it has settings for the namespaces {first} and {second}: "
                "name the namespace, or give each robot a file of its own"
            )
    return narrowest


def _has_our_heading(section: _NodeSection, model: type[BaseModel]) -> bool:
    return any(_heading(name) in model.model_fields for name, _ in section.entries)


def _refuse_unknown_nodes(
    sections: list[_NodeSection], model: type[BaseModel], nodes: Collection[str]
) -> None:
    """Raises if our settings stand under an unknown node, where they would be silently lost.

    Another package's section is left alone.
    """
    known = list(dict.fromkeys((*nodes, *_OUR_NODES)))
    for section in sections:
        if section.node in ("*", *known) or not _has_our_heading(section, model):
            continue
        names = {name for name, _ in loading.settings_in(section.entries)}
        ours = {name for name in names if loading.is_setting(name, model)}
        # Other packages have these too, but hardly a seed and nothing else.
        is_ours = ours - {"enable_stamped_cmd_vel", "seed"} or names == {"seed"}
        alike = difflib.get_close_matches(section.node, known, 1, 0.8)
        if is_ours or alike:
            advice = f"did you mean {alike[0]!r}?" if alike else f"use /** or {', '.join(nodes)}"
            raise UserError(f"the unknown node {section.title} has settings of ours; {advice}")


def _refuse_conflicts(sections: list[_NodeSection]) -> None:
    """Raises if two sections give one setting different values.

    A section that refines another may differ from it, unless it loosens a safety setting.
    """
    given: dict[str, list[tuple[_NodeSection, Any]]] = defaultdict(list)
    for section in sections:
        for name, value in loading.settings_in(section.entries):
            given[name].append((section, value))
    for name, sources in given.items():
        pairs = [pair for pair in itertools.combinations(sources, 2) if pair[0][1] != pair[1][1]]
        for whole in loading.enclosing(name):
            wholes = [source for source in given.get(whole, ()) if source[1] is not None]
            pairs += [
                pair for pair in itertools.product(wholes, sources) if pair[0][0] != pair[1][0]
            ]
        for pair in pairs:
            (wide, shared), (narrow, own) = sorted(pair, key=lambda g: _narrowness(g[0].pattern))
            if not narrow.refines(wide):
                raise UserError(
                    f"{wide.title} and {narrow.title} give {quoted(name)} different values"
                )
            if _heading(name) == "safety" and not _is_stricter(name, own, shared):
                raise UserError(
                    f"{narrow.title} loosens {quoted(name)}, which {wide.title} sets to "
                    f"{quoted(shared)}: a node's section may only make a safety setting stricter"
                )


def _is_stricter(name: str, own: Any, shared: Any) -> bool:
    try:
        return _STRICTER[name](float(own), float(shared)) == float(own)
    except (KeyError, TypeError, ValueError):
        return False

"""Settings from YAML files and dotted overrides, with mistakes as one line."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError

from khepera_devrl.errors import UserError
from khepera_devrl.transitions import NAME_PATTERN

MAX_FILE_BYTES = 100_000
_MOST_ALIASES = 32
# These tables are lists in spirit: a file that gives one gives all of it.
_REPLACED_WHOLE = ("actions", "panels", "colours")
_ENTRY: dict[Any, str] = {tuple: "0.", dict: "NAME."}

Model = TypeVar("Model", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    _aliases = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Aliases of aliases would let a small file take any amount of time and memory."""
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        mark, node = event.start_mark, super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent) and node is not None:
            self._aliases += 1
            if node.end_mark is None or self._aliases > _MOST_ALIASES:
                problem = f"aliases may not hold themselves, nor be more than {_MOST_ALIASES}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep the last of two equal keys without a word."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                key.tag = self.DEFAULT_SCALAR_TAG  # A key is a name, even if it is `off` or `3`.
        return super().construct_mapping(node, deep)


# YAML 1.1 would read 010 as 8 and 1:30 as 90. As text, numbers are left to the schema.
_Loader.add_constructor(
    "tag:yaml.org,2002:int",
    lambda _, node: int(node.value) if re.fullmatch(r"[-+]?\d{1,18}", node.value) else node.value,
)


def parse_yaml(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{where}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise UserError(
            f"{where} is not valid YAML in UTF-8: {str(error).splitlines()[0]}"
        ) from None


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"expected NAME=VALUE, not {assignment!r}")
        values[name.strip()] = parse_yaml(value, name)
    return values


def read_file(path: Path) -> list[tuple[str, Any]]:
    """Plain nested YAML, or a ROS parameter file, whose nodes' sections are merged."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes for settings")
    content = parse_yaml(path.read_bytes(), str(path))
    if content is None:
        raise UserError(f"{path} is empty: it holds no settings")
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold settings as 'name: value' lines")
    entries: list[tuple[str, Any]] = []
    for key, value in content.items():
        is_node = isinstance(value, dict) and isinstance(value.get("ros__parameters"), dict)
        entries += (value["ros__parameters"] if is_node else {key: value}).items()
    return entries


def apply(values: Mapping[str, Any], entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A copy of `values` with the entries set. Their names may be dotted."""
    changed = dict(values)
    for name, value in entries:
        key, _, rest = str(name).partition(".")
        current = changed.get(key)
        if rest and isinstance(current, list | tuple):
            places = {str(place): entry for place, entry in enumerate(current)}
            if rest.partition(".")[0] not in places:
                raise UserError(f"unknown setting {name!r}: {key} is a list of {len(current)}")
            changed[key] = list(apply(places, [(rest, value)]).values())
            continue
        table = current if isinstance(current, dict) else {}
        if rest:
            value = apply(table, [(rest, value)])
        elif isinstance(value, dict) and key not in _REPLACED_WHOLE:
            value = apply(table, value.items())
        elif value is None and table:
            continue  # A heading whose lines are all commented out.
        changed[key] = value
    return changed


def validate(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise UserError(f"unknown setting {name!r}{_hint(name, model)}") from None
        cause = first["msg"].removeprefix("Value error, ")
        if first.get("ctx", {}).get("pattern") == NAME_PATTERN:
            cause = "a name has lower-case letters, digits and _"
        if not isinstance(first["input"], dict | list):
            cause += f" (it is {first['input']!r})"
        raise UserError(f"setting {name!r}: {cause}" if name else cause) from None


def _hint(name: str, model: type[BaseModel]) -> str:
    """A setting that is spelt nearly the same, perhaps in another section."""

    def likeness(known: str) -> list[float]:
        pairs = ((name.rpartition(".")[2], known.rpartition(".")[2]), (name, known))
        return [difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs]

    closest = max(_dotted_names(model), key=likeness)
    return f"; did you mean {closest!r}?" if likeness(closest)[0] > 0.65 else ""


def _dotted_names(annotation: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from _dotted_names(field.annotation, f"{prefix}{name}.")
    for argument in get_args(annotation):
        yield from _dotted_names(argument, prefix + _ENTRY.get(get_origin(annotation), ""))


def flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The entries of nested tables, under their dotted names."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def first_difference(one: BaseModel, other: BaseModel) -> str | None:
    ours, theirs = (dict(flattened(model.model_dump())) for model in (one, other))
    return next((name for name in ours | theirs if ours.get(name) != theirs.get(name)), None)

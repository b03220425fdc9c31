"""Reads settings from YAML files and dotted overrides. Each mistake gives a one-line error."""

import difflib
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from khepera_devrl.errors import UserError
from khepera_devrl.settings.section import UnexpectedBooleanError
from khepera_devrl.settings.yaml_text import is_safety_setting, may_hold_secrets, parse_yaml, quoted
from khepera_devrl.transitions import NAME_PATTERN

MAX_FILE_BYTES = 100_000
_LONGEST_NAME = 250
# These tables are lists in spirit: a file that gives one gives all of it.
_REPLACED_WHOLE = ("actions", "panels", "colours", "ranges", "topics")
_ENTRY: dict[Any, str] = {tuple: "0.", dict: "NAME."}

Model = TypeVar("Model", bound=BaseModel)
Entries = list[tuple[str, Any]]


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """The values of `--set NAME=VALUE` arguments, by name.

    A later one wins, as on any command line. Only a safety setting may not be repeated.
    """
    values: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals or may_hold_secrets(name):
            raise UserError(f"expected NAME=VALUE, not {quoted(assignment)}")
        name = _short_enough(name.strip())
        if name in values and is_safety_setting(name):
            raise UserError(f"{quoted(name)} is given twice")
        values.pop(name, None)  # They are applied in order.
        values[name] = parse_yaml(value, f"the value of {quoted(name)}")
        refuse_repeats([(name, values[name])])
    refuse_repeats(entry for entry in values.items() if is_safety_setting(entry[0]))
    return values


def read_table(path: Path) -> dict[str, Any]:
    """A YAML file's top-level table."""
    # A pipe or a device could keep the reader waiting.
    if not stat.S_ISREG(path.stat().st_mode):
        raise UserError(
            f"{path} is not an ordinary file: settings cannot come from a pipe or a folder"
        )
    with path.open("rb") as file:
        text = file.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes for settings")
    content = parse_yaml(text, str(path))
    if content is None:
        raise UserError(f"{path} is empty: it holds no settings")
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold settings as 'name: value' lines")
    return content


def read_file(path: Path) -> Entries:
    """The entries of a plain YAML file, such as a sweep's, in which nothing is given twice."""
    entries = list(read_table(path).items())
    try:
        refuse_repeats(entries)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return entries


def _short_enough(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        raise UserError(f"the name {quoted(name)} is over the limit of {_LONGEST_NAME} characters")
    return name


def enclosing(name: str) -> list[str]:
    """The tables that a dotted name lies in: a and a.b for a.b.c."""
    return [name[: dot.start()] for dot in re.finditer(r"\.", name)]


def settings_in(entries: Iterable[tuple[str, Any]], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each setting that the entries give, with its dotted name.

    A list counts as one setting, and so does a table that replaces the default one whole.
    """
    for key, value in entries:
        name = _short_enough(f"{prefix}{key}")
        if isinstance(value, dict) and name.rpartition(".")[2] not in _REPLACED_WHOLE:
            yield from settings_in(value.items(), f"{name}.")
        else:
            yield name, value


def _with_contents(entries: Iterable[tuple[str, Any]], prefix: str) -> Iterator[tuple[str, Any]]:
    """`settings_in`, with each list or table followed by what it holds."""
    for name, value in settings_in(entries, prefix):
        yield name, value
        if isinstance(value, dict):
            yield from _with_contents(value.items(), f"{name}.")
        elif isinstance(value, list):
            yield from _with_contents(((str(n), item) for n, item in enumerate(value)), f"{name}.")


def refuse_repeats(entries: Iterable[tuple[str, Any]]) -> None:
    """Raises if one entry would overwrite another, whether nested or with dotted names."""
    given: dict[str, Any] = {}
    first_within: dict[str, str] = {}
    for name, value in _with_contents(entries, ""):
        if name in given:
            raise UserError(f"{quoted(name)} is given twice")
        if name in first_within and value is not None:
            raise UserError(
                f"{quoted(first_within[name])} is given twice: the later {quoted(name)} replaces it"
            )
        for table in enclosing(name):
            if not isinstance(given.get(table), dict | list | None):
                raise UserError(f"{quoted(table)} is given twice: as a value and as a table")
            first_within.setdefault(table, name)
        given[name] = value


def apply(values: Mapping[str, Any], entries: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A copy of `values` with the entries set. Their names may be dotted."""
    changed = dict(values)
    for name, value in entries:
        key, _, rest = _short_enough(str(name)).partition(".")
        current = changed.get(key)
        if rest and isinstance(current, list | tuple):
            places = {str(place): entry for place, entry in enumerate(current)}
            if rest.partition(".")[0] not in places:
                raise UserError(
                    f"unknown setting {quoted(name)}: {quoted(key)} is a list of {len(current)}"
                )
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
    """`values` as a `model`. The first mistake is raised as a UserError that names its setting."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise UserError(f"unknown setting {quoted(name)}{_hint(name, model)}") from None
        cause = first["msg"].removeprefix("Value error, ")
        if isinstance(first.get("ctx", {}).get("error"), UnexpectedBooleanError):
            raise UserError(f"{name} {cause}") from None
        if first.get("ctx", {}).get("pattern") == NAME_PATTERN:
            cause = "a name may have only lower-case letters, digits and _"
        if not isinstance(first["input"], dict | list):
            cause += f" (it is {quoted(first['input'])})"
        raise UserError(f"setting {quoted(name)}: {cause}" if name else cause) from None


def _hint(name: str, model: type[BaseModel]) -> str:
    """A "did you mean" suffix with the setting that is spelt most like `name`, or nothing."""

    def likeness(known: str) -> list[float]:
        pairs = ((name.rpartition(".")[2], known.rpartition(".")[2]), (name, known))
        return [difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs]

    closest = max(_dotted_names(model), key=likeness)
    return f"; did you mean {closest!r}?" if likeness(closest)[0] > 0.65 else ""


def is_setting(name: str, model: type[BaseModel]) -> bool:
    return bool(_names_pattern(model).fullmatch(name))


@cache
def _names_pattern(model: type[BaseModel]) -> re.Pattern[str]:
    """Matches every setting's name, whichever entry of a list or a table it is in."""
    names = "|".join(map(re.escape, _dotted_names(model)))
    return re.compile(re.sub(r"\b(0|NAME)\b", "[^.]+", names))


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
    """The dotted name of the first setting in which the two differ, or None."""
    ours, theirs = (dict(flattened(model.model_dump())) for model in (one, other))
    return next((name for name in ours | theirs if ours.get(name) != theirs.get(name)), None)

"""Which of a CSV file's columns hold a transition."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from khepera_devrl.errors import UserError
from khepera_devrl.senses import sense_names, senses_named
from khepera_devrl.settings.sensor import MAX_INPUTS, MAX_STRIPES
from khepera_devrl.transitions import NAME_PATTERN, is_level

FLAGS = ("ended", "refused")
_OTHER_WORDS_FOR_ENDED = ("terminated", "terminal", "done")
_LEVEL_NAME = re.compile(r"([a-z]+)([1-9]\d*)")


class Columns(NamedTuple):
    """What a header says."""

    inputs: tuple[str, ...]
    places: list[int]
    """Where the inputs, the action, the reward and the next inputs stand."""
    flags: dict[str, int]
    """Where those of `FLAGS` stand that the file has."""


def column_names(inputs: Sequence[str]) -> list[str]:
    return [*inputs, "action", "reward", *(f"next_{name}" for name in inputs)]


def normalised(text: str) -> str:
    """A name without case or separators, so `Slow Left`, `slowLeft` and `slow_left` match."""
    return re.sub(r"[\s_\-\ufeff]", "", text).lower()


def find_columns(cells: list[str], known_inputs: Sequence[str], where: str) -> Columns:
    """An input is a column that has a `next_` column too.

    In a file of stripes with no column `ended`, which is format 1, other pairs are the user's own.
    """
    names = list(map(normalised, cells))
    paired = list(dict.fromkeys(n.removeprefix("next") for n in names if n.startswith("next")))
    known = {normalised(name): name for name in known_inputs}
    has_stripes = any(re.fullmatch(r"[a-z][1-9]\d*", name) for name in paired)
    is_format_1 = "ended" not in names and (has_stripes or not paired)
    if known and known.keys() <= set(paired) and not all(map(is_level, known_inputs)):
        inputs = tuple(known_inputs)
    elif is_format_1 or not paired:
        inputs = _levels(names, where)
    else:
        inputs = _named_inputs(paired, dict(zip(names, cells, strict=True)), known, where)
    if not all(map(is_level, inputs)) and "ended" not in names:
        names = ["ended" if name in _OTHER_WORDS_FOR_ENDED else name for name in names]
    wanted = [*column_names(inputs), *(flag for flag in FLAGS if flag in names)]
    for name in wanted:
        if (count := names.count(normalised(name))) != 1:
            raise UserError(f"{where}: column {name} {'stands twice' if count else 'is missing'}")
    places = {name: names.index(normalised(name)) for name in wanted}
    flags = {flag: places.pop(flag) for flag in FLAGS if flag in places}
    return Columns(inputs, list(places.values()), flags)


def _levels(names: list[str], where: str) -> tuple[str, ...]:
    """The inputs of format 1, such as b1, b2, b3. A sense is a letter with `next_` columns."""
    found = [_LEVEL_NAME.fullmatch(name.removeprefix("next")) for name in names]
    pairs = zip(names, found, strict=True)
    senses = {match[1] for name, match in pairs if match and name.startswith("next")}
    inputs: list[str] = []
    colours = sorted((s for s in senses if len(s) == 1), key=lambda sense: (sense != "b", sense))
    extra = senses_named(tuple(sorted(senses.intersection(sense_names()))))
    for sense in [*(colours or ["b"]), *extra]:
        count = max((int(match[2]) for match in found if match and match[1] == sense), default=1)
        if count > MAX_STRIPES:
            raise UserError(f"{where}: {count} stripes are over the limit of {MAX_STRIPES}")
        inputs += [f"{sense}{number}" for number in range(1, count + 1)]
    return tuple(inputs)


def _named_inputs(
    paired: list[str], cells: dict[str, str], known: dict[str, str], where: str
) -> tuple[str, ...]:
    """The inputs of format 2. Only the sensor's own are levels: a user's x1 becomes x_1."""
    if known.keys() == set(paired):
        return tuple(known.values())
    if len(paired) > MAX_INPUTS:
        raise UserError(f"{where}: {len(paired)} inputs are over the limit of {MAX_INPUTS}")
    inputs = []
    for spelling in paired:
        name = re.sub(r"[\s\-]+", "_", cells.get(spelling, spelling).strip("\ufeff \t").lower())
        if level := _LEVEL_NAME.fullmatch(name):
            name = name if level[1] in ("b", *sense_names()) else f"{level[1]}_{level[2]}"
        if not re.fullmatch(NAME_PATTERN, name) or name in ("action", "reward", *FLAGS):
            raise UserError(f"{where}: {name[:40]!r} cannot name an input: use letters and digits")
        inputs.append(known.get(spelling, name))
    return tuple(inputs)

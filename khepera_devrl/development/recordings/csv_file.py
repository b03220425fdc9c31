"""Transitions as CSV: inputs, action, reward and next inputs, however a spreadsheet saved it."""

import csv
import difflib
import io
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from khepera_devrl.development.recordings.csv_columns import (
    FLAGS,
    Columns,
    column_names,
    find_columns,
    normalised,
)
from khepera_devrl.errors import UserError
from khepera_devrl.transitions import (
    LARGEST_INPUT,
    LARGEST_REWARD,
    NAME_PATTERN,
    Layout,
    Recording,
    Transition,
    Transitions,
    is_level,
)

MAX_FILE_BYTES = 1_000_000_000
_MOST_TITLE_ROWS = 100
_MOST_ACTIONS = 32
# An action that the settings do not name is a typing slip unless it is this common.
_FEWEST_ROWS_OF_OWN_ACTION = 10
_TRUTH = dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), 1.0)
_TRUTH |= dict.fromkeys(("0", "0.0", "0,0", "false", "no"), 0.0)
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NUMBER = re.compile(r"[\s\"]*[-+\u2212]?[\d.,]+([eE][-+]?\d+)?[\s\"]*")
_STRAY_QUOTE = 'a quote (") is not closed, and hides the rows after it'


class _Header(NamedTuple):
    """A CSV file's header row, and what it says about the columns."""

    row: int
    delimiter: str
    cells: list[str]
    columns: Columns
    largest: list[float]
    """For each of the columns' places, the largest size of its number. It is 1 for a level."""


def header_bytes(layout: Layout, with_flags: bool) -> bytes:
    """Format 2 has the columns of `FLAGS` after those of format 1."""
    return f"{','.join([*column_names(layout.inputs), *FLAGS * with_flags])}\n".encode()


def rows_bytes(layout: Layout, rows: Sequence[Transition], with_flags: bool) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [
            *row.levels.tolist(),
            layout.actions[row.action],
            row.reward,
            *row.next_levels.tolist(),
            *(int(row.ended), int(row.refused)) * with_flags,
        ]
        for row in rows
    )
    return text.getvalue().encode()


def read_csv(path: Path, known: Layout) -> Recording:
    """The file's transitions. A bad row is refused with its number.

    Inputs and actions that `known` names are spelt and ordered as there.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes for CSV")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = _find_header(file, path, known.inputs)
        actions = _ActionNames(known.actions)
        inputs, places, flags = header.columns
        table, k = array("d"), len(inputs)
        for row, cells in _data_rows(file, header, path):
            try:
                values = _parse(cells, header, k)
                values[k] = actions.number(cells[places[k]], row)
                values += [_flag(cells, column, header) for column in flags.values()]
            except UserError as error:
                raise UserError(f"{path}, row {row}: {error}") from None
            table.extend(values)
    if not table:
        raise UserError(f"{path} has a header but no transitions")
    numbers = np.frombuffer(table).reshape(-1, len(places) + len(flags))
    data = Transitions.from_table(numbers[:, : len(places)])
    given = dict(zip(flags, numbers[:, len(places) :].T > 0, strict=True))
    data = replace(data, **{flag: given.get(flag, getattr(data, flag)) for flag in FLAGS})
    actions.refuse_rare(np.bincount(data.actions), path)
    return Recording(Layout(inputs, tuple(actions.names)), data).without_untried_actions()


def _find_header(file: TextIO, path: Path, known_inputs: Sequence[str]) -> _Header:
    lines = iter(lambda: file.readline(csv.field_size_limit() - 1), "")
    titles: list[str] = []
    for row, line in enumerate(islice(lines, _MOST_TITLE_ROWS), start=1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            names = [normalised(cell) for cell in cells]
            if sum(name in ("action", "reward") or name.startswith("next") for name in names) > 1:
                columns = find_columns(cells, known_inputs, f"{path}, row {row}")
                largest = [1.0 if is_level(name) else LARGEST_INPUT for name in columns.inputs]
                largest = [*largest, 1.0, LARGEST_REWARD, *largest]
                header = _Header(row, delimiter, cells, columns, largest)
                _refuse_rows_above(header, titles, path)
                return header
        titles.append(line)
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty")
    raise UserError(f"{path} has no header such as b1,b2,b3,action,reward,next_b1,... in UTF-8 CSV")


def _refuse_rows_above(header: _Header, titles: list[str], path: Path) -> None:
    """Raises if a transition stands above the header, as after sorting a whole sheet."""
    for row, title in enumerate(titles, start=1):
        cells = next(csv.reader([title], delimiter=header.delimiter, skipinitialspace=True))
        try:
            _parse(cells, header, len(header.columns.inputs))
        except UserError:
            continue
        raise UserError(f"{path}, row {row}: a transition is above the header in row {header.row}")


def _data_rows(file: TextIO, header: _Header, path: Path) -> Iterator[tuple[int, list[str]]]:
    row = header.row
    try:
        reader = csv.reader(file, delimiter=header.delimiter, skipinitialspace=True)
        lines_read = 0
        for row, cells in enumerate(reader, start=header.row + 1):
            lines, lines_read = reader.line_num - lines_read, reader.line_num
            if lines > 1 and any(_hides_a_row(cell, header) for cell in cells):
                raise UserError(f"{path}, row {row}: {_STRAY_QUOTE}")
            if "".join(cells).strip() and cells != header.cells:
                yield row, cells
    except csv.Error as error:
        cause = _STRAY_QUOTE if reader.line_num - lines_read > 1 else error
        raise UserError(f"{path}, row {row + 1}: {cause}") from None


def _hides_a_row(cell: str, header: _Header) -> bool:
    """Whether a cell of several lines has swallowed a row: it holds a transition's numbers."""
    pieces = re.split(f"[\r\n{header.delimiter}]", cell)
    return sum(bool(_NUMBER.fullmatch(piece)) for piece in pieces) >= 2 * len(header.columns.inputs)


def _parse(cells: list[str], header: _Header, k: int) -> list[float]:
    """The row's numbers, with 0 in the action's place."""
    if "".join(cells[len(header.cells) :]).strip():
        raise UserError(f"it has {len(cells)} cells, but the header has {len(header.cells)}")
    values = []
    for place, column in enumerate(header.columns.places):
        text = cells[column].strip() if column < len(cells) else ""
        try:
            value = (
                0.0 if place == k and text else float(text.replace(",", ".").replace("\u2212", "-"))
            )
        except ValueError:
            value = math.nan
        largest = header.largest[place]
        if largest > 1:
            valid = abs(value) <= largest and not (
                header.delimiter != ";" and _COULD_BE_THOUSANDS.fullmatch(text)
            )
        else:
            valid = 0 <= value <= 1
        if not valid:
            name = column_names(header.columns.inputs)[place]
            wanted = f"a plain number within ±{largest:g}" if largest > 1 else "a level from 0 to 1"
            raise UserError(
                f"{name} is {text[:40]!r}, not {wanted}" if text else f"{name} is missing"
            )
        values.append(value)
    return values


def _flag(cells: list[str], column: int, header: _Header) -> float:
    text = cells[column].strip() if column < len(cells) else ""
    if text.lower() not in _TRUTH:
        name = header.cells[column].strip()
        raise UserError(f"{name} is {text[:40]!r}, not 0 or 1" if text else f"{name} is missing")
    return _TRUTH[text.lower()]


class _ActionNames:
    """Numbers a file's action names: those of the settings first, then any of its own."""

    def __init__(self, known: Sequence[str]) -> None:
        self.names = list(known)
        self._known = tuple(known)
        self._by_spelling: dict[str, int] = {}
        self._first_rows: dict[int, int] = {}

    def number(self, text: str, row: int) -> int:
        if text not in self._by_spelling:
            spellings = [normalised(name) for name in self.names]
            if normalised(text) not in spellings:
                name = re.sub(r"[\s\-]+", "_", text.strip().lower())
                if not re.fullmatch(NAME_PATTERN, name) or len(self._first_rows) >= _MOST_ACTIONS:
                    raise UserError(self._unknown(text))
                self._first_rows[len(self.names)] = row
                self.names.append(name)
                spellings.append(normalised(text))
            self._by_spelling[text] = spellings.index(normalised(text))
        return self._by_spelling[text]

    def refuse_rare(self, counts: np.ndarray, path: Path) -> None:
        """Raises for an unknown action that is rare, or spelt almost like a known one."""
        for number, row in self._first_rows.items():
            used = [name for name, count in zip(self._known, counts, strict=False) if count]
            misspelt = difflib.get_close_matches(self.names[number], used, cutoff=0.85)
            if misspelt or counts[number] < max(_FEWEST_ROWS_OF_OWN_ACTION, counts.sum() / 100):
                raise UserError(f"{path}, row {row}: {self._unknown(self.names[number])}")

    def _unknown(self, text: str) -> str:
        return (
            f"unknown action {text[:40]!r}: the settings (--config) have {', '.join(self._known)}"
        )

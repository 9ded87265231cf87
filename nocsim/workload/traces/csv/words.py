"""Splitting a chunk cell by cell, whatever it holds."""

import csv
import re
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from nocsim.base.errors import InputError
from nocsim.files.text import clipped
from nocsim.workload.traces.columns import LISTS, RANGES
from nocsim.workload.traces.csv.labels import Labels
from nocsim.workload.traces.csv.layout import COMMENT, SPACES, Chunk, Layout, Values

LONGEST_ID = 200
_BETWEEN_WORDS = re.compile(r"[\s;|\[\]]+|,\s")
_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{0,30})?([eE][-+]?\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s])\d{3}(\1\d{3})*")
_FLAGS = {"true": 1, "false": 0}


def split_words(text: str, first_line: int, layout: Layout, labels: Labels) -> Chunk:
    lines: list[int] = []
    found: dict[str, tuple[list[int], list[int]]] = {key: ([], []) for key in layout.places}
    for line, cells in _rows(text, first_line, layout):
        try:
            _require_no_surplus(cells, layout)
            for key, place in layout.places.items():
                if place < len(cells) and (cell := cells[place].strip()):
                    numbers = _values(key, cell, layout.separator, labels)
                    found[key][0].extend([len(lines)] * len(numbers))
                    found[key][1].extend(numbers)
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        lines.append(line)
    values = {key: Values(*np.array(both, np.int64)) for key, both in found.items()}
    return Chunk(np.array(lines, np.int64), values)


def _rows(text: str, first_line: int, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    lines = ["\n" if COMMENT.match(line) else line + "\n" for line in text.split("\n")]
    if layout.separator == SPACES:
        most = layout.width - 1 if layout.last_is_list else -1
        split = (line.partition("#")[0].replace('"', "").split(None, most) for line in lines)
        yield from ((line, cells) for line, cells in enumerate(split, first_line) if cells)
        return
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: it is not a row ({error}); check its quotes") from None


def _require_no_surplus(cells: list[str], layout: Layout) -> None:
    if surplus := "".join(cells[layout.width :]).strip():
        raise InputError(
            f"'{clipped(surplus)}' is beyond the last column; "
            "name its column in a header, or put spaces between the ids of a list"
        )


def _values(key: str, cell: str, separator: str, labels: Labels) -> list[int]:
    if len(cell) < 19 and cell.isascii() and cell.isdigit():
        return [int(cell)]
    words = filter(None, _BETWEEN_WORDS.split(cell)) if key in LISTS else [cell]
    if key in RANGES:
        return [_quantity(key, word, separator) for word in words]
    return [_id(key, word, separator, labels) for word in words]


def _quantity(key: str, word: str, separator: str) -> int:
    number = _whole(key, word, separator)
    if number is None and key == "copy":
        number = _FLAGS.get(word.lower())
    if number is None:
        raise out_of_range(key, word)
    return number


def out_of_range(key: str, word: str) -> InputError:
    most = RANGES[key][1]
    return InputError(f"{key} = {clipped(word)}, but it should be a whole number, 0 to {most:,}")


def _id(key: str, word: str, separator: str, labels: Labels) -> int:
    if len(word) > LONGEST_ID or not word.isprintable():
        raise InputError(f"{key} = {clipped(word)}, but an id is at most {LONGEST_ID} letters")
    number = _whole(key, word, separator) if word[0].isdigit() else None
    return labels.code(word) if number is None else number


def _whole(key: str, word: str, separator: str) -> int | None:
    """Parse a whole number. Where commas do not part the cells, they may be decimal commas."""
    if grouped := _GROUPED.fullmatch(word):
        mark, once = grouped[1], not grouped[2]
        if once and mark in ".," and separator != "," and word.endswith("000"):
            raise InputError(f"{key} = {word} can be read in two ways; write only its digits")
        if not (once and mark == "."):
            word = word.replace(mark, "")
    word = word if separator == "," else word.replace(",", ".")
    if not _NUMBER.fullmatch(word):
        return None
    number = Decimal(word)
    return int(number) if abs(number) < 2**63 and number == int(number) else None

"""Splitting a chunk that holds only whole numbers, with no Python step for each row."""

import re

import numpy as np

from nocsim.workload.graphs.columns import Column
from nocsim.workload.traces.columns import LISTS
from nocsim.workload.traces.csv.layout import SPACES, Chunk, Layout, Values

_DIGITS = b"0123456789"
_ONLY_DIGITS = bytes(byte if byte in _DIGITS else ord(" ") for byte in range(256))
_POINT_ZERO = re.compile(rb"\.(?<=\d\.)00?(?![\d.])")
_NEWLINE = ord("\n")
_TOO_LONG = 10**18


def split_digits(text: str, first_line: int, layout: Layout) -> Chunk | None:
    """Split text that ends with a newline. None if it holds anything but whole numbers."""
    data = _POINT_ZERO.sub(b"", text.encode())
    spaced, mark = layout.separator == SPACES, layout.separator.encode()
    if data.translate(None, _DIGITS + b"\n " + (b"\t" if spaced else b'"' + mark)):
        return None
    characters = np.frombuffer(data, np.uint8)
    if b'"' in data and not _quotes_are_idle(characters, layout):
        return None
    lines, places = _positions(characters, layout)
    if not len(lines) or places.max() >= layout.width:
        return None
    numbers = np.fromstring(data.translate(_ONLY_DIGITS), np.int64, sep=" ")
    if numbers.max() >= _TOO_LONG:
        return None
    starts_row = np.diff(lines, prepend=-1) > 0
    rows = np.cumsum(starts_row, dtype=np.int32) - 1
    chosen = {key: np.flatnonzero(places == place) for key, place in layout.places.items()}
    values = {key: Values(rows[each], numbers[each]) for key, each in chosen.items()}
    if any((np.diff(rows) == 0).any() for key, (rows, _) in values.items() if key not in LISTS):
        return None
    return Chunk(first_line + lines[starts_row].astype(np.int64), values)


def _quotes_are_idle(characters: Column, layout: Layout) -> bool:
    inside = characters[np.logical_xor.accumulate(characters == ord('"'))]
    return not ((inside == _NEWLINE) | (inside == ord(layout.separator))).any()


def _positions(characters: Column, layout: Layout) -> tuple[Column, Column]:
    """The line and the column of each number, from 0."""
    spaced = layout.separator == SPACES
    digit = characters - np.uint8(ord("0")) < 10
    notable = np.diff(digit, prepend=False) & digit | (characters == _NEWLINE)
    if not spaced:
        notable |= characters == ord(layout.separator)
    events = np.compress(notable, characters)
    is_number, is_newline = events - np.uint8(ord("0")) < 10, events == _NEWLINE
    numbers = np.flatnonzero(is_number)
    lines = np.cumsum(is_newline, dtype=np.int32)[numbers]
    cells = np.cumsum(is_number if spaced else ~is_number, dtype=np.int32)
    places = cells[numbers] - np.append(np.int32(0), cells[is_newline])[lines] - spaced
    return lines, places.clip(max=layout.width - 1) if spaced and layout.last_is_list else places

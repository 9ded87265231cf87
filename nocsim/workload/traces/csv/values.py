"""What a trace's cells say: whole numbers, and ids that are numbers or text."""

import re
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from nocsim.base.errors import InputError
from nocsim.files.text import clipped, require_no_thousands
from nocsim.workload.graphs.columns import Column
from nocsim.workload.traces.columns import LISTS, RANGES

LONGEST_ID = 200
TEXT_MARK = "'"
_BETWEEN_WORDS = re.compile(r"[\s;|\[\]]+|,\s")
_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{0,30})?([eE][-+]?\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'\u2019\s])\d{3}(\1\d{3})*")
_FLAGS = {"true": 1, "false": 0}
_PLAIN = re.compile(r"[A-Za-z_][\w.:/-]*", re.ASCII)
_NOT_TEXT_IN_A_SPREADSHEET = re.compile(
    r"true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[./-]?\d[\d./-]*", re.I
)


class Values(NamedTuple):
    """The values in one column of a chunk. A cell may hold none, or several."""

    rows: Column
    values: Column


def read_values(key: str, cells: list[str], lines: list[int]) -> Values:
    found = _digits(cells) or _words(key, cells, lines)
    if key in RANGES:
        least, most = RANGES[key]
        if (wrong := (found.values < least) | (found.values > most)).any():
            error = _out_of_range(key, str(found.values[wrong][0]))
            raise InputError(f"line {lines[found.rows[wrong][0]]}: {error}")
    return found


def _digits(cells: list[str]) -> Values | None:
    """All at once, if each cell is empty or just digits."""
    if not "".join(cells).encode().isdigit():
        return None if any(cells) else Values(*np.zeros((2, 0), np.int64))
    numbers = np.fromstring(" ".join(cells), np.int64, sep=" ")
    given = np.fromiter(map(bool, cells), np.bool_) if len(numbers) < len(cells) else None
    rows = np.arange(len(cells)) if given is None else np.flatnonzero(given)
    return Values(rows, numbers) if numbers.max() < 10**18 else None


def _words(key: str, cells: list[str], lines: list[int]) -> Values:
    rows, values = list[int](), list[int | str]()
    read, is_list = _quantity if key in RANGES else _id, key in LISTS
    try:
        for row, cell in enumerate(cells):
            for word in filter(None, _BETWEEN_WORDS.split(cell) if is_list else [cell.strip()]):
                values.append(read(key, word))
                rows.append(row)
    except InputError as error:
        raise InputError(f"line {lines[row]}: {error}") from None
    kind = np.str_ if str in set(map(type, values)) else np.int64
    return Values(np.array(rows, np.int64), np.array(values, kind))


def _quantity(key: str, word: str) -> int:
    require_no_thousands(key, word)
    if key in LISTS:  # a comma may part two nodes
        number = _whole(word)
    elif grouped := _GROUPED.fullmatch(word):
        number = _whole(word.replace(grouped[1], ""))
    else:
        number = _whole(word.replace(",", "."))
    if number is None and key == "copy":
        number = _FLAGS.get(word.lower())
    if number is None:
        raise _out_of_range(key, word)
    return number


def _out_of_range(key: str, word: str) -> InputError:
    most = RANGES[key][1]
    return InputError(f"{key} = {clipped(word)}, but it should be a whole number, 0 to {most:,}")


def _id(key: str, word: str) -> int | str:
    if len(word) > LONGEST_ID or not word.isprintable():
        raise InputError(f"{key} = {clipped(word)}, but an id is at most {LONGEST_ID} letters")
    if "\ufffd" in word:
        raise InputError(f"{key} has letters in an unknown encoding; save the file as UTF-8")
    if word.startswith(TEXT_MARK):
        return unquote(word[1:])
    if word.endswith("000"):  # any other, such as 1.500, is text
        require_no_thousands(key, word)
    number = None if word[0].isalpha() else _whole(word)
    return word if number is None else number


def _whole(word: str) -> int | None:
    if len(word) < 19 and word.isascii() and word.isdigit():
        return int(word)
    if not _NUMBER.fullmatch(word):
        return None
    number = Decimal(word)
    return int(number) if abs(number) < 2**63 and number == int(number) else None


def as_word(text: str) -> str:
    """An id, marked and escaped if it would be split, or taken for a number, date or formula."""
    if _PLAIN.fullmatch(text) and not _NOT_TEXT_IN_A_SPREADSHEET.fullmatch(text):
        return text
    return TEXT_MARK + quote(text, safe="", errors="replace")

"""Where a table's cells end. One rule holds for every file, so nothing is guessed from any.

A comma, a semicolon, a tab and a bar all end a cell, and so does a space in a row that has none
of those. Only a number that stands between the last three may hold a comma without quotes.
"""

import csv
import re

from nocsim.base.errors import InputError

_AS_COMMAS = str.maketrans(";|\t", ",,,")
_PADDING = re.compile(r"\t(?<=[,;|]\t)\t*")
_BETWEEN_TABS = re.compile(r"(?m)^[ \t]*+([^\t\n]++)[ \t]*+$")
_SEVERAL_CELLS = re.compile(r"\d +\d|\w +\w+ +\w|,[^,]*,")
_NUMBER = r"[-+]?\d(?:[\d.]*,\d*|\d{0,2}(?:,\d{3})+(?:\.\d*)?)(?:[eE][-+]?\d+)? ?%?"
_DECIMAL_COMMA = re.compile(rf"(?m)(?<=[;|\t]) *{_NUMBER} *(?=[;|\t]|$)|^ *{_NUMBER} *(?=[;|\t])")
_ROW_OF_WORDS = re.compile(r"\n[^,\n]+(?=\n)")
_WORD = re.compile(r'"[^"]*"|\S+')
_NAME = re.compile(r'"[^"]*"|\S+(?: +[(\[]\S*)?')  # a unit in brackets stays with its name
_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_CELL = re.compile(r'((?<![^\s,;|])"(?:[^"\n]|"")*+")')


def with_commas(text: str, most_words: int | None = None, word: re.Pattern[str] = _WORD) -> str:
    """The same lines as plain CSV, for a library to read.

    In a row of words, any beyond `most_words` stay in the last cell, as a list.
    """

    def parted(row: re.Match[str]) -> str:
        words = word.findall(row[0])
        if most_words and len(words) > most_words:
            words[most_words - 1 :] = [" ".join(words[most_words - 1 :])]
        return "\n" + ",".join(words)

    text = _kept_together(text)
    if any(mark in text for mark in ";|\t"):
        parts = _QUOTED_CELL.split(text) if '"' in text else [text]
        parts[::2] = [part.translate(_AS_COMMAS) for part in parts[::2]]
        text = "".join(parts)
    return _ROW_OF_WORDS.sub(parted, f"\n{text}\n")[1:-1]


def loose_cells(line: str) -> list[str]:
    """The cells of a line that may be a header, or any text."""
    line = re.sub(r" in (\w+)\b(?![^(\[]{0,20}[)\]])", r" (\1)", line)  # a unit stays with its name
    plain = with_commas(line, word=_NAME)[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([plain], skipinitialspace=True))]


def require_one_separator(text: str, first_line: int = 1) -> None:
    """Refuse a row with marks of two kinds, as one of them may belong to a cell."""
    if sum(mark in text for mark in ",;|\t") > 1:
        bare = _QUOTED.sub(lambda cell: "\n" * cell[0].count("\n"), _kept_together(text))
        for number, line in enumerate(bare.split("\n"), first_line):
            if len(marks := [repr(mark) for mark in ",;|\t" if mark in line.strip()]) > 1:
                raise InputError(
                    f"line {number}: it has both {marks[0]} and {marks[1]}, so its cells are not "
                    'clear; part them with one, and put "quotes" round a cell that holds the other'
                )


def _kept_together(text: str) -> str:
    if "\t" in text and (" " in text or "," in text):  # tabs round a whole row only indent it
        text = _BETWEEN_TABS.sub(lambda x: x[1] if _SEVERAL_CELLS.search(x[1]) else x[0], text)
    text = _PADDING.sub("", text)
    has_both = "," in text and any(mark in text for mark in ";|\t")
    return _DECIMAL_COMMA.sub(lambda x: f'"{x[0].strip()}"', text) if has_both else text

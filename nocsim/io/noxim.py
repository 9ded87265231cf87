"""Noxim's traffic tables: `src dst [pir [por [t_on [t_off [period]]]]]` on each line."""

import re
from collections import defaultdict
from itertools import accumulate
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES
from nocsim.files import PathLike
from nocsim.files.text import TextFile, as_number, clipped, located, opened, whole_number

_COMMENT = "[%#]"
_COLUMNS = {
    "source": "src",
    "destination": "dst",
    "packets_per_cycle": "pir",
    "after_send_packets_per_cycle": "por",
    "on_cycle": "t_on",
    "off_cycle": "t_off",
    "period_cycles": "t_period",
}
_ROW = re.compile(r"\s*\d+\s+\d+(\s+[-+.\deE]+){0,5}\s*")


def looks_like_noxim(file: TextFile) -> bool:
    """Numbers between spaces, with no header. A square of them with no % is a matrix."""
    lines = [line for _, line in file.lines(_COMMENT)]
    if not lines or not _ROW.fullmatch(lines[0]):
        return False
    if re.search(r"^\s*%", file.text, re.MULTILINE):
        return True
    square = all(len(line.split()) == len(lines) for line in lines)
    return not square or (len(lines) > 2 and all(map(_ROW.fullmatch, lines)) and _has_rates(lines))


def _has_rates(lines: list[str]) -> bool:
    """Whether the third column has a fraction in every row."""
    return all("." in line.split()[2] for line in lines)


def read_noxim(path: PathLike) -> list[dict[str, Any]]:
    """A row has a key only for the columns that Noxim would take from it."""
    with opened(path) as file:
        rows = []
        for number, line in file.lines(_COMMENT):
            notes: list[str] = []
            with located(f"line {number}"):
                rows.append(_row(line.split(), notes))
            file.notes.extend(f"line {number}: {note}" for note in notes)
        if not rows:
            raise InputError("it has no rows; write src dst pir on each line, as in 0 5 0.01")
        _note_overloaded_sources(rows, file.notes)
        return rows


def _row(words: list[str], notes: list[str]) -> dict[str, Any]:
    if not 2 <= len(words) <= len(_COLUMNS):
        raise InputError(
            f"'{clipped(' '.join(words))}' should be 2 to 7 numbers between spaces: "
            f"{' '.join(_COLUMNS.values())} (a comment starts with %)"
        )
    values = {key: _value(key, word, notes) for key, word in zip(_COLUMNS, words, strict=False)}
    row = {key: value for key, value in values.items() if value is not None}
    on, off, period = row.get("on_cycle", 0), row.get("off_cycle"), row.get("period_cycles")
    if off is not None and off <= on:
        raise InputError(f"t_off = {off}, but it should be above t_on = {on}")
    if period is not None and period <= (off or 0):
        raise InputError(f"t_period = {period}, but it should be above t_off = {off}")
    return row


def _value(key: str, word: str, notes: list[str]) -> float | None:
    """Parse a column's value. None where Noxim uses its default instead."""
    name = _COLUMNS[key]
    if name in ("src", "dst"):
        return whole_number(name, word, 0, 2**31 - 1)
    if name.startswith("t_"):
        cycle = whole_number(name, word, -MAX_CYCLES, MAX_CYCLES)
        return cycle if cycle >= (name == "t_period") else None
    if (chance := as_number(word)) is None:
        raise InputError(f"{name} = {clipped(word)}, but it should be a number from 0 to 1")
    if chance > 1:
        notes.append(f"{name} = {clipped(word)} is above 1, so as in Noxim it counts as not given")
    return chance if 0 <= chance <= 1 else None


def _note_overloaded_sources(rows: list[dict[str, Any]], notes: list[str]) -> None:
    by_source = defaultdict(list)
    for row in rows:
        by_source[row["source"]].append(row)
    peaks = {source: _peak(own) for source, own in by_source.items()}
    if over := [source for source, peak in peaks.items() if peak > 1 + 1e-9]:
        others = f" (and {len(over) - 1} more sources for over 1)" * (len(over) > 1)
        notes.append(
            f"source {over[0]} asks for up to {peaks[over[0]]:g} packets a cycle{others}, "
            "but a source makes at most one"
        )


def _peak(rows: list[dict[str, Any]]) -> float:
    """The most that rows ask for at once. With unlike periods, any of them may coincide."""
    if len({row.get("period_cycles") for row in rows}) > 1:
        return float(sum(row.get("packets_per_cycle", 0) for row in rows))
    rates = [row.get("packets_per_cycle", 0) for row in rows]
    steps = [(row.get("on_cycle", 0) + 1, rate) for row, rate in zip(rows, rates, strict=True)]
    steps += [(r.get("off_cycle", 2 * MAX_CYCLES), -x) for r, x in zip(rows, rates, strict=True)]
    return float(max(accumulate(change for _, change in sorted(steps))))

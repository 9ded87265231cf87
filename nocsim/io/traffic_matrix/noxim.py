"""Noxim's traffic tables: `src dst [pir [por [t_on [t_off [t_period]]]]]` on each line."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES
from nocsim.files.text import TextFile, clipped, whole_number
from nocsim.files.text_table import column_meaning, decimal, read_table
from nocsim.io.traffic_matrix.cells import NAMES

NOXIM_NAMES = {
    "src": NAMES["source"],
    "dst": NAMES["destination"],
    **{x: re.compile(x.replace("_", "")) for x in ("pir", "por", "t_on", "t_off", "t_period")},
}
_KEYS = (
    *("source", "destination", "packets_per_cycle", "after_send_packets_per_cycle"),
    *("on_cycle", "off_cycle", "period_cycles"),
)
_WANTED = "src dst pir on each line, as in 0 5 0.01"


def read_noxim(file: TextFile) -> list[dict[str, Any]]:
    """A row has a key only for the columns that Noxim would take from it."""
    file = replace(file, text=re.sub("%.*", "", file.text))
    is_known = partial(column_meaning, patterns=NOXIM_NAMES)
    table = read_table(file, is_known, _WANTED)
    if not table.header and "," not in file.text:  # to Noxim, any blank space is one separator
        table = read_table(replace(file, text=file.text.replace("\t", " ")), is_known, _WANTED)
    table.require_room(bytes_per_row=700)
    rows, columns = [], table.meanings(NOXIM_NAMES, len(NOXIM_NAMES))
    for line, (row, notes) in table.parsed(_row, list(NOXIM_NAMES), columns, required=2):
        rows.append(row)
        file.notes.extend(f"line {line}: {note}" for note in notes)
    _note_overloaded_sources(rows, file.notes)
    return rows


def _row(*cells: str) -> tuple[dict[str, Any], list[str]]:
    notes: list[str] = []
    row = {
        key: value
        for key, name, cell in zip(_KEYS, NOXIM_NAMES, cells, strict=True)
        if (cell or name in ("src", "dst")) and (value := _value(name, cell, notes)) is not None
    }
    on, off, period = row.get("on_cycle", 0), row.get("off_cycle"), row.get("period_cycles")
    if off is not None and off <= on:
        raise InputError(f"t_off = {off}, but it should be above t_on = {on}")
    if period is not None and period <= (off or 0):
        raise InputError(f"t_period = {period}, but it should be above t_off = {off}")
    return row, notes


def _value(name: str, word: str, notes: list[str]) -> float | None:
    """Parse a column's value. None where Noxim uses its default instead."""
    if name in ("src", "dst"):
        return whole_number(name, word, 0, 2**31 - 1)
    if name.startswith("t_"):
        cycle = whole_number(name, word, -MAX_CYCLES, MAX_CYCLES)
        return cycle if cycle >= (name == "t_period") else None
    if (chance := decimal(word)) is None:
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

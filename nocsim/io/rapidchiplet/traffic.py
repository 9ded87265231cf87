"""A design's traffic or trace. Its units are the nodes, numbered chiplet by chiplet."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES, MAX_FLITS
from nocsim.files.text import as_number, clipped, whole_number
from nocsim.io.rapidchiplet.design import Design, as_list, as_table
from nocsim.io.rapidchiplet.network import Layout
from nocsim.workload import Matrix, Messages
from nocsim.workload.graphs import MessageGraph

MOST_PAIRS = 2**22

_TWO = r"__tuple__: *\[ *(\d{1,9}) *, *(\d{1,9}) *\]"
_BY_CHIPLET = re.compile(_TWO)
_BY_UNIT = re.compile(rf'__tuple__: *\[ *"{_TWO}" *, *"{_TWO}" *\]')

Pair = tuple[int, int, float]


def read_matrix(design: Design, layout: Layout, fields: Mapping[str, Any]) -> Matrix:
    """`fields` give its load and its packets."""
    by_unit = design.has("traffic_by_unit")
    with design.part("traffic_by_unit" if by_unit else "traffic_by_chiplet") as content:
        rates = {key: _rate(key, value) for key, value in as_table(content).items()}
        pairs = (_by_unit if by_unit else _by_chiplet)(layout, rates)
        if not (pairs := sorted(pair for pair in pairs if pair[2])):
            raise InputError("no pair has a rate above 0; give some one")
    sent = dict.fromkeys((source for source, _, _ in pairs), 0.0)
    for source, _, rate in pairs:
        sent[source] += rate
    if not math.isclose(min(sent.values()), max(sent.values()), rel_tol=1e-3):
        design.note(
            "its units send at unlike rates, as in RapidChiplet's proxies; "
            "its BookSim gives them all one rate"
        )
    return Matrix.from_dict({**fields, "pairs": pairs})


def _rate(key: str, value: object) -> float:
    if (rate := as_number(str(value))) is None or not 0 <= rate <= 1e9:
        raise InputError(f"{clipped(key)} = {clipped(str(value))}, but it should be from 0 to 1e9")
    return rate


def _numbers(pattern: re.Pattern[str], key: str) -> list[int]:
    if not (found := pattern.fullmatch(key)):
        what = "units" if pattern is _BY_UNIT else "chiplets"
        raise InputError(
            f"the key {clipped(key)} is not a pair of {what}, as RapidChiplet writes it"
        )
    return list(map(int, found.groups()))


def _nodes(layout: Layout, chiplet: int) -> range:
    router = layout.router("chiplet", chiplet)
    return range(layout.first_nodes[router], layout.first_nodes[router + 1])


def _node(layout: Layout, chiplet: int, unit: int) -> int:
    if unit >= len(nodes := _nodes(layout, chiplet)):
        raise InputError(
            f"chiplet {chiplet} has no unit {unit}; name one from 0 to {len(nodes) - 1}"
        )
    return nodes[unit]


def _by_unit(layout: Layout, rates: Mapping[str, float]) -> list[Pair]:
    numbered = ((_numbers(_BY_UNIT, key), rate) for key, rate in rates.items())
    return [(_node(layout, *x[:2]), _node(layout, *x[2:]), rate) for x, rate in numbered]


def _by_chiplet(layout: Layout, rates: Mapping[str, float]) -> list[Pair]:
    """The units of two chiplets share their rate evenly."""
    ends = [[_nodes(layout, x) for x in _numbers(_BY_CHIPLET, key)] for key in rates]
    if (count := sum(len(senders) * len(receivers) for senders, receivers in ends)) > MOST_PAIRS:
        raise InputError(f"it makes {count:,} pairs of units, but the limit is {MOST_PAIRS:,}")
    return [
        (source, destination, rate / len(senders) / len(receivers))
        for (senders, receivers), rate in zip(ends, rates.values(), strict=True)
        for source in senders
        for destination in receivers
    ]


def read_trace(design: Design, layout: Layout, timed: bool) -> Messages:
    """Each packet is a message of one packet. Unless `timed`, it starts as soon as it may."""
    with design.part("trace") as content:
        if not (packets := [_packet(design, layout, *x) for x in enumerate(as_list(content))]):
            raise InputError("it has no packets; add some")
        ids, sources, destinations, flits, cycles, waiting = zip(*packets, strict=True)
        row_of = {each: row for row, each in enumerate(ids)}
        if len(row_of) < len(ids):
            raise InputError(f"two packets have the id {Counter(ids).most_common(1)[0][0]}")
        if absent := [each for later in waiting for each in later if each not in row_of]:
            raise InputError(f"reverse_dependencies has {absent[0]}, but no packet has that id")
        after = [(row_of[each], row) for row, later in enumerate(waiting) for each in later]
        graph = MessageGraph(
            sources, destinations, flits=flits, cycle=cycles if timed else 0, after=after, ids=ids
        )
    return Messages(name="trace", graph=graph, packet_flits=max(flits))


def _packet(design: Design, layout: Layout, number: int, content: object) -> tuple[Any, ...]:
    with design.table(content, f"packet {number}") as table:
        source, destination = (
            _node(layout, *(table.integer(f"{end}_{x}", 0, 2**31) for x in ("chiplet", "unit")))
            for end in ("source", "destination")
        )
        waiting = as_list(table.value("reverse_dependencies", []))
        return (
            table.integer("id", 0, 2**53),
            source,
            destination,
            table.integer("size_in_flits", 1, MAX_FLITS),
            table.integer("injection_cycle", 0, MAX_CYCLES),
            [whole_number("reverse_dependencies", str(each), 0, 2**53) for each in waiting],
        )

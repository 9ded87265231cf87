"""A topology file: its counts, the numbers of its switches, and a row for each link."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, as_number, clipped, located, whole_number
from nocsim.io.ns3.rows import cells_of, counted, first_row, gbytes_per_s, nanoseconds, rows_of

MOST_NODES = 2**16
"""ns-3's addresses have room for no more."""
MOST_LINKS = 2**20


class Cable(NamedTuple):
    gbytes_per_s: float
    delay_ns: float
    error_rate: float


@dataclass(frozen=True)
class TopologyFile:
    nodes: int
    """Hosts and switches, which ns-3 numbers together."""
    switches: frozenset[int]
    nvswitches: frozenset[int]
    """Those among the switches that are NVSwitches."""
    cables: dict[tuple[int, int], Cable]
    """By their ends, the lower first."""
    is_simai: bool


def read_topology(file: TextFile) -> TopologyFile:
    rows = rows_of(file)
    line, header = first_row(rows)
    with located(f"line {line}"):
        nodes, nvswitches, others, links = _counts(cells := cells_of(header), file.notes)
    listed: list[int] = []
    while len(listed) < nvswitches + others:
        line, row = first_row(rows)
        with located(f"line {line}, which should list the {nvswitches + others:,} switches"):
            listed += [whole_number("a switch", x, 0, nodes - 1) for x in cells_of(row)]
    if not len(listed) == len(switches := frozenset(listed)) == nvswitches + others:
        raise InputError(
            f"its header counts {nvswitches + others:,} switches, but line {line} makes that "
            f"{len(listed):,}, of which {len(switches):,} differ; mend the count or the list"
        )

    cables: dict[tuple[int, int], Cable] = {}
    for line, row in counted(rows, links, "links", file.notes):
        with located(f"line {line}"):
            ends, cable = _link(cells_of(row), nodes, switches)
        cables[ends] = cable
    if repeats := links - len(cables):
        file.notes.append(
            f"{repeats:,} links join the same nodes as a later one, and are left out, as ns-3 "
            "routes only by the last"
        )
    return TopologyFile(nodes, switches, frozenset(listed[:nvswitches]), cables, len(cells) == 6)


def _counts(cells: list[str], notes: list[str]) -> tuple[int, int, int, int]:
    """The nodes, the NVSwitches, the other switches and the links."""
    if len(cells) == 6:
        notes.append(
            f"left out, as only SimAI's own collectives use them: {clipped(cells[1])} GPUs to a "
            f"server, of the type {clipped(cells[5])}"
        )
    elif len(cells) != 3:
        raise InputError(
            f"'{clipped(' '.join(cells))}' should count nodes, switches and links; or for SimAI, "
            "nodes, GPUs to a server, NVSwitches, other switches and links, and name the GPU"
        )
    nvswitches, others, links = cells[2:5] if len(cells) == 6 else ("0", *cells[1:])
    nodes = whole_number("the count of nodes", cells[0], 3, MOST_NODES)
    first = whole_number("the count of NVSwitches", nvswitches, 0, nodes - 2)
    second = whole_number("the count of switches", others, int(not first), nodes - 2 - first)
    return nodes, first, second, whole_number("the count of links", links, 2, MOST_LINKS)


def _link(cells: list[str], nodes: int, switches: frozenset[int]) -> tuple[tuple[int, int], Cable]:
    if len(cells) != 5:
        raise InputError(
            f"'{clipped(' '.join(cells))}' should be two nodes, a rate, a delay and an error rate, "
            "as in 0 1 100Gbps 1000ns 0"
        )
    low, high = sorted(whole_number("a node", cell, 0, nodes - 1) for cell in cells[:2])
    if low == high:
        raise InputError(f"it joins node {low} to itself; remove it")
    if low not in switches and high not in switches:
        raise InputError(f"it joins the hosts {low} and {high}, but here a link needs a switch")
    return (low, high), _cable(*cells[2:])


@lru_cache(256)
def _cable(rate: str, delay: str, errors: str) -> Cable:
    if (chance := as_number(errors)) is None or not 0 <= chance <= 0.5:
        raise InputError(f"the error rate = {clipped(errors)}, but it should be from 0 to 0.5")
    return Cable(gbytes_per_s("the rate", rate), nanoseconds("the delay", delay), chance)

"""Noxim's traffic: its patterns, its process of injection, and the files that it names."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES, MAX_FLITS
from nocsim.files.text import TextFile, clipped, located, opened, whole_number
from nocsim.io.document import Document
from nocsim.io.named_file import named_file
from nocsim.io.traffic_matrix import read_pairs
from nocsim.topology import Graph, Mesh
from nocsim.topology.network import Integers
from nocsim.workload import (
    BitReversal,
    Matrix,
    Messages,
    OtherNodes,
    RandomTraffic,
    Shuffle,
    Transpose,
    Uniform,
)
from nocsim.workload.base import Bursts
from nocsim.workload.graphs import MessageGraph

MOST_NODES_FOR_PAIRS = 1024
"""Leaving out a node's packets to itself takes memory for each pair of nodes."""
MOST_PARTNERS = 2**16
_KEY = "traffic_distribution"


def read_traffic(
    config: Document, topology: Mesh | Graph, file: TextFile
) -> RandomTraffic | Messages:
    least = config.integer("min_packet_size", 1, MAX_FLITS)
    lengths = range(least, config.integer("max_packet_size", least, MAX_FLITS) + 1)
    nodes = topology.size().nodes

    def permutation(make: Callable[[int, int, dict[str, Any]], RandomTraffic]) -> RandomTraffic:
        if not isinstance(topology, Mesh):
            raise config.refusal(_KEY, "Noxim defines that only on a mesh; use TRAFFIC_RANDOM")
        injection = _injection(config, lengths, file.notes)
        with located(f"{_KEY} = {config.text(_KEY)}"):
            return make(topology.shape[0], topology.shape[1], injection)

    kinds: dict[str, Callable[[], RandomTraffic | Messages]] = {
        "TRAFFIC_RANDOM": lambda: _random(nodes, _injection(config, lengths, file.notes), file),
        "TRAFFIC_TRANSPOSE1": lambda: permutation(_transpose1),
        "TRAFFIC_TRANSPOSE2": lambda: permutation(_transpose2),
        "TRAFFIC_BIT_REVERSAL": lambda: permutation(_bit_reversal),
        "TRAFFIC_SHUFFLE": lambda: permutation(_shuffle),
        "TRAFFIC_BUTTERFLY": lambda: permutation(_butterfly),
        "TRAFFIC_TABLE_BASED": lambda: _table(config, lengths, file),
        "TRAFFIC_HARDCODED": lambda: _hardcoded(config, lengths, nodes, file),
    }
    return config.choice(_KEY, kinds)()


def _packets(lengths: range) -> dict[str, Any]:
    if len(lengths) == 1:
        return {"packet_flits": lengths[0]}
    return {"packet_mix": dict.fromkeys(lengths, 1)}


def _injection(config: Document, lengths: range, notes: list[str]) -> dict[str, Any]:
    """The keys of a class whose chance of a packet depends on whether the last cycle had one."""
    if not (after_idle := config.real("packet_injection_rate", 0, 1)):
        raise config.refusal("packet_injection_rate", "it should be above 0")
    after_send = config.real("probability_of_retransmission", 0, 1, after_idle)
    mean_flits = (lengths[0] + lengths[-1]) / 2
    if after_send == after_idle:
        return _packets(lengths) | {"load": after_idle * mean_flits}
    on, off = (1 / max(chance, 1 / MAX_CYCLES) for chance in (1 - after_send, after_idle))
    bursts = Bursts(on_cycles=on, off_cycles=off)
    notes.append(
        f"probability_of_retransmission = {after_send:g} is not packet_injection_rate, so sources "
        f"are on/off, at {bursts.duty:.4g} packets a cycle; make them equal to sweep the load"
    )
    return _packets(lengths) | {"load": bursts.duty * mean_flits, "bursts": bursts}


def _random(nodes: int, injection: dict[str, Any], file: TextFile) -> RandomTraffic:
    if nodes <= MOST_NODES_FOR_PAIRS:
        return OtherNodes(**injection)
    file.notes.append(f"unlike in Noxim, one packet in {nodes:,} goes to its own source")
    return Uniform(**injection)


def _pairs(partner: Callable[[Integers], Integers], nodes: int, keys: dict[str, Any]) -> Matrix:
    if nodes > MOST_PARTNERS:
        raise InputError(f"the mesh has {nodes:,} nodes, but the limit is {MOST_PARTNERS:,}")
    partners = enumerate(partner(np.arange(nodes)).tolist())
    return Matrix.from_dict(keys | {"pairs": [(*pair, keys["load"]) for pair in partners]})


def _transpose1(width: int, height: int, keys: dict[str, Any]) -> RandomTraffic:
    def partner(node: Integers) -> Integers:
        y, x = np.divmod(node, width)
        return np.asarray((height - 1 - x).clip(0) * width + (width - 1 - y).clip(0))

    return _pairs(partner, width * height, keys)


def _transpose2(width: int, height: int, keys: dict[str, Any]) -> RandomTraffic:
    def partner(node: Integers) -> Integers:
        y, x = np.divmod(node, width)
        return np.asarray(x.clip(0, height - 1) * width + y.clip(0, width - 1))

    return Transpose(**keys) if width == height else _pairs(partner, width * height, keys)


def _highest_bit(nodes: int) -> int:
    if nodes.bit_count() > 1:
        raise InputError(f"it needs a number of nodes that is a power of two, not {nodes}")
    return nodes // 2


def _bit_reversal(width: int, height: int, keys: dict[str, Any]) -> RandomTraffic:
    _highest_bit(width * height)
    return BitReversal(**keys)


def _shuffle(width: int, height: int, keys: dict[str, Any]) -> RandomTraffic:
    _highest_bit(width * height)
    return Shuffle(**keys)


def _butterfly(width: int, height: int, keys: dict[str, Any]) -> RandomTraffic:
    """The highest and the lowest bit of a node's number change places."""
    high = _highest_bit(width * height)
    return _pairs(lambda x: x & high - 2 | x // high | x % 2 * high, width * height, keys)


def _table(config: Document, lengths: range, file: TextFile) -> Matrix:
    """A table's times include Noxim's reset, so one that has any starts after that."""
    rows = read_pairs(named_file(config, "traffic_table_filename", file), format="noxim")
    usual = {"packets_per_cycle": config.real("packet_injection_rate", 0, 1)}
    is_timed = any(row.keys() & {"on_cycle", "off_cycle"} for row in rows)
    start = config.integer("reset_time", 0, MAX_CYCLES) if is_timed else 0
    pairs = [usual | row for row in rows]
    return Matrix.from_dict(_packets(lengths) | {"pairs": pairs, "start_cycle": start})


def _hardcoded(config: Document, lengths: range, nodes: int, file: TextFile) -> Messages:
    """Each line is a packet's `src dst`, or -1 for the end of a cycle."""
    cycles, cycle = config.integer("simulation_time", 1, MAX_CYCLES), 0
    packets: list[tuple[int, ...]] = []
    with opened(named_file(config, "traffic_hardcoded_filename", file)) as listed:
        for number, line in listed.lines("[%#]"):
            with located(f"line {number}"):
                if (words := line.split())[0] == "-1":
                    cycle += 1
                elif len(words) != 2:
                    raise InputError(f"'{clipped(line)}' should be src dst, or -1 to end a cycle")
                elif cycle < cycles:
                    packets.append((cycle, *(whole_number("node", x, 0, nodes - 1) for x in words)))
                else:
                    listed.notes.append("its packets after simulation_time are left out")
        if not packets:
            raise InputError("it has no packets; write src dst on a line for each")
        listed.notes.append("the run lasts until its packets have arrived, and is measured whole")
    start, source, destination = np.transpose(packets)
    flits = np.random.default_rng(0).choice(lengths, len(packets))
    graph = MessageGraph(source, destination, flits=flits, cycle=start)
    return Messages(graph=graph, packet_flits=lengths[-1])

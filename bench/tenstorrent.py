"""The Tenstorrent presets beside measured silicon: `python -m bench.tenstorrent`.

A write is its data and then a one-flit acknowledgement, after a software overhead. That is the one
fitted figure: the whole number of cycles that makes a chip's worst error least.
"""

import warnings
from typing import NamedTuple

import nocsim as ns

MEASURED = {
    "wormhole": {64: (210, 293), 8192: (525, 613), 65536: (2431, 2501)},
    "blackhole": {64: (208, 358), 8192: (344, 510), 65536: (1281, 1441)},
}
"""Cycles to the neighbour in the same column, and on the diagonal, from tenstorrent/tt-metal."""
NEIGHBOURS = ("same column", "diagonal")
DATA_FLITS = 256


class Entry(NamedTuple):
    size: int
    neighbour: str
    measured: int
    simulated: int

    @property
    def error(self) -> float:
        return self.simulated / self.measured - 1


def write_cycles(chip: str, size: int, diagonal: bool, overhead: int) -> int:
    scenario, builder = ns.example(chip), ns.MessageBuilder()
    target = scenario.topology.build().node_shape[0] + diagonal
    data = builder.send(0, target, bytes=size, after=builder.compute(0, overhead))
    builder.send(target, 0, flits=1, after=data)
    write = ns.Messages(graph=builder.build(), packet_flits=DATA_FLITS, header_flits=1)
    with warnings.catch_warnings(action="ignore", category=ns.NocsimWarning):
        cycles = ns.run(scenario.replace(traffic=write)).completion_cycles
    assert cycles is not None
    return cycles


def entries(chip: str, overhead: int) -> list[Entry]:
    return [
        Entry(
            size, NEIGHBOURS[diagonal], cycles, write_cycles(chip, size, bool(diagonal), overhead)
        )
        for size, pair in MEASURED[chip].items()
        for diagonal, cycles in enumerate(pair)
    ]


def fitted_overhead(chip: str) -> int:
    bare = entries(chip, 0)
    return min(range(500), key=lambda more: max(abs(x.error + more / x.measured) for x in bare))


def main() -> None:
    for chip in MEASURED:
        overhead = fitted_overhead(chip)
        print(f"{chip}, with an overhead of {overhead} cycles")
        for x in entries(chip, overhead):
            print(f"{x.size:8,} B  {x.neighbour:12}{x.measured:6}{x.simulated:6}{x.error:+8.1%}")


if __name__ == "__main__":
    main()

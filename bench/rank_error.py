"""The rank error of interleaved PIFOs against plain spreading: `python -m bench.rank_error`.

One node's queue of four PIFOs gets two packets for each that it sends, until it is full.
"""

import argparse
from collections.abc import Callable
from typing import Any

import nocsim as ns

RANKS = 65_536
RANGES = (2, 4, 8, 16, 32, 64)


def at_random(packet: Any, now: int, state: Any) -> int:
    """Independent and uniform: Park and Miller's generator, with its state kept as the flow's."""
    state[0] = max(state[0], 1) * 48_271 % (2**31 - 1)
    return int(state[0] % RANKS)


def in_step(packet: Any, now: int, state: Any) -> int:
    """Four bands of ranks take turns, so that spreading puts each band in a PIFO of its own."""
    state[0] = max(state[0], 1) * 48_271 % (2**31 - 1)
    return int(packet.created % 4 * (RANKS // 4) + state[0] % (RANKS // 4))


def measure(scheduler: ns.Scheduler, packets: int) -> tuple[float, float, int]:
    scenario = ns.Scenario(
        topology=ns.Mesh(shape=(2, 1)),
        router=ns.Router(buffer_flits=16),
        scheduler=scheduler,
        traffic=(ns.Flow(source=0, destination=1, load=2, packet_flits=2),),
        run=ns.Run(warmup_cycles=0, measure_cycles=2 * packets, drain=False),
    )
    error = ns.run(scenario, progress=False).rank_error
    assert error
    return error.mean, error.p99, error.max


def compare(rank: Callable[..., int], packets: int) -> None:
    shared: dict[str, Any] = {"rank": rank, "at": ("sources",), "source_packets": packets}
    mean, p99, most = baseline = measure(ns.SpreadPifo(**shared), packets)
    print(f"\n{rank.__name__}\n{'R':>8}{'mean':>10}{'p99':>8}{'max':>8}   against spreading")
    print(f"{'spread':>8}{mean:10.2f}{p99:8.0f}{most:8}", flush=True)
    for ranges in RANGES:
        scheduler = ns.InterleavedPifo(ranges=ranges, max_rank=RANKS - 1, **shared)
        mean, p99, most = measure(scheduler, packets)
        ratios = f"mean 1/{baseline[0] / mean:.1f}, max 1/{baseline[2] / most:.1f}"
        published = "   published: 1/64" * (ranges == 64)
        print(f"{ranges:8}{mean:10.2f}{p99:8.0f}{most:8}   {ratios}{published}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=10_000, help="the queue's capacity")
    packets = parser.parse_args().packets
    for rank in (at_random, in_step):
        compare(rank, packets)


if __name__ == "__main__":
    main()

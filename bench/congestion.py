"""The figures of docs/congestion.md: `python -m bench.congestion`."""

import warnings

import numpy as np

import nocsim as ns

SENDERS, MESSAGE_BYTES, STAGGER_NS = 16, 50_000_000, 200_000
PACKET_BYTES = 1024


def staggered_incast(pacing: ns.Pacing | None, flit_bytes: int = 256) -> ns.Result:
    """Each sender is a class, so that the result has its rate over time."""
    base, clock_ghz = ns.example("incast"), 12.5 / flit_bytes
    stagger = round(STAGGER_NS * clock_ghz)
    graphs = (
        ns.MessageGraph(1 + x, 0, bytes=MESSAGE_BYTES, cycle=stagger * x) for x in range(SENDERS)
    )
    packet_flits = PACKET_BYTES // flit_bytes
    scenario = base.replace(
        flit_bytes=flit_bytes,
        clock_ghz=clock_ghz,
        router=base.router.replace(pool_flits=2**24 // flit_bytes),
        traffic=[ns.Messages(graph=x, pacing=pacing, packet_flits=packet_flits) for x in graphs],
    )
    return ns.run(scenario, progress=False)


def settled_rates(result: ns.Result) -> np.ndarray:
    """In flits a cycle, over the second half of the time until the first message is complete."""
    series = result.tables.series
    last = np.searchsorted(series.cycle, result.messages.done.min()) - 1
    ends = [np.searchsorted(series.cycle, series.cycle[last] / 2), last]
    return np.asarray(np.ptp(series.delivered[ends, :SENDERS], axis=0) / np.ptp(series.cycle[ends]))


def incast_row(pacing: ns.Pacing | None, flit_bytes: int) -> str:
    result = staggered_incast(pacing, flit_bytes)
    rates, congestion = settled_rates(result), result.congestion
    assert congestion
    jain = rates.sum() ** 2 / SENDERS / (rates @ rates)
    mean, most = (
        x * flit_bytes / 1000 for x in (congestion.queue_mean_flits, congestion.queue_max_flits)
    )
    return (
        f"| {pacing.kind if pacing else 'None'} | {flit_bytes:,} | {jain:.3f} | "
        f"{rates.sum():.1%} | {mean:,.1f} | {most:,.0f} | {congestion.pauses:,} | "
        f"{result.simulation_seconds:.1f} |"
    )


def main() -> None:
    warnings.simplefilter("ignore", ns.NocsimWarning)
    write = ns.run(ns.example("scale_up_ethernet"), progress=False)
    cycles = write.completion_cycles or 0
    print(f"Scale-Up Ethernet: {cycles} cycles, {cycles / write.scenario.clock_ghz:.2f} ns")
    print("| Pacing | Flit, bytes | Jain | Used | Mean queue, kB | Longest, kB | Pauses | s |")
    print(incast_row(None, 256))
    for pacing in (ns.Dcqcn(), ns.Hpcc()):
        for flit_bytes in (64, 256, 1024):
            print(incast_row(pacing, flit_bytes))


if __name__ == "__main__":
    main()

"""What the rank programs achieve in both kinds of router: `python -m bench.policies`."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

import nocsim as ns

PLACEMENTS = ((0, 7, 56), (0, 8, 9), (0, 1, 2), (60, 61, 55))
Row = tuple[str, str]


def run(
    router: ns.Router, rank: str | None, shape: tuple[int, int], traffic: Sequence[ns.Traffic]
) -> ns.Result:
    scenario = ns.Scenario(
        topology=ns.Mesh(shape=shape),
        router=router,
        scheduler=ns.Pifo(rank=rank) if rank else ns.RoundRobin(),
        traffic=tuple(traffic),
        run=ns.Run(warmup_cycles=2000, measure_cycles=10_000),
    )
    return ns.run(scenario, progress=False)


def weights(router: ns.Router) -> Iterator[Row]:
    for flits in (1, 2, 4, 16):
        errors: list[float] = []
        for sources, order in product(PLACEMENTS, permutations((1, 2, 4))):
            traffic = [
                ns.Flow(source=source, destination=63, load=1, weight=weight, packet_flits=flits)
                for source, weight in zip(sources, order, strict=True)
            ]
            flows = run(router, "stfq", (8, 8), traffic).flows
            errors += [abs(x.share * 7 / w - 1) for x, w in zip(flows, order, strict=True)]
        yield f"1:2:4, worst error, {flits}-flit packets", f"{max(errors):.1%}"


def lines(router: ns.Router) -> Iterator[Row]:
    for rank, count in product(("stfq", None), (4, 8, 16, 32)):
        traffic = [ns.Flow(source=source, destination=count, load=1) for source in range(count)]
        index = run(router, rank, (count + 1, 1), traffic).jain_index
        yield f"Jain's index, {count} flows, {rank or 'round robin'}", f"{index:.3f}"


def priority(router: ns.Router) -> Iterator[Row]:
    for rank, load in (("priority", 0), ("priority", 1), (None, 1)):
        traffic = [ns.Uniform(load=0.02, reserved_vcs=1), ns.Uniform(load=load, priority=1)]
        latency = run(router, rank, (8, 8), traffic).classes["uniform_0"].latency
        label = f"top class's p99, background {load}, {rank or 'round robin'}"
        yield label, f"{latency.p99:.0f}" if latency else "saturated"


def sizes(router: ns.Router) -> Iterator[Row]:
    traffic = [ns.Uniform(load=0.1, packet_flits=2), ns.Uniform(load=0.4, packet_flits=32)]
    for rank in ("fifo", "srpt"):
        latency = run(router, rank, (4, 4), traffic).latency
        yield f"mean latency of mixed sizes, {rank}", f"{latency.mean:.1f}" if latency else "none"


def deadlines(router: ns.Router) -> Iterator[Row]:
    traffic = [ns.Uniform(load=0.15, deadline_cycles=50), ns.Uniform(load=0.5, deadline_cycles=500)]
    for rank in ("fifo", "edf", "lstf"):
        classes = run(router, rank, (4, 4), traffic).classes.values()
        yield f"missed deadlines, {rank}", f"{sum(x.missed_deadlines or 0 for x in classes)}"


def main() -> None:
    router = ns.Router(vcs=4, buffer_flits=16)
    print(f"{'':48}{'input':>10}{'output':>10}")
    for study in (weights, lines, priority, sizes, deadlines):
        rows = zip(study(router), study(router.replace(queueing="output")), strict=True)
        for (label, input_queued), (_, output_queued) in rows:
            print(f"{label:48}{input_queued:>10}{output_queued:>10}", flush=True)


if __name__ == "__main__":
    main()

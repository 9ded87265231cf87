"""How the cost of runs and sweeps grows with their size: `python -m bench.growth_runs`."""

import time
import warnings

import numpy as np

import nocsim as ns

TRANSPORTS = {
    "window": {"pacing": ns.Window(flits=8)},
    "grants": {"pacing": ns.Grants(window_flits=4, overcommit=2)},
    "DCQCN": {"pacing": ns.Dcqcn()},
    "HPCC": {"pacing": ns.Hpcc()},
    "go-back-N": {"recovery": ns.GoBackN()},
    "selective recovery": {"recovery": ns.Selective()},
}


def print_row(what: str, size: int, small: float, large: float, unit: str = "s") -> None:
    print(f"| {what} | {size:,} | {small:.2f} {unit} | {large:.2f} {unit} | {large / small:.1f} |")


def seconds_with_open_messages(count: int, transport: dict[str, object]) -> float:
    """CPU time of a run in which one node has all the messages open at once, to one other."""
    graph = ns.MessageGraph(np.zeros(count, int), 1, flits=16)
    scenario = ns.Scenario(
        topology=ns.FatTree(arity=4, levels=1),
        router=ns.Router(queueing="shared", vcs=2, buffer_flits=64),
        endpoint=ns.Endpoint(engines=count),
        traffic=(ns.Messages.model_validate({"graph": graph, **transport}),),
    )
    start = time.process_time()
    ns.run(scenario, threads=1, progress=False)
    return time.process_time() - start


def open_messages(count: int = 10_000) -> None:
    for name, transport in TRANSPORTS.items():
        _, small, large = (seconds_with_open_messages(n, transport) for n in (1, count, 10 * count))
        print_row(f"Open messages, {name}", count, small, large)


def main() -> None:
    warnings.simplefilter("ignore", ns.NocsimWarning)
    print("| Case | n | At n | At 10 n | Ratio |")
    open_messages()


if __name__ == "__main__":
    main()

"""What ten times the input costs the readers of ns-3 and Noxim: `python -m bench.growth_ns3`."""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import nocsim as ns

Reading = Callable[[], object]
REPEATS = 2
HOSTS_PER_LEAF, SPINES = 32, 4
NOXIM = """{mesh_dim_x: 4, mesh_dim_y: 4, buffer_depth: 4, flit_size: 32, n_virtual_channels: 1,
routing_algorithm: XY, clock_period_ps: 1000, simulation_time: 1000000, stats_warm_up_time: 0,
min_packet_size: 8, max_packet_size: 8, traffic_distribution: TRAFFIC_HARDCODED,
traffic_hardcoded_filename: packets.txt}"""


def ns3(folder: Path, hosts: int, flows: int) -> Reading:
    leaves = hosts // HOSTS_PER_LEAF
    switches = range(hosts, hosts + leaves + SPINES)
    ends = [(host, hosts + host // HOSTS_PER_LEAF) for host in range(hosts)]
    ends += [(leaf, spine) for leaf in switches[:leaves] for spine in switches[leaves:]]
    lines = [f"{switches.stop} {len(switches)} {len(ends)}", " ".join(map(str, switches))]
    lines += [f"{one} {other} 100Gbps 1000ns 0" for one, other in ends]
    rows = (f"{x % hosts} {(x + 1) % hosts} 3 100 {x + 1} {2 + x / 1e6:.9f}" for x in range(flows))
    (folder / "net.txt").write_text("\n".join(lines))
    (folder / "flow.txt").write_text("\n".join([str(flows), *rows]))
    return lambda: ns.read_scenario(folder / "net.txt", str(folder / "flow.txt"), format="ns3")


def noxim_packets(folder: Path, packets: int) -> Reading:
    (folder / "a.yaml").write_text(NOXIM)
    (folder / "packets.txt").write_text("0 5\n-1\n" * packets)
    return lambda: ns.read_scenario(folder / "a.yaml")


READERS: dict[str, tuple[Callable[[Path, int], Reading], int]] = {
    "ns-3, flows": (lambda folder, flows: ns3(folder, 320, flows), 100_000),
    "ns-3, hosts": (lambda folder, hosts: ns3(folder, hosts, 100), 1600),
    "Noxim, listed packets": (noxim_packets, 5000),
}


def seconds(read: Reading) -> float:
    def once() -> float:
        start = time.process_time()
        read()
        return time.process_time() - start

    return min(once() for _ in range(REPEATS))


def print_growth(name: str) -> None:
    prepare, size = READERS[name]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        small, large = (seconds(prepare(Path(folder), each)) for each in (size, 10 * size))
    print(
        f"| {name} | {size:,} | {small:.3f} s | {large:.3f} s | {large / small:.1f} |", flush=True
    )


def main() -> None:
    print("| Input | n | At n | At 10 n | Ratio |\n|---|---|---|---|---|")
    for name in READERS:
        print_growth(name)


if __name__ == "__main__":
    main()

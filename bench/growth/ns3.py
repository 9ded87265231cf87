"""The files of ns-3 and Noxim."""

from pathlib import Path

import nocsim as ns
from bench.growth.timing import Case, Work, print_growth

HOSTS_PER_LEAF, SPINES = 32, 4
NOXIM = """{mesh_dim_x: 4, mesh_dim_y: 4, buffer_depth: 4, flit_size: 32, n_virtual_channels: 1,
routing_algorithm: XY, clock_period_ps: 1000, simulation_time: 1000000, stats_warm_up_time: 0,
min_packet_size: 8, max_packet_size: 8, traffic_distribution: TRAFFIC_HARDCODED,
traffic_hardcoded_filename: packets.txt}"""


def ns3(folder: Path, hosts: int, flows: int) -> Work:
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


def noxim_packets(folder: Path, packets: int) -> Work:
    (folder / "a.yaml").write_text(NOXIM)
    (folder / "packets.txt").write_text("0 5\n-1\n" * packets)
    return lambda: ns.read_scenario(folder / "a.yaml")


READERS: dict[str, tuple[Case, int]] = {
    "ns-3, flows": (lambda folder, flows: ns3(folder, 320, flows), 30_000),
    "ns-3, hosts": (lambda folder, hosts: ns3(folder, hosts, 100), 1600),
    "Noxim, listed packets": (noxim_packets, 5000),
}


def measure() -> None:
    for name, (case, size) in READERS.items():
        print_growth(name, case, size)

"""The units of a scenario, and its links and switches in those."""

import math
from collections import Counter
from dataclasses import dataclass

from nocsim.config.link import Link, Pfc
from nocsim.config.router import Router
from nocsim.io.document import Document
from nocsim.io.ns3.topology import Cable, TopologyFile

FEWEST_PACKET_FLITS, MOST_FLIT_BYTES = 8, 256
"""An acknowledgement takes a whole flit, so flits are small."""
HEADER_BYTES, SIMAI_HEADER_BYTES, STAMP_BYTES = 48, 52, 42
RESERVE_BYTES, RESUME_BYTES = 4096, 1024
"""What an input may hold outside the pool, and what it holds when it resumes with the pool full."""
POOL_SHARE = 1 / 8
HEADROOM_DELAYS = 3


@dataclass(frozen=True)
class Scale:
    """A flit is a part of a packet's payload, and the fastest link carries one in a cycle."""

    payload_bytes: int
    header_bytes: int
    fastest_gbytes_per_s: float

    @property
    def packet_flits(self) -> int:
        flits = max(FEWEST_PACKET_FLITS, math.ceil(self.payload_bytes / MOST_FLIT_BYTES))
        return min(flits, self.payload_bytes)

    @property
    def flit_bytes(self) -> int:
        return math.ceil(self.payload_bytes / self.packet_flits)

    @property
    def framing_overhead(self) -> float:
        return self.header_bytes / (self.payload_bytes + self.header_bytes)

    def flits(self, wire_bytes: float) -> float:
        return wire_bytes * (1 - self.framing_overhead) / self.flit_bytes

    @property
    def clock_ghz(self) -> float:
        return self.flits(self.fastest_gbytes_per_s)

    def link(self, cable: Cable, usual_error_rate: float) -> Link:
        pause = max(round(self.flits(RESERVE_BYTES)), 1)
        return Link(
            gbytes_per_s=cable.gbytes_per_s,
            latency_ns=cable.delay_ns or None,
            framing_overhead=self.framing_overhead,
            loss_rate=cable.error_rate or usual_error_rate,
            pfc=Pfc(pause_flits=pause, resume_flits=int(self.flits(RESUME_BYTES))),
        )


def read_router(config: Document, topology: TopologyFile, scale: Scale) -> Router:
    """A switch that stores and forwards at once. Its pool is the least that any has in ns-3."""
    set_aside = Counter[int]()
    for ends, cable in topology.cables.items():
        for switch in topology.switches.intersection(ends):
            headroom = HEADROOM_DELAYS * cable.gbytes_per_s * cable.delay_ns
            set_aside[switch] += round(headroom) + RESERVE_BYTES
    ((switch, most),) = set_aside.most_common(1)
    if (pool_bytes := config.real("BUFFER_SIZE", 0, 1024, 16) * 2**20 - most) <= 0:
        needed = f"switch {switch} needs {most / 2**20:.1f} MiB for its headroom alone"
        raise config.refusal("BUFFER_SIZE", f"{needed}; raise it")
    return Router(
        queueing="shared",
        switching="store_and_forward",
        vcs=1,
        pool_flits=round(scale.flits(pool_bytes)),
        pool_share=POOL_SHARE,
        routing_cycles=0,
        vc_allocation_cycles=0,
        switch_allocation_cycles=0,
        traversal_cycles=0,
    )

"""How much memory a scenario needs."""

from collections.abc import Sequence

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import require_memory
from nocsim.config.recovery import Selective
from nocsim.config.router import Router
from nocsim.plan.classes import PlannedClass
from nocsim.plan.plan import Plan
from nocsim.plan.ports import FROM_NODE, NOWHERE, Ports, vc_bits
from nocsim.plan.scheduling import state_words
from nocsim.plan.variant import Variant, choose_variant, is_gated
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.workload import Flow, RandomTraffic
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state import egress, fabric, messages, options, scheduling, transport
from nocsim_kernels.state import monitor as telemetry
from nocsim_kernels.state import network as layout
from nocsim_kernels.state.congestion import PACER
from nocsim_kernels.stats.histogram import BUCKETS

PROGRAM_BYTES = 225_000_000
"""Python, its libraries and the compiled kernels."""
BYTES_BESIDE_EACH_MESSAGE = 56
"""Its row of the graph, and what is needed for a while to make and to sum the records."""
BYTES_BESIDE_EACH_PORT = 80
"""The network's arrays, mailboxes, work lists, and the result's table of links."""
WORD = 8
LONGEST_MAILBOX = 32
MOST_PAIRS = 2**24
"""Of nodes, in all classes of random traffic, for which reordering is counted."""
LOG_ENTRIES = 2**16
"""Of telemetry, at least; a large network's logs hold what it can add in LOG_CYCLES."""
LOG_CYCLES = 4


def _port_bytes(vcs: int) -> int:
    return layout.PORT.itemsize + BYTES_BESIDE_EACH_PORT + (layout.VC.itemsize << vc_bits(vcs))


def _source_bytes(sources: int) -> int:
    """They are sorted into a copy."""
    return 2 * sources * (layout.SOURCE.itemsize + 2 * layout.CURSOR.itemsize)


def least_bytes(scenario: Scenario) -> int:
    """What is certain before the network is built."""
    _, ports, nodes = scenario.topology.size()
    sources = sum(1 if isinstance(each, Flow) else nodes for each in scenario.traffic)
    buffers = (ports + nodes) * (_port_bytes(vcs=1) + layout.HEADER.itemsize)
    return PROGRAM_BYTES + buffers + _source_bytes(sources)


def buffer_bytes(network: Network, ports: Ports) -> int:
    """What is certain before its routes are found."""
    headers = int(ports.header_slots.sum(dtype="i8")) * layout.HEADER.itemsize
    return PROGRAM_BYTES + len(ports.peer) * _port_bytes(network.most_vcs) + headers


def run_bytes(plan: Plan) -> dict[str, int]:
    """The peak of a run on one thread, by what it is for."""
    variant, ports, network = choose_variant(plan), plan.ports, plan.network
    senders = sum(len(each.senders) for each in plan.classes)
    needs = {
        "the program": PROGRAM_BYTES,
        "ports": len(ports.peer) * _port_bytes(network.most_vcs),
        "buffers": ports.header_slots.sum(dtype="i8") * variant.header.itemsize,
        "links": _link_bytes(plan),
        "routes": sum(each.nbytes for each in [plan.routes, *(x.routes for x in plan.layouts[1:])]),
        "sources": _source_bytes(senders * network.ports_per_node),
        "statistics": _statistics_bytes(plan),
        "messages": variant.messages and _message_bytes(plan),
        "multicast": plan.has_multicast and _multicast_bytes(plan),
        "flow control": variant.fabric and _account_bytes(plan),
        "flows": variant.fabric and _flow_bytes(plan),
        "queues": variant.egress and _egress_bytes(plan, variant),
        "schedulers": variant.schedule and _scheduler_bytes(plan),
        "router options": variant.options and _option_bytes(plan),
        "telemetry": _telemetry_bytes(plan),
    }
    return {part: int(size) for part, size in needs.items()}


def _over_ports(ports: Ports, by_kind: Sequence[float]) -> float:
    return float(np.bincount(ports.kind, minlength=len(by_kind)) @ np.array(by_kind, float))


def _vcs(plan: Plan) -> int:
    return plan.network.ports << vc_bits(plan.network.most_vcs)


def _link_bytes(plan: Plan) -> float:
    """A signal needs a lane if its link is long, wide or off the beat, or if signals can queue."""
    speeds_up, discards = plan.has_speedup, plan.discards
    by_kind, gate = [], layout.GATE.itemsize * is_gated(plan)
    for port in plan.ports.classes:
        frees_many = port.keeps_account or discards
        size: float = port.out.retries * (
            layout.RETRY.itemsize + port.replay_flits * layout.REPLAY.itemsize
        )
        signals = zip(
            (port.flit_delay, port.credit_delay), port.widths, (port, port.turned()), strict=True
        )
        for delay, width, sender in signals:
            slots = min((delay + messages.FAR_CYCLES) * width, sender.peer_flits)
            waits = port.role != FROM_NODE and (speeds_up or (frees_many and sender is not port))
            if waits or delay + messages.FAR_CYCLES > LONGEST_MAILBOX or width > 1 or delay % 1:
                size += layout.LANE.itemsize + WORD * (sender.peer_flits if waits else slots)
        by_kind.append((port.role != NOWHERE) * (size + gate))
    return _over_ports(plan.ports, by_kind)


def _statistics_bytes(plan: Plan) -> int:
    """Histograms, which are copied twice on their way to the result."""
    flows = int(flow_rows(plan.classes, plan.network.nodes).sum())
    flows *= flows <= plan.scenario.run.most_flows
    return 3 * (flows + 2 * len(plan.classes)) * BUCKETS * WORD


def flow_rows(classes: Sequence[PlannedClass], nodes: int) -> Array:
    """By class, its rows in the flows' statistics: none, one, or one for each node."""
    return np.array([nodes if len(each.senders) > 1 else len(each.senders) for each in classes])


def _message_bytes(plan: Plan) -> int:
    classes = sum(not isinstance(each, RandomTraffic) for each in plan.scenario.traffic)
    send_queues = classes + len(plan.scenario.requests_of)
    send_queue = messages.SEND_QUEUE.itemsize + plan.needs_fabric * transport.FLOW_LIST.itemsize
    requests, rows = plan.first_rows[0], plan.first_rows[-1]
    graphs = [each.placed.graph for each in plan.classes if each.placed]
    further_waits = max(sum(len(x.after) + len(x.after_sent) - len(x) for x in graphs), 0)
    return (
        plan.network.nodes * (messages.HOST.itemsize + send_queues * send_queue)
        + rows * messages.MESSAGE.itemsize
        + requests * 3 * WORD
        + (rows - requests) * BYTES_BESIDE_EACH_MESSAGE
        + further_waits * 3 * WORD
    )


def _multicast_bytes(plan: Plan) -> int:
    """Each VC has room for the widest fork."""
    copies = (each.placed.graph.copy.sum() for each in plan.classes if each.placed)
    branches = min(np.diff(plan.network.first_port).max(), 1 + sum(copies))
    return int(_vcs(plan) * (branches * messages.COPY.itemsize + 4))


def _egress_bytes(plan: Plan, variant: Variant) -> int:
    """With every buffer full. Slots that no packet ever takes cost nothing."""
    window = max((each.source_packets for each in plan.scheduling.schedulers), default=0)
    sources = sum(len(each.senders) for each in plan.classes) * plan.scheduling.at_sources
    slots = int(plan.router_slots.sum()) + window * sources
    port = egress.EGRESS_QUEUE.itemsize + (4 << vc_bits(plan.network.most_vcs))
    return len(plan.ports.peer) * port + slots * egress.slot_record(variant.header).itemsize


def _account_bytes(plan: Plan) -> int:
    ports = len(plan.ports.peer) * (plan.measures_queues or plan.discards)
    vc = fabric.INGRESS.itemsize + fabric.PAUSE.itemsize
    return ports * (fabric.FABRIC_PORT.itemsize + (vc << vc_bits(plan.network.most_vcs)))


def _flow_bytes(plan: Plan) -> int:
    """For pacing, recovery and the count of reordering."""
    rows = np.diff(plan.first_rows)
    paced = int(rows @ plan.has_flows)
    nodes = plan.network.nodes
    pairs = int(flow_rows(plan.classes, nodes) @ [not x.placed for x in plan.classes]) * nodes
    orders = (pairs * (pairs <= MOST_PAIRS) + int(rows.sum())) * plan.needs_fabric
    packets = sum(
        each.placed.packets()
        for each, recovery in zip(plan.classes, plan.recoveries, strict=True)
        if each.placed and recovery and isinstance(recovery.scheme, Selective)
    )
    flows = paced * (transport.FLOW.itemsize + transport.RECEIVER.itemsize + PACER.itemsize)
    return flows + packets * transport.PACKET.itemsize + orders * WORD


def _scheduler_bytes(plan: Plan) -> float:
    ports, planned, by_kind = plan.ports, plan.scheduling, []
    for number in planned.of_kind:
        size: float = scheduling.QUEUE.itemsize
        if number >= 0:
            scheduler = planned.schedulers[number]
            size += len(scheduler.branches) * scheduling.TENANT.itemsize
            size += state_words(scheduler) * planned.flows.sum() * WORD
        by_kind.append(size)
    by_slack = "lstf" in planned.ranks or bool(planned.users_ranks)
    waited = int(ports.header_slots.sum(dtype="i8")) * WORD * by_slack
    return _over_ports(ports, by_kind) + _vcs(plan) * scheduling.DESCRIPTOR.itemsize + waited


def _option_bytes(plan: Plan) -> int:
    router = plan.options or Router()
    ways = max(router.input_speedup, router.output_speedup) * options.WAY.itemsize
    pace = options.PACE.itemsize * plan.has_speedup
    marks = (router.priority != "none") + bool(router.shared_flits)
    return plan.network.ports * (ways + pace) + _vcs(plan) * 4 * marks


def most_entries_a_cycle(plan: Plan) -> tuple[int, int]:
    """In each log of telemetry. No port passes more packets than flits."""
    asked, rounds = plan.scenario.telemetry, int(plan.ports.kinds["rounds"].max())
    arrivals, departures = len(plan.ports.nodes) * rounds, len(plan.ports.peer) * rounds
    return arrivals * asked.packets, (arrivals + departures) * (asked.traced_fraction > 0)


def log_entries(plan: Plan) -> list[int]:
    """The length of the log of packets, and that of the log of hops."""
    return [x and max(LOG_ENTRIES, x * LOG_CYCLES) for x in most_entries_a_cycle(plan)]


def _telemetry_bytes(plan: Plan) -> int:
    """The result has a copy of the counts."""
    asked, (packets, hops) = plan.scenario.telemetry, log_entries(plan)
    stalls = len(plan.ports.peer) * telemetry.PORT_MONITOR.itemsize * asked.stalls
    matrix = 3 * WORD * min(plan.network.nodes, asked.matrix_rows) ** 2 * asked.matrix
    logs = packets * telemetry.PACKET_ENTRY.itemsize + hops * telemetry.HOP_ENTRY.itemsize
    return 2 * (stalls + matrix) + logs


def require_room(plan: Plan) -> None:
    needs = run_bytes(plan)
    what = f"this scenario, mostly for its {max(list(needs)[1:], key=needs.__getitem__)},"
    require_memory(sum(needs.values()), what)


def require_numbers_to_fit(network: Network, ports: Ports) -> None:
    """The kernels number VCs and header slots in 32 bits."""
    most = max(ports.header_slots.sum(dtype="i8"), len(ports.peer) << vc_bits(network.most_vcs))
    if most >= 2**31:
        raise InputError(
            f"the buffers need room for {most:,} packets, but the limit is {2**31 - 1:,}; "
            "lower router.vcs or router.buffer_flits"
        )


def memory_bytes(plan: Plan) -> int:
    return sum(run_bytes(plan).values())

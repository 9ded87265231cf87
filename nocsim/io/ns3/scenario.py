"""A configuration, a topology and flows as a scenario."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CLASSES, MAX_CYCLES, MAX_SETTINGS_CHARACTERS
from nocsim.config.changes import Failure
from nocsim.config.endpoint import Endpoint
from nocsim.config.recovery import GoBackN
from nocsim.files.cells import with_commas
from nocsim.files.text import TextFile, clipped, opened, whole_number
from nocsim.io.document import Document
from nocsim.io.named_file import named_file
from nocsim.io.ns3.congestion import HPCC, flag, read_mode, read_pacing
from nocsim.io.ns3.fabric import Fabric, Paths
from nocsim.io.ns3.flows import Flows, read_flows
from nocsim.io.ns3.rows import cells_of
from nocsim.io.ns3.switches import HEADER_BYTES, SIMAI_HEADER_BYTES, STAMP_BYTES, Scale, read_router
from nocsim.io.ns3.topology import read_topology
from nocsim.routing import UpDown
from nocsim.scenario import Scenario
from nocsim.workload import Feedback, Messages
from nocsim.workload.graphs import MessageGraph

LINK_DOWN_FROM_S = 2
_FILE_KEYS = ("TOPOLOGY_FILE", "FLOW_FILE")
_EXAMPLE = {
    "ALPHA_RESUME_INTERVAL": 1,
    "FAST_RECOVERY_TIMES": 1,
    "VAR_WIN": 1,
    "MI_THRESH": 0,
    "MULTI_RATE": 0,
    "BUFFER_SIZE": 32,
}
"""Where HPCC's example differs from what ns-3 takes for a key that is not given."""
_OWN_KEY = re.compile(r'(?im)^[ \t"]*(CC_MODE|TOPOLOGY_FILE|FLOW_FILE|KMAX_MAP)"?[ \t,;|]+[^=\s]')
_KEY = re.compile(r"[A-Z][A-Z\d]*(_[A-Z\d]+)+")


def looks_like_ns3(file: TextFile) -> bool:
    return bool(_OWN_KEY.search(file.text, 0, MAX_SETTINGS_CHARACTERS))


def read_ns3(file: TextFile, further: Sequence[str] = ()) -> Scenario:
    """`file` is a configuration or a topology. Further files are the topology and the flows."""
    has_config = looks_like_ns3(file)
    config = _read_config(file) if has_config else _example()
    names = [each for each in further if "=" not in each]
    if len(names) > 1 + has_config:
        raise InputError(f"{clipped(names[-1])} is one file too many; give a topology, then flows")
    for key, name in zip(_FILE_KEYS[not has_config :], names, strict=False):
        config.set(key, Path(name).absolute())
    config.override([each for each in further if "=" in each])
    if not all(key in config for key in _FILE_KEYS[not has_config :]):
        missing = "its topology file and then " * has_config
        raise InputError(f"it names too few files; give {missing}a flow file after it")
    if not has_config:
        file.notes.append("with no configuration, it runs under DCQCN, set as in HPCC's example")

    payload_bytes = config.integer("PACKET_PAYLOAD_SIZE", 64, 2**16, 1000)
    with (
        opened(named_file(config, "TOPOLOGY_FILE", file))
        if has_config
        else nullcontext(file) as own
    ):
        fabric = Fabric(read_topology(own), payload_bytes)
        own.notes.extend(fabric.notes())
    with opened(named_file(config, "FLOW_FILE", file)) as own:
        flows = _until_the_stop(config, read_flows(own, fabric.file), own.notes)
        paths = fabric.paths(flows)
    scenario = _scenario(
        config, fabric, _scale(config, fabric, payload_bytes), flows, paths, file.notes
    )
    file.notes.extend(config.leftovers())
    return scenario


def _example() -> Document:
    config = Document(_EXAMPLE)
    for key in _EXAMPLE:  # the user gave none of them, so none is to be listed as left out
        config.value(key)
    return config


def _read_config(file: TextFile) -> Document:
    """A key and its value on each line. The documented example has remarks in braces."""
    if len(file.text) > MAX_SETTINGS_CHARACTERS:
        raise InputError(f"it has over {MAX_SETTINGS_CHARACTERS:,} characters, which is the limit")
    config = Document({})
    for number, line in file.lines("[#{]"):
        key, *values = cells_of(with_commas(line.strip()).strip(","))
        if any(map(_KEY.fullmatch, values[1:])):
            raise InputError(f"line {number}: it has several keys; give each a line of its own")
        if " " in key and _KEY.match(key):
            raise InputError(
                f"line {number}: '{clipped(line)}' has a comma; write numbers with none"
            )
        if key:
            config.set(key, " ".join(values))
    return config


def _scale(config: Document, fabric: Fabric, payload_bytes: int) -> Scale:
    header = SIMAI_HEADER_BYTES if fabric.file.is_simai else HEADER_BYTES
    fastest = max(cable.gbytes_per_s for cable in fabric.file.cables.values())
    return Scale(payload_bytes, header + STAMP_BYTES * (read_mode(config) == HPCC), fastest)


def _until_the_stop(config: Document, flows: Flows, notes: list[str]) -> Flows:
    stop_s = config.real("SIMULATOR_STOP_TIME", 0, 1e300, 1e300)
    if (late := flows.start_s >= stop_s).all():
        raise config.refusal("SIMULATOR_STOP_TIME", "no flow starts before then; raise it")
    if late.any():
        notes.append(f"{late.sum():,} flows start after SIMULATOR_STOP_TIME, and are left out")
    if "SIMULATOR_STOP_TIME" in config:
        notes.append("every flow that starts before SIMULATOR_STOP_TIME runs to its end")
    if first_s := flows.start_s.min():
        notes.append(f"cycle 0 is the start of its first flow, at {first_s:.10g} s")
    return flows.only(~late)


def _scenario(
    config: Document, fabric: Fabric, scale: Scale, flows: Flows, paths: Paths, notes: list[str]
) -> Scenario:
    error_rate = config.real("ERROR_RATE_PER_LINK", 0, 0.5, 0)
    changes = _read_link_down(config, fabric, scale, flows.start_s.min())
    can_lose = changes or error_rate or any(x.error_rate for x in fabric.file.cables.values())
    if can_lose and flag(config, "L2_BACK_TO_ZERO", False):
        raise config.refusal("L2_BACK_TO_ZERO", "that is not modelled; set it to 0, for go-back-N")
    classes = _classes(config, fabric, scale, flows, paths, notes)
    if can_lose:
        classes = [each.replace(recovery=GoBackN()) for each in classes]
    has_feedback = bool(can_lose or classes[0].pacing)
    return Scenario(
        clock_ghz=scale.clock_ghz,
        flit_bytes=scale.flit_bytes,
        topology=fabric.graph(lambda cable: scale.link(cable, error_rate)),
        router=read_router(config, fabric.file, scale),
        endpoint=Endpoint(engines=min(int(np.bincount(paths.source).max()), 2**20)),
        routing=UpDown(paths="ecmp" if fabric.trunks else None),
        traffic=(*classes, *[Feedback()] * has_feedback),
        changes=changes,
    )


def _classes(
    config: Document, fabric: Fabric, scale: Scale, flows: Flows, paths: Paths, notes: list[str]
) -> list[Messages]:
    """One for each priority group; and for each base round trip, where the pacing goes by that."""
    pacing_for = read_pacing(config, fabric, scale, notes)
    round_trip_ns = paths.round_trip_ns
    if pacing_for(1) == pacing_for(2**20) or flag(config, "GLOBAL_T", True):
        round_trip_ns = np.full_like(round_trip_ns, fabric.longest_round_trip_ns)
    cycle = np.round((flows.start_s - flows.start_s.min()) * 1e9 * scale.clock_ghz)
    if cycle.max() > MAX_CYCLES:
        raise InputError(
            f"its flows start over {MAX_CYCLES:,} cycles apart; give starts in seconds"
        )
    if not flows.group.all():
        notes.append("priority group 0 is marked and paused here, but in ns-3 it is neither")
    if len(np.unique(flows.group)) > 1:
        notes.append("priority groups share one queue here; in ns-3 each has its own, in turns")
    kinds, kind = np.unique(round_trip_ns * 8 + flows.group, return_inverse=True)
    if len(kinds) >= MAX_CLASSES:
        raise config.refusal("GLOBAL_T", f"flows have {len(kinds):,} round trips; set it to 1")

    def messages(place: int) -> Messages:
        (ns, group), own = divmod(int(kinds[place]), 8), np.flatnonzero(kind == place)
        graph = MessageGraph(
            paths.source[own],
            paths.destination[own],
            bytes=flows.bytes[own],
            cycle=cycle[own].astype(np.int64),
            ids=own if len(kinds) > 1 else None,
        )
        name = f"pg{group}" + f"_rtt{ns}ns" * bool(np.ptp(kinds // 8))
        return Messages(
            name=name, graph=graph, packet_flits=scale.packet_flits, pacing=pacing_for(ns)
        )

    return [messages(place) for place in range(len(kinds))]


def _read_link_down(
    config: Document, fabric: Fabric, scale: Scale, first_s: float
) -> tuple[Failure, ...]:
    """`LINK_DOWN t a b` takes the link between a and b down, t µs after the second second."""
    if len(words := config.text("LINK_DOWN", "0 0 0").split()) != 3:
        raise config.refusal("LINK_DOWN", "it should be a time in µs and two nodes, or 0 0 0")
    us, *ends = (whole_number("LINK_DOWN", word, 0, 2**40) for word in words)
    if not us:
        return ()
    low, high = sorted(fabric.router_of.get(end, -1) for end in ends)
    if (low, high) not in fabric.trunks:
        raise config.refusal("LINK_DOWN", "only a link between two switches can go down here")
    ns = (LINK_DOWN_FROM_S - first_s) * 1e9 + 1000 * us
    return (Failure(start_cycle=max(round(ns * scale.clock_ghz), 0), links=((low, high),)),)

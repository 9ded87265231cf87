"""Traced packets in the Trace Event format, which Perfetto and Chrome open.

Each class is a process and each packet a thread, with a slice for every place on its way.
Perfetto rounds a slice's start and its length to whole nanoseconds, each by itself, and drops a
slice that then crosses the end of another. So both ends are rounded here, and the exact times are
among a slice's arguments.
"""

import json
import math
from collections.abc import Iterator
from functools import cache
from io import BufferedWriter
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.files import PathLike, whole_file
from nocsim.results.measurements import Measurements
from nocsim.results.observations import AT_DESTINATION, AT_SOURCE, HopTable

Event = dict[str, Any]


def write_perfetto(result: Measurements, path: PathLike) -> None:
    if not (hops := result.telemetry.hops):
        raise InputError("no packets were traced; run it with telemetry.traced_fraction above 0")
    with whole_file(path) as draft:
        file, separator = BufferedWriter(draft), '{"displayTimeUnit": "ns", "traceEvents": [\n'
        for event in _events(result, hops):
            file.write((separator + json.dumps(event)).encode())
            separator = ",\n"
        file.write(b"\n]}\n")
        file.detach()


def _events(result: Measurements, hops: HopTable) -> Iterator[Event]:
    for number, name in enumerate(result.scenario.class_names, 1):
        yield {"ph": "M", "name": "process_name", "pid": number, "args": {"name": name}}
    router_name = cache(result.scenario.topology.router_name)
    clock_ghz = result.scenario.clock_ghz
    # Threads are numbered after the processes, as one with a process's number is its main thread.
    thread, since, process = len(result.classes), 0, 0

    def slice_to(cycle: int, name: str, **details: float) -> Event:
        nonlocal since
        start, since = since, max(cycle, since)
        first_ns, last_ns = (math.floor(each / clock_ghz + 0.5) for each in (start, since))
        times = {"ts": first_ns / 1000, "dur": (last_ns - first_ns) / 1000}
        details |= {"cycle": start, "cycles": since - start}
        details |= {"start_ns": start / clock_ghz, "duration_ns": (since - start) / clock_ghz}
        return {"ph": "X", "name": name, "pid": process, "tid": thread, **times, "args": details}

    for row in np.lexsort((hops.cycle, hops.traffic_class, hops.source, hops.created)):
        hop = {name: int(column[row]) for name, column in vars(hops).items()}
        source, destination = f"node {hop['source']}", f"node {hop['destination']}"
        if hop["router"] == AT_DESTINATION:
            yield slice_to(hop["cycle"], f"{destination} awaits the tail")
            continue
        if hop["router"] == AT_SOURCE:
            thread, process = thread + 1, hop["traffic_class"] + 1
            since, here = hop["created"], source
            label = {"name": f"{source} -> {destination} at {since}"}
            yield {"ph": "M", "name": "thread_name", "pid": process, "tid": thread, "args": label}
        else:
            here = router_name(hop["router"])
        there = destination if hop["next_router"] < 0 else router_name(hop["next_router"])
        yield slice_to(hop["cycle"], here, waiting_flits=hop["waiting_flits"])
        details = {key: hop[key] for key in ("vc", "link_flits")}
        yield slice_to(hop["cycle"] + hop["link_cycles"], f"{here} -> {there}", **details)

"""The files of Chakra and ASTRA-sim."""

import json
from pathlib import Path
from typing import Any

from google.protobuf.proto import serialize_length_prefixed

import nocsim as ns
from bench.growth.timing import Work, print_growth
from nocsim.workload.traces.chakra.nodes import COLLECTIVE, COMPUTE, RECEIVE, SEND
from nocsim.workload.traces.chakra.schema import message_classes

ACCELERATOR = ns.Accelerator(tflops=989, memory_gbytes_per_s=3350)


def _node(id: int, kind: int, after: list[int], **numbers: int) -> Any:
    attributes = [{"name": key.encode(), "int64_val": x} for key, x in numbers.items()]
    return message_classes()["Node"](id=id, type=kind, data_deps=after, attr=attributes)


def _steps(folder: Path, ranks: int, steps: int) -> Path:
    """In each step a rank computes, sends to the next, and all-reduces with its group of four."""
    for rank in range(ranks):
        nodes, group = [message_classes()["Metadata"]()], 1 + rank // 4
        for id in range(0, 4 * steps, 4):
            nodes += [
                _node(id, COMPUTE, [id - 2] * (id > 0), num_ops=10**9, tensor_size=10**6),
                _node(id + 1, SEND, [id], comm_dst=(rank + 1) % ranks, comm_size=4096),
                _node(id + 2, RECEIVE, [id], comm_src=(rank - 1) % ranks),
                _node(id + 3, COLLECTIVE, [id], comm_type=0, comm_size=4096, pg_name=group),
            ]
        with (folder / f"step.{rank}.et").open("wb") as file:
            for record in nodes:
                serialize_length_prefixed(record, file)
    return folder / "step"


def chakra_nodes(folder: Path, size: int) -> Work:
    prefix = _steps(folder, 4, size // 16)
    return lambda: ns.read_trace(prefix, accelerator=ACCELERATOR, blocking=True)


def chakra_ranks(folder: Path, size: int) -> Work:
    prefix = _steps(folder, size, 4)
    return lambda: ns.read_trace(prefix, accelerator=ACCELERATOR, blocking=True)


def astra_sim_npus(folder: Path, size: int) -> Work:
    prefix = _steps(folder, size, 1)
    lists = {"npus_count": [4, size // 4], "bandwidth": [400, 50], "latency": [500, 1000]}
    files = {
        "network.yml": {"topology": ["Switch", "Ring"], **lists},
        "system.json": {"all-reduce-implementation": ["direct", "ring"]},
        "groups.json": {1 + x // 4: [*range(x, x + 4)] for x in range(0, size, 4)},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return lambda: ns.read_scenario(prefix, *(str(folder / name) for name in files))


def measure() -> None:
    print_growth("Chakra, nodes", chakra_nodes, 4000)
    print_growth("Chakra, ranks", chakra_ranks, 200)
    print_growth("ASTRA-sim, NPUs", astra_sim_npus, 1000)

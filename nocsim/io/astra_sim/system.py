"""ASTRA-sim's system layer and remote memory, as the settings of a trace."""

import re
from typing import Any

from nocsim.base.errors import InputError
from nocsim.files.text import clipped
from nocsim.io.document import Document
from nocsim.workload.collectives.phases import MOST_CHUNKS

_HALVING = {"all_reduce": "halving_doubling", "reduce_scatter": "halving", "all_gather": "doubling"}
_OPERATIONS = (*_HALVING, "all_to_all")
_IMPLEMENTATION = re.compile(
    r"(?P<whole>one)?(?P<name>ring|halvingdoubling|direct(?=\d{0,5}$))(?P<window>\d*)"
    r"|(?P<tree>doublebinarytree)"
)
_MEMORY_PASSES = 3
"""Adding a message reads it and the rank's own data, and writes the sum."""
_REFUSED = {
    "replay-only": "it would leave the network idle; remove it",
    "model-shared-bus": "the bus of an NPU is not modelled; remove it, and set endpoint-delay",
}


def read_system(system: Document, shape: list[int], notes: list[str]) -> dict[str, Any]:
    for key, complaint in _REFUSED.items():
        if _is_on(system, key):
            raise system.refusal(key, complaint)
    for key in ("per-node-custom-implementation", *(f"{_key(x)}-custom" for x in _OPERATIONS)):
        if key in system:
            raise InputError(
                f"{key} is not supported; name a built-in implementation, or give that "
                "algorithm's trace as the workload"
            )
    optimizations = {"baseline": False, "localBWAware": True}
    scatter_first = system.choice("collective-optimization", optimizations, "baseline")
    phases: dict[str, Any] = {
        "shape": shape,
        "algorithms": {
            operation: _algorithms(system, operation, shape, scatter_first, notes)
            for operation in _OPERATIONS
            if _key(operation) in system
        },
        "scatter_first": scatter_first,
        "chunks": system.integer("preferred-dataset-splits", 1, MOST_CHUNKS, 1),
        "active_chunks": system.integer("active-chunks-per-dimension", 1, 2**31 - 1, 1),
    }
    trace: dict[str, Any] = {"phases": phases, "blocking": True}
    roofline = _is_on(system, "roofline-enabled")
    if roofline or "local-mem-bw" in system:
        memory = system.real("local-mem-bw", 1e-6, 1e15)
        phases["reduce_gbytes_per_s"] = memory / _MEMORY_PASSES
        if roofline:
            tflops = system.real("peak-perf", 1e-9, 1e12)
            trace["accelerator"] = {"tflops": tflops, "memory_gbytes_per_s": memory}
    return trace


def read_remote_memory(memory: Document, npus: int) -> dict[str, Any]:
    kinds = ("NO_MEMORY_EXPANSION", "PER_NPU_MEMORY_EXPANSION", "PER_NODE_MEMORY_EXPANSION")
    kind = memory.choice("memory-type", {x: x for x in (*kinds, "MEMORY_POOL")})
    if kind == "NO_MEMORY_EXPANSION":
        return {}
    shared_by = npus if kind == "MEMORY_POOL" else None
    if kind == "PER_NODE_MEMORY_EXPANSION":
        shared_by = memory.integer("num-npus-per-node", 1, 2**31 - 1)
        needed = -(-npus // shared_by)
        memory.integer("num-nodes", needed, 2**31 - 1, needed)
    settings = {
        "gbytes_per_s": memory.real("remote-mem-bw", 1e-9, 1e15),
        "latency_ns": memory.real("remote-mem-latency", 0, 1e15, 0),
        "shared_by": shared_by,
    }
    return {"remote_memory": settings}


def _is_on(system: Document, key: str) -> bool:
    if isinstance(value := system.value(key, False), bool):
        return value
    return system.integer(key, 0, 1) == 1


def _key(operation: str) -> str:
    return f"{operation.replace('_', '-')}-implementation"


def _algorithms(
    system: Document, operation: str, shape: list[int], scatter_first: bool, notes: list[str]
) -> list[str]:
    """One for each dimension, or one for all the NPUs together, such as oneRing."""
    key, algorithms = _key(operation), []
    if not isinstance(given := system.value(key), list):
        raise system.refusal(key, 'it should be a list, as in ["ring"]')
    for place, (word, length) in enumerate(zip(map(str, given), shape, strict=False), 1):
        found = _IMPLEMENTATION.fullmatch(word.strip().lower())
        subject = f"{key} has {clipped(word)}"
        if not found:
            known = "ring, direct, halvingDoubling, doubleBinaryTree, oneRing, oneDirect"
            raise InputError(f"{subject}; choose from {known}, oneHalvingDoubling")
        if (name := found["name"] or "tree") == "halvingdoubling":
            name = _HALVING.get(operation, "")
        if not name or (name == "tree" and operation != "all_reduce"):
            raise InputError(f"{subject}, which is not for that operation; use ring or direct")
        if name == "tree":
            if scatter_first and place < len(shape):
                raise InputError(f"{subject}, which localBWAware allows in the last dimension only")
            notes.append(f"{subject}; a binomial tree stands in for it, so times differ")
        if found["window"] and (found["whole"] or int(found["window"]) < length - 1):
            notes.append(f"{subject}; its window is left out, so times may be shorter")
        if found["whole"]:
            if place > 1:
                raise InputError(f"{subject}, which takes all the NPUs; list it alone")
            return [name]
        algorithms.append(name)
    if len(given) != len(shape):
        raise InputError(
            f"{key} lists {len(given)}, but the network has {len(shape)} dimensions; "
            "give one for each"
        )
    return algorithms

"""How long the nodes take that are not left to the network."""

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES
from nocsim.workload.traces.chakra.nodes import (
    COLLECTIVE,
    COMMUNICATION,
    COMPUTE,
    INVALID,
    LOAD,
    METADATA,
    STORE,
    Node,
)
from nocsim.workload.traces.chakra.settings import ChakraSettings

_UNTIMED = (INVALID, METADATA, *COMMUNICATION)
_MOST_OPERATIONS = 2**64


def durations(
    nodes: list[Node], settings: ChakraSettings, clock_ghz: float, notes: list[str]
) -> dict[Node, int]:
    """Each node's cycles."""
    ns = {node: 0 if node.type in _UNTIMED else 1e3 * node.microseconds for node in nodes}
    ns |= _by_roofline(nodes, settings, notes) | _by_memory(nodes, settings, notes)
    if unknown := sorted({node.type for node in nodes} - {*range(COLLECTIVE + 1)}):
        notes.append(f"the node types {unknown} are not known, and take their recorded durations")
    if ns[longest := max(nodes, key=ns.__getitem__)] * clock_ghz > MAX_CYCLES:
        raise InputError(
            f"{longest} takes {ns[longest] / 1e3:,.0f} µs, but the limit is {MAX_CYCLES:,} cycles"
        )
    return {node: round(time * clock_ghz) for node, time in ns.items()}


def _by_roofline(
    nodes: list[Node], settings: ChakraSettings, notes: list[str]
) -> dict[Node, float]:
    work = {
        node: (node.number("num_ops", most=_MOST_OPERATIONS), node.number("tensor_size", 0))
        for node in nodes
        if node.type == COMPUTE and not node.on_cpu and "num_ops" in node.attributes
    }
    if accelerator := settings.accelerator:
        if any(x.type == COMPUTE and not x.on_cpu and x not in work for x in nodes):
            notes.append("compute nodes without num_ops take their recorded durations")
        elif not work:
            notes.append("accelerator has no effect, as nothing is computed on a GPU")
        return {node: accelerator.nanoseconds(*amounts) for node, amounts in work.items()}
    if untimed := [
        node for node, amounts in work.items() if any(amounts) and not node.microseconds
    ]:
        if not any(node.microseconds for node in work):
            raise InputError(
                f"{untimed[0]} has num_ops but no duration, so its time depends on the hardware; "
                "give the trace accelerator = { tflops = 989, memory_gbytes_per_s = 3350 } with "
                "your figures, or ASTRA-sim's system roofline-enabled, peak-perf and local-mem-bw"
            )
        notes.append(
            f"{len(untimed):,} nodes with num_ops have no duration, and take no time; "
            "give accelerator to time them"
        )
    return {}


def _by_memory(nodes: list[Node], settings: ChakraSettings, notes: list[str]) -> dict[Node, float]:
    accesses = [node for node in nodes if node.type in (LOAD, STORE)]
    if memory := settings.remote_memory:
        if not accesses:
            notes.append("remote_memory has no effect, as there are no loads or stores")
        return {node: memory.nanoseconds(node.number("tensor_size")) for node in accesses}
    if untimed := sum(not node.microseconds for node in accesses):
        notes.append(
            f"{untimed:,} loads and stores have no duration, and take no time; "
            "give remote_memory to time them"
        )
    return {}

"""How long does a training step take as the scale-up domain grows, and does it matter whether the
tensor-parallel or the data-parallel groups are the ones kept inside a domain?"""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import nocsim as ns

UP_GBYTES_PER_S, OUT_GBYTES_PER_S = 900, 50  # of a GPU: an NVL72's links, and a 400 Gb/s adapter
FLIT_BYTES, TFLOPS = 2**17, 500
CLOCK_GHZ = UP_GBYTES_PER_S / FLIT_BYTES
UP = ns.Link(gbytes_per_s=UP_GBYTES_PER_S, latency_ns=100)
OUT = ns.Link(gbytes_per_s=OUT_GBYTES_PER_S, latency_ns=500)


def all_reduce(
    builder: ns.MessageBuilder, groups: NDArray[np.int64], size: int, domain: int, after: int
) -> int:
    """In each row of `groups`: round rings within the domains, along the rails, and back."""
    ranks = groups.shape[1]
    inside = int(np.sum(groups[0] // domain == 0))
    graph = ns.collective(
        "all_reduce", ranks=ranks, bytes=size, algorithm="2d", shape=(inside, ranks // inside)
    )
    return builder.compute(0, after=[builder.include(graph, gpus, after) for gpus in groups])


def step_ms(
    tensor_groups: NDArray[np.int64], domain: int, hidden: int, tokens: int
) -> dict[str, float]:
    """One transformer layer, with numbers of 2 bytes. Columns are the data-parallel groups."""
    weights = 12 * hidden**2 // tensor_groups.shape[1]
    weight_cycles = tokens / TFLOPS / 1e3 * CLOCK_GHZ  # for one operation on each token
    builder, phases = ns.MessageBuilder(), []
    ended = builder.compute(0)
    # Attention has a third of the weights, and the backward pass takes twice the forward's work.
    for operations in np.array([1, 2, 4, 2]) / 3 * 2 * weights:
        computed = builder.compute(0, round(operations * weight_cycles), after=ended)
        ended = all_reduce(builder, tensor_groups, 2 * tokens * hidden, domain, computed)
        phases += [("compute_ms", computed), ("tensor_ms", ended)]
    phases += [("data_ms", all_reduce(builder, tensor_groups.T, 2 * weights, domain, ended))]
    rack = ns.SwitchedDomain(accelerators=domain, link=UP)
    scenario = ns.Scenario(
        topology=ns.TwoTiers(domain=rack, domains=tensor_groups.size // domain, link=OUT),
        router=ns.Router(buffer_flits=16),
        traffic=ns.Messages(graph=builder.build()),
        clock_ghz=CLOCK_GHZ,
        flit_bytes=FLIT_BYTES,
    )
    done_ms = ns.run(scenario, threads=1, progress=False).messages.done / CLOCK_GHZ / 1e6
    names, rows = map(np.array, zip(*phases, strict=True))
    took = np.diff(done_ms[rows], prepend=0)
    return {str(name): took[names == name].sum() for name in names} | {"step_ms": took.sum()}


def simulate(quick: bool) -> ns.Study:
    tensor, data, hidden, tokens = (4, 4, 2048, 2048) if quick else (16, 4, 8192, 8192)
    study = ns.Study(
        f"A layer's training step: tensor parallelism {tensor}, data parallelism {data}"
    )
    gpus = np.arange(tensor * data)
    placements = {
        "tensor groups together": gpus.reshape(data, tensor),
        "data groups together": gpus.reshape(tensor, data).T,
    }
    for placement, groups in placements.items():
        for domain in 2 ** np.arange(len(gpus).bit_length()):
            times = step_ms(groups, int(domain), hidden, tokens)
            study.add("steps", placement=placement, domain_gpus=domain, **times)
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    parts = {
        "compute_ms": "compute",
        "tensor_ms": "all-reduce of activations",
        "data_ms": "all-reduce of gradients",
    }
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (placement, rows) in zip(
        panels, study.groups("steps", "placement").items(), strict=True
    ):
        domains, below = rows["domain_gpus"].astype(str), 0
        for key, label in parts.items():
            bars = axes.bar(domains, rows[key], bottom=below, label=label)
            below = below + rows[key]
        axes.bar_label(bars, [f"{ms:.1f}" for ms in rows["step_ms"]])
        axes.set(title=placement.capitalize(), xlabel="GPUs in a scale-up domain")
    panels[0].set(ylabel="Step (ms)", ylim=(0, 1.1 * study.table("steps")["step_ms"].max()))
    panels[0].legend()


if __name__ == "__main__":
    ns.run_study(simulate, draw)

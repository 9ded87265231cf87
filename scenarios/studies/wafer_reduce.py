"""Do chain, tree and 2D reduce on a Cerebras-like wafer take as long as the published model says?

The model is that of "Near-Optimal Wafer-Scale Reduce". A wavelet is one flit, and every core adds
and forwards the wavelets of a vector one by one.
"""

import math

from matplotlib.figure import Figure

import nocsim as ns

RAMP_CYCLES = 2
"""Between a core and its router. A hop between routers takes one."""
WAVELET_BYTES = 4
ROUTER = ns.Router(
    routing_cycles=0, vc_allocation_cycles=0, switch_allocation_cycles=0, traversal_cycles=0
)


def model_cycles(algorithm: str, shape: tuple[int, int], wavelets: int) -> float:
    """max(C, E/N + L) + (2·ramp + 1)·D, with C and E counted here for one wavelet."""
    cores, distance = math.prod(shape), sum(shape) - 2
    links, levels = cores - 1, math.log2(cores)
    contention, hops, depth = {
        "chain": (1, links, links),
        "tree": (levels, levels * cores / 2, levels),
        "2d": (2, links, distance),
    }[algorithm]
    flowing = max(wavelets * contention, wavelets * hops / links + distance)
    return flowing + (2 * RAMP_CYCLES + 1) * depth


def simulated_cycles(algorithm: str, shape: tuple[int, int], wavelets: int) -> int:
    ramp = ns.Link(latency_cycles=RAMP_CYCLES, buffer_flits=8)
    reduce = ns.Collective(
        operation="reduce",
        algorithm=algorithm,
        bytes=wavelets * WAVELET_BYTES,
        chunk_bytes=WAVELET_BYTES,
        packet_flits=1,
    )
    scenario = ns.Scenario(
        topology=ns.Wafer(reticle=shape, grid=(1, 1), node_link=ramp),
        router=ROUTER,
        flit_bytes=WAVELET_BYTES,
        traffic=[reduce],
    )
    return ns.run(scenario, threads=1, progress=False).completion_cycles


def simulate(quick: bool) -> ns.Study:
    width, height = (8, 8) if quick else (32, 16)
    row = (width * height, 1)
    study = ns.Study(f"Reduce over {width * height} cores of a wafer")
    for algorithm, shape in {"chain": row, "tree": row, "2d": (width, height)}.items():
        for wavelets in (1, 16, 256) if quick else (1, 4, 16, 64, 256, 1024, 4096):
            cycles = simulated_cycles(algorithm, shape, wavelets)
            model = model_cycles(algorithm, shape, wavelets)
            study.add(
                "reduce",
                algorithm=algorithm,
                cores="{}×{}".format(*shape),
                wavelets=wavelets,
                time_cycles=cycles,
                model_cycles=model,
                excess_percent=100 * (cycles / model - 1),
            )
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    times, errors = figure.subplots(1, 2, sharex=True)
    for algorithm, rows in study.groups("reduce", "algorithm").items():
        label = f"{algorithm}, {rows['cores'][0]} cores"
        (dots,) = times.loglog(rows["wavelets"], rows["time_cycles"], "o", label=label)
        times.plot(rows["wavelets"], rows["model_cycles"], color=dots.get_color())
        errors.plot(rows["wavelets"], rows["excess_percent"], "o-")
    errors.axhspan(-4, 4, color="0.9", label="the model's reported error on hardware")
    times.set(xlabel="Vector (wavelets)", ylabel="Time (cycles)")
    errors.set(xlabel="Vector (wavelets)", ylabel="Simulated time above the model's (%)")
    times.legend(title="Dots: simulated. Lines: model")
    errors.margins(y=0.2)
    errors.legend(loc="lower right")


if __name__ == "__main__":
    ns.run_study(simulate, draw)

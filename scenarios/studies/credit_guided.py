"""Does pacing by credits, after WaveCC, shorten a molecular-dynamics step on a wafer, or its tail?

In a step every core computes, exchanges with its row and then its column, and meets a barrier.
The slowest hops are those between reticles: what does it cost to make them slower still?
"""

from matplotlib.figure import Figure

import nocsim as ns

STITCH_HOP_CYCLES, ROUTER_CYCLES = 10, 4
PUBLISHED_KEPT_PERCENT = (22, 40)
"""Of the throughput, once the tail of a hop's latency has risen by 10%."""
GUIDED = {
    "credit-guided, defaults": ns.CreditGuided(),
    "credit-guided, steep_fall=1": ns.CreditGuided(steep_fall=1),
    "credit-guided, most_delay_cycles=2": ns.CreditGuided(most_delay_cycles=2),
}


def stitch(latency_percent: int = 0, flit_time_percent: int = 0) -> ns.Link:
    """Between reticles, with a hop or a flit that takes so much longer than usual."""
    return ns.Link(
        latency_cycles=STITCH_HOP_CYCLES * (100 + latency_percent) // 100 - ROUTER_CYCLES,
        flits_per_cycle=100 / (100 + flit_time_percent),
        buffer_flits=40,
    )


def measure(pacing: ns.Pacing | None, link: ns.Link, quick: bool) -> dict[str, float]:
    """The whole latency of a packet includes its wait at the source, and so any pacing."""
    side, steps = (4, 2) if quick else (8, 10)
    exchange = ns.HaloExchange(
        bytes=1024,
        reach=4,
        by_dimension=True,
        barrier="tree",
        iterations=steps,
        compute_cycles=500,
        packet_flits=1,
        pacing=pacing,
    )
    wafer = ns.Wafer(reticle=(side, side), grid=(2, 2), stitch_link=link)
    scenario = ns.Scenario(topology=wafer, router=ns.Router(buffer_flits=8), traffic=[exchange])
    result = ns.run(scenario, threads=1, progress=False)
    return {
        "step_cycles": result.completion_cycles / steps,
        "network_p99_cycles": result.network_latency.p99,
        "whole_p99_cycles": result.latency.p99,
    }


def simulate(quick: bool) -> ns.Study:
    study = ns.Study("Pacing a molecular-dynamics exchange on a wafer")
    strides = (1.25, 4) if quick else (1.25, 2, 2.5, 3, 4, 5)
    schemes = {"no pacing": None, **{f"stride {x}": ns.Stride(cycles=x) for x in strides}, **GUIDED}
    for name, pacing in schemes.items():
        study.add("pacing", scheme=name, **measure(pacing, stitch(), quick))
    for name in ("no pacing", "credit-guided, defaults"):
        (usual,) = study.table("pacing", scheme=name)["step_cycles"]
        for rise in (10,) if quick else (10, 50, 100):
            links = {"latency": stitch(rise, 0), "time per flit": stitch(0, rise)}
            for slower, link in links.items():
                kept = 100 * usual / measure(schemes[name], link, quick)["step_cycles"]
                study.add("tail", scheme=name, slower=slower, rise_percent=rise, kept_percent=kept)
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    pacing, tail = figure.subplots(1, 2)
    for name, row in study.groups("pacing", "scheme").items():
        point = row["step_cycles"][0], row["network_p99_cycles"][0]
        if name.startswith("stride"):
            pacing.plot(*point, ".", color="0.4")
            pacing.annotate(name, point, (4, 2), textcoords="offset points", size=8, color="0.4")
        else:
            pacing.plot(*point, "o", label=name)
    pacing.margins(x=0.18)
    pacing.set(xlabel="Step time (cycles)", ylabel="p99 latency in the network (cycles)", ylim=0)
    pacing.legend(fontsize="small")
    for place, name in enumerate(study.groups("tail", "scheme")):
        for slower, rows in study.groups("tail", "slower", scheme=name).items():
            style = f"C{place}o{'-' if slower == 'latency' else '--'}"
            tail.plot(rows["rise_percent"], rows["kept_percent"], style, label=f"{name}: {slower}")
    tail.vlines(10, *PUBLISHED_KEPT_PERCENT, "k", linewidth=4, label="reported for WaveCC")
    tail.set(xlabel="Rise on the hops between reticles (%)", ylabel="Throughput kept (%)", ylim=0)
    tail.legend(fontsize="small", loc="lower right", handlelength=3.5)


if __name__ == "__main__":
    ns.run_study(simulate, draw)

"""How many small messages a second does one queue send when several engines serve it, and its
requests still complete in order? After Elastic QP."""

from itertools import product

import numpy as np
from matplotlib.figure import Figure

import nocsim as ns

ENGINE_NS = 195
"""For one request: the published rate over the published gain, inverted."""
POSTS_PER_US = 56.5
"""The published rate, taken as the most that one queue can be fed."""
LINK = ns.Link(gbytes_per_s=50, latency_ns=250, buffer_flits=512)
CASES = {  # the sizes from which requests draw, and the requests from fence to fence
    "64 B": ([64], None),
    "64 B, a fence every 64": ([64], 64),
    "95% 64 B, 5% 16 KiB": ([64] * 19 + [16384], None),
    "4 KiB": ([4096], None),
}


def one_queue(sizes: np.ndarray, fence: int | None, engines: int) -> tuple[np.ndarray, np.ndarray]:
    """The nanosecond in which each request arrives, and that in which it completes in order."""
    builder, place = ns.MessageBuilder(), np.arange(len(sizes))
    posted = np.rint(place * 1000 / POSTS_PER_US).astype(int)
    requests = builder.send(0, 1, bytes=sizes, cycle=posted)
    completions = builder.compute(np.ones_like(place), after=requests)
    builder.wait(completions[1:], after=completions[:-1])
    if fence:
        acknowledgements = builder.send(1, 0 * place[::fence], flits=1)
        ends = np.minimum(place[::fence] + fence, len(sizes)) - 1
        builder.wait(acknowledgements, after=completions[ends])
        builder.wait(requests[fence:], after=acknowledgements[place[:-fence] // fence])
    scenario = ns.Scenario(
        flit_bytes=64,
        topology=ns.FatTree(arity=2, levels=1, node_link=LINK),
        router=ns.Router(queueing="shared"),
        endpoint=ns.Endpoint(engines=engines, send_cycles=ENGINE_NS),
        traffic=ns.Messages(graph=builder.build(), packet_flits=16),
    )
    done = ns.run(scenario, threads=1, progress=False).messages.done
    return done[requests], done[completions]


def simulate(quick: bool) -> ns.Study:
    study, requests = ns.Study("One queue, served by many engines"), 1024 if quick else 16384
    for case, engines in product(CASES, (1, 4, 256) if quick else 2 ** np.arange(9)):
        choices, fence = CASES[case]
        sizes = np.random.default_rng(1).choice(choices, requests)
        arrived, completed = one_queue(sizes, fence, int(engines))
        study.add(
            "rates",
            case=case,
            engines=engines,
            messages_per_us=1000 * requests / completed[-1],
            link_percent=100 * sizes.sum() / completed[-1] / LINK.gbytes_per_s,
            held_percent=100 * np.mean(completed > arrived),
            mean_hold_us=np.mean(completed - arrived) / 1000,
        )
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    for case, rows in study.groups("rates", "case").items():
        left.plot(rows["engines"], rows["messages_per_us"], "o-", label=case)
        right.plot(rows["engines"], rows["mean_hold_us"], "o-", label=case)
    left.axhline(POSTS_PER_US, color="0.5", linestyle=":")
    left.text(1, POSTS_PER_US - 1, "published rate", color="0.4", va="top")
    left.set(ylabel="Completions (millions a second)", ylim=(0, None))
    right.set(ylabel="Mean wait for earlier requests (µs)")
    right.legend()
    for axes in left, right:
        axes.set(xlabel="Engines", xscale="log")
        axes.set_xticks([1, 4, 16, 64, 256], ["1", "4", "16", "64", "256"])
        axes.minorticks_off()


if __name__ == "__main__":
    ns.run_study(simulate, draw)

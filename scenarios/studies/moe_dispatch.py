"""What do the barriers of a mixture-of-experts layer cost against flags in each token, and at what
imbalance of the experts does tensor parallelism win? After UBEP."""

import numpy as np
from matplotlib.figure import Figure

import nocsim as ns

ONE_TIER_NS, TWO_TIERS_NS = 929, 2500
FLIT_BYTES, FLAG_BYTES = 512, 32
LEAVES, PER_LEAF, RANKS = 4, 4, 16
TOKEN_BYTES, TOP_K, EXPERT_CYCLES = 7168, 8, 25
CLOCK_GHZ = 50 / FLIT_BYTES  # a flit a cycle is 50 GB/s
SWITCH_NS = 5 / CLOCK_GHZ
SCHEMES = ("barriers", "flags", "flags, far first")
EVERYONE = np.arange(RANKS)
FABRIC = ns.LeafSpine(
    leaves=LEAVES,
    nodes_per_leaf=PER_LEAF,
    node_link=ns.Link(latency_ns=(ONE_TIER_NS - SWITCH_NS) / 2, buffer_flits=256),
    link=ns.Link(latency_ns=(TWO_TIERS_NS - ONE_TIER_NS) / 2 - SWITCH_NS, buffer_flits=256),
)


def done_us(builder: ns.MessageBuilder) -> np.ndarray:
    scenario = ns.Scenario(
        clock_ghz=CLOCK_GHZ,
        flit_bytes=FLIT_BYTES,
        topology=FABRIC,
        router=ns.Router(queueing="shared"),
        routing=ns.Auto(paths="adaptive"),
        traffic=ns.Messages(graph=builder.build(), packet_flits=8),
    )
    return ns.run(scenario, threads=1, progress=False).messages.done / CLOCK_GHZ / 1000


def experts_us(scheme: str, hosts: np.ndarray, expert_cycles: int) -> float:
    """Dispatch, compute and combine. Rank i % RANKS has a token for an expert on `hosts[i]`."""
    builder, source, host = ns.MessageBuilder(), np.arange(len(hosts)) % RANKS, hosts
    if scheme == "flags, far first":
        order = np.argsort(source // PER_LEAF == host // PER_LEAF, kind="stable")
        source, host = source[order], host[order]
    remote = source != host
    if scheme == "barriers":
        barrier, load = ns.collective("barrier", RANKS, 0), np.bincount(host, minlength=RANKS)
        ended = builder.include(ns.MessageGraph(source[remote], host[remote], bytes=TOKEN_BYTES))
        ended = builder.include(barrier, after=ended)
        ended = builder.compute(EVERYONE, load * expert_cycles, after=ended)
        computed, size = builder.include(barrier, after=ended)[host], TOKEN_BYTES
    else:
        size = TOKEN_BYTES * FLIT_BYTES // (FLIT_BYTES - FLAG_BYTES)
        arrived = builder.compute(source)
        arrived[remote] = builder.send(source[remote], host[remote], bytes=size)
        queue = np.lexsort((done_us(builder)[arrived], host))  # as they come in a dispatch alone
        computed = builder.compute(host, expert_cycles, after=arrived)
        behind = np.diff(host[queue]) == 0
        builder.wait(computed[queue[1:][behind]], after=computed[queue[:-1][behind]])
    builder.send(host[remote], source[remote], bytes=size, after=computed[remote])
    return done_us(builder).max()


def tensor_parallel_us(tokens: int) -> float:
    """Each rank has a slice of every expert, so it needs all tokens and does an equal share."""
    builder, size = ns.MessageBuilder(), RANKS * tokens * TOKEN_BYTES
    ended = builder.include(ns.collective("all_gather", RANKS, size, "doubling"))
    ended = builder.compute(EVERYONE, tokens * TOP_K * EXPERT_CYCLES, after=ended)
    builder.include(ns.collective("reduce_scatter", RANKS, size, "halving"), after=ended)
    return done_us(builder).max()


def choose_hosts(tokens: int, heat: float) -> np.ndarray:
    """Rank 0 draws `heat` times its even share of the tokens."""
    odds = [heat / RANKS] + [(1 - heat / RANKS) / (RANKS - 1)] * (RANKS - 1)
    return np.random.default_rng(1).choice(RANKS, RANKS * tokens * TOP_K, p=odds)


def simulate(quick: bool) -> ns.Study:
    study, tokens = ns.Study("Dispatch and combine among 16 ranks of experts"), 8 if quick else 32
    for batch in (1, 8) if quick else (1, 2, 4, 8, 16, 32, 64, 128):
        times = [experts_us(scheme, choose_hosts(batch, 1), 0) for scheme in SCHEMES]
        for scheme, time in zip(SCHEMES, times, strict=True):
            saved = 100 * (1 - time / times[0])
            study.add("exchange", scheme=scheme, tokens=batch, time_us=time, saved_percent=saved)
    alone = ns.MessageBuilder()
    alone.include(ns.collective("barrier", RANKS, 0))
    study.add("one_barrier", time_us=done_us(alone).max())
    sliced = tensor_parallel_us(tokens)
    for heat in (1, 6) if quick else (1, 1.5, 2, 2.5, 3, 3.5, 4, 5):
        hosts = choose_hosts(tokens, heat)
        imbalance = np.bincount(hosts).max() / (tokens * TOP_K)
        times = [experts_us(scheme, hosts, EXPERT_CYCLES) for scheme in SCHEMES]
        for scheme, time in zip((*SCHEMES, "tensor parallel"), (*times, sliced), strict=True):
            study.add("layer", scheme=scheme, imbalance=imbalance, time_us=time)
    for scheme in SCHEMES:
        rows = study.table("layer", scheme=scheme)
        crossing = np.interp(sliced, rows["time_us"], rows["imbalance"], left=np.nan, right=np.nan)
        study.add("tensor_parallel_wins", over=scheme, from_imbalance=crossing)
    return study


def draw(study: ns.Study, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    styles = dict(zip((*SCHEMES, "tensor parallel"), ("s-", "o-", "x--", "k:"), strict=True))
    for scheme, rows in study.groups("exchange", "scheme").items():
        left.loglog(rows["tokens"], rows["time_us"], styles[scheme], label=scheme)
    for scheme, rows in study.groups("layer", "scheme").items():
        right.plot(rows["imbalance"], rows["time_us"], styles[scheme], label=scheme)
    left.set(xlabel="Tokens on each rank", ylabel="Dispatch and combine alone (µs)")
    right.set(xlabel="The busiest rank's tokens over the mean", ylabel="The whole layer (µs)")
    right.set_ylim(0)
    right.legend()


if __name__ == "__main__":
    ns.run_study(simulate, draw)

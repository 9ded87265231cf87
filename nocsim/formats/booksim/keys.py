"""Every key of BookSim 2 and of its common forks, and what becomes of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mapped:
    """It sets a part of the scenario."""

    default: str
    target: str


@dataclass(frozen=True)
class Ignored:
    """It cannot change the answer. A warning names it, unless it only restates `default`."""

    reason: str
    default: str | None = None


@dataclass(frozen=True)
class Unsupported:
    """It is refused at any value but `default`, at which its feature is off."""

    default: str
    feature: str
    only_with: str | None = None
    """A flag without which the key has no effect, and is ignored."""


Key = Mapped | Ignored | Unsupported


def _each(names: str, key: Key) -> dict[str, Key]:
    return dict.fromkeys(names.split(), key)


_MESSAGES = ("read_request", "read_reply", "write_request", "write_reply")

# A default has a decimal point exactly where BookSim insists on one.
KEYS: dict[str, Key] = {
    # The network
    "topology": Mapped("torus", "topology.kind"),
    "k": Mapped("8", "topology.shape, arity or nodes_per_router"),
    "n": Mapped("2", "topology.shape, levels or stages"),
    "use_noc_latency": Mapped("1", "topology.link.latency_cycles or cycles_per_pitch"),
    "network_file": Mapped("", "topology.edges"),
    "routing_function": Mapped("", "routing.kind"),
    "subnets": Unsupported("1", "parallel subnetworks"),
    "link_failures": Unsupported("0", "random link failures"),
    "fail_seed": Ignored("it needs link_failures"),
    **_each("c yr", Mapped("1", "topology.concentration")),
    "x": Mapped("8", "topology.floor"),
    "y": Ignored("it follows from the number of routers", "8"),
    **_each("channel_file in_ports out_ports", Ignored("BookSim never reads it")),
    # The router
    "num_vcs": Mapped("16", "router.vcs"),
    "vc_buf_size": Mapped("8", "router.buffer_flits"),
    "buf_size": Mapped("-1", "router.buffer_flits"),
    "routing_delay": Mapped("1", "router.routing_cycles"),
    "vc_alloc_delay": Mapped("1", "router.vc_allocation_cycles"),
    "sw_alloc_delay": Mapped("1", "router.switch_allocation_cycles"),
    "st_prepare_delay": Mapped("0", "router.traversal_cycles"),
    "st_final_delay": Mapped("1", "router.traversal_cycles"),
    "credit_delay": Mapped("0", "router.credit_cycles"),
    "speculative": Mapped("0", "router.speculative"),
    "vc_allocator": Mapped("islip", "router.vc_allocator"),
    "sw_allocator": Mapped("islip", "router.switch_allocator"),
    "wait_for_tail_credit": Mapped("0", "router.wait_for_tail_credit"),
    "router": Unsupported("iq", "routers other than the input-queued one"),
    "alloc_iters": Unsupported("1", "several iterations of allocation"),
    "input_speedup": Unsupported("1", "speed-up"),
    "output_speedup": Unsupported("1", "speed-up"),
    "internal_speedup": Unsupported("1.0", "speed-up"),
    "output_buffer_size": Unsupported("-1", "bounded output buffers"),
    "hold_switch_for_packet": Unsupported("0", "holding the switch for a packet"),
    "noq": Unsupported("0", "next-hop output queueing"),
    "buffer_policy": Unsupported("private", "buffers shared among VCs"),
    "vc_busy_when_full": Unsupported("0", "keeping full VCs from allocation"),
    "vc_prioritize_empty": Unsupported("0", "preferring empty VCs"),
    "vc_shuffle_requests": Unsupported("0", "reordering VC requests"),
    "spec_check_elig": Unsupported("1", "other rules of speculation", only_with="speculative"),
    "spec_check_cred": Unsupported("1", "other rules of speculation", only_with="speculative"),
    "spec_mask_by_reqs": Unsupported("0", "other rules of speculation", only_with="speculative"),
    "spec_sw_allocator": Unsupported("prio", "a second switch allocator", only_with="speculative"),
    "priority": Unsupported("none", "priorities"),
    **_each("class_priority vc_priority_donation", Ignored("it needs priority")),
    **_each(
        "private_bufs private_buf_size private_buf_start_vc private_buf_end_vc max_held_slots "
        "feedback_aging_scale feedback_offset",
        Ignored("it needs a shared buffer_policy"),
    ),
    "vct": Ignored("it needs router = event", "0"),
    "output_delay": Ignored("it has no effect in BookSim", "0"),
    "arb_type": Ignored("it has no effect in BookSim", "round_robin"),
    # The traffic
    "classes": Mapped("1", "traffic"),
    "traffic": Mapped("uniform", "traffic.kind"),
    "xr": Mapped("1", "topology.concentration and traffic.shape"),
    "perm_seed": Mapped("0", "traffic.seed"),
    "packet_size": Mapped("1", "traffic.packet_flits"),
    "injection_rate": Mapped("0.1", "traffic.load"),
    "injection_rate_uses_flits": Mapped("0", "traffic.load"),
    "injection_process": Mapped("bernoulli", "traffic.bursts"),
    "burst_alpha": Mapped("0.5", "traffic.bursts.off_cycles"),
    "burst_beta": Mapped("0.5", "traffic.bursts.on_cycles"),
    "burst_r1": Mapped("-1.0", "traffic.bursts"),
    "use_read_write": Unsupported("0", "requests with replies"),
    "packet_size_rate": Ignored("it needs mixed packet sizes", "1"),
    "write_fraction": Ignored("it needs use_read_write"),
    **{
        f"{message}_{setting}": Ignored("it needs use_read_write")
        for message in _MESSAGES
        for setting in ("size", "begin_vc", "end_vc", "subnet")
    },
    **_each("batch_size batch_count max_outstanding_requests", Ignored("it needs batch mode")),
    # The run
    "seed": Mapped("0", "seed"),
    "sim_type": Mapped("latency", "run.drain"),
    "sample_period": Mapped("1000", "run.warmup_cycles and run.measure_cycles"),
    "warmup_periods": Mapped("3", "run.warmup_cycles"),
    "max_samples": Mapped("10", "run.measure_cycles"),
    "include_queuing": Unsupported("1", "latency without source queueing (see network_latency)"),
    "sim_count": Ignored("one run gives a confidence interval", "1"),
    "measure_stats": Ignored("every class is measured", "1"),
    **_each(
        "latency_thres warmup_thres acc_warmup_thres stopping_thres acc_stopping_thres "
        "deadlock_warn_timeout",
        Ignored("nocsim reaches its own verdict"),
    ),
    **_each(
        "pair_stats print_activity print_csv_results viewer_trace watch_file watch_flits "
        "watch_packets watch_transactions watch_out stats_out sent_packets_out injected_flits_out "
        "received_flits_out stored_flits_out sent_flits_out outstanding_credits_out "
        "ejected_flits_out active_packets_out used_credits_out free_credits_out max_credits_out",
        Ignored("it only chooses output"),
    ),
    **_each(
        "sim_power power_output_file tech_file channel_width channel_sweep",
        Ignored("it belongs to the power model"),
    ),
    # Forks, such as the one inside GPGPU-Sim
    "flit_size": Mapped("32", "flit_bytes"),
    "perfect_icnt": Unsupported("0", "an ideal network"),
    "fixed_lat_per_hop": Unsupported("0", "an ideal network"),
    "output_extra_latency": Unsupported("0", "extra output latency"),
    **_each("network_count physical_subnetworks", Unsupported("1", "parallel subnetworks")),
    "limit": Mapped("0", "nothing; it must be 0 or the number of nodes"),
    **_each(
        "use_map memory_node_map input_buffer_size ejection_buffer_size boundary_buffer_size "
        "input_buf_size ejection_buf_size boundary_buf_size",
        Ignored("it describes the interface to a host simulator"),
    ),
    **_each(
        "enable_link_stats matlab_output display_lat_dist display_hop_dist display_pair_latency",
        Ignored("it only chooses output"),
    ),
}

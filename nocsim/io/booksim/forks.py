"""The keys that BookSim's forks add and nocsim does not model, and the refusal that lists them."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase

from nocsim.base.errors import InputError
from nocsim.files.text import clipped
from nocsim.io.booksim.keys import KEYS

MOST_UNKNOWN_KEYS = 256

FORKS = {
    "BST": """acme_mem_location buffer_*_stalls_out bypass_empty_vc chain_class disable_bypass
        crossbar_conflict_stalls_out ejection_queue_size end_vc guarantee_order injection_queues
        injection_queue_size la_*_out lookaheads_kill_flits output_blocked_stalls_out parm_seed
        packet_trace_out pipeline_regulator regain_bypass reply_class single_flit_optimization
        smart_* start_vc subnet switch_arbiter_input_* synfull synfull_socket wait_for_tail_flit
        watch_every_packet workload write_config_file""",
    "booksim2-orion": "orion_* end_vc parm_seed reply_class start_vc subnet workload",
    "booksim2-sanafe": "clock_period trace_file",
    "booksim2_trace": "trace_input_file trace_output_file",
    "FlyOver": """*_leak bet_threshold converged_threshold drain_threshold dsent_model energy_*
        fabric_manager flov_monitor_epoch frequency high_watermark idle_threshold low_watermark
        misroute_threshold nord_* off_cores off_routers powergate_* wakeup_threshold
        routing_deadlock_timeout_threshold watch_all_packets watch_power_gating_routers
        zeroload_latency""",
    "RapidChiplet": """ignore_cycles mode routing_table_file routing_table_type trace_file
        traffic_file""",
    "rtl2booksim": """fes2_* flit_width ideal_interconnect injection_nodes time_trace trace_file
        trace_mode""",
    "UniCNet": """chiplet_configs chiplet_flit_size chiplet_num enable_parallel integration_file
        interface interposer_config min_item_per_task num_threads receive_rate send_rate
        routing_function_chiplet ucie_*""",
}
"""By fork, the keys that its source declares. A star stands for any letters."""


def require_known(places: Mapping[str, str]) -> None:
    """Refuse all the unknown keys at once. `places` says where each key is set."""
    unknown = [key for key in places if key not in KEYS]
    if not unknown:
        return
    if len(unknown) > MOST_UNKNOWN_KEYS:
        raise InputError(
            f"it has {len(unknown):,} keys that BookSim does not know, such as "
            f"{clipped(unknown[0])}; check that it is the file you meant"
        )
    groups = defaultdict(list)
    for key, forks in _origins(unknown).items():
        nearest = None if forks else get_close_matches(key, KEYS, n=1)
        guess = f"; did you mean {nearest[0]}?" if nearest else ""
        groups[forks].append(f"{clipped(key)} ({places[key]}{guess})")
    listed = "; ".join(
        ", ".join(keys) + (f" from the fork {' or '.join(forks)}" if forks else "")
        for forks, keys in groups.items()
    )
    subject, them = (
        ("1 key is", "it") if len(unknown) == 1 else (f"{len(unknown)} keys are", "them")
    )
    raise InputError(
        f"{subject} not BookSim's: {listed}; to run without {them}, which may change the answer, "
        f"add --drop {shlex.quote(','.join(unknown))}"
    )


def _origins(keys: list[str]) -> dict[str, tuple[str, ...]]:
    """For each key, those of the forks that have it which have most of the others too."""
    known = {
        fork: {key for key in keys if any(fnmatchcase(key, each) for each in patterns.split())}
        for fork, patterns in FORKS.items()
    }

    def likeliest(key: str) -> tuple[str, ...]:
        counts = {fork: len(own) for fork, own in known.items() if key in own}
        return tuple(fork for fork, count in counts.items() if count == max(counts.values()))

    return {key: likeliest(key) for key in keys}

"""Figures of switches' queues, pauses, repeats and reordering."""

from nocsim.results.figures import Congestion
from nocsim.results.tables import Tables
from nocsim.scenario import Scenario
from nocsim.workload import Feedback


def congestion(scenario: Scenario, tables: Tables, window_cycles: int) -> Congestion | None:
    classes, ports = tables.classes, tables.ports
    reordered = classes.packets_reordered[[not isinstance(x, Feedback) for x in scenario.traffic]]
    if not (len(ports.source) or (reordered >= 0).any()):
        return None
    return Congestion(
        packets_resent=int(classes.packets_resent.sum()),
        packets_reordered=int(reordered.sum()) if (reordered >= 0).all() else None,
        pauses=int(ports.pauses.sum()),
        paused_cycles=int(ports.paused_cycles.sum()),
        queue_mean_flits=int(ports.queue_sum.max(initial=0)) / max(window_cycles, 1),
        queue_max_flits=int(ports.queue_max.max(initial=0)),
    )

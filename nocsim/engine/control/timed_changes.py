"""Carrying out timed changes between two cycles.

Packets under old and new routes could deadlock each other, so the network is emptied first.
All that it has to remember is in the state, and so in a checkpoint.
"""

from nocsim.engine.backends.run_state import RunState
from nocsim.engine.backends.scalar import Simulator
from nocsim.engine.state.arrays import run_routing
from nocsim_kernels.nic.transport.sender import begin_recovery
from nocsim_kernels.state.network import NEVER

CYCLES_BETWEEN_POLLS = 16


class TimedChanges:
    def __init__(self, simulator: RunState) -> None:
        self._simulator, self._installed = simulator, 0

    def apply_due(self) -> int:
        """Do what is due. Return the cycle by which it must be called again."""
        simulator = self._simulator
        if not (simulator.plan.scenario.changes and isinstance(simulator, Simulator)):
            return NEVER
        control = simulator.state.fabric.control[0]
        if simulator.now == control["next_look"]:
            self._poll(simulator)
        if self._installed != control["routes"]:
            self._installed = int(control["routes"])
            layout = simulator.plan.timeline.layouts[self._installed]
            simulator.state.fabric.part[:] = layout.part
            simulator.reroute(run_routing(simulator.plan, layout))
        return int(control["next_look"])

    @staticmethod
    def _poll(simulator: Simulator) -> None:
        fabric, moments, now = (
            simulator.state.fabric,
            simulator.plan.timeline.moments,
            simulator.now,
        )
        control, look_at = fabric.control[0], NEVER
        if control["events"] < len(moments) and (moment := moments[control["events"]]).cycle == now:
            fabric.port["dead"] = False
            fabric.port["dead"][moment.dead_ports] = True
            control["events"] += 1
            for place, recovery in enumerate(simulator.plan.recoveries):
                if recovery and recovery.start_cycle == now > 0:
                    rows = simulator.plan.rows_of(place)
                    begin_recovery(simulator.views[0], rows.start, rows.stop, now)
            control["wanted"], control["dark"] = (
                moment.layout,
                max(control["dark"], moment.dead_cycles),
            )
        if control["wanted"] != control["routes"] or control["dark"]:
            if simulator.packets_in_flight():
                control["held_until"] = look_at = now + CYCLES_BETWEEN_POLLS
            else:
                control["held_until"] = max(control["held_until"], now + control["dark"])
                control["routes"], control["dark"] = control["wanted"], 0
        if control["events"] < len(moments):
            look_at = min(look_at, moments[control["events"]].cycle)
        control["next_look"] = look_at

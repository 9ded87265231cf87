"""One run's state as Python reads it, wherever it is stepped."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from nocsim.plan import Plan
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.network import BATCHES, TIME_BITS, State


class RunState(ABC):
    plan: Plan
    now: int
    engine = "scalar"
    """It is "vector" once that engine has had a part in the run."""

    @property
    @abstractmethod
    def state(self) -> State:
        """The state, from which to read the arrays that all threads share."""

    @abstractmethod
    def parts(self, array: str) -> Sequence[Array] | Array:
        """Each thread's copy of an array of statistics, by its dotted name."""

    @abstractmethod
    def close_sources(self) -> None:
        """Stop the sources from creating or beginning any more packets."""

    @abstractmethod
    def discard_buffers(self) -> None:
        """Free what memory can be freed, for the result to use. Only the counters must be left."""

    @abstractmethod
    def _set_window(self, cycles: int) -> None:
        """Give the kernels this length of the window, and the tallies as they now are here."""

    def extend_window(self, growth: int) -> None:
        """Multiply the window's length, at its end. Each `growth` batches so far become one."""
        run = self.plan.scenario.run
        self.plan = self.plan.with_run(run.replace(measure_cycles=growth * run.measure_cycles))
        for tally in self.parts("tally"):
            for batches in (tally["batch_packets"], tally["batch_latency"]):
                merged = np.add.reduceat(batches, range(0, BATCHES, growth), axis=1)
                batches[:] = np.pad(merged, [(0, 0), (0, BATCHES - merged.shape[1])])
        self._set_window(growth * run.measure_cycles)

    def combined(self, array: str, field: str | None = None) -> Array:
        """The sum of the threads' copies of an array, or their maximum for a `_max`."""
        copies, key = self.parts(array), field or slice(None)
        if len(copies) == 1:
            return np.array(copies[0][key])
        # NumPy is slow to stack whole records, and a run asks for a field hundreds of times.
        parts = copies[key] if isinstance(copies, np.ndarray) else [each[key] for each in copies]
        combine = np.maximum if (field or array).endswith("_max") else np.add
        return np.asarray(combine.reduce(parts))

    def summed(self, array: str) -> Array:
        """A whole array of records, with each field `combined` over the threads."""
        whole = np.array(self.parts(array)[0])
        for field in whole.dtype.names or (None,):
            whole[field or slice(None)] = self.combined(array, field)
        return whole

    def tally(self, field: str) -> Array:
        """[classes, ...]: one field of the statistics, over all threads."""
        return self.combined("tally", field)

    def packets_in_flight(self) -> int:
        injected, delivered, lost = (
            self.tally(f"packets_{x}").sum() for x in ("injected", "delivered", "lost")
        )
        return int(injected - delivered - lost)

    def next_due(self) -> int:
        """The first cycle in which some node has anything to do."""
        return int(self.parts("due")[0][: len(self.plan.ports.nodes)].min())

    def histogram(self) -> Array:
        return self.combined("histogram")

    def listed(self, routes: bool = False) -> State:
        """The state with its list of switching VCs up to date; with `routes`, its heads too."""
        return self.state

    def port_flits(self) -> Array:
        """The flits that each port has sent, the nodes' included."""
        flits: Array = self.state.port["flits_sent"]
        return flits

    def flits_sent(self) -> Array:
        return self.port_flits()[: self.plan.network.ports].copy()

    def link_flits(self) -> Array:
        """The flits that have reached each port's link. Under speed-up, more queue for it."""
        state, flits = self.state, self.port_flits()
        if not self.plan.has_speedup:
            return flits
        pace = state.options.pace
        ahead = np.maximum(pace["flits_free"] - (self.now << TIME_BITS), 0)
        flit_time = np.maximum(state.port_kind["output_time"], 1)[state.port["kind"][: len(pace)]]
        queued = np.pad(ahead // flit_time, (0, len(flits) - len(pace)))
        queued[state.retry["port"]] = state.retry["accepted"] - state.retry["begun"]
        return np.asarray(flits - queued)

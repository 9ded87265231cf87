"""The phases of a run that a host steps."""

from nocsim.engine.backends.cpu import Simulator
from nocsim.engine.control.phases import Phases
from nocsim.results.tables import Tables
from nocsim.results.verdict import Status


class Hosted(Phases):
    """The phases of a co-simulation, all of which is measured."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__(simulator)
        self.recorder.mark_window()
        self._next_sample = self.next_look = self._pending = 0
        self.look()

    def look(self) -> None:
        now = self.simulator.now
        self.telemetry_reader.look()
        if now == self._next_sample:
            self.recorder.sample()
            self._next_sample += max(now // 8, 256)
        stops = self.telemetry_reader.next_stop(hosted=True), self.changes.apply_due()
        self.next_look = min(self._next_sample, *stops)

    def close(self, deadlock: tuple[str, ...], pending: int) -> None:
        self._deadlock, self._pending = deadlock, pending
        self.recorder.mark_window()

    def _judge(self, tables: Tables, saturated: tuple[bool, ...]) -> tuple[Status, str]:
        if self._pending:
            return "interrupted", f"the host finished with {self._pending:,} messages on their way"
        return "completed", f"all the host's messages had arrived by cycle {self.simulator.now:,}"

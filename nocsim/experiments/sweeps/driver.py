"""Handing jobs from a sweep's curves to a pool, and outcomes back."""

import math
import sys
import time
from collections import deque
from contextlib import nullcontext, suppress

from nocsim.engine.backends.engines import EngineName
from nocsim.engine.control.bars import progress_bar
from nocsim.engine.control.progress import Terminal
from nocsim.experiments.sweeps.grid import Grid
from nocsim.experiments.sweeps.jobs import Job, Outcome, Pool
from nocsim.experiments.sweeps.journal import Journal
from nocsim.experiments.sweeps.rounds import CurveRounds
from nocsim.results import Result

PATIENCE_SECONDS = 10
"""After this long with no job done, the user is told why that may be."""


class Driver:
    """Hands out jobs. Estimates go one at a time, so no two workers compile the same kernels."""

    def __init__(
        self, grid: Grid, engine: EngineName, journal: Journal | None, progress: bool
    ) -> None:
        self.curves = [
            CurveRounds(grid, number, engine) for number in range(len(grid.combinations))
        ]
        self._journal, self._progress = journal, progress
        self._estimates = deque(each.estimate_job for each in self.curves if each.estimate_job)
        self._ready = deque([self._estimates.popleft()])
        self._running = 0

    def go_through(self, pool: Pool, terminal: Terminal) -> bool:
        """Say whether the sweep came to its end, as it does unless it is interrupted."""
        notice_at = time.monotonic() + PATIENCE_SECONDS if self._progress else math.inf
        bar = progress_bar("points") if self._progress else nullcontext(None)
        self._submit(pool, terminal)  # first, as a bar takes a while to import
        with suppress(KeyboardInterrupt), bar as update:
            while self._running and not terminal.interrupted:
                ended = pool.collect()
                for job, outcome in ended:
                    self._running, notice_at = self._running - 1, math.inf
                    self._take(job, outcome)
                try:
                    self._submit(pool, terminal)  # first, so that no worker waits for the disk
                finally:
                    self._keep(ended)
                if time.monotonic() > notice_at:
                    notice_at = math.inf
                    notice = "Waiting for a worker, which may be compiling the kernels, once."
                    print(notice, file=sys.stderr, flush=True)
                if update:
                    done = sum(len(each.points) for each in self.curves)
                    update("sweeping", done, sum(each.expected_points for each in self.curves))
        return not (self._running or self._ready)

    def _submit(self, pool: Pool, terminal: Terminal) -> None:
        while self._ready and not terminal.interrupted:
            job = self._ready[0]
            kept = self._journal and job.load is not None and self._journal.find(job.scenario)
            if kept:
                self._take(job, kept)
            else:
                pool.submit(job)
                self._running += 1
            self._ready.popleft()

    def _take(self, job: Job, outcome: Outcome) -> None:
        if job.load is None and self._estimates:
            self._ready.append(self._estimates.popleft())
        self._ready += self.curves[job.curve].take(job, outcome)

    def _keep(self, ended: list[tuple[Job, Outcome]]) -> None:
        for job, outcome in ended:
            if self._journal and isinstance(outcome, Result):
                self._journal.keep(job.scenario, outcome)
                outcome.to_dict()  # the file needs these figures, and now the workers are busy

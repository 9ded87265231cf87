"""Running scenarios, on the back end that is asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from numbers import Integral
from typing import Literal, get_args

from nocsim.analysis.advice import cheap_warnings
from nocsim.engine.card import Card, CardRun, cuda_driver, require_fit_for_card
from nocsim.engine.checkpoint import Checkpoint
from nocsim.engine.completion import Completion
from nocsim.engine.phases import Phases
from nocsim.engine.precision import after, judged, longer_run
from nocsim.engine.progress import Terminal
from nocsim.engine.simulator import Simulator
from nocsim.engine.stepper import Backend, Stepper
from nocsim.engine.tiles import useful_threads
from nocsim.errors import InputError, warn
from nocsim.files import PathLike
from nocsim.limits import MAX_THREADS
from nocsim.plan import Plan, plan
from nocsim.results import Result
from nocsim.scenario import Scenario, require_scenario
from nocsim.workload import Host

BackendName = Literal["cpu", "cuda"]
CHECKPOINT_SECONDS = 300
MOST_ROUTERS_IN_A_BLOCK = 4096
"""A larger network is better off with the whole card than with one block of a batch."""
MOST_ROUTERS_IN_A_BATCH = 2**18


def run(
    scenario: Scenario,
    *,
    threads: int | None = None,
    backend: BackendName = "cpu",
    progress: bool = True,
    checkpoint: PathLike | None = None,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> Result:
    """Simulate a scenario.

    `threads` and `backend` change only the speed; by default a network gets as many threads as
    pay. `progress` shows a bar during long runs, and a notice while the kernels compile. Ctrl-C
    ends the run with the result so far, marked `interrupted`; a second one soon after raises
    KeyboardInterrupt.

    The run is saved to the file `checkpoint` at Ctrl-C and every `checkpoint_seconds`. If that file
    is there, the run goes on from it. Remove it once the result is safe.
    """
    if checkpoint is None:
        return run_many([scenario], threads=threads, backend=backend, progress=progress)[0]
    if backend == "cuda":
        raise InputError("the cuda back end cannot make a checkpoint; use the cpu back end")
    if not checkpoint_seconds >= 0:
        raise InputError(f"checkpoint_seconds = {checkpoint_seconds}, but it should be 0 or more")
    require_backend(backend, threads)
    saved = Checkpoint(checkpoint, require_scenario(scenario), checkpoint_seconds)
    return _until_precise([saved.scenario], _Options(backend, threads, progress, saved))[0]


def run_many(
    scenarios: Iterable[Scenario],
    *,
    threads: int | None = None,
    backend: BackendName = "cpu",
    progress: bool = True,
) -> list[Result]:
    """Simulate several scenarios, each as `run` would. A card takes small ones as one batch.

    After Ctrl-C, the list ends with the runs that had begun.
    """
    require_backend(backend, threads)
    checked = [require_scenario(each) for each in scenarios]
    return _until_precise(checked, _Options(backend, threads, progress))


def require_backend(backend: BackendName, threads: int | None) -> None:
    if backend not in get_args(BackendName):
        raise InputError(f"backend = {backend!r}, but it should be 'cpu' or 'cuda'")
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= MAX_THREADS):
        raise InputError(f"threads = {threads!r}, but it should be from 1 to {MAX_THREADS}")
    if backend == "cuda":
        if threads is not None:
            raise InputError("threads are for the cpu back end; leave them out with cuda")
        cuda_driver()


@dataclass
class _Options:
    backend: BackendName
    threads: int | None
    progress: bool
    checkpoint: Checkpoint | None = None
    warned: set[str] = field(default_factory=set)

    def warn_once(self, message: str) -> None:
        if message not in self.warned:
            self.warned.add(message)
            warn(message)


def _until_precise(scenarios: Sequence[Scenario], options: _Options) -> list[Result]:
    """A run that is too short is made again from the start, so its scenario alone repeats it."""
    if any(isinstance(traffic, Host) for each in scenarios for traffic in each.traffic):
        raise InputError("traffic of kind 'host' comes from your program; use nocsim.Simulation")
    results: dict[int, Result] = {}
    pending = dict(enumerate(scenarios))
    while pending:
        for place, result in zip(pending, _once(pending.values(), options), strict=False):
            results[place] = after(results[place], result) if place in results else result
        if stopped := [each for each in results.values() if each.status == "interrupted"]:
            warn(f"the run was interrupted at cycle {stopped[0].cycles:,}")
            break
        longer = {place: longer_run(results[place]) for place in pending}
        pending = {place: pending[place].replace(run=run) for place, run in longer.items() if run}
    return [judged(result) for result in results.values()]


def _once(scenarios: Iterable[Scenario], options: _Options) -> Iterator[Result]:
    plans = map(plan, scenarios)
    for backend in _cards(plans) if options.backend == "cuda" else _simulators(plans, options):
        results = _go_through(backend, options)
        yield from results
        if any(each.status == "interrupted" for each in results):
            return


def _simulators(plans: Iterable[Plan], options: _Options) -> Iterator[Backend]:
    for each in plans:
        threads = options.threads or useful_threads(each.network)
        bounds = options.checkpoint.tile_bounds if options.checkpoint else None
        with Simulator(each, threads, tile_bounds=bounds) as simulator:
            yield simulator


def _cards(plans: Iterable[Plan]) -> Iterator[Backend]:
    """Consecutive small runs of one variant make a batch."""
    batch: list[CardRun] = []
    for each in plans:
        require_fit_for_card(each)
        following = CardRun(each)
        if batch and not _go_together([*batch, following]):
            yield Card(batch)
            batch = []
        batch.append(following)
    if batch:
        yield Card(batch)


def _go_together(runs: Sequence[CardRun]) -> bool:
    routers = [run.plan.network.routers for run in runs]
    small = max(routers) <= MOST_ROUTERS_IN_A_BLOCK and sum(routers) <= MOST_ROUTERS_IN_A_BATCH
    return small and runs[0].variant == runs[-1].variant


def _go_through(backend: Backend, options: _Options) -> list[Result]:
    warnings = [cheap_warnings(run.plan) for run in backend.runs]
    for warning in chain(*warnings):
        options.warn_once(warning)
    with ExitStack() as cleanup:
        phases = [(Completion if x.plan.scenario.is_finite else Phases)(x) for x in backend.runs]
        for each in phases:
            cleanup.callback(each.observer.close)
        first = backend.runs[0].plan
        cycles = 0 if first.scenario.is_finite else first.window[1]
        stepper = Stepper(backend, cleanup.enter_context(Terminal(cycles, options.progress)))
        between = _keep_checkpoint(options, stepper, phases[0])
        ended = stepper.go_through([each.stops() for each in phases], between)
        seconds = stepper.seconds / len(phases)
        outcomes = zip(phases, ended, warnings, strict=True)
        return [each.result(has_ended, warned, seconds) for each, has_ended, warned in outcomes]


def _keep_checkpoint(options: _Options, stepper: Stepper, phases: Phases) -> Callable[[], None]:
    """Resume from it, and return what saves it when that is due."""
    checkpoint = options.checkpoint
    if not (checkpoint and isinstance(simulator := stepper.backend, Simulator)):
        return lambda: None
    stepper.seconds = checkpoint.resume(simulator, phases)

    def save() -> None:
        if checkpoint.is_due() or stepper.terminal.interrupted:
            try:
                checkpoint.save(simulator, phases, stepper.seconds)
            except InputError as error:
                options.warn_once(f"{error}; the run goes on without this checkpoint")

    return save

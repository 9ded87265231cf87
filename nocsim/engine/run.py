"""Running scenarios, on the back end that is asked for."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Literal, get_args

from nocsim.analysis.advice import cheap_warnings
from nocsim.engine.card import Card, CardRun, cuda_driver, require_fit_for_card
from nocsim.engine.phases import Phases
from nocsim.engine.progress import Terminal
from nocsim.engine.simulator import Simulator
from nocsim.engine.stepper import Backend, Stepper
from nocsim.engine.tiles import useful_threads
from nocsim.errors import InputError, warn
from nocsim.limits import MAX_THREADS
from nocsim.plan import Plan, plan
from nocsim.results import Result
from nocsim.scenario import Scenario, require_scenario

BackendName = Literal["cpu", "cuda"]
MOST_ROUTERS_IN_A_BLOCK = 4096
"""A larger network is better off with the whole card than with one block of a batch."""
MOST_ROUTERS_IN_A_BATCH = 2**18


def run(
    scenario: Scenario,
    *,
    threads: int | None = None,
    backend: BackendName = "cpu",
    progress: bool = True,
) -> Result:
    """Simulate a scenario.

    `threads` and `backend` change only the speed; by default a network gets as many threads as
    pay. `progress` shows a bar during long runs, and a notice while the kernels compile. Ctrl-C
    ends the run with the result so far, marked `interrupted`; a second one soon after raises
    KeyboardInterrupt.
    """
    return run_many([scenario], threads=threads, backend=backend, progress=progress)[0]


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
    plans = (plan(scenario) for scenario in [require_scenario(each) for each in scenarios])
    results: list[Result] = []
    for engine in _cards(plans) if backend == "cuda" else _simulators(plans, threads):
        results += _go_through(engine, progress)
        if stopped := [each for each in results if each.status == "interrupted"]:
            warn(f"the run was interrupted at cycle {stopped[0].cycles:,}")
            break
    return results


def require_backend(backend: BackendName, threads: int | None) -> None:
    if backend not in get_args(BackendName):
        raise InputError(f"backend = {backend!r}, but it should be 'cpu' or 'cuda'")
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= MAX_THREADS):
        raise InputError(f"threads = {threads!r}, but it should be from 1 to {MAX_THREADS}")
    if backend == "cuda":
        if threads is not None:
            raise InputError("threads are for the cpu back end; leave them out with cuda")
        cuda_driver()


def _simulators(plans: Iterable[Plan], threads: int | None) -> Iterator[Backend]:
    for each in plans:
        with Simulator(each, threads or useful_threads(each.network)) as simulator:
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


def _go_through(backend: Backend, progress: bool) -> list[Result]:
    warnings = [cheap_warnings(run.plan) for run in backend.runs]
    for warning in dict.fromkeys(each for of_run in warnings for each in of_run):
        warn(warning)
    phases = [Phases(run) for run in backend.runs]
    with Terminal(backend.runs[0].plan.scenario.run.window()[1], progress) as terminal:
        stepper = Stepper(backend, terminal)
        ended = stepper.go_through([each.stops() for each in phases])
        seconds = stepper.seconds / len(phases)
        outcomes = zip(phases, ended, warnings, strict=True)
        return [each.result(has_ended, warned, seconds) for each, has_ended, warned in outcomes]

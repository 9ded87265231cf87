"""One attempt at each of some scenarios, from its plan to its result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache

from nocsim.analysis.advice import cheap_warnings
from nocsim.base.errors import InputError, warn
from nocsim.engine.backends.cpu import Simulator
from nocsim.engine.backends.engines import EngineName
from nocsim.engine.control.checkpoint import Checkpoint
from nocsim.engine.control.completion import Completion
from nocsim.engine.control.dispatch import BackendName, devices, simulators
from nocsim.engine.control.phases import Phases
from nocsim.engine.control.progress import Terminal
from nocsim.engine.control.stepper import Backend, Stepper
from nocsim.plan import Plan, plan
from nocsim.results import Result
from nocsim.scenario import Scenario


@dataclass
class RunOptions:
    backend: BackendName
    engine: EngineName
    threads: int | None
    progress: bool
    checkpoint: Checkpoint | None = None
    warned: set[str] = field(default_factory=set)
    interrupted: bool = False
    """Whether a Ctrl-C came too late for one run, and so stops the next."""

    def warn_once(self, message: str) -> None:
        if message not in self.warned:
            self.warned.add(message)
            warn(message)


def attempt(scenarios: Iterable[Scenario], options: RunOptions) -> Iterator[Result]:
    """Run each scenario once, and yield its result. After an interrupt, no more are begun."""
    plans = map(plan, scenarios)
    if options.backend == "cuda":
        backends = devices(plans)
    else:
        backends = simulators(plans, options.threads, options.checkpoint, options.engine)
    with closing(backends):  # after an error too, a simulator's threads must end
        for backend in backends:
            results = _run_backend(backend, options)
            yield from results
            if any(each.status == "interrupted" for each in results):
                return


def _run_backend(backend: Backend, options: RunOptions) -> list[Result]:

    @cache
    def warnings(planned: Plan) -> tuple[str, ...]:
        """They may depend on the window, and so are looked for again if that is extended."""
        for warning in (found := cheap_warnings(planned)):
            options.warn_once(warning)
        return found

    for run in backend.runs:
        warnings(run.plan)
    with ExitStack() as cleanup:
        phases = [(Completion if x.plan.scenario.is_finite else Phases)(x) for x in backend.runs]
        for each in phases:
            cleanup.callback(each.telemetry_reader.close)
        stepper = Stepper(backend, cleanup.enter_context(Terminal(options.progress)))
        stepper.terminal.interrupted |= options.interrupted
        between = _keep_checkpoint(options, stepper, phases[0])
        ended = stepper.go_through([each.stops() for each in phases], between)
        seconds = stepper.seconds / len(phases)
        outcomes = zip(phases, ended, strict=True)
        results = [x.result(has_ended, warnings(x.plan), seconds) for x, has_ended in outcomes]
    options.interrupted = stepper.terminal.interrupted
    return results


def _keep_checkpoint(options: RunOptions, stepper: Stepper, phases: Phases) -> Callable[[], None]:
    """Resume from any checkpoint, and return a function that saves it when that is due."""
    checkpoint = options.checkpoint
    if not (checkpoint and isinstance(simulator := stepper.backend, Simulator)):
        return lambda: None
    stepper.seconds = checkpoint.resume(simulator, phases)

    def save() -> None:
        if checkpoint.is_due() or stepper.terminal.interrupted:
            try:
                with simulator.in_scalar_form():
                    checkpoint.save(simulator, phases, stepper.seconds)
            except InputError as error:
                options.warn_once(f"{error}; the run goes on without this checkpoint")

    return save

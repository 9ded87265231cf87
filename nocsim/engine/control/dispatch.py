"""The back ends: checking the choice of one, and making it for some plans."""

from collections.abc import Generator, Iterable, Sequence
from numbers import Integral
from typing import Literal, get_args

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_THREADS
from nocsim.engine.backends.cuda import Device, DeviceRun, cuda_driver, require_fit_for_device
from nocsim.engine.backends.engines import EngineName, choosing_simulator
from nocsim.engine.control.checkpoint import Checkpoint
from nocsim.engine.control.stepper import Backend
from nocsim.engine.state.tiles import useful_threads
from nocsim.plan import Plan

BackendName = Literal["cpu", "cuda"]
MOST_ROUTERS_IN_A_BLOCK = 4096
"""The largest network in a batch. A larger one is faster on the whole device than on a block."""
MOST_ROUTERS_IN_A_BATCH = 2**18


def require_backend(backend: BackendName, threads: int | None, engine: EngineName = "auto") -> None:
    if backend not in get_args(BackendName):
        raise InputError(f"backend = {backend!r}, but it should be 'cpu' or 'cuda'")
    if engine not in get_args(EngineName):
        raise InputError(f"engine = {engine!r}, but it should be 'auto', 'scalar' or 'vector'")
    if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= MAX_THREADS):
        raise InputError(f"threads = {threads!r}, but it should be from 1 to {MAX_THREADS}")
    if backend == "cuda":
        if threads is not None:
            raise InputError("threads are for the cpu back end; leave them out with cuda")
        if engine == "vector":
            raise InputError("the vector engine is for the cpu back end; leave it out with cuda")
        cuda_driver()


def simulators(
    plans: Iterable[Plan], threads: int | None, checkpoint: Checkpoint | None, engine: EngineName
) -> Generator[Backend, None, None]:
    """Yield a CPU back end for each plan, which lasts until the next is asked for."""
    for each in plans:
        count = threads or useful_threads(each.network)
        bounds = checkpoint.tile_bounds if checkpoint else None
        with choosing_simulator(each, count, bounds, engine, checkpoint is not None) as simulator:
            yield simulator


def devices(plans: Iterable[Plan]) -> Generator[Backend, None, None]:
    """Yield GPU back ends, with consecutive small runs of one variant in a batch."""
    batch: list[DeviceRun] = []
    for each in plans:
        require_fit_for_device(each)
        following = DeviceRun(each)
        if batch and not _can_batch([*batch, following]):
            yield Device(batch)
            batch = []
        batch.append(following)
    if batch:
        yield Device(batch)


def _can_batch(runs: Sequence[DeviceRun]) -> bool:
    routers = [run.plan.network.routers for run in runs]
    small = max(routers) <= MOST_ROUTERS_IN_A_BLOCK and sum(routers) <= MOST_ROUTERS_IN_A_BATCH
    return small and runs[0].variant == runs[-1].variant

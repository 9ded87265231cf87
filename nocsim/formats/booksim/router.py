"""A config's router."""

from nocsim.formats.booksim.config import Config
from nocsim.limits import MAX_FLITS, MAX_LATENCY_CYCLES, MAX_STAGE_CYCLES, MAX_VCS
from nocsim.router import Allocator, Router

_ALLOCATORS: dict[str, Allocator] = {
    "islip": "islip",
    "islip(1)": "islip",
    "separable_input_first": "separable_input_first",
    "separable_input_first(round_robin)": "separable_input_first",
}


def read_router(config: Config) -> Router:
    vcs = config.integer("num_vcs", 1, MAX_VCS)
    speculative = config.flag("speculative")
    least_allocation = 1 if speculative else 0
    prepare = config.integer("st_prepare_delay", 0, MAX_LATENCY_CYCLES)
    router = Router(
        vcs=vcs,
        buffer_flits=_buffer_flits(config, vcs),
        routing_cycles=config.integer("routing_delay", 0, MAX_STAGE_CYCLES),
        vc_allocation_cycles=config.integer("vc_alloc_delay", least_allocation, MAX_STAGE_CYCLES),
        switch_allocation_cycles=config.integer(
            "sw_alloc_delay", least_allocation, MAX_STAGE_CYCLES
        ),
        traversal_cycles=prepare
        + config.integer("st_final_delay", 0, MAX_LATENCY_CYCLES - prepare),
        credit_cycles=config.integer("credit_delay", 0, MAX_LATENCY_CYCLES),
        speculative=speculative,
        vc_allocator=config.choice("vc_allocator", _ALLOCATORS),
        switch_allocator=config.choice("sw_allocator", _ALLOCATORS),
        wait_for_tail_credit=config.flag("wait_for_tail_credit"),
    )
    _note_long_stages(config, router)
    return router


def _buffer_flits(config: Config, vcs: int) -> int:
    """A port's `buf_size`, where there is one, is split evenly and overrides `vc_buf_size`."""
    if config.integer("buf_size", -1, MAX_FLITS * vcs) > 0:
        return config.integer("buf_size", vcs, MAX_FLITS * vcs) // vcs
    return config.integer("vc_buf_size", 1, MAX_FLITS)


def _note_long_stages(config: Config, router: Router) -> None:
    def long(stages: dict[str, int]) -> str:
        return " and ".join(f"{key} = {cycles}" for key, cycles in stages.items() if cycles > 1)

    if stages := long(
        {
            "routing_delay": router.routing_cycles,
            "st_prepare_delay + st_final_delay": router.traversal_cycles,
        }
    ):
        config.note(
            f"{stages}: nocsim pipelines a stage of several cycles, where BookSim makes later "
            "flits wait for it, so latency can be lower"
        )
    if stages := long(
        {
            "vc_alloc_delay": router.vc_allocation_cycles,
            "sw_alloc_delay": router.switch_allocation_cycles,
        }
    ):
        config.note(
            f"{stages}: nocsim runs this under load, where BookSim crashes; "
            "one VC still sends a flit every sw_alloc_delay cycles"
        )

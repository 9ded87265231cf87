"""A window that follows the destination's grants, which `transport/receiver.py` gives out."""

from nocsim_kernels.runtime.arrays import Record, record
from nocsim_kernels.runtime.jit import kernel
from nocsim_kernels.state.congestion import pacer

CONSTANTS = record()
FLOW = pacer()


@kernel
def react(event: Record, flow: Record, own: Record) -> None:
    if event.start or event.ack:
        flow.window = event.granted

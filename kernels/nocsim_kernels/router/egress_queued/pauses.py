"""A switch's account of each input VC, which it keeps until the flits have left by any output."""

from nocsim_kernels.core.flow_control import rules_of
from nocsim_kernels.link.signals import send_signal
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.fabric import FRACTION_BITS
from nocsim_kernels.state.network import CREDITS, State


@kernel
def switch_of(s: State, vc: int) -> Record:
    return s.fabric.switch[at(s.fabric.port[at(vc >> s.vc_bits)].switch)]


@kernel
def allowance(rules: Record, switch: Record) -> int:
    """By how much the free part of the pool raises both thresholds."""
    return signed(max(rules.pool_flits - switch.pooled, 0) * rules.pool_share >> FRACTION_BITS)


@kernel
def charge(s: State, vc: int, now: int) -> None:
    inlet, rules, switch = s.fabric.inlet[at(vc)], rules_of(s, vc >> s.vc_bits), switch_of(s, vc)
    inlet.held += 1
    if not rules.pause_flits:
        return
    switch.pooled += inlet.held > rules.pause_flits
    if not inlet.pausing and inlet.held >= rules.pause_flits + allowance(rules, switch):
        inlet.pausing, inlet.limit = True, inlet.held + rules.headroom_flits
        send_signal(s, CREDITS, vc, now)


@kernel
def discharge(s: State, vc: int, now: int) -> None:
    inlet, rules, switch = s.fabric.inlet[at(vc)], rules_of(s, vc >> s.vc_bits), switch_of(s, vc)
    inlet.held -= 1
    if rules.pause_flits:
        switch.pooled -= inlet.held >= rules.pause_flits
        if not inlet.pausing or inlet.held > rules.resume_flits + allowance(rules, switch):
            return
        inlet.pausing = False
    send_signal(s, CREDITS, vc, now)

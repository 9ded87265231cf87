"""The circuits that take in flits and credits, and find the heads that may bid for a VC."""

from nocsim_kernels.runtime.circuit import Fields, Planes, Stack, circuit, where


@circuit
def carry(
    arriving: Fields, flits: Fields, credits: Fields, rotation: Planes, lanes: Planes
) -> None:
    """Bring a bundle of links' signals to the lanes of their receivers."""
    arriving.flits |= flits.flits.rotated(rotation) & lanes
    arriving.credits |= credits.credits.rotated(rotation) & lanes


def receive_credits(port: Fields, arriving: Fields) -> Planes:
    """Count the credits in, and free the VCs that have been given up. Return those."""
    port.credits += arriving.credits
    arriving.credits = 0
    freed: Planes = port.releasing
    if "peer_depth" in port:
        freed &= ~((port.credits ^ port.peer_depth).any() & port.wait_for_tail_credit)
    port.free |= freed
    port.releasing &= ~freed
    return freed


def has_stirred(port: Fields, arriving: Fields) -> Planes:
    """The outputs that get a credit now, or have just given out a VC."""
    stirred: Planes = arriving.credits.any() | port.has_granted
    port.has_granted = 0
    return stirred


def joined(crosspoints: Planes, port: int, radix: int) -> Stack:
    """The outputs that an input is joined to. They are constant, so the others cost nothing."""
    return Stack(crosspoints.bit((8 * port + output) % 64) for output in range(radix))


def count_wait(port: Fields, vcs: Planes) -> Planes:
    """Count these VCs' waits down. Return those of them that had none."""
    delayed: Planes = port.wait.any()
    port.wait -= vcs & delayed
    return vcs & ~delayed


@circuit
def receive(
    first_port: Fields,
    first_arriving: Fields,
    first_marked: Fields,
    crosspoints: Planes,
    has_one_length: Planes,
) -> Planes:
    """Begin the routers' cycle. Return those that have flits; mark the heads that may bid."""
    radix = len(first_port.toward)
    ports, signals, marks = (x.onward(radix) for x in (first_port, first_arriving, first_marked))
    stirred = Stack(map(has_stirred, ports, signals)) if "watching" in first_port else None
    freed = Stack(receive_credits(*each).any() for each in zip(ports, signals, strict=True))
    occupied = []
    for number, (port, arriving, marked) in enumerate(zip(ports, signals, marks, strict=True)):
        port.flits += arriving.flits
        arriving.flits = 0
        occupied.append(port.flits.any())
        waiting = occupied[-1] & ~port.onto.any()
        new = waiting & ~port.has_head
        port.wait = where(new, port.routed_wait, port.wait)
        port.flits_left |= port.packet_flits & (new & has_one_length.bit(0))
        port.has_head |= waiting
        toward = port.toward & joined(crosspoints, number, radix)
        port.asleep &= ~(toward & freed).any()
        marked.vcs = count_wait(port, waiting) & ~port.asleep
        if stirred:
            port.watching &= ~(toward & (stirred | freed)).any()
            marked.vcs &= ~port.watching
    return Stack(occupied).any().any()

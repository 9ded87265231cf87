"""All-to-all: each rank has a block for every rank. Blocks are padded to one size."""

import numpy as np

from nocsim.workload.collectives.schedule import Blocks, Call, Ready, Schedule
from nocsim.workload.graphs.columns import Column


def direct(schedule: Schedule, call: Call) -> Column:
    """The rows by step and source. In step k each sends k ranks on, so no two pick one rank."""
    ranks, steps = np.arange(call.ranks), np.arange(1, call.ranks)[:, None]
    return schedule.copy(ranks, (ranks + steps) % call.ranks, _blocks(steps[..., None], call))


def pairwise(schedule: Schedule, call: Call) -> None:
    rows = direct(schedule, call)
    senders = (np.arange(call.ranks) - np.arange(1, call.ranks)[:, None]) % call.ranks
    schedule.wait(rows[1:], np.take_along_axis(rows, senders, axis=1)[:-1])


def ring(schedule: Schedule, call: Call) -> None:
    """Blocks go from neighbour to neighbour, one at a time, the nearest rank's first."""
    ranks = np.arange(call.ranks)
    slots = np.repeat(ranks, ranks)[:, None, None]
    rows = schedule.copy(
        np.tile(ranks, (len(slots), 1)), (ranks + 1) % call.ranks, _blocks(slots, call)
    )
    schedule.wait(rows[1:], np.roll(rows, 1, axis=1)[:-1])


def bruck(schedule: Schedule, call: Call) -> None:
    """Bruck's algorithm: in step k, the blocks whose slots have bit k set move on by 2**k ranks."""
    ranks = slots = np.arange(call.ranks)
    arrived: Ready = []
    for distance in (1 << bit for bit in range(call.depth)):
        moving = _blocks(slots[slots & distance > 0], call)
        carried = [rows for bit, rows in enumerate(arrived) if distance + (1 << bit) < call.ranks]
        rows = schedule.copy(ranks, (ranks + distance) % call.ranks, moving, carried)
        arrived.append(np.roll(rows, distance))


def _blocks(slots: Column, call: Call) -> Blocks:
    return Blocks(slots, -(-call.bytes // call.ranks))

"""A run in the vector engine: its flits move into planes, and back out, between two cycles.

Checkpoints hold the scalar engine's form, so either engine goes on from one.
"""

from typing import Any

import numpy as np

from nocsim.engine.state.in_flight import Signals, put_signals, take_signals
from nocsim.engine.state.planes import build_planes, whole_delays
from nocsim.plan import Plan
from nocsim.plan.variant import general_variants
from nocsim.topology.network import Integers
from nocsim_kernels.router.vector.heads import route_heads_now
from nocsim_kernels.runtime.arrays import Array, Constant
from nocsim_kernels.runtime.view import View
from nocsim_kernels.state.network import (
    GRANTED,
    IDLE,
    SENDING,
    TIME_BITS,
    WAITING,
    State,
)
from nocsim_kernels.state.planes import LANE_BITS, LANES, PLACED_PORT, PlaneState

UNUSED = (
    *("retries", "multicasts", "paced", "feedback", "source_queues", "output_queues", "switches"),
    *("egress_queued", "egress", "schedule", "options", "arbiters", "fabric", "eras", "transport"),
)
"""What a general variant has, and no scenario in this engine uses."""
COUNTERS = ("flits", "flits_left", "wait")
"""The counters of an input VC, which have the same name in both engines."""


class Vector:
    """The planes of a run. Until `unload`, the state's records of the same things are stale."""

    def __init__(self, plan: Plan, state: State, tile_bounds: Integers) -> None:
        self.plan, self.state = plan, state
        self.planes, self._place = build_planes(plan, state, tile_bounds)
        self._row, self._vcs = self.planes.row, 1 << state.vc_bits

    def stepped(self, state: State, planes: PlaneState) -> State:
        """A thread's state as the kernels of this engine take it."""
        def fixed(of: Any, *names: str) -> Any:
            chosen = () if general_variants() else names
            return of._replace(**{name: Constant(getattr(of, name)) for name in chosen})

        return fixed(state, "vc_bits")._replace(
            planes=fixed(planes, "rows"),
            port=state.port.view(PLACED_PORT),
            routing=fixed(state.routing, "relation", "lone_relation", "wraps", "one_way", "backwards"),
            **dict.fromkeys(UNUSED),
        )

    def load(self, now: int) -> None:
        state, row, kinds = self.state, self._row, self.state.port_kind
        vc, kind = state.vc, self.plan.ports.kind
        for name in ("routed_wait", "granted_wait", "sent_wait", "peer_depth", "wait_for_tail_credit"):
            if name in row.dtype.fields:
                self._write_ports(row[name], kinds[name][kind])
        if len(state.gate):
            slow = (kinds["output_time"] > 1 << TIME_BITS)[kind]
            self._write_ports(row["slow"], slow)
            self._write_ports(row["busy"], slow & (state.gate["output_opens"] >> TIME_BITS > now))
        for name, first in self._turns().items():
            turn = np.minimum(state.port[name] - first, np.uint16(32)).astype(np.uint8)
            self._write_ports(row[name], (~0 << np.arange(33)).astype(np.uint32)[turn])
        for v in range(self._vcs):
            self._write_ports(row["credits"][..., v], vc["credits"][v :: self._vcs])
        self._write_ports(row["free"], state.port["free_vcs"])
        if len(state.releasing):
            self._write_ports(row["releasing"], state.releasing)
        port, slots = state.port.view(PLACED_PORT), kinds["header_slots"].astype(np.uint8)[kind]
        port["place"], port["header_slots"] = self._place, slots
        port["peer_header_slots"] = slots[port["peer"]]
        port["peer_first_header"] = port["first_header"][port["peer"]]
        self._place = port["place"]

        busy = np.flatnonzero(vc["stage"] != IDLE)
        for name in COUNTERS:
            self._write(name, busy, vc[name][busy])
        self._write("has_head", busy, vc["stage"][busy] != SENDING)
        held = busy[vc["stage"][busy] >= GRANTED]
        output, within = np.divmod(vc["target"][held], self._vcs)
        self._write("toward", held, 1 << (self._place[output] >> LANE_BITS) % self.planes.rows)
        self._write("onto", held, np.int64(1) << within)
        sending = held[vc["stage"][held] == SENDING]
        vc["stage"][sending] = IDLE
        self._move_front(sending, 1)
        if self.planes.streams:
            sources, vcs = self._sources()
            self._write("flits_left", vcs, sources["flits_left"])
            self._write("backlog", vcs & -self._vcs, sources["backlog"] > 0)
            state.due[: len(state.endpoint)] = 0
        np.add.at(state.port["flits_sent"], *self._unsent())
        self._put_signals(take_signals(state, now))

    def unload(self, now: int) -> None:
        state, row = self.state, self._row
        vc = state.vc
        vc["flits"] = 0
        self.expose(routes=True)
        np.subtract.at(state.port["flits_sent"], *self._unsent())
        heads, held = self._members(row["has_head"]), self._members(self._holding())
        waiting = self._members(self._occupied() & ~self._holding())
        for name in COUNTERS[1:]:
            vc[name][heads], vc[name][held] = self._read(name, heads), self._read(name, held)
        vc["stage"][held] = SENDING
        vc["stage"][heads], vc["stage"][waiting] = GRANTED, WAITING
        uncovered = np.setdiff1d(waiting, heads)
        vc["wait"][uncovered] = state.port_kind["routed_wait"][self._kinds(uncovered)]
        self._move_front(held[vc["stage"][held] == SENDING], -1)
        if self.planes.streams:
            state.source["flits_left"] = self._read("flits_left", self._sources()[1])
            state.due[: len(state.endpoint)] = 0
        for v in range(self._vcs):
            vc["credits"][v :: self._vcs] = self._read_ports(row["credits"][..., v])
        put_signals(state, self._take_signals(now))
        freed = self._read_ports(row["releasing"]) & ~self._releasing()
        for name, first in self._turns().items():
            state.port[name] = first + row[name].shape[1] - self._read_ports(row[name], count=True)
        state.port["free_vcs"] = self._read_ports(row["free"]) | freed

    def expose(self, routes: bool) -> None:
        """Bring up to date the work lists, and what their VCs wait for.

        With `routes`, every head has its route, as it would in the scalar engine.
        """
        state, holding, occupied = self.state, self._holding(), self._occupied()
        switching = self._members(occupied & holding)
        self._list(switching, state.switching, "switching_end")
        targets = state.vc["target"][switching]
        ports, within = np.divmod(targets, self._vcs)
        buffers = np.append(switching, state.port["peer"][ports] * self._vcs + within)
        state.vc["credits"][targets] = self._read("credits", targets)
        if routes:
            waiting = self._members(occupied & ~holding)
            self._list(waiting, state.waiting, "waiting_end")
            route_heads_now(View(self.stepped(state, self.planes)), waiting.astype(np.int32))
            buffers = np.append(buffers, waiting)
            state.releasing[:] = self._releasing()
        state.vc["flits"][buffers] = self._read("flits", buffers)

    def flits_sent(self) -> Array:
        """By port. The records count a whole packet with its head."""
        flits: Array = self.state.port["flits_sent"].copy()
        np.subtract.at(flits, *self._unsent())
        return flits

    def _unsent(self) -> tuple[Integers, Integers]:
        """The ports that packets have begun to leave by, and the flits that each has yet to send."""
        vcs = self._members(_any(self._row["flits_left"]) & ~self._row["has_head"] & self._begun())
        at_node = vcs >= self.plan.network.ports * self._vcs
        outputs = np.where(at_node, vcs, self.state.vc["target"][vcs]) // self._vcs
        return outputs, self._read("flits_left", vcs)

    def _begun(self) -> Array:
        is_node = np.arange(len(self._row)) % self.planes.rows >= self._row["toward"].shape[1]
        return np.asarray(self._holding() | -is_node[:, None].astype(np.int64))

    def _holding(self) -> Array:
        return _any(self._row["onto"])

    def _occupied(self) -> Array:
        return _any(self._row["flits"])

    def _releasing(self) -> Array | int:
        """By port, the VCs that wait for their tail's credit."""
        if not len(self.state.releasing):
            return 0
        return self._read_ports(self._row["releasing"] & self._row["wait_for_tail_credit"])

    def _turns(self) -> dict[str, Array]:
        """By turn and port, the first number that the arbiter can see."""
        network, first_port = self.plan.network, np.zeros(len(self._place), np.uint16)
        first_port[: network.ports] = network.first_port.astype(np.uint16)[network.router_of]
        first_vc = np.arange(len(first_port), dtype=np.uint32) * self._vcs
        return {"in_turn": first_port, "out_turn": first_port, "vc_turn": first_vc.astype(np.uint16)}

    def _sources(self) -> tuple[Array, Integers]:
        """The sources that stream, and the VC that each has last begun a packet on."""
        ports = self.plan.network.ports + np.flatnonzero(self.state.endpoint["sources"])
        return self.state.source, ports * self._vcs + self.state.source["vc"]

    def _kinds(self, vcs: Integers) -> Integers:
        return np.asarray(self.plan.ports.kind[vcs // self._vcs])

    def _move_front(self, vcs: Integers, places: int) -> None:
        """This engine is done with a header when the head leaves, and the scalar one at the tail."""
        front, slots = self.state.vc["front"], self.state.port_kind["header_slots"]
        front[vcs] = (front[vcs].astype(int) + places) % slots[self._kinds(vcs)]

    def _list(self, vcs: Integers, entries: Array, end: str) -> None:
        tile, vcs = self.state.tile, np.sort(vcs)
        first = np.searchsorted(vcs, tile["flits"]["first_port"].astype(int) * self._vcs)
        counts = np.diff(first, append=len(vcs))
        entries[np.arange(len(vcs)) + (tile["first_entry"] - first).repeat(counts)] = vcs
        tile[end] = tile["first_entry"] + counts

    def _put_signals(self, signals: Signals) -> None:
        ports, v = np.divmod(signals.vc, self._vcs)
        senders, planes = self.state.port["peer"][ports], self.planes
        sent = signals.arrival - whole_delays(self.plan)[self.plan.ports.kind[senders], signals.kind]
        row, lane = np.divmod(self._place[senders].astype(int), LANES)
        block = planes.block[row // planes.rows]
        slot = block["first_signal"] + (sent & block["cycle_mask"]) * planes.rows + row % planes.rows
        np.bitwise_or.at(self._signal_words(), (slot, signals.kind, v), 1 << lane)

    def _take_signals(self, now: int) -> Signals:
        planes, (slot, kind, v, lane) = self.planes, _ones(self._signal_words())
        number = np.searchsorted(planes.block["first_signal"], slot, "right") - 1
        cycle, row = np.divmod(slot - planes.block["first_signal"][number], planes.rows)
        senders = planes.port_at[(number * planes.rows + row) * LANES + lane]
        sent = now - 1 - (now - 1 - cycle & planes.block["cycle_mask"][number])
        arrival = sent + whole_delays(self.plan)[self.plan.ports.kind[senders], kind]
        signals = kind, self.state.port["peer"][senders] * self._vcs + v, arrival
        return Signals._make(each[arrival >= now] for each in signals)

    def _signal_words(self) -> Array:
        return self.planes.signal.view(np.int64).reshape(len(self.planes.signal), 2, -1)

    def _members(self, words: Array) -> Integers:
        """The VCs whose bits are set in [row, VC]."""
        row, v, lane = _ones(words)
        return np.asarray(self.planes.port_at[row * LANES + lane] * np.int64(self._vcs) + v)

    def _bits(self, name: str, vcs: Integers) -> tuple[Array, Integers, Integers, Integers]:
        """A field as [row, layer, VC], and these VCs' rows, numbers and lanes."""
        ports, v = np.divmod(vcs, self._vcs)
        row, lane = np.divmod(self._place[ports].astype(int), LANES)
        words = self._row[name]
        return words if words.ndim == 3 else words[:, None], row, v, lane

    def _read(self, name: str, vcs: Integers) -> Integers:
        words, row, v, lane = self._bits(name, vcs)
        return np.asarray((words[row, :, v] >> lane[:, None] & 1) @ (1 << np.arange(words.shape[1])))

    def _write(self, name: str, vcs: Integers, numbers: Array) -> None:
        """Set these VCs' layers to the bits of their numbers."""
        words, row, v, lane = self._bits(name, vcs)
        each, layer = np.nonzero(numbers[:, None] >> np.arange(words.shape[1]) & 1)
        np.bitwise_or.at(words, (row[each], layer, v[each]), 1 << lane[each])

    def _write_ports(self, words: Array, numbers: Array) -> None:
        """Set the layers of [row, layer] to the bits of each port's number."""
        by_place = np.append(numbers, np.zeros(1, numbers.dtype))[self.planes.port_at]
        for layer, plane in enumerate(words.reshape(len(words), -1).T):
            bits = (by_place >> layer & 1).astype(np.bool_)
            plane[:] = np.packbits(bits, bitorder="little").view(np.int64)

    def _read_ports(self, words: Array, count: bool = False) -> Array:
        """Each port's number from the layers of [row, layer]; or the `count` of its set bits."""
        by_place = np.zeros(len(self.planes.port_at), np.uint32)
        for layer, plane in enumerate(words.reshape(len(words), -1).T):
            by_place += _lanes(plane) * np.uint32(1 if count else 1 << layer)
        return np.asarray(by_place[self._place])


def _any(layers: Array) -> Array:
    return np.asarray(np.bitwise_or.reduce(layers, axis=1))


def _lanes(words: Array) -> Array:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), bitorder="little")


def _ones(words: Array) -> tuple[Integers, ...]:
    """The index of each set bit, with its lane last."""
    index = np.nonzero(words)
    word, lane = np.divmod(np.flatnonzero(_lanes(words[index]).view(np.bool_)), LANES)
    return *(each[word] for each in index), lane

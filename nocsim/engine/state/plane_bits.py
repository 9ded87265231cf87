"""Reading and writing the vector engine's planes from Python, by port or by VC."""

import numpy as np

from nocsim.topology.network import Integers
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.planes import LANES, PlaneState


class PlaneBits:
    """The planes' bits as numbers. A number's bits lie in a field's layers, the lowest first."""

    def __init__(self, planes: PlaneState, place: Integers, vcs: int) -> None:
        self.row, self.place, self._port_at, self._vcs = planes.row, place, planes.port_at, vcs

    def any(self, name: str) -> Array:
        """[row, VC]: where a field's number is not 0."""
        return np.asarray(np.bitwise_or.reduce(self.row[name], axis=1))

    def members(self, words: Array) -> Integers:
        """The VCs whose bits are set in [row, VC]."""
        row, v, lane = ones(words)
        return np.asarray(self._port_at[row * LANES + lane] * np.int64(self._vcs) + v)

    def read(self, name: str, vcs: Integers) -> Integers:
        words, row, v, lane = self._find(name, vcs)
        bits = words[row, :, v] >> lane[:, None] & 1
        return np.asarray(bits @ (1 << np.arange(words.shape[1])))

    def write(self, name: str, vcs: Integers, numbers: Array) -> None:
        """Give numbers to VCs that have 0."""
        words, row, v, lane = self._find(name, vcs)
        each, layer = np.nonzero(numbers[:, None] >> np.arange(words.shape[1]) & 1)
        np.bitwise_or.at(words, (row[each], layer, v[each]), 1 << lane[each])

    def read_ports(self, words: Array) -> Array:
        """Every port's number in [row, layer]."""
        by_place = np.zeros(len(self._port_at), np.uint32)
        for layer, plane in enumerate(words.reshape(len(words), -1).T):
            by_place |= _lanes(plane) * np.uint32(1 << layer)
        return np.asarray(by_place[self.place])

    def write_ports(self, words: Array, numbers: Array) -> None:
        by_place = np.append(numbers, np.zeros(1, numbers.dtype))[self._port_at]
        for layer, plane in enumerate(words.reshape(len(words), -1).T):
            bits = (by_place >> layer & 1).astype(np.bool_)
            plane[:] = np.packbits(bits, bitorder="little").view(np.int64)

    def _find(self, name: str, vcs: Integers) -> tuple[Array, Integers, Integers, Integers]:
        """A field as [row, layer, VC], and these VCs' rows, numbers and lanes."""
        ports, v = np.divmod(vcs, self._vcs)
        row, lane = np.divmod(self.place[ports].astype(int), LANES)
        words = self.row[name]
        return words if words.ndim == 3 else words[:, None], row, v, lane


def _lanes(words: Array) -> Array:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), bitorder="little")


def ones(words: Array) -> tuple[Integers, ...]:
    """The index of each set bit, with its lane last."""
    index = np.nonzero(words)
    word, lane = np.divmod(np.flatnonzero(_lanes(words[index]).view(np.bool_)), LANES)
    return *(each[word] for each in index), lane

"""Columns that take little memory while they are read."""

import numpy as np

from nocsim.workload.graphs.columns import Column, narrow


class GrowingColumn:
    """One block, since the memory of many small pieces would not go back to the system."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._type: np.dtype[np.generic] = np.dtype(np.int8)

    def extend(self, numbers: Column) -> None:
        if (wider := narrow(numbers).dtype).itemsize > self._type.itemsize:
            self._data, self._type = bytearray(self.values().astype(wider).data), wider
        self._data += numbers.astype(self._type).tobytes()

    def values(self) -> Column:
        return np.frombuffer(self._data, self._type)

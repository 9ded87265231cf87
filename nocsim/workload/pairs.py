"""The rows of a traffic matrix. They are kept as columns, as there may be millions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Any, Self, overload

import numpy as np
from pydantic import BeforeValidator, Field, WrapValidator, model_validator

from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Index, Integer, Model, Real
from nocsim_kernels.runtime.arrays import Array

MOST_LOAD = 1e9
_SHORT_FORM = ("source", "destination", "load")
_RATES = ("load", "packets_per_cycle", "after_send_packets_per_cycle")


class Pair(Model):
    """A row of a traffic matrix. With only a load, `[source, destination, load]` will do."""

    source: Index
    """The node that sends."""
    destination: Index
    """The node that receives."""
    load: Real | None = Field(default=None, ge=0, le=MOST_LOAD)
    """Flits a cycle."""
    packets_per_cycle: Real | None = Field(default=None, ge=0, le=MOST_LOAD)
    """Instead of `load`. With neither, it is 0.01, as in Noxim."""
    after_send_packets_per_cycle: Real | None = Field(default=None, ge=0, le=MOST_LOAD)
    """The rate in the cycle after its source has created a packet. Default: as in any other."""
    on_cycle: Integer | None = Field(default=None, ge=0, le=MAX_CYCLES)
    """It sends only after this cycle of each period."""
    off_cycle: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """It sends only before this cycle of each period."""
    period_cycles: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """Default: the whole run is one period."""

    @model_validator(mode="after")
    def _one_rate(self) -> Self:
        if self.load is not None and self.packets_per_cycle is not None:
            raise ValueError("load and packets_per_cycle say the same thing; keep one of them")
        return self


def _row_as_pair(value: Any) -> Any:
    if not isinstance(value, list | tuple | np.ndarray):
        return value
    if len(value) != 3:
        raise ValueError("it should be [source, destination, load]")
    return dict(zip(_SHORT_FORM, value, strict=True))


class Pairs(Sequence[Pair]):
    """A sequence that makes each `Pair` only when it is asked for."""

    def __init__(self, columns: Mapping[str, Array]) -> None:
        """`columns` are floats by a `Pair`'s keys, with NaN where a pair does not give one."""
        given = (key for key in Pair.model_fields if key in columns)
        self._columns = {key: columns[key] + 0.0 for key in given if (columns[key] >= 0).any()}

    def column(self, key: str, otherwise: Any = np.nan) -> Array:
        values = self._columns.get(key, np.full(len(self), np.nan))
        return np.where(np.isnan(values), otherwise, values)

    @cached_property
    def senders(self) -> Array:
        """For each pair, the place of its source among the distinct sources."""
        return np.unique(self._columns["source"], return_inverse=True)[1]

    def written(self) -> list[Any]:
        """The pairs as a file has them: those with only a load as `[source, destination, load]`."""
        keys, columns = tuple(self._columns), []
        for key, values in self._columns.items():
            is_given = ~np.isnan(values)
            columns.append(np.full(len(self), None))
            columns[-1][is_given] = values[is_given].astype(float if key in _RATES else np.int64)
        rows = np.column_stack(columns).tolist()
        if keys == _SHORT_FORM and not np.isnan(self._columns["load"]).any():
            return list(rows)
        tables = ({k: v for k, v in zip(keys, row, strict=True) if v is not None} for row in rows)
        return [list(x.values()) if tuple(x) == _SHORT_FORM else x for x in tables]

    def __len__(self) -> int:
        return len(self._columns["source"])

    @overload
    def __getitem__(self, at: int) -> Pair: ...
    @overload
    def __getitem__(self, at: slice) -> tuple[Pair, ...]: ...
    def __getitem__(self, at: int | slice) -> Pair | tuple[Pair, ...]:
        if isinstance(at, slice):
            return tuple(self[each] for each in range(len(self))[at])
        values = ((key, column[at].item()) for key, column in self._columns.items())
        return Pair.from_dict({key: value for key, value in values if value >= 0})

    def __iter__(self) -> Iterator[Pair]:
        return map(self.__getitem__, range(len(self)))

    def _identity(self) -> tuple[tuple[str, bytes], ...]:
        return tuple((key, self.column(key, -1).tobytes()) for key in self._columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pairs) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return repr(self[:]) if len(self) <= 100 else f"<{len(self):,} pairs>"


def _as_pairs(value: Any, check_each: Callable[[Any], Sequence[Pair]]) -> Pairs:
    """Only rows that are not plainly right become models, to be converted or refused."""
    if isinstance(value, Pairs):
        return value
    if isinstance(value, list | tuple | np.ndarray):
        with suppress(AttributeError, OverflowError, TypeError, ValueError):
            return Pairs(_checked(_columns(value)))
    return Pairs({key: np.array(x, float) for key, x in _columns(check_each(value)).items()})


def _columns(rows: Any) -> dict[str, Any]:
    if isinstance(rows, np.ndarray):
        return dict(zip(_SHORT_FORM, rows.T, strict=True))
    if set(map(type, rows)) <= {list, tuple} and set(map(len, rows)) == {len(_SHORT_FORM)}:
        return {key: [row[at] for row in rows] for at, key in enumerate(_SHORT_FORM)}
    tables = [vars(row) if isinstance(row, Pair) else _row_as_pair(row) for row in rows]
    return {key: [table.get(key) for table in tables] for key in set().union(*tables)}


def _checked(given: Mapping[str, Any]) -> dict[str, Array]:
    """The columns as floats, or a ValueError. A column is within its bounds if its ends are."""
    columns, gives = {}, {}
    for key, values in given.items():
        is_array = isinstance(values, np.ndarray)
        kinds = {values.dtype.type} if is_array else set(map(type, values)) - {NoneType}
        columns[key] = np.array(values, float).reshape(len(values))
        gives[key] = ~np.isnan(columns[key])
        numbers = columns[key][gives[key]]
        if (
            key not in Pair.model_fields
            or not all(np.issubdtype(kind, np.number) for kind in kinds)
            or len(values) - len(numbers) != (0 if is_array else values.count(None))
            or (key not in _RATES and (numbers != np.floor(numbers)).any())
        ):
            raise ValueError(key)
        for end in (numbers.min(), numbers.max()) if len(numbers) else ():
            Pair.model_validate({"source": 0, "destination": 0, key: float(end)})
    source, destination, load, packets = (
        gives.get(key, False) for key in (*_SHORT_FORM, "packets_per_cycle")
    )
    if not (np.all(source & destination) and np.any(source)) or np.any(load & packets):
        raise ValueError("rows")
    return columns


if TYPE_CHECKING:
    PairList = Pairs
else:
    PairList = Annotated[
        tuple[Annotated[Pair, BeforeValidator(_row_as_pair)], ...],
        Field(min_length=1),
        WrapValidator(_as_pairs),
    ]

"""A cluster's log of faults, in the JSON of InfiniteHBD's trace."""

from collections import defaultdict
from typing import Any, NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_FAULT_LOG_CHARACTERS
from nocsim.files import PathLike
from nocsim.files.documents import parse_json
from nocsim.files.text import as_number, clipped, located, opened, require_size

KEYS = ("node_id", "event_time", "event_type")
START, END = "fault_start", "fault_end"


class Outage(NamedTuple):
    node: int
    """Counted from 0, in the order of the nodes' first faults."""
    start_days: float
    end_days: float


def read_outages(path: PathLike) -> list[Outage]:
    """Read a cluster's log of faults as outages of nodes, in the order of their starts.

    A fault that never ends lasts until the last event.
    """
    with opened(path) as file:
        require_size(file, MAX_FAULT_LOG_CHARACTERS, "a log of faults")
        events = []
        for number, event in enumerate(_events(file.text), 1):
            with located(f"event {number}"):
                events.append((*_checked(event), number))
        events.sort(key=lambda event: event[:2])
        outages: list[Outage] = []
        nodes: dict[str, int] = {}
        unended = defaultdict[str, list[int]](list)
        for day, is_end, name, number in events:
            if not is_end:
                unended[name].append(len(outages))
                outages.append(Outage(nodes.setdefault(name, len(nodes)), day, events[-1][0]))
            elif unended[name]:
                row = unended[name].pop(0)
                outages[row] = outages[row]._replace(end_days=day)
            else:
                raise InputError(
                    f"event {number}: node {clipped(name)} has no fault to end on day {day:g}; "
                    f"add its {START}, or remove this event"
                )
        return outages


def _events(text: str) -> list[Any]:
    events = parse_json(text)
    if not (isinstance(events, list) and events):
        raise InputError(f"it should be a list of one or more events, with {', '.join(KEYS)}")
    return events


def _checked(event: Any) -> tuple[float, bool, str]:
    """An event's day, whether it is an end, and its node."""
    for key in KEYS:
        value = event.get(key) if isinstance(event, dict) else None
        if type(value) not in (str, int, float) or not str(value).strip():
            raise InputError(f"it has no number or text for {key}; give {', '.join(KEYS)}")
    name, time, kind = (str(event[key]).strip() for key in KEYS)
    if "\ufffd" in name:
        raise InputError("its node_id has letters in an unknown encoding; save the file as UTF-8")
    if (day := as_number(time)) is None or day < 0:
        raise InputError(f"event_time = {clipped(time)}, but it should be days, from 0 up")
    if kind.lower() not in (START, END):
        raise InputError(f"event_type = {clipped(kind)}, but it should be {START} or {END}")
    return day, kind.lower() == END, name

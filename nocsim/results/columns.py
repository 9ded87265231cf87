"""A result's tables as flat columns for pandas, with names in place of numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.model import suggestion
from nocsim.results.derived import why_no_flows
from nocsim.results.figures import ClassResult, FlowResult
from nocsim.results.measurements import Measurements
from nocsim.results.observations import AT_DESTINATION, AT_SOURCE, recorded
from nocsim.results.tables import Column

if TYPE_CHECKING:
    from pandas import DataFrame

Columns = dict[str, Any]
LATENCY_FIGURES = ("mean", "ci95", "p50", "p99", "max")
COMPLETION_FIGURES = ("cycles", "ns", "algorithm_gbytes_per_s", "bus_gbytes_per_s")


def flat_columns(result: Measurements, table: str) -> Columns:
    if table not in TABLES:
        raise InputError(f"there is no table named {table!r}; {suggestion(table, TABLES)}")
    return TABLES[table](result)


def _class_names(result: Measurements, rows: Column) -> Column:
    return np.array(result.scenario.class_names, object)[rows]


def _router_names(result: Measurements, routers: Column) -> Column:
    distinct, place = np.unique(routers, return_inverse=True)
    name = result.scenario.topology.router_name
    ends = {AT_SOURCE: "source", AT_DESTINATION: "destination"}
    return np.array([ends.get(x) or name(x) for x in distinct.tolist()], object)[place]


def _link_names(result: Measurements) -> Column:
    links = result.tables.links
    source, destination = np.split(
        _router_names(result, np.append(links.source, links.destination)), 2
    )
    return np.asarray(source + " -> " + destination)


def _figures(rows: Sequence[ClassResult | FlowResult]) -> Columns:
    """A figure that is None becomes NaN, so that its column stays one of numbers."""
    columns: Columns = {}
    for row in rows:
        for key, value in vars(row).items():
            parts = {key: value}
            if key == "completion":
                parts = {f"{key}_{x}": getattr(value, x, None) for x in COMPLETION_FIGURES}
            elif key.endswith(("latency", "round_trip")):
                parts = {f"{key}_{x}": getattr(value, x, None) for x in LATENCY_FIGURES}
            for name, part in parts.items():
                columns.setdefault(name, []).append(np.nan if part is None else part)
    return columns


def _stalls(table: object | None) -> Columns:
    return dict(vars(table)) if table else {}


def _mean(sums: Column, counts: Column) -> Column:
    return np.asarray(sums / np.where(counts, counts, np.nan))


def _classes(result: Measurements) -> Columns:
    return {"name": list(result.classes)} | _figures(list(result.classes.values()))


def _flows(result: Measurements) -> Columns:
    if not result.flows:
        raise InputError(why_no_flows(result.tables))
    return _figures(result.flows)


def _messages(result: Measurements) -> Columns:
    table, rows = result.messages, len(result.messages.done)
    columns = {name: each for name, each in vars(table).items() if len(each) == rows}
    cycles = np.where(table.done < 0, np.nan, table.done - table.ready)
    columns |= {"traffic_class": _class_names(result, table.traffic_class), "cycles": cycles}
    if table.id.dtype.kind == "S":
        columns["id"] = np.char.decode(table.id)
    return columns | ({"slowdown": _mean(cycles, table.alone)} if len(table.alone) else {})


def _links(result: Measurements) -> Columns:
    first = {"name": _link_names(result), "utilization": result.link_utilization}
    return first | vars(result.tables.links) | _stalls(result.telemetry.link_stalls)


def _ports(result: Measurements) -> Columns:
    table, name = result.tables.ports, result.scenario.topology.router_name
    ends = zip(table.source.tolist(), table.destination.tolist(), strict=True)
    names = [" -> ".join(name(x) if x >= 0 else f"node {~x}" for x in pair) for pair in ends]
    cycles = max(result.window[1] - result.window[0], 1)
    return {"name": names, "queue_mean": table.queue_sum / cycles} | vars(table)


def _nodes(result: Measurements) -> Columns:
    nodes = result.tables.nodes
    first = {"router_name": _router_names(result, nodes.router)}
    return first | vars(nodes) | _stalls(result.telemetry.node_stalls)


def _routers(result: Measurements) -> Columns:
    columns = dict(vars(result.tables.routers))
    position, coordinates = columns.pop("position"), columns.pop("coordinates")
    first = {"name": _router_names(result, np.arange(len(position)))}
    first |= {f"coordinate_{dimension}": each for dimension, each in enumerate(coordinates.T)}
    return first | {"plan_x": position[:, 0], "plan_y": position[:, 1]} | columns


def _by_class(result: Measurements, columns: Columns) -> Columns:
    """A row for each class at each time."""
    times, classes = len(columns["created"]), len(result.classes)
    flat = {k: v.ravel() if v.ndim == 2 else v.repeat(classes) for k, v in columns.items()}
    return {"traffic_class": _class_names(result, np.tile(np.arange(classes), times))} | flat


def _series(result: Measurements) -> Columns:
    return _by_class(result, vars(result.tables.series))


def _windows(result: Measurements) -> Columns:
    table = recorded(result.telemetry.windows, "windows", "table")
    columns = _by_class(result, {k: v for k, v in vars(table).items() if k != "link_flits"})
    return columns | {"latency_mean": _mean(columns["latency_sum"], columns["packets"])}


def _link_windows(result: Measurements) -> Columns:
    asked = result.telemetry.windows if result.scenario.telemetry.link_windows else None
    table = recorded(asked, "link_windows", "table")
    window, link = np.indices(table.link_flits.shape).reshape(2, -1)
    flits, cycles = table.link_flits.ravel(), table.cycles[window]
    return {
        "start": table.start[window],
        "cycles": cycles,
        "link": link,
        "name": _link_names(result)[link],
        "flits": flits,
        "utilization": flits / (result.tables.links.capacity[link] * cycles),
    }


def _matrix(result: Measurements) -> Columns:
    table = recorded(result.telemetry.matrix, "matrix", "table")
    pairs = np.nonzero(table.packets)
    return {
        "source": pairs[0] * table.nodes_per_row,
        "destination": pairs[1] * table.nodes_per_row,
        "packets": table.packets[pairs],
        "flits": table.flits[pairs],
        "latency_mean": table.latency_sum[pairs] / table.packets[pairs],
    }


def _packets(result: Measurements) -> Columns:
    table = recorded(result.telemetry.packets, "packets", "table")
    return vars(table) | {
        "traffic_class": _class_names(result, table.traffic_class),
        "latency": table.arrived - table.created,
    }


def _hops(result: Measurements) -> Columns:
    table = recorded(result.telemetry.hops, "hops", "table")
    return vars(table) | {
        "traffic_class": _class_names(result, table.traffic_class),
        "router_name": _router_names(result, table.router),
        "next_router_name": _router_names(result, table.next_router),
    }


TABLES: dict[str, Callable[[Measurements], Columns]] = {
    "classes": _classes,
    "flows": _flows,
    "messages": _messages,
    "links": _links,
    "ports": _ports,
    "nodes": _nodes,
    "routers": _routers,
    "series": _series,
    "windows": _windows,
    "link_windows": _link_windows,
    "matrix": _matrix,
    "packets": _packets,
    "hops": _hops,
}


def dataframe(table: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> DataFrame:
    """A pandas table from columns by name, or from a list of rows. pandas is optional."""
    try:
        import pandas
    except ImportError:
        raise InputError("to_dataframe needs pandas; pip install 'nocsim[notebook]'") from None
    return pandas.DataFrame(table)

"""Reading a result from an HDF5 group."""

import json
from collections.abc import Callable, Container
from dataclasses import fields
from typing import Any, get_args, get_type_hints

import h5py
import numpy as np

from nocsim.base.errors import InputError
from nocsim.files import PathLike
from nocsim.hooks.reference import NOT_LOADED, functions_renamed
from nocsim.results.hdf5_files import opened, read_column
from nocsim.results.observations import Observations
from nocsim.results.result import Result
from nocsim.results.tables import Column, Tables
from nocsim.scenario import Scenario
from nocsim.workload import Messages, Traffic


def load_result(path: PathLike) -> Result:
    """Read a result that `Result.save` or `nocsim run -o` wrote."""
    with opened(path) as file:
        if (content := file.attrs["content"]) != "result":
            raise InputError(f"it holds a {content}, not a result")
        return read_result(file)


def gather_tables(
    column_at: Callable[[str], Column], paths: Container[str]
) -> tuple[Tables, Observations]:
    """A result's tables from their columns. `paths` tells which tables of telemetry there are."""

    def table(kind: Any, path: str) -> Any:
        return kind(**{each.name: column_at(f"{path}/{each.name}") for each in fields(kind)})

    tables = {each.name: table(each.type, each.name) for each in fields(Tables)}
    telemetry = {
        each.name: table(get_args(each.type)[0], path)
        for each in fields(Observations)
        if (path := f"telemetry/{each.name}") in paths
    }
    return Tables(**tables), Observations(**telemetry)


def read_result(group: h5py.Group) -> Result:
    tables, telemetry = gather_tables(lambda path: read_column(group[path]), group)
    summary = dict(json.loads(group.attrs["summary"]))
    stored = get_type_hints(Result).keys() - {"scenario", "tables", "telemetry"}
    if (
        stored - {"counters", "sources", "engine", "routing", "routing_vcs", *summary}
        or summary["digest"] != tables.digest()
    ):
        raise InputError("it is damaged: its counts do not match its summary; run it again")
    values: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in summary.items() if k in stored
    }
    scenario = read_stored_scenario(group)
    return Result(scenario=scenario, tables=tables, telemetry=telemetry, **values)


def read_stored_scenario(group: h5py.Group) -> Scenario:
    fields = json.loads(group.attrs["scenario"])
    for traffic in fields["traffic"]:
        if "recovery" in traffic:  # a file that names no kind ran the only one that there was
            traffic["recovery"].setdefault("kind", "go_back_n")
        if issubclass(Traffic.kinds.get(traffic["kind"], Traffic), Messages):
            columns = {k: read_column(v) for k, v in group.file["graphs"][traffic["graph"]].items()}
            traffic["graph"] = {
                name: np.char.decode(each) if each.dtype.kind == "S" else each
                for name, each in columns.items()
            }
    with functions_renamed(lambda name: NOT_LOADED + name):  # it must never lead to code being run
        return Scenario.from_dict(fields)

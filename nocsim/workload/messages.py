"""A user's own graph of messages."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator, SerializationInfo

from nocsim.base.errors import InputError
from nocsim.workload.finite import Job, Workload
from nocsim.workload.graphs import MessageBuilder, MessageGraph
from nocsim.workload.graphs.graph import graph_columns, row_name


def _as_graph(value: Any) -> MessageGraph:
    if isinstance(value, MessageBuilder):
        return value.build()
    if isinstance(value, MessageGraph):
        return value
    try:
        return MessageGraph(**value)
    except TypeError:
        raise ValueError(
            "it should be a MessageGraph, or a table of its columns: source, destination, flits "
            "and so on"
        ) from None


def _as_columns(graph: MessageGraph, info: SerializationInfo) -> Any:
    """Serialise a graph. If the context has `graphs`, it goes there and its digest stands in."""
    if not info.mode_is_json():
        return graph
    if isinstance(info.context, Mapping):
        info.context["graphs"][graph.digest] = graph
        return graph.digest
    return {key: column.tolist() for key, column in graph_columns(graph).items()}


class Messages(Workload):
    """A graph of messages and compute delays, made from arrays or with a `MessageBuilder`."""

    names_nodes = True

    kind: Literal["messages"] = "messages"
    graph: Annotated[MessageGraph, PlainValidator(_as_graph), PlainSerializer(_as_columns)]
    """In a file, a table of its columns."""

    def messages(self, job: Job) -> MessageGraph:
        graph = self.graph
        if len(graph) and graph.ranks > job.ranks:
            row = int(((graph.source >= job.ranks) | (graph.destination >= job.ranks)).argmax())
            raise InputError(
                f"graph: {row_name(graph, row)} names rank "
                f"{max(graph.source[row], graph.destination[row])}, but the ranks are 0 to "
                f"{job.ranks - 1}"
            )
        return graph

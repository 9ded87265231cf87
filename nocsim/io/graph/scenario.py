"""A graph file on its own as a scenario."""

from nocsim.files.text import TextFile
from nocsim.scenario import Scenario
from nocsim.topology import Graph
from nocsim.topology.labelled_graph import LabelledGraph
from nocsim.workload import Uniform

LOAD = 0.02


def graph_scenario(file: TextFile, graph: LabelledGraph) -> Scenario:
    topology = Graph.from_dict(graph.graph_fields())
    file.notes.append(f"a graph has no traffic, so it gets uniform traffic, by default at {LOAD}")
    if alone := sum(edge.one_way is None for edge in topology.edges if topology.one_way):
        file.notes.append(
            f"its directed edges are one-way links, {alone:,} of them with no way back; "
            "for two-way links, add --set topology.one_way=false"
        )
    return Scenario(topology=topology, traffic=(Uniform(load=LOAD),))

"""Random tables, saved in random ways, read back as they were."""

import json
import random

import pytest

import nocsim as ns
from nocsim.io.routing_table import read_rows

pytestmark = [
    pytest.mark.filterwarnings("error::nocsim.NocsimWarning"),
    pytest.mark.parametrize("seed", range(4)),
]
ROUNDS = 25


def encoded(chance, lines):
    ending = chance.choice(["\n", "\r\n", "\r"])
    text = ending.join(lines) + chance.choice(["", ending])
    return text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))


def saved(chance, header, rows, any_order=True):
    mark = chance.choice([",", ", ", ";", "\t", " ", "|"])
    point = chance.choice(".,") if mark in ";\t|" else "."
    quote = chance.choice(["", '"'])
    lines = chance.choice(
        [[], ["Measured by hand in the café on the first Monday", ""], ["# run 7"]]
    )
    if header:
        header = [chance.choice([str.upper, str.title, str])(name) for name in header]
        order = chance.sample(range(len(header)), len(header)) if any_order else range(len(header))
        header, *rows = ([row[at] for at in order] for row in [header, *rows])
        lines.append(chance.choice(["", "# "]) + mark.join(header))
    for row in rows:
        cells = (quote + str(cell).replace(".", point) + quote for cell in row)
        lines.append(mark.join(cells) + chance.choice(["", "", " # a note, or two"]))
        lines += chance.choice([[], [], [""], ["# more"]])
    return encoded(chance, lines)


def chances(seed):
    return (random.Random(seed * ROUNDS + number) for number in range(ROUNDS))


def some_loads(chance):
    nodes = range(chance.randint(2, 6))
    loads = [[chance.choice([0, 0, chance.random() / 8]) for _ in nodes] for _ in nodes]
    loads[chance.choice(nodes)][chance.choice(nodes)] = 0.125
    return loads, [(a, b, loads[a][b]) for a in nodes for b in nodes if loads[a][b]]


def pairs_in(path, format=None):
    return sorted(tuple(row.values()) for row in ns.read_pairs(path, format))


@pytest.mark.parametrize(("format", "rate"), [("pairs", "load"), ("noxim", "pir")])
def test_listed_pairs(write, seed, format, rate):
    for chance in chances(seed):
        _, pairs = some_loads(chance)
        assert pairs_in(write("m", saved(chance, None, pairs)), format) == pairs
        assert pairs_in(write("m", saved(chance, ["src", "dst", rate], pairs))) == pairs


def test_squares(write, seed):
    for chance in chances(seed):
        loads, pairs = some_loads(chance)
        assert pairs_in(write("m", saved(chance, None, loads)), "square") == pairs
        labels = [chance.choice(["", "n"]) + "{}"] * len(loads)
        labels = [label.format(node) for node, label in enumerate(labels)]
        for corner, rows in [("src\\dst", loads), ("dst\\src", zip(*loads, strict=True))]:
            rows = [[label, *row] for label, row in zip(labels, rows, strict=True)]
            chance.shuffle(rows)
            assert pairs_in(write("m", saved(chance, [corner, *labels], rows, False))) == pairs


def test_edge_lists_and_anynets(write, seed):
    for chance in chances(seed):
        rows = [(chance.randrange(x), x, chance.randint(2, 99)) for x in range(1, 7)]
        edges = [ns.Edge(routers=row[:2], link=ns.Link(latency_cycles=row[2])) for row in rows]
        header = chance.choice([None, ["source", "target", "latency"]])
        assert ns.read_graph(write("g", saved(chance, header, rows))) == ns.Graph(edges=edges)
        lines = [f"router {x} node {x}" for x in range(7)]
        lines += [f"Router {a}\trouter {b} {x}" for a, b, x in rows]
        lines += [f"ROUTER {b} router {a} {x} // back" for a, b, x in rows]
        graph = ns.read_graph(write("g", encoded(chance, chance.sample(lines, len(lines)))))
        assert sorted(graph.edges, key=lambda edge: edge.routers[1]) == edges


def test_routing_tables(write, seed):
    for chance in chances(seed):
        rows = [[chance.randrange(30) for _ in range(4)] for _ in range(5)]
        header = chance.choice([None, ["router", "destination", "next", "vcs"]])
        assert read_rows(write("r", saved(chance, header, rows))) == rows


def test_flow_sizes(write, seed):
    for chance in chances(seed):
        shares = [*sorted(x / 8 for x in chance.sample(range(800), 4)), 100]
        sizes = sorted(chance.sample(range(10**7), 5))
        rows = [list(row) for row in zip(sizes, shares, strict=True)]
        header = chance.choice([None, ["bytes", "percent"]])
        assert ns.read_flow_sizes(write("s", saved(chance, header, rows))) == rows


def test_outages(write, seed):
    for chance in chances(seed):
        days = sorted(chance.sample(range(100), 4))
        outages = [(node, day, day + chance.random()) for node, day in enumerate(days)]
        events = [
            {"node_id": f"nœud {node}", "event_time": day, "event_type": kind}
            for node, *ends in outages
            for day, kind in zip(ends, ("fault_start", "FAULT_END"), strict=True)
        ]
        text = json.dumps(chance.sample(events, len(events)), indent=1, ensure_ascii=False)
        assert ns.read_outages(write("o", encoded(chance, text.split("\n")))) == outages


def test_scenarios(write, seed):
    for chance in chances(seed):
        traffic = ns.Matrix(loads=some_loads(chance)[0], packet_flits=chance.randint(1, 9))
        scenario = ns.Scenario(topology=ns.Mesh(shape=(chance.randint(6, 9),)), traffic=traffic)
        path = write("s", encoded(chance, ns.to_toml(scenario).split("\n")))
        assert ns.read_scenario(path) == scenario

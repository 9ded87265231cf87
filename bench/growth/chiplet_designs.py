"""Small designs in RapidChiplet's format."""

import json
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def key(*items: object) -> str:
    return "__tuple__:" + json.dumps(items)


def hop(number: int, kind: str = "chiplet") -> Json:
    return {"__tuple__": True, "items": [kind, number]}


def end(number: int, phy: int, kind: str = "chiplet") -> Json:
    return {"type": kind, "outer_id": number, "inner_id": phy}


def point(x: float, y: float) -> Json:
    return {"x": x, "y": y}


def row_of_chiplets(count: int = 3, units: int = 2, pitch: float = 20) -> Json:
    """Chiplets of 8 by 4 mm, with a PHY 1 mm inside the left edge and one inside the right.

    A PHY has 32 × 0.5 × 0.25 / 0.125² = 256 bumps, of which 120 carry data each way.
    """
    phys = [point(x, 2) | {"fraction_bump_area": 0.25} for x in (1, 7)]
    chiplet: Json = {"dimensions": point(8, 4), "phys": phys, "fraction_power_bumps": 0.5}
    chiplet |= {"technology": "t", "relay": True, "internal_latency": 3, "unit_count": units}
    packaging = {"link_routing": "manhattan", "bump_pitch": 0.125, "non_data_wires": 16}
    packaging |= {"link_latency_type": "function", "link_latency": "lambda x : 0.25 * x"}
    places = [{"name": "c", "rotation": 0, "position": point(pitch * x, 0)} for x in range(count)]
    pairs = list(permutations(range(count), 2))
    table: Json = {key("chiplet", here): {key("chiplet", here): None} for here in range(count)}
    for here, goal in pairs:
        table[key("chiplet", here)][key("chiplet", goal)] = hop(here + (1 if goal > here else -1))
    by_unit = [(key(a, x), key(b, y)) for a, b in pairs for x in range(units) for y in range(units)]
    return {
        "technologies": {"t": {"phy_latency": 5, "wafer_cost": 100}},
        "chiplets": {"c": chiplet},
        "packaging": packaging | {"latency_irouter": 3},
        "placement": {"chiplets": places, "interposer_routers": []},
        "topology": [{"ep1": end(a, 1), "ep2": end(b, 0)} for a, b in pairwise(range(count))],
        "routing_table": {"type": "default", "table": table},
        "traffic_by_unit": {key(*pair): 0.25 for pair in by_unit},
        "traffic_by_chiplet": {key(*pair): 0.25 * units**2 for pair in pairs},
        "booksim_config": {"mode": "traffic", "num_vcs": 4, "vc_buf_size": 16, "precision": 0.01},
    }


def write_design(folder: Path, parts: Json, encoding: str = "utf-8") -> Path:
    """Lay the files out as RapidChiplet does, and give the path of the design."""
    names = {part: f"inputs/{part}/a.json" for part in parts}
    for part, content in (parts | {"designs": {"trace": "none"} | names}).items():
        (path := folder / f"inputs/{part}/a.json").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content, indent=1), encoding)
    return path

"""A design's routing table."""

import re
from collections import Counter
from functools import cache, partial

from nocsim.base.errors import InputError
from nocsim.files.text import clipped
from nocsim.io.rapidchiplet.design import Design, as_table
from nocsim.io.rapidchiplet.network import Layout
from nocsim.routing import Auto, Routing, Table

_KEY = re.compile(r'__tuple__: *\[ *"(\w+)" *, *(\d{1,9}) *\]')


def read_routing(design: Design, layout: Layout) -> Routing:
    if not design.has("routing_table"):
        _require_relays(layout)
        design.note("without its routing table, it gets nocsim's own routing")
        return Auto()
    router_of = cache(partial(_router_of_key, layout))
    with design.part("routing_table") as content, design.table(content, "routing") as table:
        extended = table.choice("type", {"default": False, "extended": True})
        rows = []
        for here, goals in as_table(table.value("table")).items():
            for goal, entry in as_table(goals).items():
                entries = as_table(entry).values() if extended and entry else [entry]
                following = {_router_of_entry(layout, each) for each in entries if each}
                ends = router_of(here), router_of(goal)
                if len(following) > 1:
                    raise InputError(
                        f"type = extended, and at {layout.name(ends[0])} the way to "
                        f"{layout.name(ends[1])} depends on where a packet came from, which "
                        "nocsim's tables cannot say; for its own routing, add --drop routing_table"
                    )
                rows += [(*ends, each) for each in following if ends[0] != ends[1]]
    return Table(rows=tuple(sorted(rows)))


def _require_relays(layout: Layout) -> None:
    links = Counter(router for ends in layout.wires for router in ends)
    for router, chiplet in enumerate(layout.chiplets):
        if not chiplet.relays and links[router] > 1:
            raise InputError(
                f"chiplet {router} has relay = false, but nocsim's own routing may pass through "
                "it; give the design a routing_table of type default"
            )


def _router_of_key(layout: Layout, key: str) -> int:
    if not (found := _KEY.fullmatch(key)):
        raise InputError(f'the key {clipped(key)} should be like __tuple__:["chiplet", 0]')
    return layout.router(found[1], int(found[2]))


def _router_of_entry(layout: Layout, entry: object) -> int:
    match entry:
        case {"items": [kind, number]} | [kind, number]:
            return layout.router(kind, number)
    raise InputError(f'the next hop {clipped(str(entry))} should be like ["chiplet", 0]')

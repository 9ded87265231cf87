import runpy
from pathlib import Path

import nocsim as ns
from nocsim.io.booksim.keys import KEYS
from nocsim.io.booksim.routing import FUNCTIONS

TABLES = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "booksim_tables.py"))


def test_the_page_is_current_and_has_every_key():
    stored = TABLES["PAGE"].read_text(encoding="utf-8")
    assert stored == TABLES["page"](), "run python docs/booksim_tables.py"
    assert [name for name in KEYS if f"`{name}`" not in stored] == []


def test_it_names_real_topologies():
    assert {TABLES["TOPOLOGIES"].get(name, name) for name in FUNCTIONS} <= ns.Topology.kinds.keys()

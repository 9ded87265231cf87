import io

import numpy as np
import pytest
from PIL import Image

import nocsim as ns
from nocsim.ui.plots import floor_plan
from nocsim.ui.plots.animation import link_use_by_frame
from nocsim.ui.plots.link_shapes import POINTS
from tests.support.monitored_runs import mesh, package, run


def part(axes, name):
    (artist,) = axes.findobj(lambda artist: artist.get_gid() == name)
    return artist


def arrows(axes):
    """Where each begins and ends, and its value."""
    links = part(axes, "links")
    ends = np.array([path.vertices[[0, POINTS - 1]] for path in links.get_paths()])
    return ends[:, 0], ends[:, 1], links.get_array()


def by_routers(result, axes):
    position = result.tables.routers.position
    return {
        tuple(np.linalg.norm(position - x, axis=1).argmin() for x in (start, end)): value
        for start, end, value in zip(*arrows(axes), strict=True)
    }


@pytest.mark.parametrize("show", ["utilization", "stalls", "no_credit", "occupancy"])
def test_each_arrow_joins_its_routers_and_has_its_links_value(show):
    result = package()
    links, stalls = result.tables.links, result.telemetry.link_stalls
    expected = {
        "utilization": links.window_flits / links.capacity,
        "stalls": stalls.no_credit + stalls.no_vc + stalls.lost_switch + stalls.link_busy,
        "no_credit": stalls.no_credit,
        "occupancy": stalls.buffered,
    }[show] / 1000
    pairs = zip(links.source, links.destination, strict=True)
    drawn = by_routers(result, ns.plot.heat_map(result, show=show))
    assert drawn == pytest.approx(dict(zip(pairs, expected, strict=True)))


@pytest.mark.parametrize(
    "topology", [ns.FatTree(arity=2, levels=3), ns.Graph(edges=[(0, 1), (1, 2), (2, 3), (0, 2)])]
)
def test_trees_and_graphs_have_an_arrow_for_each_link(topology):
    result = run(topology)
    links = result.tables.links
    pairs = set(zip(links.source, links.destination, strict=True))
    assert by_routers(result, ns.plot.heat_map(result)).keys() == pairs


def test_a_router_has_the_colour_of_the_link_to_its_node():
    result = mesh()
    colours = part(ns.plot.heat_map(result), "routers").get_array()
    assert colours.tolist() == pytest.approx(result.tables.nodes.window_received / 1000)


def test_dies_and_dead_parts_are_where_they_belong():
    result = package()
    axes, position = ns.plot.heat_map(result), result.tables.routers.position
    for die, border in enumerate(part(axes, "dies").get_paths()):
        assert (border.contains_points(position) == (result.tables.routers.die == die)).all()
    assert part(axes, "dead routers").get_xydata().tolist() == [position[12].tolist()]
    (dead,) = part(axes, "dead links").get_segments()
    assert dead[[0, -1]] == pytest.approx(position[[4, 5]])
    assert [x.get_text() for x in axes.get_legend().texts[1:]] == ["1 dead router", "1 dead link"]
    assert [x.get_text() for x in axes.texts] == ["die(0,0)", "die(1,0)"]


def test_random_dead_links_are_found_again():
    result = run(ns.Mesh(shape=(6, 6)), faults=ns.Faults(link_fraction=0.1))
    dead = part(ns.plot.heat_map(result), "dead links").get_segments()
    assert len(dead) == 60 - len(result.tables.links.source) // 2 == 6


def test_a_link_round_a_torus_leaves_at_one_side_and_enters_at_the_other():
    result = run(ns.Torus(shape=(5,)), ns.Flow(source=4, destination=0, load=0.2))
    start, end, use = arrows(ns.plot.heat_map(result))
    assert start[use > 0, 0] == pytest.approx([4, -0.72])
    assert end[use > 0, 0] == pytest.approx([4.72, 0])


def test_a_link_up_a_stack_is_a_diagonal_at_its_source():
    stack = ns.Package(die=ns.Mesh(shape=(2, 2)), grid=(1, 1, 2))
    start, end, use = arrows(
        ns.plot.heat_map(run(stack, ns.Flow(source=0, destination=4, load=0.2)))
    )
    assert start[use > 0][0] == pytest.approx([0, 0], abs=0.02)
    assert (end - start)[use > 0][0] == pytest.approx([0.53, 0.53], abs=0.01)


def test_a_large_network_is_pixels_that_keep_the_hottest_link(monkeypatch):
    monkeypatch.setattr(floor_plan, "MOST_PIXELS", 20)
    result = run(ns.Mesh(shape=(40, 40)), ns.Flow(source=410, destination=411, load=0.5))
    axes = ns.plot.heat_map(result)
    image = axes.images[0].get_array()
    assert image.shape == (20, 20)
    assert np.argwhere(image > 0).tolist() == [[5, 5]]
    assert image.max() == pytest.approx(result.hot_links(1)[0].utilization, abs=0.01)
    assert "2×2" in axes.get_title()


def test_a_large_tree_shows_its_busiest_links_and_says_so(monkeypatch):
    monkeypatch.setattr(floor_plan, "MOST_ARROWS", 50)
    result = run(ns.FatTree(arity=8, levels=3))
    axes = ns.plot.heat_map(result)
    assert arrows(axes)[2].tolist() == sorted(result.link_utilization)[-50:]
    assert "50 of 2,048" in axes.get_title()


def test_a_network_without_links_can_be_drawn():
    assert ns.plot.heat_map(run(ns.FatTree(arity=4, levels=1)))._repr_png_()


def test_an_animation_has_few_frames_that_hold_every_flit(tmp_path):
    result = package()
    made = ns.plot.animation(result, tmp_path / "a.gif", frames=4)
    assert Image.open(io.BytesIO(made.gif)).n_frames == len(made.spans) == 4
    assert (tmp_path / "a.gif").read_bytes() == made.gif
    assert (made.spans[0][0], made.spans[-1][1]) == (0, result.cycles)
    flits = sum(use * (stop - first) for (first, stop), use in link_use_by_frame(result, 4))
    assert flits == pytest.approx(result.tables.links.flits)
    assert "data:image/gif" in made._repr_html_()

"""Traces from a scenario file to the end of their run."""

from pathlib import Path

import pytest

import nocsim as ns
from tests.support.message_runs import assert_in_order, lone_latency, quietly

DATA = Path(__file__).parents[3] / "shared" / "data"
SCENARIO = '[topology]\nkind = "mesh"\nshape = [4, 4]\n[[traffic]]\nkind = "{}"\nfile = "{}"\n'


def from_folder(folder, kind, content, more=""):
    (folder / "data.csv").write_text(content, encoding="utf-8", newline="")
    (folder / "run.toml").write_text(SCENARIO.format(kind, "data.csv") + more)
    return ns.read_scenario(folder / "run.toml")


def test_a_saved_trace_gives_the_result_of_a_clean_one(tmp_path):
    clean = "cycle,source,destination,flits,id,after\n5,0,15,1,1,\n0,15,0,4,2,1\n"
    saved = "\ufeffMy trace\r\n\r\n" + clean.upper().replace(",", ";").replace("\n", "\r\n\r\n")
    first, second = (quietly(from_folder(tmp_path, "trace", text)) for text in (clean, saved))
    assert first.completion_cycles == 5 + lone_latency(0, 15, 1) + lone_latency(15, 0, 4)
    assert first.digest == second.digest


def test_a_result_opens_without_its_trace(tmp_path):
    result = quietly(from_folder(tmp_path, "trace", "0,1,2,4\n"))
    result.save(tmp_path / "run.h5")
    (tmp_path / "data.csv").unlink()
    assert ns.load(tmp_path / "run.h5").digest == result.digest
    with pytest.raises(ns.InputError, match=r"data\.csv"):
        ns.run(result.scenario)


def test_a_noxim_table_that_asks_for_too_much_loads_with_a_warning(tmp_path):
    with pytest.warns(ns.NocsimWarning, match="packet"):
        scenario = from_folder(tmp_path, "matrix", "% Noxim\n0 1 0.7\n0 2 0.6 0.6 0 50 100\n3 4\n")
    assert quietly(scenario).flits.delivered > 0


def test_flow_sizes_come_from_a_file(tmp_path):
    scenario = from_folder(tmp_path, "poisson_flows", "0 0\n640 100\n", "load = 0.1\nflows = 50\n")
    assert set(quietly(scenario).messages.flits.tolist()) <= set(range(1, 21))


@pytest.mark.skipif(not DATA.exists(), reason="needs other people's files")
@pytest.mark.parametrize(
    "name",
    [
        "netrace/shrtex.tra.bz2",
        "netrace/example.tra.bz2",
        "chakra/all_reduce",
        "chakra/all_to_all",
        "chakra/custom_allreduce",
    ],
)
def test_published_traces_run_to_completion_in_order(name):
    scenario = ns.Scenario(topology=ns.Mesh(shape=(8, 8)), traffic=ns.Trace(file=DATA / name))
    result, graph = quietly(scenario), ns.read_trace(DATA / name)
    assert result.status == "completed"
    assert_in_order(graph, result.messages)
    assert result.packets.delivered == (-(-result.messages.flits // 4)).sum()
    assert result.flits.delivered == result.messages.flits.sum()

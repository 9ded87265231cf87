"""A user's own rank function."""

import json
from pathlib import Path

import h5py
import pytest

import nocsim as ns

BUSY = ns.Scenario(
    topology=ns.Mesh(shape=(3, 3)),
    scheduler=ns.RoundRobin(),
    traffic=[ns.Uniform(load=0.5, weight=4), ns.Uniform(load=0.5, packet_flits=2)],
    run=ns.Run(warmup_cycles=100, measure_cycles=1000, drain=False),
)
TOML = """
topology = { kind = "mesh", shape = [3, 3] }
scheduler = { kind = "pifo", rank = "ranks.py:rank" }
traffic = [{ kind = "uniform", load = 0.4 }]
run = { measure_cycles = 500 }
"""
HEAD = "def rank(packet, now, state):\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "scenario.toml").write_text(TOML, encoding="utf-8")
    return tmp_path


def from_file(folder, source):
    (folder / "ranks.py").write_text(source, encoding="utf-8")
    return ns.read_scenario(folder / "scenario.toml")


def fair(packet, now, state):
    start = max(packet.virtual_time, state[3])
    state[3] = start + int(packet.flits * 4 / packet.weight)
    return start


@pytest.mark.parametrize("queueing", ["input", "output"])
def test_the_rule_of_a_built_in_rank_gives_its_digest(queueing):
    busy = BUSY.replace(router=ns.Router(queueing=queueing))
    own, built_in, other = (
        ns.run(busy.replace(scheduler=ns.Pifo(rank=rank))).digest for rank in (fair, "stfq", "fifo")
    )
    assert own == built_in != other


def test_a_function_that_shapes_holds_packets_until_their_rank():
    scheduler = ns.Pifo(rank=lambda packet, now, state: now + 25, shapes=True, at=["sources"])
    lone = BUSY.replace(traffic=ns.Flow(source=0, destination=8, load=0.02), run=ns.Run())
    held, free = ns.run(lone.replace(scheduler=scheduler)), ns.run(lone)
    assert held.latency.p50 == free.latency.p50 + 25


def hold_if_slack_was_lost(packet, now, state):
    return now + 1000 * (packet.slack != 77)


@pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
@pytest.mark.parametrize(
    "router",
    [
        ns.Router(speculative=True),
        ns.Router(routing_cycles=0, vc_allocation_cycles=0, switch_allocation_cycles=0),
        ns.Router(routing_cycles=2, vc_allocation_cycles=3, queueing="output"),
    ],
)
def test_a_packet_that_never_waits_keeps_all_its_slack(router):
    lone = ns.Scenario(
        topology=ns.Mesh(shape=(3, 3), link=ns.Link(latency_cycles=3)),
        router=router,
        scheduler=ns.RoundRobin(),
        traffic=ns.Flow(source=0, destination=8, load=0.001, packet_flits=1, slack_cycles=77),
    )
    watched = lone.replace(scheduler=ns.Pifo(rank=hold_if_slack_was_lost, shapes=True))
    assert ns.run(watched).latency.p50 == ns.run(lone).latency.p50


def test_a_scenario_file_names_a_function_beside_it_and_a_result_file_never_runs_it(folder):
    mark = folder / "ran"
    scenario = from_file(folder, f"open({str(mark)!r}, 'w').close()\nK = 2\n{HEAD}    return K\n")
    result = ns.run(scenario)
    assert result.packets.delivered > 0
    mark.unlink()
    result.save(folder / "out.h5")
    stored = ns.load(folder / "out.h5")
    assert stored.digest == result.digest
    with pytest.raises(ns.InputError, match="never runs code; name it again"):
        ns.run(stored.scenario)
    assert not mark.exists()
    named = stored.scenario.with_settings({"scheduler.rank": scenario.scheduler.rank})
    assert ns.run(named).digest == result.digest


@pytest.mark.parametrize("place", ["tenant", "link"])
def test_a_function_named_anywhere_in_a_result_file_is_not_loaded(folder, place):
    named = from_file(folder, "raise AssertionError('it ran')").scheduler.to_dict()
    ns.run(BUSY).save(folder / "out.h5")
    with h5py.File(folder / "out.h5", "r+") as file:
        del file.attrs["checksums"]
        fields = json.loads(file.attrs["scenario"])
        if place == "link":
            fields["topology"]["link"]["scheduler"] = named
        else:
            tenants = [{"name": "a", "rank": named["rank"]}]
            fields["scheduler"] = {"kind": "pifo", "rank": "fifo", "tenants": tenants}
            fields["traffic"] = [each | {"tenant": "a"} for each in fields["traffic"]]
        file.attrs["scenario"] = json.dumps(fields)
    with pytest.raises(ns.InputError, match="never runs code"):
        ns.run(ns.load(folder / "out.h5").scenario)


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        (HEAD + "    return (now\n", 2, "never closed"),
        ("\nimport no_such_module\n", 2, "ModuleNotFoundError"),
        ("\nraise SystemExit(0)\n", 2, "SystemExit"),
        ("\ndef rank(packet):\n    return 0\n", 2, "should take packet, now, state"),
        (HEAD + "    x = 1\n    return packet.size + x\n", 3, "a packet has no size; it has"),
        (HEAD + "    packet.lenght = 1\n    return 0\n", 2, "lenght"),
        (HEAD + "    return nwo\n", 2, "nwo"),
        (
            HEAD + "    return help_me(now)\ndef help_me(x):\n    return 1 // (x - x)\n",
            4,
            "ZeroDivisionError",
        ),
        (HEAD + "    return now / 2\n", 1, "should return an integer"),
        (HEAD + "    x = now - 40\n    return 9 // max(-x, 0)\n", 3, "ZeroDivisionError"),
        (HEAD + "    return state[packet.source]\n", 2, "IndexError"),
    ],
)
def test_a_mistake_points_at_its_line(folder, source, line, words):
    with pytest.raises(ns.InputError) as caught:
        ns.run(from_file(folder, source))
    message = str(caught.value)
    assert f"{Path(folder, 'ranks.py')}, line {line}, `" in message
    assert words in message
    assert "\n" not in message


def test_a_missing_file_or_name_is_reported(folder):
    with pytest.raises(ns.InputError, match="there is no file"):
        ns.run(ns.read_scenario(folder / "scenario.toml"))
    with pytest.raises(ns.InputError, match="defines no rank"):
        ns.run(from_file(folder, ""))

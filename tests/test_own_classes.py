"""A user's class is never taken for an earlier one of its name, nor for its parent."""

import importlib
import pickle
import sys
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Literal

import cloudpickle
import pytest

import nocsim as ns
from nocsim.base.model import Component
from nocsim.experiments.sweeps.fingerprint import fingerprint
from nocsim.experiments.sweeps.jobs import Job
from nocsim.extend import Pattern

SHORT = ns.Run(warmup_cycles=0, measure_cycles=200)
LINE = ns.Scenario(topology=ns.Mesh(shape=(8,)), traffic=ns.Uniform(load=0.1), run=SHORT)
FAMILIES = [each for each in Component.__subclasses__() if each.__module__.startswith("nocsim.")]
pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")


@pytest.fixture(autouse=True)
def _forget_kinds(monkeypatch):
    for family in FAMILIES:
        monkeypatch.setattr(family, "kinds", dict(family.kinds))


def to_one(sink):
    """On a line, its packets make `sink` hops."""

    class ToOne(ns.RandomTraffic):
        kind: Literal["to_one"] = "to_one"

        def pattern(self, network, random):
            return Pattern(network.live_nodes[:1], network.live_nodes[sink : sink + 1])

    return ToOne


def heir_of_uniform(sink):
    class Mine(ns.Uniform):
        def pattern(self, network, random):
            return Pattern(network.live_nodes[:1], network.live_nodes[sink : sink + 1])

    return Mine


def line(traffic):
    return LINE.replace(traffic=traffic(load=0.1))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_later_class_counts_in_every_family(family):
    for _ in range(2):

        class Own(family):
            kind: Literal["own"] = "own"

        assert family.kinds["own"] is Own


@pytest.mark.parametrize("define", [to_one, heir_of_uniform])
def test_a_loaded_scenario_has_the_later_class_and_a_copy_its_own(define, tmp_path):
    earlier, later = line(define(1)), line(define(7))
    (tmp_path / "own.toml").write_text(ns.to_toml(later))
    ns.run(later).save(tmp_path / "own.h5")
    assert ns.read_scenario(tmp_path / "own.toml") == later
    assert ns.run(ns.load(tmp_path / "own.h5").scenario).hops_mean == 7
    for scenario, hops in ((earlier, 1), (later, 7)):
        for copy in (scenario.with_settings({"router.vcs": 2}), scenario.with_load(0.2)):
            assert ns.run(copy).hops_mean == hops
    assert ns.Scenario.from_dict(LINE.to_dict()) == LINE


def test_a_sweep_runs_each_class_as_it_is():
    classes = [to_one(2), to_one(3), heir_of_uniform(4), heir_of_uniform(5)]
    vary = {"traffic.0": [each(load=0.1) for each in classes], "router.vcs": [2]}
    found = ns.sweep(LINE, [0.1], vary=vary, workers=1)
    assert [point.result.hops_mean for point in found.points] == [2, 3, 4, 5]


def test_a_change_within_a_part_keeps_the_classes_round_it():
    class Die(ns.Mesh):
        pass

    class Wire(ns.Link):
        grade: int = 1

    package = ns.Package(die=Die(shape=(2, 2), link=Wire(grade=2)), grid=(2, 1))
    changed = LINE.replace(topology=package).with_settings({"topology.die.link.latency_cycles": 3})
    assert changed.topology.die == Die(shape=(2, 2), link=Wire(grade=2, latency_cycles=3))


def test_a_new_kind_replaces_the_class():
    changed = line(heir_of_uniform(1)).with_settings({"traffic.kind": "uniform"})
    assert type(changed.traffic[0]) is ns.Uniform


def test_an_heir_of_messages_gets_its_graph_back(tmp_path):
    class Mine(ns.Messages):
        pass

    scenario = LINE.replace(traffic=Mine(graph=ns.MessageGraph(0, 7, flits=4)), run=ns.Run())
    ns.run(scenario).save(tmp_path / "own.h5")
    assert ns.load(tmp_path / "own.h5").scenario == scenario


def test_an_heir_that_is_not_defined_is_asked_for():
    fields = LINE.to_dict() | {"traffic": {"kind": "uniform:Absent", "load": 0.1}}
    with pytest.raises(ns.InputError, match="'uniform:Absent' needs the class Absent"):
        ns.Scenario.from_dict(fields)


def test_a_built_in_kind_cannot_be_taken():
    with pytest.raises(ns.InputError, match=r"Own has kind = 'hotspot', but that is ns\.Hotspot's"):

        class Own(ns.RandomTraffic):
            kind: Literal["hotspot"] = "hotspot"

    assert ns.Traffic.kinds["hotspot"] is ns.Hotspot


@pytest.mark.parametrize("define", [to_one, heir_of_uniform])
def test_a_class_that_comes_back_from_a_worker_defines_nothing(define):
    sent, later = cloudpickle.dumps(line(define(1))), line(define(7))
    pickle.loads(sent)
    assert ns.Scenario.from_dict(later.to_dict()) == later


def test_a_job_carries_a_class_that_a_worker_has_in_another_version(tmp_path, monkeypatch):
    source = "import nocsim as ns\nclass Mine(ns.Uniform):\n    def sink(self):\n        return {}"
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "edited.py").write_text(source.format(7))
    module = importlib.import_module("edited")
    packed = Job(line(module.Mine), 0, 0.1).packed()
    (tmp_path / "edited.py").write_text(source.format(1))
    importlib.reload(module)
    scenario, *_ = pickle.loads(packed)
    del sys.modules["edited"]
    assert scenario.traffic[0].sink() == 7
    assert not cloudpickle.list_registry_pickle_by_value()


def in_a_mixin(value):
    class Mixin:
        SINKS = value

    return (Mixin,), {}


def in_a_helper_object(value):
    class Helper:
        def __init__(self, sinks):
            self.sinks = sinks

    helper = Helper(value)
    return (), {"sinks": lambda self: helper.sinks}


def in_a_namespace(value):
    settings = SimpleNamespace(sinks=value)
    return (), {"sinks": lambda self: settings.sinks}


def in_a_partial(value):
    choose = partial(max, value)
    return (), {"sinks": lambda self: choose()}


@pytest.mark.parametrize(
    "place",
    [
        lambda value: ((), {"sinks": lambda self: value}),
        lambda value: ((), {"sinks": lambda self, *, sinks=value: sinks}),
        lambda value: ((), {"sinks": cached_property(lambda self: value)}),
        lambda value: ((), {"model_post_init": lambda self, context: value}),
        in_a_mixin,
        in_a_helper_object,
        in_a_namespace,
        in_a_partial,
    ],
)
def test_kept_points_are_not_taken_for_those_of_an_edited_class(place):
    def of(value):
        mixins, members = place(value)
        return line(type(ns.Uniform)("Mine", (*mixins, ns.Uniform), members))

    assert fingerprint(of((1, 23))) == fingerprint(of((1, 23)))
    assert fingerprint(of((1, 23))) != fingerprint(of((12, 3)))


def test_a_class_keeps_its_fingerprint_through_use():
    scenario = line(heir_of_uniform(3))
    before = fingerprint(scenario)
    ns.run(pickle.loads(Job(scenario, 0, 0.1).packed())[0])
    assert fingerprint(scenario) == before

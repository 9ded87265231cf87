"""The keys of BookSim's forks, `--drop`, and a config's limits."""

import random
import shlex
import tomllib
from functools import partial

import pytest

import nocsim as ns
from nocsim.base.limits import MAX_SETTINGS_CHARACTERS
from nocsim.ui.cli import invoke

pytestmark = pytest.mark.filterwarnings("error::nocsim.NocsimWarning")

MESH = "topology = mesh; k = 4; routing_function = dor; injection_rate = 0.1;\n"
FORKED = MESH + "off_cores = {1,2};\nPowergate_Seed = 3;\nsmart_type = x;\nnum_vc = 2;\nzzz = 1;"


def test_one_message_has_all_unknown_keys_with_their_forks(write, refusal):
    assert refusal(ns.read_scenario, write("a.cfg", FORKED)) == (
        "5 keys are not BookSim's: off_cores (line 2), powergate_seed (line 3) from the fork "
        "FlyOver; smart_type (line 4) from the fork BST; num_vc (line 5; did you mean num_vcs?), "
        "zzz (line 6); to run without them, which may change the answer, "
        "add --drop off_cores,powergate_seed,smart_type,num_vc,zzz"
    )


@pytest.mark.parametrize(
    ("more", "forks"),
    [("", "booksim2-sanafe or RapidChiplet or rtl2booksim;"), ("fes2_port = 1;", "rtl2booksim;")],
)
def test_a_key_of_several_forks_goes_with_the_others(write, refusal, more, forks):
    path = write("a.cfg", f"{MESH}trace_file = a; {more}")
    assert f"from the fork {forks}" in refusal(ns.read_scenario, path)


def test_the_flag_in_the_message_works_as_it_is_pasted(write, capsys):
    path, further = str(write("a.cfg", FORKED)), str(write("b.cfg", "\nmode = trace;"))
    assert invoke(["convert", path, further, "yyy=1"]) == 2
    message = capsys.readouterr().err
    assert "mode (b.cfg, line 2)" in message
    assert invoke(["convert", path, further, "yyy=1", *shlex.split(message.split(" add ")[1])]) == 0
    toml, warning = capsys.readouterr()
    assert ns.Scenario.from_dict(tomllib.loads(toml)) == ns.read_scenario(write("c.cfg", MESH))
    assert "off_cores, powergate_seed, smart_type, num_vc, zzz, mode, yyy" in warning


@pytest.mark.parametrize("drop", ["zzz, Num_VCs", ["zzz", "num_vcs"], ["zzz,num_vcs", "zzz"]])
def test_a_dropped_key_of_booksim_is_at_its_default(write, drop):
    with pytest.warns(ns.NocsimWarning, match="dropped.*: zzz, num_vcs$"):
        scenario = ns.read_scenario(write("a.cfg", MESH + "num_vcs = 2; zzz = 1;"), drop=drop)
    assert scenario.router.vcs == 16


def test_a_key_that_is_not_there_cannot_be_dropped(write, refusal):
    read = partial(ns.read_scenario, drop="k,zzz")
    assert refusal(read, write("a.cfg", MESH)).startswith("--drop names zzz, which it does not set")


@pytest.mark.parametrize("command", ["run", "check", "sweep", "convert"])
@pytest.mark.parametrize("name", ["mesh", "a.toml", "a.dot"])
def test_other_formats_refuse_the_flag(write, capsys, command, name):
    write("a.toml", ns.to_toml(ns.example("mesh")))
    write("a.dot", "graph { a -- b }")
    assert invoke([command, name, "--drop", "seed"]) == 2
    assert f"{name}: --drop is for a BookSim config" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b c\n" * (MAX_SETTINGS_CHARACTERS // 5), "it has over 1,048,576 characters"),
        ("".join(f"key{x} = 1\n" for x in range(300)), "it has 300 keys that BookSim does not"),
        ("k =" + " " * 200_000 + "a" + " " * 200_000 + "=", "line 1: 'k =  "),
        (MESH + "packet_size = " + "{" * 9999 + "}" * 9999, "packet_size = {{{"),
    ],
    ids=["large", "keys", "spaces", "nested"],
)
def test_a_file_that_is_no_config_is_refused_at_once(write, refusal, text, expected):
    assert refusal(ns.read_scenario, write("a.txt", text)).startswith(expected)


@pytest.mark.parametrize("seed", range(20))
def test_settings_come_back_from_any_dialect(write, seed):
    chance = random.Random(seed)
    k, vcs, depth, flits = (chance.randint(2, 9) for _ in range(4))
    settings = {"topology": "mesh", "k": k, "num_vcs": vcs, "vc_buf_size": depth}
    settings |= {"packet_size": flits, "injection_rate": 0.0625, "routing_function": "dor"}
    lines = []
    for key, value in chance.sample(list(settings.items()), len(settings)):
        space, quote = chance.choice(["", " ", "\t"]), chance.choice(["", '"'])
        end = chance.choice(["", ";", " ; // a = b", " # c", "; /* d;\n e */"])
        case = chance.choice([str.lower, str.upper])
        lines += [case(f"{key}{space}={space}{quote}{value}{quote}{end}"), *[""] * (seed % 2)]
    text = chance.choice(["\n", "\r\n", "\r"]).join([chance.choice(["", "[config]"]), *lines])
    found = ns.read_scenario(write("a", text.encode(chance.choice(["utf-8-sig", "utf-16"]))))
    assert (found.topology.shape, found.router.vcs) == ((k, k), vcs)
    assert (found.router.buffer_flits, found.traffic[0].load) == (depth, flits / 16)
    assert ns.read_scenario(write("a.toml", ns.to_toml(found))) == found

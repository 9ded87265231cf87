"""Files and settings that are too large or too deep are refused before they cost much."""

import pytest

import nocsim as ns
from nocsim.base import limits
from nocsim.files.documents import parse_json, parse_toml, parse_yaml
from nocsim.ui.cli.inputs import parse_settings

DIE = ns.Mesh(shape=(2,))
PLAIN = ns.Scenario(topology=DIE, traffic=ns.Uniform(load=0.1))
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{x + 1}: &a{x + 1} [*a{x}, *a{x}]\n" for x in range(40))


@pytest.mark.parametrize(
    ("parse", "text", "complaint"),
    [
        (parse_toml, "\n" + "a." * 20_000 + "a = 1", "line 2: a key has over 64 parts"),
        (parse_toml, "[" + '"\\"" . ' * 20_000 + "a]", "a key has over 64 parts"),
        (parse_toml, "a = " + "{a = " * 200 + "1" + "}" * 200, "nests over 64"),
        (parse_toml, "a = " + "9" * 5000, "not valid TOML"),
        (parse_json, "[" * 100 + "]" * 100, "nests over 64"),
        (parse_json, "[" * 100_000, "nests over 64"),
        (parse_json, "9" * 5000, "thousands of digits"),
        (parse_json, "[1,\n}", "line 2, column 1"),
        (parse_yaml, BOMB, "its aliases make over"),
        (parse_yaml, "&a [*a]", "not valid YAML"),
        (parse_yaml, "- " * 5000, "nests over 64"),
        (parse_yaml, 'a: "\\UFFFFFFFF"', "not valid YAML"),
        (parse_yaml, "a: 1\n" * 20_000, "the limit for YAML"),
        (parse_yaml, "a: 1\nb: [", "line 2: it is not valid YAML"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else None,
)
def test_a_document(parse, text, complaint):
    with pytest.raises(ns.InputError, match=complaint):
        parse(text)


def test_documents_within_the_limits():
    assert parse_yaml("a: &x [1, no]\nb: *x") == {"a": ["1", "no"], "b": ["1", "no"]}
    assert parse_toml(f"a = {[0.5] * 100}") == {"a": [0.5] * 100}
    assert parse_toml("a." * 63 + "a = 1")


@pytest.mark.parametrize("read", [ns.read_pairs, ns.read_graph, ns.read_flow_sizes])
@pytest.mark.parametrize(
    ("piece", "count", "complaint"),
    [
        ("0,", limits.MAX_LINE_CHARACTERS, "line 1 has over 262,144 characters"),
        ("0\n", limits.MAX_LINES + 1, "it has over 8,388,608 lines"),
        ("Some words.\n", 10_000, "it has no rows near its top"),
    ],
)
def test_a_table(write, refusal, read, piece, count, complaint):
    assert refusal(read, write("big", piece * count)).startswith(complaint)


def test_a_long_key_in_a_setting():
    with pytest.raises(ns.InputError, match="has over 64 parts"):
        PLAIN.with_settings(parse_settings(["a." * 20_000 + "a=1"]))


def test_packages_within_packages():
    def nested(die):
        for _ in range(200):
            die = ns.Package(die=die, grid=(1,))

    with pytest.raises(ns.InputError, match="topologies nest over 12 deep"):
        nested(DIE)


@pytest.mark.parametrize("depth", [20, 200, 2000])
def test_packages_within_packages_as_tables(depth):
    die = DIE.to_dict()
    for _ in range(depth):
        die = {"kind": "package", "grid": [1], "die": die}
    with pytest.raises(ns.InputError, match="nest over"):
        PLAIN.replace(topology=die)
    with pytest.raises(ns.InputError, match="nest over"):
        PLAIN.with_settings({"topology": die})


def test_a_matrix_that_names_a_far_node():
    with pytest.raises(ns.InputError, match=r"pairs\[1\].source = 2000000000, but the nodes"):
        ns.check(PLAIN.replace(traffic=ns.Matrix(pairs=[(0, 1, 0.1), (2 * 10**9, 0, 0.1)])))

"""Files of flow sizes, as people save them."""

import pytest

from nocsim.base.errors import InputError
from nocsim.io.flow_sizes import read_flow_sizes


def read(folder, text):
    (path := folder / "sizes.txt").write_bytes(text.encode())
    return read_flow_sizes(path)


@pytest.mark.parametrize(
    "text",
    [
        "0 0\n1000 7.5\n30000 100\n",
        "0\t0\n1e3\t0.075\n3e4\t1\n",
        "\ufeffWeb search\r\n\r\nFlow size (bytes),CDF\r\n0,0%\r\n1000,7.5%\r\n30000,100%\r\n,\r\n",
        "%;size;note\n0;0;\n7,5;1000;mice\n100;30000;\n",
        ",bytes,percent\n0,0,0\n1,1000,7.5\n2,30000,100\n",
        "# sizes\n0 0\n1000 0.075 # mice\n30000 0.9999999999999999\n",
    ],
)
def test_every_spelling_gives_the_same_rows(tmp_path, text):
    assert read(tmp_path, text) == [[0, 0], [1000, 7.5], [30000, 100]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("0 0\n10 50\n", "line 2: the last share is 50"),
        ("0 0\n10 60\n20 40\n30 100\n", "line 3: .* cumulative"),
        ("0 0\nten 50\n20 100\n", "line 2: bytes = ten"),
        ("0 0\n10\n20 100\n", "line 2: percent = nothing"),
        ("0,0\n1,000,100\n", "line 2: '100' is in no known column"),
        ("size (KB),percent\n0,0\n10,100\n", r"line 1: the column 'size \(KB\)'"),
        ("# size(KB) cdf\n0 0\n10 1\n", r"line 1: the column 'size\(KB\)'"),
        ("0;0\n1.000;7,5\n30.000;100\n", "line 2: bytes = 1.000 may or may not be thousands"),
        ("0,0%\n10,1%\n", "line 2: the last share is 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, complaint):
    with pytest.raises(InputError, match=f"sizes.txt: {complaint}"):
        read(tmp_path, text)

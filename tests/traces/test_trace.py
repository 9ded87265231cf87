from pathlib import Path

import pytest

from nocsim import InputError
from nocsim.workload.finite import Job
from nocsim.workload.trace import Trace


def test_the_file_is_needed_only_for_its_messages(write):
    trace = Trace(file=Path("t.csv"))
    assert trace.file == str(Path.cwd() / "t.csv")
    assert Trace.from_dict(trace.to_dict()) == trace
    with pytest.raises(InputError, match=r"^file: .*t\.csv: there is no such file"):
        trace.messages(Job(ranks=4))
    write("t.csv", "0,0,3,4\n")
    assert len(trace.messages(Job(ranks=4))) == 1
    with pytest.raises(InputError, match="line 1: destination = 3, but the nodes are 0 to 2"):
        trace.messages(Job(ranks=3))


@pytest.mark.parametrize("option", [{"region": 0}, {"algorithms": {"all_reduce": "ring"}}])
def test_an_option_of_another_format_is_refused(write, option):
    with pytest.raises(InputError, match="but this is csv"):
        Trace(file="t.csv", format="csv", **option)
    with pytest.raises(InputError, match="but this is csv"):
        Trace(file=write("t.csv", "0,0,3,4\n"), **option).messages(Job(ranks=4))

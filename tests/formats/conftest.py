from pathlib import Path

import pytest

from nocsim import InputError


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in an empty working folder, and give its relative path."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def refusal():
    """The message with which a reader refuses a file: one line, after the file's name."""

    def refusal(read, path):
        with pytest.raises(InputError) as caught:
            read(path)
        (line,) = str(caught.value).splitlines()
        assert line.startswith(f"{path}: ")
        return line.removeprefix(f"{path}: ")

    return refusal


@pytest.fixture
def shared():
    folder = Path(__file__).resolve().parents[3] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the sample files in ../shared")
    return folder

"""The finished points of an unfinished sweep, in a folder beside its output."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.experiments.sweeps.fingerprint import fingerprint
from nocsim.files import PathLike, require_writable
from nocsim.files.drafts import remove_abandoned_drafts
from nocsim.plan.transport import as_run, has_feedback
from nocsim.results import Result
from nocsim.results.hdf5 import write_result
from nocsim.results.hdf5_files import created
from nocsim.results.reader import load_result
from nocsim.scenario import Scenario


class Journal:
    """The finished points of a sweep, each in a result file named by its scenario's fingerprint.

    The points have the permissions of the output, if that is there.
    """

    def __init__(self, output: PathLike) -> None:
        require_writable(output, "sweep")
        self._output = output
        self.folder = Path(f"{Path(output)}.points")
        self._own: set[Path] = set()
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is where finished points go; move that file away")

    def find(self, scenario: Scenario) -> Result | None:
        """The kept result of a scenario, or None if it is missing or damaged."""
        try:
            stored = load_result(self._path(scenario))
        except InputError:
            return None
        ran = stored.scenario
        return replace(stored, scenario=as_run(scenario, ran.run, has_feedback(ran)))

    def keep(self, scenario: Scenario, result: Result) -> None:
        try:
            self.folder.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder} cannot be written: {error.strerror}") from None
        with created(self._path(scenario), "result", like=self._output) as file:
            write_result(file, result, result.to_dict())

    def holds_points(self) -> bool:
        return any(self.folder.glob("point-*.h5"))

    def remove(self) -> None:
        """Remove this sweep's points. Those of another, and anything else in the folder, stay."""
        with suppress(OSError):
            remove_abandoned_drafts(self.folder)
            for file in self._own:
                file.unlink(missing_ok=True)
            self.folder.rmdir()

    def _path(self, scenario: Scenario) -> Path:
        self._own.add(path := self.folder / f"point-{fingerprint(scenario)}.h5")
        return path

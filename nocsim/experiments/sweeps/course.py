"""One curve's way from its survey, through rounds of points, to its end."""

from nocsim.base.errors import InputError
from nocsim.experiments.sweeps.curve import Curve, Point
from nocsim.experiments.sweeps.grid import Grid, at_load, most_load
from nocsim.experiments.sweeps.jobs import Failure, Job, Outcome, Survey
from nocsim.experiments.sweeps.search import next_loads
from nocsim.results import Result


class Course:
    def __init__(self, grid: Grid, number: int) -> None:
        self._grid, self._number = grid, number
        self._combination = grid.combinations[number]
        self._scenario = self._combination.scenario or grid.scenario
        self._seeds = range(self._scenario.seed, self._scenario.seed + grid.seeds)
        self._survey: Survey | None = None
        self._rounds = self._awaited = 0
        self._ended = False
        self.points: list[Point] = []
        self.first_job: Job | None = None
        """The survey, unless the combination is impossible on its face."""
        if self._combination.error:
            self._fail(self._combination.error)
        else:
            self.first_job = Job(self._scenario, number)

    @property
    def expected_points(self) -> int:
        return len(self.points) if self._ended else self._grid.most_loads * self._grid.seeds

    def curve(self) -> Curve:
        """As far as it has got."""
        return Curve(
            settings=self._combination.settings,
            zero_load_latency=self._survey.zero_load_latency if self._survey else None,
            throughput_bound=self._survey.throughput_bound if self._survey else None,
            points=tuple(sorted(self.points, key=lambda point: (point.load, point.seed))),
        )

    def take(self, job: Job, outcome: Outcome) -> list[Job]:
        """Note how a job ended, and return the jobs that can now begin."""
        if isinstance(outcome, Survey):
            self._survey = outcome
        elif isinstance(outcome, Result):
            self.points.append(Point(job.load, job.scenario.seed, result=outcome))
        elif job.load is not None:
            self.points.append(Point(job.load, job.scenario.seed, error=outcome.reason))
        else:
            self._fail(outcome.reason)
        self._awaited -= job.load is not None
        return self._next_round(self._survey) if self._survey and not self._awaited else []

    def _fail(self, reason: str) -> None:
        loads = self._grid.loads or (None,)
        self.points = [Point(load, seed, error=reason) for load in loads for seed in self._seeds]
        self._ended = True

    def _next_round(self, survey: Survey) -> list[Job]:
        """High loads go first, since they take longest."""
        if self._grid.own_loads or self._grid.loads:
            loads = [] if self._rounds else self._grid.loads or [survey.load]
        else:
            loads = next_loads(self.curve(), self._rounds, most_load(self._scenario, survey.load))
        jobs = []
        for load in reversed(loads):
            for seed in self._seeds:
                try:
                    scenario = self._scenario.replace(seed=seed)
                    if not self._grid.own_loads:
                        scenario = at_load(scenario, survey.load, load)
                    jobs.append(Job(scenario, self._number, load, survey.memory_bytes))
                except InputError as error:
                    self.points.append(Point(load, seed, error=Failure.of(error).reason))
        self._rounds, self._awaited, self._ended = self._rounds + 1, len(jobs), not jobs
        return jobs

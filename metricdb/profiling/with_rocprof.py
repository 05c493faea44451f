"""A job on one of AMD's GPUs. rocprofv3 collects one pass in each run of the program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from metricdb.errors import MetricDBError
from metricdb.nvidia.process import Watch
from metricdb.planning import plans
from metricdb.profiling.job import Job, PlannedRun
from metricdb.profiling.keeping import AsFolder
from metricdb.results import conversion, grouping, reshaping
from metricdb.results.launches import Place
from metricdb.results.listing import Listing
from metricdb.results.request import Per
from metricdb.results.result import Result
from metricdb.running import rocprof_run
from metricdb.running.recording import Recording, Workspace
from metricdb.vendors import amd

_A_FILE_FOR_EACH_PROCESS = ("-o", "%pid%")


class WithRocprof:
    """rocprofv3 counts each kernel's launches apart, so its filters are not ours, and the choice is made on reading.

    A run's `options` are its counters.
    """

    name = "rocprofv3"
    records_every_launch = True

    def __init__(self, job: Job, arch: str, is_dry: bool) -> None:
        self.job, self.arch, self.tool = job, arch, self.name if is_dry else rocprof_run.find()
        self.keeper = AsFolder(job.output) if job.output else None
        plan = plans.plan(job.request.wanted, arch)
        if not plan.runs:
            first = plan.translations[0]
            raise MetricDBError(f"rocprofv3 can collect none of these names on {plan.chip}. {first.name}: {first.note}")
        self.runs: Sequence[PlannedRun] = [
            PlannedRun(number, run.counters, run.passes) for number, run in enumerate(plan.runs, 1)
        ]
        self.remarks: Sequence[str] = plan.remarks

    def line(self, run: PlannedRun) -> list[str]:
        return self._line(run, str(self.job.output or amd.FOLDER))

    def _line(self, run: PlannedRun, folder: str) -> list[str]:
        return amd.command(run.options, ["-d", folder, *_A_FILE_FOR_EACH_PROCESS, "--", *self.job.program], run.number)

    def record(self, run: PlannedRun, space: Workspace, watch: Watch) -> Recording:
        _, *words = self._line(run, str(space.folder))
        return rocprof_run.record([self.tool, *words], Path(words[words.index("-d") + 1]), watch)

    def progress(self, run: PlannedRun, space: Workspace) -> str | None:
        return None

    def read(self, reports: Sequence[Path]) -> Result:
        view, request = self.job.view, self.job.request._replace(arch=self.arch)
        all_runs = reports[0].parent
        try:
            if not any(self.job.choice):
                return conversion.read(view, request, all_runs)
            return self._chosen(conversion.read(view, request._replace(per=Per.LAUNCH), all_runs))
        except conversion.NoRowsError as empty:
            return Result(self.name, [], [empty.cause])

    def _chosen(self, launches: Result) -> Result:
        view, request, (pattern, skip, most) = self.job.view, self.job.request, self.job.choice
        matching = [launch for launch in launches.kernels if not pattern or pattern.search(launch.kernel)]
        tallies = [reshaping.tally_of(view, launch) for launch in matching[skip:][:most]]
        for tally in tallies if request.per != Per.LAUNCH else ():
            tally.place = Place(ranges=tally.place.ranges)  # a kernel's record has no launch's number, even with one
        listing = Listing(request, {tally.kernel.process: tally.kernel.process.run for tally in tallies}, request.kept)
        warnings, per = list(launches.warnings), request.per
        kernels = list(map(listing.record, grouping.grouped(tallies, per, warnings.append)))
        return replace(
            launches, kernels=kernels, warnings=warnings, timings=[], per_launch=per == Per.LAUNCH, per=per.value
        )

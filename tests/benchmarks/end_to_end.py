"""Whole programs: `predict` against the baseline release, the first forecast from a cold start, and `fit`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.baseline_release import BASELINE_COMMIT, get_released_pack_path, run_both_versions
from benchmarks.datasets import BEIJING, CHANGI, INCHEON, require_data
from benchmarks.live import build_target
from benchmarks.timing import SpeedTarget, print_targets

FIRST_FORECAST_SCRIPT = """
import sys
from datetime import UTC, datetime
import holdshort
now = datetime(2024, 7, 1, 8, tzinfo=UTC)
model = holdshort.load(sys.argv[1])
tower, stand, runway = holdshort.Tower(model), min(model.airport.stands), min(model.airport.runways)
tower.update(holdshort.Flight("SIA422", type="A359", stand=stand, runway=runway, aobt=now), now)
print(tower.forecast("SIA422", now).taxi_out_s)
"""


def measure_predict():
    for dataset in (CHANGI, INCHEON):
        with tempfile.TemporaryDirectory() as directory:
            output_path, pack_path = Path(directory, "forecasts.csv"), get_released_pack_path(dataset)
            arguments = ["predict", pack_path, *dataset.movements, *dataset.weather_option, "-o", output_path]
            runs_by_version = run_both_versions("holdshort", arguments.copy, round_count=5)
            times_s = [min(run.cpu_s for run in runs) for runs in runs_by_version]
            row_count = len(output_path.read_text().splitlines()) - 1
        description = f"`predict` on all of {dataset.name.title()}, {row_count:,} forecasts, file to file"
        yield build_target(description, [(f"{seconds:.2f} s", seconds) for seconds in times_s], 2)


def measure_cold_start():
    """The goal is elapsed time, from start to exit. CPU time includes the idle threads that NumPy starts."""
    for dataset in (CHANGI, INCHEON):
        arguments = ["-c", FIRST_FORECAST_SCRIPT, get_released_pack_path(dataset)]
        runs_by_version = run_both_versions("python", arguments.copy, round_count=7)
        current, baseline = (min(runs, key=lambda run: run.wall_s) for runs in runs_by_version)
        yield SpeedTarget(
            f"Import, load {dataset.name.title()}'s pack, first forecast",
            f"{current.wall_s:.2f} s ({current.cpu_s:.2f} s of CPU), {current.peak_mb:.0f} MB",
            f"`{BASELINE_COMMIT}`, {baseline.wall_s:.2f} s ({baseline.cpu_s:.2f} s of CPU), {baseline.peak_mb:.0f} MB",
            f"{baseline.wall_s / current.wall_s:.1f}×",
            "0.5 s, 90 MB",
            current.wall_s < 0.5 and current.peak_mb < 90,
        )


def measure_fit():
    for dataset, target_s in ((CHANGI, 90), (BEIJING, 240)):
        _, result = dataset.fit_pack()
        yield SpeedTarget(
            f"`fit` on all of {dataset.name.title()}, two cores",
            f"{result.wall_s:.0f} s ({result.cpu_s:.0f} s of CPU), {result.peak_mb:,.0f} MB",
            "",
            "",
            f"{target_s} s",
            result.wall_s <= target_s,
        )
    size_mb = CHANGI.fit_pack()[0].stat().st_size / 1e6
    yield SpeedTarget("Changi's pack", f"{size_mb:.1f} MB", "", "", "5 MB", size_mb <= 5)


BENCHMARKS = {"predict": measure_predict, "start": measure_cold_start, "fit": measure_fit}


def measure_targets(names=BENCHMARKS):
    for name in names:
        yield from BENCHMARKS[name]()


def main(names=BENCHMARKS):
    require_data()
    print_targets("Whole programs", measure_targets(names))


if __name__ == "__main__":
    main(sys.argv[1:] or BENCHMARKS)

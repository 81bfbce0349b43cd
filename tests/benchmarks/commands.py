"""CPU time of each command at a typical input size and ten times that, on held-out simulated traffic.

Pass command names, as in `python -m benchmarks.commands predict plan`, to time only those.
"""

import sys
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from benchmarks.datasets import DATA_DIRECTORY, require_data
from benchmarks.timing import print_table, run_program
from holdshort.storage.airport_file import write_airport
from holdshort.tables.movements import write_movements
from holdshort_training.simulation.airport import build_demo_airport
from holdshort_training.simulation.simulator import run_simulation
from holdshort_training.simulation.tracks import generate_tracks

START, SEED = datetime(2031, 9, 1, tzinfo=UTC), 8675309
HISTORY_DAY_COUNTS = (7, 70)
TRACK_DAY_COUNTS = (1, 10)
LAYOUT_ICAO_CODES = ("EHLE", "LSZH")
"""OpenStreetMap's Lelystad and Zurich: the second file is nine times the first."""


class CommandInputs:
    """Cached input files. Airport files are the outputs of the `airport` command."""

    def __init__(self, directory):
        self.directory, self.airport = directory, build_demo_airport()
        self.airport_file = directory / "airport.geojson"
        write_airport(self.airport, self.airport_file)
        self.get_history_path, self.build_airport = cache(self._write_history), cache(self._build_airport)

    def _write_history(self, day_count):
        path = self.directory / f"{day_count}.csv"
        write_movements(run_simulation(self.airport, start=START, days=day_count, seed=SEED).flights, path)
        return path

    def _build_airport(self, icao):
        path = self.directory / f"{icao}.geojson"
        return path, run_program(
            "holdshort-train", "airport", DATA_DIRECTORY / "layouts/overpass" / f"{icao}.json", "-o", path
        )

    def write_tracks(self, day_count):
        path = self.directory / f"tracks-{day_count}.csv"
        simulation = run_simulation(self.airport, start=START, days=day_count, seed=SEED, departures_per_day=100)
        generate_tracks(simulation, self.airport).write_csv(path)
        return path


def build_benchmarks(inputs):
    """Return, by command name, the input sizes, their unit and a function that runs one size."""
    get_history_path, airport, output_arguments = (
        inputs.get_history_path,
        inputs.airport_file,
        ("-o", inputs.directory / "output"),
    )

    def make_sdk_benchmark(name, *options):
        return (
            HISTORY_DAY_COUNTS,
            "days",
            lambda day_count: run_program(
                "holdshort", name, "demo", get_history_path(day_count), *options, *output_arguments
            ),
        )

    def make_training_benchmark(sizes, build_arguments):
        return sizes, "days", lambda day_count: run_program("holdshort-train", *build_arguments(day_count))

    return {
        "demo": ((), "", lambda: run_program("holdshort", "demo")),
        "route": (LAYOUT_ICAO_CODES, "", lambda icao: run_program("holdshort", "route", inputs.build_airport(icao)[0])),
        "predict": make_sdk_benchmark("predict"),
        "predict --after": make_sdk_benchmark("predict", "--after", 3),
        "plan": make_sdk_benchmark(
            "plan", "--now", (START + timedelta(days=HISTORY_DAY_COUNTS[0] - 1, hours=7)).isoformat()
        ),
        "capacity": make_sdk_benchmark("capacity"),
        "airport": (LAYOUT_ICAO_CODES, "", lambda icao: inputs.build_airport(icao)[1]),
        "measure": make_training_benchmark(
            TRACK_DAY_COUNTS, lambda day_count: ("measure", airport, inputs.write_tracks(day_count), *output_arguments)
        ),
        "report": make_training_benchmark(
            HISTORY_DAY_COUNTS, lambda day_count: ("report", "demo", get_history_path(day_count), *output_arguments)
        ),
        "export": ((), "", lambda: run_program("holdshort-train", "export", "demo", "-o", inputs.directory / "export")),
    }


def measure_command(name, sizes, unit, command):
    if not sizes:
        result = command()
        return f"`{name}`", "", result.cpu_s, "", "", f"{result.peak_mb:,.0f}"
    typical_result, large_result = map(command, sizes)
    return (
        f"`{name}`",
        f"{sizes[0]}, {sizes[1]} {unit}".strip(),
        typical_result.cpu_s,
        large_result.cpu_s,
        f"{large_result.cpu_s / typical_result.cpu_s:.1f}×",
        f"{typical_result.peak_mb:,.0f}, {large_result.peak_mb:,.0f}",
    )


def main(names=()):
    require_data()
    with tempfile.TemporaryDirectory() as directory:
        benchmarks = build_benchmarks(CommandInputs(Path(directory))).items()
        print_table(
            "Commands, CPU seconds from start to exit",
            ("Command", "Inputs", "Typical", "Ten times", "Growth", "Peak MB"),
            (measure_command(name, *benchmark) for name, benchmark in benchmarks if not names or name in names),
        )


if __name__ == "__main__":
    main(sys.argv[1:])

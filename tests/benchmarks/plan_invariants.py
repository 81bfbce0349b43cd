"""Checks separation and forecast bounds with a state machine, on every real layout and on random geometries."""

import argparse
import tempfile
from pathlib import Path

from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test
from support.runway_machine import build_machine_type, build_random_airport, check_counts, iter_real_layout_paths

from benchmarks.datasets import require_data
from benchmarks.timing import print_table
from holdshort_training.layouts import import_airport

RANDOM_AIRPORT_COUNT = 100


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random-examples", type=int, default=4, help="runs for each random geometry")
    parser.add_argument("--real-examples", type=int, default=25, help="runs for each real layout")
    args = parser.parse_args(argv)
    require_data()
    airports = [build_random_airport(seed) for seed in range(100, 100 + RANDOM_AIRPORT_COUNT)]
    for paths in iter_real_layout_paths():
        airports.append(import_airport(paths, icao="KBJC" if paths[0].name.startswith("KBJC") else None).airport)
    with tempfile.TemporaryDirectory() as directory:
        for index, airport in enumerate(airports):
            example_count = args.random_examples if index < RANDOM_AIRPORT_COUNT else args.real_examples
            options = settings(
                max_examples=example_count, stateful_step_count=50, deadline=None, phases=[Phase.generate]
            )
            run_state_machine_as_test(build_machine_type(airport, Path(directory)), settings=options)
    counts = {"random geometries": RANDOM_AIRPORT_COUNT, "real layouts": len(airports) - RANDOM_AIRPORT_COUNT}
    print_table("Checked with no violation", ("Of", "Count"), list((counts | check_counts).items()))


if __name__ == "__main__":
    main(None)

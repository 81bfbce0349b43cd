"""`holdshort-train demo`."""

import argparse
from copy import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import astuple, fields

from holdshort import Weather
from holdshort.console import print_message, print_progress
from holdshort.storage import DEMO_DIRECTORY, write_pack
from holdshort.tables import write_movements, write_table
from holdshort_training.simulation.airport import build_demo_airport
from holdshort_training.simulation.simulator import run_simulation

START_TIME = datetime(2026, 1, 26, tzinfo=UTC)
DEMO_DAY_INDEX = 35
TRAINING_DAYS = 14
"""The forests grow with the history. This keeps the pack, which every wheel contains, at about 2 MB."""
DEPARTURES_PER_DAY = 300
SEED = 111
"""With this seed, the demo day has a frosty morning and uses both runways, covering most features."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=DEMO_DIRECTORY,
        metavar="DIRECTORY",
        help="by default, the SDK's own demo",
    )
    parser.add_argument("--no-pack", action="store_true", help="write only the day's movements and weather")


def run_command(args: argparse.Namespace) -> None:
    args.output.mkdir(exist_ok=True)
    airport, day_start = build_demo_airport(), START_TIME + timedelta(days=DEMO_DAY_INDEX)
    training_start, day_end = day_start - timedelta(days=TRAINING_DAYS), day_start + timedelta(days=1)
    # Simulate one extra day, because the evening's arrivals are generated from the next day's departures.
    day_count = DEMO_DAY_INDEX + 2
    simulation = run_simulation(
        airport, start=START_TIME, days=day_count, seed=SEED, departures_per_day=DEPARTURES_PER_DAY
    )
    timestamped_flights = [
        (flight.sobt or flight.aldt or day_end, replace(flight, flight_id=None)) for flight in simulation.flights
    ]
    if not args.no_pack:
        # The training libraries take seconds to import.
        from holdshort_training.pipeline import fit_pack

        history = [flight for time, flight in timestamped_flights if training_start <= time < day_start]
        training_observations = [item for item in simulation.observations if training_start <= item[0] < day_start]
        training_result = fit_pack(history, training_observations, airport, simulated=True, progress=print_progress)
        write_pack(args.output / "demo.holdshort", training_result.manifest, training_result.members)
        print_message("\n".join(training_result.summary))
    day_flights = sorted(
        (item for item in timestamped_flights if day_start <= item[0] < day_end), key=lambda item: item[0]
    )
    write_movements([flight for _, flight in day_flights], args.output / "movements.csv")
    write_table(
        args.output / "weather.csv",
        ["time", *(field.name for field in fields(Weather))],
        [(time, *astuple(weather)) for time, weather in simulation.observations if day_start <= time < day_end],
    )
    print_message(f"Wrote the simulated demo to {args.output}.")

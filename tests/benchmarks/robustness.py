"""Engine robustness: the state machine at length, a real day with delivery faults, and batch scaling."""

import argparse
import time
from contextlib import suppress
from datetime import timedelta
from random import Random
from statistics import mean

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test
from support.tower_factory import make_departure, make_time, make_tower
from support.tower_machine import TowerMachine

import holdshort
from benchmarks.datasets import CHANGI
from benchmarks.timing import print_table
from holdshort import Flight, InputError, Tower, controls
from holdshort.history import History

CLOCK_ERRORS = [timedelta(minutes=minutes) for minutes in (40, -40, 60, -60, 540, -540, 525_600, -525_600)]


def run_state_machine(step_count, first_seed):
    # Shrinking takes minutes. The seed reproduces a failure.
    run_settings = settings(
        max_examples=50, deadline=None, database=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    run_seed = first_seed
    while TowerMachine.step_count < step_count:
        run_state_machine_as_test(seed(run_seed)(TowerMachine), settings=run_settings)
        run_seed += 1
        cpu_s = time.process_time()
        print(
            f"{TowerMachine.step_count:,} steps with no failure, {cpu_s:.0f} s of CPU; next seed {run_seed}", flush=True
        )


def load_day_events(dataset):
    """Return (time, event) for the first scored day. Flights have no ids, so the tower must match them."""
    flights = [
        flight
        for flight in holdshort.read_movements(dataset.movements).flights
        if (time := flight.aobt or flight.aldt) and time.date() == dataset.score_from
    ]
    return [(time, event) for time, _, event in History(flights, ()).iter_events()]


def add_delivery_faults(events, random, is_clock_wrong):
    """Return (delivery time, now, timestamp, event) with delays, repeats, a backlog and wrong timestamps."""
    deliveries = []
    for time_sent, event in events:
        timestamp = time_sent + (random.choice(CLOCK_ERRORS) if random.random() < 0.01 else timedelta())
        delays_s = [random.uniform(0, 60) if random.random() < 0.1 else 0]
        delays_s += [random.uniform(60, 900)] if random.random() < 0.1 else []
        deliveries += [(time_sent + timedelta(seconds=delay_s), timestamp, event) for delay_s in delays_s]
    reconnection_time = events[len(events) * 2 // 3][0]
    deliveries.sort(key=lambda delivery: delivery[0])
    deliveries += [
        (reconnection_time, timestamp, event)
        for delivery_time, timestamp, event in deliveries
        if timedelta() < reconnection_time - delivery_time <= timedelta(hours=8)
    ]
    return [
        (delivery_time, timestamp if is_clock_wrong else delivery_time, timestamp, event)
        for delivery_time, timestamp, event in sorted(deliveries, key=lambda delivery: delivery[0])
    ]


def replay_deliveries(model, deliveries):
    """Return the movements, the mean error of the forecasts at off-block, and the count of refused events."""
    tower, takeoffs, refused_count = Tower(model), {}, 0
    for delivery_time, now, timestamp, event in deliveries:
        try:
            key = tower.update(event, now, timestamp=timestamp)
        except InputError:
            refused_count += 1
            continue
        if isinstance(event, Flight) and event.aobt and not event.atot:
            with suppress(holdshort.UnknownFlightError):
                takeoffs.setdefault((event.callsign, event.aobt), tower.forecast(key, delivery_time).takeoff)
    movements = tower.movements()
    errors_s = [
        abs((takeoffs[flight.callsign, flight.aobt] - flight.atot).total_seconds())
        for flight in movements
        if flight.atot and (flight.callsign, flight.aobt) in takeoffs
    ]
    return movements, mean(errors_s), refused_count


def iter_faulty_day_rows():
    model, events = holdshort.load(CHANGI.get_pack_path()), load_day_events(CHANGI)
    clean_flights, clean_error_s, _ = replay_deliveries(model, [(time, time, time, event) for time, event in events])
    yield "Clean", len(events), 0, len(clean_flights), 0, clean_error_s, 0.0
    for name, is_clock_wrong in (("Wrong `timestamp`", False), ("Wrong `now`", True)):
        for fault_seed in range(3):
            deliveries = add_delivery_faults(events, Random(fault_seed), is_clock_wrong)
            flights, error_s, refused_count = replay_deliveries(model, deliveries)
            counts = len(deliveries), refused_count, len(flights), len(set(clean_flights) - set(flights))
            yield f"{name}, seed {fault_seed}", *counts, error_s, 100 * (error_s / clean_error_s - 1)


def measure_cpu_s(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def iter_scaling_rows():
    def measure_controls_s(count):
        events = [controls.ExpectedArrival(f"IN{n}", "07", make_time(n)) for n in range(count)]
        return measure_cpu_s(make_tower().update_all, events, make_time(0))

    def measure_import_s(count):
        flights = [make_departure(f"ABC{n % 1500}", sobt=make_time(n)) for n in range(count)]
        return measure_cpu_s(make_tower().import_flights, flights, make_time(0))

    for name, measure_s, count in (("Controls", measure_controls_s, 500), ("Imported flights", measure_import_s, 4500)):
        small_s, large_s = (min(measure_s(size) for _ in range(3)) for size in (count, 10 * count))
        yield name, count, 1000 * small_s, 1000 * large_s, large_s / small_s


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["machine", "day", "scaling"])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    parts = args.parts or ["day", "scaling", "machine"]
    if "day" in parts:
        columns = "Delivery", "Events", "Refused", "Flights", "Differing", "MAE, s", "Change, %"
        print_table("A real day at Changi, with delivery faults", columns, iter_faulty_day_rows())
    if "scaling" in parts:
        print_table("One batch", ("Items", "Count", "ms", "ms at 10 times", "Ratio"), iter_scaling_rows())
    if "machine" in parts:
        run_state_machine(args.steps, args.seed)


if __name__ == "__main__":
    main(None)

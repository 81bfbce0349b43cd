"""State machines that check separation and forecast bounds against the independent oracle."""

import cmath
import math
from collections import Counter
from datetime import timedelta
from itertools import combinations
from random import Random

from benchmarks.datasets import DATA_DIRECTORY, DATASETS
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import holdshort
from holdshort import Alert, Flight, controls
from holdshort.storage import write_airport
from support.planner_harness import build_runway_airport, build_runway_features
from support.separation_oracle import TYPES, OracleMovement, SeparationOracle
from support.tower_factory import make_time
from support.tower_machine import TowerMachine

check_counts = Counter()


def assert_minima_are_kept(board, airport):
    """Invariant 6: no two planned operations break a minimum, unless a pin forces it and they carry the alert."""
    oracle = SeparationOracle(airport, board.plan.wake_scheme == "RECAT-EU", board.controls.settings.route_s)
    operations = []
    for row in board.rows:
        flight, planned = row.flight, row.planned
        if planned and planned.ttot:
            movement = OracleMovement(planned.runway, flight.type, planned.sid, planned.occupancy_s, bool(flight.entry))
            operations.append((planned.ttot, movement, planned))
        elif flight.atot and flight.runway:
            operations.append((flight.atot, OracleMovement(flight.runway, flight.type, flight.sid), None))
    types = {control.callsign: control.type for control in board.controls.filter_by_type(controls.ExpectedArrival)}
    for block in board.plan.blocks:
        if block.eldt and block.runway and block.callsign in types:
            operations.append((block.eldt, OracleMovement(block.runway, types[block.callsign], landing=True), None))
    operations.sort(key=lambda operation: operation[0])
    for (start, leader, first), (end, follower, second) in combinations(operations, 2):
        planned_rows = [row for row in (first, second) if row is not None]
        if not planned_rows or None in (leader.runway, follower.runway):
            continue
        minimum_s = oracle.compute_minimum_s(leader, follower)
        check_counts["dependent pairs"] += minimum_s > 0
        is_reversible = start == end and not oracle.compute_minimum_s(follower, leader)
        if (end - start).total_seconds() < minimum_s and not is_reversible:
            assert all("ttot" in row.pinned and Alert.PIN_CONFLICT in row.attention for row in planned_rows), (
                f"{leader} at {start}, {follower} at {end}: {minimum_s} s required"
            )


def assert_forecasts_are_bounded(board):
    """Invariant 7: no forecast interval starts inside a stop, or before a slot opens."""
    for row in board.rows:
        if row.forecast is None or row.forecast.takeoff is None:
            continue
        flight, start = row.flight, row.forecast.takeoff_low
        check_counts["forecasts"] += 1
        if row.planned and row.flight.runway:
            assert row.forecast.runway == row.planned.runway
        assert start <= row.forecast.takeoff <= row.forecast.takeoff_high
        for slot_time in filter(None, (flight.ctot, flight.edct)):
            assert start >= slot_time - timedelta(minutes=5)
        for stop in board.controls.filter_by_type(controls.DepartureStop):
            if stop.runway in (None, row.forecast.runway):
                assert start < stop.start or (stop.until is not None and start >= stop.until)


class RunwayMachine(TowerMachine):
    @invariant()
    def check_runway_invariants(self):
        board = self.get_board()
        assert_minima_are_kept(board, self.tower.model.airport)
        assert_forecasts_are_bounded(board)


def build_machine_type(airport, directory):
    """Return a machine that sends dense traffic and runway controls to a tower at `airport`."""
    write_airport(airport, directory / "airport.geojson")
    model = holdshort.load(directory / "airport.geojson")
    runways, stands, sids = list(model.airport.runways), list(model.airport.stands)[:3], list(model.airport.sids)

    class TrafficMachine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.tower, self.now, self.callsigns = holdshort.Tower(model), make_time(0), []

        def make_future_time(self, random, max_min=25):
            return self.now + timedelta(seconds=random.randrange(60, 60 * max_min))

        @initialize(seed=st.integers(0, 1000))
        def add_initial_departures(self, seed):
            self.add_departures(seed, 10)

        @rule(seed=st.integers(0, 1000), count=st.integers(1, 4))
        def add_departures(self, seed, count):
            random = Random(seed)
            for _ in range(count):
                self.callsigns.append(callsign := f"ABC{len(self.callsigns)}")
                times = {random.choice(["tobt", "sobt"]): self.make_future_time(random, 15)}
                if random.random() < 0.25:
                    times[random.choice(["ctot", "edct"])] = self.make_future_time(random, 45)
                flight = Flight(
                    callsign,
                    type=random.choice(list(TYPES)),
                    stand=random.choice(stands or [None]),
                    runway=random.choice([*runways * 4, "70"]),
                    sid=random.choice([*sids, None]),
                    entry="UNLISTED" if random.random() < 0.1 else None,
                    **times,
                )
                self.tower.update(flight, self.now)

        @rule(seed=st.integers(0, 1000))
        def advance_flights(self, seed):
            random = Random(seed)
            self.now = self.make_future_time(random, 5)
            for row in self.tower.board(self.now).rows:
                field = next((name for name in ("aobt", "runway_entry", "atot") if not getattr(row.flight, name)), None)
                if field and random.random() < 0.25:
                    self.tower.update(Flight(flight_id=row.key, **{field: self.now}), self.now)

        @rule(seed=st.integers(0, 1000))
        def send_control(self, seed):
            random = Random(seed)
            time, runway = self.make_future_time(random), random.choice(runways)
            callsign, other = random.sample(self.callsigns, 2)
            candidates = [
                controls.Pin(callsign, ttot=time),
                controls.PinOrder(callsign, behind=other),
                controls.Ready(callsign),
                controls.DepartureStop(start=time, until=time + timedelta(minutes=9), runway=runway),
                controls.DepartureStop(until=random.choice([time, None])),
                controls.DepartureStop(lift=True),
                controls.ConfigurationChange(at=time, departure_runways=[runway], arrival_runways=[runways[0]]),
                controls.WakeScheme(random.choice(["icao", "recat-eu"])),
                controls.DepartureRate(20, until=time),
                *[controls.ExpectedArrival(f"IN{seed}", runway, time, random.choice(list(TYPES)))] * 4,
            ]
            self.now += timedelta(seconds=1)
            self.tower.update(random.choice(candidates), self.now)

        @invariant()
        def check_runway_invariants(self):
            board = self.tower.board(self.now)
            check_counts["boards"] += 1
            assert_minima_are_kept(board, model.airport)
            assert_forecasts_are_bounded(board)

    return TrafficMachine


def build_random_airport(seed):
    """Return an airport with two to four runways, of which some are parallel, staggered or displaced."""
    random, features = Random(seed), []
    for index in range(random.randint(2, 4)):
        start = complex(random.uniform(-1500, 1500), 350 * index + random.uniform(0, 200))
        angle = 0 if index == 0 or random.random() < 0.4 else random.uniform(0.4, math.tau - 0.4)
        end = start + cmath.rect(random.uniform(1800, 3800), angle)
        displacement = {"displaced_threshold_m": 400} if random.random() < 0.3 else {}
        ends = (start.real, start.imag), (end.real, end.imag)
        features += build_runway_features(f"{index + 1:02}", f"{index + 19}", *ends, **displacement)
    return build_runway_airport(*features)


def iter_real_layout_paths():
    """Yield the files of each real layout, if the data directory exists."""
    directory = DATA_DIRECTORY / "layouts"
    if not directory.is_dir():
        return
    yield from (dataset.layouts for dataset in DATASETS if dataset.layouts)
    for format_name in ("overpass", "aptdat", "geojson"):
        yield from ([path] for path in sorted((directory / format_name).iterdir()))
    yield sorted((directory / "aixm").iterdir())
    for path in sorted((directory / "groundnet").glob("*.groundnet.xml")):
        yield [path, *path.parent.glob(f"{path.name.split('.')[0]}.threshold.xml")]

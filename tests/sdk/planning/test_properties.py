"""Property tests of random traffic and controls against an independent implementation of the minima."""

import json
import random
from itertools import combinations, pairwise, permutations

import msgspec
import pytest
from support.planner_harness import SIDS, PlannerHarness, to_datetime, to_offset_s
from support.separation_oracle import TYPES, OracleMovement, SeparationOracle

from holdshort.flights import controls
from holdshort.flights.active_controls import ActiveControls
from holdshort.planning.estimates import TaxiEstimate
from holdshort.planning.results import Alert, PreviousPlan

RUNWAYS = ["09R", "09R", "09R", "09C", "27L", "09L", "36"]


def compute_minimum_s(harness, leader, leader_runway, follower, follower_runway):
    def build_movement(key, runway):
        flight, taxi = harness.flights[key], harness.taxi[key]
        return OracleMovement(runway, flight.type, flight.sid, taxi.occupancy_s, taxi.intersection)

    oracle = SeparationOracle(harness.airport, harness.controls.wake.name == "RECAT-EU")
    return oracle.compute_minimum_s(build_movement(leader, leader_runway), build_movement(follower, follower_runway))


def add_flight(harness, rng, callsign, **fields):
    taxi = TaxiEstimate(rng.uniform(240, 1100), rng.uniform(35, 140), rng.uniform(60, 400), rng.random() < 0.2)
    sid = rng.choice([*SIDS, "UNLISTED", None])
    harness.add_flight(callsign, taxi, type=rng.choice(list(TYPES)), sid=sid, **fields)


def generate_control(harness, rng):
    flight_key, other = rng.sample(sorted(harness.flights), 2)
    near_time, far_time = (
        to_datetime(harness.now + rng.uniform(-100, 900)),
        to_datetime(harness.now + rng.uniform(901, 2400)),
    )
    if rng.random() < 0.25 and (active := list(harness.controls)):
        return ActiveControls().build_undo_controls(rng.choice(active), to_datetime(harness.now).timestamp())[0]
    return rng.choice(
        [
            controls.Pin(flight_key, tsat=near_time.replace(microsecond=0)),
            controls.Pin(flight_key, ttot=far_time.replace(microsecond=0)),
            controls.PinOrder(flight_key, ahead_of=other),
            controls.PinOrder(flight_key, behind=other),
            controls.NotReady(flight_key),
            controls.NotReady(flight_key, far_time),
            controls.Ready(flight_key),
            controls.RunwayChange(*rng.sample(["09R", "27L", "09L"], 2), far_time),
            controls.DepartureStop(
                start=near_time, until=rng.choice([far_time, far_time, None]), runway=rng.choice([None, "09R"])
            ),
            controls.DepartureRate(rng.choice([12, 20]), start=near_time, until=far_time),
            controls.WakeScheme(rng.choice(["icao", "recat-eu"])),
            controls.ExpectedArrival(f"IN{rng.randrange(9)}", rng.choice(RUNWAYS), far_time),
        ]
    )


def advance_flights(harness, rng, plan):
    for key, departure in plan.items():
        flight, random_draw = harness.flights[key], rng.random()
        if flight.aobt is None and random_draw < 0.15:
            harness.update_flight(key, aobt=harness.now - rng.uniform(0, 60), runway=departure.runway)
        elif flight.aobt is None and random_draw < 0.2:
            harness.update_flight(key, **{rng.choice(["tobt", "ctot"]): harness.now + rng.uniform(-300, 1500)})
        elif flight.aobt and not flight.runway_entry and random_draw < 0.25:
            harness.update_flight(key, runway_entry=harness.now - rng.uniform(0, 30))
        elif flight.runway_entry and random_draw < 0.7:
            harness.update_flight(key, atot=harness.now - rng.uniform(0, 20))


def assert_plan_invariants(harness, plan):
    pins = {pin.flight: pin for pin in harness.controls.filter_by_type(controls.Pin)}
    times = [(to_offset_s(f.atot), key, f.runway) for key, f in harness.flights.items() if f.atot and f.runway]
    for key, departure in plan.items():
        flight, pin = harness.flights[key], pins.get(key, controls.Pin(key, lift=True))
        assert departure.reason
        assert pin.tsat in (None, departure.tsat) and pin.ttot in (None, departure.ttot)
        assert all(time is None or not time.microsecond for time in (departure.tsat, departure.ttot))
        conflict = Alert.PIN_CONFLICT in departure.attention
        if departure.tsat and departure.tobt and not (pin.tsat and (conflict or flight.aobt)):
            assert departure.tsat >= departure.tobt
        if departure.ttot is None:
            assert {Alert.NOT_READY, Alert.STOPPED, Alert.NO_TOBT} & set(departure.attention)
            continue
        ttot = to_offset_s(departure.ttot)
        times.append((ttot, key, departure.runway))
        if flight.ctot:
            assert (ttot > to_offset_s(flight.ctot) + 601) <= (Alert.CTOT_MISSED in departure.attention)
        if pin.ttot and conflict:
            continue
        assert ttot >= harness.now
        if flight.ctot and not pin.ttot:
            assert ttot >= to_offset_s(flight.ctot) - 300
        if flight.aobt is None:
            assert ttot >= max(to_offset_s(departure.tsat), harness.now) + harness.taxi[key].unimpeded_s
        for stop in harness.controls.filter_by_type(controls.DepartureStop):
            if stop.runway in (None, departure.runway):
                assert not stop.start <= departure.ttot < (stop.until or to_datetime(10**6)).replace(microsecond=0)
        for arrival in harness.controls.filter_by_type(controls.ExpectedArrival):
            if arrival.runway == departure.runway:
                assert abs(to_offset_s(arrival.eldt) - ttot) >= 60

    for (first, leader, leader_runway), (second, follower, runway) in combinations(sorted(times), 2):
        if second - first < compute_minimum_s(harness, leader, leader_runway, follower, runway) and follower in plan:
            for key in {leader, follower} & plan.keys():
                assert key in pins and pins[key].ttot, (leader, follower)
                assert Alert.PIN_CONFLICT in plan[key].attention

    for rate in harness.controls.filter_by_type(controls.DepartureRate):
        for (first, leader, _), (second, follower, _) in pairwise(sorted(times)):
            if follower in plan and rate.start <= to_datetime(second - 1) and to_datetime(second) < rate.until:
                is_flagged = any(Alert.PIN_CONFLICT in plan[key].attention for key in {leader, follower} & plan.keys())
                assert second - first >= 3600 / rate.per_hour or is_flagged

    for order in harness.controls.filter_by_type(controls.PinOrder):
        pinned_flight, anchor = plan.get(order.flight), plan.get(order.ahead_of or order.behind)
        if pinned_flight and anchor and pinned_flight.ttot and anchor.ttot:
            is_order_satisfied = (
                pinned_flight.ttot < anchor.ttot if order.ahead_of else pinned_flight.ttot > anchor.ttot
            )
            assert is_order_satisfied or Alert.PIN_CONFLICT in pinned_flight.attention


def iter_random_plans(seed):
    rng, harness = random.Random(seed), PlannerHarness()
    for index in range(rng.randint(2, 30)):
        due = rng.uniform(-900, 2400)
        targets = {rng.choice(["tobt", "tobt", "sobt"]): due} if rng.random() < 0.95 else {}
        ctot = due + rng.uniform(0, 2000) if rng.random() < 0.25 else None
        add_flight(harness, rng, f"F{index}", runway=rng.choice([*RUNWAYS, None]), ctot=ctot, **targets)
    for _ in range(10):
        for _ in range(rng.choice([0, 0, 1, 3])):
            harness.apply_control(generate_control(harness, rng))
        plan = harness.compute_plan()
        yield harness, plan
        harness.now += rng.uniform(21, 300)
        advance_flights(harness, rng, plan)


@pytest.mark.parametrize("seed", range(60))
def test_plan_satisfies_minima_tobts_and_pins(seed):
    for harness, plan in iter_random_plans(seed):
        assert_plan_invariants(harness, plan)


@pytest.mark.parametrize("seed", range(40))
def test_plan_is_unchanged_after_snapshot_restore(seed):
    for harness, plan in iter_random_plans(seed):
        harness.previous_plan = msgspec.json.decode(msgspec.json.encode(harness.previous_plan), type=PreviousPlan)
        harness.controls = ActiveControls.from_snapshot(json.loads(json.dumps(harness.controls.to_snapshot())))
        restored_plan = harness.compute_plan()
        assert [(d.key, d.tsat, d.ttot) for d in restored_plan.values()] == [
            (d.key, d.tsat, d.ttot) for d in plan.values()
        ]


def compute_max_feasible_slots(harness, fixed):
    """Search all permutations of all subsets, assigning each flight its earliest feasible second."""

    def is_feasible(order):
        assignments = []
        for key in order:
            flight = harness.flights[key]
            ctot = to_offset_s(flight.ctot)
            time = max(to_offset_s(flight.aobt or flight.tobt) + -(-harness.taxi[key].unimpeded_s // 1), ctot - 300)
            time = max([time] + [other_time + compute_gap_s(other, key) for other_time, other in assignments])
            while conflict_ends := [
                other_time + max(1, compute_gap_s(other, key))
                for other_time, other in fixed
                if other_time - compute_gap_s(key, other) < time <= other_time
                or other_time <= time < other_time + compute_gap_s(other, key)
            ]:
                time = max(conflict_ends)
            if time > ctot + 600:
                return False
            assignments.append((time, key))
        return True

    def compute_gap_s(leader, follower):
        runways = harness.flights[leader].runway, harness.flights[follower].runway
        return -(-compute_minimum_s(harness, leader, runways[0], follower, runways[1]) // 1)

    slots = [key for key, flight in harness.flights.items() if flight.ctot]
    return next(n for n in range(len(slots), -1, -1) if any(map(is_feasible, permutations(slots, n))))


@pytest.mark.parametrize("seed", range(80))
def test_met_ctot_count_matches_brute_force(seed):
    rng, harness = random.Random(seed), PlannerHarness()
    for index in range(rng.randint(2, 6)):
        runway, start = rng.choice(["09R", "09R", "09R", "09C", "27L"]), rng.choice(["tobt", "tobt", "aobt"])
        time = rng.randrange(600) if start == "tobt" else -rng.randrange(60)
        add_flight(harness, rng, f"S{index}", runway=runway, ctot=rng.randrange(500, 800), **{start: time})
    for index in range(rng.randint(0, 4)):
        add_flight(harness, rng, f"F{index}", tobt=rng.randrange(300))
    fixed = []
    if rng.random() < 0.4:
        add_flight(harness, rng, "PINNED", tobt=0)
        fixed.append((rng.randrange(1100, 1300), "PINNED"))
        harness.apply_control(controls.Pin("PINNED", ttot=to_datetime(fixed[0][0])))

    plan = harness.compute_plan()

    assert_plan_invariants(harness, plan)
    compliant = [d for d in plan.values() if d.ctot and -300 <= (d.ttot - d.ctot).total_seconds() <= 600]
    assert len(compliant) == compute_max_feasible_slots(harness, fixed)

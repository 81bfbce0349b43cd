"""Priority, stability and optimisation of the sequence, through a `Tower` at the demo airport."""

from copy import replace
from datetime import timedelta

import pytest
from support.planner_harness import START, TAXI, PlannerHarness, to_offset_s
from support.tower_factory import make_departure, make_time, make_tower

from holdshort import Alert, Flight, controls


def get_order(tower, now):
    return [departure.callsign for departure in tower.plan(now).departures]


def get_departure(tower, callsign, now):
    return next(departure for departure in tower.plan(now).departures if departure.callsign == callsign)


@pytest.mark.parametrize("stop_min", [20, 60, 110, 200])
@pytest.mark.parametrize("plans_during_stop", [True, False])
def test_order_survives_an_open_ended_stop(stop_min, plans_during_stop):
    tower = make_tower(
        make_departure("ZZZ1", aobt=make_time(-10), runway_entry=make_time(0)),
        make_departure("YYY2", aobt=make_time(-6)),
        make_departure("AAA3", aobt=make_time(-2)),
    )
    order = get_order(tower, make_time(0))
    tower.update(controls.DepartureStop(), make_time(0))
    for minute in range(0, stop_min, 10) if plans_during_stop else ():
        assert get_order(tower, make_time(minute)) == order
    tower.update(controls.DepartureStop(lift=True), make_time(stop_min))
    for minute in (stop_min, stop_min + 1):
        rows = tower.board(make_time(minute)).rows
        assert [(row.flight.callsign, row.planned.attention) for row in rows] == [(name, ()) for name in order]
        assert all(row.forecast.takeoff == row.planned.ttot for row in rows)


def test_lifting_a_stop_keeps_a_later_one():
    tower = make_tower()
    tower.update_all([controls.DepartureStop(), controls.DepartureStop(start=make_time(60))], make_time(0))
    tower.update(controls.DepartureStop(lift=True), make_time(5))
    assert [stop.start for stop in tower.controls] == [make_time(60)]


def test_stop_does_not_revive_a_flight_that_was_left_out():
    tower = make_tower(make_departure("OLD1", aobt=make_time(-240)), make_departure("ABC1", aobt=make_time(0)))
    tower.update(controls.DepartureStop(until=make_time(30)), make_time(0))
    assert get_order(tower, make_time(1)) == ["ABC1"]


@pytest.mark.parametrize("start_interval_min", [0, 0.5, 1, 1.5])
def test_long_queue_keeps_its_order_and_is_never_overdue(start_interval_min):
    tower = make_tower(
        *(make_departure(f"ABC{n:02}", aobt=make_time((n - 21) * start_interval_min)) for n in range(22))
    )
    now = make_time(0)
    order = get_order(tower, now)
    while order:
        departures = tower.plan(now).departures
        assert [(departure.callsign, departure.attention) for departure in departures] == [(name, ()) for name in order]
        now = departures[0].ttot
        tower.update(Flight(order.pop(0), atot=now), now)


def test_waiting_for_a_gap_between_landings_is_not_overdue():
    tower = make_tower(make_departure("ABC1", aobt=make_time(-5)))
    tower.update_all([controls.ExpectedArrival(f"IN{n}", "07", make_time(1.5 * n)) for n in range(40)], make_time(0))
    assert {tower.plan(make_time(minute)).departures[0].attention for minute in range(0, 64, 4)} == {()}


def test_ready_crew_starts_ahead_of_scheduled_flights():
    scheduled = [make_departure(f"QAA{n}", sobt=make_time(0)) for n in range(12)]
    tower = make_tower(*scheduled, make_departure("QRD1", sobt=make_time(1)))
    assert get_departure(tower, "QRD1", make_time(0)).tsat > make_time(20)
    tower.update(controls.Ready("QRD1"), make_time(1))
    assert [get_departure(tower, "QRD1", make_time(minute)).tsat for minute in (1, 2)] == [make_time(1)] * 2
    for minute in range(3, 30):
        assert get_departure(tower, "QRD1", make_time(minute)).tsat <= make_time(minute + 2)


def test_confirmed_tobt_outranks_a_schedule():
    scheduled = [make_departure(f"QAA{n}", sobt=make_time(15)) for n in range(4)]
    tower = make_tower(*scheduled, make_departure("QZZ9", sobt=make_time(15), tobt=make_time(15)))
    assert get_order(tower, make_time(0))[0] == "QZZ9"
    tower.update(Flight("QAA3", tobt=make_time(15)), make_time(1))
    assert set(get_order(tower, make_time(1))[:2]) == {"QZZ9", "QAA3"}


@pytest.mark.parametrize("change", [Flight("QAA20", tobt=make_time(27)), controls.NotReady("QAA20", make_time(27))])
def test_flight_keeps_its_position_if_it_can_still_make_its_time(change):
    tower = make_tower(*(make_departure(f"QAA{n}", tobt=make_time(n)) for n in range(10, 30)))
    order, tsat = get_order(tower, make_time(0)), get_departure(tower, "QAA20", make_time(0)).tsat
    tower.update(change, make_time(1))
    assert tsat == make_time(28)
    assert (get_order(tower, make_time(1)), get_departure(tower, "QAA20", make_time(1)).tsat) == (order, tsat)


def test_nothing_departs_from_the_new_runway_before_the_change():
    tower = make_tower(
        make_departure("OLD1", tobt=make_time(7)), make_departure("NEW1", tobt=make_time(3), runway="25")
    )
    tower.update(controls.RunwayChange("07", "25", make_time(25)), make_time(0))
    departure = get_departure(tower, "NEW1", make_time(0))
    assert (departure.ttot, departure.reason) == (make_time(25), "waits for the runway change at 08:25")
    tower.update(Flight("NEW1", aobt=make_time(3)), make_time(3))
    assert tower.forecast("NEW1", make_time(3)).takeoff == make_time(25)


def test_diverging_sids_alternate():
    sids = ["NOVIK1A"] * 3 + ["SULDO1A"] * 3
    tower = make_tower(*(make_departure(f"QSD{n}", sid=sid, tobt=make_time(20)) for n, sid in enumerate(sids)))
    departures = tower.plan(make_time(0)).departures
    assert [departure.callsign for departure in departures] == [f"QSD{n}" for n in (0, 3, 1, 4, 2, 5)]
    assert departures[-1].ttot - departures[0].ttot < timedelta(seconds=430)


def test_super_moves_back_no_further_than_the_position_limit():
    harness = PlannerHarness()
    harness.add_flight("SUPER", tobt=3000, type="A388")
    for index in range(10):
        harness.add_flight(f"F{index}", tobt=3001 + index)
        position = list(harness.compute_plan()).index("SUPER")
    assert position == 3


def test_near_tsats_are_not_reordered():
    harness = PlannerHarness()
    harness.add_flight("SUPER", tobt=300, type="A388")
    harness.compute_plan()
    for index in range(4):
        harness.add_flight(f"F{index}", tobt=301)
    assert next(iter(harness.compute_plan())) == "SUPER"


def test_flight_that_returned_to_its_stand_needs_a_new_tobt():
    harness = PlannerHarness()
    harness.add_flight("A", sobt=0, returned_to_stand=make_time(0), remarks="CTOT '11:3O' is not a time")
    departure = harness.compute_plan()["A"]
    assert (departure.tsat, departure.attention) == (None, (Alert.NO_TOBT,))
    assert departure.reason.endswith("CTOT '11:3O' is not a time")


def test_taxiing_flight_passes_one_that_a_departure_interval_holds():
    sids = {"HELD1": "NOVIK1A", "HELD2": "NOVIK1A", "FREE3": "SULDO1A"}
    tower = make_tower(
        *(make_departure(name, sid=sid, aobt=make_time(int(name[-1]) - 3)) for name, sid in sids.items())
    )
    tower.update(controls.DepartureInterval(["NOVIK1A"], 900), make_time(0))
    assert get_order(tower, make_time(0)) == ["HELD1", "FREE3", "HELD2"]


def test_queue_in_a_taxiing_forecast_delays_ttots_and_no_tsat():
    harness = PlannerHarness()
    forecast = tuple(START.timestamp() + offset_s for offset_s in (700, 800, 1000))
    harness.add_flight("TAXIING", replace(TAXI, takeoff_forecast=forecast), aobt=0)
    harness.add_flight("WAITING", tobt=60)
    departures = harness.compute_plan().values()
    assert [(to_offset_s(row.tsat), to_offset_s(row.ttot)) for row in departures] == [(None, 700), (60, 820)]

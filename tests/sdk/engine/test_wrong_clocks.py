"""Events whose `now` is wrong, and events that share one clock reading."""

from datetime import timedelta

import pytest
from support.tower_factory import make_departure, make_time, make_tower
from support.track_builder import TrackBuilder, iter_positions

from holdshort import Flight, InputError, Stage, Weather, controls
from holdshort.engine import read_journal_history


def send_track(tower, start_minute):
    reports = list(iter_positions(TrackBuilder("ABC1").add_departure().build_table()))
    for position, time in reports:
        tower.update(position, make_time(start_minute) + (time - reports[0][1]))


@pytest.mark.parametrize("minutes", [40, 180])
@pytest.mark.parametrize("field", ["runway_entry", "atot"])
def test_future_milestone_does_not_change_current_board(field, minutes):
    tower = make_tower(make_departure("ABC1", aobt=make_time(0)), make_departure("ABC2", tobt=make_time(5)))
    expected_rows = tower.board(make_time(1), issue=False).rows
    tower.update(Flight("ABC1", **{field: make_time(minutes)}), make_time(minutes))
    assert tower.board(make_time(1)).rows == expected_rows
    assert getattr(tower.movements()[0], field) == make_time(minutes)


@pytest.mark.parametrize("minutes", [40, 540, -540])
def test_track_from_wrong_clock_does_not_move_scheduled_flight(minutes):
    tower = make_tower(make_departure("ABC1", tobt=make_time(10)))
    key = tower.board(make_time(0)).rows[0].key
    send_track(tower, minutes)
    (row,) = tower.board(make_time(1)).rows
    assert (row.key, row.stage, row.flight.aobt, row.planned.tsat) == (key, Stage.SCHEDULED, None, make_time(10))
    for field, minute, expected_stage in (("aobt", 11, Stage.TAXIING), ("atot", 20, Stage.AIRBORNE)):
        assert tower.update(Flight("ABC1", **{field: make_time(minute)}), make_time(minute)) == key
        assert [row.stage for row in tower.board(make_time(minute)).rows] == [expected_stage]
    flight = tower.find_flights("ABC1")[key]
    assert (flight.aobt, flight.runway_entry, flight.atot) == (make_time(11), None, make_time(20))


@pytest.mark.parametrize("error", [timedelta(minutes=40), timedelta(days=365)])
def test_clock_that_went_back_does_not_refuse_actual_time(error):
    tower = make_tower(make_departure("ABC1", aobt=make_time(0)))
    with pytest.raises(InputError, match="in the future"):
        tower.update(Flight("ABC1", atot=make_time(120)), make_time(9) - error)
    tower.update(Flight("ABC1", atot=make_time(9)), make_time(9) - error)
    assert tower.movements() == [make_departure("ABC1", aobt=make_time(0), atot=make_time(9))]


def test_stop_that_was_lifted_with_clock_ahead_ends_at_once():
    tower = make_tower(make_departure("ABC1", tobt=make_time(10)), controls.DepartureStop())
    tower.update(controls.DepartureStop(lift=True), make_time(540))
    assert tower.plan(make_time(1)).departures[0].tsat == make_time(10)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("minutes", [40, 525_600])
def test_flight_that_was_cancelled_with_clock_ahead_can_be_refiled(minutes, typed):
    tower = make_tower(make_departure("ABC1", tobt=make_time(20)))
    tower.update(Flight("ABC1", cancelled=True), make_time(minutes))
    tower.update(make_departure("ABC1", tobt=make_time(50)), make_time(2), typed=typed)
    for minute in (3, 45):
        assert [row.planned.tsat for row in tower.board(make_time(minute)).rows] == [make_time(50)]


def test_late_flight_plan_does_not_reinstate_flight():
    tower = make_tower(make_departure("ABC1", tobt=make_time(20)), Flight("ABC1", cancelled=True))
    tower.update(make_departure("ABC1", tobt=make_time(25)), make_time(-30))
    assert [row.stage for row in tower.board(make_time(1)).rows] == [Stage.CANCELLED]


def test_list_with_clock_ahead_does_not_block_withdrawal_of_ctot():
    tower = make_tower()
    tower.import_flights([make_departure("ABC1", sobt=make_time(30), ctot=make_time(50))], make_time(40))
    tower.import_flights([make_departure("ABC1", sobt=make_time(30))], make_time(1))
    assert tower.board(make_time(2)).rows[0].flight.ctot is None


def test_cancelled_flight_is_refiled_at_same_clock_reading():
    events = make_departure("ABC1", sobt=make_time(20)), Flight("ABC1", cancelled=True)
    assert make_tower(*events, events[0]).movements() == [events[0]]
    assert make_tower(*events, *events).movements() == make_tower(*events).movements()


def test_journal_history_has_milestones_detected_since_snapshot(tmp_path):
    with make_tower(journal=tmp_path / "journal") as tower:
        send_track(tower, 0)
        (flight,), _ = read_journal_history(tmp_path / "journal")
        assert flight.atot and [flight] == tower.movements()


def test_plan_with_clock_behind_does_not_restore_superseded_value():
    tower = make_tower(make_departure("ABC1", stand="12", tobt=make_time(10)))
    tower.update(Flight("ABC1", stand="31"), make_time(2), timestamp=make_time(-70))
    tower.update(make_departure("ABC2", tobt=make_time(20)), make_time(-60))
    tower.plan(make_time(-60))
    assert tower.movements()[0].stand == "12"


def test_control_resent_later_with_its_timestamp_is_repeat():
    tower = make_tower(closure := controls.TaxiwayClosure("A1"), controls.TaxiwayClosure("A1", lift=True))
    tower.update(closure, make_time(1), timestamp=make_time(0))
    assert list(tower.controls) == []


@pytest.mark.parametrize("minutes", [540, 525_600])
def test_completed_flights_with_clock_ahead_evict_no_current_flight_or_control(minutes):
    stop = controls.DepartureStop(start=make_time(30), until=make_time(50))
    arrivals = [controls.ExpectedArrival(f"IN{number}", "25", make_time(60 + number)) for number in range(250)]
    tower = make_tower(make_departure("ABC1", aobt=make_time(0)), make_departure("ABC2", tobt=make_time(9)), stop)
    tower.update_all(arrivals, make_time(0))
    for number in range(1500):
        now = make_time(minutes + number)
        tower.update(Flight(f"XYZ{number}", aldt=now - timedelta(minutes=5), aibt=now), now)
    assert [row.flight.callsign for row in tower.board(make_time(1)).rows] == ["ABC1", "ABC2"]
    assert list(tower.controls) == [stop, *arrivals]


def test_unfinished_flight_is_archived_once_later_flights_confirm_its_expiry():
    tower = make_tower(stale_flight := make_departure("ABC1", aobt=make_time(0)))
    for number in range(3600):
        now = make_time(540 + number)
        tower.update(Flight(f"XYZ{number}", aibt=now), now)
    assert not tower.find_flights("ABC1")
    assert tower.movements()[0] == stale_flight


@pytest.mark.parametrize("minutes", [5, 40, 540])
@pytest.mark.parametrize(
    "control",
    [controls.DepartureStop(), controls.DepartureRate(5), controls.Ready("ABC2"), controls.RunwayChange("07", "25")],
    ids=lambda control: control.kind,
)
def test_control_without_start_time_applies_at_once_if_clock_was_ahead(control, minutes, tmp_path):
    flights = make_departure("ABC1", sobt=make_time(3)), make_departure("ABC2", sobt=make_time(4))
    expected_tower = make_tower(*flights)
    unrestricted_plan = expected_tower.plan(make_time(1), issue=False)
    expected_tower.update(control, make_time(1))
    with make_tower(*flights, journal=tmp_path / "journal") as tower:
        tower.update(control, make_time(minutes))
    with make_tower(journal=tmp_path / "journal") as tower:
        assert tower.plan(make_time(1)) == expected_tower.plan(make_time(1)) != unrestricted_plan


def test_stop_with_clock_ahead_is_replaced_and_lifted():
    tower = make_tower(make_departure("ABC1", tobt=make_time(10)))
    tower.update(controls.DepartureStop(), make_time(40))
    tower.update(controls.DepartureStop(until=make_time(90)), make_time(1))
    assert list(tower.controls) == [controls.DepartureStop(start=make_time(1), until=make_time(90))]
    tower.update(controls.DepartureStop(lift=True), make_time(2))
    assert tower.plan(make_time(2)).departures[0].tsat == make_time(10)


def test_weather_with_clock_ahead_does_not_hide_current_report():
    tower = make_tower()
    tower.update(Weather(visibility_m=9000), make_time(8))
    assert not tower.apply_event(fog := Weather(visibility_m=200), make_time(1)).ignored
    assert tower.board(make_time(2)).weather == fog

"""Forecasts under slots, pins, landings and stops, and their parts."""

from copy import replace

import pytest
from benchmarks.datasets import DATA_DIRECTORY
from support.tower_factory import load_demo_model, make_departure, make_time, make_tower

import holdshort
from holdshort import Flight, Weather, controls
from holdshort.history import predict_rows

NOW = make_time(0)


@pytest.fixture(params=["demo", "changi"])
def airport_case(request):
    """A model, and the stands and the runway of its flights."""
    if request.param == "demo":
        return load_demo_model(), ["11", "14"], "07"
    if not (path := DATA_DIRECTORY / "released" / "changi.holdshort").exists():
        pytest.skip(f"{path} does not exist")
    return holdshort.load(path), ["F36", "B3"], "20C"


def get_row(tower, callsign="ABC1"):
    """Return the board's row, after checking that `forecast` agrees with it before and after."""
    forecast = tower.forecast(callsign, NOW)
    row = next(row for row in tower.board(NOW).rows if row.flight.callsign == callsign)
    assert forecast == row.forecast == tower.forecast(callsign, NOW)
    return row


@pytest.mark.parametrize("slot_field", ["ctot", "edct"])
def test_takeoff_is_not_before_the_slot_opens(airport_case, slot_field):
    model, stands, runway = airport_case
    flight = Flight("ABC1", type="A320", stand=stands[0], runway=runway, aobt=NOW, **{slot_field: make_time(45)})
    tower = holdshort.Tower(model)
    tower.update(flight, NOW)
    row = get_row(tower)
    assert (row.forecast.takeoff_low, row.forecast.takeoff, row.planned.ttot) == tuple(map(make_time, (40, 45, 45)))
    assert predict_rows(model, [flight])[0][1].to_row() == row.forecast.to_row()


@pytest.mark.parametrize(
    ("control", "off_block_min"),
    [(controls.Pin("ABC1", tsat=make_time(40)), 40), (controls.NotReady("ABC1", make_time(60)), 60)],
)
def test_forecast_starts_at_the_tsat_in_every_view(control, off_block_min):
    tower = make_tower(make_departure("ABC1", tobt=make_time(5)))
    tower.update(control, NOW)
    assert get_row(tower).forecast.off_block == make_time(off_block_min)


@pytest.mark.parametrize("time_field", ["tobt", "aobt"])
def test_forecast_follows_a_pinned_ttot(time_field):
    tower = make_tower(make_departure("ABC1", **{time_field: NOW}))
    tower.update(controls.Pin("ABC1", ttot=make_time(35)), NOW)
    assert get_row(tower).forecast.takeoff == make_time(35)


def test_forecasts_follow_a_pinned_order():
    tower = make_tower(make_departure("ABC1", aobt=make_time(-5)), make_departure("ABC2", aobt=NOW))
    tower.update(controls.PinOrder("ABC2", ahead_of="ABC1"), NOW)
    assert get_row(tower, "ABC2").forecast.takeoff < get_row(tower, "ABC1").forecast.takeoff


@pytest.mark.parametrize("as_flights", [False, True])
@pytest.mark.parametrize("time_field", ["tobt", "aobt"])
def test_forecast_moves_with_the_ttot_behind_expected_arrivals(time_field, as_flights):
    tower = make_tower(make_departure("ABC1", **{time_field: NOW}))
    for index in range(20):
        fields = {"callsign": f"IN{index}", "runway": "07", "eldt": make_time(4 + 1.5 * index)}
        tower.update((Flight if as_flights else controls.ExpectedArrival)(**fields), NOW)
    row = get_row(tower)
    assert make_time(33) < row.planned.ttot == row.forecast.takeoff


def test_single_landing_leaves_a_taxiing_forecast_unchanged():
    tower = make_tower(make_departure("ABC1", aobt=NOW))
    forecast = tower.forecast("ABC1", NOW)
    tower.update(controls.ExpectedArrival("IN1", "07", forecast.takeoff), NOW)
    assert get_row(tower).forecast == forecast


@pytest.mark.parametrize("time_field", ["tobt", "aobt"])
def test_open_ended_stop_gives_no_takeoff_time(time_field):
    tower = make_tower(make_departure("ABC1", **{time_field: NOW}))
    tower.update(controls.DepartureStop(), NOW)
    forecast = get_row(tower).forecast
    assert (forecast.takeoff, forecast.takeoff_low, *forecast.to_row()[4:8]) == (None,) * 6
    assert "when the departure stop ends" in forecast.unknown


def test_single_flight_has_no_queue_and_its_route_is_a_part(airport_case):
    model, stands, runway = airport_case
    for stand in stands:
        tower = holdshort.Tower(model)
        tower.update(Flight("ABC1", type="A320", stand=stand, runway=runway, aobt=NOW), NOW)
        row = get_row(tower)
        forecast, route_s = row.forecast, model.route(stand, runway, type="A320").estimated_taxi_s
        assert (row.planned.reason, forecast.parts.queue_s) == ("taxiing, runway free", 0)
        assert forecast.parts.taxi_s == forecast.estimated_taxi_s == pytest.approx(route_s)
        assert min(forecast.parts.pushback_s, forecast.parts.runway_s) > 0
        assert sum(forecast.parts) == pytest.approx(forecast.taxi_out_s)


def test_pushback_part_remains_when_the_route_time_exceeds_the_forecast():
    forecast = make_tower(make_departure("ABC1", aobt=NOW)).forecast("ABC1", NOW)
    for taxi_out_s, expected_parts in ((900, (90, 750, 0, 60)), (260, (50, 150, 0, 60))):
        assert replace(forecast, taxi_out_s=taxi_out_s, estimated_taxi_s=840, occupancy_s=60).parts == expected_parts


def test_lined_up_forecast_keeps_the_wake_spacing_behind_the_last_takeoff():
    tower = make_tower(
        make_departure("SUPER", type="A388", aobt=make_time(-15), atot=NOW),
        make_departure("ABC1", aobt=make_time(-10), runway_entry=NOW),
    )
    row = get_row(tower)
    assert row.forecast.takeoff == row.planned.ttot == make_time(3)


@pytest.mark.parametrize("fields", [{}, {"ctot": make_time(12)}])
def test_lined_up_flight_has_one_takeoff_time(fields):
    row = get_row(make_tower(make_departure("ABC1", aobt=make_time(-10), runway_entry=make_time(-1), **fields)))
    assert row.forecast.takeoff == row.planned.ttot > NOW


def test_flights_that_hold_for_one_ctot_go_in_arrival_order_and_their_forecasts_follow():
    tower = make_tower(*(make_departure(f"ABC{n}", aobt=make_time(-n), ctot=make_time(30)) for n in (1, 2, 3)))
    for callsign, minute in (("ABC3", 30), ("ABC2", 32), ("ABC1", 34)):
        row = get_row(tower, callsign)
        assert row.forecast.takeoff == row.planned.ttot == make_time(minute)


def test_forecast_of_a_flight_that_is_not_ready_names_that_unknown():
    tower = make_tower(make_departure("ABC1", tobt=NOW), controls.NotReady("ABC1"))
    assert "when the crew will be ready" in get_row(tower).forecast.unknown


@pytest.mark.parametrize(("stop_min", "is_delayed"), [(35, False), (120, True)])
def test_forecast_delays_no_ttot_into_an_open_ended_stop(stop_min, is_delayed):
    tower = make_late_inbound_tower(sobt=make_time(20))
    tower.update(controls.DepartureStop(start=make_time(stop_min)), NOW)
    ttot = get_row(tower).planned.ttot
    assert ttot < make_time(stop_min) and (ttot > make_time(45)) == is_delayed


@pytest.mark.parametrize("board_min", [0, 14])
def test_first_board_after_a_reassignment_forecasts_for_the_planned_runway(board_min):
    tower = make_tower(*(make_departure(f"ABC{n}", sobt=NOW) for n in range(6)))
    tower.update(controls.RunwayChange("07", "25", make_time(13)), NOW)
    rows = tower.board(make_time(board_min)).rows
    assert [row.forecast.runway for row in rows] == [row.planned.runway for row in rows]
    assert rows[-1].planned.runway == "25"


def make_late_inbound_tower(**target_times):
    """ABC1's aircraft lands at 08:20, and ABC2 is scheduled a minute after ABC1."""
    return make_tower(
        Flight("IN1", registration="OY-ABC", type="A320", runway="07", eldt=make_time(20)),
        make_departure("ABC1", registration="OY-ABC", **target_times),
        make_departure("ABC2", stand="14", tobt=make_time(31)),
    )


def test_ttot_without_a_tobt_is_delayed_to_its_interval_and_tsats_are_not():
    tower = make_late_inbound_tower(sobt=make_time(20))
    row, board = get_row(tower), tower.board(NOW)
    assert [departure.callsign for departure in board.plan.departures] == ["ABC2", "ABC1"]
    assert [departure.tsat for departure in board.plan.departures] == [make_time(31), make_time(20)]
    assert make_time(45) < row.forecast.takeoff_low <= row.planned.ttot < row.forecast.takeoff
    assert "forecast to be later than its schedule" in row.planned.reason
    assert tower.board(make_time(0.01)).plan.departures == board.plan.departures


def test_ttot_follows_a_tobt_that_the_forecast_contradicts():
    row = get_row(make_late_inbound_tower(tobt=make_time(20)))
    assert row.planned.ttot < make_time(32) and holdshort.Alert.INBOUND_LATE in row.planned.attention


def test_queue_part_grows_with_the_traffic_ahead():
    tower = make_tower(*(make_departure(f"ABC{n}", aobt=make_time(-n / 2)) for n in range(1, 9)))
    assert get_row(tower).forecast.parts.queue_s > 120


def test_board_that_reassigns_runways_agrees_with_later_forecast():
    tower = make_tower(*(make_departure(f"ABC{n}", sobt=NOW) for n in range(6)))
    tower.update(controls.RunwayChange("07", "25", make_time(13)), NOW)
    tower.update(Weather(visibility_m=900), make_time(1))
    tower.update(make_departure("XYZ1", runway_entry=make_time(0.5)), make_time(1))
    rows = tower.board(make_time(1.5)).rows
    assert [row.forecast for row in rows] == [tower.forecast(row.key, make_time(1.5)) for row in rows]

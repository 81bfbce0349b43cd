"""Arrival and off-block forecasts, in batch and in the live engine."""

from copy import replace
from datetime import timedelta
from functools import partial

import msgspec
import numpy as np
import pytest
from support.turnaround_factory import (
    START,
    build_parameters,
    build_stump,
    get_time,
    load_turnaround_pack,
    simulate_turnarounds,
)

import holdshort
from holdshort import Alert, ArrivalStage, Flight, InputError, Model, OffBlockEvidence, Tower, UnknownFlightError
from holdshort.flights.controls import Ready
from holdshort.forecast import InboundFinder, targets
from holdshort.history import History, load_turnaround_forecaster, predict_arrivals, predict_before_off_block
from holdshort.history.history import mask_future_fields
from holdshort.storage import write_pack
from holdshort_training.pipeline import fit_pack


@pytest.fixture(scope="module")
def trained_model(tmp_path_factory):
    # With no take-off times after the first day, `fit` skips the taxi-out forests.
    flights = [
        replace(flight, atot=None) if index > 100 else flight for index, flight in enumerate(simulate_turnarounds(600))
    ]
    result, path = fit_pack(flights), tmp_path_factory.mktemp("turnaround") / "airport.holdshort"
    write_pack(path, result.manifest, result.members)
    return holdshort.load(path)


@pytest.fixture(params=["trained", "untrained"])
def model(request, trained_model):
    return trained_model if request.param == "trained" else Model(None)


def test_forecasts_beat_the_schedule_and_cover_eight_in_ten(model):
    flights = simulate_turnarounds(400, seed=1)
    arrivals = predict_arrivals(model, flights)[100:]
    assert sum(abs(forecast.in_block - flight.aibt).total_seconds() for flight, forecast in arrivals) / 300 < 75
    assert sum(abs(forecast.occupancy_s - 78) for _, forecast in arrivals) / 300 < 4
    assert 0.7 < sum(row.in_block_low <= flight.aibt <= row.in_block_high for flight, row in arrivals) / 300 < 0.9
    departures = predict_before_off_block(model, flights, before_s=600)[100:]
    error_s = sum(abs(forecast.off_block - flight.aobt).total_seconds() for flight, forecast in departures)
    assert error_s < 0.5 * sum(abs(flight.sobt - flight.aobt).total_seconds() for flight, _ in departures)
    assert 0.7 < sum(row.takeoff_low <= flight.atot <= row.takeoff_high for flight, row in departures) / 300 < 0.92


def hide_future(flights, time):
    """Delay every event after `time`, drop later arrivals, and give each departure the final values of a log."""
    changed_flights = []
    for flight in flights:
        later_times = {
            name: value + timedelta(minutes=47)
            for name in ("aobt", "atot", "runway_exit", "aibt")
            if (value := getattr(flight, name)) and value > time
        }
        if not flight.is_arrival:
            changed_flights.append(replace(flight, tobt=flight.aobt, ctot=flight.atot, **later_times))
        elif flight.aldt <= time:
            changed_flights.append(replace(flight, eldt=flight.aldt, **later_times))
    return changed_flights


def test_later_events_and_final_targets_do_not_change_a_forecast(model):
    flights, time = simulate_turnarounds(80), get_time(400)
    changed_flights = hide_future(flights, time)
    arrivals, changed_arrivals = (
        [forecast for flight, forecast in predict_arrivals(model, rows) if flight.aldt <= time]
        for rows in (flights, changed_flights)
    )
    departures, changed_departures = (
        [row for flight, row in predict_before_off_block(model, rows, before_s=1200) if flight.sobt <= get_time(420)]
        for rows in (flights, changed_flights)
    )
    assert min(len(arrivals), len(departures)) > 40
    assert (arrivals, departures) == (changed_arrivals, changed_departures)


def test_live_forecasts_equal_batch_forecasts_across_a_restart(model, tmp_path):
    flights = simulate_turnarounds(60)
    expected = {flight.callsign: forecast for flight, forecast in predict_arrivals(model, flights)}
    expected_off_blocks = {
        flight.sobt - timedelta(minutes=20): forecast
        for flight, forecast in predict_before_off_block(model, flights, before_s=1200)
    }
    events = [(time, 0, event) for time, _, event in History(flights).iter_events(assigned=True)]
    events += [(time, 1, forecast) for time, forecast in expected_off_blocks.items()]
    events += [(forecast.aldt, 2, forecast) for forecast in expected.values()]
    tower = Tower(model, tmp_path / "journal")
    for index, (time, kind, item) in enumerate(sorted(events, key=lambda event: event[:2])):
        if index == len(events) // 2:
            tower.close()
            tower = Tower(model, tmp_path / "journal")
        if kind == 0:
            tower.update(item, time)
        elif kind == 2:
            assert tower.forecast_arrival(item.callsign, time) == item
        elif item.off_block > time + timedelta(minutes=30):  # An earlier forecast is moved to the TSAT.
            off_block = tower.forecast(item.callsign, time).off_block_forecast
            assert replace(off_block, inbound=None) == replace(item.off_block_forecast, inbound=None)
    outcomes = tower.accuracy(time).arrivals.outcomes
    tower.close()
    assert {row.callsign: row.forecast_s for row in outcomes} == {name: row.taxi_in_s for name, row in expected.items()}


@pytest.mark.parametrize(
    ("arrival_fields", "departure_fields", "matched_by"),
    [
        ({"registration": "9V-SKA", "stand": "1"}, {"registration": "9VSKA", "stand": "2"}, "registration"),
        ({"stand": "1"}, {"stand": "1"}, "stand"),
        ({"registration": "9VSKA", "stand": "1"}, {"registration": "9VSKB", "stand": "1"}, None),
    ],
)
def test_late_inbound_raises_an_alert_but_does_not_move_the_tsat(arrival_fields, departure_fields, matched_by):
    tower = Tower(Model(None))
    tower.update(Flight("SIA2", type="A320", runway="09", tobt=get_time(30), **departure_fields), START)
    tower.update(Flight("SIA1", type="A320", runway="27", eldt=get_time(20), **arrival_fields), START)
    board = tower.board(START)
    (row,), (arrival,) = board.rows, board.arrivals
    link = row.forecast.off_block_forecast.inbound
    assert (link and link.matched_by, row.planned.tobt, row.planned.tsat) == (matched_by, get_time(30), get_time(30))
    assert (Alert.INBOUND_LATE in row.planned.attention) == bool(matched_by)
    assert arrival.departure_key == (row.key if matched_by else None)
    assert row.forecast.off_block == (link.earliest_off_block if link else get_time(30))


def test_takeoff_interval_narrows_with_stronger_evidence():
    tower, widths = Tower(Model(None)), {}
    for event in (Flight("SIA2", runway="09", sobt=get_time(20)), Flight("SIA2", tobt=get_time(20))):
        tower.update(event, START)
        forecast = tower.forecast("SIA2", START)
        widths[forecast.off_block_forecast.evidence] = (forecast.takeoff_high - forecast.takeoff_low).total_seconds()
    taxi_out_width_s = forecast.taxi_out_high_s - forecast.taxi_out_low_s
    assert widths[OffBlockEvidence.SCHEDULE] > widths[OffBlockEvidence.TOBT] > taxi_out_width_s
    tower.update(Ready("SIA2"), get_time(21))
    assert tower.forecast("SIA2", get_time(21)).off_block_forecast.evidence is OffBlockEvidence.READY


@pytest.mark.parametrize(("tobt_min", "has_conflict"), [(25, True), (5, False)])
def test_arrival_has_a_stand_conflict_until_the_occupant_leaves(tobt_min, has_conflict):
    tower = Tower(Model(None))
    tower.update(Flight("OUT1", registration="A", stand="1", runway="09", tobt=get_time(tobt_min)), START)
    tower.update(Flight("INB1", registration="B", stand="1", runway="27", eldt=get_time(10)), START)
    (row,) = tower.board(START).arrivals
    assert row.stage is ArrivalStage.EXPECTED
    assert (row.stand_conflict and row.stand_conflict.callsign) == ("OUT1" if has_conflict else None)
    tower.update(Flight("OUT1", aobt=get_time(6)), get_time(6))
    tower.update(Flight("INB1", aldt=get_time(10)), get_time(10))
    (row,) = tower.board(get_time(30)).arrivals
    assert (row.stage, row.stand_conflict) == (ArrivalStage.LANDED, None)
    assert row.forecast.in_block_low >= get_time(30)
    with pytest.raises(UnknownFlightError):
        tower.forecast_arrival("OUT1", get_time(30))


def test_forecast_occupancy_lengthens_a_landing_reservation(trained_model):
    ends = []
    for model in (Model(None), trained_model):
        tower = Tower(model)
        tower.update(Flight("INB1", type="A320", stand="1", runway="09", eldt=get_time(10)), START)
        ends += [block.end for block in tower.plan(START).blocks]
    assert ends[0] < ends[1]
    assert ends[1] > get_time(10) + timedelta(seconds=tower.forecast_arrival("INB1", START).occupancy_s)


def test_arrival_route_leads_from_the_runway_to_the_stand(demo_model):
    tower, airport = Tower(demo_model), demo_model.airport
    stand, runway = next(iter(airport.stands)), next(iter(airport.runways))
    tower.update(Flight("INB1", type="A320", stand=stand, runway=runway, aldt=START), START)
    route = tower.route("INB1", START)
    assert route == demo_model.route(stand, runway, type="A320", arrival=True)
    assert tower.forecast_arrival("INB1", START).distance_m == route.distance_m


def test_terms_only_inputs_have_every_feature_that_a_regression_reads(trained_model):
    forecaster = load_turnaround_forecaster(trained_model, History(simulate_turnarounds(60)))
    index, now = forecaster.index, get_time(200).timestamp()
    arrivals, finder = list(index.arrivals.values()), InboundFinder(index)
    queries = [
        targets.StandQuery(targets.OFF_BLOCK_DELAY, row, finder.find_inbound(row, now), now, now + row, "")
        for row in index.departures.values()
    ]
    for target in targets.TARGETS:
        if target in (targets.TAXI_IN, targets.ARRIVAL_OCCUPANCY):
            build_inputs = partial(forecaster.arrival_features.build_inputs, arrivals, [now] * len(arrivals))
        else:
            build_inputs = partial(forecaster.stand_features.build_inputs, target, queries)
        columns = [target.schema.columns[term.feature] for term in target.regression_terms]
        partial_inputs, full_inputs = build_inputs(True), build_inputs(False)
        np.testing.assert_array_equal(partial_inputs.rows[:, columns], full_inputs.rows[:, columns])


def test_forecasts_are_independent_of_update_order_and_of_scenarios(model):
    # Pairs of flights share a stand and every time, so only the tie-break orders them.
    flights = [mask_future_fields(flight, get_time(100)) for flight in simulate_turnarounds(20)]
    flights += [replace(flight, callsign="TWN" + flight.callsign[::-1][:3], registration=None) for flight in flights]
    forecasts = []
    for ordered_flights in (flights, flights[::-1]):
        tower = Tower(model)
        for flight in ordered_flights:
            tower.update(flight, get_time(100))
        if forecasts:
            tower.what_if([Flight("DEP15", stand="3"), Flight("ARR16", cancelled=True)], get_time(100))
        rows = tower.board(get_time(100)).arrivals
        forecasts.append({row.flight.callsign: (row.forecast, row.departure_callsign) for row in rows})
    assert len(forecasts[0]) > 10
    assert forecasts[0] == forecasts[1]


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("weights", [1e6] * 3, "within 100 standard deviations"),
        ("covariance", [[1e308] * 3] * 3, "at most 100 times its prior"),
        ("covariance", [[0, 0, 0], [0, 0, 0], [0, 0, -1]], "positive semi-definite"),
        ("covariance", [[1]], "must have 3 terms"),
        ("effects", [[["09", 0, 1e308]]] * 11, "must be at most 100000"),
    ],
)
def test_pack_with_a_divergent_online_model_is_rejected(tmp_path, field, value, message):
    parameters = build_parameters()
    load_turnaround_pack(tmp_path / "valid.holdshort", msgspec.json.encode(parameters))
    parameters["states"]["arrival_occupancy"]["regressor"][field] = value
    with pytest.raises(InputError, match=message):
        load_turnaround_pack(tmp_path / "invalid.holdshort", msgspec.json.encode(parameters))


@pytest.mark.parametrize("leaf_value", [1e199, -2e9, np.nan])
def test_forest_whose_predictions_overflow_a_date_is_rejected(leaf_value):
    with pytest.raises(InputError, match="leaf values must sum"):
        build_stump(targets.TAXI_IN, (0.0, leaf_value))

"""Forecasts remain plausible and report their basis for complete and incomplete inputs."""

from copy import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdshort import Flight, Model, Tower, Weather

NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
FLIGHT = Flight("QLX1", type="B738", stand="14", runway="07", sid="TORVA1A", aobt=NOW)
FAIR_WEATHER = Weather(wind_direction_deg=70, wind_speed_kt=8, visibility_m=9999, temperature_c=12, pressure_hpa=1015)


@pytest.fixture(scope="module", params=["pack", "bare airport"])
def model(request, demo_model):
    return demo_model if request.param == "pack" else Model(demo_model.airport)


def build_tower(model, flight, queue_length=0):
    tower = Tower(model)
    tower.update(FAIR_WEATHER, NOW - 30 * MINUTE)
    for index in range(queue_length):
        aobt = NOW - 10 * MINUTE * (queue_length - index) / queue_length
        tower.update(replace(FLIGHT, callsign=f"QWA{index}", stand=f"2{index % 8 + 1}", aobt=aobt), aobt)
    tower.update(flight, NOW)
    return tower


def compute_forecast(model, queue_length=0, **changes):
    flight = replace(FLIGHT, **changes)
    return build_tower(model, flight, queue_length).forecast(flight.callsign, NOW)


def get_interval_width_s(result):
    return result.taxi_out_high_s - result.taxi_out_low_s


def test_complete_flight_has_route_and_no_unknown_inputs(model):
    result, route = compute_forecast(model), model.route("14", "07", type="B738")
    assert 4 * 60 < result.taxi_out_s < 15 * 60
    assert (result.distance_m, result.handovers, result.unknown) == (route.distance_m, route.handovers, ())
    assert result.basis.startswith("taxi-out: trained model" if model.forests else "taxi-out: physics")
    assert sum(result.parts) == pytest.approx(result.taxi_out_s)


@pytest.mark.parametrize("name", ["stand", "runway", "type"])
@pytest.mark.parametrize("value", ["Z99", None])
def test_unknown_input_is_reported_and_widens_interval(model, name, value):
    baseline, result = compute_forecast(model), compute_forecast(model, **{name: value})
    assert result.unknown == (name,)
    assert f"unknown: {name}" in result.basis
    assert 0.6 < result.taxi_out_s / baseline.taxi_out_s < 1.8
    assert get_interval_width_s(result) / result.taxi_out_s > get_interval_width_s(baseline) / baseline.taxi_out_s


def test_unknown_airline_forecast_is_close_to_known_airline(model):
    assert compute_forecast(model, callsign="ZZZ9").taxi_out_s == pytest.approx(
        compute_forecast(model).taxi_out_s, rel=0.25
    )


def test_expired_weather_is_reported_as_unknown(model):
    query_time = NOW + timedelta(hours=4)
    assert build_tower(model, replace(FLIGHT, aobt=None)).forecast("QLX1", query_time).unknown == ("weather",)


def test_forecast_and_interval_increase_with_queue_length_beyond_training_range(model):
    forecasts = [compute_forecast(model, queue_length) for queue_length in (0, 8, 30, 60, 120)]
    assert all(
        a.taxi_out_s < b.taxi_out_s and get_interval_width_s(a) < get_interval_width_s(b)
        for a, b in pairwise(forecasts)
    )
    assert 60 * 30 < forecasts[3].taxi_out_s < 60 * 240


def test_deicing_increases_taxi_out_time(model):
    assert compute_forecast(model, deicing=True).taxi_out_s > compute_forecast(model).taxi_out_s + 180


def test_planned_off_block_uses_tobt_then_sobt(model):
    scheduled = compute_forecast(model, aobt=None, sobt=NOW + 20 * MINUTE)
    targeted = compute_forecast(model, aobt=None, sobt=NOW + 20 * MINUTE, tobt=NOW + 35 * MINUTE)
    overdue = compute_forecast(model, aobt=None, sobt=NOW - 20 * MINUTE)
    # A pack adds the delay that it has learned.
    max_delay = 12 * MINUTE if model.forests else timedelta()
    for forecast, target_min in ((scheduled, 20), (targeted, 35), (overdue, 0)):
        assert timedelta() <= forecast.off_block - (NOW + target_min * MINUTE) <= max_delay
    assert 4 * 60 < targeted.taxi_out_s < 20 * 60


def test_forecast_decreases_after_preceding_flights_take_off(model):
    blocked_tower, cleared_tower = build_tower(model, FLIGHT, 8), build_tower(model, FLIGHT, 8)
    for index in range(8):
        atot = NOW + (1 + index) * MINUTE
        cleared_tower.update(Flight(f"QWA{index}", atot=atot), atot)
    query_time = NOW + 9 * MINUTE
    assert (
        cleared_tower.forecast("QLX1", query_time).takeoff
        < blocked_tower.forecast("QLX1", query_time).takeoff - 2 * MINUTE
    )


@settings(max_examples=40)
@given(
    queue_length=st.integers(0, 12),
    taxied_s=st.integers(0, 3 * 3600),
    on_runway_s=st.none() | st.integers(0, 900),
    stand=st.sampled_from(["11", "56", "nowhere"]),
    type=st.sampled_from(["A388", "C172", "B738", "????"]),
)
def test_takeoff_forecast_is_always_in_the_future(model, queue_length, taxied_s, on_runway_s, stand, type):
    tower, now = (
        build_tower(model, replace(FLIGHT, stand=stand, type=type), queue_length),
        NOW + timedelta(0, taxied_s),
    )
    if on_runway_s is not None:
        tower.update(Flight("QLX1", runway_entry=now), now)
        now += timedelta(0, on_runway_s)
    result = tower.forecast("QLX1", now)
    assert now < result.takeoff_low <= result.takeoff <= result.takeoff_high < now + timedelta(hours=2)
    assert 0 < result.occupancy_low_s < result.occupancy_s < result.occupancy_high_s

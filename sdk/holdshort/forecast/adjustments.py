"""Bounds that slots, stops and the plan put on a forecast. The models have none of them as an input."""

import math
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from holdshort.flights.events import Flight
from holdshort.forecast.results import Forecast
from holdshort.forecast.turnaround.results import OffBlockForecast
from holdshort.runway.constraints import StopInterval
from holdshort.runway.slots import get_slot
from holdshort.runway.transitions import INFINITE_TIME
from holdshort.timestamps import compute_timestamp

_SLOT_MARGIN_S = 120
"""A tower that expedites a flight to save its slot gets it airborne about this long before the slot closes."""
_ERROR_CORRELATION = 0.2
"""Between the off-block and taxi-out errors. With 0, take-off intervals cover less than off-block intervals do."""


def apply_slot(forecast: Forecast, flight: Flight, now: float) -> Forecast:
    """Hold the take-off until the slot of `flight` opens, or expedite it if the queue would lose the slot."""
    if (slot := get_slot(flight)) is None:
        return forecast
    start_time = compute_timestamp(forecast.off_block)
    open_s, target_s, close_s = (math.ceil(time - start_time) for time in (slot.start, slot.target, slot.end))
    low_s, median_s, high_s = interval = _get_interval(forecast)
    is_lined_up = flight.runway_entry is not None and compute_timestamp(flight.runway_entry) <= now
    if median_s < open_s:
        # An aircraft that occupies the runway is released as soon as its slot opens.
        release_s = open_s if is_lined_up else target_s
        median_s, high_s = release_s, release_s + high_s - median_s
    elif median_s > close_s - _SLOT_MARGIN_S and not is_lined_up:
        earliest_s = max(forecast.unimpeded_s, now - start_time + forecast.occupancy_s)
        if earliest_s <= close_s:
            median_s = min(median_s, max(earliest_s, close_s - _SLOT_MARGIN_S))
    low_s = min(max(low_s, open_s), median_s)
    if (low_s, median_s, high_s) == interval:
        return forecast
    return _replace_interval(forecast, low_s, median_s, high_s).replace_provenance(slot=slot.name)


def apply_target_time(forecast: Forecast, flight: Flight, ttot: float, now: float) -> Forecast:
    """Move the take-off to `ttot`, and its interval with it."""
    start_time, slot = compute_timestamp(forecast.off_block), get_slot(flight)
    low_s, median_s, high_s = _get_interval(forecast)
    earliest_s = math.ceil(max(now, start_time, slot.start if slot else 0) - start_time)
    target_s = max(ttot - start_time, earliest_s)
    shift_s = target_s - median_s
    moved = _replace_interval(forecast, max(low_s + shift_s, earliest_s), target_s, high_s + shift_s)
    return moved.replace_provenance(follows_plan=True)


def delay_takeoff(forecast: Forecast, delay_s: float) -> Forecast:
    low_s, median_s, high_s = _get_interval(forecast)
    return _replace_interval(forecast, low_s + delay_s, median_s + delay_s, high_s + delay_s)


def apply_stops(forecast: Forecast, stops: Sequence[StopInterval], *, is_stopped: bool = False) -> Forecast:
    """Move the take-off and its bounds out of the sorted `stops`. `is_stopped` is the plan's verdict, if known."""
    start_time = compute_timestamp(forecast.off_block)
    skip_stops = partial(_skip_stops, stops, start_time)
    interval = _get_interval(forecast)
    low_s, median_s, high_s = map(skip_stops, interval)
    if is_stopped or start_time + median_s >= INFINITE_TIME:
        unknown = (*forecast.unknown, "when the departure stop ends")
        return forecast.replace_provenance(departure_stop="open_ended", unknown=unknown)
    high_s = skip_stops(max(high_s, interval[2] + (median_s - interval[1])))
    if start_time + high_s >= INFINITE_TIME:
        high_s = max(interval[2], median_s)
    if (low_s, median_s, high_s) != interval:
        forecast = _replace_interval(forecast, low_s, median_s, high_s)
    elif not forecast.provenance.follows_plan or not any(
        start_time < stop.until and stop.start <= start_time + median_s for stop in stops
    ):
        return forecast
    return forecast.replace_provenance(departure_stop="delayed")


def add_off_block_forecast(
    forecast: Forecast, off_block: OffBlockForecast, flight: Flight, now: float, stops: Sequence[StopInterval] = ()
) -> Forecast:
    """Widen the take-off interval by that of `off_block`. Apply it last: it keeps the bounds out of slots and stops."""
    start_time, provenance = compute_timestamp(forecast.off_block), forecast.provenance
    low_s, median_s, high_s = _get_interval(forecast)
    early_s, late_s = start_time - compute_timestamp(off_block.low), compute_timestamp(off_block.high) - start_time
    if provenance.slot or provenance.follows_plan or provenance.departure_stop:
        # The flight waits for its take-off time, so a later off-block first shortens that wait.
        high_s = max(high_s, late_s + forecast.unimpeded_s)
    else:
        earliest_s = now - start_time + low_s
        if slot := get_slot(flight):
            earliest_s = max(earliest_s, math.ceil(slot.start - start_time))
        low_s = min(max(median_s - _add_errors(median_s - low_s, early_s), earliest_s), low_s)
        high_s = median_s + _add_errors(high_s - median_s, late_s)
    if stops:
        low_s, high_s = _skip_stops(stops, start_time, low_s), _skip_stops(stops, start_time, high_s)
        if start_time + high_s >= INFINITE_TIME:
            high_s = forecast.taxi_out_high_s
    return replace(forecast, off_block_forecast=off_block, takeoff_low_s=min(low_s, median_s), takeoff_high_s=high_s)


def _add_errors(taxi_out_error_s: float, off_block_error_s: float) -> float:
    covariance = _ERROR_CORRELATION * taxi_out_error_s * off_block_error_s
    return math.sqrt(taxi_out_error_s**2 + off_block_error_s**2 + 2 * covariance)


def _skip_stops(stops: Sequence[StopInterval], start_time: float, taxi_out_s: float) -> float:
    for stop in stops:
        if stop.start <= start_time + round(taxi_out_s) < stop.until:
            taxi_out_s = math.ceil(stop.until - start_time)
    return taxi_out_s


def _get_interval(forecast: Forecast) -> tuple[float, float, float]:
    return forecast.taxi_out_low_s, forecast.taxi_out_s, forecast.taxi_out_high_s


def _replace_interval(forecast: Forecast, low_s: float, median_s: float, high_s: float) -> Forecast:
    return replace(forecast, taxi_out_low_s=low_s, taxi_out_s=median_s, taxi_out_high_s=high_s)

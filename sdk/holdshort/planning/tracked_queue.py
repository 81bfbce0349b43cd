"""Applies the runway model's minima to the forecasts that start from positions."""

import math
from collections.abc import Mapping

from holdshort.airport.identifiers import normalize_runway
from holdshort.flights.events import Flight
from holdshort.forecast.adjustments import delay_takeoff
from holdshort.forecast.results import Forecast
from holdshort.runway.constraints import RunwayConstraints
from holdshort.runway.schedule_kernel import RunwaySchedule
from holdshort.runway.separation import RunwayOperation
from holdshort.timestamps import compute_timestamp

_TYPICAL_TYPE = "A320"
_MAX_ROLL_S = 30.0
"""An aircraft that is this close to lift-off is rolling, so no minimum can delay it."""


def separate_tracked_forecasts(
    forecasts: Mapping[str, Forecast],
    flights: Mapping[str, Flight],
    airborne: Mapping[str, Flight],
    constraints: RunwayConstraints,
    now: float,
) -> dict[str, Forecast]:
    """Delay `forecasts`, in their order, until they keep the known minima to each other and to other movements.

    The plan assumes the longest spacing for an unknown type or route. A forecast keeps the observed spacing instead.
    """
    constraints = constraints.select_known_minima()
    times = {key: compute_timestamp(forecast.off_block) + forecast.taxi_out_s for key, forecast in forecasts.items()}
    takeoffs = {
        key: _build_takeoff(constraints, key, flights[key], forecast.provenance.position_runway or "")
        for key, forecast in forecasts.items()
    }
    actual_times = {
        _build_takeoff(constraints, key, flight, runway): compute_timestamp(flight.atot)
        for key, flight in airborne.items()
        if flight.atot and not constraints.is_unknown_runway(runway := normalize_runway(flight.runway or ""))
    }
    schedule = RunwaySchedule(constraints, [*takeoffs.values(), *actual_times], constraints.landings)
    for takeoff, time in actual_times.items():
        schedule.add_takeoff(takeoff, math.ceil(time))
    separated = dict(forecasts)
    for key in sorted(times, key=lambda key: (times[key], key)):
        time = forecast_time = round(times[key])
        if times[key] - now > _MAX_ROLL_S:
            time, _ = schedule.find_earliest_time(takeoffs[key], forecast_time)
        if time > forecast_time:
            separated[key] = delay_takeoff(forecasts[key], time - times[key])
        schedule.add_takeoff(takeoffs[key], time)
    return separated


def _build_takeoff(constraints: RunwayConstraints, key: str, flight: Flight, runway: str) -> RunwayOperation:
    separation = constraints.separation
    is_known = separation.get_wake_category(flight.type, flight.wake) != separation.unknown_category
    aircraft = (flight.type, flight.wake) if is_known else (_TYPICAL_TYPE, None)
    return RunwayOperation(key, flight.callsign, separation.get_takeoff_class(runway, *aircraft, flight.sid, False))

"""Plan and capacity computation from a movement file, treating its runways and targets as assigned."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from holdshort.engine.planning_adapter import FlightSelection, PlanningQuery, estimate_taxi_times
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.events import ACTUAL_TIME_FIELDS, Flight
from holdshort.flights.plan_settings import HORIZON_S
from holdshort.forecast.forecaster import Forecaster
from holdshort.forecast.model import Model
from holdshort.history import History, WeatherObservations, mask_future_fields
from holdshort.planning.capacity import CapacityProblem, RunwayHour
from holdshort.planning.results import Plan, PreviousPlan

_LEARNING_WINDOW = timedelta(hours=24)
_PROFILE_FIELDS = ("type", "wake", "stand", "entry", "deicing", "takeoff_weight_kg")


def compute_plan_from_history(
    model: Model, flights: Sequence[Flight], observations: WeatherObservations, controls: ActiveControls, now: datetime
) -> Plan:
    """Return the plan at `now`, ignoring later actual times. Keys are indexes into `flights`, as strings."""
    visible_flights = {
        str(row_index): masked_flight
        for row_index, flight in enumerate(flights)
        if (masked_flight := _mask_future_times(flight, now))
    }
    forecaster, keys = Forecaster(model), list(visible_flights)
    recent_observations = [(time, weather) for time, weather in observations if now - _LEARNING_WINDOW <= time <= now]
    for time, row_index, event in History(list(visible_flights.values()), recent_observations).iter_events(
        assigned=True
    ):
        if time > now:
            break
        if isinstance(event, Flight):
            forecaster.observe_flight(keys[int(row_index)], event, time.timestamp())
        else:
            forecaster.observe_weather(event, time.timestamp())
    forecaster.close_taxiways(controls.closed_taxiways, now.timestamp())
    for key, flight in visible_flights.items():
        if flight.atot is None and not flight.is_arrival:
            forecaster.observe_flight(key, flight, now.timestamp())
    moving_flights = [f for f in visible_flights.values() if (f.aobt or f.eldt) and not (f.atot or f.aldt)]
    return PlanningQuery(
        model, forecaster, FlightSelection(visible_flights), controls, PreviousPlan(), now.timestamp(), moving_flights
    ).plan


def compute_capacity_from_history(
    model: Model, flights: Sequence[Flight], controls: ActiveControls
) -> list[RunwayHour]:
    problem = CapacityProblem(model.airport, {str(index): flight for index, flight in enumerate(flights)}, controls)
    # A long history has few distinct combinations of the fields that determine an estimate.
    forecaster = Forecaster(model)
    profile_keys: dict[Flight, str] = {}
    profile_requests = {}
    for key, runway in problem.estimate_requests:
        flight = flights[int(key)]
        profile = Flight(runway=runway or None, **{name: getattr(flight, name) for name in _PROFILE_FIELDS})
        profile_requests[key, runway] = profile_keys.setdefault(profile, str(len(profile_keys))), runway
    profiles = {key: profile for profile, key in profile_keys.items()}
    for key, profile in profiles.items():
        forecaster.observe_flight(key, profile, 0.0)
    requests = list(profile_requests.values())
    estimates = estimate_taxi_times(forecaster, profiles, requests, 0.0, problem.constraints.deicing_s)
    return problem.compute_rows(dict(zip(profile_requests, estimates, strict=True)))


def _mask_future_times(flight: Flight, now: datetime) -> Flight | None:
    """Return `flight` as known at `now`, or None if it is outside the horizon and the learning window."""
    actual_times = {name: time for name in ACTUAL_TIME_FIELDS if (time := getattr(flight, name)) is not None}
    past_times = [time for time in actual_times.values() if time <= now]
    target_time = flight.tobt or flight.sobt or flight.ctot or flight.edct or flight.eldt
    if not past_times and (target_time is None or target_time > now + timedelta(seconds=HORIZON_S)):
        return None
    if max(past_times, default=target_time or now) < now - _LEARNING_WINDOW:
        return None
    if flight.atot is None and flight.aobt is not None and flight.aobt < actual_times.get("aibt", flight.aobt) <= now:
        return mask_future_fields(flight, now, "aobt", "runway_entry", "aibt")  # It has returned to its stand.
    return mask_future_fields(flight, now)

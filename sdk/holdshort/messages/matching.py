"""Resolution of a message's day of flight, and selection of the known flight that it refers to."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, time, timedelta

from holdshort.flights.events import Flight
from holdshort.messages.flight_message import FlightMessage
from holdshort.messages.times import DAY, MAX_CLOCK_ERROR, find_next_occurrence

_HOUR = timedelta(hours=1)
_MAX_DELAY = 20 * _HOUR
"""The Network Manager's limit for a DLA. A longer delay needs a new flight plan."""
MAX_ADVANCE = DAY - _MAX_DELAY
"""The maximum by which a revised time precedes the time that it revises."""
_MAX_EOBT_DIFFERENCE = 6 * _HOUR
_MAX_FILING_DELAY = 2 * _HOUR
"""A flight plan without a DOF is for the next 24 hours, but can arrive shortly after its EOBT."""
_MAX_INBOUND_AGE = 18 * _HOUR
"""Leaves six hours for plans that are filed ahead, however long the flight is."""


def resolve_departure_time(
    message: FlightMessage, sent_at: datetime, flights: Iterable[Flight] = (), elapsed_time: timedelta | None = None
) -> datetime | None:
    """Return `message.departure_time` with its date.

    `flights` are the departures with its callsign. `elapsed_time` is that of an arrival, which can be airborne.
    """
    time_of_day, date_of_flight = message.departure_time, message.date_of_flight
    if time_of_day is None:
        return None
    if date_of_flight is None:
        if message.title == "DEP":
            return resolve_actual_time(time_of_day, sent_at)
        max_age = _MAX_FILING_DELAY if message.title in ("FPL", "DLA") else _MAX_EOBT_DIFFERENCE
        if elapsed_time is not None:
            max_age = max(max_age, min(elapsed_time + _HOUR, _MAX_INBOUND_AGE))
        return find_next_occurrence(time_of_day, sent_at - max_age)
    resolved_time = datetime.combine(date_of_flight, time_of_day)
    # A DLA or DEP repeats the DOF that was filed, although its own time can be after the next midnight.
    if message.title == "DEP":
        return min(max(resolve_actual_time(time_of_day, sent_at), resolved_time - DAY), resolved_time + DAY)
    if message.title == "DLA":
        filed_times = [flight.sobt for flight in flights if flight.sobt and flight.sobt.date() == date_of_flight]
        earliest_time = min(filed_times) - MAX_ADVANCE if filed_times else sent_at - DAY / 2
        return resolved_time + DAY if resolved_time < earliest_time else resolved_time
    return resolved_time


def resolve_actual_time(time_of_day: time, sent_at: datetime) -> datetime:
    return find_next_occurrence(time_of_day, sent_at + MAX_CLOCK_ERROR - DAY)


def select_day_of_flight(
    message: FlightMessage, departure_time: datetime, sent_at: datetime, find_key: Callable[[datetime], str | None]
) -> datetime:
    """Return `departure_time`, or that time on the next day if it is past, undated and matches a flight only then."""
    repeats_filed_time = message.title not in ("FPL", "DLA", "DEP")
    is_ambiguous = repeats_filed_time and message.date_of_flight is None and departure_time < sent_at
    is_next_day = is_ambiguous and not find_key(departure_time) and find_key(departure_time + DAY)
    return departure_time + DAY if is_next_day else departure_time


def find_departure_key(message: FlightMessage, departure_time: datetime, flights: Mapping[str, Flight]) -> str | None:
    """Return the key of the departure whose times are nearest to `departure_time`, or None if none is in range."""
    is_revised_time = message.title in ("DLA", "DEP")
    max_delay = _MAX_DELAY if is_revised_time else MAX_ADVANCE if message.title == "FPL" else _MAX_EOBT_DIFFERENCE
    scores = {}
    for key, flight in flights.items():
        if flight.atot and departure_time > flight.atot + _HOUR / 2:
            continue
        known_times = [known for known in (flight.sobt, flight.tobt, flight.aobt, flight.atot) if known]
        delays = [departure_time - known for known in known_times] or [max_delay]
        if distances := [abs(delay) for delay in delays if -MAX_ADVANCE <= delay <= max_delay]:
            scores[key] = min(distances) // _HOUR, bool(flight.cancelled), min(distances)
    return min(scores, key=scores.__getitem__, default=None)


def find_arrival_key(arrival_time: datetime, flights: Mapping[str, Flight]) -> str | None:
    """Return the key of the arrival nearest to `arrival_time`, or None if none is within half a day."""
    distances = {}
    for key, flight in flights.items():
        known_time = flight.aldt or flight.aibt or flight.eldt or flight.sibt or arrival_time
        has_landed = flight.aldt or flight.aibt
        if (distance := abs(known_time - arrival_time)) <= (_HOUR if has_landed else DAY / 2):
            distances[key] = distance
    return min(distances, key=distances.__getitem__, default=None)

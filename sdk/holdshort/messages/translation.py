"""Translation of a message to the events that it implies at one airport."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, time, timedelta
from functools import partial
from typing import Any, NamedTuple

from holdshort.errors import ErrorCode, InputError, UnknownFlightError
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.controls import NotReady
from holdshort.flights.events import Flight, Weather
from holdshort.messages.adexp import parse_adexp_message
from holdshort.messages.aftn import MessageBody
from holdshort.messages.ats import parse_ats_message
from holdshort.messages.flight_message import FlightMessage
from holdshort.messages.matching import (
    MAX_ADVANCE,
    find_arrival_key,
    find_departure_key,
    resolve_actual_time,
    resolve_departure_time,
    select_day_of_flight,
)
from holdshort.messages.times import DAY, find_next_occurrence, resolve_day_time_group
from holdshort.tables.metars import parse_metar

SUSPENSION_REASON = "suspended by flow management"
_MAX_MESSAGE_LENGTH = 10_000
"""AFTN limits a message to 2,100 characters, but its gateways allow longer ones."""
_MAX_MESSAGE_AGE = 5 * DAY
"""A flight plan is filed at most 120 hours ahead, so an older filing time is a wrong one."""
_UNLISTED_AERODROMES = ("ZZZZ", "AFIL")


class MessageEvents(NamedTuple):
    events: tuple[Flight | Weather | NotReady, ...]
    timestamp: datetime
    """The filing or observation time, or else the time of reception."""


def translate_message(
    body: MessageBody,
    now: datetime,
    *,
    icao: str,
    find_flights: Callable[[str], Mapping[str, Flight]],
    controls: ActiveControls,
) -> MessageEvents:
    """Return the events of `body` at the airport `icao`. `find_flights` returns a callsign's flights by key."""
    if len(body.text) > _MAX_MESSAGE_LENGTH:
        raise InputError(f"the message is longer than the limit of {_MAX_MESSAGE_LENGTH:,} characters")
    if body.format is None:
        raise InputError(f"{body.text[:60]!r} is not an ATS message, an ADEXP message or a METAR")
    if not icao:
        raise InputError("messages need the airport's ICAO code, and the model has none")
    if body.format == "metar":
        return _translate_metar(body.text, now, icao)
    message = parse_ats_message(body.text) if body.format == "ats" else parse_adexp_message(body.text)
    sent_at, flights = _resolve_filing_time(body.filing_time, now), find_flights(message.callsign)
    if message.origin == icao and message.title != "ARR":
        departures = {key: flight for key, flight in flights.items() if not flight.is_arrival}
        return MessageEvents(_translate_departure(message, sent_at, departures, controls), sent_at)
    if icao in (message.destination, (message.amended or message).destination) and body.format == "ats":
        arrivals = {key: flight for key, flight in flights.items() if flight.is_arrival}
        return MessageEvents(_translate_arrival(message, sent_at, arrivals, icao), sent_at)
    raise InputError(
        f"the {message.title} for {message.callsign}, from {message.origin} to {message.destination}, "
        f"is for another airport than {icao}",
        ErrorCode.WRONG_AIRPORT,
    )


def _resolve_filing_time(group: str | None, now: datetime) -> datetime:
    if group is None:
        return now
    filing_time = resolve_day_time_group(group, now, "the filing time")
    # The group has no seconds. The end of its minute orders it after other updates of that minute.
    return min(filing_time + timedelta(seconds=59), now) if now - filing_time <= _MAX_MESSAGE_AGE else now


def _translate_metar(text: str, now: datetime, icao: str) -> MessageEvents:
    if text.startswith("TAF") or re.search(r"Z [0-9]{4}/[0-9]{4}\b", text):
        raise InputError("the message is a TAF, which is a forecast; only METAR and SPECI observations are supported")
    station, group = re.findall(r"(\w{4}) ([0-9]{6})Z", text)[0]
    if station != icao:
        raise InputError(f"the METAR for {station} is for another airport than {icao}", ErrorCode.WRONG_AIRPORT)
    if (weather := parse_metar(text, now)) == Weather():
        raise InputError(f"the METAR {text[:60]!r} has no observation")
    return MessageEvents((weather,), min(resolve_day_time_group(group, now, "the observation time"), now))


def _translate_departure(
    message: FlightMessage, sent_at: datetime, flights: Mapping[str, Flight], controls: ActiveControls
) -> tuple[Flight | NotReady, ...]:
    title, plan = message.title, message.amended or message
    find_key = partial(find_departure_key, message, flights=flights)
    if departure_time := resolve_departure_time(message, sent_at, flights.values()):
        departure_time = select_day_of_flight(message, departure_time, sent_at, find_key)
    search_time = departure_time or _get_default_search_time(message, sent_at)
    key = find_key(search_time)
    if key is None and (title in ("CNL", "SLC", "DES") or departure_time is None):
        raise UnknownFlightError(f"{title}: {message.callsign} is not a known departure near {search_time:%d %H%M}Z")
    known_flight = flights[key] if key else Flight()
    values: dict[str, Any] = _get_plan_fields(plan) | {"destination": _get_listed_aerodrome(plan.destination)}
    cleared_fields: tuple[str, ...] = ()
    if title == "DEP":
        values["atot"] = departure_time
    elif known_flight.sobt is None:
        values["sobt"] = departure_time
    if title == "CNL" or plan.origin != message.origin:
        values = {"cancelled": True}
    elif title == "DLA":
        values["tobt"] = departure_time
    elif title == "CHG":
        values["tobt"] = _resolve_amended_time(message, search_time)
    elif title == "FPL":
        cleared_fields = ("cancelled",) if known_flight.cancelled else ()
        # The schedule and an airline's TOBT are retained, unless the flight is refiled.
        if known_flight.sobt not in (None, departure_time) and (known_flight.cancelled or not known_flight.tobt):
            values["tobt"] = departure_time
    elif message.ctot is not None:
        values["ctot"] = find_next_occurrence(message.ctot, search_time - MAX_ADVANCE)
    elif title in ("SLC", "FLS"):
        cleared_fields = ("ctot",)
    update = Flight(plan.callsign, flight_id=key, clear=cleared_fields, **values)
    not_ready = next((control for control in controls.filter_by_type(NotReady) if control.flight == key), None)
    if title == "FLS" and (not_ready is None or not_ready.until is not None):
        return update, NotReady(key or message.callsign, reason=SUSPENSION_REASON)
    if title in ("DES", "SAM", "SRM") and not_ready and not_ready.reason == SUSPENSION_REASON:
        return update, NotReady(not_ready.flight, lift=True)
    return (update,)


def _translate_arrival(
    message: FlightMessage, sent_at: datetime, flights: Mapping[str, Flight], icao: str
) -> tuple[Flight]:
    plan = message.amended or message
    values: dict[str, Any] = _get_plan_fields(plan) | {"origin": _get_listed_aerodrome(plan.origin)}
    if message.arrival_time is not None:
        arrival_time = values["aldt"] = resolve_actual_time(message.arrival_time, sent_at)
    else:
        departure_time = resolve_departure_time(message, sent_at, elapsed_time=plan.elapsed_time)
        departure_time = departure_time or _get_default_search_time(message, sent_at)
        # Only a flight plan gives the elapsed time. This default centres the search on the following 20 hours.
        elapsed_time = plan.elapsed_time or timedelta(hours=8)
        arrival_time = elapsed_time + select_day_of_flight(
            message, departure_time, sent_at, lambda time: find_arrival_key(time + elapsed_time, flights)
        )
    key = find_arrival_key(arrival_time, flights)
    if key is None and plan.elapsed_time is None and message.title != "ARR":
        raise UnknownFlightError(f"{message.title}: {message.callsign} is not a known arrival")
    if message.title == "CNL" or plan.destination != icao:
        return (Flight(flight_id=key, cancelled=True),)
    if plan.elapsed_time is not None and (key is None or flights[key].sibt is None):
        values["sibt"] = arrival_time
    cleared_fields = ("cancelled",) if key and flights[key].cancelled and message.title in ("FPL", "ARR") else ()
    return (Flight(plan.callsign, flight_id=key, direction="arrival", clear=cleared_fields, **values),)


def _resolve_amended_time(message: FlightMessage, previous_time: datetime) -> datetime | None:
    """Return the EOBT that a CHG sets, or None if it does not change."""
    amended = message.amended
    if amended is None or amended.departure_time is None:
        return None
    if amended.date_of_flight is None:
        amended_time = find_next_occurrence(amended.departure_time, previous_time - MAX_ADVANCE)
    else:
        amended_time = datetime.combine(amended.date_of_flight, amended.departure_time)
    return None if amended_time == previous_time else amended_time


def _get_default_search_time(message: FlightMessage, sent_at: datetime) -> datetime:
    """Return the time near which to search for the flight of a message that has no EOBT."""
    if message.date_of_flight in (None, sent_at.date()):
        return sent_at
    return datetime.combine(message.date_of_flight or sent_at, time(12), sent_at.tzinfo)


def _get_plan_fields(message: FlightMessage) -> dict[str, Any]:
    return {"type": message.aircraft_type, "wake": message.wake, "registration": message.registration}


def _get_listed_aerodrome(indicator: str | None) -> str | None:
    return None if indicator in _UNLISTED_AERODROMES else indicator

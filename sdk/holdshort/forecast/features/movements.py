"""The parts of a flight that forecasts read. Times are Unix timestamps in seconds."""

from typing import Self

from msgspec import Struct

from holdshort.flights.events import Flight
from holdshort.timestamps import to_optional_timestamp


def get_valid_taxi_out_s(aobt: float | None, atot: float | None) -> float | None:
    """Return the taxi-out time, or None if it is invalid and so excluded from training and scoring."""
    return atot - aobt if aobt is not None and atot is not None and 0 < atot - aobt <= 7200 else None


def get_valid_occupancy_s(runway_entry: float | None, atot: float | None) -> float | None:
    if runway_entry is None or atot is None:
        return None
    return atot - runway_entry if 20 <= atot - runway_entry <= 300 else None


class DepartureAttributes(Struct, frozen=True, gc=False):
    """The attributes of a departure, excluding its actual times."""

    callsign: str
    type: str | None = None
    wake: str | None = None
    stand: str | None = None
    sid: str | None = None
    destination: str | None = None
    international: bool | None = None
    sobt: float | None = None
    runway: str | None = None
    entry: str | None = None
    restricted: bool | None = None
    deicing: bool | None = None
    takeoff_weight_kg: float | None = None
    liftoff_speed_kt: float | None = None
    tobt: float | None = None
    ctot: float | None = None

    @classmethod
    def from_flight(cls, flight: Flight) -> Self:
        return cls(
            flight.callsign,
            flight.type,
            flight.wake,
            flight.stand,
            flight.sid,
            flight.destination,
            flight.international,
            to_optional_timestamp(flight.sobt),
            flight.runway,
            flight.entry,
            flight.restricted,
            flight.deicing,
            flight.takeoff_weight_kg,
            None if flight.measured else flight.liftoff_speed_kt,
            to_optional_timestamp(flight.tobt),
            to_optional_timestamp(flight.ctot),
        )


class DepartureTimes(Struct, frozen=True, gc=False):
    """The actual times of a departure."""

    aobt: float | None = None
    runway_entry: float | None = None
    atot: float | None = None

    @classmethod
    def from_flight(cls, flight: Flight) -> Self:
        return cls(
            to_optional_timestamp(flight.aobt),
            to_optional_timestamp(flight.runway_entry),
            to_optional_timestamp(flight.atot),
        )


NO_TIMES = DepartureTimes()


class Arrival(Struct, frozen=True, gc=False):
    runway: str | None
    stand: str | None
    aldt: float | None
    aibt: float | None

    @classmethod
    def from_flight(cls, flight: Flight) -> Self:
        return cls(
            flight.runway,
            flight.stand,
            to_optional_timestamp(flight.aldt),
            to_optional_timestamp(flight.aibt),
        )

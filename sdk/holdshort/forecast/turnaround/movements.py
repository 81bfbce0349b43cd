"""Arrivals and departures as the turnaround kernels read them: one row of numbers, and a few names."""

from enum import IntEnum, auto
from functools import lru_cache

from msgspec import Struct

from holdshort.airport.aircraft_types import find_aircraft_type
from holdshort.forecast.features.flight import get_apron, get_wingspan_index
from holdshort.forecast.features.identifiers import hash_name, identify_stand

MAX_TAXI_IN_S = 3600.0
LOOKBACK_S = 6 * 3600.0
"""The engine keeps a finished movement for at least this long."""
AIRCRAFT_LOOKBACK_S = 24 * 3600.0
"""For the movements of one registration. An engine that has evicted them forecasts as after a cold start."""
_MIN_TURNAROUND_S = (900.0, 900.0, 1500.0, 2100.0, 2700.0, 3600.0)
"""From in-block to off-block, for wingspan codes A to F. Nominal values, which few turnarounds are under."""
_DEFAULT_WINGSPAN_INDEX = 2


class Column(IntEnum):
    """The columns of `MovementIndex.table`. A missing id is 0, a missing duration NaN and a missing time infinite."""

    CALLSIGN_ID = 0
    AIRLINE_ID = auto()
    REGISTRATION_ID = auto()
    FAMILY_ID = auto()
    """Feeds name the variants of one aircraft family inconsistently, such as B773 and B77W."""
    STAND_ID = auto()
    APRON_ID = auto()
    RUNWAY_ID = auto()
    DESTINATION_ID = auto()
    DIRECTION_ID = auto()
    WINGSPAN_INDEX = auto()
    MIN_TURNAROUND_S = auto()

    SIBT = auto()
    ELDT = auto()
    THRESHOLD_CROSSING = auto()
    ALDT = auto()
    RUNWAY_EXIT = auto()
    AIBT = auto()
    ARRIVAL_TIME = auto()
    """The ALDT, or else the AIBT, or else the ELDT."""
    UNPARKED_TIME = auto()
    """For an arrival with no AIBT: the ALDT, or else the ELDT, or else the SIBT."""
    TAXI_IN_S = auto()
    OCCUPANCY_S = auto()
    EXCESS_S = auto()
    """The taxi-in time minus the typical one for its stand and runway."""
    RECORDED_ALDT = auto()
    """A cache of `TurnaroundLog`: the landing time in the arrival's record."""

    SOBT = auto()
    TOBT = auto()
    ASAT = auto()
    PUSHBACK_APPROVAL = auto()
    AOBT = auto()
    RUNWAY_ENTRY = auto()
    ATOT = auto()
    DUE_TIME = auto()
    """The SOBT, or else the TOBT."""
    DEPARTURE_TIME = auto()
    """`DUE_TIME`, or else the AOBT."""
    KNOWN_FROM = auto()
    LEFT_AT = auto()
    """When a departure is known to have left its stand, or was withdrawn."""
    SAMPLE_ID = auto()
    """A hash of the callsign and `DUE_TIME`, by which online learning samples departures."""


class MovementNames(Struct, gc=False):
    """Names are normalised, and empty where they are missing."""

    callsign: str
    airline: str
    designator: str
    wingspan_code: str | None
    stand: str
    apron: str
    runway: str
    airport: str
    """A departure's destination, or an arrival's origin."""
    sid: str
    category_keys: tuple[str, ...] | None = None
    """Cached by `MovementIndex.get_category_keys`."""

    @property
    def route_key(self) -> str:
        return f"{self.airline} {self.airport}"

    @property
    def location_key(self) -> str:
        return f"{self.stand} {self.runway}"


def get_valid_taxi_in_s(aldt: float, aibt: float) -> float | None:
    """Return the taxi-in time, or None if it is invalid and so excluded from training and scoring."""
    return aibt - aldt if 0 < aibt - aldt <= MAX_TAXI_IN_S else None


def get_valid_arrival_occupancy_s(threshold_crossing: float, runway_exit: float) -> float | None:
    return runway_exit - threshold_crossing if 20 <= runway_exit - threshold_crossing <= 180 else None


@lru_cache(4096)
def identify_stand_and_apron(text: str | None) -> tuple[str, int, str, int]:
    """Return the normalised name and the id of the stand `text`, and those of its apron."""
    stand, stand_id = identify_stand(text)
    return stand, stand_id, get_apron(stand), hash_name(get_apron(stand))


@lru_cache(1024)
def describe_aircraft(type_name: str | None, wake: str | None) -> tuple[str, str | None, int, float, float]:
    """Return the designator, the wingspan code, and the values of `FAMILY_ID` and the two wingspan columns."""
    aircraft = find_aircraft_type(type_name) if type_name else None
    designator = aircraft.designator if aircraft else (type_name or "").upper()
    wingspan_code = aircraft.wingspan_code if aircraft else None
    wingspan_index = get_wingspan_index(wingspan_code, wake)
    min_turnaround_s = _MIN_TURNAROUND_S[int(wingspan_index) if wingspan_index >= 0 else _DEFAULT_WINGSPAN_INDEX]
    return designator, wingspan_code, hash_name(designator[:3]), wingspan_index, min_turnaround_s

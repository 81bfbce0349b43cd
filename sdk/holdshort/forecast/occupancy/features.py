"""The occupancy features of a flight on an empty runway. The traffic kernel adds time and traffic."""

from functools import lru_cache
from math import cos, radians, sin

from holdshort.airport.airport import Airport
from holdshort.flights.events import Weather
from holdshort.forecast.features.flight import FlightFeatures
from holdshort.forecast.features.identifiers import hash_name
from holdshort.forecast.features.schema import OCCUPANCY_TRAFFIC_DEFAULTS
from holdshort.forecast.occupancy.physics import (
    BACKTRACK_SPEED_M_S,
    TakeoffPerformance,
    compute_density_ratio,
    compute_performance,
    compute_roll_s,
    compute_tailwind_kt,
    parse_runway_heading_deg,
)

_TRAFFIC_DEFAULTS = tuple(OCCUPANCY_TRAFFIC_DEFAULTS.values())


@lru_cache(maxsize=4096)
def hash_category(name: str) -> float:
    """Hash `name` to an integer that float32 represents exactly. The empty string maps to 0."""
    return float(hash_name(name.upper()) & 0xFFFFFF)


def build_departure_row(features: FlightFeatures, airport: Airport | None, weather: Weather | None) -> list[float]:
    attributes, route, bearing_deg = features.attributes, features.route_estimate.route, features.bearing_deg
    return build_occupancy_row(
        compute_performance(attributes.type, features.wake, attributes.takeoff_weight_kg, attributes.liftoff_speed_kt),
        *_compute_runway_conditions(airport, features.runway, weather),
        route.entry_distance_m if route else 0.0,
        (route and route.backtrack_m) or None,
        (0.0, hash_category(features.runway), hash_category(attributes.callsign[:3])),
        taxi_s=features.unimpeded_s,
        time_vector=(0.0, 1.0),
        bearing_vector=(0.0, 0.0) if bearing_deg is None else (sin(radians(bearing_deg)), cos(radians(bearing_deg))),
    )


@lru_cache(maxsize=32)
def _compute_runway_conditions(
    airport: Airport | None, runway_name: str, weather: Weather | None
) -> tuple[float, float, float]:
    """Return the air density ratio, the elevation in metres and the tailwind in knots."""
    weather = weather or Weather()
    elevation_m = (airport.elevation_m if airport else None) or 0.0
    runway = airport.find_runway(runway_name) if airport and runway_name else None
    heading_deg = runway.heading_deg if runway else parse_runway_heading_deg(runway_name)
    return (
        compute_density_ratio(elevation_m, weather.temperature_c, weather.pressure_hpa),
        elevation_m,
        compute_tailwind_kt(heading_deg, weather.wind_direction_deg, weather.wind_speed_kt),
    )


def build_occupancy_row(
    aircraft: TakeoffPerformance,
    density_ratio: float,
    elevation_m: float,
    tailwind_kt: float,
    entry_distance_m: float,
    backtrack_m: float | None,
    category_codes: tuple[float, float, float],
    *,
    holding_s: float = 0.0,
    taxi_s: float = 0.0,
    time_vector: tuple[float, float] = (0.0, 0.0),
    bearing_vector: tuple[float, float] = (0.0, 0.0),
) -> list[float]:
    """Return the values of `OCCUPANCY_FEATURES` at runway entry. `backtrack_m` 0 is a turn with no taxi."""
    backtrack_s, turn_s = (0.0, 0.0) if backtrack_m is None else (backtrack_m / BACKTRACK_SPEED_M_S, aircraft.turn_s)
    recent_excess_s, at_entry = 0.0, 1.0
    return [
        aircraft.line_up_s,
        backtrack_s,
        turn_s,
        compute_roll_s(aircraft, density_ratio, tailwind_kt),
        holding_s,
        recent_excess_s,
        elevation_m,
        aircraft.load,
        tailwind_kt,
        entry_distance_m,
        *category_codes,
        at_entry,
        holding_s,
        aircraft.wake_rank,
        aircraft.typical_speed_kt,
        aircraft.typical_roll_s,
        taxi_s,
        *time_vector,
        *bearing_vector,
        *_TRAFFIC_DEFAULTS,
    ]


def estimate_unimpeded_occupancy(features: FlightFeatures) -> tuple[float, int]:
    """Return the typical occupancy in seconds with no wait, and the wake rank."""
    aircraft, route = compute_performance(features.attributes.type, features.wake), features.route_estimate.route
    occupancy_s = aircraft.line_up_s + aircraft.typical_roll_s
    if route and route.backtrack_m:
        occupancy_s = occupancy_s + route.backtrack_m / BACKTRACK_SPEED_M_S + aircraft.turn_s
    return occupancy_s, aircraft.wake_rank

"""Traffic-independent features of a departure, from the airport layout and the pack's priors."""

import re
from bisect import bisect_left
from functools import cached_property, lru_cache
from math import hypot, nan

from msgspec import Struct

from holdshort.airport.aircraft_types import find_aircraft_type
from holdshort.airport.airport import Airport
from holdshort.forecast.features.identifiers import hash_name, identify_runway, identify_stand
from holdshort.forecast.features.movements import DepartureAttributes
from holdshort.forecast.features.priors import AirportPriors
from holdshort.forecast.features.routes import NO_CLOSURES, RouteEstimate, RouteEstimator, Routing

_MIN_UNIMPEDED_S = 90.0
_NEARBY_RADIUS_M = 200.0
"""Pushbacks and arrivals within this radius of a stand usually use the same taxilane."""
_WINGSPAN_CODE_INDEXES = {wingspan_code: float(index) for index, wingspan_code in enumerate("ABCDEF")}
_WAKE_TO_WINGSPAN_INDEX = {"L": 0.0, "M": 2.0, "H": 4.0, "J": 5.0}
_APRON_PATTERN = re.compile(r"[A-Z]+|\d(?=\d\d)|")
_NO_EFFECTS = (0.0,) * len(AirportPriors().effects)


class FlightFeatures(Struct, frozen=True, gc=False):
    attributes: DepartureAttributes
    runway: str
    """The normalised name, or the empty string."""
    wake: str | None
    bearing_deg: float | None
    route_estimate: RouteEstimate
    unimpeded_s: float
    typical_s: float
    """`unimpeded_s` plus the airport's mean delay."""
    category_keys: tuple[str, ...]
    """The key in each of `CATEGORY_GROUPS`, or the empty string where it is missing."""
    values: list[float]
    """The values of `FLIGHT_FEATURES`."""
    nearby_stand_ids: frozenset[int]
    unknown_inputs: tuple[str, ...]


class FlightFeatureBuilder:
    def __init__(self, airport: Airport | None, priors: AirportPriors) -> None:
        self.airport = airport
        self.priors = priors
        self.get_direction = lru_cache(8192)(self._identify_direction)
        self.route_estimator = RouteEstimator(airport, priors)
        self.get_nearby_stand_ids = lru_cache(2048)(self._find_nearby_stand_ids)
        self._runway_indexes = {name: float(index) for index, name in enumerate(sorted(priors.get_effects("runway")))}

    def build_features(
        self, attributes: DepartureAttributes, aobt: float | None = None, routing: Routing = NO_CLOSURES
    ) -> FlightFeatures:
        priors = self.get_priors(attributes.sobt or aobt or 0.0)
        stand, runway = identify_stand(attributes.stand)[0], identify_runway(attributes.runway)[0]
        aircraft = find_aircraft_type(attributes.type) if attributes.type else None
        wake = attributes.wake or (aircraft.wake if aircraft else None)
        wingspan_code = aircraft.wingspan_code if aircraft else None
        route_estimate = self.route_estimator.get_estimate(
            attributes.stand, attributes.runway, attributes.entry, wingspan_code, routing
        )
        route = route_estimate.route
        designator = aircraft.designator if aircraft else (attributes.type or "").upper()
        category_keys = build_category_keys(
            attributes.callsign, stand, runway, designator, attributes.destination, attributes.sid
        )
        effects = list(map(dict.get, priors.effects, category_keys, _NO_EFFECTS, strict=True))
        route_s = priors.route_s if route_estimate.duration_s is None else route_estimate.duration_s
        unimpeded_s = max(priors.base_s + priors.route_weight * route_s + sum(effects), _MIN_UNIMPEDED_S)
        if attributes.deicing:
            unimpeded_s += priors.deicing_s
        values = [
            unimpeded_s,
            route_s,
            nan if route_estimate.distance_m is None else route_estimate.distance_m,
            *((route.turning_deg, route.handovers, route.runway_crossings) if route else (nan, nan, nan)),
            self._runway_indexes.get(runway, nan),
            get_wingspan_index(wingspan_code, wake),
            nan if attributes.international is None else attributes.international,
            attributes.restricted or attributes.ctot is not None,
            attributes.deicing or 0.0,
            *effects,
        ]
        unknown_inputs = () if route else self._find_unknown_locations(attributes, stand, runway)
        return FlightFeatures(
            attributes,
            runway,
            wake,
            self.get_direction(attributes.sid, attributes.destination)[1],
            route_estimate,
            unimpeded_s,
            unimpeded_s + priors.queue_s,
            category_keys,
            values,
            self.get_nearby_stand_ids(stand),
            unknown_inputs if aircraft else (*unknown_inputs, "type"),
        )

    def get_priors(self, timestamp: float) -> AirportPriors:
        """Return the priors for `timestamp`. Training overrides this to use out-of-fold priors."""
        return self.priors

    def _identify_direction(self, sid: str | None, destination: str | None) -> tuple[int, float | None]:
        """Return the id of the departure direction, which is 0 if it is unknown, and the bearing."""
        direction, bearing_deg = self.priors.compute_direction(sid, destination)
        return hash_name(direction), bearing_deg

    @cached_property
    def _stand_table(self) -> list[tuple[float, float, int]]:
        """The position and the id of each stand, from west to east."""
        stands = self.airport.stands.values() if self.airport else ()
        return sorted((stand.x, stand.y, identify_stand(stand.name)[1]) for stand in stands)

    def _find_nearby_stand_ids(self, name: str) -> frozenset[int]:
        nearby_ids = [hash_name(name)] if name else []
        if name and self.airport and (stand := self.airport.find_stand(name)):
            table, east_m, north_m = self._stand_table, stand.x, stand.y
            start, end = (
                bisect_left(table, (east_m + offset_m,)) for offset_m in (-_NEARBY_RADIUS_M, _NEARBY_RADIUS_M)
            )
            nearby_ids += [
                stand_id for x, y, stand_id in table[start:end] if hypot(x - east_m, y - north_m) < _NEARBY_RADIUS_M
            ]
        return frozenset(nearby_ids)

    def _find_unknown_locations(self, attributes: DepartureAttributes, stand: str, runway: str) -> tuple[str, ...]:
        airport = self.airport
        is_in_layout = {
            "stand": airport and attributes.stand and airport.find_stand(attributes.stand),
            "runway": airport and attributes.runway and airport.find_runway(attributes.runway),
        }
        return tuple(
            group
            for group, name in (("stand", stand), ("runway", runway))
            if name not in self.priors.get_effects(group) and not is_in_layout[group]
        )


def get_wingspan_index(wingspan_code: str | None, wake: str | None) -> float:
    """Return 0 to 5 for codes A to F, estimated from `wake` if `wingspan_code` is None, or else NaN."""
    return _WINGSPAN_CODE_INDEXES[wingspan_code] if wingspan_code else _WAKE_TO_WINGSPAN_INDEX.get(wake or "", nan)


@lru_cache(4096)
def get_apron(stand: str) -> str:
    return match[0] if (match := _APRON_PATTERN.match(stand)) else stand


def get_airline(callsign: str) -> str:
    return callsign[:3] if callsign[:3].isalpha() else ""


def build_category_keys(
    callsign: str, stand: str, runway: str, designator: str, destination: str | None, sid: str | None
) -> tuple[str, ...]:
    """Return the key in each of `CATEGORY_GROUPS`. For an arrival, `destination` is its origin."""
    callsign = callsign.upper()
    apron, airline = get_apron(stand), get_airline(callsign)
    return (
        runway,
        stand,
        f"{stand} {runway}" if stand and runway else "",
        f"{apron} {runway}" if stand and runway else "",
        airline,
        designator,
        f"{airline} {designator}" if airline and designator else "",
        f"{airline} {apron} {runway}" if airline and stand else "",
        (destination or "").upper(),
        callsign,
        (sid or "").upper(),
    )

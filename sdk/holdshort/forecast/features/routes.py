"""The route that a forecast assumes for a flight, including diversions around closed taxiways."""

from contextlib import suppress
from functools import lru_cache

from msgspec import Struct

from holdshort.airport.airport import Airport
from holdshort.airport.route import Route
from holdshort.errors import HoldshortError
from holdshort.forecast.features.link_kernel import LinkTable, RouteLinks
from holdshort.forecast.features.priors import AirportPriors

_ESTIMATED_SPEED_M_S = 7.0


class Diversion(Struct, frozen=True, array_like=True):
    """A closure that a flight encountered at `distance_m` along its route."""

    closed_taxiways: frozenset[str]
    distance_m: float


class Routing(Struct, frozen=True, array_like=True):
    """The closures that determine a flight's route: those at off-block, then each later diversion."""

    closed_taxiways: frozenset[str] = frozenset()
    diversions: tuple[Diversion, ...] = ()


NO_CLOSURES = Routing()


class RouteEstimate(Struct, frozen=True, gc=False):
    """A stand-to-runway route, or only an estimated distance. All fields are None if neither exists."""

    route: Route | None = None
    route_links: RouteLinks | None = None
    distance_m: float | None = None
    duration_s: float | None = None
    """At nominal speeds, which is a model input."""
    taxi_s: float | None = None
    """At the fitted link times, as `Model.route` reports it."""


class RouteEstimator:
    def __init__(self, airport: Airport | None, priors: AirportPriors) -> None:
        self._airport = airport
        self._priors = priors
        self.link_table = LinkTable(airport.links if airport else (), priors.trained_link_ids)
        self.get_estimate = lru_cache(8192)(self._estimate_route)

    def _estimate_route(
        self, stand: str | None, runway: str | None, entry: str | None, wingspan_code: str | None, routing: Routing
    ) -> RouteEstimate:
        airport, priors = self._airport, self._priors
        if airport is None or not stand or not runway:
            return RouteEstimate()
        # Relax the entry and wingspan constraints in turn: the layout may lack or misstate either.
        for candidate_entry, code in ((entry, wingspan_code), (None, wingspan_code), (entry, None), (None, None)):
            try:
                route = airport.find_route(
                    stand, runway, entry=candidate_entry, wingspan_code=code, closed=routing.closed_taxiways
                )
            except HoldshortError:
                continue
            for diversion in routing.diversions:
                # With no alternative, the flight keeps its route and waits for the taxiway to reopen.
                with suppress(HoldshortError):
                    route = airport.reroute(
                        route, diversion.distance_m, closed=diversion.closed_taxiways, wingspan_code=code
                    )
            route_links = RouteLinks(self.link_table, route) if route.links and priors.link_s else None
            taxi_s = priors.estimate_taxi_s(route)
            return RouteEstimate(route, route_links, route.distance_m, route.estimated_taxi_s, taxi_s)
        distance_m = airport.estimate_distance_m(stand, runway)
        if distance_m is None:
            return RouteEstimate()
        duration_s = distance_m / _ESTIMATED_SPEED_M_S
        return RouteEstimate(None, None, distance_m, duration_s, duration_s)

"""Detour test that distinguishes a simulator's traffic flow from real one-way rules."""

from copy import replace
from statistics import fmean

from holdshort import NoRouteError
from holdshort.airport import Airport

MAX_SAMPLE_STANDS = 40
MAX_DETOUR_M = 2000.0
"""Mean over the stands. Real one-way rules add a few hundred metres, rarely 1,000 m."""


def compute_one_way_detour_m(airport: Airport) -> float:
    """Return the mean route length added by one-way taxiways, for the worst-affected runway."""
    if not any(taxiway.one_way for taxiway in airport.taxiways):
        return 0.0
    two_way_airport = Airport(
        replace(airport.layout, taxiways=[replace(taxiway, one_way=False) for taxiway in airport.taxiways])
    )
    stands = list(airport.graph.stand_nodes)
    stands = stands[:: len(stands) // MAX_SAMPLE_STANDS + 1]

    def compute_detour_m(stand: str, runway: str) -> float:
        try:
            return airport.find_route(stand, runway).distance_m - two_way_airport.find_route(stand, runway).distance_m
        except NoRouteError:
            return 0.0

    return max(fmean([compute_detour_m(stand, runway) for stand in stands] or [0]) for runway in airport.runways)

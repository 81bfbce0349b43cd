"""Detection of the defects of a layout that affect its routes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum

from msgspec import Struct

from holdshort.airport.airport import Airport
from holdshort.airport.geometry import Point, SegmentIndex
from holdshort.airport.layout import Runway, Stand
from holdshort.airport.route import Route
from holdshort.errors import NoRouteError

MAX_TAXIWAY_DISTANCE_M = 200.0
"""A stand that is farther from every taxiway lies outside the mapped network."""
MAX_STARTER_EXTENSION_M = 1500.0
MIN_STARTER_EXTENSION_M = 100.0


class ProblemKind(StrEnum):
    UNREACHABLE_STAND = "unreachable_stand"
    UNREACHABLE_RUNWAY = "unreachable_runway"
    PARTLY_REACHABLE_RUNWAY = "partly_reachable_runway"
    BACKTRACK = "backtrack"
    ENTRY_BEFORE_RUNWAY_START = "entry_before_runway_start"
    UNUSED_AREA = "unused_area"
    UNUSED_STANDARD_ROUTE = "unused_standard_route"


class LayoutProblem(Struct, frozen=True):
    kind: ProblemKind
    name: str
    """The name of the stand, runway, taxiway, area or standard route."""
    cause: str
    """A predicate whose subject is `name`, such as `has no taxiway within 200 m`."""
    position: Point
    """In the airport's projected coordinates (metres)."""

    @property
    def message(self) -> str:
        return f"{_SUBJECTS.get(self.kind, 'Runway')} {self.name} {self.cause}."


_SUBJECTS = {
    ProblemKind.UNREACHABLE_STAND: "Stand",
    ProblemKind.ENTRY_BEFORE_RUNWAY_START: "Taxiway",
    ProblemKind.UNUSED_AREA: "Control area",
    ProblemKind.UNUSED_STANDARD_ROUTE: "Standard route",
}


def list_all_routes(airport: Airport) -> list[Route]:
    """Return the full-length departure route of every stand and runway that has one."""
    routes = []
    for runway in airport.runways:
        for stand in airport.stands:
            with suppress(NoRouteError):
                routes.append(airport.find_route(stand, runway))
    return routes


def find_layout_problems(airport: Airport) -> list[LayoutProblem]:
    routes = list_all_routes(airport)
    return [
        *_iter_stand_problems(airport, routes),
        *_iter_runway_problems(airport, routes),
        *_iter_entry_problems(airport),
        *_iter_unused_rules(airport, routes),
    ]


def _iter_stand_problems(airport: Airport, routes: Sequence[Route]) -> Iterator[LayoutProblem]:
    reachable_names = {route.stand for route in routes}
    stands = [stand for stand in airport.stands.values() if stand.name not in reachable_names]
    segments = SegmentIndex([taxiway.points for taxiway in airport.taxiways if stands and not taxiway.lead_in])
    for stand in stands:
        cause = _explain_unreachable_stand(airport, stand, segments)
        yield LayoutProblem(ProblemKind.UNREACHABLE_STAND, stand.name, cause, (stand.x, stand.y))


def _explain_unreachable_stand(airport: Airport, stand: Stand, segments: SegmentIndex) -> str:
    point, pavements = (stand.x, stand.y), airport.graph.pavements
    if any(_intersects_runway(point, point, pavement) for pavement in pavements):
        return "is placed on a runway"
    if stand.name in airport.graph.stand_nodes:
        return "has only lines that lead to no runway"
    distances_m, fractions = segments.compute_distances(*point)
    if len(distances_m):
        index = distances_m.argmin()
        nearest_point = (
            segments.x[index] + fractions[index] * segments.dx[index],
            segments.y[index] + fractions[index] * segments.dy[index],
        )
        if any(_intersects_runway(point, nearest_point, pavement) for pavement in pavements):
            return "has no taxiway on the same side of the runway"
        if distances_m[index] <= MAX_TAXIWAY_DISTANCE_M:
            return "is not connected to a taxiway that leads to a runway"
    return f"has no taxiway within {MAX_TAXIWAY_DISTANCE_M:g} m"


def _intersects_runway(start: Point, end: Point, runway: Runway) -> bool:
    """Return whether `start` is on `runway`, or the segment from it to `end` crosses the centreline."""
    (along0, across0), (along1, across1) = runway.to_runway_coordinates(*start), runway.to_runway_coordinates(*end)
    if across0 * across1 < 0:
        return 0 <= along0 + (along1 - along0) * across0 / (across0 - across1) <= runway.length_m
    return abs(across0) <= runway.width_m / 2 and 0 <= along0 <= runway.length_m


def _format_stand_count(count: int) -> str:
    return f"{count:,} stand{'s' * (count != 1)}"


def _iter_runway_problems(airport: Airport, routes: Sequence[Route]) -> Iterator[LayoutProblem]:
    routes_by_runway: dict[str, list[Route]] = defaultdict(list)
    for route in routes:
        routes_by_runway[route.runway].append(route)
    reachable_count = len({route.stand for route in routes})
    for name, runway in airport.runways.items():
        unreachable_count = reachable_count - len(routes_by_runway[name])
        if not airport.get_entries(name):
            cause = "is unreachable, as no taxiway leads onto it"
            yield LayoutProblem(ProblemKind.UNREACHABLE_RUNWAY, name, cause, runway.start)
        elif unreachable_count:
            kind = ProblemKind.PARTLY_REACHABLE_RUNWAY if routes_by_runway[name] else ProblemKind.UNREACHABLE_RUNWAY
            cause = f"is unreachable from {_format_stand_count(unreachable_count)} with a route to another"
            yield LayoutProblem(kind, name, cause, runway.start)
        if backtracks_m := [route.backtrack_m for route in routes_by_runway[name] if route.backtrack_m]:
            length = f"{min(backtracks_m):,.0f} m" + (" or more" if max(backtracks_m) > min(backtracks_m) + 1 else "")
            cause = f"takes a backtrack of {length} from {_format_stand_count(len(backtracks_m))}"
            yield LayoutProblem(ProblemKind.BACKTRACK, name, cause, runway.start)


def _iter_entry_problems(airport: Airport) -> Iterator[LayoutProblem]:
    """Yield the taxiways that end on an extended centreline: the runway may be mapped only from its threshold."""
    graph = airport.graph
    links_by_node = defaultdict(list)
    for link in graph.links:
        for node in link.nodes:
            links_by_node[node].append(link)
    dead_ends = [
        (graph.points[node], links[0].name)
        for node, links in links_by_node.items()
        if len(links) == 1 and not links[0].lead_in and not links[0].on_runway
    ]
    for runway in airport.runways.values():
        for point, taxiway in dead_ends:
            along_m, across_m = runway.to_runway_coordinates(*point)
            if abs(across_m) > runway.width_m / 2 or not MIN_STARTER_EXTENSION_M <= -along_m <= MAX_STARTER_EXTENSION_M:
                continue
            if not any(
                _intersects_runway(point, runway.get_point_at(-1), other)
                for other in graph.pavements
                if not other.has_same_pavement(runway)
            ):
                cause = (
                    f"ends on the extended centreline {-along_m:,.0f} m before the start of runway {runway.name}, "
                    "so it is not an entry; extend the runway if the take-off run starts there"
                )
                yield LayoutProblem(ProblemKind.ENTRY_BEFORE_RUNWAY_START, taxiway, cause, point)


def _iter_unused_rules(airport: Airport, routes: Sequence[Route]) -> Iterator[LayoutProblem]:
    if not routes:
        return
    used_areas = {sector for route in routes if not route.sectors_assumed for sector in route.sectors}
    for area in airport.areas:
        if area.name not in used_areas:
            cause = "is a sector of no departure route; check its outline, runways and priority"
            yield LayoutProblem(ProblemKind.UNUSED_AREA, area.name, cause, area.rings[0][0])
    used_names = {route.standard_route for route in routes}
    for rule in airport.layout.standard_routes:
        if rule.name not in used_names:
            position = rule.points[0] if rule.points else airport.runways[rule.runways[0]].start
            yield LayoutProblem(ProblemKind.UNUSED_STANDARD_ROUTE, rule.name, "is followed by no route", position)

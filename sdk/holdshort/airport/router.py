"""Route selection for a stand and a runway, and diagnosis when no route exists."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from holdshort.airport.geometry import SegmentIndex
from holdshort.airport.identifiers import normalize_taxiway
from holdshort.airport.layout import Layout, Runway, StandardRoute
from holdshort.airport.route import Route
from holdshort.airport.route_builder_kernel import RouteBuilder
from holdshort.airport.route_kernel import ShortestPathTree
from holdshort.airport.route_search import ArcGraph, get_max_entry_distance_m, reverse_path
from holdshort.airport.taxiway_graph import TaxiwayGraph

START_TOLERANCE_M = 5.0
WAYPOINT_TOLERANCE_M = 5.0
"""A waypoint matches every link whose distance is within this tolerance of the nearest link's."""


class RouteRequest(NamedTuple):
    """Route constraints that are independent of the stand."""

    runway: Runway
    entry: str | None = None
    wingspan_code: str | None = None
    closed: frozenset[str] = frozenset()
    obey_one_way: bool = True
    vacate_m: float | None = None
    """For an arrival, the distance from the runway's start at which it has slowed to taxi speed.

    An arrival's path is searched from the stand to the runway, with one-way taxiways reversed.
    """


class Router:
    def __init__(self, layout: Layout, graph: TaxiwayGraph) -> None:
        self._graph = graph
        self._arcs = ArcGraph(graph, layout.strict_turns)
        self._route_builder = RouteBuilder(layout, self._arcs)
        self._pavement_names = {
            name: pavement.name for pavement in graph.pavements for name in pavement.name.split("/")
        }
        self._entries = {
            runway.name: self._arcs.find_entries(runway, self._get_pavement_name(runway)) for runway in layout.runways
        }
        self._get_cached_tree = lru_cache(maxsize=128)(self._build_tree)
        self._get_cached_route = lru_cache(maxsize=8192)(self._build_route)

    def _get_pavement_name(self, runway: Runway) -> str:
        return self._pavement_names.get(runway.name, runway.name)

    def get_entries(self, runway: Runway) -> dict[str, float]:
        """Return the entry taxiways of `runway` with their distances from its start, in ascending order."""
        entry_distances_m: dict[str, float] = {}
        for arc, along_m in sorted(self._entries[runway.name].items(), key=lambda entry: entry[1]):
            link = self._graph.links[arc >> 1]
            if arc not in self._arcs.wrong_way_arcs and not link.on_runway:
                entry_distances_m.setdefault(link.name, max(0.0, along_m))
        return entry_distances_m

    def find_route(self, stand: str, request: RouteRequest, standard_routes: list[StandardRoute]) -> Route | None:
        """Return the first feasible route among `standard_routes`, or else the lowest-cost route."""
        for standard_route in (*standard_routes, None):
            effective_request = request
            if standard_route and standard_route.entry and not request.entry:
                effective_request = request._replace(entry=standard_route.entry)
            path = self._find_path(stand, effective_request, standard_route)
            if path:
                return self._get_route(stand, effective_request, path, standard_route)
        return None

    def _get_route(
        self, stand: str, request: RouteRequest, path: list[int], standard_route: StandardRoute | None = None
    ) -> Route:
        # A closure leaves most routes unchanged, so the cache is keyed by path.
        return self._get_cached_route(
            stand, request.runway, tuple(path), bool(request.entry), standard_route, request.vacate_m
        )

    def reroute(self, route: Route, link_index: int, request: RouteRequest) -> Route | None:
        """Return `route` with the part after `link_index` replaced, if that part uses a closed taxiway."""
        closed_arcs, arcs = self._find_closed_arcs(request), list(route.arcs)
        # An aircraft that is on a closed taxiway has to leave it first.
        kept_count = link_index + 1
        while kept_count < len(arcs) and closed_arcs.issuperset(arcs[kept_count - 1 : kept_count + 1]):
            kept_count += 1
        if closed_arcs.isdisjoint(arcs[kept_count:]):
            return route
        kept_arcs = arcs[:kept_count]
        if route.is_arrival:
            tail = reverse_path(kept_arcs)
            tree = self._arcs.build_tree(tail[:1], np.zeros(1), self._find_excluded_arcs(request) - {tail[0]})
            path = tree.trace_path(self._arcs.get_outgoing_arcs(self._graph.stand_nodes[route.stand]))
            if not path or len(path) == 1:
                return None
            return self._get_route(route.stand, request, self._arcs.remove_cycles(path[:-1]) + tail)
        is_intersection = not route.backtrack_m and route.entry_distance_m > get_max_entry_distance_m(
            request.runway, False
        )
        for candidate in (request._replace(entry=route.entry), request) if is_intersection else (request,):
            tree = self._get_cached_tree(candidate, None)
            next_arc = self._arcs.find_next_arc(kept_arcs[-1], tree)
            if next_arc is not None and (path := tree.trace_path([next_arc])):
                return self._get_route(route.stand, candidate, kept_arcs + self._arcs.remove_cycles(path))
        return None

    def explain_missing_route(self, stand: str, request: RouteRequest) -> str:
        runway = request.runway
        if stand not in self._graph.stand_nodes:
            return f"no taxiway reaches stand {stand}"
        if not self._entries[runway.name]:
            return f"no taxiway reaches runway {runway.name}"
        if request.entry and not self._find_terminal_arcs(request):
            entries = " ".join(self.get_entries(runway))
            if request.vacate_m is not None:
                return f"{request.entry} is not an exit from runway {runway.name}; its taxiways are {entries}"
            return f"{request.entry} is not an entry to runway {runway.name}; its entries are {entries}"
        runway_text = f"runway {runway.name}" + (f" at {request.entry}" if request.entry else "")
        endpoints = f"stand {stand} to {runway_text}" if request.vacate_m is None else f"{runway_text} to stand {stand}"
        links = self._graph.links
        closed = set(map(normalize_taxiway, request.closed))
        if path := self._find_path(stand, request := request._replace(closed=frozenset()), None):
            closed_names = [name for name in self._list_taxiway_names(path) if normalize_taxiway(name) in closed]
            return f"no route from {endpoints} with taxiway {' '.join(closed_names)} closed"
        code = request.wingspan_code
        if code and (path := self._find_path(stand, request := request._replace(wingspan_code=None), None)):
            restricted = [arc for arc in path if (links[arc >> 1].wingspan_code or code) < code]
            names = " ".join(self._list_taxiway_names(restricted))
            return f"no route from {endpoints} permits wingspan code {code}; too narrow: {names}"
        if path := self._find_path(stand, request._replace(obey_one_way=False), None):
            one_way_names = self._list_taxiway_names([arc for arc in path if arc in self._get_wrong_way_arcs(request)])
            return f"every route from {endpoints} runs against a one-way taxiway, such as {' '.join(one_way_names)}"
        return f"the taxiways don't connect {endpoints}"

    def _list_taxiway_names(self, path: list[int]) -> list[str]:
        return list(dict.fromkeys(self._graph.links[arc >> 1].name for arc in path))

    def _find_path(self, stand: str, request: RouteRequest, standard_route: StandardRoute | None) -> list[int] | None:
        node = self._graph.stand_nodes.get(stand)
        if node is None:
            return None
        path = self._get_cached_tree(request, standard_route).trace_path(self._arcs.get_outgoing_arcs(node))
        return path and self._arcs.remove_cycles(path)

    def _find_terminal_arcs(self, request: RouteRequest) -> dict[int, float]:
        """Return the arcs at which the path may end, with their distances from the runway's start."""
        entries = self._entries[request.runway.name]
        if not request.entry:
            return entries
        return {arc: entries[arc] for arc in self._arcs.find_named_arcs(request.entry) if arc in entries}

    def _get_wrong_way_arcs(self, request: RouteRequest) -> set[int]:
        return {arc ^ (request.vacate_m is not None) for arc in self._arcs.wrong_way_arcs}

    def _find_closed_arcs(self, request: RouteRequest) -> set[int]:
        return {arc for name in request.closed for arc in self._arcs.find_named_arcs(name)}

    def _find_excluded_arcs(self, request: RouteRequest) -> set[int]:
        excluded_arcs = self._find_closed_arcs(request)
        if request.obey_one_way:
            excluded_arcs |= self._get_wrong_way_arcs(request)
        if code := request.wingspan_code:
            restricted = [link.id for link in self._graph.links if (link.wingspan_code or code) < code]
            excluded_arcs.update(2 * link + direction for link in restricted for direction in (0, 1))
        return excluded_arcs

    def _build_tree(self, request: RouteRequest, standard_route: StandardRoute | None) -> ShortestPathTree:
        arcs = self._find_terminal_arcs(request)
        if request.vacate_m is None:
            costs = self._arcs.compute_entry_costs(arcs, request.runway, bool(request.entry))
        else:
            costs = self._arcs.compute_exit_costs(arcs, request.runway, 0.0 if request.entry else request.vacate_m)
        steps = list(self._iter_steps(standard_route)) if standard_route else []
        has_names = bool(standard_route and standard_route.via)
        return self._arcs.build_tree(arcs, costs, self._find_excluded_arcs(request), steps, has_names)

    def _iter_steps(self, standard_route: StandardRoute) -> Iterator[list[int]]:
        for name in standard_route.via:
            yield self._arcs.find_named_arcs(name)
        for point in standard_route.points:
            distances_m, _ = self._segments.compute_distances(*point)
            nearest_indexes = np.flatnonzero(distances_m <= distances_m.min() + WAYPOINT_TOLERANCE_M)
            yield [
                2 * self._segments.indexes[index][0] + direction for index in nearest_indexes for direction in (0, 1)
            ]

    @cached_property
    def _segments(self) -> SegmentIndex:
        return SegmentIndex([link.points for link in self._graph.links])

    def _build_route(
        self,
        stand: str,
        runway: Runway,
        path: tuple[int, ...],
        has_explicit_entry: bool,
        standard_route: StandardRoute | None,
        vacate_m: float | None,
    ) -> Route:
        taxi_arcs, entries, pavement = list(path), self._entries[runway.name], self._get_pavement_name(runway)
        # Cycle removal can leave a path that ends along the runway.
        while len(taxi_arcs) > 1 and self._graph.links[taxi_arcs[-1] >> 1].name == pavement:
            taxi_arcs.pop()
        node = self._arcs.heads.item(taxi_arcs[-1])
        along_m = entries.get(taxi_arcs[-1]) or runway.to_runway_coordinates(*self._graph.points[node])[0]
        backtrack = []
        if vacate_m is None and along_m > get_max_entry_distance_m(runway, has_explicit_entry):
            backtrack = list(self._iter_runway_arcs(runway, node, START_TOLERANCE_M))
        elif vacate_m is not None and along_m < vacate_m and not has_explicit_entry:
            backtrack = list(self._iter_runway_arcs(runway, node, vacate_m))
        standard_name = standard_route.name if standard_route else None
        return self._route_builder.build_route(
            stand, runway, taxi_arcs, backtrack, along_m, standard_name, vacate_m is not None
        )

    def _iter_runway_arcs(self, runway: Runway, node: int, target_m: float) -> Iterator[int]:
        """Yield the centreline's arcs from `node` to the first node at or beyond `target_m`."""
        graph, heads, pavement = self._graph, self._arcs.heads, self._get_pavement_name(runway)
        sign = 1 if runway.to_runway_coordinates(*graph.points[node])[0] < target_m else -1

        def get_remaining_m(node: int) -> float:
            return sign * (target_m - runway.to_runway_coordinates(*graph.points[node])[0])

        while get_remaining_m(node) > 0:
            runway_arcs = [arc for arc in self._arcs.get_outgoing_arcs(node) if graph.links[arc >> 1].name == pavement]
            arc = min(runway_arcs, key=lambda arc: get_remaining_m(int(heads[arc])))
            head = int(heads[arc])
            if get_remaining_m(head) >= get_remaining_m(node):
                return
            yield arc
            node = head

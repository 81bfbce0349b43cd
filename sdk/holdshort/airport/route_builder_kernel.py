# cython: infer_types=True
"""Conversion of an arc path to a `Route`. Indexes are unchecked: they come from an `ArcGraph`."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import fabs, remainder

from holdshort.airport.identifiers import is_generated
from holdshort.airport.route import Route
from holdshort.airport.route_search import reverse_path
from holdshort.airport.sectors import ControlAreas, build_default_sectors, classify_apron_nodes, reverse_sectors

# Defaults for an airport with no history. A pack contains fitted values.
PUSHBACK_M = 60.0
PUSHBACK_MPS = 1.5
APRON_MPS = 6.0
TAXIWAY_MPS = 9.0
RUNWAY_MPS = 11.0
TURN_S_PER_DEG = 0.08
TURNAROUND_S = 30.0

MAX_HOLDING_DISTANCE_M = 400.0
DEFAULT_HOLDING_DISTANCE_M = 90.0
"""Holding distance from the runway centreline if no holding point is mapped."""

# A shorter unnamed section is a fillet.
_MIN_UNNAMED_M = cython.declare(cython.double, 150.0)
# A shorter named section, or a shorter one between two sections of one taxiway, is only crossed.
_MIN_NAMED_M = cython.declare(cython.double, 25.0)
_MIN_INTERRUPTION_M = cython.declare(cython.double, 60.0)


@cython.final
@cython.cclass
class RouteBuilder:
    """Has the attributes of every arc. Arc 2n follows link n, and 2n + 1 is its reverse."""

    _projection: Any
    _links: list[Any]
    _areas: dict[str, Any]
    _holding_offsets_m: dict[int, Any]
    _lengths_m: cython.double[::1]
    _times_s: cython.double[::1]
    _bends_deg: cython.double[::1]
    _name_ids: cython.Py_ssize_t[::1]
    _start_headings_deg: cython.double[::1]
    _end_headings_deg: cython.double[::1]
    _ends_on_apron: cython.Py_ssize_t[::1]
    _entered_runway_counts: cython.Py_ssize_t[::1]
    # All routes share these Python objects, which saves several allocations for each link of a route.
    _link_ids: list[Any]
    _boxed_lengths_m: list[Any]
    _boxed_times_s: list[Any]
    _points: list[Any]

    def __init__(self, layout: Any, arcs: Any) -> None:
        arc: cython.Py_ssize_t
        links = self._links = arcs.graph.links
        self._projection, self._holding_offsets_m = layout.projection, arcs.graph.holding_offsets_m
        nodes_on_apron = classify_apron_nodes(layout, arcs.graph.points)
        self._ends_on_apron = nodes_on_apron[arcs.heads].astype(np.intp)
        on_apron = nodes_on_apron[arcs.heads[::2]] & nodes_on_apron[arcs.heads[1::2]]
        speeds_mps = np.where(arcs.on_runway, RUNWAY_MPS, np.where(on_apron, APRON_MPS, TAXIWAY_MPS))
        self._times_s = arcs.lengths_m / speeds_mps + TURN_S_PER_DEG * arcs.bends_deg
        self._lengths_m, self._bends_deg = arcs.lengths_m, arcs.bends_deg
        self._start_headings_deg, self._end_headings_deg = arcs.start_headings_deg, arcs.end_headings_deg
        self._entered_runway_counts = np.zeros(len(arcs.heads), np.intp)
        for arc, runway_count in arcs.entered_runway_counts.items():
            self._entered_runway_counts[arc] = runway_count
        ids_by_name = {link.name: link.id for link in links}
        self._name_ids = np.array([-1 if link.lead_in else ids_by_name[link.name] for link in links], np.intp)
        self._link_ids, self._boxed_lengths_m = [link.id for link in links], [link.length_m for link in links]
        self._points, self._boxed_times_s = [None] * len(arcs.heads), [0.0] * len(arcs.heads)
        self._areas, areas_by_names = {}, {}
        for runway in layout.runways:
            areas = [area for area in layout.areas if not area.runways or runway.name in area.runways]
            names = tuple([area.name for area in areas])
            if areas and names not in areas_by_names:
                areas_by_names[names] = ControlAreas(areas, links)
            self._areas[runway.name] = areas_by_names.get(names)

    def build_route(
        self,
        stand: str,
        runway: Any,
        taxi_arcs: list[int],
        backtrack_arcs: list[int],
        entry_distance_m: cython.double,
        standard_route: str | None,
        is_arrival: cython.bint,
    ) -> Route:
        """Build the route: `taxi_arcs` lead from `stand` onto `runway`, and `backtrack_arcs` along it.

        An arrival traverses the same arcs in reverse.
        """
        outbound_path = taxi_arcs + backtrack_arcs
        path: list[int] = reverse_path(outbound_path) if is_arrival else outbound_path
        entry_m = self._sum_lengths_m(taxi_arcs, len(taxi_arcs))
        distance_m = self._sum_lengths_m(outbound_path, len(outbound_path))
        link_ids, lengths_m, link_points = self._gather_links(path)
        times_s, turning_deg = self._compute_times(path, runway.heading_deg, is_arrival)
        if not is_arrival:
            times_s[0] += min(PUSHBACK_M, distance_m) * (1 / PUSHBACK_MPS - 1 / APRON_MPS)
        if backtrack_arcs:
            times_s[0 if is_arrival else len(path) - 1] += TURNAROUND_S
        hold_m = self._compute_holding_distance_m(taxi_arcs, entry_m)
        areas = self._areas[runway.name]
        sectors = defined_sectors = areas.find_sectors(path) if areas else []
        if not sectors:
            sectors = build_default_sectors(self._compute_apron_distance_m(outbound_path), hold_m)
            sectors = reverse_sectors(sectors, distance_m) if is_arrival else sectors
        taxiways = tuple(self._list_names(taxi_arcs))
        return Route(
            stand=stand,
            runway=runway.name,
            is_arrival=is_arrival,
            entry=taxiways[len(taxiways) - 1],
            distance_m=distance_m,
            turning_deg=turning_deg,
            taxiways=taxiways[::-1] if is_arrival else taxiways,
            sectors=tuple([name for name, _ in sectors]),
            handovers=len(sectors) - 1,
            backtrack_m=distance_m - entry_m,
            estimated_taxi_s=sum(times_s),
            sectors_assumed=not defined_sectors,
            standard_route=standard_route,
            runway_crossings=self._count_crossings(taxi_arcs),
            entry_distance_m=max(0.0, entry_distance_m),
            holding_distance_m=distance_m - hold_m if is_arrival else hold_m,
            handover_distances_m=tuple([offset_m for _, offset_m in sectors[1:]]),
            links=link_ids,
            arcs=tuple(path),
            link_lengths_m=lengths_m,
            link_times_s=tuple(times_s),
            link_points=link_points,
            projection=self._projection,
        )

    @cython.cfunc
    def _sum_lengths_m(self, path: list[int], arc_count: cython.Py_ssize_t) -> cython.double:
        total_m: cython.double = 0.0
        for index in range(arc_count):
            arc: cython.Py_ssize_t = path[index]
            total_m += self._lengths_m[arc >> 1]
        return total_m

    @cython.cfunc
    def _count_crossings(self, taxi_arcs: list[int]) -> cython.Py_ssize_t:
        count: cython.Py_ssize_t = 0
        for index in range(len(taxi_arcs) - 1):
            arc: cython.Py_ssize_t = taxi_arcs[index]
            count += self._entered_runway_counts[arc]
        return count

    @cython.cfunc
    def _compute_apron_distance_m(self, path: list[int]) -> cython.double:
        """Return the length of the leading arcs that end on an apron, and at least that of the first arc."""
        arc: cython.Py_ssize_t
        arc_count: cython.Py_ssize_t = 0
        for arc in path:
            if not self._ends_on_apron[arc]:
                break
            arc_count += 1
        return self._sum_lengths_m(path, max(arc_count, 1))

    @cython.cfunc
    def _compute_holding_distance_m(self, taxi_arcs: list[int], entry_m: cython.double) -> cython.double:
        end_m: cython.double = entry_m
        for index in range(len(taxi_arcs) - 1, -1, -1):
            arc: cython.Py_ssize_t = taxi_arcs[index]
            start_m = self._sum_lengths_m(taxi_arcs, index)
            if offsets_m := self._holding_offsets_m.get(self._link_ids[arc >> 1]):
                hold_m: cython.double = end_m - offsets_m[0] if arc & 1 else start_m + max(offsets_m)
                if entry_m - hold_m <= MAX_HOLDING_DISTANCE_M:
                    return hold_m
            if entry_m - start_m > MAX_HOLDING_DISTANCE_M:
                break
            end_m = start_m
        return max(entry_m - DEFAULT_HOLDING_DISTANCE_M, entry_m / 2)

    @cython.cfunc
    def _gather_links(self, path: list[int]) -> tuple[Any, ...]:
        """Return the ids, the lengths and the points of the links of `path`, in the direction of travel."""
        arc: cython.Py_ssize_t
        link_ids, lengths_m, link_points = [], [], []
        for arc in path:
            points = self._points[arc]
            if points is None:
                points = self._links[arc >> 1].points
                points = self._points[arc] = points[::-1] if arc & 1 else points
            link_ids.append(self._link_ids[arc >> 1])
            lengths_m.append(self._boxed_lengths_m[arc >> 1])
            link_points.append(points)
        return tuple(link_ids), tuple(lengths_m), tuple(link_points)

    @cython.cfunc
    def _compute_times(
        self, path: list[int], runway_heading_deg: cython.double, is_arrival: cython.bint
    ) -> tuple[Any, ...]:
        """Return each link's time, with the turn at its end nearer the runway, and the total heading change."""
        arc: cython.Py_ssize_t
        neighbour: cython.Py_ssize_t
        index: cython.Py_ssize_t
        times_s = []
        total_deg: cython.double = 0.0
        s_per_deg: cython.double = TURN_S_PER_DEG
        for index, arc in enumerate(path):
            heading_deg: cython.double = runway_heading_deg
            if is_arrival and index > 0:
                neighbour = path[index - 1]
                heading_deg = self._end_headings_deg[neighbour]
            elif not is_arrival and index + 1 < len(path):
                neighbour = path[index + 1]
                heading_deg = self._start_headings_deg[neighbour]
            own_heading_deg = self._start_headings_deg[arc] if is_arrival else self._end_headings_deg[arc]
            turn_deg = fabs(remainder(heading_deg - own_heading_deg, 360))
            total_deg += turn_deg + self._bends_deg[arc >> 1]
            time_s: cython.double = self._times_s[arc >> 1] + s_per_deg * turn_deg
            last_time_s: cython.double = self._boxed_times_s[arc]
            if time_s != last_time_s:
                self._boxed_times_s[arc] = time_s
            times_s.append(self._boxed_times_s[arc])
        return times_s, total_deg

    @cython.cfunc
    def _list_names(self, path: list[int]) -> list[str]:
        """Return the taxiways along `path`, without lead-in lines, fillets and those that it only crosses."""
        arc: cython.Py_ssize_t
        name_id: cython.Py_ssize_t = -1
        listed_id: cython.Py_ssize_t = -1
        length_m: cython.double = 0.0
        names = []
        for arc in path:
            next_id = self._name_ids[arc >> 1]
            if next_id < 0:
                continue
            if name_id >= 0 and next_id != name_id:
                name = self._links[name_id].name
                min_length_m = 0.0 if listed_id < 0 else _MIN_INTERRUPTION_M if listed_id == next_id else _MIN_NAMED_M
                is_listed = length_m >= _MIN_UNNAMED_M or (length_m >= min_length_m and not is_generated(name))
                if is_listed and name_id != listed_id:
                    names.append(name)
                    listed_id = name_id
                length_m = 0.0
            name_id = next_id
            length_m += self._lengths_m[arc >> 1]
        last_name = self._links[path[len(path) - 1] >> 1].name
        return names if names[len(names) - 1 :] == [last_name] else [*names, last_name]

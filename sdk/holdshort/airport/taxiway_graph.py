"""Construction of the taxiway graph from a layout's polylines."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import replace
from itertools import pairwise

import numpy as np
from msgspec import Struct

from holdshort.airport.geometry import (
    Point,
    SegmentIndex,
    compute_cumulative_distances,
    compute_line_length_m,
    interpolate_point,
)
from holdshort.airport.layout import Layout, Runway, Taxiway, merge_runway_directions

SNAP_TOLERANCE_M = 1.0
"""A line end, stand or holding point within this distance of a line is snapped to it."""


class Link(Struct, frozen=True, gc=False):
    """A taxiway or runway edge between two adjacent junctions."""

    id: int
    nodes: tuple[int, int]
    name: str
    length_m: float
    points: tuple[Point, ...]
    two_way: bool
    runway: str | None
    """The runway that it lies on or leads onto, as in `02C/20C`."""
    on_runway: bool
    wingspan_code: str | None
    lead_in: bool


class TaxiwayGraph:
    """Graph with nodes at shared vertices, at line ends on other lines and at runway intersections."""

    def __init__(self, layout: Layout) -> None:
        self.pavements = merge_runway_directions(layout.runways)
        polylines = list(layout.taxiways)
        stands = {stand.name: (stand.x, stand.y) for stand in layout.stands}
        holding_points = [(holding_point.x, holding_point.y) for holding_point in layout.holding_points]
        snapped_points = _snap_endpoints(polylines, [*stands.values(), *holding_points])
        stands = {name: snapped_points.get(point, point) for name, point in stands.items()}
        for pavement in self.pavements:
            polylines = _connect_runway(polylines, pavement, layout.runways)
        pavement_names = {pavement.name for pavement in self.pavements}
        # Sorted, so that ids don't depend on the order in which a GIS tool saves features.
        polylines = sorted(
            _split_at_junctions(polylines, set(stands.values())), key=lambda polyline: (polyline.points, polyline.name)
        )

        ends = dict.fromkeys(polyline.points[end] for polyline in polylines for end in (0, -1))
        node_by_point = {point: node for node, point in enumerate(ends)}
        self.points = list(ends)
        self.stand_nodes = {name: node_by_point[point] for name, point in stands.items() if point in node_by_point}
        self.runways_by_node: dict[int, set[str]] = {}
        for polyline in polylines:
            for end in (0, -1) if polyline.name in pavement_names else ():
                self.runways_by_node.setdefault(node_by_point[polyline.points[end]], set()).add(polyline.name)

        self.links: list[Link] = []
        self.holding_offsets_m: dict[int, list[float]] = {}
        """Distances of each link's holding points from its first point."""
        holding_positions = {snapped_points.get(point, point) for point in holding_points}
        for index, polyline in enumerate(polylines):
            first, last = node_by_point[polyline.points[0]], node_by_point[polyline.points[-1]]
            on_runway = polyline.name in pavement_names
            adjacent_runways = self.runways_by_node.get(first) or self.runways_by_node.get(last)
            runway = polyline.name if on_runway else min(adjacent_runways) if adjacent_runways else None
            length_m = compute_line_length_m(polyline.points)
            self.links.append(
                Link(index, (first, last), polyline.name, length_m, polyline.points, not polyline.one_way, runway,
                     on_runway, polyline.wingspan_code, polyline.lead_in)
            )  # fmt: skip
            if not holding_positions.isdisjoint(polyline.points):
                offsets = zip(polyline.points, compute_cumulative_distances(polyline.points), strict=True)
                self.holding_offsets_m[index] = [offset_m for point, offset_m in offsets if point in holding_positions]


def _count_vertices(polylines: Sequence[Taxiway]) -> Counter[Point]:
    return Counter(point for polyline in polylines for point in polyline.points)


def _snap_endpoints(polylines: list[Taxiway], positions: Sequence[Point]) -> dict[Point, Point]:
    """Snap dangling ends and `positions` to nearby lines. Return the new position of each moved point."""
    vertex_counts = _count_vertices(polylines)
    occupied_positions = set(positions)
    dangling_ends = [
        (p.points[end], line)
        for line, p in enumerate(polylines)
        for end in (0, -1)
        if vertex_counts[p.points[end]] == 1
    ]
    snap_candidates = [(point, line) for point, line in dangling_ends if point not in occupied_positions]
    snap_candidates += [(point, -1) for point in positions if point not in vertex_counts]
    if not snap_candidates or not polylines:
        return {}
    segments = SegmentIndex([polyline.points for polyline in polylines])
    snapped_points: dict[Point, Point] = {}
    inserts: dict[int, list[tuple[float, Point]]] = defaultdict(list)
    for point, own_line in sorted(snap_candidates):
        distances, fractions = segments.compute_distances(*point)
        nearby_segments = [
            (distances[i], i)
            for i in np.flatnonzero(distances <= SNAP_TOLERANCE_M)
            if segments.indexes[i][0] != own_line
        ]
        if not nearby_segments:
            continue
        index = min(nearby_segments)[1]
        line, step = segments.indexes[index]
        vertex = min(polylines[line].points[step : step + 2], key=lambda vertex: math.dist(vertex, point))
        if math.dist(vertex, point) <= 2 * SNAP_TOLERANCE_M:
            snapped_points[point] = snapped_points.get(vertex, vertex)
        else:
            inserts[line].append((step + float(fractions[index]), point))
    for line, polyline in enumerate(polylines):
        if line in inserts or not snapped_points.keys().isdisjoint(polyline.points):
            ordered = sorted([*enumerate(polyline.points), *inserts.get(line, ())])
            polylines[line] = replace(polyline, points=tuple(snapped_points.get(point, point) for _, point in ordered))
    return snapped_points


def _connect_runway(polylines: list[Taxiway], pavement: Runway, runways: Sequence[Runway]) -> list[Taxiway]:
    """Add the centreline of `pavement`, with a vertex wherever a line crosses it or ends on it."""
    vertex_counts = _count_vertices(polylines)
    vertices = np.array(list(vertex_counts)).reshape(-1, 2)
    along, across = pavement.to_runway_coordinates(vertices[:, 0], vertices[:, 1])
    runway_coordinates = dict(zip(vertex_counts, zip(along.tolist(), across.tolist(), strict=True), strict=True))
    within_length = (along >= -SNAP_TOLERANCE_M) & (along <= pavement.length_m + SNAP_TOLERANCE_M)
    on_line = {
        point
        for point, is_on_line in zip(vertex_counts, within_length & (abs(across) <= SNAP_TOLERANCE_M), strict=True)
        if is_on_line
    }
    contacts = set(on_line)
    margin_m = pavement.width_m / 2

    def extend_to_centreline(point: Point) -> list[Point]:
        along_m, across_m = runway_coordinates[point]
        paved = abs(across_m) <= margin_m and -margin_m <= along_m <= pavement.length_m + margin_m
        if not paved or point in on_line or vertex_counts[point] > 1:
            return []
        projected_point = pavement.get_point_at(along_m)
        projected_point = (
            pavement.start if along_m <= 0 else pavement.end if along_m >= pavement.length_m else projected_point
        )
        contacts.add(projected_point)
        return [projected_point]

    joined = []
    for polyline in polylines:
        offsets = [runway_coordinates[point][1] for point in polyline.points]
        if min(offsets) > margin_m or max(offsets) < -margin_m:
            joined.append(polyline)
            continue
        runs = [[polyline.points[0]]]
        for a, b in pairwise(polyline.points):
            if a in on_line and b in on_line:  # The centreline replaces a collinear segment.
                runs.append([])
            elif a not in on_line and b not in on_line and runway_coordinates[a][1] * runway_coordinates[b][1] < 0:
                crossing = interpolate_point(
                    a, b, runway_coordinates[a][1] / (runway_coordinates[a][1] - runway_coordinates[b][1])
                )
                if 0 <= pavement.to_runway_coordinates(*crossing)[0] <= pavement.length_m:
                    contacts.add(crossing)
                    runs[-1].append(crossing)
            runs[-1].append(b)
        for run in runs:
            if contacts.isdisjoint(run):
                run[:] = [*extend_to_centreline(run[0]), *run, *extend_to_centreline(run[-1])]
            joined.append(replace(polyline, points=tuple(run)))
    for runway in filter(pavement.has_same_pavement, runways):
        for end in (runway.start, runway.end):
            if all(math.dist(end, point) > 3 * SNAP_TOLERANCE_M for point in contacts):
                contacts.add(end)
    centreline = sorted(contacts, key=lambda point: (pavement.to_runway_coordinates(*point), point))
    return [*joined, *(Taxiway(pavement.name, pair) for pair in pairwise(centreline))]


def _split_at_junctions(polylines: Sequence[Taxiway], stands: set[Point]) -> list[Taxiway]:
    junctions = {point for point, count in _count_vertices(polylines).items() if count > 1} | stands
    parts = []
    for polyline in polylines:
        points = polyline.points
        if len(points) > 1 and points[0] != points[-1] and junctions.isdisjoint(points[1:-1]):
            parts.append(polyline)
            continue
        split_indexes = [
            0,
            *(index for index in range(1, len(points) - 1) if points[index] in junctions),
            len(points) - 1,
        ]
        parts += [
            replace(polyline, points=points[a : b + 1]) for a, b in pairwise(split_indexes) if points[a] != points[b]
        ]
    return parts

"""Topology repair: node snapping, crossing detection and gap closing."""

import math
from collections.abc import Sequence
from copy import replace
from itertools import pairwise

import numpy as np
import shapely

from holdshort import InputError
from holdshort.airport import Point, Taxiway, compute_angle_difference_deg, compute_bearing_deg, interpolate_point
from holdshort_training.layouts.graph import SNAP_TOLERANCE_M, EdgeIndex, LayoutGraph
from holdshort_training.layouts.repairs import RepairLog, RepairType
from holdshort_training.layouts.runway_geometry import RunwayGeometry

MAX_CROSSINGS = 50_000
MAX_GAP_M = 30.0
"""Less than the distance between any two taxiways separated by grass or a building."""
MAX_LATERAL_GAP_M = 8.0
"""Gaps up to this size are closed in any direction; larger gaps only forwards."""
MAX_FORWARD_ANGLE_DEG = 60.0
MIN_DETOUR_M = 150.0
"""Edges connected within this path distance need no additional link."""
MAX_COMPONENT_GAP_M = 120.0
MAX_TAXIWAY_OFFSET_M = 25.0
"""Maximum offset between two sources' positions of the same taxiway."""


def merge_taxiways(graph: LayoutGraph, lines: Sequence[Taxiway]) -> None:
    """Add the taxiways of `lines` that `graph` lacks, and copy their names to unnamed edges."""
    new_edges = LayoutGraph(lines).edges
    if not graph.adjacency or not new_edges:
        for edge in new_edges:
            graph.add_line(edge)
        return
    existing_index, named_index = EdgeIndex(graph.edges), EdgeIndex([edge for edge in new_edges if edge.name])
    for edge in existing_index.edges:
        if not edge.name and (matching_edge := _find_parallel_edge(edge, named_index)):
            graph.add_line(replace(edge, name=matching_edge.name))
    for edge in new_edges:
        step_count = math.ceil(math.dist(*edge.points) / MAX_TAXIWAY_OFFSET_M)
        start, end = edge.points
        sample_points = [
            start,
            *(interpolate_point(start, end, step / step_count) for step in range(1, step_count)),
            end,
        ]
        is_new = [
            existing_index.compute_distance_m(point, MAX_TAXIWAY_OFFSET_M) > MAX_TAXIWAY_OFFSET_M
            for point in sample_points
        ]
        for step, segment in enumerate([] if all(is_new) else pairwise(sample_points)):
            if is_new[step] or is_new[step + 1]:
                graph.add_line(replace(edge, points=segment))
        if all(is_new):
            graph.add_line(edge)


def _find_parallel_edge(edge: Taxiway, index: EdgeIndex) -> Taxiway | None:
    for _, _, candidate in index.iter_nearest(
        interpolate_point(edge.points[0], edge.points[1], 0.5), MAX_TAXIWAY_OFFSET_M
    ):
        if (
            not 20
            < compute_angle_difference_deg(compute_bearing_deg(*edge.points), compute_bearing_deg(*candidate.points))
            < 160
        ):
            return candidate
    return None


def snap_nodes(graph: LayoutGraph, tolerance_m: float = SNAP_TOLERANCE_M) -> None:
    """Merge nodes that are within `tolerance_m` of each other."""
    cells: dict[tuple[int, int], list[Point]] = {}
    moves = {}
    for point in sorted(graph.adjacency, key=lambda point: (-len(graph.adjacency[point]), point)):
        column, row = int(point[0] // SNAP_TOLERANCE_M), int(point[1] // SNAP_TOLERANCE_M)
        candidates = (p for i in (-1, 0, 1) for j in (-1, 0, 1) for p in cells.get((column + i, row + j), ()))
        if representative := next(
            (candidate for candidate in candidates if math.dist(candidate, point) <= tolerance_m), None
        ):
            moves[point] = representative
        else:
            cells.setdefault((column, row), []).append(point)
    graph.move_nodes(moves)


def join_crossings(graph: LayoutGraph, repairs: RepairLog) -> None:
    index = EdgeIndex(graph.edges)
    crossing_count = 0
    # Query in batches, so that input above MAX_CROSSINGS is rejected before it exhausts memory.
    for start in range(0, len(index.edges), 100):
        first, second = index.tree.query(index.shapes[start : start + 100], predicate="crosses")
        pairs = np.array([first + start, second])[:, first + start < second]
        if (crossing_count := crossing_count + pairs.shape[1]) > MAX_CROSSINGS:
            raise InputError(f"the taxiways have more than the limit of {MAX_CROSSINGS:,} crossings")
        crossing_points = shapely.get_coordinates(shapely.centroid(shapely.intersection(*index.shapes[pairs])))
        for (i, j), (x, y) in zip(pairs.T.tolist(), crossing_points.tolist(), strict=True):
            first_edge, second_edge = index.edges[i], index.edges[j]
            # Lead-in lines of adjacent stands overlap, but aircraft do not taxi between them.
            if not (first_edge.lead_in and second_edge.lead_in):
                point = index.add_junction(first_edge, (x, y))
                index.splits[second_edge].append(point)
                repairs[RepairType.CROSSING].append(point)
    graph.split_edges(index.splits)
    snap_nodes(graph)


def close_gaps(graph: LayoutGraph, runway_geometry: RunwayGeometry, stands: set[Point], repairs: RepairLog) -> None:
    """Extend each dead end to an edge within MAX_GAP_M."""
    index = EdgeIndex([edge for edge in graph.edges if not edge.lead_in])
    links: list[Taxiway] = []
    connected_ends = set()
    for end, neighbour in graph.find_dead_ends():
        if end in stands or end in connected_ends or runway_geometry.contains_point(end):
            continue
        end_edge, nearby_nodes = graph.adjacency[end][neighbour], graph.find_nodes_within(end, MIN_DETOUR_M)
        for distance_m, projected_point, edge in index.iter_nearest(end, MAX_GAP_M):
            is_forward = (
                compute_angle_difference_deg(
                    compute_bearing_deg(neighbour, end), compute_bearing_deg(end, projected_point)
                )
                <= MAX_FORWARD_ANGLE_DEG
            )
            is_touching = distance_m <= SNAP_TOLERANCE_M and end not in edge.points and neighbour not in edge.points
            is_gap = nearby_nodes.isdisjoint(edge.points) and (is_forward or distance_m <= MAX_LATERAL_GAP_M)
            if (
                (is_touching or is_gap)
                and projected_point not in stands
                and runway_geometry.is_clear(end, projected_point)
            ):
                if is_touching:
                    index.splits[edge].append(end)
                else:
                    connected_ends.add(projected_point := index.add_junction(edge, projected_point))
                    links.append(build_extension(end_edge, end, projected_point))
                repairs[RepairType.GAP].append(end)
                break
    graph.split_edges(index.splits)
    for link in links:
        graph.add_line(link)


def build_extension(edge: Taxiway, end: Point, target: Point) -> Taxiway:
    """Return an added edge from `end` to `target`, with the attributes and direction of `edge`."""
    return replace(edge, points=(end, target) if edge.points[1] == end else (target, end), added=True)


def connect_components(
    graph: LayoutGraph, runway_geometry: RunwayGeometry, stands: set[Point], repairs: RepairLog
) -> None:
    """Link each component without runway access to the nearest connected edge, across an apron."""
    while True:
        main_component = graph.find_reachable_nodes(runway_geometry.find_centreline_nodes(graph))
        index = EdgeIndex([edge for edge in graph.edges if edge.points[0] in main_component and not edge.lead_in])
        link_candidates = []
        for point, neighbours in graph.adjacency.items():
            if point in main_component or point in stands or all(edge.lead_in for edge in neighbours.values()):
                continue
            candidates = (
                candidate
                for candidate in index.iter_nearest(point, MAX_COMPONENT_GAP_M)
                if runway_geometry.is_clear(point, candidate[1])
            )
            if nearest := next(candidates, None):
                link_candidates.append((*nearest, point))
        links = []
        for _, projected_point, edge, point in sorted(
            link_candidates, key=lambda link_candidate: (link_candidate[0], link_candidate[3])
        ):
            if point not in main_component:
                main_component |= graph.find_reachable_nodes([point])
                links.append(Taxiway("", (point, index.add_junction(edge, projected_point)), added=True))
                repairs[RepairType.GAP].append(point)
        graph.split_edges(index.splits)
        for link in links:
            graph.add_line(link)
        if all(link.points[0] == link.points[1] for link in links):
            return

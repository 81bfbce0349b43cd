"""Stand positioning, deduplication across sources, and linking to taxiways."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from itertools import islice

import shapely

from holdshort.airport import (
    Point,
    Taxiway,
    compute_angle_difference_deg,
    compute_bearing_deg,
    compute_cumulative_distances,
    extract_stand_designator,
    normalize_stand,
)
from holdshort_training.layouts.graph import SNAP_TOLERANCE_M, EdgeIndex, LayoutGraph
from holdshort_training.layouts.repairs import RepairLog, RepairType
from holdshort_training.layouts.runway_geometry import RunwayGeometry
from holdshort_training.layouts.source_layout import PointFeature, SourceLayout, sanitize_name

MAX_LINK_M = 450.0
"""Maximum link length for a source with taxiways, which may omit an entire apron."""
MAX_CROSS_SOURCE_LINK_M = 200.0
"""Lower, because a stand from another source may be in an area that the taxiway source does not cover."""
MAX_DUPLICATE_DISTANCE_M, MAX_CROSS_SOURCE_DUPLICATE_M = 40.0, 150.0
"""Maximum distance between duplicates of a stand, within one source and across two."""
ON_LINE_TOLERANCE_M = 5.0
MAX_GATE_DISTANCE_M = 60.0
FORWARD_COST_FACTOR = 3.0
"""Cost multiplier for a taxiway ahead of a parked aircraft, which is usually beyond the terminal."""
MAX_CANDIDATE_EDGES = 200


@dataclass(frozen=True, slots=True)
class StandCandidate:
    feature: PointFeature
    source_index: int
    max_link_m: float
    lines: tuple[tuple[Point, ...], ...] = ()
    confirmed: bool = False
    """True if a second source has a stand with this name at this position."""

    @property
    def point(self) -> Point:
        return self.feature.points[0]


def merge_stands(
    sources: Sequence[SourceLayout], graph: LayoutGraph, repairs: RepairLog, warnings: list[str]
) -> list[StandCandidate]:
    index = EdgeIndex(graph.edges)
    stands: list[StandCandidate] = []
    indexes_by_designator: dict[str, list[int]] = defaultdict(list)
    for source_index, source_layout in enumerate(sources):
        conflicting_names = []
        for stand in _assign_gate_names(
            list(_iter_stand_candidates(source_layout, source_index, index, repairs)), source_layout.gates
        ):
            designator = extract_stand_designator(stand.feature.name)
            candidate_indexes = sorted(
                indexes_by_designator[designator], key=lambda i: math.dist(stands[i].point, stand.point)
            )
            duplicate_index = next((i for i in candidate_indexes[:5] if _is_duplicate(stand, stands[i])), None)
            if duplicate_index is None:
                indexes_by_designator[designator].append(len(stands))
                stands.append(stand)
                continue
            existing = stands[duplicate_index]
            name_variants = dict.fromkeys((*existing.feature.aliases, stand.feature.name, *stand.feature.aliases))
            aliases = tuple(
                name for name in name_variants if normalize_stand(name) != normalize_stand(existing.feature.name)
            )
            lines = existing.lines + (stand.lines if source_index == existing.source_index else ())
            feature, confirmed = (
                replace(existing.feature, aliases=aliases),
                existing.confirmed or source_index != existing.source_index,
            )
            stands[duplicate_index] = replace(existing, feature=feature, lines=lines, confirmed=confirmed)
            repairs[RepairType.STAND_MERGED].append(existing.point)
            if (
                source_index != existing.source_index
                and math.dist(existing.point, stand.point) > MAX_CROSS_SOURCE_DUPLICATE_M
            ):
                conflicting_names.append(stand.feature.name)
        if conflicting_names:
            warnings.append(
                f"{source_layout.file}: used an earlier source's position for {', '.join(conflicting_names[:20])}"
            )
    return stands


def _is_duplicate(stand: StandCandidate, earlier: StandCandidate) -> bool:
    """Return whether `stand` duplicates `earlier`, given that they have the same designator."""
    distance_m = math.dist(stand.point, earlier.point)
    same_name = normalize_stand(stand.feature.name) == normalize_stand(earlier.feature.name)
    if not any(map(str.isdigit, stand.feature.name)):
        return distance_m <= ON_LINE_TOLERANCE_M
    if stand.source_index == earlier.source_index:
        return (
            same_name
            and min(distance_m, _build_geometry(stand).distance(_build_geometry(earlier))) <= MAX_DUPLICATE_DISTANCE_M
        )
    return same_name or distance_m <= MAX_CROSS_SOURCE_DUPLICATE_M


def _build_geometry(stand: StandCandidate) -> shapely.Geometry:
    return shapely.MultiLineString(stand.lines) if stand.lines else shapely.Point(stand.point)


def _assign_gate_names(stands: list[StandCandidate], gates: Sequence[PointFeature]) -> list[StandCandidate]:
    """Assign each unused gate name to the nearest stand, if it is unnamed and within range."""
    used_designators = {extract_stand_designator(stand.feature.name) for stand in stands}
    tree = shapely.STRtree([shapely.Point(stand.point) for stand in stands])
    for gate in gates:
        name = sanitize_name(gate.name)
        for index in tree.query_nearest(shapely.Point(gate.points[0]), MAX_GATE_DISTANCE_M, all_matches=False):
            if not stands[index].feature.name and extract_stand_designator(name) not in used_designators:
                stands[index] = replace(stands[index], feature=replace(stands[index].feature, name=name))
                used_designators.add(extract_stand_designator(name))
    return stands


def _iter_stand_candidates(
    source_layout: SourceLayout, source_index: int, taxiways: EdgeIndex, repairs: RepairLog
) -> Iterator[StandCandidate]:
    """Yield the stands. A lead-in line uses its mapped point, or else its end farthest from `taxiways`."""
    max_link_m = MAX_LINK_M if source_layout.taxiways else MAX_CROSS_SOURCE_LINK_M
    features = [replace(feature, name=sanitize_name(feature.name)) for feature in source_layout.stands]
    features_by_point = {feature.points[0]: feature for feature in features if len(feature.points) == 1}
    used_features = set()
    for feature in (feature for feature in features if len(feature.points) > 1):
        point_features = [features_by_point[point] for point in feature.points if point in features_by_point]
        keys = {normalize_stand(feature.name), ""}
        point_feature = next(
            (item for item in point_features if not feature.name or normalize_stand(item.name) in keys), None
        )
        if point_feature:
            used_features.add(point_feature)
            positioned_feature = replace(point_feature, name=feature.name or point_feature.name)
        else:
            positioned_feature = replace(feature, points=(_find_stand_position(feature.points, taxiways, repairs),))
        yield StandCandidate(positioned_feature, source_index, max_link_m, (feature.points,))
    yield from (
        StandCandidate(feature, source_index, max_link_m)
        for feature in features
        if len(feature.points) == 1 and feature not in used_features
    )


def _find_stand_position(line: tuple[Point, ...], taxiways: EdgeIndex, repairs: RepairLog) -> Point:
    first_m, last_m = (taxiways.compute_distance_m(line[end], MAX_LINK_M) for end in (0, -1))
    if max(first_m, last_m) <= ON_LINE_TOLERANCE_M and len(line) > 2:  # Taxi-through stand.
        distances_m = compute_cumulative_distances(line)
        return min(
            zip(distances_m[1:-1], line[1:-1], strict=True), key=lambda item: abs(2 * item[0] - distances_m[-1])
        )[1]
    if first_m > last_m + ON_LINE_TOLERANCE_M:
        repairs[RepairType.REVERSED].append(line[0])
        return line[0]
    return line[-1]


def snap_stands(stands: Sequence[StandCandidate], graph: LayoutGraph) -> list[StandCandidate]:
    """Snap each stand that lies on an edge to a node of that edge."""
    index = EdgeIndex(graph.edges)
    snapped_stands = []
    for stand in stands:
        for _, projected_point, edge in (
            () if stand.point in graph.adjacency else islice(index.iter_nearest(stand.point, 2 * SNAP_TOLERANCE_M), 1)
        ):
            stand = replace(stand, feature=replace(stand.feature, points=(index.add_junction(edge, projected_point),)))
        snapped_stands.append(stand)
    graph.split_edges(index.splits)
    return snapped_stands


def link_stands(
    graph: LayoutGraph, runway_geometry: RunwayGeometry, stands: Sequence[StandCandidate], repairs: RepairLog
) -> None:
    """Link each stand with no route to a runway to a taxiway that has one."""
    connected_nodes = graph.find_nodes_reaching(runway_geometry.find_centreline_nodes(graph))
    stand_points = {stand.point for stand in stands}
    mark_lead_ins(graph, stand_points)
    index = EdgeIndex([edge for edge in graph.edges if not edge.lead_in and connected_nodes.issuperset(edge.points)])
    links = []
    for stand in stands:
        if stand.point in connected_nodes:
            continue
        # The link starts at the open end of the stand's lead-in line, if there is one.
        lead_in_nodes = graph.find_reachable_nodes([stand.point], lambda _, edge: edge.lead_in)
        ends = sorted(point for point in lead_in_nodes - stand_points if len(graph.adjacency[point]) == 1)
        candidates = [
            candidate
            for start in ends or [stand.point]
            for candidate in _iter_link_candidates(start, stand, index, runway_geometry)
        ]
        if candidates:
            _, start, projected_point, edge = min(candidates, key=lambda candidate: candidate[0])
            links.append(Taxiway("", (start, index.add_junction(edge, projected_point)), lead_in=True, added=True))
            connected_nodes |= lead_in_nodes
            repairs[RepairType.STAND_LINK].append(stand.point)
    graph.split_edges(index.splits)
    for link in links:
        graph.add_line(link)


def _iter_link_candidates(
    start: Point, stand: StandCandidate, index: EdgeIndex, runway_geometry: RunwayGeometry
) -> Iterator[tuple[float, Point, Point, Taxiway]]:
    """Yield (cost, start, projected point, edge) for links from `start`, in order of decreasing cost."""
    min_cost = math.inf
    for distance_m, projected_point, edge in islice(index.iter_nearest(start, stand.max_link_m), MAX_CANDIDATE_EDGES):
        if distance_m >= min_cost:
            return
        heading_deg = stand.feature.heading_deg if start == stand.point else None
        alignment = (
            0.0
            if heading_deg is None
            else 1 - compute_angle_difference_deg(heading_deg, compute_bearing_deg(start, projected_point)) / 180
        )
        cost = distance_m * (1 + (FORWARD_COST_FACTOR - 1) * alignment)
        if cost < min_cost and runway_geometry.is_clear(start, projected_point):
            min_cost = cost
            yield cost, start, projected_point, edge


def mark_lead_ins(graph: LayoutGraph, stands: set[Point]) -> None:
    """Mark the edges from each stand to its first junction as lead-in lines, which serve only that stand."""
    for point, neighbour in graph.find_dead_ends():
        path_length_m = 0.0
        for step in range(len(graph.adjacency) if point in stands else 0):
            edge = graph.adjacency[point][neighbour]
            path_length_m += math.dist(point, neighbour)
            if step and path_length_m > MAX_CROSS_SOURCE_LINK_M:
                break
            graph.remove_edge(edge)
            graph.add_line(replace(edge, lead_in=True, one_way=False))
            next_nodes = [node for node in graph.adjacency[neighbour] if node != point]
            if len(next_nodes) != 1 or neighbour in stands:
                break
            point, neighbour = neighbour, next_nodes[0]

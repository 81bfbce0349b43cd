"""Merging of edge chains into links, and name generation for unnamed or duplicate features."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from copy import replace

from holdshort.airport import (
    Point,
    Projection,
    Taxiway,
    compute_angle_difference_deg,
    compute_bearing_deg,
    compute_line_length_m,
    is_generated,
)
from holdshort_training.layouts.graph import LayoutGraph
from holdshort_training.layouts.source_layout import PointFeature, sanitize_name

MAX_STRAIGHT_TURN_DEG = 25.0
MAX_FILLET_LENGTH_M = 250.0
_PHONETIC_NAME_PATTERN = re.compile(
    r"(?i)(?:alfa|alpha|bravo|charlie|delta|echo|foxtrot|golf|hotel|india|juliett?|kilo|lima|mike|november|"
    r"oscar|papa|quebec|romeo|sierra|tango|uniform|victor|whiske?y|x-?ray|yankee|zulu) ?(\d*)"
)


def normalize_taxiway_name(text: str) -> str:
    """Return the signed designator: `Taxiway Lima 2` becomes `L2`, and a placeholder such as `*` is empty."""
    name = re.sub(r"(?i)^(?:taxiway|taxilane|twy)\b[ _]*", "", sanitize_name(text))
    if phonetic_match := _PHONETIC_NAME_PATTERN.fullmatch(name):
        return name[0].upper() + phonetic_match[1]
    name = name.replace(" ", "_")
    return name if any(map(str.isalnum, name)) else ""


class NameGenerator:
    """Generates names from a hash of the coordinates, so they are stable under unrelated layout changes."""

    def __init__(self, projection: Projection, reserved_names: Iterable[str]) -> None:
        self._projection, self._used_names = projection, set(reserved_names)

    def generate_name(self, *points: Point) -> str:
        coordinates = sorted("{:.5f} {:.5f}".format(*self._projection.to_latlon(*point)) for point in points)
        digest = hashlib.sha256(" ".join(coordinates).encode()).hexdigest().upper()
        name = f"U-{digest[:4]}"
        while name in self._used_names:
            digest = hashlib.sha256(digest.encode()).hexdigest().upper()
            name = f"U-{digest[:5]}"
        self._used_names.add(name)
        return name

    def assign_unique_names(
        self, features: Sequence[PointFeature], confirmed: Collection[PointFeature] = ()
    ) -> list[str]:
        """Return unique names. A duplicate name is retained only by its sole `confirmed` feature."""
        name_counts = Counter(feature.name.upper() for feature in features)
        confirmed_name_counts = Counter(feature.name.upper() for feature in confirmed)

        def resolve_name(feature: PointFeature) -> str:
            key = feature.name.upper()
            if key and (name_counts[key] == 1 or (confirmed_name_counts[key] == 1 and feature in confirmed)):
                return feature.name
            generated = self.generate_name(*feature.points)
            return f"{feature.name} ({generated})" if key and not is_generated(key) else generated

        return list(map(resolve_name, features))


def merge_chains(graph: LayoutGraph, boundary_nodes: set[Point]) -> list[Taxiway]:
    """Merge edges with equal attributes into polylines that end at junctions and `boundary_nodes`."""

    def is_interior_node(point: Point) -> bool:
        if len(graph.adjacency[point]) != 2 or point in boundary_nodes:
            return False
        first_edge, second_edge = graph.adjacency[point].values()
        is_direction_consistent = not first_edge.one_way or (first_edge.points[0] == point) != (
            second_edge.points[0] == point
        )
        return is_direction_consistent and replace(first_edge, points=second_edge.points) == second_edge

    interior_nodes = set(filter(is_interior_node, graph.adjacency))
    chains, visited = [], set()
    for edge in sorted(graph.edges, key=lambda edge: sorted(edge.points)):
        if edge in visited:
            continue
        points = list(edge.points if edge.one_way else sorted(edge.points))
        for _ in range(2):
            while points[-1] in interior_nodes and points[-1] != points[0]:
                next_point = next(point for point in graph.adjacency[points[-1]] if point != points[-2])
                visited.add(graph.adjacency[points[-1]][next_point])
                points.append(next_point)
            points.reverse()
        # Split a loop at its midpoint, so that each link has two distinct endpoints.
        middle_index = len(points) // 2
        parts = [points[: middle_index + 1], points[middle_index:]] if points[0] == points[-1] else [points]
        chains += [replace(edge, points=tuple(part)) for part in parts]
    return chains


def name_chains(chains: Sequence[Taxiway], runway_nodes: set[Point], name_generator: NameGenerator) -> list[Taxiway]:
    """Name the unnamed `chains`. A fillet onto a runway inherits its taxiway's name; other chains share
    a generated name with their straight continuations."""
    ends: dict[Point, list[tuple[int, float]]] = defaultdict(list)
    for index, chain in enumerate(chains):
        for end, adjacent_point in () if chain.lead_in else (chain.points[:2], chain.points[:-3:-1]):
            ends[end].append((index, compute_bearing_deg(end, adjacent_point)))
    turns = sorted(
        (180 - compute_angle_difference_deg(first_deg, second_deg), point, first, second)
        for point, incident_chains in ends.items()
        for first, first_deg in incident_chains[:20]
        for second, second_deg in incident_chains[:20]
        if first != second and point not in runway_nodes
    )
    names = [chain.name for chain in chains]
    parents = list(range(len(chains)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            index = parents[index]
        return index

    paired_ends = set()
    for turn_deg, point, first, second in turns:
        chain, is_straight = chains[first], turn_deg <= MAX_STRAIGHT_TURN_DEG or len(ends[point]) == 2
        is_runway_entry = (
            not runway_nodes.isdisjoint(chain.points) and compute_line_length_m(chain.points) <= MAX_FILLET_LENGTH_M
        )
        is_unpaired = (point, first) not in paired_ends and (is_runway_entry or (point, second) not in paired_ends)
        if is_runway_entry and not names[first] and chains[second].name and is_straight:
            names[first] = chains[second].name
        elif is_straight and is_unpaired and not names[first] and not names[second]:
            paired_ends |= {(point, first), (point, second)}
            parents[find_root(first)] = find_root(second)
    groups: dict[int, list[int]] = defaultdict(list)
    for index in (index for index, name in enumerate(names) if not name):
        groups[find_root(index)].append(index)
    for group in groups.values():
        endpoints = [chains[index].points[end] for index in group for end in (0, -1)]
        name = name_generator.generate_name(min(endpoints), max(endpoints))
        for index in group:
            names[index] = name
    return sorted(
        (replace(chain, name=name) for chain, name in zip(chains, names, strict=True)), key=lambda chain: chain.name
    )

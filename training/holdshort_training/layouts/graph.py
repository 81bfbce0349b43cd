"""Mutable graph of straight taxiway edges, used by the repairs."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import replace
from itertools import pairwise

import numpy as np
import shapely

from holdshort.airport import Point, Taxiway, interpolate_point

SNAP_TOLERANCE_M = 1.5
"""Points within this distance are merged."""

EdgeSplits = dict[Taxiway, list[Point]]


class LayoutGraph:
    """Taxiway graph in which each edge is a two-point `Taxiway`."""

    def __init__(self, lines: Iterable[Taxiway] = ()) -> None:
        self.adjacency: dict[Point, dict[Point, Taxiway]] = {}
        """Edges by node, then by neighbour node."""
        for line in lines:
            self.add_line(line)

    @property
    def edges(self) -> list[Taxiway]:
        return [edge for a, neighbours in self.adjacency.items() for b, edge in neighbours.items() if a < b]

    def add_line(self, line: Taxiway) -> None:
        """Add the edges of `line`. Duplicates are merged; opposite one-way edges become two-way."""
        for a, b in pairwise(line.points):
            if a == b:
                continue
            edge = line if len(line.points) == 2 else replace(line, points=(a, b))
            if existing := self.adjacency.get(a, {}).get(b):
                existing, edge = sorted((existing, edge), key=lambda candidate: (candidate.lead_in, not candidate.name))
                same_direction = existing.one_way and edge.one_way and existing.points == edge.points
                edge = replace(
                    existing, one_way=same_direction or (existing.one_way and edge.lead_in and not existing.lead_in)
                )
            self.adjacency.setdefault(a, {})[b] = self.adjacency.setdefault(b, {})[a] = edge

    def remove_edge(self, edge: Taxiway) -> None:
        for a, b in (edge.points, edge.points[::-1]):
            if self.adjacency.get(a, {}).pop(b, None) and not self.adjacency[a]:
                del self.adjacency[a]

    def move_nodes(self, moves: Mapping[Point, Point]) -> None:
        edges = list(dict.fromkeys(edge for point in moves for edge in self.adjacency.get(point, {}).values()))
        for edge in edges:
            self.remove_edge(edge)
        for edge in edges:
            self.add_line(replace(edge, points=tuple(moves.get(point, point) for point in edge.points)))

    def split_edges(self, splits: EdgeSplits) -> None:
        for edge in splits:
            self.remove_edge(edge)
        for edge, points in splits.items():
            start, end = edge.points
            inner_points = sorted(set(points) - {start, end}, key=lambda point: math.dist(start, point))
            self.add_line(replace(edge, points=(start, *inner_points, end)))

    def find_dead_ends(self) -> list[tuple[Point, Point]]:
        """Return each node of degree 1 with its neighbour."""
        return [(point, *neighbours) for point, neighbours in self.adjacency.items() if len(neighbours) == 1]  # type: ignore[misc]

    def find_reachable_nodes(
        self, starts: Iterable[Point], is_traversable: Callable[[Point, Taxiway], bool] = lambda point, edge: True
    ) -> set[Point]:
        """Return the nodes reachable from `starts` by edges for which `is_traversable(to, edge)` holds."""
        visited = set(starts)
        pending = list(visited)
        while pending:
            for neighbour, edge in self.adjacency.get(pending.pop(), {}).items():
                if neighbour not in visited and is_traversable(neighbour, edge):
                    visited.add(neighbour)
                    pending.append(neighbour)
        return visited

    def find_nodes_reaching(self, targets: Iterable[Point]) -> set[Point]:
        return self.find_reachable_nodes(targets, lambda point, edge: not edge.one_way or edge.points[0] == point)

    def find_nodes_within(self, start: Point, max_distance_m: float) -> set[Point]:
        """Return the nodes whose path distance from `start` is below `max_distance_m`."""
        distances_m, pending = {start: 0.0}, [start]
        for point in pending:
            for neighbour in self.adjacency[point]:
                distance_m = distances_m[point] + math.dist(point, neighbour)
                if distance_m < distances_m.get(neighbour, max_distance_m):
                    distances_m[neighbour] = distance_m
                    pending.append(neighbour)
        return set(distances_m)


class EdgeIndex:
    """Spatial index of edges. It does not track graph changes, so splits are applied as one batch."""

    def __init__(self, edges: Sequence[Taxiway]) -> None:
        self.edges = edges
        self.shapes = shapely.linestrings(np.array([edge.points for edge in edges]).reshape(-1, 2, 2))
        self.tree = shapely.STRtree(self.shapes)
        self.splits: EdgeSplits = defaultdict(list)

    def iter_nearest(self, point: Point, max_distance_m: float) -> Iterator[tuple[float, Point, Taxiway]]:
        """Yield (distance, nearest point, edge) for the edges within `max_distance_m`, nearest first."""
        shape = shapely.Point(point)
        indices = np.sort(self.tree.query(shape, predicate="dwithin", distance=max_distance_m))
        distances_m = shapely.distance(self.shapes[indices], shape)
        for position in np.argsort(distances_m, kind="stable").tolist():
            edge = self.edges[indices[position]]
            yield float(distances_m[position]), _project_onto_edge(point, edge), edge

    def compute_distance_m(self, point: Point, max_distance_m: float) -> float:
        return next(self.iter_nearest(point, max_distance_m), (math.inf,))[0]

    def add_junction(self, edge: Taxiway, point: Point) -> Point:
        """Record a split at `point` and return it, or return a coincident endpoint or split."""
        nearest = min((*edge.points, *self.splits.get(edge, ())), key=lambda candidate: math.dist(candidate, point))
        if math.dist(nearest, point) <= SNAP_TOLERANCE_M:
            return nearest
        self.splits[edge].append(point)
        return point


def _project_onto_edge(point: Point, edge: Taxiway) -> Point:
    (x0, y0), (x1, y1) = start, end = edge.points
    fraction = ((point[0] - x0) * (x1 - x0) + (point[1] - y0) * (y1 - y0)) / math.dist(start, end) ** 2
    return start if fraction <= 0 else end if fraction >= 1 else interpolate_point(start, end, fraction)

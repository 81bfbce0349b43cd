# cython: infer_types=True
"""The per-arc loops of route search. Indexes are unchecked: they come from an `ArcGraph`."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from collections.abc import Sequence
from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from numpy.typing import NDArray

from holdshort.airport.geometry import FloatArray

IndexArray = NDArray[np.intp]


def run_dijkstra(
    costs: cython.double[::1],
    arc_costs: cython.double[::1],
    starts: cython.Py_ssize_t[::1],
    predecessors: cython.Py_ssize_t[::1],
    transition_costs: cython.double[::1],
) -> IndexArray:
    """Propagate the finite `costs` to all predecessors, in place. Return each arc's successor, or -1.

    The predecessors of arc `i` are `predecessors[starts[i]:starts[i + 1]]`.
    """
    arc: cython.Py_ssize_t
    index: cython.Py_ssize_t
    successor_array = np.full(len(costs), -1, np.intp)
    successors: cython.Py_ssize_t[::1] = successor_array
    queue = _ArcQueue(len(costs) + len(predecessors))
    for arc in range(len(costs)):
        if costs[arc] < INFINITY:
            queue.push_item(costs[arc], arc)
    while queue.size:
        cost, arc = queue.costs[0], queue.arcs[0]
        queue.remove_first()
        if cost > costs[arc]:
            continue
        for index in range(starts[arc], starts[arc + 1]):
            predecessor = predecessors[index]
            total = cost + transition_costs[index] + arc_costs[predecessor]
            if total < costs[predecessor]:
                costs[predecessor], successors[predecessor] = total, arc
                queue.push_item(total, predecessor)
    return successor_array


@cython.final
@cython.cclass
class _ArcQueue:
    """A binary min-heap. Ties are broken by arc, so that routes are the same on every platform."""

    costs: cython.double[::1]
    arcs: cython.Py_ssize_t[::1]
    size: cython.Py_ssize_t

    def __init__(self, capacity: int) -> None:
        self.costs, self.arcs, self.size = np.empty(capacity), np.empty(capacity, np.intp), 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_item_before(self, index: cython.Py_ssize_t, cost: cython.double, arc: cython.Py_ssize_t) -> cython.bint:
        return self.costs[index] < cost or (self.costs[index] == cost and self.arcs[index] < arc)

    @cython.cfunc
    @cython.exceptval(check=False)
    def push_item(self, cost: cython.double, arc: cython.Py_ssize_t) -> cython.void:
        index = self.size
        self.size += 1
        while index and not self.is_item_before((index - 1) // 2, cost, arc):
            parent = (index - 1) // 2
            self.costs[index], self.arcs[index], index = self.costs[parent], self.arcs[parent], parent
        self.costs[index], self.arcs[index] = cost, arc

    @cython.cfunc
    @cython.exceptval(check=False)
    def remove_first(self) -> cython.void:
        self.size -= 1
        cost, arc = self.costs[self.size], self.arcs[self.size]
        index: cython.Py_ssize_t = 0
        while (child := 2 * index + 1) < self.size:
            if child + 1 < self.size and self.is_item_before(child + 1, self.costs[child], self.arcs[child]):
                child += 1
            if not self.is_item_before(child, cost, arc):
                break
            self.costs[index], self.arcs[index], index = self.costs[child], self.arcs[child], child
        self.costs[index], self.arcs[index] = cost, arc


@cython.final
@cython.cclass
class ShortestPathTree:
    """Shortest paths from all arcs to one runway, with one stage per standard route step, plus one."""

    costs = cython.declare(object, visibility="readonly")
    _costs: cython.double[::1]
    _stages: cython.int[:, ::1]

    def __init__(self, costs: FloatArray, stages: Sequence[IndexArray]) -> None:
        """Each of `stages` has the successor of each arc, or -1 at the end of the stage."""
        self._costs = self.costs = costs
        self._stages = np.array(stages, np.intc)

    def trace_path(self, first_arcs: list[int]) -> list[int] | None:
        """Return the path from the best of `first_arcs`, or None if none has one."""
        candidate: cython.Py_ssize_t
        arc: cython.Py_ssize_t = first_arcs[0]
        for candidate in first_arcs:
            if self._costs[candidate] < self._costs[arc]:
                arc = candidate
        if self._costs[arc] == INFINITY:
            return None
        path = [arc]
        for stage in range(self._stages.shape[0]):
            while self._stages[stage, arc] >= 0:
                arc = self._stages[stage, arc]
                path.append(arc)
        return path


@cython.final
@cython.cclass
class CycleRemover:
    """Removes the cycles that a search added to avoid a sharp turn or to reach a step."""

    _heads: cython.Py_ssize_t[::1]
    # Scratch memory. `remove_cycles` runs no Python code, so calls from several threads do not interleave.
    _last_visits: cython.Py_ssize_t[::1]
    # All paths share these Python objects, which saves an allocation for each arc of a route.
    _arcs: list[Any]

    def __init__(self, heads: IndexArray) -> None:
        self._heads, self._last_visits, self._arcs = heads, np.empty(len(heads), np.intp), list(range(len(heads)))

    def remove_cycles(self, path: list[int]) -> list[int]:
        arc: cython.Py_ssize_t
        index: cython.Py_ssize_t
        acyclic_path = []
        arc = path[0]
        first_node = self._heads[arc ^ 1]
        self._last_visits[first_node] = 0
        for index, arc in enumerate(path):
            self._last_visits[self._heads[arc]] = index + 1
        index = self._last_visits[first_node]
        while index < len(path):
            arc = path[index]
            acyclic_path.append(self._arcs[arc])
            index = self._last_visits[self._heads[arc]]
        return acyclic_path


def find_nearby_points(
    points: cython.double[:, ::1], centres: cython.double[:, ::1], radius_m: cython.double
) -> NDArray[np.bool_]:
    """Return the mask of the `points` that are within `radius_m` of any of `centres`."""
    mask = np.zeros(len(points), bool)
    for index in range(points.shape[0]):
        for centre in range(centres.shape[0]):
            east_m, north_m = points[index, 0] - centres[centre, 0], points[index, 1] - centres[centre, 1]
            if east_m * east_m + north_m * north_m <= radius_m * radius_m:
                mask[index] = True
                break
    return mask

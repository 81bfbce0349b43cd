# cython: boundscheck=True
"""The first stage's inputs: a row for each link of a route, with the flows expected on and around it.

A cell is a link or a node in one five-minute slice. A flight is counted in the cell of each link of its route
and of both the link's nodes, in the slice in which it is expected to reach the link.
"""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
import numpy as np
from cython.cimports.cpython.mem import PyMem_Calloc, PyMem_Free

from holdshort.forecast.features.schema import LINK_FEATURES

TIME_SLICE_S = 300.0

_TIME_SLICE_S = cython.declare(cython.double, TIME_SLICE_S)
_LINK = cython.declare(cython.int, LINK_FEATURES.columns["link"])
_LENGTH = cython.declare(cython.int, LINK_FEATURES.columns["length_m"])
_TWO_WAY = cython.declare(cython.int, LINK_FEATURES.columns["two_way"])
_HANDOVER = cython.declare(cython.int, LINK_FEATURES.columns["handover"])
_AVERAGE = cython.declare(cython.int, LINK_FEATURES.columns["average_s"])
_FLOW = cython.declare(cython.int, LINK_FEATURES.columns["flow"])
_FLOW_PRECEDING = cython.declare(cython.int, LINK_FEATURES.columns["flow_preceding"])
_FLOW_SUCCEEDING = cython.declare(cython.int, LINK_FEATURES.columns["flow_succeeding"])
_START = cython.declare(cython.int, LINK_FEATURES.columns["start_s"])
_END = cython.declare(cython.int, LINK_FEATURES.columns["end_s"])


_LinkItem = cython.struct(
    # The link's index, then those of its first and last node, offset by the airport's link count.
    elements=cython.int[3],
    has_handover=cython.bint,
    start_fraction=cython.double,
)


@cython.final
@cython.cclass
class LinkTable:
    """The attributes of each link of an airport. `trained_link_ids` are the ids that the link forest knows."""

    _nodes: cython.int[:, ::1]
    _trained_ids: cython.double[::1]
    _lengths_m: cython.double[::1]
    _is_two_way: cython.double[::1]
    element_count = cython.declare(cython.Py_ssize_t, visibility="readonly")

    def __init__(self, links: Any, trained_link_ids: Any) -> None:
        index: cython.Py_ssize_t
        self._nodes = np.empty((len(links), 2), np.intc)
        self._trained_ids, self._lengths_m, self._is_two_way = np.empty((3, len(links)))
        self.element_count = 0
        for index, link in enumerate(links):
            self._nodes[index, 0], self._nodes[index, 1] = link.nodes
            self._trained_ids[index] = trained_link_ids[index] if trained_link_ids else index
            self._lengths_m[index], self._is_two_way[index] = link.length_m, link.two_way
            self.element_count = max(self.element_count, self._nodes[index, 0] + 1, self._nodes[index, 1] + 1)
        self.element_count += len(links)


@cython.final
@cython.no_gc
@cython.cclass
class RouteLinks:
    """The time-independent link features of a route."""

    link_count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    _table: LinkTable
    # One for each link, and one for the route's end.
    _items: cython.pointer[_LinkItem]

    def __init__(self, table: LinkTable, route: Any) -> None:
        index: cython.Py_ssize_t
        link_ids: tuple[int, ...] = route.links
        count: cython.Py_ssize_t = len(link_ids)
        node_offset: cython.int = len(table._lengths_m)
        items: cython.pointer[_LinkItem] = cython.cast(
            cython.pointer[_LinkItem], PyMem_Calloc(count + 1, cython.sizeof(_LinkItem))
        )
        if not items:
            raise MemoryError
        self._table, self._items, self.link_count = table, items, count
        for index in range(count):
            items[index].elements[0] = link_ids[index]
        for index in range(count):
            link: cython.int = items[index].elements[0]
            first_node: cython.int = table._nodes[link, 0]
            last_node: cython.int = table._nodes[link, 1]
            is_reversed: cython.bint = index > 0 and first_node + node_offset != items[index - 1].elements[2]
            if index + 1 < count:
                next_link: cython.int = items[index + 1].elements[0]
                is_reversed = last_node != table._nodes[next_link, 0] and last_node != table._nodes[next_link, 1]
            items[index].elements[1] = (last_node if is_reversed else first_node) + node_offset
            items[index].elements[2] = (first_node if is_reversed else last_node) + node_offset
            items[index + 1].start_fraction = items[index].start_fraction + table._lengths_m[link]
        for distance_m in route.handover_distances_m:
            self._mark_handover(distance_m)
        total_m: cython.double = max(items[count].start_fraction, 1.0)
        for index in range(count + 1):
            items[index].start_fraction /= total_m

    def __dealloc__(self) -> None:
        PyMem_Free(self._items)

    @cython.cfunc
    def _mark_handover(self, distance_m: cython.double) -> cython.void:
        """Mark the link at `distance_m`, while each item's `start_fraction` is still in metres."""
        index: cython.Py_ssize_t = 0
        while index + 1 < self.link_count and self._items[index + 1].start_fraction <= distance_m:
            index += 1
        link: cython.int = self._items[index].elements[0]
        for index in range(self.link_count):
            self._items[index].has_handover |= self._items[index].elements[0] == link

    @cython.cfunc
    def _write_row(self, index: cython.Py_ssize_t, row: cython.p_double) -> cython.void:
        link: cython.int = self._items[index].elements[0]
        row[_LINK], row[_LENGTH] = self._table._trained_ids[link], self._table._lengths_m[link]
        row[_TWO_WAY], row[_HANDOVER] = self._table._is_two_way[link], self._items[index].has_handover

    @property
    def rows(self) -> Any:
        """The rows of `LINK_FEATURES`, with 0 for those that depend on time."""
        index: cython.Py_ssize_t
        rows = np.zeros((self.link_count, len(LINK_FEATURES)))
        values: cython.double[:, ::1] = rows
        for index in range(self.link_count):
            self._write_row(index, cython.address(values[index, 0]))
        return rows

    @property
    def element_indexes(self) -> Any:
        """For each link: its index, then those of its first and last node, offset by the airport's link count."""
        return np.array([self._items[index].elements for index in range(self.link_count)], np.intc)


@cython.final
@cython.no_gc
@cython.cclass
class LinkSchedule:
    """One flight's expected time on each link, with `duration_s` distributed in proportion to length."""

    _route_links: RouteLinks
    _average_times_s: list[float]
    _start_time: cython.double
    _duration_s: cython.double

    def __init__(
        self,
        route_links: RouteLinks,
        average_times_s: list[float],
        start_time: cython.double,
        duration_s: cython.double,
    ) -> None:
        self._route_links, self._average_times_s = route_links, average_times_s
        self._start_time, self._duration_s = start_time, duration_s

    @cython.cfunc
    @cython.inline
    def _get_time(self, index: cython.Py_ssize_t) -> cython.double:
        return self._route_links._items[index].start_fraction * self._duration_s + self._start_time

    @cython.cfunc
    @cython.inline
    def _get_slice(self, index: cython.Py_ssize_t) -> cython.longlong:
        return cython.cast(cython.longlong, self._get_time(index) / _TIME_SLICE_S)


@cython.final
@cython.cclass
class LinkRowBuilder:
    """Builds link rows. It never releases the GIL, so calls from several threads do not interleave."""

    # A multimap from element to the current route's cells, as linked lists. A cell is 3 * link index + role.
    _first_cells: cython.int[::1]
    _next_cells: cython.int[::1]
    _cell_counts: cython.int[::1]
    _slices: cython.longlong[::1]

    def __init__(self, table: LinkTable) -> None:
        self._first_cells = np.full(table.element_count, -1, np.intc)
        self._allocate_cells(64)

    def _allocate_cells(self, link_count: int) -> None:
        self._next_cells, self._cell_counts = np.empty((2, 3 * link_count), np.intc)
        self._slices = np.empty(link_count, np.longlong)

    def build_rows(
        self, schedules: list[Any], other_schedules: list[Any], total_flows: cython.double[:]
    ) -> tuple[Any, Any]:
        """Return the link rows of all `schedules`, concatenated, and the row count of each.

        A schedule is None for a flight without a route. `other_schedules` has the competing flights of each
        schedule. `total_flows` receives each route's sum of link flows.
        """
        index: cython.Py_ssize_t
        schedule: LinkSchedule
        offset: cython.Py_ssize_t = 0
        row_counts = np.zeros(len(schedules), np.intp)
        counts: cython.Py_ssize_t[::1] = row_counts
        for index in range(len(schedules)):
            if (schedule := schedules[index]) is not None:
                counts[index] = schedule._route_links.link_count
                offset += counts[index]
        link_rows = np.empty((offset, len(LINK_FEATURES)))
        rows: cython.double[:, ::1] = link_rows
        offset = 0
        for index in range(len(schedules)):
            if (schedule := schedules[index]) is not None:
                self._count_flows(schedule, other_schedules[index])
                total_flows[index] = self._write_rows(schedule, rows, offset)
                offset += counts[index]
        return link_rows, row_counts

    @cython.cfunc
    def _count_flows(self, schedule: LinkSchedule, other_schedules: list[Any]) -> cython.void:
        index: cython.Py_ssize_t
        role: cython.int
        cell: cython.int
        other: LinkSchedule
        links: RouteLinks = schedule._route_links
        if links.link_count > len(self._slices):
            self._allocate_cells(2 * links.link_count)
        for index in range(links.link_count):
            self._slices[index] = schedule._get_slice(index)
            for role in range(3):
                cell = 3 * index + role
                self._next_cells[cell] = self._first_cells[links._items[index].elements[role]]
                self._first_cells[links._items[index].elements[role]] = cell
                self._cell_counts[cell] = 0
        for other in other_schedules:
            if other._route_links._table.element_count > len(self._first_cells):
                raise ValueError("the schedule belongs to another airport")
            if other._get_slice(other._route_links.link_count) >= self._slices[0]:
                self._add_flows(other)
        for index in range(links.link_count):
            for role in range(3):
                self._first_cells[links._items[index].elements[role]] = -1

    @cython.cfunc
    @cython.boundscheck(False)
    def _add_flows(self, other: LinkSchedule) -> cython.void:
        """Count `other` in the current route's cells. Its elements were checked against the table."""
        index: cython.Py_ssize_t
        role: cython.int
        items: cython.pointer[_LinkItem] = other._route_links._items
        first_cells: cython.p_int = cython.address(self._first_cells[0])
        for index in range(other._route_links.link_count):
            for role in range(3):
                cell: cython.int = first_cells[items[index].elements[role]]
                while cell >= 0:
                    self._cell_counts[cell] += self._slices[cell // 3] == other._get_slice(index)
                    cell = self._next_cells[cell]

    @cython.cfunc
    def _write_rows(
        self, schedule: LinkSchedule, rows: cython.double[:, ::1], offset: cython.Py_ssize_t
    ) -> cython.double:
        index: cython.Py_ssize_t
        links: RouteLinks = schedule._route_links
        midnight: cython.double = schedule._start_time - schedule._start_time % 86400
        total_flow: cython.double = 0
        for index in range(links.link_count):
            row: cython.Py_ssize_t = offset + index
            flow: cython.int = self._cell_counts[3 * index]
            links._write_row(index, cython.address(rows[row, 0]))
            rows[row, _AVERAGE] = schedule._average_times_s[links._items[index].elements[0]]
            rows[row, _FLOW] = flow
            rows[row, _FLOW_PRECEDING] = self._cell_counts[3 * index + 1] - flow
            rows[row, _FLOW_SUCCEEDING] = self._cell_counts[3 * index + 2] - flow
            rows[row, _START] = schedule._get_time(index) - midnight
            rows[row, _END] = schedule._get_time(index + 1) - midnight
            total_flow += flow
        return total_flow

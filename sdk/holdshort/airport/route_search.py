"""Shortest-path search that models ground control's routing. Costs are equivalent taxiway metres."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from holdshort.airport.geometry import FloatArray, compute_angle_difference_deg
from holdshort.airport.identifiers import normalize_taxiway
from holdshort.airport.layout import Runway
from holdshort.airport.route_kernel import CycleRemover, IndexArray, ShortestPathTree, run_dijkstra
from holdshort.airport.taxiway_graph import Link, TaxiwayGraph

TURN_COST_PER_DEG = 0.6
SHARP_TURN_DEG = 100.0
SHARP_TURN_COST = 0.4
"""Multiplies the squared excess angle: 160 m at 120°, and 2 km at 170°."""
MAX_JUNCTION_TURN_COST = 400.0
"""Sources often map only one fillet of a junction. A higher cost would loop back for kilometres to avoid it."""
RUNWAY_CROSSING_COST = 1000.0
RUNWAY_TAXI_FACTOR = 100.0
STAGGER_FACTOR, MAX_STAGGER_M = 10.0, 30.0
"""The first metres of a runway link cost less, because the two halves of a crossing rarely meet exactly."""
LEAD_IN_FACTOR = 3.0
THROUGH_STAND_COST = 1000.0
BACKTRACK_COST, BACKTRACK_FACTOR = 10_000.0, 30.0
"""A backtrack costs more than any detour on taxiways, and less than taxiing far along another runway."""
LOST_RUNWAY_COST_PER_M = 6.0
FULL_LENGTH_M = 200.0
"""An entry within this distance of the start, and in the runway's first tenth, is full length."""
MIN_RUNWAY_FRACTION = 1 / 3
"""An entry that leaves a smaller fraction of the runway requires a backtrack."""
OFF_STANDARD_ROUTE_FACTOR = 3.0
ROLLOUT_COST_PER_M = 2.0
"""Above a taxiway's cost, because an arrival vacates at the first suitable exit."""


def reverse_path(path: Sequence[int]) -> list[int]:
    return [arc ^ 1 for arc in reversed(path)]


def _compute_turn_costs(angles_deg: FloatArray) -> FloatArray:
    return TURN_COST_PER_DEG * angles_deg + SHARP_TURN_COST * np.maximum(angles_deg - SHARP_TURN_DEG, 0.0) ** 2


def _compute_headings_deg(links: Sequence[Link]) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each link's first heading, last heading and total heading change."""
    point_counts = np.array([len(link.points) for link in links], np.intp)
    coordinates = np.fromiter(chain.from_iterable(chain.from_iterable([link.points for link in links])), float)
    headings_deg = np.degrees(np.arctan2(np.diff(coordinates[::2]), np.diff(coordinates[1::2]))) % 360
    first_indexes, last_indexes = point_counts.cumsum() - point_counts, point_counts.cumsum() - 2
    total_deg = np.append(0.0, compute_angle_difference_deg(headings_deg[:-1], headings_deg[1:]).cumsum())
    return headings_deg[first_indexes], headings_deg[last_indexes], total_deg[last_indexes] - total_deg[first_indexes]


class ArcGraph:
    """Directed links: arc 2n follows link n, and arc 2n + 1 is its reverse.

    The search uses arcs instead of nodes because a turn's cost depends on the incoming direction.
    """

    def __init__(self, graph: TaxiwayGraph, strict_turns: bool) -> None:
        self._max_turn_cost = math.inf if strict_turns else MAX_JUNCTION_TURN_COST
        self.graph, links = graph, graph.links
        self.heads = np.fromiter(chain.from_iterable([link.nodes[::-1] for link in links]), np.intp)
        self.remove_cycles = CycleRemover(self.heads).remove_cycles
        first_deg, last_deg, self.bends_deg = _compute_headings_deg(links)
        self.start_headings_deg = np.column_stack([first_deg, last_deg + 180]).ravel()
        self.end_headings_deg = np.column_stack([last_deg, first_deg + 180]).ravel()
        self.lengths_m = np.array([link.length_m for link in links])
        self.on_runway = np.array([link.on_runway for link in links], bool)
        lead_in = np.array([link.lead_in for link in links], bool)
        stagger_m = np.minimum(self.lengths_m, MAX_STAGGER_M)
        runway_costs = STAGGER_FACTOR * stagger_m + RUNWAY_TAXI_FACTOR * (self.lengths_m - stagger_m)
        length_costs = np.where(self.on_runway, runway_costs, np.where(lead_in, LEAD_IN_FACTOR, 1.0) * self.lengths_m)
        self._costs = (length_costs + TURN_COST_PER_DEG * self.bends_deg).repeat(2)
        self.wrong_way_arcs = frozenset([2 * link.id + 1 for link in links if not link.two_way])

        incoming_arcs = self.heads.argsort(kind="stable")
        node_starts = np.append(0, np.bincount(self.heads, minlength=len(graph.points)).cumsum())
        self._outgoing_arcs: list[int] = (incoming_arcs ^ 1).tolist()
        self._node_starts: list[int] = node_starts.tolist()
        self.entered_runway_counts = {
            arc ^ 1: len(names - {links[arc >> 1].name})
            for node, names in graph.runways_by_node.items()
            for arc in self.get_outgoing_arcs(node)
        }
        """The number of runways that an aircraft enters at the end of an arc, for arcs that end on one."""
        self._starts, self._predecessors, self._transition_costs = self._build_transitions(
            incoming_arcs, node_starts, lead_in
        )

    def _build_transitions(
        self, incoming_arcs: IndexArray, node_starts: IndexArray, lead_in: np.typing.NDArray[np.bool_]
    ) -> tuple[IndexArray, IndexArray, FloatArray]:
        """Return each arc's predecessors and the cost of each transition, as a sparse row matrix."""
        tails = self.heads.reshape(-1, 2)[:, ::-1].ravel()
        counts = np.diff(node_starts)[tails]
        arcs = np.arange(len(tails)).repeat(counts)
        offsets = np.arange(len(arcs)) - (counts.cumsum() - counts)[arcs]
        predecessors = incoming_arcs[node_starts[tails[arcs]] + offsets]
        is_allowed = predecessors != arcs ^ 1
        arcs, predecessors = arcs[is_allowed], predecessors[is_allowed]
        angles_deg = compute_angle_difference_deg(self.end_headings_deg[predecessors], self.start_headings_deg[arcs])
        costs = np.minimum(_compute_turn_costs(angles_deg), self._max_turn_cost)
        # Pushback can leave a lead-in line in either direction, so no sharp-turn penalty applies.
        costs = np.where(lead_in[predecessors >> 1], TURN_COST_PER_DEG * angles_deg, costs)
        node_costs = np.zeros(len(self.graph.points))
        node_costs[list(self.graph.stand_nodes.values())] = THROUGH_STAND_COST
        end_costs = node_costs[self.heads]
        for arc, runway_count in self.entered_runway_counts.items():
            end_costs[arc] += RUNWAY_CROSSING_COST * runway_count
        return np.append(0, (counts - 1).cumsum()), predecessors, costs + end_costs[predecessors]

    def get_outgoing_arcs(self, node: int) -> list[int]:
        return self._outgoing_arcs[self._node_starts[node] : self._node_starts[node + 1]]

    def find_named_arcs(self, taxiway: str) -> list[int]:
        return self._arcs_by_name.get(normalize_taxiway(taxiway), [])

    @cached_property
    def _arcs_by_name(self) -> dict[str, list[int]]:
        arcs_by_name: dict[str, list[int]] = defaultdict(list)
        for link in self.graph.links:
            arcs_by_name[normalize_taxiway(link.name)] += 2 * link.id, 2 * link.id + 1
        return arcs_by_name

    def find_entries(self, runway: Runway, pavement: str) -> dict[int, float]:
        """Return the arcs that lead onto `runway`, with their distances from its start."""
        return {
            arc ^ 1: runway.to_runway_coordinates(*self.graph.points[node])[0]
            for node, names in self.graph.runways_by_node.items()
            if pavement in names
            for arc in self.get_outgoing_arcs(node)
            if self.graph.links[arc >> 1].name != pavement
        }

    def compute_entry_costs(self, entries: Mapping[int, float], runway: Runway, has_explicit_entry: bool) -> FloatArray:
        """Return the cost of lining up from each arc of `entries`, which maps it to its distance along `runway`."""
        along_m = np.array(list(entries.values()))
        turns_deg = compute_angle_difference_deg(self.end_headings_deg[list(entries)], np.array(runway.heading_deg))
        return np.where(
            along_m > get_max_entry_distance_m(runway, has_explicit_entry),
            BACKTRACK_COST + BACKTRACK_FACTOR * along_m + _compute_turn_costs(180 - turns_deg),
            LOST_RUNWAY_COST_PER_M * abs(along_m) + _compute_turn_costs(turns_deg),
        )

    def compute_exit_costs(self, exits: Mapping[int, float], runway: Runway, vacate_m: float) -> FloatArray:
        """Return the cost of vacating by the reverse of each arc of `exits`, from `vacate_m` along `runway`."""
        rollouts_m = np.array(list(exits.values())) - vacate_m
        turns_deg = compute_angle_difference_deg(self.end_headings_deg[list(exits)], np.array(runway.heading_deg))
        return np.where(
            rollouts_m < 0,
            BACKTRACK_COST - BACKTRACK_FACTOR * rollouts_m + _compute_turn_costs(turns_deg),
            ROLLOUT_COST_PER_M * rollouts_m + _compute_turn_costs(180 - turns_deg),
        )

    def find_next_arc(self, arc: int, tree: ShortestPathTree) -> int | None:
        """Return the best successor of `arc`, which may itself be excluded from `tree`."""
        indexes = np.flatnonzero(self._predecessors == arc)
        successors = self._starts.searchsorted(indexes, "right") - 1
        costs = tree.costs[successors] + self._transition_costs[indexes]
        return int(successors[costs.argmin()]) if len(costs) else None

    def build_tree(
        self,
        terminal_arcs: Collection[int],
        terminal_costs: FloatArray,
        excluded_arcs: Collection[int],
        steps: Sequence[Sequence[int]] = (),
        penalize_other_arcs: bool = False,
    ) -> ShortestPathTree:
        """Search backwards from `terminal_arcs`. A path must include one arc of each of `steps`, in order."""
        arc_costs = self._costs.copy()
        if penalize_other_arcs:
            arc_costs[~np.isin(np.arange(len(arc_costs)), list(chain(*steps)))] *= OFF_STANDARD_ROUTE_FACTOR
        arc_costs[list(excluded_arcs)] = math.inf
        costs = arc_costs.copy()
        costs[list(terminal_arcs)] += terminal_costs
        stages: list[IndexArray] = []
        for source_arcs in map(list, (terminal_arcs, *reversed(steps))):
            source_costs, costs = costs[source_arcs], np.full(len(costs), math.inf)
            costs[source_arcs] = source_costs
            stages.insert(0, run_dijkstra(costs, arc_costs, self._starts, self._predecessors, self._transition_costs))
        return ShortestPathTree(costs, stages)


def get_max_entry_distance_m(runway: Runway, has_explicit_entry: bool) -> float:
    """Return the distance from the start of `runway` beyond which an entry requires a backtrack."""
    if has_explicit_entry:
        return (1 - MIN_RUNWAY_FRACTION) * runway.length_m
    return min(FULL_LENGTH_M, runway.length_m / 10)

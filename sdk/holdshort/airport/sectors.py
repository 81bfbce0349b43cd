"""Control sectors and handover positions along a route."""

import math
from collections.abc import Sequence
from itertools import chain, groupby

import numpy as np
from msgspec import Struct

from holdshort.airport.geometry import FloatArray, Point, SegmentIndex, compute_cumulative_distances
from holdshort.airport.layout import Area, Layout
from holdshort.airport.route_kernel import find_nearby_points
from holdshort.airport.taxiway_graph import Link

SAMPLE_SPACING_M = 5.0
BORDER_MARGIN_M = 10.0
MIN_VISIT_M = 50.0
"""Minimum distance inside an area, beyond `BORDER_MARGIN_M`, for it to count as a sector."""
APRON_RADIUS_M = 150.0
"""If no areas are defined, a node within this distance of a stand is assumed to be on an apron."""

SectorOffsets = list[tuple[str, float]]
"""Each sector's name and the route distance at which it starts."""


class _LinkSection(Struct, frozen=True):
    area: str | None
    length_m: float
    interior_length_m: float


class ControlAreas:
    """The areas that apply to one runway."""

    def __init__(self, areas: Sequence[Area], links: Sequence[Link]) -> None:
        self._areas = sorted(areas, key=lambda area: (-area.priority, _compute_area_m2(area), area.name))
        self._borders = [SegmentIndex(area.rings) for area in self._areas]
        self._links = links
        self._sections: dict[int, list[_LinkSection]] = {}

    def find_sectors(self, path: Sequence[int]) -> SectorOffsets:
        visits: list[tuple[str, float]] = []
        interior_lengths_m: list[float] = []
        distance_m = 0.0
        for arc in path:
            for section in self._sections.get(arc) or self._compute_sections(arc):
                # Outside all areas, the previous sector continues.
                if section.area is not None:
                    if not visits or visits[-1][0] != section.area:
                        visits.append((section.area, distance_m if visits else 0.0))
                        interior_lengths_m.append(0.0)
                    interior_lengths_m[-1] += section.interior_length_m
                distance_m += section.length_m
        significant_visits = [
            v for i, v in enumerate(visits) if i in (0, len(visits) - 1) or interior_lengths_m[i] >= MIN_VISIT_M
        ]
        return [next(group) for _, group in groupby(significant_visits, key=lambda visit: visit[0])]

    def _compute_sections(self, arc: int) -> list[_LinkSection]:
        link = self._links[arc >> 1]
        sample_count = min(math.ceil(link.length_m / SAMPLE_SPACING_M), 1000)
        step_m = link.length_m / sample_count
        offsets_m, vertices = compute_cumulative_distances(link.points), np.array(link.points)
        x, y = (
            np.interp((np.arange(sample_count) + 0.5) * step_m, offsets_m, values)[:, None] for values in vertices.T
        )
        area_indexes = np.full(sample_count, -1)
        is_interior = np.zeros(sample_count, dtype=bool)
        near_higher_priority = np.zeros(sample_count, dtype=bool)
        for index, border in enumerate(self._borders):
            outside_margin = border.compute_distances(x, y)[0].min(axis=1) > BORDER_MARGIN_M
            assigned = (area_indexes < 0) & _contains_points(border, x, y)
            area_indexes[assigned] = index
            is_interior |= assigned & outside_margin & ~near_higher_priority
            near_higher_priority |= ~outside_margin
        sections = []
        for area_index, run in groupby(
            zip(area_indexes.tolist(), is_interior.tolist(), strict=True), key=lambda s: s[0]
        ):
            interior_flags = [inside for _, inside in run]
            name = self._areas[area_index].name if area_index >= 0 else None
            sections.append(_LinkSection(name, len(interior_flags) * step_m, sum(interior_flags) * step_m))
        self._sections[2 * link.id], self._sections[2 * link.id + 1] = sections, sections[::-1]
        return self._sections[arc]


def _compute_area_m2(area: Area) -> float:
    """Return the size of `area`. Among areas of equal priority, the smaller takes precedence."""
    edges = SegmentIndex([polygon[0] for polygon in area.polygons])
    return abs(float(np.sum(edges.x * edges.dy - edges.y * edges.dx))) / 2


def _contains_points(border: SegmentIndex, x: FloatArray, y: FloatArray) -> np.typing.NDArray[np.bool_]:
    """Test each point by ray casting: an odd number of eastward border crossings means inside."""
    spans = (border.y > y) != (border.y + border.dy > y)
    east = ((y - border.y) * border.dx - (x - border.x) * border.dy) * border.dy > 0
    return np.asarray(np.count_nonzero(spans & east, axis=1) % 2 == 1)


def classify_apron_nodes(layout: Layout, points: Sequence[Point]) -> np.typing.NDArray[np.bool_]:
    nodes = np.fromiter(chain.from_iterable(points), float).reshape(-1, 2)
    stands = np.array([(stand.x, stand.y) for stand in layout.stands]).reshape(-1, 2)
    return find_nearby_points(nodes, stands, APRON_RADIUS_M)


def build_default_sectors(apron_m: float, hold_m: float) -> SectorOffsets:
    """Return APRON up to `apron_m`, GROUND up to `hold_m`, and TOWER after it."""
    ground = [("GROUND", apron_m)] if hold_m - apron_m >= MIN_VISIT_M else []
    return [("APRON", 0.0), *ground, ("TOWER", hold_m)]


def reverse_sectors(sectors: SectorOffsets, distance_m: float) -> SectorOffsets:
    """Return `sectors` for the opposite direction of a route of length `distance_m`."""
    ends_m = [*(start_m for _, start_m in sectors[1:]), distance_m]
    return [(name, distance_m - end_m) for (name, _), end_m in zip(sectors, ends_m, strict=True)][::-1]

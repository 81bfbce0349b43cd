"""Map geometry, rotated so that the longest runway is horizontal, with the y axis pointing down."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from holdshort import AircraftPosition, Forecast, Route
from holdshort.airport import (
    Airport,
    Point,
    SegmentIndex,
    compute_cumulative_distances,
    extract_stand_designator,
    interpolate_polyline,
    is_generated,
    merge_runway_directions,
)
from holdshort.forecast import compute_handover_times
from holdshort_gui.presenters.time_format import format_duration, format_hhmm

Segment = tuple[Point, Point]
_BOUNDS_MARGIN_M = 50.0
_MAX_LABELS_PER_TAXIWAY = 6
_MAX_RUNWAY_TAXIWAY_DISTANCE_M = 400.0


class MapMarker(NamedTuple):
    text: str
    point: Point
    size_m: float = 0.0
    """Length of the labelled feature. Larger features are labelled first, smaller ones if space remains."""


class RunwayShape(NamedTuple):
    start: Point
    end: Point
    width_m: float


@dataclass(frozen=True, eq=False)
class MapGeometry:
    rotation_deg: float
    """Clockwise rotation, which is also the direction of north on the screen."""
    bounds: tuple[Point, Point]
    """Bounding box of the stands, the taxiways and the runways near them."""
    outer_bounds: tuple[Point, Point]
    """Includes the other runways too."""
    taxiways: dict[str, list[Segment]]
    lead_ins: list[Segment]
    runways: list[RunwayShape]
    runway_ends: list[tuple[str, RunwayShape]]
    areas: list[tuple[str, list[list[Point]]]]
    """In ascending order of priority."""
    stands: dict[str, MapMarker]
    holding_points: list[Point]
    taxiway_labels: list[MapMarker]
    _segment_taxiway_names: list[str]
    _segments: SegmentIndex | None

    def transform_point(self, point: Point) -> Point:
        return _rotate_points([point], self.rotation_deg)[0]

    def transform_points(self, points: Iterable[Point]) -> list[Point]:
        return _rotate_points(points, self.rotation_deg)

    def is_in_bounds(self, point: Point) -> bool:
        (left, top), (right, bottom) = self.bounds
        return (
            left - _BOUNDS_MARGIN_M <= point[0] <= right + _BOUNDS_MARGIN_M
            and top - _BOUNDS_MARGIN_M <= point[1] <= bottom + _BOUNDS_MARGIN_M
        )

    def find_taxiway(self, point: Point, max_distance_m: float) -> str | None:
        if self._segments is None:
            return None
        distances_m = self._segments.compute_distances(np.array([[point[0]]]), np.array([[point[1]]]))[0][0]
        nearest_index = int(distances_m.argmin())
        return self._segment_taxiway_names[nearest_index] if distances_m[nearest_index] <= max_distance_m else None

    def find_stand(self, point: Point, max_distance_m: float) -> str | None:
        distance_m, name = min(
            ((math.dist(marker.point, point), name) for name, marker in self.stands.items()), default=(0.0, None)
        )
        return name if distance_m <= max_distance_m else None


def _rotate_points(points: Iterable[Point], rotation_deg: float) -> list[Point]:
    cos, sin = math.cos(math.radians(rotation_deg)), math.sin(math.radians(rotation_deg))
    return [(x * cos + y * sin, x * sin - y * cos) for x, y in points]


@lru_cache(maxsize=1)
def build_map_geometry(airport: Airport | None) -> MapGeometry | None:
    if airport is None:
        return None
    physical_runways = merge_runway_directions(airport.runways.values())
    longest_runway = max(physical_runways, key=lambda runway: runway.length_m, default=None)
    rotation_deg = 90 - longest_runway.heading_deg % 180 if longest_runway else 0.0

    def build_runway_shape(start: Point, end: Point, width_m: float) -> RunwayShape:
        first, last = _rotate_points([start, end], rotation_deg)
        return RunwayShape(first, last, width_m)

    polylines_by_name: dict[str, list[list[Point]]] = defaultdict(list)
    lead_ins: list[Segment] = []
    for taxiway in airport.taxiways:
        line = _rotate_points(taxiway.points, rotation_deg)
        if taxiway.lead_in:
            lead_ins += pairwise(line)
        else:
            polylines_by_name[taxiway.name].append(line)
    taxiways = {name: [item for line in lines for item in pairwise(line)] for name, lines in polylines_by_name.items()}
    segments = [segment for item in taxiways.values() for segment in item]
    runways = [build_runway_shape(runway.start, runway.end, runway.width_m) for runway in physical_runways]
    stands = {
        name: MapMarker(extract_stand_designator(name), _rotate_points([(stand.x, stand.y)], rotation_deg)[0])
        for name, stand in airport.stands.items()
    }
    segment_index = SegmentIndex(segments) if segments else None
    connected_runways = [
        runway for runway in runways if segment_index is None or _is_near_taxiway(runway, segment_index)
    ]
    points = [point for segment in segments for point in segment]
    points += (point for runway in connected_runways for point in (runway.start, runway.end))
    points += (marker.point for marker in stands.values())
    return MapGeometry(
        rotation_deg,
        _compute_bounds(points),
        _compute_bounds([*points, *(point for runway in runways for point in (runway.start, runway.end))]),
        taxiways,
        lead_ins,
        runways,
        [(name, build_runway_shape(item.start, item.end, item.width_m)) for name, item in airport.runways.items()],
        [
            (format_area_name(area.name), [_rotate_points(ring, rotation_deg) for ring in area.rings])
            for area in sorted(airport.areas, key=lambda area: area.priority)
        ],
        stands,
        _rotate_points([(holding_point.x, holding_point.y) for holding_point in airport.holding_points], rotation_deg),
        _build_taxiway_labels(polylines_by_name),
        [name for name, item in taxiways.items() for _ in item],
        segment_index,
    )


def _compute_bounds(points: Iterable[Point]) -> tuple[Point, Point]:
    xs, ys = zip(*points, strict=True)
    return (min(xs), min(ys)), (max(xs), max(ys))


def _is_near_taxiway(runway: RunwayShape, taxiways: SegmentIndex) -> bool:
    sample_points = np.linspace(runway.start, runway.end, 8)
    return bool(
        taxiways.compute_distances(sample_points[:, :1], sample_points[:, 1:])[0].min() < _MAX_RUNWAY_TAXIWAY_DISTANCE_M
    )


def _build_taxiway_labels(polylines_by_name: dict[str, list[list[Point]]]) -> list[MapMarker]:
    """Return labels at the midpoints of each taxiway's longest polylines, with decreasing priority."""
    markers = []
    for name, lines in polylines_by_name.items():
        if is_generated(name):
            continue
        polylines_by_length = sorted(
            ((compute_cumulative_distances(line), line) for line in lines), key=lambda item: -item[0][-1]
        )
        total_m = sum(along_m[-1] for along_m, _ in polylines_by_length)
        for rank, (along_m, line) in enumerate(polylines_by_length[:_MAX_LABELS_PER_TAXIWAY]):
            markers.append(
                MapMarker(name, interpolate_polyline(line, along_m, along_m[-1] / 2), total_m / (1 + 8 * rank))
            )
    return sorted(markers, key=lambda marker: -marker.size_m)


def format_area_name(name: str) -> str:
    """Return `name` with only abbreviations in upper case, so that it does not resemble a callsign."""
    tokens = name.replace("_", " ").split()
    return " ".join(
        token.title() if token.isupper() and token.isalpha() and len(token) > 3 else token for token in tokens
    )


def format_aircraft_label(aircraft: AircraftPosition) -> str:
    return f"~{aircraft.callsign}" if aircraft.off_route else aircraft.callsign


def format_aircraft_tooltip(aircraft: AircraftPosition) -> str:
    basis = "seen" if aircraft.live else "estimated"
    if aircraft.off_route:
        basis = "roughly estimated, as the layout has no route between its stand and its runway"
    return f"{aircraft.callsign}{', arrival' * aircraft.arrival}: {basis}"


def build_handover_markers(route: Route, forecast: Forecast | None) -> Sequence[MapMarker]:
    """Return a marker per handover, with any UTC time or, if `forecast` is None, the time after off-block."""
    if forecast is None:
        times = [f"+{format_duration(route.get_time_at(distance_m))}" for distance_m in route.handover_distances_m]
    else:
        times = [format_hhmm(time) if time else "" for time in compute_handover_times(route, forecast)]
    handovers = zip(route.sectors[1:], times, route.handover_points, strict=False)
    return [MapMarker(f"{format_area_name(sector)} {time}".rstrip(), point) for sector, time, point in handovers]

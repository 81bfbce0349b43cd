"""Data model of an airport file, in projected coordinates (metres)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from holdshort.airport.geometry import (
    Point,
    Projection,
    ScalarOrArray,
    compute_angle_difference_deg,
    compute_bearing_deg,
    interpolate_point,
)

Ring = tuple[Point, ...]

WINGSPAN_CODES = ("A", "B", "C", "D", "E", "F")
DEFAULT_RUNWAY_WIDTH_M = 45.0
DEPENDENCY_TYPES = ("independent", "same", "opposite", "parallel", "crossing", "converging")


class Stand(Struct, frozen=True, gc=False):
    name: str
    x: float
    y: float
    aliases: tuple[str, ...] = ()


class HoldingPoint(Struct, frozen=True, gc=False):
    name: str
    x: float
    y: float


class Runway(Struct, frozen=True, dict=True, cache_hash=True):
    """One direction of a runway; `start` is the beginning of the take-off run."""

    name: str
    start: Point
    end: Point
    width_m: float = DEFAULT_RUNWAY_WIDTH_M
    displaced_threshold_m: float = 0.0
    """Distance from `start` to the landing threshold."""

    @cached_property
    def heading_deg(self) -> float:
        return compute_bearing_deg(self.start, self.end)

    @cached_property
    def length_m(self) -> float:
        return math.dist(self.start, self.end)

    def to_runway_coordinates(self, x: ScalarOrArray, y: ScalarOrArray) -> tuple[ScalarOrArray, ScalarOrArray]:
        """Return the distances in metres along the runway from `start` and right of the centreline."""
        (x0, y0), (x1, y1) = self.start, self.end
        east, north = (x1 - x0) / self.length_m, (y1 - y0) / self.length_m
        return (x - x0) * east + (y - y0) * north, (x - x0) * north - (y - y0) * east

    def get_point_at(self, along_m: float) -> Point:
        return interpolate_point(self.start, self.end, along_m / self.length_m)

    def has_same_pavement(self, other: Runway) -> bool:
        """Return whether `other` is the same physical runway, in either direction."""
        along_m, across_m = self.to_runway_coordinates(*other.get_point_at(other.length_m / 2))
        parallel = not 5 < compute_angle_difference_deg(self.heading_deg, other.heading_deg) < 175
        return parallel and 0 < along_m < self.length_m and abs(across_m) < max(self.width_m / 2, 15)


def merge_runway_directions(runways: Iterable[Runway]) -> list[Runway]:
    """Return one `Runway` per physical runway, named after its directions, as in `02C/20C`."""
    groups: list[list[Runway]] = []
    for runway in sorted(runways, key=lambda runway: runway.name):
        group = next((group for group in groups if group[0].has_same_pavement(runway)), None)
        if group is None:
            groups.append([runway])
        else:
            group.append(runway)
    physical_runways = []
    for group in groups:
        ends = sorted(
            (group[0].to_runway_coordinates(*end)[0], end)
            for direction in group
            for end in (direction.start, direction.end)
        )
        name = "/".join(direction.name for direction in group)
        physical_runways.append(Runway(name, ends[0][1], ends[-1][1], max(direction.width_m for direction in group)))
    return physical_runways


class Taxiway(Struct, frozen=True, gc=False):
    """One polyline of a taxiway."""

    name: str
    points: tuple[Point, ...]
    one_way: bool = False
    wingspan_code: str | None = None
    """The maximum permitted ICAO code letter."""
    lead_in: bool = False
    """Whether it serves only stands; such lines are omitted from a route's taxiway names."""
    added: bool = False
    """Whether the importer generated it instead of reading it from a source."""


class Area(Struct, frozen=True):
    """One controller's area of responsibility. Where areas overlap, the highest priority applies."""

    name: str
    polygons: tuple[tuple[Ring, ...], ...]
    """Each polygon is a closed exterior ring followed by its interior rings."""
    priority: float = 0.0
    runways: tuple[str, ...] = ()
    """The runways whose routes it applies to; all, when empty."""

    @property
    def rings(self) -> list[Ring]:
        return [ring for polygon in self.polygons for ring in polygon]


class StandardRoute(Struct, frozen=True):
    """A published route to one or more runways, defined by taxiway names or waypoints."""

    name: str
    runways: tuple[str, ...]
    stands: tuple[str, ...] = ()
    """Names, or patterns such as `B*`; all stands, when empty."""
    via: tuple[str, ...] = ()
    points: tuple[Point, ...] = ()
    entry: str | None = None


class DependencyOverride(Struct, frozen=True):
    """The dependency between two runway directions, which replaces the one derived from their geometry."""

    name: str
    runways: tuple[str, str]
    dependency: str
    """One of `DEPENDENCY_TYPES`."""


class RunwayConfiguration(Struct, frozen=True):
    """The runways and SIDs that are in use together."""

    name: str
    departure_runways: tuple[str, ...]
    arrival_runways: tuple[str, ...] = ()
    sids: tuple[tuple[str, str], ...] = ()
    """Pairs of another configuration's SID and the SID that replaces it in this one."""


@dataclass(slots=True)
class Layout:
    projection: Projection
    name: str = ""
    icao: str = ""
    elevation_m: float | None = None
    source: str = ""
    """Attribution of the data."""
    deicing_pads: int | None = None
    strict_turns: bool = False
    """Whether every possible turn is mapped as a curve, so that routes make long detours to avoid sharp ones."""
    runways: list[Runway] = field(default_factory=list)
    taxiways: list[Taxiway] = field(default_factory=list)
    stands: list[Stand] = field(default_factory=list)
    holding_points: list[HoldingPoint] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    standard_routes: list[StandardRoute] = field(default_factory=list)
    sids: dict[str, float] = field(default_factory=dict)
    """Initial heading by SID."""
    sid_groups: dict[str, str] = field(default_factory=dict)
    """Group by SID. The SIDs of one group share a route, and different groups diverge."""
    dependencies: list[DependencyOverride] = field(default_factory=list)
    configurations: dict[str, RunwayConfiguration] = field(default_factory=dict)

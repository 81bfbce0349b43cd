"""A taxi route between a stand and a runway, with distances and times."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from holdshort.airport.geometry import Point, Projection, compute_cumulative_distances, interpolate_polyline

ROUTE_COLUMNS = (
    "stand", "runway", "entry", "distance_m", "turning_deg", "taxiways", "sectors", "handovers",
    "backtrack_m", "estimated_taxi_s",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Waypoint:
    latitude: float
    longitude: float
    distance_m: float
    time_s: float


class Route(Struct, frozen=True, kw_only=True, dict=True):
    """A route from the stand to the line-up position or, for an arrival, from the runway exit to the stand.

    Times are unimpeded. Distances and times are measured from the route's first point.
    """

    stand: str
    runway: str
    is_arrival: bool
    entry: str
    """The taxiway onto the runway or, for an arrival, off it."""
    distance_m: float
    turning_deg: float
    taxiways: tuple[str, ...]
    sectors: tuple[str, ...]
    handovers: int
    backtrack_m: float
    estimated_taxi_s: float
    sectors_assumed: bool
    standard_route: str | None
    """The published route that it follows."""
    runway_crossings: int
    entry_distance_m: float
    """Distance from the runway's start to the entry or exit point."""
    holding_distance_m: float
    """Distance to the holding point, past which an arrival is clear of the runway."""
    handover_distances_m: tuple[float, ...]
    links: tuple[int, ...]
    arcs: tuple[int, ...]
    """Each link's id times two, plus one if it is traversed against its drawn direction."""
    link_lengths_m: tuple[float, ...]
    link_times_s: tuple[float, ...]
    link_points: tuple[tuple[Point, ...], ...]
    """Each link's points, in the direction of travel."""
    projection: Projection
    moving_fraction: float = 1.0
    """`estimated_taxi_s` as a fraction of the typical time from off-block to take-off, if that was learned."""

    def __hash__(self) -> int:
        return hash((self.stand, self.runway, self.distance_m))

    def __repr__(self) -> str:
        return f"Route({', '.join(f'{name}={getattr(self, name)!r}' for name in ROUTE_COLUMNS)})"

    def replace_link_times(self, link_times_s: Sequence[float], moving_fraction: float = 1.0) -> Route:
        """Return a copy with the given `link_times_s`, such as learned times."""
        times_s = tuple(float(time_s) for _, time_s in zip(self.links, link_times_s, strict=True))
        return replace(self, link_times_s=times_s, estimated_taxi_s=sum(times_s), moving_fraction=moving_fraction)

    def get_columns(self) -> dict[str, object]:
        """Return the fields that `holdshort route` prints."""
        values = {name: getattr(self, name) for name in ROUTE_COLUMNS}
        return {name: round(value, 1) if isinstance(value, float) else value for name, value in values.items()}

    @cached_property
    def _link_offsets_m(self) -> list[float]:
        return list(accumulate(self.link_lengths_m, initial=0.0))

    def find_link_index(self, distance_m: float) -> int:
        """Return the index in `links` of the link at `distance_m`, clamped to the route."""
        return bisect_right(self._link_offsets_m, distance_m, 1, len(self.links)) - 1

    @cached_property
    def points(self) -> tuple[Point, ...]:
        """The polyline in projected coordinates (metres)."""
        return (self.link_points[0][0], *(point for points in self.link_points for point in points[1:]))

    @cached_property
    def distances_m(self) -> tuple[float, ...]:
        """Distance to each of `points`."""
        return tuple(compute_cumulative_distances(self.points))

    @cached_property
    def times_s(self) -> tuple[float, ...]:
        """Time to each of `points`."""
        link_offsets_s = list(accumulate(self.link_times_s, initial=0.0))
        return tuple(np.interp(self.distances_m, self._link_offsets_m, link_offsets_s).tolist())

    @cached_property
    def geometry(self) -> tuple[Waypoint, ...]:
        """The polyline in degrees, with the distance and time to each point."""
        samples = zip(self.points, self.distances_m, self.times_s, strict=True)
        return tuple(
            Waypoint(*self.projection.to_latlon(x, y), distance_m, time_s) for (x, y), distance_m, time_s in samples
        )

    @property
    def handover_points(self) -> tuple[Point, ...]:
        """The projected position of each handover."""
        return tuple(map(self.get_point_at, self.handover_distances_m))

    def get_point_at(self, distance_m: float) -> Point:
        """Return the projected position at `distance_m` from the route's start."""
        return interpolate_polyline(self.points, self.distances_m, distance_m)

    def get_time_at(self, distance_m: float) -> float:
        """Return the time in seconds from the route's start to `distance_m`."""
        return float(np.interp(distance_m, self.distances_m, self.times_s))

    def get_position_at(self, seconds: float) -> Point:
        """Return the aircraft's projected position `seconds` after the route's start."""
        return interpolate_polyline(self.points, self.times_s, seconds)

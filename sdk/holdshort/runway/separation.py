"""Minimum separation between two runway operations, and the rule that determines it."""

from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from holdshort.airport.aircraft_types import find_aircraft_type
from holdshort.airport.airport import Airport
from holdshort.airport.geometry import compute_angle_difference_deg
from holdshort.airport.identifiers import normalize_sid
from holdshort.airport.wake import WakeTable
from holdshort.flights.plan_settings import PlanSettings
from holdshort.runway.dependencies import MAX_STAGGER_M, RunwayDependency, compute_stagger_m, get_runway_dependency
from holdshort.runway.rules import SeparationRule

MIN_DIVERGENCE_DEG = 45.0
_SPEED_GROUPS = {"piston": 0, "turboprop": 1, "jet": 2}
_MAX_SPEED_GROUP = max(_SPEED_GROUPS.values())


class SeparationClass(NamedTuple):
    """All attributes that determine separation, except a take-off's occupancy. Many flights share one class."""

    runway: str
    wake: str
    sid: str = ""
    min_speed_group: int = 0
    max_speed_group: int = _MAX_SPEED_GROUP
    """Differs from `min_speed_group` if the aircraft type is unknown."""
    intersection: bool = False
    landing: bool = False
    before_landing_s: int = 0
    after_landing_s: int = 0


class RunwayOperation(Struct, eq=False, gc=False):
    """A take-off or a landing on one runway."""

    key: str
    callsign: str
    separation_class: SeparationClass
    occupancy_s: int = 0
    deicing_s: int = 0
    """Time on a de-icing pad."""
    index: int = -1
    """Position in the `RunwaySchedule` that the operation belongs to."""


class SeparationMinimum(NamedTuple):
    seconds: int
    limit: SeparationRule | None
    shares_runway: bool
    """Whether the follower can line up only after the leader has vacated the runway."""


_NO_MINIMUM = SeparationMinimum(0, None, False)


class SeparationCalculator:
    """Pairwise minima for one airport, wake table and settings. Results are cached; methods are thread-safe."""

    def __init__(
        self, airport: Airport | None, wake: WakeTable, settings: PlanSettings, *, assumes_divergence: bool = False
    ) -> None:
        """`assumes_divergence` gives routes that may diverge the shorter minimum. No plan may use it."""
        self._assumes_divergence = assumes_divergence
        self.airport, self.wake, self.settings = airport, wake, settings
        self.unknown_category = wake.unknown_category
        self.sid_headings_deg = airport.sids if airport else {}
        self.sid_groups = airport.layout.sid_groups if airport else {}
        self.get_takeoff_class = lru_cache(8192)(self._build_takeoff_class)
        self.get_wake_category = lru_cache(1024)(wake.get_category)
        self.get_class_minimum = lru_cache(32768)(self._compute_class_minimum)
        self.max_spacing_s = max(
            wake.get_spacing_s(self.unknown_category, self.unknown_category, intersection=True),
            wake.get_opposite_spacing_s(self.unknown_category),
            wake.get_landing_spacing_s(self.unknown_category, self.unknown_category),
            settings.route_s + _MAX_SPEED_GROUP * settings.speed_group_s,
            settings.diverging_route_s,
            settings.opposite_direction_s,
        )
        """Upper bound of any minimum, except occupancy and the margins of a landing."""

    def get_minimum(self, leader: RunwayOperation, follower: RunwayOperation) -> tuple[int, SeparationRule | None]:
        """Return the largest applicable minimum and its rule; 0 if the operations are independent."""
        seconds, limit, shares_runway = self.get_class_minimum(leader.separation_class, follower.separation_class)
        if shares_runway and follower.occupancy_s > seconds:
            is_landing = leader.separation_class.landing
            return follower.occupancy_s, SeparationRule.ARRIVAL if is_landing else SeparationRule.OCCUPANCY
        return seconds, limit

    def get_route_divergence(self, first_sid: str, second_sid: str) -> bool | None:
        """Return whether two SIDs diverge, by their headings or else their groups; None if unknown."""
        headings_deg, groups = self.sid_headings_deg, self.sid_groups
        if first_sid in headings_deg and second_sid in headings_deg:
            return compute_angle_difference_deg(headings_deg[first_sid], headings_deg[second_sid]) >= MIN_DIVERGENCE_DEG
        if first_sid in groups and second_sid in groups:
            return groups[first_sid] != groups[second_sid]
        return None

    def _build_takeoff_class(
        self, runway: str, type: str | None, wake: str | None, sid: str | None, intersection: bool
    ) -> SeparationClass:
        if aircraft := find_aircraft_type(type) if type else None:
            min_group = max_group = _SPEED_GROUPS[aircraft.engine]
        else:
            # Every heavy or super type is a jet, and no medium type in service has piston engines.
            letter = (wake or "").strip().upper()
            min_group = 2 if letter in tuple("JHABC") else 1 if letter in tuple("MDE") else 0
            max_group = _MAX_SPEED_GROUP
        category = self.get_wake_category(type, wake)
        return SeparationClass(runway, category, normalize_sid(sid), min_group, max_group, intersection)

    def _compute_class_minimum(self, leader: SeparationClass, follower: SeparationClass) -> SeparationMinimum:
        dependency = get_runway_dependency(self.airport, leader.runway, follower.runway)
        if dependency is None or (leader.landing and follower.landing):
            return _NO_MINIMUM
        if leader.landing or follower.landing:
            return self._compute_landing_minimum(leader, follower, dependency)
        settings, is_unknown = self.settings, dependency is RunwayDependency.UNKNOWN
        is_aligned = is_unknown or dependency in (RunwayDependency.SAME, RunwayDependency.PARALLEL)
        is_staggered = is_aligned and compute_stagger_m(self.airport, leader.runway, follower.runway) > MAX_STAGGER_M
        wake_s = self.wake.get_spacing_s(leader.wake, follower.wake, intersection=follower.intersection or is_staggered)
        minima = [(wake_s, SeparationRule.WAKE)]
        if is_unknown or dependency is RunwayDependency.OPPOSITE:
            minima.append((self._get_opposite_spacing_s(leader), SeparationRule.OPPOSITE))
        if is_aligned or leader.sid == follower.sid or not (leader.sid and follower.sid):
            minima.append(self._get_route_minimum(leader, follower))
        else:
            minima.append((settings.diverging_route_s, SeparationRule.DEPENDENT_RUNWAY))
        seconds, limit = max(minima, key=lambda minimum: minimum[0])
        shares_runway = dependency not in (RunwayDependency.PARALLEL, RunwayDependency.CONVERGING)
        return SeparationMinimum(seconds, limit, shares_runway)

    def _get_route_minimum(self, leader: SeparationClass, follower: SeparationClass) -> tuple[int, SeparationRule]:
        settings = self.settings
        diverges = self.get_route_divergence(leader.sid, follower.sid)
        if diverges is None and self._assumes_divergence:
            diverges = not leader.sid or leader.sid != follower.sid
        if diverges:
            return settings.diverging_route_s, SeparationRule.ROUTE
        extra_s = max(follower.max_speed_group - leader.min_speed_group, 0) * settings.speed_group_s
        return settings.route_s + extra_s, SeparationRule.SPEED if extra_s else SeparationRule.ROUTE

    def _get_opposite_spacing_s(self, leader: SeparationClass) -> int:
        return max(self.settings.opposite_direction_s, self.wake.get_opposite_spacing_s(leader.wake))

    def _compute_landing_minimum(
        self, leader: SeparationClass, follower: SeparationClass, dependency: RunwayDependency
    ) -> SeparationMinimum:
        if dependency is RunwayDependency.CONVERGING:
            return _NO_MINIMUM
        shares_runway = dependency is not RunwayDependency.PARALLEL
        seconds = (leader.after_landing_s if leader.landing else follower.before_landing_s) if shares_runway else 0
        if dependency in (RunwayDependency.OPPOSITE, RunwayDependency.UNKNOWN):
            seconds = max(seconds, self._get_opposite_spacing_s(leader))
        if leader.landing and self._is_threshold_ahead(leader.runway, follower.runway, dependency):
            wake_s = self.wake.get_landing_spacing_s(leader.wake, follower.wake)
            if wake_s > seconds:
                return SeparationMinimum(wake_s, SeparationRule.WAKE, shares_runway)
        return SeparationMinimum(seconds, SeparationRule.ARRIVAL if shares_runway else None, shares_runway)

    def _is_threshold_ahead(self, landing_runway: str, takeoff_runway: str, dependency: RunwayDependency) -> bool:
        """Return whether the landing is still airborne ahead of the start of the take-off run."""
        if dependency in (RunwayDependency.OPPOSITE, RunwayDependency.CROSSING):
            return False
        runway = self.airport.runways.get(landing_runway) if self.airport else None
        displacement_m = runway.displaced_threshold_m if runway else 0.0
        if landing_runway == takeoff_runway:
            return displacement_m > 0
        return compute_stagger_m(self.airport, takeoff_runway, landing_runway) + displacement_m > MAX_STAGGER_M


get_separation_calculator = lru_cache(maxsize=8)(SeparationCalculator)

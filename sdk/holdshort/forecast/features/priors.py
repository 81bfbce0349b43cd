"""Per-airport lookup tables that are fitted on a history and stored in a pack."""

import re
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, field

from holdshort.airport.route import Route
from holdshort.forecast.features.schema import CATEGORY_GROUPS

SLOT_S = 900
SLOTS_PER_DAY = 86400 // SLOT_S
ALL_RUNWAYS = "*"
DEFAULT_BASE_S, DEFAULT_DEICING_S = 300.0, 720.0
NOMINAL_PUSHBACK_S, _NOMINAL_RUNWAY_S = 180.0, 90.0
"""Most logs record neither the duration of the pushback nor the runway entry."""
_MIN_TAXI_FRACTION = 0.3

_LETTERS_PATTERN = re.compile(r"[A-Z]+")

type Seconds = Annotated[float, Meta(ge=-1e6, le=1e6)]
"""The limits keep every sum of a pack's values within the range of a date."""


class AirportPriors(Struct, frozen=True):
    """Fitted lookup tables. The defaults are physical estimates for an airport with no history."""

    base_s: Seconds = DEFAULT_BASE_S
    """Pushback, engine start and the runway."""
    route_weight: Annotated[float, Meta(ge=-100, le=100)] = 1.0
    """Seconds of taxi-out for each second of the route's kinematic time."""
    route_s: Seconds = 480.0
    """Default kinematic time, used when the distance is unknown."""
    deicing_s: Seconds = DEFAULT_DEICING_S
    effects: Annotated[
        list[dict[str, Seconds]], Meta(min_length=len(CATEGORY_GROUPS), max_length=len(CATEGORY_GROUPS))
    ] = field(default_factory=lambda: [{} for _ in CATEGORY_GROUPS])
    """For each of `CATEGORY_GROUPS`, the additive effect of each key in seconds."""
    queue_s: Seconds = 0.0
    """Mean delay caused by other traffic."""
    service_gap_s: Seconds = 110.0
    """Interval between consecutive take-offs while there is a queue."""
    taxi_in_s: Seconds = 480.0
    landings: dict[str, Annotated[list[float], Meta(min_length=SLOTS_PER_DAY, max_length=SLOTS_PER_DAY)]] = {}
    """Mean landing count in each slot of the UTC day, by runway and for `ALL_RUNWAYS`."""
    bearings: dict[str, float] = {}
    """Bearing by destination, and by two-letter ICAO region for unseen destinations."""
    link_s: list[Seconds] = []
    """Each link's average travel time."""
    trained_link_ids: list[int] | UnsetType = UNSET
    """For a layout edited after training, the id that the link forest knows each link by."""

    def get_effects(self, group: str) -> dict[str, float]:
        return self.effects[CATEGORY_GROUPS.index(group)]

    def estimate_taxi_s(self, route: Route) -> float:
        """Return the unimpeded moving time of `route`. The fitted link times add up to a whole typical taxi-out."""
        if not (link_s := self.link_s) or not route.links:
            return route.estimated_taxi_s
        taxi_out_s = sum([link_s[link] for link in route.links])
        stationary_s = NOMINAL_PUSHBACK_S + self.queue_s + _NOMINAL_RUNWAY_S
        return max(taxi_out_s - stationary_s, _MIN_TAXI_FRACTION * taxi_out_s)

    def compute_direction(self, sid: str | None, destination: str | None) -> tuple[str, float | None]:
        """Return the direction key and the bearing, if known, for `sid` and `destination`."""
        destination = (destination or "").upper()
        bearing = self.bearings.get(destination, self.bearings.get(destination[:2]))
        sid_prefix = _LETTERS_PATTERN.match(sid.upper()) if sid else None
        if sid_prefix:
            return sid_prefix[0], bearing
        return (destination[:2] if bearing is None else str(int(bearing // 60))), bearing

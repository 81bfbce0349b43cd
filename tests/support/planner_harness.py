"""A synthetic airport, and a harness that plans its departures with fixed taxi estimates."""

from copy import replace
from datetime import UTC, datetime, timedelta

from holdshort.airport.airport import Airport
from holdshort.flights.active_controls import ActiveControls
from holdshort.flights.events import Flight
from holdshort.planning.capacity import CapacityProblem
from holdshort.planning.estimates import TaxiEstimate
from holdshort.planning.planner import DeparturePlanner
from holdshort.planning.problem import PlanningProblem, group_flights
from holdshort.planning.results import PreviousPlan
from holdshort.runway import RunwayConstraints

START = datetime(2031, 3, 4, 23, 30, tzinfo=UTC)
SIDS = {"NORTH": 20.0, "EAST": 90.0, "EASTER": 110.0}
TAXI = TaxiEstimate(unimpeded_s=600, occupancy_s=50, margin_s=180)


def to_datetime(offset_s):
    return START + timedelta(seconds=offset_s)


def to_offset_s(time):
    return None if time is None else (time - START).total_seconds()


def build_runway_features(name, opposite, start_m, end_m, **properties):
    points = [[x / 111_320, y / 110_574] for x, y in (start_m, end_m)]
    return [
        {
            "type": "Feature",
            "properties": {"kind": "runway", "name": name, **properties},
            "geometry": {"type": "LineString", "coordinates": line},
        }
        for name, line in ((name, points), (opposite, points[::-1]))
    ]


def build_runway_airport(*features):
    """Return an airport with `features` and `SIDS`."""
    sids = [{"kind": "sid", "name": name, "heading_deg": heading_deg} for name, heading_deg in SIDS.items()]
    sid_features = [{"type": "Feature", "properties": properties, "geometry": None} for properties in sids]
    return Airport.from_geojson({"type": "FeatureCollection", "features": [*features, *sid_features]})


RUNWAY_FEATURES = [
    *build_runway_features("09R", "27L", (0, 0), (3000, 0)),
    *build_runway_features("09C", "27C", (0, 400), (3000, 400)),
    *build_runway_features("09L", "27R", (0, 2000), (3000, 2000)),
    *build_runway_features("36", "18", (2000, 1200), (2000, 3500)),
]
"""09R and 09C are close, 09L is far from both, and 36 crosses only 09L."""
AIRPORT = build_runway_airport(*RUNWAY_FEATURES)


class PlannerHarness:
    def __init__(self, airport=AIRPORT):
        self.airport, self.flights, self.taxi = airport, {}, {}
        self.controls, self.previous_plan, self.now = ActiveControls(), PreviousPlan(), 0

    def add_flight(self, callsign, taxi=TAXI, **fields):
        """Add a departure. Times in `fields` are seconds from `START`."""
        self.flights[callsign], self.taxi[callsign] = Flight(callsign, type="A320", runway="09R"), taxi
        self.update_flight(callsign, **fields)

    def update_flight(self, callsign, **fields):
        for name in ("sobt", "tobt", "ctot", "edct", "eldt", "aobt", "runway_entry", "atot", "aldt"):
            if fields.get(name) is not None:
                fields[name] = to_datetime(fields[name])
        self.flights[callsign] = replace(self.flights[callsign], **fields)

    def apply_control(self, control):
        self.controls = self.controls.apply_control(control, to_datetime(self.now).timestamp())

    def compute_plan(self, now=None):
        self.now = self.now if now is None else now
        timestamp = to_datetime(self.now).timestamp()
        groups = group_flights(self.flights, timestamp)
        constraints = RunwayConstraints(self.airport, self.controls, groups.arrivals)
        problem = PlanningProblem(constraints, groups, self.controls, self.previous_plan, timestamp)
        self.last_plan = DeparturePlanner(problem, self._build_estimates(problem)).build_plan()
        self.previous_plan = self.last_plan.memory
        return {departure.key: departure for departure in self.last_plan.departures}

    def compute_ttots(self, now=None):
        return {key: to_offset_s(departure.ttot) for key, departure in self.compute_plan(now).items()}

    def compute_capacity(self):
        problem = CapacityProblem(self.airport, self.flights, self.controls)
        return problem.compute_rows(self._build_estimates(problem))

    def _build_estimates(self, problem):
        return {(key, runway): self.taxi[key] for key, runway in problem.estimate_requests}

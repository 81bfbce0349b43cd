"""An airport with its trained models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from holdshort.airport.aircraft_types import find_aircraft_type
from holdshort.airport.airport import Airport
from holdshort.airport.route import Route
from holdshort.errors import NoRouteError
from holdshort.forecast.features.flight import FlightFeatureBuilder
from holdshort.forecast.features.priors import AirportPriors
from holdshort.forecast.intervals import ErrorScaleModel
from holdshort.forecast.occupancy.model import OccupancyModel
from holdshort.forecast.online.state import OnlineState
from holdshort.forecast.turnaround.parameters import TurnaroundParameters
from holdshort.inference import Regressor


@dataclass(frozen=True, eq=False)
class Model:
    """The result of `load`. It is immutable, so multiple towers can share it."""

    airport: Airport | None
    name: str = ""
    identity: str = ""
    """A digest of the model's content, which is independent of the file's formatting and encoding."""
    manifest: Mapping[str, Any] = field(default_factory=dict, repr=False)
    priors: AirportPriors = field(default_factory=AirportPriors, repr=False)
    forests: Mapping[str, Regressor] = field(default_factory=dict, repr=False)
    """`links`, `taxi_out`, `taxiing` and those of each `PredictionTarget`, where they were trained."""
    linear_weights: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False)
    """Weights of the linear baseline that the forests correct, one per Kalman regression term."""
    error_scale_models: tuple[ErrorScaleModel, ...] = field(default=(ErrorScaleModel(),) * 3, repr=False)
    """Error scale models for before, at and after off-block."""
    occupancy: OccupancyModel = field(default_factory=OccupancyModel, repr=False)
    online_state: OnlineState = field(default_factory=OnlineState, repr=False)
    """The online model at the end of training: the initial state of new engines."""
    source_digest: str = field(default="", repr=False)
    """The digest by which a version 1 journal identifies the model's file."""
    turnaround: TurnaroundParameters = field(default_factory=TurnaroundParameters, repr=False)

    @cached_property
    def feature_builder(self) -> FlightFeatureBuilder:
        """Computes and caches the traffic-independent features. All towers of this model share it."""
        return FlightFeatureBuilder(self.airport, self.priors)

    @property
    def simulated(self) -> bool:
        """Whether the model was trained on simulated traffic."""
        return bool(self.manifest.get("simulated"))

    def route(
        self,
        stand: str,
        runway: str,
        *,
        entry: str | None = None,
        type: str | None = None,
        closed: Iterable[str] = (),
        arrival: bool = False,
    ) -> Route:
        """Return the route from `stand` to `runway` for aircraft `type`, avoiding `closed` taxiways.

        With `arrival`, the route leads from `runway` to `stand`, and `entry` names the exit.
        """
        if self.airport is None:
            raise NoRouteError(f"{self.name} was fitted without an airport file, so it has no routes")
        aircraft = find_aircraft_type(type) if type else None
        wingspan_code = aircraft.wingspan_code if aircraft else None
        closures = frozenset([closed] if isinstance(closed, str) else closed)
        if arrival:
            return self.airport.find_arrival_route(
                stand, runway, exit=entry, wingspan_code=wingspan_code, closed=closures
            )
        return self.apply_fitted_times(
            self.airport.find_route(stand, runway, entry=entry, wingspan_code=wingspan_code, closed=closures)
        )

    def apply_fitted_times(self, route: Route) -> Route:
        """Return `route` with the fitted link times, if the model has them, less the time that is spent stationary."""
        link_times_s = [self.priors.link_s[link] for link in route.links] if self.priors.link_s else []
        if (taxi_out_s := sum(link_times_s)) <= 0:
            return route
        fraction = self.priors.estimate_taxi_s(route) / taxi_out_s
        return route.replace_link_times([fraction * time_s for time_s in link_times_s], fraction)

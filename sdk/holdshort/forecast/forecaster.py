"""Live forecasts. Times are Unix timestamps; the caller identifies flights by key."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from msgspec.structs import replace

from holdshort.airport.route import Route
from holdshort.errors import UnknownFlightError
from holdshort.flights.events import Flight, Weather
from holdshort.forecast.accuracy import compute_accuracy
from holdshort.forecast.features.extractor import FeatureExtractor, FeatureQuery, IndexedDeparture
from holdshort.forecast.features.flight import FlightFeatures
from holdshort.forecast.features.identifiers import identify_runway
from holdshort.forecast.features.movements import NO_TIMES, Arrival, DepartureAttributes, DepartureTimes
from holdshort.forecast.features.routes import NO_CLOSURES, Routing
from holdshort.forecast.model import Model
from holdshort.forecast.online.forecast_log import ForecastLog, LearningSnapshot
from holdshort.forecast.online.prediction import Prediction
from holdshort.forecast.predictor import predict_batch
from holdshort.forecast.rerouting import estimate_distance_m, update_routing
from holdshort.forecast.results import Accuracy, Forecast, UnimpededEstimate
from holdshort.forecast.snapshot import ForecasterSnapshot
from holdshort.forecast.unimpeded import estimate_unimpeded

_MAX_REPORT_DELAY_S = 300.0
"""Maximum reporting delay of an off-block or runway entry for which a forecast is still recorded."""
_MAX_WEATHER_COUNT = 512
"""Over three hours of reports at two a minute. The limit is a count, so that no timestamp evicts a report."""


class Forecaster:
    """Forecasts from the current state of each flight. Not thread-safe.

    It has no clock: a query is answered for its own `now`, and affects no later result.
    """

    def __init__(self, model: Model, learning: LearningSnapshot | None = None) -> None:
        self.model = model
        self._extractor = FeatureExtractor(model.feature_builder)
        self._log = ForecastLog(model, learning)
        self._stand_routing = NO_CLOSURES
        # A forecast is recorded after all events with the same timestamp, so that their order has no effect.
        # The value is the result of a query since the last change, if any, which saves running the models again.
        self._pending_forecasts: dict[tuple[str, float], Prediction | None] = {}
        self._pending_time = 0.0
        self._unimpeded_estimates: dict[str, dict[str | None, UnimpededEstimate]] = {}
        self._unimpeded_context: object = None

    def observe_flight(self, key: str, flight: Flight, now: float) -> None:
        """Replace the state of flight `key` with `flight`. An unchanged flight has no effect."""
        movement, old = _convert_flight(flight), self._extractor.departures.get(key)
        if movement == (self._extractor.arrivals.get(key) if old is None else (old.attributes, old.times)):
            return
        if self._pending_forecasts:
            self._record_pending_forecasts(now)
        if isinstance(movement, Arrival):
            if old is not None:
                self._log.record_actual_times(key, "", NO_TIMES)
            self._extractor.put_arrival(key, movement)
        else:
            self._update_departure(key, old, movement[0], movement[1], now)
        self._log.apply_due_updates(now)

    def observe_weather(self, weather: Weather | None, time: float) -> None:
        """Set the observation at `time`. None deletes it."""
        series = self._extractor.weather_series
        if series.observations.get(time) == weather:
            return
        self._record_pending_forecasts(time)
        series.set_observation(time, weather)
        if len(series.observations) > _MAX_WEATHER_COUNT:
            series.set_observation(next(iter(series.observations)), None)
        self._log.apply_due_updates(time)

    def close_taxiways(
        self, closed_taxiways: frozenset[str], now: float, distances_m: Mapping[str, float] = {}
    ) -> None:
        """Set the closed taxiways, and reroute each taxiing flight from where it is.

        `distances_m` has the distance along its route of each tracked flight. The others' are estimated.
        """
        if closed_taxiways == self._stand_routing.closed_taxiways:
            return
        self._record_pending_forecasts(now)
        self._stand_routing = Routing(closed_taxiways)
        self._unimpeded_estimates.clear()
        extractor = self._extractor
        for departure in list(extractor.departures.values()):
            times, routing = departure.times, self._stand_routing
            if times.runway_entry is not None or times.atot is not None:
                continue
            if times.aobt is not None:
                features = extractor.get_flight_features(departure)
                if (route := features.route_estimate.route) and route.links:
                    distance_m = distances_m.get(
                        departure.key, estimate_distance_m(self.model.apply_fitted_times(route), now - times.aobt)
                    )
                    routing = update_routing(
                        extractor.feature_builder, features, departure.routing, closed_taxiways, distance_m
                    )
            extractor.put_departure(departure.key, departure.attributes, times, routing)

    def remove_flight(self, key: str) -> None:
        """Remove flight `key` from the traffic. Features read a movement for six hours after it ends."""
        self._discard_cached_predictions()
        self._extractor.remove_flight(key)
        self._log.close_record(key)
        self._unimpeded_estimates.pop(key, None)

    def get_weather(self, now: float) -> Weather | None:
        return self._extractor.weather_series.get_weather(now)

    def compute_forecast(self, key: str, now: float) -> Forecast:
        return self.compute_forecasts([key], now)[0]

    def compute_forecasts(
        self, keys: Iterable[str], now: float, off_blocks: Mapping[str, float] = {}
    ) -> list[Forecast]:
        """Forecast `keys`. A flight at its stand starts at its `off_blocks` time, else its TOBT or SOBT."""
        queries = []
        for key in keys:
            departure = self._get_departure(key)
            # A flight that is reported to have moved is never forecast as if it had not.
            query_time = max(now, departure.times.aobt or now, departure.times.runway_entry or now)
            queries.append((departure, query_time, off_blocks.get(key)))
        forecasts, occupancy_basis = [], self.model.occupancy.basis
        for (departure, query_time, _), prediction in zip(queries, self._predict_queries(queries), strict=True):
            key, times, at_entry = departure.key, departure.times, None
            if (key, query_time) in self._pending_forecasts:
                self._pending_forecasts[key, query_time] = prediction
            elif times.runway_entry and (record := self._log.records.get(key)):
                at_entry = record.occupancy_at_entry if record.entry_time == times.runway_entry else None
            forecasts.append(prediction.build_forecast(occupancy_basis, at_entry, times.atot))
        return forecasts

    def get_route(self, key: str) -> Route | None:
        route = self._extractor.get_flight_features(self._get_departure(key)).route_estimate.route
        return route and self.model.apply_fitted_times(route)

    def estimate_unimpeded(self, requests: Sequence[tuple[str, str | None]], now: float) -> list[UnimpededEstimate]:
        """Return the unimpeded times of each (key, runway). A runway of None is the assigned one."""
        weather, cache = self.get_weather(now), self._unimpeded_estimates
        context = weather, "taxi_out" in self.model.forests or self._log.revision
        if context != self._unimpeded_context:
            self._unimpeded_context = context
            cache.clear()
        if missing := [(key, runway) for key, runway in requests if runway not in cache.get(key, ())]:
            flights = [self._get_features_for_runway(key, runway) for key, runway in missing]
            estimates = estimate_unimpeded(self.model, self._log.online_model, flights, weather)
            for (key, runway), estimate in zip(missing, estimates, strict=True):
                cache.setdefault(key, {})[runway] = estimate
        return [cache[key][runway] for key, runway in requests]

    def compute_accuracy(self, now: float) -> Accuracy:
        return compute_accuracy(self._log.records, now)

    def to_snapshot(self) -> ForecasterSnapshot:
        return ForecasterSnapshot(
            self._log.to_snapshot(),
            list(self._extractor.weather_series.observations.items()),
            self._stand_routing.closed_taxiways,
            {
                key: departure.routing
                for key, departure in self._extractor.departures.items()
                if departure.routing != self._stand_routing
            },
            list(self._pending_forecasts),
            self._pending_time,
        )

    @classmethod
    def from_snapshot(cls, model: Model, snapshot: ForecasterSnapshot, flights: Mapping[str, Flight]) -> Self:
        """Restore a forecaster that had observed `flights`."""
        forecaster = cls(model, snapshot.learning)
        forecaster._restore_traffic(snapshot, {key: _convert_flight(flight) for key, flight in flights.items()})
        return forecaster

    def copy(self) -> Self:
        snapshot, extractor = self.to_snapshot(), self._extractor
        departures = {key: (departure.attributes, departure.times) for key, departure in extractor.departures.items()}
        forecaster = type(self)(self.model, snapshot.learning)
        forecaster._restore_traffic(snapshot, {**departures, **extractor.arrivals})
        return forecaster

    def _restore_traffic(self, snapshot: ForecasterSnapshot, movements: Mapping[str, _Movement]) -> None:
        self._stand_routing = Routing(snapshot.closed_taxiways)
        self._pending_forecasts, self._pending_time = dict.fromkeys(snapshot.pending_forecasts), snapshot.pending_time
        for time, weather in snapshot.weather:
            self._extractor.weather_series.set_observation(time, weather)
        for key, movement in movements.items():
            if isinstance(movement, Arrival):
                self._extractor.put_arrival(key, movement)
            else:
                self._extractor.put_departure(key, *movement, snapshot.routings.get(key, self._stand_routing))

    def _update_departure(
        self, key: str, old: IndexedDeparture | None, attributes: DepartureAttributes, times: DepartureTimes, now: float
    ) -> None:
        old_times, routing = old.times if old else NO_TIMES, self._stand_routing
        has_new_attributes = old is None or attributes != old.attributes
        if has_new_attributes:
            self._unimpeded_estimates.pop(key, None)
        if old is not None and times != NO_TIMES:
            if attributes.runway == old.attributes.runway and attributes.stand == old.attributes.stand:
                routing = old.routing
        elif old is not None and old.routing != routing:
            self._unimpeded_estimates.pop(key, None)
        self._extractor.put_departure(key, attributes, times, routing)
        self._log.record_actual_times(key, identify_runway(attributes.runway)[0], times)
        if times.aobt is not None and (has_new_attributes or times.aobt != old_times.aobt):
            self._schedule_forecast(key, times.aobt, now)
        if times.runway_entry is not None and times.runway_entry != old_times.runway_entry:
            self._schedule_forecast(key, times.runway_entry, now)

    def _schedule_forecast(self, key: str, time: float, now: float) -> None:
        if now - time <= _MAX_REPORT_DELAY_S:
            self._pending_forecasts[key, time], self._pending_time = None, now

    def _record_pending_forecasts(self, now: float) -> None:
        """Prepare for an update at `now`."""
        if now == self._pending_time:
            self._discard_cached_predictions()
            return
        pending_forecasts, self._pending_forecasts = self._pending_forecasts, {}
        for (key, time), prediction in pending_forecasts.items():
            departure = self._extractor.departures.get(key)
            if departure is None or departure.times.atot is not None:
                continue
            if time == departure.times.aobt:
                self._log.record_forecast(prediction or self._predict_queries([(departure, time, None)])[0])
            elif time == departure.times.runway_entry:
                self._record_entry_forecast(departure, time)

    def _record_entry_forecast(self, departure: IndexedDeparture, time: float) -> None:
        (forecast_input,), rows = self._extractor.extract_occupancy_features([(departure, time)])
        (median_s,), (scale_s,) = self.model.occupancy.predict_with_scale(rows)
        occupancy = self._log.online_model.calibrate_occupancy(forecast_input, median_s, scale_s)
        self._log.record_entry_forecast(forecast_input, occupancy)

    def _discard_cached_predictions(self) -> None:
        self._pending_forecasts = dict.fromkeys(self._pending_forecasts)

    def _predict_queries(self, queries: Sequence[FeatureQuery]) -> list[Prediction]:
        batch = self._extractor.extract_features(queries)
        return list(
            map(
                self._log.online_model.calibrate_prediction, batch.inputs, predict_batch(self.model, batch), strict=True
            )
        )

    def _get_features_for_runway(self, key: str, runway: str | None) -> FlightFeatures:
        departure = self._get_departure(key)
        if runway is None or runway == departure.attributes.runway:
            return self._extractor.get_flight_features(departure)
        attributes = replace(departure.attributes, runway=runway, entry=None)
        return self._extractor.feature_builder.build_features(attributes, routing=self._stand_routing)

    def _get_departure(self, key: str) -> IndexedDeparture:
        try:
            return self._extractor.departures[key]
        except KeyError:
            raise UnknownFlightError(f"{key} is not a known departure") from None


type _Movement = Arrival | tuple[DepartureAttributes, DepartureTimes]


def _convert_flight(flight: Flight) -> _Movement:
    if flight.cancelled:
        return DepartureAttributes(flight.callsign), NO_TIMES
    if flight.is_arrival:
        return Arrival.from_flight(flight)
    return DepartureAttributes.from_flight(flight), DepartureTimes.from_flight(flight)

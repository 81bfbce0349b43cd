"""Keeps an airport's movements and weather, and extracts model inputs as of any time. Runs no model.

Training, `predict` and the live engine all get their features from this one class.
"""

from collections.abc import Sequence
from enum import IntEnum
from math import inf, nan

import numpy as np
from msgspec import Struct

from holdshort.flights.events import Weather
from holdshort.forecast.features.flight import FlightFeatureBuilder, FlightFeatures
from holdshort.forecast.features.identifiers import identify_runway, identify_stand
from holdshort.forecast.features.link_kernel import LinkRowBuilder, LinkSchedule
from holdshort.forecast.features.movements import (
    NO_TIMES,
    Arrival,
    DepartureAttributes,
    DepartureTimes,
    get_valid_occupancy_s,
    get_valid_taxi_out_s,
)
from holdshort.forecast.features.routes import NO_CLOSURES, Routing
from holdshort.forecast.features.schema import FLIGHT_FEATURES, OCCUPANCY_FEATURES, TAXI_OUT_FEATURES, WEATHER_FEATURES
from holdshort.forecast.features.traffic_kernel import RowWriter, TrafficIndex
from holdshort.forecast.features.weather import WeatherSeries, compute_weather_features
from holdshort.forecast.occupancy.features import build_departure_row, estimate_unimpeded_occupancy

_ROUTE_MEETINGS_COLUMN = TAXI_OUT_FEATURES.columns["route_meetings"]


class ForecastPhase(IntEnum):
    PLANNED = 0
    OFF_BLOCK = 1
    TAXIING = 2


PLANNED, OFF_BLOCK, TAXIING = ForecastPhase


class IndexedDeparture(Struct, eq=False, gc=False):
    """A departure with its row in the traffic index."""

    key: str
    row: int
    attributes: DepartureAttributes
    times: DepartureTimes
    routing: Routing
    direction_id: int
    features: FlightFeatures | None = None
    """Built on first use, because many flight plans change before they are queried."""
    unimpeded_occupancy: tuple[float, int] = (nan, 0)
    """The occupancy in seconds and the wake rank, which are set with `features`."""
    occupancy_row: list[float] | None = None
    """The occupancy features for an empty runway in `occupancy_weather`."""
    occupancy_weather: Weather | None = None


class ForecastInput(Struct, frozen=True, gc=False):
    """One forecast's flight and context, as of `now`."""

    key: str
    now: float
    phase: ForecastPhase
    start_time: float
    """The actual or expected off-block time."""
    aobt: float | None
    runway_entry: float | None
    flight_features: FlightFeatures
    weather: Weather | None
    unknown_inputs: tuple[str, ...]


class FeatureBatch(Struct, frozen=True):
    """The feature matrices of several forecasts, with one row for each of `inputs`."""

    inputs: list[ForecastInput]
    taxi_out_rows: np.ndarray
    occupancy_rows: np.ndarray
    link_rows: np.ndarray
    """The rows of all routes, concatenated."""
    link_counts: np.ndarray
    """The number of `link_rows` of each input, which is 0 without a route."""

    def split_link_rows(self) -> list[np.ndarray]:
        return np.split(self.link_rows, self.link_counts.cumsum()[:-1])


type FeatureQuery = tuple[IndexedDeparture, float, float | None]
"""A departure, the time of the forecast, and an off-block time that overrides its TOBT and SOBT."""


class FeatureExtractor:
    def __init__(self, feature_builder: FlightFeatureBuilder) -> None:
        self.feature_builder = feature_builder
        self.weather_series = WeatherSeries()
        self.departures: dict[str, IndexedDeparture] = {}
        self.arrivals: dict[str, Arrival] = {}
        self._rows: dict[str, int] = {}
        self._traffic_index = TrafficIndex(feature_builder.priors)
        self._link_row_builder = LinkRowBuilder(feature_builder.route_estimator.link_table)

    def put_departure(
        self,
        key: str,
        attributes: DepartureAttributes,
        times: DepartureTimes,
        routing: Routing = NO_CLOSURES,
        known_from: float = -inf,
        known_until: float = inf,
    ) -> IndexedDeparture:
        """Add or replace flight `key`. Its schedule is visible from `known_from`; it is gone at `known_until`."""
        departure = self.departures.get(key)
        if departure is None or departure.attributes != attributes or departure.routing != routing:
            self.arrivals.pop(key, None)
            row = self._locate_flight(key, attributes.stand, attributes.runway)
            direction_id = self.feature_builder.get_direction(attributes.sid, attributes.destination)[0]
            departure = self.departures[key] = IndexedDeparture(key, row, attributes, times, routing, direction_id)
        departure.times = times
        self._traffic_index.set_departure_times(
            departure.row, attributes.callsign, departure.direction_id, attributes.sobt, times, known_from, known_until
        )
        if times != NO_TIMES:
            self._index_estimates(departure)
        return departure

    def put_arrival(self, key: str, arrival: Arrival) -> None:
        self.departures.pop(key, None)
        self.arrivals[key] = arrival
        row = self._locate_flight(key, arrival.stand, arrival.runway)
        self._traffic_index.set_arrival_times(row, arrival.aldt, arrival.aibt)

    def remove_flight(self, key: str) -> None:
        if (row := self._rows.pop(key, None)) is not None:
            self._traffic_index.free_row(row)
            self.departures.pop(key, None)
            self.arrivals.pop(key, None)

    def get_flight_features(self, departure: IndexedDeparture) -> FlightFeatures:
        return departure.features or self._index_estimates(departure)

    def extract_features(self, queries: Sequence[FeatureQuery]) -> FeatureBatch:
        """Return the features of each query, from the times that are not later than the query's."""
        traffic_index, get_weather = self._traffic_index, self.weather_series.get_weather
        taxi_out_writer = RowWriter(TAXI_OUT_FEATURES, len(queries))
        occupancy_writer = RowWriter(OCCUPANCY_FEATURES, len(queries))
        inputs, link_schedules, other_link_schedules = [], [], []
        weather_time, weather, weather_values = nan, None, []
        for departure, now, off_block in queries:
            if now != weather_time:
                weather_time, weather = now, get_weather(now)
                weather_values = compute_weather_features(weather)
            features, row = self.get_flight_features(departure), departure.row
            forecast_input = _build_input(departure, features, now, off_block, weather)
            start_time = forecast_input.start_time
            inputs.append(forecast_input)

            taxi_out_writer.start_row()
            taxi_out_writer.put_values(FLIGHT_FEATURES[0], features.values)
            taxi_out_writer.put_values(WEATHER_FEATURES[0], weather_values)
            traffic_index.write_taxi_out_features(taxi_out_writer, row, features, start_time, now)
            self._write_occupancy_row(occupancy_writer, departure, forecast_input)

            link_schedules.append(self._build_link_schedule(features, start_time))
            other_link_schedules.append(traffic_index.find_link_schedules(row, start_time, now))
        taxi_out_rows = taxi_out_writer.matrix
        link_rows, link_counts = self._link_row_builder.build_rows(
            link_schedules, other_link_schedules, taxi_out_rows[:, _ROUTE_MEETINGS_COLUMN]
        )
        return FeatureBatch(inputs, taxi_out_rows, occupancy_writer.matrix, link_rows, link_counts)

    def extract_occupancy_features(
        self, queries: Sequence[tuple[IndexedDeparture, float]]
    ) -> tuple[list[ForecastInput], np.ndarray]:
        """Return the inputs and the occupancy rows that `extract_features` gives for each (departure, time)."""
        inputs, writer = [], RowWriter(OCCUPANCY_FEATURES, len(queries))
        for departure, now in queries:
            features, weather = self.get_flight_features(departure), self.weather_series.get_weather(now)
            inputs.append(forecast_input := _build_input(departure, features, now, None, weather))
            self._write_occupancy_row(writer, departure, forecast_input)
        return inputs, writer.matrix

    def _write_occupancy_row(
        self, writer: RowWriter, departure: IndexedDeparture, forecast_input: ForecastInput
    ) -> None:
        now, weather = forecast_input.now, forecast_input.weather
        if departure.occupancy_row is None or departure.occupancy_weather is not weather:
            features, departure.occupancy_weather = forecast_input.flight_features, weather
            departure.occupancy_row = build_departure_row(features, self.feature_builder.airport, weather)
        writer.start_row()
        writer.put_values(OCCUPANCY_FEATURES[0], departure.occupancy_row)
        self._traffic_index.write_occupancy_features(writer, departure.row, _get_target_time(departure, now), now)

    def _locate_flight(self, key: str, stand: str | None, runway: str | None) -> int:
        """Set the stand and runway of flight `key`, and return its row."""
        if (row := self._rows.get(key)) is None:
            row = self._rows[key] = self._traffic_index.allocate_row()
        _, runway_id, runway_group_id = identify_runway(runway)
        self._traffic_index.set_location(row, identify_stand(stand)[1], runway_id, runway_group_id)
        return row

    def _index_estimates(self, departure: IndexedDeparture) -> FlightFeatures:
        times = departure.times
        if (features := departure.features) is None:
            features = self.feature_builder.build_features(departure.attributes, times.aobt, departure.routing)
            departure.features, departure.unimpeded_occupancy = features, estimate_unimpeded_occupancy(features)
        unimpeded_occupancy_s, wake_rank = departure.unimpeded_occupancy
        self._traffic_index.set_departure_estimates(
            departure.row,
            features.unimpeded_s,
            (get_valid_taxi_out_s(times.aobt, times.atot) or nan) - features.typical_s,
            unimpeded_occupancy_s,
            (get_valid_occupancy_s(times.runway_entry, times.atot) or nan) - unimpeded_occupancy_s,
            wake_rank,
            features.wake in ("H", "J"),
            None if times.aobt is None else self._build_link_schedule(features, times.aobt),
        )
        return features

    def _build_link_schedule(self, features: FlightFeatures, start_time: float) -> LinkSchedule | None:
        if (route_links := features.route_estimate.route_links) is None:
            return None
        return LinkSchedule(
            route_links, self.feature_builder.get_priors(start_time).link_s, start_time, features.typical_s
        )


def _get_target_time(departure: IndexedDeparture, now: float) -> float:
    return departure.attributes.tobt or departure.attributes.sobt or now


def _build_input(
    departure: IndexedDeparture, features: FlightFeatures, now: float, off_block: float | None, weather: Weather | None
) -> ForecastInput:
    times = departure.times
    aobt = times.aobt if times.aobt is not None and times.aobt <= now else None
    entry_time = times.runway_entry if times.runway_entry is not None and times.runway_entry <= now else None
    if aobt is not None:
        start_time, phase = aobt, OFF_BLOCK if now == aobt else TAXIING
    elif (runway_time := entry_time or times.atot) is not None and runway_time <= now:
        start_time, phase = runway_time - features.unimpeded_s, TAXIING
    else:
        start_time, phase = max(now, off_block or _get_target_time(departure, now)), PLANNED
    unknown_inputs = (*features.unknown_inputs, "weather") if weather is None else features.unknown_inputs
    return ForecastInput(departure.key, now, phase, start_time, aobt, entry_time, features, weather, unknown_inputs)

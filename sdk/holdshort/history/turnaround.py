"""Turnaround forecasts over a history: arrivals at landing, and departures before off-block."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf

from msgspec.structs import replace

from holdshort.flights.events import APPROVALS, Flight
from holdshort.forecast.adjustments import add_off_block_forecast
from holdshort.forecast.features.weather import WeatherSeries
from holdshort.forecast.model import Model
from holdshort.forecast.results import Forecast
from holdshort.forecast.turnaround.forecaster_kernel import TurnaroundForecaster
from holdshort.forecast.turnaround.index_kernel import MovementIndex
from holdshort.forecast.turnaround.learning import UPDATE_PERIOD_S
from holdshort.forecast.turnaround.learning_kernel import TurnaroundLog
from holdshort.forecast.turnaround.movements import Column
from holdshort.forecast.turnaround.results import ArrivalForecast
from holdshort.history.history import FINAL_FIELDS, History, WeatherObservations
from holdshort.history.prediction import HistoryPredictor

_UNKNOWN_FIELDS = dict.fromkeys({*FINAL_FIELDS, *APPROVALS, "tsat", "eldt"} - {"runway"})
"""A log has only the last value of each, and not the time at which it became known."""


def mask_final_values(flights: Sequence[Flight]) -> list[Flight]:
    """Return `flights` without the targets and estimates that may have changed until the movement."""
    return [replace(flight, **_UNKNOWN_FIELDS) for flight in flights]


def load_turnaround_forecaster(model: Model, history: History) -> TurnaroundForecaster:
    """Return a forecaster that has every flight of `history`, which `mask_final_values` must have masked."""
    weather_series = WeatherSeries()
    for time, weather in history.observations:
        weather_series.set_observation(time.timestamp(), weather)
    index = MovementIndex(model.turnaround.typical_times)
    for row in history.list_rows_by_time():
        if (departure := history.departures.get(row)) is not None:
            index.put_flight(str(row), history.flights[row], departure.planned_at, departure.withdrawn_at)
        elif not history.flights[row].cancelled:
            index.put_flight(str(row), history.flights[row])
    return TurnaroundForecaster(model, index, weather_series.get_weather)


def predict_arrivals(
    model: Model, flights: Sequence[Flight], observations: WeatherObservations = (), after_s: float = 0.0
) -> list[tuple[Flight, ArrivalForecast]]:
    """Return (flight, forecast) pairs as of `after_s` after landing, for flights still taxiing in then."""
    history = History(mask_final_values(flights), observations)
    forecaster = load_turnaround_forecaster(model, history)
    index = forecaster.index
    aldts, aibts = index.table[:, Column.ALDT].tolist(), index.table[:, Column.AIBT].tolist()
    queries = [
        (aldts[row] + after_s, int(key), row)
        for key, row in index.arrivals.items()
        if aldts[row] != inf and not (after_s and aibts[row] <= aldts[row] + after_s)
    ]
    return [
        (flights[int(index.keys[row])], forecast)
        for rows, times in _iter_query_batches(forecaster, history, queries, is_arrival=True)
        for row, forecast in zip(rows, forecaster.forecast_arrivals(rows, times), strict=True)
    ]


def predict_before_off_block(
    model: Model, flights: Sequence[Flight], observations: WeatherObservations = (), before_s: float = 0.0
) -> list[tuple[Flight, Forecast]]:
    """Return (flight, forecast) pairs as of `before_s` before the SOBT, for flights still at their stands then."""
    history = History(mask_final_values(flights), observations)
    forecaster = load_turnaround_forecaster(model, history)
    index = forecaster.index
    sobts, left_times = index.table[:, Column.SOBT].tolist(), index.table[:, Column.LEFT_AT].tolist()
    queries = [
        (sobts[row] - before_s, int(key), row)
        for key, row in index.departures.items()
        if sobts[row] - before_s < left_times[row]
    ]
    off_blocks = {
        (now, int(index.keys[row])): off_block
        for rows, times in _iter_query_batches(forecaster, history, queries, is_arrival=False)
        for row, now, off_block in zip(
            rows, times, forecaster.forecast_off_blocks(rows, times, {}, (), {}), strict=True
        )
    }
    start_times = {query: off_block.time.timestamp() for query, off_block in off_blocks.items()}
    rows = []
    for prediction in HistoryPredictor(model, history).iter_predictions(off_blocks, start_times):
        now, row = prediction.input.now, int(prediction.input.key)
        forecast = prediction.build_forecast(model.occupancy.basis)
        rows.append((flights[row], add_off_block_forecast(forecast, off_blocks[now, row], history.flights[row], now)))
    return rows


def _iter_query_batches(
    forecaster: TurnaroundForecaster, history: History, queries: list[tuple[float, int, int]], *, is_arrival: bool
) -> Iterator[tuple[list[int], list[float]]]:
    """Yield the rows and times of `queries`, each a (time, flight index, row), in time order.

    Between batches, the online models update as they do in a live engine.
    """
    log = TurnaroundLog(forecaster)
    events_by_period = groupby(history.list_flight_event_times(), lambda time: time // UPDATE_PERIOD_S)
    update_times = [next(times) for _, times in events_by_period]
    remaining = sorted(queries, reverse=True)
    for update_time in (*update_times, inf):
        batch = []
        while remaining and remaining[-1][0] < update_time:
            batch.append(remaining.pop())
        if batch:
            yield [row for _, _, row in batch], [time for time, _, _ in batch]
        if not remaining:
            return
        log.update_models(update_time, {}, departures=not is_arrival)

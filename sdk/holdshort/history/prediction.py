"""Batch forecasts over a history, identical to those of a live engine that receives its events."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import merge
from math import inf

from msgspec.structs import replace

from holdshort.flights.events import Flight
from holdshort.forecast.adjustments import apply_slot
from holdshort.forecast.features.extractor import ForecastInput
from holdshort.forecast.features.identifiers import identify_runway
from holdshort.forecast.intervals import PredictionInterval
from holdshort.forecast.model import Model
from holdshort.forecast.online.forecast_log import ForecastLog
from holdshort.forecast.online.prediction import Prediction
from holdshort.forecast.online.state import OnlineState
from holdshort.forecast.predictor import RawPrediction, predict_batch
from holdshort.forecast.results import Forecast
from holdshort.history.feature_batches import HistoryExtractor, HistoryQuery
from holdshort.history.history import History, WeatherObservations

type _RawResult = tuple[HistoryQuery, ForecastInput, RawPrediction | tuple[float, float]]
"""At a runway entry, only the occupancy and its error scale are needed."""


class HistoryPredictor:
    """One pass over a history, in which the online model learns from each take-off as it happens."""

    def __init__(self, model: Model, history: History) -> None:
        self.entry_occupancies: dict[str, PredictionInterval] = {}
        """By key, the occupancy forecast at each runway entry so far."""
        self._model, self._history = model, history
        self._log = ForecastLog(model)
        self._event_times = [time for time, _, _ in history.steps]
        self._future_takeoffs = sorted(
            [(departure.times.atot, row) for row, departure in history.departures.items() if departure.times.atot],
            reverse=True,
        )

    def iter_predictions(
        self, queries: Iterable[HistoryQuery], off_blocks: Mapping[HistoryQuery, float] = {}
    ) -> Iterator[Prediction]:
        """Yield the prediction for each distinct (time, departure row) of `queries`, in sorted order."""
        log, requested = self._log, set(queries)
        off_block_queries, entry_queries = set[HistoryQuery](), set[HistoryQuery]()
        for row, departure in self._history.departures.items():
            times = departure.times
            for time, recorded in ((times.aobt, off_block_queries), (times.runway_entry, entry_queries)):
                if time is not None and time < (times.atot or inf):
                    recorded.add((time, row))
        extractor = HistoryExtractor(self._history, self._model.feature_builder)
        full_queries = requested | off_block_queries
        for query, forecast_input, raw in merge(
            self._iter_raw_predictions(extractor, full_queries, off_blocks),
            self._iter_raw_occupancies(extractor, entry_queries - full_queries),
        ):
            self._learn_until(forecast_input.now)
            if isinstance(raw, RawPrediction):
                prediction = log.online_model.calibrate_prediction(forecast_input, raw)
                occupancy = prediction.occupancy
                if query in off_block_queries or query in entry_queries:
                    log.record_forecast(prediction)
                if query in requested:
                    yield prediction
            else:
                occupancy = log.online_model.calibrate_occupancy(forecast_input, *raw)
                log.record_entry_forecast(forecast_input, occupancy)
            if query in entry_queries:
                self.entry_occupancies[forecast_input.key] = occupancy

    def compute_final_state(self) -> OnlineState:
        """Return the online model at the end of the history. Call it after `iter_predictions`."""
        self._learn_until(inf)
        state: OnlineState = self._log.online_model.to_state()
        return state

    def _iter_raw_predictions(
        self, extractor: HistoryExtractor, queries: set[HistoryQuery], off_blocks: Mapping[HistoryQuery, float]
    ) -> Iterator[_RawResult]:
        for batch in extractor.iter_batches(queries, off_blocks):
            for forecast_input, raw in zip(batch.inputs, predict_batch(self._model, batch), strict=True):
                yield (forecast_input.now, int(forecast_input.key)), forecast_input, raw

    def _iter_raw_occupancies(self, extractor: HistoryExtractor, queries: set[HistoryQuery]) -> Iterator[_RawResult]:
        for inputs, rows in extractor.iter_occupancy_batches(queries):
            medians_s, scales_s = self._model.occupancy.predict_with_scale(rows)
            for forecast_input, median_s, scale_s in zip(inputs, medians_s, scales_s, strict=True):
                yield (forecast_input.now, int(forecast_input.key)), forecast_input, (median_s, scale_s)

    def _learn_until(self, now: float) -> None:
        takeoffs = self._future_takeoffs
        while takeoffs and takeoffs[-1][0] <= now:
            departure = self._history.departures[row := takeoffs.pop()[1]]
            self._log.record_actual_times(str(row), identify_runway(departure.attributes.runway)[0], departure.times)
        # A live engine learns when it receives an event, never when it answers a query.
        if event_count := bisect_right(self._event_times, now):
            self._log.apply_due_updates(self._event_times[event_count - 1])


def predict_rows(
    model: Model, flights: Sequence[Flight], observations: WeatherObservations = (), after_s: float = 0.0
) -> list[tuple[Flight, Forecast]]:
    """Return (flight, forecast) pairs as of `after_s` after off-block, for flights still taxiing then."""
    history = History(flights, observations)
    predictor = HistoryPredictor(model, history)
    queries = [
        (aobt + after_s, row)
        for row, departure in history.departures.items()
        if (aobt := departure.times.aobt) is not None
        and not (after_s and (departure.times.atot or inf) <= aobt + after_s)
    ]
    forecasts = {}
    for prediction in predictor.iter_predictions(queries):
        key, now = prediction.input.key, prediction.input.now
        forecast = prediction.build_forecast(model.occupancy.basis, predictor.entry_occupancies.get(key))
        forecasts[key] = apply_slot(forecast, flights[int(key)], now)
    # A flight's runway entry usually follows its forecast.
    for key, occupancy in predictor.entry_occupancies.items():
        if key in forecasts:
            forecasts[key] = replace(forecasts[key], occupancy_at_entry_s=occupancy.median_s)
    return [(flights[int(key)], forecast) for key, forecast in forecasts.items()]

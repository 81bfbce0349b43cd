"""Model inputs from a history, for `predict`, `fit`, the report and the studies."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import batched

import numpy as np

from holdshort.forecast.features.extractor import FeatureBatch, FeatureExtractor, ForecastInput
from holdshort.forecast.features.flight import FlightFeatureBuilder
from holdshort.history.history import History

_BATCH_SIZE = 512
"""Amortises the cost of each model call, and keeps a batch's link rows in the CPU cache."""


type HistoryQuery = tuple[float, int]
"""A time and a departure's row."""


class HistoryExtractor:
    """Gives the features of queries in sorted order, each as known at its time.

    An input's key is its row as a string. A query for a flight that has been withdrawn is skipped.
    """

    def __init__(self, history: History, feature_builder: FlightFeatureBuilder) -> None:
        self._extractor, self._departures = _load_history(history, feature_builder), history.departures

    def iter_batches(
        self, queries: Iterable[HistoryQuery], off_blocks: Mapping[HistoryQuery, float] = {}
    ) -> Iterator[FeatureBatch]:
        """A query before off-block assumes the actual stand and runway, and its time in `off_blocks` or the AOBT."""
        extractor, departures = self._extractor, self._departures
        for query_batch in self._split_queries(queries):
            yield extractor.extract_features(
                [
                    (extractor.departures[str(row)], time, off_blocks.get((time, row), departures[row].times.aobt))
                    for time, row in query_batch
                ]
            )

    def iter_occupancy_batches(
        self, queries: Iterable[HistoryQuery]
    ) -> Iterator[tuple[list[ForecastInput], np.ndarray]]:
        extractor = self._extractor
        for query_batch in self._split_queries(queries):
            yield extractor.extract_occupancy_features(
                [(extractor.departures[str(row)], time) for time, row in query_batch]
            )

    def _split_queries(self, queries: Iterable[HistoryQuery]) -> Iterator[tuple[HistoryQuery, ...]]:
        valid_queries = [query for query in sorted(queries) if query[0] < self._departures[query[1]].withdrawn_at]
        return batched(valid_queries, _BATCH_SIZE, strict=False)


def iter_feature_batches(
    history: History, feature_builder: FlightFeatureBuilder, queries: Iterable[HistoryQuery]
) -> Iterator[FeatureBatch]:
    """Yield the features of `queries` in sorted order, as `HistoryExtractor` gives them."""
    return HistoryExtractor(history, feature_builder).iter_batches(queries)


def _load_history(history: History, feature_builder: FlightFeatureBuilder) -> FeatureExtractor:
    extractor = FeatureExtractor(feature_builder)
    for row in history.list_rows_by_time():
        if (departure := history.departures.get(row)) is not None:
            extractor.put_departure(
                str(row),
                departure.attributes,
                departure.times,
                known_from=departure.planned_at,
                known_until=departure.withdrawn_at,
            )
        else:
            extractor.put_arrival(str(row), history.arrivals[row])
    for time, weather in history.observations:
        extractor.weather_series.set_observation(time.timestamp(), weather)
    return extractor

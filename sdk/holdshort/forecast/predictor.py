"""Runs the trained models on a batch of features. Results are independent of the batch composition."""

import numpy as np
from msgspec import Struct

from holdshort.forecast.features.extractor import TAXIING, FeatureBatch
from holdshort.forecast.features.schema import TAXI_OUT_FEATURES
from holdshort.forecast.model import Model
from holdshort.forecast.terms import TAXI_OUT_TERMS
from holdshort.inference import sum_predictions

_ESTIMATED_TAXI_COLUMN, _LINEAR_REMAINING_COLUMN, _QUEUE_AHEAD_COLUMN = (
    TAXI_OUT_FEATURES.columns[name] for name in ("estimated_taxi_s", "linear_remaining_s", "queue_ahead")
)


class RawPrediction(Struct, frozen=True, gc=False):
    """The trained models' outputs for one forecast, before online correction and calibration."""

    forest_s: float | None
    terms: list[float]
    linear_remaining_s: float
    queue_ahead: float
    occupancy_s: float
    occupancy_scale_s: float


def predict_batch(model: Model, batch: FeatureBatch) -> list[RawPrediction]:
    """Run `model` on `batch`, and set the features of `batch.taxi_out_rows` that are model outputs."""
    rows, forests = batch.taxi_out_rows, model.forests
    if "links" in forests and len(batch.link_rows):
        route_times_s = sum_predictions(forests["links"], batch.link_rows, batch.link_counts)
        if len(rows) > 1:
            route_times_s[batch.link_counts == 0] = np.nan
        rows[:, _ESTIMATED_TAXI_COLUMN] = route_times_s
    forests_s = _predict_taxi_out_s(model, batch) if "taxi_out" in forests else [None] * len(rows)
    occupancies_s, scales_s = model.occupancy.predict_with_scale(batch.occupancy_rows)
    get_value = rows.item
    return [
        RawPrediction(
            forests_s[index],
            terms,
            get_value(index, _LINEAR_REMAINING_COLUMN),
            get_value(index, _QUEUE_AHEAD_COLUMN),
            occupancies_s[index],
            scales_s[index],
        )
        for index, terms in enumerate(TAXI_OUT_TERMS.compute_terms(rows))
    ]


def _predict_taxi_out_s(model: Model, batch: FeatureBatch) -> list[float]:
    rows = batch.taxi_out_rows
    taxi_out_s = TAXI_OUT_TERMS.fill_baseline(rows, model.linear_weights)
    indexes_by_forest: dict[str, list[int]] = {"taxi_out": [], "taxiing": []}
    for index, forecast_input in enumerate(batch.inputs):
        if forecast_input.phase is not TAXIING:
            indexes_by_forest["taxi_out"].append(index)
        elif forecast_input.runway_entry is None:  # On the runway, the occupancy forecast gives the take-off time.
            indexes_by_forest["taxiing"].append(index)
    for name, indexes in indexes_by_forest.items():
        if len(indexes) == 1:
            taxi_out_s[indexes[0]] += model.forests[name].predict_one(rows[indexes[0]])
        elif indexes:
            excesses_s = model.forests[name].predict(rows if len(indexes) == len(rows) else rows[indexes])
            for index, excess_s in zip(indexes, excesses_s.tolist(), strict=True):
                taxi_out_s[index] += excess_s
    return taxi_out_s

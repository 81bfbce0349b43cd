"""Held-out evaluation of a model: its MAE and its error scale."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from holdshort import Model
from holdshort.forecast import (
    TAIL_PROBABILITY,
    ErrorScaleModel,
    ForecastPhase,
    OnlineState,
    compute_missing_input_factor,
)
from holdshort.history import History, HistoryPredictor
from holdshort_training.taxi.dataset import list_queries
from holdshort_training.taxi.samples import TrainingSamples

_MIN_ERROR_SCALE_SAMPLES = 150
_DEFAULT_SCALE_WEIGHTS = np.array(ErrorScaleModel()[:4])


@dataclass(frozen=True)
class OffBlockErrors:
    """One row per departure, sorted by `aobt`, so that the rows of two models are paired."""

    aobt: np.ndarray
    absolute_errors_s: np.ndarray

    @property
    def mae_s(self) -> float:
        return round(float(self.absolute_errors_s.mean()), 1)


@dataclass(frozen=True)
class EvaluationResult:
    """Evaluation arrays with one row per forecast."""

    phases: np.ndarray
    aobt: np.ndarray
    errors_s: np.ndarray
    """Actual minus forecast."""
    scale_inputs: np.ndarray
    """Inputs of `ErrorScaleModel`, multiplied by the missing-input factor."""
    online_state: OnlineState

    def select_off_block_errors(self, start_time: float) -> OffBlockErrors:
        """Return the errors of the forecasts at off-block, for the departures whose AOBT is after `start_time`."""
        indexes = np.flatnonzero((self.phases == ForecastPhase.OFF_BLOCK) & (self.aobt > start_time))
        indexes = indexes[self.aobt[indexes].argsort(kind="stable")]
        return OffBlockErrors(self.aobt[indexes], np.abs(self.errors_s[indexes]))

    def fit_error_scale(self, phase: ForecastPhase, start_time: float) -> ErrorScaleModel:
        row_mask = (self.phases == phase) & (self.aobt > start_time)
        if row_mask.sum() < _MIN_ERROR_SCALE_SAMPLES:
            return (
                ErrorScaleModel()
                if phase is ForecastPhase.OFF_BLOCK
                else self.fit_error_scale(ForecastPhase.OFF_BLOCK, start_time)
            )
        scale_inputs, errors_s = self.scale_inputs[row_mask], self.errors_s[row_mask]
        absolute_errors_s = np.abs(errors_s)
        # A fraction of the default weights is a lower bound, so that a queue always widens the interval.
        default_scale_s = scale_inputs @ _DEFAULT_SCALE_WEIGHTS
        floor = 0.25 * absolute_errors_s.mean() / default_scale_s.mean()
        capped_s = np.minimum(absolute_errors_s, np.quantile(absolute_errors_s, 0.98))
        weights = (
            nnls(scale_inputs / default_scale_s[:, None], capped_s / default_scale_s - floor)[0]
            + floor * _DEFAULT_SCALE_WEIGHTS
        )
        low, high = np.quantile(errors_s / (scale_inputs @ weights), [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY]).tolist()
        return ErrorScaleModel(*weights.tolist())._replace(low=min(low, -0.3), high=max(high, 0.3))


def evaluate_model(model: Model, history: History, all_phases: bool = True) -> EvaluationResult:
    """Forecast each departure at off-block and, if `all_phases`, at random times before and after."""
    samples, predictor = TrainingSamples.from_history(history), HistoryPredictor(model, history)
    inputs, medians_s, scale_inputs = [], [], []
    for prediction in predictor.iter_predictions(list_queries(samples, all_phases)):
        forecast_input, median_s = prediction.input, prediction.taxi_out.median_s
        if forecast_input.runway_entry is None or forecast_input.phase is ForecastPhase.OFF_BLOCK:
            elapsed_s = max(forecast_input.now - forecast_input.start_time, 0.0)
            overdue_s = max(elapsed_s - forecast_input.flight_features.unimpeded_s, 0.0)
            factor = compute_missing_input_factor(forecast_input.unknown_inputs)
            inputs.append(forecast_input)
            medians_s.append(median_s)
            scale_inputs.append(
                [factor * value for value in (1.0, median_s - elapsed_s, prediction.raw.queue_ahead, overdue_s)]
            )
    sample_indexes = samples.find_indexes(inputs)
    return EvaluationResult(
        np.array([forecast_input.phase for forecast_input in inputs], int),
        samples.aobt[sample_indexes],
        samples.taxi_out_s[sample_indexes] - medians_s,
        np.array(scale_inputs).reshape(-1, len(_DEFAULT_SCALE_WEIGHTS)),
        predictor.compute_final_state(),
    )

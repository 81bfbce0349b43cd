# cython: boundscheck=True
"""Forecasts one `PredictionTarget`: by its forests and a running bias, or else by a Kalman regression."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
import numpy as np

from holdshort.forecast.intervals import ConformalCalibrator, PredictionInterval, compute_conditional_median
from holdshort.forecast.online.model_kernel import BiasCorrector, KalmanRegressor
from holdshort.forecast.online.state import BIAS_SHRINKAGE, RegressorState
from holdshort.forecast.turnaround.parameters import TargetState
from holdshort.forecast.turnaround.targets import MODEL_FEATURES, TargetPrediction

_ALL_CLASSES = ""
_MIN_HISTORY_FLIGHTS = 20
# The lower bound of a quantile forest's output, as a fraction of the target's default offset.
_MIN_OFFSET_FRACTION = cython.declare(cython.double, 0.05)


def fill_effects(target: Any, inputs: Any, baseline: Any) -> None:
    """Set the category effects of `baseline` and their sum in `inputs.rows`, and the other `MODEL_FEATURES` to 0."""
    row: cython.int
    group: cython.int
    keys: tuple[Any, ...]
    effects: dict[Any, Any]
    rows: cython.double[:, ::1] = inputs.rows
    first_column: cython.int = len(target.input_features)
    sum_column: cython.int = rows.shape[1] - len(MODEL_FEATURES)
    all_effects: list[Any] = [] if baseline is None else baseline.effects
    rows[:, first_column:] = 0
    for row, keys in enumerate(inputs.category_keys):
        effects_s = []
        for group, effects in enumerate(all_effects):
            rows[row, first_column + group] = effect_s = effects.get(keys[group], 0.0)
            effects_s.append(effect_s)
        # `sum` is compensated. Plain addition changes the last bit, and with it the forests that training fits.
        rows[row, sum_column] = sum(effects_s)


@cython.final
@cython.cclass
class TargetPredictor:
    """Belongs to one engine. Results are independent of the batch composition."""

    _target: Any
    _baseline: Any
    _forests: list[Any]
    _weights: Any
    _regressor: Any
    _bias_corrector: Any
    _calibrators: dict[Any, Any]
    _initial_calibrator: Any
    _error_ratio: cython.double
    _min_s: cython.double
    _low_offset_s: cython.double
    _high_offset_s: cython.double

    def __init__(self, target: Any, state: Any = None, baseline: Any = None, forests: Any = None) -> None:
        state = state or TargetState()
        self._target, self._baseline = target, baseline
        self._forests = [forests[name] for name in target.forest_names] if baseline else []
        self._weights = np.array(baseline.weights if baseline else [])
        regressor_state = state.regressor or RegressorState.from_priors(target.term_set)
        self._regressor = KalmanRegressor(target.term_set, regressor_state)
        self._bias_corrector = BiasCorrector(state.bias_effects or [[] for _ in BIAS_SHRINKAGE])
        self._calibrators = dict(state.calibrators)
        # A trained interval is already calibrated on the history, so it starts with a low learning rate.
        self._initial_calibrator = ConformalCalibrator(sample_count=300 if baseline else 0)
        self._error_ratio, self._min_s = target.error_ratio, target.min_s
        self._low_offset_s, self._high_offset_s = target.default_offsets_s

    @property
    def has_history(self) -> bool:
        """Whether the forecasts rest on this airport's flights, and not on the priors alone."""
        return self._baseline is not None or self._regressor.sample_count >= _MIN_HISTORY_FLIGHTS

    def predict_batch(self, inputs: Any) -> list[TargetPrediction]:
        """Return the prediction of each of the `TargetInputs`, whose effect and model columns it overwrites."""
        if not inputs.start_times:
            return []
        return self._predict_untrained(inputs) if self._baseline is None else self._predict_trained(inputs)

    def learn_outcome(self, prediction: Any, actual_s: cython.double) -> None:
        if prediction.forest_s is not None:
            error_s: cython.double = actual_s - prediction.forest_s
            self._bias_corrector.update_effects(prediction.category_keys, error_s / self._error_ratio)
        elif prediction.terms is not None:
            self._regressor.update_weights(prediction.terms, prediction.category_keys, actual_s / self._error_ratio)
        for name in (_ALL_CLASSES, prediction.calibration_class):
            calibrator = self._calibrators.get(name, self._initial_calibrator)
            self._calibrators[name] = calibrator.add_outcome(prediction.interval, actual_s)

    def to_state(self) -> TargetState:
        if self._baseline is not None:
            return TargetState(None, self._bias_corrector.to_state(), dict(self._calibrators))
        return TargetState(self._regressor.to_state(), None, dict(self._calibrators))

    @cython.cfunc
    def _predict_untrained(self, inputs: Any) -> list[Any]:
        row: cython.int
        rows: cython.double[:, ::1] = inputs.rows
        predictions = []
        for row, terms in enumerate(self._target.term_set.compute_terms(inputs.rows)):
            elapsed_s: cython.double = rows[row, 0]
            median_s: cython.double = self._regressor.predict_s(terms, inputs.category_keys[row])
            median_s *= self._error_ratio
            if elapsed_s > 0:
                median_s = compute_conditional_median(elapsed_s, median_s, self._low_offset_s / 2)
            name = inputs.calibration_classes[row]
            interval = self._calibrate_interval(name, elapsed_s, median_s, self._low_offset_s, self._high_offset_s)
            keys = inputs.category_keys[row]
            predictions.append(TargetPrediction(inputs.start_times[row], interval, name, keys, None, terms))
        return predictions

    @cython.cfunc
    def _predict_trained(self, inputs: Any) -> list[Any]:
        row: cython.int
        forest_s: cython.double
        rows: cython.double[:, ::1] = inputs.rows
        median_column: cython.int = rows.shape[1] - 1
        median_forest, low_forest, high_forest = self._forests
        fill_effects(self._target, inputs, self._baseline)
        baselines_s = self._target.term_set.fill_baseline(inputs.rows, self._weights)
        for row, correction_s in enumerate(median_forest.predict(inputs.rows).tolist()):
            rows[row, median_column] = correction_s + baselines_s[row]
        low_offsets_s, high_offsets_s = (
            low_forest.predict(inputs.rows).tolist(),
            high_forest.predict(inputs.rows).tolist(),
        )
        min_offset_s: cython.double = _MIN_OFFSET_FRACTION * self._low_offset_s
        predictions = []
        for row, keys in enumerate(inputs.category_keys):
            forest_s, name = rows[row, median_column], inputs.calibration_classes[row]
            bias_s: cython.double = self._bias_corrector.compute_correction_s(keys)
            low_offset_s: cython.double = low_offsets_s[row]
            high_offset_s: cython.double = high_offsets_s[row]
            interval = self._calibrate_interval(
                name,
                rows[row, 0],
                forest_s + bias_s * self._error_ratio,
                max(low_offset_s, min_offset_s),
                max(high_offset_s, min_offset_s),
            )
            predictions.append(TargetPrediction(inputs.start_times[row], interval, name, keys, forest_s, None))
        return predictions

    @cython.cfunc
    def _calibrate_interval(
        self,
        calibration_class: Any,
        elapsed_s: cython.double,
        median_s: cython.double,
        low_offset_s: cython.double,
        high_offset_s: cython.double,
    ) -> Any:
        for name in (_ALL_CLASSES, calibration_class):
            calibrator = self._calibrators.get(name, self._initial_calibrator)
            low_factor: cython.double = calibrator.low
            high_factor: cython.double = calibrator.high
            low_offset_s, high_offset_s = low_offset_s * low_factor, high_offset_s * high_factor
        earliest_s: cython.double = max(elapsed_s, self._min_s)
        median_s = max(median_s, earliest_s)
        return PredictionInterval(median_s, max(median_s - low_offset_s, earliest_s), median_s + high_offset_s)

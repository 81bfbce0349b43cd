# cython: boundscheck=True
"""Linear models over feature matrices. They keep no scratch state, so threads can share them."""

# mypy: disable-error-code="untyped-decorator, valid-type, no-any-return"

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import isnan

from holdshort.forecast.features.schema import CATEGORY_FEATURES, OCCUPANCY_FEATURES

_FIRST_CATEGORY = cython.declare(cython.int, OCCUPANCY_FEATURES.columns[CATEGORY_FEATURES[0]])
_AT_ENTRY = cython.declare(cython.int, OCCUPANCY_FEATURES.columns["at_entry"])
_BACKTRACK = cython.declare(cython.int, OCCUPANCY_FEATURES.columns["backtrack_s"])
_TURN = cython.declare(cython.int, OCCUPANCY_FEATURES.columns["turn_s"])
_ROLL = cython.declare(cython.int, OCCUPANCY_FEATURES.columns["roll_s"])
# The lower bound of an occupancy forecast, as a fraction of the sum of the backtrack, turn and roll times.
_MIN_PHYSICS_FRACTION = cython.declare(cython.double, 0.5)


@cython.final
@cython.cclass
class TermSet:
    """Maps feature rows to regression terms: the clipped value of each of `terms`, then an intercept."""

    terms = cython.declare(tuple, visibility="readonly")
    priors = cython.declare(list, visibility="readonly")
    prior_stds = cython.declare(list, visibility="readonly")
    _columns: cython.int[::1]
    _bounds: cython.double[:, ::1]
    _unimpeded_column: cython.int
    _elapsed_column: cython.int
    _remaining_column: cython.int

    def __init__(self, schema: Any, terms: Any, *, intercept_prior: float, intercept_prior_std: float) -> None:
        self.terms = terms
        self.priors = [float(term.prior) for term in terms] + [intercept_prior]
        self.prior_stds = [float(term.prior_std) for term in terms] + [intercept_prior_std]
        self._columns = np.array([schema.columns[term.feature] for term in terms], np.intc)
        self._bounds = np.array([(term.low, term.high) for term in terms], float)
        self._unimpeded_column = schema.columns["unimpeded_s"]
        self._elapsed_column = schema.columns["elapsed_s"]
        self._remaining_column = schema.columns["linear_remaining_s"]

    @cython.cfunc
    @cython.inline
    def _clip_value(self, value: cython.double, term: cython.Py_ssize_t) -> cython.double:
        return 0 if isnan(value) else min(max(value, self._bounds[term, 0]), self._bounds[term, 1])

    def compute_terms(self, rows: cython.const[cython.double][:, :]) -> list[list[float]]:
        """Return the terms of each of `rows`. A missing value is 0."""
        row: cython.Py_ssize_t
        term: cython.Py_ssize_t
        all_terms = []
        for row in range(rows.shape[0]):
            terms = [1.0] * (len(self._columns) + 1)
            for term in range(len(self._columns)):
                terms[term] = self._clip_value(rows[row, self._columns[term]], term)
            all_terms.append(terms)
        return all_terms

    def fill_baseline(self, rows: cython.double[:, :], weights: cython.const[cython.double][:]) -> list[float]:
        """Set `linear_remaining_s` in `rows` and return the baseline durations that the forests correct.

        Trees cannot extrapolate beyond the queue lengths in the training data; the linear baseline can.
        """
        row: cython.Py_ssize_t
        term: cython.Py_ssize_t
        baselines_s = []
        for row in range(rows.shape[0]):
            linear_s: cython.double = 0
            for term in range(len(self._columns)):
                linear_s += weights[term] * self._clip_value(rows[row, self._columns[term]], term)
            linear_s = rows[row, self._unimpeded_column] + (linear_s + weights[len(self._columns)])
            elapsed_s: cython.double = max(rows[row, self._elapsed_column], 0.0)
            rows[row, self._remaining_column] = linear_s - elapsed_s
            baselines_s.append(max(linear_s, elapsed_s))
        return baselines_s


def compute_occupancies_s(
    rows: cython.const[cython.double][:, :], coefficients: Any, residuals_s: Any
) -> tuple[list[float], list[float]]:
    """Return the tuned physics of each of `rows`, plus any `residuals_s` of the network, and the error scales."""
    row: cython.Py_ssize_t
    column: cython.Py_ssize_t
    gain: cython.double
    effect_s: cython.double
    gains, all_effects = coefficients.gains, coefficients.effects
    occupancies_s, scales_s = [], []
    for row in range(rows.shape[0]):
        occupancy_s: cython.double = coefficients.offset_s
        for column, gain in enumerate(gains):
            occupancy_s += gain * rows[row, column]
        for column, effects in enumerate(all_effects):
            effect_s = effects.get(rows[row, _FIRST_CATEGORY + column], 0.0)
            occupancy_s += effect_s
        if residuals_s is not None:
            effect_s = residuals_s[row]
            occupancy_s += effect_s
        physics_s: cython.double = rows[row, _BACKTRACK] + rows[row, _TURN] + rows[row, _ROLL]
        occupancy_s = max(occupancy_s, _MIN_PHYSICS_FRACTION * physics_s)
        at_entry: cython.int = rows[row, _AT_ENTRY] > 0
        base_scale_s: cython.double = coefficients.scale_s[at_entry]
        scale_fraction: cython.double = coefficients.scale_fractions[at_entry]
        occupancies_s.append(occupancy_s)
        scales_s.append(base_scale_s + scale_fraction * occupancy_s)
    return occupancies_s, scales_s

"""Runway occupancy model: physics with fitted coefficients and a residual network."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field

from holdshort.forecast.features.priors import Seconds
from holdshort.forecast.features.schema import (
    CATEGORY_FEATURES,
    NETWORK_COLUMNS,
    NETWORK_INPUTS,
    OCCUPANCY_FEATURES,
    PHYSICS_FEATURES,
)
from holdshort.forecast.linear_kernel import compute_occupancies_s
from holdshort.inference.onnx_regressor import OnnxRegressor


class OccupancyCoefficients(Struct, frozen=True):
    """Coefficients fitted on a history. The defaults give the physical model."""

    gains: Annotated[tuple[Seconds, ...], Meta(min_length=len(PHYSICS_FEATURES), max_length=len(PHYSICS_FEATURES))] = (
        1.0, 1.0, 1.0, 1.0, 1.0, 0.7, 0.0, 0.0, 0.0, 0.0,
    )  # fmt: skip
    """Seconds per unit of each of `PHYSICS_FEATURES`."""
    offset_s: Seconds = 0.0
    effects: Annotated[
        list[dict[float, Seconds]], Meta(min_length=len(CATEGORY_FEATURES), max_length=len(CATEGORY_FEATURES))
    ] = field(default_factory=lambda: [{} for _ in CATEGORY_FEATURES])
    """For each of `CATEGORY_FEATURES`, the additive effect of each code in seconds."""
    column_medians: dict[str, dict[str, float]] = field(default_factory=dict, name="usual")
    """For imputing missing values, by airport; `*` covers all airports."""
    scale_s: tuple[Seconds, Seconds] = (10.0, 10.0)
    """Error scale = `scale_s` + `scale_fractions` * forecast, before runway entry and at it."""
    scale_fractions: tuple[Seconds, Seconds] = field(default=(0.11, 0.08), name="scale_share")
    features: tuple[str, ...] = tuple(OCCUPANCY_FEATURES)


def stack_rows(rows: np.ndarray | Sequence[Sequence[float]]) -> np.ndarray:
    return np.asarray(rows, float).reshape(-1, len(OCCUPANCY_FEATURES))


class OccupancyModel:
    """Predicts the median occupancy in seconds for `OCCUPANCY_FEATURES` rows. Defaults to physics only."""

    def __init__(self, coefficients: OccupancyCoefficients | None = None, network: bytes | None = None) -> None:
        self.trained = coefficients is not None
        self.coefficients = coefficients or OccupancyCoefficients()
        self.onnx = network
        self._network = None if network is None else OnnxRegressor(network, len(NETWORK_INPUTS))
        self.basis = "trained network" if self._network else "tuned physics" if self.trained else "physics"

    def predict(self, rows: np.ndarray | Sequence[Sequence[float]]) -> np.ndarray:
        return np.array(self.predict_with_scale(stack_rows(rows))[0])

    def predict_with_scale(self, rows: np.ndarray) -> tuple[list[float], list[float]]:
        """Return the median and the error scale of each of `rows`. Quantile factors multiply the scale."""
        residuals_s = self._network.predict(rows[:, NETWORK_COLUMNS]).tolist() if self._network else None
        return compute_occupancies_s(rows, self.coefficients, residuals_s)

"""Taxi-out and runway occupancy forecasts."""

from holdshort.forecast.features import schema
from holdshort.forecast.features.extractor import ForecastInput, ForecastPhase
from holdshort.forecast.features.flight import FlightFeatureBuilder, FlightFeatures
from holdshort.forecast.features.link_kernel import TIME_SLICE_S, RouteLinks
from holdshort.forecast.features.movements import DepartureAttributes, get_valid_occupancy_s, get_valid_taxi_out_s
from holdshort.forecast.features.priors import SLOT_S, SLOTS_PER_DAY, AirportPriors
from holdshort.forecast.handovers import compute_handover_times
from holdshort.forecast.intervals import (
    HIGH_QUANTILE_FACTOR,
    LOW_QUANTILE_FACTOR,
    TAIL_PROBABILITY,
    ConformalCalibrator,
    ErrorScaleModel,
    PredictionInterval,
    compute_missing_input_factor,
)
from holdshort.forecast.model import Model
from holdshort.forecast.occupancy import physics
from holdshort.forecast.occupancy.model import OccupancyCoefficients, OccupancyModel
from holdshort.forecast.occupancy.tabular import (
    ALL_AIRPORTS,
    MISSING_COLUMN_WEIGHTS,
    OccupancyRecord,
    build_record_row,
    forecast_records,
)
from holdshort.forecast.online.model_kernel import KalmanRegressor
from holdshort.forecast.online.state import OnlineState
from holdshort.forecast.predictor import predict_batch
from holdshort.forecast.results import (
    FORECAST_OUTPUT_COLUMNS,
    Accuracy,
    Forecast,
    ForecastOutcome,
    Provenance,
    TaxiOutComponents,
)
from holdshort.forecast.terms import TAXI_OUT_TERMS
from holdshort.forecast.turnaround import targets
from holdshort.forecast.turnaround.forecaster_kernel import TurnaroundForecaster
from holdshort.forecast.turnaround.inbound_kernel import InboundFinder
from holdshort.forecast.turnaround.index_kernel import MovementIndex
from holdshort.forecast.turnaround.movements import Column, get_valid_arrival_occupancy_s, get_valid_taxi_in_s
from holdshort.forecast.turnaround.parameters import LinearBaseline, TargetState, TurnaroundParameters, TypicalTimes
from holdshort.forecast.turnaround.predictor_kernel import TargetPredictor, fill_effects
from holdshort.forecast.turnaround.results import (
    ArrivalAccuracy,
    ArrivalForecast,
    ArrivalOutcome,
    InboundLink,
    OffBlockEvidence,
    OffBlockForecast,
    StandConflict,
)
from holdshort.forecast.turnaround.targets import TargetInputs

__all__ = [
    "ALL_AIRPORTS",
    "FORECAST_OUTPUT_COLUMNS",
    "HIGH_QUANTILE_FACTOR",
    "LOW_QUANTILE_FACTOR",
    "MISSING_COLUMN_WEIGHTS",
    "SLOTS_PER_DAY",
    "SLOT_S",
    "TAIL_PROBABILITY",
    "TAXI_OUT_TERMS",
    "TIME_SLICE_S",
    "Accuracy",
    "AirportPriors",
    "ArrivalAccuracy",
    "ArrivalForecast",
    "ArrivalOutcome",
    "Column",
    "ConformalCalibrator",
    "DepartureAttributes",
    "ErrorScaleModel",
    "FlightFeatureBuilder",
    "FlightFeatures",
    "Forecast",
    "ForecastInput",
    "ForecastOutcome",
    "ForecastPhase",
    "InboundFinder",
    "InboundLink",
    "KalmanRegressor",
    "LinearBaseline",
    "Model",
    "MovementIndex",
    "OccupancyCoefficients",
    "OccupancyModel",
    "OccupancyRecord",
    "OffBlockEvidence",
    "OffBlockForecast",
    "OnlineState",
    "PredictionInterval",
    "Provenance",
    "RouteLinks",
    "StandConflict",
    "TargetInputs",
    "TargetPredictor",
    "TargetState",
    "TaxiOutComponents",
    "TurnaroundForecaster",
    "TurnaroundParameters",
    "TypicalTimes",
    "build_record_row",
    "compute_handover_times",
    "compute_missing_input_factor",
    "fill_effects",
    "forecast_records",
    "get_valid_arrival_occupancy_s",
    "get_valid_occupancy_s",
    "get_valid_taxi_in_s",
    "get_valid_taxi_out_s",
    "physics",
    "predict_batch",
    "schema",
    "targets",
]

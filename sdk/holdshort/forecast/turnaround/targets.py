"""The durations that are forecast, as data. One predictor, one online model and one trainer serve them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from holdshort.forecast.features.schema import CATEGORY_GROUPS, FeatureSchema
from holdshort.forecast.intervals import PredictionInterval
from holdshort.forecast.linear_kernel import TermSet
from holdshort.forecast.terms import RegressionTerm

MODEL_FEATURES = ("unimpeded_s", "linear_remaining_s", "median_s")
"""Set by the predictor: the sum of the category effects, the linear baseline, and the forest's median."""

ARRIVAL_FEATURES = (
    "elapsed_s", "time_of_day_s", "earliness_s", "since_threshold_s", "wingspan_code",
    "runway_heading_deg", "runway_side", "stand_number", "stand_x_m", "stand_y_m",
    "no_route", "route_s", "distance_m", "turning_deg", "handovers", "runway_crossings", "exit_distance_m",
    "excess_airport_s", "excess_runway_s", "excess_apron_s", "excess_stand_s", "recent_occupancy_s",
    "landings_runway_15min", "landings_15min", "since_landing_s", "arrivals_taxiing", "arrivals_taxiing_apron",
    "arrivals_overdue_s", "departures_taxiing", "takeoffs_10min", "takeoffs_runway_30min", "since_takeoff_s",
    "pushbacks_apron", "pushbacks_nearby", "since_nearby_pushback_s", "waiting_nearby",
    "stand_occupied", "occupant_due_s", "occupant_parked_s", "since_stand_vacated_s", "next_departure_due_s",
)  # fmt: skip
STAND_FEATURES = (
    "elapsed_s", "overdue_s", "time_of_day_s", "wingspan_code", "visibility_m", "condition",
    "delay_30min_s", "delay_2h_s", "off_blocks_30min", "backlog", "backlog_s", "backlog_fraction",
    "departures_taxiing", "taxi_out_recent_s", "landings_2h", "arrival_delay_s", "demand",
    "delay_airline_s", "backlog_airline", "delay_destination_s", "backlog_destination",
    "delay_direction_s", "backlog_direction",
    "inbound_match", "inbound_late_s", "inbound_landed_s", "inbound_parked_s", "inbound_delay_s",
    "scheduled_ground_s", "inbound_same_stand", "inbound_same_airline",
    "paired_landed_s", "since_stand_landing_s", "since_stand_vacated_s", "stand_queue",
    "since_aircraft_left_s", "previous_delay_s", "return_late_s", "aircraft_queue",
)  # fmt: skip
_ARRIVAL_GROUPS = (*CATEGORY_GROUPS, "stand_block_runway", "type_runway")


class TargetInputs(Struct, frozen=True, gc=False):
    """The features of a batch of forecasts."""

    rows: NDArray[np.float64]
    """The columns are the target's `schema`, which starts with `elapsed_s`. Only its `input_features` are set."""
    start_times: list[float]
    """The time from which each duration is measured."""
    category_keys: list[tuple[str, ...]]
    calibration_classes: list[str]
    """Forecasts of one class, such as a lead time and a kind of evidence, share an interval calibrator."""

    @classmethod
    def concatenate_batches(cls, batches: Sequence[TargetInputs]) -> TargetInputs:
        return cls(
            np.concatenate([batch.rows for batch in batches]),
            [time for batch in batches for time in batch.start_times],
            [keys for batch in batches for keys in batch.category_keys],
            [name for batch in batches for name in batch.calibration_classes],
        )

    def select_rows(self, indexes: list[int]) -> TargetInputs:
        return TargetInputs(
            self.rows[indexes],
            [self.start_times[index] for index in indexes],
            [self.category_keys[index] for index in indexes],
            [self.calibration_classes[index] for index in indexes],
        )


class TargetPrediction(Struct, frozen=True, array_like=True, gc=False):
    """A forecast, with what the online model needs to learn from its outcome."""

    start_time: float
    interval: PredictionInterval
    calibration_class: str
    category_keys: tuple[str, ...]
    forest_s: float | None
    terms: list[float] | None


class StandQuery(Struct, frozen=True, gc=False):
    """A request for an off-block forecast. `departure` and `inbound` are rows of the index, and 0 is none."""

    target: PredictionTarget
    departure: int
    inbound: int
    now: float
    due_time: float
    """When `evidence` says that the flight leaves."""
    evidence: str


@dataclass(frozen=True, eq=False)
class PredictionTarget:
    name: str
    input_features: tuple[str, ...]
    category_groups: tuple[str, ...]
    """`CATEGORY_GROUPS`, then any of the target's own."""
    regression_terms: tuple[RegressionTerm, ...]
    intercept_s: float
    """With the priors of `regression_terms`, the forecast for an airport with no history."""
    error_ratio: float
    """The typical error divided by that of taxi-out, for which the online models' constants are set."""
    default_offsets_s: tuple[float, float]
    """The untrained distances from the median to the 10th and the 90th percentile."""
    min_s: float
    """The lower bound of a forecast."""

    @cached_property
    def schema(self) -> FeatureSchema:
        effect_features = (f"{group}_effect_s" for group in self.category_groups)
        return FeatureSchema((*self.input_features, *effect_features, *MODEL_FEATURES))

    @cached_property
    def term_set(self) -> TermSet:
        """The regression terms, with priors for the duration divided by `error_ratio`."""
        ratio = self.error_ratio
        terms = tuple(
            term._replace(prior=term.prior / ratio, prior_std=term.prior_std / ratio) for term in self.regression_terms
        )
        return TermSet(self.schema, terms, intercept_prior=self.intercept_s / ratio, intercept_prior_std=180)

    @cached_property
    def forest_names(self) -> tuple[str, str, str]:
        """The forests of the median, and of its distances to the 10th and the 90th percentile."""
        return self.name, f"{self.name}_low", f"{self.name}_high"


TAXI_IN = PredictionTarget(
    "taxi_in",
    ARRIVAL_FEATURES,
    _ARRIVAL_GROUPS,
    (
        RegressionTerm("route_s", 0, 2400, 1.0, 0.2),
        RegressionTerm("no_route", 0, 1, 300.0, 120),
        RegressionTerm("stand_occupied", 0, 1, 120.0, 60),
        RegressionTerm("pushbacks_nearby", 0, 5, 10.0, 15),
        RegressionTerm("departures_taxiing", 0, 40, 0.0, 2),
        RegressionTerm("excess_runway_s", -300, 600, 0.2, 0.1),
        RegressionTerm("excess_apron_s", -300, 600, 0.2, 0.1),
    ),
    intercept_s=100.0,
    error_ratio=0.6,
    default_offsets_s=(110.0, 180.0),
    min_s=30.0,
)
ARRIVAL_OCCUPANCY = PredictionTarget(
    "arrival_occupancy",
    ARRIVAL_FEATURES,
    _ARRIVAL_GROUPS,
    (RegressionTerm("wingspan_code", 0, 5, 3.0, 2), RegressionTerm("since_threshold_s", 0, 30, 0.0, 0.5)),
    intercept_s=46.0,
    error_ratio=0.05,
    default_offsets_s=(11.0, 15.0),
    min_s=20.0,
)
OFF_BLOCK_DELAY = PredictionTarget(
    "off_block",
    STAND_FEATURES,
    (*CATEGORY_GROUPS, "callsign_inbound", "airline_inbound"),
    (
        RegressionTerm("inbound_late_s", 0, 7200, 1.0, 0.2),
        RegressionTerm("return_late_s", -1800, 14400, 0.0, 0.5),
        RegressionTerm("delay_2h_s", -600, 3600, 0.3, 0.2),
        RegressionTerm("delay_airline_s", -600, 3600, 0.1, 0.1),
        RegressionTerm("delay_destination_s", -600, 3600, 0.0, 0.1),
        RegressionTerm("backlog_fraction", 0, 1, 0.0, 300),
        RegressionTerm("inbound_match", 0, 1, 0.0, 400),
        RegressionTerm("overdue_s", 0, 3600, 0.0, 0.2),
    ),
    intercept_s=0.0,
    error_ratio=3.0,
    default_offsets_s=(480.0, 1500.0),
    min_s=-1800.0,
)
"""From the SOBT, or from now if that is later, to off-block."""
TARGET_DELAY = PredictionTarget(
    "target_delay",
    ("elapsed_s", "overdue_s"),
    CATEGORY_GROUPS,
    (RegressionTerm("elapsed_s", -3600, 0, 0.0, 0.05), RegressionTerm("overdue_s", 0, 1800, 0.0, 0.2)),
    intercept_s=0.0,
    error_ratio=0.8,
    default_offsets_s=(150.0, 420.0),
    min_s=-300.0,
)
"""From the TOBT, TSAT or ready call to off-block. A log has only the final TOBT, so it is learned online only."""

TARGETS = (TAXI_IN, ARRIVAL_OCCUPANCY, OFF_BLOCK_DELAY, TARGET_DELAY)

"""What a pack stores for each `PredictionTarget`, apart from its forests."""

from msgspec import Struct

from holdshort.forecast.features.priors import Seconds
from holdshort.forecast.intervals import ConformalCalibrator
from holdshort.forecast.online.state import BiasEffects, RegressorState, validate_learning
from holdshort.forecast.turnaround.targets import TARGETS


class TargetState(Struct, frozen=True):
    """A target's online model. None stands for the initial value."""

    regressor: RegressorState | None = None
    bias_effects: BiasEffects | None = None
    calibrators: dict[str, ConformalCalibrator] = {}
    """By calibration class. The empty string is the factor that all classes share."""


class LinearBaseline(Struct, frozen=True):
    """The model that a target's forest corrects."""

    weights: list[Seconds]
    """One for each regression term, then the intercept."""
    effects: list[dict[str, Seconds]]
    """For each category group, the additive effect of each key."""


class TypicalTimes(Struct, frozen=True):
    """Medians of the history, from which features are computed."""

    taxi_in_s: dict[str, Seconds] = {}
    """By stand and runway."""
    round_trip_s: dict[str, Seconds] = {}
    """From an aircraft's off-block to its next landing here, by airline and destination."""


class TurnaroundParameters(Struct, frozen=True):
    """The defaults are those of an airport with no history."""

    typical_times: TypicalTimes = TypicalTimes()
    baselines: dict[str, LinearBaseline] = {}
    """By name, for the targets that have forests."""
    states: dict[str, TargetState] = {}

    def __post_init__(self) -> None:
        for target in TARGETS:
            if state := self.states.get(target.name):
                validate_learning(target.name, target.term_set, state.regressor, state.bias_effects)

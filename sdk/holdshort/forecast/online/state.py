"""The online model's state as an immutable value, with the names that packs and journals store."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field

from holdshort.forecast.features.priors import Seconds
from holdshort.forecast.features.schema import CATEGORY_GROUPS
from holdshort.forecast.intervals import ConformalCalibrator, Factor
from holdshort.forecast.linear_kernel import TermSet
from holdshort.forecast.terms import TAXI_OUT_TERMS

BIAS_SHRINKAGE = {"stand": 100, "stand_runway": 30, "airline_apron": 100, "callsign": 25}
"""For each corrected group, the inverse of a key's initial learning rate, which decays to a quarter."""
_MAX_WEIGHT_STDS = 100.0
"""The limit on a weight's distance from its prior, in prior standard deviations."""
_MAX_RELATIVE_VARIANCE = 100.0
_MAX_EFFECT = 1e5
"""The limit on a category's effect in seconds, and on its variance or sample count."""

type CategoryEffects = list[tuple[str, Seconds, Annotated[float, Meta(ge=0)]]]
"""(key, effect in seconds, variance or sample count), least recently updated first."""
type BiasEffects = Annotated[
    list[CategoryEffects], Meta(min_length=len(BIAS_SHRINKAGE), max_length=len(BIAS_SHRINKAGE))
]


class RegressorState(Struct, frozen=True):
    sample_count: Annotated[int, Meta(ge=0, le=2**53)] = field(name="lessons")
    weights: list[Seconds]
    term_means: list[Seconds] = field(name="usual")
    covariance: list[list[float]]
    effects: list[CategoryEffects]
    """For each of `CATEGORY_GROUPS`."""

    @classmethod
    def from_priors(cls, term_set: TermSet) -> RegressorState:
        stds = term_set.prior_stds
        covariance = [[std**2 * (row == column) for column in range(len(stds))] for row, std in enumerate(stds)]
        return cls(0, term_set.priors, [0.0] * len(stds), covariance, [[] for _ in CATEGORY_GROUPS])

    def validate_shape(self, term_set: TermSet) -> None:
        term_count = len(term_set.priors)
        lengths = {len(self.weights), len(self.term_means), len(self.covariance), *map(len, self.covariance)}
        if lengths != {term_count} or len(self.effects) != len(CATEGORY_GROUPS):
            raise ValueError(
                f"the regressor must have {term_count} terms and {len(CATEGORY_GROUPS)} category groups; "
                f"got {sorted(lengths)} and {len(self.effects)}"
            )


class OnlineState(Struct, frozen=True):
    regressor: RegressorState = field(
        default_factory=lambda: RegressorState.from_priors(TAXI_OUT_TERMS), name="learner"
    )
    forest_weight: Annotated[float, Meta(ge=0, le=1)] = field(default=0.7, name="trust")
    """The forest's blend weight. The regressor's is its complement."""
    calibrators: tuple[ConformalCalibrator, ConformalCalibrator, ConformalCalibrator] = field(
        default=(ConformalCalibrator(), ConformalCalibrator(), ConformalCalibrator()), name="coverage"
    )
    """For taxi-out, then for occupancy before runway entry and at it."""
    occupancy_factors: tuple[Factor, Factor] = field(default=(1.0, 1.0), name="occupancy_factor")
    """Multiplicative corrections of an untrained occupancy model, before runway entry and at it."""
    bias_effects: BiasEffects = field(default_factory=lambda: [[] for _ in BIAS_SHRINKAGE], name="corrections")

    def __post_init__(self) -> None:
        self.regressor.validate_shape(TAXI_OUT_TERMS)


def validate_learning(
    name: str, term_set: TermSet, regressor: RegressorState | None, bias_effects: BiasEffects | None
) -> None:
    """Reject a pack's online model `name` if its updates could diverge, to values that no date or journal can hold."""
    tables = [*(bias_effects or ()), *(regressor.effects if regressor else ())]
    if any(abs(effect_s) > _MAX_EFFECT or spread > _MAX_EFFECT for table in tables for _, effect_s, spread in table):
        raise ValueError(f"the effects of {name} and their variances must be at most {_MAX_EFFECT:g}")
    if regressor is None:
        return
    regressor.validate_shape(term_set)
    stds = np.array(term_set.prior_stds)
    distances = np.abs(np.subtract(regressor.weights, term_set.priors))
    if np.any(distances > _MAX_WEIGHT_STDS * stds):
        raise ValueError(
            f"the weights of {name} must be within {_MAX_WEIGHT_STDS:g} standard deviations of their priors"
        )
    covariance, scales = np.array(regressor.covariance), np.outer(stds, stds)
    if np.any(np.abs(covariance) > _MAX_RELATIVE_VARIANCE * scales):
        raise ValueError(f"the covariance of {name} must be at most {_MAX_RELATIVE_VARIANCE:g} times its prior")
    covariance /= scales
    if np.abs(covariance - covariance.T).max() > 1e-9 or np.linalg.eigvalsh(covariance).min() < 0:
        raise ValueError(f"the covariance of {name} must be symmetric and positive semi-definite")

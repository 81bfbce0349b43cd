"""The members of a pack: their names, their schemas, and their conversion to and from a `Model`."""

import json
from collections.abc import Mapping, Sequence
from copy import replace
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from holdshort.airport.airport import Airport
from holdshort.errors import InputError
from holdshort.forecast.features.priors import AirportPriors, Seconds
from holdshort.forecast.features.schema import LINK_FEATURES, OCCUPANCY_FEATURES, TAXI_OUT_FEATURES
from holdshort.forecast.intervals import ErrorScaleModel
from holdshort.forecast.model import Model
from holdshort.forecast.occupancy.model import OccupancyCoefficients, OccupancyModel
from holdshort.forecast.online.state import OnlineState, validate_learning
from holdshort.forecast.terms import TAXI_OUT_TERMS
from holdshort.forecast.turnaround.parameters import TurnaroundParameters
from holdshort.forecast.turnaround.targets import TARGETS
from holdshort.inference import Forest, Regressor
from holdshort.storage.file_reader import FilePath
from holdshort.storage.pack import Pack

AIRPORT_MEMBER = "airport.geojson"
TAXI_MEMBER = "taxi.json"
MEDIAN_TABLE_MEMBER = "median_table.json"
OCCUPANCY_MEMBER = "occupancy/tuning.json"
NETWORK_MEMBER = "occupancy/network.onnx"
TURNAROUND_MEMBER = "turnaround.json"
FOREST_FEATURES = {
    "links": LINK_FEATURES,
    "taxi_out": TAXI_OUT_FEATURES,
    "taxiing": TAXI_OUT_FEATURES,
    **{name: target.schema for target in TARGETS for name in target.forest_names},
}


class _TaxiDocument(Struct):
    priors: AirportPriors = field(name="habits")
    linear_weights: list[Seconds] = field(name="linear")
    error_scale_models: Annotated[tuple[ErrorScaleModel, ...], Meta(min_length=3, max_length=3)] = field(name="spreads")
    online_state: OnlineState = field(name="experience")

    def __post_init__(self) -> None:
        validate_learning("taxi_out", TAXI_OUT_TERMS, self.online_state.regressor, self.online_state.bias_effects)


def get_forest_member(name: str, kind: Literal["tables", "treelite"]) -> str:
    return f"forests/{name}.{kind}"


def encode_airport(airport: Airport) -> dict[str, bytes]:
    return {AIRPORT_MEMBER: msgspec.json.encode(airport.to_geojson())}


def encode_taxi_model(model: Model, median_table: Mapping[str, float]) -> dict[str, bytes]:
    """Return the members of `model`'s taxi-out part, except its forests."""
    document = _TaxiDocument(model.priors, model.linear_weights.tolist(), model.error_scale_models, model.online_state)
    return {TAXI_MEMBER: msgspec.json.encode(document), MEDIAN_TABLE_MEMBER: msgspec.json.encode(median_table)}


def encode_occupancy_model(model: OccupancyModel) -> dict[str, bytes]:
    """Return the members of `model`. An untrained model has none."""
    members = {OCCUPANCY_MEMBER: msgspec.json.encode(model.coefficients)} if model.trained else {}
    return members if model.onnx is None else {**members, NETWORK_MEMBER: model.onnx}


def encode_turnaround_parameters(parameters: TurnaroundParameters) -> dict[str, bytes]:
    return {TURNAROUND_MEMBER: msgspec.json.encode(parameters)}


def encode_link_priors(
    pack: Pack, previous_link_ids: Sequence[int], length_ratios: Sequence[float]
) -> dict[str, bytes]:
    """Return the members that change when each new link takes the priors of one of `pack`'s links."""
    if TAXI_MEMBER not in pack.members:
        return {}
    document = _decode_member(pack, TAXI_MEMBER, _TaxiDocument)
    if not (priors := document.priors).link_s:
        return {}
    trained_ids = priors.trained_link_ids or range(len(priors.link_s))
    document.priors = replace(
        priors,
        link_s=[
            priors.link_s[link_id] * ratio for link_id, ratio in zip(previous_link_ids, length_ratios, strict=True)
        ],
        trained_link_ids=[trained_ids[link_id] for link_id in previous_link_ids],
    )
    return {TAXI_MEMBER: msgspec.json.encode(document)}


def decode_airport(pack: Pack) -> Airport | None:
    return Airport.from_geojson(json.loads(pack.members[AIRPORT_MEMBER])) if AIRPORT_MEMBER in pack.members else None


def decode_median_table(pack: Pack) -> dict[str, float]:
    return _decode_member(pack, MEDIAN_TABLE_MEMBER, dict[str, float]) if MEDIAN_TABLE_MEMBER in pack.members else {}


def decode_model(pack: Pack, library: FilePath | None = None) -> Model:
    """Return the model in `pack`. Every length and range that a kernel relies on is validated."""
    manifest, members = pack.manifest, pack.members
    airport = decode_airport(pack)
    name, occupancy = str(manifest.get("name", "")), _decode_occupancy_model(pack)
    if TAXI_MEMBER not in members:
        return Model(airport, name, pack.digest, manifest, occupancy=occupancy, source_digest=pack.digest)
    document, forests = _decode_member(pack, TAXI_MEMBER, _TaxiDocument), _decode_forests(pack, library)
    link_count = len(airport.links) if airport else 0
    for link_values in (document.priors.link_s, document.priors.trained_link_ids):
        if link_values and len(link_values) != link_count:
            raise InputError(f"{TAXI_MEMBER} must have one value per airport link; got {len(link_values)}")
    if "taxi_out" in forests and len(document.linear_weights) != len(TAXI_OUT_TERMS.priors):
        raise InputError(
            f"{TAXI_MEMBER} must have {len(TAXI_OUT_TERMS.priors)} linear weights; got {len(document.linear_weights)}"
        )
    return Model(
        airport,
        name,
        pack.digest,
        manifest,
        document.priors,
        forests,
        np.array(document.linear_weights),
        document.error_scale_models,
        occupancy,
        document.online_state,
        pack.digest,
        _decode_turnaround_parameters(pack, forests),
    )


def _decode_member[T](pack: Pack, name: str, member_type: type[T]) -> T:
    try:
        return msgspec.json.decode(pack.members[name], type=member_type)
    except msgspec.DecodeError as error:
        raise InputError(f"{name} is invalid: {error}") from error


def _decode_occupancy_model(pack: Pack) -> OccupancyModel:
    if OCCUPANCY_MEMBER not in pack.members:
        return OccupancyModel()
    coefficients = _decode_member(pack, OCCUPANCY_MEMBER, OccupancyCoefficients)
    if coefficients.features != OCCUPANCY_FEATURES:
        raise InputError(f"the features of {OCCUPANCY_MEMBER} differ from this release's; fit the pack again")
    return OccupancyModel(coefficients, pack.members.get(NETWORK_MEMBER))


def _decode_turnaround_parameters(pack: Pack, forests: Mapping[str, Regressor]) -> TurnaroundParameters:
    if TURNAROUND_MEMBER not in pack.members:
        return TurnaroundParameters()
    parameters = _decode_member(pack, TURNAROUND_MEMBER, TurnaroundParameters)
    for target in TARGETS:
        if (state := parameters.states.get(target.name)) and state.regressor:
            state.regressor.validate_shape(target.term_set)
        if (baseline := parameters.baselines.get(target.name)) is None:
            continue
        expected_shape = len(target.term_set.priors), len(target.category_groups)
        if (shape := (len(baseline.weights), len(baseline.effects))) != expected_shape:
            raise InputError(f"the {target.name} baseline must have {expected_shape} weights and groups; got {shape}")
        if not forests.keys() >= set(target.forest_names):
            raise InputError(f"the pack must have the forests {', '.join(target.forest_names)}")
    return parameters


def _decode_forests(pack: Pack, library: FilePath | None) -> dict[str, Regressor]:
    tables = {name: data for name in FOREST_FEATURES if (data := pack.members.get(get_forest_member(name, "tables")))}
    if ("taxi_out" in tables) != ("taxiing" in tables):
        raise InputError("the pack must have both the forests taxi_out and taxiing, or neither")
    forests = {name: Forest.from_bytes(data) for name, data in tables.items()}
    for name, forest in forests.items():
        features = FOREST_FEATURES[name]
        if tuple(pack.manifest["features"][name]) != features or forest.feature_count != len(features):
            raise InputError(f"the features of forest {name} differ from this release's; fit the pack again")
    if library is None:
        return dict(forests)
    from holdshort.inference.native_library import NativeLibrary

    native_library = NativeLibrary(library)
    return {name: native_library.get_forest(name, data) for name, data in tables.items()}

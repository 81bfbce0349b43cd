"""Parser from airport GeoJSON to a `Layout`. Validation errors name the invalid feature."""

import re
from collections import defaultdict
from collections.abc import Sequence
from copy import replace
from itertools import islice
from statistics import median_low
from typing import Any

from holdshort.airport.geojson_features import GeoJsonFeature, iter_features
from holdshort.airport.geometry import Point, Projection
from holdshort.airport.identifiers import normalize_runway, normalize_taxiway
from holdshort.airport.layout import (
    DEFAULT_RUNWAY_WIDTH_M,
    DEPENDENCY_TYPES,
    WINGSPAN_CODES,
    Area,
    DependencyOverride,
    HoldingPoint,
    Layout,
    Runway,
    RunwayConfiguration,
    Stand,
    StandardRoute,
    Taxiway,
)
from holdshort.errors import InputError

FORMAT_VERSION = 2
MAX_FEATURES = {
    "airport": 1,
    "runway": 64,
    "taxiway": 20_000,
    "stand": 3_000,
    "holding_point": 3_000,
    "area": 200,
    "standard_route": 500,
    "sid": 2_000,
    "dependency": 500,
    "configuration": 100,
}
RULE_KINDS = ("standard_route", "sid", "dependency", "configuration")
MAX_TAXIWAY_POINTS = 100_000
MAX_AREA_POINTS = 20_000
MAX_ROUTE_STEPS = 50
MIN_RUNWAY_LENGTH_M = 100.0
DEFAULT_PRIORITIES = {"APRON": 3.0, "RAMP": 3.0, "GROUND": 2.0, "GND": 2.0, "TOWER": 1.0, "TWR": 1.0}
"""Priority by name token, for an area without a `priority` property."""


def parse_layout(document: Any) -> Layout:
    features_by_kind = _group_by_kind(document)
    if not features_by_kind["runway"]:
        raise InputError("there is no feature of kind runway; at least one is required")
    starts = [feature.get_parts("LineString")[0][0] for feature in features_by_kind["runway"]]
    lat0, lon0 = (round(median_low(values), 3) for values in zip(*starts, strict=True))
    layout = Layout(Projection(lat0, lon0))
    for feature in features_by_kind["airport"]:
        layout.name, layout.icao = feature.get_text("name"), feature.get_text("icao").upper()
        layout.elevation_m, layout.source = feature.get_number("elevation_m", -500, 6000), feature.get_text("source")
        layout.deicing_pads = read_deicing_pads(feature)
        # Version 1 always routed this way, and its packs were trained on those routes.
        is_version_1 = feature.get_number("version", 1, FORMAT_VERSION) == 1
        layout.strict_turns = feature.get_flag("strict_turns") if "strict_turns" in feature.properties else is_version_1
    projection = layout.projection
    layout.runways = [_read_runway(feature, projection) for feature in features_by_kind["runway"]]
    layout.taxiways = [
        taxiway for feature in features_by_kind["taxiway"] for taxiway in _read_taxiways(feature, projection)
    ]
    if sum(len(taxiway.points) for taxiway in layout.taxiways) > MAX_TAXIWAY_POINTS:
        raise InputError(f"taxiways must have at most {MAX_TAXIWAY_POINTS:,} points in total")
    layout.stands = [
        Stand(f.get_name(), *_read_point(f, projection), f.get_tokens("aliases", ";"))
        for f in features_by_kind["stand"]
    ]
    layout.holding_points = [
        HoldingPoint(f.get_name(), *_read_point(f, projection)) for f in features_by_kind["holding_point"]
    ]
    layout.areas = [read_area(feature, layout) for feature in features_by_kind["area"]]
    if sum(len(ring) for area in layout.areas for ring in area.rings) > MAX_AREA_POINTS:
        raise InputError(f"areas must have at most {MAX_AREA_POINTS:,} points in total")
    for kind in RULE_KINDS:
        for feature in features_by_kind[kind]:
            add_rule(layout, feature)
    return layout


def get_feature_kind(feature: GeoJsonFeature) -> str:
    return feature.get_text("kind").lower().replace(" ", "_")


def check_version(features: Sequence[GeoJsonFeature]) -> None:
    for feature in features:
        version = feature.get_number("version", 1, 1e6) if get_feature_kind(feature) == "airport" else None
        if version and version > FORMAT_VERSION:
            raise feature.build_error(
                f"format version {version:g} is newer than this Holdshort reads; update Holdshort"
            )


def _group_by_kind(document: Any) -> dict[str, list[GeoJsonFeature]]:
    features = list(iter_features(document))
    check_version(features)
    features_by_kind: dict[str, list[GeoJsonFeature]] = defaultdict(list)
    feature_numbers: dict[tuple[str, str], int] = {}
    for feature in features:
        kind = get_feature_kind(feature)
        if not kind:
            raise feature.build_error(
                "kind is required; `holdshort-train airport` converts a layout to an airport file"
            )
        if kind not in MAX_FEATURES:
            raise feature.build_error(f"kind must be one of {', '.join(MAX_FEATURES)}")
        features_by_kind[kind].append(feature)
        if len(features_by_kind[kind]) > MAX_FEATURES[kind]:
            raise feature.build_error(f"the feature count exceeds the limit for this kind, {MAX_FEATURES[kind]:,}")
        if kind not in ("taxiway", "airport"):
            name = normalize_runway(feature.get_name()) if kind == "runway" else feature.get_name().upper()
            if feature_numbers.setdefault((kind, name), feature.position) != feature.position:
                raise feature.build_error(f"feature {feature_numbers[kind, name]} has the same name")
    return features_by_kind


def _read_point(feature: GeoJsonFeature, projection: Projection) -> Point:
    parts = feature.project_parts(projection, "Point")
    if len(parts) > 1:
        raise feature.build_error(f"the geometry must be a single point; got {len(parts)} points")
    return parts[0][0]


def _read_runway(feature: GeoJsonFeature, projection: Projection) -> Runway:
    parts = feature.project_parts(projection, "LineString")
    width_m = feature.get_number("width_m", 3, 500) or DEFAULT_RUNWAY_WIDTH_M
    runway = Runway(normalize_runway(feature.get_name()), parts[0][0], parts[-1][-1], width_m)
    if runway.length_m < MIN_RUNWAY_LENGTH_M:
        raise feature.build_error(f"length must be at least {MIN_RUNWAY_LENGTH_M:g} m; got {runway.length_m:.0f} m")
    displaced_m = feature.get_number("displaced_threshold_m", 0, round(runway.length_m - MIN_RUNWAY_LENGTH_M / 2))
    return replace(runway, displaced_threshold_m=displaced_m or 0.0)


def _replace_spaces(name: str) -> str:
    """Replace spaces in `name`, because routes list taxiways and sectors separated by spaces."""
    return name.replace(" ", "_")


def _read_taxiways(feature: GeoJsonFeature, projection: Projection) -> list[Taxiway]:
    lines = feature.project_parts(projection, "LineString")
    if any(len(points) < 2 for points in lines):
        raise feature.build_error("a line needs two different points")
    name, one_way, code = _replace_spaces(feature.get_name()), feature.get_flag("one_way"), read_wingspan_code(feature)
    return [
        Taxiway(name, line, one_way, code, feature.get_flag("lead_in"), feature.get_flag("added")) for line in lines
    ]


def read_deicing_pads(feature: GeoJsonFeature) -> int | None:
    pad_count = feature.get_number("deicing_pads", 1, 50)
    if pad_count and not pad_count.is_integer():
        raise feature.build_error(f"deicing_pads must be an integer; got {pad_count:g}")
    return int(pad_count) if pad_count else None


def read_wingspan_code(feature: GeoJsonFeature) -> str | None:
    code = feature.get_text("wingspan_code").upper() or None
    if code and code not in WINGSPAN_CODES:
        raise feature.build_error(f"wingspan_code must be a letter from A to F; got {code[:40]!r}")
    return code


def _read_runway_names(feature: GeoJsonFeature, layout: Layout, key: str = "runways") -> tuple[str, ...]:
    tokens = feature.get_tokens(key, r",;/\s") or feature.get_tokens(key.removesuffix("s"), r",;/\s")
    names = tuple(map(normalize_runway, tokens))
    runway_names = [runway.name for runway in layout.runways]
    for name in names:
        if name not in runway_names:
            raise feature.build_error(f"there is no runway {name[:40]}; the runways are {' '.join(runway_names)}")
    return names


def read_area(feature: GeoJsonFeature, layout: Layout) -> Area:
    rings = feature.project_parts(layout.projection, "Polygon")
    if any(len(set(ring)) < 3 for ring in rings):
        raise feature.build_error("a polygon ring must have at least three distinct points")
    closed_rings = (ring if ring[0] == ring[-1] else (*ring, ring[0]) for ring in rings)
    polygons = tuple(tuple(islice(closed_rings, ring_count)) for ring_count in feature.count_rings() if ring_count)
    priority = feature.get_number("priority", -1e9, 1e9)
    if priority is None:
        tokens = re.findall("[A-Z]+", feature.get_name().upper())
        priority = max((DEFAULT_PRIORITIES.get(token, 0.0) for token in tokens), default=0.0)
    return Area(_replace_spaces(feature.get_name()), polygons, priority, _read_runway_names(feature, layout))


def add_rule(layout: Layout, feature: GeoJsonFeature) -> None:
    """Validate `feature`, whose kind is one of `RULE_KINDS`, against `layout` and add it."""
    match get_feature_kind(feature):
        case "standard_route":
            layout.standard_routes.append(_read_standard_route(feature, layout))
        case "sid":
            _add_sid(layout, feature)
        case "dependency":
            layout.dependencies.append(_read_dependency(feature, layout))
        case "configuration":
            layout.configurations[feature.get_name()] = _read_configuration(feature, layout)


def _read_standard_route(feature: GeoJsonFeature, layout: Layout) -> StandardRoute:
    runways, via, entry = _read_runway_names(feature, layout), feature.get_tokens("via"), feature.get_text("entry")
    parts = feature.project_parts(layout.projection, "LineString", "Point") if feature.geometry_type else []
    points = tuple(point for part in parts for point in part)
    if not runways:
        raise feature.build_error("runways is required")
    if via and points:
        raise feature.build_error("via and a waypoint geometry are mutually exclusive")
    if not 0 < len(via) + len(points) <= MAX_ROUTE_STEPS:
        raise feature.build_error(
            f"via or the geometry must have 1 to {MAX_ROUTE_STEPS} items; got {len(via) + len(points)}"
        )
    taxiway_keys = {normalize_taxiway(taxiway.name) for taxiway in layout.taxiways}
    for name in (*via, *filter(None, [entry])):
        if normalize_taxiway(name) not in taxiway_keys:
            raise feature.build_error(f"there is no taxiway {name[:40]}")
    return StandardRoute(feature.get_name(), runways, feature.get_tokens("stands"), via, points, entry or None)


def _add_sid(layout: Layout, feature: GeoJsonFeature) -> None:
    name = re.sub(r"\s", "", feature.get_name().upper())
    heading_deg, group = feature.get_number("heading_deg", 0, 360), feature.get_text("group").upper().replace(" ", "")
    if heading_deg is None and not group:
        raise feature.build_error("heading_deg is required, unless group is given")
    if heading_deg is not None:
        layout.sids.setdefault(name, heading_deg)
    if group:
        layout.sid_groups.setdefault(name, group)


def _read_dependency(feature: GeoJsonFeature, layout: Layout) -> DependencyOverride:
    runways, dependency = _read_runway_names(feature, layout), feature.get_text("dependency").lower()
    if len(runways) != 2 or runways[0] == runways[1]:
        raise feature.build_error(f"runways must be two different runways; got {' '.join(runways)[:40]!r}")
    if dependency not in DEPENDENCY_TYPES:
        raise feature.build_error(f"dependency must be one of {', '.join(DEPENDENCY_TYPES)}; got {dependency[:40]!r}")
    for other in layout.dependencies:
        if set(other.runways) == set(runways):
            raise feature.build_error(f"dependency {other.name} has the same runways")
    return DependencyOverride(feature.get_name(), (runways[0], runways[1]), dependency)


def _read_configuration(feature: GeoJsonFeature, layout: Layout) -> RunwayConfiguration:
    departure_runways = _read_runway_names(feature, layout, "departure_runways")
    if not departure_runways:
        raise feature.build_error("departure_runways is required")
    sids: dict[str, str] = {}
    for token in feature.get_tokens("sids"):
        match = re.fullmatch(r"([^=]+)=([^=]+)", token.upper())
        if match is None or sids.setdefault(match[1], match[2]) != match[2]:
            raise feature.build_error(f"sids must be pairs such as OLD1A=NEW1B, one for each SID; got {token[:40]!r}")
    arrival_runways = _read_runway_names(feature, layout, "arrival_runways")
    return RunwayConfiguration(feature.get_name(), departure_runways, arrival_runways, tuple(sids.items()))

"""Pipeline that merges source layouts into one repaired airport."""

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import airportsdata

from holdshort import InputError
from holdshort.airport import (
    FOOT_M,
    MAX_FEATURES,
    MAX_TAXIWAY_POINTS,
    Airport,
    HoldingPoint,
    Layout,
    LayoutProblem,
    Point,
    Projection,
    SegmentIndex,
    Stand,
    Taxiway,
    find_layout_problems,
)
from holdshort.storage import FilePath
from holdshort_training.layouts.format_detection import read_areas, read_source_layouts
from holdshort_training.layouts.graph import LayoutGraph
from holdshort_training.layouts.link_naming import NameGenerator, merge_chains, name_chains, normalize_taxiway_name
from holdshort_training.layouts.local_rules import add_rules
from holdshort_training.layouts.one_way_analysis import MAX_DETOUR_M, compute_one_way_detour_m
from holdshort_training.layouts.repairs import RepairLog, RepairType
from holdshort_training.layouts.runway_entries import add_assumed_entries, add_holding_points, connect_runways
from holdshort_training.layouts.runway_geometry import RunwayGeometry
from holdshort_training.layouts.runways import merge_runways
from holdshort_training.layouts.source_layout import PointFeature, SourceLayout, sanitize_name
from holdshort_training.layouts.stands import link_stands, merge_stands, snap_stands
from holdshort_training.layouts.topology_repair import (
    close_gaps,
    connect_components,
    join_crossings,
    merge_taxiways,
    snap_nodes,
)

MAX_AIRPORT_RADIUS_M = 12_000.0
"""Maximum distance from any runway end; large enough for the largest airports."""
MAX_REFERENCE_POINT_DISTANCE_M = 1500.0
"""Maximum distance from an airport's published position to its nearest runway."""
MAX_RUNWAY_SEGMENTS = 500
FILE_PRECISION_M = 0.05


@dataclass(frozen=True)
class ImportResult:
    airport: Airport
    repairs: dict[RepairType, list[Point]]
    """Positions of the repairs by type, in the airport's projected coordinates."""
    warnings: list[str]

    @cached_property
    def problems(self) -> list[LayoutProblem]:
        """The defects that remain after the repairs."""
        return find_layout_problems(self.airport)


def import_airport(
    paths: Sequence[FilePath], *, icao: str | None = None, areas: FilePath | None = None
) -> ImportResult:
    """Read, merge and repair the layout files `paths`, the best first, with the local rules in `areas`."""
    icao = icao.strip().upper() if icao else None
    rule_sources = [read_areas(str(areas))] if areas else []
    return build_airport([*rule_sources, *read_source_layouts(list(map(str, paths)), icao)], icao)


def build_airport(sources: Sequence[SourceLayout], icao: str | None = None) -> ImportResult:
    """Merge `sources` into one airport. On a conflict, the earlier source takes precedence."""
    result = _merge_sources(sources, icao)
    detour_m = compute_one_way_detour_m(result.airport) if any(source.has_simulator_flow for source in sources) else 0.0
    if detour_m <= MAX_DETOUR_M:
        return result
    warning = (
        f"its one-way arcs lengthen the average route by up to {detour_m / 1000:.1f} km, which is "
        "implausible, so they are read as two-way"
    )
    return _merge_sources(
        [_remove_one_way_rules(source, warning) if source.has_simulator_flow else source for source in sources], icao
    )


def _remove_one_way_rules(source: SourceLayout, warning: str) -> SourceLayout:
    taxiways = [replace(line, one_way=False) for line in source.taxiways]
    return replace(source, taxiways=taxiways, warnings=[*source.warnings, warning])


def _merge_sources(sources: Sequence[SourceLayout], icao: str | None) -> ImportResult:
    warnings = [f"{source.file}: {warning}" for source in sources for warning in source.warnings]
    layout = _create_layout(sources, icao)
    sources = [_project_source(source, layout.projection, warnings) for source in sources]
    layout.runways = merge_runways(sources, warnings)
    if not layout.runways:
        raise InputError("no runway in the layout files has the minimum take-off length")
    _fill_missing_metadata(layout)
    repairs: RepairLog = defaultdict(list)
    _build_taxiway_network(layout, sources, repairs, warnings)
    add_rules(layout, sources, warnings)
    # Round-trip through GeoJSON, so that the validated airport equals the one loaded from the file.
    airport = Airport.from_geojson(Airport(layout).to_geojson())
    repair_positions = {
        repair: [airport.projection.to_xy(*layout.projection.to_latlon(*point)) for point in repairs[repair]]
        for repair in RepairType
        if repairs[repair]
    }
    return ImportResult(airport, repair_positions, warnings)


def _create_layout(sources: Sequence[SourceLayout], icao: str | None) -> Layout:
    runway_ends = next(([line.points[0] for line in source.runways] for source in sources if source.runways), None)
    if not runway_ends:
        raise InputError(
            "the layout files contain no runway; add FlightGear's threshold.xml, or OurAirports' runways.csv"
        )
    lat0 = median_low(lat for _, lat in runway_ends)
    lon0 = next(lon for lon, lat in runway_ends if lat == lat0)
    code = icao or next((sanitize_name(source.icao) for source in sources if source.icao), "")
    elevations_m = [
        source.elevation_m
        for source in sources
        if source.elevation_m is not None and -500 <= source.elevation_m <= 6000
    ]
    return Layout(
        Projection(round(lat0, 3), round(lon0, 3)),
        name=next((sanitize_name(source.name) for source in sources if source.name), ""),
        icao=code,
        deicing_pads=next((source.deicing_pads for source in sources if source.deicing_pads), None),
        elevation_m=round(elevations_m[0], 1) if elevations_m else None,
        source="; ".join(dict.fromkeys(source.attribution for source in sources if source.attribution)),
    )


def _fill_missing_metadata(layout: Layout) -> None:
    """Set a missing name, ICAO code or elevation from `airportsdata`; many sources omit them."""
    if layout.name and layout.icao and layout.elevation_m is not None:
        return
    runways, projection = SegmentIndex([(entry.start, entry.end) for entry in layout.runways]), layout.projection
    candidates = [
        (float(runways.compute_distances(*projection.to_xy(entry["lat"], entry["lon"]))[0].min()), code, entry)
        for code, entry in airportsdata.load().items()
        if abs(entry["lat"] - projection.lat0) < 0.1 and layout.icao in ("", code)
    ]
    if candidates and min(candidates)[0] <= MAX_REFERENCE_POINT_DISTANCE_M:
        _, layout.icao, record = min(candidates)
        layout.name = layout.name or record["name"]
        if layout.elevation_m is None:
            layout.elevation_m = round(record["elevation"] * FOOT_M, 1)
    layout.name = layout.name or layout.icao


def _project_source(source: SourceLayout, projection: Projection, warnings: list[str]) -> SourceLayout:
    def project_points(points: tuple[Point, ...]) -> tuple[Point, ...]:
        projected_points = tuple(projection.to_xy(lat, lon) for lon, lat in points)
        is_in_range = all(abs(lat - projection.lat0) < 1 for _, lat in points)
        return (
            projected_points
            if is_in_range and all(math.hypot(*point) <= MAX_AIRPORT_RADIUS_M for point in projected_points)
            else ()
        )

    projected_source = source.map_points(project_points)
    lines: list[Taxiway | PointFeature] = [*projected_source.taxiways, *projected_source.stands]
    for feature_type, feature_count, max_count in (
        ("points of taxiway", sum(len(line.points) - 1 for line in lines), MAX_TAXIWAY_POINTS),
        ("stands", len(projected_source.stands), MAX_FEATURES["stand"]),
        ("holding points", len(projected_source.holding_points), MAX_FEATURES["holding_point"]),
        ("runway segments", len(projected_source.runways), MAX_RUNWAY_SEGMENTS),
    ):
        if feature_count > max_count:
            raise InputError(f"{source.file}: more than the limit of {max_count:,} {feature_type}")
    distance_text = f"more than {MAX_AIRPORT_RADIUS_M / 1000:g} km from the runways"
    if source.feature_count and not projected_source.feature_count:
        raise InputError(f"{source.file}: all features are {distance_text}; check that it is the same airport")
    if projected_source.feature_count < source.feature_count:
        warnings.append(
            f"{source.file}: omitted {source.feature_count - projected_source.feature_count:,} "
            f"of its features, {distance_text}"
        )
    return projected_source


def _build_taxiway_network(
    layout: Layout, sources: Sequence[SourceLayout], repairs: RepairLog, warnings: list[str]
) -> None:
    graph, runway_geometry = LayoutGraph(), RunwayGeometry(layout.runways)
    for source in sources:
        merge_taxiways(graph, [replace(line, name=normalize_taxiway_name(line.name)) for line in source.taxiways])
    stands = merge_stands(sources, graph, repairs, warnings)
    for line in (line for stand in stands for line in stand.lines):
        graph.add_line(Taxiway("", line, lead_in=True))
    snap_nodes(graph)
    join_crossings(graph, repairs)
    stands = snap_stands(stands, graph)
    stand_points = {stand.point for stand in stands}
    close_gaps(graph, runway_geometry, stand_points, repairs)
    connect_runways(graph, runway_geometry, stand_points, repairs)
    connect_components(graph, runway_geometry, stand_points, repairs)
    add_assumed_entries(graph, runway_geometry, layout.runways, repairs)
    link_stands(graph, runway_geometry, stands, repairs)
    source_holds = [
        replace(hold, name=sanitize_name(hold.name)) for source in sources for hold in source.holding_points
    ]
    holds = add_holding_points(graph, runway_geometry, source_holds, repairs)

    snap_nodes(graph, FILE_PRECISION_M)

    stand_features = [stand.feature for stand in stands]
    features: list[Taxiway | PointFeature] = [*graph.edges, *stand_features, *holds]
    name_generator = NameGenerator(layout.projection, (feature.name for feature in features))
    confirmed = {stand.feature for stand in stands if stand.confirmed}
    for stand_feature, name in zip(
        stand_features, name_generator.assign_unique_names(stand_features, confirmed), strict=True
    ):
        layout.stands.append(Stand(name, *stand_feature.points[0], tuple(filter(None, stand_feature.aliases))))
        if name != stand_feature.name:
            repairs[RepairType.STAND_NAMED].append(stand_feature.points[0])
    runway_nodes = set(runway_geometry.find_centreline_nodes(graph))
    layout.taxiways = name_chains(merge_chains(graph, runway_nodes | stand_points), runway_nodes, name_generator)
    names = name_generator.assign_unique_names(holds)
    layout.holding_points = [HoldingPoint(name, *hold.points[0]) for name, hold in zip(names, holds, strict=True)]

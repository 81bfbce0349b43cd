"""Geometric edits. Each returns a new document, in which an added feature is the last."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import count, pairwise

import numpy as np

from holdshort import InputError
from holdshort.airport import FloatArray, Point, SegmentIndex, interpolate_point, is_generated
from holdshort_gui.state.editor.document import AirportDocument, EditableFeature

MAX_STAND_LINK_M = 450.0
_JOIN_TOLERANCE_M = 0.05
"""Exceeds the rounding error of the file's coordinates."""


def generate_name(document: AirportDocument, kind: str, template: str) -> str:
    """Return `template` formatted with the lowest number that gives an unused name."""
    used_names = {feature.name.upper() for feature in document.list_features(kind)}
    return next(name for number in count(1) if (name := template.format(number)).upper() not in used_names)


def add_feature(
    document: AirportDocument,
    kind: str,
    name_template: str,
    geometry_type: str = "",
    points: Sequence[Point] = (),
    **properties: object,
) -> AirportDocument:
    feature = document.create_feature(kind, generate_name(document, kind, name_template), **properties)
    return document.put_features([feature.replace_parts([points], geometry_type) if points else feature])


def add_taxiway(document: AirportDocument, points: Sequence[Point]) -> AirportDocument:
    """Add an unnamed line, joined to each taxiway that it touches or crosses. From a stand, it is a lead-in."""
    vertices = [points[0]]
    for start, end in pairwise(points):
        fractions = _find_crossing_fractions(document.segments, start, end)
        vertices += [*(interpolate_point(start, end, fraction) for fraction in fractions.tolist()), end]
    vertices = list(map(document.round_point, vertices))
    is_lead_in = any(document.find_point_feature(points[end], _JOIN_TOLERANCE_M, "stand") for end in (0, -1))
    document = _insert_vertices(document, vertices)
    return add_feature(document, "taxiway", "U-{:04X}", "LineString", vertices, lead_in=is_lead_in)


def connect_stands(
    document: AirportDocument, stands: Iterable[EditableFeature], max_distance_m: float = MAX_STAND_LINK_M
) -> AirportDocument:
    """Add a lead-in line from each of `stands` to the nearest taxiway that no runway separates it from."""
    runways = SegmentIndex([part for runway in document.list_features("runway") for part in runway.parts])
    lead_ins = []
    for stand in stands:
        start = stand.parts[0][0]
        ends = (
            match.point
            for match in document.find_segments(start, max_distance_m)
            if not match.feature.reader.get_flag("lead_in")
            and not _find_crossing_fractions(runways, start, match.point).size
        )
        if (end := next(ends, None)) and math.dist(start, end) > _JOIN_TOLERANCE_M:
            lead_ins.append((start, document.round_point(end)))
    if not lead_ins:
        raise InputError(f"There is no taxiway to connect to within {max_distance_m:.0f} m. Draw one first.")
    document = _insert_vertices(document, [end for _, end in lead_ins])
    for points in lead_ins:
        document = add_feature(document, "taxiway", "U-{:04X}", "LineString", points, lead_in=True)
    return document


def move_vertex(document: AirportDocument, ids: Collection[int], source: Point, target: Point) -> AirportDocument:
    """Move the vertex `source` of the features `ids`. A stand's lead-in line follows the stand."""
    features, target = [document.features[feature_id] for feature_id in ids], document.round_point(target)
    if any(feature.kind == "stand" for feature in features):
        lines = (match.feature for match in document.find_segments(source, _JOIN_TOLERANCE_M))
        features += [line for line in lines if line.reader.get_flag("lead_in")]
    joined = _insert_vertices(document, [target]) if features[0].kind == "taxiway" else document
    return joined.put_features(
        feature.replace_parts([[target if point == source else point for point in part] for part in feature.parts])
        for feature in features
        if any(source in part for part in feature.parts)
    )


def rename_taxiways(document: AirportDocument, links: Sequence[EditableFeature], name: str) -> AirportDocument:
    """Rename `links`, and update the standard routes that refer to a name that no longer exists."""
    if not name and all(is_generated(link.name) for link in links):
        return document
    name = name or generate_name(document, "taxiway", "U-{:04X}")
    old_names = {link.name.upper() for link in links}
    document = document.put_features(link.replace_properties(name=name) for link in links)
    removed_names = old_names - {feature.name.upper() for feature in document.list_features("taxiway")}
    for route in document.list_features("standard_route"):
        for key in ("via", "entry"):
            tokens = route.reader.get_tokens(key)
            if any(token.upper() in removed_names for token in tokens):
                tokens = tuple(name.replace(" ", "_") if token.upper() in removed_names else token for token in tokens)
                route = route.replace_properties(**{key: " ".join(tokens)})
                document = document.put_features([route])
    return document


def _find_crossing_fractions(segments: SegmentIndex, start: Point, end: Point) -> FloatArray:
    """Return the ascending fractions of `start` to `end` at which it crosses `segments`, excluding its ends."""
    dx, dy, offset_x, offset_y = end[0] - start[0], end[1] - start[1], segments.x - start[0], segments.y - start[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        determinant = dx * segments.dy - dy * segments.dx
        fractions = (offset_x * segments.dy - offset_y * segments.dx) / determinant
        segment_fractions = (offset_x * dy - offset_y * dx) / determinant
    margin = 1 / max(math.hypot(dx, dy), 1)
    is_crossing = (margin < fractions) & (fractions < 1 - margin) & (segment_fractions >= 0) & (segment_fractions < 1)
    return np.unique(fractions[is_crossing])


def _insert_vertices(document: AirportDocument, points: Iterable[Point]) -> AirportDocument:
    """Insert each of `points` into the taxiways that pass through it, because lines join at shared vertices."""
    insertions: dict[EditableFeature, dict[tuple[int, int], list[Point]]] = {}
    for point in dict.fromkeys(points):
        for match in document.find_segments(point, _JOIN_TOLERANCE_M):
            if point not in match.feature.parts[match.part_index]:
                points_by_segment = insertions.setdefault(match.feature, {})
                points_by_segment.setdefault((match.part_index, match.segment_index), []).append(point)
    updated_features = []
    for feature, points_by_segment in insertions.items():
        parts = [list(part) for part in feature.parts]
        for (part_index, segment_index), inserted_points in sorted(points_by_segment.items(), reverse=True):
            start = parts[part_index][segment_index]
            ordered_points = [
                point for _, point in sorted((math.dist(start, point), point) for point in inserted_points)
            ]
            parts[part_index][segment_index + 1 : segment_index + 1] = ordered_points
        updated_features.append(feature.replace_parts(parts))
    return document.put_features(updated_features) if updated_features else document

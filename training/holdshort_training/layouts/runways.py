"""Merging of runway segments, and naming of each direction."""

import math
from collections.abc import Sequence
from copy import replace
from itertools import pairwise

import shapely

from holdshort.airport import (
    DEFAULT_RUNWAY_WIDTH_M,
    MIN_RUNWAY_LENGTH_M,
    Runway,
    compute_angle_difference_deg,
    interpolate_point,
    normalize_runway,
)
from holdshort_training.layouts.source_layout import RunwayLine, SourceLayout, sanitize_name

MAX_COLLINEAR_OFFSET_M = 20.0
MAX_GAP_M = 100.0
"""Collinear segments separated by at most this gap form one runway."""
_OPPOSITE_SIDES = {"L": "R", "R": "L"}


def merge_runways(sources: Sequence[SourceLayout], warnings: list[str]) -> list[Runway]:
    """Merge the runways of `sources`. For duplicates, use the first source with reliable ends."""
    groups = [
        (item.file, group)
        for item in sources
        for group in _group_collinear_segments(list(map(_convert_to_centreline, item.runways)))
    ]
    # If any runway is named, an unnamed one is a glider or model-aircraft strip, or is disused.
    has_named_runway = any(segment.names for source in sources for segment in source.runways)
    runways_by_name: dict[str, Runway] = {}
    for file, segments in sorted(groups, key=lambda group: _get_sort_key(group[1])):
        directions = _build_directions(segments)
        names = [runway.name for runway in directions]
        duplicate_names = [
            item.name for item in runways_by_name.values() if any(map(item.has_same_pavement, directions))
        ]
        if not directions or (duplicate_names and not any(segment.names for segment in segments)):
            continue
        if has_named_runway and not any(segment.names for segment in segments):
            warnings.append(f"{file}: omitted an unnamed runway of {directions[0].length_m:,.0f} m")
        elif duplicate_names and set(duplicate_names).isdisjoint(names):
            warnings.append(f"{file}: its runway {'/'.join(names)} is merged with {'/'.join(duplicate_names)}")
        elif not duplicate_names and not runways_by_name.keys().isdisjoint(names):
            warnings.append(f"{file}: omitted a second runway {'/'.join(names)} at a different position")
        elif not duplicate_names:
            runways_by_name |= zip(names, directions, strict=True)
    return [
        replace(runway, displaced_threshold_m=_find_displacement_m(runway, [segments for _, segments in groups]))
        for _, runway in sorted(runways_by_name.items())
    ]


def _find_displacement_m(runway: Runway, groups: Sequence[Sequence[RunwayLine]]) -> float:
    """Return the distance from the start of `runway` to its threshold, by the first group that displaces it."""
    for segments in groups:
        offsets_m = [0.0]
        for segment in (segment for segment in segments if runway.has_same_pavement(_build_axis(segment))):
            ends_m = (runway.to_runway_coordinates(*segment.points[end])[0] for end in (0, -1))
            (start_m, displaced_m), (end_m, _) = sorted(zip(ends_m, segment.displaced_m, strict=True))
            if segment.precedes_threshold and start_m < runway.length_m - end_m:
                offsets_m.append(end_m)
            elif displaced_m > 0:
                starts_at_threshold = segment.has_uncertain_ends and start_m > displaced_m / 2
                offsets_m.append(start_m if starts_at_threshold else start_m + displaced_m)
        if 1 <= max(offsets_m) <= runway.length_m - MIN_RUNWAY_LENGTH_M:
            return float(round(max(offsets_m)))
    return 0.0


def _get_sort_key(segments: Sequence[RunwayLine]) -> tuple[bool, bool]:
    return not any(segment.names for segment in segments), segments[0].has_uncertain_ends


def _convert_to_centreline(segment: RunwayLine) -> RunwayLine:
    """Convert `segment` to a centreline if its source gives the runway's outline."""
    if segment.points[0] != segment.points[-1] or len(set(segment.points)) < 4:
        return segment
    envelope = shapely.get_coordinates(shapely.oriented_envelope(shapely.MultiPoint(segment.points))).tolist()
    ends = sorted(pairwise(map(tuple, envelope)), key=lambda side: math.dist(*side))[:2]
    return replace(segment, points=tuple(interpolate_point(*end, 0.5) for end in ends), width_m=math.dist(*ends[0]))


def _build_axis(segment: RunwayLine) -> Runway:
    return Runway("", segment.points[0], segment.points[-1])


def _group_collinear_segments(segments: Sequence[RunwayLine]) -> list[list[RunwayLine]]:
    """Group `segments` by runway, longest first."""
    pending = sorted(
        (segment for segment in segments if _build_axis(segment).length_m > 1),
        key=lambda segment: -_build_axis(segment).length_m,
    )
    groups = []
    while pending:
        group = [pending.pop(0)]
        while segment := next((segment for segment in pending if _is_continuation(segment, group)), None):
            pending.remove(segment)
            group.append(segment)
        groups.append(group)
    return groups


def _merge_segments(segments: Sequence[RunwayLine]) -> Runway:
    axis = _build_axis(segments[0])
    ends = sorted(
        (end for segment in segments for end in (segment.points[0], segment.points[-1])),
        key=lambda end: axis.to_runway_coordinates(*end),
    )
    return Runway("", ends[0], ends[-1])


def _is_continuation(segment: RunwayLine, group: Sequence[RunwayLine]) -> bool:
    merged = _merge_segments(group)
    (first_m, first_offset_m), (last_m, last_offset_m) = sorted(
        merged.to_runway_coordinates(*segment.points[end]) for end in (0, -1)
    )
    is_offset = max(abs(first_offset_m), abs(last_offset_m)) > MAX_COLLINEAR_OFFSET_M
    return not is_offset and last_m > -MAX_GAP_M and first_m < merged.length_m + MAX_GAP_M


def _build_directions(segments: Sequence[RunwayLine]) -> list[Runway]:
    merged = _merge_segments(segments)
    if merged.length_m <= MIN_RUNWAY_LENGTH_M + 1:
        return []
    width_m = next(
        (round(segment.width_m, 1) for segment in segments if segment.width_m and 3 <= segment.width_m <= 500), None
    )
    width_m = width_m or DEFAULT_RUNWAY_WIDTH_M
    keys = [
        tuple(filter(None, (normalize_runway(sanitize_name(name)) for name in segment.names))) for segment in segments
    ]
    has_separate_directions = len(set(keys)) == len(keys) and all(len(names) == 1 for names in keys)
    if has_separate_directions and all(
        segment.directed and _build_axis(segment).length_m > MIN_RUNWAY_LENGTH_M + 1 for segment in segments
    ):
        return [
            Runway(designators[0], segment.points[0], segment.points[-1], width_m)
            for designators, segment in zip(keys, segments, strict=True)
        ]
    names, named_segment = max(zip(keys, segments, strict=True), key=lambda pair: len(pair[0]))
    first_name = names[0] if names else f"{round(merged.heading_deg / 10) % 36 or 36:02d}"
    is_numeric = first_name[:2].isascii() and first_name[:2].isdigit()
    heading_deg = (
        10.0 * int(first_name[:2])
        if is_numeric and not named_segment.directed
        else _build_axis(named_segment).heading_deg
    )
    start, end = merged.start, merged.end
    if compute_angle_difference_deg(heading_deg, merged.heading_deg) > 90:
        start, end = end, start
    second_name = names[1] if len(names) > 1 else _get_reciprocal_name(first_name) if is_numeric else None
    return [
        Runway(first_name, start, end, width_m),
        *([Runway(second_name, end, start, width_m)] if second_name else []),
    ]


def _get_reciprocal_name(name: str) -> str:
    return f"{(int(name[:2]) + 18) % 36 or 36:02d}{_OPPOSITE_SIDES.get(name[2:], name[2:])}"

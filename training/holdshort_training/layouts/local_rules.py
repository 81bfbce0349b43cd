"""Adds control areas, standard routes, SIDs and runway rules to a finished layout."""

from collections.abc import Sequence
from copy import replace

from holdshort.airport import (
    RULE_KINDS,
    Area,
    GeoJsonFeature,
    Layout,
    add_rule,
    get_feature_kind,
    read_area,
)
from holdshort.storage import prefix_errors_with_path
from holdshort_training.layouts.source_layout import SourceLayout


def add_rules(layout: Layout, sources: Sequence[SourceLayout], warnings: list[str]) -> None:
    """Add the areas of the first source that has any, and the first rule of each kind and name."""
    added_keys: set[tuple[str, str]] = set()
    for source in sources:
        with prefix_errors_with_path(source.file):
            outlines = [rule for rule in source.rules if get_feature_kind(rule) not in RULE_KINDS]
            if outlines and not layout.areas:
                layout.areas = _merge_areas(outlines, layout)
                if any(not outline.get_text("priority") for outline in outlines):
                    sorted_areas = sorted(layout.areas, key=lambda area: -area.priority)
                    ranks = ", ".join(f"{area.name} {area.priority:g}" for area in sorted_areas[:20])
                    warnings.append(f"{source.file}: an area with no priority is ranked by its name: {ranks}")
            source_keys: set[tuple[str, str]] = set()
            for rule in (rule for rule in source.rules if get_feature_kind(rule) in RULE_KINDS):
                key = get_feature_kind(rule), rule.get_name().upper()
                if key in source_keys:
                    raise rule.build_error(f"another {key[0].replace('_', ' ')} has the same name")
                source_keys.add(key)
                # One source can give a SID's heading and another its group.
                if key not in added_keys or key[0] == "sid":
                    add_rule(layout, rule)
            added_keys |= source_keys


def _merge_areas(outlines: Sequence[GeoJsonFeature], layout: Layout) -> list[Area]:
    """Return the areas, merging polygons that have the same name."""
    areas: dict[str, Area] = {}
    for outline in outlines:
        area = read_area(outline, layout)
        if existing := areas.get(area.name.upper()):
            if (existing.priority, existing.runways) != (area.priority, area.runways):
                raise outline.build_error("another area has the same name, but not its priority and runways")
            area = replace(existing, polygons=existing.polygons + area.polygons)
        areas[area.name.upper()] = area
    return list(areas.values())

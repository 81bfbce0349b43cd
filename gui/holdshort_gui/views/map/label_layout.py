"""Map label placement for runways, closures, areas, stands and taxiways."""

import math
from collections.abc import Collection, Iterator
from itertools import chain, islice
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QPolygonF, QRegion

from holdshort.airport import interpolate_point
from holdshort_gui.presenters.map_geometry import MapGeometry
from holdshort_gui.views.map.static_layer import MapTransform
from holdshort_gui.views.painting import build_centred_rect
from holdshort_gui.views.theme import Theme

_STAND_SPACING_M = 42.0
_MAX_LABEL_COUNT = 120


class OccupiedRegion:
    """Region occupied by labels, used to prevent overlaps."""

    def __init__(self, bounds: QRectF) -> None:
        self._bounds = bounds
        self._region = QRegion()

    def is_free(self, box: QRectF) -> bool:
        return self._bounds.contains(box) and not self._region.intersects(box.toRect())

    def try_reserve_box(self, box: QRectF) -> bool:
        if is_available := self.is_free(box):
            self.reserve_box(box)
        return is_available

    def reserve_box(self, box: QRectF) -> None:
        self._region = self._region.united(box.toRect())


class MapLabel(NamedTuple):
    box: QRectF
    text: str
    font: QFont
    text_colour: str
    fill_colour: str
    is_fixed: bool = False
    """Aircraft labels avoid a fixed label, and take priority over any other."""
    is_area_label: bool = False
    """An area label is drawn once, and never over the route."""

    def reproject_box(self, old_transform: MapTransform, new_transform: MapTransform) -> MapLabel:
        centre = new_transform.to_pixels(old_transform.to_metres(self.box.center()))
        return self._replace(box=build_centred_rect(centre, self.box.width(), self.box.height()))


def layout_labels(
    theme: Theme, map_geometry: MapGeometry, transform: MapTransform, bounds: QRectF, closed_taxiways: Collection[str]
) -> list[MapLabel]:
    occupied = OccupiedRegion(bounds)
    closure_labels: dict[str, MapLabel] = {}
    for label in _iter_closure_labels(theme, map_geometry, transform, closed_taxiways):
        if label.text not in closure_labels and occupied.try_reserve_box(label.box):
            closure_labels[label.text] = label
    candidates = chain(
        _iter_runway_labels(theme, map_geometry, transform),
        _iter_stand_labels(theme, map_geometry, transform, bounds),
        _iter_taxiway_labels(theme, map_geometry, transform, bounds, closed_taxiways),
        _iter_area_labels(theme, map_geometry, transform),
    )
    accepted = (label for label in candidates if occupied.try_reserve_box(label.box.adjusted(-2, -1, 2, 1)))
    return [*closure_labels.values(), *islice(accepted, _MAX_LABEL_COUNT)]


def _iter_closure_labels(
    theme: Theme, map_geometry: MapGeometry, transform: MapTransform, closed_taxiways: Collection[str]
) -> Iterator[MapLabel]:
    """Yield candidate labels per closed taxiway, on its longest segments first."""
    palette = theme.palette
    for name in sorted(map_geometry.taxiways.keys() & closed_taxiways):
        text = f"× {name}"
        width, height = theme.measure_text(text, theme.small_bold_font) + 6, theme.em * 1.25
        for segment in sorted(map_geometry.taxiways[name], key=lambda segment: -math.dist(*segment)):
            box = build_centred_rect(transform.to_pixels(interpolate_point(*segment, 0.5)), width, height)
            yield MapLabel(box, text, theme.small_bold_font, palette.on_warning, palette.warning, is_fixed=True)


def _iter_runway_labels(theme: Theme, map_geometry: MapGeometry, transform: MapTransform) -> Iterator[MapLabel]:
    for name, (start, end, _) in map_geometry.runway_ends:
        width = theme.measure_text(name, theme.small_bold_font) + 4
        offset_fraction = (width / 2 + theme.em * 0.55) / transform.scale / math.dist(start, end)
        box = build_centred_rect(
            transform.to_pixels(interpolate_point(start, end, -offset_fraction)), width, theme.em * 1.2
        )
        yield MapLabel(box, name, theme.small_bold_font, theme.palette.text, theme.palette.ground, is_fixed=True)


def _iter_area_labels(theme: Theme, map_geometry: MapGeometry, transform: MapTransform) -> Iterator[MapLabel]:
    """Yield candidate labels per area. The first that no aircraft overlaps is drawn."""
    for index, (name, rings) in enumerate(map_geometry.areas):
        fill_colour = theme.palette.areas[index % len(theme.palette.areas)]
        outline = QPolygonF([transform.to_pixels(point) for point in rings[0]])
        width, height = theme.measure_text(name, theme.tiny_font), theme.em
        inner = outline.boundingRect().adjusted(width / 2 + 4, height / 2 + 2, -width / 2 - 4, -height / 2 - 2)
        for centre in (
            inner.topLeft(),
            inner.topRight(),
            inner.bottomLeft(),
            inner.bottomRight(),
            inner.center(),
        ):
            box = build_centred_rect(centre, width, height)
            corners = (box.topLeft(), box.topRight(), box.bottomLeft(), box.bottomRight())
            if all(outline.containsPoint(corner, Qt.FillRule.OddEvenFill) for corner in corners):
                yield MapLabel(box, name, theme.tiny_font, theme.palette.muted, fill_colour, is_area_label=True)


def _iter_stand_labels(
    theme: Theme, map_geometry: MapGeometry, transform: MapTransform, bounds: QRectF
) -> Iterator[MapLabel]:
    if _STAND_SPACING_M * transform.scale >= 1.2 * theme.em:
        for marker in map_geometry.stands.values():
            if bounds.contains(point := transform.to_pixels(marker.point)):
                box = build_centred_rect(point, theme.measure_text(marker.text, theme.tiny_font) + 2, theme.em * 0.9)
                yield MapLabel(box, marker.text, theme.tiny_font, theme.palette.muted, theme.palette.ground)


def _iter_taxiway_labels(
    theme: Theme, map_geometry: MapGeometry, transform: MapTransform, bounds: QRectF, closed_taxiways: Collection[str]
) -> Iterator[MapLabel]:
    for marker in map_geometry.taxiway_labels:
        if marker.size_m * transform.scale < 2 * theme.em:
            return
        if marker.text not in closed_taxiways and bounds.contains(point := transform.to_pixels(marker.point)):
            box = build_centred_rect(point, theme.measure_text(marker.text, theme.tiny_font) + 4, theme.em)
            yield MapLabel(box, marker.text, theme.tiny_font, theme.palette.text, theme.palette.raised)

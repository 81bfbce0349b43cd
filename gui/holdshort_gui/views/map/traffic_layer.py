"""Dynamic map layer: aircraft, and one route with its handovers."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice, product

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPolygonF

from holdshort import AircraftPosition, Route
from holdshort_gui.presenters.map_geometry import MapGeometry, MapMarker, format_aircraft_label
from holdshort_gui.views.map.label_layout import MapLabel, OccupiedRegion
from holdshort_gui.views.map.static_layer import MapTransform
from holdshort_gui.views.painting import build_centred_rect, create_pen, draw_badge
from holdshort_gui.views.theme import Theme, get_colour

_DEPARTURE_POLYGON = ((0.0, -0.62), (0.46, 0.52), (0.0, 0.26), (-0.46, 0.52))
_ARRIVAL_POLYGON = ((0.0, -0.56), (0.32, -0.12), (0.32, 0.44), (-0.32, 0.44), (-0.32, -0.12))
_MAX_ROUTE_SAMPLES = 150
_SYMBOL_LENGTH_M = 100.0
"""The spacing of a queue, in which symbols must not overlap."""
_MIN_SYMBOL_SIZE = 0.6
_LABEL_RING_COUNT = 12
_MAX_CANDIDATE_COUNT = 5
_LABEL_DIRECTIONS = tuple(
    (math.sin(math.radians(angle_deg)), -math.cos(math.radians(angle_deg)))
    for angle_deg in (0, 180, 45, -45, 135, -135, 90, -90, 20, -20, 160, -160, 70, -70, 110, -110)
)


def draw_aircraft_symbol(
    painter: QPainter,
    theme: Theme,
    position: QPointF,
    heading_deg: float | None,
    foreground: str,
    *,
    live: bool = False,
    arrival: bool = False,
    size: float = 1,
) -> None:
    """Draw an aircraft symbol: filled if `live`, outlined if its position is estimated."""
    em = theme.em * size
    painter.setPen(create_pen(foreground, 1.3))
    painter.setBrush(get_colour(foreground if live else theme.palette.ground))
    if heading_deg is None:
        painter.drawEllipse(position, em * 0.35, em * 0.35)
        return
    cos, sin = math.cos(math.radians(heading_deg)) * em, math.sin(math.radians(heading_deg)) * em
    polygon = _ARRIVAL_POLYGON if arrival else _DEPARTURE_POLYGON
    painter.drawPolygon([position + QPointF(x * cos - y * sin, x * sin + y * cos) for x, y in polygon])


def draw_handover_symbol(painter: QPainter, theme: Theme, position: QPointF) -> None:
    size = theme.em * 0.42
    painter.setPen(create_pen(theme.palette.ground))
    painter.setBrush(get_colour(theme.palette.accent))
    painter.drawPolygon([position + QPointF(x, y) * size for x, y in ((0, -1), (1, 0), (0, 1), (-1, 0))])


@lru_cache(maxsize=128)
def _list_label_positions(em: int, width: int, height: int) -> list[tuple[QRectF, QPointF]]:
    """Return the rectangles around the origin for a label, nearest first, each with its leader line's end."""
    positions = []
    for ring, (x, y) in product(range(_LABEL_RING_COUNT), _LABEL_DIRECTIONS):
        offset = QPointF(x, y) * (0.75 + ring) * em
        anchor_x, anchor_y = (min(max(1.5 * component, -1), 1) for component in (x, y))
        centre = offset + QPointF(anchor_x * width / 2, anchor_y * height / 2)
        positions.append((build_centred_rect(centre, width, height), offset))
    return positions


class TrafficLayer:
    """One paint pass of the dynamic layer. Symbols are placed first, so that no label covers one."""

    def __init__(
        self,
        painter: QPainter,
        theme: Theme,
        map_geometry: MapGeometry,
        transform: MapTransform,
        bounds: QRectF,
        labels: Sequence[MapLabel],
    ) -> None:
        self._labels = labels
        self._painter, self._theme, self._map_geometry, self._transform = painter, theme, map_geometry, transform
        self._bounds, self._occupied = bounds, OccupiedRegion(bounds)
        self._symbol_size = min(max(_SYMBOL_LENGTH_M * transform.scale / theme.em, _MIN_SYMBOL_SIZE), 1.0)
        self._route_region = OccupiedRegion(bounds)
        self._label_callbacks: list[Callable[[], None]] = []
        """Drawn last, so that no leader line crosses a label."""
        self.hit_boxes: list[tuple[QRectF, AircraftPosition]] = []
        """Rectangles of each aircraft's symbol and label."""
        self.label_boxes: list[QRectF] = []
        """Rectangles of all labels that were drawn."""

    def draw(
        self,
        aircraft: Sequence[AircraftPosition],
        selected_key: str | None,
        route: Route | None,
        markers: Sequence[MapMarker],
    ) -> None:
        theme, palette = self._theme, self._theme.palette
        if route is not None and route.links:
            self._draw_route(route)
        points = [self._reserve_symbol(marker.point) for marker in markers]
        visible_aircraft = [
            (item, point, self._get_aircraft_colour(item, selected_key))
            for item in sorted(aircraft, key=lambda item: (item.key == selected_key, item.key is not None))
            if self._bounds.contains(point := self._reserve_symbol((item.x, item.y)))
        ]
        self._draw_fixed_labels()
        for point in points:
            draw_handover_symbol(self._painter, theme, point)
        for item, point, foreground in visible_aircraft:
            self._draw_aircraft(item, point, foreground)
        if visible_aircraft and selected_key is not None and visible_aircraft[-1][0].key == selected_key:
            item, point, _ = visible_aircraft.pop()
            self._add_aircraft_label(item, point, palette.on_accent, palette.accent)
        for marker, point in zip(markers, points, strict=True):
            self._add_label(point, marker.text, theme.tiny_font, palette.accent, palette.ground, palette.accent)
        if route is not None and route.links:
            start = self._reserve_symbol(route.points[0])
            stand = (
                self._map_geometry.stands[route.stand].text if route.stand in self._map_geometry.stands else route.stand
            )
            self._add_label(start, f"Stand {stand}", theme.tiny_font, palette.accent, palette.ground, palette.accent)
        # Aircraft in a cluster have the fewest free positions nearby, so they are labelled first.
        cells = [(point.x() // (3 * theme.em), point.y() // (3 * theme.em)) for _, point, _ in visible_aircraft]
        cell_counts = Counter(cells)
        for _, (item, point, foreground) in sorted(
            zip(cells, visible_aircraft, strict=True), key=lambda pair: (pair[1][0].key is None, -cell_counts[pair[0]])
        ):
            self._add_aircraft_label(item, point, foreground, palette.raised)
        self._draw_static_labels()
        for draw_label in self._label_callbacks:
            draw_label()

    def _draw_aircraft(self, aircraft: AircraftPosition, point: QPointF, foreground: str) -> None:
        theme, heading_deg = self._theme, aircraft.heading_deg
        draw_aircraft_symbol(
            self._painter,
            theme,
            point,
            None if heading_deg is None else heading_deg + self._map_geometry.rotation_deg,
            foreground,
            live=aircraft.live,
            arrival=aircraft.arrival,
            size=self._symbol_size,
        )
        self.hit_boxes.append((build_centred_rect(point, theme.em * 1.3, theme.em * 1.3), aircraft))

    def _draw_fixed_labels(self) -> None:
        """Draw the runway and closure labels. One that would cover a symbol moves to the nearest free position."""
        covering_labels = []
        for label in (label for label in self._labels if label.is_fixed):
            if self._occupied.try_reserve_box(label.box):
                self._draw_map_label(label)
            else:
                covering_labels.append(label)
        for label in covering_labels:
            self._add_label(label.box.center(), label.text, label.font, label.text_colour, label.fill_colour)

    def _get_aircraft_colour(self, aircraft: AircraftPosition, selected_key: str | None) -> str:
        palette = self._theme.palette
        if aircraft.key is None:
            return palette.muted
        return palette.accent if aircraft.key == selected_key else palette.arrival if aircraft.arrival else palette.text

    def _draw_static_labels(self) -> None:
        drawn_areas = set()
        for label in self._labels:
            if label.is_fixed or not self._occupied.is_free(label.box):
                continue
            if label.is_area_label:
                if label.text in drawn_areas or not self._route_region.is_free(label.box):
                    continue
                drawn_areas.add(label.text)
            self._draw_map_label(label)

    def _draw_map_label(self, label: MapLabel) -> None:
        self.label_boxes.append(label.box)
        draw_badge(self._painter, label.box, label.text, label.font, label.text_colour, label.fill_colour)

    def _reserve_symbol(self, map_point: tuple[float, float]) -> QPointF:
        point = self._transform.to_pixels(self._map_geometry.transform_point(map_point))
        if self._bounds.contains(point):
            size_px = self._theme.em * self._symbol_size
            self._occupied.reserve_box(build_centred_rect(point, size_px, size_px))
        return point

    def _draw_route(self, route: Route) -> None:
        line = QPolygonF(
            [self._transform.to_pixels(point) for point in self._map_geometry.transform_points(route.points)]
        )
        stroke = create_pen(
            self._theme.palette.accent, min(max(self._transform.get_taxiway_width_px() * 0.5, 2.0), 4.0)
        )
        stroke.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        self._painter.setPen(stroke)
        self._painter.drawPolyline(line)
        self._painter.setBrush(stroke.color())
        self._painter.drawEllipse(line.first(), 2.5, 2.5)
        step_m = self._theme.em * 0.8 / self._transform.scale
        step_count = min(math.ceil(route.distance_m / step_m), _MAX_ROUTE_SAMPLES)
        sample_points = (route.get_point_at(route.distance_m * step / step_count) for step in range(step_count))
        for point in map(self._transform.to_pixels, self._map_geometry.transform_points(sample_points)):
            self._route_region.reserve_box(QRectF(point.x() - 2, point.y() - 2, 4, 4))

    def _add_aircraft_label(
        self, aircraft: AircraftPosition, point: QPointF, foreground: str, fill_colour: str
    ) -> None:
        text, theme = format_aircraft_label(aircraft), self._theme
        font = theme.tiny_font if aircraft.arrival or self._symbol_size == _MIN_SYMBOL_SIZE else theme.small_bold_font
        if aircraft.callsign and (box := self._add_label(point, text, font, foreground, fill_colour)):
            self.hit_boxes.append((box, aircraft))

    def _add_label(
        self,
        position: QPointF,
        text: str,
        font: QFont,
        foreground: str,
        fill_colour: str,
        border_colour: str | None = None,
    ) -> QRectF | None:
        """Add a label at the nearest free position, preferring one with an unobstructed leader line."""
        if not self._bounds.contains(position):
            return None
        em = self._theme.em
        candidates = self._iter_free_positions(
            position, self._theme.measure_text(text, font) + em // 3, font.pixelSize() + 4
        )
        if (nearest := next(candidates, None)) is None:
            return None
        unobstructed = (
            candidate
            for candidate in chain([nearest], islice(candidates, _MAX_CANDIDATE_COUNT))
            if self._is_leader_unobstructed(position, candidate[1])
        )
        box, offset = next(unobstructed, nearest)
        self._occupied.reserve_box(box.adjusted(-2, -1, 2, 1))
        self.label_boxes.append(box)
        self._painter.setPen(create_pen(border_colour or self._theme.palette.muted))
        self._painter.drawLine(position + offset * (em * 0.5 / math.hypot(offset.x(), offset.y())), position + offset)
        self._label_callbacks.append(
            partial(draw_badge, self._painter, box, text, font, foreground, fill_colour, border_colour)
        )
        return box

    def _iter_free_positions(self, position: QPointF, width: int, height: int) -> Iterator[tuple[QRectF, QPointF]]:
        """Yield each free rectangle with the offset from `position` to its nearest edge."""
        origin = QPointF(position.toPoint())
        for relative_box, offset in _list_label_positions(self._theme.em, width, height):
            box = relative_box.translated(origin)
            if self._occupied.is_free(box) and self._route_region.is_free(box):
                yield box, offset

    def _is_leader_unobstructed(self, position: QPointF, offset: QPointF) -> bool:
        step_count = int(math.hypot(offset.x(), offset.y()) / self._theme.em)
        return all(
            self._occupied.is_free(build_centred_rect(position + offset * (step / (step_count + 0.5)), 1, 1))
            for step in range(1, step_count + 1)
        )

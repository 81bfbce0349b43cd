"""Base of every airport map: the cached static layer, with zoom and pan."""

import math

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QPainter, QPixmap, QResizeEvent, QWheelEvent

from holdshort.airport import Point
from holdshort_gui.presenters.map_geometry import MapGeometry
from holdshort_gui.views.map.label_layout import MapLabel, layout_labels
from holdshort_gui.views.map.static_layer import MapTransform, draw_scale_and_compass, draw_static_layer
from holdshort_gui.views.painting import Canvas
from holdshort_gui.views.theme import Theme, get_colour

DRAG_THRESHOLD_PX = 4
REDRAW_DEBOUNCE_MS = 80
_MAX_SCALE = 4.0
_MIN_ZOOM_FACTOR = 1 / 1.3**3


class MapCanvas(Canvas):
    """The static layer is a cached pixmap, only transformed during a pan, zoom or resize."""

    empty_text = "There is no map, as no airport layout is open.\nForecasts and the plan need none."

    def __init__(self, theme: Theme) -> None:
        super().__init__(theme, "Airport map")
        self.map_geometry: MapGeometry | None = None
        self.closed_taxiways: frozenset[str] = frozenset()
        self.fits_outer_bounds = False
        self._user_transform: MapTransform | None = None
        self._static_cache: tuple[QPixmap, tuple[MapTransform, QRectF, frozenset[str]], tuple[object, ...]] | None = (
            None
        )
        self._labels: list[MapLabel] = []
        self._drag_origin: tuple[QPointF, MapTransform] | None = None
        self._dragged = False
        self._redraw_timer = QTimer(self, singleShot=True, interval=REDRAW_DEBOUNCE_MS)
        self._redraw_timer.timeout.connect(self.update)
        self.setMouseTracking(True)

    def draw_dynamic_layer(
        self, painter: QPainter, map_geometry: MapGeometry, transform: MapTransform, labels: list[MapLabel]
    ) -> None:
        """Draw everything above the static layer, including its `labels`."""
        raise NotImplementedError

    def draw_footer(self, painter: QPainter, map_geometry: MapGeometry, text_box: QRectF) -> None:
        """Draw the legend or a hint in `text_box`, left of the scale bar."""

    def handle_hover(self, position: QPointF | None) -> None:
        """Handle a pointer move with no button pressed. `position` is None during a pan."""

    def handle_click(self, event: QMouseEvent) -> None:
        """Handle the release of the left button, unless it ends a pan."""

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 120)

    def get_background_colour(self) -> str:
        return self.theme.palette.ground

    def set_map_geometry(self, map_geometry: MapGeometry | None) -> None:
        if map_geometry is not self.map_geometry:
            self.map_geometry, self.fits_outer_bounds = map_geometry, False
            self.handle_hover(None)
            self.fit_to_view()

    def show_closures(self, closed_taxiways: frozenset[str]) -> None:
        """Set `closed_taxiways`. The redraw is deferred, as drawing with the board would block the UI."""
        if closed_taxiways != self.closed_taxiways:
            self.closed_taxiways = closed_taxiways
            self._redraw_timer.start()

    def centre_on(self, map_point: Point, scale: float) -> None:
        centre = self.get_bounds().center()
        self._user_transform = MapTransform(centre.x() - map_point[0] * scale, centre.y() - map_point[1] * scale, scale)
        self.update()

    def fit_to_view(self) -> None:
        self._user_transform = None
        self.update()

    def get_bounds(self) -> QRectF:
        return QRectF(0, 0, self.width(), self.height() - self.theme.row_height)

    def get_transform(self) -> MapTransform:
        if self._user_transform is not None or self.map_geometry is None:
            return self._user_transform or MapTransform(0, 0, 1)
        em, geometry = self.theme.em, self.map_geometry
        (left, top), (right, bottom) = geometry.outer_bounds if self.fits_outer_bounds else geometry.bounds
        bounds = self.get_bounds().adjusted(3.2 * em, 1.2 * em, -3.2 * em, -1.2 * em)
        scale = max(min(bounds.width() / max(right - left, 1), bounds.height() / max(bottom - top, 1)), 1e-4)
        centre = bounds.center()
        return MapTransform(centre.x() - (left + right) / 2 * scale, centre.y() - (top + bottom) / 2 * scale, scale)

    def draw(self, painter: QPainter) -> None:
        if (map_geometry := self.map_geometry) is None:
            self.draw_empty_state(painter, QRectF(self.rect()), self.empty_text)
            return
        theme, transform, bounds = self.theme, self.get_transform(), self.get_bounds()
        painter.setClipRect(bounds)
        labels = self._draw_static_layer(painter, map_geometry, transform, bounds)
        self.draw_dynamic_layer(painter, map_geometry, transform, labels)
        painter.setClipping(False)
        footer_box = QRectF(0, bounds.bottom(), self.width(), theme.row_height)
        painter.fillRect(footer_box, get_colour(theme.palette.ground))
        self.draw_footer(painter, map_geometry, footer_box.adjusted(theme.em * 0.75, 0, -11.5 * theme.em, 0))
        draw_scale_and_compass(painter, theme, map_geometry, transform, footer_box)

    def _draw_static_layer(
        self, painter: QPainter, map_geometry: MapGeometry, transform: MapTransform, bounds: QRectF
    ) -> list[MapLabel]:
        """Draw the static layer from its cache and return its labels."""
        pixel_ratio = self.devicePixelRatioF()
        content_key, view_key = (map_geometry, self.theme, pixel_ratio), (transform, bounds, self.closed_taxiways)
        is_stale = (
            self._static_cache is not None and self._static_cache[1] != view_key and not self._redraw_timer.isActive()
        )
        if self._static_cache is None or self._static_cache[2] != content_key or is_stale:
            pixmap = QPixmap((bounds.size() * pixel_ratio).toSize())
            pixmap.setDevicePixelRatio(pixel_ratio)
            with QPainter(pixmap) as pixmap_painter:
                draw_static_layer(pixmap_painter, self.theme, map_geometry, transform, bounds, self.closed_taxiways)
            self._static_cache = pixmap, view_key, content_key
            self._labels = layout_labels(self.theme, map_geometry, transform, bounds, self.closed_taxiways)
        pixmap, (cached_transform, cached_bounds, _), _ = self._static_cache
        if cached_transform == transform:
            painter.drawPixmap(0, 0, pixmap)
            return self._labels
        corners = (
            transform.to_pixels(cached_transform.to_metres(corner))
            for corner in (cached_bounds.topLeft(), cached_bounds.bottomRight())
        )
        painter.drawPixmap(QRectF(*corners), pixmap, QRectF(pixmap.rect()))
        return [label.reproject_box(cached_transform, transform) for label in self._labels if label.is_fixed]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw_timer.start()

    def wheelEvent(self, event: QWheelEvent) -> None:
        transform, self._user_transform = self.get_transform(), None
        fit_scale = self.get_transform().scale
        scale = min(transform.scale * 1.3 ** (event.angleDelta().y() / 120), _MAX_SCALE)
        scale = max(scale, fit_scale * _MIN_ZOOM_FACTOR)
        if not math.isclose(scale, fit_scale):
            (x, y), position = transform.to_metres(event.position()), event.position()
            self._user_transform = MapTransform(position.x() - x * scale, position.y() - y * scale, scale)
        self._redraw_timer.start()
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_origin, self._dragged = (event.position(), self.get_transform()), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_origin is None:
            self.handle_hover(event.position())
            return
        start, transform = self._drag_origin
        offset = event.position() - start
        if self._dragged or offset.manhattanLength() > DRAG_THRESHOLD_PX:
            self._dragged = True
            self.handle_hover(None)
            self._user_transform = MapTransform(transform.x + offset.x(), transform.y + offset.y(), transform.scale)
            self._redraw_timer.start()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag_origin, self._drag_origin = self._drag_origin, None
        if drag_origin is not None and not self._dragged and event.button() == Qt.MouseButton.LeftButton:
            self.handle_click(event)

"""Timeline of the next hour per runway. Dragging a flight along its lane reorders it."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from holdshort_gui.commands import flights
from holdshort_gui.presenters.time_format import format_hhmm
from holdshort_gui.presenters.timeline import LOOKAHEAD_S, LOOKBACK_S, TimelineLane, TimelineTakeoff
from holdshort_gui.state.controller import AppController
from holdshort_gui.views.painting import (
    CENTRE,
    RIGHT,
    Canvas,
    create_pen,
    draw_badge,
    draw_hatching,
    draw_legend,
    draw_line,
    draw_rounded_rect,
    draw_text,
    get_severity_colours,
)
from holdshort_gui.views.theme import Theme, get_colour

_DRAG_THRESHOLD_PX = 5
_TICK_INTERVAL_S = 300
_MAX_HEIGHT_FRACTION = 0.3
_MAX_LABEL_ROWS = 4

type _TakeoffLabel = tuple[QRectF, TimelineTakeoff]


class TimelineView(Canvas):
    def __init__(self, theme: Theme, controller: AppController) -> None:
        super().__init__(theme, "Runway timeline")
        self._controller = controller
        self.lanes: tuple[TimelineLane, ...] = ()
        self.hit_boxes: list[tuple[QRectF, TimelineLane, TimelineTakeoff]] = []
        self._peak_row_counts: dict[str, int] = {}
        self._time_s = 0.0
        self._drag_state: tuple[TimelineLane, TimelineTakeoff, float] | None = None
        self._drag_offset_px = 0.0
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMouseTracking(True)

    def show_snapshot(self) -> None:
        """Update the lanes, except during a drag."""
        if self._drag_state is None and (snapshot := self._controller.snapshot) is not None:
            self.lanes, self._time_s = snapshot.lanes, snapshot.board.time.timestamp()
            self._update_row_counts()

    def _update_row_counts(self) -> None:
        """Update each lane's row count. It never decreases, so that the board above is not resized."""
        previous_counts = self._peak_row_counts
        self._peak_row_counts = {
            lane.runway: max(previous_counts.get(lane.runway, 0), _count_required_rows(self._list_labels(lane)))
            for lane in self.lanes
        }
        self.updateGeometry()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.set_theme(self.theme)

    def set_theme(self, theme: Theme) -> None:
        super().set_theme(theme)
        self._peak_row_counts = {}
        self._update_row_counts()

    def sizeHint(self) -> QSize:
        lanes_height = sum(map(self._get_lane_height, self._compute_row_counts().values()))
        return QSize(0, 2 * self._get_axis_height() + max(lanes_height, 4 * self.theme.em))

    def convert_time_to_x(self, time_s: float) -> float:
        left = 4.2 * self.theme.em
        return left + (time_s + LOOKBACK_S) / (LOOKBACK_S + LOOKAHEAD_S) * (self.width() - left - self.theme.em)

    def _get_axis_height(self) -> int:
        return round(self.theme.em * 1.6)

    def _list_labels(self, lane: TimelineLane) -> list[_TakeoffLabel]:
        return sorted(self._iter_label_boxes(lane), key=lambda label: label[0].left())

    def _iter_label_boxes(self, lane: TimelineLane) -> Iterator[_TakeoffLabel]:
        for takeoff in lane.takeoffs:
            width = self.theme.measure_text(self._format_label(takeoff), self._get_label_font(takeoff)) + 4
            left = round(min(self._get_centre_x(takeoff) - width / 2, self.width() - width - 2))
            yield QRectF(left, 0, width, self.theme.line_height - 1), takeoff

    def _get_centre_x(self, takeoff: TimelineTakeoff) -> float:
        return self.convert_time_to_x(max(takeoff.time_s - takeoff.occupancy_s / 2, -LOOKBACK_S))

    def _compute_row_counts(self) -> dict[str, int]:
        """Return each lane's peak row count, capped to fit `_MAX_HEIGHT_FRACTION` of the window."""
        available_px = self.window().height() * _MAX_HEIGHT_FRACTION - 2 * self._get_axis_height()
        for max_rows in range(_MAX_LABEL_ROWS, 0, -1):
            row_counts = {lane.runway: min(self._peak_row_counts[lane.runway], max_rows) for lane in self.lanes}
            if sum(map(self._get_lane_height, row_counts.values())) <= available_px:
                break
        return row_counts

    def _get_lane_height(self, label_rows: int) -> int:
        return round(self.theme.em * 2.1) + label_rows * self.theme.line_height

    def _iter_lane_boxes(self) -> Iterator[tuple[TimelineLane, QRectF]]:
        top, row_counts = 2 * self._get_axis_height(), self._compute_row_counts()
        for lane in self.lanes:
            height = self._get_lane_height(row_counts[lane.runway])
            yield lane, QRectF(0, top, self.width(), height)
            top += height

    def draw(self, painter: QPainter) -> None:
        theme, palette, em = self.theme, self.theme.palette, self.theme.em
        self.hit_boxes, top = [], 2 * self._get_axis_height()
        self._draw_title(painter)
        if not self.lanes:
            self.draw_empty_state(
                painter,
                QRectF(0, top / 2, self.width(), self.height() - top / 2),
                "No movements are planned in the next hour.",
            )
            return
        for tick in range(
            math.ceil((self._time_s + 90) / _TICK_INTERVAL_S),
            int((self._time_s + LOOKAHEAD_S - 30) // _TICK_INTERVAL_S) + 1,
        ):
            x = self.convert_time_to_x(tick * _TICK_INTERVAL_S - self._time_s)
            draw_line(painter, x, top - 3, x, self.height(), palette.line)
            text = format_hhmm(datetime.fromtimestamp(tick * _TICK_INTERVAL_S, UTC))
            draw_text(
                painter,
                QRectF(x - 2 * em, top / 2, 4 * em, top / 2 - 2),
                text,
                theme.small_font,
                palette.muted,
                CENTRE,
            )
        x = self.convert_time_to_x(0)
        draw_line(painter, x - 1, top - 3, x + 1, self.height(), palette.text)
        draw_text(
            painter,
            QRectF(x - 2 * em, top / 2, 3 * em, top / 2 - 2),
            "Now",
            theme.small_bold_font,
            palette.text,
            CENTRE,
        )
        for lane, box in self._iter_lane_boxes():
            draw_line(painter, 0, box.top(), box.right(), box.top(), palette.line)
            track = QRectF(self.convert_time_to_x(-LOOKBACK_S), box.bottom() - round(em * 1.5), 0, em)
            track.setRight(self.convert_time_to_x(LOOKAHEAD_S))
            name = QRectF(em * 0.75, track.top() - em / 2, track.left() - em, 2 * em)
            draw_text(painter, name, lane.runway or "—", theme.bold_font, palette.text)
            self._draw_track(painter, lane, track)
            self._draw_labels(painter, lane, track)
            if self._drag_state and self._drag_state[0] is lane and self._drag_offset_px:
                self._draw_drag_preview(painter, box)

    def _draw_title(self, painter: QPainter) -> None:
        theme, palette, em = self.theme, self.theme.palette, self.theme.em
        line = QRectF(em * 0.75, 2, self.width() - em * 1.5, self._get_axis_height())
        width = draw_text(painter, line, "Runways, next hour", theme.bold_font, palette.text)
        draw_text(painter, line, "Drag a flight to reorder it", theme.small_font, palette.muted, RIGHT)
        entries = [
            ("Occupancy, taxiing", lambda box: painter.fillRect(box, get_colour(palette.text))),
            ("Occupancy, on stand", lambda box: painter.fillRect(box, get_colour(palette.bar))),
            ("Spacing", lambda box: self._draw_spacing(painter, box, False)),
            ("Wake spacing", lambda box: self._draw_spacing(painter, box, True)),
            ("Arrival", lambda box: self._draw_landing(painter, box.center().x(), box)),
            ("Stop", lambda box: self._draw_stop(painter, box)),
        ]
        draw_legend(painter, theme, line.adjusted(width + 2 * em, 0, -13 * em, 0), entries)

    def _get_interval_box(self, track: QRectF, start_s: float, end_s: float) -> QRectF:
        left, right = round(self.convert_time_to_x(start_s)), round(self.convert_time_to_x(end_s))
        return QRectF(left, track.top(), max(right - left, 2), track.height()).intersected(track)

    def _draw_track(self, painter: QPainter, lane: TimelineLane, track: QRectF) -> None:
        palette = self.theme.palette
        painter.fillRect(track, get_colour(palette.taxiway, 70))
        for start_s, end_s in lane.stops:
            self._draw_stop(painter, box := self._get_interval_box(track, start_s, end_s))
            self.tooltips.append((box, "Departures stopped"))
        for landing in lane.landings:
            painter.fillRect(
                box := self._get_interval_box(track, landing.start_s, landing.end_s), get_colour(palette.arrival, 50)
            )
            self.tooltips.append((box, landing.tooltip))
        for takeoff in lane.takeoffs:
            if takeoff.spacing_s:
                self._draw_spacing(
                    painter,
                    self._get_interval_box(track, takeoff.time_s - takeoff.spacing_s, takeoff.time_s),
                    takeoff.wake_spacing,
                )
        for takeoff in lane.takeoffs:
            box = self._get_interval_box(track, takeoff.time_s - takeoff.occupancy_s, takeoff.time_s)
            fill_colour = (
                palette.accent
                if takeoff.key == self._controller.selected_key
                else palette.text
                if takeoff.is_moving
                else palette.bar
            )
            painter.fillRect(box.adjusted(1, 0, 0, 0), get_colour(fill_colour))
            self._register_hit_box(box, lane, takeoff)
        for landing in lane.landings:
            if -LOOKBACK_S < landing.time_s < LOOKAHEAD_S:
                self._draw_landing(painter, self.convert_time_to_x(landing.time_s), track)

    def _draw_stop(self, painter: QPainter, box: QRectF) -> None:
        painter.fillRect(box, get_colour(self.theme.palette.warning))
        draw_hatching(painter, box, self.theme.palette.on_warning)

    def _draw_spacing(self, painter: QPainter, box: QRectF, wake: bool) -> None:
        for offset in (-2, 1) if wake else (0,):
            y = box.center().y() + offset
            draw_line(painter, box.left(), y, box.right(), y, self.theme.palette.muted)

    def _draw_landing(self, painter: QPainter, x: float, track: QRectF) -> None:
        half_width = track.height() * 0.55
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(get_colour(self.theme.palette.arrival))
        painter.drawPolygon(
            [QPointF(x - half_width, track.top()), QPointF(x + half_width, track.top()), QPointF(x, track.bottom())]
        )

    def _draw_labels(self, painter: QPainter, lane: TimelineLane, track: QRectF) -> None:
        """Draw each label in the lowest free row. If rows run out, omit the lowest-severity labels."""
        theme, row_count = self.theme, self._compute_row_counts()[lane.runway]
        labels_by_row: list[list[_TakeoffLabel]] = [[] for _ in range(row_count)]
        labels = self._list_labels(lane)
        if _count_required_rows(labels) > row_count:
            labels.sort(key=lambda label: (label[1].key != self._controller.selected_key, -label[1].severity))
        for box, takeoff in labels:
            for row in range(row_count):
                box.moveTop(track.top() - 3 - (row + 1) * theme.line_height)
                padded_box = box.adjusted(-2, 0, 2, 0)
                if not any(padded_box.intersects(other) for other, _ in reversed(labels_by_row[row])):
                    labels_by_row[row].append((box, takeoff))
                    centre_x = self._get_centre_x(takeoff)
                    draw_line(painter, centre_x, box.bottom(), centre_x, track.top(), theme.palette.bar)
                    break
        for box, takeoff in (label for row in labels_by_row for label in row):
            self._draw_label(painter, box, takeoff)
            self._register_hit_box(box, lane, takeoff)

    def _format_label(self, takeoff: TimelineTakeoff) -> str:
        return takeoff.severity.prefix_text(takeoff.callsign[:12])

    def _get_label_font(self, takeoff: TimelineTakeoff) -> QFont:
        return self.theme.small_bold_font if takeoff.key == self._controller.selected_key else self.theme.small_font

    def _draw_label(self, painter: QPainter, box: QRectF, takeoff: TimelineTakeoff) -> None:
        palette = self.theme.palette
        fill_colour, text_colour = (
            get_severity_colours(self.theme, takeoff.severity) if takeoff.severity else (palette.panel, palette.text)
        )
        if takeoff.key == self._controller.selected_key and not takeoff.severity:
            fill_colour, text_colour = palette.accent, palette.on_accent
        draw_badge(painter, box, self._format_label(takeoff), self._get_label_font(takeoff), text_colour, fill_colour)
        if takeoff.pinned:
            painter.setPen(create_pen(text_colour, dashed=True))
            painter.drawLine(box.bottomLeft() + QPointF(2, -0.5), box.bottomRight() + QPointF(-2, -0.5))

    def _register_hit_box(self, box: QRectF, lane: TimelineLane, takeoff: TimelineTakeoff) -> None:
        self.hit_boxes.append((box, lane, takeoff))
        self.tooltips.append((box, takeoff.tooltip))

    def _compute_drop_target(self) -> tuple[float, tuple[str, bool] | None]:
        """Return the x coordinate of the dragged flight and its drop target."""
        if self._drag_state is None:
            return 0.0, None
        lane, takeoff, _ = self._drag_state
        time_s = (
            takeoff.time_s
            - takeoff.occupancy_s / 2
            + self._drag_offset_px / (self.convert_time_to_x(1) - self.convert_time_to_x(0))
        )
        return self.convert_time_to_x(time_s), lane.find_drop_target(takeoff.key, time_s)

    def _draw_drag_preview(self, painter: QPainter, lane_box: QRectF) -> None:
        if self._drag_state is None:
            return
        theme, palette, (lane, takeoff, _), (x, drop_target) = (
            self.theme,
            self.theme.palette,
            self._drag_state,
            self._compute_drop_target(),
        )
        text = takeoff.callsign
        if drop_target is not None:
            other = next(item.callsign for item in lane.takeoffs if item.key == drop_target[0])
            text += f" {'ahead of' if drop_target[1] else 'behind'} {other}"
        draw_line(painter, x - 1, lane_box.top() - 2, x + 1, lane_box.bottom(), palette.accent)
        width = theme.measure_text(text, theme.small_bold_font) + theme.em
        left = min(max(x - width / 2, 0), self.width() - width)
        box = QRectF(left, lane_box.top() - theme.line_height - 4, width, theme.line_height + 2)
        draw_rounded_rect(painter, box.adjusted(-2, -2, 2, 2), palette.panel)
        draw_badge(painter, box, text, theme.small_bold_font, palette.on_accent, palette.accent)

    def _find_takeoff(self, point: QPointF) -> tuple[TimelineLane, TimelineTakeoff] | None:
        return next(((lane, takeoff) for box, lane, takeoff in reversed(self.hit_boxes) if box.contains(point)), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (hit := self._find_takeoff(event.position())):
            self._drag_state, self._drag_offset_px = (*hit, event.position().x()), 0.0
            self._controller.select_flight(hit[1].key, scroll_into_view=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_state is None:
            hovered = self._find_takeoff(event.position())
            self.setCursor(Qt.CursorShape.OpenHandCursor if hovered else Qt.CursorShape.ArrowCursor)
        elif abs(offset_px := event.position().x() - self._drag_state[2]) > _DRAG_THRESHOLD_PX or self._drag_offset_px:
            self._drag_offset_px = offset_px
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag_state, (_, drop_target) = self._drag_state, self._compute_drop_target()
        self._drag_state = None
        is_inside = QRectF(self.rect()).contains(event.position())
        if drag_state is not None and drop_target is not None and self._drag_offset_px and is_inside:
            flights.reorder_flight(self._controller, drag_state[1].key, *drop_target)
        self.show_snapshot()


def _count_required_rows(labels: list[_TakeoffLabel]) -> int:
    row_right_edges: list[float] = []
    for box, _ in labels:
        row = next((row for row, end in enumerate(row_right_edges) if end < box.left() - 2), len(row_right_edges))
        row_right_edges[row : row + 1] = [box.right()]
    return len(row_right_edges)

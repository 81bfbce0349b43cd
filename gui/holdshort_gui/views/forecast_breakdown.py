"""Breakdown of the selected flight's forecast: its components and basis."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from holdshort import BoardRow, Forecast
from holdshort_gui.presenters.board_rows import get_runway
from holdshort_gui.presenters.summaries import build_flight_details
from holdshort_gui.presenters.time_format import format_duration, format_hhmm
from holdshort_gui.state.controller import AppController
from holdshort_gui.views.painting import RIGHT, draw_hatching, draw_text
from holdshort_gui.views.text_panels import AutoHeightCanvas
from holdshort_gui.views.theme import Theme, get_colour

_COMPONENT_NAMES = ("Pushback", "Taxi", "Queue", "Runway")


class ForecastBreakdown(AutoHeightCanvas):
    def __init__(self, theme: Theme, controller: AppController) -> None:
        super().__init__(theme, "Why this time")
        self._controller = controller

    def draw_content(self, painter: QPainter, bounds: QRectF) -> float:
        theme, em, row = self.theme, self.theme.em, self._controller.selected_row
        if row is None:
            self.draw_empty_state(painter, QRectF(self.rect()), "Select a flight to see why it has its times.")
            return 0.0
        y = self._draw_title(painter, QRectF(bounds.left(), bounds.top(), bounds.width(), em * 1.7), row)
        if row.forecast is not None:
            y = self._draw_components(
                painter, QRectF(bounds.left(), y, bounds.width(), theme.line_height), row.forecast
            )
        bounds.setTop(y + em * 0.5)
        return self.draw_details(painter, bounds, build_flight_details(row, self._controller.route))

    def _draw_title(self, painter: QPainter, line_box: QRectF, row: BoardRow) -> float:
        theme, palette, flight = self.theme, self.theme.palette, row.flight
        line_box.setRight(
            line_box.right()
            - draw_text(painter, line_box, "Why this time", theme.small_font, palette.muted, RIGHT)
            - theme.em
        )
        width = draw_text(painter, line_box, flight.callsign, theme.large_font, palette.text)
        path_text = " → ".join(filter(None, (flight.stand and f"stand {flight.stand}", get_runway(row))))
        text = " · ".join(filter(None, (flight.type, path_text, flight.sid)))
        draw_text(painter, line_box.adjusted(width + theme.em * 0.7, 1, 0, 1), text, theme.font, palette.muted)
        return line_box.bottom() + theme.em * 0.3

    def _draw_components(self, painter: QPainter, line_box: QRectF, forecast: Forecast) -> float:
        theme, palette, em = self.theme, self.theme.palette, self.theme.em
        start = (
            f"Off-block {format_hhmm(forecast.off_block)}"
            if forecast.aobt
            else f"From {format_hhmm(forecast.off_block)}"
        )
        draw_text(painter, line_box, start, theme.font, palette.text)
        if forecast.is_stopped:
            draw_text(painter, line_box, "Departures stopped", theme.bold_font, palette.text, RIGHT)
            return line_box.bottom()
        interval_text = f" ({format_hhmm(forecast.takeoff_low)}–{format_hhmm(forecast.takeoff_high)})"
        width = draw_text(painter, line_box, interval_text, theme.font, palette.muted, RIGHT)
        takeoff = f"Take-off {format_hhmm(forecast.takeoff)}"
        draw_text(painter, line_box.adjusted(0, 0, -width, 0), takeoff, theme.bold_font, palette.text, RIGHT)
        x, top, total_s = line_box.left(), round(line_box.bottom() + em * 0.3), max(forecast.taxi_out_s, 1.0)
        # An aircraft that was first observed while taxiing has no pushback.
        parts = {index: seconds for index, seconds in enumerate(forecast.parts) if index or seconds}
        captions = {index: f"{_COMPONENT_NAMES[index]} {format_duration(seconds)}" for index, seconds in parts.items()}
        widths = {index: theme.measure_text(caption, theme.small_font) + em for index, caption in captions.items()}
        left, gap = line_box.left(), max(line_box.width() - sum(widths.values()), 0) / (len(parts) - 1)
        for index, seconds in parts.items():
            length = line_box.width() * seconds / total_s
            self._fill_component(painter, QRectF(round(x), top, max(round(length) - 2, 0), round(em * 0.8)), index)
            x += length
            box = QRectF(left, top + em * 1.15, widths[index], theme.line_height)
            self._fill_component(
                painter,
                QRectF(round(left), round(box.center().y() - em * 0.35), round(em * 0.7), round(em * 0.7)),
                index,
            )
            draw_text(painter, box.adjusted(em, 0, 0, 0), captions[index], theme.small_font, palette.text)
            left += widths[index] + gap
        return top + em * 1.15 + theme.line_height

    def _fill_component(self, painter: QPainter, box: QRectF, component_index: int) -> None:
        palette = self.theme.palette
        painter.fillRect(box, get_colour((palette.bar, palette.accent, palette.taxiway, palette.text)[component_index]))
        if _COMPONENT_NAMES[component_index] == "Queue":
            draw_hatching(painter, box, palette.muted)

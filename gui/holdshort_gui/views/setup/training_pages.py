"""The set-up's pages for the training's progress and for its result."""

import time
from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame, QProgressBar, QVBoxLayout, QWidget

from holdshort_gui.presenters.time_format import format_duration
from holdshort_gui.presenters.training_result import ErrorBar
from holdshort_gui.state.setup.flow import SetupFlow, SetupStep
from holdshort_gui.views.form_widgets import create_label, create_vbox_layout
from holdshort_gui.views.painting import Canvas, draw_rounded_rect, draw_text
from holdshort_gui.views.setup.widgets import MessageLabel, draw_step_symbol
from holdshort_gui.views.state_window import create_row_layout
from holdshort_gui.views.text_panels import DetailsList
from holdshort_gui.views.theme import Theme

_EXPECTED_STEP_COUNT = 8
"""The steps of a training that holds days out. The task does not know its count in advance."""


def create_centred_column(page: QFrame, theme: Theme) -> QVBoxLayout:
    column = QWidget()
    column.setFixedWidth(54 * theme.em)
    page.setObjectName("panel")
    page.setLayout(create_row_layout(None, column, None, margin=3 * theme.em))
    return create_vbox_layout(column, spacing=theme.em)


class StepList(Canvas):
    steps: Sequence[str] = ()

    def draw(self, painter: QPainter) -> None:
        theme, em = self.theme, self.theme.em
        row_height = min(2.4 * em, self.height() / max(len(self.steps), 1))
        for number, step in enumerate(self.steps, start=1):
            box = QRectF(2.6 * em, (number - 1) * row_height, self.width() - 2.6 * em, row_height)
            draw_step_symbol(painter, theme, QPointF(em, box.center().y()), number, len(self.steps))
            is_current = number == len(self.steps)
            draw_text(
                painter,
                box,
                step + "…" * is_current,
                theme.font,
                theme.palette.text if is_current else theme.palette.muted,
            )


class TrainingPage(QFrame):
    def __init__(self, theme: Theme, flow: SetupFlow) -> None:
        super().__init__()
        self._flow = flow
        self.progress_bar, self._step_list = QProgressBar(textVisible=False), StepList(theme, "Training steps")
        self._elapsed_label = create_label(style="muted")
        self._timer = QTimer(self, singleShot=True, interval=500)
        self._timer.timeout.connect(self.show_state)
        layout = create_centred_column(self, theme)
        layout.addLayout(
            create_row_layout(create_label("Training on your history", "heading"), None, self._elapsed_label)
        )
        explanation = "A month of a large airport takes a few minutes. The board keeps running, and you can work on it."
        layout.addWidget(create_label(explanation, "muted", wrap=True))
        layout.addWidget(self.progress_bar)
        layout.addWidget(self._step_list, 1)

    def show_state(self) -> None:
        if self._flow.step is not SetupStep.TRAINING:
            return
        steps = self._step_list.steps = self._flow.training_steps
        self.progress_bar.setMaximum(max(_EXPECTED_STEP_COUNT + bool(self._flow.retraining), len(steps) + 1))
        self.progress_bar.setValue(len(steps))
        self._elapsed_label.setText(format_duration(time.monotonic() - self._flow.training_start_time))
        self._step_list.setAccessibleDescription(steps[-1])
        self._step_list.update()
        self._timer.start()


class ErrorChart(Canvas):
    bars: Sequence[ErrorBar] = ()

    def show_bars(self, bars: Sequence[ErrorBar]) -> None:
        self.bars = bars
        self.setFixedHeight(round(2.8 * self.theme.em * len(bars)))
        self.setAccessibleDescription(", ".join(f"{bar.label} {bar.mae_s / 60:.2f} min" for bar in bars))
        self.update()

    def draw(self, painter: QPainter) -> None:
        theme, palette, em = self.theme, self.theme.palette, self.theme.em
        left = max((theme.measure_text(bar.label, theme.bold_font) for bar in self.bars), default=0) + em
        scale = (self.width() - left - 8 * em) / max([1.0, *(bar.mae_s for bar in self.bars)])
        row_height = self.height() / max(len(self.bars), 1)
        for index, bar in enumerate(self.bars):
            row, width = QRectF(0, index * row_height, self.width(), row_height), bar.mae_s * scale
            draw_text(painter, row, bar.label, theme.bold_font if bar.is_new else theme.font, palette.text)
            bar_box = QRectF(left, row.center().y() - 0.75 * em, width, 1.5 * em)
            draw_rounded_rect(painter, bar_box, palette.accent if bar.is_new else palette.bar)
            value_box = row.adjusted(left + width + 0.7 * em, 0, 0, 0)
            font = theme.large_font if bar.is_new else theme.font
            draw_text(painter, value_box, f"{bar.mae_s / 60:.2f} min", font, palette.text)


class ResultPage(QFrame):
    def __init__(self, theme: Theme, flow: SetupFlow) -> None:
        super().__init__()
        self._flow = flow
        self.headline, self._explanation = (
            create_label(style="heading", wrap=True),
            create_label(style="muted", wrap=True),
        )
        self.warning_label, self.chart = MessageLabel(), ErrorChart(theme, "Mean error")
        self.details_list = DetailsList(theme, "The pack")
        layout = create_centred_column(self, theme)
        for widget in (self.headline, self._explanation, self.warning_label, self.chart, self.details_list):
            layout.addWidget(widget)
        layout.addStretch()
        layout.setAlignment(Qt.AlignmentFlag.AlignTop)

    def show_state(self) -> None:
        flow, report = self._flow, self._flow.training_report
        self.headline.setText(report.headline)
        self._explanation.setText(report.explanation)
        self.warning_label.show_text(report.warning)
        self.chart.show_bars(report.bars)
        next_step = (
            "Switching keeps the board as it is. File, Restore the previous pack switches back."
            if flow.retraining
            else "Go live, then drop today's flight list on the board."
        )
        self.details_list.show_details([*report.details, ("File", str(flow.model_path)), ("Next", next_step)])

"""The window of the guided set-up and of retraining."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from holdshort_gui.presenters.table_preview import format_reader_message
from holdshort_gui.state.setup.flow import SetupFlow, SetupStep
from holdshort_gui.views.file_selection import show_file_dialog
from holdshort_gui.views.form_widgets import create_label, create_vbox_layout, set_style
from holdshort_gui.views.setup.layout_page import LayoutPage
from holdshort_gui.views.setup.table_preview import TablePreviewPanel
from holdshort_gui.views.setup.training_pages import ResultPage, TrainingPage, create_centred_column
from holdshort_gui.views.setup.widgets import DropZone, MessageLabel, StepIndicator, create_page_header
from holdshort_gui.views.state_window import StateWindow, create_focusable_button, create_row_layout
from holdshort_gui.views.theme import Theme

_STEP_LABELS = {
    SetupStep.LAYOUT: "Layout",
    SetupStep.HISTORY: "History",
    SetupStep.TRAINING: "Training",
    SetupStep.RESULT: "Result",
}
_HISTORY_HINT = (
    "Workbooks or CSV files, as your systems export them. A departure needs its off-block and take-off times.\n"
    "Stands, runways, types, arrivals and METARs all help. Two weeks or more is best."
)
_UNAVAILABLE_PARAGRAPHS = (
    ("This copy opens packs and airport files, and edits airports. It can't import layouts or train.", "muted"),
    ("Ask whoever installed Holdshort for the holdshort-training bundle. It uses the same board and settings.", ""),
    ('With pip, install "holdshort[gui,fit]". docs/installing.md explains both.', ""),
)


class HistoryPage(QWidget):
    def __init__(self, theme: Theme, flow: SetupFlow, on_browse: Callable[[], None]) -> None:
        super().__init__()
        heading, explanation, title = (
            (
                f"Train {flow.retraining.airport_name} again",
                "Training uses the movements and weather that this tower has recorded, and compares the new pack "
                "with the current one on the latest days. Nothing changes until you switch.",
                "To add other days, drop their files here",
            )
            if flow.retraining
            else (
                "Past movements and weather",
                "Choose what each column holds; the choices are remembered. "
                "With no history, Holdshort starts from physics and learns as flights depart.",
                "Drop past movements and weather here",
            )
        )
        self.panel = TablePreviewPanel(theme, flow.tables, DropZone(theme, title, _HISTORY_HINT, on_browse), on_browse)
        layout = create_vbox_layout(self, spacing=theme.em * 2 // 3)
        layout.addLayout(create_page_header(heading, explanation))
        layout.addWidget(self.panel, 1)

    def show_state(self) -> None:
        self.panel.show_state()


class SetupWindow(StateWindow[SetupFlow]):
    def __init__(self, parent: QWidget, theme: Theme, flow: SetupFlow) -> None:
        super().__init__(parent, flow, "Train again" if flow.retraining else "Set up an airport")
        browse = partial(show_file_dialog, self, "Add files", self.add_files)
        self.layout_page, self.history_page = LayoutPage(theme, flow, browse), HistoryPage(theme, flow, browse)
        self.training_page, self.result_page = TrainingPage(theme, flow), ResultPage(theme, flow)
        self._pages: tuple[LayoutPage | HistoryPage | TrainingPage | ResultPage, ...] = (
            self.layout_page, self.history_page, self.training_page, self.result_page
        )  # fmt: skip
        self._stack, self.error_label = QStackedWidget(), MessageLabel()
        for page in (*self._pages, _create_unavailable_page(theme)):
            self._stack.addWidget(page)
        self._step_indicator = StepIndicator(theme, [_STEP_LABELS[step] for step in flow.steps])
        self._close_button = create_focusable_button("Close", self.close)
        self._back_button = create_focusable_button("Back", flow.go_back)
        self._forward_button = create_focusable_button("", flow.go_forward, "primary")
        self._forward_button.setMinimumWidth(9 * theme.em)
        layout = create_vbox_layout(self, margin=theme.em, spacing=theme.em * 2 // 3)
        layout.addWidget(self._step_indicator)
        layout.addWidget(self._stack, 1)
        layout.addWidget(self.error_label)
        layout.addLayout(create_row_layout(self._close_button, None, self._back_button, self._forward_button))
        self.add_shortcut("Ctrl+O", browse)
        self.add_shortcut("Ctrl+Return", self._forward_button.animateClick)
        self.setAcceptDrops(True)
        self.show_state()

    def add_files(self, paths: list[Path]) -> None:
        self.state.add_files(paths)

    def show_state(self) -> None:
        flow, is_available = self.state, self.state.is_training_available
        if (page_index := flow.step if is_available else len(self._pages)) != self._stack.currentIndex():
            self._stack.setCurrentIndex(page_index)
            # Otherwise the focus would pass to Close, where a stray Space would end the training.
            self._pages[flow.step].setFocus()
        self._pages[flow.step].show_state()
        self._step_indicator.show_step(flow.steps.index(flow.step))
        self.error_label.show_text(format_reader_message(flow.error_message, flow.tables.files))
        is_comparing = flow.retraining is not None and flow.step is SetupStep.RESULT
        self._close_button.setText("Keep the current pack" if is_comparing else "Close")
        self._back_button.setText("Cancel" if flow.step is SetupStep.TRAINING else "Back")
        self._back_button.setVisible(flow.step is not flow.steps[0])
        self._forward_button.setText(self._get_forward_label())
        is_recommended = {
            SetupStep.LAYOUT: bool(flow.layout_import.paths),
            SetupStep.HISTORY: flow.has_history,
            SetupStep.RESULT: flow.training_report.is_recommended,
        }.get(flow.step, True)
        set_style(self._forward_button, "primary" if is_recommended else "")
        set_style(self._close_button, "primary" if is_comparing and not is_recommended else "")
        self._forward_button.setEnabled(flow.can_continue)
        self._forward_button.setVisible(is_available)
        self._step_indicator.setVisible(is_available)

    def _get_forward_label(self) -> str:
        flow = self.state
        match flow.step:
            case SetupStep.LAYOUT:
                return "Next" if flow.layout_import.paths else "Continue with no layout"
            case SetupStep.HISTORY:
                return "Train" if flow.has_history else "Skip the history"
            case _:
                return "Switch to the new pack" if flow.retraining else "Go live"


def _create_unavailable_page(theme: Theme) -> QFrame:
    page = QFrame()
    layout = create_centred_column(page, theme)
    layout.addWidget(create_label("Set-up and training are in the larger bundle", "heading"))
    for text, style in _UNAVAILABLE_PARAGRAPHS:
        layout.addWidget(create_label(text, style, wrap=True))
    layout.addStretch()
    return page

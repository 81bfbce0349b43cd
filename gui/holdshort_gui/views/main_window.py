"""Main window: lays out the views and implements `MainView`."""

import gc
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QHBoxLayout, QMainWindow, QSplitter, QWidget

from holdshort import AircraftPosition
from holdshort.tables import TableMapping
from holdshort_gui.commands import data as data_commands
from holdshort_gui.presenters.palettes import PALETTES
from holdshort_gui.state.controller import AppController
from holdshort_gui.state.forms import FormSpec, FormValues
from holdshort_gui.state.replay_session import ReplaySession
from holdshort_gui.state.settings import TEXT_SIZES_PX, AppDirectories, AppSettings
from holdshort_gui.state.window_state import WindowState
from holdshort_gui.views.action_widgets import ActionWidgets
from holdshort_gui.views.board import BoardView
from holdshort_gui.views.file_selection import accept_file_drag, accept_file_drop, show_file_dialog
from holdshort_gui.views.form_widgets import FormPanel, create_vbox_layout
from holdshort_gui.views.header import ClockWidget, HeaderBar
from holdshort_gui.views.map.map_view import MapView
from holdshort_gui.views.painting import format_plain_tooltip
from holdshort_gui.views.panels.tabs import PanelTabs
from holdshort_gui.views.secondary_windows import close_secondary_windows, open_secondary_window
from holdshort_gui.views.setup.offer import SetupOffer
from holdshort_gui.views.status_bar import StatusBar
from holdshort_gui.views.strips import AlertStrip, ConditionsStrip
from holdshort_gui.views.table import set_descendant_themes
from holdshort_gui.views.theme import Theme
from holdshort_gui.views.timeline import TimelineView
from holdshort_gui.views.update_queue import UpdateQueue

_TOOLBAR_ACTIONS = (
    "Add flight",
    "Edit flight",
    "Import flights",
    "Runway change",
    "Stop departures",
    "METAR or message",
)
_FAST_TICK_MS = 250
_SAVE_DELAY_MS = 1500
_STEP_INTERVAL_MS = 25
_GC_INTERVAL_MS = 30_000
_WINDOW_WIDTH_PER_TEXT_PX = 130


class MainWindow(QMainWindow):
    _callback_posted = Signal(object)

    def __init__(
        self,
        directories: AppDirectories,
        settings: AppSettings,
        default_mapping: TableMapping,
        get_current_time: Callable[[], datetime],
    ) -> None:
        super().__init__()
        self._callback_posted.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)
        self.controller = controller = AppController(
            self, self._callback_posted.emit, directories, settings, default_mapping, get_current_time
        )
        self._tick_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._tick_timer.timeout.connect(self.handle_tick)
        self._save_timer = QTimer(self, singleShot=True, interval=_SAVE_DELAY_MS)
        self._save_timer.timeout.connect(self._save_layout)
        self.gc_timer = QTimer(self, interval=_GC_INTERVAL_MS)
        self.gc_timer.timeout.connect(lambda: gc.collect())
        self.gc_timer.start()
        self.update_queue = UpdateQueue(self)
        self._are_panels_stale = False
        self._has_custom_split = "board" in settings.layout
        if not self.restoreGeometry(_decode_state(settings.layout.get("window", ""))):
            self.resize(self.screen().availableSize())
        self.theme = theme = self._build_theme()
        self._apply_style_sheet()
        self.action_widgets = ActionWidgets(self, controller)
        self.header_bar, self.clock = HeaderBar(theme, controller), ClockWidget(theme, controller)
        self.board, self.tabs = BoardView(theme, controller), PanelTabs(theme, controller)
        self.timeline, self.status_bar = TimelineView(theme, controller), StatusBar(theme)
        self.form_panel, self.setup_offer = FormPanel(), SetupOffer(controller)
        self.conditions_strip, self.alert_strip = ConditionsStrip(theme, controller), AlertStrip(theme, controller)
        self.board.add_column_menu(self.action_widgets.menus["&View"])
        self.form_panel.closed.connect(self.board.setFocus)
        self.tabs.map_panel.fill_changed.connect(self._show_map_fill)
        self.tabs.currentChanged.connect(lambda: self.tabs.map_panel.set_filling(False))
        self._build_layout()
        self._restore_layout(settings.layout)
        self.setAcceptDrops(True)
        self.show_session()
        self.board.setFocus()

    def _build_layout(self) -> None:
        action_widgets = self.action_widgets
        self.pause_button, self.undo_button = (
            action_widgets.create_button("Pause or play", "Pause"),
            action_widgets.create_button("Undo"),
        )
        self._playback_buttons = [
            action_widgets.create_button("Slower"),
            self.pause_button,
            action_widgets.create_button("Faster"),
        ]
        header, toolbar = QHBoxLayout(), QHBoxLayout()
        header.setSpacing(4)
        for widget in (self.header_bar, *self._playback_buttons, self.clock):
            header.addWidget(widget)
        toolbar.setContentsMargins(8, 2, 4, 2)
        toolbar.setSpacing(4)
        for widget in action_widgets.create_buttons(_TOOLBAR_ACTIONS):
            toolbar.addWidget(widget)
        toolbar.addStretch()
        toolbar.addWidget(self.undo_button)
        left_pane, central_widget, self._attention_pane = QWidget(), QWidget(), QWidget()
        layout = create_vbox_layout(self._attention_pane)
        layout.addWidget(self.alert_strip)
        layout.addWidget(self.form_panel)
        layout = self._board_layout = create_vbox_layout(left_pane)
        layout.addLayout(toolbar)
        layout.addWidget(self.board, 1)
        layout.addWidget(self._attention_pane)
        self._left_pane = left_pane
        self.splitter = QSplitter(childrenCollapsible=False)
        self.splitter.addWidget(left_pane)
        self.splitter.addWidget(self.tabs)
        layout = self._central_layout = create_vbox_layout(central_widget)
        layout.addLayout(header)
        layout.addWidget(self.conditions_strip)
        layout.addWidget(self.setup_offer)
        layout.addWidget(self.splitter, 1)
        layout.addSpacing(4)
        layout.addWidget(self.timeline)
        layout.addWidget(self.status_bar)
        self.setCentralWidget(central_widget)

    def show_session(self) -> None:
        session = self.controller.session
        self.setWindowTitle(f"{session.name}, {session.mode} – Holdshort" if session else "Holdshort")
        for widget in self._playback_buttons:
            widget.setVisible(isinstance(session, ReplaySession))
        self.form_panel.close_form()
        self.setup_offer.show_session()
        self.board.verticalScrollBar().setValue(0)
        self.show_access()
        self.show_clock()

    def show_snapshot(self) -> None:
        for view in (self.board, self.conditions_strip, self.alert_strip):
            view.show_snapshot()
        self._are_panels_stale = True
        self.update_queue.schedule_updates(self._update_panels, self.timeline.show_snapshot)
        self.header_bar.update()
        undo_description = self.controller.snapshot.status.undo if self.controller.snapshot else None
        self.undo_button.setToolTip(
            format_plain_tooltip(
                f"Undo {undo_description} (Ctrl+Z)" if undo_description else "There is nothing to undo"
            )
        )

    def show_access(self) -> None:
        """Update after the connection state or the working position has changed."""
        self.action_widgets.update_enabled_state()
        self.header_bar.update()
        self.board.viewport().update()
        self.update_queue.schedule_updates(self._update_panels)

    def show_selection(self, *, scroll_into_view: bool = False) -> None:
        self.board.select_row(self.controller.selected_key, scroll_into_view=scroll_into_view)
        self.update_queue.schedule_updates(self._update_panels, self.timeline.show_snapshot)
        self.action_widgets.update_enabled_state()

    def show_aircraft(self, aircraft: tuple[AircraftPosition, ...]) -> None:
        for panel in self.tabs.live_panels:
            panel.show_aircraft(aircraft)

    def show_view(self, name: str) -> None:
        self.tabs.show_view(name)
        self.board.setFocus()

    def show_clock(self) -> None:
        """Repaint the clock and schedule the next tick just after the next second boundary."""
        session, wait_ms = self.controller.session, 1005 - self.controller.get_time().microsecond // 1000
        if isinstance(session, ReplaySession):
            self.pause_button.setText("Play" if session.clock.paused else "Pause")
            if session.clock.paused or session.clock.speed != 1:
                wait_ms = _FAST_TICK_MS if session.clock.speed > 1 and not session.clock.paused else 1000
        self.clock.update()
        self._tick_timer.start(wait_ms)

    def handle_tick(self) -> None:
        self.show_clock()
        self.controller.handle_tick()

    def show_message(self, text: str, *, is_error: bool = False) -> None:
        self.status_bar.show_message(text, is_error)

    def show_window(self, state: WindowState) -> None:
        open_secondary_window(self, self.theme, state)

    def show_form(self, form: FormSpec, on_submit: Callable[[FormValues], None]) -> None:
        self.form_panel.show_form(form, on_submit)

    def complete_form(self, form: FormSpec, error_message: str | None) -> None:
        if form is not self.form_panel.form:
            if error_message is not None:
                self.show_message(error_message, is_error=True)
        elif error_message is None:
            self.form_panel.close_form()
        else:
            self.form_panel.show_error(error_message)

    def choose_files(
        self, title: str, name_filter: str, on_selected: Callable[[list[Path]], None], default_file_name: str = ""
    ) -> None:
        show_file_dialog(self, title, on_selected, name_filter=name_filter, save_name=default_file_name)

    def apply_theme(self, text_step_px: int = 0) -> None:
        if text_step_px:
            size_px = self.theme.em + text_step_px
            self.controller.settings.text_px = min(max(size_px, TEXT_SIZES_PX[0]), TEXT_SIZES_PX[-1])
        widgets = [self, self.board, self.tabs]
        for widget in reversed(widgets):
            widget.setUpdatesEnabled(False)
        self._change_theme()
        self._schedule_steps(
            [self._apply_style_sheet, *(partial(widget.setUpdatesEnabled, True) for widget in widgets)]
        )
        self._save_timer.start()

    def copy_text(self, text: str) -> None:
        QApplication.clipboard().setText(text)

    def fit_map(self) -> None:
        for widget in self.findChildren(MapView):
            widget.fit_to_view()

    def toggle_map_fill(self) -> None:
        self.tabs.show_view("Map")
        self.tabs.map_panel.set_filling(not self.tabs.map_panel.is_filling)

    def toggle_map_window(self) -> None:
        self.tabs.map_panel.toggle_window()

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.form_panel.close_form() if event.key() == Qt.Key.Key_Escape else self.board.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_file_drag(event)

    def dropEvent(self, event: QDropEvent) -> None:
        accept_file_drop(event, partial(data_commands.open_dropped_files, self.controller))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._build_theme().em != self.theme.em:
            self._change_theme()
            self._apply_style_sheet()
        for view in (self.timeline, self.status_bar):
            view.updateGeometry()
        self._resize_splitters()
        self._save_timer.start()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not close_secondary_windows(self):
            event.ignore()
            return
        self.tabs.map_panel.close_window()
        for timer in (self._tick_timer, self._save_timer, self.gc_timer):
            timer.stop()
        self._save_layout()
        self.controller.close()

    def _update_panels(self) -> None:
        for panel in self.tabs.live_panels:
            if self._are_panels_stale:
                panel.show_snapshot()
            panel.show_selection()
        self._are_panels_stale = False

    def _show_map_fill(self, is_filling: bool) -> None:
        """Hide or restore the board and the timeline. The alerts and the form stay visible."""
        if is_filling:
            self._central_layout.insertWidget(self._central_layout.indexOf(self.splitter) + 1, self._attention_pane)
            self.show_message("Ctrl+M shows the board again")
        else:
            self._board_layout.addWidget(self._attention_pane)
            self.show_message("")
        for widget in (self._left_pane, self.timeline):
            widget.setVisible(not is_filling)
        self.setFocus() if is_filling else self.board.setFocus()

    def _invoke_callback(self, function: Callable[[], None]) -> None:
        function()

    def _build_theme(self) -> Theme:
        settings = self.controller.settings
        default_text_px = min(max(self.width() // _WINDOW_WIDTH_PER_TEXT_PX, 12), 18)
        return Theme(PALETTES[settings.palette], settings.text_px or default_text_px)

    def _schedule_steps(self, steps: list[Callable[[], None]]) -> None:
        """Run `steps` on a timer, so that input events are processed between them."""

        def run_next_step() -> None:
            steps[0]()
            self._schedule_steps(steps[1:])

        if steps:
            QTimer.singleShot(_STEP_INTERVAL_MS, self, run_next_step)

    def _change_theme(self) -> None:
        self.theme = self.tabs.theme = self._build_theme()
        self.tabs.detach_hidden_panels()
        set_descendant_themes(self, self.theme)
        self._resize_splitters()

    def _apply_style_sheet(self) -> None:
        QApplication.setPalette(self.theme.build_qt_palette())
        self.setFont(self.theme.font)
        self.setStyleSheet(self.theme.build_style_sheet())

    def _resize_splitters(self) -> None:
        """Give the board the width its columns require, unless the user has moved a splitter."""
        if not self._has_custom_split:
            board_px = min(self.board.get_required_width(), self.width() * 2 // 3)
            board_px = max(board_px, self.board.get_required_width(with_optional_columns=False))
            self.splitter.setSizes([board_px, self.width() - board_px - self.splitter.handleWidth()])
            breakdown_px = min(round(18.5 * self.theme.em), self.height() // 4)
            self.tabs.map_panel.splitter.setSizes([1, breakdown_px])

    def _get_splitters(self) -> dict[str, QSplitter]:
        return {"board": self.splitter, "map": self.tabs.map_panel.splitter}

    def _restore_layout(self, layout: dict[str, str]) -> None:
        for name, splitter in self._get_splitters().items():
            splitter.restoreState(_decode_state(layout.get(name, "")))
            splitter.splitterMoved.connect(self._handle_splitter_move)
        self.tabs.show_view(layout.get("view", ""))
        self.tabs.currentChanged.connect(lambda: self._save_timer.start())

    def _handle_splitter_move(self) -> None:
        self._has_custom_split = True
        self._save_timer.start()

    def _save_layout(self) -> None:
        layout = {"window": _encode_state(self.saveGeometry()), "view": self.tabs.current_tab_name}
        if self._has_custom_split:
            layout |= {name: _encode_state(splitter.saveState()) for name, splitter in self._get_splitters().items()}
        self.controller.settings.layout = layout
        self.controller.save_settings()


def _encode_state(state: QByteArray) -> str:
    return bytes(state.toHex().data()).decode()


def _decode_state(text: str) -> QByteArray:
    return QByteArray.fromHex(text.encode(errors="replace"))

"""The airport editor's window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSplitter, QWidget

from holdshort_gui.presenters.summaries import build_route_details
from holdshort_gui.state.editor.editor import AirportEditor, RoutePreviewQuery
from holdshort_gui.state.editor.tools import EditorTool, ToolController
from holdshort_gui.state.forms import FormField
from holdshort_gui.views.editor.editor_map import EditorMap
from holdshort_gui.views.editor.sidebar import FeatureTabs, PropertyInspector
from holdshort_gui.views.file_selection import show_file_dialog
from holdshort_gui.views.form_widgets import create_label, create_vbox_layout
from holdshort_gui.views.painting import format_plain_tooltip
from holdshort_gui.views.state_window import (
    BoundFieldGroup,
    StateWindow,
    create_focusable_button,
    create_frame,
    create_row_layout,
)
from holdshort_gui.views.status_bar import StatusBar
from holdshort_gui.views.text_panels import DetailsList, create_scroll_area
from holdshort_gui.views.theme import Theme

_SIDEBAR_WIDTH_EM = 34


class EditorWindow(StateWindow[AirportEditor]):
    def __init__(self, parent: QWidget, theme: Theme, editor: AirportEditor) -> None:
        super().__init__(parent, editor, f"Edit {editor.airport.name or editor.airport.icao or 'the airport'}[*]")
        self.tools = ToolController(editor)
        self.map = EditorMap(theme, editor, self.tools)
        self.inspector, self.tabs = PropertyInspector(theme, editor), FeatureTabs(theme, editor, self.map)
        self.route_fields, self.route_details = BoundFieldGroup(), DetailsList(theme, "Route")
        self.route_fields.committed.connect(
            lambda: editor.set_route_query(RoutePreviewQuery(**self.route_fields.get_values()))
        )
        self.status_bar = StatusBar(theme)
        self._latest_feature_id = max(editor.document.features)
        self._tool_buttons = {
            tool: self._create_action(tool.label, tool.shortcut, partial(self._select_tool, tool))
            for tool in EditorTool
        }
        for button in self._tool_buttons.values():
            button.setCheckable(True)
        self._undo_button = self._create_action("Undo", "Ctrl+Z", self.tools.undo_step)
        self._redo_button = self._create_action("Redo", "Ctrl+Y", editor.redo_edit)
        self._close_prompt = self._create_close_prompt()
        self._build_layout(theme)
        self.map.setFocus()
        self.show_state()

    def _build_layout(self, theme: Theme) -> None:
        toolbar = create_row_layout(
            *self._tool_buttons.values(),
            None,
            self._create_action("Whole airport", "F", self.map.fit_to_view),
            self._undo_button,
            self._redo_button,
            self._create_action("Save", "Ctrl+S", lambda: self._commit_and_run(self.state.save_document)),
            self._create_action("Save as…", "Ctrl+Shift+S", self._choose_output_file),
            create_focusable_button(self.state.apply_label, self.state.save_and_apply, "primary"),
            margin=8,
            spacing=4,
        )
        route_panel, map_pane, sidebar = create_frame("panel"), QWidget(), QWidget()
        self.route_fields.setFixedWidth(24 * theme.em)
        route_layout = create_row_layout(self.route_fields, create_scroll_area(self.route_details), margin=8)
        route_layout.setAlignment(self.route_fields, Qt.AlignmentFlag.AlignTop)
        route_panel.setLayout(route_layout)
        route_panel.setFixedHeight(round(8.6 * theme.em))
        for pane, widgets in ((map_pane, (self.map, route_panel)), (sidebar, (self.inspector, self.tabs))):
            layout = create_vbox_layout(pane, spacing=4)
            for widget in widgets:
                layout.addWidget(widget, widget in (self.map, self.tabs))
        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(map_pane)
        splitter.addWidget(sidebar)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([self.width() - _SIDEBAR_WIDTH_EM * theme.em, _SIDEBAR_WIDTH_EM * theme.em])
        layout = create_vbox_layout(self)
        layout.addLayout(toolbar)
        layout.addWidget(self._close_prompt)
        layout.addWidget(splitter, 1)
        layout.addWidget(self.status_bar)

    def show_state(self) -> None:
        editor, query = self.state, self.state.route_query
        self.setWindowModified(editor.is_modified)
        for tool, button in self._tool_buttons.items():
            button.setChecked(tool is self.tools.tool)
        self._undo_button.setEnabled(editor.can_undo or bool(self.tools.draft))
        self._redo_button.setEnabled(editor.can_redo)
        for view in (self.map, self.inspector, self.tabs):
            view.show_state()
        previous_id, self._latest_feature_id = self._latest_feature_id, max(editor.document.features)
        if any(feature.id > previous_id for feature in editor.selection):
            self.inspector.focus_first_field()
        self.route_fields.bind_fields(
            (
                FormField("stand", "Route from stand", query.stand, 13),
                FormField("runway", "To runway", query.runway, 4, tuple(editor.airport.runways)),
                FormField("type", "Type", query.type, 4, placeholder="any"),
            )
        )
        details = build_route_details(editor.route) if editor.route else [("Route", editor.route_error)]
        self.route_details.show_details(details)
        self.status_bar.show_message(editor.message, editor.is_error)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_in_field = any(fields.isAncestorOf(self.focusWidget()) for fields in (self.inspector, self.route_fields))
        match event.key():
            case Qt.Key.Key_Return | Qt.Key.Key_Enter | Qt.Key.Key_Escape if is_in_field:
                self.map.setFocus()
            case Qt.Key.Key_Return | Qt.Key.Key_Enter:
                self.tools.finish_draft() if self.tools.draft else self.inspector.focus_first_field()
            case Qt.Key.Key_Escape:
                self.tools.cancel_step()
            case Qt.Key.Key_Delete | Qt.Key.Key_Backspace if not is_in_field:
                self.tools.undo_step() if self.tools.draft else self.state.delete_selection()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.inspector.commit_values()
        if self.state.is_modified and not self.state.is_finished:
            self._close_prompt.show()
            self.raise_()
            event.ignore()
        else:
            super().closeEvent(event)

    def _create_action(self, label: str, shortcut: str, handler: Callable[[], object]) -> QPushButton:
        button = create_focusable_button(label, handler)
        button.setToolTip(format_plain_tooltip(f"{label.rstrip('…')} ({shortcut})"))
        self.add_shortcut(shortcut, handler)
        return button

    def _create_close_prompt(self) -> QFrame:
        prompt = create_frame("form")
        prompt.setLayout(
            create_row_layout(
                create_label("The airport has changes that are not saved.", "title"),
                None,
                create_focusable_button(
                    "Save and close", lambda: self.state.save_document(on_saved=self.state.request_close), "primary"
                ),
                create_focusable_button("Discard the changes", self.state.request_close),
                create_focusable_button("Keep editing", prompt.hide),
                margin=8,
            )
        )
        prompt.hide()
        return prompt

    def _select_tool(self, tool: EditorTool) -> None:
        self.map.setFocus()
        self.tools.select_tool(tool)

    def _commit_and_run(self, action: Callable[[], None]) -> None:
        self.inspector.commit_values()
        action()

    def _choose_output_file(self) -> None:
        show_file_dialog(
            self,
            "Save the airport file",
            lambda paths: self.state.save_document(paths[0]),
            save_name=self.state.path.name,
        )

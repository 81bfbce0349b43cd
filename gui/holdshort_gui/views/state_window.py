"""Base class and shared widgets of the secondary windows. None is modal, so the live board stays usable."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLineEdit, QPushButton, QWidget

from holdshort_gui.presenters.table_model import DisplayColumn
from holdshort_gui.state.forms import FormField
from holdshort_gui.state.window_state import WindowState
from holdshort_gui.views.file_selection import accept_file_drag, accept_file_drop
from holdshort_gui.views.form_widgets import FieldGroup, create_button
from holdshort_gui.views.table import TableView
from holdshort_gui.views.theme import Theme


class StateWindow[StateT: WindowState](QWidget):
    """A top-level child of the main window, from which it inherits the theme."""

    def __init__(self, parent: QWidget, state: StateT, title: str) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.state = state
        self.setObjectName("window")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(f"{title} – Holdshort")
        self.setFont(parent.font())
        self.resize(parent.size() * 0.94)
        state.on_change = self._handle_change

    def _handle_change(self) -> None:
        if self.state.is_finished:
            self.close()
        else:
            self.show_state()

    def show_state(self) -> None:
        raise NotImplementedError

    def add_shortcut(self, keys: str, handler: Callable[[], object]) -> None:
        QShortcut(QKeySequence(keys), self, handler)

    def add_files(self, paths: list[Path]) -> None:
        """Handle dropped or chosen files."""

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_file_drag(event)

    def dropEvent(self, event: QDropEvent) -> None:
        accept_file_drop(event, self.add_files)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.state.close()


class BoundFieldGroup(FieldGroup):
    """Fields that mirror state. `committed` is emitted on a choice, on Enter and on loss of focus."""

    committed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._fields: Sequence[FormField] = ()
        self._context: object = None

    def bind_fields(self, fields: Sequence[FormField], context: object = None) -> None:
        """Show `fields`. In the same `context`, text being typed is kept unless the state's value changed."""
        previous_fields, self._fields = self._fields, fields
        layouts = [
            [(item.name, item.choices, item.placeholder) for item in group] for group in (previous_fields, fields)
        ]
        if context == self._context and layouts[0] == layouts[1]:
            for previous_field, field in zip(previous_fields, fields, strict=True):
                if field.value != previous_field.value:
                    editor = self.editors[field.name]
                    editor.setText(field.value) if isinstance(editor, QLineEdit) else editor.setCurrentText(field.value)
            return
        self._context = context
        for editor in self.editors.values():
            editor.blockSignals(True)
        self.show_fields(fields)
        for editor in self.editors.values():
            (editor.editingFinished if isinstance(editor, QLineEdit) else editor.activated).connect(self.committed)


def create_focusable_button(text: str, on_click: Callable[[], object], style: str = "") -> QPushButton:
    """Create a button that the keyboard can reach. Taking the focus also commits a field being edited."""
    button = create_button(text, on_click, style)
    button.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    return button


def create_frame(style: str) -> QFrame:
    frame = QFrame()
    frame.setObjectName(style)
    return frame


def create_list(theme: Theme, name: str, columns: Sequence[DisplayColumn], empty_text: str = "") -> TableView:
    table = TableView(theme, name, columns)
    table.empty_text = empty_text
    table.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    return table


def create_row_layout(*widgets: QWidget | None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    """Return a horizontal layout of `widgets`, in which None is a stretch."""
    layout = QHBoxLayout()
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for widget in widgets:
        layout.addStretch(1) if widget is None else layout.addWidget(widget)
    return layout

"""The table preview and mapping screen, for a history and for the daily flight list."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from zoneinfo import available_timezones

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QCompleter, QLineEdit, QStackedWidget, QTableWidget, QTableWidgetItem, QWidget

from holdshort.tables import TablePreview
from holdshort_gui.presenters import table_preview
from holdshort_gui.presenters.table_model import DisplayCell, DisplayColumn, DisplayRow, Severity, TextStyle
from holdshort_gui.state.forms import FormField
from holdshort_gui.state.setup.table_files import FlightListReview, TableFile, TableFileList, TableKind
from holdshort_gui.views.file_selection import show_file_dialog
from holdshort_gui.views.form_widgets import ComboBox, create_label, create_vbox_layout, set_style
from holdshort_gui.views.setup.widgets import DropZone, MessageLabel, create_page_header
from holdshort_gui.views.state_window import (
    BoundFieldGroup,
    StateWindow,
    create_focusable_button,
    create_frame,
    create_list,
    create_row_layout,
)
from holdshort_gui.views.theme import Theme

_FILE_COLUMNS = (DisplayColumn("File", "tower_log_00000000.xlsx"), DisplayColumn("Reads as", "! Needs attention"))
_DAY_FIRST_BY_LABEL = {"As the file shows": None, "1 February": True, "2 January": False}
_KINDS_BY_LABEL: dict[str, TableKind] = {"Movements": "movements", "Weather": "weather"}
_NAVIGATION_KEYS = (
    Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Left, Qt.Key.Key_Right,
    Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, Qt.Key.Key_Home, Qt.Key.Key_End,
)  # fmt: skip
_UNUSED_LABEL = "Not used"


@cache
def _list_timezones() -> list[str]:
    return sorted(available_timezones())


class ColumnSelector(ComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scroll the table instead, so that scrolling never changes the mapping."""
        event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Open the list first. In a closed one, each item passed would take its column from another heading."""
        if event.key() in _NAVIGATION_KEYS or event.text().isalnum():
            self.showPopup()
            self.view().keyboardSearch(event.text())
        else:
            super().keyPressEvent(event)


class PreviewGrid(QTableWidget):
    """The first rows of a table, under a drop-down for each column."""

    def __init__(self, on_mapped: Callable[[str, str], None]) -> None:
        super().__init__()
        self._on_mapped, self._content_key = on_mapped, object()
        self.selectors: list[ColumnSelector] = []
        self.setAccessibleName("First rows")
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)

    def show_preview(self, preview: TablePreview | None) -> None:
        if (content_key := preview and (preview.headings, preview.rows, preview.columns)) != self._content_key:
            self._content_key = content_key
            self._build_grid(preview)
        if preview is None:
            return
        columns_by_heading = {heading: column for column, heading in preview.mapping.items()}
        metrics = self.fontMetrics()
        for index, (heading, selector) in enumerate(zip(preview.headings, self.selectors, strict=True)):
            selector.setCurrentIndex(max(selector.findData(columns_by_heading.get(heading, "")), 0))
            set_style(selector, "mapped" if selector.currentIndex() else "muted")
            texts = [selector.currentText(), heading, *(row[index] for row in preview.rows if index < len(row))]
            width_px = max(map(metrics.horizontalAdvance, texts)) + 2 * metrics.height()
            self.setColumnWidth(index, min(width_px, 30 * metrics.height()))

    def _build_grid(self, preview: TablePreview | None) -> None:
        self.setRowCount(0)
        self.selectors = []
        self.setColumnCount(len(preview.headings) if preview else 0)
        if preview is None:
            return
        self.setRowCount(len(preview.rows) + 1)
        self.setHorizontalHeaderLabels([" ".join(heading.split()) for heading in preview.headings])
        self.setVerticalHeaderLabels(["Row", *map(str, preview.row_numbers)])
        line_height, labels = self.fontMetrics().height(), table_preview.build_column_labels(preview.columns)
        self.verticalHeader().setDefaultSectionSize(round(1.6 * line_height))
        self.setRowHeight(0, round(2.1 * line_height))
        for column_index, heading in enumerate(preview.headings):
            selector = ColumnSelector()
            selector.setAccessibleName(f"Column {heading}")
            for column, label in {"": _UNUSED_LABEL, **labels}.items():
                selector.addItem(label, column)
            selector.view().setMinimumWidth(14 * line_height)
            selector.activated.connect(partial(self._handle_choice, heading, selector))
            self.setCellWidget(0, column_index, selector)
            self.selectors.append(selector)
        for row_index, row in enumerate(preview.rows, start=1):
            for column_index, text in enumerate(row):
                self.setItem(row_index, column_index, QTableWidgetItem(text))

    def _handle_choice(self, heading: str, selector: ColumnSelector, index: int) -> None:
        self._on_mapped(heading, selector.itemData(index))


class TablePreviewPanel(QStackedWidget):
    def __init__(self, theme: Theme, tables: TableFileList, drop_zone: DropZone, on_browse: Callable[[], None]) -> None:
        super().__init__()
        self._tables = tables
        self._displayed_file: TableFile | None = None
        self.file_list = create_list(theme, "Files", _FILE_COLUMNS)
        self.file_list.row_selected.connect(lambda key: tables.select_file(Path(key)))
        self.fields, self.grid = BoundFieldGroup(), PreviewGrid(tables.map_column)
        self.fields.committed.connect(self._commit_fields)
        self.error_label, self.summary_label = MessageLabel(), create_label(style="muted", wrap=True)
        self.diagnostic_list = create_list(theme, "Skipped rows", table_preview.DIAGNOSTIC_COLUMNS)
        file_panel, option_panel, page = create_frame("panel"), create_frame("panel"), QWidget()
        layout = create_vbox_layout(file_panel)
        layout.addWidget(self.file_list)
        remove_button = create_focusable_button("Remove", tables.remove_selected_file)
        layout.addLayout(
            create_row_layout(create_focusable_button("Add files…", on_browse), remove_button, None, margin=8)
        )
        layout = create_vbox_layout(option_panel, margin=10, spacing=8)
        layout.addWidget(self.fields)
        layout.addWidget(self.summary_label)
        layout.addStretch()
        file_panel.setFixedSize(36 * theme.em, 4 * theme.row_height + 4 * theme.em)
        self.diagnostic_list.setFixedHeight(5 * theme.row_height)
        layout = create_vbox_layout(page, spacing=6)
        layout.addLayout(create_row_layout(file_panel, option_panel))
        layout.addWidget(self.error_label)
        layout.addWidget(self.grid, 1)
        layout.addWidget(self.diagnostic_list)
        self.addWidget(drop_zone)
        self.addWidget(page)

    def show_state(self) -> None:
        tables, file = self._tables, self._tables.selected_file
        self.setCurrentIndex(file is not None)
        self.file_list.show_rows(list(map(_build_file_row, tables.files.values())))
        if file is None or file is self._displayed_file:
            return
        previous_file = (
            self._displayed_file if self._displayed_file and self._displayed_file.path == file.path else None
        )
        self._displayed_file, preview = file, file.preview
        self.file_list.select_row(str(file.path), scroll_into_view=True)
        self._bind_fields(file)
        if file.is_loading and previous_file:
            return
        self.error_label.show_text(table_preview.format_reader_message(file.error_message, [file.path]))
        self.grid.show_preview(preview)
        for widgets in pairwise([self.file_list, *self.fields.editors.values(), *self.grid.selectors]):
            QWidget.setTabOrder(*widgets)
        if preview and previous_file and previous_file.preview is None:
            self.fields.editors["timezone"].setFocus()
        self.diagnostic_list.show_rows(table_preview.build_diagnostic_rows(preview.diagnostics if preview else ()))
        self.diagnostic_list.setVisible(bool(self.diagnostic_list.rows))
        self.summary_label.setText(
            table_preview.format_preview_summary(preview) if preview and file.is_readable else ""
        )

    def _bind_fields(self, file: TableFile) -> None:
        mapping, airports = file.mapping, file.preview.airports if file.preview else ()
        order = next(label for label, day_first in _DAY_FIRST_BY_LABEL.items() if day_first == mapping.day_first)
        fields = [
            FormField("timezone", "Time zone", mapping.timezone, 18, placeholder="UTC"),
            FormField("date", "Date, if the rows have none", mapping.date, 19, placeholder="YYYY-MM-DD"),
            FormField("order", "01/02 is", order, 16, tuple(_DAY_FIRST_BY_LABEL)),
        ]
        if len(self._tables.kinds) > 1:
            fields.insert(0, FormField("kind", "The file holds", file.kind.capitalize(), 11, tuple(_KINDS_BY_LABEL)))
        if len(airports) > 1 or mapping.icao:
            fields.append(FormField("icao", "Airport code", mapping.icao, 8))
        self.fields.bind_fields(fields, file.path)
        if isinstance(editor := self.fields.editors["timezone"], QLineEdit) and editor.completer() is None:
            completer = QCompleter(_list_timezones(), editor)
            completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            editor.setCompleter(completer)
            completer.activated.connect(self._commit_fields)

    def _commit_fields(self) -> None:
        if (file := self._tables.selected_file) is not None:
            values = self.fields.get_values()
            mapping = replace(
                file.mapping,
                timezone=values["timezone"],
                date=values["date"],
                day_first=_DAY_FIRST_BY_LABEL[values["order"]],
                icao=values.get("icao", "").upper(),
            )
            self._tables.update_selected_file(mapping, _KINDS_BY_LABEL.get(values.get("kind", ""), file.kind))


def _build_file_row(file: TableFile) -> DisplayRow:
    if file.is_loading:
        status = DisplayCell("Reading…", TextStyle.MUTED)
    elif file.preview is None or file.error_message:
        status = DisplayCell("Needs attention", severity=Severity.WARNING)
    else:
        status = DisplayCell(table_preview.format_record_counts(file.preview, file.kind), TextStyle.MUTED)
    return DisplayRow(str(file.path), (DisplayCell(file.path.name), status))


class FlightListWindow(StateWindow[FlightListReview]):
    def __init__(self, parent: QWidget, theme: Theme, review: FlightListReview) -> None:
        super().__init__(parent, review, "Flight list")
        browse = partial(show_file_dialog, self, "Add flight lists", self.add_files)
        drop_zone = DropZone(theme, "Drop a flight list here", "A workbook or a CSV file, as you export it.", browse)
        self.panel = TablePreviewPanel(theme, review.tables, drop_zone, browse)
        self._confirm_button = create_focusable_button(review.confirm_label, review.confirm_files, "primary")
        layout = create_vbox_layout(self, margin=theme.em, spacing=theme.em * 2 // 3)
        layout.addLayout(
            create_page_header(
                "Check how the list is read",
                "Choose what each column holds. The choices are remembered for files with the same headings.",
            )
        )
        layout.addWidget(self.panel, 1)
        layout.addLayout(create_row_layout(None, create_focusable_button("Cancel", self.close), self._confirm_button))
        self.add_shortcut("Ctrl+O", browse)
        self.add_shortcut("Ctrl+Return", self._confirm_button.animateClick)
        self.setAcceptDrops(True)
        self.show_state()

    def add_files(self, paths: list[Path]) -> None:
        self.state.tables.add_files(paths)

    def show_state(self) -> None:
        self.panel.show_state()
        self._confirm_button.setEnabled(self.state.can_confirm)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.close()

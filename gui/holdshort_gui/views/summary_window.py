"""Window that previews, prints and saves a handover summary."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QTextBrowser, QWidget

from holdshort_gui.state.summary_preview import SummaryPreview
from holdshort_gui.views.file_selection import show_file_dialog
from holdshort_gui.views.form_widgets import create_label, create_vbox_layout
from holdshort_gui.views.state_window import StateWindow, create_focusable_button, create_row_layout

_PAGE_WIDTH_PX = 820
_LAYOUT_DELAY_MS = 50


class SummaryWindow(StateWindow[SummaryPreview]):
    def __init__(self, parent: QWidget, state: SummaryPreview) -> None:
        super().__init__(parent, state, "Handover summary")
        self.resize(min(_PAGE_WIDTH_PX, self.width()), self.height())
        self.page, self.message_label = QTextBrowser(openLinks=False), create_label(wrap=True)
        self.page.setStyleSheet("QTextBrowser { background: white; color: black; }")
        # A scroll bar that appears on demand would lay out the page a second time.
        self.page.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.page.document().setDocumentMargin(20)
        # Showing the window and laying out a long page in one step would block the board.
        QTimer.singleShot(_LAYOUT_DELAY_MS, self, lambda: self.page.setHtml(state.html))
        buttons = create_row_layout(
            create_focusable_button("Print…", self._open_print_dialog, "primary"),
            create_focusable_button("Save…", self._open_save_dialog),
            margin=6,
        )
        buttons.addWidget(self.message_label, 1)
        layout = create_vbox_layout(self)
        layout.addWidget(self.page, 1)
        layout.addLayout(buttons)
        self.add_shortcut("Esc", self.close)

    def show_state(self) -> None:
        self.message_label.setText(self.state.message)

    def _open_print_dialog(self) -> None:
        from PySide6.QtPrintSupport import QPrintDialog, QPrinter

        # The dialog does not own its printer, which the `finished` handler keeps alive.
        printer = QPrinter()
        dialog = QPrintDialog(printer, self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.finished.connect(lambda is_accepted: self.page.print_(printer) if is_accepted else None)
        dialog.show()

    def _open_save_dialog(self) -> None:
        show_file_dialog(
            self, "Save the summary", lambda paths: self.state.save_page(paths[0]), save_name=self.state.file_name
        )

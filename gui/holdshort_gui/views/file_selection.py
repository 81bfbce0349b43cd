"""File dialogs and dropped files, for every window."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QWidget

PathsCallback = Callable[[list[Path]], None]


def show_file_dialog(
    parent: QWidget, title: str, on_selected: PathsCallback, *, name_filter: str = "", save_name: str = ""
) -> None:
    """Ask for existing files or, with `save_name`, for an output file with its suffix. The dialog is not modal."""
    dialog = QFileDialog(parent, title, filter=name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save_name:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(Path(save_name).suffix)
        dialog.selectFile(save_name)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: on_selected(list(map(Path, names))) if names else None)
    dialog.show()


def accept_file_drag(event: QDragEnterEvent) -> None:
    if _list_local_paths(event):
        event.acceptProposedAction()


def accept_file_drop(event: QDropEvent, on_dropped: PathsCallback) -> None:
    if paths := _list_local_paths(event):
        # After a move action, the file manager would delete the files.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        on_dropped(paths)


def _list_local_paths(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]

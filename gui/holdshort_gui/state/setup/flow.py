"""State of the guided set-up. Retraining is the same flow, starting from the live airport and its journal."""

import time
from collections.abc import Callable
from dataclasses import asdict
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from holdshort_gui.presenters.training_result import build_training_report
from holdshort_gui.state.settings import AppDirectories
from holdshort_gui.state.setup.airport_files import PACK_SUFFIX, allocate_path
from holdshort_gui.state.setup.layout_import import LayoutImport
from holdshort_gui.state.setup.mapping_store import MappingStore
from holdshort_gui.state.setup.table_files import TableFileList
from holdshort_gui.state.setup.training_process import TrainingProcess, find_training_command
from holdshort_gui.state.window_state import WindowState
from holdshort_gui.state.worker import UiDispatcher, format_error


class SetupStep(IntEnum):
    LAYOUT = 0
    HISTORY = 1
    TRAINING = 2
    RESULT = 3


class RetrainingSource(NamedTuple):
    airport_name: str
    model_path: Path
    journal_path: Path


class SetupFlow(WindowState):
    def __init__(
        self,
        dispatch: UiDispatcher,
        directories: AppDirectories,
        store: MappingStore,
        go_live: Callable[[Path], None],
        open_editor: Callable[[Path, Callable[[Path], None]], None],
        retraining: RetrainingSource | None = None,
    ) -> None:
        super().__init__(dispatch)
        self._directories, self._go_live, self._open_editor = directories, go_live, open_editor
        self.retraining, self.is_training_available = retraining, find_training_command() is not None
        self.steps = list(SetupStep)[1 if retraining else 0 :]
        self.step = self.steps[0]
        self.layout_import = LayoutImport(self, directories)
        self.tables = TableFileList(self, store, ("movements", "weather"))
        self.error_message = ""
        self.training_steps: list[str] = []
        """The steps that the training has started."""
        self.training_start_time = 0.0
        self.training_report = build_training_report(None, is_retraining=False)
        self.model_path: Path | None = None
        """The pack or airport file to go live with."""
        self._process: TrainingProcess | None = None

    @property
    def is_idle(self) -> bool:
        return super().is_idle and not self.layout_import.is_importing and self.step is not SetupStep.TRAINING

    @property
    def has_history(self) -> bool:
        return self.retraining is not None or bool(self.tables.get_mappings("movements"))

    @property
    def can_continue(self) -> bool:
        match self.step:
            case SetupStep.LAYOUT:
                layout_import = self.layout_import
                return not layout_import.is_importing and (layout_import.layout is not None or not layout_import.paths)
            case SetupStep.HISTORY:
                return self.tables.is_readable and (self.has_history or self.layout_import.layout is not None)
            case _:
                return self.step is SetupStep.RESULT

    def add_files(self, paths: list[Path]) -> None:
        if self.is_training_available and self.step <= SetupStep.HISTORY:
            (self.layout_import if self.step is SetupStep.LAYOUT else self.tables).add_files(paths)

    def edit_airport(self) -> None:
        def load_edited_file(path: Path) -> None:
            self._show_step(SetupStep.LAYOUT)
            self.layout_import.load_edited_file(path)

        self.layout_import.save_airport(lambda path: self._open_editor(path, load_edited_file))

    def go_forward(self) -> None:
        if not self.can_continue:
            return
        if self.step is SetupStep.LAYOUT:
            layout = self.layout_import.layout
            self.tables.station = layout.airport.icao if layout else ""
            if layout is None:
                self._show_step(SetupStep.HISTORY)
            self.layout_import.save_airport(lambda _: self._show_step(SetupStep.HISTORY))
        elif self.step is SetupStep.HISTORY and self.has_history:
            self._start_training()
        elif self.step is SetupStep.HISTORY:
            self._show_result(self.layout_import.saved_path, None)
        elif self.model_path is not None:
            self._go_live(self.model_path)
            self.request_close()

    def go_back(self) -> None:
        """Return to the previous input step, cancelling any training."""
        self._show_step(self.steps[0] if self.step is SetupStep.HISTORY else SetupStep.HISTORY)

    def close(self) -> None:
        self.layout_import.cancel_import()
        self._cancel_training()
        super().close()

    def _cancel_training(self) -> None:
        if self._process is not None:
            self._process.cancel_task()

    def _show_step(self, step: SetupStep, error_message: str = "") -> None:
        self._cancel_training()
        self.step, self.error_message = step, error_message
        self.on_change()

    def _show_result(self, model_path: Path | None, training_result: dict[str, Any] | None) -> None:
        self.model_path = model_path
        self.training_report = build_training_report(training_result, is_retraining=self.retraining is not None)
        self._show_step(SetupStep.RESULT)

    def _show_warning(self, message: str) -> None:
        self.error_message = message
        self.on_change()

    def _show_progress(self, step: str) -> None:
        self.training_steps.append(step)
        self.on_change()

    def _start_training(self) -> None:
        request: dict[str, object] = {
            kind: {str(path): asdict(mapping) for path, mapping in self.tables.get_mappings(kind).items()}
            for kind in self.tables.kinds
        }
        if self.retraining is not None:
            airport_name, model_path, journal_path = self.retraining
            request |= {"airport": str(model_path), "current_model": str(model_path), "journal": str(journal_path)}
        else:
            layout = self.layout_import.layout
            airport_name = layout.airport.icao or layout.airport.name if layout else ""
            request["airport"] = str(self.layout_import.saved_path or "")
        try:
            output_path = allocate_path(self._directories, airport_name, PACK_SUFFIX)
        except OSError as error:
            self._show_warning(format_error(error))
            return
        self.training_steps, self.training_start_time = ["Starting"], time.monotonic()
        self._show_step(SetupStep.TRAINING)
        self.tables.store_mappings(lambda failure: self._show_warning(f"The mapping was not saved: {failure.message}"))
        self._process = TrainingProcess(
            self.dispatch,
            {"task": "train_pack", "output": str(output_path), **request},
            lambda result: self._show_result(output_path, result),
            lambda error_message: self._show_step(SetupStep.HISTORY, f"Not trained: {error_message}"),
            self._show_progress,
        )

"""State of the set-up's first step: layout files, and the airport that they give."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from holdshort.airport import Airport, LayoutProblem, Point, find_layout_problems
from holdshort.storage import read_airport_document, write_airport_document
from holdshort_gui.presenters.layout_review import build_layout_geometry
from holdshort_gui.presenters.map_geometry import MapGeometry
from holdshort_gui.state.editor.document import JsonObject
from holdshort_gui.state.settings import AppDirectories
from holdshort_gui.state.setup.airport_files import AIRPORT_SUFFIX, allocate_path
from holdshort_gui.state.setup.training_process import TrainingProcess
from holdshort_gui.state.window_state import WindowState


@dataclass(frozen=True, eq=False)
class ImportedLayout:
    document: JsonObject
    airport: Airport
    map_geometry: MapGeometry | None
    problems: Sequence[LayoutProblem]
    repairs: Mapping[str, Sequence[Point]]
    warnings: Sequence[str]

    @classmethod
    def from_geojson(
        cls, document: Any, repairs: Mapping[str, Sequence[Point]], warnings: Sequence[str]
    ) -> ImportedLayout:
        airport = Airport.from_geojson(document)
        return cls(document, airport, build_layout_geometry(airport), find_layout_problems(airport), repairs, warnings)


class LayoutImport:
    def __init__(self, owner: WindowState, directories: AppDirectories) -> None:
        self._owner, self._directories = owner, directories
        self.paths: list[Path] = []
        """In order of precedence."""
        self.icao = self.error_message = ""
        self.layout: ImportedLayout | None = None
        self.saved_path: Path | None = None
        self.is_importing = False
        self._process: TrainingProcess | None = None

    def add_files(self, paths: Iterable[Path]) -> None:
        self.import_files([*self.paths, *paths], self.icao)

    def import_files(self, paths: Iterable[Path], icao: str) -> None:
        paths = list(dict.fromkeys(paths))
        if (paths, icao) == (self.paths, self.icao) and not self.error_message:
            return
        self.cancel_import()
        self.paths, self.icao, self.is_importing = paths, icao, bool(paths)
        self.layout, self.saved_path, self.error_message = None, None, ""
        if paths:
            self._process = TrainingProcess(
                self._owner.dispatch,
                {"task": "import_layout", "paths": list(map(str, paths)), "icao": icao},
                lambda result: self._load_layout(
                    lambda: ImportedLayout.from_geojson(result["airport"], result["repairs"], result["warnings"])
                ),
                self._show_error,
            )
        self._owner.on_change()

    def load_edited_file(self, path: Path) -> None:
        """Continue with the editor's file. It becomes the only source, so that a later import keeps its edits."""
        self.cancel_import()
        self.paths, self.saved_path, self.is_importing = [path], path, True
        self._load_layout(lambda: ImportedLayout.from_geojson(read_airport_document(path), {}, ()))

    def save_airport(self, on_saved: Callable[[Path], None]) -> None:
        """Write the airport file unless it exists, and pass its path to `on_saved`."""
        if (layout := self.layout) is None:
            return
        saved_path = self.saved_path

        def write_file() -> Path:
            if saved_path is not None:
                return saved_path
            path = allocate_path(self._directories, layout.airport.icao or layout.airport.name, AIRPORT_SUFFIX)
            write_airport_document(layout.document, path)
            return path

        def handle_success(path: Path) -> None:
            if layout is self.layout:
                self.saved_path = path
                on_saved(path)

        self._owner.worker.submit_job(write_file, handle_success, lambda failure: self._show_error(failure.message))

    def cancel_import(self) -> None:
        if self._process is not None:
            self._process.cancel_task()

    def _load_layout(self, build_layout: Callable[[], ImportedLayout]) -> None:
        paths = self.paths

        def show_layout(layout: ImportedLayout) -> None:
            if paths is self.paths:
                self.layout, self.is_importing, self.error_message = layout, False, ""
                self._owner.on_change()

        self._owner.worker.submit_job(build_layout, show_layout, lambda failure: self._show_error(failure.message))

    def _show_error(self, error_message: str) -> None:
        self.error_message, self.is_importing = error_message, False
        self._owner.on_change()

"""State of the table preview: a list of files, each with its mapping and what that mapping reads."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from holdshort import HoldshortError
from holdshort.tables import TableMapping, TablePreview, preview_table
from holdshort_gui.state.setup.mapping_store import MappingStore
from holdshort_gui.state.window_state import WindowState
from holdshort_gui.state.worker import JobFailure, UiDispatcher, format_error

type TableKind = Literal["movements", "weather"]


@dataclass(frozen=True, eq=False)
class TableFile:
    path: Path
    mapping: TableMapping
    kind: TableKind = "movements"
    preview: TablePreview | None = None
    error_message: str = ""
    is_loading: bool = False

    @property
    def is_readable(self) -> bool:
        return not self.is_loading and not self.error_message


class TableFileList:
    def __init__(
        self, owner: WindowState, store: MappingStore, kinds: Sequence[TableKind], now: datetime | None = None
    ) -> None:
        """The local date of `now` is proposed for a file that can't be read without a date."""
        self._owner, self._store, self._now = owner, store, now
        self.kinds, self.station = kinds, ""
        self.files: dict[Path, TableFile] = {}
        self.selected_path: Path | None = None

    @property
    def selected_file(self) -> TableFile | None:
        return self.files.get(self.selected_path) if self.selected_path else None

    @property
    def is_readable(self) -> bool:
        return all(file.is_readable for file in self.files.values())

    def get_mappings(self, kind: TableKind) -> dict[Path, TableMapping]:
        return {path: file.mapping for path, file in self.files.items() if file.kind == kind}

    def add_files(self, paths: Iterable[Path]) -> None:
        new_paths = [path for path in paths if path not in self.files]
        self.selected_path = next(iter(new_paths), self.selected_path)
        for path in new_paths:
            self._submit_preview(TableFile(path, self._store.default_mapping), self._detect_settings)

    def select_file(self, path: Path) -> None:
        self.selected_path = path
        self._owner.on_change()

    def remove_selected_file(self) -> None:
        self.files = {path: file for path, file in self.files.items() if path != self.selected_path}
        self.selected_path = next(iter(self.files), None)
        self._owner.on_change()

    def update_selected_file(self, mapping: TableMapping, kind: TableKind) -> None:
        if (file := self.selected_file) and (mapping, kind) != (file.mapping, file.kind):
            mapping = mapping if kind == file.kind else replace(mapping, columns={})
            self._submit_preview(replace(file, mapping=mapping, kind=kind), self._read_preview)

    def map_column(self, heading: str, column: str) -> None:
        """Read `heading` of the selected file as `column`, or ignore it if `column` is empty."""
        if (file := self.selected_file) and file.preview:
            current_columns = {**file.preview.mapping, **file.mapping.columns}
            columns = file.mapping.columns | {name: "" for name, item in current_columns.items() if item == heading}
            columns |= {column: heading} if column else {}
            self.update_selected_file(replace(file.mapping, columns=columns), file.kind)

    def store_mappings(self, on_error: Callable[[JobFailure], None]) -> None:
        mappings = {path: file.mapping for path, file in self.files.items()}
        self._owner.worker.submit_job(lambda: self._store.store_mappings(mappings), lambda _: None, on_error)

    def _submit_preview(self, file: TableFile, read_file: Callable[[TableFile], TableFile]) -> None:
        self.files[file.path] = loading_file = replace(file, is_loading=True)

        def show_file(result: TableFile) -> None:
            if self.files.get(file.path) is loading_file:
                self.files[file.path] = replace(result, is_loading=False)
                self._owner.on_change()

        self._owner.worker.submit_job(
            lambda: read_file(file), show_file, lambda failure: show_file(replace(file, error_message=failure.message))
        )
        self._owner.on_change()

    def _detect_settings(self, file: TableFile) -> TableFile:
        """Return the first readable of the possible airports, kinds and dates or, if none is, the first."""
        file = replace(file, mapping=self._store.find_mapping(file.path))
        if (first_result := self._read_preview(file)).is_readable:
            return first_result
        candidates = [replace(file, kind=kind) for kind in self.kinds[1:]]
        if first_result.preview and self.station in first_result.preview.airports:
            candidates.insert(0, replace(file, mapping=replace(file.mapping, icao=self.station)))
        if self._now and not file.mapping.date:
            today = self._now.astimezone(file.mapping.to_options().timezone or UTC).date()
            candidates.append(replace(file, mapping=replace(file.mapping, date=today.isoformat())))
        return next((result for result in map(self._read_preview, candidates) if result.is_readable), first_result)

    def _read_preview(self, file: TableFile) -> TableFile:
        station = self.station if file.kind == "weather" else ""
        try:
            preview = preview_table(file.path, file.mapping.to_options(), kind=file.kind, station=station or None)
        except HoldshortError as error:
            return replace(file, error_message=format_error(error), is_loading=False)
        error_message = format_error(preview.error) if preview.error else ""
        return replace(file, preview=preview, error_message=error_message, is_loading=False)


class FlightListReview(WindowState):
    """The preview of flight lists before an import or a replay."""

    def __init__(
        self,
        dispatch: UiDispatcher,
        store: MappingStore,
        now: datetime | None,
        confirm_label: str,
        on_confirm: Callable[[dict[Path, TableMapping]], None],
    ) -> None:
        super().__init__(dispatch)
        self.tables = TableFileList(self, store, ("movements",), now)
        self.confirm_label, self._on_confirm = confirm_label, on_confirm

    @property
    def can_confirm(self) -> bool:
        return bool(self.tables.files) and self.tables.is_readable

    def confirm_files(self) -> None:
        if self.can_confirm:
            self._on_confirm(self.tables.get_mappings("movements"))
            self.request_close()

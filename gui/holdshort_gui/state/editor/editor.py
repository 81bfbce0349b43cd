"""State of the airport editor: the document with its undo history, the selection and the derived views."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from holdshort import HoldshortError, InputError, Model, Route
from holdshort.airport import Airport, LayoutProblem, ProblemKind, find_layout_problems
from holdshort.runway import get_runway_dependency
from holdshort.storage import write_airport_document
from holdshort_gui.presenters.layout_review import build_layout_geometry
from holdshort_gui.presenters.map_geometry import MapGeometry
from holdshort_gui.presenters.table_model import capitalise_message
from holdshort_gui.state.editor import edits, properties
from holdshort_gui.state.editor.document import AirportDocument, EditableFeature, JsonObject
from holdshort_gui.state.forms import FormValues
from holdshort_gui.state.window_state import WindowState
from holdshort_gui.state.worker import EngineWorker, JobFailure, UiDispatcher, format_error

NEARBY_STAND_DISTANCE_M = 200.0
_MAX_REVISION_COUNT = 500
_PROBLEM_SEARCH_DELAY_S = 0.3


class Revision(NamedTuple):
    document: AirportDocument
    description: str


class RoutePreviewQuery(NamedTuple):
    stand: str
    runway: str
    type: str = ""


class SidProposal(NamedTuple):
    groups: Mapping[str, str] = {}
    """The group of each SID, as training proposed."""
    evidence: str = ""


class EditorSource(NamedTuple):
    """The inputs of an editor, read on a worker thread."""

    path: Path
    """Where the airport file is saved."""
    document: AirportDocument
    airport: Airport
    sid_proposal: SidProposal

    @classmethod
    def from_geojson(cls, path: Path, collection: JsonObject, sid_proposal: SidProposal) -> EditorSource:
        airport = Airport.from_geojson(collection)
        document = AirportDocument.from_geojson(collection, airport.projection)
        # Fills the caches of all features, so that the first click is as fast as the others.
        document.find_feature((0.0, 0.0), 0)
        return cls(path, document, airport, sid_proposal)


class AirportEditor(WindowState):
    """An edit applies at once. The worker then validates the document, and an invalid edit is reverted."""

    def __init__(
        self, dispatch: UiDispatcher, source: EditorSource, apply_label: str, on_apply: Callable[[Path], None]
    ) -> None:
        super().__init__(dispatch)
        self.path, self.airport, self.sid_proposal = source.path, source.airport, source.sid_proposal
        self.apply_label, self._on_apply = apply_label, on_apply
        self.map_geometry: MapGeometry | None = None
        self.problems: list[LayoutProblem] = []
        self.route_query = RoutePreviewQuery("", next(iter(self.airport.runways)))
        self.route: Route | None = None
        self.route_error = self.message = ""
        self.is_error = False
        self._selected_ids: tuple[int, ...] = ()
        self._revisions, self._revision_index = [Revision(source.document, "")], 0
        self._saved_document = source.document
        self._problem_worker, self._is_superseded = EngineWorker(dispatch), threading.Event()
        self._analyse_document()

    @property
    def is_idle(self) -> bool:
        return super().is_idle and self._problem_worker.is_idle

    @property
    def document(self) -> AirportDocument:
        return self._revisions[self._revision_index].document

    @property
    def is_modified(self) -> bool:
        return self.document is not self._saved_document

    @property
    def can_undo(self) -> bool:
        return self._revision_index > 0

    @property
    def can_redo(self) -> bool:
        return self._revision_index + 1 < len(self._revisions)

    @property
    def selection(self) -> list[EditableFeature]:
        return [self.document.features[key] for key in self._selected_ids if key in self.document.features]

    @property
    def unreachable_stands(self) -> list[EditableFeature]:
        names = {problem.name for problem in self.problems if problem.kind is ProblemKind.UNREACHABLE_STAND}
        return [stand for stand in self.document.list_features("stand") if stand.name in names]

    def show_message(self, message: str, *, is_error: bool = False) -> None:
        self.message, self.is_error = message, is_error
        self.on_change()

    def select_features(self, features: Iterable[EditableFeature]) -> None:
        self._selected_ids = tuple(feature.id for feature in features)
        if len(selection := self.selection) == 1 and selection[0].kind == "stand":
            self.set_route_query(self.route_query._replace(stand=selection[0].name))
        self.show_message("")

    def set_route_query(self, query: RoutePreviewQuery) -> None:
        self.route_query = query
        self._compute_route()

    def apply_edit(
        self, description: str, edit: Callable[[AirportDocument], AirportDocument], *, selects_last: bool = False
    ) -> bool:
        """Apply `edit` as one undo step, and return whether it was applied."""
        try:
            document = edit(self.document)
        except HoldshortError as error:
            self.show_message(format_error(error), is_error=True)
            return False
        del self._revisions[self._revision_index + 1 :], self._revisions[:-_MAX_REVISION_COUNT]
        self._revisions.append(Revision(document, description))
        if selects_last:
            self._selected_ids = (max(document.features),)
        self._activate_revision(len(self._revisions) - 1, f"{description}.")
        return True

    def undo_edit(self) -> None:
        if self.can_undo:
            description = self._revisions[self._revision_index].description
            self._activate_revision(self._revision_index - 1, f"Undone: {description}.")

    def redo_edit(self) -> None:
        if self.can_redo:
            self._activate_revision(
                self._revision_index + 1, f"{self._revisions[self._revision_index + 1].description}."
            )

    def update_properties(self, values: FormValues) -> None:
        selection = self.selection
        current_values = {field.name: field.value for field in properties.build_fields(selection)}
        if changed_values := {key: value for key, value in values.items() if value != current_values.get(key, value)}:
            self.apply_edit(
                f"{properties.KIND_LABELS[selection[0].kind]} changed",
                lambda document: properties.apply_values(document, selection, changed_values),
            )

    def delete_selection(self) -> None:
        if selection := self.selection:
            ids, self._selected_ids = set(self._selected_ids), ()
            description = f"{properties.KIND_LABELS[selection[0].kind]} deleted"
            self.apply_edit(description, lambda document: document.remove_features(ids))

    def connect_selected_stands(self) -> None:
        self.apply_edit("Stand connected", lambda document: edits.connect_stands(document, self.selection))

    def connect_nearby_stands(self) -> None:
        self.apply_edit(
            f"Stands within {NEARBY_STAND_DISTANCE_M:.0f} m of a taxiway connected",
            lambda document: edits.connect_stands(document, self.unreachable_stands, NEARBY_STAND_DISTANCE_M),
        )

    def add_feature(self, kind: str, name_template: str, **values: str | float) -> None:
        """Add and select a feature that has no geometry."""

        def add_feature(document: AirportDocument) -> AirportDocument:
            name = edits.generate_name(document, kind, name_template)
            return document.put_features([document.create_feature(kind, name, **values)])

        self.apply_edit(f"{properties.KIND_LABELS[kind]} added", add_feature, selects_last=True)

    def add_dependency(self, runways: Sequence[str]) -> None:
        """Add an override for `runways` or, if empty, for the first pair that has none. It starts as derived."""
        overridden_pairs = {frozenset(override.runways) for override in self.airport.dependencies}
        pairs = [runways] if runways else combinations(sorted(self.airport.runways), 2)
        if (pair := next((pair for pair in pairs if frozenset(pair) not in overridden_pairs), None)) is None:
            self._show_error("There is no other pair of runways.")
            return
        dependency = get_runway_dependency(self.airport, *pair)
        kind = dependency.value if dependency else "independent"
        self.add_feature("dependency", "DEPENDENCY{}", runways=" ".join(pair), dependency=kind)

    def accept_sid_groups(self) -> None:
        def assign_groups(document: AirportDocument) -> AirportDocument:
            for name, group in self.sid_proposal.groups.items():
                sid = next(iter(document.find_by_name("sid", name)), None) or document.create_feature("sid", name)
                if not sid.reader.get_text("group"):
                    document = document.put_features([sid.replace_properties(group=group)])
            return document

        self.apply_edit("Proposed SID groups accepted", assign_groups)

    def save_document(self, path: Path | None = None, on_saved: Callable[[], None] = lambda: None) -> None:
        document, output_path = self.document, path or self.path

        def write_file() -> None:
            collection = document.to_geojson()
            _parse_airport(collection)
            output_path.parent.mkdir(parents=True, exist_ok=True)
            write_airport_document(collection, output_path)

        def handle_success(_: None) -> None:
            self._saved_document, self.path = document, output_path
            self.show_message(f"Saved as {output_path}")
            on_saved()

        self.worker.submit_job(
            write_file, handle_success, lambda failure: self._show_error(f"Not saved. {failure.message}")
        )

    def save_and_apply(self) -> None:
        def apply_file() -> None:
            self._on_apply(self.path)
            self.request_close()

        self.save_document(on_saved=apply_file)

    def close(self) -> None:
        self._is_superseded.set()
        self._problem_worker.close()
        super().close()

    def _show_error(self, message: str) -> None:
        self.show_message(message, is_error=True)

    def _activate_revision(self, index: int, message: str) -> None:
        self._revision_index = index
        self.show_message(message)
        self._analyse_document()

    def _analyse_document(self) -> None:
        self._is_superseded.set()
        document, self._is_superseded = self.document, threading.Event()

        def parse_document() -> tuple[Airport, MapGeometry | None]:
            airport = _parse_airport(document.to_geojson())
            return airport, build_layout_geometry(airport)

        def handle_success(result: tuple[Airport, MapGeometry | None]) -> None:
            if document is self.document:
                self.airport, self.map_geometry = result
                self.on_change()
                self._compute_route()
                self._find_problems()

        def revert_edit(failure: JobFailure) -> None:
            documents = [revision.document for revision in self._revisions]
            if document in documents[1:]:
                del self._revisions[documents.index(document) :]
                self._activate_revision(min(self._revision_index, len(self._revisions) - 1), "")
                self._show_error(f"Not changed. {failure.message}")

        self.worker.submit_job(parse_document, handle_success, revert_edit)

    def _compute_route(self) -> None:
        airport, query = self.airport, self.route_query

        def find_route() -> Route:
            if not query.stand:
                raise InputError("Click a stand, or type its name, to see its route.")
            return Model(airport).route(query.stand, query.runway, type=query.type or None)

        def show_route(route: Route | None, error_message: str = "") -> None:
            self.route, self.route_error = route, capitalise_message(error_message)
            self.on_change()

        self.worker.submit_job(find_route, show_route, lambda failure: show_route(None, failure.message))

    def _find_problems(self) -> None:
        """Search all routes, which is slow, on a second worker and only after a pause in the editing."""
        airport, is_superseded = self.airport, self._is_superseded

        def show_problems(problems: list[LayoutProblem] | None) -> None:
            if problems is not None and not is_superseded.is_set():
                self.problems = problems
                self.on_change()

        def find_problems() -> list[LayoutProblem] | None:
            return None if is_superseded.wait(_PROBLEM_SEARCH_DELAY_S) else find_layout_problems(airport)

        self._problem_worker.submit_job(find_problems, show_problems, lambda failure: self._show_error(failure.message))


def _parse_airport(collection: JsonObject) -> Airport:
    """Parse `collection`. Errors omit feature numbers, which the editor does not display."""
    try:
        return Airport.from_geojson(collection)
    except InputError as error:
        message = re.sub(r"feature \d+", "another one", re.sub(r"^feature \d+ \((.*?)\):", r"\1:", str(error)))
        raise InputError(capitalise_message(re.sub(r"^(standard|holding)_", r"\1 ", message))) from error

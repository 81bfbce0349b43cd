"""The editor's sidebar: the selection's properties, and lists of problems and of features without a shape."""

from collections.abc import Sequence

from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton, QTabWidget, QWidget

from holdshort.airport import ProblemKind, is_generated
from holdshort.tables import format_count
from holdshort_gui.presenters import layout_review
from holdshort_gui.presenters.editor_lists import iter_feature_rows
from holdshort_gui.presenters.table_model import DisplayColumn, DisplayRow, build_heading_row
from holdshort_gui.state.editor import properties
from holdshort_gui.state.editor.editor import NEARBY_STAND_DISTANCE_M, AirportEditor
from holdshort_gui.views.editor.editor_map import EditorMap
from holdshort_gui.views.form_widgets import create_label, create_vbox_layout
from holdshort_gui.views.state_window import BoundFieldGroup, create_focusable_button, create_list, create_row_layout
from holdshort_gui.views.table import TableView
from holdshort_gui.views.theme import Theme


class PropertyInspector(QFrame):
    def __init__(self, theme: Theme, editor: AirportEditor) -> None:
        super().__init__()
        self._editor = editor
        self.setObjectName("form")
        self.title, self.fields = create_label(style="title"), BoundFieldGroup()
        self._hint = create_label("Click a taxiway, a stand, a holding point or an area's border.", "muted", wrap=True)
        self.fields.committed.connect(self.commit_values)
        self._connect_button = create_focusable_button("Connect to the nearest taxiway", editor.connect_selected_stands)
        self._delete_button = create_focusable_button("Delete", editor.delete_selection)
        layout = create_vbox_layout(self, margin=10, spacing=6)
        for widget in (self.title, self._hint, self.fields):
            layout.addWidget(widget)
        layout.addStretch()
        layout.addLayout(create_row_layout(self._connect_button, None, self._delete_button))
        self.setMinimumHeight(round(15.5 * theme.em))

    def commit_values(self) -> None:
        self._editor.update_properties(self.fields.get_values())

    def focus_first_field(self) -> None:
        if isinstance(editor := next(iter(self.fields.editors.values()), None), QLineEdit):
            editor.setFocus()
            editor.selectAll()

    def show_state(self) -> None:
        selection = self._editor.selection
        title = "Nothing is selected"
        if selection:
            label, names = properties.KIND_LABELS[selection[0].kind], {feature.name for feature in selection}
            is_named = len(names) == 1 and not is_generated(min(names)) and selection[0].kind != "dependency"
            title = f"{label} {min(names)}" if is_named else label
            if len(selection) > 1:
                title += f" · {format_count(len(selection), 'link' if selection[0].kind == 'taxiway' else 'item')}"
        self.title.setText(title)
        self._hint.setVisible(not selection)
        self.fields.bind_fields(properties.build_fields(selection), [feature.id for feature in selection])
        self._delete_button.setVisible(bool(selection))
        self._connect_button.setVisible(bool(selection) and set(selection) <= set(self._editor.unreachable_stands))


class FeatureTabs(QTabWidget):
    def __init__(self, theme: Theme, editor: AirportEditor, editor_map: EditorMap) -> None:
        super().__init__()
        self._theme, self._editor, self._map = theme, editor, editor_map
        self._displayed_state: tuple[object, ...] = ()
        self._derived_pair = ""
        self._connect_button = create_focusable_button(
            f"Connect stands within {NEARBY_STAND_DISTANCE_M:.0f} m of a taxiway", editor.connect_nearby_stands
        )
        self._accept_button = create_focusable_button("Accept the proposed groups", editor.accept_sid_groups)
        self._evidence_label = create_label(f"{editor.sid_proposal.evidence} Check your charts.", "muted", wrap=True)
        self._evidence_label.setMargin(8)
        self.problem_list = self._add_list(
            "Problems", layout_review.PROBLEM_COLUMNS, "No problems were found.", self._connect_button
        )
        self.rule_list = self._add_list(
            "Areas and routes",
            layout_review.RULE_COLUMNS,
            "Draw control areas and standard routes with the tools above the map. "
            "Until then, Apron, Ground and Tower are assumed.",
        )
        self.sid_list = self._add_list(
            "SIDs",
            layout_review.RULE_COLUMNS,
            "With no SIDs, all departures are spaced as if on one route. "
            "Training on a history with SIDs proposes groups.",
            create_focusable_button("Add SID", lambda: editor.add_feature("sid", "SID{}")),
            self._accept_button,
            note=self._evidence_label,
        )
        self.runway_list = self._add_list(
            "Runways",
            layout_review.RULE_COLUMNS,
            "No runway depends on another.",
            create_focusable_button("Add configuration", self._add_configuration),
            create_focusable_button("Override a dependency", self._add_dependency),
        )
        self.problem_list.row_selected.connect(self._select_problem)
        for table in (self.rule_list, self.sid_list, self.runway_list):
            table.row_selected.connect(self._select_row)
        self.currentChanged.connect(self.show_state)

    def show_state(self) -> None:
        editor = self._editor
        table = (self.problem_list, self.rule_list, self.sid_list, self.runway_list)[self.currentIndex()]
        if (state := (table, editor.document, editor.airport, editor.problems)) != self._displayed_state:
            self._displayed_state = state
            table.show_rows(self._build_rows(table))
            self.setTabText(0, f"Problems ({len(editor.problems):,})" if editor.problems else "Problems")
            self._connect_button.setEnabled(bool(editor.unreachable_stands))
            has_proposal = not editor.sid_proposal.groups.keys() <= editor.airport.sid_groups.keys()
            self._accept_button.setEnabled(has_proposal)
            self._evidence_label.setVisible(has_proposal)
        if table is not self.problem_list:
            derived_key = layout_review.DERIVED_KEY_PREFIX + self._derived_pair
            table.select_row(next((str(feature.id) for feature in editor.selection), derived_key))
        else:
            indexes = (index for index, item in enumerate(editor.problems) if item.position == self._map.focus_position)
            table.select_row(str(next(indexes, "")))

    def _build_rows(self, table: TableView) -> list[DisplayRow]:
        editor, document = self._editor, self._editor.document
        if table is self.problem_list:
            return layout_review.build_problem_rows(editor.problems)
        if table is self.rule_list:
            areas = iter_feature_rows(document, "area", "Control areas")
            return [*areas, *iter_feature_rows(document, "standard_route", "Standard routes")]
        if table is self.sid_list:
            proposals = layout_review.iter_sid_proposal_rows(editor.airport, editor.sid_proposal.groups)
            return [*iter_feature_rows(document, "sid", "SIDs"), *proposals]
        derived_rows = list(layout_review.iter_derived_dependency_rows(editor.airport))
        return [
            *iter_feature_rows(document, "configuration", "Configurations"),
            *iter_feature_rows(document, "dependency", "Dependencies that you set"),
            *([build_heading_row("Dependencies from the geometry"), *derived_rows] if derived_rows else []),
        ]

    def _add_list(
        self,
        title: str,
        columns: Sequence[DisplayColumn],
        empty_text: str,
        *buttons: QPushButton,
        note: QWidget | None = None,
    ) -> TableView:
        page, table = QWidget(), create_list(self._theme, title, columns, empty_text)
        layout = create_vbox_layout(page)
        layout.addWidget(table)
        if note is not None:
            layout.addWidget(note)
        if buttons:
            layout.addLayout(create_row_layout(*buttons, None, margin=8))
        self.addTab(page, title)
        return table

    def _select_problem(self, key: str) -> None:
        problem = self._editor.problems[int(key)]
        self._map.zoom_to(problem.position)
        kind = {
            ProblemKind.UNREACHABLE_STAND: "stand",
            ProblemKind.UNUSED_AREA: "area",
            ProblemKind.UNUSED_STANDARD_ROUTE: "standard_route",
        }.get(problem.kind, "")
        self._editor.select_features(self._editor.document.find_by_name(kind, problem.name))
        self._editor.show_message(problem.message)

    def _select_row(self, key: str) -> None:
        prefix = layout_review.DERIVED_KEY_PREFIX
        self._derived_pair = key.removeprefix(prefix) if key.startswith(prefix) else ""
        self._editor.select_features([self._editor.document.features[int(key)]] if key.isdecimal() else [])

    def _add_configuration(self) -> None:
        runway = self._editor.route_query.runway
        self._editor.add_feature("configuration", "CONFIG{}", departure_runways=runway, arrival_runways=runway)

    def _add_dependency(self) -> None:
        pair, self._derived_pair = self._derived_pair, ""
        self._editor.add_dependency(pair.split())

"""The editor's map tools, which turn clicks and drags into edits."""

import math
from enum import Enum

from holdshort.airport import Point, extract_stand_designator
from holdshort_gui.state.editor import edits
from holdshort_gui.state.editor.editor import AirportEditor


class EditorTool(Enum):
    SELECT = "Select", "V", "Click to select, and again for one link. Shift adds to the selection. Drag a handle."
    TAXIWAY = "Taxiway", "T", "Click along the new taxiway, then press Enter. It joins the taxiways that it meets."
    CONNECT = "Connect stand", "C", "Click a stand, then the taxiway that serves it."
    STAND = "Stand", "S", "Click the position of the new stand."
    HOLDING_POINT = "Holding point", "H", "Click a taxiway at the new holding point."
    AREA = "Control area", "A", "Click the corners of the area, then press Enter."
    ROUTE = "Standard route", "R", "Click a stand, then the taxiways along the route, then press Enter."

    def __init__(self, label: str, shortcut: str, hint: str) -> None:
        self.label, self.shortcut, self.hint = label, shortcut, hint


_MIN_POINT_COUNTS = {EditorTool.TAXIWAY: 2, EditorTool.CONNECT: 2, EditorTool.AREA: 3}


class ToolController:
    """Points are in the airport's projected coordinates, and `radius_m` is the pointer's hit radius."""

    def __init__(self, editor: AirportEditor) -> None:
        self._editor = editor
        self.tool = EditorTool.SELECT
        self.draft: list[Point] = []
        """The points of the shape being drawn."""

    def select_tool(self, tool: EditorTool) -> None:
        self.tool, self.draft = tool, []
        self._editor.select_features(self._editor.selection if tool is EditorTool.SELECT else ())

    def cancel_step(self) -> None:
        if self.tool is EditorTool.SELECT:
            self._editor.select_features(())
        else:
            self.select_tool(self.tool if self.draft else EditorTool.SELECT)

    def undo_step(self) -> None:
        """Remove the last point of the draft or, if there is none, undo the last edit."""
        if self.draft:
            self.draft.pop()
            self._editor.on_change()
        else:
            self._editor.undo_edit()

    def snap_point(self, point: Point, radius_m: float) -> Point | None:
        """Return the point that a click at `point` adds, or None if the tool can't use it."""
        document, tool = self._editor.document, self.tool
        if tool is EditorTool.AREA:
            corners = [*self.draft, *(corner for area in document.list_features("area") for corner in area.parts[0])]
            return next((corner for corner in corners if math.dist(corner, point) <= radius_m), point)
        stand = document.find_point_feature(point, radius_m, "stand")
        if tool is EditorTool.CONNECT and not self.draft:
            return stand.parts[0][0] if stand else None
        if tool is EditorTool.ROUTE:
            # A waypoint must not snap to a vertex, where it would be ambiguous between taxiways.
            match = next(iter(document.find_segments(point, radius_m)), None)
            return stand.parts[0][0] if stand and not self.draft else match.point if match else None
        if stand and tool is EditorTool.TAXIWAY:
            return stand.parts[0][0]
        return document.snap_to_taxiway(point, radius_m) or (None if tool is EditorTool.HOLDING_POINT else point)

    def handle_click(self, point: Point, radius_m: float, *, extends_selection: bool = False) -> None:
        editor, tool = self._editor, self.tool
        if tool is EditorTool.SELECT:
            self._select_at(point, radius_m, extends_selection)
        elif (target := self.snap_point(point, radius_m)) is None:
            editor.show_message(tool.hint, is_error=True)
        elif (
            tool is EditorTool.ROUTE
            and not self.draft
            and (stand := editor.document.find_point_feature(target, 0, "stand"))
        ):
            editor.set_route_query(editor.route_query._replace(stand=stand.name))
        elif self.draft and (target == self.draft[-1] or (tool is EditorTool.AREA and target == self.draft[0])):
            self.finish_draft()
        else:
            self.draft.append(target)
            is_connected = len(self.draft) > 1 and editor.document.snap_to_taxiway(point, radius_m) is not None
            if tool in (EditorTool.STAND, EditorTool.HOLDING_POINT) or (tool is EditorTool.CONNECT and is_connected):
                self.finish_draft()
            else:
                editor.show_message("")

    def finish_draft(self) -> None:
        editor, tool, points = self._editor, self.tool, self.draft
        if len(points) < _MIN_POINT_COUNTS.get(tool, 1):
            editor.show_message(tool.hint, is_error=True)
            return
        self.draft = []
        if tool is EditorTool.CONNECT:
            if stand := editor.document.find_point_feature(points[0], 0, "stand"):
                editor.route_query = editor.route_query._replace(stand=stand.name)
            editor.apply_edit("Stand connected", lambda document: edits.add_taxiway(document, points))
            return
        self.tool = EditorTool.SELECT
        stand_record = editor.airport.find_stand(editor.route_query.stand)
        stands = extract_stand_designator(stand_record.name) if stand_record else ""
        edit = {
            EditorTool.TAXIWAY: lambda document: edits.add_taxiway(document, points),
            EditorTool.STAND: lambda document: edits.add_feature(document, "stand", "NEW{}", "Point", points),
            EditorTool.HOLDING_POINT: lambda document: edits.add_feature(
                document, "holding_point", "HOLD{}", "Point", points
            ),
            EditorTool.AREA: lambda document: edits.add_feature(
                document, "area", "AREA{}", "Polygon", [*points, points[0]]
            ),
            EditorTool.ROUTE: lambda document: edits.add_feature(
                document, "standard_route", "ROUTE{}", "MultiPoint", points,
                runways=editor.route_query.runway, stands=stands,
            ),
        }[tool]  # fmt: skip
        editor.apply_edit(f"{tool.label} added", edit, selects_last=True)

    def list_handles(self) -> list[Point]:
        """Return the draggable vertices: all those of one feature, or the ends of several."""
        selection = self._editor.selection if self.tool is EditorTool.SELECT else []
        parts = [part for feature in selection for part in feature.parts]
        return [point for part in parts for point in (part if len(selection) == 1 else (part[0], part[-1]))]

    def snap_handle(self, point: Point, radius_m: float) -> Point | None:
        """Return the position of a handle dropped at `point`, or None if it must be on a taxiway and is not."""
        document, selection = self._editor.document, self._editor.selection
        kind = selection[0].kind
        if kind == "holding_point":
            match = next(iter(document.find_segments(point, 3 * radius_m)), None)
            return match.point if match else None
        if kind == "taxiway":
            stand = document.find_point_feature(point, radius_m, "stand")
            selected_ids = {feature.id for feature in selection}
            return stand.parts[0][0] if stand else document.snap_to_taxiway(point, radius_m, selected_ids) or point
        return point

    def move_handle(self, handle: Point, point: Point, radius_m: float) -> None:
        editor = self._editor
        if (target := self.snap_handle(point, radius_m)) is None:
            editor.show_message("Not moved. A holding point must be on a taxiway.", is_error=True)
            return
        ids = [feature.id for feature in editor.selection]
        editor.apply_edit("Point moved", lambda document: edits.move_vertex(document, ids, handle, target))

    def _select_at(self, point: Point, radius_m: float, extends_selection: bool) -> None:
        editor = self._editor
        feature, selection = editor.document.find_feature(point, radius_m), editor.selection
        if feature is None:
            editor.select_features(selection if extends_selection else ())
        elif extends_selection and feature in selection:
            editor.select_features(item for item in selection if item is not feature)
        elif extends_selection:
            editor.select_features([*(item for item in selection if item.kind == feature.kind), feature])
        elif feature.kind == "taxiway" and feature not in selection:
            editor.select_features(editor.document.find_by_name("taxiway", feature.name))
        else:
            editor.select_features([feature])

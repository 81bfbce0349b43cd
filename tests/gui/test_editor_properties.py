"""Properties of the editor's state under random tool use."""

from pathlib import Path
from queue import SimpleQueue

from hypothesis import given, settings
from hypothesis import strategies as st
from support.airport_factory import PROJECTION, build_document, build_feature

from holdshort.airport import Airport
from holdshort_gui.state.editor.editor import AirportEditor, EditorSource, SidProposal
from holdshort_gui.state.editor.properties import build_fields
from holdshort_gui.state.editor.tools import EditorTool, ToolController

HIT_RADIUS_M = 30
POINTS = st.tuples(st.sampled_from([0, 1000, 1010, 1400, 1500, 2000]), st.sampled_from([-100, 0, 200, 300, 400, 500]))
GESTURES = st.tuples(
    st.sampled_from([*EditorTool, EditorTool.SELECT, EditorTool.SELECT]),
    st.lists(POINTS, min_size=1, max_size=4),
    st.sampled_from(["none", "drag", "type", "delete", "undo", "connect"]),
    st.integers(0, 9),
    st.sampled_from(["", "A", "G01", "27", "nan", "-1", "x y", "*"]),
)


@settings(max_examples=40)
@given(st.lists(GESTURES, min_size=3, max_size=10))
def test_document_stays_valid_and_undo_restores_it(gestures):
    original = build_document(build_feature("standard_route", "WEST", runways="09", via="D A"))
    callbacks = SimpleQueue()
    source = EditorSource.from_geojson(Path("unused.geojson"), original, SidProposal())
    editor = AirportEditor(callbacks.put, source, "", print)
    tools = ToolController(editor)

    def wait_for_worker():
        while not editor.worker.is_idle:
            callbacks.get(timeout=30)()

    try:
        for tool, points, action, index, text in gestures:
            points = [editor.airport.projection.to_xy(*PROJECTION.to_latlon(*point)) for point in points]
            tools.select_tool(tool)
            for point in points:
                tools.handle_click(point, HIT_RADIUS_M, extends_selection=index > 6)
                wait_for_worker()
            if tools.draft:
                tools.finish_draft()
                wait_for_worker()
            if action == "drag" and (handles := tools.list_handles()):
                tools.move_handle(handles[index % len(handles)], points[0], HIT_RADIUS_M)
            elif action == "type" and (fields := build_fields(editor.selection)):
                field = fields[index % len(fields)]
                editor.update_properties({field.name: field.choices[-1] if field.choices else text})
            elif action == "delete":
                editor.delete_selection()
            elif action == "undo":
                editor.undo_edit()
            elif action == "connect":
                editor.connect_nearby_stands()
            wait_for_worker()
            assert Airport.from_geojson(editor.document.to_geojson()).layout == editor.airport.layout
        while editor.can_undo:
            editor.undo_edit()
        assert editor.document.to_geojson() == original
    finally:
        editor.close()

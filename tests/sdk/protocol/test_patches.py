import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st
from support.tower_factory import make_departure, make_time, make_tower

from holdshort import Flight, controls
from holdshort.protocol.patch_kernel import compute_patch
from holdshort.protocol.patches import apply_patch
from holdshort.protocol.wire_types import convert_to_wire

NAMES = st.sampled_from(["a", "b", "c"])
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | NAMES,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(NAMES, inner)
        | st.lists(st.fixed_dictionaries({"key": NAMES, "value": inner}), max_size=3)
    ),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(NAMES, VALUES), min_size=2, max_size=5))
def test_patch_transforms_old_document_to_new_without_mutating_it(documents):
    old_text = json.dumps(old := documents[0])
    for new in documents:
        assert apply_patch(old, compute_patch(old, new)) == new
    assert json.dumps(old) == old_text


def test_patch_has_only_the_changed_fields_of_keyed_items():
    old = {"rows": [{"key": "a", "stand": "1", "type": "A320"}, {"key": "b"}]}
    new = {"rows": [{"key": "a", "stand": "2", "type": "A320"}]}
    expected_patch = {"patch": {"rows": {"patch": {"a": {"set": {"stand": "2"}}}, "keys": ["a"]}}}
    assert compute_patch(old, new) == expected_patch


def test_patch_between_board_structs_applies_to_their_json():
    def to_json(value):
        return json.loads(msgspec.json.encode(value))

    tower = make_tower(make_departure("ABC1", aobt=make_time(0)), make_departure("ABC2", tobt=make_time(10)))
    old_board = convert_to_wire(tower.board(make_time(0)))
    events = (
        Flight("ABC2", ctot=make_time(50)),
        controls.DepartureStop(),
        controls.DepartureStop(lift=True),
        Flight("ABC2", clear=("ctot", "stand")),
        Flight("IN1", runway="07", stand="12", aldt=make_time(4)),
        Flight("ABC1", atot=make_time(6)),
    )
    for minutes, event in enumerate(events, 1):
        tower.update(event, make_time(minutes))
        new_board = convert_to_wire(tower.board(make_time(minutes)))
        assert apply_patch(to_json(old_board), to_json(compute_patch(old_board, new_board))) == to_json(new_board)
        old_board = new_board

"""A pack's members are validated at load, and a model is identified by its content."""

import json
from datetime import UTC, datetime
from functools import reduce
from operator import getitem

import pytest
from support.feature_matrix import compute_feature_columns

import holdshort
from holdshort.storage import DEMO_DIRECTORY, encode_taxi_model, read_pack, write_airport, write_pack

TAXI, OCCUPANCY = "taxi.json", "occupancy/tuning.json"


@pytest.fixture(scope="module")
def demo_pack():
    return read_pack(DEMO_DIRECTORY / "demo.holdshort")


def write_modified_pack(pack, path, member, json_path, modify_value):
    document = json.loads(pack.members[member])
    parent = reduce(getitem, json_path[:-1], document)
    parent[json_path[-1]] = modify_value(parent.get(json_path[-1]))
    write_pack(path, pack.manifest, pack.members | {member: json.dumps(document).encode()})
    return path


def drop_last_item(values):
    return values[:-1]


@pytest.mark.parametrize(
    ("member", "json_path", "modify_value"),
    [
        (TAXI, ("habits", "link_s"), drop_last_item),
        (TAXI, ("habits", "trained_link_ids"), lambda _: [0]),
        (TAXI, ("habits", "effects"), drop_last_item),
        (TAXI, ("habits", "landings", "*"), drop_last_item),
        (TAXI, ("habits", "base_s"), lambda _: 1e300),
        (TAXI, ("linear",), drop_last_item),
        (TAXI, ("spreads",), drop_last_item),
        (TAXI, ("experience", "learner", "weights"), drop_last_item),
        (TAXI, ("experience", "learner", "covariance"), lambda rows: [*rows[:-1], []]),
        (TAXI, ("experience", "learner", "covariance"), lambda rows: [[-value for value in row] for row in rows]),
        (TAXI, ("experience", "learner", "weights"), lambda weights: [1e6] * len(weights)),
        (TAXI, ("experience", "learner", "effects"), drop_last_item),
        (TAXI, ("experience", "corrections"), drop_last_item),
        (TAXI, ("experience", "occupancy_factor"), lambda _: [0, 0]),
        (OCCUPANCY, ("features",), drop_last_item),
        (OCCUPANCY, ("gains",), lambda gains: [*gains, 1]),
        (OCCUPANCY, ("offset_s",), lambda _: float("nan")),
        (OCCUPANCY, ("effects",), lambda effects: [*effects, {}]),
    ],
)
def test_invalid_member_is_rejected_at_load(demo_pack, tmp_path, member, json_path, modify_value):
    path = write_modified_pack(demo_pack, tmp_path / "invalid.holdshort", member, json_path, modify_value)
    with pytest.raises(holdshort.InputError, match=member):
        holdshort.load(path)


def test_pack_with_one_of_the_two_taxi_out_forests_is_rejected(demo_pack, tmp_path):
    members = {name: data for name, data in demo_pack.members.items() if "taxiing" not in name}
    write_pack(tmp_path / "invalid.holdshort", demo_pack.manifest, members)
    with pytest.raises(holdshort.InputError, match="taxiing"):
        holdshort.load(tmp_path / "invalid.holdshort")


def test_encoded_taxi_model_equals_the_stored_document(demo_pack, demo_model):
    assert json.loads(encode_taxi_model(demo_model, {})[TAXI]) == json.loads(demo_pack.members[TAXI])


def test_trained_link_ids_replace_the_link_feature(demo_pack, demo_model, tmp_path):
    link_ids = [1000 + link.id for link in demo_model.airport.links]
    path = write_modified_pack(
        demo_pack, tmp_path / "edited.holdshort", TAXI, ("habits", "trained_link_ids"), lambda _: link_ids
    )
    flight = holdshort.Flight("ZZZ1", stand="11", runway="07", aobt=datetime(2026, 3, 2, 8, tzinfo=UTC))
    columns = compute_feature_columns(holdshort.load(path), [flight])["link"]
    assert columns["link"] == [1000 + link_id for link_id in demo_model.route("11", "07").links]


def test_airport_file_identity_depends_only_on_content(demo_model, tmp_path):
    original_path, reformatted_path, edited_path = (tmp_path / f"{name}.geojson" for name in "abc")
    write_airport(demo_model.airport, original_path)
    document = json.loads(original_path.read_text())
    reformatted_path.write_text(json.dumps(document, indent=4, sort_keys=True), encoding="utf-8-sig", newline="\r\n")
    edited_path.write_text(json.dumps(document).replace('"56"', '"57X"'))
    original, reformatted, edited = map(holdshort.load, (original_path, reformatted_path, edited_path))
    assert original.identity == reformatted.identity != edited.identity

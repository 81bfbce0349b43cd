import json
from codecs import BOM_UTF8

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.protocol_client import encode_requests
from support.tower_factory import capture_outputs, load_demo_model, make_departure, make_time, make_tower

from holdshort import Flight, Position
from holdshort.flights.controls import CONTROL_TYPES
from holdshort.forecast import results
from holdshort.planning import results as planning_results
from holdshort.protocol.dispatcher import RequestDispatcher
from holdshort.protocol.wire_kernel import round_to_tenth
from holdshort.tables.route_table import ROUTE_TABLE_COLUMNS
from holdshort.timestamps import format_iso_time

NOW = format_iso_time(make_time(1))
FLIGHT_EVENT = {"event": "flight", "callsign": "ABC2"}


class DispatcherClient:
    """Client of a dispatcher whose tower has one flight taxiing and two at their stands."""

    def __init__(self):
        flights_at_stand = (make_departure(f"ABC{n}", stand=f"1{n}", tobt=make_time(10)) for n in (2, 3))
        self.tower = make_tower(make_departure("ABC1", aobt=make_time(0)), *flights_at_stand)
        self.dispatcher = RequestDispatcher(self.tower)

    def send_raw(self, request):
        line = request if isinstance(request, bytes) else encode_requests([{"time": NOW, **request}]).encode()
        response = self.dispatcher.handle_line(line)
        assert response.isascii() and response.index(b"\n") == len(response) - 1
        return json.loads(response)

    def __call__(self, **request):
        response = self.send_raw(request)
        assert response.pop("ok") is True, response
        return response

    def get_planned_departure(self, callsign):
        return next(row for row in self(ask="plan")["departures"] if row["callsign"] == callsign)


@pytest.fixture
def client():
    return DispatcherClient()


def test_responses_include_command_columns_as_top_level_fields(client):
    forecast, route = client(ask="forecast", callsign="ABC1"), client(ask="route", stand="11", runway="07")
    assert set(results.FORECAST_OUTPUT_COLUMNS) <= set(forecast)
    assert set(ROUTE_TABLE_COLUMNS) == set(route)
    assert set(planning_results.PLAN_COLUMNS) <= set(client.get_planned_departure("ABC2"))
    assert forecast["aobt"] == "2026-03-02T08:00:00Z"
    assert forecast["taxi_out_s"] == round(client.tower.forecast("ABC1", make_time(1)).taxi_out_s, 1)
    assert route["taxiways"] == list(load_demo_model().route("11", "07").taxiways)
    assert (route["distance_m"], route["handovers"]) == (forecast["distance_m"], forecast["handovers"])


@pytest.mark.parametrize("id", [0, None, "é\u2028", 2**70, {"a": [1.5]}])
def test_id_is_echoed_in_success_and_error_responses(client, id):
    assert client(ask="status", id=id)["id"] == id
    assert client.send_raw({"ask": "nothing", "id": id})["id"] == id


def test_flight_event_updates_only_set_fields_and_null_clears_field(client):
    client(**FLIGHT_EVENT, ctot="2026-03-02T16:30:00+08:00", stand=14)
    assert client.get_planned_departure("ABC2")["ctot"] == "2026-03-02T08:30:00Z"
    client(**FLIGHT_EVENT, ctot=None)
    assert client(ask="movements")["movements"][1] == {
        **{"callsign": "ABC2", "type": "A320", "stand": "14", "runway": "07"},
        "tobt": "2026-03-02T08:10:00Z",
    }


def test_weather_event_accepts_metar_or_columns(client):
    assert "weather" in client(ask="forecast", callsign="ABC1")["unknown"]
    client(event="weather", metar="ZZZZ 020800Z 07012KT 0300 FG 03/03 Q1013")
    assert client(ask="board")["weather"]["condition"] == "fog"
    client(event="weather", visibility_m=8000)
    assert client(ask="board")["weather"]["visibility_m"] == 8000
    assert client(ask="forecast", callsign="ABC1")["unknown"] == []


def test_position_event_sets_live_aircraft_position(client):
    assert [aircraft["live"] for aircraft in client(ask="aircraft")["aircraft"]] == [False]
    latitude, longitude = load_demo_model().airport.projection.to_latlon(0, 200)
    client(event="position", callsign="ABC1", latitude=latitude, longitude=longitude)
    (aircraft,) = client(ask="aircraft")["aircraft"]
    assert (aircraft["callsign"], aircraft["live"], round(aircraft["y"])) == ("ABC1", True, 200)


CONTROL_CASES = {
    "pin": (
        {"callsign": "ABC2", "tsat": make_time(25)},
        lambda client: client.get_planned_departure("ABC2")["tsat"] == format_iso_time(make_time(25)),
    ),
    "pin_order": (
        {"callsign": "ABC2", "behind": "ABC3"},
        lambda client: "order" in client.get_planned_departure("ABC2")["pinned"],
    ),
    "ready": ({"callsign": "ABC2"}, lambda client: "ready" in [r["stage"] for r in client(ask="board")["rows"]]),
    "not_ready": ({"callsign": "ABC2"}, lambda client: client.get_planned_departure("ABC2")["tsat"] is None),
    "runway_change": (
        {"runway": "07", "to": "25", "at": make_time(5)},
        lambda client: (
            client.get_planned_departure("ABC2")["runway"] == client(ask="route", callsign="ABC2")["runway"] == "25"
        ),
    ),
    "departure_stop": (
        {"until": make_time(60)},
        lambda client: client.get_planned_departure("ABC1")["ttot"] >= format_iso_time(make_time(60)),
    ),
    "configuration_change": (
        {"departure_runways": ["25"], "arrival_runways": ["25"], "at": make_time(5)},
        lambda client: client.get_planned_departure("ABC2")["runway"] == "25",
    ),
    "departure_rate": (
        {"per_hour": 2},
        lambda client: "departure rate" in client.get_planned_departure("ABC2")["reason"],
    ),
    "departure_interval": (
        {"routes": ["NOVIK1A"], "interval_s": 1800},
        lambda client: "departure interval" in client.get_planned_departure("ABC2")["reason"],
    ),
    "low_visibility": (
        {},
        lambda client: any("low visibility" in row["reason"] for row in client(ask="plan")["departures"]),
    ),
    "deicing": (
        {"duration_s": 3000, "pads": 1},
        lambda client: (
            client(ask="what_if", events=[{**FLIGHT_EVENT, "deicing": True}])["differences"][-1]["taxi_out_s"] > 2400
        ),
    ),
    "taxiway_closure": (
        {"taxiway": "a1"},
        lambda client: "A1" not in client(ask="route", stand="11", runway="07")["taxiways"],
    ),
    "wake_scheme": ({"scheme": "recat-eu"}, lambda client: client.get_planned_departure("ABC2")["wake"] == "D"),
    "expected_arrival": (
        {"callsign": "IN1", "runway": "07", "eldt": make_time(20)},
        lambda client: [block["callsign"] for block in client(ask="plan")["blocks"]] == ["IN1"],
    ),
    "setting": (
        {"name": "tsat_window_s", "seconds": 120},
        lambda client: client(ask="plan")["tsat_window_s"] == 120,
    ),
}


@pytest.mark.parametrize("kind", CONTROL_TYPES)
@pytest.mark.parametrize("removal_method", ["lift", "undo"])
def test_each_control_takes_effect_until_it_is_lifted_or_undone(client, kind, removal_method):
    fields, is_active = CONTROL_CASES[kind]
    assert not is_active(client)
    client(event=kind, **fields, typed=True)
    assert is_active(client)
    client(event=kind, **fields, lift=True) if removal_method == "lift" else client(event="undo")
    assert not is_active(client)


def test_what_if_returns_differences_and_preserves_state(client):
    initial_outputs = capture_outputs(client.tower, make_time(1))
    response = client(ask="what_if", events=[{**FLIGHT_EVENT, "deicing": True}])
    taxi_out_deltas_s = {row["callsign"]: row["taxi_out_s"] for row in response["differences"]}
    assert taxi_out_deltas_s["ABC2"] > 60 and taxi_out_deltas_s["ABC1"] == 0
    assert capture_outputs(client.tower, make_time(1)) == initial_outputs


def test_mark_and_batch_events_update_board_capacity_and_accuracy(client):
    client(event="batch", events=[{**FLIGHT_EVENT, "cancelled": True}, {"event": "not_ready", "callsign": "ABC3"}])
    client(event="mark", callsign="ABC1", stage="airborne", time=make_time(10))
    rows = client(ask="board", time=make_time(10))["rows"]
    assert [row["stage"] for row in rows] == ["airborne", "not ready", "cancelled"]
    assert [outcome["taxi_out_s"] for outcome in client(ask="accuracy", time=make_time(10))["outcomes"]] == [600]
    assert [(hour["runway"], hour["departed"]) for hour in client(ask="capacity")["hours"]] == [("07", 1)]
    assert client(event="undo", time=make_time(10))["undone"] == "ABC1 airborne"


INVALID_REQUESTS = [
    (b"", "not JSON"),
    (b'{"ask": "plan"', "not JSON"),
    (b'{"ask": "status"} {"ask": "status"}', "not JSON"),
    (b"[]", "JSON object"),
    (b"\xff\xfe", "not UTF-8"),
    (b"[" * 100_000, "nested too deeply"),
    (b'{"id": ' + b"9" * 5000 + b"}", "out of range"),
    (b'{"ask": "status", "id": NaN}', "not JSON"),
    (b'{"ask": "status", "x": "' + b"x" * 1_000_000 + b'"}', "limit"),
    ({}, '"event" or an "ask"'),
    ({"event": "flight", "ask": "plan"}, '"event" or an "ask"'),
    ({"event": "landing"}, "no event 'landing'"),
    ({"ask": ["plan"]}, "no ask"),
    ({"ask": "plan", "tiem": NOW}, "no field 'tiem'"),
    ({"ask": "plan", "time": None}, "time is missing"),
    ({"ask": "plan", "time": "2026-03-02T08:00:00"}, "no offset"),
    ({"ask": "plan", "time": "9999-03-02T08:00:00Z"}, "2199"),
    ({"ask": "forecast", "callsign": "NONE1"}, "not a known departure"),
    ({"ask": "route", "stand": "99", "runway": "07"}, "no stand 99"),
    ({"ask": "route", "stand": "11"}, "needs a stand and a runway"),
    ({"event": "flight", "stand": "11"}, "needs a callsign"),
    ({**FLIGHT_EVENT, "stand": "15", "gate": "15"}, "unknown field 'gate'"),
    ({**FLIGHT_EVENT, "stand": "15", "aobt": "soon"}, "aobt 'soon'"),
    ({**FLIGHT_EVENT, "time": make_time(300), "stand": ["15"]}, "stand has an invalid type"),
    ({**FLIGHT_EVENT, "atot": make_time(90)}, "is in the future"),
    ({**FLIGHT_EVENT, "takeoff_weight_kg": float("inf")}, "not JSON"),
    ({**FLIGHT_EVENT, "takeoff_weight_kg": -5}, "takeoff_weight_kg"),
    ({**FLIGHT_EVENT, "stand": "\x00"}, "non-printable character"),
    ({**FLIGHT_EVENT, "callsign": "A" * 300}, "limit"),
    ({"event": "weather"}, "needs a metar"),
    ({"event": "weather", "metar": "fine day"}, "METAR"),
    ({"event": "position", "callsign": "ABC1", "latitude": 91, "longitude": 0}, "latitude is outside"),
    ({"event": "position", "callsign": "ABC1", "latitude": 55}, "needs a latitude and a longitude"),
    ({"event": "pin", "callsign": "NONE1", "tsat": NOW}, "not a known departure"),
    (
        {"event": "pin", "callsign": "ABC2", "tsat": "2026-03-02 08:10"},
        "tsat '2026-03-02 08:10' has no offset",
    ),
    ({"event": "taxiway_closure", "taxiway": "Q9"}, "no taxiway 'Q9'"),
    ({"event": "runway_change", "runway": "07", "to": "52"}, "no runway '52'"),
    ({"event": "wake_scheme", "scheme": "../icao"}, "scheme"),
    ({"event": "mark", "callsign": "ABC2", "stage": "gone"}, "the stages are"),
    ({"event": "batch", "events": [{**FLIGHT_EVENT, "stand": "15"}, {"event": "flight"}]}, "event 2"),
    ({"event": "batch", "events": [FLIGHT_EVENT, {"event": "ready", "callsign": "NONE1"}]}, "event 2"),
]


@pytest.mark.parametrize(
    ("line", "expected_message"), INVALID_REQUESTS, ids=[expected_message for _, expected_message in INVALID_REQUESTS]
)
def test_invalid_request_returns_error_and_preserves_state(client, line, expected_message):
    initial_outputs = capture_outputs(client.tower, make_time(1))
    response = client.send_raw(line)
    assert response["ok"] is False and expected_message in response["error"] and len(response["error"]) < 500
    assert capture_outputs(client.tower, make_time(1)) == initial_outputs
    assert client(ask="forecast", callsign="ABC1")["callsign"] == "ABC1"


VALID_REQUESTS = [
    {**FLIGHT_EVENT, "stand": "15", "aobt": NOW, "deicing": True, "takeoff_weight_kg": 6e4, "typed": True},
    {"event": "weather", "metar": "ZZZZ 020800Z 07012KT 9999 03/01 Q1013", "condition": "rain"},
    {"event": "position", "callsign": "ABC1", "latitude": 55.2, "longitude": 2.4, "onground": True},
    {"event": "mark", "callsign": "ABC2", "stage": "ready"},
    {"event": "wake_scheme", "table": {}},
    {"ask": "route", "stand": "11", "runway": "07", "entry": "A1", "type": "A320", "closed": ["B"]},
    {"ask": "what_if", "events": [FLIGHT_EVENT]},
    {"ask": "movements", "since": NOW},
    {"ask": "audit", "since": NOW, "limit": 5},
    {"event": "import", "flights": [{"callsign": "NEW1"}], "columns": ["ctot"], "source": "list", "timestamp": NOW},
    {"event": "message", "text": "(DLA-ABC2-XWRN0850-EGLL-0)"},
    *({"event": kind, **fields} for kind, (fields, _) in CONTROL_CASES.items()),
]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@given(JSON_VALUES)
def test_arbitrary_field_values_cause_no_internal_error(value):
    client = DispatcherClient()
    for request in VALID_REQUESTS:
        for name in ("time", *request):
            assert client.send_raw(request | {name: value}).get("code") != "internal_error"
    client(ask="board")


FIELD_VALUES = [
    None, True, 7, 200.5, "", " A1", "'A1", "NA", "-", "é", "H", "h", "X", "HEAVY", "arrival", "A" * 201, NOW,
    "2026-03-02T16:00:00+08:00", "2026-03-02 08:00:00.25z", "2026-03-02T08:00:00", "9999-12-31T23:59:59-01:00",
]  # fmt: skip


@pytest.mark.parametrize("value", FIELD_VALUES, ids=lambda value: str(value)[:25])
def test_byte_order_mark_changes_no_response(value):
    """Only the lenient parser accepts the mark, so this compares it with the typed decoder."""
    plain_client, marked_client = DispatcherClient(), DispatcherClient()
    position = {"event": "position", "callsign": "ABC1", "latitude": 55.2, "longitude": 2.4}
    for request, names in (
        (FLIGHT_EVENT, ("timestamp", "source", "typed", *Flight.__struct_fields__)),
        (position, Position.__struct_fields__),
        ({"ask": "forecast", "callsign": "ABC1"}, ("flight", "flight_id", "callsign")),
    ):
        for name in ("id", "time", *names):
            line = encode_requests([{"time": NOW, **request, name: value}]).encode()
            assert plain_client.send_raw(line) == marked_client.send_raw(BOM_UTF8 + line)
    assert plain_client(ask="movements") == marked_client(ask="movements")


@given(st.floats() | st.integers(-(10**6), 10**6).map(lambda hundredths: hundredths / 100))
def test_forecast_rounding_equals_that_of_predict(value):
    assert repr(round_to_tenth(value)) == repr(round(value, 1))


@pytest.mark.parametrize("time_field", ["time", "timestamp"])
def test_batch_item_with_earlier_time_does_not_overwrite_newer_value(client, time_field):
    client(event="flight", callsign="NEW1", stand="12")
    item = {"event": "flight", "callsign": "NEW1", "stand": "11", time_field: "2026-03-02T07:00:00Z"}
    (ignored,) = client(event="batch", events=[item])["ignored"]
    assert (ignored["field"], ignored["reason"]) == ("stand", "superseded")


def test_resent_metar_does_not_replace_newer_one(client):
    for group in ("020750Z 27010KT 9000", "020650Z 27010KT 0200 FG"):
        client(event="weather", metar=f"METAR XWRN {group} 10/05 Q1015")
    assert client(ask="board")["weather"]["visibility_m"] == 9000

from datetime import date, timedelta

import pytest
from support.tower_factory import capture_outputs, get_stages, load_demo_model, make_departure, make_time

from holdshort import Flight
from holdshort.engine.replay import Replay, create_demo_replay, get_demo_peak_time
from holdshort.errors import InputError

FLIGHTS = [
    make_departure("ABC1", sobt=make_time(0), aobt=make_time(2), atot=make_time(12)),
    make_departure("ABC1", stand="31", sobt=make_time(5), aobt=make_time(6), atot=make_time(15)),
    make_departure("LATE1", sobt=make_time(-600), aobt=make_time(20), atot=make_time(30)),
    Flight("IN1", runway="07", stand="12", aldt=make_time(25), aibt=make_time(31)),
]


def test_replay_applies_only_events_up_to_current_time():
    replay = Replay(load_demo_model(), FLIGHTS, at=make_time(4))
    actual_times = [(flight.callsign, flight.aobt, flight.atot) for flight in replay.tower.movements()]
    assert actual_times == [("LATE1", None, None), ("ABC1", make_time(2), None), ("ABC1", None, None)]
    assert [block.callsign for block in replay.tower.plan(make_time(4)).blocks] == ["IN1"]
    assert not replay.finished
    replay.advance_to(make_time(31))
    assert replay.finished
    assert [flight.atot for flight in replay.tower.movements()] == [make_time(12), make_time(15), make_time(30), None]


def test_replay_is_independent_of_step_size(demo_day):
    incremental_replay, single_step_replay = (Replay(load_demo_model(), *demo_day) for _ in range(2))
    end = single_step_replay.now + timedelta(hours=10)
    while incremental_replay.now < end:
        incremental_replay.advance_to(incremental_replay.now + timedelta(minutes=5))
    assert single_step_replay.advance_to(end) > 300
    assert capture_outputs(incremental_replay.tower, end) == capture_outputs(single_step_replay.tower, end)


def test_demo_replay_repeats_on_any_date_and_across_midnight():
    replay = create_demo_replay(load_demo_model(), get_demo_peak_time(date(2031, 12, 31)))
    initial_stages = get_stages(replay.tower, replay.now)
    assert "taxiing" in initial_stages.values()
    replay.advance_to(replay.now + timedelta(days=1))
    assert get_stages(replay.tower, replay.now) == initial_stages


def test_demo_arrivals_are_forecast_before_landing():
    replay = create_demo_replay(load_demo_model())
    expected_rows = [row for row in replay.tower.board(replay.now).arrivals if row.stage == "expected"]
    assert len(expected_rows) > 3
    assert all(row.forecast.in_block > row.flight.eldt > replay.now for row in expected_rows)


def test_replay_rejects_history_without_times():
    with pytest.raises(InputError, match="no flights with times"):
        Replay(load_demo_model(), [make_departure("ABC1")])

import json
import os
import sqlite3
from contextlib import closing
from copy import replace
from pathlib import Path

import pytest
from support.tower_factory import (
    capture_outputs,
    copy_open_journal,
    get_stages,
    load_demo_model,
    make_departure,
    make_time,
    make_tower,
    make_tower_from_events,
    simulate_noisy_day,
)
from support.track_builder import TrackBuilder, iter_positions

import holdshort
from holdshort import Flight, HoldshortError, JournalError, Model, Tower, Weather, controls
from holdshort.engine import is_journal, read_journal_history


@pytest.fixture
def journal_path(tmp_path):
    return tmp_path / "journal"


def execute_sql(journal_path, statement):
    with closing(sqlite3.connect(journal_path, isolation_level=None)) as database:
        database.execute(statement)


@pytest.mark.parametrize("trained", [True, False])
def test_restart_preserves_forecasts_plan_and_online_model(journal_path, trained):
    model = load_demo_model() if trained else Model(load_demo_model().airport, "bare", "bare")
    events = simulate_noisy_day()
    reference_tower, restarted_tower = Tower(model), Tower(model, journal_path)
    for event_number, (time, event) in enumerate(events, 1):
        for tower in (reference_tower, restarted_tower):
            tower.update(event, time)
            if event_number % 50 == 0:
                tower.plan(time)
        if event_number % 620 == 0:
            journal_path = copy_open_journal(journal_path, f"restart {event_number}")
            restarted_tower.close()
            restarted_tower = Tower(model, journal_path)
            assert capture_outputs(restarted_tower, time) == capture_outputs(reference_tower, time)
    with restarted_tower:
        assert len(restarted_tower.accuracy(time).outcomes) > 150
        assert capture_outputs(restarted_tower, time) == capture_outputs(reference_tower, time)


def test_aircraft_tracking_continues_after_restart(journal_path, monkeypatch):
    monkeypatch.setattr("holdshort.engine.journal._MAX_TRANSACTIONS", 40)
    reports = [(time, position) for position, time in iter_positions(TrackBuilder().add_departure().build_table())]
    midpoint_index = len(reports) // 2
    make_tower_from_events(reports[:midpoint_index], journal_path).close()
    with make_tower_from_events(reports[midpoint_index:], journal_path) as tower:
        assert tower.movements()[0].atot
        assert tower.movements() == make_tower_from_events(reports).movements()


def test_typed_values_and_undo_stack_persist_across_restart(journal_path):
    with make_tower(make_departure("ABC1", tobt=make_time(10)), journal=journal_path) as tower:
        tower.update(Flight("ABC1", tobt=make_time(20)), make_time(1), typed=True)
    with make_tower_from_events([(make_time(2), Flight("ABC1", tobt=make_time(30)))], journal_path) as tower:
        assert tower.movements()[0].tobt == make_time(20)
        assert tower.undo(make_time(3)) == "TOBT of ABC1"
        assert tower.movements()[0].tobt == make_time(10)


def test_archive_retains_flights_and_weather_for_archive_days(journal_path, monkeypatch):
    monkeypatch.setattr("holdshort.engine.state._MIN_RETAINED_FLIGHTS", 10)
    monkeypatch.setattr("holdshort.engine.state._EVICTION_SAMPLE_COUNT", 16)
    monkeypatch.setattr("holdshort.engine.journal._MAX_TRANSACTIONS", 40)
    sizes = []
    for week in range(6):
        with Tower(load_demo_model(), journal_path, archive_days=10) as tower:
            for time in map(make_time, range(week * 10080, (week + 1) * 10080, 120)):
                tower.update(Flight(f"IN{time:%d%H}", aldt=time, aibt=time), time)
                tower.update(Weather(temperature_c=time.day), time)
            flights, (history_flights, observations) = tower.movements(), read_journal_history(journal_path)
            assert history_flights[-len(flights) :] == flights
        sizes.append(journal_path.stat().st_size)
    assert 10 <= (flights[-1].aldt - flights[0].aldt).days <= 12
    assert {flight.aldt for flight in flights} <= {time for time, _ in observations}
    assert max(sizes[3:]) < 1.2 * max(sizes[:3])
    assert is_journal(journal_path) and not is_journal(__file__)


def test_audit_log_records_sources_and_issued_times_across_restarts(journal_path):
    with make_tower(journal=journal_path) as tower:
        tower.update(make_departure("ABC1", tobt=make_time(10)), make_time(0), source="aodb")
        (planned,) = tower.plan(make_time(0)).departures
    with make_tower(journal=journal_path) as tower:
        tower.update(Flight("ABC1", stand="12"), make_time(1), typed=True, source="ground")
        killed_path = copy_open_journal(journal_path, "killed")
    with make_tower(journal=killed_path) as tower:
        tower.undo(make_time(2), source="ground")
        entries = tower.read_audit_log()
        assert tower.read_audit_log(make_time(1), limit=1) == entries[-1:]
    assert [(entry.revision, entry.source, entry.kind, entry.label) for entry in entries] == [
        (1, "aodb", "events", None),
        (2, "", "plan", None),
        (3, "ground", "events", "stand of ABC1"),
        (4, "ground", "undo", "stand of ABC1"),
    ]
    assert [(times.tsat, times.ttot) for times in entries[1].targets] == [(planned.tsat, planned.ttot)]


def test_flipped_bit_in_wal_file_loses_nothing_silently(journal_path):
    with make_tower(*(make_departure(f"ABC{n}", tobt=make_time(n)) for n in range(100)), journal=journal_path):
        killed_path = copy_open_journal(journal_path, "killed")
    content = killed_path.with_name("journal-wal").read_bytes()
    for offset in (0, 9, 17, 30, 37, 41, 50, *range(100, len(content), len(content) // 6), len(content) - 9):
        damaged_path = copy_open_journal(killed_path, f"damaged at {offset}")
        damaged_path.with_name("journal-lock").unlink()
        damaged_path.with_name("journal-wal").write_bytes(
            content[:offset] + bytes([content[offset] ^ 4]) + content[offset + 1 :]
        )
        try:
            with make_tower(journal=damaged_path) as tower:
                assert tower.notice or len(tower.movements()) == 100
        except JournalError as error:
            assert error.code == "journal_corrupt"


@pytest.mark.parametrize(("file_name", "size"), [("journal-wal", 100_000), ("journal-wal", 0), ("journal", 0)])
def test_truncated_journal_sets_notice(journal_path, file_name, size):
    with make_tower(*(make_departure(f"ABC{n}", tobt=make_time(n)) for n in range(50)), journal=journal_path):
        killed_path = copy_open_journal(journal_path, "killed")
    os.truncate(killed_path.with_name(file_name), size)
    with make_tower(journal=killed_path) as tower:
        assert "changes are lost" in tower.notice


def test_zero_byte_journal_sets_notice(journal_path):
    journal_path.touch()
    with make_tower(journal=journal_path) as tower:
        assert "empty file" in tower.notice


def test_each_model_retains_its_learning(journal_path):
    def forecast_next_day(tower):
        probe_tower = tower.copy()
        probe_tower.update(make_departure("NEXT1", aobt=make_time(2000)), make_time(2000))
        return probe_tower.forecast("NEXT1", make_time(2000)).taxi_out_s

    other_model = Model(load_demo_model().airport, "bare", "bare")
    with make_tower_from_events(simulate_noisy_day(departure_count=40), journal_path) as tower:
        expected_s, flights = forecast_next_day(tower), tower.movements()
        assert expected_s != pytest.approx(forecast_next_day(make_tower()))
        killed_path = copy_open_journal(journal_path, "killed")
        tower.replace_model(other_model)
        assert (tower.model, tower.movements()) == (other_model, flights)
        assert forecast_next_day(tower) == pytest.approx(forecast_next_day(Tower(other_model)))
    Tower(other_model, killed_path).close()
    for path in (journal_path, killed_path):
        with make_tower(journal=path) as tower:
            assert forecast_next_day(tower) == pytest.approx(expected_s)


def test_reindented_airport_file_is_the_same_model(journal_path, tmp_path):
    source_path = Path(__file__).parents[2] / "compatibility" / "version-1" / "airport.geojson"
    (tmp_path / "airport.geojson").write_text(json.dumps(json.loads(source_path.read_text()), indent=7))
    with Tower(holdshort.load(source_path), journal_path) as tower:
        tower.update(make_departure("ABC1", aobt=make_time(0)), make_time(0))
        tower.update(Flight("ABC1", atot=make_time(20)), make_time(20))
    with Tower(holdshort.load(tmp_path / "airport.geojson"), journal_path) as tower:
        assert tower.notice is None
        assert len(tower.accuracy(make_time(40)).outcomes) == 1


def test_pack_change_preserves_flights_and_controls_and_sets_notice(journal_path):
    with make_tower(
        make_departure("ABC1", aobt=make_time(0)), make_departure("ABC2", tobt=make_time(9)), journal=journal_path
    ) as tower:
        tower.update(controls.NotReady("ABC2"), make_time(0))
    for model in (replace(load_demo_model(), identity="refitted", source_digest=""), Model(None, "no layout", "other")):
        with Tower(model, journal_path) as tower:
            assert "another pack (Wrenmoor" in tower.notice
            assert get_stages(tower, make_time(1)) == {"ABC1": "taxiing", "ABC2": "not ready"}
        with Tower(model, journal_path) as tower:
            assert tower.notice is None


def test_journal_is_locked_until_writer_closes(journal_path):
    with make_tower(journal=journal_path) as first_tower, pytest.raises(JournalError, match="in use by another tower"):
        Tower(load_demo_model(), journal_path)
    with pytest.raises(HoldshortError, match="closed"):
        first_tower.update(make_departure("ABC1"), make_time(0))
    Tower(load_demo_model(), journal_path).close()


@pytest.mark.parametrize(
    ("statement", "expected_message"),
    [
        ("PRAGMA user_version = 99", "has format 99"),
        ("PRAGMA application_id = 7", "not a Holdshort journal"),
        ("INSERT INTO transactions VALUES (2, x'00', 0)", "is corrupt"),
        ("UPDATE snapshot SET state = x'00'", "is corrupt"),
        ("DELETE FROM snapshot", "is corrupt"),
        ("DROP TABLE archive", "is corrupt"),
    ],
)
def test_corrupt_or_incompatible_journal_is_rejected_and_unmodified(journal_path, statement, expected_message):
    make_tower(make_departure("ABC1"), journal=journal_path).close()
    execute_sql(journal_path, statement)
    original_bytes = journal_path.read_bytes()
    with pytest.raises(JournalError, match=expected_message):
        Tower(load_demo_model(), journal_path)
    assert journal_path.read_bytes() == original_bytes


def test_non_journal_file_is_rejected_and_unmodified(journal_path):
    journal_path.write_text("callsign,aobt\n")
    with pytest.raises(JournalError, match="not a Holdshort journal"):
        Tower(load_demo_model(), journal_path)
    assert journal_path.read_text() == "callsign,aobt\n"
    assert list(journal_path.parent.iterdir()) == [journal_path]

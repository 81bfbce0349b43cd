from datetime import UTC, datetime

import pytest
from support.airport_factory import build_airport, build_area

import holdshort
from holdshort.forecast.handovers import compute_handover_times
from holdshort.storage.airport_file import write_airport

NOW = datetime(2024, 6, 15, 9, tzinfo=UTC)
AREAS = [build_area("GROUND", -100, -100, 3100, 600), build_area("TOWER", -100, -100, 3100, 40, priority=5)]


@pytest.mark.parametrize("areas", [[], AREAS], ids=["at the holding point", "beyond it"])
@pytest.mark.parametrize("time_factor", [1, 10])
def test_handover_times_are_ordered_between_off_block_and_takeoff(tmp_path, areas, time_factor):
    write_airport(build_airport(*areas), tmp_path / "airport.geojson")
    model = holdshort.load(tmp_path / "airport.geojson")
    tower, route = holdshort.Tower(model), model.route("G1", "09")
    tower.update(holdshort.Flight("ABC1", stand="G1", runway="09", aobt=NOW), NOW)
    forecast = tower.forecast("ABC1", NOW)
    expected_handovers = compute_handover_times(
        route.replace_link_times([time_factor * time_s for time_s in route.link_times_s]), forecast
    )
    times = [NOW, *expected_handovers, forecast.takeoff]
    assert len(expected_handovers) == route.handovers > 0
    assert times == sorted(set(times))


@pytest.mark.parametrize(
    ("areas", "time_field", "has_time"), [([], "tobt", False), ([], "aobt", True), (AREAS, "aobt", False)]
)
def test_open_ended_stop_leaves_only_times_of_a_taxiing_flight_before_the_runway(tmp_path, areas, time_field, has_time):
    write_airport(build_airport(*areas), tmp_path / "airport.geojson")
    tower = holdshort.Tower(holdshort.load(tmp_path / "airport.geojson"))
    tower.update(holdshort.Flight("ABC1", stand="G1", runway="09", **{time_field: NOW}), NOW)
    tower.update(holdshort.controls.DepartureStop(), NOW)
    times = compute_handover_times(tower.route("ABC1"), tower.forecast("ABC1", NOW))
    assert (times[-1] is not None) == has_time

"""Forecasts from positions keep the runway model's known minima."""

import pytest
from support.track_builder import START_TIME, TrackBuilder, iter_positions, merge_tables

from holdshort import Flight, Tower
from holdshort.timestamps import to_datetime


@pytest.mark.parametrize(("leader_type", "min_gap_s", "max_gap_s"), [("A388", 179, 181), (None, 60, 150)])
@pytest.mark.parametrize("is_leader_airborne", [False, True])
def test_tracked_forecast_keeps_known_wake_spacing(demo_model, leader_type, min_gap_s, max_gap_s, is_leader_airborne):
    leader = TrackBuilder("LEAD1", address=1).push_back().taxi_to_hold().line_up().hold_position(60).take_off()
    follower = TrackBuilder(start_offset_s=40).push_back().taxi_to_hold().hold_position(300)
    now = to_datetime(leader.milestones["atot"] + (25 if is_leader_airborne else -50))
    tower = Tower(demo_model)
    tower.update(Flight("LEAD1", type=leader_type, runway="07"), to_datetime(START_TIME))
    tower.update(Flight("ABC123", type="A320", runway="07"), to_datetime(START_TIME))
    for position, time in iter_positions(merge_tables(leader.build_table(), follower.build_table())):
        if time <= now:
            tower.update(position, time)
    forecast, rows = tower.forecast("ABC123", now), {row.flight.callsign: row for row in tower.board(now).rows}
    leader_takeoff = rows["LEAD1"].flight.atot if is_leader_airborne else rows["LEAD1"].forecast.takeoff
    assert forecast == rows["ABC123"].forecast and "live position" in forecast.basis
    assert min_gap_s <= (forecast.takeoff - leader_takeoff).total_seconds() <= max_gap_s

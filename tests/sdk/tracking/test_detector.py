import math
from copy import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.track_builder import IDEAL_RECEIVER, STAND_56, START_TIME, TrackBuilder, get_demo_airport, merge_tables

from holdshort.airport.airport import Airport
from holdshort.tracking.airport_index import AirportIndex
from holdshort.tracking.detector import MilestoneDetector
from holdshort.tracking.link_matcher import LinkMatcher
from holdshort.tracking.milestones import MilestoneType
from holdshort_training.simulation.tracks import ReceiverModel

TIMESTAMP_COLUMN = pl.col("timestamp")


def detect_movements(table, layout_airport=None):
    """Return the departures and the arrivals detected in `table`."""
    airport_index, milestones = AirportIndex(layout_airport or get_demo_airport()), []
    detector = MilestoneDetector(airport_index, lambda event, track, movement: milestones.append((event, movement)))
    numeric_columns = pl.col("altitude", "groundspeed", "onground").cast(pl.Float64).fill_null(math.nan)
    for time, address, callsign, lat, lon, *values in merge_tables(table).with_columns(numeric_columns).iter_rows():
        x, y = airport_index.projection.to_xy(lat, lon)
        if airport_index.is_in_coverage(x, y):
            detector.process_reports([(address, callsign, time, x, y, *values, math.nan)])
    detector.close_all_tracks()
    return [
        [detected_movement for event, detected_movement in milestones if event is milestone_type]
        for milestone_type in (MilestoneType.AIRBORNE, MilestoneType.ARRIVED)
    ]


def detect_single_departure(table, layout_airport=None):
    (departure,), arrivals = detect_movements(table, layout_airport)
    assert not arrivals
    return departure


def assert_milestone_times(movement, builder, tolerance_s=3):
    assert {name: getattr(movement, name) for name in builder.milestones} == pytest.approx(
        builder.milestones, abs=tolerance_s
    )


def build_runway_only_airport():
    return Airport(replace(get_demo_airport().layout, taxiways=[], stands=[], holding_points=[], areas=[]))


def test_departure_has_all_milestones():
    builder = TrackBuilder().push_back().taxi_to_hold().hold_position(70).line_up().hold_position(40).take_off()
    movement = detect_single_departure(builder.build_table())
    assert_milestone_times(movement, builder)
    assert (movement.stand, movement.runway, movement.entry, movement.backtrack_m) == ("51", "07", "A1", 0)
    assert movement.holding_line_assumed is False
    assert movement.holding_s == pytest.approx(40, abs=5)
    assert movement.liftoff_speed_kt == pytest.approx(140, abs=5)


def test_link_matcher_returns_traversal_times():
    traversals = LinkMatcher(get_demo_airport()).match_links(
        detect_single_departure(TrackBuilder().add_departure().build_table()).path
    )
    taxiway_a_traversals = [traversal for traversal in traversals if traversal.link.name == "A"]
    assert sum(traversal.link.length_m for traversal in taxiway_a_traversals) == pytest.approx(1560, abs=5)
    assert all(
        traversal.end - traversal.start == pytest.approx(traversal.link.length_m / 8, abs=3)
        for traversal in taxiway_a_traversals
    )


def test_intersection_departure_reports_entry_taxiway():
    movement = detect_single_departure(TrackBuilder().push_back().taxi_to_hold(450).line_up().take_off().build_table())
    assert (movement.entry, movement.entry_distance_m) == ("A2", pytest.approx(450, abs=10))


def test_backtrack_entry_time_is_holding_line_crossing():
    builder = TrackBuilder().push_back().taxi_to_hold(2330).line_up().move_to((2690, 0)).hold_position(20).take_off(-1)
    movement = detect_single_departure(builder.build_table())
    assert_milestone_times(movement, builder)
    assert (movement.runway, movement.entry, movement.backtrack_m) == ("25", "A5", pytest.approx(360, abs=10))


def test_arrival_has_landing_stand_and_in_block():
    builder = TrackBuilder().add_arrival()
    departures, (movement,) = detect_movements(builder.build_table())
    assert_milestone_times(movement, builder)
    assert (departures, movement.runway, movement.stand) == ([], "07", "51")


def test_landing_with_rapid_exit_is_detected():
    builder = (
        TrackBuilder()
        .add_approach()
        .mark_milestone("aldt")
        .add_roll(68, 24)
        .move_to((1650, 0), (1950, 190), (2240, 190), speed_m_s=17)
    )
    table = builder.move_to((2330, 190)).build_table()
    placeholder = (
        pl.when(TIMESTAMP_COLUMN.lt(builder.milestones["aldt"] + 35)).then(pl.col("altitude") + 900).otherwise(0)
    )
    _, (movement,) = detect_movements(table.with_columns(altitude=placeholder))
    assert_milestone_times(movement, builder)


def test_turnaround_produces_arrival_and_departure():
    builder = TrackBuilder().add_arrival().hold_position(1500).add_departure()
    (departure,), (arrival,) = detect_movements(builder.build_table(ReceiverModel()))
    times = arrival.aldt, arrival.aibt, departure.aobt, departure.runway_entry, departure.atot
    assert times == pytest.approx(tuple(builder.milestones.values()), abs=5)


def test_runway_only_layout_uses_default_holding_line():
    builder = TrackBuilder().add_departure()
    movement = detect_single_departure(builder.build_table(), build_runway_only_airport())
    assert_milestone_times(movement, builder, 4)
    assert (movement.holding_line_assumed, movement.stand, movement.entry) == (True, None, None)


def test_runway_entry_tolerates_lateral_drift():
    builder = TrackBuilder().add_departure()
    builder.rows = [(time, along, left + 55, height) for time, along, left, height in builder.rows]
    movement = detect_single_departure(builder.build_table(), build_runway_only_airport())
    assert movement.runway_entry == pytest.approx(builder.milestones["runway_entry"], abs=4)


def build_track_to_holding_point():
    return TrackBuilder().push_back().taxi_to_hold()


NON_DEPARTURE_SCENARIOS = {
    "tow": lambda: TrackBuilder().push_back().move_to((STAND_56[0], 400), STAND_56, speed_m_s=3).hold_position(600),
    "crossing": lambda: TrackBuilder().push_back().taxi_to_hold(450).move_to((450, -200)).hold_position(30),
    "inspection": lambda: (
        build_track_to_holding_point().line_up().add_roll(0, 38).move_to((2600, 0), speed_m_s=38).add_roll(38, 30)
    ),
    "road beside the runway": lambda: TrackBuilder(start_position=(-2000, -70)).move_to((5000, -70), speed_m_s=33),
    "rejected take-off": lambda: (
        build_track_to_holding_point().line_up().add_roll(0, 62).add_roll(62, 6).move_to((2330, 0), (2330, 190))
    ),
    "go-around": lambda: TrackBuilder().add_approach(55).add_steps(70, 70, 0, 35),
    "low pass": lambda: TrackBuilder().add_approach(57).add_steps(25, 70).add_steps(60, 70, 0, 35),
    "touch-and-go": lambda: TrackBuilder().add_approach().add_roll(68, 50).add_roll(50, 70).add_steps(60, 70, 0, 35),
    "overflight": lambda: TrackBuilder().add_approach(0).add_steps(200, 80, 0, 5),
    "helicopter": lambda: TrackBuilder().hold_position(60).add_steps(20, 0, 0, 10).add_steps(100, 5, 45, 10),
}


@pytest.mark.parametrize("has_altitudes", [True, False])
@pytest.mark.parametrize("receiver", [IDEAL_RECEIVER, ReceiverModel()], ids=["clean", "noisy"])
@pytest.mark.parametrize("scenario", NON_DEPARTURE_SCENARIOS)
def test_non_departure_scenarios_produce_no_movements(scenario, receiver, has_altitudes):
    table = NON_DEPARTURE_SCENARIOS[scenario]().build_table(receiver)
    assert detect_movements(table if has_altitudes else table.with_columns(altitude=None)) == [[], []]


def test_stop_and_go_produces_only_arrival():
    departures, arrivals = detect_movements(
        TrackBuilder().add_approach().add_roll(68, 0).hold_position(10).take_off().build_table()
    )
    assert (len(departures), len(arrivals)) == (0, 1)


def test_second_entry_is_used_after_rejected_takeoff():
    builder = (
        build_track_to_holding_point()
        .line_up()
        .add_roll(0, 40)
        .add_roll(40, 6)
        .move_to((1020, 0), (840, 90), (720, 190), (0, 190), (0, 120))
    )
    builder.line_up().take_off()
    assert_milestone_times(detect_single_departure(builder.build_table()), builder)


def test_runway_crossing_is_not_reported_as_entry():
    builder = (
        TrackBuilder(start_position=(450, -400))
        .hold_position(30)
        .move_to((450, 190), (0, 190), (0, 120))
        .line_up()
        .take_off()
    )
    assert_milestone_times(detect_single_departure(builder.build_table()), builder)


@pytest.mark.parametrize("pressure_ft", [-900, 0, 1100])
@pytest.mark.parametrize("flag", [True, False, None])
def test_detection_ignores_pressure_offset_and_constant_ground_flag(pressure_ft, flag):
    builder = TrackBuilder().add_departure()
    table = builder.build_table(replace(IDEAL_RECEIVER, pressure_offset_ft=pressure_ft)).with_columns(onground=flag)
    assert_milestone_times(detect_single_departure(table), builder)


def test_departure_is_detected_without_ground_altitudes():
    builder = TrackBuilder().add_departure()
    is_airborne = builder.milestones["atot"] - 10 <= TIMESTAMP_COLUMN
    table = builder.build_table().with_columns(altitude=pl.when(is_airborne).then("altitude"), onground=~is_airborne)
    assert_milestone_times(detect_single_departure(table), builder)


@pytest.mark.parametrize("interval_s", [5, 10])
def test_departure_is_detected_from_sparse_positions(interval_s):
    builder = TrackBuilder().add_departure()
    assert_milestone_times(
        detect_single_departure(builder.build_table().gather_every(interval_s)), builder, interval_s / 2 + 1
    )


@pytest.mark.parametrize("name", ["aobt", "runway_entry", "atot"])
def test_milestone_in_track_gap_is_none(name):
    builder = TrackBuilder().push_back().taxi_to_hold().line_up().hold_position(60).take_off()
    milestone_time = builder.milestones.pop(name)
    movement = detect_single_departure(
        builder.build_table().filter(~TIMESTAMP_COLUMN.is_between(milestone_time - 15, milestone_time + 28))
    )
    assert getattr(movement, name) is None
    assert_milestone_times(movement, builder)


def test_off_block_is_detected_after_repeated_positions():
    builder = TrackBuilder().add_departure()
    coordinates = pl.col("latitude", "longitude")
    table = builder.build_table().with_columns(
        pl.when(builder.milestones["aobt"] + 7 < TIMESTAMP_COLUMN).then(coordinates).otherwise(coordinates.first())
    )
    assert_milestone_times(detect_single_departure(table), builder)


def test_frozen_position_at_taxi_speed_produces_no_in_block():
    builder = (
        TrackBuilder()
        .add_approach()
        .add_roll(68, 10)
        .move_to((1650, 0), (1650, 300))
        .mark_milestone("lost")
        .hold_position(300)
    )
    coordinates, is_signal_lost = pl.col("latitude", "longitude"), TIMESTAMP_COLUMN.ge(builder.milestones["lost"])
    table = builder.build_table().with_columns(pl.when(is_signal_lost).then(coordinates.last()).otherwise(coordinates))
    _, (arrival,) = detect_movements(table, build_runway_only_airport())
    assert arrival.aldt and arrival.aibt is None


def test_track_starting_mid_taxi_has_no_off_block_or_stand():
    builder = TrackBuilder().add_departure()
    movement = detect_single_departure(
        builder.build_table().filter(TIMESTAMP_COLUMN.gt(builder.milestones.pop("aobt") + 220))
    )
    assert (movement.aobt, movement.stand) == (None, None)
    assert_milestone_times(movement, builder)


def test_holding_time_is_none_after_gap_on_runway():
    builder = TrackBuilder().push_back().taxi_to_hold().line_up().hold_position(60).take_off()
    entry_time = builder.milestones["runway_entry"]
    assert (
        detect_single_departure(
            builder.build_table().filter(~TIMESTAMP_COLUMN.is_between(entry_time + 8, entry_time + 60))
        ).holding_s
        is None
    )


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_noise_preserves_movement_count(seed):
    departure_builder, arrival_builder = (
        TrackBuilder().add_departure(),
        TrackBuilder("XYZ9", address=2, start_offset_s=600).add_arrival(),
    )
    table = merge_tables(
        departure_builder.build_table(ReceiverModel(), seed), arrival_builder.build_table(ReceiverModel(), seed + 1)
    )
    (departure,), (arrival,) = detect_movements(table)
    assert (departure.runway, arrival.runway) == ("07", "07")
    assert departure.atot == pytest.approx(departure_builder.milestones["atot"], abs=8)


STEP_STRATEGY = st.tuples(st.integers(1, 40), st.floats(-90, 90), st.floats(-9, 9), st.floats(-60, 60))


@given(st.lists(STEP_STRATEGY, min_size=1, max_size=10), st.integers(1, 9))
def test_milestones_are_ordered_and_within_track_bounds(steps, interval_s):
    builder = TrackBuilder(start_position=(0, 0))
    for step in steps:
        builder.add_steps(*step)
    departures, arrivals = detect_movements(builder.build_table(ReceiverModel()).gather_every(interval_s))
    for movement in departures + arrivals:
        times = [getattr(movement, name) for name in ("aobt", "runway_entry", "atot", "aldt", "aibt")]
        times = [START_TIME - 20, *filter(None, times), builder.rows[-1][0] + 20]
        assert times == sorted(times)


def test_departure_is_detected_if_track_is_offset_from_centreline():
    builder = TrackBuilder().add_departure()
    builder.rows = [(time, along_m, left_m + 20, altitude_ft) for time, along_m, left_m, altitude_ft in builder.rows]
    departure = detect_single_departure(builder.build_table())
    assert departure.runway == "07"
    assert departure.atot == pytest.approx(builder.milestones["atot"], abs=3)

"""Detection of runway entry: the holding line, crossing time, backtrack and holding time."""

from copy import replace

import numpy as np

from holdshort.airport.geometry import FloatArray, translate_point
from holdshort.airport.layout import Runway
from holdshort.tracking.airport_index import OVERRUN_M, AirportIndex, get_default_holding_distance_m
from holdshort.tracking.milestones import DetectedMovement
from holdshort.tracking.trajectory import (
    Trajectory,
    compute_median,
    compute_stationary_time_s,
    estimate_motion_start,
    interpolate_crossing_time,
    is_observed_at,
)

MIN_BACKTRACK_M = 120.0
"""An angled entry or a turn at the runway end covers less than this distance in reverse."""

_HOLDING_DISTANCE_RANGE_M = (35.0, 220.0)
_MAX_MATCH_DISTANCE_M = 25.0
_MAX_OVERSHOOT_M = 12.0
"""An aircraft that is holding short may be reported up to this far past the mapped line."""


def align_runway_to_roll(runway: Runway, roll: Trajectory) -> Runway:
    """Shift `runway` laterally onto `roll`, to correct inertial drift and errors in runway tables."""
    lateral_offset_m = compute_median(runway.to_runway_coordinates(roll.x, roll.y)[1]) if len(roll.time) >= 3 else 0.0
    if abs(lateral_offset_m) < runway.width_m / 3:
        return runway
    start, end = (
        translate_point(point, runway.heading_deg + 90, lateral_offset_m) for point in (runway.start, runway.end)
    )
    return replace(runway, start=start, end=end)


def detect_runway_entry(
    movement: DetectedMovement, airport_index: AirportIndex, runway: Runway, trajectory: Trajectory
) -> DetectedMovement:
    """Return `movement` with its entry fields set. `trajectory` must end at line-up or the roll's start."""
    trajectory = trajectory.remove_spikes()
    along, across = runway.to_runway_coordinates(trajectory.x, trajectory.y)
    # Negative inside the default holding lines, which also enclose the runway ends.
    holding_m = get_default_holding_distance_m(runway)
    outside_m = np.maximum(abs(across) - holding_m, np.maximum(-along, along - runway.length_m) - OVERRUN_M)
    outside_indexes = (outside_m > 0).nonzero()[0]
    last_outside_index = int(outside_indexes[-1]) if len(outside_indexes) else 0
    on_runway_indexes = last_outside_index + (abs(across[last_outside_index:]) < runway.width_m / 2).nonzero()[0]
    if not len(on_runway_indexes):
        return movement
    entry_index = int(on_runway_indexes[0])
    if entry_index and is_observed_at(trajectory.time, trajectory.time[entry_index - 1]):
        movement = replace(movement, entry_distance_m=round(max(float(along[entry_index]), 0.0)))
    backtrack_m = float(along[entry_index] - along[on_runway_indexes].min())
    if backtrack_m >= MIN_BACKTRACK_M or movement.entry_distance_m is not None:
        movement = replace(movement, backtrack_m=round(backtrack_m) if backtrack_m >= MIN_BACKTRACK_M else 0)

    signed_distances_m = _compute_holding_point_distances(airport_index, runway, trajectory, entry_index)
    is_line_assumed = signed_distances_m is None
    crossed_at = _find_crossing_time(
        trajectory.time[: entry_index + 1],
        -outside_m[: entry_index + 1] if signed_distances_m is None else signed_distances_m,
    )
    if crossed_at is None:
        return movement
    # Sample next to the runway, where the entry cannot be confused with the taxiway it branches from.
    adjacent_index = int(np.append((abs(across[: entry_index + 1]) > 0.7 * holding_m).nonzero()[0], 0).max())
    taxiway_name, taxiway_distance_m = airport_index.find_nearest_taxiway(
        float(trajectory.x[adjacent_index]), float(trajectory.y[adjacent_index])
    )
    return replace(
        movement,
        runway_entry=crossed_at,
        holding_line_assumed=is_line_assumed,
        entry=taxiway_name if taxiway_distance_m <= _MAX_MATCH_DISTANCE_M else None,
        holding_s=compute_stationary_time_s(trajectory, crossed_at, float(trajectory.time[-1])),
    )


def _compute_holding_point_distances(
    airport_index: AirportIndex, runway: Runway, trajectory: Trajectory, entry_index: int
) -> FloatArray | None:
    """Return the signed distance past the last holding point for each position up to `entry_index`."""
    points = airport_index.holding_points
    positions = trajectory.x[: entry_index + 1] + 1j * trajectory.y[: entry_index + 1]
    points = points[abs(points - positions[-1]) < 400]
    if not len(points) or entry_index < 2:
        return None
    along, across = runway.to_runway_coordinates(points.real, points.imag)
    beyond_ends_m = along - along.clip(0, runway.length_m)
    from_runway_m = np.hypot(across, beyond_ends_m)
    points = points[(from_runway_m > _HOLDING_DISTANCE_RANGE_M[0]) & (from_runway_m < _HOLDING_DISTANCE_RANGE_M[1])]
    first_index = int(np.append((abs(positions - positions[-1]) > 450).nonzero()[0], 0).max())
    starts, steps = positions[first_index:-1], positions[first_index + 1 :] - positions[first_index:-1]
    fractions = (((points[:, None] - starts) * steps.conj()).real / (abs(steps) ** 2 + 1e-9)).clip(0, 1)
    proximity_mask = abs(starts + fractions * steps - points[:, None]) <= _MAX_MATCH_DISTANCE_M
    if not proximity_mask.any():
        return None
    last_step = int(proximity_mask.any(axis=0).nonzero()[0][-1])
    point = points[proximity_mask[:, last_step].argmax()]
    offsets = positions - point
    distances_m = abs(offsets)
    before_index = int(np.append((distances_m[: first_index + last_step + 1] > 30).nonzero()[0], 0).max())
    after_index = min(first_index + last_step + 1, entry_index)
    heading = positions[after_index] - positions[before_index]
    if not heading:
        return None
    signed_distances_m = (offsets * heading.conjugate()).real / abs(heading)
    signed_distances_m[:before_index], signed_distances_m[after_index + 1 :] = (
        -distances_m[:before_index],
        distances_m[after_index + 1 :],
    )
    return np.asarray(signed_distances_m)


def _find_crossing_time(time: FloatArray, signed_distances_m: FloatArray) -> float | None:
    """Return the last crossing time or, for an aircraft that held on the line, when it moved off."""
    hold_short_indexes = (signed_distances_m[:-1] <= _MAX_OVERSHOOT_M).nonzero()[0]
    if not len(hold_short_indexes) or signed_distances_m[hold_short_indexes[-1] + 1] <= _MAX_OVERSHOOT_M:
        return None
    exit_index = int(hold_short_indexes[-1])
    holding_distances_m = signed_distances_m[(time >= time[exit_index] - 25) & (time <= time[exit_index] - 10)]
    if len(holding_distances_m) and compute_median(holding_distances_m) > -_MAX_OVERSHOOT_M / 2:
        arrival_index = int(np.append((signed_distances_m[:exit_index] < -_MAX_OVERSHOOT_M).nonzero()[0], -1).max()) + 1
        motion_start_time, speed_m_s = estimate_motion_start(
            time[arrival_index:], signed_distances_m[arrival_index:] - compute_median(holding_distances_m)
        )
        crossed_at = motion_start_time + max(-compute_median(holding_distances_m), 0.0) / max(speed_m_s, 1.0)
    elif len(before_line_indexes := (signed_distances_m[: exit_index + 1] <= 0).nonzero()[0]):
        crossed_at = interpolate_crossing_time(time, signed_distances_m, int(before_line_indexes[-1]), 0.0)
    else:
        return None
    return crossed_at if is_observed_at(time, crossed_at) else None

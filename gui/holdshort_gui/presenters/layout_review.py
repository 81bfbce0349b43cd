"""View models of an airport layout under review: its map, contents, problems and rules."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from itertools import combinations

from holdshort.airport import Airport, LayoutProblem, ProblemKind, is_generated, merge_runway_directions
from holdshort.runway import get_runway_dependency
from holdshort.tables import format_count
from holdshort_gui.presenters.map_geometry import MapGeometry, build_map_geometry
from holdshort_gui.presenters.summaries import DisplayMetric
from holdshort_gui.presenters.table_model import DisplayCell, DisplayColumn, DisplayRow, TextStyle, build_heading_row

PROBLEM_COLUMNS = (DisplayColumn("Name", "Maintenance 000"), DisplayColumn("Detail", "No route"))
RULE_COLUMNS = (DisplayColumn("Name", "GROUND_WEST00"), DisplayColumn("Detail", "Priority"))
PROPOSAL_KEY_PREFIX, DERIVED_KEY_PREFIX = "proposed:", "derived:"
_PROBLEM_TITLES = {
    ProblemKind.UNREACHABLE_STAND: "Stands with no route",
    ProblemKind.UNREACHABLE_RUNWAY: "Runways with no route",
}


def build_layout_geometry(airport: Airport) -> MapGeometry | None:
    """Return the map of `airport`, with bounds that include unconnected stands and runways."""
    if (geometry := build_map_geometry(airport)) is None:
        return None
    runway_ends = [point for runway in geometry.runways for point in (runway.start, runway.end)]
    xs, ys = zip(*geometry.bounds, *runway_ends, *(stand.point for stand in geometry.stands.values()), strict=True)
    return replace(geometry, bounds=((min(xs), min(ys)), (max(xs), max(ys))))


def build_layout_metrics(airport: Airport, problems: Sequence[LayoutProblem]) -> tuple[DisplayMetric, ...]:
    unreachable_count = sum(problem.kind is ProblemKind.UNREACHABLE_STAND for problem in problems)
    names = {taxiway.name for taxiway in airport.taxiways if not taxiway.lead_in and not is_generated(taxiway.name)}
    return (
        DisplayMetric("Airport", " ".join(dict.fromkeys(filter(None, (airport.icao, airport.name)))) or "Unnamed"),
        DisplayMetric("Runways", f"{len(merge_runway_directions(airport.runways.values()))}"),
        DisplayMetric("Stands with a route", f"{len(airport.stands) - unreachable_count:,} of {len(airport.stands):,}"),
        DisplayMetric("Named taxiways", f"{len(names):,}"),
        DisplayMetric("Control areas", f"{len(airport.areas) or 'None'}"),
    )


def build_named_row(key: str, name: str, detail: str, style: TextStyle = TextStyle.PLAIN) -> DisplayRow:
    return DisplayRow(key, (DisplayCell(name, style), DisplayCell(detail, TextStyle.MUTED)))


def build_problem_rows(problems: Sequence[LayoutProblem]) -> list[DisplayRow]:
    """Return `problems` under a heading per kind, smallest group first. A row's key is the problem's index."""
    groups: dict[ProblemKind, list[DisplayRow]] = {}
    for index, problem in sorted(enumerate(problems), key=lambda item: item[1].name):
        groups.setdefault(problem.kind, []).append(build_named_row(str(index), problem.name, problem.cause))
    rows = []
    for kind, group in sorted(groups.items(), key=lambda item: len(item[1])):
        title = _PROBLEM_TITLES.get(kind, kind.value.replace("_", " ").capitalize())
        rows += [build_heading_row(title, f"{len(group):,}"), *group]
    return rows


def iter_sid_proposal_rows(airport: Airport, proposed_groups: Mapping[str, str]) -> Iterator[DisplayRow]:
    if pending_groups := {sid: group for sid, group in proposed_groups.items() if sid not in airport.sid_groups}:
        yield build_heading_row("Proposed from your history", format_count(len(set(pending_groups.values())), "group"))
    for sid, group in sorted(pending_groups.items(), key=lambda item: item[::-1]):
        yield build_named_row(PROPOSAL_KEY_PREFIX + sid, sid, f"Group {group}", TextStyle.MUTED)


def iter_derived_dependency_rows(airport: Airport) -> Iterator[DisplayRow]:
    """Yield the dependent pairs of runway directions that the file does not override."""
    overridden_pairs = {frozenset(override.runways) for override in airport.dependencies}
    for pair in combinations(sorted(airport.runways), 2):
        if frozenset(pair) not in overridden_pairs and (dependency := get_runway_dependency(airport, *pair)):
            yield build_named_row(DERIVED_KEY_PREFIX + " ".join(pair), " ".join(pair), dependency.capitalize())

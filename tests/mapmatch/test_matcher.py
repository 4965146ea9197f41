"""Invariants of the matchers' results, on random networks and traces."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from synthetic_map import (
    PROJECTION,
    MatchSummary,
    add_noise,
    build_grid_streets,
    build_roads,
    build_trace,
    sample_path,
)

from fleettopics.mapmatch import LeuvenMatcher, Matcher
from fleettopics.mapmatch.hmm import lattice
from fleettopics.mapmatch.network import prepare
from fleettopics.mapmatch.network.hub_labels import EXACT_TICKS
from fleettopics.mapmatch.network.turn_graph import TICKS_PER_SECOND
from fleettopics.mapmatch.roads import build_roads_from_lines, read_roads
from fleettopics.simulate.fleet import Fleet
from fleettopics.simulate.plan import FleetPlan


def build_random_roads(seed):
    """Return a perturbed grid with one-ways, bans, a ring, and parallel and zero-length links."""
    rng = np.random.default_rng(seed)
    perturbed = {}
    streets = {
        name: [perturbed.setdefault(point, tuple(point + rng.normal(0, 25, 2))) for point in line]
        for name, line in build_grid_streets(9, 110).items()
    }
    corner, next_corner = streets["x0"][:2]
    streets["ring"] = [corner, (-100, -20), (-60, -120), corner]
    streets["twin"] = [corner, next_corner]
    roads = build_roads(
        streets,
        oneway=rng.choice(list(streets), 7).tolist(),
        banned=rng.choice(list(streets), (60, 2)).tolist(),
    )
    point = roads.links[:1].with_columns(
        pl.col("lon", "lat").list.gather([0, 0]), to_node="from_node", link_id=pl.lit(1, pl.Int64)
    )
    return type(roads)(pl.concat([point, roads.links]), roads.banned_turns)


def generate_random_walks(seed, traces=12, fixes=300):
    """Return random walks that ignore the roads, at varied intervals, with outliers and gaps."""
    rng = np.random.default_rng(seed)
    frames = []
    for index in range(traces):
        steps = rng.choice([0.2, 1, 5, 30, 90]) * rng.choice([1, 1, 1, 1, 6], fixes)
        velocity = np.repeat(rng.normal(0, 5, (fixes // 5, 2)), 5, axis=0)
        points = np.abs(np.cumsum(velocity * steps[:, None], axis=0) % 2400 - 1200) - 100
        points += (rng.random((fixes, 1)) < 0.03) * rng.normal(0, 400, (fixes, 2))
        sensors = {
            "speed_kmh": np.hypot(*velocity.T) * 3.6,
            "heading": np.degrees(np.arctan2(*velocity.T)) % 360,
            "occupied": np.cumsum(rng.random(fixes) < 0.05) % 2 == 1,
        }
        frame = build_trace(points, seconds=np.cumsum(steps), **(sensors if index % 2 else {}))
        frames.append(frame.with_columns(trace=index))
    return pl.concat(frames, how="diagonal")


def assert_valid_matches(roads, fixes, matches):
    links = {row["link_id"]: row for row in roads.links.iter_rows(named=True)}
    banned = set(roads.banned_turns.rows())
    points = matches.points.hstack(fixes.select("trace", "time", fix_lon="lon", fix_lat="lat"))
    assert (points["link_id"].is_null() == points["reason"].is_not_null()).all()
    points = points.drop_nulls("link_id")
    assert points["confidence"].drop_nulls().is_between(0, 1).all()

    covered_count = 0
    for segment in matches.segments.iter_rows(named=True):
        route, node = segment["links"], None
        for previous, signed_id in zip([0, *route], route, strict=False):
            link = links[abs(signed_id)]
            tail, head = [link["from_node"], link["to_node"]][:: np.sign(signed_id)]
            assert signed_id > 0 or not link["oneway"]
            assert node in (None, tail)
            assert (abs(previous), node, abs(signed_id)) not in banned
            node = head
        duration = (segment["end_time"] - segment["start_time"]).total_seconds() * 1000
        assert segment["entered_ms"][0] == 0
        assert np.diff([*segment["entered_ms"], duration + 1]).min() >= 0
        segment_points = points.filter(
            pl.col("trace") == segment["trace"],
            pl.col("time").is_between(segment["start_time"], segment["end_time"]),
        )
        visited = segment_points.select(
            (pl.col("link_id") * (2 * pl.col("forward") - 1)).rle().struct[1]
        )
        remaining = iter(route)
        assert all(link in remaining for link in visited.to_series())
        assert (segment_points["onward_m"][:-1] >= 0).all()
        assert segment_points["onward_m"][-1] is None
        covered_count += segment_points.height
    assert covered_count == points.height > 0

    def project_to_metres(lon, lat):
        return np.column_stack(PROJECTION.project(np.asarray(lon), np.asarray(lat)))

    lines = {
        key: shapely.LineString(project_to_metres(row["lon"], row["lat"]))
        for key, row in links.items()
    }
    matched_xy = project_to_metres(points["lon"], points["lat"])
    assert (
        shapely.distance(shapely.points(matched_xy), [lines[i] for i in points["link_id"]]).max()
        < 0.05
    )
    distances = np.hypot(*(matched_xy - project_to_metres(points["fix_lon"], points["fix_lat"])).T)
    assert points["distance_m"].to_numpy() == pytest.approx(distances, abs=0.1)
    assert distances.max() < 200


@pytest.mark.parametrize("seed", range(8))
def test_routes_are_connected_legal_and_consistent_with_points(seed):
    roads, fixes = build_random_roads(seed), generate_random_walks(seed)
    assert_valid_matches(roads, fixes, Matcher(roads).match_traces(fixes))


def test_leuven_routes_are_connected_legal_and_consistent_with_points():
    roads, fixes = build_random_roads(0), generate_random_walks(0, traces=4, fixes=25)
    assert_valid_matches(roads, fixes, LeuvenMatcher(roads).match_traces(fixes))


def test_leuven_and_default_matcher_agree_on_a_simple_trace():
    roads = build_roads(build_grid_streets())
    points = add_noise(sample_path([(40, 150), (450, 150), (450, 560)], interval_s=8), 4)
    points[3] = (9000, 9000)
    fixes = build_trace(points, interval_s=8)
    default, leuven = MatchSummary(roads, fixes), MatchSummary(roads, fixes, LeuvenMatcher)
    assert default.routes == leuven.routes == ["y1 y1 y1 x3 x3 x3"]
    assert default.streets == leuven.streets


def test_trace_result_is_independent_of_batch_and_thread():
    matcher, fixes = Matcher(build_random_roads(1)), generate_random_walks(1, traces=70)
    batched = matcher.match_traces(fixes)
    with ThreadPoolExecutor(4) as pool:
        individual = type(batched).concat(
            list(pool.map(matcher.match_traces, fixes.partition_by("trace")))
        )
    assert batched.points.equals(individual.points)
    assert batched.segments.equals(individual.segments)


@pytest.mark.parametrize("matcher", [Matcher, LeuvenMatcher])
def test_result_schema_is_unchanged_for_empty_or_unmatched_input(matcher):
    match = matcher(build_roads(build_grid_streets(2))).match_traces
    baseline = match(build_trace([(70, 0)]))
    for fixes in build_trace([(70, 0)])[:0], build_trace([(9000, 0), (np.nan, 0)]):
        assert match(fixes).points.schema == baseline.points.schema
        assert match(fixes).points["link_id"].null_count() == fixes.height
        assert match(fixes).segments.equals(baseline.segments[:0])


@pytest.mark.parametrize("seed", range(3))
def test_hub_label_costs_are_within_tolerance_of_dijkstra(seed):
    *_, (start, turns), labels = prepare.prepare_network(build_random_roads(seed), None)
    arc_count = len(start) // 2
    outgoing = turns[: start[arc_count]]
    exact = dijkstra(
        csr_array(
            (outgoing["ticks"], outgoing["arc"], start[: arc_count + 1]), (arc_count, arc_count)
        )
    )
    table = np.full((2 * arc_count, arc_count), np.inf)
    rows = np.repeat(np.arange(2 * arc_count), np.diff(labels.start))
    table[rows, labels.entries["hub"]] = labels.entries["route_cost"] >> 16
    for source in np.flatnonzero(np.diff(start[: arc_count + 1]))[::7]:
        actual, expected = (table[source] + table[arc_count:]).min(axis=1), exact[source]
        assert (actual >= expected).all()
        assert (actual == expected)[expected <= EXACT_TICKS].all()
        assert (actual <= 1.07 * expected)[
            expected <= prepare.PRECISIONS[0][0] * TICKS_PER_SECOND
        ].all()


def test_labels_shrink_when_the_entry_limit_is_exceeded(monkeypatch):
    roads, fixes = build_random_roads(3), generate_random_walks(3, traces=4)
    baseline = len(prepare.prepare_network(roads, None).labels.entries)
    monkeypatch.setattr(prepare, "SAMPLE_ARC_COUNT", 28)
    assert len(prepare.prepare_network(roads, None).labels.entries) == baseline
    monkeypatch.setattr(prepare, "MAX_LABEL_ENTRIES", 1000)
    assert len(prepare.prepare_network(roads, None).labels.entries) < 0.8 * baseline
    assert_valid_matches(roads, fixes, Matcher(roads).match_traces(fixes))


def test_label_cache_is_reused_unless_truncated_or_roads_change(tmp_path, monkeypatch):
    roads, fixes = build_random_roads(2), generate_random_walks(2, traces=2)
    build_calls, build = [], prepare.build_labels
    monkeypatch.setattr(
        prepare, "build_labels", lambda *args: build_calls.append(1) or build(*args)
    )
    first = Matcher(roads, cache_dir=tmp_path).match_traces(fixes)
    assert Matcher(roads, cache_dir=tmp_path).match_traces(fixes).points.equals(first.points)
    assert len(build_calls) == 1
    # Cached labels must not cause a second compilation.
    assert len(lattice._run_forward_pass.signatures) == 1

    (cached,) = tmp_path.iterdir()
    cached.write_bytes(cached.read_bytes()[:-100])
    assert Matcher(roads, cache_dir=tmp_path).match_traces(fixes).points.equals(first.points)
    Matcher(type(roads)(roads.links), cache_dir=tmp_path)
    assert len(build_calls) == 3


def test_matcher_works_with_an_unwritable_cache_directory(tmp_path):
    (tmp_path / "file").touch()
    matcher = Matcher(build_roads(build_grid_streets(2)), cache_dir=tmp_path / "file" / "cache")
    assert matcher.match_traces(build_trace([(70, 0)])).segments.height == 1


def test_link_across_the_antimeridian_is_matched():
    roads = build_roads_from_lines([[(179.995, -16.8), (-179.995, -16.8)]])
    fixes = build_trace([(0, 0)] * 2, interval_s=30).with_columns(
        lon=pl.Series([179.999, -179.999]), lat=-16.8
    )
    points = Matcher(roads).match_traces(fixes).points
    assert points["lon"].to_list() == pytest.approx([179.999, -179.999], abs=1e-7)
    assert points["onward_m"][0] == pytest.approx(213, abs=1)


def test_simulated_monaco_fleet_is_matched_without_banned_turns(shared_data):
    roads = read_roads(shared_data / "roads/monaco.osm.pbf")
    plan = FleetPlan(taxis=6, days=1, interval_s=15)
    fixes = Fleet(roads.links, plan, banned_turns=roads.banned_turns).generate_fixes()
    fixes = fixes.sort("vehicle", "time").with_columns(trace=pl.col("vehicle").rle_id())
    matches = Matcher(roads).match_traces(fixes)
    assert matches.points["link_id"].eq_missing(fixes["link_id"]).mean() > 0.9
    turns = matches.segments.select(
        from_link=pl.col("links").list.slice(0, pl.col("links").list.len() - 1),
        to_link=pl.col("links").list.slice(1),
    )
    driven_turns = {(a, abs(b)) for row in turns.rows() for a, b in zip(*row, strict=True)}
    bans = roads.banned_turns.join(roads.links, left_on="from_link", right_on="link_id").select(
        pl.when(pl.col("via_node") == pl.col("to_node")).then(1).otherwise(-1)
        * pl.col("from_link"),
        "to_link",
    )
    assert bans.height > 0
    assert not driven_turns & set(bans.rows())

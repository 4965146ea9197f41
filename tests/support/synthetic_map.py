"""Build synthetic roads and traces from coordinates in metres, with the origin in Lisbon."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from fleettopics.mapmatch import Matcher
from fleettopics.mapmatch.network.projection import LocalProjection
from fleettopics.mapmatch.roads import build_roads_from_lines

PROJECTION = LocalProjection(-9.14, 38.72)
START_TIME = datetime(2025, 6, 2, 8, tzinfo=UTC)


def convert_to_degrees(points):
    return np.column_stack(PROJECTION.unproject(*np.asarray(points, float).T))


def build_roads(streets, *, oneway=(), banned=(), **attributes):
    """Build `Roads` from `streets`, which maps names to lines.

    `oneway` lists street names, `banned` lists (from, to) pairs of names, and each of `attributes`
    maps street names to values.
    """
    roads = build_roads_from_lines(
        [convert_to_degrees(line) for line in streets.values()],
        name=list(streets),
        oneway=[name in oneway for name in streets],
        **{key: [values.get(name) for name in streets] for key, values in attributes.items()},
    )
    ends = roads.links.unpivot(["from_node", "to_node"], index=["link_id", "name"])
    turns = ends.join(ends, "value").filter(
        pl.format("{} {}", "name", "name_right").is_in([" ".join(pair) for pair in banned])
    )
    turns = turns.select(from_link="link_id", via_node="value", to_link="link_id_right")
    return replace(roads, banned_turns=turns)


def build_grid_streets(block_count=6, block_size=150):
    """Return a square grid: streets x0, x1, ... run north, and y0, y1, ... run east."""
    ticks = range(0, (block_count + 1) * block_size, block_size)
    north = {f"x{n}": [(x, y) for y in ticks] for n, x in enumerate(ticks)}
    return north | {f"y{n}": [(x, y) for x in ticks] for n, y in enumerate(ticks)}


def sample_path(corners, *, interval_s=5.0, speed=10.0):
    """Return a position every `interval_s` along the line through `corners`, at `speed` m/s."""
    corners = np.asarray(corners, float)
    cumulative_length = np.append(0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T)))
    offsets = np.arange(0, cumulative_length[-1] + 1e-6, interval_s * speed)
    return np.column_stack([np.interp(offsets, cumulative_length, axis) for axis in corners.T])


def add_noise(points, noise, seed=0):
    return np.asarray(points) + np.random.default_rng(seed).normal(0, noise, np.shape(points))


def build_trace(points, *, interval_s=5.0, seconds=None, **columns):
    seconds = np.arange(len(points)) * interval_s if seconds is None else np.asarray(seconds)
    lon, lat = convert_to_degrees(points).T
    elapsed = pl.Series(np.rint(seconds * 1e6)).cast(pl.Int64).cast(pl.Duration("us"))
    return pl.DataFrame(
        {"trace": 0, "time": elapsed + START_TIME, "lon": lon, "lat": lat, **columns}
    )


class MatchSummary:
    """A matcher's result by street name. In `routes`, a trailing ' marks a reversed link."""

    def __init__(self, roads, fixes, matcher=Matcher):
        matches = matcher(roads).match_traces(fixes)
        self.points, self.segments = matches.points, matches.segments
        names = dict(roads.links.select("link_id", "name").rows())
        self.streets = [names.get(link) for link in self.points["link_id"]]
        self.routes = [
            " ".join(names[abs(link)] + ("" if link > 0 else "'") for link in links)
            for links in self.segments["links"]
        ]
        self.route_length_m = self.points["onward_m"].sum()

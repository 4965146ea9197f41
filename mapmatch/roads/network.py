"""The network's link and banned-turn tables, and the splitting of ways into links."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
lazy import pyarrow as pa
lazy import shapely

from fleettopics.common.geodesy import compute_geodesic_lengths_m

from .ids import compute_link_ids, compute_node_ids

LINK_SCHEMA = pl.Schema(
    {
        "link_id": pl.Int64(),
        "osm_way_id": pl.Int64(),
        "source_id": pl.String(),
        "name": pl.String(),
        "highway": pl.String(),
        "oneway": pl.Boolean(),
        "from_node": pl.Int64(),
        "to_node": pl.Int64(),
        "maxspeed_kmh": pl.Float32(),
        "access": pl.String(),
        "length_m": pl.Float64(),
        "lon": pl.List(pl.Float64),
        "lat": pl.List(pl.Float64),
    }
)
TURN_SCHEMA = pl.Schema({"from_link": pl.Int64(), "via_node": pl.Int64(), "to_link": pl.Int64()})
WAY_COLUMNS = ("osm_way_id", "source_id", "name", "highway", "oneway", "maxspeed_kmh", "access")


@dataclass(frozen=True)
class Roads:
    """A road network.

    Attributes:
        links: The links, in `LINK_SCHEMA` and sorted by `link_id`. A one-way link's geometry runs
            in the direction of travel. A link may start and end at the same node, and several may
            connect the same two nodes. `access` is null for an unrestricted road.
        banned_turns: The forbidden turns between links, in `TURN_SCHEMA`.
    """

    links: pl.DataFrame
    banned_turns: pl.DataFrame = field(default_factory=TURN_SCHEMA.to_frame)

    def to_linestrings(self) -> np.ndarray:
        """Return the links' geometries as Shapely LineStrings."""
        lon, lat = (
            self.links[name].explode(empty_as_null=False).to_numpy() for name in ("lon", "lat")
        )
        link = np.repeat(np.arange(len(self.links)), self.links["lon"].list.len())
        return shapely.linestrings(lon, lat, indices=link)


def add_coordinates(links: pl.DataFrame, lines: np.ndarray) -> pl.DataFrame:
    """Add `lon` and `lat` from Shapely lines: the inverse of `Roads.to_linestrings`."""
    sizes = shapely.get_num_points(lines).astype(np.int64)
    first, last = sizes.cumsum() - sizes, sizes.cumsum() - 1
    lon, lat = shapely.get_coordinates(lines).T
    return links.with_columns(
        lon=_gather_slices(lon, first, last), lat=_gather_slices(lat, first, last)
    )


def build_roads_from_lines(lines: Sequence[ArrayLike], **attributes: Any) -> Roads:
    """Build a network from lines, which are connected wherever they share a point.

    Args:
        lines: Each line's (lon, lat) points.
        **attributes: Any of `WAY_COLUMNS`, as one value for all lines or a list with one per line.
    """
    coordinates = [np.asarray(line, dtype=np.float64) for line in lines]
    lon, lat = np.concatenate(coordinates).T
    way = np.repeat(
        np.arange(len(coordinates)), [len(line_coordinates) for line_coordinates in coordinates]
    )
    ways = pl.DataFrame({"way": np.arange(len(coordinates)), **attributes}, strict=False)
    points = pl.DataFrame({"way": way, "node": compute_node_ids(lon, lat), "lon": lon, "lat": lat})
    return Roads(split_ways_into_links(ways, points))


def split_ways_into_links(ways: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """Split `ways` at every node that occurs more than once in `points`.

    `points` holds [way, node, lon, lat], in order along each way. `way` is a row index of `ways`,
    which holds any of `WAY_COLUMNS`. A point with a null `lon` is missing from the extract: its way
    ends before it and resumes after it.
    """
    points = _drop_missing_and_repeated_points(points)
    if points.is_empty():
        return LINK_SCHEMA.to_frame()
    section, node, lon, lat = (
        points[name].to_numpy() for name in ("section", "node", "lon", "lat")
    )
    is_last = np.append(section[1:] != section[:-1], True)
    split_indices = np.flatnonzero(
        is_last | np.roll(is_last, 1) | points["node"].is_duplicated().to_numpy()
    )
    starts_link = ~is_last[split_indices[:-1]]
    first, last = split_indices[:-1][starts_link], split_indices[1:][starts_link]

    ways = ways.with_columns(
        (pl.col(name) if name in ways.columns else pl.lit(None)).cast(LINK_SCHEMA[name]).alias(name)
        for name in WAY_COLUMNS
    )
    links = ways[points["way"].to_numpy()[first]].with_columns(
        pl.col("oneway").fill_null(False),
        from_node=node[first],
        to_node=node[last],
        length_m=_compute_link_lengths_m(lon, lat, first, last),
        lon=_gather_slices(lon, first, last),
        lat=_gather_slices(lat, first, last),
    )
    links = links.with_columns(link_id=compute_link_ids(links, second_node=node[first + 1]))
    return links.select(LINK_SCHEMA.names()).sort("link_id")


def _drop_missing_and_repeated_points(points: pl.DataFrame) -> pl.DataFrame:
    """Number each way's contiguous sections, and keep those with at least two distinct nodes."""
    starts_section = pl.col("way").ne_missing(pl.col("way").shift()) | pl.col("lon").is_null()
    return (
        points.with_columns(section=starts_section.cum_sum())
        .drop_nulls("lon")
        .filter(
            pl.any_horizontal(
                pl.col(name).ne_missing(pl.col(name).shift()) for name in ("section", "node")
            )
        )
        .filter(pl.col("section").is_duplicated())
    )


def _compute_link_lengths_m(
    lon: np.ndarray, lat: np.ndarray, first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    step_lengths = np.append(compute_geodesic_lengths_m(lon, lat), 0.0)
    return np.add.reduceat(step_lengths, np.column_stack([first, last]).ravel())[::2]


def _gather_slices(values: np.ndarray, first: np.ndarray, last: np.ndarray) -> pl.Series:
    """Return `values[first : last + 1]` for each pair of indices, as a list column."""
    sizes = last - first + 1
    offsets = np.append(0, sizes.cumsum())
    indices = np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], sizes)
    return build_list_series(pl.Series(values[indices]), offsets)


def build_list_series(values: pl.Series, offsets: np.ndarray) -> pl.Series:
    """Split `values` at `offsets` into a list column."""
    # Given NumPy arrays, PyArrow would import pandas, which takes a second.
    lists = pa.LargeListArray.from_arrays(pl.Series(offsets).to_arrow(), values.to_arrow())
    return pl.Series(values.name, lists)

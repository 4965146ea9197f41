"""Match an unsorted pandas, GeoPandas or Polars frame, without a database."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import platformdirs
import polars as pl
lazy import geopandas
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyproj

from fleettopics.common.errors import InputError

from .matcher import Matcher
from .postprocess.results import REASONS, Matches
from .roads import Roads, read_roads

# The column names recognized for each role, case-insensitively, unless `columns` overrides them.
DEFAULT_COLUMN_NAMES = {
    "vehicle": ("vehicle", "vehicle_id", "taxi_id", "trip_id", "track_id", "traj_id", "trace"),
    "time": ("time", "timestamp", "datetime", "t"),
    "lon": ("lon", "lng", "long", "longitude"),
    "lat": ("lat", "latitude"),
    "speed_kmh": ("speed_kmh",),
    "heading": ("heading", "bearing", "course"),
    "occupied": ("occupied",),
}
LINK_COLUMNS = ("link_id", "osm_way_id", "source_id", "name")
UNUSABLE_REASON = "no time or position"
MAX_UNIX_TIME = 1e11


def match(frame: Any, roads: Any, *, columns: Mapping[str, str] | None = None) -> Any:
    """Match each fix in `frame` to a road link.

    Args:
        frame: A pandas or Polars DataFrame with `time`, `lon` and `lat`, or a GeoDataFrame of
            points with `time`, in any row order. `vehicle`, `speed_kmh`, `heading` and `occupied`
            are used if present.
        roads: The path of an OpenStreetMap file, a GraphML file or a line layer; an OSMnx graph; a
            GeoDataFrame of lines; or `Roads`.
        columns: Maps any of the column names above to its name in `frame`.

    Returns:
        A frame of the same type and row order, with the added columns `link_id`, `osm_way_id`,
        `source_id`, `street`, `forward`, `distance_m`, `confidence`, `matched_lon`, `matched_lat`
        and `reason`.

    Raises:
        InputError: An argument is invalid, or no fix is near the roads.
    """
    rows, fixes, network, matches = _match_frame(frame, roads, columns, lines=False)
    points = matches.points.with_columns(
        *fixes.select("trace", "time"),
        reason=pl.col("reason").replace_strict(dict(enumerate(REASONS)), return_dtype=pl.String),
    )
    added = (
        rows.select("trace", "time", "usable")
        .join(points, ["trace", "time"], how="left", maintain_order="left")
        .select(pl.when("usable").then(pl.exclude("reason")), "reason")
        .join(network.links.select(LINK_COLUMNS), "link_id", how="left", maintain_order="left")
        .select(
            *("link_id", "osm_way_id", "source_id"),
            pl.col("name").alias("street"),
            *("forward", "distance_m", "confidence"),
            matched_lon="lon",
            matched_lat="lat",
            reason=pl.when("usable").then("reason").otherwise(pl.lit(UNUSABLE_REASON)),
        )
    )
    if conflicts := [name for name in added.columns if name in frame.columns]:
        raise InputError(
            f"the frame already has {', '.join(conflicts)}: rename or drop those columns"
        )
    if isinstance(frame, pl.DataFrame):
        return frame.hstack(added)
    return frame.assign(
        **{name: column.array for name, column in _convert_to_pandas(added).items()}
    )


def routes(frame: Any, roads: Any, *, columns: Mapping[str, str] | None = None) -> Any:
    """Match the fixes in `frame`, and return the routes driven.

    Args:
        frame: The fixes, as for `match`.
        roads: The road network, as for `match`.
        columns: Maps the standard column names to those in `frame`, as for `match`.

    Returns:
        A GeoDataFrame with one row per connected route: `vehicle`, `start_time`, `end_time`, its
        geometry, and the lists `links`, `entered_ms`, `occupied` and `speed_kmh`. A link that is
        driven against its geometry has its id negated.

    Raises:
        InputError: An argument is invalid, or no fix is near the roads.
    """
    rows, _, _, matches = _match_frame(frame, roads, columns, lines=True)
    vehicles = rows.select("trace", "vehicle").unique("trace")
    segments = vehicles.join(matches.segments, "trace", maintain_order="right").drop("trace")
    lines = geopandas.GeoSeries.from_wkb(segments["line"].to_numpy(), crs=4326)
    return geopandas.GeoDataFrame(segments.drop("line").to_pandas(), geometry=lines)


def _match_frame(
    frame: Any, roads: Any, columns: Mapping[str, str] | None, lines: bool
) -> tuple[pl.DataFrame, pl.DataFrame, Roads, Matches]:
    rows = _standardize_frame(frame, dict(columns or {}))
    fixes = rows.filter("usable").unique(["trace", "time"], keep="first").sort("trace", "time")
    _check_vehicles_are_separate(rows.filter("usable"))
    network = read_roads(roads)
    cache_dir = platformdirs.user_cache_path("fleettopics") / "roads"
    matches = Matcher(network, cache_dir=cache_dir).match_traces(fixes, lines=lines)
    if fixes.height and matches.segments.is_empty():
        link_starts = network.links.select(pl.col("lon", "lat").list.first())
        raise InputError(
            f"no fix lies near the roads: the fixes are around {_format_median_position(fixes)} "
            f"and the roads around {_format_median_position(link_starts)}. "
            "Are lon and lat swapped, or not in degrees?"
        )
    return rows, fixes, network, matches


def _format_median_position(points: pl.DataFrame) -> str:
    return "lon {:.2f}, lat {:.2f}".format(*points.select("lon", "lat").median().row(0))


def _standardize_frame(frame: Any, columns: dict[str, str]) -> pl.DataFrame:
    if unknown := sorted(columns.keys() - DEFAULT_COLUMN_NAMES.keys()):
        raise InputError(
            f"columns= takes the keys {', '.join(DEFAULT_COLUMN_NAMES)}, not {unknown[0]}"
        )
    if not isinstance(frame, pl.DataFrame) and not isinstance(frame, pd.DataFrame):
        raise InputError(f"the fixes must be a DataFrame, not a {type(frame).__name__}")
    series_by_role = (
        _extract_coordinates(frame) if hasattr(frame, "crs") and "lon" not in columns else {}
    )
    available = _get_columns_and_index(frame)
    by_lowercase_name = {str(name).strip().lower(): name for name in available}
    for role, default_names in DEFAULT_COLUMN_NAMES.items():
        detected = (by_lowercase_name[name] for name in default_names if name in by_lowercase_name)
        name = columns.get(role, next(detected, None))
        if name in available and role not in series_by_role:
            series_by_role[role] = _convert_to_polars(name, available[name])
        elif role not in series_by_role and (role in columns or role in ("time", "lon", "lat")):
            raise InputError(
                f"the frame has no column {columns.get(role, role)!r}, only "
                f"{', '.join(map(str, available))}: name it with columns={{{role!r}: ...}}"
            )

    rows = pl.DataFrame(
        {role: _cast_column(role, column) for role, column in series_by_role.items()}
    )
    if "vehicle" not in series_by_role:
        rows = rows.with_columns(vehicle=pl.lit(None, pl.String))
    usable = pl.col("time").is_not_null() & pl.col("lon").is_finite() & pl.col("lat").is_finite()
    return rows.with_columns(
        trace=pl.col("vehicle").rank("dense").fill_null(0), usable=usable.fill_null(False)
    )


def _get_columns_and_index(frame: Any) -> dict[Any, Any]:
    """Return the columns and pandas index levels by name. Trajectories often have a time index."""
    available = {name: frame[name] for name in frame.columns}
    if not isinstance(frame, pl.DataFrame):
        for level, name in enumerate(frame.index.names):
            values = frame.index.get_level_values(level).to_series()
            if name is not None or values.dtype.kind == "M":
                available.setdefault(name or "time", values)
    return available


def _convert_to_polars(name: Any, column: Any) -> pl.Series:
    if isinstance(column, pl.Series):
        return column
    if column.ndim > 1:
        raise InputError(f"the frame has more than one column named {name!r}")
    try:
        return cast(pl.Series, pl.from_pandas(column))
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(f"column {name!r} has mixed or unsupported types: {error}") from error


def _extract_coordinates(frame: Any) -> dict[str, pl.Series]:
    try:
        points = frame.geometry if frame.crs is None else frame.geometry.to_crs(4326)
    except pyproj.exceptions.ProjError as error:
        raise InputError(
            f"the fixes' coordinate system {frame.crs.name!r} cannot be transformed to WGS 84"
        ) from error
    if not (points.geom_type.dropna() == "Point").all():
        raise InputError("the fixes must have one Point geometry per row")
    return {"lon": pl.Series(np.asarray(points.x)), "lat": pl.Series(np.asarray(points.y))}


def _cast_column(role: str, column: pl.Series) -> pl.Series:
    if column.dtype == pl.Object:
        raise InputError(f"{role} has the unsupported type Object: cast it to text or numbers")
    try:
        if role == "vehicle":
            return column
        if role == "time":
            return _parse_times(column)
        numbers = column.cast(pl.Float64).fill_nan(None)
        return numbers != 0 if role == "occupied" else numbers
    except pl.exceptions.PolarsError as error:
        expected = "ISO 8601 times, datetimes or Unix seconds" if role == "time" else "numbers"
        raise InputError(f"{role} must hold {expected}: {str(error).splitlines()[0]}") from error


def _parse_times(column: pl.Series) -> pl.Series:
    """Convert `column` to UTC. Only differences matter, so naive times are read as UTC."""
    if column.dtype.is_numeric():
        seconds = column.cast(pl.Float64).fill_nan(None)
        if (seconds.abs() > MAX_UNIX_TIME).any():
            raise InputError("time is too large for Unix seconds: convert it to datetimes")
        column = (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    elif column.dtype == pl.String:
        if not column.str.contains(r"^\d{4}").all():
            raise pl.exceptions.SchemaError("a date must start with its year")
        column = column.str.to_datetime(time_zone="UTC")
    elif column.dtype != pl.Datetime:
        raise pl.exceptions.SchemaError(f"its type is {column.dtype}")
    return column.dt.cast_time_unit("us").dt.convert_time_zone("UTC")


def _check_vehicles_are_separate(rows: pl.DataFrame) -> None:
    """Raise `InputError` if traces appear to interleave vehicles, which would give false routes."""
    steps = rows.sort("trace", "time").select(pl.col("trace", "time", "lon", "lat").diff())
    degrees = (pl.col("lon").abs() * 0.5 + pl.col("lat").abs()).alias("degrees")
    impossible = degrees > 0.002 + pl.col("time").dt.total_seconds() * 0.001
    if (
        steps.height >= 20
        and steps.filter(pl.col("trace") == 0, impossible).height > steps.height / 4
    ):
        raise InputError(
            "over 25% of consecutive fixes imply an impossible speed for one vehicle: "
            "name the column that tells vehicles apart with columns={'vehicle': ...}"
        )


def _convert_to_pandas(frame: pl.DataFrame) -> Any:
    """Use nullable dtypes, so that an unmatched fix's null does not convert the ids to floats."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return frame.to_arrow().to_pandas(types_mapper=nullable.get)

"""Convert data frames for loading, and read query results into data frames."""

import gc
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import psycopg
import shapely
import sqlalchemy
from psycopg import sql
from psycopg.adapt import Transformer

from fleettopics.common.errors import InputError
from fleettopics.common.timezones import prefer_package_rules, to_local_time
from fleettopics.etl.tables.frames import GEOMETRY_COLUMNS
from fleettopics.sql import bulk, migrate, results
from fleettopics.sql.database import Connection, Database
from fleettopics.sql.queries import use_local_time, use_user_search_path

Params = Mapping[str, Any] | Sequence[Any] | None

ROWS_PER_BATCH = 12_000  # small, so the server sends the next batch while one is decoded
_TIME_TYPES = {"timestamp": pl.Datetime("us"), "timestamptz": pl.Datetime("us", "UTC")}
# As text, times would take as long to parse as all the other columns together.
_TO_MICROSECONDS = sql.SQL(
    "case when isfinite({0}) then (date_part('epoch', {0}) * 1e6)::bigint end"
)
_TEXT_TYPES = ("text", "varchar", "bpchar", "name")


def convert_to_polars(frame: pd.DataFrame | pl.DataFrame) -> pl.DataFrame:
    """Convert `frame` for the GPS reader. Points that have a CRS become WGS 84 coordinates."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"frame must be a pandas or Polars DataFrame, not a {type(frame).__name__}"
        )
    table = pd.DataFrame(frame)
    if index_names := [name for name in table.index.names if name and name not in table.columns]:
        table = table.reset_index(index_names)  # a trace is often indexed by its time
    if not table.columns.map(str).is_unique:
        raise InputError("two of the frame's columns have the same name")
    columns = [
        _convert_series(column).alias(str(name))
        for name, column in table.items()
        if column.dtype.name != "geometry"
    ]
    if isinstance(frame, gpd.GeoDataFrame) and frame.active_geometry_name:
        columns += _extract_coordinates(frame.geometry)
    return pl.DataFrame(columns)


def _convert_series(column: pd.Series) -> pl.Series:
    # An object column may mix types or time zones; strings preserve both.
    try:
        return pl.Series(column.astype("string") if column.dtype == object else column)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(
            f"the frame's column {column.name!r} of type {column.dtype} cannot be read: {error}"
        ) from error


def _extract_coordinates(points: gpd.GeoSeries) -> list[pl.Series]:
    if other_types := sorted(set(points.geom_type.dropna()) - {"Point"}):
        raise InputError(
            f"the frame's geometry must be points, but it holds {', '.join(other_types)}"
        )
    points = points.to_crs(4326) if points.crs else points
    return [
        pl.Series(name, values.to_numpy(), nan_to_null=True)
        for name, values in zip(GEOMETRY_COLUMNS, (points.x, points.y), strict=True)
    ]


def create_engine(database: Database) -> sqlalchemy.Engine:
    """Return an engine whose connections use the dataset's search path and time zone."""
    prefer_package_rules()

    def connect() -> Connection:
        connection = database.connect()
        use_local_time(connection)
        use_user_search_path(connection)
        connection.autocommit = False
        return connection

    return sqlalchemy.create_engine(
        "postgresql+psycopg://", creator=connect, poolclass=sqlalchemy.NullPool
    )


def read_query(
    database: Database, relation_or_query: str | sqlalchemy.ClauseElement, params: Params = None
) -> pd.DataFrame:
    """Read a relation or query, with local times. A result with a geometry is a GeoDataFrame."""
    if not isinstance(relation_or_query, str):
        if not isinstance(relation_or_query, sqlalchemy.ClauseElement):
            raise InputError(
                "relation_or_query must be a string or a SQLAlchemy statement, "
                f"not a {type(relation_or_query).__name__}"
            )
        if params and not isinstance(params, Mapping):
            raise InputError("the parameters of a SQLAlchemy statement must be a mapping")
    with create_engine(database).connect() as engine_connection:
        connection: Any = engine_connection.connection.driver_connection
        connection.read_only = True
        migrate.read_format(connection, database)  # raises for a newer format version
        if not isinstance(relation_or_query, str):
            statement = relation_or_query.params(dict(params or {}))
            compiled = statement.compile(
                engine_connection, compile_kwargs={"render_postcompile": True}
            )
            relation_or_query, params = str(compiled), compiled.params
        result = results.describe_result(connection, relation_or_query, params)
        with _disable_garbage_collection():
            rows, geometries_by_name = _fetch_result(connection, result)
        columns = {
            c.name: geometries_by_name[c.name]
            if c.name in geometries_by_name
            else _convert_to_pandas(rows[c.name], c, connection)
            for c in result.columns
        }
    table = pd.DataFrame(columns, copy=False)
    return gpd.GeoDataFrame(table, geometry=result.geometries[0]) if result.geometries else table


@contextmanager
def _disable_garbage_collection() -> Iterator[None]:
    """Disable the collector, which would repeatedly scan the growing heap of geometries."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _fetch_result(
    connection: Connection, result: results.Result
) -> tuple[pl.DataFrame, dict[str, gpd.GeoSeries]]:
    times = {
        c.name: _TO_MICROSECONDS.format(c.identifier)
        for c in result.columns
        if c.type_name in _TIME_TYPES
    }
    batches, geometries_by_name = [], defaultdict(list)
    for batch in bulk.query_batches(connection, result.build_select(times), ROWS_PER_BATCH):
        batches.append(batch.drop(result.geometries))
        for name in result.geometries:
            geometries_by_name[name].append(
                shapely.from_wkb(batch[name].str.decode("hex").to_numpy())
            )
    return pl.concat(batches), {
        n: _build_geoseries(np.concatenate(parts), n) for n, parts in geometries_by_name.items()
    }


def _convert_to_pandas(
    values: pl.Series, column: results.Column, connection: Connection
) -> pd.Series:
    if column.type_name in _TIME_TYPES:
        times = values.cast(_TIME_TYPES[column.type_name])
        if column.type_name == "timestamp":
            return times.to_pandas()
        return _convert_timezone(times, connection.info.parameter_status("TimeZone") or "UTC")
    if values.dtype == pl.String and column.type_name not in _TEXT_TYPES:  # arrays, JSON, intervals
        load = Transformer(connection).get_loader(column.type_oid, psycopg.pq.Format.TEXT).load
        return pd.Series([None if text is None else load(text.encode()) for text in values])
    if values.has_nulls() and (values.dtype.is_integer() or values.dtype == pl.Boolean):
        # pandas would convert to floats for the nulls, and large ids would lose precision.
        nullable = "boolean" if values.dtype == pl.Boolean else str(values.dtype)
        return values.to_pandas(use_pyarrow_extension_array=True).astype(nullable)
    return values.to_pandas()


def _convert_timezone(times: pl.Series, timezone: str) -> pd.Series:
    """Return `times` in `timezone`, or in UTC if pandas has cached outdated rules for it."""
    utc = times.to_pandas()
    local = utc.dt.tz_convert(timezone)
    if pl.Series(local.dt.tz_localize(None)).equals(to_local_time(times, timezone)):
        return local
    warnings.warn(
        f"pandas has already loaded the system's outdated rules for {timezone}, so {times.name} "
        "is in UTC; update the system's tzdata, or set PYTHONTZPATH to an empty string",
        stacklevel=2,
    )
    return utc


def _build_geoseries(geometries: np.ndarray, name: str) -> gpd.GeoSeries:
    srids = set(pl.Series(shapely.get_srid(geometries)).unique()) - {-1}
    if len(srids) > 1:
        raise InputError(f"the column {name} mixes the SRIDs {sorted(srids)}")
    return gpd.GeoSeries(geometries, crs=next(iter(srids), 4326) or None)

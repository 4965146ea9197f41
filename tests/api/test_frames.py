from datetime import UTC, datetime, timedelta

import geopandas as gpd
import pandas as pd
import polars as pl
import pytest
import shapely
import sqlalchemy

from fleettopics import InputError
from fleettopics.api import frames
from fleettopics.steps.load.step import load_frame

TIMES = pd.date_range("2025-06-02 08:00", periods=3, freq="min", tz="America/Chicago")
POINTS = gpd.GeoDataFrame(
    {"vehicle": ["a", 7, "a"], "occupied": [True, None, False]},
    geometry=gpd.points_from_xy([-87.63, -87.631, -87.632], [41.88] * 3),
    index=TIMES.rename("time"),
    crs=4326,
)


def load_points(context, frame):
    return load_frame(context, frames.convert_to_polars(frame), "frame")


@pytest.mark.parametrize("crs", [4326, 3857, 26916])
def test_load_frame_round_trips_points_in_any_crs(context, crs):
    load_points(context, POINTS.to_crs(crs))
    fixes = frames.read_query(context.database, "select * from gps_point order by time")
    assert fixes.crs == 4326 and fixes.geometry.name == "geom"
    assert fixes["vehicle"].tolist() == ["a", "7", "a"]
    assert fixes["occupied"].tolist() == [True, pd.NA, False]
    assert fixes["time"].tolist() == TIMES.tolist()
    assert fixes["time"].dt.hour.tolist() == [8, 8, 8]
    assert shapely.equals_exact(fixes.geometry.array, POINTS.geometry.array, 1e-7).all()


def test_load_frame_prefers_geometry_to_coordinate_columns(context):
    projected = POINTS.to_crs(3857)
    load_points(context, projected.assign(x=projected.geometry.x, y=projected.geometry.y))
    assert frames.read_query(context.database, "gps_point")["lat"].round(6).tolist() == [41.88] * 3


def test_convert_to_polars_rejects_polygons_and_non_frames():
    with pytest.raises(ValueError, match="must be points, but it holds Polygon"):
        frames.convert_to_polars(POINTS.set_geometry([shapely.box(0, 0, 1, 1)] * 3))
    with pytest.raises(ValueError, match="not a list"):
        frames.convert_to_polars([])
    value = pl.DataFrame({"a": [1]})
    assert frames.convert_to_polars(value) is value


def test_read_query_preserves_value_types_and_nulls(database):
    query = """
        select * from (values
            (9007199254740993, '', array[1, 2], '{"a": 1}'::jsonb, interval '90 s', 1.5, '-x"\n,'),
            (null, null, null, null, null, null, 'NA')
        ) as given (id, empty, list, json, span, number, text)"""
    first, second = frames.read_query(database, query).to_dict("records")
    assert list(first.values()) == [
        *(9007199254740993, "", [1, 2], {"a": 1}, timedelta(seconds=90), 1.5, '-x"\n,')
    ]
    assert second.pop("text") == "NA" and pd.isna(list(second.values())).all()


def test_read_query_preserves_microseconds(database):
    times = pd.date_range("1960-01-01", "2099-12-31", periods=500, unit="us").tolist()
    query = "select own, own at time zone 'UTC' as zoned from unnest(%s::timestamp[]) as own"
    read = frames.read_query(database, query, [[value.to_pydatetime() for value in times]])
    assert read["own"].tolist() == read["zoned"].dt.tz_localize(None).tolist() == times


def test_read_query_keeps_null_rows_and_duplicate_columns(database):
    assert len(frames.read_query(database, "select null::integer from generate_series(1, 3)")) == 3
    assert frames.read_query(database, "select 1 as a, 2 as a;").to_dict("list") == {
        "a": [1],
        "a_2": [2],
    }


def test_read_query_escapes_parameters(database):
    name = "O'Neil'; drop table link; -- 100%"
    for query in ("select %(name)s as name", sqlalchemy.text("select :name as name")):
        assert frames.read_query(database, query, {"name": name})["name"].tolist() == [name]
    assert frames.read_query(database, "select '100%' like '1%' as fits")["fits"].all()


def test_read_query_sets_the_crs_even_for_an_empty_result(database):
    assert frames.read_query(database, "select st_point(1, 2, 3857) as spot").crs == 3857
    links = frames.read_query(database, "LINK")
    assert links.empty and links.crs == 4326 and "link_id" in links


def test_read_query_suggests_a_name_for_an_unknown_relation(database):
    with pytest.raises(ValueError, match=r"'gps_points' is neither .*; try gps_point"):
        frames.read_query(database, "gps_points")


@pytest.mark.parametrize(
    ("query", "parameters"),
    [(5, None), ("select %(a)s", {"b": 1}), ("select %s", 1), (sqlalchemy.text("select :a"), [1])],
)
def test_read_query_raises_input_error_for_invalid_arguments(database, query, parameters):
    with pytest.raises(InputError):
        frames.read_query(database, query, parameters)


def test_engine_uses_the_dataset_timezone_and_rolls_back_uncommitted_work(context):
    load_points(context, POINTS)
    engine = frames.create_engine(context.database)
    first = pd.read_sql("select time from gps_point where time = '2025-06-02 08:00'", engine)
    assert first["time"].tolist() == [datetime(2025, 6, 2, 13, tzinfo=UTC)]
    with engine.connect() as connection:
        connection.execute(sqlalchemy.text("create table never_committed ()"))
    assert not sqlalchemy.inspect(engine).has_table("never_committed")

import geopandas
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely
from synthetic_map import (
    build_grid_streets,
    build_roads,
    build_trace,
    convert_to_degrees,
    sample_path,
)

from fleettopics import mapmatch
from fleettopics.common.errors import InputError

GRID_ROADS = build_roads(build_grid_streets())
FIXES = build_trace(
    sample_path([(40, 150), (450, 150), (450, 400)], interval_s=12), interval_s=12
).drop("trace")
STREETS = ["y1"] * 4 + ["x3"] * 2


@pytest.fixture(autouse=True)
def isolated_cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)


def test_match_preserves_polars_row_order():
    result = mapmatch.match(FIXES.reverse(), GRID_ROADS)
    assert result.select(FIXES.columns).equals(FIXES.reverse())
    assert result["street"].to_list() == STREETS[::-1]


def test_match_preserves_pandas_index_and_integer_ids():
    frame = FIXES.to_pandas().set_axis([5, 5, 3, 2, 1, 0])
    frame.iloc[1, 1] = np.nan
    result = mapmatch.match(frame, GRID_ROADS)
    assert result.index.equals(frame.index)
    assert result["link_id"].dtype == "Int64"
    assert result["reason"].iloc[1] == "no time or position"
    assert result["street"].dropna().tolist() == STREETS[1:]
    assert "link_id" not in frame


def test_match_accepts_projected_points_with_time_index_and_line_layer():
    points = geopandas.points_from_xy(FIXES["lon"], FIXES["lat"], crs=4326)
    frame = geopandas.GeoDataFrame(geometry=points, index=pd.DatetimeIndex(FIXES["time"].to_list()))
    lines = [shapely.LineString(convert_to_degrees(line)) for line in build_grid_streets().values()]
    layer = geopandas.GeoDataFrame({"name": list(build_grid_streets())}, geometry=lines, crs=4326)
    result = mapmatch.match(frame.to_crs(3763), layer)
    assert result.crs == 3763
    assert result["street"].tolist() == STREETS


@pytest.mark.parametrize(
    "time",
    [
        pl.col("time").dt.epoch("s"),
        pl.col("time").dt.to_string("%Y-%m-%d %H:%M:%S"),
        pl.col("time").dt.convert_time_zone("Asia/Tokyo").dt.to_string("%+"),
        pl.col("time").dt.replace_time_zone(None).dt.cast_time_unit("ns"),
    ],
)
def test_match_result_is_independent_of_time_format(time):
    result = mapmatch.match(FIXES.with_columns(time), GRID_ROADS)
    assert result.drop("time").equals(mapmatch.match(FIXES, GRID_ROADS).drop("time"))


def test_match_separates_vehicles_and_gives_duplicate_rows_equal_results():
    other = build_trace(sample_path([(40, 750), (640, 750)], interval_s=12), interval_s=12).drop(
        "trace"
    )
    frame = pl.concat(
        fixes.with_columns(cab=pl.lit(name)) for name, fixes in [("a", FIXES), ("b", other)] * 2
    )
    frame = frame.rename({"lon": "Longitude", "lat": "y"})
    columns = {"vehicle": "cab", "lat": "y"}
    assert (
        mapmatch.match(frame, GRID_ROADS, columns=columns)["street"].to_list()
        == (STREETS + ["y5"] * 6) * 2
    )
    routes = mapmatch.routes(frame, GRID_ROADS, columns=columns)
    assert routes["vehicle"].tolist() == ["a", "b"]
    assert routes.to_crs(3763).length.tolist() == pytest.approx([600, 600], abs=2)
    with pytest.raises(InputError, match="tells vehicles apart"):
        mapmatch.match(frame, GRID_ROADS, columns={"lat": "y"})


def test_route_geometry_reverses_at_a_mid_link_u_turn():
    fixes = build_trace(sample_path([(100, 0), (700, 0), (100, 0)], interval_s=10), interval_s=10)
    routes = mapmatch.routes(fixes, build_roads({"long": [(0, 0), (2000, 0)]}))
    assert routes.to_crs(3763).length.tolist() == pytest.approx([1200], abs=4)


def test_match_and_routes_return_empty_results_for_an_empty_frame():
    assert mapmatch.match(FIXES[:0], GRID_ROADS).schema == mapmatch.match(FIXES, GRID_ROADS).schema
    assert mapmatch.routes(FIXES[:0], GRID_ROADS).empty


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FIXES.drop("time"), "no column 'time'"),
        (FIXES.with_columns(lon="lat", lat="lon"), "swapped"),
        (FIXES.with_columns(lon=pl.lit("west")), "lon must hold numbers"),
        (FIXES.with_columns(time=pl.lit("soon")), "time must hold"),
        (FIXES.with_columns(time=pl.lit("06/02/2025 08:00:00")), "time must hold"),
        (FIXES.with_columns(pl.col("time").dt.epoch("ms")), "too large for Unix seconds"),
        (FIXES.with_columns(street=1), "already has street"),
        ("fixes.csv", "must be a DataFrame"),
        (FIXES.lazy(), "must be a DataFrame"),
        (FIXES.to_pandas().assign(vehicle=[1, "a"] * 3), "'vehicle' has mixed"),
        (FIXES.to_pandas()[["time", "lon", "lon", "lat"]], "more than one column named 'lon'"),
        (FIXES.with_columns(vehicle=pl.Series([object()] * 6, dtype=pl.Object)), "type Object"),
        (
            geopandas.GeoDataFrame(geometry=[shapely.Point(0, 0)], crs='LOCAL_CS["site"]'),
            "cannot be transformed",
        ),
    ],
)
def test_match_raises_input_error_for_an_invalid_frame(frame, message):
    with pytest.raises(InputError, match=message):
        mapmatch.match(frame, GRID_ROADS)

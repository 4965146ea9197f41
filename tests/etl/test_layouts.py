import pytest
from gps_files import read_source, write_and_read

from fleettopics.common.errors import InputError
from fleettopics.etl.options import ReadOptions

WUHAN = (
    "Date\tID\tLongitude\tLatitude\tVelocity\tHeading\tStatus\n"
    "2 June 2014 01:04:44\t007\t114.3\t30.6\t10\t316.5\t1\n"
)
SHANGHAI = (
    "id,datetime,longitude,latitude,KongChe,Speed,Direction\n"
    "007,2015-04-01 08:02:44,121.5,31.4,1,37.5,107\n"
)
# Case name: (file text, options, expected (vehicle, UTC time, lon, lat, speed_kmh, heading,
# occupied)).
LAYOUT_CASES = {
    "default": (
        "vehicle,time,lon,lat\n007,1213084687,-122.4,37.7\n",
        {},
        ("007", "2008-06-10 07:58:07", -122.4, 37.7, None, None, None),
    ),
    "cabspotting": (
        "37.7 -122.4 1 1213084687\n",
        {"layout": "cabspotting", "name": "new_007.txt"},
        ("007", "2008-06-10 07:58:07", -122.4, 37.7, None, None, True),
    ),
    "wuhan": (WUHAN, {}, ("007", "2014-06-01 17:04:44", 114.3, 30.6, 36.0, 316.5, True)),
    "shanghai": (SHANGHAI, {}, ("007", "2015-04-01 00:02:44", 121.5, 31.4, 37.5, 107.0, False)),
    "rome": (
        "007;2014-02-01 00:00:00.25+01;POINT(41.9 12.5)\n",
        {"layout": "rome"},
        ("007", "2014-01-31 23:00:00.250", 12.5, 41.9, None, None, None),
    ),
    "beijing": (
        "VehicleNum,Time,Lng,Lat,OpenStatus,Speed\n007,09:00:21,116.4,39.9,1,20\n",
        {"date": "2016-03-01"},
        ("007", "2016-03-01 01:00:21", 116.4, 39.9, 20.0, None, True),
    ),
    "bangkok": (
        "007,1,13.7,100.5,2016-12-31 23:59:27,48,331,1,0\n",
        {"layout": "bangkok"},
        ("007", "2016-12-31 16:59:27", 100.5, 13.7, 48.0, 331.0, False),
    ),
    "tdrive": (
        "007,2008-02-02 15:36:08,116.5,39.9\n",
        {"layout": "T-Drive"},
        ("007", "2008-02-02 07:36:08", 116.5, 39.9, None, None, None),
    ),
    "chengdu": (
        "007,30.6,104.1,1,2014/8/3 21:18:46\n",
        {"layout": "chengdu"},
        ("007", "2014-08-03 13:18:46", 104.1, 30.6, None, None, True),
    ),
    "shenzhen": (
        "007,23:59:58,114.1,22.6,0,12\n",
        {"layout": "shenzhen", "date": "from-name", "name": "taxi_20131022.txt"},
        ("007", "2013-10-22 15:59:58", 114.1, 22.6, 12.0, None, False),
    ),
    "shenzhen with no speed": (
        "007,2013-10-22 23:59:58,114.1,22.6,0\n",
        {"layout": "shenzhen"},
        ("007", "2013-10-22 15:59:58", 114.1, 22.6, None, None, False),
    ),
    "columns in order": (
        "x,37.7,-122.4,007,1213084687\n",
        {"columns": "-,latitude,longitude,vehicle,time"},
        ("007", "2008-06-10 07:58:07", -122.4, 37.7, None, None, None),
    ),
    "columns by name, separate date and time": (
        "Wagen,Tag,Zeit,lon,lat,Speed (knots)\n007,13.06.2014,10:00:00,12.5,41.9,125\n",
        {"columns": "vehicle=Wagen,date=Tag,time=Zeit"},
        ("007", "2014-06-13 08:00:00", 12.5, 41.9, 231.5, None, None),
    ),
    "layout with a skipped column": (
        WUHAN,
        {"columns": "occupied=-"},
        ("007", "2014-06-01 17:04:44", 114.3, 30.6, 36.0, 316.5, None),
    ),
    "option overrides layout": (
        SHANGHAI,
        {"layout": "shanghai", "occupied_when": "1", "timezone": "utc"},
        ("007", "2015-04-01 08:02:44", 121.5, 31.4, 37.5, 107.0, True),
    ),
    "header unit overrides layout": (
        WUHAN.replace("Velocity", "Velocity (km/h)"),
        {},
        ("007", "2014-06-01 17:04:44", 114.3, 30.6, 10.0, 316.5, True),
    ),
    "user layout detected from header": (
        "unit|seen|e|n|meter\n007|1213084687000|-122.4|37.7|POB\n",
        {
            "layouts": {
                "depot": {
                    "columns": {
                        "vehicle": "unit",
                        "time": "seen",
                        "lon": "e",
                        "lat": "n",
                        "occupied": "meter",
                    },
                    "occupied-when": ["hired", "pob"],
                }
            }
        },
        ("007", "2008-06-10 07:58:07", -122.4, 37.7, None, None, True),
    ),
}


@pytest.mark.parametrize(("text", "options", "expected"), LAYOUT_CASES.values(), ids=LAYOUT_CASES)
def test_layout_parses_row_into_expected_fix(tmp_path, text, options, expected):
    result = write_and_read(tmp_path, text, **options)
    (fix,) = result.fixes.rows()
    assert (fix[1], result.times[0], *fix[3:8]) == expected


def test_didi_layout_converts_gcj02_and_uses_driver_as_vehicle(tmp_path):
    # Published reference values: WGS 84 (116.404, 39.915) is GCJ-02 (116.410244, 39.916404).
    result = write_and_read(tmp_path, "d1,o1,1477969147,116.410244,39.916404\n", layout="didi")
    fix = result.fixes.row(0, named=True)
    assert (fix["vehicle"], fix["driver"], fix["order_id"]) == ("d1", "d1", "o1")
    assert (fix["lon"], fix["lat"]) == pytest.approx((116.404, 39.915), abs=1e-6)


@pytest.mark.parametrize(
    ("crs", "x", "y", "lon", "lat"),
    [
        ("BD-09", 116.416627, 39.922700, 116.404, 39.915),
        ("gcj02", 12.5, 41.9, 12.5, 41.9),
        ("epsg:32610", 500_000, 4_000_000, -123.0, 36.144718),
    ],
)
def test_crs_option_converts_positions_to_wgs84(tmp_path, crs, x, y, lon, lat):
    result = write_and_read(tmp_path, f"vehicle,time,x,y\na,1477969147,{x},{y}\n", crs=crs)
    assert result.fixes.select("lon", "lat").row(0) == pytest.approx((lon, lat), abs=3e-6)


def test_polyline_with_any_invalid_point_is_rejected_entirely(tmp_path):
    rows = ["[[-8.6,41.1], [-8.7,41.2]]", "[]", "[[-8.6,41.1],[-8.6,141.1]]", "[[-8.6,41.1],[-8"]
    text = "".join(f't{n}\t,7,1372636800,"{row}"\n' for n, row in enumerate(rows))
    result = write_and_read(tmp_path, "TRIP_ID,TAXI_ID,TIMESTAMP,POLYLINE\n" + text)
    assert result.times == ["2013-07-01 00:00:00", "2013-07-01 00:00:15"]
    assert result.fixes.select("order_id", "lon").rows() == [("t0", -8.6), ("t0", -8.7)]
    assert list(result.reasons) == [3, 4, 5]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("37.7 -122.4 1 1213084687\n", {}, "no header; give --layout"),
        ("1,2,3,4,5\n" * 2, {"layout": "tdrive"}, "5 columns, but 4 are expected"),
        ("a,b\n", {"layout": "tdriv"}, "no layout 'tdriv'; there are cabspotting"),
        ("a,1,2,3\n", {"columns": "vehicle,tim,lon,lat"}, "'tim', which is none of"),
        ("vehicle,time,lon,lat,Lat\n", {"columns": "lat=LAT"}, "could both be lat"),
        ("time,lon,lat\n1213084687,12,41\n", {}, "--vehicle NAME"),
        ("vehicle,time,lon,lat\na,1213084687,551000,4180000\n", {}, "--crs"),
        ("vehicle,time,lon,lat,occupied\na,1213084687,12,41,2\n", {}, "--occupied-when"),
        ("vehicle,date,lon,lat\na,2014-06-02,12,41\n", {}, "no time of day"),
        (
            "id,time,lon,lat\n" + "".join(f"{n},12130846{n},12,41\n" for n in range(10, 40)),
            {},
            "numbers the rows",
        ),
    ],
)
def test_invalid_table_raises_error_that_names_the_cause(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        write_and_read(tmp_path, text, **options)


def test_fleet_snapshot_with_unrelated_status_column_is_accepted(tmp_path):
    rows = "".join(f"{n},1213084600,12.5,41.9,ok\n" for n in range(30))
    fixes = write_and_read(tmp_path, "id,time,lon,lat,status\n" + rows).fixes
    assert (fixes["vehicle"].n_unique(), fixes["occupied"].null_count()) == (30, 30)


@pytest.mark.parametrize(
    "option",
    [
        {"timezone": "Mars/Base"},
        {"timezone": "localtime"},
        {"crs": "utm"},
        {"encoding": "hex"},
        {"date": "02/06/2014"},
        {"vehicle_from_name": "taxi_.*"},
        {"layouts": {"mine": {"colums": "a"}}},
    ],
)
def test_invalid_read_option_raises_error_that_names_the_option(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        ReadOptions(**option)


@pytest.mark.parametrize(
    ("name", "options", "fix_count", "timezone"),
    [
        ("sf/cabs/new_abboip.txt.gz", {"layout": "cabspotting"}, 23_495, "America/Los_Angeles"),
        ("porto/trips.csv.gz", {}, 47_382, "Europe/Lisbon"),
        ("truth/sf-40s.csv.gz", {}, 20_838, "America/Los_Angeles"),
        ("layouts/wuhan-table-1.tsv", {}, 5, "Asia/Shanghai"),
        ("layouts/rome-5000.txt", {"layout": "rome"}, 5_000, "Europe/Rome"),
        ("layouts/shanghai-2015-sample.csv", {}, 611, "Asia/Shanghai"),
        ("layouts/beijing-gps-demo.xlsx", {"date": "2016-03-01"}, 3_016, "Asia/Shanghai"),
        ("layouts/bangkok-itic-3-lines.csv", {"layout": "bangkok"}, 3, "Asia/Bangkok"),
        ("layouts/sf_testtrace_36.gpx", {}, 696, "America/Los_Angeles"),
    ],
)
def test_real_files_are_read_without_rejected_rows(shared_data, name, options, fix_count, timezone):
    result = read_source(shared_data / name, **options)
    assert (result.fixes.height, result.reasons, result.reader.timezone) == (
        fix_count,
        {},
        timezone,
    )

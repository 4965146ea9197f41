"""Measure how often the reader's checks reject valid files, and files with an injected error.

python bench/mistakes.py [../shared/data] [--only taxis,fleets,speeds,datums]
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from fleettopics.common.errors import InputError
from fleettopics.common.geodesy import METRES_PER_DEGREE
from fleettopics.etl.checks.activity import ActivitySummary, find_pooled_timezone_error
from fleettopics.etl.coordinates import convert_to_wgs84
from fleettopics.etl.files import find_files
from fleettopics.etl.gps import LoadContext, inspect_source
from fleettopics.etl.options import KMH_PER_UNIT, ReadOptions
from fleettopics.mapmatch.roads import Roads, read_roads
from fleettopics.simulate.fleet import Fleet
from fleettopics.simulate.plan import FleetPlan

PACIFIC = "America/Los_Angeles"
COLUMNS = ["vehicle", "time", "lon", "lat", "speed_kmh", "occupied"]
INVERTED_OCCUPANCY = ~pl.col("occupied")
NAIVE_UTC_TIME = pl.col("time").dt.replace_time_zone(None)
NAIVE_LOCAL_TIME = pl.col("time").dt.convert_time_zone(PACIFIC).dt.replace_time_zone(None)


def read_fixes(path: Path, **options: str) -> pl.DataFrame:
    reader = inspect_source(path, ReadOptions(**options), LoadContext())
    return pl.concat(batch.fixes for batch in reader.iter_batches()).select(COLUMNS)


def create_load_context(roads: Roads, timezone: str) -> LoadContext:
    links = roads.links.filter(pl.col("length_m") > 0).select("lon", "lat")
    lines = [np.column_stack(line) for line in links.iter_rows()]
    dense = shapely.segmentize(list(map(shapely.linestrings, lines)), 20 / METRES_PER_DEGREE)
    return LoadContext(timezone, shapely.get_coordinates(dense))


def report_rejections(name: str, frames: Iterable[pl.DataFrame], load_context: LoadContext) -> None:
    errors, file_count = [], 0
    for frame in frames:
        file_count += 1
        try:
            list(inspect_source(frame, ReadOptions(), load_context).iter_batches())
        except InputError as error:
            errors.append(str(error))
    example = errors[0][:60] if errors else ""
    print(f"{name:52}{len(errors):5} of {file_count:5} stopped  {example}", flush=True)


def summarize_activity(
    frame: pl.DataFrame, time: pl.Expr, load_context: LoadContext
) -> ActivitySummary:
    reader = inspect_source(frame.with_columns(time), ReadOptions(), load_context)
    list(reader.iter_batches())
    return reader.activity


def transform_frames(frames: list[pl.DataFrame], *expressions: pl.Expr) -> Iterable[pl.DataFrame]:
    return (frame.with_columns(*expressions) for frame in frames)


def measure_san_francisco(data_directory: Path, parts: list[str]) -> None:
    load_context = create_load_context(read_roads(data_directory / "sf/roads.osm.pbf"), PACIFIC)
    taxis = [
        read_fixes(path, layout="cabspotting") for path in find_files([data_directory / "sf/cabs"])
    ]
    days = (
        pl.concat(taxis)
        .with_columns(day=NAIVE_LOCAL_TIME.dt.date())
        .partition_by("day", include_key=False)
    )
    days = sorted(days, key=lambda day: day["time"][0])[1:-1]
    if "taxis" in parts:
        shifts = [shift for day in days[::8] for shift in day.partition_by("vehicle")]
        for name, frames in (("one taxi, 24 days", taxis), ("one taxi, one day", shifts)):
            report_rejections(
                f"{name}: clean", transform_frames(frames, NAIVE_LOCAL_TIME), load_context
            )
            report_rejections(
                f"{name}: occupancy inverted",
                transform_frames(frames, INVERTED_OCCUPANCY),
                load_context,
            )
        for name, time in (("clean", NAIVE_LOCAL_TIME), ("UTC with no offset", NAIVE_UTC_TIME)):
            runs = [
                [
                    summarize_activity(taxi, time, load_context)
                    for taxi in day.partition_by("vehicle")[:40]
                ]
                for day in days
            ]
            rejected_count = sum(find_pooled_timezone_error(run) is not None for run in runs)
            print(
                f"{'40 files of one taxi and day: ' + name:52}{rejected_count:5} of {len(runs):5} "
                "stopped"
            )
    if "fleets" in parts:
        for size in (10, 500):
            frames = [day.filter(pl.col("vehicle").rle_id() < size).sort("time") for day in days]
            report_rejections(
                f"{size} taxis, one day: clean",
                transform_frames(frames, NAIVE_LOCAL_TIME),
                load_context,
            )
            report_rejections(
                f"{size} taxis, one day: occupancy inverted",
                transform_frames(frames, INVERTED_OCCUPANCY),
                load_context,
            )
            report_rejections(
                f"{size} taxis, one day: UTC with no offset",
                transform_frames(frames, NAIVE_UTC_TIME),
                load_context,
            )
            without_occupancy = [frame.drop("occupied") for frame in frames]
            report_rejections(
                f"{size} taxis, one day, no occupancy: clean",
                transform_frames(without_occupancy, NAIVE_LOCAL_TIME),
                load_context,
            )
            report_rejections(
                f"{size} taxis, one day, no occupancy: UTC",
                transform_frames(without_occupancy, NAIVE_UTC_TIME),
                load_context,
            )


def measure_speed_units(data_directory: Path) -> None:
    drives = read_fixes(
        data_directory / "drives/columbus.csv.gz", date="2020-01-01", columns="vehicle=ID"
    )
    datasets = {
        "Columbus, one drive at 1 Hz": drives,
        "Shanghai, one taxi": read_fixes(data_directory / "layouts/shanghai-2015-sample.csv"),
        "simulated, one taxi at 40 s": read_fixes(data_directory / "truth/sf-40s.csv.gz"),
    }
    for name, fixes in datasets.items():
        frames = fixes.partition_by("vehicle")
        for unit, kmh in KMH_PER_UNIT.items():
            speed = pl.col("speed_kmh") / kmh
            report_rejections(
                f"{name}: speed in {unit}", transform_frames(frames, speed), LoadContext()
            )


def measure_datums(data_directory: Path) -> None:
    roads = read_roads(data_directory / "roads/chengdu.osm.pbf")
    load_context = create_load_context(roads, "Asia/Shanghai")
    plan = FleetPlan(taxis=60, days=1, interval_s=30, noise_m=10, timezone="Asia/Shanghai")
    fixes = Fleet(roads.links, plan).generate_fixes().select(COLUMNS)
    lon, lat = fixes["lon"].to_numpy(), fixes["lat"].to_numpy()
    for crs in ("wgs84", "gcj02", "bd09"):
        shifted = convert_to_wgs84(lon, lat, crs)
        taxis = fixes.with_columns(lon=2 * lon - shifted[0], lat=2 * lat - shifted[1])
        taxis = taxis.partition_by("vehicle")
        report_rejections(f"Chengdu, simulated, one taxi: {crs}", taxis, load_context)
        report_rejections(
            f"Chengdu, simulated, 100 fixes: {crs}",
            (taxi.head(100) for taxi in taxis),
            load_context,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared/data"))
    parser.add_argument("--only", default="taxis,fleets,speeds,datums")
    arguments = parser.parse_args()
    parts = arguments.only.split(",")
    if {"taxis", "fleets"} & set(parts):
        measure_san_francisco(arguments.data, parts)
    if "speeds" in parts:
        measure_speed_units(arguments.data)
    if "datums" in parts:
        measure_datums(arguments.data)


if __name__ == "__main__":
    main()

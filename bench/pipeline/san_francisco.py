"""Benchmark the San Francisco data from files to topics, and an incremental run of one day.

python bench/pipeline/san_francisco.py full|nightly
"""

import sys
from datetime import date

import floors
import interfaces
import polars as pl
from harness import (
    DATA,
    create_temporary_home,
    fetch_bytes_per_fix,
    fetch_rows,
    fetch_step_seconds,
    measure_command,
)

LAYER_ARGUMENTS = [
    "--roads",
    DATA / "sf/roads.osm.pbf",
    "--zones",
    DATA / "sf/neighborhoods.geojson",
]
LAST_FULL_DAY = date(2008, 6, 8)  # the 9th has half the usual fixes

# Match rate by distance to the nearest link, for 1 fix in 50.
# PostGIS computes the distances, so they are independent of the matcher.
MATCHED_BY_DISTANCE = """
    select case when metres <= 50 then 'within 50 m'
        when metres > 200 then 'beyond 200 m' else 'between' end,
        count(*), avg((link_id is not null)::int)::real
    from (
        select audit.link_id, (
            select min(st_distance(near.geom::geography, audit.geom::geography)) from (
                select geom from link order by geom <-> audit.geom limit 4) as near) as metres
        from match_audit as audit where hashint8(fid) % 50 = 0
    ) as sampled group by 1"""


def benchmark_full_run(directory):
    arguments = ["run", DATA / "sf/cabs", "--layout", "cabspotting", *LAYER_ARGUMENTS]
    print("first run:", measure_command(*arguments), fetch_step_seconds())
    print("second run:", measure_command(*arguments))
    print(
        "rows:",
        fetch_rows("select (select count(*) from gps_point), (select count(*) from rejected_row)"),
    )
    print("bytes a fix:", fetch_bytes_per_fix())
    summary_query = "select day::text, records, vehicles, trips::int from daily_summary"
    print(*fetch_rows(f"{summary_query} where day between '2008-06-02' and '2008-06-08'"), sep="\n")
    print("trips by reason:", fetch_rows("select reason, count(*) from trip group by 1"))
    print("matched:", fetch_rows(MATCHED_BY_DISTANCE))
    print("furthest match, m:", fetch_rows("select max(distance_m) from matched_point"))
    floors.main("fleet")
    interfaces.main("fleet")


def benchmark_nightly_run(directory):
    *earlier, last = write_daily_files(directory)

    def time_run_without_topics(label, *files, schema="fleet"):
        measurement, steps = (
            measure_command("run", *files, *LAYER_ARGUMENTS, "--schema", schema),
            fetch_step_seconds(schema),
        )
        print(f"{label}: {measurement}; {steps}")
        return measurement.seconds - steps["topics"]

    earlier_seconds = time_run_without_topics(f"{len(earlier)} days", *earlier)
    nightly_seconds = time_run_without_topics("one more day", *earlier, last)
    full_seconds = time_run_without_topics("all days at once", *earlier, last, schema="whole")
    print(
        f"without topics, the night takes {nightly_seconds:.1f} s: "
        f"{nightly_seconds / full_seconds:.1%} of a full run, "
        f"and {nightly_seconds / earlier_seconds:.1%} of the run over the days before it"
    )


def write_daily_files(directory):
    names = ["lat", "lon", "occupied", "time"]
    fixes = pl.concat(
        pl.read_csv(path, separator=" ", has_header=False, new_columns=names).with_columns(
            vehicle=pl.lit(path.name.removeprefix("new_").removesuffix(".txt.gz"))
        )
        for path in sorted((DATA / "sf/cabs").iterdir())
    )
    day = pl.from_epoch("time").dt.convert_time_zone("America/Los_Angeles").dt.date()
    days = fixes.with_columns(day=day).filter(pl.col("day") <= LAST_FULL_DAY)
    for (name,), day_fixes in days.partition_by("day", as_dict=True, include_key=False).items():
        day_fixes.sort("time").write_csv(directory / f"{name}.csv")
    return sorted(directory.glob("*.csv"))


if __name__ == "__main__":
    with create_temporary_home() as temporary_directory:
        {"full": benchmark_full_run, "nightly": benchmark_nightly_run}[sys.argv[1]](
            temporary_directory
        )

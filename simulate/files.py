"""Write simulated fixes as GPS files."""

from pathlib import Path
from typing import Literal

import polars as pl

from fleettopics.common.timezones import format_local_time, to_local_time

from .fleet import Fleet

Layout = Literal["default", "wuhan"]


def write_days(fleet: Fleet, directory: Path, layout: Layout = "default") -> list[Path]:
    """Write one file per day to `directory`, without the ground truth columns."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = []
    for day, fixes in fleet.generate_days():
        paths.append(directory / f"{day}.{'tsv' if layout == 'wuhan' else 'csv'}")
        write_fixes(fixes, paths[-1], layout)
    return paths


def write_fixes(fixes: pl.DataFrame, path: Path, layout: Layout = "default") -> None:
    occupied = pl.col("occupied").cast(pl.Int8)
    timezone = getattr(fixes.schema["time"], "time_zone", None) or "UTC"
    if layout == "wuhan":
        fixes.select(
            Date=to_local_time(fixes["time"], timezone).dt.strftime("%-d %B %Y %H:%M:%S"),
            ID="vehicle",
            Longitude="lon",
            Latitude="lat",
            Velocity=(pl.col("speed_kmh").cast(pl.Float64) / 3.6).round(6),
            Heading="heading",
            Status=occupied,
        ).write_csv(path, separator="\t")
    else:
        time = format_local_time(fixes["time"], timezone, "%Y-%m-%dT%H:%M:%S")
        columns = fixes.select("vehicle", time, "lon", "lat", "speed_kmh", "heading", occupied)
        columns.write_csv(path)

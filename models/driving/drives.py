"""Segment samples into drives, the unit that every method scores."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NoReturn

import polars as pl

from fleettopics.common.errors import InputError
from fleettopics.models.driving.kinematics import add_kinematics

# A data gap or a stop of this duration ends a drive that has no trip id.
MIN_PARKED_S = 300
MAX_PARKED_SPEED_MS = 2.0
# A trip id that recurs after a gap of this duration starts a new drive.
MAX_TRIP_GAP_S = 4 * 3600
# Tolerance for clock jitter: a required interval of 2 s accepts up to 2.2 s.
JITTER_FACTOR = 1.1
# The minimum share of samples in dense drives, so that a burst does not qualify a sparse fleet.
MIN_DENSE_SHARE = 0.01

FIX_SCHEMA = pl.Schema(
    {
        "source": pl.String(),
        "vehicle": pl.String(),
        "driver": pl.String(),
        "trip": pl.String(),
        "vacant": pl.Boolean(),
        "seconds": pl.Float64(),
        "time": pl.Datetime("us", "UTC"),
        "local_time": pl.Datetime("us"),
        "speed_kmh": pl.Float32(),
        "heading": pl.Float32(),
        "lon": pl.Float64(),
        "lat": pl.Float64(),
        "link_id": pl.Int64(),
        "limit_kmh": pl.Float32(),
    }
)
IDENTITY_COLUMNS = ("source", "vehicle", "driver", "trip", "start_time", "end_time")


@dataclass(frozen=True)
class Drives:
    """`index` has a row per drive and `samples` a row per sample. The column `drive` joins them."""

    index: pl.DataFrame
    samples: pl.DataFrame

    def filter_drives(self, condition: pl.Expr) -> Drives:
        """Return the drives whose row of `index` satisfies `condition`."""
        index = self.index.filter(condition)
        if index.height == self.index.height:
            return self
        return Drives(index, self.samples.filter(pl.col("drive").is_in(index["drive"].implode())))

    def select_dense_drives(self, max_interval_s: float) -> Drives:
        return self.filter_drives(pl.col("interval_s") <= max_interval_s * JITTER_FACTOR)

    def join_identity(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace the column `drive` of `rows` with the drive's IDENTITY_COLUMNS."""
        identity = self.index.select("drive", *IDENTITY_COLUMNS)
        return identity.join(rows, on="drive", maintain_order="right").drop("drive")


def conform_to_schema(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Select and cast the columns of `schema`, filling those that `frame` lacks with nulls."""
    missing_columns = [pl.lit(None).alias(name) for name in schema if name not in frame.columns]
    return frame.with_columns(missing_columns).select(schema.names()).cast(schema)


def cut_drives(fixes: pl.DataFrame) -> Drives:
    """Segment `fixes`, sorted by vehicle and time. Only `vehicle` and `seconds` are required."""
    key_columns = ["source", "vehicle", "driver", "trip", "vacant"]
    fixes = conform_to_schema(fixes, FIX_SCHEMA).with_columns(
        series=is_run_start(*key_columns).cum_sum()
    )
    series_keys = fixes.filter(is_run_start("series")).select("series", *key_columns)
    samples = _downsample_to_1_hz(
        fixes.drop(key_columns[:3]).with_columns(pl.col("trip").is_not_null())
    )
    samples = add_kinematics(samples.drop("vacant").rename({"trip": "has_trip_id"}))

    gap_s = pl.when(~is_run_start("series")).then(pl.col("seconds").diff())
    is_stationary = (pl.col("speed_ms") < MAX_PARKED_SPEED_MS).fill_null(False)
    stop_id = is_run_start("series", is_stationary).cum_sum()
    duration_s = pl.col("seconds").last() - pl.col("seconds").first()
    samples = samples.with_columns(interval_s=gap_s, stop=stop_id)
    samples = samples.filter(~(is_stationary & (duration_s.over("stop") >= MIN_PARKED_S)))
    max_gap_s = pl.when("has_trip_id").then(MAX_TRIP_GAP_S).otherwise(MIN_PARKED_S)
    samples = samples.with_columns(drive=(is_run_start("series") | (gap_s > max_gap_s)).cum_sum())
    index = _build_index(samples).join(series_keys, on="series", maintain_order="left")
    return Drives(
        _assign_trip_ids(index), samples.drop("series", "has_trip_id", "stop", "interval_s")
    )


def require_density(chunks: Iterable[Drives], max_interval_s: float, purpose: str) -> None:
    """Raise InputError unless over MIN_DENSE_SHARE of the samples meet `max_interval_s`."""
    index = pl.concat(drives.index for drives in chunks).drop_nulls("interval_s").sort("interval_s")
    dense = index.filter(pl.col("interval_s") <= max_interval_s * JITTER_FACTOR)
    if int(dense["samples"].sum()) <= MIN_DENSE_SHARE * int(index["samples"].sum()):
        upper_half = index.filter(pl.col("samples").cum_sum() >= pl.col("samples").sum() / 2)
        raise_interval_error(
            upper_half["interval_s"].item(0) if len(upper_half) else None, max_interval_s, purpose
        )


def raise_interval_error(
    actual_interval_s: float | None, max_interval_s: float, purpose: str
) -> NoReturn:
    if actual_interval_s is None or actual_interval_s <= max_interval_s * JITTER_FACTOR:
        raise InputError(f"the data has too few samples of a moving vehicle for {purpose}")
    raise InputError(
        f"the samples are about {actual_interval_s:.3g} s apart, and {purpose} needs one at least "
        f"every {max_interval_s:g} s: a longer interval attenuates accelerations. "
        "Use denser data"
    )


def is_run_start(*keys: str | pl.Expr) -> pl.Expr:
    """Return whether each row is the first of a run of rows with equal `keys`."""
    values = [pl.col(key) if isinstance(key, str) else key for key in keys]
    changed = (value.ne_missing(value.shift()) for value in values)
    return pl.any_horizontal(pl.int_range(pl.len()) == 0, *changed)


def _downsample_to_1_hz(fixes: pl.DataFrame) -> pl.DataFrame:
    """Drop duplicate timestamps, and average the fixes within each second."""
    fixes = fixes.filter(is_run_start("series", "seconds"))
    starts_second = is_run_start("series", pl.col("seconds").floor()) | (
        pl.col("seconds").diff() > 0.75
    )
    if fixes.select(starts_second.all()).item():
        return fixes
    angle = pl.col("heading").radians()
    averaged_columns = ("seconds", "speed_kmh", "lon", "lat")
    return (
        fixes.group_by(starts_second.cum_sum().alias("second"), maintain_order=True)
        .agg(
            pl.col(averaged_columns).mean(),
            pl.exclude(*averaged_columns, "heading").first(),
            east=angle.sin().mean(),
            north=angle.cos().mean(),
        )
        .with_columns(heading=pl.arctan2("east", "north").degrees() % 360)
        .select(fixes.columns)
    )


def _build_index(samples: pl.DataFrame) -> pl.DataFrame:
    return samples.group_by("drive", maintain_order=True).agg(
        pl.col("series", "local_time").first(),
        pl.col("interval_s").median(),
        start_s=pl.col("seconds").first(),
        start_time=pl.col("time").first(),
        end_time=pl.col("time").last(),
        samples=pl.len(),
        duration_s=pl.col("step_s").sum().cast(pl.Float64),
        distance_km=pl.col("distance_m").cast(pl.Float64).sum() / 1000,
    )


def _assign_trip_ids(index: pl.DataFrame) -> pl.DataFrame:
    """Give each drive without a trip id one from its vehicle and start. Number duplicate ids."""
    start = pl.coalesce(
        pl.col("local_time").dt.strftime("%Y-%m-%d %H:%M:%S"),
        pl.format("+{}s", pl.col("start_s").cast(pl.Int64)),
    )
    index = index.with_columns(trip=pl.coalesce("trip", pl.format("{} {}", "vehicle", start)))
    occurrence = pl.int_range(1, pl.len() + 1).over("source", "vehicle", "trip")
    numbered = (
        pl.when(occurrence > 1).then(pl.format("{} #{}", "trip", occurrence)).otherwise("trip")
    )
    return index.with_columns(trip=numbered).drop("series", "start_s")

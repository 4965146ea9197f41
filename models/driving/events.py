"""Detect harsh events and speeding in samples, and count them per trip."""

import polars as pl

from fleettopics.models.driving.drives import IDENTITY_COLUMNS, Drives, is_run_start
from fleettopics.models.driving.kinematics import GRAVITY_MS2, MS_PER_KMH

MAX_INTERVAL_S = 3.0
SPEEDING = "speeding"
# Each event kind's measure, and the thresholds of its low, medium and high severities.
EVENT_KINDS = {
    "harsh acceleration": (pl.col("acceleration_ms2") / GRAVITY_MS2, (0.25, 0.35, 0.45)),
    "harsh braking": (-pl.col("acceleration_ms2") / GRAVITY_MS2, (0.30, 0.40, 0.55)),
    "harsh cornering": (pl.col("lateral_ms2").abs() / GRAVITY_MS2, (0.35, 0.45, 0.60)),
    # Rounded, so that floating-point error does not put a whole km/h below a threshold.
    SPEEDING: (
        (pl.col("speed_ms") / MS_PER_KMH - pl.col("limit_kmh")).round(3),
        (10.0, 20.0, 30.0),
    ),
}
# Samples above the threshold with at most this gap between them form one event.
MAX_EVENT_GAP_S = 3.5
# The minimum duration excludes fixes that are briefly mismatched to a slower side street.
MIN_SPEEDING_S = 5
# Speeding is split into events of this duration; otherwise continuous speeding would count once.
MAX_SPEEDING_EVENT_S = 30


def find_events(drives: Drives) -> pl.DataFrame:
    """Return a row per event, with the time and position of its peak."""
    events = []
    for kind, (measure, (low, medium, high)) in EVENT_KINDS.items():
        starts_event = is_run_start("drive") | (pl.col("seconds").diff() > MAX_EVENT_GAP_S)
        rows = drives.samples.filter(measure >= low).with_columns(
            peak=measure, event=starts_event.cum_sum()
        )
        elapsed = pl.col("seconds") - pl.col("seconds").first().over("event")
        part = elapsed // MAX_SPEEDING_EVENT_S if kind == SPEEDING else elapsed * 0
        peak_columns = pl.col("time", "local_time", "lon", "lat", "link_id", "limit_kmh")
        peak_index, peak = pl.col("peak").arg_max(), pl.col("peak").cast(pl.Float64)
        kind_events = (
            rows.group_by("drive", "event", part.alias("part"), maintain_order=True)
            .agg(
                peak_columns.get(peak_index),
                pl.col("peak").max(),
                speed_kmh=pl.col("speed_ms").get(peak_index) / MS_PER_KMH,
                duration_s=pl.col("step_s").sum(),
            )
            .filter(pl.col("duration_s") >= (MIN_SPEEDING_S if kind == SPEEDING else 0))
            .with_columns(
                kind=pl.lit(kind),
                severity=pl.lit(pl.Series(["low", "medium", "high"])).gather(
                    (peak >= medium).cast(pl.UInt32) + (peak >= high)
                ),
                peak_g=peak if kind != SPEEDING else pl.lit(None, pl.Float64),
            )
        )
        events.append(kind_events.drop("event", "part", "peak"))
    return pl.concat(events).sort("drive", "time", maintain_order=True)


def build_trip_table(drives: Drives, events: pl.DataFrame) -> pl.DataFrame:
    """Return a row per drive with a count per event kind; null if its input is mostly missing."""
    required_columns = {"harsh cornering": "lateral_ms2", SPEEDING: "limit_kmh"}
    detectability = drives.samples.group_by("drive").agg(
        (pl.col(required_columns.get(kind, "acceleration_ms2")).is_not_null().mean() >= 0.3).alias(
            f"can detect {kind}"
        )
        for kind in EVENT_KINDS
    )
    counts = events.group_by("drive").agg(
        (pl.col("kind") == kind).sum().alias(kind) for kind in EVENT_KINDS
    )
    return (
        drives.index.filter(~pl.col("vacant").fill_null(False))
        .join(detectability, on="drive", maintain_order="left")
        .join(counts, on="drive", how="left", maintain_order="left")
        .select(
            *IDENTITY_COLUMNS,
            "local_time",
            "distance_km",
            "duration_s",
            *(
                pl.when(pl.col(f"can detect {kind}") | (pl.col(kind) > 0))
                .then(pl.col(kind).fill_null(0).cast(pl.Float64))
                .alias(kind)
                for kind in EVENT_KINDS
            ),
            speed=(pl.col("distance_km") / pl.col("duration_s") * 3600).fill_nan(None),
        )
    )


def sum_link_distances(drives: Drives) -> pl.DataFrame:
    """Return a row per drive, with its link ids and the metres driven on each link."""
    return (
        drives.samples.drop_nulls("link_id")
        .group_by("drive", "link_id", maintain_order=True)
        # In Float32, the sum would depend on how Polars splits the rows among its threads.
        .agg(pl.col("distance_m").cast(pl.Float64).sum().cast(pl.Float32))
        .group_by("drive", maintain_order=True)
        .agg(link_ids="link_id", distances_m="distance_m")
    )

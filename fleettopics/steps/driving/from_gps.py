"""Read drives and episodes from the loaded GPS. A drive is assigned to its local start day."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

import polars as pl

from fleettopics.common.timezones import get_timezone, to_local_time
from fleettopics.models.driving import following
from fleettopics.models.driving.drives import (
    JITTER_FACTOR,
    MIN_DENSE_SHARE,
    Drives,
    cut_drives,
    raise_interval_error,
)
from fleettopics.models.driving.pairs import find_pairs
from fleettopics.pipeline.context import Context
from fleettopics.sql import bulk, files
from fleettopics.steps.driving import spool
from fleettopics.steps.driving.from_files import add_speed_limits

GPS_SOURCE = "gps"
# Margins read around each day: LOOKBACK detects drives that began on the previous day, and
# LOOKAHEAD includes the end of drives that cross midnight.
LOOKBACK, LOOKAHEAD = timedelta(hours=5), timedelta(hours=12)


class GpsInput:
    """A reader of the vehicle-days in `days`: [vehicle_id, vehicle, day, records, interval_s]."""

    def __init__(self, context: Context, days: pl.DataFrame) -> None:
        self.context, self.days, self.timezone = context, days, context.timezone

    @classmethod
    def from_all_days(cls, context: Context) -> GpsInput:
        return cls._measure_intervals(
            context, bulk.read_frame(context.connection, "driving/all_days")
        )

    @classmethod
    def from_changed_days(cls, context: Context) -> GpsInput:
        days = bulk.read_frame(
            context.connection, "driving/stale_days", before=LOOKBACK, after=LOOKAHEAD
        )
        return cls._measure_intervals(context, days)

    @classmethod
    def _measure_intervals(cls, context: Context, days: pl.DataFrame) -> GpsInput:
        intervals = bulk.read_frame(
            context.connection,
            "driving/intervals",
            vehicle_ids=days["vehicle_id"].to_list(),
            days=days["day"].to_list(),
            timezone=context.timezone,
        )
        return cls(context, intervals)

    def require_density(self, max_interval_s: float, purpose: str) -> None:
        """Raise an error, before any fix is read, if too few fixes meet `max_interval_s`."""
        dense_count, total_count = (
            int(days["records"].sum())
            for days in (self._select_dense_days(max_interval_s), self.days)
        )
        if dense_count <= MIN_DENSE_SHARE * total_count:
            median_interval_s = self.days.select(pl.col("interval_s").median()).item()
            raise_interval_error(median_interval_s, max_interval_s, purpose)

    def read_drives(self, max_interval_s: float, *, with_links: bool = False) -> Iterator[Drives]:
        days = self._select_dense_days(max_interval_s).sort("vehicle_id", "day")
        chunk = (pl.col("records").cum_sum() - pl.col("records")) // spool.ROWS_PER_CHUNK
        parts = days.with_columns(chunk=chunk).partition_by("chunk")
        for part_index, part in enumerate(parts):
            self.context.on_progress("reading drives", part_index, len(parts))
            spans = [
                (
                    vehicle_id,
                    self._get_day_start(day) - LOOKBACK,
                    self._get_day_start(day, 1) + LOOKAHEAD,
                )
                for vehicle_id, day in part.select("vehicle_id", "day").rows()
            ]
            drives = cut_drives(self._read_fixes(spans, with_links))
            start_day = pl.struct("vehicle", day=pl.col("local_time").dt.date())
            yield drives.filter_drives(
                start_day.is_in(part.select("vehicle", "day").to_struct().implode())
            )
        self.context.on_progress("reading drives", len(parts), len(parts))

    def read_episodes(self) -> Iterator[pl.DataFrame]:
        """Yield episodes by time slice, because finding pairs needs all vehicles at once."""
        days = self._select_dense_days(following.MAX_INTERVAL_S).sort("day", "vehicle_id")
        for (day,), part in days.group_by("day", maintain_order=True):
            start, end = self._get_day_start(day), self._get_day_start(day, 1)
            slice_count = int(part["records"].sum()) // spool.ROWS_PER_CHUNK + 1
            slice_duration = (end - start) / slice_count
            for slice_start in (start + slice_duration * index for index in range(slice_count)):
                spans = [
                    (vehicle_id, slice_start, slice_start + slice_duration)
                    for vehicle_id in part["vehicle_id"]
                ]
                if len(fixes := self._read_fixes(spans, with_links=False)):
                    yield following.cut_episodes(find_pairs(cut_drives(fixes)))

    def expand_to_all_vehicles(self) -> GpsInput:
        """Return an input with all vehicles on the days of `self.days`."""
        days = bulk.read_frame(self.context.connection, "driving/all_days")
        return self._measure_intervals(self.context, days.join(self.days, on="day", how="semi"))

    def _select_dense_days(self, max_interval_s: float) -> pl.DataFrame:
        return self.days.filter(pl.col("interval_s") <= max_interval_s * JITTER_FACTOR)

    def _get_day_start(self, day: date, day_offset: int = 0) -> datetime:
        midnight = datetime.combine(
            day + timedelta(day_offset), time(), get_timezone(self.timezone)
        )
        return midnight.astimezone(UTC)

    def _read_fixes(
        self, spans: list[tuple[int, datetime, datetime]], with_links: bool
    ) -> pl.DataFrame:
        connection = self.context.connection
        vehicle_ids, from_times, to_times = map(list, zip(*spans, strict=True))
        files.execute_file(
            connection,
            "driving/choose_spans",
            vehicle_ids=vehicle_ids,
            from_times=from_times,
            to_times=to_times,
        )
        fixes = (
            bulk.read_arrays(connection, "driving/fixes", with_links=with_links)
            .with_columns(pl.col("speed_kmh", "heading").fill_nan(None))
            .with_columns(pl.col("link_id", "driver_hash").replace(0, None))
            .sort("vehicle_id", "time")
        )
        if fixes["driver_hash"].count():
            drivers = bulk.read_frame(connection, "driving/drivers")
            fixes = fixes.join(drivers, on="driver_hash", how="left", maintain_order="left")
        trips = bulk.read_frame(connection, "driving/trips").sort("pickup_time")
        vehicles = bulk.read_frame(connection, "driving/vehicles")
        is_in_trip = pl.col("time") <= pl.col("dropoff_time")
        fixes = (
            fixes.join(vehicles, on="vehicle_id", maintain_order="left")
            .join_asof(
                trips,
                left_on="time",
                right_on="pickup_time",
                by="vehicle_id",
                check_sortedness=False,
            )
            .with_columns(
                source=pl.lit(GPS_SOURCE),
                trip=pl.when(is_in_trip).then("trip"),
                vacant=pl.col("has_trips") & ~is_in_trip.fill_null(False),
                seconds=pl.col("time").dt.epoch("us") / 1e6,
            )
        )
        fixes = fixes.with_columns(local_time=to_local_time(fixes["time"], self.timezone))
        return add_speed_limits(self.context, fixes) if with_links else fixes

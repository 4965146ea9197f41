"""Conversion of wall-clock times to UTC, including daylight saving time (DST) transitions."""

import datetime
from functools import lru_cache, partial

import polars as pl

from fleettopics.common.timezones import get_timezone
from fleettopics.etl.tables.cells import map_distinct
from fleettopics.etl.tables.times import DAY_US, HOUR_US, SECOND_US

MINUTE_US = 60 * SECOND_US

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
# The range of `datetime`, which the day after a sentinel such as 9999-12-31 would exceed.
_MIN_TIME_US = (datetime.datetime.min - _EPOCH) // _MICROSECOND
_MAX_TIME_US = (datetime.datetime.max - _EPOCH) // _MICROSECOND
# DST ends with a one-hour fallback, so the times of a vehicle that reports at least every 30
# minutes decrease by at least this much.
_MIN_FALLBACK_STEP_US = HOUR_US // 2


@lru_cache(maxsize=65_536)
def get_utc_offset_us(timezone: str, wall_time_us: int, fold: int = 0) -> int:
    wall_time_us = min(max(wall_time_us, _MIN_TIME_US), _MAX_TIME_US)
    local_time = (_EPOCH + wall_time_us * _MICROSECOND).replace(
        tzinfo=get_timezone(timezone), fold=fold
    )
    return (local_time.utcoffset() or datetime.timedelta()) // _MICROSECOND


def compute_utc_candidates(
    wall_time_us: pl.Series, timezone: str
) -> tuple[pl.Series, pl.Series | None]:
    """Convert `wall_time_us` to UTC with the offsets before and after a DST transition.

    The second result is None if all times have the same offset. It is later than the first in a
    repeated hour, and earlier in a skipped hour.
    """
    day = wall_time_us // DAY_US
    days = day.unique().drop_nulls().to_list()
    offsets = {
        d: {get_utc_offset_us(timezone, (d + end) * DAY_US, end) for end in (0, 1)} for d in days
    }
    if len(distinct := set().union(*offsets.values())) <= 1:
        return wall_time_us - max(distinct, default=0), None
    is_transition_day = day.is_in([d for d in days if len(offsets[d]) > 1])
    local_time = (wall_time_us // MINUTE_US * MINUTE_US).zip_with(is_transition_day, day * DAY_US)
    offsets_before, offsets_after = (
        map_distinct(local_time, partial(get_utc_offset_us, timezone, fold=fold), pl.Int64)
        for fold in (0, 1)
    )
    return wall_time_us - offsets_before, wall_time_us - offsets_after


def _compute_time_steps() -> pl.Expr:
    return pl.col("wall").diff().over("vehicle")


def detect_sort_direction(fixes: pl.DataFrame, is_repeated: pl.Series) -> int:
    """Return 1 if each vehicle's times ascend, -1 if they descend, and 0 if they are unsorted."""
    fixes = fixes.select("vehicle", "wall", repeated=is_repeated)
    is_within_repeated_hour = pl.col("repeated") & pl.col("repeated").shift().over("vehicle")
    # Ignore long steps within the repeated hour: they may be the DST transition itself.
    steps = fixes.select(
        _compute_time_steps().filter(
            ~is_within_repeated_hour | (_compute_time_steps().abs() < _MIN_FALLBACK_STEP_US)
        )
    ).to_series()
    forward_count, backward_count = int((steps > 0).sum()), int((steps < 0).sum())
    if min(forward_count, backward_count) * 10 >= max(forward_count, backward_count):
        return 0
    return 1 if forward_count > backward_count else -1


def is_second_occurrence(fixes: pl.DataFrame, direction: int) -> pl.Series:
    """Return whether each of `fixes`, in a repeated hour and in file order, is after the fallback.

    The result is null for a vehicle whose times do not step back exactly once, unless the file is
    sorted by time and the whole fleet's times do.
    """
    night, vehicle = (pl.col("wall") + DAY_US // 2) // DAY_US, pl.col("vehicle")
    is_fallback_step = (pl.col("wall").diff() * direction <= -_MIN_FALLBACK_STEP_US).fill_null(
        False
    )
    is_after_fallback = pl.when(is_fallback_step.sum() == 1).then(
        (is_fallback_step.cum_sum() == 1) == (direction == 1)
    )
    is_interleaved = vehicle.rle_id().max() >= 2 * vehicle.n_unique()
    fleet_result = pl.when(is_interleaved).then(is_after_fallback).over(night)
    return fixes.select(is_after_fallback.over(vehicle, night).fill_null(fleet_result)).to_series()


class DayRolloverCounter:
    """Counts how often each vehicle's time of day wraps past midnight, across batches."""

    def __init__(self) -> None:
        self._last_rows = pl.DataFrame(
            schema={"vehicle": pl.String, "wall": pl.Int64, "day": pl.Int64}
        )

    @staticmethod
    def is_applicable(fixes: pl.DataFrame) -> bool:
        """Return whether times mostly ascend, and never decrease by 5 minutes to 12 hours."""
        steps = fixes.select(_compute_time_steps()).to_series()
        rollover_count = int((steps < -DAY_US // 2).sum())
        return (
            not steps.is_between(-DAY_US // 2, -5 * MINUTE_US).any()
            and (steps > 0).sum() > rollover_count
        )

    def count_rollovers(self, fixes: pl.DataFrame) -> pl.Series:
        rows = pl.concat(
            [self._last_rows, fixes.select("vehicle", "wall", day=pl.lit(0, pl.Int64))]
        )
        is_rollover = (pl.col("wall").diff() < -DAY_US // 2).fill_null(False)
        rows = rows.with_columns(day=(pl.col("day") + is_rollover).cum_sum().over("vehicle"))
        days = rows["day"].slice(self._last_rows.height)
        self._last_rows = rows.unique("vehicle", keep="last")
        return days

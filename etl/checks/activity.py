"""Detection of UTC timestamps without an offset, from the fleet's activity by hour of day."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fleettopics.common.errors import InputError
from fleettopics.common.geodesy import compute_distance_m
from fleettopics.etl.local_time import get_utc_offset_us
from fleettopics.etl.tables.times import HOUR_US

_QUIET_HOURS, _NIGHT_HOURS = slice(3, 6), slice(2, 7)
_MIN_VEHICLE_COUNT, _LARGE_FLEET_SIZE = 5, 20
_MAX_SAMPLE_SIZE = 20_000
_MAX_SUMMARY_HOURS = 7 * 24

ActivitySummary = dict[str, Any]  # JSON-serializable


class HourlyActivity:
    """The count of active fixes per hour, in a file whose times were parsed as local."""

    def __init__(self, timezone: str) -> None:
        self.timezone = timezone
        self._vehicles: set[str] = set()
        self._active_counts: Counter[int] = Counter()

    def add_fixes(self, fixes: pl.DataFrame) -> None:
        if len(self._vehicles) < _LARGE_FLEET_SIZE:
            self._vehicles.update(fixes["vehicle"].unique().head(_LARGE_FLEET_SIZE))
        stride = fixes.height // _MAX_SAMPLE_SIZE + 1
        sample_indexes = np.arange(0, fixes.height, stride)
        if fixes["occupied"].any():
            is_active = fixes["occupied"].gather(sample_indexes).fill_null(False).to_numpy()
        elif (fixes["speed_kmh"] > 0).any():
            is_active = fixes["speed_kmh"].gather(sample_indexes).to_numpy() > 5
        else:
            lon, lat = fixes["lon"].to_numpy(), fixes["lat"].to_numpy()
            previous = sample_indexes - 1
            step_m = compute_distance_m(
                lon[sample_indexes], lat[sample_indexes], lon[previous], lat[previous]
            )
            is_active = step_m > 20
        hours = fixes["time"].to_physical().to_numpy()[sample_indexes] // HOUR_US
        distinct_hours, index = np.unique(hours, return_inverse=True)
        self._active_counts.update(
            dict(zip(distinct_hours, np.bincount(index, is_active) * stride, strict=True))
        )

    @classmethod
    def from_summaries(cls, summaries: Sequence[ActivitySummary]) -> HourlyActivity:
        """Merge the `summaries` of files too small to check alone, such as one per taxi or hour."""
        activity = cls(summaries[0]["timezone"])
        for summary in summaries:
            activity._vehicles.update(summary["vehicles"])
            activity._active_counts.update(
                dict(zip(summary["hours"], summary["active_counts"], strict=True))
            )
        return activity

    def build_summary(self) -> ActivitySummary:
        hours = sorted(map(int, self._active_counts))[:_MAX_SUMMARY_HOURS]
        active_counts = [int(self._active_counts[hour]) for hour in hours]
        return {
            "timezone": self.timezone,
            "vehicles": list(self._vehicles),
            "hours": hours,
            "active_counts": active_counts,
        }

    def check_timezone(self) -> bool:
        """Raise `InputError` if the times look like UTC. Return whether the data was sufficient.

        The test needs several vehicles, active in every daytime and evening hour, because a single
        taxi may work any shift.
        """
        if len(self._vehicles) < _MIN_VEHICLE_COUNT:
            return False
        hours = np.array(list(self._active_counts))
        counts = np.array(list(self._active_counts.values()))
        offset_us = get_utc_offset_us(self.timezone, int(np.median(hours)) * HOUR_US)
        offset_h = round(offset_us / HOUR_US)
        hour_of_day = (hours + offset_h) % 24
        day_counts = np.maximum(np.bincount(hour_of_day, None, 24), 1)
        profile = np.bincount(hour_of_day, counts, 24) / day_counts
        daytime_profile = np.delete(np.roll(profile, offset_h), _NIGHT_HOURS)
        if abs(offset_h) < 3 or daytime_profile.min() <= profile.mean() / 50:
            return False
        profile /= profile.mean()
        night_level, night_level_if_utc = (
            np.roll(profile, roll_h)[_QUIET_HOURS].mean() for roll_h in (0, offset_h)
        )
        min_contrast = 1.6 if len(self._vehicles) >= _LARGE_FLEET_SIZE else 2.2
        if night_level > 0.8 and night_level_if_utc < min(night_level, 1.1) / min_contrast:
            quiet_start_hour = (_QUIET_HOURS.start - offset_h) % 24
            raise InputError(
                f"the times look like UTC, not {self.timezone}: the fleet is busy from 03:00 to "
                f"06:00 and quiet from {quiet_start_hour:02}:00 to "
                f"{(quiet_start_hour + 3) % 24:02}:00; give --timezone UTC, or --timezone "
                f"{self.timezone} to load them unchanged"
            )
        return True


def find_pooled_timezone_error(summaries: Sequence[ActivitySummary]) -> str | None:
    """Return the time zone check's error message for the merged `summaries`, or None."""
    try:
        if len(summaries) > 1:
            HourlyActivity.from_summaries(summaries).check_timezone()
    except InputError as error:
        return f"in {len(summaries):,} files taken together, {error}"
    return None

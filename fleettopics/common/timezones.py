"""The one source of time zone rules: the `tzdata` package.

The operating system's rules and those compiled into Polars may be older.
"""

import zoneinfo
from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import resources
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

lazy import polars as pl

DAY_S = 86_400
# A day inside the range of `datetime`, so that adding an offset cannot overflow.
_MIN_S = int(datetime(1, 1, 3, tzinfo=UTC).timestamp())
_MAX_S = int(datetime(9999, 12, 29, tzinfo=UTC).timestamp())


@cache
def get_timezone(name: str) -> ZoneInfo:
    """Return the zone with the IANA key `name`, or raise `ZoneInfoNotFoundError`.

    Do not pass the result to pandas or Polars, which take its key and apply other rules.
    """
    package = resources.files("tzdata")
    if name not in package.joinpath("zones").read_text("utf-8").split():
        raise ZoneInfoNotFoundError(name)
    with package.joinpath("zoneinfo", name).open("rb") as stream:
        return ZoneInfo.from_file(stream, key=name)


@cache
def prefer_package_rules() -> None:
    """Put the package first on `zoneinfo.TZPATH`: pandas and psycopg look zones up by name."""
    zoneinfo.reset_tzpath([str(resources.files("tzdata") / "zoneinfo"), *zoneinfo.TZPATH])
    ZoneInfo.clear_cache()


def get_offset_s(timezone: str, unix_time: int) -> int:
    """Return the offset of `timezone` from UTC at `unix_time`, in seconds."""
    time = datetime.fromtimestamp(min(max(unix_time, _MIN_S), _MAX_S), get_timezone(timezone))
    return (time.utcoffset() or timedelta()) // timedelta(seconds=1)


def list_offsets(timezone: str, unix_days: Iterable[int]) -> dict[int, int]:
    """Map the Unix time of each UTC day's start, and of any transition in it, to its offset."""
    offsets = {}
    for day in sorted(unix_days):
        seconds = range(day * DAY_S, (day + 1) * DAY_S)
        offsets[seconds[0]] = get_offset_s(timezone, seconds[0])
        last = get_offset_s(timezone, seconds[-1])
        if last != offsets[seconds[0]]:
            index = bisect_left(seconds, True, key=lambda at: get_offset_s(timezone, at) == last)
            offsets[seconds[index]] = last
    return offsets


def to_local_time(times: pl.Series, timezone: str) -> pl.Series:
    """Convert zone-aware `times` to naive datetimes on the clock of `timezone`."""
    offsets_us = _compute_offsets_s(times, timezone) * 1_000_000
    return (times.dt.epoch("us") + offsets_us).cast(pl.Datetime("us"))


def format_local_time(times: pl.Series, timezone: str, pattern: str) -> pl.Series:
    """Format zone-aware `times` in `timezone` by the strftime `pattern`, followed by ±HH:MM."""
    offsets_s = _compute_offsets_s(times, timezone)
    suffixes = {
        offset: "{}{:02}:{:02}".format("-" if offset < 0 else "+", *divmod(abs(offset) // 60, 60))
        for offset in offsets_s.unique()
    }
    suffix = offsets_s.replace_strict(suffixes, return_dtype=pl.String).cast(pl.String)
    return (to_local_time(times, timezone).dt.to_string(pattern) + suffix).alias(times.name)


def _compute_offsets_s(times: pl.Series, timezone: str) -> pl.Series:
    seconds = (times.dt.epoch("us") // 1_000_000).fill_null(0)
    offsets = list_offsets(timezone, (seconds // DAY_S).unique())
    starts = pl.Series(list(offsets), dtype=pl.Int64)
    indexes = starts.search_sorted(seconds, side="right") - 1
    return pl.Series(list(offsets.values()), dtype=pl.Int64).gather(indexes)

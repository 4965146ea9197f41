"""Compare the server's time zone rules with `tzdata`'s, since both assign fixes to local days."""

from datetime import date, datetime, time

import psycopg
import tzdata

from fleettopics.common.errors import DatasetStateError
from fleettopics.common.timezones import DAY_S, get_offset_s, get_timezone, list_offsets
from fleettopics.sql import files
from fleettopics.sql.database import Connection

_ADVICE = (
    "update the server's time zone data (its system's tzdata package, or PostgreSQL's latest minor "
    "release), or `pip install --upgrade tzdata` if the server's is newer; the embedded server "
    "copies the package's rules whenever its cache directory is writable"
)


def check_timezone_rules(
    connection: Connection, timezone: str, first_day: date, last_day: date
) -> None:
    """Raise `DatasetStateError` unless the server has the package's offsets on these local days.

    A transaction that is open on `connection` stays usable.
    """
    start, end = (
        int(datetime.combine(day, clock, get_timezone(timezone)).timestamp())
        for day, clock in ((first_day, time.min), (last_day, time(23, 59, 59)))
    )
    # Each day's start, and both sides of each transition.
    boundaries = list_offsets(timezone, range(start // DAY_S, end // DAY_S + 1))
    samples = {at - lag for at in boundaries for lag in (0, 1) if start <= at - lag <= end}
    unix_times = sorted(samples | {start, end})
    try:
        with connection.transaction():
            mismatch = files.execute_file(
                connection,
                "session/first_offset_mismatch",
                timezone=timezone,
                unix_times=unix_times,
                offsets_s=[get_offset_s(timezone, at) for at in unix_times],
            ).fetchone()
    except psycopg.errors.InvalidParameterValue:
        raise DatasetStateError(
            f"the database server does not know the time zone {timezone}; {_ADVICE}"
        ) from None
    if mismatch:
        unix_time, server_offset_s, package_offset_s = mismatch
        day = datetime.fromtimestamp(unix_time, get_timezone(timezone)).date()
        advice = _ADVICE if "/" in timezone else "name the zone by a city, such as Europe/Paris"
        raise DatasetStateError(
            f"on {day}, {timezone} is UTC{server_offset_s / 3600:+g} on the database server but "
            f"UTC{package_offset_s / 3600:+g} in tzdata {tzdata.IANA_VERSION}; {advice}"
        )

"""Keep the dataset's time zone and day partitions consistent with its fixes."""

import logging
import statistics
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from fleettopics.common.errors import DatasetStateError
from fleettopics.pipeline import freshness
from fleettopics.settings.general import AUTO_TIMEZONE
from fleettopics.sql import files, staging
from fleettopics.sql.database import Connection
from fleettopics.sql.locks import run_with_lock_retry
from fleettopics.steps.load.sources import Source
lazy from fleettopics.etl.gps import LoadContext, infer_source_timezone

TIMEZONE_SAMPLE_SIZE = 5
# Planning time grows with the number of partitions, so days with few fixes share one.
MAX_SPAN_FIXES = 50_000
MAX_SPAN_DAYS = 64
MAX_SPAN_GAP = timedelta(7)

log = logging.getLogger(__name__)

type Span = tuple[date, date]  # [first_day, end_day)


@dataclass(frozen=True)
class Calendar:
    timezone: str | None
    is_configured: bool  # set by the setting `dataset_timezone`
    frozen_until: datetime | None  # the end of the pruned days
    majority_timezone: str | None  # the zone with the most fixes, by each load's position
    loaded_bytes: int

    @property
    def follows_data(self) -> bool:
        return not self.is_configured and self.frozen_until is None


def read_calendar(connection: Connection) -> Calendar:
    return files.fetch_rows(connection, "load/timezone_state", Calendar)[0]


def apply_timezone_setting(connection: Connection, setting: str | None) -> None:
    """Set the dataset's time zone to `setting`, until another zone or "auto" is configured."""
    if setting is None:
        return
    calendar, is_configured = read_calendar(connection), setting != AUTO_TIMEZONE
    if is_configured and setting != calendar.timezone:
        if calendar.frozen_until:
            raise DatasetStateError(
                f"dataset_timezone is {setting}, but days have been pruned in {calendar.timezone} "
                "and cannot be divided again; remove the setting, or load into another --schema"
            )
        change_timezone(connection, setting)
    if is_configured != calendar.is_configured:
        connection.execute(t"update dataset_state set is_timezone_configured = {is_configured}")


def estimate_timezone(sources: list[Source], load_context: LoadContext) -> str | None:
    """Return the most common time zone in a sample of the largest `sources`.

    A file that starts far from the roads may be rejected, so it counts only if no file is near
    them.
    """
    near: list[str] = []
    far: list[str] = []
    for source in sorted(sources, key=lambda source: -source.size_bytes):
        options = source.read_options
        with suppress(Exception):  # a bad file is reported when it is read
            if found := infer_source_timezone(source.data, options, load_context):
                timezone, is_near = found
                (near if is_near or options.allow_off_roads else far).append(timezone)
        if len(near) == TIMEZONE_SAMPLE_SIZE:
            break
    return statistics.mode(near or far) if near or far else None


def reconcile_calendar(connection: Connection) -> None:
    """Switch to the majority time zone, and move the days whose isolation status changed."""
    calendar = read_calendar(connection)
    if calendar.follows_data and calendar.majority_timezone != calendar.timezone:
        change_timezone(connection, calendar.majority_timezone)
    elif calendar.timezone and files.execute_file(connection, "load/misplaced_days").rowcount:
        with connection.transaction():
            settle_days(connection, calendar.timezone)
            freshness.mark_current(connection, "load")


def change_timezone(connection: Connection, timezone: str | None) -> None:
    """Repartition all fixes by the days of `timezone`, and invalidate the derived results."""
    previous = read_calendar(connection).timezone

    def apply_timezone_change() -> None:
        files.execute_file(connection, "load/change_timezone", previous=previous, timezone=timezone)
        staging.drop_partitions(
            connection, files.fetch_scalar(connection, "staging/partitioned_tables")
        )
        if timezone:
            settle_days(connection, timezone)
        if freshness.has_run(connection, "load"):
            freshness.mark_current(connection, "load")

    run_with_lock_retry(connection, apply_timezone_change)
    if previous and timezone and previous != timezone:
        log.warning("the dataset's time zone has changed from %s to %s", previous, timezone)


def settle_days(
    connection: Connection, timezone: str, fix_counts: dict[date, int] | None = None
) -> None:
    """Recount the changed days, and move fixes between `fix` and `isolated_fix` accordingly.

    Call it in the transaction that changes either table. The days of `fix_counts` are not scanned.
    """
    known = fix_counts or {}
    files.execute_file(
        connection,
        "load/count_days",
        timezone=timezone,
        days=list(known),
        counts=list(known.values()),
    )
    misplaced = files.execute_file(connection, "load/misplaced_days").fetchall()
    admitted = {day: fix_count for day, fix_count, is_isolated in misplaced if not is_isolated}
    for first_day, end_day in plan_spans(connection, admitted):
        staged = staging.stage_partition(connection, "fix", first_day, end_day)
        staging.publish_partition(connection, staged, timezone)
    if misplaced:
        isolated = [day for day, _, is_isolated in misplaced if is_isolated]
        files.execute_file(
            connection,
            "load/move_days",
            admitted=list(admitted),
            isolated=isolated,
            timezone=timezone,
        )


def list_spans(connection: Connection) -> list[Span]:
    """Return the published spans and those that are staged for `fix`, in order."""
    return files.execute_file(connection, "load/spans").fetchall()


def plan_spans(connection: Connection, fix_counts: dict[date, int]) -> list[Span]:
    """Return new spans for the days of `fix_counts` that no existing span covers."""
    ((day_count, max_fix_count),) = files.execute_file(connection, "load/day_sizes")
    return group_days(fix_counts, list_spans(connection), day_count, max_fix_count)


def group_days(
    fix_counts: dict[date, int], existing: list[Span], day_count: int, max_fix_count: int
) -> list[Span]:
    """Group the days of `fix_counts` that `existing` does not cover into new spans.

    If every day has few fixes, a span extends past its last day with fixes, up to a length of the
    dataset's day count. A small fleet's nightly files then share partitions, while a small first
    file reserves only its own day. `day_count` and `max_fix_count` describe the stored days.
    """
    max_fix_count = max(max_fix_count, *fix_counts.values(), 1)
    min_days = max(1, min(MAX_SPAN_FIXES // max_fix_count, day_count + len(fix_counts)))
    spans: list[Span] = []
    limit, span_fix_count = date.min, 0
    for day in sorted(fix_counts):
        if any(first <= day < end for first, end in existing):
            continue
        span_fix_count += fix_counts[day]
        if day < limit and (
            day < spans[-1][1]
            or (span_fix_count <= MAX_SPAN_FIXES and day - spans[-1][1] <= MAX_SPAN_GAP)
        ):
            spans[-1] = spans[-1][0], max(spans[-1][1], day + timedelta(1))
            continue
        limit = min(
            [day + timedelta(MAX_SPAN_DAYS), *(first for first, _ in existing if first > day)]
        )
        spans.append((day, min(day + timedelta(min_days), limit)))
        span_fix_count = fix_counts[day]
    return spans

"""The advisory writer lock, and exclusive locks that do not block readers while waiting."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from fleettopics.sql.database import Connection

WRITER_LOCK_TIMEOUT = "2s"  # time for the server to detect that the last writer was killed
LOCK_RETRY_TIMEOUT_S = 600

log = logging.getLogger(__name__)


class BusyError(RuntimeError):
    """Another session holds a lock that this command needs."""


@contextmanager
def hold_writer_lock(connection: Connection, schema: str) -> Iterator[None]:
    key = _build_lock_key(schema)
    try:
        with connection.transaction():
            connection.execute("select set_config('lock_timeout', %s, true)", [WRITER_LOCK_TIMEOUT])
            connection.execute("select pg_advisory_lock(hashtextextended(%s, 0))", key)
    except psycopg.errors.LockNotAvailable:
        raise BusyError(f"another run is working on the schema {schema}; try again later") from None
    try:
        yield
    finally:
        if not connection.closed:
            connection.execute("select pg_advisory_unlock(hashtextextended(%s, 0))", key)


def is_writer_lock_held(connection: Connection, schema: str) -> bool:
    query = "select pg_try_advisory_xact_lock_shared(hashtextextended(%s, 0))"
    return connection.execute(query, _build_lock_key(schema)).fetchall() == [(False,)]


def _build_lock_key(schema: str) -> list[str]:
    return [f"fleettopics {schema}"]


def run_with_lock_retry(connection: Connection, change: Callable[[], object]) -> None:
    """Call `change`, which needs exclusive locks, in one transaction.

    While a statement waits for such a lock, every new reader queues behind it. Each attempt
    therefore has a short `lock_timeout`, and is retried with exponential backoff for
    `LOCK_RETRY_TIMEOUT_S`.
    """
    deadline = time.monotonic() + LOCK_RETRY_TIMEOUT_S
    backoff_s = 0.2
    while time.monotonic() < deadline:
        try:
            with connection.transaction():
                connection.execute("set local lock_timeout = '100ms'")
                change()
            return
        except psycopg.errors.LockNotAvailable:
            if backoff_s < 1 <= 2 * backoff_s:
                log.info("waiting for a reader to end its transaction")
            time.sleep(backoff_s)
            backoff_s = min(2 * backoff_s, 5)
    raise BusyError(
        f"a reader has held a transaction open for {LOCK_RETRY_TIMEOUT_S // 60} minutes; "
        "close it (see pg_stat_activity) and try again"
    )

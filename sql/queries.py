"""Run a user's own SQL."""

import csv
import io
from collections.abc import Generator
from contextlib import suppress

import psycopg

from fleettopics.sql import files
from fleettopics.sql.database import Connection


def use_user_search_path(connection: Connection) -> None:
    """Resolve and create unqualified names in the dataset's public schema first."""
    files.execute_file(connection, "session/user_search_path")


def use_local_time(connection: Connection) -> None:
    """Set the session's time zone to the dataset's, if the dataset exists."""
    with suppress(psycopg.errors.UndefinedFunction):
        connection.execute("select set_config('timezone', dataset_timezone(), false)")


def iter_csv_rows(
    connection: Connection, statements: str
) -> Generator[bytes | bytearray | memoryview]:
    """Run `statements`, and yield the CSV header and rows. A single query is streamed by COPY."""
    query = statements.strip().removesuffix(";")
    copy_statement = f"copy ({query}\n) to stdout (format csv, header)"
    # Detect a query by parsing only. Other statements run unwrapped, so errors quote their text.
    if (
        _can_parse(connection, copy_statement)
        and _can_parse(connection, query)
        and _has_columns(connection)
    ):
        with connection.cursor().copy(copy_statement) as copy:
            yield from copy
        return
    cursor = connection.execute(statements)
    while cursor.nextset():
        pass
    if cursor.description and (result := cursor.pgresult):
        yield _format_csv_row([column.name for column in cursor.description])
        for row in range(result.ntuples):
            cells = (result.get_value(row, column) or b"" for column in range(result.nfields))
            yield _format_csv_row([bytes(cell).decode() for cell in cells])


def _can_parse(connection: Connection, statement: str) -> bool:
    parsed = connection.pgconn.prepare(b"", statement.encode())
    return parsed.status == psycopg.pq.ExecStatus.COMMAND_OK


def _has_columns(connection: Connection) -> bool:
    """Return whether the most recently parsed statement has result columns."""
    return connection.pgconn.describe_prepared(b"").nfields > 0


def _format_csv_row(cells: list[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue().encode()

"""Run the package's .sql files."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import psycopg

from fleettopics.common.encodings import SQL_CONSTANTS

SQL_DIRECTORY = Path(__file__).parent


@cache
def read_sql(name: str) -> str:
    """Return the SQL of the file `name`, such as `trips/stage`."""
    return read_sql_file(SQL_DIRECTORY / f"{name}.sql")


def read_sql_file(path: Path) -> str:
    """Return a file's SQL with the values of `SQL_CONSTANTS` in place of their placeholders."""
    return re.sub(
        r"%\((\w+)\)s",
        lambda found: SQL_CONSTANTS.get(found[1], found[0]),
        path.read_text(encoding="utf-8"),
    )


def execute_file(
    connection: psycopg.Connection[Any], name: str, /, **values: Any
) -> psycopg.Cursor[Any]:
    """Run a file's statements, as one transaction, and return the last one's result.

    Values are bound on the client: a file may hold several statements, and the planner sees
    constants with which to prune partitions.
    """
    cursor = psycopg.ClientCursor(connection).execute(read_sql(name), values or None)
    while cursor.nextset():
        pass
    return cursor


def fetch_scalar(connection: psycopg.Connection[Any], name: str, /, **values: Any) -> Any:
    """Return the first column of the file's first result row, or None if there is no row."""
    row = execute_file(connection, name, **values).fetchone()
    return row[0] if row else None


def fetch_rows[Row](
    connection: psycopg.Connection[Any], name: str, row_class: type[Row], /, **values: Any
) -> list[Row]:
    """Return the rows of a file's last statement as instances of `row_class`."""
    cursor = execute_file(connection, name, **values)
    cursor.row_factory = psycopg.rows.class_row(row_class)
    return cursor.fetchall()


def fetch_dicts(
    connection: psycopg.Connection[Any], name: str, /, **values: Any
) -> list[dict[str, Any]]:
    """Return the rows of a file's last statement as dictionaries."""
    return fetch_rows(connection, name, dict, **values)

from datetime import UTC, date, datetime

import polars as pl
import pytest

from fleettopics.sql import bulk
from fleettopics.sql.database import Database


@pytest.mark.parametrize("rows", [1, 2, 3, 100])
def test_write_frame_and_query_batches_round_trip_a_frame(context, rows):
    frame = pl.DataFrame(
        {
            "name": [None, "", 'a,"b"\nc', "珞"],
            "flag": [None, True, False, True],
            "value": [None, 0.1, float("inf"), -1e-300],
            "day": [None, date(2008, 6, 2), date(1980, 1, 1), date(2099, 12, 31)],
            "time": [
                None,
                *(datetime(2008, 6, 2, 1, 2, 3, micro, UTC) for micro in (0, 1, 500_000)),
            ],
        }
    )
    context.connection.execute(
        "create table t (name text, flag bool, value float8, day date, time timestamptz)"
    )
    bulk.write_frame(context.connection, "t", frame)

    for columns in (frame.columns, ["name"]):
        batches = bulk.query_batches(
            context.connection, f"select {', '.join(columns)} from t", rows
        )
        assert pl.concat(batches).equals(frame[columns])


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:sec@ret@localhost/db",
        "postgresql://me:sec/ret@localhost/db",
        "postgresql://me:sec%ret@localhost/db",
        "postgresql+psycopg://me:secret@localhost/db",
    ],
)
def test_database_rejects_a_malformed_url_without_revealing_the_password(url):
    with pytest.raises(ValueError, match="percent-encoded") as error_info:
        Database(url)

    assert "sec" not in str(error_info.value)
    assert error_info.value.__context__ is None


def test_database_url_and_repr_omit_the_password():
    database = Database("postgresql://me:secret@localhost:5/db?sslmode=require&sslpassword=secret")

    assert database.url == "postgresql://me@localhost:5/db?sslmode=require"
    assert "secret" not in repr(database)


def test_query_frame_keeps_column_names_with_quotes_and_pattern_characters(context):
    query = 'select 1 as "a""b", true as "^.*$", now() as "*"'
    frame = bulk.query_frame(context.connection, query)

    assert frame.columns == ['a"b', "^.*$", "*"]
    assert frame.row(0)[:2] == (1, True)

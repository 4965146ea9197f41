"""Write relations.md from the comments in the database."""

import secrets
from itertools import groupby
from pathlib import Path

import fleettopics

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """\
# Relations

Generated from the database's comments by `make docs`; psql's `\\d+` and QGIS show the same text. \
Geometry is in EPSG:4326.
"""
COLUMNS_QUERY = """
    select relname, obj_description(pg_class.oid), attname, format_type(atttypid, atttypmod),
        col_description(pg_class.oid, attnum)
    from pg_class join pg_attribute on attrelid = pg_class.oid and attnum > 0
    where relnamespace = current_schema()::regnamespace and relkind in ('r', 'v')
    order by relname, attnum"""
FUNCTIONS_QUERY = """
    select proname, pg_get_function_identity_arguments(oid), obj_description(oid)
    from pg_proc where pronamespace = current_schema()::regnamespace order by 1, 2"""


def render_page(connection):
    relations = [
        (*key, list(columns))
        for key, columns in groupby(connection.execute(COLUMNS_QUERY), lambda row: row[:2])
    ]
    lines = [INTRODUCTION, " · ".join(f"[{name}](#{name})" for name, *_ in relations), ""]
    for name, comment, columns in relations:
        lines += [f"## {name}", "", comment, "", "| column | type | meaning |", "|---|---|---|"]
        lines += [
            _format_row(f"`{column}`", type_name, description)
            for *_, column, type_name, description in columns
        ] + [""]
    lines += ["## Functions", "", "| function | gives |", "|---|---|"]
    lines += [
        _format_row(f"`{name}({arguments})`", comment)
        for name, arguments, comment in connection.execute(FUNCTIONS_QUERY)
    ]
    return "\n".join(lines) + "\n"


def _format_row(*cells):
    text = " | ".join(cell.replace("|", "\\|") for cell in cells)
    return f"| {text} |".replace("timestamp with time zone", "timestamptz").replace(
        " without time zone", ""
    )


if __name__ == "__main__":
    schema = f"docs_{secrets.token_hex(4)}"
    dataset = fleettopics.connect(schema=schema)
    dataset.upgrade()
    with dataset.open_reader() as connection:
        PAGE.write_text(render_page(connection))
        connection.execute(f"drop schema {schema}, {schema}_private cascade")

"""The manual's dump and restore, for an owner who is not a superuser."""

import os
import re
import secrets
import subprocess
from pathlib import Path

import psycopg
from datasets import CLI_PATH, QUICK_TOPICS, hash_results, query_rows
from psycopg.conninfo import make_conninfo

import fleettopics
from fleettopics.sql.embedded.programs import get_program_path

MANUAL = Path(__file__).parents[2] / "docs" / "server.md"


def test_documented_restore_keeps_results_views_and_styles(server, town, tmp_path):
    owner, analyst, password = (f"r{secrets.token_hex(4)}" for _ in range(3))
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"create role {owner} login password '{password}'")
        connection.execute(f"create database {owner}_source")
        connection.execute(f"create database {owner} owner {owner}")
    with psycopg.connect(server, dbname=owner) as connection:
        connection.execute("create extension postgis")
    source = fleettopics.connect(
        make_conninfo(server, dbname=f"{owner}_source"), topics=QUICK_TOPICS
    )
    source.run(town.gps[0], roads=town.roads, zones=town.zones)
    source.add_reader(analyst, password)
    with source.open_reader() as connection:
        connection.execute("""
            create view fleet.long_trip as select trip_id from trip where distance_m > 1000;
            insert into public.layer_styles (
                f_table_catalog, f_table_schema, f_table_name, stylename, styleqml
            ) values (current_database(), 'fleet', 'link', 'mine', '<qgis/>')
        """)
    target_conninfo = make_conninfo(server, dbname=owner, user=owner, password=password)
    (script,) = re.findall(r"^```sh\n(pg_dump .*?)^```", MANUAL.read_text(), re.M | re.S)
    environment = os.environ | {
        "PATH": f"{Path(CLI_PATH).parent}:{get_program_path('pg_dump').parent}:{os.defpath}",
        "FLEETTOPICS_DATABASE": source.database.conninfo,
        "TARGET": target_conninfo,
    }

    result = subprocess.run(
        ["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr
    target = fleettopics.connect(target_conninfo, topics=QUICK_TOPICS)
    assert hash_results(target) == hash_results(source)
    target.add_reader(analyst)
    reader = fleettopics.connect(make_conninfo(target_conninfo, user=analyst))
    styles = """select f_table_name, stylename from public.layer_styles
        where f_table_catalog = current_database() order by 1, 2"""
    assert ("link", "mine") in query_rows(reader, styles)
    assert query_rows(reader, styles) == query_rows(source, styles)
    trips = "select * from long_trip order by 1"
    assert query_rows(target, trips) == query_rows(source, trips) != []
    target.run(*town.gps[:2])
    assert target.status()["fixes"] > source.status()["fixes"]

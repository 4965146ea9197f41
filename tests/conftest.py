"""Shared fixtures. Each database test gets a separate schema on one embedded PostGIS server."""

import secrets
from pathlib import Path

import psycopg
import pytest
from acceptance import TOPICS
from datasets import OVERNIGHT_PLAN, QUICK_TOPICS, open_dataset
from psycopg import sql

import fleettopics
from fleettopics.pipeline.context import Context
from fleettopics.settings import Settings
from fleettopics.sql import migrate
from fleettopics.sql.database import Database
from fleettopics.sql.embedded.server import EmbeddedServer
from fleettopics.steps.demo import write_demo


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "server" in item.fixturenames:
            item.add_marker("database")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Yield a temporary server's connection string; subprocesses use its FLEETTOPICS_HOME."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLEETTOPICS_HOME", str(home))
        patch.setenv("PGPASSFILE", str(home / "pgpass"))
        patch.delenv("FLEETTOPICS_DATABASE", raising=False)
        patch.delenv("FLEETTOPICS_DEBUG", raising=False)
        embedded = EmbeddedServer()
        conninfo = embedded.start()
        with psycopg.connect(conninfo, autocommit=True) as connection:  # the data is thrown away
            connection.execute("alter system set fsync = off")
            connection.execute("select pg_reload_conf()")
        yield conninfo
        embedded.stop()


@pytest.fixture(scope="session")
def new_database(server):
    """Return a factory of empty, migrated datasets, usable by session-scoped fixtures."""

    def create_database():
        database = Database(server, f"test_{secrets.token_hex(4)}")
        with database.connect() as connection:
            migrate.upgrade_schema(connection, database)
        return database

    return create_database


@pytest.fixture
def database(new_database):
    database = new_database()
    yield database
    with database.connect() as connection:
        schemas = map(sql.Identifier, (database.schema, database.private_schema))
        connection.execute(sql.SQL("drop schema if exists {}, {} cascade").format(*schemas))


@pytest.fixture
def context(database):
    with database.connect() as connection:
        yield Context(database, connection, Settings())


@pytest.fixture
def dataset(database):
    return open_dataset(database, topics=QUICK_TOPICS)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """The files of a small simulated city and fleet."""
    return write_demo(tmp_path_factory.mktemp("town"), OVERNIGHT_PLAN)


@pytest.fixture(scope="session")
def reference_dataset(new_database, town):
    """Return the dataset of one uninterrupted run on `town`. Tests must not modify it."""
    dataset = open_dataset(new_database(), topics=QUICK_TOPICS)
    dataset.run(*town.gps, roads=town.roads, zones=town.zones)
    return dataset


@pytest.fixture
def create_dataset(server):
    """Return a factory of datasets whose first command creates their schemas."""
    datasets = []

    def connect_dataset(**settings):
        schema = f"test_{secrets.token_hex(4)}"
        datasets.append(fleettopics.connect(server, schema, topics=TOPICS, workers=1, **settings))
        return datasets[-1]

    yield connect_dataset
    for dataset in datasets:
        schema = dataset.database.schema
        with dataset.open_reader() as connection:
            connection.execute(f"drop schema if exists {schema}, {schema}_private cascade")

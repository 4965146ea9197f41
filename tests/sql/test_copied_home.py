"""A copied or moved FLEETTOPICS_HOME connects only to its own server."""

import os
import subprocess
from pathlib import Path

import pytest
from datasets import run_cli

from fleettopics.sql.embedded import server
from fleettopics.sql.embedded.programs import get_program_path
from fleettopics.sql.embedded.server import EmbeddedServer

pytestmark = pytest.mark.database


class Home:
    def __init__(self, path):
        self.path, self.data = path, path / "postgresql"
        self.environment = {
            "PATH": os.defpath,
            "HOME": str(Path.home()),
            "FLEETTOPICS_HOME": str(path),
            "PGPASSFILE": str(path.with_name("pgpass")),
        }

    def run_cli(self, *arguments):
        result = run_cli(*arguments, env=self.environment, timeout=120)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def copy_to(self, name):
        subprocess.run(["cp", "-a", self.path, self.path.with_name(name)], check=True)
        return Home(self.path.with_name(name))

    def read_marker(self):
        """Read through psql, which depends on the password file."""
        arguments = [
            get_program_path("psql"),
            "-wAtc",
            "table public.marker",
            self.run_cli("db", "url"),
        ]
        return subprocess.check_output(arguments, env=self.environment, text=True).strip()


@pytest.fixture
def original_home(tmp_path):
    home = Home(tmp_path / "original")
    home.run_cli("sql", "create table public.marker as select 'original' as name")
    yield home
    for data in tmp_path.glob("*/postgresql"):
        EmbeddedServer(data.parent).stop()


def assert_independent(original_home, copy):
    copy.run_cli("sql", "update public.marker set name = 'copy'")
    assert (original_home.read_marker(), copy.read_marker()) == ("original", "copy")
    assert copy.run_cli("db", "stop") == "stopped"
    assert original_home.run_cli("db", "stop") == "stopped"


def test_cold_copy_gets_a_new_port_even_while_the_original_is_stopped(original_home):
    url = original_home.run_cli("db", "url")
    original_home.run_cli("db", "stop")

    assert_independent(original_home, original_home.copy_to("copy"))
    assert original_home.run_cli("db", "url") == url


@pytest.mark.parametrize("is_from_earlier_release", [False, True])
def test_hot_copy_neither_stops_nor_connects_to_the_original(
    original_home, is_from_earlier_release
):
    url = original_home.run_cli("db", "url")
    if is_from_earlier_release:  # which took no lock and recorded no location
        original_home.run_cli("db", "stop")
        (original_home.data / "location").unlink()
        port = url.rpartition(":")[2].partition("/")[0]
        server._run_program(
            original_home.data, "pg_ctl", "start", "--log=server.log", f"--options=-p {port}"
        )
    pid = (original_home.data / "postmaster.pid").read_text().split()[0]
    copy = original_home.copy_to("copy")

    assert copy.run_cli("db", "stop") == "it was not running"
    assert copy.run_cli("db", "url") != url == original_home.run_cli("db", "url")
    assert (original_home.data / "postmaster.pid").read_text().split()[0] == pid
    assert_independent(original_home, copy)


def test_homes_with_the_same_port_and_password_stay_separate(original_home):
    original_home.run_cli("db", "stop")
    (original_home.data / "location").unlink()

    assert_independent(original_home, original_home.copy_to("copy"))


@pytest.mark.parametrize("is_running", [False, True])
def test_moved_home_keeps_its_port_and_data(original_home, is_running):
    url = original_home.run_cli("db", "url")
    if not is_running:
        original_home.run_cli("db", "stop")
    moved = Home(original_home.path.rename(original_home.path.with_name("moved")))

    assert (moved.run_cli("db", "url"), moved.read_marker()) == (url, "original")
    assert moved.run_cli("db", "stop") == "stopped"


def test_embedded_server_rejects_data_of_another_major_version(tmp_path):
    home = Home(tmp_path / "old")
    home.data.mkdir(parents=True)
    (home.data / "PG_VERSION").write_text("17\n")

    result = run_cli("status", env=home.environment)

    assert result.returncode == 1
    assert "PostgreSQL 17" in result.stderr
    assert "pg_dump" in result.stderr
    assert [path.name for path in home.data.iterdir()] == ["PG_VERSION"]

"""Test the embedded server through the command line."""

import os
import pwd
import signal
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest
from datasets import format_drive, run_cli, write_gps_file

import fleettopics
from fleettopics.sql.embedded.programs import get_cache_directory, get_program_path
from fleettopics.sql.embedded.server import EmbeddedServer

OTHER_ENTRY = "*:*:*:*:somebody's own"


@pytest.fixture(scope="module")
def isolated_environment(tmp_path_factory):
    """An environment with its own FLEETTOPICS_HOME, in a directory with mode 0700."""
    directory = tmp_path_factory.mktemp("closed")
    directory.chmod(0o700)
    (directory / "pgpass").write_text(OTHER_ENTRY)
    names = {"FLEETTOPICS_HOME": directory / "a home", "PGPASSFILE": directory / "pgpass"}
    yield {"PATH": os.defpath} | {name: str(path) for name, path in names.items()}
    EmbeddedServer(directory / "a home").stop()


def test_embedded_server_starts_on_first_use_and_keeps_its_port(isolated_environment):
    first = run_cli("db", "url", env=isolated_environment).stdout
    assert run_cli("db", "stop", env=isolated_environment).stdout == "stopped\n"
    assert run_cli("db", "stop", env=isolated_environment).stdout == "it was not running\n"

    assert run_cli("db", "url", env=isolated_environment).stdout == first
    assert first.startswith("postgresql://fleettopics@127.0.0.1:")


def test_embedded_server_authenticates_by_passfile_and_rejects_a_missing_password(
    isolated_environment,
):
    url = run_cli("db", "url", env=isolated_environment).stdout.strip()
    psql = subprocess.run(
        [get_program_path("psql"), "-wAtc", "select 1", url],
        env=isolated_environment,
        capture_output=True,
    )
    passfile = Path(isolated_environment["PGPASSFILE"])

    assert psql.stdout == b"1\n"
    assert passfile.read_text().endswith("\n" + OTHER_ENTRY)
    assert stat.S_IMODE(passfile.stat().st_mode) == 0o600
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(url, passfile="/nonexistent")


def test_embedded_server_recovers_its_data_after_sigkill(isolated_environment, tmp_path):
    assert (
        run_cli(
            "load",
            write_gps_file(tmp_path / "a.csv", format_drive("0110")),
            env=isolated_environment,
        ).returncode
        == 0
    )
    pid = (
        (Path(isolated_environment["FLEETTOPICS_HOME"]) / "postgresql/postmaster.pid")
        .read_text()
        .split()[0]
    )
    os.kill(int(pid), signal.SIGKILL)

    assert (
        run_cli("sql", "select count(*) from trip", env=isolated_environment).stdout == "count\n1\n"
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests already run as an ordinary user")
def test_embedded_server_runs_as_a_non_root_user():
    # The child imports what it needs as root, since this Python may be installed in root's home.
    script = """if True:
        import os, sys, psutil, encodings.idna
        sys.set_lazy_imports_filter(lambda importer, *_: not importer.startswith("filelock"))
        import filelock
        from fleettopics.sql.embedded import server
        from pathlib import Path
        directory, user, group = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
        server.__file__ = directory + "/server.py"
        os.setgroups([]); os.setgid(group); os.setuid(user)
        embedded = server.EmbeddedServer()
        with server.psycopg.connect(embedded.start()) as connection:
            print(connection.execute("select 1").fetchone(), embedded.data.stat().st_uid)
        embedded.stop()
    """
    nobody = pwd.getpwnam("nobody")
    with tempfile.TemporaryDirectory() as home:
        cache = Path(home, ".cache", "fleettopics")
        cache.mkdir(parents=True)
        prefix = get_program_path("postgres").parents[1]
        (cache / prefix.name).symlink_to(get_cache_directory() / prefix.name)
        settings = Path(fleettopics.sql.embedded.server.__file__).with_name("postgresql.conf")
        Path(home, settings.name).write_bytes(settings.read_bytes())
        for directory in (home, cache.parent, cache):
            os.chown(directory, nobody.pw_uid, nobody.pw_gid)
        arguments = [sys.executable, "-c", script, home, str(nobody.pw_uid), str(nobody.pw_gid)]
        result = subprocess.run(
            arguments, env={"HOME": home}, cwd=home, capture_output=True, text=True
        )

        assert (result.stdout, result.stderr) == (f"(1,) {nobody.pw_uid}\n", "")
        assert Path(home, ".pgpass").exists()

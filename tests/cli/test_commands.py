import json
import os
import pty
import subprocess
import sys

import pytest
from datasets import CLI_PATH, format_drive, run_cli, write_gps_file


@pytest.fixture
def cli_runner(database, tmp_path):
    return lambda *arguments, **options: run_cli(
        *arguments, "--schema", database.schema, cwd=tmp_path, **options
    )


def test_run_logs_plain_lines_and_counts_every_row(cli_runner, tmp_path):
    write_gps_file(tmp_path / "good.csv", format_drive("0" * 9 + "110"), "a,never,-87.65,41.8,0\n")
    (tmp_path / "bad.csv").write_text("colour,size\nred,3\n")
    result = cli_runner("run", ".")

    assert result.returncode == 3
    assert "13 in all = 12 in gps_point + 1 in rejected_row" in result.stdout
    assert f"Error: {tmp_path / 'bad.csv'}: " in result.stderr
    assert " load: " in result.stderr
    assert "\x1b" not in result.stderr
    status = json.loads(cli_runner("status", "--json").stdout)
    assert (status["fixes"], status["last_run"]["outcome"]) == (12, "partial")
    assert status["latest_fix"] == "2025-06-02T17:11:00+00:00"


def test_load_and_sql_ignore_the_system_timezone_and_locale(cli_runner, tmp_path):
    file = write_gps_file(tmp_path / "a.csv", "珞,2025-06-02 12:00:07,-87.65,41.8,0\n")
    environment = os.environ | {
        "TZ": "Asia/Tokyo",
        "PGTZ": "Asia/Tokyo",
        "LC_ALL": "C",
        "PGDATESTYLE": "German",
    }
    cli_runner("load", file, env=environment)

    output = cli_runner("sql", "select vehicle, time from gps_point; ", env=environment).stdout
    assert output == "vehicle,time\n珞,2025-06-02 12:00:07-05\n"


def test_sql_command_runs_multiple_statements_and_reads_stdin(cli_runner):
    created = cli_runner(
        "sql", "create table mine as select 1 as a, '50%' as b; table mine -- a comment"
    )
    piped = cli_runner("sql", "-", input="insert into mine values (2, 'x,y') returning *")

    assert (created.stdout, piped.stdout) == ("a,b\n1,50%\n", 'a,b\n2,"x,y"\n')


def test_load_dry_run_prints_a_preview_and_stores_nothing(cli_runner, tmp_path):
    output = cli_runner(
        "load", "--dry-run", write_gps_file(tmp_path / "a.csv", format_drive("0110"))
    ).stdout

    assert "4 fixes, 0 rows rejected" in output
    assert "2025-06-02 12:00:00" in output
    assert json.loads(cli_runner("status", "--json").stdout)["files"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.csv"], "missing.csv"),
        (["run", "--roads", "missing.osm.pbf"], "missing.osm.pbf"),
        (["load", ".", "--crs", "mars"], "not a coordinate system"),
        (["match"], "no fixes yet"),
        (["sql", "select * from trips"], 'relation "trips" does not exist'),
        (["status", "--config", "missing.toml"], "missing.toml"),
        (["status", "--database", "postgresql://me:secret@127.0.0.1:1/db"], "Connection refused"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_invalid_input_prints_one_error_without_a_traceback(cli_runner, arguments, cause):
    result = cli_runner(*arguments)

    assert result.returncode == 1
    assert cause in result.stderr
    assert result.stderr.count("Error:") == 1
    assert "Traceback" not in result.stderr
    assert "secret" not in result.stderr


def test_cli_prints_progress_bars_and_tables_on_a_tty(database, tmp_path):
    def run_on_terminal(*arguments):
        master_fd, slave_fd = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
        with subprocess.Popen(
            [CLI_PATH, *arguments, "--schema", database.schema],
            stdout=slave_fd,
            stderr=slave_fd,
            env=environment,
        ):
            os.close(slave_fd)
            with (
                os.fdopen(master_fd, "rb", buffering=0) as output,
                pytest.raises(OSError, match="Input/output"),
            ):
                chunks = []
                while chunk := output.read(4096):
                    chunks.append(chunk)
        return b"".join(chunks).decode()

    assert "━" in run_on_terminal("load", write_gps_file(tmp_path / "a.csv", format_drive("0110")))
    assert run_on_terminal("sql", "select vehicle, valid from trip").split() == [
        "vehicle",
        "valid",
        "-------",
        "-----",
        "a",
        "t",
    ]


def test_help_and_status_do_not_import_numpy_or_polars(reference_dataset):
    script = """if True:
        import sys
        from fleettopics.cli import dispatch_command
        dispatch_command(sys.argv[1:], standalone_mode=False)
        print(sorted({"numpy", "polars", "psycopg", "pydantic"} & set(sys.modules)))"""

    def list_heavy_imports(*arguments):
        result = subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True
        )
        return result.stdout.splitlines()[-1]

    assert list_heavy_imports("--help") == "[]"
    assert (
        list_heavy_imports("status", "--schema", reference_dataset.database.schema)
        == "['psycopg', 'pydantic']"
    )

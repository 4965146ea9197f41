"""After an interrupted run, readers see the last published state and the next run completes."""

import contextlib
import os
import subprocess
import sys
import threading
import time

import psycopg
import pytest
from datasets import (
    CLI_PATH,
    QUICK_TOPICS,
    format_drive,
    hash_results,
    open_dataset,
    query_rows,
    run_cli,
    wait_until,
    write_gps_file,
)

from fleettopics.sql.embedded.server import EmbeddedServer


@pytest.mark.parametrize(
    ("table", "relation"), [("load", "gps_point"), ("unmatched_reason", "matched_point")]
)
def test_kill_during_publication_changes_no_rows_and_next_run_completes(
    dataset, reference_dataset, town, table, relation
):
    dataset.run(town.gps[0], roads=town.roads, zones=town.zones)
    before = hash_results(dataset, [relation])
    # The lock blocks the step late in its publishing transaction, so the kill happens there.
    with dataset.open_reader() as blocker, blocker.transaction():
        blocker.execute(f"lock {table} in share mode")
        process = subprocess.Popen(
            [CLI_PATH, "run", *town.gps, "--schema", dataset.database.schema]
        )
        blocked_lock_query = "select from pg_locks where not granted and relation = %s::regclass"
        wait_until(lambda: query_rows(dataset, blocked_lock_query, table))
        assert hash_results(dataset, [relation]) == before
        process.kill()
        process.wait()
    assert hash_results(dataset, [relation]) == before
    dataset.run(*town.gps)

    assert hash_results(dataset) == hash_results(reference_dataset)
    assert query_rows(dataset, "select outcome from run_log order by run_id") == [
        ("ok",),
        ("killed",),
        ("ok",),
    ]


def test_open_read_transaction_and_run_do_not_block_each_other(dataset, reference_dataset, town):
    dataset.run(town.gps[0], roads=town.roads)
    relations = query_rows(
        dataset,
        "select table_name from information_schema.tables where table_schema = current_schema()",
    )
    writer = threading.Thread(target=lambda: dataset.run(*town.gps, zones=town.zones))
    with (
        dataset.open_reader() as idle_reader,
        idle_reader.transaction(),
        dataset.open_reader() as polling_reader,
    ):
        for (name,) in relations:
            idle_reader.execute(f"select from {name} limit 1")
        polling_reader.execute("set lock_timeout = '1s'")
        writer.start()
        counts = set()
        while writer.is_alive():
            counts.add(
                polling_reader.execute(
                    "select (select count(*) from gps_point), (select count(*) > 0 from topic)"
                ).fetchone()
            )
            time.sleep(0.05)

    assert len(counts) == 2
    assert hash_results(dataset) == hash_results(reference_dataset)


def test_second_concurrent_run_exits_with_code_75(dataset):
    with dataset.open_writer("run"):
        second = run_cli("run", "--schema", dataset.database.schema)
        assert dataset.status()["running"]

    assert second.returncode == 75
    assert "another run" in second.stderr


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-osize=200m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("requires permission to mount a tmpfs")
    yield disk
    EmbeddedServer(disk / "home").stop()
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_run_reports_full_disk_and_next_run_completes(small_disk, tmp_path):
    environment = os.environ | {
        "FLEETTOPICS_HOME": str(small_disk / "home"),
        "PGPASSFILE": str(tmp_path / "pgpass"),
    }
    environment.pop("FLEETTOPICS_DEBUG", None)
    first, second = (
        write_gps_file(tmp_path / "a.csv", format_drive("0110")),
        write_gps_file(tmp_path / "b.csv", format_drive("0" * 50_000, "b", step_s=1, step_m=0.1)),
    )
    run_cli("run", first, env=environment, check=True)
    with contextlib.suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    os.truncate(small_disk / "filler", (small_disk / "filler").stat().st_size - (1 << 20))
    failed = run_cli("run", second, env=environment)
    (small_disk / "filler").unlink()

    assert failed.returncode == 1
    assert "disk is full" in failed.stderr
    count_arguments = ["sql", "select count(*) from gps_point"]
    assert run_cli(*count_arguments, env=environment).stdout == "count\n4\n"
    assert run_cli("run", second, env=environment).returncode == 0
    assert run_cli(*count_arguments, env=environment).stdout == "count\n50004\n"


@pytest.fixture
def cluster(tmp_path):
    """A Dask scheduler and two workers, as separate processes on the loopback interface."""
    dask = [sys.executable, "-m", "dask"]
    scheduler_file = tmp_path / "scheduler.json"
    common_arguments = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        scheduler_file,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    with (tmp_path / "dask.log").open("w") as log:
        roles = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
        processes = [
            subprocess.Popen([*dask, *role, *common_arguments], stderr=log, cwd=tmp_path)
            for role in roles
        ]
    try:
        from distributed import Client

        with Client(scheduler_file=scheduler_file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cluster_results_equal_local_results_with_and_without_a_killed_worker(
    new_database, reference_dataset, town, cluster, tmp_path
):
    address, workers = cluster
    for is_worker_killed in (False, True):
        dataset = open_dataset(new_database(), topics=QUICK_TOPICS, scheduler=address)
        if is_worker_killed:
            dataset.on_progress = lambda label, done, total: (
                (label, done) == ("matching", 1) and workers[0].kill()
            )
        dataset.run(*town.gps, roads=town.roads, zones=town.zones)

        assert hash_results(dataset) == hash_results(reference_dataset)
        assert (workers[0].poll() is not None) == is_worker_killed
    password = psycopg.conninfo.conninfo_to_dict(dataset.database.conninfo)["password"]
    assert password not in (tmp_path / "dask.log").read_text()

"""Incremental loads in any order give the same results as a single load of the same rows."""

import random
from datetime import date
from itertools import pairwise

import polars as pl
import pytest
from datasets import (
    NOON,
    QUICK_TOPICS,
    format_drive,
    hash_results,
    open_dataset,
    query_rows,
    write_gps_file,
)

from fleettopics.mapmatch.roads import read_roads
from fleettopics.steps.roads.store import store_roads


def read_all_rows(town):
    return pl.concat(pl.read_csv(path, infer_schema=False) for path in town.gps).sort(
        "time", "vehicle"
    )


def generate_load_commands(rows, directory, rng):
    """Write `rows` as shuffled, overlapping, truncated, renamed and corrupted files.

    Yield (name of a `Dataset` method, path) after each change.
    """
    boundaries = [0, *sorted(rng.sample(range(rows.height), 4)), rows.height]
    chunks = [
        rows[max(0, start - rng.choice([0, 200])) : end] for start, end in pairwise(boundaries)
    ]
    late_rows = chunks[2].sample(fraction=0.03, seed=rng.randrange(99))
    chunks[2:3] = [chunks[2].join(late_rows, on=["vehicle", "time"], how="anti"), late_rows]
    rng.shuffle(chunks)
    for index, chunk in enumerate(chunks):
        path, text = directory / f"{index}.csv", chunk.write_csv()
        if rng.random() < 0.4:
            path.write_text(text[: rng.randrange(len(text) // 2, len(text))])
            yield "run", path
        path.write_text(text)
        yield rng.choice(["run", "run", "load"]), path
        if rng.random() < 0.3:
            yield "run", path.rename(directory / f"renamed {index}.csv")
    corrupted = rows.slice(rng.randrange(rows.height - 900), 900).with_columns(
        lat=pl.col("lat").shift(5).backward_fill()
    )
    corrupted.write_csv(directory / "wrong.csv")
    yield "run", directory / "wrong.csv"
    yield "unload", directory / "wrong.csv"


@pytest.mark.parametrize("seed", range(3))
def test_loading_chunks_in_random_order_equals_a_single_load(
    dataset, reference_dataset, town, tmp_path, seed
):
    dataset.run(roads=town.roads, zones=town.zones)
    for method, path in generate_load_commands(read_all_rows(town), tmp_path, random.Random(seed)):
        getattr(dataset, method)(path)
    dataset.run(workers=1)

    assert hash_results(dataset) == hash_results(reference_dataset)


@pytest.mark.parametrize("rule", ["order", "stops"])
def test_loading_chunks_without_occupancy_in_random_order_equals_a_single_load(
    new_database, town, tmp_path, rule
):
    orders = pl.when(pl.col("occupied") == "1").then(pl.col("occupied").rle_id().over("vehicle"))
    rows = read_all_rows(town).with_columns(order_id=orders).drop("occupied")
    rows = rows if rule == "order" else rows.drop("order_id")
    rows.write_csv(tmp_path / "all.csv")
    reference, incremental = open_dataset(new_database()), open_dataset(new_database())
    reference.load(tmp_path / "all.csv")
    for method, path in generate_load_commands(rows, tmp_path, random.Random(rule)):
        getattr(incremental, "unload" if method == "unload" else "load")(path)

    relations = ["gps_point", "trip", "vehicle_day"]
    assert hash_results(reference, ["trip"])["trip"][0] > 10
    assert hash_results(incremental, relations) == hash_results(reference, relations)


@pytest.mark.parametrize("seed", range(2))
def test_loading_batches_of_nonadjacent_days_equals_a_single_load(new_database, tmp_path, seed):
    rng = random.Random(seed)

    def generate_states():  # some days have no trip, or end during a trip
        return "".join(rng.choices(["0", "1", "0110", "0111100"], k=rng.randrange(1, 4)))

    days = [
        write_gps_file(
            tmp_path / f"{n}.csv",
            *(format_drive(generate_states(), v, NOON + n * 86_400) for v in "abcdef"),
        )
        for n in range(14)
    ]
    reference, incremental = open_dataset(new_database()), open_dataset(new_database())
    reference.run(*days)
    rng.shuffle(days)
    for first in range(0, len(days), 3):
        incremental.run(*days[first : first + 3])
    incremental.unload(*days[:3])
    incremental.run(*days[:3])

    relations = ["trip", "vehicle_day", "vacant_spell", "trip_heat"]
    assert hash_results(reference, ["trip"])["trip"][0] > 50
    assert hash_results(incremental, relations) == hash_results(reference, relations)


def test_new_roads_and_zones_refresh_dependent_steps(dataset, reference_dataset, town):
    roads = read_roads(town.roads)
    with dataset.open_writer("roads") as context:
        store_roads(context, type(roads)(roads.links.gather_every(2)))
    dataset.run(*town.gps)
    assert hash_results(dataset, ["route"]) != hash_results(reference_dataset, ["route"])
    dataset.roads(town.roads)
    assert {"match", "trips", "topics"} <= set(dataset.status()["stale_steps"])
    dataset.run(zones=town.zones)

    assert hash_results(dataset) == hash_results(reference_dataset)
    assert dataset.status()["stale_steps"] == []


def test_run_with_unchanged_inputs_executes_no_step(reference_dataset, town):
    reference_dataset.run(*town.gps, roads=town.roads, zones=town.zones)

    assert reference_dataset.status()["last_run"]["step_seconds"] == {}


def test_pruned_days_keep_their_results_after_unload_and_reload(
    database, reference_dataset, town, tmp_path
):
    dataset = open_dataset(database, topics=QUICK_TOPICS)
    dataset.run(*town.gps[:2], roads=town.roads, zones=town.zones)
    old_routes = """select vehicle, entered_at, link_id from route
        where entered_at < '2025-06-03 05:00Z' order by 1, 2, 3"""
    before = query_rows(dataset, old_routes)
    with pytest.raises(ValueError, match="would prune all"):
        dataset.prune(date(2026, 1, 1))
    pruned_count = dataset.prune(date(2025, 6, 3))

    assert pruned_count == pl.read_csv(town.gps[0]).height
    assert query_rows(dataset, "select min(local_time)::date from gps_point") == [
        (date(2025, 6, 3),)
    ]
    with pytest.raises(ValueError, match="pruned"):
        dataset.unload(town.gps[0])
    pl.read_csv(town.gps[0]).head(50).write_csv(tmp_path / "late.csv")
    # Rematch the second day, and submit the pruned first day again, both in full and in part.
    dataset.unload(town.gps[1])
    dataset.run(*town.gps, tmp_path / "late.csv")

    assert query_rows(dataset, old_routes) == before
    trips = "select trip_id, dropoff_time from trip order by 1"
    assert query_rows(dataset, trips) == query_rows(reference_dataset, trips)
    assert (
        query_rows(dataset, "select * from daily_summary")[0]
        == query_rows(reference_dataset, "select * from daily_summary")[0]
    )
    status = dataset.status()
    assert status["rejections"] == {"its day is pruned": 50}
    assert [(status["fixes"],)] == query_rows(dataset, "select count(*) from gps_point")

"""Measure the time and memory of the driving-style methods at scale.

Usage: python bench/styles/speed.py DIRECTORY [CASE ...]

A CASE is states, patterns, plain-states, plain-patterns or trips; the default is all. Each runs a
whole command, from the file to the published tables. 10 million simulated 1 Hz samples and 150,000
trips are written to DIRECTORY if they are missing.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from fleettopics.mapmatch.roads import read_roads
from fleettopics.simulate.city import write_city
from fleettopics.simulate.styles import simulate_drives

sys.path.insert(0, str(Path(__file__).parents[1] / "pipeline"))
from harness import create_temporary_home, measure_command

SAMPLE_COUNT, TRIP_COUNT = 10_000_000, 150_000
IDREAMS_PATH = Path(__file__).parents[3] / "shared/data/idreams/labelled-trips.csv.gz"


def write_samples(path: Path) -> None:
    """Write copies of a simulated fleet, each with a random speed factor and random noise."""
    fleet = simulate_drives(read_roads(write_city(path.parent).roads).links, trips=36).drop(
        "profile"
    )
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for copy_index, first_row in enumerate(range(0, SAMPLE_COUNT, len(fleet))):
            speed = pl.col("speed_kmh") * rng.uniform(0.9, 1.1) + rng.normal(0, 0.3, len(fleet))
            fleet.with_columns(
                pl.col("vehicle", "driver") + f"-{copy_index}", speed.clip(0).round(1)
            ).head(SAMPLE_COUNT - first_row).write_csv(
                file, include_header=not copy_index, datetime_format="%Y-%m-%d %H:%M:%S"
            )


def write_trips(path: Path) -> None:
    """Resample the real trips with replacement, with Poisson counts so that the rows differ."""
    trips = pl.read_csv(IDREAMS_PATH, infer_schema_length=None).filter(pl.col("distance") >= 1.5)
    trips = trips.drop("target").sample(TRIP_COUNT, with_replacement=True, seed=0)
    rng = np.random.default_rng(0)
    counts = [name for name in trips.columns if name.startswith("n_")]
    trips.with_columns(pl.Series(n, rng.poisson(trips[n])) for n in counts).write_csv(path)


def main(directory: Path, names: list[str]) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    samples, trips = directory / "samples.csv", directory / "trips.csv"
    if not (samples.exists() and trips.exists()):
        write_samples(samples)
        write_trips(trips)
    with create_temporary_home():
        for name in names or ["states", "plain-states", "patterns", "plain-patterns", "trips"]:
            if name.startswith("plain-"):
                baseline_script = Path(__file__).with_name("plain.py")
                measured = measure_command(
                    baseline_script, name.removeprefix("plain-"), samples, program=sys.executable
                )
            else:
                measured = measure_command("styles", name, trips if name == "trips" else samples)
            print(f"{name}: {measured}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

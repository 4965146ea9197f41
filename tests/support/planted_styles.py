"""Simulated drives and trip tables with known styles."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from fleettopics.mapmatch.roads import read_roads
from fleettopics.models.driving.drives import conform_to_schema, cut_drives
from fleettopics.models.driving.trip_features import TRIP_SCHEMA
from fleettopics.simulate.city import write_city
from fleettopics.simulate.styles import DEFAULT_FLEET_PROFILES, simulate_drives


@cache
def load_city_links():
    with tempfile.TemporaryDirectory() as directory:
        return read_roads(write_city(Path(directory)).roads).links


@cache
def generate_fleet(profiles=DEFAULT_FLEET_PROFILES, trips=9):
    return simulate_drives(load_city_links(), profiles, trips=trips)


def convert_to_drives(fleet):
    seconds = pl.col("time").dt.epoch("s")
    return cut_drives(fleet.with_columns(seconds=seconds).rename({"time": "local_time"}))


def build_drive(seconds, **columns):
    return cut_drives(pl.DataFrame({"vehicle": "a", "seconds": seconds, **columns}))


def generate_trip_table(rates, seed=0):
    """Return a trip for each of `rates`, in events per km. Distance is independent of rate."""
    rng = np.random.default_rng(seed)
    distance_km = 1.5 + rng.lognormal(1.8, 0.7, len(rates))
    trips = pl.DataFrame(
        {
            "trip": np.arange(len(distance_km)),
            "distance_km": distance_km,
            "duration_s": distance_km * 100,
        }
    )
    return conform_to_schema(trips, TRIP_SCHEMA).with_columns(
        pl.Series(name, rng.poisson(np.asarray(rates) * distance_km / 3).astype(float))
        for name in ("n_ha", "n_hb", "n_hc")
    )

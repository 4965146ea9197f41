"""Content-derived ids, so that a link keeps its id across extracts."""

from hashlib import blake2b

import numpy as np
import polars as pl

ID_BITS = 53  # integers of this size are exact in a float64, as in spreadsheets and JavaScript
_UNITS_PER_DEGREE = 10**7  # OpenStreetMap's own resolution, about a centimetre


def compute_node_ids(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Return a node id for each position, for sources that have no node ids."""
    column = np.rint((lon + 180) * _UNITS_PER_DEGREE).astype(np.int64)
    row = np.rint((lat + 90) * _UNITS_PER_DEGREE).astype(np.int64)
    return column * (180 * _UNITS_PER_DEGREE + 1) + row


def compute_link_ids(links: pl.DataFrame, second_node: np.ndarray) -> np.ndarray:
    """Return a positive id for each link, hashed from its way and end nodes.

    Links of one way between the same two nodes (such as the loops of a figure of eight) are
    distinguished by the rank of `second_node`. Colliding ids are rehashed until all are unique.
    """
    keys = links.select(
        way=_compute_way_keys(links), start="from_node", end="to_node", second=second_node
    )
    keys = keys.select(
        "way", "start", "end", ordinal=pl.col("second").rank("ordinal").over("way", "start", "end")
    )
    state = np.zeros(len(keys), dtype=np.uint64)
    for column in keys.iter_columns():
        state = _hash_splitmix64(state ^ column.cast(pl.Int64).to_numpy().view(np.uint64))
    while True:
        ids = (state >> np.uint64(64 - ID_BITS)).astype(np.int64)
        needs_rehash = pl.Series(ids).is_duplicated().to_numpy() | (ids == 0)
        if not needs_rehash.any():
            return ids
        state[needs_rehash] = _hash_splitmix64(
            state[needs_rehash] ^ np.flatnonzero(needs_rehash).astype(np.uint64)
        )


def _compute_way_keys(links: pl.DataFrame) -> pl.Series:
    source_ids = links["source_id"]
    digests = {
        text: int.from_bytes(blake2b(text.encode(), digest_size=7).digest())
        for text in source_ids.drop_nulls().unique()
    }
    source_keys = source_ids.replace_strict(digests, default=0, return_dtype=pl.Int64)
    return links["osm_way_id"].fill_null(source_keys)


def _hash_splitmix64(state: np.ndarray) -> np.ndarray:
    """Apply SplitMix64. Polars' hash may change between versions, and link ids must be stable."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))

"""Pass counts and median speeds per link and slot, merged from days that are packed once.

A median cannot be updated incrementally, so each day stores two bytes per pass: its slot and its
speed in whole km/h. Merging four weeks of them takes a single sort.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fleettopics.models.traffic.slots import encode_slot

SHARD_COUNT = 16  # links are merged a shard at a time, which bounds memory
UNKNOWN_SPEED = 255
SPEED_BITS = 8
CODE_BITS = 17  # bits of slot and speed, including the day type


class PackedPasses(NamedTuple):
    link_ids: bytes  # int64
    counts: bytes  # uint32: the pass count of each link
    codes: bytes  # uint16: slot and speed of each pass, grouped by link


def pack_passes(passes: pl.DataFrame) -> Iterator[tuple[int, PackedPasses]]:
    """Yield (shard, packed passes) for one day.

    `passes` has the columns `link` (negative if backward), `hour`, `occupancy` and `speed_kmh`.
    """
    link, speed = pl.col("link"), pl.col("speed_kmh")
    # The day type is added by `merge_days`, so that a code fits in 16 bits.
    slot = encode_slot(False, pl.col("occupancy"), link > 0, pl.col("hour"))
    speed_code = pl.when(speed >= 0).then(speed.clip(0, UNKNOWN_SPEED - 1)).otherwise(UNKNOWN_SPEED)
    by_link = (
        passes.select(link_id=link.abs(), code=(slot * 2**SPEED_BITS + speed_code).cast(pl.UInt16))
        .group_by("link_id")
        .agg("code")
    )
    for shard in range(SHARD_COUNT):
        links = by_link.filter(pl.col("link_id") % SHARD_COUNT == shard)
        codes = links["code"].explode(empty_as_null=False)
        arrays = links["link_id"], links["code"].list.len().cast(pl.UInt32), codes
        yield shard, PackedPasses(*(array.to_numpy().tobytes() for array in arrays))


def merge_days(days: Sequence[PackedPasses], weekend_flags: Sequence[bool]) -> pl.DataFrame:
    """Return a row per link of one shard, with lists `slots`, `passes`, `median_speed_kmh`."""
    link_ids_by_day = [np.frombuffer(day.link_ids, np.int64) for day in days]
    link_ids = np.unique(np.concatenate(link_ids_by_day))
    key_type = np.min_scalar_type(max(len(link_ids), 1) << CODE_BITS)  # narrow keys sort faster
    keys = np.concatenate(
        [
            np.repeat(
                (np.searchsorted(link_ids, day_link_ids) << CODE_BITS).astype(key_type)
                + (encode_slot(is_weekend, 0, 0, 0) << SPEED_BITS),
                np.frombuffer(day.counts, np.uint32),
            )
            + np.frombuffer(day.codes, np.uint16)
            for day, day_link_ids, is_weekend in zip(
                days, link_ids_by_day, weekend_flags, strict=True
            )
        ]
    )
    keys.sort()
    groups = keys >> SPEED_BITS
    starts = np.flatnonzero(np.append(len(keys) > 0, groups[1:] != groups[:-1]))
    # UNKNOWN_SPEED sorts last, so its position gives the count of known speeds.
    known_counts = np.searchsorted(keys, keys[starts] | UNKNOWN_SPEED) - starts
    median_indexes = starts + np.maximum(known_counts - 1, 0) // 2, starts + known_counts // 2
    median = np.mean([keys[index] & UNKNOWN_SPEED for index in median_indexes], axis=0)
    link_index, slots = np.divmod(groups[starts], 1 << CODE_BITS - SPEED_BITS)
    columns = {
        "link_id": link_ids[link_index],
        "slots": slots.astype(np.int16),
        "passes": np.diff(starts, append=len(keys)).astype(np.int32),
        "median_speed_kmh": np.where(known_counts > 0, median, np.nan).astype(np.float32),
    }
    return pl.DataFrame(columns).group_by("link_id", maintain_order=True).agg(pl.all())

"""Estimate the pickup and vacant-taxi rates that `best_pickups` and `best_hails` query."""

from datetime import date

import numpy as np
import polars as pl

from fleettopics.models.demand import advice
from fleettopics.models.traffic.slots import select_vacant_slots
from fleettopics.pipeline.context import Context
from fleettopics.sql import bulk
from fleettopics.sql.database import Connection


def read_passes(context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of the links that allow pickups, and their vacant pass counts by slot."""
    connection = context.connection
    link_ids = read_pickup_link_ids(connection)
    slot_counts = bulk.read_arrays(connection, "demand/slots_per_link")
    slots = bulk.read_arrays(connection, "demand/passes")
    slots = slots.with_columns(
        link_id=np.repeat(slot_counts["link_id"].to_numpy(), slot_counts["slots"])
    )
    return link_ids, count_vacant_passes(link_ids, slots)


def store_advice(connection: Connection, link_ids: np.ndarray, passes: np.ndarray) -> None:
    """Replace the estimates, computed over the days that `link_hour` covers."""
    days = [day for (day,) in connection.execute("select distinct day from day_passes")]
    pickups = count_pickups(connection, link_ids, days)
    is_used = (passes + pickups).any(axis=1)
    link_ids, passes, pickups = link_ids[is_used], passes[is_used], pickups[is_used]
    hours = bulk.read_frame(connection, "demand/advice_hours", days=days)

    connection.execute("delete from stored_link_advice; delete from advice_hours")
    if not passes.any():  # the data has no occupancy status
        return
    matrices = {
        "pickups": pickups,
        "vacant_passes": passes,
        "pickups_per_pass": advice.estimate_pickups_per_pass(pickups, passes),
        "vacant_per_hour": advice.estimate_vacant_passes_per_hour(passes, hours["days"].to_numpy()),
    }
    links = pl.DataFrame({"link_id": link_ids, **matrices}).with_columns(
        pl.col("pickups", "vacant_passes").arr.sum().name.prefix("all_"),
        pl.col(matrices).arr.to_list(),
    )
    bulk.write_frame(connection, "stored_link_advice", links)
    bulk.write_frame(connection, "advice_hours", hours)


def read_pickup_link_ids(connection: Connection) -> np.ndarray:
    return bulk.read_arrays(connection, "demand/pickup_link_ids")["link_id"].to_numpy()


def count_pickups(connection: Connection, link_ids: np.ndarray, days: list[date]) -> np.ndarray:
    pickups = bulk.read_arrays(connection, "demand/pickups", days=days)
    slot = pickups["weekend"].cast(pl.Int16) * 24 + pickups["hour"]
    return advice.count_events_by_slot(link_ids, pickups["link_id"].to_numpy(), slot.to_numpy())


def count_vacant_passes(link_ids: np.ndarray, slots: pl.DataFrame) -> np.ndarray:
    """Sum vacant passes by link and hour. `slots` is [link_id, slot, passes] of `link_slots`."""
    link_id, slot, passes = (slots[name].to_numpy() for name in ("link_id", "slot", "passes"))
    is_vacant, hour = select_vacant_slots(slot)
    return advice.count_events_by_slot(link_ids, link_id[is_vacant], hour, passes[is_vacant])

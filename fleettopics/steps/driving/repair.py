"""Recompute the trip styles that a model scored before migration 12 restored its feature order."""

import logging

lazy import numpy as np
lazy import polars as pl

from fleettopics.sql import files
from fleettopics.sql.database import Connection
lazy from fleettopics.steps.driving import store

BATCH_SIZE = 20_000

log = logging.getLogger(__name__)


def repair_trip_scores(connection: Connection) -> None:
    """Rescore `trip_style` if the stored model has the marker `needs_rescoring`.

    The counts come from `trip_style.features`, so neither fixes nor files are needed. The marker
    is removed in the same transaction, so the next command repeats an interrupted repair.
    """
    has_marker = "method = 'trips' and parameters ? 'needs_rescoring'"
    if not connection.execute(f"select from style_model where {has_marker}").rowcount:
        return
    model = store.read_model(connection, store.TRIPS)
    names = [feature.name for feature in model.features]
    changed_count = 0
    with connection.transaction(), connection.cursor("trip_scores") as cursor:
        cursor.execute("select ctid::text, distance_km, duration_s, features from trip_style")
        while rows := cursor.fetchmany(BATCH_SIZE):
            row_ids, distances_km, durations_s, features = map(list, zip(*rows, strict=True))
            counts = [
                [trip[name]["observed"] if name in trip else np.nan for name in names]
                for trip in features
            ]
            trips = pl.DataFrame({"distance_km": distances_km, "duration_s": durations_s})
            scores = model.score_counts(trips, np.array(counts, np.float64))
            changed_count += files.execute_file(
                connection,
                "driving/update_trip_scores",
                row_ids=row_ids,
                styles=scores["style"].to_list(),
                reasons=scores["reasons"].to_list(),
                features=scores["features"].to_list(),
            ).rowcount
        connection.execute(
            f"update style_model set parameters = parameters - 'needs_rescoring' where {has_marker}"
        )
    log.info("styles: repaired the stored trip model, and the scores of %d trips", changed_count)

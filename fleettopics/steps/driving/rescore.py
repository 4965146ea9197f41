"""Replace the scores of the vehicle-days that have changed."""

import logging
from collections import defaultdict

from fleettopics.models.driving import events, states, symbols
from fleettopics.models.driving.stored import Tables
from fleettopics.pipeline.context import Context
from fleettopics.pipeline.step import StepRun
from fleettopics.sql import files
from fleettopics.steps.driving import store
from fleettopics.steps.driving.from_gps import GPS_SOURCE, GpsInput

MAX_INTERVAL_S_BY_METHOD = {
    store.STATES: states.MAX_INTERVAL_S,
    store.PATTERNS: symbols.MAX_INTERVAL_S,
    store.TRIPS: events.MAX_INTERVAL_S,
}
_VEHICLE_DAYS_CONDITION = """source = %s and (vehicle, local_day(start_time, %s)) in
    (select * from unnest(%s::text[], %s::date[])) and start_time >= day_start(%s, %s)"""

log = logging.getLogger(__name__)


def rescore_changes(context: Context, run: StepRun, method_names: list[str]) -> None:
    connection, timezone = context.connection, context.timezone
    models = {}
    for method in map(store.METHODS.__getitem__, method_names):
        try:
            models[method] = store.read_model(connection, method)
        except store.UnusableModelError as error:
            # An exception would block the other methods, and the refit, which runs this first.
            log.warning("%s", error)
    changed = GpsInput.from_changed_days(context)
    inputs_by_method = dict.fromkeys(models, changed)
    scores: dict[store.Method, list[Tables]] = defaultdict(list)
    if drive_methods := [method for method in models if method is not store.FOLLOWING]:
        max_interval_s = max(MAX_INTERVAL_S_BY_METHOD[method] for method in drive_methods)
        for drives in changed.read_drives(max_interval_s, with_links=store.TRIPS in models):
            for method in drive_methods:
                scores[method].append(models[method].compute_scores(drives))
    if store.FOLLOWING in models:
        inputs_by_method[store.FOLLOWING] = changed.expand_to_all_vehicles()
        episodes = inputs_by_method[store.FOLLOWING].read_episodes()
        scores[store.FOLLOWING] = list(map(models[store.FOLLOWING].compute_scores, episodes))

    with run.publish():
        for method, gps in inputs_by_method.items():
            days = changed.days.vstack(gps.days)
            vehicles, dates = days["vehicle"].to_list(), days["day"].to_list()
            for table in method.score_tables:
                values = GPS_SOURCE, timezone, vehicles, dates, min(dates, default=None), timezone
                store.delete_rows(connection, table, _VEHICLE_DAYS_CONDITION, *values)
            store.add_scores(connection, scores[method])
            files.execute_file(
                connection, "driving/add_sources", method=method.name, sources=[GPS_SOURCE]
            )
        if store.TRIPS in models:
            files.execute_file(connection, "driving/link_style")
    if not models:
        return
    store.analyze_tables(connection, [table for method in models for table in method.score_tables])
    log.info(
        "styles: %s vehicle-days scored for %s",
        f"{changed.days['records'].gt(0).sum():,}",
        ", ".join(method.name for method in models),
    )

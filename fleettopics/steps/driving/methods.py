"""Run the four style methods on input files or, if there are none, on the loaded GPS.

Each function fits a model, scores its input, and replaces the method's previous results. With
`score_only` it keeps the stored model, and replaces only the scores of that input.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fleettopics.common.errors import InputError
from fleettopics.etl.telematics.lookups import read_labels, read_weather
from fleettopics.etl.telematics.trip_tables import normalize_column_name
from fleettopics.models.driving import following, patterns, states, trips
from fleettopics.models.driving.drives import Drives, require_density
from fleettopics.models.driving.stored import FitResult, Tables
from fleettopics.pipeline import freshness
from fleettopics.pipeline.context import Context
from fleettopics.sql import files
from fleettopics.steps.driving import store
from fleettopics.steps.driving.from_files import FileInput, get_read_options, read_dataset_timezone
from fleettopics.steps.driving.from_gps import GPS_SOURCE, GpsInput
from fleettopics.steps.driving.rescore import MAX_INTERVAL_S_BY_METHOD
from fleettopics.steps.driving.spool import DriveSpool, Spool, map_in_threads
from fleettopics.steps.registry import PIPELINE

Paths = Sequence[str | Path]

# Excludes the scores of pruned days, which cannot be recomputed without their fixes.
_RESCORED_ROWS_CONDITION = f"source = any(%s) and {store.NOT_PRUNED_CONDITION}"


def find_states(context: Context, paths: Paths = (), *, score_only: bool = False) -> None:
    settings, weather = context.settings.styles, None
    with context.measure_step("styles states"):
        if settings.weather:
            options = get_read_options(context)
            timezone = read_dataset_timezone(context) or options.timezone
            weather = read_weather(settings.weather, options, timezone)
        job = _StyleJob(context, store.STATES, paths, score_only)
        chunks = job.read_drives()
        job.fit_and_score(
            lambda: states.fit_states(
                chunks,
                recipe=settings.recipe,
                states=settings.states,
                engine=settings.engine,
                seed=settings.seed,
            ),
            lambda model: map_in_threads(model.compute_scores, chunks),
            weather,
        )


def find_following(context: Context, paths: Paths = (), *, score_only: bool = False) -> None:
    with context.measure_step("styles following"):
        job = _StyleJob(context, store.FOLLOWING, paths, score_only)
        chunks = (
            job.files.read_episodes()
            if job.files
            else Spool(job.prepare_gps_input(following.MAX_INTERVAL_S).read_episodes())
        )
        job.fit_and_score(
            lambda: following.fit_following(chunks, seed=context.settings.styles.seed),
            lambda model: map_in_threads(model.compute_scores, chunks),
        )


def find_patterns(context: Context, paths: Paths = (), *, score_only: bool = False) -> None:
    settings = context.settings.styles
    with context.measure_step("styles patterns"):
        labels = (
            read_labels(settings.labels, get_read_options(context)) if settings.labels else None
        )
        job = _StyleJob(context, store.PATTERNS, paths, score_only)
        chunks = job.read_drives()
        job.fit_and_score(
            lambda: patterns.fit_patterns(
                chunks,
                recipe=settings.recipe,
                patterns=settings.patterns,
                labels=labels,
                engine=settings.engine,
                seed=settings.seed,
            ),
            lambda model: map_in_threads(model.compute_scores, chunks),
        )


def find_trip_styles(context: Context, paths: Paths = (), *, score_only: bool = False) -> None:
    """Find trip styles from a table of event counts per trip, or from events in raw samples."""
    settings = context.settings.styles
    with context.measure_step("styles trips"):
        job = _StyleJob(context, store.TRIPS, paths, score_only)
        table = job.files.read_trip_table() if job.files else None
        if job.model and job.model.from_samples != (table is None):
            fitted_on = "samples" if job.model.from_samples else "a table of trips"
            raise InputError(
                f"the stored model was fitted on {fitted_on}, whose events are counted another "
                "way; fit a new one by leaving out --score"
            )
        chunks = job.read_drives() if table is None else ()
        events = [normalize_column_name(name) for name in settings.events]
        if table is None:  # the names of detected event types contain spaces
            events = [name.replace("_", " ") for name in events]
        job.fit_and_score(
            lambda: trips.fit_trips(
                trips.derive_trips(chunks) if table is None else table,
                recipe=settings.recipe,
                normalisation=settings.normalise,
                event_columns=events,
                from_samples=table is None,
                compare=settings.compare,
                seed=settings.seed,
            ),
            lambda model: (
                map_in_threads(model.compute_scores, chunks)
                if table is None
                else [model.score_table(table)]
            ),
        )


METHOD_RUNNERS = {
    "states": find_states,
    "following": find_following,
    "patterns": find_patterns,
    "trips": find_trip_styles,
}


class _StyleJob:
    def __init__(
        self, context: Context, method: store.Method, paths: Paths, score_only: bool
    ) -> None:
        self.context, self.method = context, method
        self.model = store.read_model(context.connection, method) if score_only else None
        self.files = FileInput(context, paths) if paths else None

    def prepare_gps_input(self, max_interval_s: float) -> GpsInput:
        context = self.context
        if not freshness.has_run(context.connection, "load"):
            raise InputError("there are no fixes yet: name the files to read, or load GPS first")
        PIPELINE.refresh(context, ["trips"])
        gps = GpsInput.from_all_days(context)
        gps.require_density(max_interval_s, f"`styles {self.method.name}`")
        # Refresh `styles` now; otherwise the next run would rescore the same vehicle-days.
        PIPELINE.refresh(context, PIPELINE.list_upstream(["styles"]) & PIPELINE.derived_steps)
        return gps

    def read_drives(self) -> Iterable[Drives]:
        max_interval_s, with_links = (
            MAX_INTERVAL_S_BY_METHOD[self.method],
            self.method is store.TRIPS,
        )
        if self.files:
            chunks = self.files.read_drives(with_links=with_links)
        else:
            chunks = DriveSpool(
                self.prepare_gps_input(max_interval_s).read_drives(
                    max_interval_s, with_links=with_links
                )
            )
        require_density(chunks, max_interval_s, f"`styles {self.method.name}`")
        return chunks

    def fit_and_score(
        self,
        fit: Callable[[], FitResult[Any]],
        score: Callable[[Any], Iterable[Tables]],
        weather: pl.DataFrame | None = None,
    ) -> None:
        connection, method = self.context.connection, self.method
        sources = self.files.names if self.files else [GPS_SOURCE]
        if self.files:
            self.files.log_row_counts()
        fitted = None if self.model else fit()
        scores = list(score(fitted.model if fitted else self.model))
        with connection.transaction():
            if fitted:
                store.replace_model(connection, method, fitted, self.context.settings.styles.recipe)
            for table in method.score_tables:
                store.delete_rows(connection, table, _RESCORED_ROWS_CONDITION, sources)
            store.add_scores(connection, scores)
            files.execute_file(
                connection, "driving/add_sources", method=method.name, sources=sources
            )
            if self.files:
                store.replace_files(connection, self.files)
            files.execute_file(connection, "driving/forget_unused_files")
            if weather is not None:
                store.delete_rows(connection, "weather")
                store.insert_rows(connection, "weather", weather)
            if method is store.TRIPS:
                files.execute_file(connection, "driving/link_style")
            freshness.mark_current(connection, "style_models")
        store.analyze_tables(
            connection, [*method.model_tables, *method.score_tables, "link_style", "weather"]
        )
